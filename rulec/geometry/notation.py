"""Regions as a textbook writes them: `(4, 7] × (10, ∞)`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains
from rulec.geometry.pieces import labels_in, points_in, ranges_in
from rulec.geometry.regions import Box
from rulec.spec.printer import show_name, show_value
from rulec.spec.types import Interval, Value

EMPTY = "∅"
# Past this many inputs nobody could count along a product, so tested ones are named instead.
MOST_FACTORS = 100


class Notation:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self._axes = axes
        self._untested = [_factor(axis, axis.all) for axis in axes[:MOST_FACTORS]]

    @property
    def header(self) -> str:
        if len(self._axes) > MOST_FACTORS:
            return f"region (of {len(self._axes):,} inputs, those not named are unrestricted)"
        return " × ".join(show_name(axis.name) for axis in self._axes) or "region"

    def product(self, box: Box) -> str:
        if len(self._axes) > MOST_FACTORS:
            tests = ((self._axes[number], cells) for number, cells in sorted(box.items()))
            named = (f"{show_name(axis.name)} ∈ {show_set(axis, cells)}" for axis, cells in tests)
            return ", ".join(named) or "everything"
        factors = self._untested.copy()
        for number, cells in box.items():
            factors[number] = _factor(self._axes[number], cells)
        return " × ".join(factors) or "everything"

    def union(self, boxes: Iterable[Box]) -> str:
        return " ∪ ".join(map(self.product, boxes)) or EMPTY


def show_set(axis: Axis, cells: Cells) -> str:
    return " ∪ ".join(_pieces(axis, cells)) or EMPTY


def _factor(axis: Axis, cells: Cells) -> str:
    pieces = _pieces(axis, cells)
    return f"({' ∪ '.join(pieces)})" if len(pieces) > 1 else show_set(axis, cells)


def _braces(values: Iterable[Value | None]) -> str:
    return "{" + ", ".join(map(show_value, values)) + "}"


def _pieces(axis: Axis, cells: Cells) -> list[str]:
    singles: list[Value | None] = []
    pieces = []
    if isinstance(axis, NumberAxis):
        ranges = ranges_in(axis, cells)
        singles += points_in(ranges)
        pieces += [_interval(each) for each in ranges if not points_in([each])]
    else:
        assert isinstance(axis, LabelAxis)
        named, negated = labels_in(axis, cells)
        if negated:
            pieces.append(f"any label but {_braces(named)}" if named else "any label")
        else:
            singles += named
    if contains(cells, axis.size):
        singles.append(None)
    return [*pieces, _braces(singles)] if singles else pieces


def _interval(interval: Interval) -> str:
    low, high, low_closed, high_closed = interval
    start = "-∞" if low is None else show_value(low)
    stop = "∞" if high is None else show_value(high)
    return f"{'[' if low_closed else '('}{start}, {stop}{']' if high_closed else ')'}"
