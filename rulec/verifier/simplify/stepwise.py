"""Simplify a Policy one block or term at a time.

Each tree is shortened as a spec of its own, whose inputs are what it tests, and is proved the same
for every value of those. So every step keeps its value, whichever of them inputs can attain.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from rulec.geometry.lowering import lower
from rulec.geometry.paths import Block, descend
from rulec.geometry.steps.plan import plan_of
from rulec.geometry.steps.trees import step_named, tree_of
from rulec.language.parser import parse
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import ROOT, Decision, Keyword, Node
from rulec.spec.printer import show_name
from rulec.spec.steps import Policy, Step, Terms, Tree
from rulec.support.errors import NoAnswerError, OptionError

Shorten = Callable[[Decision], Decision]
_logger = logging.getLogger("rulec")


def simplify_steps(policy: Policy, name: str | None, shorten: Shorten) -> Policy:
    chosen = policy.steps if name is None else [step_named(policy, name)]
    if name is not None and not chosen[0].trees:
        raise OptionError(f"{show_name(name)} has no branches to simplify")
    shorter = {it.name: new for it in chosen if (new := _step(policy, it, shorten, name)) is not it}
    if not shorter or (result := _with(policy, shorter)) is not None:
        return result if shorter else policy  # type: ignore[return-value]
    # A step's type follows from its leaves, and another step may name a label that only a dead
    # leaf gave. Such a step stays as it is.
    for each in shorter:
        policy = _with(policy, {each: shorter[each]}) or policy
    return policy


def _with(policy: Policy, steps: dict[str, Step]) -> Policy | None:
    edited = replace(policy, steps=tuple(steps.get(each.name, each) for each in policy.steps))
    try:
        read = parse(str(edited))
    except SpecError:
        return None
    return read if isinstance(read, Policy) else edited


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
    result = shorten(tree)
    if is_term and (result.nodes[0].keyword is Keyword.WHEN or _has_inner_gap(result)):
        return nodes
    return nodes if result is tree else result.nodes


def _has_inner_gap(term: Decision) -> bool:
    """At the top of a term a gap adds nothing, but beneath that it is no answer."""
    program = lower(term)
    search = program.search()
    return any(
        node != ROOT and node in term.blocks and Block(program, search, node, it).gap() is not None
        for node, it in descend(program, search, program.assumed)
    )
