"""The columns that a Policy adds to a scored file."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from rulec.data.table import Table
from rulec.geometry.steps.exact import Exact, as_datum, show_exact
from rulec.scoring.steps.results import Result, plain_list
from rulec.scoring.steps.scorer import Scored, step_scorer_of
from rulec.scoring.steps.shares import shares_of
from rulec.spec.steps import Policy
from rulec.spec.types import Kind, Type


class StepColumns:
    def __init__(self, policy: Policy, as_text: bool, proba: bool, steps: bool) -> None:
        names = [*policy.step_of] if steps else [each.name for each in policy.outputs]
        if proba:
            policy, _, shares = shares_of(policy)
            names += [name for name in shares if name not in names]
        self.scorer, self.names, self._as_text = step_scorer_of(policy), names, as_text
        self._declared = {name for name in names if policy.step_of[name].is_declared}

    def add(self, table: Table, small: bool) -> tuple[Scored, list[pl.Series]]:
        scored = self.scorer.score(table, self.names)
        columns = [self._series(name, each) for name, each in scored.results.items()]
        if len(scored.refused):
            rows = pl.int_range(len(table), eager=True).scatter(scored.refused, None)
            columns = [column.gather(rows) for column in columns]
        return scored, columns

    def _series(self, name: str, result: Result) -> pl.Series:
        type = result.type
        if result.distinct is not None:
            return self._distinct(result.distinct, type, result.is_list).gather(result.values)
        numbers = pl.Series(result.values, nan_to_null=True)
        if type.kind is Kind.DATE:
            return numbers.cast(pl.Int32).cast(pl.Date)
        if type.kind is Kind.INTEGER and result.fits_int64:
            return pl.Series(result.integers()).scatter(numbers.is_null().arg_true(), None)
        if not self._as_text:
            return numbers
        # Money keeps its cents, as in 345.00, where the spec declares them.
        if type.kind is Kind.DECIMAL and name in self._declared and type.places <= 6:
            short = numbers.scatter(list(result.long), None)
            text = short.cast(pl.Decimal(38, type.places)).cast(pl.String)
        else:
            text = numbers.cast(pl.String).str.strip_suffix(".0")
        if type.places > 6 or not result.long:
            return text
        ticks = (each * 10**type.places for each in result.long.values())
        written = [f"{Decimal(f'{each}e-{type.places}'):f}" for each in ticks]
        return text.scatter(np.array([*result.long]), written)

    def _distinct(self, values: list[Any], type: Type, is_list: bool) -> pl.Series:
        if self._as_text:
            return pl.Series([None if it is None else _text(it) for it in values], dtype=pl.String)
        kinds = {Kind.BOOLEAN: pl.Boolean, Kind.DATE: pl.Date, Kind.INTEGER: pl.Int64}
        member = pl.String if type.is_label else kinds.get(type.kind, pl.Float64)
        plain = map(plain_list if is_list else as_datum, values)
        return pl.Series([*plain], dtype=pl.List(member) if is_list else member, strict=False)


def _text(value: Exact) -> str:
    if isinstance(value, tuple):
        return ";".join(map(_text, value))
    return value if isinstance(value, str) else show_exact(value, 17).removesuffix("…")
