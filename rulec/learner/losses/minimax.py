"""The largest absolute residual. A leaf predicts its midrange."""

from __future__ import annotations

from math import inf, nan

import numpy as np

from rulec.learner.cart.groups import Groups
from rulec.learner.cart.loss import Loss, Measure, Spread
from rulec.learner.cart.scanning import (
    note,
    position_at,
    scan_by_sweeps,
    set_residuals,
    sum_subsets,
)
from rulec.learner.work import (
    BARE,
    LOSS,
    POSITION,
    VALUE,
    Entries,
    Floats,
    Node,
    Scratch,
    Totals,
    Work,
    weight_at,
)
from rulec.support.compiling import kernel


class Minimax(Work):
    scan = scan_by_sweeps

    def join(self, left: float, right: float) -> float:
        return max(left, right)

    def total(self, scratch: Scratch, node: Node) -> Totals:
        totals = set_residuals(self, node)
        low, high = inf, -inf
        for position in range(node.start, node.end):
            low, high = min(low, self.y[position]), max(high, self.y[position])
        return Totals(totals.weight, (high - low) / 2, totals.mean, 0)

    def sweep(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, side: int
    ) -> None:
        low, high, total, weight = inf, -inf, 0.0, 0.0
        for count in range(len(sequence)):
            position = position_at(sequence, side, count)
            low, high = min(low, self.y[position]), max(high, self.y[position])
            total += self.residual[position]
            weight += weight_at(self.weight, position)
            squares = total * total / weight
            note(scratch.sides, side, count + 1, (high - low) / 2, squares, (high + low) / 2)

    def subsets(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, groups: int
    ) -> None:
        sides = scratch.sides
        sum_subsets(self.residual, scratch, sequence, groups, sides[1, 1])
        lows, highs = sides[0, LOSS], sides[0, VALUE]
        lows[0], highs[0] = inf, -inf
        for group in range(groups):
            low, high = inf, -inf
            for place in range(scratch.group_start[group], scratch.group_start[group + 1]):
                target = self.y[sequence[place] & POSITION]
                low, high = min(low, target), max(high, target)
            for subset in range(1 << group):
                lows[subset + (1 << group)] = min(lows[subset], low)
                highs[subset + (1 << group)] = max(highs[subset], high)
        for subset in range(1, 1 << groups):
            low, high = lows[subset], highs[subset]
            squares = sides[1, 1, subset] * sides[1, 1, subset] / sides[1, 0, subset]
            note(sides, 0, subset, (high - low) / 2, squares, (high + low) / 2)


@kernel(**BARE)
def _find_ends(groups: Groups, ends: Floats) -> None:
    for group in range(len(groups.start)):
        low, high = inf, -inf
        for row in range(groups.start[group] & POSITION, groups.end[group]):
            low, high = min(low, groups.y[row]), max(high, groups.y[row])
        if low <= high:
            ends[0, group], ends[1, group] = low, high


def _ends(groups: Groups) -> Floats:
    ends = np.full((2, len(groups.start)), nan)
    _find_ends(groups, ends)
    return ends


def _midranges(groups: Groups, costs: Floats) -> Floats:
    midranges: Floats = _ends(groups).mean(axis=0)
    return midranges


def _losses(trained: Groups, tested: Groups, costs: Floats) -> Floats:
    largest = np.abs(_ends(tested) - _midranges(trained, costs)).max(axis=0)
    return np.array([np.nan_to_num(largest), np.zeros(len(largest))])


MINIMAX = Loss(
    "minimax",
    "largest absolute residual",
    Minimax,
    _midranges,
    Measure("largest absolute residual", _losses, lambda errors, costs: ("largest error", errors)),
    Spread("max_error", lambda loss, weight: loss, lambda largest: largest),
    by_mean=False,
    is_flat=True,
    is_additive=False,
)
