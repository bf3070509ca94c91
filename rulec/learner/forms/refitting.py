"""Estimating afresh, and together, the leaves of a sum or a scorecard that is already written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from rulec.learner.cart.growing import SECONDS_A_STEP
from rulec.learner.cart.response import Response
from rulec.learner.forms.fitting import Estimate
from rulec.learner.forms.links import target_of
from rulec.learner.forms.scales import written_leaves
from rulec.learner.forms.terms import EVERYTHING, Band, Block
from rulec.learner.problem.options import Options
from rulec.learner.work import Ints
from rulec.spec.conditions import Compare, IsMissing, atoms
from rulec.spec.model import ROOT, Decision, Leaf
from rulec.support.compiling import job


def refit_terms(
    trees: Sequence[Decision],
    placed: Sequence[Ints],
    response: Response,
    options: Options,
    monotone: Mapping[str, int],
) -> tuple[Leaf, list[list[Leaf]]]:
    """The base, and each tree's leaves. One that gets no rows takes after its neighbours.

    `placed` has, for each tree, the position of the leaf of each of the response's rows.
    `monotone` speaks of the event.
    """
    target = target_of(response, options.form)
    if response.classes and response.in_play[1] == 0:
        target = target._replace(y=1 - target.y)
    numbers, terms, slots_by_tree = count(EVERYTHING + 1), [], []
    slots = np.zeros((len(trees) + 1, len(response.rows)), np.int16)
    for own, tree, leaves in zip(slots[1:], trees, placed, strict=True):
        weights = np.bincount(leaves, target.weight, len(tree.leaves)).tolist()
        bands = [Band(leaves[:0], weight, next(numbers)) for weight in weights]
        slots_by_tree.append([band.slot for band in bands])
        own[:] = np.take(slots_by_tree[-1], leaves)
        terms.append(
            _block(tree, tree.blocks[ROOT], dict(zip(tree.leaves, bands, strict=True)), monotone)
        )
    estimate = Estimate(target)
    with job(4 * slots.size * len(slots) * SECONDS_A_STEP):
        values = estimate.settle(terms, slots, next(numbers))
    fresh = written_leaves(terms, slots, values, estimate, response, options)
    return fresh[EVERYTHING], [[fresh[slot] for slot in own] for own in slots_by_tree]


def _block(
    tree: Decision, nodes: list[int], leaves: Mapping[int, Band], monotone: Mapping[str, int]
) -> Block:
    """Branches on one input make a block, whose last band holds any that follow them."""

    def holding(inner: Block) -> Band:
        return Band(inner.bands[0].rows, sum(it.weight for it in inner.all_bands), -1, inner)

    block, name, lower, upper = Block(0, False, 0), None, list[Band](), list[Band]()
    for at, node in enumerate(nodes):
        condition = tree.nodes[node].condition
        first = next(iter(atoms(condition))) if condition else None
        if first and name not in (None, first.name):
            lower.append(holding(_block(tree, nodes[at:], leaves, monotone)))
            break
        band = leaves.get(node) or holding(_block(tree, tree.blocks[node], leaves, monotone))
        name = first.name if first else name
        if isinstance(condition, IsMissing) and not block.blanks and len(nodes) > at + 1:
            block.blanks = band
            continue
        is_above = isinstance(first, Compare) and (
            first.operator in (">", ">=") or (first.operator == "=" and first.value is True)
        )
        (upper if is_above else lower).append(band)
        if first and not (
            isinstance(first, Compare) and (first.operator != "=" or isinstance(first.value, bool))
        ):
            block.is_labels = True
    block.bands = [*lower, *reversed(upper)]
    block.direction = 0 if block.is_labels else monotone.get(name or "", 0)
    return block
