"""Conditions as written. What they mean is decided once, in `rulec.geometry.lowering`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from rulec.spec.types import Interval, Span, Value

Operator = Literal["<", "<=", ">", ">=", "=", "!="]


@dataclass(frozen=True, slots=True)
class Compare:
    """`x <= 4`. A bare `flag` is `Compare("flag", "=", True)`."""

    name: str
    operator: Operator
    value: Value
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Within:
    """`2 < x <= 8`, `x in (2, 8]` or `x not in (2, 8]`."""

    name: str
    interval: Interval
    negated: bool = False
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Member:
    """`x in {a, b}` or `x not in {a, b}`."""

    name: str
    values: tuple[Value, ...]
    negated: bool = False
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class IsMissing:
    """`x is missing` or `x is not missing`."""

    name: str
    negated: bool = False
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Constant:
    """`true` or `false`."""

    value: bool
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Not:
    part: Condition
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Condition, ...]
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Condition, ...]
    span: Span | None = field(default=None, compare=False)


Atom = Compare | Within | Member | IsMissing
Condition = Atom | Constant | Not | And | Or


def all_of(parts: Iterable[Condition]) -> Condition:
    """The flat conjunction of any number of conditions."""
    return _joined(And, parts, neutral=True)


def any_of(parts: Iterable[Condition]) -> Condition:
    """The flat disjunction of any number of conditions."""
    return _joined(Or, parts, neutral=False)


def _joined(join: type[And] | type[Or], parts: Iterable[Condition], neutral: bool) -> Condition:
    flat: list[Condition] = []
    for part in parts:
        if isinstance(part, join):
            flat.extend(part.parts)
        elif not (isinstance(part, Constant) and part.value == neutral):
            flat.append(part)
    if not flat:
        return Constant(neutral)
    return flat[0] if len(flat) == 1 else join(tuple(flat))


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The parts of an `and`; any other condition is its own one part."""
    return condition.parts if isinstance(condition, And) else (condition,)


def atoms(condition: Condition) -> Iterator[Atom]:
    """The comparisons in a condition, from left to right."""
    if isinstance(condition, (And, Or)):
        for part in condition.parts:
            if isinstance(part, Compare):  # the usual part, which is spared a generator
                yield part
            else:
                yield from atoms(part)
    elif isinstance(condition, Not):
        yield from atoms(condition.part)
    elif not isinstance(condition, Constant):
        yield condition
