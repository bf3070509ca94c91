"""Simplify a Policy one block or term at a time.

Each tree is shortened as a spec of its own, whose inputs are what it tests, and is proved the same
for every value of those. So every step keeps its value, whichever of them inputs can attain.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from rulec.geometry.lowering import lower
from rulec.geometry.paths import Block, descend
from rulec.geometry.steps.plan import plan_of
from rulec.geometry.steps.trees import step_named, tree_of
from rulec.language.locating import located
from rulec.language.parser import parse
from rulec.spec.computed import Computed
from rulec.spec.conditions import And, Compare, Condition, Constant, Not, Or
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import ROOT, Decision, Keyword, Node
from rulec.spec.printer import show_name
from rulec.spec.steps import Policy, Step, Terms, Tree, as_policy
from rulec.spec.types import Kind, Type
from rulec.support.errors import NoAnswerError, OptionError

Shorten = Callable[[Decision], Decision]
_logger = logging.getLogger("rulec")


def simplify_steps(policy: Policy, name: str | None, shorten: Shorten) -> Policy:
    chosen = policy.steps if name is None else [step_named(policy, name)]
    if name is not None and not chosen[0].trees:
        raise OptionError(f"{show_name(name)} has no branches to simplify")
    shorter = {it.name: new for it in chosen if (new := _step(policy, it, shorten, name)) is not it}
    if not shorter:
        return policy
    if (result := _with(policy, shorter)) is not None:
        return result
    # A step's type follows from its leaves, and another step may name a label that only a dead
    # leaf gave. Such a step stays as it is.
    for each in shorter:
        policy = _with(policy, {each: shorter[each]}) or policy
    return policy


def _with(policy: Policy, steps: dict[str, Step]) -> Policy | None:
    """The policy with these steps printed afresh, and the rest of its text as it was."""
    edited = replace(policy, steps=tuple(steps.get(each.name, each) for each in policy.steps))
    try:
        printed, written = as_policy(parse(str(edited))), located(policy)
        lines, fresh = str(written).split("\n"), str(printed).split("\n")
        for step in reversed(written.steps):
            if step.name in steps:
                lines[_lines(step)] = fresh[_lines(printed.step_of[step.name])]
        return as_policy(parse("\n".join(lines)))
    except SpecError:
        return None


def _lines(step: Step) -> slice:
    spans = [each.span for each in (step, step.trees[0][0], step.trees[-1][-1]) if each.span]
    return slice(min(it.line for it in spans) - 1, max(it.end_line for it in spans))


def _step(policy: Policy, step: Step, shorten: Shorten, asked: str | None) -> Step:
    definition = step.definition
    try:
        trees = [_tree(policy, step, at, shorten) for at in range(len(step.trees))]
    except NoAnswerError as error:
        if asked is not None:
            raise
        _logger.warning("%s stays as it is: %s", show_name(step.name), error)
        return step
    if all(new is old for new, old in zip(trees, step.trees, strict=True)):
        return step
    if isinstance(definition, Terms):
        return replace(step, definition=replace(definition, terms=tuple(trees)))
    assert isinstance(definition, Tree)
    return replace(step, definition=replace(definition, nodes=trees[0]))


def _tree(policy: Policy, step: Step, at: int, shorten: Shorten) -> Sequence[Node]:
    nodes, is_term = step.trees[at], isinstance(step.definition, Terms)
    # Where a test may divide by zero, the tests around it guard it.
    if len(nodes) == 1 or plan_of(policy).stage_of[step.name].undefined[at]:
        return nodes
    tree = tree_of(policy, step.name, at if is_term else None)
    if is_term and _has_inner_gap(tree):
        return nodes
    aliases = _aliases(tree)
    # A leaf holds a value before it is rounded or added up, which need not be of the step's type.
    outputs = tuple(
        replace(each, type=Type(Kind.REAL, missing=each.type.missing))
        if each.type.is_number
        else each
        for each in tree.outputs
    )
    masked = replace(_renamed(tree, aliases), outputs=outputs)
    result = shorten(masked)
    if result is masked:
        return nodes
    if is_term and (result.nodes[0].keyword is Keyword.WHEN or _has_inner_gap(result)):
        return nodes
    return _renamed(result, {alias: name for name, alias in aliases.items()}).nodes


def _aliases(tree: Decision) -> dict[Any, Any]:
    """Plain words for the formulas in a tree, since a spec of its own cannot have any."""
    names = [each.name for each in tree.inputs]
    used = [*names, *(value for leaf in tree.leaves.values() for value in leaf.values)]
    taken = {*used, *(label for it in (*tree.inputs, *tree.outputs) for label in it.type.labels)}
    free = (word for number in count() if (word := f"formula_{number}") not in taken)
    odd: list[object] = [each for each in used if isinstance(each, Computed)]
    if len(tree.outputs) == 1 and tree.outputs[0].type.kind is Kind.CATEGORY:
        odd += (each for each in used if not isinstance(each, str | None))  # beside formulas
    return {each: next(free) for each in dict.fromkeys(odd)}


def _renamed(tree: Decision, names: dict[Any, Any]) -> Decision:
    def tests(condition: Condition) -> Condition:
        if isinstance(condition, And | Or):
            return type(condition)(tuple(map(tests, condition.parts)))
        if isinstance(condition, Not):
            part = tests(condition.part)
            if isinstance(part, Compare) and part.value is True and isinstance(part.name, Computed):
                return replace(part, value=False)
            return Not(part)
        if isinstance(condition, Constant):
            return condition
        return replace(condition, name=names.get(condition.name, condition.name))

    nodes = tuple(
        replace(
            node,
            condition=node.condition and tests(node.condition),
            leaf=node.leaf
            and replace(node.leaf, values=tuple(names.get(it, it) for it in node.leaf.values)),
        )
        for node in tree.nodes
    )
    inputs = tuple(replace(each, name=names.get(each.name, each.name)) for each in tree.inputs)
    return replace(tree, inputs=inputs, nodes=nodes)


def _has_inner_gap(term: Decision) -> bool:
    """At the top of a term a gap adds nothing, but beneath that it is no answer."""
    program = lower(term)
    search = program.search()
    return any(
        node != ROOT and node in term.blocks and Block(program, search, node, it).gap() is not None
        for node, it in descend(program, search, program.assumed)
    )
