"""One run of `check` on a Policy. `spec` and `program` are those of the tree in hand."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from rulec.geometry.lowering import Program
from rulec.geometry.regions import Box, Region, tested_axes
from rulec.geometry.steps.exact import Run, run
from rulec.geometry.steps.plan import Plan, Stage
from rulec.spec.findings import Datum, Mark
from rulec.spec.printer import show_name, show_type
from rulec.spec.types import Type
from rulec.support.errors import OutOfReachError
from rulec.verifier.check.inquiry import Evidence, Inquiry, span_of
from rulec.verifier.steps.answers import wire
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import TOO_LARGE_TO_SHOW, Term
from rulec.verifier.steps.witnesses import step_values, tidied


class BlockInquiry(Inquiry):
    """It knows no arithmetic, so it says only what holds whatever the steps come to."""

    def __init__(self, plan: Plan, max_steps: int | None, strict: bool) -> None:
        super().__init__(plan.stages[0].trees[0].spec, max_steps, strict, plan)
        self.plan, self.policy = plan, plan.policy
        self.stage = plan.stages[0]
        self.is_on_inputs = True  # whether nothing that is computed bears on the tree in hand

    def enter(self, stage: Stage, tree: Program) -> None:
        self.stage, self.program, self.spec = stage, tree, tree.spec
        self.is_on_inputs = self._assumes_plainly and self._are_inputs(tree.tested)

    @cached_property
    def _assumes_plainly(self) -> bool:
        return self.plan.assumed is None or self._are_inputs(tested_axes(self.plan.assumed))

    def _are_inputs(self, axes: Iterable[int]) -> bool:
        return max(axes, default=-1) < len(self.policy.inputs)

    def attains(self, region: Region) -> bool:
        return self._assumes_plainly and self._are_inputs(tested_axes(region))

    def evidence(self, region: Region, box: Box) -> Evidence:
        return Evidence(
            self.words(region), self.witnesses.pick(box) if self.attains(region) else {}
        )

    def declaration(self, name: str, type: Type) -> str | None:
        if name not in self.policy.variables:
            return None
        if (step := self.policy.step_of.get(name)) is None:
            return super().declaration(name, type)
        return f"{'output' if step.is_output else 'let'} {show_name(name)}: {show_type(type)}"


class PolicyInquiry(BlockInquiry):
    how_to_ease = "narrow the types of the inputs, or multiply fewer of them together"

    def __init__(self, plan: Plan, max_steps: int | None, strict: bool) -> None:
        super().__init__(plan, max_steps, strict)
        self.wiring = wire(plan)
        self.circuit = self.wiring.circuit
        self.prover = Prover(self.circuit, self.search)
        # That a row has an answer so far. A fault is looked for only there, so it is told once.
        self.answered = self.wiring.assumed
        # The same, for only the steps that this one needs. A branch is called dead only if none of
        # these rows takes it, for it is not to blame for a fault somewhere else.
        self.given = self.wiring.assumed

    def exclude(self, fault: Term) -> None:
        sound = self.circuit.negation(fault)
        self.answered = self.circuit.all([self.answered, sound])
        self.given = self.circuit.all([self.given, sound])

    def attains(self, region: Region) -> bool:
        if self.is_on_inputs and self.answered is self.wiring.assumed:
            return True
        return self.prover.is_attained(self.wiring.region(region), self.answered)

    def is_live(self, region: Region | None) -> bool:
        return self.prover.is_attained(self.wiring.region(region), self.given)

    def evidence(self, region: Region, box: Box) -> Evidence:
        inside = self.wiring.region(region)
        point = self.point(inside) or self.point(inside, among=self.given)
        assert point is not None
        row, scored = self.scored(point)
        return Evidence(self.words(region), row, steps=step_values(scored))

    def point(self, *conditions: Term, among: Term | None = None) -> Point | None:
        """A row that has an answer so far and meets these, as a person would choose it."""
        condition = self.circuit.all([*conditions, among or self.answered])
        row = self.prover.find(condition)
        return None if row is None else tidied(self.prover, row, condition)

    def scored(self, point: Point, also: Iterable[str] = ()) -> tuple[dict[str, Datum], Run]:
        """A row of the inputs that are needed or named, and what the scorer makes of it."""
        wanted = {*(self.axes[number].name for number in self.plan.needed), *also}
        names = (each.name for each in self.policy.inputs if each.name in wanted)
        row = self.wiring.inputs.row(point, names)
        scored = run(self.plan, row)
        confirm(not scored.fault or scored.fault.cause not in ("type", "assume"))
        return row, scored

    def leaf_mark(self, scored: Run, name: str, tree: int, label: str) -> list[Mark]:
        """The outcome that a row got in one tree of a step; none for a formula."""
        stage = self.plan.stage_of[name]
        leaf = scored.leaves[stage.step.name][tree]
        if leaf is None or not stage.step.trees:
            return []
        return [Mark(span_of(stage.trees[tree].spec.leaves[leaf]), label)]


def confirm(is_so: object) -> None:
    """No witness is shown that the scorer disagrees with, as it may on numbers beyond float64."""
    if not is_so:
        raise OutOfReachError(TOO_LARGE_TO_SHOW)
