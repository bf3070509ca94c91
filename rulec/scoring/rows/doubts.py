"""Rows with doubtful cells: score every reading, and refuse a row whose readings disagree.

A row's readings are numbered as an odometer counts, with a wheel for each doubtful cell. Reading 0
is the one in the columns. Each pass takes as many more readings as all the passes before it, so a
row that is in dispute mostly leaves after the first.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import Column
from rulec.data.convert.labels import MOST_READINGS

_ROWS_A_PASS = 2**18


class Disputes(NamedTuple):
    """The rows whose outcome hangs on a doubt, in order."""

    rows: Array
    columns: Array  # for each, the key of a column at fault
    readings: Array  # and the code of its other reading, which is -1 for a blank


NO_DISPUTES = Disputes(*np.empty((3, 0), np.intp))


class _Wheel:
    def __init__(self, column: Column) -> None:
        assert column.readings is not None
        each = [*column.readings.values, (-1,)]
        self.cells = column.readings.codes
        self.sizes = np.array([len(readings) for readings in each])
        self.starts = self.sizes.cumsum() - self.sizes
        self.codes = np.array([code for readings in each for code in readings], np.int32)


def disputes(
    columns: Mapping[int, Column], outcomes: Callable[[dict[int, Column]], Array]
) -> Disputes:
    """`outcomes` scores columns. It gives an entry for each row, or a row of them, to compare."""
    wheels = {key: _Wheel(each) for key, each in columns.items() if each.readings is not None}
    if not wheels:
        return NO_DISPUTES
    totals = np.ones(len(next(iter(columns.values()))), np.int64)
    for wheel in wheels.values():
        totals = np.minimum(totals * wheel.sizes[wheel.cells], MOST_READINGS + 1)

    def read(rows: Array, numbers: Array) -> tuple[dict[int, Column], Array]:
        """The columns of those readings, and the last wheel that has turned with its reading."""
        taken = {key: column.take(rows) for key, column in columns.items()}
        turned = np.zeros((2, len(rows)), np.intp)
        for key, wheel in wheels.items():
            cells = wheel.cells[rows]
            numbers, digits = np.divmod(numbers, wheel.sizes[cells])
            codes = taken[key].values = wheel.codes[wheel.starts[cells] + digits]
            taken[key].missing = codes < 0
            turned[0, digits > 0], turned[1, digits > 0] = key, codes[digits > 0]
        return taken, turned

    rows = np.flatnonzero(totals > 1)
    first = outcomes(read(rows, np.zeros_like(rows))[0])
    differing = np.zeros(len(rows), np.intp)  # the first reading that disagrees, if one does
    differing[totals[rows] > MOST_READINGS] = 1
    start = 1
    while len(live := np.flatnonzero((differing == 0) & (totals[rows] > start))):
        width = max(1, min(start, _ROWS_A_PASS // len(live)))
        at, numbers = np.repeat(live, width), np.tile(np.arange(start, start + width), len(live))
        found = outcomes(read(rows[at], numbers)[0])  # past its last, a row's readings come round
        differs = (found != first[at]).reshape(len(live), width, -1).any(axis=2)
        differing[live] = np.where(differs.any(axis=1), start + differs.argmax(axis=1), 0)
        start += width
    disputed = rows[differing > 0]
    return Disputes(disputed, *read(disputed, differing[differing > 0])[1])
