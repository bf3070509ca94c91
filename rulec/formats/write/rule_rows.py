"""A spec as a flat table: one row for each box of each leaf."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from rulec.geometry.lowering import Program
from rulec.geometry.merging import merge_boxes
from rulec.geometry.paths import leaf_regions
from rulec.geometry.regions import EVERYWHERE, Box, Region
from rulec.geometry.search import Search
from rulec.spec.model import ROOT
from rulec.support.errors import LimitError, UndecidedError

RuleRow = tuple[int, Box]  # the node of a leaf, and inputs that it takes
MAX_ROWS = 1_000_000


def rule_rows(program: Program) -> tuple[list[RuleRow], bool]:
    """The rows, and whether the first that matches wins. Otherwise no two overlap in `assume`.

    Disjoint rows can be read one at a time, so they are preferred. But n first-match rules of two
    tests each can take 2ⁿ of them; the rows of such a spec keep its order instead.
    """
    leaves = len(program.spec.leaves)
    # With `assume`, two branches may share inputs that do not occur; so then may their rows.
    search = program.search(1_000_000 + 300 * (program.comparisons + leaves))
    try:
        regions = leaf_regions(program, search, EVERYWHERE)
        return _rows(program, regions, search, min(200 + 10 * leaves, MAX_ROWS)), False
    except (LimitError, UndecidedError):
        search = program.search()
        return _rows(program, _own_regions(program, search), search, MAX_ROWS), True


def _own_regions(program: Program, search: Search) -> Iterator[tuple[int, Region | None]]:
    """For each leaf, the conditions written on its path, without what earlier branches take."""
    written: dict[int, Region | None] = {ROOT: EVERYWHERE}
    for index, node in enumerate(program.spec.nodes):
        written[index] = search.intersect(written[node.parent], program.conditions[index])
        if node.leaf:
            yield index, written.pop(index)


def _rows(
    program: Program, regions: Iterable[tuple[int, Region | None]], search: Search, most: int
) -> list[RuleRow]:
    rows: list[RuleRow] = []
    assumed = program.assumed
    for node, region in regions:
        boxes = list(islice(search.boxes(region), 4 * most))
        for box in merge_boxes(boxes, search.full):
            if assumed == EVERYWHERE or search.find(search.restrict(assumed, box)) is not None:
                rows.append((node, box))
        if len(rows) > most or len(boxes) == 4 * most:
            raise LimitError(f"as a flat table, the spec has more than {most:,} rows")
    return rows
