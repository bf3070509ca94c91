"""What was observed in each row of some data, in the terms of a picture's colours."""

from __future__ import annotations

import logging
from typing import Any, NamedTuple

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.table import Table
from rulec.learner.problem.target import event_of, read_observed, recorded
from rulec.pictures.draw.palette import Palette
from rulec.pictures.draw.rulers import Floats
from rulec.scoring.rows.inputs import value_of
from rulec.spec.model import Decision
from rulec.spec.types import Kind, Type
from rulec.support.errors import DataError, OptionError


class Targets(NamedTuple):
    values: Floats  # a number or a position among the classes; NaN if blank or no class of the spec
    weights: Floats  # as in learning; 0 for a blank


def require_data(data: Any, target: Any) -> None:
    if data is None and target is not None:
        raise OptionError("a target needs data")


def default_target(spec: Decision, table: Table, palette: Palette) -> str | None:
    """The learned target or else the output's namesake, if the data has it in a fitting form."""
    name = _recorded(spec, table, "target") or palette.name
    if table.find(name) is None:
        return None
    try:
        _column(spec, table, name, palette)
    except DataError as error:
        logging.getLogger("rulec").warning("%s is not taken for the target: %s", name, error)
        return None
    return name


def read_targets(spec: Decision, table: Table, target: Any, palette: Palette) -> Targets | None:
    """`target` is a column's name, the values themselves, or None for the default if any."""
    if target is None and (target := default_target(spec, table, palette)) is None:
        return None
    column = _column(spec, table, target, palette)
    known = ~column.blanks() & (abs(column.values) < 1e300)
    values, weights = np.full(len(column), np.nan), known * _amounts(spec, table, "weights")
    if palette.is_numeric:
        exposure = _amounts(spec, table, "exposure")  # with one, the leaves are rates
        np.divide(column.values, exposure, out=values, where=known & (exposure > 0))
        return Targets(values, weights * exposure)
    distinct, which = np.unique(column.values[known], return_inverse=True)
    positions = [palette.classes.get(value_of(column, held), np.nan) for held in distinct]
    values[known] = np.array(positions, np.float64)[which]
    return Targets(values, weights)


def _recorded(spec: Decision, table: Table, role: str) -> str | None:
    """The column that the spec was learned with in some role, if the data has it."""
    name = recorded(spec, role)
    return name if name is not None and table.find(name) is not None else None


def _amounts(spec: Decision, table: Table, role: str) -> Floats:
    if (name := _recorded(spec, table, role)) is None:
        return np.ones(len(table))
    amounts = table.column(name, Type(Kind.REAL)).values
    return np.where(np.isfinite(amounts) & (amounts > 0), amounts, 0.0)


def _column(spec: Decision, table: Table, target: Any, palette: Palette) -> Column:
    type_ = Type(Kind.REAL) if palette.type.is_number else palette.type
    event, by_class = event_of(spec, target), not palette.is_numeric
    table, column = read_observed(table, target, type_, event, by_class, palette.labels)
    if column.unreadable is not None:
        row = int(column.unreadable.argmax())
        raise DataError(f"{table.describe(column.name, row)} {column.why(row)}")
    return column
