"""Which inputs get an answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Region
from rulec.geometry.search import Search
from rulec.geometry.steps.plan import Plan, Stage, plan_of
from rulec.spec.model import ROOT, Spec
from rulec.support.collector import paused
from rulec.verifier.steps.inputs import Inputs
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.terms import Term
from rulec.verifier.steps.wiring import Wiring


def with_names_apart(spec: Spec) -> Spec:
    """A plain tree may give an output the name of an input. As a step it needs one of its own."""
    inputs = {each.name for each in spec.inputs}
    if inputs.isdisjoint(each.name for each in spec.outputs):
        return spec
    outputs = (replace(it, name=it.name + " (output)" * (it.name in inputs)) for it in spec.outputs)
    return replace(spec, outputs=tuple(outputs), claims=())


def wire(plan: Plan) -> Wiring:
    return Wiring(plan, Inputs(Circuit(), plan.policy.inputs, [plan]))


def is_sound(spec: Spec, max_steps: int | None = None) -> bool:
    """Whether every input within `assume` gets exactly one answer. May raise `UndecidedError`."""
    with paused():
        plan = plan_of(with_names_apart(spec))
        wiring, search = wire(plan), plan.search(max_steps)
        return next(faults(wiring, Prover(wiring.circuit, search), search), None) is None


def answered(wiring: Wiring, prover: Prover, search: Search) -> Term:
    """That a row gets an answer. Faults that no row has are left out, to keep it short."""
    sound = wiring.circuit.none(faults(wiring, prover, search))
    return wiring.circuit.all([wiring.typed, wiring.assumed, sound])


def faults(wiring: Wiring, prover: Prover, search: Search) -> Iterator[Term]:
    for each in possible_faults(wiring, search):
        if prover.is_attained(wiring.typed, wiring.assumed, each):
            yield each


def possible_faults(wiring: Wiring, search: Search) -> Iterator[Term]:
    """Conditions of which a row meets one just when it has no answer."""
    for stage, hazards in zip(wiring.plan.stages, wiring.hazards, strict=True):
        found = (*hazards, *map(wiring.region, _gaps_and_overlaps(stage, search)))
        yield from (each for each in found if each is not wiring.circuit.false)


def _gaps_and_overlaps(stage: Stage, search: Search) -> Iterator[Region | None]:
    for tree in (each for each in stage.trees if not each.spec.ends_in_else):
        pending = [(ROOT, EVERYWHERE)]
        for parent, entering in pending:
            block = Block(tree, search, parent, entering)
            yield from (each.region for each in block.overlaps())
            if not (stage.combine and parent == ROOT) and block.gap() is not None:
                yield block.leftover
            pending += (each for each in block.regions() if each[0] in tree.spec.blocks)
