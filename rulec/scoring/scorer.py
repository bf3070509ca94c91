"""A spec made ready to score: it finds each row's leaf, by the quickest way that suits."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array, Mask
from rulec.data.convert.columns import Column
from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.data.table import Table, read_table
from rulec.geometry.diagram import Diagram
from rulec.geometry.lowering import Program, lower
from rulec.scoring.compiled.forks import lower_forks
from rulec.scoring.compiled.walker import Walked, Walker
from rulec.scoring.outcomes import Outcomes
from rulec.scoring.rows.doubts import NO_DISPUTES, Disputes, disputes
from rulec.scoring.rows.fallen import Fallen, count_fallen, passed_over
from rulec.scoring.rows.inputs import Inputs
from rulec.scoring.rows.refusals import DISPUTED, UNSETTLED
from rulec.scoring.rows.routing import settle
from rulec.scoring.rows.verdicts import Verdicts
from rulec.spec.model import Decision, once
from rulec.spec.printer import is_stale
from rulec.support.compiling import if_compiled
from rulec.support.fork_lock import holding_off_forks

_WORTH_COMPILING = 200_000  # rows, in a job that scores just one table
_FEW_ROWS = 1_000  # which the kernel walks soon enough, even uncompiled
_SECONDS_A_LEAF, _SECONDS_A_ROW = 1e-4, 2e-6  # of `settle`


@dataclass
class Placement(Verdicts):
    """Where the rows of one table went."""

    leaves: Array  # each row's position in `spec.leaves`; negative if it has no answer
    several: Mask | None = None  # under `partial`, rows that may be in other leaves just as well
    disputes: Disputes = NO_DISPUTES  # the refused rows whose outcome hangs on a doubtful cell

    def reasons(self, rows: Array) -> list[str]:
        from rulec.scoring.rows.reasons import reasons

        rows = np.asarray(rows)
        plain = rows[self.leaves[rows] != DISPUTED]
        said = iter(reasons(self.inputs, plain, partial=self.several is not None))
        disputed, axes, readings = self.disputes
        return [
            self.inputs.doubt(axes[at], row, readings[at])
            if self.leaves[row] == DISPUTED
            else next(said)
            for row, at in zip(rows, disputed.searchsorted(rows), strict=True)
        ]

    def fallen(self) -> Fallen:
        spec = self.inputs.program.spec
        if (passed := _passed(spec)) is None:
            return Fallen()
        return count_fallen(spec, passed, self.inputs.columns.values(), self.leaves)

    def require(self) -> Array:
        """The leaves, provided that every row has one."""
        self.require_answers()
        return self.leaves


@once
def _passed(spec: Decision) -> Array | None:
    return passed_over(lower(spec)) if spec.catch_all else None


class Scorer:
    """A learned tree is looked up from its arrays, and its Program is made only when needed."""

    def __init__(self, spec: Decision) -> None:
        self._spec = spec
        self._lowered = lowered = lower_forks(spec)
        program = lowered.program if lowered else lower(spec)
        self.needed = [program.axes[number].name for number in program.tested]
        self.outcomes = Outcomes(spec, lowered)
        self._columns = [each.name for each in spec.inputs]
        self.optional = [each.name for each in spec.inputs if each.type.missing]
        self.places = np.arange(len(lowered.order if lowered else spec.leaves), dtype=np.int64)
        self._numbers = np.append(self.places, UNSETTLED)[:, None]
        self._packed: dict[int, tuple[Array, Array]] = {}

    @property
    @holding_off_forks
    def program(self) -> Program:
        return lower(self._spec)

    @cached_property
    def _positions(self) -> Array:
        """Of each node among the leaves."""
        positions = np.full(len(self._spec.nodes), -1)
        positions[list(self._spec.leaves)] = self.places
        return positions

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.program, Diagram(self.program), self._positions)

    @cached_property
    def _first_walker(self) -> Walker:
        lowered = self._lowered
        return Walker(lowered.program, lowered.tests, self.places) if lowered else self._walker

    def read(
        self, data: Any, options: ReadOptions = DEFAULT_OPTIONS, also: Iterable[str] = ()
    ) -> Table:
        """The data as a table with the tested inputs, and the columns in `also`."""
        return read_table(data, [*self.needed, *also], options, self._columns, self.optional)

    @holding_off_forks
    def place(
        self, table: Table, partial: bool = False, once: bool = False, shares: bool = False
    ) -> Placement:
        """`once` says that no more tables will follow, so a small one need not load the kernel.

        With `shares`, the readings of a doubtful cell must agree on the class shares as well.
        """
        compiled = not once or len(table) >= _WORTH_COMPILING or "_walker" in vars(self)
        return self._place(table, partial, compiled, shares)

    def _place(self, table: Table, partial: bool, compiled: bool, shares: bool) -> Placement:
        inputs = Inputs(self.program, table)
        leaves, several = self._leaves(inputs, len(table), compiled, partial)

        def outcomes(columns: dict[int, Column]) -> Array:
            count = len(next(iter(columns.values())))
            found, _ = self._leaves(inputs.read_as(columns), count, compiled, partial)
            return self.outcomes.kinds(shares).take(np.maximum(found, -1))

        if several is None:  # the kernel had no doubts
            return Placement(inputs, leaves[:0], leaves)
        disputed = disputes(inputs.columns, outcomes)
        leaves[disputed.rows] = DISPUTED
        refused = np.flatnonzero(leaves < 0)
        return Placement(inputs, refused, leaves, several if partial else None, disputed)

    def _leaves(
        self, inputs: Inputs, count: int, compiled: bool, partial: bool
    ) -> tuple[Array, Mask | None]:
        """Each row's leaf or cause and, unless the kernel settled all, those with several."""
        leaves = np.empty(count, np.int64)
        if not compiled:
            leaves.fill(UNSETTLED)
        elif not self._walk(self._walker, inputs, self._numbers, leaves[:, None], None)[0]:
            return leaves, None
        rows, several = np.flatnonzero(leaves < 0), np.zeros(count, np.bool_)
        cells = inputs.cells(rows)
        nodes, _ = settle(self.program, cells, len(rows))
        if partial:
            from rulec.scoring.rows.partial import settle_blanks

            several[rows] = settle_blanks(self.program, cells, nodes)
        leaves[rows] = np.where(nodes < 0, nodes, self._positions[np.maximum(nodes, 0)])
        return leaves, several

    def _walk(
        self, walker: Walker, inputs: Inputs, answers: Array, out: Array, passed: Array | None
    ) -> Walked:
        table, matrix = inputs.table, inputs.table.matrix
        plain = table.options.missing is None and table.names == self._columns
        if matrix is not None and plain and walker.takes_whole(matrix):
            return walker.run_matrix(matrix, answers, out, passed)
        return walker.run(inputs, answers, out, passed)

    @holding_off_forks
    def look_up(
        self,
        by_leaf: Array,
        data: Any,
        options: ReadOptions = DEFAULT_OPTIONS,
        report: bool = False,
    ) -> Array:
        """Each row's entry in one of the arrays of `outcomes`. Every row must have an answer.

        With `report`, say how many fell to `else`.
        """
        if by_leaf.dtype.kind not in "fi":
            return by_leaf.take(self.look_up(self.places, data, options, report))
        # The kernel writes numbers straight into the result.
        if id(by_leaf) not in self._packed:
            words = by_leaf.reshape(len(by_leaf), -1).view(np.int64)
            self._packed[id(by_leaf)] = by_leaf, np.pad(words, ((0, 1), (0, 0)))
        answers = self._packed[id(by_leaf)][1]
        walker, passed = self._first_walker, None
        if report:
            passed = self._lowered.passed if self._lowered else _passed(self._spec)
        if type(data) is np.ndarray and options is DEFAULT_OPTIONS and walker.takes_whole(data):
            walk = partial(walker.run_matrix, data)
        else:
            data = self.read(data, options)
            walk = partial(self._walk, walker, Inputs(walker.program, data))
        rows, count = len(data), len(self.places)
        out = np.empty((rows, answers.shape[1]), np.int64)
        if _FEW_ROWS + count < rows < _WORTH_COMPILING:
            seconds = count * _SECONDS_A_LEAF + rows * _SECONDS_A_ROW
            walked = if_compiled(partial(walk, answers, out, passed), seconds)
        else:
            walked = walk(answers, out, passed)
        if not walked or walked[0]:
            table = self.read(data, options)
            placement = self._place(table, False, bool(walked), shares=by_leaf.ndim > 1)
            leaves = placement.require()
            if report:
                placement.fallen().report(len(leaves))
            return by_leaf.take(leaves, axis=0)
        walked[1].report(rows)
        return (out[:, 0] if by_leaf.ndim == 1 else out).view(by_leaf.dtype)


scorer_of = once(holding_off_forks(Scorer))


@once
def warn_if_stale(spec: Decision) -> None:
    """Say, once for each spec, that its outcomes were estimated for other splits."""
    if is_stale(spec):
        logging.getLogger("rulec").warning(
            "warning[stale]: the splits were edited after the leaves were learned; "
            "`rulec refit` estimates them afresh"
        )
