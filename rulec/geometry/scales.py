"""How each ordered type lays its values along a line.

An *edge* is a place between values. On a discrete scale the values are counted in integer
*ticks*, and an edge is the first tick above it: that is why nothing lies between 17 and 18, for
"just above 17" and "just below 18" are the same edge.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, Generic, TypeVar

import numpy as np

from rulec.geometry.thresholds import Cut, shortest_decimal, threshold
from rulec.spec.types import Kind, Rounding, Type, Value

Edge = TypeVar("Edge")
End = tuple[Value, bool]  # a value, and whether it is included
EPOCH = date(1970, 1, 1)
# What arithmetic may leave behind in a float64, in steps of a grid: this much, and this share of
# the value, up to a limit.
NOISE, RELATIVE_NOISE, MOST_NOISE = 5e-10, 2.0**-46, 0.01
# Rounding up or down forgives about as much, in round figures: what follows so many digits, but
# between a hundredth and a billionth of a step.
SURE_DIGITS, NOISE_PLACES = 14, range(2, 10)


class Scale(ABC, Generic[Edge]):
    # The edges outside which the type has no values at all.
    least: Edge
    greatest: Edge

    @abstractmethod
    def around(self, value: Any) -> tuple[Edge, Edge]:
        """The edges just below and just above a value; one and the same if it is off the grid."""

    @abstractmethod
    def start(self, edge: Edge) -> End:
        """The low end of what lies above an edge."""

    @abstractmethod
    def stop(self, edge: Edge) -> End:
        """The high end of what lies below an edge."""

    @abstractmethod
    def cut(self, edge: Edge) -> Cut:
        """The edge as it applies to raw data, before any rounding."""

    def snap(self, value: Any) -> Any:
        """The value that the type makes of a raw one."""
        return value

    def coincide(self, lower: Edge, upper: Edge) -> bool:
        """Whether no input can lie between two different edges."""
        return False


class Reals(Scale[tuple[Decimal, bool]]):
    """An edge is a number, and whether the edge is above it."""

    least = (Decimal("-inf"), True)
    greatest = (Decimal("inf"), False)

    def around(self, value: Decimal) -> tuple[tuple[Decimal, bool], tuple[Decimal, bool]]:
        return (value, False), (value, True)

    def start(self, edge: tuple[Decimal, bool]) -> End:
        return edge[0], not edge[1]

    def stop(self, edge: tuple[Decimal, bool]) -> End:
        return edge

    def cut(self, edge: tuple[Decimal, bool]) -> Cut:
        return Cut(*edge)

    def coincide(self, lower: tuple[Decimal, bool], upper: tuple[Decimal, bool]) -> bool:
        # Data is float64 or int64, so neighbouring floats have only integers between them.
        if upper[1] or not lower[1]:
            return False
        if math.nextafter(float(lower[0]), math.inf) < float(upper[0]):
            return False
        first_integer = math.floor(lower[0]) + 1 if lower[0].is_finite() else 2**63
        return not (first_integer < upper[0] and -(2**63) <= first_integer < 2**63) and (
            threshold(self.cut(lower), "float64") == threshold(self.cut(upper), "float64")
        )


class Rationals(Reals):
    """The reals that a step can compute, which lie between neighbouring floats as well."""

    def coincide(self, lower: tuple[Decimal, bool], upper: tuple[Decimal, bool]) -> bool:
        return False


class Grid(Scale[int]):
    """Integers, and decimals with a fixed number of places."""

    least, greatest = -(10**1000), 10**1000

    def __init__(self, places: int, rounding: Rounding | None, is_data: bool = True) -> None:
        self.is_data = is_data
        self.places = places
        self.rounding = rounding

    def _value(self, tick: int) -> Decimal:
        return Decimal(f"{tick}e-{self.places}")  # arithmetic would round to 28 digits

    def around(self, value: Decimal) -> tuple[int, int]:
        numerator, denominator = value.as_integer_ratio()
        tick, remainder = divmod(numerator * 10**self.places, denominator)
        return tick + (remainder > 0), tick + 1

    def start(self, edge: int) -> End:
        return self._value(edge), True

    def stop(self, edge: int) -> End:
        return self._value(edge - 1), True

    def cut(self, edge: int) -> Cut:
        if self.rounding == "down":
            return Cut(self._past_noise(edge, -1), inclusive=False)
        if self.rounding == "up":
            return Cut(self._past_noise(edge - 1, 1), inclusive=True)
        # Halves go away from zero. Unrounded grids cut here too, out of reach of float noise.
        return Cut(Decimal(f"{10 * edge - 5}e-{self.places + 1}"), inclusive=edge <= 0)

    def _past_noise(self, tick: int, way: int) -> Decimal:
        """0.1 + 0.7 is 0.8 to an unrounded grid, so it must not be rounded down to 0.79."""
        if not self.is_data or abs(tick) >= 2**52:
            return self._value(tick)
        places = min(max(SURE_DIGITS - len(str(abs(tick))), NOISE_PLACES[0]), NOISE_PLACES[-1])
        return Decimal(f"{tick * 10**places + way}e-{places + self.places}")

    def snap(self, value: Decimal) -> Decimal:
        if self.rounding is None:
            return value
        tick = math.floor(Fraction(value) * 10**self.places)
        return self._value(tick if self.cut(tick + 1).has_below(value) else tick + 1)


class Days(Scale[int]):
    """Dates; raw data counts days from 1970-01-01."""

    least, greatest = (date.min - EPOCH).days, (date.max - EPOCH).days + 1

    def around(self, value: date) -> tuple[int, int]:
        day = (value - EPOCH).days
        return day, day + 1

    def start(self, edge: int) -> End:
        return EPOCH + timedelta(edge), True

    def stop(self, edge: int) -> End:
        return EPOCH + timedelta(edge - 1), True

    def cut(self, edge: int) -> Cut:
        return Cut(Decimal(edge - 1), inclusive=True)


class Singles(Scale[int]):
    """Single-precision floats, counted outwards from zero."""

    greatest = 0x7F800000  # the bits of infinity
    least = 1 - greatest

    @staticmethod
    def _single(tick: int) -> np.float32:
        size = np.uint32(abs(tick)).view(np.float32)
        return -size if tick < 0 else size

    def around(self, value: Decimal) -> tuple[int, int]:
        last = np.float32(threshold(Cut(value, inclusive=True), "float32"))
        tick = int(abs(last).view(np.uint32)) * (-1 if last < 0 else 1)
        return tick + (shortest_decimal(last) != value), tick + 1

    def _shorter(self, inside: int, outside: int) -> End:
        closed, opened = (shortest_decimal(self._single(tick)) for tick in (inside, outside))
        lengths = [len(end.as_tuple().digits) - (end == 0) for end in (opened, closed)]
        use_open = opened.is_finite() and lengths[0] < lengths[1]
        end = opened if use_open else closed
        return (
            Decimal(int(end)) if 10 <= abs(end) < 1e16 and end == int(end) else end
        ), not use_open

    def start(self, edge: int) -> End:
        return self._shorter(edge, edge - 1)

    def stop(self, edge: int) -> End:
        return self._shorter(edge - 1, edge)

    def cut(self, edge: int) -> Cut:
        # Halfway between neighbours is exact in float64; a tie rounds to the even tick.
        below, above = (
            min(max(float(self._single(tick)), -(2.0**128)), 2.0**128) for tick in (edge - 1, edge)
        )
        return Cut(shortest_decimal((below + above) / 2), inclusive=edge % 2 == 1)

    def snap(self, value: Decimal) -> Decimal:
        with np.errstate(over="ignore", under="ignore"):
            return shortest_decimal(np.float32(float(value)))


def scale_of(type: Type, is_data: bool = True) -> Scale[Any]:
    if type.kind is Kind.REAL:
        return Reals() if is_data else Rationals()
    if type.kind is Kind.FLOAT32:
        return Singles()
    return Days() if type.kind is Kind.DATE else Grid(type.places, type.rounding, is_data)
