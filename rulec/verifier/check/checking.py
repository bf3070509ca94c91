"""Prove that every input gets exactly one answer, or show the input that does not."""

from __future__ import annotations

from rulec.geometry.steps.plan import plan_of
from rulec.language.locating import located
from rulec.spec.findings import Finding
from rulec.spec.model import Spec, decision_of
from rulec.spec.steps import Policy
from rulec.support.collector import paused
from rulec.verifier.check.inquiry import Inquiry
from rulec.verifier.check.report import Report
from rulec.verifier.check.walk import Walk


def check(spec: Spec, *, max_steps: int | None = None, strict: bool = False) -> Report:
    """Look for dead branches, gaps, overlaps and false claims. `strict` makes warnings errors."""
    with paused():
        if not isinstance(spec, Policy):
            return Walk(Inquiry(located(decision_of(spec)), max_steps, strict)).run()
        from rulec.verifier.check.policy.inquiry import PolicyInquiry
        from rulec.verifier.check.policy.walk import PolicyWalk

        return PolicyWalk(PolicyInquiry(plan_of(located(spec)), max_steps, strict)).run()


def check_blocks(policy: Policy, max_steps: int | None = None) -> list[Finding]:
    """What each block shows by itself, with no arithmetic and no claims. It proves nothing."""
    from rulec.verifier.check.policy.inquiry import BlockInquiry
    from rulec.verifier.check.policy.walk import BlockWalk

    with paused():
        return BlockWalk(BlockInquiry(plan_of(located(policy)), max_steps, False)).run().findings
