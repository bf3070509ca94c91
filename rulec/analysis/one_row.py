"""Reading the one row that `explain` takes, and moving one of its values."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from rulec.data.options import ReadOptions
from rulec.data.table import read_table
from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.cells import Cells
from rulec.geometry.lowering import Program
from rulec.geometry.thresholds import shortest_decimal
from rulec.geometry.witnesses import as_datum, pick_value
from rulec.scoring.rows.inputs import BLANK, Inputs
from rulec.spec.findings import Datum
from rulec.spec.types import Kind
from rulec.support.errors import NoAnswerError, OptionError
from rulec.support.prose import closest, counted, listed


def read_row(
    program: Program, count: int, needed: Sequence[int], row: Any, options: ReadOptions
) -> tuple[Inputs, dict[int, int]]:
    """The row, and the cells of the needed inputs in it. The first `count` axes are inputs."""
    axes = program.axes[:count]
    if getattr(row, "ndim", None) == 1 and hasattr(row, "to_dict"):
        row = row.to_dict()
    if isinstance(row, Mapping):
        # The word is a blank as it is in a spec, unless it is also one of the labels.
        labelled = {axis.name for axis in axes if "missing" in getattr(axis, "labels", ())}
        blank = {name for name, it in row.items() if isinstance(it, str) and it == "missing"}
        row = {name: [None if name in blank - labelled else it] for name, it in row.items()}
    elif isinstance(row, (list, tuple)) and not any(isinstance(it, Mapping) for it in row):
        row = [row]
    table = read_table(row, (), options, [axis.name for axis in axes])
    if len(table) != 1 and table.names:
        raise OptionError(f"explain takes one row, not {counted(len(table), 'row')}")
    found = {number: table.find(axis.name) for number, axis in enumerate(axes)}
    absent = [axes[number].name for number, at in found.items() if at is None]
    strangers = [table.names[at] for at in sorted({*range(len(table.names))} - {*found.values()})]
    for name in strangers:
        if guess := closest(name, absent):
            raise OptionError(f"the spec has no input {name}; did you mean {guess}?")
    if strangers:
        logging.getLogger("rulec").info("not inputs of the spec: %s", listed(strangers))
    if not table.names:
        table = read_table({"": [None]})
    inputs = Inputs(program, table, [number for number in needed if found[number] is not None])
    cells = {axis: int(column[0]) for axis, column in inputs.cells().items()}
    if faults := [inputs.fault(axis, 0, cell) for axis, cell in cells.items() if cell < BLANK]:
        raise NoAnswerError(f"no answer: {'; '.join(faults)}")
    known = {axis: cell for axis, cell in cells.items() if cell != BLANK}
    for axis, column in inputs.columns.items() if len(known) < len(needed) else ():
        if column.readings:  # only a whole row can show that the doubt does not matter
            other = column.readings.values[column.readings.codes[0]][1]
            logging.getLogger("rulec").warning("taken as unknown: %s", inputs.doubt(axis, 0, other))
            del known[axis]
    return inputs, known


def move(axis: Axis, value: Datum, here: int, run: Cells) -> tuple[float, Datum]:
    """The size of the shortest move from a value into a run of cells, and where it ends."""
    rising = run[0] > here
    if not isinstance(axis, NumberAxis):
        cell = run[0] if rising else run[1] - 1
        return abs(cell - here) / axis.size, as_datum(pick_value(axis, (cell, cell + 1)))
    low, high, low_closed, high_closed = axis.interval(*run)
    end, closed = (low, low_closed) if rising else (high, high_closed)
    if isinstance(end, date) and isinstance(value, date):
        return abs((end - value).days) / 365, end
    assert isinstance(end, Decimal) and isinstance(value, (int, float))
    size = abs(float(end) - value) / (abs(value) or 1)
    if closed:
        return size, as_datum(end)
    held = np.float32 if axis.type.kind is Kind.FLOAT32 else np.float64
    beyond = np.nextafter(held(float(end)), held(math.inf if rising else -math.inf))
    return size, as_datum(shortest_decimal(beyond))
