"""Lay out sums of trees for `bounding`, and run it in slices under the work limit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulec.geometry.search import Search
from rulec.support.compiling import job
from rulec.support.errors import UndecidedError
from rulec.verifier.steps.methods.forests import bounding
from rulec.verifier.steps.methods.forests.bounding import DEPTH, DONE, FOUND, HIGH, WORK, Shorts
from rulec.verifier.steps.methods.forests.shapes import Box
from rulec.verifier.steps.terms.terms import Number

_LARGEST_SUM = 2**60
_MOST_SPANS = 2**26  # leaves times axes: a gibibyte
_WORK_A_STEP = 64  # of the kernel's, in one step of the work limit
_FIRST_SLICE, _LARGEST_SLICE = 20_000, 20_000_000  # Ctrl-C is felt between slices
_SECONDS_UNCOMPILED = 3e-6  # for a unit of the kernel's work


class Leaves(NamedTuple):
    """One tree's, from the highest value down. Each value is a whole number of `unit`s."""

    unit: Fraction
    values: list[int]
    boxes: list[Box]


def leaves_of(found: Sequence[tuple[Number, Box]], weight: Number = 1) -> Leaves:
    ratios = [value.as_integer_ratio() for value, _ in found]
    bottom, sign = math.lcm(*{each for _, each in ratios}), 1 if weight > 0 else -1
    values = [sign * top * (bottom // each) for top, each in ratios]
    order = sorted(range(len(found)), key=values.__getitem__, reverse=True)
    boxes = [found[at][1] for at in order]
    return Leaves(Fraction(sign * weight, bottom), [values[at] for at in order], boxes)


class Contest:
    """The search for rows on which each sum reaches its level."""

    def __init__(
        self, sums: Sequence[Sequence[Leaves]], sizes: Sequence[int], limit: Search
    ) -> None:
        self._sums, self._sizes, self._limit = sums, sizes, limit
        trees = [*chain(*sums)]
        self._is_hopeless = not all(tree.values for tree in trees) or not all(sizes)
        self._units = [_unit(each) for each in sums]
        values, lowest = [], []
        for each, unit in zip(sums, self._units, strict=True):
            lowest.append(0)
            for tree in each:
                top, bottom = (tree.unit / unit).as_integer_ratio()
                values += [-(-value * top // bottom) for value in tree.values]
                lowest[-1] += sum(values[-1:])
        limit.spend(4 * len(values) + len(values) * len(sizes) // _WORK_A_STEP)
        if len(values) * len(sizes) > _MOST_SPANS:
            raise UndecidedError("undecided: the trees have too many leaves and inputs to search")
        self._levels, self._lowest = np.array(lowest, np.int64), lowest
        self._starts = _starts([len(tree.values) for tree in trees])
        self._tables = (
            np.array(values, np.int64),
            *_spans([box for tree in trees for box in tree.boxes], sizes),
            _starts([len(each) for each in sums]),
            _starts([size + 1 for size in sizes]).astype(np.int64),
        )

    def require(self, which: int, level: Number, strictly: bool = False) -> None:
        """A level may rise while rows are being found."""
        ticks = level / self._units[which]
        least = math.floor(ticks) + 1 if strictly else math.ceil(ticks)
        self._levels[which] = max(self._lowest[which], min(least, 2 * _LARGEST_SUM))

    def rows(self) -> Iterator[tuple[list[int], list[Number]]]:
        """The cells and exact sums of rows that reach the levels, or fall short only by rounding.

        Any row that reaches them is no better, in every sum, than one of these.
        """
        if self._is_hopeless:
            return
        box = np.zeros((len(self._sizes), 3), np.int32)
        box[:, HIGH] = np.array(self._sizes) - 1
        stack = [
            it[None] for it in (np.arange(self._starts[-1], dtype=np.int32), self._starts, box)
        ]
        counters, row = np.array([1, 0]), np.zeros(len(self._sizes), np.int32)
        size = _FIRST_SLICE
        while True:
            if counters[DEPTH] == len(stack[0]):
                stack = [_taller(each) for each in stack]
                self._limit.spend(stack[0].size // _WORK_A_STEP)
            counters[WORK] = size
            with job(size * _SECONDS_UNCOMPILED):
                lives, starts, boxes = stack
                status = bounding.search(
                    *self._tables, self._levels, lives, starts, boxes, counters, row
                )
            self._limit.spend(int(size - counters[WORK]) // _WORK_A_STEP + 1)
            size = min(2 * size, _LARGEST_SLICE) if counters[WORK] <= 0 else size
            if status == DONE:
                return
            if status == FOUND:
                live, starts, _ = (each[counters[DEPTH]] for each in stack)
                yield row.tolist(), self._totals((live[starts[:-1]] - self._starts[:-1]).tolist())

    def _totals(self, leaves: list[int]) -> list[Number]:
        self._limit.spend(2 * len(leaves))
        chosen, totals = iter(leaves), []
        for trees in self._sums:
            bottom = math.lcm(*(tree.unit.denominator for tree in trees))
            tops = (
                it.unit.numerator * (bottom // it.unit.denominator) * it.values[next(chosen)]
                for it in trees
            )
            totals.append(Fraction(sum(tops), bottom))
        return [*totals]


def _spans(boxes: Sequence[Box], sizes: Sequence[int]) -> tuple[Shorts, Shorts, Shorts, Shorts]:
    """Each leaf's span on each axis, their holes, and the axes that each leaf tests."""
    tests: dict[tuple[int, int], int] = {}
    numbers = [tests.setdefault(test, len(tests)) for box in boxes for test in box.items()]
    holes, distinct = [-1], []
    for axis, cells in tests:
        has_end, cells = divmod(cells, 1 << sizes[axis] - 1)
        edges = _edges(cells) or [sizes[axis], 0]
        distinct.append((edges[0], edges[-1] - 1, has_end, len(holes) * (len(edges) > 2)))
        if len(edges) > 2:
            holes += [*(edge - at % 2 for at, edge in enumerate(edges[1:-1])), -1]
    spans = np.empty((len(sizes), len(boxes), 4), np.int32)
    spans[:] = np.array([(0, size - 2, 1, 0) for size in sizes]).reshape(-1, 1, 4)
    axes = np.array([axis for axis, _ in tests], np.int32)[numbers]
    lengths = [*map(len, boxes)]
    leaves = np.repeat(np.arange(len(boxes)), lengths)
    spans[axes, leaves] = np.array(distinct, np.int32).reshape(-1, 4)[numbers]
    return spans, np.array(holes, np.int32), _starts(lengths), axes


def _edges(cells: int) -> list[int]:
    """Where runs of cells start, and the cells just past them."""
    changes, found = cells ^ cells << 1, []
    while changes:
        found.append((changes & -changes).bit_length() - 1)
        changes &= changes - 1
    return found


def _unit(trees: Sequence[Leaves]) -> Fraction:
    """One that holds every value exactly, if 64 bits then hold their sum."""
    most = sum(it.unit * max(it.values[0], -it.values[-1]) for it in trees if it.values)
    exact = Fraction(1, math.lcm(*(tree.unit.denominator for tree in trees)))
    return max(exact, Fraction(most, _LARGEST_SUM))


def _starts(lengths: Sequence[int]) -> Shorts:
    return np.cumsum([0, *lengths], dtype=np.int32)


def _taller(stack: Shorts) -> Shorts:
    taller = np.empty((2 * len(stack) + 14, *stack.shape[1:]), np.int32)
    taller[: len(stack)] = stack
    return taller
