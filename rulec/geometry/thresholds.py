"""A cut on raw data, and the one place that turns it into a threshold for a dtype.

A float in data stands for the shortest decimal that prints it in its own precision. That reading
keeps the order of floats, so every decimal cut is some float `t` with "below" meaning `x <= t`.
"""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Dtype = Literal["float64", "float32", "int64"]
_POWERS = np.array([float(10**power) for power in range(23)])  # all that a float64 holds exactly


class Cut(NamedTuple):
    """Parts the numbers into those below, `x <= value` or `x < value`, and the rest."""

    value: Decimal
    inclusive: bool  # whether the value itself is below

    def has_below(self, number: Decimal) -> bool:
        return number <= self.value if self.inclusive else number < self.value


def shortest_decimal(number: float | np.floating) -> Decimal:
    """The decimal that a float stands for."""
    if isinstance(number, np.float32):
        return Decimal(np.format_float_scientific(number, trim="-"))
    return Decimal(repr(float(number)))


def threshold(cut: Cut, dtype: Dtype) -> float | int:
    """The largest value of the dtype below the cut.

    Where no finite float is, that is -inf. An int is exact, so it may lie outside int64.
    """
    if dtype == "int64":
        if cut.value.is_infinite():
            return 2**63 if cut.value > 0 else -(2**63) - 1
        return math.floor(cut.value) if cut.inclusive else math.ceil(cut.value) - 1
    nearest = float(cut.value)
    if dtype == "float64":
        below = cut.has_below(shortest_decimal(nearest))
        return nearest if below else math.nextafter(nearest, -math.inf)
    with np.errstate(over="ignore", under="ignore"):
        # Rounding twice can land one step low, so start one step high.
        single = np.nextafter(np.float32(nearest), np.float32(np.inf))
        while not cut.has_below(shortest_decimal(single)):
            single = np.nextafter(single, np.float32(-np.inf))
    return float(single)


def thresholds_at_most(cuts: NDArray[np.float64], dtype: Dtype) -> list[float | int]:
    """The `threshold` of `x <= cut` for many cuts, each given as the float that stands for it."""
    if dtype == "float64":
        return list(cuts.tolist())
    with np.errstate(all="ignore"):
        if dtype == "int64":
            is_plain, near = np.abs(cuts) < 2**53, np.floor(cuts).astype(np.int64)
        else:  # a decimal of six digits is the shortest that prints its nearest float32
            scale = _POWERS.take(5 - np.floor(np.log10(np.abs(cuts))).astype(np.intp), mode="clip")
            digits, near = np.rint(cuts * scale), cuts.astype(np.float32)
            is_plain = (digits / scale == cuts) & (np.abs(digits) <= 1e6)
    found: list[float | int] = near.tolist()
    for at in np.flatnonzero(~is_plain).tolist():
        found[at] = threshold(Cut(shortest_decimal(cuts[at]), inclusive=True), dtype)
    return found
