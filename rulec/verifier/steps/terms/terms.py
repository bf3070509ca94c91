"""A term is one operation on earlier terms. Its value is an exact number, whatever the row.

Labels and dates are numbered, a condition is 0 or 1, and "is missing" is a condition of its own.
Every term has a value on every row: dividing by zero gives 0, and a separate condition says that
the row has no answer. So a method of proof needs no special cases.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any

from rulec.geometry.scales import Singles
from rulec.geometry.steps.arithmetic import MAX_POWER_BITS, Undefined, apply
from rulec.spec.formulas import Operation
from rulec.spec.types import Rounding
from rulec.support.errors import OutOfReachError

Number = int | Fraction
Bound = int | Fraction | float  # a float is an infinity
# A place between numbers: just below a value, or just above it.
Edge = tuple[Number, int]
BELOW, AT, ABOVE = -1, 0, 1
_LAST_DOUBLE = 2**1024 - 2**971
TOO_LARGE = 2**1024  # the value of an `exp` or a power that overflows
TOO_LARGE_TO_SHOW = "the numbers grow too large to compute"  # why the scorer may refuse a witness


class Op(Enum):
    """Beside each, what its `data` holds."""

    CONSTANT = auto()  # the value
    VARIABLE = auto()  # a Domain
    SUM = auto()  # a weight for each argument, and a constant
    PRODUCT = auto()
    QUOTIENT = auto()
    MIN = auto()
    MAX = auto()
    ROUND = auto()  # the unit and the way
    CURVE = auto()  # a function of one number that never falls: `exp`, `logistic` or `single`
    POWER = auto()
    CHOICE = auto()  # arguments: condition, value, ..., default; the first that holds wins
    TEST = auto()  # sorted edges; it holds between the first and the second, and so on
    NOT = auto()
    ALL = auto()
    ANY = auto()


CONDITIONS = frozenset({Op.TEST, Op.NOT, Op.ALL, Op.ANY})


@dataclass(frozen=True, eq=False)
class Domain:
    """What a variable can be, beyond its term's bounds and grid."""

    name: str
    low_open: bool = False
    high_open: bool = False
    # The nearest number that data can hold, if not every number on the grid will do.
    held: Callable[[Number], Number] | None = None
    cuts: Sequence[Number] = ()  # where the spec tests it, in order
    usual: Number = 0
    is_label: bool = False
    flag_of: Term | None = None  # the variable that this one says is missing


@dataclass(slots=True, eq=False, repr=False)
class Term:
    """Equal terms are one object. Make them with a `Circuit`."""

    op: Op
    arguments: tuple[Term, ...]
    data: Any
    number: int  # greater than those of its arguments
    height: int
    support: int  # one bit for each variable beneath it
    low: Bound
    high: Bound
    grid: Number | None  # every value is a multiple of this

    def __repr__(self) -> str:
        return f"<{self.op.name} {self.number} in [{self.low}, {self.high}]>"


Row = Mapping[Term, Number]  # by variable


def plain(number: Number) -> Number:
    """An int where that will do, for ints are many times faster."""
    return number.numerator if number.denominator == 1 else number


def size(number: Number) -> Number:
    return -number if number < 0 else number


def is_inside(edges: Sequence[Edge], value: Bound) -> bool:
    return bisect(edges, (value, AT)) % 2 == 1


def admits(variable: Term, value: Number) -> bool:
    domain: Domain = variable.data
    return (
        (value > variable.low if domain.low_open else value >= variable.low)
        and (value < variable.high if domain.high_open else value <= variable.high)
        and not (variable.grid and value % variable.grid)
        and (domain.held is None or domain.held(value) == value)
    )


def beneath(roots: Iterable[Term], enter: Callable[[Term], object] = bool) -> list[Term]:
    """The roots and what they are made of, arguments first. `enter` can refuse to open a term."""
    found = set(roots)
    pending = list(found)
    while pending:
        if enter(term := pending.pop()):
            fresh = {each for each in term.arguments if each not in found}
            found |= fresh
            pending += fresh
    return sorted(found, key=lambda term: term.number)


def has_floats(terms: Iterable[Term]) -> bool:
    """Whether any is of a kind that a solver cannot be told exactly."""
    return any(each.op in (Op.CURVE, Op.POWER) for each in terms)


def independent_groups(terms: Iterable[Term]) -> list[list[Term]]:
    """Terms in groups that share no variable with one another."""
    groups: list[tuple[int, list[Term]]] = []
    seen = 0
    for term in terms:
        support, members = term.support, [term]
        if support & seen:
            for joined, others in [each for each in groups if each[0] & term.support]:
                support |= joined
                others += members
                members = others
            groups = [each for each in groups if not each[0] & term.support]
        groups.append((support, members))
        seen |= support
    return [members for _, members in groups]


def round_to(value: Number, unit: Number, way: Rounding) -> Number:
    if way == "nearest":  # halves go away from zero
        ticks = (2 * size(value) + unit) // (2 * unit)
        return plain(unit * (ticks if value > 0 else -ticks))
    return plain(unit * (value // unit if way == "down" else -(-value // unit)))


def exp(value: Number) -> Number:
    try:
        return apply(Operation.EXP, [Fraction(value)])
    except Undefined:
        return TOO_LARGE


def logistic(value: Number) -> Number:
    return apply(Operation.LOGISTIC, [Fraction(value)])


def single(value: Number) -> Number:
    """The nearest float32."""
    if size(value) >= 2**128 or float(size(value)) >= 2**128 - 2**103:
        return TOO_LARGE if value > 0 else -TOO_LARGE
    return plain(Fraction(Singles().snap(value)))  # type: ignore[arg-type]


def double(value: Number) -> Number:
    """The nearest number that a column of int64 or float64 can hold."""
    if value.denominator == 1 and size(value) < 2**63:
        return value.numerator
    return plain(Fraction(repr(float(max(-_LAST_DOUBLE, min(value, _LAST_DOUBLE))))))


def power(base: Number, exponent: Number) -> Number:
    """0 where there is no such power, as for a root of a negative number."""
    with suppress(Undefined):
        return plain(apply(Operation.POWER, [Fraction(base), Fraction(exponent)]))
    if not base or (base < 0 and exponent.denominator > 1):
        return 0
    with suppress(OverflowError, ValueError):  # it has too many digits, yet may not be large
        return Fraction(repr(math.pow(base, exponent)))
    return TOO_LARGE if (size(base) > 1) == (exponent > 0) else 0


def compute(op: Op, data: Any, values: Sequence[Number]) -> Number:
    """The value of any term but a constant, a variable or a choice."""
    return _MEANINGS[op](data, values)


def _sum(data: tuple[tuple[Number, ...], Number], values: Sequence[Number]) -> Number:
    weights, total = data
    for weight, value in zip(weights, values, strict=True):
        total += value if weight == 1 else weight * value
    return total


def _product(_: None, values: Sequence[Number]) -> Number:
    """Steps that square one another would otherwise double their digits without end."""
    one, other = values
    if min(one.numerator.bit_length(), other.numerator.bit_length()) > MAX_POWER_BITS // 4:
        raise OutOfReachError(TOO_LARGE_TO_SHOW)
    return one * other


_MEANINGS: dict[Op, Callable[[Any, Sequence[Number]], Number]] = {
    Op.SUM: _sum,
    Op.PRODUCT: _product,
    Op.QUOTIENT: lambda _, values: plain(Fraction(*values)) if values[1] else 0,
    Op.MIN: lambda _, values: min(values),
    Op.MAX: lambda _, values: max(values),
    Op.ROUND: lambda data, values: round_to(values[0], *data),
    Op.CURVE: lambda curve, values: curve(values[0]),
    Op.POWER: lambda _, values: power(*values),
    Op.TEST: lambda edges, values: is_inside(edges, values[0]),
    Op.NOT: lambda _, values: not values[0],
    Op.ALL: lambda _, values: all(values),
    Op.ANY: lambda _, values: any(values),
}
