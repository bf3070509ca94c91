"""The decisions of a model as the outputs of a Policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from xml.etree.ElementTree import Element

from rulec.formats.dmn.columns import Definitions, own, title_of
from rulec.formats.dmn.model.boxes import Model, Work
from rulec.formats.dmn.model.inputs import Inputs
from rulec.formats.read.assembling import excerpt
from rulec.formats.read.conforming import TRUE
from rulec.language.parser import parse, parse_condition
from rulec.spec.conditions import atoms
from rulec.spec.diagnostics import SpecError
from rulec.spec.formulas import Name
from rulec.spec.model import Assume, Require
from rulec.spec.steps import Policy, Step, outputs_of, plain_names
from rulec.support.errors import FormatError, LimitError


def read_model(
    document: Element, path: Path, wanted: Sequence[Element], defaults: bool, blanks: bool
) -> Policy:
    """The wanted decisions are outputs, and those that they need are `let`s."""
    inputs = Inputs(blanks)
    order = _in_order(wanted, Definitions(document, path))
    for _ in range(2):
        draft = inputs.start_again()
        work = Work(inputs, defaults)
        model = Model(document, path, work)
        model.outputs = [each for each in wanted if own(each, "step") != "let"]
        try:
            for decision in order:
                model.decide(decision)
        except RecursionError:
            raise LimitError(f"{path}: its expressions and calls are nested too deep") from None
    claims = tuple(dict.fromkeys(work.claims))
    steps = _needed(draft.builder.steps, claims)
    if not outputs_of(steps):
        raise FormatError("it has no decision that gives a value")
    variables = inputs.variables()
    if inputs.allows_blanks:
        work.notes.append(
            "Inputs may be null unless their allowed values say not. --no-blanks rules null out."
        )
    policy = Policy(
        tuple(variables),
        outputs_of(steps),
        steps,
        assumptions=tuple(Assume(x) for x in inputs.assumptions.values() if x != TRUE),
        claims=claims,
        header=tuple(dict.fromkeys(work.notes)),
    )
    try:
        if assumed := own(document, "assume"):
            more = Assume(parse_condition(assumed, policy))
            policy = replace(policy, assumptions=(*policy.assumptions, more))
        parse(str(policy))  # which holds the formulas to the language's limits
    except SpecError as error:
        raise FormatError(f"it cannot be said as steps: {error.findings[0].message}") from None
    return policy


def _in_order(wanted: Sequence[Element], definitions: Definitions) -> list[Element]:
    """Each after those that it requires, so that a long chain of decisions is not a deep one."""
    needs: dict[Element, list[Element]] = {}
    pending = list(wanted)
    for decision in pending:
        if decision not in needs:
            needs[decision] = definitions.required(decision)
            pending += needs[decision]
    place = {each: at for at, each in enumerate(needs)}
    if all(place[other] < place[each] for each in needs for other in needs[each]):
        return list(needs)
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = " needs ".join(excerpt(title_of(each)) for each in reversed(error.args[1]))
        raise FormatError(f"its decisions form a circle: {circle}") from None


def _needed(steps: Sequence[Step], claims: Sequence[Require]) -> tuple[Step, ...]:
    """Without the `let`s that nothing uses. One that only another step repeats takes its place."""
    tested = (
        atom.name for x in claims for side in (x.condition, x.outputs) for atom in atoms(side)
    )
    used = set(plain_names(tested))
    kept: list[Step] = []
    shared = set(used)  # by more than the step that was kept last
    for step in reversed(steps):
        if not (step.is_output or step.name in used):
            continue
        last = kept[-1] if kept else None
        is_repeated = last and last.definition == Name(step.name) and step.name not in shared
        if (
            last
            and is_repeated
            and not step.is_output
            and not (last.is_declared and step.is_declared)
        ):
            typed = last if last.is_declared else step
            variable = replace(typed.variables[0], name=last.name)
            step = replace(
                step, variables=(variable,), is_output=last.is_output, is_declared=typed.is_declared
            )
            kept.pop()
        elif last:
            shared.update(last.uses)
        used.update(step.uses)
        kept.append(step)
    return tuple(reversed(kept))
