"""The losses of regression. `rulec.learner.cart.scanning` says what their methods do.

`subsets` finds each subset's weight in `sides[1, 0]`, and may use the rest of `sides[1]`.
"""

from __future__ import annotations

from math import inf

from rulec.learner.cart.scanning import (
    add,
    log_ratio,
    note,
    position_at,
    scan_by_sweeps,
    scan_residuals,
    set_residuals,
    sum_subsets,
)
from rulec.learner.work import (
    CHECKPOINT,
    LOSS,
    POSITION,
    VALUE,
    Entries,
    Node,
    Scratch,
    Totals,
    Work,
    weight_at,
)

# A weight within this share of half the total is half, so the median lies between two rows.
HALF = 1e-10


class Squared(Work):
    """The residual sum of squares. A leaf predicts its mean."""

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


class Poisson(Work):
    """The Poisson deviance. The target is a rate, and the weight includes the exposure."""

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


class Minimax(Work):
    """The largest absolute residual. A leaf predicts its midrange."""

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


class Absolute(Work):
    """The sum of absolute residuals. A leaf predicts its median.

    The rows start out sorted by target and splits move them stably, so within every node a row's
    position is its rank.
    """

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
