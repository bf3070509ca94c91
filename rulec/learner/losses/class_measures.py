"""What a leaf of classes predicts, and the two measures that such a tree may be pruned on."""

from __future__ import annotations

from math import nan

import numpy as np

from rulec.learner.cart.groups import Groups, add_losses
from rulec.learner.cart.loss import Measure
from rulec.learner.work import (
    BARE,
    POSITION,
    TIE,
    Floats,
    helper,
    weight_at,
)
from rulec.support.compiling import kernel


@helper
def _tally(groups: Groups, group: int, weights: Floats) -> float:
    total = 0.0
    for row in range(groups.start[group] & POSITION, groups.end[group]):
        weights[int(groups.y[row]) & POSITION] += weight_at(groups.weight, row)
        total += weight_at(groups.weight, row)
    return total


@kernel(**BARE)
def _find_likeliest(groups: Groups, costs: Floats, weights: Floats, values: Floats) -> None:
    """The class that it would cost most to miss; in a tie, the first."""
    for group in range(len(groups.start)):
        _tally(groups, group, weights)
        most = 0.0
        for label in range(len(weights)):
            if weights[label] * costs[label] > most * (1 + TIE):
                most, values[group] = weights[label] * costs[label], label
            weights[label] = 0.0


def likeliest(groups: Groups, costs: Floats) -> Floats:
    values = np.full(len(groups.start), nan)
    _find_likeliest(groups, costs, np.zeros(len(costs)), values)
    return values


@helper
def _row_loss(y: float, value: float, costs: Floats) -> float:
    cost: float = costs[int(y) & POSITION]
    return cost * (y != value)


@kernel(**BARE)
def _add_losses(groups: Groups, values: Floats, costs: Floats, totals: Floats) -> None:
    add_losses(_row_loss, groups, values, costs, totals)


def _errors(trained: Groups, tested: Groups, costs: Floats) -> Floats:
    totals = np.zeros((2, len(trained.start)))
    _add_losses(tested, likeliest(trained, costs), costs, totals)
    return totals


@kernel(**BARE)
def _add_brier(trained: Groups, tested: Groups, shares: Floats, totals: Floats) -> None:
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


def _brier(trained: Groups, tested: Groups, costs: Floats) -> Floats:
    totals = np.zeros((2, len(trained.start)))
    _add_brier(trained, tested, np.zeros(len(costs)), totals)
    return totals


def _error_plainly(errors: Floats, costs: Floats) -> tuple[str, Floats]:
    return "weighted error" if costs.std() > 0 else "error", errors


def _brier_plainly(errors: Floats, costs: Floats) -> tuple[str, Floats]:
    """With two classes it is usual to count only one, as `evaluate` does."""
    return "Brier score", errors / (2 if len(costs) == 2 else 1)


ERROR_RATE = Measure("error rate", _errors, _error_plainly, is_share=True)
BRIER = Measure("Brier score summed over classes", _brier, _brier_plainly)
