"""`refit` for a whole sum or scorecard, whose leaves only make sense together."""

from __future__ import annotations

import logging
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

from rulec.data.options import ReadOptions
from rulec.geometry.steps.trees import tree_of
from rulec.learner.cart.response import Response
from rulec.learner.forms.refitting import refit_terms
from rulec.learner.forms.scales import class_edge
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import recorded
from rulec.scoring.steps.leaves import LeafFinder
from rulec.spec.findings import Edit
from rulec.spec.formulas import Chain, Name, Number, Operation
from rulec.spec.model import Decision, Keyword, Leaf, Monotone, Stats
from rulec.spec.printer import show_leaf, show_value
from rulec.spec.steps import Combine, Policy, Step, Terms, Tree
from rulec.spec.types import Span
from rulec.support.errors import OptionError
from rulec.support.prose import counted, listed

logger = logging.getLogger("rulec")
_ALTERED = "its leaves cannot be estimated together; refit one block with --step"


def refit_sum(
    policy: Policy, data: Any, target: Any, options: Options, reading: ReadOptions
) -> list[Edit]:
    total, steps, base = _total(policy, options)
    trees = [
        tree_of(policy, step.name, at) if step is total else tree_of(policy, step.name)
        for step in steps
        for at in range(len(step.trees))
    ]
    leaves = [leaf for tree in trees for leaf in tree.leaves.values()]
    if any(not isinstance(it.values[0], Decimal) or (it.stats and it.stats.fixed) for it in leaves):
        raise OptionError(f"{total.name} has a leaf that is [fixed] or no number, so {_ALTERED}")
    name = recorded(policy, "target") or ""
    target, finder = name if target is None else target, LeafFinder(policy, steps)
    table = finder.read(
        data, reading, [*options.named_columns, *[target] * isinstance(target, str)]
    )
    type = None
    if options.event is not None:
        options = replace(options, task="classification")
        own = (each.type for each in policy.outputs if each.name.rstrip("_") == name)
        type = next(own, None)
    response = read_response(table, target, options, type)
    placed, scored = finder.place(table)
    replace(
        scored, refused=response.rows[placed[0][response.rows] < 0] if placed else scored.refused
    ).require()
    placed = [each[response.rows] for each in placed]
    if any((each < 0).any() for each in placed):
        raise OptionError(f"a term of {total.name} has no `else`, so {_ALTERED}")

    first = int(isinstance(total.definition, Terms))  # there the base is a term
    signs = {
        claim.input: 1
        if claim.increasing != (claim.output == total.name and options.form == "scorecard")
        else -1
        for claim in policy.claims
        if isinstance(claim, Monotone) and claim.where is None
    }
    fresh_base, fresh = refit_terms(trees[first:], placed[first:], response, options, signs)
    if response.classes:
        _require_same_class(policy, [[fresh_base], *fresh], response, options)
    edits, unfed = [Edit(base, show_value(fresh_base.values[0]))], []
    for tree, own_leaves in zip(trees[first:], fresh, strict=True):
        for old, new in zip(tree.leaves.values(), own_leaves, strict=True):
            edits.append(_edit(tree, old, new))
            if new.stats is None:
                unfed.append(f"line {edits[-1].span.line}")
    rows = counted(len(response.rows), "row")
    logger.info("refitted %s together to %s", counted(len(edits) - 1, "leaf", "leaves"), rows)
    if unfed:
        logger.warning("warning: no rows reached %s; its neighbours set it", listed(unfed, 10))
    return edits


def _require_same_class(
    policy: Policy, terms: list[list[Leaf]], response: Response, options: Options
) -> None:
    """Where the event was never the answer, or always, the class was written as a constant."""
    step = policy.steps[-1]
    if not (isinstance(step.definition, Tree) and (leaf := step.definition.nodes[0].leaf)):
        return
    if step.definition.nodes[0].keyword is Keyword.ALWAYS:
        values = [[cast(Decimal, each.values[0]) for each in term] for term in terms]
        edge = class_edge(response, options)[1]
        is_over = {sum(map(end, values)) > edge for end in (min, max)}
        is_event = leaf.values[0] == response.classes[response.in_play[1]]
        if is_over != {is_event != (options.form == "scorecard")}:
            raise OptionError(
                f"{step.name} is always {show_value(leaf.values[0])} in the spec, but on this data "
                "it would not be; learn it afresh"
            )


def _edit(tree: Decision, old: Leaf, new: Leaf) -> Edit:
    assert old.span is not None
    return Edit(
        old.span, show_leaf(tree, Leaf(new.values, old.name, new.stats or Stats(Decimal(0))))
    )


def _total(policy: Policy, options: Options) -> tuple[Step, list[Step], Span]:
    """The step that puts the terms together, the steps that hold them, and where its base is."""
    sign = Operation.MULTIPLY if options.loss == "poisson" else Operation.ADD
    are_steps = options.loss == "poisson" or options.form == "scorecard"
    for step in policy.steps:
        it = step.definition
        if not are_steps and isinstance(it, Terms) and it.combine is Combine.SUM:
            opening = it.terms[0][0]
            if opening.keyword is Keyword.ALWAYS and opening.leaf and opening.leaf.span:
                return step, [step], opening.leaf.span
        if are_steps and step.is_output and isinstance(it, Chain | Number):
            base, rest = (it.first, it.rest) if isinstance(it, Chain) else (it, ())
            names = [part.name for each, part in rest if each is sign and isinstance(part, Name)]
            steps = [policy.step_of[name] for name in names if name in policy.step_of]
            blocks = [each for each in steps if isinstance(each.definition, Tree)]
            if isinstance(base, Number) and base.span and len(blocks) == len(rest):
                return step, blocks, base.span
    raise OptionError(f"the {options.form} is no longer a base and its terms, so {_ALTERED}")
