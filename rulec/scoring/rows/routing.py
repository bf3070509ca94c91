"""Send rows down a Program in numpy, block by block, testing each branch's own condition.

This is the definition of scoring, and the only source of refusals. The compiled walk is a short
cut for rows that have an answer; it hands every other row to this.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from rulec.data.convert.cells import Array, Mask
from rulec.data.table import Table
from rulec.geometry.cells import Cells
from rulec.geometry.lowering import Program, lower
from rulec.geometry.regions import Region, fold
from rulec.scoring.rows.inputs import Inputs
from rulec.scoring.rows.refusals import AGAINST_ASSUME, GAP, OUTSIDE_TYPE, OVERLAP
from rulec.spec.model import ROOT, Decision, Keyword

CellColumns = Mapping[int, Array]  # by axis number, the cell of each row
_FEW_BRANCHES = 16


def within(cells: Cells, column: Array) -> Mask:
    if len(cells) == 2:
        return column < cells[1] if cells[0] == 0 else (column >= cells[0]) & (column < cells[1])
    return np.asarray(np.searchsorted(cells, column, side="right") % 2 == 1)


def holds(program: Program, region: Region | None, columns: CellColumns, rows: Array) -> Mask:
    """Which of these rows lie in a region."""
    return fold(
        region,
        program.axes,
        lambda axis, cells: within(cells, columns[axis][rows]),
        lambda parts: reduce(np.logical_and, parts, np.ones(len(rows), np.bool_)),
        lambda parts: reduce(np.logical_or, parts, np.zeros(len(rows), np.bool_)),
    )


class RowIndex:
    """Rows sorted by each axis, so that one rule of thousands meets only the rows near it."""

    def __init__(self, program: Program, columns: CellColumns, rows: Array) -> None:
        self._axes, self._columns, self.rows = program.axes, columns, rows
        self._sorted: dict[int, tuple[Array, Array]] = {}

    def near(self, region: Region) -> Array:
        fewest = self.rows
        for axis, cells in region.box.items():
            if axis not in self._sorted:
                column = self._columns[axis][self.rows]
                order = np.argsort(column)
                self._sorted[axis] = column[order], self.rows[order]
            column, rows = self._sorted[axis]
            start, stop = column.searchsorted(np.array((cells[0], cells[-1]), column.dtype))
            fewest = min(fewest, rows[start:stop], key=len)
        return fewest


def route(
    program: Program, columns: CellColumns, rows: Array, dropped: Mask | None = None
) -> Iterator[tuple[int, Array]]:
    """Each leaf with the rows that it takes, and each parent with the rows in its block's gap.

    Rows that the caller marks in `dropped`, as it goes, are followed no further.
    """
    spec, size = program.spec, int(rows.max(initial=-1)) + 1
    taken_in = np.full(size, ROOT - 1)  # the last block in which a branch took the row
    pending = [(ROOT, rows)]
    while pending:
        parent, entering = pending.pop()
        block = spec.blocks[parent]
        ordered = spec.nodes[block[0]].keyword is Keyword.IF
        index, wasted = RowIndex(program, columns, entering), 0
        for node in block:
            condition = program.conditions[node]
            if condition is None:
                continue
            near = found = index.near(condition) if len(block) > _FEW_BRANCHES else entering
            if not len(near):
                continue
            if ordered or spec.nodes[node].keyword is Keyword.ELSE:
                found = found[taken_in[found] != parent]
            if dropped is not None:
                found = found[~dropped[found]]
            wasted += len(near) - len(found)
            found = found[holds(program, condition, columns, found)]
            taken_in[found] = parent
            if len(found) and node in spec.blocks:
                pending.append((node, found))
            elif len(found):
                yield node, found
            if wasted > 20 * len(index.rows):  # shed the rows that are settled
                left = index.rows[taken_in[index.rows] != parent] if ordered else index.rows
                left = left if dropped is None else left[~dropped[left]]
                index, wasted = RowIndex(program, columns, left), 0
        if len(gap := entering[taken_in[entering] != parent]):
            yield parent, gap


def settle(program: Program, columns: CellColumns, count: int) -> tuple[Array, Array]:
    """Each row's leaf node or negative cause, and the two nodes at fault in a gap or overlap."""
    verdicts, blamed = np.full(count, GAP), np.full((2, count), ROOT)
    for column in columns.values():
        verdicts[column < 0] = OUTSIDE_TYPE
    rows = np.flatnonzero(verdicts == GAP)
    assumed = holds(program, program.assumed, columns, rows)
    verdicts[rows[~assumed]] = AGAINST_ASSUME
    dropped = np.zeros(count, np.bool_)
    for node, found in route(program, columns, rows[assumed], dropped):
        earlier = verdicts[found]
        if node in program.spec.blocks:
            blamed[0, found[earlier == GAP]] = node
            continue
        verdicts[found] = node
        if len(twice := found[earlier >= 0]):
            blamed[0, twice], blamed[1, twice] = earlier[earlier >= 0], node
            verdicts[twice], dropped[twice] = OVERLAP, True
    return verdicts, blamed


def cell_numbers(program: Program, table: Table) -> dict[int, Array]:
    """For each tested axis, the cell of each row. A value outside its type is an error."""
    return Inputs(program, table).valid_cells()


def members(spec: Decision, table: Table) -> dict[int, Array]:
    """The rows of each leaf, by node. A row in a gap is in none, and in an overlap in several."""
    program, rows = lower(spec), np.arange(len(table))
    columns = cell_numbers(program, table)
    taken = dict(route(program, columns, rows[holds(program, program.assumed, columns, rows)]))
    return {node: np.sort(taken.get(node, rows[:0])) for node in spec.leaves}
