"""Run the machine on columns of data, and turn what it leaves into values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import EXACT_IN_FLOAT, Column
from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.steps.exact import Exact
from rulec.geometry.steps.plan import Plan
from rulec.scoring.steps import machine
from rulec.scoring.steps.assembling import Assembly, ListKey
from rulec.scoring.steps.branching import SLOT
from rulec.spec.types import Kind
from rulec.support.collector import paused
from rulec.support.compiling import job
from rulec.support.threads import parallel_map, stretches

_CHUNK_CELLS = 2**17  # of data, copied for the machine at a time
_REGISTER_ROWS = 2**14  # registers times rows, in a block that fits the processor's cache
_WORK_A_THREAD = 2**18  # rows times instructions and trees, that repay waking one
_SECONDS_UNCOMPILED = 6e-6  # for an instruction or a tree, on one row
_FLOAT_NOISE = 1e-13  # Fractions could not make `1 - logistic(x)` any more accurate
_COARSE_PLACES = 6  # a result with no more places than this is always exactly on its tick


class Runner:
    """Gives the named steps as floats: one row of the result each, but a list may have several."""

    def __init__(self, plan: Plan, names: Sequence[str]) -> None:
        self._plan = plan
        with paused():
            self._assembly = made = Assembly(plan)
        self.labels, self.list_names = made.labels, made.lists.keys()
        self.types = {name: plan.policy.variables[name].type for name in names}
        self.rows: dict[str, slice] = {}
        self._results = 0
        floats = (it[1] for it in made.instructions if it[0] == machine.EXPONENTIAL)
        first_float = next(floats, math.inf)
        for name in names:
            first, type = self._results, self.types[name]
            on_grid = type.kind is not Kind.REAL and type.places <= _COARSE_PLACES
            keys = [key.register for key in made.lists.get(name, ())]
            for register in keys or [made.value(name)]:
                noise = _FLOAT_NOISE * (register.number > first_float)
                scale = 1 if keys else on_grid * 10**type.places
                made.instructions.append(
                    (machine.OUT, self._results, register.number, 0, scale, noise)
                )
                self._results += 1
            self.rows[name] = slice(first, self._results)
        trees = made.forest.trees[[tree for tree, _ in made.walked]]
        trees["first_part"] = [first for _, first in made.walked]
        self._code = (
            np.array(made.instructions, machine.INSTRUCTION),
            trees,
            made.forest.tests,
            np.array(made.slots, SLOT),
            np.array(made.parts, np.complex128),
            np.array(made.numbers, np.float64),
        )
        self._edges: dict[tuple[bool, ...], tuple[Array, Array]] = {}
        self._cell = np.uint16 if max(map(len, made.forest.edges)) < 2**16 else np.uint32
        worked = made.register_count - len(plan.needed)  # the rest hold only their values
        self._block = min(max(_REGISTER_ROWS // (worked + 1) // 64 * 64, 64), 1024)
        self._work = len(made.instructions) + len(trees)

    def run_matrix(self, matrix: Array, columns: list[int] | None) -> tuple[Array, Array, int]:
        """For a 2-D array of floats, of which `columns`, or else all, are the needed inputs."""

        def chunk(start: int, stop: int) -> Array:
            rows = matrix[start:stop]
            return np.array(
                rows if columns is None else rows.take(columns, 1), np.float64, order="C"
            )

        singles = (matrix.dtype == np.float32,) * len(self._plan.needed)
        return self._run(len(matrix), singles, chunk, by_rows=True)

    def run_columns(self, columns: Sequence[Column], count: int) -> tuple[Array, Array, int]:
        """The results, a mark on each row that is in doubt or refused, and how many have one."""

        def chunk(start: int, stop: int) -> Array:
            copied = np.empty((len(columns), stop - start))
            for to, column in zip(copied, columns, strict=True):
                _copy(to, column, slice(start, stop))
            return copied

        singles = tuple(column.values.dtype == np.float32 for column in columns)
        return self._run(count, singles, chunk, by_rows=False)

    def _run(
        self,
        count: int,
        singles: tuple[bool, ...],
        chunk: Callable[[int, int], Array],
        by_rows: bool,
    ) -> tuple[Array, Array, int]:
        if singles not in self._edges:
            self._edges[singles] = (
                np.array([*self._all_edges(singles)]),
                np.array(singles, np.bool_),
            )
        code = *self._code, *self._edges[singles]
        out, doubted = np.empty((self._results, count)), np.empty(count, np.uint8)
        block, registers = min(self._block, max(count, 1)), self._assembly.register_count
        size = max(_CHUNK_CELLS // (len(singles) + 1) // block, 1) * block

        def work(stretch: tuple[int, int]) -> int:
            cells, doubts = np.zeros((len(self._plan.axes), block), self._cell), 0
            for start in range(*stretch, size):
                stop = min(start + size, stretch[1])
                strides = (len(singles), 1) if by_rows else (1, stop - start)
                data = chunk(start, stop).ravel()
                doubts += machine.run(
                    *code, data, *strides, start, stop, registers, cells, out, doubted
                )
            return doubts

        if count * self._work < 2 * _WORK_A_THREAD:
            with job(count * self._work * _SECONDS_UNCOMPILED):
                return out, doubted, work((0, count))
        parts = stretches(count, max(_WORK_A_THREAD // self._work, block))
        return out, doubted, sum(parallel_map(work, parts))

    def _all_edges(self, singles: Sequence[bool]) -> Iterator[float]:
        is_single = dict(zip(self._plan.needed, singles, strict=True))
        for number in self._assembly.cut_axes:
            axis, edges = self._plan.axes[number], self._assembly.forest.edges[number]
            if isinstance(axis, LabelAxis):
                is_open = axis.other is not None
                yield from (1e300 if is_open and it == axis.size else it - 0.5 for it in edges)
                yield from [math.inf] * 2 * len(edges)
                continue
            assert isinstance(axis, NumberAxis)
            dtype: Any = "float32" if is_single.get(number) else "float64"
            yield from (axis.threshold(edge, dtype) for edge in edges)
            cuts = [None if number in is_single else axis.cut(edge) for edge in edges]
            yield from (float(cut.value) if cut else math.inf for cut in cuts)
            yield from (min(cut.value.as_integer_ratio()[1], 1e300) if cut else 1 for cut in cuts)

    def lists(self, name: str, keys: Array) -> tuple[Array, list[Exact]]:
        """Each row's position among the distinct lists, and those lists."""
        codes = np.zeros(keys.shape[1], np.int64)
        lists: list[Any] = [()]
        for key, values in zip(self._assembly.lists[name], keys, strict=True):
            size = math.prod(map(len, key.members))
            joint = codes * size + np.rint(values).astype(np.int64)
            if len(lists) * size > len(joint):
                found, codes = np.unique(joint, return_inverse=True)
            else:
                seen = np.bincount(joint) > 0
                found, codes = np.flatnonzero(seen), (np.cumsum(seen) - 1)[joint]
            lists = [(*lists[it // size], *_members(key, it % size)) for it in found.tolist()]
        return codes, lists


def _members(key: ListKey, number: int) -> Iterator[Exact]:
    for members in key.members:
        number, digit = divmod(number, len(members))
        if digit:
            yield members[digit]


def _copy(to: Array, column: Column, rows: slice) -> None:
    """A blank is NaN. What a float cannot hold is infinite, and so outside every type."""
    values = to[:] = column.values[rows]
    if values.dtype == np.int64 and max(to.max(), -to.min()) >= EXACT_IN_FLOAT:
        to[np.abs(to) >= EXACT_IN_FLOAT] = np.inf
    if column.missing is not None:
        np.putmask(to, column.missing[rows], np.nan)
    if column.unreadable is not None:
        np.putmask(to, column.unreadable[rows], np.inf)
