"""Columns from Python values, for the formats in which each cell has a type of its own."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime

import polars as pl

from rulec.data.convert.spelling import cell_text
from rulec.data.options import ReadOptions

_DTYPES: list[tuple[set[type], type[pl.DataType]]] = [
    ({str}, pl.String),
    ({bool}, pl.Boolean),
    ({int}, pl.Int64),
    ({int, float}, pl.Float64),
    ({date}, pl.Date),
    ({date, datetime}, pl.Datetime),
]


def kind_of(value: object) -> type:
    """A value's type. An integer too long for a float to hold counts as text."""
    return str if type(value) is int and abs(value) > 2**53 else type(value)


def kinds_of(values: Iterable[object]) -> set[type]:
    return {kind_of(value) for value in values if value is not None}


def _dtype(kinds: set[type]) -> type[pl.DataType]:
    """The one type that holds all these kinds of value, or else text."""
    return next((dtype for held, dtype in _DTYPES if kinds <= held), pl.String)


def is_respelled(kinds: set[type]) -> bool:
    """Whether a column of these kinds has values that must become text."""
    return _dtype(kinds) is pl.String and not kinds <= {str}


def series_of(
    position: int, values: Sequence[object], kinds: set[type], options: ReadOptions
) -> pl.Series:
    dtype = _dtype(kinds)
    if dtype is pl.String:
        values = [_text(value, options.decimal or ".") for value in values]
    return pl.Series(str(position), values, dtype, strict=False)


def _text(value: object, mark: str) -> str | None:
    if isinstance(value, (list, dict)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return cell_text(value).replace(".", mark)
    return None if value is None else cell_text(value)
