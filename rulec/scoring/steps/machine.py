"""The compiled scorer of steps: a list of instructions, each run on a block of rows at a time.

One kernel serves every spec, so it is compiled once for each machine.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.scoring.rows.grids import off_grid
from rulec.scoring.steps import floats
from rulec.scoring.steps.branching import (
    accumulate,
    count_below,
    pick,
    put_cells,
    refuse_outside,
    route,
    settle_ties,
)
from rulec.scoring.steps.floats import HUGE, ULP
from rulec.support.compiling import kernel

# `to`, `a` and `b` are registers unless it says otherwise; `x` and `y` are numbers.
(
    LOAD,  # the data's column `a`; if x, it must be on a grid of x ticks in 1
    TICKS,  # data on a grid of x ticks in 1
    DECIMALS,  # other data, from the column `b`; if x, it is rounded to single precision first
    SINGLE,  # doubt what is too near the middle of two float32s
    FILL,  # the constant x, whose denominator is y
    ADD,  # a + x * b, whose denominator is at most y
    MULTIPLY,
    DIVIDE,
    EXTREME,  # the greater if x is 1, and the lesser if it is -1
    EXPONENTIAL,  # the logistic if x is 1, and the logarithm if it is -1
    POWER,
    FIT,  # to a grid of x ticks in 1, in the manner `b`; y says that it is data
    KNOWN,  # doubt what is unknown, and what is missing unless x
    LOOK_UP,  # entry `a` of the x numbers from `b` on
    CELLS,  # to a column, by the x edges from `b` on; y has the bits below
    UNKNOWN,  # to a column, whether `a` is unknown
    PICK,  # the value of the tree `a`, from the slots at `b`; a formula's may be missing if x
    SUM,  # of `b` trees from `a` on, with an error of x and a denominator of y
    OUT,  # to a row of the result; if x, it is on a grid of x ticks in 1; else y is its noise
) = range(19)
MAY_BE_MISSING, COMPUTED, BOUNDED = 1, 2, 4
INSTRUCTION = np.dtype(
    [(name, np.int64) for name in ("do", "to", "a", "b")] + [("x", np.float64), ("y", np.float64)]
)


_off_grid = kernel(forceinline=True)(off_grid)
_inner = kernel(_nrt=False)


@_inner
def _load(to: Array, data: Array, stride: int, count: int) -> None:
    if stride == 1:
        for row in range(count):
            to[row] = data[row]
    else:
        for row in range(count):
            to[row] = data[np.uint64(row * stride)]


@_inner
def _compute(it: Any, registers: Array, count: int, doubted: Array) -> None:
    do, to, a = it["do"], registers[it["to"]], registers[it["a"]]
    if do == TICKS:
        floats.read_ticks(to, a, count, it["x"])
    elif do == SINGLE:
        floats.require_single(a, count, doubted)
    elif do == FILL:
        floats.fill(to, count, it["x"], it["y"])
    elif do == ADD:
        floats.add(to, a, registers[it["b"]], count, it["x"], it["y"])
    elif do == MULTIPLY:
        floats.multiply(to, a, registers[it["b"]], count)
    elif do == DIVIDE:
        floats.divide(to, a, registers[it["b"]], count)
    elif do == EXTREME:
        floats.extreme(to, a, registers[it["b"]], count, it["x"])
    elif do == EXPONENTIAL and it["x"] < 0:
        floats.logarithm(to, a, count)
    elif do == EXPONENTIAL:
        floats.exponential(to, a, count, it["x"] != 0)
    elif do == POWER:
        floats.power(to, a, registers[it["b"]], count)
    elif do == FIT:
        floats.fit(to, a, count, it["x"], it["b"], it["y"] != 0, doubted)
    else:
        floats.require_known(a, count, it["x"] != 0, doubted)


@_inner
def _cells(
    it: Any, a: Array, cells: Array, edges: Array, below: Array, count: int, doubted: Array
) -> None:
    size, bits = int(it["x"]), int(it["y"])
    own = edges[3 * it["b"] : 3 * (it["b"] + size)]
    count_below(below, a[0], count, own[:size])
    if bits & COMPUTED:
        settle_ties(below, a, count, own, doubted)
    if bits & BOUNDED:
        refuse_outside(below, a[0], count, size, doubted)
    put_cells(cells, below, a[0], count, size, bits & MAY_BE_MISSING != 0, doubted)


@kernel
def run(
    instructions: Array,
    trees: Array,
    tests: Array,
    table: Array,
    parts: Array,
    numbers: Array,
    edges: Array,
    singles: Array,
    data: Array,
    row_stride: int,
    column_stride: int,
    start: int,
    stop: int,
    register_count: int,
    cells: Array,
    out: Array,
    in_doubt: Array,
) -> int:
    """Score the rows from `start` to `stop`, which are all of `data`, and count those marked.

    `table` and `parts` give each slot's value, for PICK and for SUM, and `numbers` is for LOOK_UP.
    For each column in turn, `edges` has its thresholds, then their cuts, then their denominators.
    `singles` says which of the data was held as float32. `cells` is room for a block of rows.
    """
    block = cells.shape[1]
    registers = np.empty((register_count, 3, block))
    slots, places = np.empty(block, np.uint32), np.empty(block, np.uint8)
    totals = np.empty(block, np.complex128)
    for first in range(start, stop, block):
        count = min(block, stop - first)
        doubted = in_doubt[first : first + count]
        doubted[:] = 0
        for it in instructions:
            do = it["do"]
            if do == LOAD:
                values = registers[it["to"], 0]
                offset = (first - start) * row_stride + it["a"] * column_stride
                _load(values, data[offset:], row_stride, count)
                scale, single = it["x"], singles[it["a"]]
                for row in range(count if scale else 0):
                    doubted[row] |= _off_grid(values[row], scale, single)
            elif do == DECIMALS:
                single = it["x"] != 0 or singles[it["b"]]
                floats.read_decimals(registers[it["to"]], registers[it["a"]], count, single)
            elif do == LOOK_UP:
                to, codes = registers[it["to"]], registers[it["a"], 0]
                for row in range(count):
                    code = codes[row]
                    at = it["b"] + int(min(code, it["x"] - 1) if code >= 0 else 0)
                    to[0, row] = numbers[at] if code == code else code
                    to[1, row], to[2, row] = np.inf if numbers[at] < 0 else 0, 1
            elif do == CELLS:
                _cells(it, registers[it["a"]], cells[it["to"]], edges, slots, count, doubted)
            elif do == UNKNOWN:
                a = registers[it["a"]]
                for row in range(count):
                    cells[it["to"], row] = a[0, row] == a[0, row] and not a[1, row] < HUGE
            elif do == PICK:
                route(slots, places, trees[it["a"]], tests, cells, count)
                own = table[it["b"] :]
                pick(registers, it["to"], slots, own, count, it["x"] != 0, doubted)
            elif do == SUM:
                totals[:] = 0
                for tree in trees[it["a"] : it["a"] + it["b"]]:
                    route(slots, places, tree, tests, cells, count)
                    accumulate(totals, slots, parts[tree["first_part"] :], count)
                to = registers[it["to"]]
                for row in range(count):
                    total = totals[row].real + totals[row].imag
                    doubted[row] |= total > HUGE
                    to[0, row] = min(total, HUGE)
                    to[1, row], to[2, row] = abs(total) * ULP + it["x"], it["y"]
            elif do == OUT:
                result = out[it["to"], first:]
                floats.put_out(result, registers[it["a"]], count, it["x"], it["y"], doubted)
            else:
                _compute(it, registers, count, doubted)
    return int(np.count_nonzero(in_doubt[start:stop]))
