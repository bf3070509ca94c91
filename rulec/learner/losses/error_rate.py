"""Weight × (1 - max p)."""

from __future__ import annotations

from rulec.learner.cart.loss import Loss
from rulec.learner.losses.class_measures import ERROR_RATE, likeliest
from rulec.learner.losses.classes import Classes


class ErrorRate(Classes):
    def is_flat(self) -> bool:
        return True

    def impurity(self, weight: float, squares: float, logs: float, largest: float) -> float:
        return weight - largest


ERROR = Loss("error", "errors", ErrorRate, likeliest, ERROR_RATE, is_flat=True)
