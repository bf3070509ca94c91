"""Steps that nothing needs."""

from __future__ import annotations

from rulec.spec.conditions import atoms
from rulec.spec.findings import Mark
from rulec.spec.model import Claim, Example, Require
from rulec.spec.printer import show_name
from rulec.spec.steps import plain_names
from rulec.verifier.check.inquiry import span_of
from rulec.verifier.check.policy.inquiry import BlockInquiry


def report_unused(inquiry: BlockInquiry) -> None:
    needed = {name for claim in inquiry.policy.claims for name in names_in_claim(claim)}
    for step in reversed(inquiry.policy.steps):
        if step.is_output or step.name in needed:
            needed.update(step.uses)
        else:
            inquiry.add(
                "unused",
                f"no output or claim needs {show_name(step.name)}",
                [Mark(span_of(step.variables[0]))],
                help=("use it, make it an `output`, or delete it",),
            )


def names_in_claim(claim: Claim) -> list[str]:
    if isinstance(claim, Example):
        return [name for name, _ in (*claim.inputs, *claim.outputs, *claim.lists)]
    if isinstance(claim, Require):
        return plain_names(
            it.name for side in (claim.condition, claim.outputs) for it in atoms(side)
        )
    where = (each.name for each in atoms(claim.where)) if claim.where else ()
    return plain_names([claim.output, claim.input, *where])
