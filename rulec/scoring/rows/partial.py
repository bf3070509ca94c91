"""Answer a row with blanks, where every value in their place gives the same outcome.

The row stands for a line or plane of inputs. The search gives the region of each branch; a row
is carried into every region that its known values fit, and must meet one outcome and no fault.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from rulec.data.convert.cells import Array, Mask
from rulec.geometry.lowering import Program
from rulec.geometry.paths import Block
from rulec.geometry.regions import Box, Region, fold, tested_axes
from rulec.geometry.search import Search
from rulec.scoring.rows.inputs import BLANK
from rulec.scoring.rows.routing import CellColumns, within
from rulec.spec.model import ROOT

_STEPS_A_ROW, _STEPS_A_PAIR = 2_000, 20
_BOXES_A_HOLE = 4  # past this, a region is too tangled to list


def unanswered(block: Block) -> Iterator[Region]:
    """The parts of a block that are in a gap or an overlap."""
    if block.gap() is not None and block.leftover:
        yield block.leftover
    for overlap in block.overlaps():
        block.search.spend(_STEPS_A_PAIR)
        yield overlap.region


def _near(box: Box, known: Box, cells: CellColumns, rows: Array) -> Array:
    """The rows that fit a box, given that they fit `known`."""
    for axis, allowed in box.items():
        if not len(rows):
            break
        if allowed != known.get(axis):
            column = cells[axis][rows]
            rows = rows[within(allowed, column) | (column == BLANK)]
    return rows


def _meeting(
    program: Program, search: Search, region: Region, cells: CellColumns, rows: Array
) -> Array:
    """Of rows that fit a region's box, those for which some values of the blanks lie in it."""
    if not region.holes or not len(rows):
        return rows
    holes = Region({}, region.holes)
    columns = {axis: cells[axis][rows] for axis in tested_axes(region)}

    def fits(if_blank: bool) -> Mask:
        return fold(
            holes,
            program.axes,
            lambda axis, allowed: np.where(
                columns[axis] == BLANK, if_blank, within(allowed, columns[axis])
            ),
            lambda parts: reduce(np.logical_and, parts, np.ones(len(rows), np.bool_)),
            lambda parts: reduce(np.logical_or, parts, np.zeros(len(rows), np.bool_)),
        )

    meets = fits(if_blank=False)
    doubtful = np.flatnonzero(fits(if_blank=True) & ~meets)
    few = _BOXES_A_HOLE * len(region.holes)
    boxes = list(islice(search.boxes(region), few + 1)) if len(doubtful) > _BOXES_A_HOLE else None
    if boxes is not None and len(boxes) <= few:
        for box in boxes:
            doubtful = doubtful[~meets[doubtful]]
            meets[_near(box, region.box, columns, doubtful)] = True
    elif len(doubtful):  # a search for each distinct row
        points = np.column_stack([column[doubtful] for column in columns.values()])
        distinct, which = np.unique(points, axis=0, return_inverse=True)
        found = []
        for point in distinct.tolist():
            box = {axis: (at, at + 1) for axis, at in zip(columns, point, strict=True) if at >= 0}
            found.append(search.find(search.intersect(region, Region(box))) is not None)
        meets[doubtful] = np.array(found)[which.ravel()]
    return rows[meets]


def settle_blanks(program: Program, cells: CellColumns, nodes: Array) -> Mask:
    """Put a leaf in `nodes` for each row that has one outcome; mark those with several leaves."""
    blank, worse = np.zeros((2, len(nodes)), np.bool_)
    for column in cells.values():
        blank |= column == BLANK
        worse |= column < BLANK
    rows, leaves = np.flatnonzero(blank & ~worse), program.spec.leaves
    search = program.search()
    search.max_steps += _STEPS_A_ROW * len(rows)
    kinds: dict[object, int] = {}
    first, kind = np.full((2, len(nodes)), -1)
    several, failed = np.zeros((2, len(nodes)), np.bool_)

    def enter(parent: int, region: Region, rows: Array) -> Iterator[tuple[int, Region, Array]]:
        block = Block(program, search, parent, region)
        for fault in unanswered(block):
            rows = rows[~failed[rows]]
            near = _near(fault.box, region.box, cells, rows)
            failed[_meeting(program, search, fault, cells, near)] = True
            if not len(rows):
                return
        for branch, inner in block.regions():
            if not len(rows := rows[~failed[rows]]):
                return
            # Its own few tests turn most rows away, before the many that earlier branches add.
            near = _near((program.conditions[branch] or inner).box, region.box, cells, rows)
            if len(near := _near(inner.box, region.box, cells, near)):
                yield branch, inner, near

    start = search.intersect(program.assumed)
    pending = [enter(ROOT, start, _near(start.box, {}, cells, rows))] if start and len(rows) else []
    while pending:
        for node, region, near in pending[-1]:
            if node not in leaves:
                pending.append(enter(node, region, near))
                break
            rows = _meeting(program, search, region, cells, near)
            own = kinds.setdefault(leaves[node].values, len(kinds))
            again = rows[first[rows] >= 0]
            several[again], failed[again] = True, kind[again] != own
            first[rows], kind[rows] = node, own
        else:
            pending.pop()
    answered = (first >= 0) & ~failed
    nodes[answered] = first[answered]
    return np.asarray(several & answered)
