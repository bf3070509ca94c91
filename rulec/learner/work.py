"""What the growing kernels share: the rows, their sorted orders, and room to work in.

A node owns the *positions* start..end. Splitting it moves its rows, so that each child owns a
stretch too and its targets lie together in the cache. For every input the node also owns the same
stretch of `entries`: its rows in that input's order, each packed as `rank << 32 | position`.
Equal values share a rank, and blanks come last. An input with few values may have `codes` instead:
see `rulec.learner.cart.tallies`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from rulec.support.compiling import before_compiling
from rulec.support.limits import MAX_DEPTH

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Entries = NDArray[np.int64]
Codes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

# As a mask, this also spares numba its test for a negative index. It is numpy's integer, since an
# uncompiled int32 cannot be combined with so large a one of Python's.
POSITION = cast(int, np.int64(0xFFFFFFFF))
BLANK = 0x7FFFFFFF  # the rank of a missing value
# Gains closer than this share of the node's loss are a tie, whatever the rounding of their sums.
TIE = 1e-11
MOST_LABELS_TRIED_IN_FULL = 12
SUBSETS = 2**MOST_LABELS_TRIED_IN_FULL
MOST_TALLIED = 16  # values of an input; with more, small nodes are quicker sorted
MOST_CLASSES_TALLIED = 8
CHECKPOINT = 16  # see `Absolute.subsets`

# The columns of `Work.splits`. The rows lie beside the cut; -1 stands for a side of only blanks.
INPUT, LOW_ROW, HIGH_ROW, BLANKS = range(4)
NO_BLANKS, BLANKS_LEFT, BLANKS_RIGHT = range(3)
# What is known of each candidate child in `Scratch.sides`.
LOSS, TIE_BREAK, VALUE = range(3)


class Work(NamedTuple):
    """One tree being grown. Threads share it, each keeping to its own nodes or inputs.

    A split is filed under the position where its right child starts, which no other split has.
    So threads need no counter, and their number cannot change the result.
    """

    entries: Entries  # [sorted input, place in its order]
    codes: Codes  # [row of the data, tallied input]
    last_code: Ints  # by tallied input
    tallied_before: Ints  # by input, and one more: how many earlier inputs are tallied
    dummies: tuple[int, int]  # a stretch of tallied inputs that have only the codes 0 and 1
    most_codes: int
    categorical: Flags  # by input
    direction: Ints  # by input: 1 if the outcome must not fall as it rises, -1 the reverse
    rows: Ints  # by position: the row of the data
    y: Floats  # by position: the target, or the number of its class within the node
    weight: Floats  # by position; empty if every row weighs 1
    residual: Floats  # by position: weight × (y - the node's mean)
    class_weight: Floats  # from the node's start: the weight of each of its classes
    moved: Ints  # by position: where the split being made sends it
    xlogx: Floats  # n ln n for whole n, if the loss wants it
    splits: Ints
    gains: Floats
    links: Ints  # the split of each child: [2 × its parent's split + side], then of each root
    min_leaf: int
    min_weight: float
    max_depth: int
    by_mean: bool  # whether, with at most two classes, the best subset is a cut in order of mean
    margin: float  # by which monotone values keep apart, so that rounding cannot reorder them

    def scale(self, totals: Totals) -> float:
        """A cut gains at most this × what the sum of squares would; 0 if there is no such bound."""
        return 0.0

    def gain(
        self, bound: float, mean: float, left: float, low: float, right: float, high: float
    ) -> float:
        """What a cut gains, given that bound. Its children have the weights `left` and `right`,
        and the means `low` and `high`."""
        return bound


class Scratch(NamedTuple):
    """One thread's temporary arrays."""

    sequence: Entries
    spare: Floats  # the same memory as `sequence`
    sides: Floats  # [left or right, LOSS | TIE_BREAK | VALUE, rows or subset]
    chain: Ints  # [2, row]
    classes: Floats  # [2, class]
    group_start: Ints
    group_order: Ints
    group_score: Floats
    table: Floats
    tally_rows: Ints  # [code × the number of tallied inputs + tallied input]
    tally_sums: Floats  # [residuals or weights, or else each class; likewise]
    pending: Floats  # a stack of Nodes

    @classmethod
    def sized(cls, rows: int, classes: int, labels: int, tallied: int, sweeps: bool) -> Scratch:
        sequence, groups = np.empty(rows + 1, np.int64), labels + 3
        swept = rows if sweeps else 0
        cells = MOST_LABELS_TRIED_IN_FULL * max(classes, 2 * (swept // CHECKPOINT + 2))
        codes = tallied * MOST_TALLIED
        return cls(
            sequence,
            sequence.view(np.float64),
            np.empty((2, 3, max(swept + 1, SUBSETS))),
            np.empty((2, swept + 2), np.int32),
            np.empty((2, classes)),
            np.empty(groups, np.int32),
            np.empty(groups, np.int32),
            np.empty(groups),
            np.empty(cells),
            np.zeros(codes, np.int32),
            np.zeros((max(2, min(classes, MOST_CLASSES_TALLIED)), codes)),
            np.empty((MAX_DEPTH + 2, len(Node._fields))),
        )


class Node(NamedTuple):
    start: int
    end: int
    depth: int
    link: int  # its place in `Work.links`
    floor: float  # the bounds that monotone splits above it put on its values
    ceiling: float


class Totals(NamedTuple):
    """A node's rows, summed."""

    weight: float
    loss: float  # 0 if they all have the same target
    mean: float
    classes: int  # 0 in regression


class Split(NamedTuple):
    """The first `size` rows go left, once arranged as `rulec.learner.cart.search` explains."""

    gain: float
    tie_break: float
    input: int  # -1 if there is no split
    arrangement: int
    size: int
    left_value: float  # the children's outcomes, where monotone needs them
    right_value: float


class Scan(NamedTuple):
    """One arrangement of a node's rows to try, cutting after `first` to `last` of them."""

    input: int
    arrangement: int
    first: int
    last: int
    direction: int


# Without reference counts a kernel cannot allocate, and passing arrays around costs it nothing.
BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
# Most nodes have a few rows, and cost less than a call that copies all of `Work`.
FOR_EACH_NODE = {"forceinline": True, **BARE}
_INLINED = {"forceinline": True, "no_cfunc_wrapper": True, **BARE}
# numba would compile a function again for each narrower integer, and for each constant.
as_int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
Function = TypeVar("Function", bound=Callable[..., Any])


def helper(function: Function) -> Function:
    """Let kernels call this function."""

    @before_compiling
    def register() -> None:
        from numba.extending import register_jitable

        register_jitable(**_INLINED)(function)

    return function


def by_loss(name: str) -> Callable[..., Any]:
    """A function for kernels, which calls the method `name` of the Work passed first."""

    def call(*arguments: Any) -> Any:
        return getattr(type(arguments[0]), name)(*arguments)

    def method(*types: Any) -> Any:
        return getattr(types[0].instance_class, name)

    @before_compiling
    def register() -> None:
        from numba.extending import overload

        overload(call, jit_options=_INLINED, strict=False)(method)

    return call


@helper
def is_tallied(work: Work, number: int) -> bool:
    return bool(work.tallied_before[number + 1] > work.tallied_before[number])


@helper
def sorted_before(work: Work, number: int) -> int:
    """The row of `work.entries` that holds this input, if it is sorted."""
    return number - as_int64(work.tallied_before[number])


@helper
def weight_at(weight: Floats, position: int) -> float:
    return weight[position] if len(weight) else 1.0
