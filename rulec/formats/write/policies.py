"""What the writers of a spec with steps have in common."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal

from rulec.geometry.axes import NumberAxis
from rulec.geometry.regions import EVERYWHERE, Region
from rulec.geometry.steps.plan import Plan, Stage
from rulec.geometry.steps.trees import step_named


class PlanInputs:
    """A Plan as a Target sees it. `assume` is left to the writer, since it may compute."""

    def __init__(self, plan: Plan) -> None:
        self.axes, self.tested, self._plan = plan.axes, plan.needed, plan
        self.assumed: Region | None = EVERYWHERE

    @property
    def conditions(self) -> Iterator[Region | None]:
        trees = (tree for stage in self._plan.stages for tree in stage.trees)
        return (each for tree in trees for each in tree.conditions)


def results_of(plan: Plan, output: str | None) -> list[str]:
    """Every output, or the one step that `output` names."""
    if output is None:
        return [each.name for each in plan.policy.outputs]
    step_named(plan.policy, output)
    return [output]


def stages_for(plan: Plan, names: Iterable[str]) -> list[Stage]:
    """The stages that these steps need, in order."""
    wanted, stages = set(names), []
    for stage in reversed(plan.stages):
        if any(each.name in wanted for each in stage.step.variables):
            wanted.update(stage.step.uses)
            stages.append(stage)
    return stages[::-1]


def exact_limit(axis: NumberAxis, edge: int) -> tuple[Decimal, bool]:
    """The number at an edge of a step's axis, and whether it is below. A step has no noise."""
    _, high, _, is_closed = axis.interval(edge - 1, edge)
    assert isinstance(high, Decimal)
    return high, is_closed
