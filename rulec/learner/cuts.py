"""A tree's splits, restated from rows and ranks as tests that any new row can be put to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.columns import Column
from rulec.learner.cart.groups import sums
from rulec.learner.cart.tree import Tree
from rulec.learner.rounding import midpoints, widened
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


@dataclass(frozen=True)
class Cuts:
    """One entry for each split of a Tree, in order.

    Blanks and labels that none of a node's training rows had go to its heavier child. So a split
    on labels lists those of its lighter child, and sends all others the other way.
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


def find_cuts(tree: Tree, columns: Sequence[Column], weight: Floats | None) -> Cuts:
    nodes = np.flatnonzero(tree.right)
    start, middle, end = tree.start[nodes], tree.end[nodes + 1], tree.end[nodes]
    if weight is None:
        left_is_heavier = middle - start > end - middle
    else:
        moved = weight[tree.rows]
        left_is_heavier = sums(moved, start, middle) > sums(moved, middle, end) * (1 + TIE)
    inputs = np.ascontiguousarray(tree.splits[:, INPUT])
    low_row, high_row, blanks = (tree.splits[:, at] for at in (LOW_ROW, HIGH_ROW, BLANKS))
    only_blanks = (low_row < 0) | (high_row < 0)
    blanks_left = np.where(blanks == NO_BLANKS, left_is_heavier, blanks == BLANKS_LEFT)

    low, high = np.zeros((2, len(nodes)))
    whole_cut, label_start, label_end = np.zeros((3, len(nodes)), np.int64)
    labels, listed = [np.empty(0, np.int32)], 0
    for number, splits in _by_input(inputs, only_blanks, len(columns)):
        column = columns[number]
        if column.type.kind is Kind.LABELS:
            first = np.where(left_is_heavier[splits], middle[splits], start[splits])
            last = np.where(left_is_heavier[splits], end[splits], middle[splits])
            found, bounds = _labels_in(column, tree.rows, first, last)
            label_start[splits], label_end[splits] = listed + bounds[:-1], listed + bounds[1:]
            labels.append(found)
            listed += len(found)
            continue
        between = cuts_between(column, low_row[splits], high_row[splits])
        low[splits], high[splits], whole_cut[splits] = between
    return Cuts(
        inputs,
        only_blanks,
        blanks_left,
        midpoints(low, high),
        whole_cut,
        ~left_is_heavier,
        label_start,
        label_end,
        np.concatenate(labels),
    )


def cuts_between(
    column: Column, low_rows: Ints, high_rows: Ints
) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """The two ends to take `midpoints` of, and for a discrete input the exact cuts."""
    low, high = column.values[low_rows], column.values[high_rows]
    if column.type.kind in _WHOLE_KINDS:
        low, high = low.astype(np.int64), high.astype(np.int64)
        whole = (low >> 1) + (high >> 1) + (low & high & 1)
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
    _list_labels(column.values[rows].astype(np.int32), start, end, last_seen, found, bounds)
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
