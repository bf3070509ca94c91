"""The report's table of rules: a row for each leaf."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from itertools import islice, takewhile

from rulec.geometry.describing import describe_box, describe_region
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import leaf_regions
from rulec.geometry.regions import Box, Region
from rulec.geometry.search import Search
from rulec.pictures.data.tallies import trained_rows
from rulec.pictures.draw.palette import as_float
from rulec.pictures.html.fragments import clipped, coloured, left_out
from rulec.pictures.html.markup import Content, Figure, Html, row, table, tag
from rulec.spec.printer import show_condition, show_outcome
from rulec.support.prose import counted
from rulec.verifier.check.report import Report

Extent = Callable[[Box], str]  # outlines a box in the picture of regions
MOST_RULES = 5_000
_MOST_HOLES = 8
_MOST_TESTS = 60


def _region_words(program: Program, region: Region | None) -> Content:
    if region is None:
        return tag("code.fails", "never reached")
    axes, more = program.axes, ""
    if len(region.holes) > _MOST_HOLES or len(region.box) > _MOST_TESTS:
        condition = describe_box(dict(islice(region.box.items(), _MOST_TESTS)), axes)
        rest = len(region.holes) + max(0, len(region.box) - _MOST_TESTS)
        more = f" and {counted(rest, 'further condition')}; see its lines in the source"
    else:
        condition = describe_region(region, axes)
    text = clipped(show_condition(condition, program.index))
    return tag("code", "always" if text == "true" and not more else coloured(text), tag("i", more))


def _dead_nodes(checked: Report) -> set[int]:
    lines = {each.line for each in checked.findings if each.kind in ("empty", "unreachable")}
    dead: set[int] = set()
    for index, node in enumerate(checked.tree.nodes if lines else ()):
        if node.parent in dead or (node.span and node.span.line in lines):
            dead.add(index)
    return dead


def rule_table(
    checked: Report, columns: Mapping[str, Sequence[Figure]], extent: Extent | None
) -> list[Html | None]:
    """`columns` adds figures for each leaf, in order."""
    spec, program, dead = checked.tree, lower(checked.tree), _dead_nodes(checked)
    leaves = list(islice(spec.leaves.items(), MOST_RULES))
    found = leaf_regions(program, Search(program.axes), program.assumed)
    regions = dict(takewhile(lambda each: each[0] <= leaves[-1][0], found))
    trained = [trained_rows(leaf) for _, leaf in leaves]
    if any(rows is not None for rows in trained):
        counts = [Figure("" if rows is None else f"{rows:,.12g}", rows) for rows in trained]
        columns = {"trained on": counts, **columns}
    is_number = len(spec.outputs) == 1 and spec.outputs[0].type.is_number
    body = []
    for position, (node, leaf) in enumerate(leaves):
        region = None if node in dead else regions.get(node)
        words, value = tag("b", clipped(show_outcome(spec, leaf))), leaf.values[0]
        line = span.line if (span := spec.nodes[node].span) else 0
        cells: list[Content | Figure] = [
            spec.leaf_names[node],
            Figure(str(line), line),
            _region_words(program, region),
            Figure(words, as_float(value) if isinstance(value, Decimal) else None)
            if is_number
            else words,
            *(column[position] for column in columns.values()),
        ]
        outline = extent(region.box) if extent and region else None
        body.append(row(cells, data_nodes=f"{node}-{node + 1}", data_extent=outline, tabindex=0))
    outcome = spec.outputs[0].name if len(spec.outputs) == 1 else "outcome"
    return [
        table(["leaf", "line", "where", outcome, *columns], body, "sortable"),
        left_out(len(body), len(spec.leaves), "leaves", "rulec export --to csv lists them all"),
    ]
