"""Move a test inside what it tests: `exp(2 * x) < 2` is `x < 0.346…`."""

from __future__ import annotations

import struct
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction

from rulec.verifier.steps.terms.terms import ABOVE, AT, BELOW, Edge, Number, Op, Term

_LAST_FLOAT = 0x7FEFFFFFFFFFFFFF  # its bits


def edge_before(term: Term, edge: Edge) -> Edge:
    """For a number made from just one other: where that one is, as it crosses an edge."""
    if term.op is Op.SUM:
        (value, side), ((weight,), constant) = edge, term.data
        return Fraction(value - constant, weight), side if weight > 0 else -side
    return _before_rounding(term, edge) if term.op is Op.ROUND else _before_curve(term.data, edge)


def _before_rounding(term: Term, edge: Edge) -> Edge:
    (unit, way), (value, side) = term.data, edge
    first = unit * (-(-value // unit) if side == BELOW else value // unit + 1)  # that is past it
    if way == "nearest":
        return first - Fraction(unit, 2), BELOW if first > 0 else ABOVE
    return (first, BELOW) if way == "down" else (first - unit, ABOVE)


def _before_curve(curve: Callable[[Number], Number], edge: Edge) -> Edge:
    """The edge that a number is past just when its curve is past this one.

    A curve sees only the nearest float64, so bisection over the floats finds it exactly.
    """

    def float_at(place: int) -> Fraction:
        (size,) = struct.unpack("<d", struct.pack("<q", min(abs(place), _LAST_FLOAT)))
        return Fraction(size if place > 0 else -size)

    def is_past(value: Number) -> bool:
        return (curve(value), AT) > edge

    is_negative = is_past(0)
    places = range(-_LAST_FLOAT, 1) if is_negative else range(_LAST_FLOAT + 1)
    first = places[0] + bisect_left(places, True, key=lambda place: is_past(float_at(place)))
    halfway = (float_at(first - 1) + float_at(first)) / 2
    return halfway, BELOW if is_past(halfway) else ABOVE
