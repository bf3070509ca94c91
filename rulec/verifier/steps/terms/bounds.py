"""Interval arithmetic: bounds on a term, and a grid that it lies on, from those of its arguments.

Both are sound, and neither need be tight. With `x` a whole number in [0, 10], `0.2 * x + 1` is a
multiple of 0.2 in [1, 3], which proves a declared `decimal(2)` with no search at all.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import inf
from typing import Any

from rulec.verifier.steps.terms.terms import (
    CONDITIONS,
    TOO_LARGE,
    Bound,
    Number,
    Op,
    Term,
    plain,
    power,
    round_to,
)

Range = tuple[Bound, Bound]
Bounds = tuple[Bound, Bound, Number | None]
_MOST_BITS = 4_096  # past this, a chain of products would double its digits at each step
_FLOAT_ERROR = Fraction(1, 10**12)


def bounds_of(op: Op, arguments: Sequence[Term], data: Any) -> Bounds:
    if op in CONDITIONS:
        return 0, 1, 1
    if op is Op.SUM:
        return _tamed(*_sum(arguments, *data))
    if op in (Op.CHOICE, Op.MIN, Op.MAX):
        options = (*arguments[1::2], arguments[-1]) if op is Op.CHOICE else arguments
        low = (max if op is Op.MAX else min)(each.low for each in options)
        high = (min if op is Op.MIN else max)(each.high for each in options)
        return low, high, common_grid(each.grid for each in options)
    first, last = arguments[0], arguments[-1]
    if op is Op.ROUND:
        low, high = (
            end if isinstance(end, float) else round_to(end, *data)
            for end in (first.low, first.high)
        )
        return low, high, data[0]
    if op is Op.CURVE:
        low, high = (data(_finite(end)) for end in (first.low, first.high))
        return low, high, None
    if op is Op.POWER:
        return _tamed(*_power(first, last), None)
    if op is Op.QUOTIENT:
        return _tamed(*_quotient(first, last), None)
    low, high = multiplied((first.low, first.high), (last.low, last.high))
    grid = None if first.grid is None or last.grid is None else first.grid * last.grid
    return _tamed(max(low, 0) if first is last else low, high, grid)


def common_grid(grids: Iterable[Number | None]) -> Number | None:
    top, bottom = 0, 1
    for grid in grids:
        if grid is None:
            return None
        top, bottom = math.gcd(top, grid.numerator), math.lcm(bottom, grid.denominator)
    return top if bottom == 1 else Fraction(top, bottom)


def slopes_of(term: Term) -> list[int]:
    """For each argument: 1 if raising it never lowers the term, -1 if never raises it, else 0."""
    op, first, last = term.op, term.arguments[0], term.arguments[-1]
    if op is Op.SUM:
        return [1 if weight > 0 else -1 for weight in term.data[0]]
    if op is Op.PRODUCT:
        return [_sign(last), _sign(first)]
    if op is Op.QUOTIENT:
        return [_sign(last), -_sign(first) if is_never_zero(last) else 0]
    if op is Op.POWER:
        if first.low < 0 or not (is_never_zero(first) or last.low > 0):
            return [0, 0]
        return [_sign(last), 1 if first.low >= 1 else -1 if first.high <= 1 else 0]
    if op is Op.TEST:
        return [int(len(term.data) == 1)]
    if op is Op.CHOICE:  # only of a value: what a condition does is beyond signs
        return [at % 2 for at in range(len(term.arguments) - 1)] + [1]
    return [-1 if op is Op.NOT else 1] * len(term.arguments)


def is_never_zero(term: Term) -> bool:
    """Whether it keeps to one side of zero."""
    if term.op is Op.VARIABLE and term.low == 0:
        return bool(term.data.low_open)
    return term.low > 0 or term.high < 0


def _sign(term: Term) -> int:
    return 1 if term.low >= 0 else -1 if term.high <= 0 else 0


def _finite(end: Bound) -> Number:
    return end if not isinstance(end, float) else TOO_LARGE if end > 0 else -TOO_LARGE


def _times(one: Bound, other: Bound) -> Bound:
    if not one or not other:
        return 0
    if isinstance(one, float) or isinstance(other, float):
        return inf if (one > 0) == (other > 0) else -inf
    return one * other


def multiplied(first: Range, second: Range) -> Range:
    corners = [_times(one, other) for one in first for other in second]
    return min(corners), max(corners)


def added(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return -inf if -inf in lows else sum(lows), inf if inf in highs else sum(highs)


def _sum(arguments: Sequence[Term], weights: Sequence[Number], constant: Number) -> Bounds:
    ranges: list[Range] = [(constant, constant)]
    grids: list[Number | None] = [constant]
    for weight, each in zip(weights, arguments, strict=True):
        ends = each.low, each.high
        ranges.append(ends if weight == 1 else multiplied(ends, (weight, weight)))
        grids.append(each.grid and weight * each.grid)
    return *added(ranges), common_grid(grids)


def _quotient(top: Term, bottom: Term) -> Range:
    def inverse(end: Bound) -> Bound:
        return 0 if isinstance(end, float) else Fraction(1, end) if end else inf

    ends: list[Bound] = [] if is_never_zero(bottom) else [0]
    for sign, low, high in (1, bottom.low, bottom.high), (-1, -bottom.high, -bottom.low):
        if high > 0:
            nearest = max(low, bottom.grid or 0)
            inverses = sign * inverse(high), sign * inverse(nearest)
            ends += multiplied((top.low, top.high), inverses)
    return min(ends), max(ends)


def _power(base: Term, exponent: Term) -> Range:
    """On positive bases a power is monotone in each argument, so its extremes are at corners."""
    if base.low <= 0 and exponent.low < 0:
        return 0 if base.low == 0 else -inf, inf
    sizes = max(base.low, 0), max(base.high, -base.low)
    exponents = exponent.low, exponent.high
    corners = [power(_finite(size), _finite(each)) for size in sizes for each in exponents]
    is_exact = exponent.grid is not None and exponent.grid.denominator == 1
    error = 0 if is_exact or exponent.op is Op.CONSTANT else _FLOAT_ERROR
    low = min(*corners, TOO_LARGE) * (1 - error)
    is_endless = max(corners) >= TOO_LARGE or (sizes[1] == inf and exponent.high > 0)
    high = inf if is_endless else max(corners) * (1 + error)
    is_even = exponent.grid is not None and exponent.grid % 2 == 0
    return low if base.low >= 0 else 0 if is_even else -high, high


def _tamed(low: Bound, high: Bound, grid: Number | None) -> Bounds:
    if grid is not None:
        grid = None if _is_long(grid) else plain(grid)
    return _outwards(low), -_outwards(-high), grid


def _is_long(number: Number) -> bool:
    return number.numerator.bit_length() + number.denominator.bit_length() > _MOST_BITS


def _outwards(low: Bound) -> Bound:
    """A number that is no greater, and is short."""
    if isinstance(low, float):
        return low
    if not _is_long(low):
        return plain(low)
    return -inf if low < -TOO_LARGE else round_to(min(low, TOO_LARGE), Fraction(1, 2**200), "down")
