"""The residual sum of squares. A leaf predicts its mean."""

from __future__ import annotations

import numpy as np

from rulec.learner.cart.groups import Groups, add_losses, means
from rulec.learner.cart.loss import Loss, Measure, Spread
from rulec.learner.cart.scanning import (
    add,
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


class Squared(Work):
    join = add
    scan = scan_residuals

    def total(self, scratch: Scratch, node: Node) -> Totals:
        return set_residuals(self, node)

    def scale(self, totals: Totals) -> float:
        return 1.0

    def sweep(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, side: int
    ) -> None:
        total = weight = 0.0
        for count in range(len(sequence)):
            position = position_at(sequence, side, count)
            total += self.residual[position]
            weight += weight_at(self.weight, position)
            shift = total / weight
            note(scratch.sides, side, count + 1, -total * shift, 0.0, totals.mean + shift)

    def subsets(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, groups: int
    ) -> None:
        sides = scratch.sides
        sum_subsets(self.residual, scratch, sequence, groups, sides[1, 1])
        for subset in range(1, 1 << groups):
            shift = sides[1, 1, subset] / sides[1, 0, subset]
            note(sides, 0, subset, -sides[1, 1, subset] * shift, 0.0, totals.mean + shift)


@helper
def _row_loss(y: float, value: float, costs: Floats) -> float:
    return (y - value) * (y - value)


@kernel(**BARE)
def _add_losses(groups: Groups, values: Floats, costs: Floats, totals: Floats) -> None:
    add_losses(_row_loss, groups, values, costs, totals)


def _losses(trained: Groups, tested: Groups, costs: Floats) -> Floats:
    totals = np.zeros((2, len(trained.start)))
    _add_losses(tested, means(trained), costs, totals)
    return totals


SQUARED = Loss(
    "squared",
    "RSS",
    Squared,
    means,
    Measure("mean squared error", _losses, lambda errors, costs: ("RMSE", np.sqrt(errors))),
    # The spread within leaves adds the same to every subtree's RSS, so it may be unknown.
    Spread("sd", lambda loss, weight: np.sqrt(loss / weight), lambda sd: sd or 0.0),
    by_residuals=True,
)
