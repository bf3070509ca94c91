"""Lay a Program's diagram out as the arrays that `kernels.walk` reads, and run it."""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache, reduce
from typing import NamedTuple, cast

import numpy as np

from rulec.data.convert.cells import Array
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, runs
from rulec.geometry.diagram import UNSURE, Tests
from rulec.geometry.lowering import Program
from rulec.geometry.thresholds import Dtype, thresholds_at_most
from rulec.scoring.compiled.forks import CutAxis
from rulec.scoring.compiled.kernels import (
    BAND,
    FEED,
    GREATEST,
    LEAST,
    MISSING,
    STEP,
    UNDER_WAY,
    walk,
)
from rulec.scoring.rows.fallen import Fallen, written_blanks
from rulec.scoring.rows.grids import steps_in_one
from rulec.scoring.rows.inputs import Inputs
from rulec.support.collector import paused
from rulec.support.compiling import job
from rulec.support.threads import parallel_map, stretches

_KINDS = ("float64", "float32", "int64", "int32", "int8")  # as `kernels` numbers them
_MATRICES = frozenset(map(np.dtype, _KINDS[:3]))
_KEYS_OF_A_BLOCK = 8192
_ROWS_FOR_A_THREAD = 16_384
_SECONDS_A_STEP = 2e-6  # of one row, uncompiled
_FLAGS_FOR_A_RUN = 256  # a sparser set of labels is searched instead
_NOT_COUNTING = np.empty((0, 0), np.uint64), np.empty(0, np.uint64)
_NONE_FALLEN = Fallen()
Walked = tuple[int, Fallen]  # if the number is not 0, some rows need judging


class _Plan(NamedTuple):
    """The walk, for columns of certain dtypes."""

    feeds: Array
    steps: Array
    bands: tuple[Array, Array]  # for rows with blanks and without; empty if thresholds will do
    pitch: int
    block: int


def _exact_thresholds(axis: NumberAxis, edges: list[int], dtype: Dtype) -> list[float | int]:
    """The edges begin and end with the type's own."""
    if not isinstance(axis, CutAxis):
        return [axis.threshold(edge, dtype) for edge in edges]
    inner = thresholds_at_most(axis.cuts[np.array(edges[1:-1], np.intp) - 1], dtype)
    return [axis.whole.threshold(0, dtype), *inner, axis.whole.threshold(1, dtype)]


def _thresholds(axis: Axis, edges: list[int], dtype: str) -> Array:
    """The greatest key below each edge. The edge past the missing cell is above every key."""
    inner = edges[: bisect_left(edges, axis.size + 1)]
    if isinstance(axis, LabelAxis):
        # Every label that the spec does not name has a code of its own, from `other` up.
        is_open = axis.other is not None
        keys = np.array([GREATEST if is_open and e == axis.size else e - 1 for e in inner])
    else:
        exact = _exact_thresholds(cast(NumberAxis, axis), inner, cast(Dtype, dtype))
        if dtype == "int64":
            keys = np.array([min(max(each, LEAST), GREATEST - 1) for each in exact])
        else:
            floats = np.array(exact, dtype)
            sizes = np.abs(floats).view(f"i{floats.itemsize}").astype(np.int64)
            keys = np.where(floats < 0, -sizes, sizes)
    return np.append(keys, np.full(len(edges) - len(inner), MISSING))


class Walker:
    """Test `t` sends a row to one target if its cell is in a band of an axis, else to the other.

    Both targets are copied to steps `2t + 1` and `2t + 2`, so a row picks one by adding 0 or 1.
    Step 0 is the root.
    """

    def __init__(self, program: Program, diagram: Tests, positions: Array) -> None:
        """`positions` has the place among the leaves of each target `~k`."""
        self.program = program
        self._all_numbers = all(program.axes[each].type.is_number for each in program.tested)
        self._flag_list = bytearray([True])
        with paused():
            self._tests: list[tuple[int, ...]] = [()] * len(diagram.axis)
            nodes = zip(diagram.axis, diagram.cells, diagram.no, diagram.yes, strict=True)
            for number, node in enumerate(nodes):
                self._tests[number] = self._test(*node)
            tests = np.array(self._tests, np.int64).reshape(-1, 6)
        self._tests.clear()
        targets = np.append(diagram.root, tests[:, 4:])
        self._testing = np.flatnonzero(targets >= 0)
        self._axis, self._start, self._stop, self._flag = tests[targets[self._testing], :4].T
        spans = np.where(self._flag > 0, self._stop - self._start, 0)
        self._mask = (1 << np.frexp(spans)[1]) - 1
        self._flags = np.pad(
            np.frombuffer(self._flag_list, np.uint8), (0, self._mask.max(initial=0))
        )
        self._child = np.where(targets >= 0, 2 * targets + 1, np.arange(len(targets)))
        self._leaves = np.full(len(targets), positions.max() + 1, np.uint32)
        self._leaves[self._testing] = UNDER_WAY
        is_leaf = (targets < 0) & (targets != UNSURE)
        self._leaves[is_leaf] = positions[~targets[is_leaf]]
        self._plan = lru_cache(16)(self._make_plan)
        self._matrix_plan = lru_cache(16)(self._make_matrix_plan)

    def _test(self, number: int, cells: Cells, no: int, yes: int) -> tuple[int, ...]:
        """The axis, the band's edges, its first flag or 0, and the targets outside and inside."""
        axis = self.program.axes[number]
        end = axis.all[-1]
        if len(cells) == 2 and cells[0] == 0:
            return number, cells[1], end, 0, yes, no
        if len(cells) == 2:
            return number, *cells, 0, no, yes
        if cells[-1] == end:
            cells, no, yes = cells[1:-1] if cells[0] == 0 else (0, *cells[:-1]), yes, no
            return self._test(number, cells, no, yes)
        dense = cells[-1] - cells[0] <= _FLAGS_FOR_A_RUN * len(cells) // 2
        if isinstance(axis, LabelAxis) and dense and cells[-1] <= len(axis.labels):
            first = len(self._flag_list)
            for start, stop in runs(cells):
                self._flag_list += bytes(first + start - cells[0] - len(self._flag_list))
                self._flag_list += b"\1" * (stop - start)
            return number, cells[0], cells[-1], first, no, yes
        middle = len(cells) // 4 * 2
        halves = [self._test(number, half, no, yes) for half in (cells[:middle], cells[middle:])]
        self._tests += halves
        return number, cells[middle], end, 0, len(self._tests) - 2, len(self._tests) - 1

    def _make_plan(self, dtypes: tuple[np.dtype, ...], pitch: int) -> _Plan:
        program = self.program
        block = min(max(_KEYS_OF_A_BLOCK // max(pitch, len(dtypes)) // 8 * 8, 32), 256)
        feeds, steps = np.zeros(len(dtypes), FEED), np.zeros(len(self._child), STEP)
        steps["child"], steps["threshold"] = self._child, MISSING
        bands = np.zeros(len(steps), BAND)
        bands["flags"][self._testing], bands["mask"][self._testing] = self._flag, self._mask
        order = np.argsort(self._axis, kind="stable")
        groups = np.split(order, np.searchsorted(self._axis[order], program.tested[1:]))
        written = written_blanks(program.spec)
        parts_blanks = parts_values = len(self._flags) > 1
        for at, (number, dtype, own) in enumerate(
            zip(program.tested, dtypes, groups, strict=False)
        ):
            axis, own_steps = program.axes[number], self._testing[own]
            used = np.concatenate([[0, axis.size], self._start[own], self._stop[own]])
            edges, which = np.unique(used, return_inverse=True)
            keys = _thresholds(axis, edges.tolist(), dtype.name)[which]
            low, high = keys[2:].reshape(2, -1)
            start = number if pitch > 1 else at * block
            steps["threshold"][own_steps], steps["start"][own_steps] = low, start
            bands["width"][own_steps] = high.view(np.uint64) - low.view(np.uint64)
            lowest_stop = self._stop[own].min(initial=axis.all[-1])
            parts_blanks |= lowest_stop < axis.all[-1]
            parts_values |= lowest_stop < axis.size
            grid = steps_in_one(axis.type) if dtype.kind == "f" else 0
            blank = MISSING if axis.missing else LEAST - 1
            kind = _KINDS.index(dtype.name)
            new = len(axis.type.labels) or MISSING
            last = MISSING - (axis.name in written)
            feeds[at] = kind, 0, 0, 0, keys[0] + 1, keys[1], blank, grid, start, new, last
        needed = bands if parts_blanks else bands[:0], bands if parts_values else bands[:0]
        return _Plan(feeds, steps, needed, pitch, block)

    def _make_matrix_plan(self, dtype: np.dtype, width: int, strides: tuple[int, int]) -> _Plan:
        tested = self.program.tested
        packed = strides == (width * dtype.itemsize, dtype.itemsize)
        whole_rows = packed and 1 < width <= 6 * len(tested)
        plan = self._plan((dtype,) * len(tested), width if whole_rows else 1)
        feeds = plan.feeds.copy()
        feeds["address"] = np.multiply(tested, strides[1])
        feeds["stride"] = strides[0] // dtype.itemsize
        return plan._replace(feeds=feeds)

    def takes_whole(self, matrix: Array) -> bool:
        """Whether `run_matrix` can read this array where it lies."""
        return (
            self._all_numbers
            and matrix.ndim == 2
            and matrix.shape[1] == len(self.program.axes)
            and matrix.dtype in _MATRICES
            and _is_walkable(matrix)
        )

    def run_matrix(self, matrix: Array, answers: Array, out: Array, passed: Array | None) -> Walked:
        plan = self._matrix_plan(matrix.dtype, matrix.shape[1], matrix.strides)
        return self._run(plan, matrix.ctypes.data, answers, out, passed)

    def run(self, inputs: Inputs, answers: Array, out: Array, passed: Array | None) -> Walked:
        """Fill `out` with each row's row of `answers`. With `passed`, count the fallen."""
        columns = list(inputs.columns.values())
        # These lists keep alive what the kernel knows only by its address.
        values = [
            each.values if _is_walkable(each.values) else each.values.copy() for each in columns
        ]
        masks = [
            np.ascontiguousarray(each.missing)
            if each.missing is not None and each.values.dtype == np.int64
            else None
            for each in columns
        ]
        plan = self._plan(tuple(each.dtype for each in values), 1)
        feeds = plan.feeds.copy()
        feeds["address"] = [each.ctypes.data for each in values]
        feeds["stride"] = [each.strides[0] // each.itemsize for each in values]
        feeds["mask"] = [0 if each is None else each.ctypes.data for each in masks]
        doubts, fallen = self._run(plan._replace(feeds=feeds), 0, answers, out, passed)
        for column in columns:
            doubts += column.readings is not None
            if column.unreadable is not None:
                out[column.unreadable], doubts = answers[-1], doubts + 1
        return doubts, fallen

    def _run(
        self, plan: _Plan, base: int, answers: Array, out: Array, passed: Array | None
    ) -> Walked:
        feeds, steps, bands, pitch, block = plan
        shared = feeds, steps, *bands, self._flags, self._leaves, answers, out, base, pitch, block

        def walked(part: tuple[int, int]) -> Walked:
            if passed is None:
                return walk(*shared, *_NOT_COUNTING, *part), _NONE_FALLEN
            tally = np.zeros(1 + passed.shape[1], np.uint64)
            doubts, (rows, *words) = walk(*shared, passed, tally, *part), tally.tolist()
            if not rows:
                return doubts, _NONE_FALLEN
            tested = enumerate(self.program.tested)
            axes = (
                self.program.axes[axis] for at, axis in tested if words[at // 64] >> at % 64 & 1
            )
            return doubts, Fallen(rows, frozenset(axis.name for axis in axes))

        if len(out) < 2 * _ROWS_FOR_A_THREAD:
            with job(len(out) * (len(feeds) + len(steps).bit_length() + 4) * _SECONDS_A_STEP):
                return walked((0, len(out)))
        parts = parallel_map(walked, stretches(len(out), _ROWS_FOR_A_THREAD))
        doubts, fallen = zip(*parts, strict=True)
        return sum(doubts), reduce(Fallen.plus, fallen)


def _is_walkable(array: Array) -> bool:
    return array.flags.aligned and array.strides[0] % array.itemsize == 0
