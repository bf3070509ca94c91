"""k-fold cross-validation of every subtree on the pruning path.

Each fold grows its own tree, from the one sort, and prunes it at an α inside each subtree's range.
A node is a leaf of that tree for one range of α, so its held-out loss is found once and added to
all the subtrees in that range.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.columns import Column
from rulec.data.inference import infer_column
from rulec.data.table import Table
from rulec.learner.cart.groups import Groups
from rulec.learner.cart.growing import Budget, grow
from rulec.learner.cart.loss import Measure
from rulec.learner.cart.response import Response
from rulec.learner.cart.sorting import Sample
from rulec.learner.cart.tree import Tree
from rulec.learner.cuts import Cuts, Style, find_cuts, own_values
from rulec.learner.losses.table import CLASS_MEASURES
from rulec.learner.problem.options import Options
from rulec.learner.problem.target import column_source
from rulec.learner.pruning.path import Path, weakest_links
from rulec.learner.work import BARE, POSITION, Flags, Floats, Ints
from rulec.spec.types import Kind
from rulec.support.compiling import kernel
from rulec.support.errors import DataError
from rulec.support.prose import counted
from rulec.support.threads import parallel_map

logger = logging.getLogger("rulec")
# Past this many cells folds take turns, so that only one holds a copy of the sorted inputs.
MOST_CELLS_SIDE_BY_SIDE = 2_000_000


def draw_folds(table: Table, response: Response, rows: Ints, options: Options) -> Ints:
    """The fold of each of these rows. Each class is dealt out evenly."""
    if options.fold_column is not None:
        source, name = column_source(table, options.fold_column, "fold", "fold_column")
        column = infer_column(source, name)
        if (blank := column.blanks()[rows]).any():
            raise DataError(f"{source.describe(name, rows[blank.argmax()])}, but it needs a fold")
        names, folds = np.unique(column.values[rows], return_inverse=True)
        if len(names) < 2:
            raise DataError(f"{name} has only one value, and cross-validation needs two folds")
        return folds.astype(np.int32)
    count = min(options.folds, len(rows))
    if count < options.folds:
        logger.info("only %s, so %s", counted(len(rows), "row"), counted(count, "fold"))
    # numpy promises that a bit generator's raw stream never changes, but not its shuffles.
    keys = np.random.PCG64(options.seed).random_raw(len(rows))
    order = np.argsort(keys)
    if response.classes:
        order = order[np.argsort(response.y[rows[order]].astype(np.int16), kind="stable")]
    dealt = np.empty(len(rows), np.int32)
    dealt[order] = np.arange(len(rows)) % count
    return dealt


class Judge(NamedTuple):
    """Prices the nodes of a tree as leaves, by the measure that it is pruned on."""

    response: Response
    measure: Measure

    @classmethod
    def of(cls, response: Response, prune_by: str | None) -> Judge:
        return cls(response, CLASS_MEASURES[prune_by] if prune_by else response.loss.measure)

    def path(self, tree: Tree) -> Path:
        groups = self.response.groups(tree.rows, tree.start, tree.end)
        loss = self.losses(groups, groups)[0]
        return weakest_links(tree.parent, tree.right, loss, self.response.loss.is_additive)

    def losses(self, trained: Groups, tested: Groups) -> Floats:
        return self.measure.losses(trained, tested, self.response.costs)


class Fold(NamedTuple):
    """Held-out loss as a step function: node i counts for α from low[i] up to high[i]."""

    low: Floats
    high: Floats
    loss: Floats  # as `Measure.losses` gives it


def grow_folds(
    sample: Sample,
    folds: Ints,
    judge: Judge,
    budget: Budget,
    style: Style,
    advance: Callable[[float], object],
) -> list[Fold]:
    response, columns = judge.response, sample.columns
    whole = response.total_weight(sample.rows)

    def grow_fold(fold: int) -> Fold:
        held_out = folds == fold
        tree = grow(sample.only(~held_out), response, budget, advance)
        bounds = np.searchsorted(np.flatnonzero(held_out), sample.bounds).astype(np.int32)
        cuts = find_cuts(tree, columns, response.weight, style)
        tested = response.groups(*_route(tree, cuts, columns, sample.rows[held_out], bounds))
        loss = judge.losses(response.groups(tree.rows, tree.start, tree.end), tested)
        # α is on the scale of total loss, and a fold has only part of the rows.
        low = judge.path(tree).node_alphas * (whole / response.total_weight(tree.rows))
        high = np.where(tree.parent < 0, np.inf, low[tree.parent])
        matters = (low < high) & (loss[0] > 0)
        return Fold(low[matters], high[matters], loss[:, matters])

    numbers = range(int(folds.max()) + 1)
    if sample.cells > MOST_CELLS_SIDE_BY_SIDE:
        return list(map(grow_fold, numbers))
    return parallel_map(grow_fold, numbers)


def validated_errors(folds: list[Fold], path: Path, judge: Judge, rows: Ints) -> Floats:
    """For each subtree, in two rows: its cross-validated error, and the standard error of that."""
    roots = np.sqrt(path.alphas[::-1])
    rising = np.append(roots[:-1] * roots[1:], np.finfo(np.float64).max)
    ranges = [(np.searchsorted(rising, it.low), np.searchsorted(rising, it.high)) for it in folds]
    if not judge.response.loss.is_additive:
        worst = np.array(
            [
                _range_maxima(first, end, fold.loss[0], len(rising))
                for fold, (first, end) in zip(folds, ranges, strict=True)
            ]
        )
        return np.array([worst.mean(0), worst.std(0, ddof=1) / np.sqrt(len(folds))])[:, ::-1]
    steps = np.zeros((2, len(rising) + 1))
    for fold, (first, end) in zip(folds, ranges, strict=True):
        for step, loss in zip(steps, fold.loss, strict=True):
            step += np.bincount(first, loss, len(step)) - np.bincount(end, loss, len(step))
    total, squares = np.maximum(np.cumsum(steps[:, :-1], axis=1), 0)
    deviation = np.sqrt(np.maximum(squares - total * total / len(rows), 0))
    weight = judge.response.total_weight(rows)
    return np.array([total / weight, deviation / weight])[:, ::-1]


def _range_maxima(
    first: NDArray[np.intp], end: NDArray[np.intp], values: Floats, size: int
) -> Floats:
    """At each place, the largest value whose range holds it. Two blocks of 2^k cover a range."""
    largest = np.zeros(size)
    for level in reversed(range(size.bit_length())):
        width = 1 << level
        largest[width:] = np.maximum(largest[width:], largest[:-width])
        fits = (end - first) >> level == 1
        for place in (first[fits], end[fits] - width):
            np.maximum.at(largest, place, values[fits])
    return largest


def choose(validated: Floats, rule: str) -> int:
    """The smallest subtree with the lowest error or, for `1se`, within a standard error of it."""
    errors, deviations = validated
    near = 1e-9 * errors[0]
    lowest = int(np.argmax(errors <= errors.min() + near))
    return int(np.argmax(errors <= errors[lowest] + near + deviations[lowest] * (rule == "1se")))


def _route(
    tree: Tree, cuts: Cuts, columns: Sequence[Column], rows: Ints, bounds: Ints
) -> tuple[Ints, Ints, Ints]:
    """Send new rows down the tree. Returns them reordered, and the stretch that each node gets."""
    values, cut = np.empty((len(columns), len(rows))), cuts.cut.copy()
    for number in np.unique(cuts.input):
        column = columns[number]
        values[number] = own_values(column)[rows]
        if column.type.kind is Kind.INTEGER:  # too large for floats, so compare ranks
            its = cuts.input == number
            edges, cut[its] = np.unique(cuts.whole_cut[its], return_inverse=True)
            values[number] = np.searchsorted(edges, column.values[rows])
        if column.type.missing or column.missing is not None:
            values[number, column.blanks()[rows]] = np.nan
    single = np.array([column.values.dtype == np.float32 for column in columns])[cuts.input]
    cut[single] = cut[single].astype(np.float32)
    start, end = np.zeros((2, len(tree.right)), np.int32)
    start[tree.parent < 0], end[tree.parent < 0] = bounds[:-1], bounds[1:]
    order = np.arange(len(rows), dtype=np.int32)
    _send_down(
        tree.right,
        (cuts.input, cuts.only_blanks, cuts.blanks_left, cut),
        (cuts.listed_left, cuts.label_start, cuts.label_end, cuts.labels),
        np.array([column.type.kind is Kind.LABELS for column in columns]),
        np.full(max(len(column.labels) for column in columns), -1, np.int32),
        values,
        order,
        start,
        end,
    )
    return rows[order], start, end


@kernel(**BARE)
def _send_down(
    right: Ints,
    tests: tuple[Ints, Flags, Flags, Floats],
    label_tests: tuple[Flags, NDArray[np.int64], NDArray[np.int64], Ints],
    categorical: Flags,
    listed_at: Ints,
    values: Floats,
    order: Ints,
    start: Ints,
    end: Ints,
) -> None:
    inputs, only_blanks, blanks_left, cut = tests
    listed_left, label_start, label_end, labels = label_tests
    split = -1
    for node in range(len(right)):
        if not right[node]:
            continue
        split += 1
        for label in range(label_start[split], label_end[split]):
            listed_at[labels[label]] = split
        column, middle = values[inputs[split]], start[node] & POSITION
        for place in range(middle, end[node]):
            row = order[place] & POSITION
            if np.isnan(column[row]):
                goes_left = blanks_left[split]
            elif only_blanks[split]:
                goes_left = not blanks_left[split]
            elif categorical[inputs[split]]:
                goes_left = (listed_at[int(column[row])] == split) == listed_left[split]
            else:
                goes_left = column[row] <= cut[split]
            order[place], order[middle] = order[middle], row
            middle += goes_left
        start[node + 1], end[node + 1] = start[node], middle
        start[right[node]], end[right[node]] = middle, end[node]
