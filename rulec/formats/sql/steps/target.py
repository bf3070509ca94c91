"""Tests on a Plan's axes. Inputs are tested as they lie in the table, and steps by their values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from decimal import Decimal

from rulec.data.options import ReadOptions
from rulec.formats.sql.labels import Spellings
from rulec.formats.sql.writing import Sql
from rulec.formats.write.policies import PlanInputs, exact_limit
from rulec.formats.write.targets import Limit, Phrase
from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.steps.plan import Plan
from rulec.spec.conditions import Operator


class StepSql(Sql):
    """`compared` writes a test of a step that is a number."""

    def __init__(
        self,
        plan: Plan,
        dialect: str,
        columns: Mapping[str, str],
        sources: Mapping[str, str] | None,
        options: ReadOptions,
        compared: Callable[[str, Operator, Decimal], str],
    ) -> None:
        super().__init__(PlanInputs(plan), dialect, columns, sources, options)
        self._inputs, self._compared = {each.name for each in plan.policy.inputs}, compared

    def tells_blanks(self, number: int) -> bool:
        return True  # a step may hand the value on

    def hold(self, name: str, column: str) -> None:
        """Say where a step is. It is NULL just when it is missing."""
        self._column[name], self._stored[name] = column, "integer"
        self._spellings[name] = Spellings([], [], [], [])

    def limit(self, axis: NumberAxis, edge: int) -> tuple[int | Decimal, bool]:
        return super().limit(axis, edge) if axis.name in self._inputs else exact_limit(axis, edge)

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Phrase:
        if axis.name in self._inputs or not isinstance(limit, Decimal):
            return super().compare(axis, operator, limit)
        return Phrase(self._compared(axis.name, operator, limit))

    def is_sound(self) -> str:
        """That every input lies in its type."""
        return self.conjunction(self.guards())

    def as_double(self, axis: NumberAxis) -> str:
        """A number input. A single-precision value stands for the decimal that it prints as."""
        dialect, column = self.dialect, self._column[axis.name]
        double = f"CAST({column} AS {dialect.double})"
        printed = dialect.as_single(column)
        if dialect.is_typed and "float32" in (axis.type.kind, self._stored.get(axis.name)):
            return printed
        if self._may_be_single(axis):
            return f"CASE WHEN {dialect.is_single(column)} THEN {printed} ELSE {double} END"
        return double

    def as_held(self, axis: Axis) -> str:
        """An input that is not a number, as a step would hold it."""
        column = self._column[axis.name]
        if axis.type.is_label:
            return self._as_text(axis)
        if isinstance(axis, NumberAxis):
            return self.dialect.day_of(column, drops_time=True)
        return f"CASE WHEN {column} THEN TRUE ELSE FALSE END"
