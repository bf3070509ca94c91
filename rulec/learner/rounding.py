"""Short decimals for cuts and leaf values. A float here stands for the decimal that prints it."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from rulec.learner.work import Flags, Floats

Wholes = NDArray[np.int64]
DIGITS = 6
MOST_DIGITS = 15  # that every float64 holds
_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float64 holds exactly


def as_decimal(number: float) -> Decimal:
    return Decimal(repr(number + 0.0).removesuffix(".0"))


def significant(values: Floats, digits: int) -> Floats:
    """The floats nearest to these values rounded to so many significant digits."""
    size = np.abs(values)
    places = digits - 1 - np.floor(np.log10(np.where(size > 0, size, 1.0))).astype(np.intp)
    up, down = _POWERS.take(places, mode="clip"), _POWERS.take(-places, mode="clip")
    rounded: Floats = np.rint(values * up / down) * down / up
    for far in np.flatnonzero(np.abs(places) >= len(_POWERS)):
        rounded[far] = float(f"{values[far]:.{digits}g}")
    return rounded


def _shortened(
    values: Floats, digits: int, will_do: Callable[[Floats, NDArray[np.intp]], Flags]
) -> Floats:
    """Each value with the fewest digits, from `digits` up, that will do."""
    result, left = values.copy(), np.arange(len(values))
    while len(left) and digits <= MOST_DIGITS:
        rounded = significant(values[left], digits)
        done = will_do(rounded, left)
        result[left[done]] = rounded[done]
        left, digits = left[~done], digits + 1
    return result


def leaf_values(values: Floats, digits: int, spread: float) -> Floats:
    """Six digits may lose a millionth of the target's spread, three a thousandth, and no more."""
    allowed = spread * 10.0**-digits
    return _shortened(values, digits, lambda short, at: np.abs(short - values[at]) <= allowed)


def midpoints(low: Floats, high: Floats) -> Floats:
    """Cuts such that `low <= cut < high`: midway, as nearly as a short decimal allows."""
    middle = low / 2 + high / 2

    def parts_them(short: Floats, at: NDArray[np.intp]) -> Flags:
        below, above = low[at], high[at]
        will_do: Flags = (below < short) & (short < above) | (below == above)
        return will_do

    cuts = _shortened(middle, DIGITS, parts_them)
    return np.where((low < cuts) & (cuts < high), cuts, low)


def roundest(low: Floats, high: Floats) -> Floats:
    """Cuts such that `low <= cut < high`: the roundest number in the middle half of each gap."""
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    power = np.ceil(np.log10(np.where(reach > 0, reach, 1.0) * 2)).astype(np.intp)
    cuts = np.full(len(low), np.nan)
    # The middle half is at most 10^power wide: it holds one multiple of that at most, and some
    # multiple of a tenth of it. A rounder step overrides the one before.
    up, down = _POWERS.take(1 - power, mode="clip"), _POWERS.take(power - 1, mode="clip")
    with np.errstate(all="ignore"):
        for step in (1, 5, 10):
            tenths = np.rint(middle * up / down / step) * step
            cut = tenths * down / up
            fits = (np.abs(cut - middle) <= reach * (1 + 1e-9)) & (np.abs(tenths) < 1e15)
            cuts = np.where(fits & (low < cut) & (cut < high), cut, cuts)
    rest = np.isnan(cuts) | (np.abs(power - 1) >= len(_POWERS))
    cuts[rest] = midpoints(low[rest], high[rest])
    return cuts


def roundest_whole(low: Wholes, high: Wholes) -> Wholes:
    """The same among whole numbers; between neighbours, the lower."""
    cuts = whole_midpoints(low, high)
    wide = np.flatnonzero((cuts > low) & (high != low + 2) & (low > -(10**15)) & (high < 10**15))
    rounded = roundest(low[wide].astype(np.float64), high[wide].astype(np.float64))
    cuts[wide] = np.where(rounded % 1, cuts[wide], rounded)
    return cuts


def whole_midpoints(low: Wholes, high: Wholes) -> Wholes:
    middle: Wholes = (low >> 1) + (high >> 1) + (low & high & 1)
    return middle


def widened(low: NDArray[np.float32], high: NDArray[np.float32]) -> tuple[Floats, Floats]:
    """float32 neighbours as the decimals that they stand for, wherever that can move a cut."""
    wide_low, wide_high = low.astype(np.float64), high.astype(np.float64)
    close = wide_high - wide_low < 2e-5 * np.maximum(np.abs(wide_low), 1e-30)
    matters = close | ((low < 0) & (high > 0))
    wide_low[matters] = low[matters].astype(str).astype(np.float64)
    wide_high[matters] = high[matters].astype(str).astype(np.float64)
    return wide_low, wide_high
