"""Weight × Σ p(1 - p)."""

from __future__ import annotations

from rulec.learner.cart.loss import Loss
from rulec.learner.cart.scanning import (
    scan_residuals,
)
from rulec.learner.losses.class_measures import ERROR_RATE, likeliest
from rulec.learner.losses.classes import Classes
from rulec.learner.work import (
    POSITION,
    TIE,
    Entries,
    Node,
    Scan,
    Scratch,
    Split,
    Totals,
    weight_at,
)


class Gini(Classes):
    def scale(self, totals: Totals) -> float:
        """For two classes."""
        return 2.0

    def impurity(self, weight: float, squares: float, logs: float, largest: float) -> float:
        return weight - squares / weight

    def scan(
        self,
        scratch: Scratch,
        sequence: Entries,
        node: Node,
        totals: Totals,
        scan: Scan,
        best: Split,
    ) -> Split:
        """Moving a row to the left changes one term in each side's sum of squares."""
        if totals.classes == 2:
            return scan_residuals(self, scratch, sequence, node, totals, scan, best)
        on_left, in_all = scratch.classes[0], self.class_weight[node.start :]
        left = left_squares = right_squares = 0.0
        for label in range(totals.classes):
            on_left[label] = 0.0
            right_squares += in_all[label] * in_all[label]
        unsplit, tie = right_squares / totals.weight, TIE * totals.loss
        to_beat = unsplit + best.gain + tie
        for size in range(1, scan.last + 1):
            entry = sequence[size - 1]
            label = int(self.y[entry & POSITION]) & POSITION
            amount = weight_at(self.weight, entry & POSITION)
            change = amount * (2 * on_left[label] + amount)
            on_left[label] += amount
            left_squares += change
            right_squares += change - 2 * amount * in_all[label]
            left += amount
            right = totals.weight - left
            crossed = left_squares * right + right_squares * left
            if (
                crossed > to_beat * (left * right)
                and entry >> 32 != sequence[size] >> 32
                and size >= scan.first
                and right > 0
            ):
                gain = crossed / (left * right) - unsplit
                best = Split(gain, 0.0, scan.input, scan.arrangement, size, 0.0, 0.0)
                to_beat = unsplit + gain + tie
        return best


GINI = Loss("gini", "rows × Gini", Gini, likeliest, ERROR_RATE, by_residuals=True)
