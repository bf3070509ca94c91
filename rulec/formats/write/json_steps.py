"""A spec with steps as JSON. docs/exporting.md has the format."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from rulec.formats.write.json_tree import Json, Tests, demands, document, nodes_of, variable
from rulec.formats.write.policies import PlanInputs, exact_limit, results_of, stages_for
from rulec.formats.write.targets import Limit
from rulec.geometry.axes import NumberAxis
from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, tested_axes
from rulec.geometry.steps.plan import Plan, Stage, formula_of
from rulec.spec.computed import Computed, Holds
from rulec.spec.conditions import Operator
from rulec.spec.formulas import Operation, fold
from rulec.spec.model import ROOT
from rulec.spec.types import Type, Value

VERSION = 2


def write_json(plan: Plan, *, output: str | None = None) -> str:
    names, tests = results_of(plan, output), _StepTests(plan)
    stages, asked = stages_for(plan, names), demands(tests)
    used = {number for stage in stages for number in stage.tested}
    if plan.assumed is not None and plan.assumed != EVERYWHERE:
        used |= tested_axes(plan.assumed)
        asked.append(
            {"test": tests.regions([plan.assumed]), "reason": "the row goes against `assume`"}
        )
    lists = {
        "inputs": [_typed(each.name, each.type) for each in plan.policy.inputs],
        "outputs": [variable(name, plan.policy.variables[name].type) for name in names],
        "computed": [_in_place(plan, at) for at in sorted(used) if at in tests.computed],
        "demands": asked,
        "steps": [_step(stage, tests) for stage in stages],
    }
    return document(VERSION, {}, lists)


def _typed(name: str, type: Type) -> Json:
    known = {"places": type.places or None, "rounding": type.rounding}
    return variable(name, type) | {key: it for key, it in known.items() if it is not None}


def _in_place(plan: Plan, number: int) -> Json:
    name = plan.axes[number].name
    assert isinstance(name, Computed)
    formula = _formula(name)
    return {
        "name": name,
        "formula": formula if number in plan.computed else {"op": "fails", "of": [formula]},
    }


def _step(stage: Stage, tests: Tests) -> Json:
    variables = stage.step.variables

    def tree(program: Program) -> Json:
        outcomes = {
            node: {
                it.name: _formula(value) for it, value in zip(variables, leaf.values, strict=True)
            }
            for node, leaf in program.spec.leaves.items()
        }
        return {"branches": program.spec.blocks[ROOT], "nodes": nodes_of(program, tests, outcomes)}

    return {
        "gives": [_typed(each.name, each.type) for each in variables],
        "combine": stage.combine and stage.combine.removesuffix(" of"),
        "trees": [*map(tree, stage.trees)],
    }


def _formula(value: Value | None) -> Json:
    if not isinstance(value, Computed):
        return _number(value) if isinstance(value, Decimal) else {"op": "value", "value": value}
    if formula := formula_of(value):
        return fold(formula, _number, lambda name: {"op": "name", "name": name}, _applied)
    what, members = value.computation, {"op": "name", "name": value.names[0]}
    if isinstance(what, Holds):
        return {"op": "holds", "of": [members, _formula(what.value)]}
    return {"op": "empty", "of": [members]}


def _number(value: Decimal) -> Json:
    return {"op": "number", "value": str(value)}  # as text, which no reader rounds


def _applied(operation: Operation, arguments: Sequence[Json]) -> Json:
    """A long sum or product is one list, so that it is not deep."""
    first, *rest = arguments
    if operation is Operation.SUBTRACT:
        operation, rest = Operation.ADD, [{"op": Operation.NEGATE, "of": rest}]
    if operation in (Operation.ADD, Operation.MULTIPLY) and first["op"] == operation:
        first["of"] += rest
        return first
    return {"op": operation, "of": [first, *rest]}


class _StepTests(Tests):
    """A value that a condition computes goes by its text. `input` would take it for a column."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(PlanInputs(plan))
        self._inputs = {each.name for each in plan.policy.inputs}
        self.computed = {*plan.computed, *plan.flags.values()}

    def subject(self, name: str) -> Json:
        key = (
            "computed"
            if isinstance(name, Computed)
            else "input"
            if name in self._inputs
            else "step"
        )
        return {key: name}

    def limit(self, axis: NumberAxis, edge: int) -> tuple[int | Decimal, bool]:
        return super().limit(axis, edge) if axis.name in self._inputs else exact_limit(axis, edge)

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Json:
        test = super().compare(axis, operator, limit)
        return test if axis.name in self._inputs else test | {"value": str(limit)}
