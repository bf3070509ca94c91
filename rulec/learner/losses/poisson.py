"""The Poisson deviance. The target is a rate, and the weight includes the exposure."""

from __future__ import annotations

import numpy as np

from rulec.learner.cart.groups import Groups, add_losses, means
from rulec.learner.cart.loss import Loss, Measure, Spread
from rulec.learner.cart.scanning import (
    add,
    log_ratio,
    note,
    position_at,
    scan_residuals,
    set_residuals,
    sum_subsets,
)
from rulec.learner.work import (
    BARE,
    Entries,
    Floats,
    Node,
    Scratch,
    Totals,
    Work,
    helper,
    weight_at,
)
from rulec.support.compiling import kernel


class Poisson(Work):
    join = add
    scan = scan_residuals

    def scale(self, totals: Totals) -> float:
        """Since ln x <= x - 1, the gain is at most twice Pearson's χ²."""
        return 2 / totals.mean

    def gain(
        self, bound: float, mean: float, left: float, low: float, right: float, high: float
    ) -> float:
        return 2 * (left * log_ratio(low, mean) + right * log_ratio(high, mean))

    def total(self, scratch: Scratch, node: Node) -> Totals:
        totals = set_residuals(self, node)
        deviance = 0.0
        for position in range(node.start, node.end):
            rate = self.y[position]
            excess = log_ratio(rate, totals.mean) - (rate - totals.mean)
            deviance += 2 * weight_at(self.weight, position) * excess
        return Totals(totals.weight, abs(deviance) if totals.loss else 0.0, totals.mean, 0)

    def sweep(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, side: int
    ) -> None:
        events = weight = 0.0
        for count in range(len(sequence)):
            position = position_at(sequence, side, count)
            events += weight_at(self.weight, position) * self.y[position]
            weight += weight_at(self.weight, position)
            loss = -2 * weight * log_ratio(events / weight, totals.mean)
            note(scratch.sides, side, count + 1, loss, 0.0, events / weight)

    def subsets(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, groups: int
    ) -> None:
        sides = scratch.sides
        sum_subsets(self.residual, scratch, sequence, groups, sides[1, 1])
        for subset in range(1, 1 << groups):
            expected = sides[1, 0, subset] * totals.mean
            events = expected + sides[1, 1, subset]
            rate = events / sides[1, 0, subset]
            note(sides, 0, subset, -2 * log_ratio(events, expected), 0.0, rate)


@helper
def _row_loss(y: float, value: float, costs: Floats) -> float:
    return 2 * (value - y + log_ratio(y, value))


@kernel(**BARE)
def _add_losses(groups: Groups, values: Floats, costs: Floats, totals: Floats) -> None:
    add_losses(_row_loss, groups, values, costs, totals)


def _losses(trained: Groups, tested: Groups, costs: Floats) -> Floats:
    totals = np.zeros((2, len(trained.start)))
    rates = means(trained)
    _add_losses(tested, rates if tested is trained else _above_zero(rates, trained), costs, totals)
    return totals


def _above_zero(rates: Floats, trained: Groups) -> Floats:
    """A rate of 0 makes one held-out event infinitely bad. Judge such a leaf as if it had been
    given one event more, with the exposure that one event takes on average."""
    weight = trained.weight if len(trained.weight) else None
    overall = float(np.average(trained.y, weights=weight)) or np.finfo(np.float32).tiny
    return np.where(rates == 0, 1 / (trained.weights() + 1 / overall), rates)


POISSON = Loss(
    "poisson",
    "Poisson deviance",
    Poisson,
    means,
    Measure("mean Poisson deviance", _losses, lambda errors, costs: ("deviance", errors)),
    Spread("deviance", lambda loss, weight: loss, lambda deviance: 0.0, is_total=True),
    by_residuals=True,
    is_rate=True,
)
