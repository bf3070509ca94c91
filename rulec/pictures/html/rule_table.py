"""The report's tables of rules: a row for each leaf."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice, takewhile

from rulec.analysis.evaluation import show_number, show_share
from rulec.analysis.wording import whole_conditions
from rulec.geometry.describing import describe_box, describe_region
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import leaf_regions
from rulec.geometry.regions import Box, Region
from rulec.geometry.search import Search
from rulec.pictures.data.tallies import Tally, trained_rows
from rulec.pictures.draw.palette import as_float
from rulec.pictures.draw.phrases import percent
from rulec.pictures.html.fragments import clipped, coloured
from rulec.pictures.html.listing import line_of
from rulec.pictures.html.markup import Content, Figure, Html, Row, row, table, tag
from rulec.pictures.tree.diagram import Diagram
from rulec.spec.model import ROOT, Decision, Keyword
from rulec.spec.printer import show_condition, show_outcome
from rulec.support.prose import counted

Extent = Callable[[Box], str]  # outlines a box in the picture of regions
Columns = Mapping[str, Sequence[Figure]]  # a figure for each leaf, in order
MOST_RULES = 5_000
MOST_CLASSES = 20
_MOST_HOLES = 8
_MOST_TESTS = 60
_MOST_SIBLINGS = 3


def _is_crowded(region: Region) -> bool:
    return len(region.holes) > _MOST_HOLES or len(region.box) > _MOST_TESTS


def _region_words(program: Program, region: Region) -> Content:
    axes, more = program.axes, ""
    if _is_crowded(region):
        condition = describe_box(dict(islice(region.box.items(), _MOST_TESTS)), axes)
        rest = len(region.holes) + max(0, len(region.box) - _MOST_TESTS)
        more = f" and {counted(rest, 'further condition')}; see its lines in the source"
    else:
        condition = describe_region(region, axes)
    text = clipped(show_condition(condition, program.index))
    return tag("code", "always" if text == "true" and not more else coloured(text), tag("i", more))


def _conditions(diagram: Diagram, regions: Mapping[int, Region]) -> dict[int, Content]:
    """In the fewest words, unless there are too many to be worth the search."""
    tree = diagram.part.tree
    if len(tree.leaves) > MOST_RULES or any(map(_is_crowded, regions.values())):
        return {node: _region_words(lower(tree), region) for node, region in regions.items()}
    found = zip(tree.leaves, whole_conditions(diagram.spec, tree), strict=True)
    return {node: tag("code", coloured(clipped(text))) for node, text in found if node in regions}


def _rest_of(tree: Decision, node: int) -> Content:
    """For an `else`: what enters its block, and what the branches before it have taken."""
    if tree.nodes[node].keyword is not Keyword.ELSE:
        return None

    def quoted(branch: int) -> Content:
        if condition := tree.nodes[branch].condition:
            return tag("code", clipped(show_condition(condition, lower(tree).index), 120))
        return f"the else on line {line_of(tree.nodes[branch])}"

    parent = tree.nodes[node].parent
    *earlier, _ = tree.blocks[parent]
    taken = [[", " * bool(at), quoted(each)] for at, each in enumerate(earlier[:_MOST_SIBLINGS])]
    more = len(earlier) - len(taken)
    whole = "all inputs" if parent == ROOT else quoted(parent)
    words = "else: the rest of ", whole, ", after " * bool(taken), taken
    return tag("div.note", words, f" and {more:,} more" * bool(more))


def _figures(tree: Decision, tally: Tally) -> Columns:
    found: dict[str, list[Figure]] = {}
    trained = [trained_rows(leaf) for leaf in tree.leaves.values()]
    if any(rows is not None for rows in trained):
        found["trained on"] = [Figure("" if it is None else f"{it:,.12g}", it) for it in trained]
    if not tally.is_trained:
        counts = (rows or 0 for rows in tally.of_leaf.values())
        total = tally.total or 1
        found["rows"] = [Figure(f"{rows:,} ({percent(rows / total)})", rows) for rows in counts]
    figures = [tally.figures(node, node + 1) for node in islice(tree.leaves, MOST_RULES)]
    if 0 < len(tally.labels) <= MOST_CLASSES:
        for at, label in enumerate(tally.labels):
            found[f"{tally.class_name(label)} rate"] = [
                Figure(show_share(it[at]), it[at]) if it else Figure("", None) for it in figures
            ]
    elif tally.target and any(figures) and not (tally.labels or tally.means_are_outcomes):
        found["observed"] = [
            Figure(show_number(it[0]), it[0]) if it else Figure("", None) for it in figures
        ]
    return found


def _rows(diagram: Diagram, columns: Columns, extent: Extent | None) -> Iterator[Row]:
    tree, program = diagram.part.tree, lower(diagram.part.tree)
    leaves = list(islice(tree.leaves.items(), MOST_RULES))
    found = leaf_regions(program, Search(program.axes), program.assumed)
    dead = diagram.faults.dead if diagram.faults else ()
    regions = dict(takewhile(lambda each: each[0] <= leaves[-1][0], found))
    conditions = _conditions(diagram, regions)
    is_number = len(tree.outputs) == 1 and tree.outputs[0].type.is_number
    for position, (node, leaf) in enumerate(leaves):
        region = None if node in dead else regions.get(node)
        words, value = tag("b", clipped(str.__str__(show_outcome(tree, leaf)))), leaf.values[0]
        where = [conditions[node], _rest_of(tree, node)] if region else None
        if where is None:
            written = conditions.get(node) if diagram.part.step else None
            where = [tag("code.fails", "never reached"), written and tag("div.note", written)]
        line, name = line_of(tree.nodes[node]), tree.leaf_names[node]
        cells: list[Content | Figure] = [
            f"term {diagram.part.term}, {name}" if diagram.part.term else name,
            Figure(str(line), line),
            where,
            Figure(words, as_float(value) if isinstance(value, Decimal) else None)
            if is_number
            else words,
            *(column[position] for column in columns.values()),
        ]
        outline, at = extent(region.box) if extent and region else None, node + diagram.offset
        yield row(cells, data_nodes=f"{at}-{at + 1}", data_extent=outline, tabindex=0)


def rule_table(
    diagrams: Sequence[Diagram], more: Columns | None = None, extent: Extent | None = None
) -> Html:
    """The leaves of one tree, or of the terms of one step. `more` has columns for one tree."""
    figures = [{**_figures(each.part.tree, each.tally), **(more or {})} for each in diagrams]
    names, body = list(dict.fromkeys(name for each in figures for name in each)), list[Row]()
    for diagram, own in zip(diagrams, figures, strict=True):
        blank = [Figure("", None)] * len(diagram.part.tree.leaves)
        body += _rows(diagram, {name: own.get(name, blank) for name in names}, extent)
    outputs = diagrams[0].part.tree.outputs
    outcome = "gives" if diagrams[0].part.term else outputs[0].name
    headings = ["leaf", "line", "where", outcome if len(outputs) == 1 else "outcome", *names]
    return table(headings, body, "sortable.rules")
