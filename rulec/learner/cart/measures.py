"""The outcome and the loss of any stretch of rows: a leaf, a node, or a fold's held-out share."""

from __future__ import annotations

from math import inf, log, nan
from typing import NamedTuple

import numpy as np

from rulec.learner.cart.number_losses import HALF
from rulec.learner.problem.response import Response
from rulec.learner.work import BARE, POSITION, TIE, Floats, Ints, helper, weight_at
from rulec.support.compiling import kernel

SQUARED, ABSOLUTE, MINIMAX, POISSON, ERROR = range(5)
_CODES = {"squared": SQUARED, "absolute": ABSOLUTE, "minimax": MINIMAX, "poisson": POISSON}


class Groups(NamedTuple):
    """Stretches of rows, which may overlap."""

    y: Floats
    weight: Floats  # empty if every row weighs 1
    start: Ints
    end: Ints

    @classmethod
    def of(cls, response: Response, rows: Ints, start: Ints, end: Ints) -> Groups:
        weight = np.empty(0) if response.weight is None else response.weight[rows]
        return cls(response.y[rows], weight, start, end)

    def weights(self) -> Floats:
        if not len(self.weight):
            return (self.end - self.start).astype(np.float64)
        return sums(self.weight, self.start, self.end)


def sums(values: Floats, start: Ints, end: Ints) -> Floats:
    totals = np.empty(len(start))
    _sum(values, start, end, totals)
    return totals


def outcomes(groups: Groups, response: Response) -> Floats:
    """Each group's mean, median, midrange or class number; NaN if it has no rows."""
    values = np.full(len(groups.start), nan)
    if response.classes:
        _likeliest(groups, response.costs, np.zeros(len(response.classes)), values)
    elif response.loss == "absolute":
        _medians(groups, np.empty((2, len(groups.y))), values)
    else:
        _centres(groups, response.loss == "minimax", values)
    return values


def losses(groups: Groups, values: Floats, measure: str, costs: Floats) -> Floats:
    """Per group, in two rows: the loss of predicting its value, and the sum of squares of its
    rows' shares in that. `costs` is what it costs to miss each class."""
    totals = np.zeros((2, len(values)))
    _losses(groups, values, _CODES.get(measure, ERROR), costs, totals)
    return totals


def brier_losses(trained: Groups, tested: Groups, classes: int) -> Floats:
    """As `losses`, of predicting each trained group's class shares for the tested one."""
    totals = np.zeros((2, len(trained.start)))
    _brier(trained, tested, np.zeros(classes), totals)
    return totals


@kernel(**BARE)
def _sum(values: Floats, start: Ints, end: Ints, totals: Floats) -> None:
    for group in range(len(start)):
        total = 0.0
        for row in range(start[group] & POSITION, end[group]):
            total += values[row]
        totals[group] = total


@kernel(**BARE)
def _centres(groups: Groups, midrange: bool, values: Floats) -> None:
    y, weight, start, end = groups
    for group in range(len(start)):
        if start[group] < end[group]:
            low = high = origin = y[start[group]]
            total = offset = 0.0
            for row in range(start[group] & POSITION, end[group]):
                low, high = min(low, y[row]), max(high, y[row])
                total += weight_at(weight, row)
                offset += weight_at(weight, row) * (y[row] - origin)
            values[group] = (low + high) / 2 if midrange else origin + offset / total


@kernel(**BARE)
def _medians(groups: Groups, spare: Floats, values: Floats) -> None:
    """Weighted quickselect. Where exactly half the weight lies on each side, the midpoint."""
    y, weights = spare[0], spare[1]
    draw = 1
    for group in range(len(groups.start)):
        size, total = groups.end[group] - groups.start[group], 0.0
        for row in range(size):
            y[row] = groups.y[groups.start[group] + row]
            weights[row] = weight_at(groups.weight, groups.start[group] + row)
            total += weights[row]
        below, above = 0.0, inf  # the weight dropped on the left; the least value on the right
        while size:
            draw = draw * 48271 % 2147483647
            pivot, less, equal, following = y[draw % size], below, 0.0, above
            for row in range(size):
                less += weights[row] * (y[row] < pivot)
                equal += weights[row] * (y[row] == pivot)
                following = min(following, y[row] if y[row] > pivot else inf)
            if 2 * less >= total * (1 - HALF):
                side, above = -1.0, pivot
            elif 2 * (less + equal) < total * (1 - HALF):
                side, below = 1.0, less + equal
            else:
                between = 2 * (less + equal) <= total * (1 + HALF)
                values[group] = (pivot + following) / 2 if between else pivot
                break
            kept = 0
            for row in range(size):
                value = y[row]
                y[kept], weights[kept] = value, weights[row]
                kept += side * (value - pivot) > 0
            size = kept


@helper
def _tally(groups: Groups, group: int, weights: Floats) -> float:
    total = 0.0
    for row in range(groups.start[group] & POSITION, groups.end[group]):
        weights[int(groups.y[row]) & POSITION] += weight_at(groups.weight, row)
        total += weight_at(groups.weight, row)
    return total


@kernel(**BARE)
def _likeliest(groups: Groups, costs: Floats, weights: Floats, values: Floats) -> None:
    """The class that it would cost most to miss; in a tie, the first."""
    for group in range(len(groups.start)):
        _tally(groups, group, weights)
        most = 0.0
        for label in range(len(weights)):
            if weights[label] * costs[label] > most * (1 + TIE):
                most, values[group] = weights[label] * costs[label], label
            weights[label] = 0.0


@kernel(**BARE)
def _losses(groups: Groups, values: Floats, measure: int, costs: Floats, totals: Floats) -> None:
    y, weight, start, end = groups
    for group in range(len(start)):
        value, total, squares = values[group], 0.0, 0.0
        for row in range(start[group] & POSITION, end[group] if value == value else 0):
            loss = abs(y[row] - value)
            if measure == MINIMAX:
                total = max(total, loss)
                continue
            if measure == SQUARED:
                loss *= loss
            elif measure == POISSON:
                loss = 2 * (value - y[row] + (y[row] * log(y[row] / value) if y[row] else 0.0))
            elif measure == ERROR:
                loss = costs[int(y[row]) & POSITION] * (loss > 0)
            loss *= weight_at(weight, row)
            total += loss
            squares += loss * loss
        totals[0, group], totals[1, group] = max(total, 0.0), squares


@kernel(**BARE)
def _brier(trained: Groups, tested: Groups, shares: Floats, totals: Floats) -> None:
    for group in range(len(trained.start)):
        weight, base = _tally(trained, group, shares), 1.0
        if weight == 0:
            continue
        for label in range(len(shares)):
            shares[label] /= weight
            base += shares[label] * shares[label]
        total = squares = 0.0
        for row in range(tested.start[group] & POSITION, tested.end[group]):
            loss = base - 2 * shares[int(tested.y[row]) & POSITION]
            loss *= weight_at(tested.weight, row)
            total += loss
            squares += loss * loss
        totals[0, group], totals[1, group] = total, squares
        for label in range(len(shares)):
            shares[label] = 0.0
