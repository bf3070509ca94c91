"""What the rows in each leaf add up to. Every measure of fit follows from these alone.

numpy supplies them here, and Spark can from one `groupBy`. Arrays have an entry for each leaf.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array
from rulec.spec.types import Value


class ClassTotals(NamedTuple):
    rows: Array
    classes: tuple[Value, ...]  # those observed
    weights: Array  # leaves by classes


class NumberTotals(NamedTuple):
    """With exposure, y is the target per unit of it, and w is the weight times the exposure."""

    rows: Array
    weight: Array  # Σ w
    total: Array  # Σ w y
    variation: Array  # Σ w (y - the leaf's mean of y)²
    absolute: Array  # Σ w |y - the leaf's outcome|
    least: Array  # of y
    greatest: Array
    y_log_y: Array | None = None  # Σ w y ln y, for the Poisson deviance


def class_totals(
    leaves: Array, count: int, y: Array, weights: Array | None, classes: tuple[Value, ...]
) -> ClassTotals:
    cells = leaves * len(classes) + y.astype(np.intp)
    table = np.bincount(cells, weights, count * len(classes)).reshape(count, -1)
    rows = table.sum(axis=1) if weights is None else np.bincount(leaves, minlength=count)
    return ClassTotals(rows, classes, table.astype(np.float64))


def number_totals(
    leaves: Array, outcomes: Array, y: Array, weights: Array | None, poisson: bool
) -> NumberTotals:
    def summed(terms: Array) -> Array:
        return np.bincount(leaves, terms if weights is None else terms * weights, len(outcomes))

    rows = np.bincount(leaves, minlength=len(outcomes))
    weight = rows if weights is None else np.bincount(leaves, weights, len(outcomes))
    total = summed(y)
    means = total / np.where(weight > 0, weight, 1)
    least, greatest = np.full(len(outcomes), np.inf), np.full(len(outcomes), -np.inf)
    np.minimum.at(least, leaves, y)
    np.maximum.at(greatest, leaves, y)
    variation, absolute = summed((y - means[leaves]) ** 2), summed(np.abs(y - outcomes[leaves]))
    y_log_y = summed(y * np.log(np.where(y > 0, y, 1))) if poisson else None
    return NumberTotals(rows, weight, total, variation, absolute, least, greatest, y_log_y)
