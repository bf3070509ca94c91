"""Each row's leaf in the blocks and terms of a Policy.

The scorer gives values, not leaves. So each tree gets a twin whose outcomes are the numbers of its
leaves, and the twins are scored as further steps.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.options import ReadOptions
from rulec.data.table import Table
from rulec.geometry.steps.trees import block_step, tree_of
from rulec.language.locating import located
from rulec.scoring.steps.scorer import Scored, step_scorer_of
from rulec.spec.model import Leaf, Node, Spec
from rulec.spec.steps import Combine, Policy, Step, Terms, as_policy, outputs_of
from rulec.spec.types import Kind, Type, Variable


def leading_to(spec: Spec, names: Collection[str], more: Sequence[Step] = ()) -> Policy:
    """Just these steps and those that they use, so that no other input or fault matters."""
    policy = as_policy(located(spec))
    wanted, steps = {*names, *(name for step in more for name in step.uses)}, list[Step]()
    for step in reversed(policy.steps):
        if any(each.name in wanted for each in step.variables):
            wanted.update(step.uses)
            steps.append(step)
    kept = (*reversed(steps), *more)
    part = replace(policy, steps=kept, outputs=outputs_of(kept), claims=())
    object.__setattr__(part, "source", policy.source)
    return part


class LeafFinder:
    """For every tree of some steps, in order."""

    def __init__(self, spec: Spec, steps: Sequence[Step]) -> None:
        taken = as_policy(spec).variables
        names = (name for number in count() if (name := f"leaf_{number}") not in taken)
        twins = [_twin(next(names), nodes) for step in steps for nodes in step.trees]
        self._names = [each.name for each in twins]
        self._scorer = step_scorer_of(leading_to(spec, [each.name for each in steps], twins))

    def read(self, data: Any, options: ReadOptions, also: Iterable[str] = ()) -> Table:
        return self._scorer.read(data, options, also)

    def place(self, table: Table) -> tuple[list[Array], Scored]:
        """Positions among each tree's leaves: -1 for no answer, or a term that adds nothing."""
        scored = self._scorer.score(table, self._names)
        found = [scored.results[name].values.astype(np.int32) - 1 for name in self._names]
        for leaves in found:
            leaves[scored.refused] = -1
        return found, scored


def _twin(name: str, nodes: Sequence[Node]) -> Step:
    leaves = (Leaf((Decimal(number),)) for number in count(1))
    numbered = [replace(node, leaf=node.leaf and next(leaves)) for node in nodes]
    return Step((Variable(name, Type(Kind.INTEGER)),), Terms(Combine.SUM, (numbered,)))


def leaf_names(spec: Spec, step: str | None, data: Any, options: ReadOptions) -> Array:
    """The name of each row's leaf in one block. Every row must get that far."""
    chosen = block_step(spec, step)
    finder = LeafFinder(spec, [chosen])
    (leaves,), scored = finder.place(finder.read(data, options))
    scored.require()
    return np.array([*tree_of(spec, chosen.name).leaf_names.values()], object).take(leaves)
