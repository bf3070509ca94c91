"""Cost-complexity pruning: the nested subtrees that minimise total loss + α × leaves.

Every split has one α from which upward it is gone. A split is worth its gain, unless splits beneath
it are worth more: they cannot outlast it, so it pools with the best of them, and the pool is worth
its mean gain. Pooling from the leaves up, with the pools beneath each node in a heap, gives what
cutting the weakest link again and again would, in n log n time.

The minimax loss of a tree is its worst leaf's, not a sum. There the splits go in order of their
node's loss, and the α are the slopes of the lower convex hull of (leaves, loss).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.learner.work import BARE, TIE, Floats, Ints, as_int64, helper
from rulec.support.compiling import kernel
from rulec.support.records import Records

SAME_ALPHA = 1e-9  # relative


class Subtree(NamedTuple):
    """One row of the pruning table. The errors are per row, or per unit of weight."""

    alpha: float  # it is the best subtree from here up to the α of the next smaller one
    leaves: int
    loss: float  # the total, on the training rows
    training_error: float
    cv_error: float | None = None
    cv_se: float | None = None
    chosen: bool = False


class Path(NamedTuple):
    """The subtrees from the smallest up, so with α falling to 0."""

    alphas: Floats
    leaves: Ints
    losses: Floats
    node_alphas: Floats  # by node: the α from which it is a leaf, or gone

    def position(self, alpha: float) -> int:
        """Which subtree is best at this α."""
        return int(np.count_nonzero(self.alphas > alpha))

    def table(
        self, weight: float, chosen: int | None = None, validated: Floats | None = None
    ) -> Records[Subtree]:
        """`validated` holds the cross-validated errors and their standard errors, in two rows."""
        columns: list[NDArray[Any]] = [self.alphas, self.leaves, self.losses, self.losses / weight]
        if validated is not None:
            columns.extend(validated)
        rows = [Subtree(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]
        if chosen is not None:
            rows[chosen] = rows[chosen]._replace(chosen=True)
        return Records(rows)


def weakest_links(parent: Ints, right: Ints, loss: Floats, additive: bool = True) -> Path:
    """The pruning path of a Tree's nodes, given the loss of each as a leaf."""
    splits, roots = np.flatnonzero(right), parent < 0
    node_alphas = np.zeros(len(loss))
    if additive:
        gains = np.zeros(len(loss))
        gains[splits] = loss[splits] - loss[splits + 1] - loss[right[splits]]
        gains[gains < TIE * loss] = 0
        _pool(parent, right, gains.copy(), np.zeros((5, len(loss)), np.int32), node_alphas)
        order = splits[np.argsort(-node_alphas[splits])]
        # Summed from the largest tree down, so that small losses keep their digits.
        undone = np.concatenate([np.cumsum(gains[order][::-1])[::-1], [0.0]])
        totals = loss[right == 0].sum() + undone
    else:
        order = splits[np.argsort(-loss[splits], kind="stable")]
        totals = np.maximum(np.append(loss[order], 0.0), loss[right == 0].max())
        node_alphas[order] = _hull_slopes(totals.tolist())

    falling = np.append(node_alphas[order], 0.0)
    is_first = np.append(True, falling[1:] < falling[:-1] * (1 - SAME_ALPHA))
    sizes = np.flatnonzero(is_first)
    alphas = falling[sizes]
    node_alphas[order] = alphas[np.cumsum(is_first)[:-1] - 1]
    leaves = (sizes + np.count_nonzero(roots)).astype(np.int32)
    return Path(alphas, leaves, totals[sizes], node_alphas)


def _hull_slopes(totals: list[float]) -> Floats:
    """For each step from one total to the next, the fall per step along the lower convex hull."""
    corners, slopes = [0], [np.inf]
    for step, total in enumerate(totals[1:], 1):
        while (slope := (totals[corners[-1]] - total) / (step - corners[-1])) >= slopes[-1]:
            corners.pop()
            slopes.pop()
        corners.append(step)
        slopes.append(slope)
    return np.repeat(slopes[1:], np.diff(corners))


@helper
def _meld(first: int, second: int, worth: Floats, near: Ints, far: Ints) -> int:
    """Join two skew heaps, with the most worth on top. A pool is its node's number + 1."""
    top = last = 0
    while first and second:
        if worth[second - 1] > worth[first - 1]:
            first, second = second, first
        if last:
            near[last - 1] = first
        else:
            top = first
        last, first = first, far[first - 1]
        far[last - 1] = near[last - 1]
    if not last:
        return first + second
    near[last - 1] = first + second
    return top


@kernel(**BARE)
def _pool(parent: Ints, right: Ints, gains: Floats, spare: Ints, worth: Floats) -> None:
    heap, near, far, size, pooled = spare[0], spare[1], spare[2], spare[3], spare[4]
    for node in range(len(parent) - 1, -1, -1):
        if right[node]:
            beneath = _meld(as_int64(heap[node + 1]), as_int64(heap[right[node]]), worth, near, far)
            size[node] = 1
            while beneath and worth[beneath - 1] * size[node] > gains[node]:
                best = beneath - 1
                gains[node] += gains[best]
                size[node] += size[best]
                pooled[best] = node + 1
                beneath = _meld(as_int64(near[best]), as_int64(far[best]), worth, near, far)
            worth[node] = gains[node] / size[node]
            heap[node] = _meld(node + 1, beneath, worth, near, far)
    for node in range(len(parent)):
        if pooled[node]:
            worth[node] = worth[pooled[node] - 1]
        if parent[node] >= 0:
            worth[node] = min(worth[node], worth[parent[node]])
