"""A spec made ready to score: it finds each row's leaf, by the quickest way that suits."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rulec.data.convert.cells import Array, Mask
from rulec.data.convert.columns import Column
from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.data.table import Table, read_table
from rulec.geometry.lowering import lower
from rulec.scoring.outcomes import Outcomes
from rulec.scoring.rows.doubts import NO_DISPUTES, Disputes, disputes
from rulec.scoring.rows.fallen import Fallen, count_fallen, passed_over
from rulec.scoring.rows.inputs import Inputs
from rulec.scoring.rows.refusals import DISPUTED, UNSETTLED
from rulec.scoring.rows.routing import settle
from rulec.scoring.rows.verdicts import Verdicts
from rulec.spec.model import Decision, once
from rulec.spec.printer import is_stale
from rulec.support.fork_lock import holding_off_forks

if TYPE_CHECKING:
    from rulec.scoring.compiled.walker import Walked, Walker

_WORTH_COMPILING = 200_000  # rows, in a job that scores just one table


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
    def __init__(self, spec: Decision) -> None:
        self.program = program = lower(spec)
        self.needed = [program.axes[number].name for number in program.tested]
        self.outcomes = Outcomes(spec)
        self._columns = [each.name for each in spec.inputs]
        self.optional = [each.name for each in spec.inputs if each.type.missing]
        self.positions = np.full(len(spec.nodes), -1)  # of each node among the leaves
        self._places = np.arange(len(spec.leaves), dtype=np.int64)
        self.positions[list(spec.leaves)] = self._places
        self._numbers = np.append(self._places, UNSETTLED)[:, None]
        self._packed: dict[int, tuple[Array, Array]] = {}

    @cached_property
    def _walker(self) -> Walker:
        from rulec.scoring.compiled.walker import Walker

        return Walker(self.program, self.positions)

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
        inputs = Inputs(self.program, table)
        compiled = not once or len(table) >= _WORTH_COMPILING or "_walker" in vars(self)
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
        elif not self._walk(inputs, self._numbers, leaves[:, None], None)[0]:
            return leaves, None
        rows, several = np.flatnonzero(leaves < 0), np.zeros(count, np.bool_)
        cells = inputs.cells(rows)
        nodes, _ = settle(self.program, cells, len(rows))
        if partial:
            from rulec.scoring.rows.partial import settle_blanks

            several[rows] = settle_blanks(self.program, cells, nodes)
        leaves[rows] = np.where(nodes < 0, nodes, self.positions[np.maximum(nodes, 0)])
        return leaves, several

    def _walk(self, inputs: Inputs, answers: Array, out: Array, passed: Array | None) -> Walked:
        table, matrix = inputs.table, inputs.table.matrix
        plain = table.options.missing is None and table.names == self._columns
        if matrix is not None and plain and self._walker.takes_whole(matrix):
            return self._walker.run_matrix(matrix, answers, out, passed)
        return self._walker.run(inputs, answers, out, passed)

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
            return by_leaf.take(self.look_up(self._places, data, options, report))
        # The kernel writes numbers straight into the result.
        if id(by_leaf) not in self._packed:
            words = by_leaf.reshape(len(by_leaf), -1).view(np.int64)
            self._packed[id(by_leaf)] = by_leaf, np.pad(words, ((0, 1), (0, 0)))
        answers = self._packed[id(by_leaf)][1]
        passed = _passed(self.program.spec) if report else None
        bare = type(data) is np.ndarray and options is DEFAULT_OPTIONS
        if bare and self._walker.takes_whole(data):
            out = np.empty((len(data), answers.shape[1]), np.int64)
            doubts, fallen = self._walker.run_matrix(data, answers, out, passed)
        else:
            data = self.read(data, options)
            out = np.empty((len(data), answers.shape[1]), np.int64)
            doubts, fallen = self._walk(Inputs(self.program, data), answers, out, passed)
        if doubts:
            placement = self.place(self.read(data, options), shares=by_leaf.ndim > 1)
            leaves = placement.require()
            if report:
                placement.fallen().report(len(leaves))
            return by_leaf.take(leaves, axis=0)
        fallen.report(len(out))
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
