"""Exact arithmetic in floats, for a block of rows at once.

A *register* has three floats for each row:

    value        the nearest that floats could get; NaN if it is missing
    error        a bound on its distance from the exact value; infinite or NaN if that is unknown
    denominator  a bound on the exact value's denominator; infinite if that is unknown

The error tells on which side of a cut most values lie. The denominator settles the ties that real
data is full of. Two different fractions with denominators up to d and q are at least 1 / (d * q)
apart, so if they are surely closer than that, they are equal: `100 * 700 / 700` is exactly 100.
Whatever is left in doubt is marked, and computed again in Fractions. A row that goes wrong before
anything about it is in doubt is marked as refused, and needs no second look.
"""

from __future__ import annotations

import math

import numpy as np

from rulec.data.convert.cells import Array
from rulec.geometry.scales import MOST_NOISE, NOISE_PLACES, SURE_DIGITS
from rulec.support.compiling import kernel

ULP = 2.0**-52
HUGE = 1e300  # a value or an error past this is unknown
_TINY = 1e-300  # more than underflow can lose
_WHOLE = 2.0**50  # whole numbers below this are exact, with room to spare
_ACCURACY = 2.0**-36  # of a result that lies on no grid, as a share of it
_POWER_BITS = 2**20
_SHARE_FORGIVEN, _LEAST_FORGIVEN = 10.0 ** (1 - SURE_DIGITS), 10.0 ** -NOISE_PLACES[-1]
ON_GRID, MUST_BE_ON_GRID, NEAREST, DOWN, UP = range(5)

REFUSED = 2  # a bit of a row's mark; the lowest says that it is in doubt
_LEAST_SINGLE, _MOST_SINGLE = 1e-37, 1e38

_inner = kernel(_nrt=False)
_inline = kernel(_nrt=False, forceinline=True)


@_inline
def is_tie(distance: float, error: float, denominator: float) -> bool:
    return (abs(distance) + error) * denominator < 0.99


@_inline
def refuse(doubted: Array, row: int, is_wrong: bool) -> None:
    doubted[row] |= REFUSED * (is_wrong & (doubted[row] == 0))


@_inner
def fill(to: Array, count: int, value: float, denominator: float) -> None:
    for row in range(count):
        to[0, row], to[1, row], to[2, row] = value, abs(value) * ULP, denominator


@_inner
def read_decimals(to: Array, given: Array, count: int, single: bool) -> None:
    """A float in data stands for the shortest decimal that prints it in its own precision."""
    for row in range(count):
        value = np.float64(np.float32(given[0, row])) if single else given[0, row]
        error, denominator, scale = abs(value) * (2.0**-23 if single else ULP), np.inf, 1.0
        for _ in range(23 if single else 7):
            near = np.rint(value * scale) / scale
            if (np.float32(near) if single else near) == value:
                if abs(value) * scale < (2.0**24 if single and scale == 1 else _WHOLE):
                    value, error, denominator = near, abs(near) * ULP, scale
                break
            scale *= 10
        to[0, row], to[1, row], to[2, row] = value, error, denominator


@_inner
def require_single(a: Array, count: int, doubted: Array) -> None:
    """Doubt the values whose nearest float32 is not known."""
    for row in range(count):
        value = a[0, row]
        error = a[1, row] + 4 * abs(value) * ULP
        sure = np.float32(value - error) == np.float32(value + error)
        sure &= (_LEAST_SINGLE < abs(value) < _MOST_SINGLE) | (error == 0)
        doubted[row] |= (not sure) & (value == value)


@_inner
def read_ticks(to: Array, given: Array, count: int, scale: float) -> None:
    """For data that is known to lie on a grid, but for noise."""
    for row in range(count):
        ticks = np.rint(given[0, row] * scale)
        to[0, row] = value = ticks / scale
        to[1, row], to[2, row] = np.inf if abs(ticks) > _WHOLE else abs(value) * ULP, scale


@_inner
def add(to: Array, a: Array, b: Array, count: int, sign: float, grid: float) -> None:
    """`grid` is the denominator of the result, if that is known beforehand; else infinite."""
    for row in range(count):
        to[0, row] = value = a[0, row] + sign * b[0, row]
        to[1, row] = a[1, row] + b[1, row] + abs(value) * ULP
        to[2, row] = min(grid, a[2, row] * b[2, row])
    _contain(to, count)


@_inner
def multiply(to: Array, a: Array, b: Array, count: int) -> None:
    for row in range(count):
        x, y = abs(a[0, row]) + a[1, row], abs(b[0, row]) + b[1, row]
        to[0, row] = value = a[0, row] * b[0, row]
        lost = _TINY if (x != 0) & (y != 0) else 0.0
        to[1, row] = x * b[1, row] + y * a[1, row] + abs(value) * ULP + lost
        to[2, row] = a[2, row] * b[2, row]
    _contain(to, count)


@_inner
def divide(to: Array, a: Array, b: Array, count: int) -> None:
    for row in range(count):
        size, slack = abs(b[0, row]), b[1, row]
        unsafe = size <= 2 * slack
        to[0, row] = value = a[0, row] / (1.0 if unsafe else b[0, row])
        lost = _TINY if a[0, row] != 0 else 0.0
        error = 2 * (a[1, row] + abs(value) * slack) / size + abs(value) * ULP + lost
        to[1, row] = np.inf if unsafe else error
        to[2, row] = a[2, row] * b[2, row] * max(size + slack, 1 / b[2, row], _TINY)
    _contain(to, count)


@_inline
def _contain(to: Array, count: int) -> None:
    """Leave no infinity, since two of them could make a NaN, which means missing."""
    for row in range(count):
        overflows = abs(to[0, row]) > HUGE
        to[0, row] = 1.0 if overflows else to[0, row]
        to[1, row] = np.inf if overflows else to[1, row]


@_inner
def extreme(to: Array, a: Array, b: Array, count: int, sign: float) -> None:
    """The greater for a sign of 1, and the lesser for -1."""
    for row in range(count):
        lead, error = sign * (a[0, row] - b[0, row]), a[1, row] + b[1, row]
        first, second = lead > error, -lead > error
        value = a[0, row] if lead > 0 else b[0, row]
        to[0, row] = value if lead == lead else np.nan
        to[1, row] = a[1, row] if first else b[1, row] if second else error
        to[2, row] = max(a[2, row], b[2, row])


@_inner
def exponential(to: Array, a: Array, count: int, logistic: bool) -> None:
    for row in range(count):
        x = a[0, row]
        share = a[1, row] + (abs(x) + 4) * ULP
        if abs(x) > 690 or share > 1e-3:
            x, share = 0.0, np.inf
        to[0, row] = value = 1 / (1 + math.exp(-x)) if logistic else math.exp(x)
        to[1, row], to[2, row] = 2 * share * value, np.inf


@_inner
def logarithm(to: Array, a: Array, count: int) -> None:
    for row in range(count):
        x, slack = a[0, row], a[1, row]
        if x <= 2 * slack or x < 1e-300:
            x, slack = 1.0, np.inf
        to[0, row] = value = math.log(x)
        to[1, row], to[2, row] = 2 * slack / x + 4 * (abs(value) + 1) * ULP, np.inf


@_inner
def power(to: Array, a: Array, b: Array, count: int) -> None:
    for row in range(count):
        x, y = a[0, row], b[0, row]
        whole = is_tie(y - np.rint(y), b[1, row], b[2, row])
        value, error, denominator = 1.0, np.inf, np.inf
        if x != x or y != y:
            value = np.nan
        elif x == 0 and a[1, row] == 0 and y > b[1, row]:
            value, error, denominator = 0.0, 0.0, 1.0
        elif abs(x) > 2 * a[1, row] and (whole or x > 0):
            y, logarithm = np.rint(y) if whole else y, abs(math.log(abs(x)))
            share = abs(y) * (a[1, row] / abs(x) + ULP * (1 + logarithm)) + logarithm * b[1, row]
            bits = min(math.log2(a[2, row] * max(abs(x), 1.0)), 256.0)
            if share < 1e-3 and abs(y) * logarithm < 690 and abs(y) * bits < _POWER_BITS:
                value = math.pow(x, y)
                error = 4 * (share + ULP) * abs(value)
                if whole and y >= 0 and y * math.log(a[2, row]) < 690:
                    denominator = math.pow(a[2, row], y)
        to[0, row], to[1, row], to[2, row] = value, error, denominator


@_inner
def fit(
    to: Array, a: Array, count: int, scale: float, how: int, is_data: bool, doubted: Array
) -> None:
    """Put values on a grid of `scale` ticks in 1. Data next to a tick may be noise, so doubt it."""
    half, is_noisy = 0.5 * (how == NEAREST), is_data and how > NEAREST
    for row in range(count):
        value = a[0, row]
        sign = -1.0 if how == UP or (how == NEAREST and value < 0) else 1.0
        ticks = sign * value * scale + half
        error = a[1, row] * scale + 2 * abs(ticks) * ULP
        near = np.rint(ticks)
        tied = is_tie(ticks - near, error, a[2, row] * (1 + 2 * half))
        if how == ON_GRID:
            tied = error < 0.25
        noise = 2 * is_noisy * min(abs(ticks) * _SHARE_FORGIVEN + _LEAST_FORGIVEN, MOST_NOISE)
        sure = tied | ((how >= NEAREST) & (abs(ticks - near) > error + noise))
        fitted = sign * (near if tied else np.floor(ticks)) / scale + 0.0  # no negative zero
        to[0, row] = fitted if sure else value
        to[1, row] = abs(fitted) * ULP if sure else a[1, row]
        to[2, row] = scale
        refuse(doubted, row, (how == MUST_BE_ON_GRID) & (abs(ticks - near) > error))
        doubted[row] |= (not sure) & (how != ON_GRID) & (value == value)


@_inner
def require_known(a: Array, count: int, may_be_missing: bool, doubted: Array) -> None:
    for row in range(count):
        missing = a[0, row] != a[0, row]
        doubted[row] |= (not may_be_missing) if missing else not a[1, row] < HUGE


@_inner
def put_out(out: Array, a: Array, count: int, scale: float, noise: float, doubted: Array) -> None:
    """Values with a `scale` must be on their tick, and the others accurate but for `noise`."""
    for row in range(count):
        value, error = a[0, row], a[1, row]
        is_zero = is_tie(value, error, a[2, row])
        out[row] = 0.0 if is_zero else value + 0.0
        limit = 0.25 / scale if scale else abs(value) * _ACCURACY + noise
        doubted[row] |= (error > limit) & (not is_zero) & (value == value)
