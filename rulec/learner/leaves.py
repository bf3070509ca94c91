"""Leaves estimated from their rows: the outcome, and the statistics that `prune` works from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from rulec.learner.cart.groups import Groups, rows_by_group, sums
from rulec.learner.cart.growing import SECONDS_A_STEP
from rulec.learner.cart.response import Response
from rulec.learner.problem.options import Options
from rulec.learner.rounding import DIGITS, MOST_DIGITS, as_decimal, leaf_values, significant
from rulec.learner.work import Floats, Ints
from rulec.spec.model import Leaf, Stats
from rulec.spec.printer import show_type, show_value
from rulec.spec.types import Kind, Value
from rulec.support.compiling import job
from rulec.support.errors import DataError

# Amounts such as exposure are added up again by `prune`, and compared to pick a class.
AMOUNT_DIGITS = 10
FEWEST_DIGITS = 3


@dataclass(frozen=True)
class Leaves:
    """Many leaves as arrays, already rounded."""

    values: Floats  # or positions in `classes`
    statistics: dict[str, Floats]
    classes: tuple[Value, ...]
    # Leaf i has the counts from count_start[i] to count_start[i + 1]; zeros are left out.
    count_start: NDArray[np.intp]
    count_class: NDArray[np.intp]
    counts: Floats

    def objects(self) -> list[Leaf]:
        count = len(self.values)
        columns = {name: _decimals(values) for name, values in self.statistics.items()}
        nothing = [None] * count
        rows, deviations = columns.pop("n", nothing), columns.pop("sd", nothing)
        named = [[(name, value) for value in values] for name, values in columns.items()]
        extras = list(zip(*named, strict=True)) or [()] * count
        if not self.classes:
            return [
                Leaf((value,), None, Stats(n, sd, (), False, extra))
                for value, n, sd, extra in zip(
                    _decimals(self.values), rows, deviations, extras, strict=True
                )
            ]
        counted = (self.classes[number] for number in self.count_class.tolist())
        pairs, starts = list(zip(counted, _decimals(self.counts), strict=True)), self.count_start
        return [
            Leaf((self.classes[int(value)],), None, Stats(n, None, tuple(pairs[start:end])))
            for value, n, start, end in zip(
                self.values.tolist(), rows, starts[:-1].tolist(), starts[1:].tolist(), strict=True
            )
        ]


def _decimals(values: Floats) -> list[Decimal]:
    distinct, which = np.unique(values, return_inverse=True)
    decimals: list[Decimal] = np.fromiter(map(as_decimal, distinct.tolist()), object)[
        which
    ].tolist()
    return decimals


def estimate(response: Response, digits: int, rows: Ints, start: Ints, end: Ints) -> Leaves:
    """A leaf for each of some disjoint stretches of `rows`. One with no rows is meaningless."""
    groups = response.groups(rows, start, end)
    loss, costs = response.loss, response.costs
    values = np.nan_to_num(loss.outcomes(groups, costs))
    sizes = (end - start).astype(np.float64)
    if loss.spread is None:
        statistics = {} if response.weight is None else {"n": sizes}
        if response.type.is_number:
            _require_in_type(response, response.classes)
        counts = _class_counts(groups, len(response.classes))
        return Leaves(values, statistics, response.classes, *counts)

    statistics = {"n": sizes}
    weights = groups.weights()
    totals = loss.measure.losses(groups, groups, costs)[0]
    spread = loss.spread.of(totals, np.where(weights > 0, weights, 1.0))
    statistics[loss.spread.key] = significant(spread, min(max(digits, FEWEST_DIGITS), MOST_DIGITS))
    if response.case_weight is not None:
        case_weights = sums(response.case_weight[rows], start, end)
        statistics["weight"] = significant(case_weights, AMOUNT_DIGITS)
    if response.has_exposure:
        statistics["exposure"] = significant(weights, AMOUNT_DIGITS)
    if response.type.kind in (Kind.INTEGER, Kind.DECIMAL):
        values = values.round(response.type.places)
    else:
        values = leaf_values(values, digits, response.spread)
    if response.type.bounds and len(filled := values[sizes > 0]):
        _require_in_type(response, map(as_decimal, (float(filled.min()), float(filled.max()))))
    none = np.empty(0, np.intp)
    return Leaves(values, statistics, (), none, none, np.empty(0))


def digits_needed(leaves: Leaves, response: Response) -> int:
    """The fewest that move the leaves by under a tenth of their standard errors, all told.

    That adds under a hundredth to the error that comes of estimating them from so few rows.
    """
    spread = leaves.statistics.get("sd", leaves.statistics.get("mae"))
    if spread is None or response.type.kind is not Kind.REAL:
        return DIGITS
    if not (unit := spread.max()):  # measured in which, no square overflows
        return DIGITS
    for digits in range(FEWEST_DIGITS, DIGITS):
        moved = (leaf_values(leaves.values, digits, response.spread) - leaves.values) / unit
        with np.errstate(over="ignore"):
            squares = (moved**2 * leaves.statistics["n"]).sum()
        if 100 * squares < ((spread / unit) ** 2).sum():
            return digits
    return DIGITS


def _require_in_type(response: Response, values: Iterable[Value]) -> None:
    """A hand-written output may be declared more narrowly than the data turns out to be."""
    from rulec.language.resolve.literals import why_outside

    for value in values:
        if why := why_outside(value, response.type, rounds=False):
            raise DataError(
                f"{response.name} gives the outcome {show_value(value)}, which {why}: the spec's "
                f"output is {show_type(response.type)}"
            )


def _class_counts(
    groups: Groups, classes: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    firsts = np.arange(len(groups.start) + 1) * classes
    sizes = groups.end - groups.start
    rows = np.arange(sizes.sum()) + np.repeat(groups.end - np.cumsum(sizes), sizes)
    cells = np.repeat(firsts[:-1], sizes) + groups.y[rows].astype(np.intp)
    weights = groups.weight[rows] if len(groups.weight) else None
    if firsts[-1] <= 4 * len(cells):
        table = np.bincount(cells, weights)
        filled = np.flatnonzero(table)
        counts = table[filled]
    else:  # a full table of leaves × classes would be far larger than the data
        filled, inverse = np.unique(cells, return_inverse=True)
        counts = np.bincount(inverse, weights)
    rounded = significant(counts.astype(np.float64), AMOUNT_DIGITS)
    return np.searchsorted(filled, firsts), filled % classes, rounded


def estimate_leaves(
    response: Response, options: Options, groups: NDArray[np.integer], count: int
) -> list[Leaf | None]:
    """The leaf for each of `count` groups, given each row's; None for a group with no rows."""
    rows, bounds = rows_by_group(response.rows, groups, count)
    with job(len(rows) * 4 * SECONDS_A_STEP):
        leaves = estimate(response, options.digits, rows, bounds[:-1], bounds[1:]).objects()
    return [leaf if size else None for leaf, size in zip(leaves, np.diff(bounds), strict=True)]
