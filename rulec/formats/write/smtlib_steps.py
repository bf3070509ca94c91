"""The proof obligations of a spec with steps in SMT-LIB 2, on the terms that `check` uses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import quote

from rulec.formats.write.smtlib import question
from rulec.geometry.steps.plan import Plan, Stage, plan_of
from rulec.language.locating import located
from rulec.spec.model import ROOT, Keyword
from rulec.support.errors import FormatError
from rulec.verifier.check.inquiry import span_of
from rulec.verifier.steps.answers import wire
from rulec.verifier.steps.claims import refutation, scope_of
from rulec.verifier.steps.terms.smtlib import Script
from rulec.verifier.steps.terms.terms import Op, Term
from rulec.verifier.steps.wiring import Wiring

_HEADER = """\
; Each question below is announced with the answer that a sound spec gives.
; input.X is the input after any rounding, counted in its last decimal place; other.X is X on the
; second row of a pair; names are URL-quoted. Labels are numbered from 0, and dates from 0001-01-01.
; A test that the bounds of the inputs settle is already written as true or false.
(set-logic ALL)"""
_HAZARDS = (
    "every condition has a value",
    "every formula has a value",
    "some term applies",
    "the type holds",
)
_SYMBOL = re.compile(r"(?<=[ (])t\d+\b")


class _Obligation(NamedTuple):
    line: int
    what: str
    sound: Literal["sat", "unsat"]
    condition: Term


def write_smtlib(plan: Plan) -> str:
    wiring = wire(plan_of(located(plan.policy)))
    obligations = list(_obligations(wiring))
    names = {}
    for name, variables in wiring.inputs.variables.items():
        for variable, prefix in zip(variables, ("", "missing."), strict=False):
            names[variable] = f"{prefix}input.{quote(name, safe='')}"
            names[wiring.circuit.twin(variable)] = f"{prefix}other.{quote(name, safe='')}"
    conditions = [each.condition for each in obligations]
    script = Script(conditions, name_of=lambda term: names.get(term, f"t{term.number}"))

    def text(condition: Term) -> str:
        return (
            str(bool(condition.data)).lower()
            if condition.op is Op.CONSTANT
            else script.text[condition]
        )

    questions = [question(*each[:3], text(each.condition)) for each in obligations]
    _refuse_floats(script, questions)
    return "\n".join([_HEADER, *script.lines, *questions]) + "\n"


def _refuse_floats(script: Script, questions: list[str]) -> None:
    """A curve that is only compared with constants is gone by now; any other cannot be said."""
    used = {symbol for each in questions for symbol in _SYMBOL.findall(each)}
    for line in reversed(script.lines):
        defined, *symbols = _SYMBOL.findall(line) or [""]
        if defined in used:
            used.update(symbols)
    if any(script.text[each] in used for each in script.opaque):
        raise FormatError(
            "SMT-LIB has no exact `exp`, `ln`, `logistic` or `^`; rulec writes one only where it "
            "is compared with constants"
        )


def _obligations(wiring: Wiring) -> Iterator[_Obligation]:
    circuit, policy, assumed = wiring.circuit, wiring.plan.policy, wiring.assumed
    if policy.assumptions:
        yield _Obligation(
            span_of(policy.assumptions[0]).line, "some input is assumed", "sat", assumed
        )
    found: list[_Obligation] = []
    for stage, hazards in zip(wiring.plan.stages, wiring.hazards, strict=True):
        found += _branches(wiring, stage)
        for what, hazard in zip(_HAZARDS, hazards, strict=True):
            if hazard is not circuit.false:
                found.append(_Obligation(span_of(stage.step).line, what, "unsat", hazard))
    yield from (each._replace(condition=circuit.all([assumed, each.condition])) for each in found)
    for claim in policy.claims:
        refuted = refutation(wiring, claim, circuit.all([assumed, scope_of(wiring, claim)]))
        yield _Obligation(span_of(claim).line, "the claim holds", "unsat", refuted)


def _branches(wiring: Wiring, stage: Stage) -> Iterator[_Obligation]:
    circuit = wiring.circuit
    for tree in stage.trees if stage.step.trees else ():
        takes, nodes = {ROOT: circuit.true}, tree.spec.nodes
        for parent, block in tree.spec.blocks.items():
            earlier = circuit.false
            for node in block:
                line, holds = span_of(nodes[node]).line, wiring.region(tree.conditions[node])
                takes[node] = circuit.all([takes[parent], holds])
                if nodes[node].keyword is not Keyword.WHEN:
                    takes[node] = circuit.all([takes[node], circuit.negation(earlier)])
                elif node != block[0]:
                    yield _Obligation(
                        line, "no overlap", "unsat", circuit.all([takes[node], earlier])
                    )
                yield _Obligation(line, "the branch applies", "sat", takes[node])
                earlier = circuit.any([earlier, holds])
            if nodes[block[-1]].condition and not (stage.combine and parent == ROOT):
                gap = circuit.all([takes[parent], circuit.negation(earlier)])
                yield _Obligation(span_of(nodes[block[0]]).line, "no gap", "unsat", gap)
