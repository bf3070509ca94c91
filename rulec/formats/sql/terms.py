"""A SQL value as a formula, with what decides how the engine computes with it.

A spec's arithmetic is exact, and an engine's floats are not. So each term knows how far the
engine's value may drift from the exact one. A term that may have drifted can still be shown as a
result, but it cannot be compared or rounded: the engine might land on the other side.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from enum import Enum, IntEnum, auto
from fractions import Fraction
from typing import Any, NamedTuple

from rulec.formats.read.assembling import exact_float, read_number
from rulec.formats.sql.engines import Engine
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation
from rulec.spec.printer import computed
from rulec.spec.types import Value

_FUNCTIONS: dict[Operation, Callable[[Any, Any], Any]] = {
    Operation.ADD: operator.add,
    Operation.SUBTRACT: operator.sub,
    Operation.MULTIPLY: operator.mul,
    Operation.DIVIDE: operator.truediv,
}
_SUMS = (Operation.ADD, Operation.SUBTRACT)


class Sort(Enum):
    NULL = auto()
    WHOLE = auto()
    DECIMAL = auto()
    FLOAT = auto()
    NUMBER = auto()  # any of those three
    TEXT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIME = auto()
    OPEN = auto()  # a column with no type, until its use gives it one


NUMBERS = (Sort.WHOLE, Sort.DECIMAL, Sort.FLOAT, Sort.NUMBER)
_SAMPLES: dict[Sort, Value] = {Sort.TEXT: "?", Sort.BOOLEAN: True, Sort.DATE: date.min}


class Drift(IntEnum):
    BINARY = 0  # exact, and would be as a float too: a whole number, a half
    EXACT = 1
    NEAREST = 2  # rounded once, as 0.1 is, so it compares as the exact value does
    NOISY = 3


class Term(NamedTuple):
    formula: Formula | None  # None for a constant
    sort: Sort
    value: Value | None = None
    drift: Drift = Drift.BINARY
    is_nullable: bool = False
    is_signed: bool = True  # it may be below 0
    untyped: frozenset[str] = frozenset()  # the inputs that take their type from its use

    @property
    def number(self) -> Formula:
        assert self.formula or isinstance(self.value, Decimal)
        return self.formula or Number(Decimal(str(self.value)))

    @property
    def subject(self) -> str:
        """What a condition names to test it."""
        return self.formula.name if isinstance(self.formula, Name) else computed(self.number)

    @property
    def outcome(self) -> Value | None:
        return computed(self.formula) if self.formula else self.value

    @property
    def sample(self) -> Value | None:
        """Some value of its sort."""
        return Decimal(0) if self.sort in NUMBERS else _SAMPLES.get(self.sort)


NULL = Term(None, Sort.NULL, is_nullable=True)


def constant(value: Value, sort: Sort | None = None) -> Term:
    if not isinstance(value, Decimal):
        sort = next(each for each, sample in _SAMPLES.items() if type(sample) is type(value))
        return Term(None, sort, value)
    numerator, denominator = value.as_integer_ratio()
    is_binary = denominator.bit_count() == 1 and denominator <= 2**10 and abs(numerator) < 2**53
    drift = Drift.NEAREST if sort is Sort.FLOAT else Drift.EXACT
    drift = Drift.BINARY if is_binary else drift
    return Term(None, sort or Sort.WHOLE, value, drift, is_signed=value < 0)


def literal(text: str, engine: Engine) -> Term:
    is_float = not engine.has_decimals or ("e" in text.lower() and engine.title != "PostgreSQL")
    sort = Sort.WHOLE if text.isdecimal() else Sort.FLOAT if is_float else Sort.DECIMAL
    return constant(read_number(text), sort)


def widest(sorts: Sequence[Sort]) -> Sort:
    """The sort of arithmetic on numbers."""
    return next((x for x in (Sort.FLOAT, Sort.NUMBER, Sort.DECIMAL) if x in sorts), Sort.WHOLE)


def one_of(terms: Sequence[Term], engine: Engine) -> Term:
    """What is known of a value that is one of these, which are of one kind. It has no formula."""
    sorts = list({each.sort for each in terms} - {Sort.NULL})
    if len(sorts) > 1 and Sort.OPEN in sorts:
        sorts = [Sort.NUMBER if x is Sort.OPEN else x for x in sorts]
        sorts = [each for each in sorts if each not in NUMBERS] or sorts
    sort = widest(sorts) if sorts and sorts[0] in NUMBERS else [*sorts, Sort.NULL][0]
    if len(sorts) > 1 and sort in NUMBERS and engine.title in ("SQLite", ""):
        sort = Sort.NUMBER  # in SQLite each row keeps its own
    drift = max(each.drift for each in terms)
    return Term(
        None,
        sort,
        None,
        Drift.NEAREST if drift is Drift.EXACT and sort is not Sort.DECIMAL else drift,
        any(each.is_nullable for each in terms),
        any(each.is_signed for each in terms if each.sort is not Sort.NULL),
        frozenset().union(*(each.untyped for each in terms)) if sort is Sort.OPEN else frozenset(),
    )


def combined(left: Term, sign: Operation, right: Term, sort: Sort | None = None) -> Term:
    """`left sign right`, where the engine's result is of this sort and is not truncated."""
    if Sort.NULL in (left.sort, right.sort):
        return NULL
    sort = sort or widest([left.sort, right.sort])
    if not (left.formula or right.formula) and (folded := _folded(left, sign, right, sort)):
        return folded
    first = left.number
    is_same_level = isinstance(first, Chain) and (first.rest[0][0] in _SUMS) == (sign in _SUMS)
    head, rest = (
        (first.first, first.rest) if isinstance(first, Chain) and is_same_level else (first, ())
    )
    return Term(
        Chain(head, (*rest, (sign, right.number))),
        sort,
        None,
        _drift(left, sign, right, sort),
        left.is_nullable or right.is_nullable,
        left.is_signed or right.is_signed or sign is Operation.SUBTRACT,
    )


def _folded(left: Term, sign: Operation, right: Term, sort: Sort) -> Term | None:
    values = [Decimal(str(each.value)) for each in (left, right)]
    if sign is Operation.DIVIDE and not values[1]:
        return None
    if sort is Sort.FLOAT:
        return constant(exact_float(_FUNCTIONS[sign](*map(float, values))), sort)
    exact, shown = _FUNCTIONS[sign](*map(Fraction, values)), _FUNCTIONS[sign](*values)
    return constant(shown, sort) if exact == shown else None


def _drift(left: Term, sign: Operation, right: Term, sort: Sort) -> Drift:
    worst, divides = max(left.drift, right.drift), sign is Operation.DIVIDE
    if sign not in _SUMS:
        for scale, other in ((right, left), (left, right))[: 2 - divides]:
            is_binary = scale.drift is Drift.BINARY and isinstance(scale.value, Decimal)
            if is_binary and Fraction(str(scale.value)).numerator.bit_count() == 1:
                is_rounded = other.drift is Drift.EXACT and sort is not Sort.DECIMAL
                return Drift.NEAREST if is_rounded else other.drift
    if worst is Drift.BINARY or (worst is Drift.EXACT and sort in (Sort.WHOLE, Sort.DECIMAL)):
        return Drift.NEAREST if divides else worst
    return Drift.NOISY


def called(operation: Operation, terms: Sequence[Term], known: Term) -> Term:
    """A function through which NULL spreads. `known` says what it gives."""
    if any(each.sort is Sort.NULL for each in terms):
        return NULL
    return known._replace(formula=Call(operation, tuple(x.number for x in terms)), value=None)


def negated(term: Term) -> Term:
    if isinstance(term.value, Decimal):
        return constant(term.value.copy_negate() if term.value else term.value, term.sort)
    return called(Operation.NEGATE, [term], term._replace(is_signed=True))
