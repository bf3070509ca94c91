"""Go through the steps in order, setting aside at each the inputs that it fails."""

from __future__ import annotations

from collections.abc import Iterator

from rulec.geometry.paths import Block
from rulec.geometry.regions import Region
from rulec.geometry.steps.plan import Stage
from rulec.spec.findings import Mark
from rulec.spec.model import ROOT, Claim
from rulec.support.errors import UndecidedError
from rulec.verifier.check.dead import report_dead
from rulec.verifier.check.gaps import report_gaps
from rulec.verifier.check.inquiry import span_of
from rulec.verifier.check.policy.claims import check_claim
from rulec.verifier.check.policy.dead import report_no_assumed_input, report_unattained
from rulec.verifier.check.policy.hazards import report_hazard
from rulec.verifier.check.policy.inquiry import BlockInquiry, PolicyInquiry
from rulec.verifier.check.policy.unused import report_unused
from rulec.verifier.check.walk import Walk
from rulec.verifier.steps.terms.terms import Term
from rulec.verifier.steps.wiring import Hazards


class BlockWalk(Walk):
    """Each block on its own axes, which is quick enough for every keystroke."""

    inquiry: BlockInquiry

    def prove(self) -> None:
        report_unused(self.inquiry)
        for stage in self.inquiry.plan.stages:
            self._trees(stage)

    def _trees(self, stage: Stage) -> None:
        inquiry = self.inquiry
        if stage.step.trees and (assumed := inquiry.plan.assumed) is not None:
            for tree in stage.trees:
                inquiry.enter(stage, tree)
                self.tree(assumed)

    def gaps(self, block: Block) -> None:
        if not (block.parent == ROOT and self.inquiry.stage.combine):
            report_gaps(self.inquiry, block)


class PolicyWalk(BlockWalk):
    inquiry: PolicyInquiry

    def prove(self) -> None:
        inquiry, policy, wiring = self.inquiry, self.inquiry.policy, self.inquiry.wiring
        report_unused(inquiry)
        if policy.assumptions:
            self.at = Mark(span_of(policy.assumptions[0]), "while testing the assumptions")
            if not inquiry.prover.is_attained(wiring.assumed):
                report_no_assumed_input(inquiry)
                return
        has_value: dict[str, Term] = {}
        for stage, hazards in zip(inquiry.plan.stages, wiring.hazards, strict=True):
            needed = (has_value[name] for name in stage.step.uses if name in has_value)
            inquiry.given = inquiry.circuit.all([wiring.assumed, *needed])
            self._step(stage, hazards)
            if inquiry.given is not wiring.assumed:
                has_value |= {each.name: inquiry.given for each in stage.step.variables}
        for claim in policy.claims:
            self._claim(claim, is_last=claim is policy.claims[-1])

    def _claim(self, claim: Claim, is_last: bool) -> None:
        """A claim that is too hard leaves a little of the work for those after it."""
        search = self.inquiry.search
        limit, left = search.max_steps, search.max_steps - search.steps
        self.at = Mark(span_of(claim), "while proving this claim")
        search.max_steps -= 0 if is_last else left // 5
        try:
            self.proved += [claim] * check_claim(self.inquiry, claim)
        except UndecidedError as error:
            search.max_steps = limit
            search.spend(0)  # raises again if nothing is left
            self.give_up(error, "this claim is neither proved nor refuted")
        search.max_steps = limit

    def _step(self, stage: Stage, hazards: Hazards) -> None:
        inquiry, entering = self.inquiry, self.inquiry.given
        self._hazard(stage, hazards.undefined_test)
        defined, inquiry.given = inquiry.given, entering  # one term's fault kills no other's branch
        if entering is inquiry.wiring.assumed or inquiry.prover.is_attained(entering):
            self._trees(stage)
        inquiry.given = defined
        if inquiry.faults:
            inquiry.exclude(
                inquiry.circuit.any(inquiry.wiring.region(it) for _, it in inquiry.faults)
            )
            inquiry.faults.clear()
        for hazard in hazards[1:]:
            self._hazard(stage, hazard)

    def _hazard(self, stage: Stage, hazard: Term) -> None:
        inquiry = self.inquiry
        if hazard is not inquiry.circuit.false:
            self.at = Mark(span_of(stage.step.variables[0]), "while proving that this has a value")
            if point := inquiry.point(hazard):
                report_hazard(inquiry, stage, point)
                inquiry.exclude(hazard)

    def reached(self, block: Block) -> Iterator[tuple[int, Region]]:
        inquiry = self.inquiry
        return (it for it in block.reached() if inquiry.is_on_inputs or inquiry.is_live(it[1]))

    def dead(self, block: Block, position: int) -> None:
        if self.inquiry.is_on_inputs or not report_unattained(self.inquiry, block, position):
            report_dead(self.inquiry, block, position)
