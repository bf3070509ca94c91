"""How many digits exact arithmetic can need, so that a formula that runs away is refused at once.

Thirty steps that each square the last make a number of a billion digits. A size says about how
large a value can be, and what its denominator is made of. A sum shares denominators factor by
factor, so a long schedule that divides by the same thing at each step grows only as it really does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

from rulec.spec.formulas import CURVES, Formula, Operation, fold
from rulec.support.limits import MAX_FORMULA_DIGITS


@dataclass(frozen=True, eq=False)
class Size:
    whole: float  # digits before the point
    # The digits that each factor adds to the denominator: None for tens, else a divisor's size.
    below: dict[Size | None, float]
    is_constant: bool = False

    @property
    def digits(self) -> float:
        return self.whole + sum(self.below.values())


ORDINARY = Size(17, {None: 17})  # an input, a rounded step or a float
_MOST_FACTORS = 32  # more are lumped together, so that a long formula takes linear time


class TooManyDigits(Exception):
    pass


def size_of(formula: Formula, named: Callable[[str], Size]) -> Size:
    return fold(formula, _number, named, _limited)


def widest(sizes: Iterable[Size]) -> Size:
    """The size of any one of these, and near enough that of their sum."""
    whole, is_constant = 0.0, True
    below: dict[Size | None, float] = {}
    for each in sizes:
        whole, is_constant = max(whole, each.whole), is_constant and each.is_constant
        for factor, digits in each.below.items():
            below[factor] = max(digits, below.get(factor, 0))
    return Size(whole, below, is_constant)


def _number(number: Decimal) -> Size:
    whole = math.log10(max(abs(float(number)), 1))
    return Size(whole, {None: max(-int(number.as_tuple().exponent), 0)}, True)


def _limited(operation: Operation, sizes: list[Size]) -> Size:
    size = _apply(operation, sizes)
    if size.digits > MAX_FORMULA_DIGITS:
        raise TooManyDigits
    if len(size.below) > _MOST_FACTORS:
        return Size(size.whole, {None: size.digits - size.whole}, size.is_constant)
    return size


def _apply(operation: Operation, sizes: list[Size]) -> Size:
    first, last = sizes[0], sizes[-1]
    is_constant = all(each.is_constant for each in sizes)
    if operation in CURVES:
        return ORDINARY
    if operation is Operation.POWER:
        # An exponent that comes from the inputs is known only when a row is scored.
        times = 10 ** min(last.whole, 20) if last.is_constant else 1
        below = {factor: digits * times for factor, digits in first.below.items()}
        return Size(first.whole * times, below, is_constant)
    if operation is Operation.DIVIDE:
        last = Size(last.digits - last.whole, {last: last.digits})
    elif operation is not Operation.MULTIPLY:
        size = widest(sizes)
        if operation is Operation.ADD and is_constant:  # it may be an exponent, so count carries
            carry = math.log10(1 + 10 ** -abs(first.whole - last.whole))
            return Size(size.whole + carry, size.below, True)
        return size
    below = first.below | {
        factor: digits + first.below.get(factor, 0) for factor, digits in last.below.items()
    }
    return Size(first.whole + last.whole, below, is_constant)
