"""A set of cells as the ranges, points and labels that a reader or another language knows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, count, meet, members, minus, runs
from rulec.spec.types import Interval, Value


class Labels(NamedTuple):
    named: list[Value]
    negated: bool  # the set is every label but those


def labels_in(axis: LabelAxis, cells: Cells, most: float = 1, among: Cells | None = None) -> Labels:
    """The labels in these cells, or else the rest of those `among` some cells.

    A set that holds the labels nobody names can only be told by the rest. So is a closed set's
    share of more than `most`.
    """
    among = axis.present if among is None else among
    cells = meet(cells, among)
    negated = (
        count(cells) > most * count(among) if axis.other is None else contains(cells, axis.other)
    )
    named = members(minus(among, cells) if negated else cells)
    return Labels([axis.labels[cell] for cell in named], negated)


def ranges_in(axis: NumberAxis, cells: Cells) -> list[Interval]:
    return [axis.interval(*run) for run in runs(meet(cells, axis.present))]


def points_in(ranges: Iterable[Interval]) -> list[Value]:
    """The value of each range that holds just one."""
    return [low for low, high, _, _ in ranges if low is not None and low == high]
