"""Class shares of a Policy: the steps `p_CLASS`, which are added where it does not have them."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rulec.geometry.steps.trees import step_named, tree_of
from rulec.scoring.outcomes import Outcomes
from rulec.spec.conditions import Compare, IsMissing
from rulec.spec.formulas import Chain, Name, Number, Operation
from rulec.spec.inference import type_of
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.printer import plain_text
from rulec.spec.steps import Definition, Policy, Step, Tree
from rulec.spec.types import Kind, Value, Variable
from rulec.support.errors import OptionError
from rulec.support.prose import listed


class Shares(NamedTuple):
    policy: Policy
    classes: list[Value]  # in the declared order, or else sorted
    names: tuple[str, ...]  # of their steps in `policy`


def share_name(value: Value) -> str:
    return f"p_{plain_text(value)}"


def shares_of(policy: Policy, output: str | None = None) -> Shares:
    """Without such steps, shares come from a block's counts; without those, the class is sure."""
    key = shares_of, output
    if key not in policy.derived:
        policy.derived[key] = _with_shares(policy, output or _classified(policy))
    found = policy.derived[key]
    assert isinstance(found, Shares)
    return found


def _classified(policy: Policy) -> str:
    names = [each.name for each in policy.outputs if _classes(policy, each.name)]
    with_steps = [name for name in names if _given(policy, _classes(policy, name))]
    labelled = [name for name in names if not policy.variables[name].type.is_number]
    names = with_steps or labelled or names
    if not names:
        raise OptionError("no output of the spec has classes, so there are no shares")
    if len(names) > 1:
        raise OptionError(f"name one of the spec's outputs: {listed(names, last='or')}")
    return names[0]


def _classes(policy: Policy, name: str) -> list[Value]:
    step = step_named(policy, name)
    type, at = policy.variables[name].type, step.variables.index(policy.variables[name])
    if step.is_list or (type.is_number and type.kind is not Kind.INTEGER):
        return []
    if type.kind is Kind.BOOLEAN or (type.is_closed and step.is_declared):
        return [*type.labels] or [False, True]
    if not isinstance(step.definition, Tree):
        return [*type.labels]
    leaves = [node.leaf for node in step.definition.nodes if node.leaf]
    found = {value for leaf in leaves for value, _ in (leaf.stats.counts if leaf.stats else ())}
    values = {*type.labels} or {leaf.values[at] for leaf in leaves} - {None}
    if type.is_number and not all(isinstance(value, Decimal) for value in values):
        return []
    return sorted(values | found)  # type: ignore[arg-type]


def _given(policy: Policy, classes: list[Value]) -> bool:
    count = sum(share_name(each) in policy.step_of for each in classes)
    return count == len(classes) or (len(classes), count) == (2, 1)


def _with_shares(policy: Policy, output: str) -> Shares:
    if not (classes := _classes(policy, output)):
        raise OptionError(f"{output} has no classes, so it has no class shares")
    types = {name: each.type for name, each in policy.variables.items()}
    given, steps, names = _given(policy, classes), list(policy.steps), []
    for value in classes:
        name = share_name(value)
        if not (given and name in policy.step_of):
            definition = _rest(classes, value) if given else _from_leaves(policy, output, value)
            while name in types:
                name += "_"
            types[name] = type_of(definition, types)
            steps.append(Step((Variable(name, types[name]),), definition))
        names.append(name)
    added = policy if len(steps) == len(policy.steps) else replace(policy, steps=tuple(steps))
    return Shares(added, classes, tuple(names))


def _rest(classes: list[Value], value: Value) -> Definition:
    other = Name(share_name(classes[classes[0] == value]))
    return Chain(Number(Decimal(1)), ((Operation.SUBTRACT, other),))


def _from_leaves(policy: Policy, output: str, value: Value) -> Definition:
    definition = policy.step_of[output].definition
    if isinstance(definition, Tree):
        outcomes = Outcomes(tree_of(policy, output))
        if outcomes.counted is not None and value in outcomes.classes(output):
            shares = iter(
                outcomes.shares(output)[:, outcomes.classes(output).index(value)].tolist()
            )
            leaves = (Leaf((Decimal(repr(it)) if it == it else None,)) for it in shares)
            return Tree([replace(it, leaf=it.leaf and next(leaves)) for it in definition.nodes])
    blank = [Node(ROOT, Keyword.ELIF, IsMissing(output), Leaf((None,)))]
    return Tree(
        [
            Node(ROOT, Keyword.IF, Compare(output, "=", value), Leaf((Decimal(1),))),
            *blank * policy.variables[output].type.missing,
            Node(ROOT, Keyword.ELSE, None, Leaf((Decimal(0),))),
        ]
    )
