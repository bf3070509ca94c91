"""Pruning a saved tree, from the statistics in its leaves.

Each leaf is replaced by `stand_ins` and each block by a `Chain`. From there it is the pruning that
`learn` does. A leaf that is `[fixed]` or has no statistics stays, with every branch above it.
"""

from __future__ import annotations

import logging
from dataclasses import replace
from decimal import Context, Decimal
from typing import Any, Literal

import numpy as np

from rulec.learner.cart.groups import sums
from rulec.learner.cart.growing import SECONDS_A_STEP
from rulec.learner.leaves import FEWEST_DIGITS, estimate
from rulec.learner.problem.options import Options, checked
from rulec.learner.pruning.chains import chain_of, cut_back
from rulec.learner.pruning.path import Path, Subtree, weakest_links
from rulec.learner.pruning.stand_ins import stand_ins
from rulec.learner.pruning.validation import Judge
from rulec.learner.start import mention_broken_claims
from rulec.learner.work import Ints
from rulec.spec.model import (
    Decision,
    Leaf,
    Spec,
    Stats,
    decision_of,
    require_spec,
)
from rulec.spec.printer import is_stale
from rulec.spec.statistics import named, pooled, weight_in
from rulec.support.compiling import job
from rulec.support.errors import OptionError
from rulec.support.prose import counted
from rulec.support.records import Records

logger = logging.getLogger("rulec")


def pruning_path(
    spec: Spec, *, prune_by: Literal["error", "brier"] | None = None
) -> Records[Subtree]:
    """The nested subtrees that cost-complexity pruning gives, smallest first."""
    spec = decision_of(spec)
    return SavedTree(spec, prune_by).table()


def prune(
    spec: Spec,
    *,
    leaves: int | None = None,
    alpha: float | None = None,
    prune_by: Literal["error", "brier"] | None = None,
) -> Spec:
    """The largest subtree on the pruning path with at most so many leaves, or the best at α."""
    spec = decision_of(spec)
    if (leaves is None) == (alpha is None):
        raise OptionError("say how far to prune: give either leaves or alpha")
    saved = SavedTree(spec, prune_by)
    if leaves is None:
        return saved.subtree(saved.path.position(checked("alpha", alpha)))
    sizes, most = saved.path.leaves, checked("leaves", leaves)
    if most >= len(spec.leaves):
        logger.info("the tree has only %s", counted(len(spec.leaves), "leaf", "leaves"))
        return spec
    if most < sizes[0]:
        raise OptionError(
            f"the smallest subtree has {sizes[0]:,} leaves, since leaves that are [fixed] or have "
            "no statistics stay"
        )
    position = int(np.count_nonzero(sizes <= most)) - 1
    if sizes[position] != most:
        logger.info("no subtree on the path has %d leaves; the next has %d", most, sizes[position])
    return saved.subtree(position)


class SavedTree:
    def __init__(self, spec: Decision, prune_by: str | None = None) -> None:
        require_spec(spec)
        if len(spec.outputs) > 1:
            raise OptionError("only a tree with one output can be pruned")
        if is_stale(spec):
            logger.warning("warning: the splits were edited after learning; run rulec refit first")
        self.spec, self.leaves = spec, list(spec.leaves.values())
        self.options = Options.recorded(spec.learned, prune_by=prune_by)
        self.response, self.bounds = stand_ins(spec, self.options)
        self.judge = Judge.of(
            self.response, self.options.prune_by if self.response.classes else None
        )
        self.places, self.parent, self.right, self.first, self.end = chain_of(spec)
        self.seconds = int((self.end - self.first).sum()) * 4 * SECONDS_A_STEP
        with job(self.seconds):
            self.path = self._path()

    def _path(self) -> Path:
        """Prunes the forest of the subtrees in which no leaf must stay."""
        stays = (np.diff(self.bounds) == 0) & ~np.array(list(map(_is_empty, self.leaves)))
        staying = np.append(0, np.cumsum(stays))
        self.free = free = np.flatnonzero(staying[self.first] == staying[self.end])
        number = np.full(len(self.parent) + 1, -1, np.int32)
        number[free] = np.arange(len(free))
        right = np.where(self.right[free] > 0, number[self.right[free]], np.int32(0))
        groups = self.response.groups(self.response.rows, *self._stretches(free))
        loss, spread = self.judge.losses(groups, groups)[0], self.response.loss.spread
        if spread and spread.is_total:
            within = np.array([float(named(it.stats).get(spread.key, 0)) for it in self.leaves])
            loss += sums(within, self.first[free], self.end[free])
        parent = number[self.parent[free]]
        path = weakest_links(parent, right, loss, self.response.loss.is_additive)
        return path._replace(leaves=path.leaves + staying[-1])

    def _stretches(self, nodes: Any) -> tuple[Ints, Ints]:
        return self.bounds[self.first[nodes]], self.bounds[self.end[nodes]]

    def table(self) -> Records[Subtree]:
        weight = self.response.total_weight(self.response.rows)
        used = [self.leaves[at] for at in np.flatnonzero(np.diff(self.bounds))]
        if self.response.loss.is_rate:
            weight = float(sum(weight_in(each.stats, exposed=False) for each in used))
        spread = self.response.loss.spread
        if spread and any(spread.key not in named(each.stats) for each in used):
            logger.warning(
                "warning: the losses leave out the spread within leaves that have no %s", spread.key
            )
        return self.path.table(weight)

    def subtree(self, position: int) -> Decision:
        is_gone = np.zeros(len(self.parent) + 1, np.bool_)
        is_gone[self.free] = self.path.node_alphas <= self.path.alphas[position]
        tops = np.flatnonzero(is_gone[:-1] & ~is_gone[self.parent] & (self.right > 0))
        rows, digits = self.response.rows, self.options.digits
        with job(self.seconds):
            estimated = estimate(self.response, digits, rows, *self._stretches(tops)).objects()
        merged = {
            self.places[top]: _merged(leaf, self.leaves[self.first[top] : self.end[top]], digits)
            for top, leaf in zip(tops, estimated, strict=True)
        }
        spec = self.spec
        size = counted(int(self.path.leaves[position]), "leaf", "leaves")
        note = f"Then cut back from {len(self.leaves):,} to {size}, on {self.judge.measure.words}."
        learned = spec.learned
        if learned and not is_stale(spec):
            learned = replace(learned, splits=None)
        pruned = replace(
            spec, nodes=cut_back(spec, merged), learned=learned, header=(*spec.header, note)
        )
        mention_broken_claims(pruned)
        return pruned


def _is_empty(leaf: Leaf) -> bool:
    """Whether no row reached it, so that merging it away costs nothing."""
    return leaf.stats is not None and leaf.stats.n == 0 and not leaf.stats.fixed


def _merged(estimated: Leaf, parts: list[Leaf], digits: int) -> Leaf:
    """The outcome that the stand-ins give, with the statistics of the parts together."""
    if all(map(_is_empty, parts)):
        return parts[0]
    common, stats = estimated.values[0], estimated.stats
    moves = None
    if isinstance(common, Decimal) and not (stats and stats.counts):
        own = [part.values[0] for part in parts]
        moves = [(each if isinstance(each, Decimal) else common, common) for each in own]
    together = pooled([part.stats for part in parts], moves) or Stats()
    if together.sd:
        together = replace(together, sd=Context(max(digits, FEWEST_DIGITS)).plus(together.sd) + 0)
    # The stand-ins' counts are the same, and in the order of the classes.
    return replace(estimated, stats=replace(together, counts=stats.counts if stats else ()))
