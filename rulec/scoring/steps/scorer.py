"""A Policy made ready to score: the machine answers what it is sure of, and Fractions the rest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.convert.columns import Column
from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.data.table import Table, read_table
from rulec.geometry.scales import scale_of
from rulec.geometry.steps.exact import Run, run
from rulec.geometry.steps.plan import plan_of
from rulec.scoring.rows.grids import steps_in_one
from rulec.scoring.rows.inputs import Inputs, value_of
from rulec.scoring.rows.refusals import EXAMPLES, no_answer
from rulec.scoring.steps.reasons import reason
from rulec.scoring.steps.results import Result, result_of
from rulec.scoring.steps.running import Runner
from rulec.spec.model import Spec, once
from rulec.spec.types import Value


@dataclass
class Scored:
    """The named steps of one table's rows. Those of a row with no answer mean nothing."""

    inputs: Inputs
    results: dict[str, Result]
    refused: Array
    _runs: dict[int, Run] = field(default_factory=dict)  # of refused rows that are in their types

    def reasons(self, rows: Array) -> list[str]:
        said = [reason(self._runs[row]) if row in self._runs else "" for row in rows.tolist()]
        for number, cells in self.inputs.cells(rows).items():
            for at in np.flatnonzero(cells < 0).tolist():
                fault = self.inputs.fault(number, rows[at], cells[at])
                said[at] += f"; {fault}" if said[at] else fault
        return said

    def examples(self) -> list[str]:
        rows, table = self.refused[:EXAMPLES], self.inputs.table
        source = f"{table.source}, " if table.source else ""
        reasons = zip(rows, self.reasons(rows), strict=True)
        return [f"{source}{table.place(row)}: {reason}" for row, reason in reasons]

    def require(self) -> dict[str, Result]:
        """The results, provided that every row has an answer."""
        if len(self.refused):
            raise no_answer(len(self.refused), len(self.inputs.table), self.examples())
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
            results = self.score(self.read(data, options), names).require()
        return {name: result.array() for name, result in results.items()}

    def _is_matrix(self, data: Any) -> bool:
        is_array = self._takes_floats and type(data) is np.ndarray and data.dtype.char in "fd"
        return is_array and data.shape[1:] == (len(self._columns),)

    def score(self, table: Table, names: Sequence[str]) -> Scored:
        """`names` are those of steps, or of inputs that are needed."""
        plan, runner = self.plan, self._runner(tuple(names))
        inputs = Inputs(plan.stages[0].trees[0], table, plan.needed)
        out, doubted, doubts = runner.run_columns([*inputs.columns.values()], len(table))
        rows = np.flatnonzero(doubted[: doubts and None])
        refused = np.zeros(len(rows), np.bool_)
        for cells in inputs.cells(rows).values() if doubts else ():
            refused |= cells < 0
        answered, faulty = {}, {}
        for at in np.flatnonzero(~refused).tolist():
            row = int(rows[at])
            done = run(plan, {it.name: _held(it, row) for it in inputs.columns.values()})
            if done.fault:
                refused[at], faulty[row] = True, done
            else:
                answered[row] = done.values
        out[:, rows] = 0
        results = {name: result_of(runner, name, out, answered) for name in names}
        return Scored(inputs, results, rows[refused], faulty)


def _held(column: Column, row: int) -> Value | Fraction | None:
    """A value that lies in its type, without the noise that a float may carry."""
    held = column.values[row]
    if held != held or (column.missing is not None and column.missing[row]):
        return None
    value: Any = value_of(column, held)
    if scale := steps_in_one(column.type):
        return Fraction(round(Fraction(value) * scale), scale)
    snapped: Value = scale_of(column.type).snap(value) if column.type.is_number else value
    return snapped


step_scorer_of = once(StepScorer)
