"""Where the cells of an axis lie on the page, and its ticks.

A discrete value is as wide as its step, so 18 to 64 runs from 17.5 to 64.5. An unbounded end is
drawn a little past the last cut. Missing is a strip of its own beyond the end: on a ruler, that
cell is numbered one higher than on its axis, so that it touches nothing.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis as Side
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator
from numpy.typing import NDArray

from rulec.data.convert.columns import Column
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, meet, runs
from rulec.geometry.scales import EPOCH, Days
from rulec.pictures.draw.lettering import LEADING, MUTED, SIZE, families, shortened, width_of
from rulec.pictures.draw.palette import as_float
from rulec.pictures.draw.phrases import word
from rulec.spec.types import Kind, Value

Floats = NDArray[np.float64]
Ticks = dict[float, str]  # the most wanted first
SPACINGS = ("linear", "even")
_MOST_CUTS = 40  # to space evenly
_MOST_NAMED = 16
_MOST_TICKS = 200
_SLANT = 40  # degrees


def number_of(value: Value) -> float:
    if isinstance(value, date):
        return (value - EPOCH).days
    assert isinstance(value, Decimal)
    return as_float(value)


def round_ticks(low: float, high: float, kind: Kind = Kind.REAL) -> Ticks:
    if kind is Kind.DATE:
        days = np.clip([low, high], Days.least + 400, Days.greatest - 400)
        first, last = (np.datetime64(int(day), "D").astype("M8[s]").item() for day in days)
        found = np.arange(int(low), high)
        if days[1] - days[0] > 8:
            calendar: Any = dates  # it has no type annotations
            found = calendar.AutoDateLocator(minticks=3, maxticks=8).tick_values(first, last)
            found = found - calendar.date2num(EPOCH)
        days = found[(found >= max(low, Days.least)) & (found <= min(high, Days.greatest - 1))]
        names = [str(EPOCH + timedelta(int(day))) for day in days]
        for ending in ("-01", "-01"):
            if all(name.endswith(ending) for name in names) and len(names) > 1:
                names = [name.removesuffix(ending) for name in names]
        return dict(zip(days.tolist(), names, strict=True))
    locator = MaxNLocator(8, steps=[1, 2, 5, 10], integer=kind is Kind.INTEGER, min_n_ticks=1)
    noise = (high - low) * 1e-9
    ticks = [
        float(at) for at in locator.tick_values(low, high) if low - noise <= at <= high + noise
    ]
    return {at: word(Decimal(f"{at * (abs(at) > noise) + 0.0:.12g}")) for at in ticks}


class _Spaced(Locator):
    """As many of some ticks as have room for their labels."""

    def __init__(self, ticks: Ticks, side: Side, size: float, end_to_end: bool) -> None:
        self._side = side
        self._halves = {
            at: width_of(text, size) / 2 + 3 if end_to_end else size * LEADING * 0.55
            for at, text in ticks.items()
        }

    def __call__(self) -> list[float]:
        ax = self._side.axes
        pixels = ax.bbox.width if self._side is ax.xaxis else ax.bbox.height
        low, high = self._side.get_view_interval()
        scale = pixels * 72 / ax.figure.dpi / abs(high - low)
        kept: dict[float, float] = {}
        for at, half in self._halves.items():
            if all(abs(at - other) * scale >= half + room for other, room in kept.items()):
                kept[at] = half
        return sorted(kept)


def _tick_text(ticks: Mapping[float, str], at: float, _: object) -> str:
    return ticks.get(at, "").replace("$", r"\$")


class Ruler:
    """A stretch of the page with ticks. `cuts` are named on the far side of the picture."""

    def __init__(self, name: str, low: float, high: float, ticks: Ticks) -> None:
        self.name, self.low, self.high, self.ticks = name, low, high, ticks
        self.cuts: Ticks = {}
        self.has_names = False  # ticks that are names must all be shown, if need be at a slant

    def place(self, edge: int) -> float:
        return self.high if edge else self.low

    def mark(self, side: Side, length: float) -> float:
        """Set one side of an Axes, about so many points long. Returns the labels' height."""
        is_across = side is side.axes.xaxis
        (side.axes.set_xlim if is_across else side.axes.set_ylim)(self.low, self.high)
        widest = max(map(width_of, self.ticks.values()), default=0)
        slanted = is_across and self.has_names and (widest + 6) * len(self.ticks) > length
        side.remove_overlapping_locs = False
        side.set_major_locator(_Spaced(self.ticks, side, SIZE, is_across and not slanted))
        side.set_major_formatter(FuncFormatter(partial(_tick_text, self.ticks)))
        side.set_minor_locator(_Spaced(self.cuts, side, SIZE - 1.5, is_across))
        side.set_minor_formatter(FuncFormatter(partial(_tick_text, self.cuts)))
        side.set_tick_params(labelfontfamily=families("".join(self.ticks.values())))
        far = {"tick1On": False, "label1On": False, "tick2On": True, "label2On": True}
        side.set_tick_params("minor", labelsize=SIZE - 1.5, colors=MUTED, length=3, pad=2, **far)
        if slanted:
            side.set_tick_params(labelrotation=_SLANT if len(self.ticks) < 20 else 90)
            for label in side.get_ticklabels() if len(self.ticks) < 20 else ():
                label.set(ha="right", rotation_mode="anchor")
            return widest * (0.65 if len(self.ticks) < 20 else 1) + SIZE
        return SIZE


def named_ticks(names: Sequence[str]) -> Ticks:
    """A tick in the middle of each unit, or of evenly spread ones."""
    step = -(-len(names) // _MOST_TICKS) or 1
    return {at + 0.5: shortened(names[at], 28) for at in range(0, len(names), step)}


def stretches(axis: Axis, cells: Cells | None) -> Iterator[tuple[int, int]]:
    """Runs of cells as a ruler numbers them. None is every cell."""
    cells = cells or axis.all
    if cells[-1] <= axis.size:
        yield from runs(cells)
    else:
        yield from runs(meet(cells, axis.present))
        yield axis.size + 1, axis.size + 2


class InputRuler(Ruler):
    def __init__(self, axis: Axis, places: dict[int, float], ticks: Ticks, strip: float) -> None:
        """`places` has the edges that are drawn; `strip` is the width of the missing cell."""
        super().__init__(axis.name, places[0], places[axis.size], ticks)
        self.axis, self._places = axis, places
        self._blank = np.nan
        if axis.missing:
            start = self.high + (self.high - self.low) * 0.015
            places[axis.size + 1], places[axis.size + 2] = start, start + strip
            self._blank, self.high = start + strip / 2, start + strip
            self.ticks = {self._blank: "missing"} | ticks
        self._strip = strip

    def hide_missing(self) -> None:
        del self.ticks[self._blank]
        self.high = self._places[self.axis.size]

    def place(self, edge: int) -> float:
        return self._places[edge]

    def _locate_present(self, column: Column, jitter: Floats) -> Floats:
        raise NotImplementedError

    def locate(self, column: Column, jitter: Floats) -> Floats:
        """Where each row goes, or NaN. `jitter`, from -1 to 1, spreads rows within a strip."""
        blank = self._blank + 0.3 * self._strip * jitter
        placed = np.where(column.blanks(), blank, self._locate_present(column, jitter))
        return placed if column.unreadable is None else np.where(column.unreadable, np.nan, placed)


class LabelRuler(InputRuler):
    def __init__(self, axis: LabelAxis) -> None:
        names = [word(label) for label in axis.labels] + ["any other"] * (axis.other is not None)
        places = {edge: float(edge) for edge in range(axis.size + 1)}
        super().__init__(axis, places, named_ticks(names), max(1, axis.size / 20))
        self._other = np.nan if axis.other is None else axis.other
        self.has_names = True

    def _locate_present(self, column: Column, jitter: Floats) -> Floats:
        cells = np.where(column.values < self.axis.size, column.values, self._other)
        return cells + 0.5 + 0.3 * jitter


class NumberRuler(InputRuler):
    def __init__(
        self, axis: NumberAxis, edges: Collection[int], seen: Floats, spacing: str | None
    ) -> None:
        """`edges` are those that are drawn, and `seen` the range of the data."""
        inner = sorted(edge for edge in edges if 0 < edge < axis.size)
        exact = {edge: cut.value for edge in inner if (cut := axis.cut(edge))}
        shift = 0.5 * (axis.type.kind is Kind.DATE)
        places = {edge: as_float(value) + shift for edge, value in exact.items()}
        low, high = _view(axis, list(places.values()), seen, shift)
        self._knots: list[float] = []
        is_even = spacing == "even" or (spacing is None and not len(seen) and _is_crowded(places))
        if is_even or not 1e-11 * max(abs(low), abs(high), 1e-200) < high - low < 1e299:
            ranks = {value: rank for rank, value in enumerate(dict.fromkeys(exact.values()), 1)}
            self._knots = [low, *(as_float(value) + shift for value in ranks), high]
            places = {edge: ranks[value] for edge, value in exact.items()}
            low, high = 0, len(ranks) + 1
        step = -(-len(inner) // _MOST_TICKS) or 1
        named = inner[::step] if self._knots or len(set(places.values())) <= _MOST_NAMED else []
        names = {places[edge]: _name(axis, edge) for edge in named}
        cuts = dict(sorted(names.items(), key=lambda cut: _plainness(cut[1])))
        ticks = cuts if self._knots else round_ticks(low, high, axis.type.kind)
        super().__init__(axis, places | {0: low, axis.size: high}, ticks, (high - low) / 9)
        if self._knots:
            self.name += " (not to scale)"
        elif axis.type.kind is not Kind.INTEGER or len(ticks) < high - low - 1:
            self.cuts = cuts  # unless every value has a tick already

    def place(self, edge: int) -> float:
        if edge not in self._places:
            assert isinstance(self.axis, NumberAxis)
            cut = self.axis.cut(edge)
            assert cut is not None
            at = as_float(cut.value) + 0.5 * (self.axis.type.kind is Kind.DATE)
            ends = self._knots or [self.low, self._places[self.axis.size]]
            return float(np.interp(at, ends, range(len(ends)) if self._knots else ends))
        return self._places[edge]

    def place_value(self, value: Value, edge: int) -> float | None:
        """Where the value beside an edge is, if it is in view."""
        if self._knots:
            return self.place(edge) if 0 < edge < self.axis.size else None
        at = number_of(value)
        return at if self.low <= at <= self.place(self.axis.size) else None

    def _locate_present(self, column: Column, jitter: Floats) -> Floats:
        placed = column.values.astype(np.float64)
        if self._knots:
            placed = np.interp(placed, self._knots, range(len(self._knots)), np.nan, np.nan)
        return np.where(
            (self.low <= placed) & (placed <= self.place(self.axis.size)), placed, np.nan
        )


def _plainness(name: str) -> int:
    return len(name.replace(".", "").strip("0"))


def _name(axis: NumberAxis, edge: int) -> str:
    """The plainer of the values on either side of an edge: 120 rather than 119."""
    ends = axis.interval(edge, edge + 1).low, axis.interval(edge - 1, edge).high
    return shortened(min((re.sub(r"\.0+$", "", word(end)) for end in ends), key=_plainness), 22)


def _is_crowded(places: dict[int, float]) -> bool:
    """Whether a few cuts are so uneven, as 1, 10, 100, 1,000 are, that most bands would vanish."""
    widths = [high - low for low, high in pairwise(sorted(set(places.values())))]
    if len(widths) > _MOST_CUTS:
        return False
    thin = [width < sum(widths) / 40 for width in widths]
    return sum(map(all, pairwise(thin))) >= max(1, len(widths) / 5)


def _view(axis: NumberAxis, cuts: list[float], seen: Floats, shift: float) -> tuple[float, float]:
    """The stretch of values to show: all the cuts and the data, and a bound if it is near."""
    first, last = (
        as_float(cut.value) + shift if (cut := axis.cut(edge)) else way * np.inf
        for edge, way in ((0, -1), (axis.size, 1))
    )
    ends = np.clip(seen, first, last).tolist()
    anchors = [*cuts, *ends] or [end for end in (first, last) if np.isfinite(end)] or [0.0]
    low, high = min(anchors), max(anchors)
    step = 1 if shift or axis.type.kind is Kind.INTEGER else 0
    span = high - low if high - low > step else 730 if shift else max(abs(low), 4 * step) or 4
    if ends:
        margins = [(end, span * 0.04) for end in ends] + [(cut, span * 0.08) for cut in cuts]
        reached = [at + way * max(margin, step) for at, margin in margins for way in (-1, 1)]
        return max(first, min(reached)), min(last, max(reached))
    # The fewer the bands, the wider the two at the ends.
    margin = max(span * max(0.06, 1 / max(2, len(set(cuts)) ** 0.8)), step)
    near = span * (4 if len(cuts) < 2 else 1.5)
    return (
        first if low - first <= near else low - margin,
        last if last - high <= near else high + margin,
    )
