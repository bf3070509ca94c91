"""From cells back to the language's own words."""

from __future__ import annotations

from collections.abc import Sequence

from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, count, meet, minus, runs
from rulec.geometry.pieces import labels_in, points_in, ranges_in
from rulec.geometry.regions import Box, Region, fold
from rulec.spec.computed import Computed
from rulec.spec.conditions import (
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Not,
    Within,
    all_of,
    any_of,
)
from rulec.spec.types import Interval, Kind, Value


def describe_region(region: Region | None, axes: Sequence[Axis]) -> Condition:
    return fold(region, axes, lambda axis, cells: describe_cells(axes[axis], cells), all_of, any_of)


def describe_box(box: Box, axes: Sequence[Axis], within: Box | None = None) -> Condition:
    """The condition for a box, leaving out whatever `within` already guarantees."""
    return all_of(
        describe_cells(axes[axis], cells, within.get(axis) if within else None)
        for axis, cells in sorted(box.items())
    )


def describe_cells(axis: Axis, cells: Cells, within: Cells | None = None) -> Condition:
    """A short condition that picks these cells out of `within`, or out of the whole axis."""
    within = within or axis.all
    is_band = len(cells) == len(within) == 2 and within[0] <= cells[0] < cells[1] <= within[1]
    if is_band and cells != within and not axis.missing and isinstance(axis, NumberAxis):
        return _band(axis.name, axis.interval(*cells), cells, within)  # by far the commonest
    cells = meet(cells, within)
    if cells == within or not cells:
        return Constant(bool(cells))
    blank = [IsMissing(axis.name)] if contains(cells, axis.size) else []
    present, possible = meet(cells, axis.present), meet(within, axis.present)
    if not present:
        return blank[0]
    if present == possible and count(present) > 1:
        return IsMissing(axis.name, negated=True)
    if isinstance(axis, NumberAxis):
        return any_of([_numbers(axis, present, possible), *blank])
    assert isinstance(axis, LabelAxis)
    if axis.type.kind is Kind.BOOLEAN and present == (0, 1) and within == axis.present:
        if isinstance(axis.name, Computed):
            return Compare(axis.name, "=", False)  # as in `reasons is not empty`
        return Not(Compare(axis.name, "=", True))
    return any_of([_labels(axis, present, possible), *blank])


def _one_of(name: str, values: Sequence[Value], negated: bool = False) -> Condition:
    if not values:
        return IsMissing(name, negated=True)  # "not in {}"
    if len(values) == 1:
        return Compare(name, "!=" if negated else "=", values[0])
    return Member(name, tuple(values), negated)


def _labels(axis: LabelAxis, cells: Cells, possible: Cells) -> Condition:
    if axis.type.kind is Kind.ORDERED and len(cells) == 2 and count(cells) > 1:
        ends = Interval(axis.labels[cells[0]], axis.labels[cells[1] - 1], True, True)
        return _band(axis.name, ends, cells, possible)
    return _one_of(axis.name, *labels_in(axis, cells, 2 / 3 if count(cells) > 1 else 1, possible))


def _points(axis: NumberAxis, cells: Cells) -> list[Value]:
    """The values of these cells, if each run is a single one."""
    points = points_in(ranges_in(axis, cells))
    return points if 2 * len(points) == len(cells) else []


def _numbers(axis: NumberAxis, cells: Cells, possible: Cells) -> Condition:
    if points := _points(axis, cells):
        return _one_of(axis.name, points)
    if len(cells) > 2 and (points := _points(axis, minus(possible, cells))):
        return _one_of(axis.name, points, negated=True)
    return any_of(_band(axis.name, axis.interval(*run), run, possible) for run in runs(cells))


def _band(name: str, interval: Interval, run: Cells, possible: Cells) -> Condition:
    low, high, low_closed, high_closed = interval
    if low is not None and low == high:
        return Compare(name, "=", low)
    if low is not None and run[0] > possible[0]:
        if high is not None and run[1] < possible[-1]:
            return Within(name, interval)
        return Compare(name, ">=" if low_closed else ">", low)
    if high is not None and run[1] < possible[-1]:
        return Compare(name, "<=" if high_closed else "<", high)
    return IsMissing(name, negated=True)
