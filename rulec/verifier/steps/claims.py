"""What would refute a claim, as terms."""

from __future__ import annotations

from fractions import Fraction

from rulec.geometry.scales import scale_of
from rulec.spec.conditions import Condition, Constant
from rulec.spec.model import Claim, Example, Independent, Monotone, Require
from rulec.spec.types import Value
from rulec.verifier.steps.comparing import differs, falls, on_both_rows
from rulec.verifier.steps.terms.terms import Term
from rulec.verifier.steps.wiring import Member, Wiring


def condition_of(claim: Require | Monotone | Independent) -> Condition:
    return claim.condition if isinstance(claim, Require) else claim.where or Constant(True)


def stated(wiring: Wiring, example: Example) -> list[tuple[str, Value | None]]:
    """The left side of an example, after any rounding."""
    types = wiring.types
    return [
        (name, scale_of(types[name]).snap(it) if types[name].is_number and it is not None else it)
        for name, it in example.inputs
    ]


def scope_of(wiring: Wiring, claim: Claim) -> Term:
    """That a claim speaks of a row."""
    circuit = wiring.circuit
    if isinstance(claim, Example):
        return circuit.all(wiring.equals(*each) for each in stated(wiring, claim))
    scope = wiring.region(wiring.plan.region(condition_of(claim)))
    if isinstance(claim, Monotone):
        return circuit.all([scope, circuit.negation(wiring.wires[claim.input].missing)])
    return scope


def refutation(wiring: Wiring, claim: Claim, among: Term) -> Term:
    """That a row refutes a claim, or a pair does. Each row is one of those `among`."""
    circuit = wiring.circuit
    if isinstance(claim, Monotone):
        return falls(circuit, *rising(wiring, claim, among))
    if isinstance(claim, Independent):
        moving = wiring.inputs.variables[claim.input]
        first, second = on_both_rows(wiring, claim.output, moving)
        (met,), (also_met,) = circuit.on_two_rows([among], moving)
        moves = differs(circuit, first, second, Fraction(claim.within or 0))
        return circuit.all([moves, met, also_met])
    if isinstance(claim, Require):
        return circuit.all(
            [among, circuit.negation(wiring.region(wiring.plan.region(claim.outputs)))]
        )
    mistakes = [circuit.negation(wiring.equals(*each)) for each in claim.outputs]
    for name, values in claim.lists:
        numbers = (wiring.inputs.number(each, wiring.types[name]) for each in values)
        members = [Member(circuit.true, circuit.constant(each)) for each in numbers]
        mistakes.append(differs(circuit, wiring.lists[name], members))
    return circuit.all([among, circuit.any(mistakes)])


def rising(wiring: Wiring, claim: Monotone, among: Term) -> tuple[Term, Term, Term]:
    """A term that is claimed never to fall, as which variable rises, and on which rows."""
    circuit, (value, missing) = wiring.circuit, wiring.wires[claim.output]
    signed = circuit.sum([(value, 1 if claim.increasing else -1)])
    return signed, wiring.wires[claim.input].value, circuit.all([among, circuit.negation(missing)])
