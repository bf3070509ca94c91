"""The sum of absolute residuals. A leaf predicts its median.

The rows start out sorted by target and splits move them stably, so within every node a row's
position is its rank.
"""

from __future__ import annotations

from math import inf, nan

import numpy as np

from rulec.learner.cart.groups import Groups, add_losses
from rulec.learner.cart.loss import Loss, Measure, Spread
from rulec.learner.cart.scanning import (
    add,
    note,
    position_at,
    scan_by_sweeps,
    set_residuals,
    sum_subsets,
)
from rulec.learner.work import (
    BARE,
    CHECKPOINT,
    POSITION,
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

# A weight within this share of half the total is half, so the median lies between two rows.
HALF = 1e-10


class Absolute(Work):
    join = add
    scan = scan_by_sweeps

    def total(self, scratch: Scratch, node: Node) -> Totals:
        totals = set_residuals(self, node)
        middle, below = node.start, weight_at(self.weight, node.start)
        while 2 * below < totals.weight:
            middle += 1
            below += weight_at(self.weight, middle)
        loss = 0.0
        for position in range(node.start, node.end):
            loss += weight_at(self.weight, position) * abs(self.y[position] - self.y[middle])
        return Totals(totals.weight, loss, totals.mean, 0)

    def sweep(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, side: int
    ) -> None:
        """Chain the rows in order of target, then drop them one by one, following the median.

        Link i is the row at position `node.start + i - 1`; the two end links hold no row.
        """
        y, weights, residual = self.y, self.weight, self.residual
        before, after = scratch.chain[0], scratch.chain[1]
        offset, rows = node.start - 1, len(sequence)
        for link in range(rows + 1):
            after[link], before[link + 1] = link + 1, link
        weight, total = totals.weight, 0.0
        median, weight_below, total_below = 1, 0.0, 0.0
        for count in range(rows, 0, -1):
            while 2 * weight_below >= weight * (1 - HALF) and before[median] > 0:
                median = before[median] & POSITION
                weight_below -= weight_at(weights, (offset + median) & POSITION)
                total_below -= residual[(offset + median) & POSITION]
            at = (offset + median) & POSITION
            while (
                2 * (weight_below + weight_at(weights, at)) < weight * (1 - HALF)
                and after[median] <= rows
            ):
                weight_below += weight_at(weights, at)
                total_below += residual[at]
                median = after[median] & POSITION
                at = (offset + median) & POSITION
            shift = residual[at] / weight_at(weights, at)
            loss = shift * (2 * weight_below - weight) + total - 2 * total_below
            between = 2 * (weight_below + weight_at(weights, at)) <= weight * (1 + HALF)
            other = (offset + min(after[median], rows)) & POSITION if between else at
            note(scratch.sides, side, count, loss, total * total / weight, (y[at] + y[other]) / 2)

            position = position_at(sequence, side, count - 1)
            link = (position - offset) & POSITION
            weight -= weight_at(weights, position)
            total -= residual[position]
            previous, following = before[link] & POSITION, after[link] & POSITION
            after[previous], before[following] = following, previous
            weight_below -= (link < median) * weight_at(weights, position)
            total_below -= (link < median) * residual[position]
            if link == median and following <= rows:
                median = following
            elif link == median and previous > 0:
                median = previous
                weight_below -= weight_at(weights, offset + median)
                total_below -= residual[offset + median]

    def subsets(
        self, scratch: Scratch, sequence: Entries, node: Node, totals: Totals, groups: int
    ) -> None:
        """Bisect for each subset's median, on each label's running sums at every 16th row."""
        sides, table, group_of = scratch.sides, scratch.table, scratch.chain[0]
        sum_subsets(self.residual, scratch, sequence, groups, sides[1, 1])
        for group in range(groups):
            for place in range(scratch.group_start[group], scratch.group_start[group + 1]):
                group_of[(sequence[place] & POSITION) - node.start] = group
        rows, width = len(sequence), 2 * groups
        for cell in range(width):
            table[cell] = 0.0
        for row in range(rows):
            ahead = (row // CHECKPOINT + 1) * width
            if row % CHECKPOINT == 0:
                for cell in range(ahead, ahead + width):
                    table[cell] = table[cell - width]
            table[ahead + group_of[row]] += weight_at(self.weight, node.start + row)
            table[ahead + groups + group_of[row]] += self.residual[node.start + row]

        for subset in range(1, 1 << groups):
            weight, total = sides[1, 0, subset], sides[1, 1, subset]
            low, high, weight_below, total_below = 0, (rows - 1) // CHECKPOINT, 0.0, 0.0
            while low < high:
                middle, reached = (low + high + 1) // 2, 0.0
                for group in range(groups):
                    reached += (subset >> group & 1) * table[middle * width + group]
                if 2 * reached < weight * (1 - HALF):
                    low, weight_below = middle, reached
                else:
                    high = middle - 1
            for group in range(groups):
                total_below += (subset >> group & 1) * table[low * width + groups + group]
            at = other = -1
            for row in range(low * CHECKPOINT, rows):
                if subset >> group_of[row] & 1:
                    other = node.start + row
                    if 2 * weight_below < weight * (1 - HALF):
                        at = other
                    weight_below += (at == other) * weight_at(self.weight, other)
                    total_below += (at == other) * self.residual[other]
                    if at != other or 2 * weight_below > weight * (1 + HALF):
                        break
            shift = self.residual[at] / weight_at(self.weight, at)
            loss = shift * (2 * weight_below - weight) + total - 2 * total_below
            note(sides, 0, subset, loss, total * total / weight, (self.y[at] + self.y[other]) / 2)


@kernel(**BARE)
def _find_medians(groups: Groups, spare: Floats, values: Floats) -> None:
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


def _medians(groups: Groups, costs: Floats) -> Floats:
    values = np.full(len(groups.start), nan)
    _find_medians(groups, np.empty((2, len(groups.y))), values)
    return values


@helper
def _row_loss(y: float, value: float, costs: Floats) -> float:
    return abs(y - value)


@kernel(**BARE)
def _add_losses(groups: Groups, values: Floats, costs: Floats, totals: Floats) -> None:
    add_losses(_row_loss, groups, values, costs, totals)


def _losses(trained: Groups, tested: Groups, costs: Floats) -> Floats:
    totals = np.zeros((2, len(trained.start)))
    _add_losses(tested, _medians(trained, costs), costs, totals)
    return totals


ABSOLUTE = Loss(
    "absolute",
    "total absolute residual",
    Absolute,
    _medians,
    Measure("mean absolute error", _losses, lambda errors, costs: ("MAE", errors)),
    Spread("mae", lambda loss, weight: loss / weight),
    by_mean=False,
    is_flat=True,
    wants_sorted_target=True,
)
