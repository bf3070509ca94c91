"""Estimating all the leaves of a sum together, by Newton's method.

One pass over the rows adds up the loss's curvature for each pair of leaves; the rest is algebra on
matrices with a row for each split.

A split that a search chose owes part of its height to chance, and the weaker it is the larger that
part. So in the end each height h gets a ridge penalty in proportion to noise / h², as under a prior
with heavy tails: a strong split keeps its height, and a doubtful one loses much of it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.learner.forms.links import IDENTITY, LOGIT, Target
from rulec.learner.forms.terms import Block, Design, design_of, order_labels
from rulec.learner.work import BARE, Floats
from rulec.support.compiling import kernel

Slots = NDArray[np.int16]  # [term, position]: the row's leaf. The first term is the base

# Penalties, as multiples of the noise; heights are in standard deviations, log odds or log rates.
RIDGE = 0.5
DOUBT = 5.0
LEAST_HEIGHT = 0.2
LONGEST_STRIDE = 2.0  # of a Newton step, in log odds or log rates
MOST_ROUNDS = 60


class Estimate:
    """The state of the fit. Rows of no weight are carried along, to be judged on."""

    def __init__(self, target: Target) -> None:
        self.target, (link, y, weight) = target, target
        self.rows, mean = int(np.count_nonzero(weight)), float(np.average(y, weights=weight))
        if link is not IDENTITY:  # a fold may lack events
            mean = min(max(mean, 1e-30), 1 - 1e-9 if link is LOGIT else np.inf)
        # Measuring from the mean keeps the differences between large, close targets.
        self.origin = link.sum_for(mean)
        self._y = y - mean if link is IDENTITY else y
        self._offset = 0.0 if link is IDENTITY else self.origin
        self.unit = float(np.average(self._y**2, weights=weight)) if link is IDENTITY else 1.0
        self.sums, self._next = np.zeros((2, len(y)))
        self.values, self._least_noise = np.zeros(1), 0.0
        self._find_slopes(1)
        self._least_noise = self.noise * (0.5 if link is LOGIT else 1e-12)

    def _find_slopes(self, unknowns: int) -> None:
        link, _, weight = self.target
        mean = link.mean(self.sums + self._offset)
        self.residual, self.curvature = weight * (self._y - mean), weight * link.variance(mean)
        # What a split on nothing but noise gains, whatever the weights' scale and the dispersion.
        squares = float(np.square(self.residual).sum() / self.curvature.sum())
        self.noise = max(squares * self.rows / max(self.rows - unknowns, 1), self._least_noise)

    def improve(
        self,
        design: Design,
        slots: Slots,
        penalties: Floats | None = None,
        near: float = LONGEST_STRIDE,
    ) -> None:
        """Take Newton steps until one moves no row's sum by more than `near`."""
        matrix, is_linear = design.matrix, self.target.link is IDENTITY
        for _ in range(MOST_ROUNDS):
            pairs, totals = np.zeros((len(matrix), len(matrix))), np.zeros(len(matrix))
            _add_up(slots, self.residual, self.curvature, self.sums, pairs, totals)
            pairs = pairs + pairs.T
            pairs.ravel()[:: len(pairs) + 1] /= 2
            self._normal, self._totals = matrix.T @ pairs @ matrix, totals @ matrix
            self.heights, self.covariance = self._solve(design, penalties)
            self.values = matrix @ self.heights
            moved = _add_leaves(slots, self.values, self.sums, self._next)
            if moved > LONGEST_STRIDE and not is_linear:
                self.sums += np.clip(self._next - self.sums, -LONGEST_STRIDE, LONGEST_STRIDE)
            else:
                self.sums, self._next = self._next, self.sums
            self._find_slopes(len(self.heights))
            if is_linear or moved <= near:
                break

    def _solve(self, design: Design, penalties: Floats | None) -> tuple[Floats, Floats]:
        """A height of the wrong sign is held at 0, the worst first, which pools its two bands."""
        size = len(self._totals)
        ridge = np.full(size, RIDGE * self.noise / (self.unit or 1) + 1e-13 * self._normal[0, 0])
        ridge[0] = 0
        normal = self._normal.copy()
        normal.ravel()[:: size + 1] += ridge if penalties is None else ridge + penalties
        covariance = np.linalg.inv(normal)
        heights, left = covariance @ self._totals, covariance
        while len(wrong := (heights * design.signs < 0).nonzero()[0]):
            worst = wrong[np.argmax(heights[wrong] ** 2 / left[wrong, wrong])]
            pull = left[worst] / left[worst, worst]
            heights, left = heights - pull * heights[worst], left - np.outer(pull, left[worst])
            heights[worst] = left[worst] = left[:, worst] = 0
        return heights, covariance.astype(np.float64, copy=False)

    def doubts(self) -> Floats:
        penalties = DOUBT * self.noise / (self.heights**2 + LEAST_HEIGHT**2 * (self.unit or 1))
        penalties[0] = 0
        return penalties

    def shrunk_means(self, design: Design, slots: Slots) -> Floats:
        """The predictions, nearly as `settle` would leave them."""
        sums = np.empty(slots.shape[1])
        _add_leaves(slots, design.matrix @ self._solve(design, self.doubts())[0], self.sums, sums)
        return self.target.link.mean(sums + self.origin)

    def settle(self, terms: Sequence[Block], slots: Slots, count: int) -> Floats:
        """The leaves' last, shrunken values. `count` is the number of slots."""
        if len(self.values) < count:
            self.improve(design_of(terms, count), slots, near=0.1)
        order_labels([block for term in terms for block in term.blocks()], self.values)
        self.design = design_of(terms, count)
        self.improve(self.design, slots, near=0.05)
        self.improve(self.design, slots, self.doubts(), near=0.02)
        values = self.values.copy()
        values[0] += self.origin
        return values


@kernel(**BARE)
def _add_up(
    slots: Slots, residual: Floats, curvature: Floats, sums: Floats, pairs: Floats, totals: Floats
) -> None:
    """Each pair of leaves is noted on only one side of the diagonal."""
    for position in range(slots.shape[1]):
        amount = curvature[position]
        total = residual[position] + amount * sums[position]
        for term in range(len(slots)):
            slot = np.uint16(slots[term, position])
            totals[slot] += total
            for other in range(term + 1):
                pairs[slot, np.uint16(slots[other, position])] += amount


@kernel(**BARE)
def _add_leaves(slots: Slots, values: Floats, old: Floats, sums: Floats) -> float:
    """Returns the furthest that a sum lies from the old one."""
    for position in range(len(sums)):
        sums[position] = 0.0
    for term in range(len(slots)):
        own = slots[term]
        for position in range(len(sums)):
            sums[position] += values[np.uint16(own[position])]
    moved = 0.0
    for position in range(len(sums)):
        moved = max(moved, abs(sums[position] - old[position]))
    return moved
