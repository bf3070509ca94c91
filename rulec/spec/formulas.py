"""Formulas as written, and the one fold over them.

The scorer, the interval bounds, the solver and each exporter give `fold` their own meaning for a
number, a name and an operation; none of them walks a formula itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import TypeVar

from rulec.spec.types import Span

Folded = TypeVar("Folded")


class Operation(StrEnum):
    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    POWER = "^"  # exact if the exponent is whole, else float64
    NEGATE = "negate"
    MIN = "min"
    MAX = "max"
    EXP = "exp"  # float64, as are LN and LOGISTIC
    LN = "ln"
    LOGISTIC = "logistic"


CURVES = Operation.EXP, Operation.LN, Operation.LOGISTIC  # each rises with its one argument


@dataclass(frozen=True, slots=True)
class Number:
    value: Decimal
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Name:
    """An input or a step. On its own it may be of any type; in arithmetic it is a number."""

    name: str
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Chain:
    """`a + b - c` or `a * b / c`, from left to right. It is flat, so a long sum is not deep."""

    first: Formula
    rest: tuple[tuple[Operation, Formula], ...]
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Call:
    """`-a`, `a ^ b`, a function of one number, or `min` or `max` of two or more."""

    operation: Operation
    arguments: tuple[Formula, ...]
    span: Span | None = field(default=None, compare=False)


Formula = Number | Name | Chain | Call


def fold(
    formula: Formula,
    number: Callable[[Decimal], Folded],
    name: Callable[[str], Folded],
    apply: Callable[[Operation, list[Folded]], Folded],
) -> Folded:
    """Compute a formula from the bottom up. The four signs always get two arguments."""

    def value(part: Formula) -> Folded:
        if isinstance(part, Number):
            return number(part.value)
        if isinstance(part, Name):
            return name(part.name)
        if isinstance(part, Call):
            return apply(part.operation, [value(each) for each in part.arguments])
        total = value(part.first)
        for operation, operand in part.rest:
            total = apply(operation, [total, value(operand)])
        return total

    return value(formula)


def parts(formula: Formula) -> Iterator[Formula]:
    """The formula and all that is in it, from left to right."""
    yield formula
    if isinstance(formula, Chain):
        yield from parts(formula.first)
        for _, operand in formula.rest:
            yield from parts(operand)
    elif isinstance(formula, Call):
        for argument in formula.arguments:
            yield from parts(argument)


def names_in(formula: Formula) -> list[str]:
    return [part.name for part in parts(formula) if isinstance(part, Name)]
