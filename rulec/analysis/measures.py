"""Measures of fit, from the totals in each leaf. They agree with scikit-learn's."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import Column
from rulec.scoring.totals import NumberTotals

Measures = dict[str, float | None]  # None where one is undefined, or was not worked out
LEAST_SHARE = 2.0**-52  # so that the log loss stays finite
_MOST_LABELS = 50  # of one input; rarer ones share the line's intercept
_MOST_TERMS = 2_000
_CHUNK = 2**20  # cells of the design matrix that are built at once


def number_measures(totals: NumberTotals, outcomes: Array) -> Measures:
    """For leaves that all have rows."""
    weight, means = totals.weight.sum(), totals.total / totals.weight
    rss = totals.variation.sum() + totals.weight @ (means - outcomes) ** 2
    tss = totals.variation.sum() + totals.weight @ (means - totals.total.sum() / weight) ** 2
    largest = np.maximum(totals.greatest - outcomes, outcomes - totals.least).max()
    varies = totals.least.min() < totals.greatest.max()
    measures = residual_measures(rss, totals.absolute.sum(), largest, weight, tss * varies)
    if totals.y_log_y is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.where(totals.total > 0, totals.total * np.log(outcomes), 0)
        deviance = 2 * (totals.y_log_y - logs - totals.total + totals.weight * outcomes).sum()
        measures["deviance"] = float(deviance) if np.isfinite(deviance) else None
    return measures


def residual_measures(
    rss: float, absolute: float, largest: float, weight: float, tss: float
) -> Measures:
    return {
        "rss": float(rss),
        "rmse": math.sqrt(rss / weight),
        "mae": float(absolute / weight),
        "max_residual": float(largest),
        "r2": float(1 - rss / tss) if tss > 0 else None,
    }


def class_measures(weights: Array, shares: Array, chosen: Array) -> Measures:
    """From two tables of leaves by classes, and the class that each leaf predicts."""
    total, by_leaf = weights.sum(), weights.sum(axis=1)
    right = weights[np.arange(len(chosen)), chosen].sum()
    brier = by_leaf @ ((shares**2).sum(axis=1) + 1) - 2 * (weights * shares).sum()
    areas = [
        _area(shares[:, each], weights[:, each], by_leaf - weights[:, each])
        for each in np.flatnonzero(weights.any(axis=0))
        if np.count_nonzero(weights.any(axis=0)) > 1
    ]
    return {
        "error_rate": max(0.0, float(1 - right / total)),
        "log_loss": abs(float((weights * np.log(np.maximum(shares, LEAST_SHARE))).sum() / total)),
        "brier": max(0.0, float(brier / total / (2 if weights.shape[1] == 2 else 1))),
        "auc": float(np.mean(areas)) if areas else None,
    }


def probability_measures(totals: NumberTotals, outcomes: Array) -> Measures:
    """The measures for classes, if each y is 0 or 1 and the outcomes can be its probability."""
    ends = np.concatenate([totals.least, totals.greatest])
    if totals.y_log_y is not None or not np.isin(ends, (0, 1)).all():
        return {}
    # Between 0 and 1, only the two ends have y² = y.
    squares = totals.variation + totals.total**2 / totals.weight
    if not np.allclose(squares, totals.total, 1e-9, 0) or outcomes.min() < 0 or outcomes.max() > 1:
        return {}
    weights = np.column_stack([np.maximum(totals.weight - totals.total, 0), totals.total])
    shares = np.column_stack([1 - outcomes, outcomes])
    return class_measures(weights, shares, shares.argmax(axis=1))


def rank_measures(scores: Array, hits: Array, others: Array) -> Measures:
    """How well higher scores pick out the hits. KS is the widest gap between the two's curves."""
    if not (hits.any() and others.any()):
        return dict.fromkeys(("auc", "gini", "ks"))
    area, ranks = _area(scores, hits, others), np.unique(scores, return_inverse=True)[1]
    gaps = np.cumsum(np.bincount(ranks, hits / hits.sum() - others / others.sum()))
    return {"auc": area, "gini": 2 * area - 1, "ks": float(np.abs(gaps).max())}


def _area(scores: Array, hits: Array, others: Array) -> float:
    """The chance that a row of the class outscores one of another; a tie counts half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    hits, others = np.bincount(ranks, hits), np.bincount(ranks, others)
    return float(hits @ (np.cumsum(others) - others / 2) / (hits.sum() * others.sum()))


def _terms(column: Column, rows: Array | slice) -> Iterator[Array]:
    """A number centred and scaled, with its mean for a blank; a flag for each label or blank."""
    values, blank = column.values[rows], column.blanks()[rows]
    if blank.all():
        return
    if has_blanks := blank.any():
        yield blank
    present = values[~blank] if has_blanks else values
    if column.labels:
        counts = np.bincount(present)
        for code in np.argsort(-counts)[: min(np.count_nonzero(counts) - 1, _MOST_LABELS)]:
            yield values == code
    elif (half := float(present.max()) / 2 - float(present.min()) / 2) > 0:
        scaled = np.divide(values, half, dtype=np.float64)
        scaled -= scaled[~blank].mean() if has_blanks else scaled.mean()
        scaled[blank] = 0
        yield scaled


def line_measures(
    columns: Sequence[Column], rows: Array | slice, y: Array, weights: Array | None
) -> Measures | None:
    """The fit of weighted least squares on the same inputs, unless there are none or too many."""
    terms = [np.ones(len(y), np.bool_)]
    for column in columns:
        terms += _terms(column, rows)
        if len(terms) > _MOST_TERMS:
            return None
    if len(terms) == 1:
        return None
    weights = np.ones(len(y)) if weights is None else weights
    y = y - np.average(y, weights=weights)

    def chunks() -> Iterator[tuple[slice, Array]]:
        size = _CHUNK // len(terms)
        for start in range(0, len(y), size):
            part = slice(start, start + size)
            yield part, np.array([term[part] for term in (*terms, y)], np.float64)

    gram = sum((chunk * weights[part]) @ chunk.T for part, chunk in chunks())
    assert isinstance(gram, np.ndarray)
    slopes = np.append(-np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1])[0], 1)
    misses = np.abs(np.concatenate([slopes @ chunk for _, chunk in chunks()]))
    rss, tss = weights @ misses**2, gram[-1, -1] * (y.min() < y.max())
    return residual_measures(rss, weights @ misses, misses.max(), weights.sum(), tss)
