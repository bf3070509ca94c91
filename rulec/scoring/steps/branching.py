"""A block of rows through a tree: values to cells, cells to a slot, and a slot to a value.

A test is a *band* of an axis's cells, `(cell - start) <= width` in unsigned numbers, which wrap
round: so "below the cut, or missing" is one band too. A *slot* is where a row ends up.

A small tree is *swept*. Each of its jumps is tried on every row, in order, which takes no look-up
and so runs on dozens of rows in one instruction. A large tree, or a few rows, are *walked*.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.scoring.steps.floats import HUGE, ULP, is_tie, refuse
from rulec.support.compiling import kernel

# Walked, a row goes to `yes` or `no`. Swept, a row that is at `no` and in the band goes to `yes`.
TEST = np.dtype([(name, np.uint32) for name in ("column", "start", "width", "yes", "no")])
# Its slots are its first tests, and lead to themselves.
TREE = np.dtype(
    [(name, np.int64) for name in ("tests", "slots", "root", "jumps", "jump_count", "first_part")]
)
# A slot's value is a constant, or else that of a register, or else in doubt, or there is none.
SLOT = np.dtype([("value", np.float64), ("denominator", np.float64), ("register", np.int64)])
CONSTANT, IN_DOUBT, NO_ANSWER = -1, -2, -3
_FEW_EDGES = 16
_FEW_ROWS = 24
_TOGETHER = 32  # rows that walk side by side, so that none waits for memory alone

_inner = kernel(_nrt=False)
_inline = kernel(_nrt=False, forceinline=True)
unsigned = np.uint64  # an unsigned index spares numba its test for a negative one


@_inner
def count_below(below: Array, values: Array, count: int, thresholds: Array) -> None:
    """How many thresholds lie below each value."""
    for row in range(count):
        below[row] = 0
    size = len(thresholds)
    if size <= _FEW_EDGES:
        for threshold in thresholds:
            for row in range(count):
                below[row] += values[row] > threshold
        return
    while size:
        half = (size + 1) // 2
        for row in range(count):
            below[row] += half * (values[row] > thresholds[unsigned(below[row] + half - 1)])
        size -= half


@_inner
def settle_ties(below: Array, a: Array, count: int, edges: Array, doubted: Array) -> None:
    """For computed values. `edges` has thresholds, then their cuts, then their denominators."""
    size = len(edges) // 3
    thresholds, cuts, denominators = edges[:size], edges[size:], edges[2 * size :]
    for row in range(count):
        value = a[0, row]
        error = a[1, row] + 4 * abs(value) * ULP
        passed: Any = np.int64(below[row])
        lower, upper = max(passed - 1, 0), min(passed, size - 1)
        edge = lower if abs(value - cuts[lower]) < abs(value - cuts[upper]) else upper
        cut = cuts[edge]
        if abs(value - cut) <= error and error < HUGE:
            tied = error == 0 or is_tie(value - cut, error, a[2, row] * denominators[edge])
            doubted[row] |= not tied
            edge = max(edge - 1, 0)  # a cut may be two edges: `< 5` and `<= 5`
            while edge < size and thresholds[edge] < cut:
                edge += 1
            below[row] = edge


@_inner
def put_cells(
    cells: Array, below: Array, values: Array, count: int, edges: int, blank: bool, doubted: Array
) -> None:
    """The first and last edges are the bounds of the type, and the last cell is missing."""
    for row in range(count):
        missing = values[row] != values[row]
        outside = (below[row] == 0) | (below[row] == edges)
        cells[row] = edges - 1 if missing | outside else below[row] - 1
        doubted[row] |= (not blank) if missing else outside


@_inner
def refuse_outside(below: Array, values: Array, count: int, edges: int, doubted: Array) -> None:
    for row in range(count):
        outside = (below[row] == 0) | (below[row] == edges)
        refuse(doubted, row, outside & (values[row] == values[row]))


@_inline
def _sweep(slots: Array, places: Array, jumps: Array, cells: Array, count: int) -> None:
    narrow = cells.dtype.type
    for row in range(count):
        places[row] = 0
    for jump in jumps:
        column, start, width = cells[jump["column"]], narrow(jump["start"]), narrow(jump["width"])
        origin, target = np.uint8(jump["no"]), np.uint8(jump["yes"])
        for row in range(count):
            moves = (places[row] == origin) & (narrow(column[row] - start) <= width)
            places[row] = target if moves else places[row]
    for row in range(count):
        slots[row] = places[row]


@_inline
def _walk(slots: Array, tree: Any, tests: Array, cells: Array, count: int) -> None:
    narrow, ends = cells.dtype.type, np.uint32(tree["slots"])
    for first in range(0, count, _TOGETHER):
        rows = range(unsigned(first), unsigned(min(first + _TOGETHER, count)))
        for row in rows:
            slots[row] = tree["root"]
        moving = True
        while moving:
            moving = False
            for row in rows:
                test = tests[slots[row]]
                inside = narrow(cells[test["column"], row] - test["start"]) <= narrow(test["width"])
                slots[row] = test["no"] ^ ((test["no"] ^ test["yes"]) * inside)
                moving |= slots[row] >= ends


@_inner
def route(slots: Array, places: Array, tree: Any, tests: Array, cells: Array, count: int) -> None:
    if tree["jump_count"] and count > _FEW_ROWS:
        jumps = tests[tree["jumps"] : tree["jumps"] + tree["jump_count"]]
        _sweep(slots, places, jumps, cells, count)
    else:
        _walk(slots, tree, tests[tree["tests"] :], cells, count)


@_inner
def pick(
    registers: Array,
    target: int,
    slots: Array,
    table: Array,
    count: int,
    may_be_missing: bool,
    doubted: Array,
) -> None:
    to = registers[target]
    for row in range(count):
        slot = table[slots[row]]
        value, error, denominator = slot["value"], abs(slot["value"]) * ULP, slot["denominator"]
        if slot["register"] >= 0:
            source = unsigned(slot["register"])
            value, error = registers[source, 0, row], registers[source, 1, row]
            denominator = registers[source, 2, row]
            if value != value:
                refuse(doubted, row, not may_be_missing)
            elif not error < HUGE:
                doubted[row] |= 1
        elif slot["register"] != CONSTANT:
            refuse(doubted, row, slot["register"] == NO_ANSWER)
            doubted[row] |= 1
        to[0, row], to[1, row], to[2, row] = value, error, denominator


@_inner
def accumulate(totals: Array, slots: Array, parts: Array, count: int) -> None:
    """A constant is two floats, held as one complex: the first adds with no rounding at all."""
    for row in range(count):
        totals[row] += parts[slots[row]]
