"""Stretches of rows, and sums over them: leaves, nodes, or a fold's held-out share of each."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learner.work import BARE, POSITION, Floats, Ints, helper, weight_at
from rulec.support.compiling import kernel


class Groups(NamedTuple):
    """Stretches of rows, which may overlap."""

    y: Floats
    weight: Floats  # empty if every row weighs 1
    start: Ints
    end: Ints

    def weights(self) -> Floats:
        if not len(self.weight):
            return (self.end - self.start).astype(np.float64)
        return sums(self.weight, self.start, self.end)


def sums(values: Floats, start: Ints, end: Ints) -> Floats:
    totals = np.empty(len(start))
    _sum(values, start, end, totals)
    return totals


def means(groups: Groups, costs: Floats | None = None) -> Floats:
    """NaN for a group with no rows."""
    values = np.full(len(groups.start), nan)
    _find_means(groups, values)
    return values


def rows_by_group(rows: Ints, groups: NDArray[np.integer], count: int) -> tuple[Ints, Ints]:
    """The rows in stable order of group, but for negative ones, and where each group starts."""
    rows = rows[groups[rows] >= 0]
    numbers = groups[rows].astype(np.min_scalar_type(count))
    bounds = np.append(0, np.cumsum(np.bincount(numbers, minlength=count)))
    return rows[np.argsort(numbers, kind="stable")], bounds.astype(np.int32)


@kernel(**BARE)
def _sum(values: Floats, start: Ints, end: Ints, totals: Floats) -> None:
    for group in range(len(start)):
        total = 0.0
        for row in range(start[group] & POSITION, end[group]):
            total += values[row]
        totals[group] = total


@kernel(**BARE)
def _find_means(groups: Groups, values: Floats) -> None:
    y, weight, start, end = groups
    for group in range(len(start)):
        if start[group] < end[group]:
            origin, total, offset = y[start[group]], 0.0, 0.0
            for row in range(start[group] & POSITION, end[group]):
                total += weight_at(weight, row)
                offset += weight_at(weight, row) * (y[row] - origin)
            values[group] = origin + offset / total


@helper
def add_losses(
    row_loss: Callable[[float, float, Floats], float],
    groups: Groups,
    values: Floats,
    costs: Floats,
    totals: Floats,
) -> None:
    """Fill `totals` as `Measure.losses` gives them, for groups that predict these values."""
    y, weight, start, end = groups
    for group in range(len(start)):
        value, total, squares = values[group], 0.0, 0.0
        for row in range(start[group] & POSITION, end[group] if value == value else 0):
            loss = row_loss(y[row], value, costs) * weight_at(weight, row)
            total += loss
            squares += loss * loss
        totals[0, group], totals[1, group] = max(total, 0.0), squares
