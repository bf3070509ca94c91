"""Statistics for the leaves of an imported tree, from the user's own rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.options import ReadOptions
from rulec.data.table import Table
from rulec.geometry.steps.trees import tree_of
from rulec.learner.leaves import estimate_leaves
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.scoring.scorer import Scorer, scorer_of
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.model import Decision, Node, Spec, Stats, decision_of
from rulec.spec.steps import Policy, Step, Terms
from rulec.spec.types import Kind
from rulec.support.errors import OptionError
from rulec.support.prose import counted


def with_statistics(spec: Spec, data: object, target: object, read: ReadOptions) -> Spec:
    """The same outcomes, with each leaf's rows and, given a `target`, what was observed in them."""
    if isinstance(spec, Policy):
        scorer = step_scorer_of(spec)
        table = scorer.read(data, read)
        scorer.score(table, [each.name for each in spec.outputs]).require()
        spec = replace(spec, steps=tuple(_counted_step(spec, each, table) for each in spec.steps))
    else:
        tree = decision_of(spec)
        table = scorer_of(tree).read(data, read, [target] if isinstance(target, str) else [])
        leaves = scorer_of(tree).place(table, once=True).require()
        found = _sizes(tree, leaves) if target is None else _observed(tree, leaves, table, target)
        spec = replace(tree, nodes=_with(tree.nodes, found))
    note = f"The statistics are those of {counted(len(table), 'row')} of {table.source or 'data'}."
    return replace(spec, header=(*spec.header, note))


def _counted_step(policy: Policy, step: Step, table: Table) -> Step:
    """A term only adds to a prediction, so its leaves get just their numbers of rows."""
    if not isinstance(step.definition, Terms):
        return step
    inputs, terms = {each.name for each in policy.inputs}, []
    for number, nodes in enumerate(step.definition.terms):
        tree = tree_of(policy, step.name, number)
        if tree.inputs and {each.name for each in tree.inputs} <= inputs:
            nodes = _with(nodes, _sizes(tree, Scorer(tree).place(table, once=True).leaves))
        terms.append(nodes)
    return replace(step, definition=replace(step.definition, terms=tuple(terms)))


def _sizes(tree: Decision, leaves: Array) -> list[Stats]:
    sizes = np.bincount(leaves[leaves >= 0], minlength=len(tree.leaves))
    return [Stats(Decimal(each)) for each in sizes.tolist()]


def _observed(tree: Decision, leaves: Array, table: Table, target: object) -> list[Stats]:
    output, *others = tree.outputs
    if others:
        raise OptionError("the tree has several outputs, so it can count rows but take no target")
    is_class = scorer_of(tree).outcomes.counted is not None or output.type.kind is Kind.INTEGER
    options = Options(task="classification" if is_class else None)
    response = read_response(table, target, options, output.type)
    fresh = estimate_leaves(response, options, leaves, len(tree.leaves))
    return [leaf.stats if leaf and leaf.stats else Stats(Decimal(0)) for leaf in fresh]


def _with(nodes: Sequence[Node], found: Sequence[Stats]) -> tuple[Node, ...]:
    left = iter(found)
    return tuple(
        replace(node, leaf=replace(node.leaf, stats=next(left))) if node.leaf else node
        for node in nodes
    )
