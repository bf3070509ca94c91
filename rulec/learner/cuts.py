"""A tree's splits, restated from rows and ranks as tests that any new row can be put to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import Column
from rulec.learner.cart.groups import sums
from rulec.learner.cart.tree import Tree
from rulec.learner.rounding import (
    Wholes,
    midpoints,
    roundest,
    roundest_whole,
    whole_midpoints,
    widened,
)
from rulec.learner.work import (
    BARE,
    BLANKS,
    BLANKS_LEFT,
    HIGH_ROW,
    INPUT,
    LOW_ROW,
    NO_BLANKS,
    POSITION,
    TIE,
    Flags,
    Floats,
    Ints,
)
from rulec.spec.types import Kind
from rulec.support.compiling import kernel

_WHOLE_KINDS = (Kind.INTEGER, Kind.DATE, Kind.ORDERED, Kind.BOOLEAN)
RARE = "\0rare"  # as a column's last label, it stands for all those that were too rare to name
LABELS_WORTH_LISTING = 1  # more than the other side has, so that new ones go to the heavier child


@dataclass(slots=True, kw_only=True)
class Pooled(Column):
    """A column whose rare labels are all one to the grower: RARE."""

    own: Array  # each row's code before that


def own_values(column: Column) -> Array:
    return column.own if isinstance(column, Pooled) else column.values


class Style(NamedTuple):
    is_round: bool  # whether a cut is the roundest number in its gap, or the midpoint
    lists_fewer: bool  # whether a long list of labels gives way to the other side's
    turns: bool  # whether unseen blanks go to the heavier side of a cut, or always to its `else`


@dataclass(frozen=True)
class Cuts:
    """One entry for each split of a Tree, in order.

    Blanks and labels that none of a node's training rows had go to its heavier child. So a split
    on labels lists those of its lighter child, and sends all others the other way; but new labels
    go with the rare ones if it has any, and by `Style` it may list the side that has fewer.
    """

    input: Ints
    only_blanks: Flags  # one child takes the blanks, and the other all else
    blanks_left: Flags
    cut: Floats  # `x <= cut` goes left
    whole_cut: NDArray[np.int64]  # the same exactly, for an integer, a date or a code
    listed_left: Flags
    label_start: NDArray[np.int64]
    label_end: NDArray[np.int64]
    labels: Ints

    def labels_of(self, number: int) -> list[int]:
        """The codes that the splits on one input list."""
        own = self.input == number
        stretches = zip(self.label_start[own], self.label_end[own], strict=True)
        return [code for start, end in stretches for code in self.labels[start:end].tolist()]


def find_cuts(tree: Tree, columns: Sequence[Column], weight: Floats | None, style: Style) -> Cuts:
    nodes = np.flatnonzero(tree.right)
    start, middle, end = tree.start[nodes], tree.end[nodes + 1], tree.end[nodes]
    if weight is None:
        rest_left = middle - start > end - middle
    else:
        moved = weight[tree.rows]
        rest_left = sums(moved, start, middle) > sums(moved, middle, end) * (1 + TIE)
    inputs = np.ascontiguousarray(tree.splits[:, INPUT])
    low_row, high_row, blanks = (tree.splits[:, at] for at in (LOW_ROW, HIGH_ROW, BLANKS))
    only_blanks = (low_row < 0) | (high_row < 0)

    low, high = np.zeros((2, len(nodes)))
    whole_cut, label_start, label_end = np.zeros((3, len(nodes)), np.int64)
    labels, listed = [np.empty(0, np.int32)], 0
    for number, splits in _by_input(inputs, only_blanks, len(columns)):
        column = columns[number]
        if column.type.kind is not Kind.LABELS:
            between = cuts_between(column, low_row[splits], high_row[splits], style.is_round)
            low[splits], high[splits], whole_cut[splits] = between
            if not style.turns:
                rest_left[splits] = column.type.kind is Kind.BOOLEAN  # written `if flag`
            continue
        sides = np.array([start[splits], middle[splits], end[splits]])
        found, bounds = _labels_in(column, tree.rows, sides[:2].ravel(), sides[1:].ravel())
        rest_left[splits] = _rest_is_left(column, found, bounds, rest_left[splits], style)
        own = np.arange(len(splits)) + len(splits) * rest_left[splits]
        label_start[splits], label_end[splits] = listed + bounds[own], listed + bounds[own + 1]
        labels.append(found)
        listed += len(found)
    blanks_left = np.where(blanks == NO_BLANKS, rest_left, blanks == BLANKS_LEFT)
    gaps = np.flatnonzero(low < high)
    low[gaps] = (roundest if style.is_round else midpoints)(low[gaps], high[gaps])
    return Cuts(
        inputs,
        only_blanks,
        blanks_left,
        low,
        whole_cut,
        ~rest_left,
        label_start,
        label_end,
        np.concatenate(labels),
    )


def _rest_is_left(
    column: Column, found: Ints, bounds: Wholes, is_heavier: Flags, style: Style
) -> Flags:
    """Which side goes unlisted. `found` has the labels of each left side, then of each right."""
    rest_left = is_heavier
    if isinstance(column, Pooled):
        is_rare = np.zeros(len(column.labels), np.bool_)
        is_rare[column.own[column.values == len(column.labels) - 1]] = True
        rare_before = np.append(0, np.cumsum(is_rare[found]))
        rare_left, rare_right = np.diff(rare_before[bounds]).reshape(2, -1) > 0
        rest_left = rare_left | (rest_left & ~rare_right)
    if style.lists_fewer:
        left, right = np.diff(bounds).reshape(2, -1)
        rest_left = np.where(abs(left - right) > LABELS_WORTH_LISTING, left > right, rest_left)
    return rest_left


def cuts_between(
    column: Column, low_rows: Ints, high_rows: Ints, is_round: bool
) -> tuple[Floats, Floats, Wholes]:
    """The two ends to cut between, and for a discrete input the exact cuts."""
    low, high = column.values[low_rows], column.values[high_rows]
    if column.type.kind in _WHOLE_KINDS:
        between = roundest_whole if is_round and column.type.is_number else whole_midpoints
        whole = between(low.astype(np.int64), high.astype(np.int64))
        return whole.astype(np.float64), whole.astype(np.float64), whole
    if low.dtype == np.float32:
        low, high = widened(low, high)
    return np.asarray(low, np.float64), np.asarray(high, np.float64), np.zeros(len(low), np.int64)


def _by_input(inputs: Ints, skipped: Flags, count: int) -> Iterator[tuple[int, NDArray[np.intp]]]:
    keys = np.where(skipped, count, inputs).astype(np.min_scalar_type(count))
    order, ends = np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys)).tolist()
    for number, (start, end) in enumerate(zip([0, *ends], ends[:count], strict=False)):
        if start < end:
            yield number, order[start:end]


def _labels_in(
    column: Column, rows: Ints, start: Ints, end: Ints
) -> tuple[Ints, NDArray[np.int64]]:
    """The distinct codes in each stretch of rows, and where each stretch's begin."""
    found = np.empty(np.minimum(end - start, len(column.labels)).sum(), np.int32)
    bounds = np.zeros(len(start) + 1, np.int64)
    last_seen = np.full(len(column.labels), -1, np.int32)
    _list_labels(own_values(column)[rows].astype(np.int32), start, end, last_seen, found, bounds)
    return found[: bounds[-1]], bounds


@kernel(**BARE)
def _list_labels(
    codes: Ints, start: Ints, end: Ints, last_seen: Ints, found: Ints, bounds: NDArray[np.int64]
) -> None:
    size = 0
    for stretch in range(len(start)):
        for position in range(start[stretch] & POSITION, end[stretch]):
            code = codes[position]
            if code >= 0 and last_seen[code] != stretch:
                last_seen[code], found[size] = stretch, code
                size += 1
        bounds[stretch + 1] = size
