"""Drafted steps as a spec: one tree where that is all there is, and otherwise a policy."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal

from rulec.data.convert.spelling import fold
from rulec.formats.read.assembling import assemble, named_values
from rulec.formats.read.conforming import TRUE
from rulec.formats.sql.drafts import NO_ELSE, OWN, Draft, Drafts
from rulec.formats.sql.exported import lifted
from rulec.formats.sql.finishing import conformed, finished, tested_for_empty, without_empty
from rulec.spec.computed import Computed
from rulec.spec.conditions import Condition, atoms
from rulec.spec.formulas import Formula, Number
from rulec.spec.inference import PolicyBuilder, formula_type
from rulec.spec.model import Assume, Keyword, Node, Spec
from rulec.spec.steps import (
    Definition,
    Step,
    Terms,
    Tree,
    computed_outcomes,
    plain_names,
    tested_by,
)
from rulec.spec.types import Kind, Value, Variable
from rulec.support.errors import FormatError
from rulec.support.prose import listed


def spec_of(
    drafts: Drafts, outputs: Sequence[str], guard: Condition | None, is_export: bool
) -> Spec:
    steps = _needed(drafts.steps, outputs)
    trees = [nodes for step in steps.values() for nodes in step.trees]
    first = steps[outputs[0]]
    is_tree = len(steps) == 1 and isinstance(first.definition, Tree) and not _computes(trees[0])
    used = {name for step in steps.values() for name in step.uses}
    used.update(atom.name for atom in atoms(guard or TRUE))
    given = plain_names(value for nodes in trees for value in computed_outcomes(nodes))
    inputs = drafts.inputs.variables(used, given)
    notes = [*drafts.notes, *([] if is_export else drafts.inputs.notes(inputs))]
    assumed: list[Condition] = []
    if is_export:
        demand = conformed(guard or TRUE, {each.name: each.type for each in inputs})
        inputs, assumed = lifted(inputs, demand)
    else:
        _refuse_twins(inputs, trees)
    empties = set().union(*map(tested_for_empty, trees))
    never_null = {x.name for x in inputs if x.name in empties and not x.type.missing}
    notes += [f"A blank in {name} stands for ''." for name in sorted(never_null)]
    inputs = [
        replace(x, type=replace(x.type, missing=True)) if x.name in never_null else x
        for x in inputs
    ]
    builder = PolicyBuilder(inputs)
    assumed = [x for each in assumed if (x := conformed(each, builder.types)) != TRUE]

    def finish(nodes: Sequence[Node], keeps_gaps: bool = False) -> Sequence[Node]:
        if empties:
            nodes = without_empty(nodes, builder.types, never_null, drafts.inputs.types)
        return finished(nodes, builder.types, keeps_gaps)

    if is_tree:
        return assemble(finish(trees[0], True), inputs, outputs, assumptions=assumed, notes=notes)
    names = {name: builder.free_name(name) if name in outputs else name for name in steps}
    for name in steps:
        definition, type = drafts.steps[name]
        if isinstance(definition, Tree):
            definition = _plainest(finish(definition.nodes, [name] == list(outputs)))
        elif isinstance(definition, Terms):
            definition = replace(
                definition, terms=tuple(filter(None, map(finish, definition.terms)))
            )
        elif type and isinstance(definition, Formula):
            type = replace(type, missing=formula_type(definition, builder.types).missing)
        (builder.output if name in outputs else builder.let)(names[name], definition, type)
    policy = builder.policy()
    remark = NO_ELSE.removeprefix(OWN)
    if open_ended := [
        step.name
        for step in policy.steps
        if any(x.comment == remark for t in step.trees for x in t)
    ]:
        notes.append(
            f"In {listed(open_ended, 12)}, some rows meet no WHEN and are NULL; delete the lines "
            f"marked `{remark}`, and check shows which."
        )
    return replace(policy, header=tuple(notes), assumptions=tuple(map(Assume, assumed)))


def _refuse_twins(inputs: Sequence[Variable], trees: Sequence[Sequence[Node]]) -> None:
    """Where the engine may ignore case or padding, it may take two labels for one."""
    lax = {x.name for x in inputs if x.type.kind is Kind.CATEGORY and not x.type.exact}
    seen: dict[tuple[str, str], Value] = {}
    for node in (node for nodes in trees for node in nodes if lax):
        for atom in (each for each in atoms(node.condition or TRUE) if each.name in lax):
            for label in filter(None, named_values(atom)):
                if (twin := seen.setdefault((atom.name, fold(str(label))), label)) != label:
                    raise FormatError(
                        f"the engine may take {twin!r} and {label!r} for one value of {atom.name}; "
                        f"if it does not, pass --type '{atom.name}: category(exact) or missing'"
                    )


def _needed(drafts: dict[str, Draft], outputs: Collection[str]) -> dict[str, Step]:
    """The drafts that the outputs use, in order."""
    wanted, steps = set(outputs), {}
    for name, draft in reversed(drafts.items()):
        if name in wanted:
            steps[name] = Step((), draft.definition)
            wanted.update(steps[name].uses)
    return dict(reversed(steps.items()))


def _computes(nodes: Sequence[Node]) -> bool:
    return any(computed_outcomes(nodes)) or any(isinstance(x, Computed) for x in tested_by(nodes))


def _plainest(nodes: Sequence[Node]) -> Definition:
    """A tree that is only `-> formula` is that formula."""
    value = (
        nodes[0].leaf.values[0] if nodes[0].leaf and nodes[0].keyword is Keyword.ALWAYS else None
    )
    if isinstance(value, Computed) and isinstance(value.computation, Formula):
        return value.computation
    return Number(value) if isinstance(value, Decimal) else Tree(nodes)
