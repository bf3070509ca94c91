"""A table's columns as the cells of a Program's axes, and what is wrong with those in none."""

from __future__ import annotations

import math
from bisect import bisect_left
from copy import copy
from datetime import timedelta
from decimal import Decimal
from typing import Any, cast
from unicodedata import normalize

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import Column
from rulec.data.convert.labels import likeness
from rulec.data.sources.headers import shortened
from rulec.data.table import Table
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.lowering import Program
from rulec.geometry.scales import EPOCH
from rulec.geometry.thresholds import Dtype, shortest_decimal
from rulec.scoring.rows.grids import off_grid, steps_in_one
from rulec.spec.printer import quoted, show_interval, show_name, show_value
from rulec.spec.types import Kind, Value
from rulec.support.errors import DataError
from rulec.support.prose import closest, listed

# In place of a cell's number, for a value outside its type.
BLANK, UNREADABLE, UNKNOWN_LABEL, OUT_OF_RANGE, OFF_GRID = range(-1, -6, -1)


def read_column(table: Table, axis: Axis) -> Column:
    named = cast(LabelAxis, axis).labels if axis.type.kind is Kind.CATEGORY else ()
    return table.column(axis.name, axis.type, cast(tuple[str, ...], named))


def value_of(column: Column, held: Any) -> Value:
    """One of a column's values that is not blank, as a spec would write it."""
    if column.type.kind is Kind.BOOLEAN:
        return bool(held)
    if column.type.is_label:
        return column.labels[int(held)]
    if column.type.kind is Kind.DATE:
        return EPOCH + timedelta(int(held))
    is_whole = isinstance(held, np.integer) or (abs(held) < 2**24 and held == int(held))
    return Decimal(int(held)) if is_whole else shortest_decimal(held)


def _edges_below(axis: NumberAxis, values: Array) -> Array:
    dtype = cast(Dtype, values.dtype.name)
    edges = range(axis.size + 1)
    if len(values) * math.log2(len(edges) + 1) < len(edges):  # cheaper than all the thresholds
        found = [
            bisect_left(edges, value, key=lambda edge: axis.threshold(edge, dtype))
            for value in values.tolist()
        ]
        return np.array(found, np.intp)
    thresholds = [axis.threshold(edge, dtype) for edge in edges]
    if dtype != "int64":
        return np.searchsorted(np.array(thresholds, dtype), values)
    held = [min(each, 2**63 - 1) for each in thresholds if each >= -(2**63)]
    return np.searchsorted(np.array(held, dtype), values) + (len(edges) - len(held))


def _cells(axis: Axis, column: Column, rows: Array | slice) -> Array:
    values = column.values[rows]
    if isinstance(axis, NumberAxis):
        cells = _edges_below(axis, values).astype(np.int32) - 1
        outside = (cells < 0) | (cells == axis.size)
        if values.dtype.kind == "f" and (steps := steps_in_one(axis.type)):
            with np.errstate(all="ignore"):
                off = off_grid(values.astype(np.float64), steps, values.dtype == np.float32)
            cells[off] = OFF_GRID
        cells[outside] = OUT_OF_RANGE
    else:
        assert isinstance(axis, LabelAxis)
        cells = values.astype(np.int32)
        cells[cells >= len(axis.labels)] = UNKNOWN_LABEL if axis.other is None else axis.other
    cells[column.blanks()[rows]] = axis.size if axis.missing else BLANK
    if column.unreadable is not None:
        cells[column.unreadable[rows]] = UNREADABLE
    return cells


class Inputs:
    """The columns that a Program tests, or `only` some of them, by axis number."""

    def __init__(self, program: Program, table: Table, only: list[int] | None = None) -> None:
        self.program, self.table = program, table
        self._numbers = program.tested if only is None else only
        self._guesses: dict[tuple[int, str], str | None] = {}
        self._columns: dict[int, Column] | None = None

    @property
    def columns(self) -> dict[int, Column]:
        if self._columns is None:
            axes = self.program.axes
            self._columns = {
                number: self.table.masked_integers(axes[number].name, axes[number].type)
                or read_column(self.table, axes[number])
                for number in self._numbers
            }
        return self._columns

    def read_as(self, columns: dict[int, Column]) -> Inputs:
        """The same inputs with other columns, for their `cells` alone."""
        other = copy(self)
        other._columns = columns
        return other

    def cells(self, rows: Array | slice = slice(None)) -> dict[int, Array]:
        """The cell of each value; negative where it lies outside its type."""
        axes = self.program.axes
        return {number: _cells(axes[number], each, rows) for number, each in self.columns.items()}

    def shown(self, number: int, row: int) -> str:
        """`age = 17`, as the data has it."""
        axis = self.program.axes[number]
        text = shortened(self.table.text(axis.name, row).strip())
        if not text:
            return f"{show_name(axis.name)} is blank"
        return f"{show_name(axis.name)} = {text if text.isprintable() else quoted(text)}"

    def fault(self, number: int, row: int, cell: int) -> str:
        """Why a value has a negative cell."""
        axis, shown = self.program.axes[number], self.shown(number, row)
        type = axis.type
        if cell == BLANK:
            return f"{show_name(axis.name)} is blank, and is not declared `or missing`"
        if cell == UNREADABLE:
            return f"{shown} {self.columns[number].why(row)}"
        if cell == UNKNOWN_LABEL:
            if self.table.guessed_encoding and not shown.isascii():
                shown += f", read as {self.table.guessed_encoding} (see --encoding),"
            labels = listed([show_value(label) for label in type.labels[:7]], 7, "or")
            if len(type.labels) > 7:
                return f"{shown} is not one of its {len(type.labels):,} labels"
            guess = self._guess(number, self.table.text(axis.name, row))
            return f"{shown} is not {labels}" + (f" (did you mean {guess}?)" if guess else "")
        if cell == OFF_GRID:
            if type.places == 0:
                return f"{shown} is not a whole number"
            return f"{shown} has more decimal places than decimal({type.places})"
        if np.isinf(self.columns[number].values[row]):
            return f"{shown} is not a finite number"
        if type.bounds is None:
            return f"{shown} is too large for {type.kind}"
        return f"{shown} is outside {show_interval(type.bounds)}"

    def doubt(self, number: int, row: int, other: int) -> str:
        """A cell's two readings, and the option that settles it. `other` is a label's code."""
        column = self.columns[number]
        text = self.table.text(column.name, row)
        shown = f"{show_name(column.name)} = {quoted(shortened(text))}"
        first = column.labels[column.values[row]]
        own = "a label of its own" if first == text else f"the label {quoted(first)}"
        if other < 0:
            options = f'--missing "" or --missing {text.strip()}'
            options = options if text.strip() else "--labels exact or --labels loose"
            return f"{shown} could be {own} or a blank; say which with {options}"
        label = quoted(column.labels[other])
        if normalize("NFC", text) == normalize("NFC", column.labels[other]):
            label += " in another Unicode form"
        if likeness(text) != likeness(column.labels[other]):
            return (
                f"{shown} could be {own} or, if the file is not {self.table.guessed_encoding}, "
                f"{label}; name its encoding: --encoding {self.table.guessed_encoding} only if "
                "that cell is spelt rightly here"
            )
        options = (
            "--labels exact" if self.table.options.labels else "--labels exact or --labels loose"
        )
        return f"{shown} could be {own} or {label}; say which with {options}"

    def _guess(self, number: int, label: str) -> str | None:
        if (number, label) not in self._guesses:
            guess = closest(label, self.program.axes[number].type.labels)
            self._guesses[number, label] = guess and show_value(guess)
        return self._guesses[number, label]

    def valid_cells(self) -> dict[int, Array]:
        """`cells`, but a value outside its type is an error."""
        cells = self.cells()
        for number, column in cells.items():
            for row in np.flatnonzero(column < 0)[:1]:
                raise DataError(f"{self.table.place(row)}: {self.fault(number, row, column[row])}")
        return cells
