"""Values, and the types of inputs and outputs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Literal, NamedTuple

# A number is always an exact Decimal, and a label always a str.
Value = Decimal | date | bool | str
Rounding = Literal["nearest", "down", "up"]


class Span(NamedTuple):
    """A stretch of source. Lines and columns count characters from 1; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


class Kind(StrEnum):
    REAL = "real"
    FLOAT32 = "float32"
    INTEGER = "integer"
    DECIMAL = "decimal"
    DATE = "date"
    BOOLEAN = "boolean"
    LABELS = "labels"  # {a, b}
    ORDERED = "ordered"  # ordered {a, b}
    CATEGORY = "category"


NUMBER_KINDS = frozenset({Kind.REAL, Kind.FLOAT32, Kind.INTEGER, Kind.DECIMAL})
LABEL_KINDS = frozenset({Kind.LABELS, Kind.ORDERED, Kind.CATEGORY})


class Interval(NamedTuple):
    """The values between two ends. An end of None is infinite, and never closed."""

    low: Value | None
    high: Value | None
    low_closed: bool
    high_closed: bool


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind
    places: int = 0  # the n of decimal(n)
    labels: tuple[str, ...] = ()  # as declared; a CATEGORY takes these, and any other
    rounding: Rounding | None = None  # "down" is towards -∞, "up" towards ∞
    bounds: Interval | None = None  # applies after rounding
    missing: bool = False
    exact: bool = False  # of a CATEGORY: a cell that is nearly a label, or `NA`, is just its text

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBER_KINDS

    @property
    def family(self) -> str:
        """Values of two types can be equal only if this is the same."""
        return "number" if self.is_number else "label" if self.is_label else self.kind

    @property
    def is_label(self) -> bool:
        return self.kind in LABEL_KINDS

    @property
    def is_closed(self) -> bool:
        """Whether its `labels` are all the labels that it takes."""
        return self.kind in (Kind.LABELS, Kind.ORDERED)


def _set_type_state(type: Type, state: list[object]) -> None:
    """Open a pickle, which may be older than the last fields."""
    Type.__init__(type, *state)  # type: ignore[arg-type]


Type.__setstate__ = _set_type_state  # type: ignore[attr-defined]  # `dataclass` would replace a method


@dataclass(frozen=True, slots=True)
class Variable:
    """An input or an output."""

    name: str
    type: Type
    span: Span | None = field(default=None, compare=False)
    comment: str = field(default="", compare=False)  # printed at the end of its line
    comments_above: tuple[str, ...] = field(default=(), compare=False)


def natural_key(name: str) -> list[str | tuple[int, str]]:
    """Sort key that puts X2 before X10.

    It orders undeclared inputs, and so an array's columns. natsort would move `é` and `x²`.
    """
    parts = re.split(r"([0-9]+)", name)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if position % 2 else part.casefold()
        for position, part in enumerate(parts)
    ]
