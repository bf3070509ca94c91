"""One step's value in each row, and that as an array for the caller."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from rulec.data.convert.cells import Array
from rulec.geometry.scales import EPOCH
from rulec.geometry.steps.exact import Exact, as_datum
from rulec.scoring.steps.running import Runner
from rulec.spec.types import Kind, Type
from rulec.support.collector import paused


class Result(NamedTuple):
    type: Type
    # Numbers, or dates as days, with NaN for missing. Otherwise positions among `distinct`.
    values: Array
    distinct: list[Exact] | None = (
        None  # the labels, truths or lists, and None if it can be missing
    )
    is_list: bool = False
    long: Mapping[int, Fraction] = {}  # by row, the numbers with more digits than a float holds

    def array(self) -> Array:
        """A missing value is NaN among numbers, NaT among dates, and None among the rest."""
        type, values = self.type, self.values
        if self.distinct is not None:
            if self.is_list:
                plain = np.fromiter(map(plain_list, self.distinct), object)
                with paused():  # each row gets a list of its own
                    return np.fromiter(map(list.copy, plain.take(values)), object, len(values))
            is_flag = type.kind is Kind.BOOLEAN and not type.missing
            return np.array(self.distinct, np.bool_ if is_flag else object).take(values)
        if type.kind is Kind.DATE:
            return values.astype("datetime64[D]")
        if type.kind is not Kind.INTEGER or type.missing:
            return values
        return self.integers() if self.fits_int64 else values

    def keys(self) -> list[object]:
        """For each row, something that equals another row's just if their values are the same."""
        values = self.values.tolist()
        if self.distinct is not None:
            return [self.distinct[code] for code in values]
        return [self.long.get(row, it if it == it else None) for row, it in enumerate(values)]

    @property
    def fits_int64(self) -> bool:
        return not self.long or all(-(2**63) <= each < 2**63 for each in self.long.values())

    def integers(self) -> Array:
        with np.errstate(invalid="ignore"):
            whole = self.values.astype(np.int64)
        whole[list(self.long)] = [int(each) for each in self.long.values()]
        return whole


def plain_list(members: Any) -> list[Any]:
    return [as_datum(each) for each in members]


def result_of(
    runner: Runner, name: str, out: Array, exact: Mapping[int, Mapping[str, Exact]]
) -> Result:
    """From what the machine left, and the exact values of the rows that it was not sure of."""
    type, rows = runner.types[name], out[runner.rows[name]]
    values, distinct = rows[0], None
    is_list = name in runner.list_names
    if is_list:
        values, distinct = runner.lists(name, rows)
    elif name in runner.labels:
        distinct = [*runner.labels[name], *[None] * type.missing]  # type: ignore[list-item]
        values = (np.nan_to_num(values, nan=len(distinct) - 1) if type.missing else values).astype(
            np.intp
        )
    if not exact:
        return Result(type, values, distinct, is_list)
    given: dict[int, Any] = {row: each[name] for row, each in exact.items()}
    if distinct is not None:
        codes = {value: code for code, value in enumerate(distinct)}
        values[list(given)] = [codes.setdefault(each, len(codes)) for each in given.values()]
        return Result(type, values, list(codes), is_list)
    values[list(given)] = [
        (each - EPOCH).days if isinstance(each, date) else np.nan if each is None else float(each)
        for each in given.values()
    ]
    least_long = 10 ** (15 - type.places) if type.kind in (Kind.INTEGER, Kind.DECIMAL) else np.inf
    long = {
        row: each for row, each in given.items() if type.is_number and abs(each or 0) >= least_long
    }
    return Result(type, values, long=long)
