"""Claims about any input or step: proved over all inputs that have an answer, or refuted."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from rulec.geometry.steps.exact import Exact, Run, exact, show_exact
from rulec.spec.conditions import Condition, atoms
from rulec.spec.findings import Mark
from rulec.spec.model import Claim, Example, Independent, Monotone, Require
from rulec.spec.printer import show_name
from rulec.spec.steps import plain_names
from rulec.support.prose import listed
from rulec.verifier.check.inquiry import MARKS_SHOWN, Evidence, brief, span_of
from rulec.verifier.check.policy.inquiry import PolicyInquiry, confirm
from rulec.verifier.check.policy.unused import names_in_claim
from rulec.verifier.steps.claims import condition_of, refutation, rising, scope_of, stated
from rulec.verifier.steps.comparing import narrowed, other_row
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import Number, Term, admits
from rulec.verifier.steps.witnesses import step_values, tidied


def check_claim(inquiry: PolicyInquiry, claim: Claim) -> bool:
    """Whether the claim is proved; if not, a finding says why, here or at an earlier fault."""
    if isinstance(claim, Example):
        return _example(inquiry, claim)
    scope = scope_of(inquiry.wiring, claim)
    is_defined = _is_defined(inquiry, claim, condition_of(claim), inquiry.circuit.true)
    if not (is_defined and _says_something(inquiry, claim, scope)):
        return False
    among = inquiry.circuit.all([scope, inquiry.answered])
    if isinstance(claim, Require):
        return _is_defined(inquiry, claim, claim.outputs, scope) and _require(inquiry, claim, among)
    if isinstance(claim, Monotone):
        return _monotone(inquiry, claim, among)
    return _independent(inquiry, claim, among)


def _says_something(inquiry: PolicyInquiry, claim: Claim, scope: Term) -> bool:
    if inquiry.prover.is_attained(scope, inquiry.answered):
        return True
    if not inquiry.prover.is_attained(scope, inquiry.wiring.assumed):  # else a fault is to blame
        inquiry.add(
            "vacuous",
            "no input meets this claim, so it says nothing",
            [Mark(span_of(claim))],
            notes=("its condition contradicts itself, the types, the steps or `assume`",),
        )
    return False


def _witness(inquiry: PolicyInquiry, claim: Claim, point: Point) -> tuple[Evidence, Run]:
    row, scored = inquiry.scored(point, names_in_claim(claim))
    confirm(not scored.fault)
    return Evidence("", row, steps=step_values(scored)), scored


def _is_defined(inquiry: PolicyInquiry, claim: Claim, condition: Condition, scope: Term) -> bool:
    undefined = inquiry.plan.undefined(condition)
    if undefined is None or not (point := inquiry.point(scope, inquiry.wiring.region(undefined))):
        return True
    inquiry.add(
        "undefined",
        "a formula in this claim has no value for some inputs",
        [Mark(span_of(condition))],
        evidence=_witness(inquiry, claim, point)[0],
        help=("narrow the claim, so that it leaves these inputs out",),
    )
    return False


def _example(inquiry: PolicyInquiry, claim: Example) -> bool:
    circuit, wiring = inquiry.circuit, inquiry.wiring
    pinned: dict[Term, Number] = {}
    for name, value in stated(wiring, claim):
        number = None if value is None else wiring.inputs.number(value, wiring.types[name])
        own = zip(wiring.inputs.variables.get(name, ()), (number, int(value is None)), strict=False)
        pinned |= {it: held for it, held in own if held is not None and admits(it, held)}
    among = circuit.all([scope_of(wiring, claim), inquiry.answered])
    # With the stated inputs put in, a whole row needs no search.
    constants = {variable: circuit.constant(value) for variable, value in pinned.items()}
    met, broken = circuit.replaced([among, refutation(wiring, claim, among)], constants)
    if not inquiry.prover.is_attained(met):
        return _says_something(inquiry, claim, scope_of(wiring, claim))
    if (row := inquiry.prover.find(broken)) is None:
        return True
    point = tidied(inquiry.prover, row | pinned, broken, pinned)
    evidence, scored = _witness(inquiry, claim, point)
    names = [name for name, value in claim.outputs if scored.values[name] != exact(value)]
    names += (name for name, its in claim.lists if scored.values[name] != tuple(map(exact, its)))
    confirm(names)
    advice = "correct the steps or the example"
    if len(evidence.witness) > len(claim.inputs):
        advice += "; an example speaks for every value of the inputs that it leaves out"
    inquiry.add(
        "example",
        brief(f"this example gets {_values(scored, names)}", "this example gets other values"),
        [Mark(span_of(claim)), *_outcomes(inquiry, scored, names)],
        evidence=evidence,
        help=(advice,),
    )
    return False


def _require(inquiry: PolicyInquiry, claim: Require, among: Term) -> bool:
    required = inquiry.plan.region(claim.outputs)
    if not (point := inquiry.point(refutation(inquiry.wiring, claim, among))):
        return True
    evidence, scored = _witness(inquiry, claim, point)
    confirm(scored.holds(inquiry.plan.region(claim.condition)) and not scored.holds(required))
    asked, broken = (
        plain_names(each.name for each in atoms(side)) for side in (claim.condition, claim.outputs)
    )
    against = brief(inquiry.show(claim.outputs), "this claim")
    both = list(dict.fromkeys([*asked, *broken]))
    inquiry.add(
        "require",
        brief(
            f"an input gets {_values(scored, both)}, against {against}",
            f"an input gets {_values(scored, broken)}, against this claim",
            "an input breaks this claim",
        ),
        [Mark(span_of(claim)), *_outcomes(inquiry, scored, both)],
        evidence=evidence,
        help=("correct the steps, or narrow the claim",),
    )
    return False


def _values(scored: Run, names: list[str]) -> str:
    return listed([f"{show_name(name)} = {show_exact(scored.values[name])}" for name in names])


def _outcomes(inquiry: PolicyInquiry, scored: Run, names: list[str]) -> Iterator[Mark]:
    for name in names[:MARKS_SHOWN]:
        if (stage := inquiry.plan.stage_of.get(name)) and not stage.combine:
            yield from inquiry.leaf_mark(scored, name, 0, f"its {show_name(name)} comes from here")


def _monotone(inquiry: PolicyInquiry, claim: Monotone, among: Term) -> bool:
    circuit, (value, variable, where) = inquiry.circuit, rising(inquiry.wiring, claim, among)
    if (row := inquiry.prover.find_fall(value, variable, where)) is None:
        return True
    row = narrowed(circuit, row, value, variable, where)
    kept = [variable, circuit.twin(variable)] if variable.grid else []
    point = tidied(inquiry.prover, row, refutation(inquiry.wiring, claim, among), kept)
    way = "falls" if claim.increasing else "rises"
    _report_pair(inquiry, claim, point, [variable], f"{way} from {{}} to {{}} as {{}} rises")
    return False


def _independent(inquiry: PolicyInquiry, claim: Independent, among: Term) -> bool:
    if not (point := inquiry.point(refutation(inquiry.wiring, claim, among))):
        return True
    moving = inquiry.wiring.inputs.variables[claim.input]
    _report_pair(inquiry, claim, point, moving, "goes from {} to {} when only {} changes")
    return False


def _report_pair(
    inquiry: PolicyInquiry,
    claim: Monotone | Independent,
    point: Point,
    moving: list[Term],
    how: str,
) -> None:
    points = point, other_row(inquiry.circuit, point, moving)
    (first, before), (second, after) = (_witness(inquiry, claim, each) for each in points)
    ends: list[Exact] = [each.values[claim.output] for each in (before, after)]
    confirm(ends[0] != ends[1])
    output, input = show_name(claim.output), show_name(claim.input)
    places = [f"at {input} = {show_exact(each.values[claim.input])}" for each in (before, after)]
    turns = (
        (stage.step.name, tree)
        for stage in inquiry.plan.stages
        for tree in range(len(stage.trees))
        if before.leaves[stage.step.name][tree] != after.leaves[stage.step.name][tree]
    )
    marks = [
        mark
        for name, tree in islice(turns, MARKS_SHOWN // 2)
        for scored, place in zip((before, after), places, strict=True)
        for mark in inquiry.leaf_mark(scored, name, tree, place)
    ]
    inquiry.add(
        "monotone" if isinstance(claim, Monotone) else "independent",
        f"{output} {how.format(*map(show_exact, ends), input)}",
        [Mark(span_of(claim)), *marks],
        evidence=first._replace(other_witness=second.witness, other_steps=second.steps),
        help=("correct the steps, or narrow the claim with `where`",),
    )
