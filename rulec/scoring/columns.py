"""The columns that one tree adds to a scored file: its outputs, class shares and leaf."""

from __future__ import annotations

from decimal import Decimal

import numpy as np
import polars as pl

from rulec.data.table import Table
from rulec.scoring.scorer import Placement, scorer_of, warn_if_stale
from rulec.spec.model import Decision
from rulec.spec.printer import plain_text
from rulec.spec.types import Kind, Type, Value


class TreeColumns:
    def __init__(self, spec: Decision, as_text: bool, proba: bool, partial: bool) -> None:
        warn_if_stale(spec)
        self.scorer, self._proba, self._partial = scorer_of(spec), proba, partial
        leaves = spec.leaves.values()
        # One row for each leaf.
        self._outputs = [
            _by_leaf(output.name, [leaf.values[at] for leaf in leaves], output.type, as_text)
            for at, output in enumerate(spec.outputs)
        ]
        self._details = self._shares(as_text) if proba else []
        self._details.append(pl.Series("leaf", list(spec.leaf_names.values())))
        self.names = [column.name for column in self._outputs + self._details]

    def _shares(self, as_text: bool) -> list[pl.Series]:
        outcomes = self.scorer.outcomes
        return [
            pl.Series(f"p_{plain_text(value)}", shares, nan_to_null=True).cast(
                pl.String if as_text else pl.Float64
            )
            for value, shares in zip(outcomes.classes(), outcomes.shares().T, strict=True)
        ]

    def add(self, table: Table, small: bool) -> tuple[Placement, list[pl.Series]]:
        placement = self.scorer.place(table, self._partial, small, self._proba)
        leaves = pl.Series(placement.leaves)
        if len(placement.refused):
            leaves = leaves.clone().scatter(placement.refused, None)
        columns = [column.gather(leaves) for column in self._outputs]
        if placement.several is not None:
            leaves = leaves.clone().scatter(np.flatnonzero(placement.several), None)
        columns += [column.gather(leaves) for column in self._details]
        return placement, columns


def _by_leaf(name: str, values: list[Value | None], type_: Type, as_text: bool) -> pl.Series:
    """An output's values: in text as the spec writes them, and elsewhere in their own type."""
    if as_text or type_.is_label:
        return pl.Series(name, [None if v is None else plain_text(v) for v in values], pl.String)
    if type_.is_number:
        whole = type_.kind is Kind.INTEGER
        number = int if whole else float
        numbers = [number(value) if isinstance(value, Decimal) else None for value in values]
        return pl.Series(name, numbers, pl.Int64 if whole else pl.Float64)
    return pl.Series(name, values, pl.Date if type_.kind is Kind.DATE else pl.Boolean)
