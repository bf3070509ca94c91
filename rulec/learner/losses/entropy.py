"""Weight × -Σ p ln p."""

from __future__ import annotations

from rulec.learner.cart.loss import Loss
from rulec.learner.losses.class_measures import ERROR_RATE, likeliest
from rulec.learner.losses.classes import Classes, xlogx


class Entropy(Classes):
    def uses_logs(self) -> bool:
        return True

    def impurity(self, weight: float, squares: float, logs: float, largest: float) -> float:
        return xlogx(self.xlogx, weight) - logs


ENTROPY = Loss("entropy", "rows × entropy", Entropy, likeliest, ERROR_RATE, wants_logs=True)
