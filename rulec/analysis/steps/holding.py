"""A Policy with some inputs held to a row's values, for the prover to answer questions on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from rulec.geometry.steps.exact import Exact, Scalar
from rulec.geometry.steps.plan import Plan
from rulec.spec.types import Type
from rulec.verifier.steps.answers import answered
from rulec.verifier.steps.comparing import differs
from rulec.verifier.steps.inputs import NO_LABEL, Inputs, Wire
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.terms import Number, Term, plain
from rulec.verifier.steps.wiring import Member, Wiring


class Held:
    """The held inputs are constants, so all that hangs on them alone folds away."""

    def __init__(self, plan: Plan, held: Mapping[str, Scalar], max_steps: int | None) -> None:
        self.circuit = circuit = Circuit()
        self.inputs = inputs = Inputs(circuit, plan.policy.inputs, [plan])
        for name, value in held.items():
            number = 0 if value is None else self.number(value, inputs.types[name])
            missing = circuit.true if value is None else circuit.false
            inputs.wires[name] = Wire(circuit.constant(number), missing)
        self.wiring, self.search = Wiring(plan, inputs), plan.search(max_steps)
        self.prover = Prover(circuit, self.search)

    @cached_property
    def answered(self) -> Term:
        return answered(self.wiring, self.prover, self.search)

    def number(self, value: Any, type: Type) -> Number:
        if isinstance(value, Fraction):
            return plain(value)
        number = self.inputs.number(value, type)
        # The last of a category's labels stands for any that the spec does not name.
        return len(self.inputs.labels(type)) - 1 if type.is_label and number == NO_LABEL else number

    def has(self, name: str, value: Scalar) -> Term:
        """That a step has this value or, if it is a list, holds it."""
        circuit, wiring = self.circuit, self.wiring
        if value is None:
            return wiring.wires[name].missing
        number = self.number(value, wiring.types[name])
        if name in wiring.lists:
            return circuit.any(
                circuit.all([each.is_there, circuit.compare(each.value, "=", number)])
                for each in wiring.lists[name]
            )
        wire = wiring.wires[name]
        return circuit.all(
            [circuit.compare(wire.value, "=", number), circuit.negation(wire.missing)]
        )

    def equals(self, name: str, value: Exact) -> Term:
        if not isinstance(value, tuple):
            return self.has(name, value)
        circuit, type = self.circuit, self.wiring.types[name]
        members = [Member(circuit.true, circuit.constant(self.number(it, type))) for it in value]
        return circuit.negation(differs(circuit, self.wiring.lists[name], members))

    def terms_of(self, name: str) -> list[Term]:
        if name in self.wiring.lists:
            return [
                term for each in self.wiring.lists[name] for term in (each.is_there, each.value)
            ]
        return [*self.wiring.wires[name]]

    def inputs_of(self, terms: Iterable[Term]) -> list[str]:
        found = {variable for term in terms for variable in self.circuit.variables_of(term)}
        return [name for name, own in self.inputs.variables.items() if not found.isdisjoint(own)]

    def is_possible(self, *conditions: Term) -> bool:
        return self.prover.is_attained(self.answered, *conditions)
