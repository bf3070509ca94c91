"""A Policy made ready to score: the machine answers what it is sure of, and Fractions the rest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import Column
from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.data.table import Table, read_table
from rulec.geometry.scales import scale_of
from rulec.geometry.steps.exact import Run, run
from rulec.geometry.steps.plan import Plan, plan_of
from rulec.scoring.rows.doubts import NO_DISPUTES, Disputes, disputes
from rulec.scoring.rows.fallen import Fallen, strange, written_blanks
from rulec.scoring.rows.grids import steps_in_one
from rulec.scoring.rows.inputs import Inputs, value_of
from rulec.scoring.rows.verdicts import Verdicts
from rulec.scoring.steps.floats import REFUSED
from rulec.scoring.steps.reasons import reason
from rulec.scoring.steps.results import Result, result_of
from rulec.scoring.steps.running import Runner
from rulec.spec.model import Spec, once
from rulec.spec.steps import Policy
from rulec.spec.types import Value
from rulec.support.fork_lock import holding_off_forks


@dataclass
class Scored(Verdicts):
    """The named steps of one table's rows. Those of a row with no answer mean nothing."""

    results: dict[str, Result]
    plan: Plan
    faulty: Array  # the refused rows that lie in their types
    disputes: Disputes = NO_DISPUTES

    def reasons(self, rows: Array) -> list[str]:
        said = [""] * len(rows)
        for at in np.flatnonzero(np.isin(rows, self.faulty)).tolist():
            said[at] = reason(_exactly(self.plan, self.inputs, rows[at]))
        for number, cells in self.inputs.cells(rows).items():
            for at in np.flatnonzero(cells < 0).tolist():
                fault = self.inputs.fault(number, rows[at], cells[at])
                said[at] += f"; {fault}" if said[at] else fault
        disputed, axes, readings = self.disputes
        for at, which in zip(*np.intersect1d(rows, disputed, return_indices=True)[1:], strict=True):
            said[at] = self.inputs.doubt(axes[which], rows[at], readings[which])
        return said

    def fallen(self) -> Fallen:
        if not _counts_blanks(self.plan.policy):
            return Fallen()
        written, columns = written_blanks(self.plan.policy), self.inputs.columns.values()
        found = {each.name: strange(each, each.name in written) for each in columns}
        rows = np.count_nonzero(np.logical_or.reduce([*found.values()]))
        return Fallen(int(rows), frozenset(name for name in found if found[name].any()), False)

    def require(self) -> dict[str, Result]:
        """The results, provided that every row has an answer."""
        self.require_answers()
        return self.results


class StepScorer:
    def __init__(self, spec: Spec) -> None:
        self.plan = plan = plan_of(spec)
        inputs = plan.policy.inputs
        self.needed = [inputs[number].name for number in plan.needed]
        self.optional = [each.name for each in inputs if each.type.missing]
        self.outputs = tuple(each.name for each in spec.outputs)
        self.steps = tuple(plan.policy.step_of)
        self._columns = [each.name for each in inputs]
        self._takes_floats = all(inputs[number].type.is_number for number in plan.needed)
        self._runners: dict[tuple[str, ...], Runner] = {}

    def read(
        self, data: Any, options: ReadOptions = DEFAULT_OPTIONS, also: Iterable[str] = ()
    ) -> Table:
        """The data as a table with the needed inputs, and the columns in `also`."""
        return read_table(data, [*self.needed, *also], options, self._columns, self.optional)

    def _runner(self, names: tuple[str, ...]) -> Runner:
        if names not in self._runners:
            self._runners[names] = Runner(self.plan, names)
        return self._runners[names]

    def arrays(
        self, data: Any, names: tuple[str, ...], options: ReadOptions = DEFAULT_OPTIONS
    ) -> dict[str, Array]:
        """These steps of each row. Every row must have an answer."""
        results = None
        if options is DEFAULT_OPTIONS and self._is_matrix(data):
            runner, needed = self._runner(names), self.plan.needed
            out, _, doubts = runner.run_matrix(
                data, needed if len(needed) < data.shape[1] else None
            )
            if not doubts:
                results = {name: result_of(runner, name, out, {}) for name in names}
        if results is None:
            scored = self.score(self.read(data, options), names)
            results = scored.require()
            scored.fallen().report(len(scored.inputs.table))
        return {name: result.array() for name, result in results.items()}

    def _is_matrix(self, data: Any) -> bool:
        is_array = self._takes_floats and type(data) is np.ndarray and data.dtype.char in "fd"
        if not (is_array and data.shape[1:] == (len(self._columns),)):
            return False
        return not (_counts_blanks(self.plan.policy) and np.isnan(data).any())  # those are counted

    @holding_off_forks
    def score(self, table: Table, names: Sequence[str]) -> Scored:
        """`names` are those of steps, or of inputs that are needed."""
        runner = self._runner(tuple(names))
        inputs = Inputs(self.plan.stages[0].trees[0], table, self.plan.needed)
        scored = self._score(runner, inputs, len(table))
        kinds: dict[object, int] = {}

        def outcomes(columns: dict[int, Column]) -> Array:
            count = len(next(iter(columns.values())))
            read = self._score(runner, inputs.read_as(columns), count)
            rows = zip(*(each.keys() for each in read.results.values()), strict=True)
            found = np.array([kinds.setdefault(each, len(kinds)) for each in rows])
            found[read.refused] = -1
            return found

        scored.disputes = disputes(inputs.columns, outcomes)
        if len(scored.disputes.rows):
            scored.refused = np.union1d(scored.refused, scored.disputes.rows)
        return scored

    def _score(self, runner: Runner, inputs: Inputs, count: int) -> Scored:
        out, marks, doubts = runner.run_columns([*inputs.columns.values()], count)
        rows = np.flatnonzero(marks if doubts else marks[:0])
        outside, faulty = np.zeros(len(rows), np.bool_), marks[rows] >= REFUSED
        for cells in inputs.cells(rows).values() if doubts else ():
            outside |= cells < 0
        answered = {}
        for at in np.flatnonzero(~(outside | faulty)).tolist():
            row = int(rows[at])
            done = _exactly(self.plan, inputs, row)
            if done.fault:
                faulty[at] = True
            else:
                answered[row] = {name: done.values[name] for name in runner.rows}
        out[:, rows] = 0
        results = {name: result_of(runner, name, out, answered) for name in runner.rows}
        return Scored(inputs, rows[outside | faulty], results, self.plan, rows[faulty & ~outside])


def _exactly(plan: Plan, inputs: Inputs, row: int) -> Run:
    return run(plan, {column.name: held_value(column, row) for column in inputs.columns.values()})


def _counts_blanks(policy: Policy) -> bool:
    """An imported ensemble has a branch for every blank, so a blank is no news there."""
    return bool(policy.catch_all and policy.learned)


def held_value(column: Column, row: int) -> Value | Fraction | None:
    """A value that lies in its type, without the noise that a float may carry."""
    held = column.values[row]
    if held != held or (column.missing is not None and column.missing[row]):
        return None
    value: Any = value_of(column, held)
    if scale := steps_in_one(column.type):
        return Fraction(round(Fraction(value) * scale), scale)
    snapped: Value = scale_of(column.type).snap(value) if column.type.is_number else value
    return snapped


step_scorer_of = holding_off_forks(once(StepScorer))
