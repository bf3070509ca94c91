"""What each operation of a formula means: exact, on rationals.

`exp`, `ln`, `logistic` and a power that is not whole go through float64, and their result stands
for the shortest decimal that prints it, as a float in data does.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction

from rulec.spec.formulas import Operation

# Of an exact power: 1.004167 ^ 1200, a century of monthly interest, has 24,000.
MAX_POWER_BITS = 2**20


class Undefined(ArithmeticError):
    """A formula has no value. The argument completes "the formula ...", as in "divides by zero"."""


def _divide(top: Fraction, bottom: Fraction) -> Fraction:
    if not bottom:
        raise Undefined("divides by zero")
    return top / bottom


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent < 0 and not base:
        raise Undefined("divides by zero")
    if exponent.denominator > 1:
        if base < 0:
            raise Undefined("takes a root of a negative number")
        return _in_float(math.pow, base, exponent)
    bits = max(abs(base.numerator), base.denominator).bit_length() - 1
    if bits * abs(exponent) > MAX_POWER_BITS:
        raise Undefined("is too large")
    return base**exponent.numerator


def _in_float(function: Callable[..., float], *arguments: Fraction) -> Fraction:
    try:
        return Fraction(repr(function(*map(float, arguments))))
    except (OverflowError, ValueError):
        raise Undefined("is too large") from None


def _exp(value: Fraction) -> Fraction:
    return _in_float(math.exp, max(value, Fraction(-800)))


def _ln(value: Fraction) -> Fraction:
    if value <= 0:
        raise Undefined("takes the logarithm of zero or less")
    # Beyond float64, a number counts as the nearest that it holds.
    return _in_float(math.log, min(max(value, Fraction(1, 2**1074)), Fraction(2**1024 - 2**971)))


def _logistic(value: Fraction) -> Fraction:
    if value < -709:  # where exp(-value) overflows
        return Fraction(0)
    return _in_float(lambda x: 1 / (1 + math.exp(-x)), min(value, Fraction(800)))


_MEANINGS: dict[Operation, Callable[..., Fraction]] = {
    Operation.ADD: operator.add,
    Operation.SUBTRACT: operator.sub,
    Operation.MULTIPLY: operator.mul,
    Operation.DIVIDE: _divide,
    Operation.POWER: _power,
    Operation.NEGATE: operator.neg,
    Operation.MIN: min,
    Operation.MAX: max,
    Operation.EXP: _exp,
    Operation.LN: _ln,
    Operation.LOGISTIC: _logistic,
}


def apply(operation: Operation, arguments: list[Fraction]) -> Fraction:
    return _MEANINGS[operation](*arguments)
