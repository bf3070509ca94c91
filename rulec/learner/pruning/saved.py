"""Pruning a saved tree, from the statistics in its leaves.

Each leaf is replaced by a few weighted rows with the same statistics: one for each class, or two
at the mean ± the standard deviation. From there it is the pruning that `learn` does.

A block of several branches is read as a chain of two-way splits: the first branch against the
rest, and so on. So pruning may merge a whole block into its parent, or its last few branches into
one `else`. A leaf that is `[fixed]` or has no statistics stays, with every branch above it.
"""

from __future__ import annotations

import logging
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from rulec.learner.cart.measures import sums
from rulec.learner.leaves import estimate
from rulec.learner.problem.options import Options, checked
from rulec.learner.problem.response import Response, weigh_classes
from rulec.learner.pruning.path import MEASURES, Path, Subtree, weakest_links
from rulec.learner.pruning.validation import Judge
from rulec.learner.start import mention_broken_claims
from rulec.learner.work import Ints
from rulec.spec.model import (
    ROOT,
    Decision,
    Keyword,
    Leaf,
    Node,
    Spec,
    Stats,
    decision_of,
    require_spec,
)
from rulec.spec.printer import is_stale
from rulec.spec.types import Kind, Value
from rulec.support.errors import OptionError
from rulec.support.prose import counted

logger = logging.getLogger("rulec")


def pruning_path(spec: Spec, *, prune_by: str | None = None) -> list[Subtree]:
    """The nested subtrees that cost-complexity pruning gives, smallest first."""
    spec = decision_of(spec)
    return SavedTree(spec, prune_by).table()


def prune(
    spec: Spec,
    *,
    leaves: int | None = None,
    alpha: float | None = None,
    prune_by: str | None = None,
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
        self.response, self.bounds = _stand_ins(spec, self.options)
        is_classes = bool(self.response.classes)
        self.measure = self.options.prune_by or "error" if is_classes else self.response.loss
        self._chain()
        self.path = self._path()

    def _chain(self) -> None:
        """List the two-way splits and leaves in preorder, each with its stretch of leaves."""
        spec = self.spec
        self.places: list[tuple[int, int]] = []  # a block's owner, and its first branch here
        parents: list[int] = []
        right: list[int] = []
        first = []
        leaves_before, pending = 0, [(-1, ROOT, 0)]
        while pending:
            parent, owner, branch = pending.pop()
            self.places.append((owner, branch))
            if parent >= 0 and parent != len(parents) - 1:
                right[parent] = len(parents)
            parents.append(parent)
            right.append(0)
            first.append(leaves_before)
            block = spec.blocks.get(owner, [])
            while len(block) == branch + 1:  # a lone branch is no split: look beneath it
                owner, branch = block[branch], 0
                block = spec.blocks.get(owner, [])
            if block:
                here = len(parents) - 1
                pending += [(here, owner, branch + 1), (here, block[branch], 0)]
            else:
                leaves_before += 1
        end = [position + 1 for position in first]
        for node in reversed(range(len(end))):
            end[node] = end[right[node]] if right[node] else end[node]
        self.parent, self.right, self.first, self.end = np.array(
            [parents, right, first, end], np.int32
        )

    def _path(self) -> Path:
        """Prunes the forest of the subtrees in which no leaf must stay."""
        stays = (np.diff(self.bounds) == 0) & ~np.array(list(map(_is_empty, self.leaves)))
        staying = np.append(0, np.cumsum(stays))
        self.free = free = np.flatnonzero(staying[self.first] == staying[self.end])
        number = np.full(len(self.parent) + 1, -1, np.int32)
        number[free] = np.arange(len(free))
        right = np.where(self.right[free] > 0, number[self.right[free]], np.int32(0))
        judge = Judge(self.response, self.measure)
        loss = judge.losses(self.response.rows, *self._stretches(free))[0][0]
        if self.measure == "poisson":
            within = np.array([float(_extra(leaf).get("deviance", 0)) for leaf in self.leaves])
            loss += sums(within, self.first[free], self.end[free])
        path = weakest_links(number[self.parent[free]], right, loss, self.measure != "minimax")
        return path._replace(leaves=path.leaves + staying[-1])

    def _stretches(self, nodes: Any) -> tuple[Ints, Ints]:
        return self.bounds[self.first[nodes]], self.bounds[self.end[nodes]]

    def table(self) -> list[Subtree]:
        weight = self.response.total_weight(self.response.rows)
        used = [self.leaves[at] for at in np.flatnonzero(np.diff(self.bounds))]
        if self.measure == "poisson":
            weight = sum(map(_case_weight, used))
        if self.measure == "squared" and any(it.stats and it.stats.sd is None for it in used):
            logger.warning("warning: the losses leave out the spread within leaves that have no sd")
        return self.path.table(weight)

    def subtree(self, position: int) -> Decision:
        is_gone = np.zeros(len(self.parent) + 1, np.bool_)
        is_gone[self.free] = self.path.node_alphas <= self.path.alphas[position]
        tops = np.flatnonzero(is_gone[:-1] & ~is_gone[self.parent] & (self.right > 0))
        rows, digits = self.response.rows, self.options.digits
        estimated = estimate(self.response, digits, rows, *self._stretches(tops)).objects()
        merged = {
            self.places[top]: _merged(leaf, self.leaves[self.first[top] : self.end[top]])
            for top, leaf in zip(tops, estimated, strict=True)
        }
        spec = self.spec
        size = counted(int(self.path.leaves[position]), "leaf", "leaves")
        note = f"Then cut back from {len(self.leaves):,} to {size}, on {MEASURES[self.measure]}."
        learned = spec.learned
        if learned and not is_stale(spec):
            learned = replace(learned, splits=None)
        pruned = replace(
            spec, nodes=_cut_back(spec, merged), learned=learned, header=(*spec.header, note)
        )
        mention_broken_claims(pruned)
        return pruned


def _extra(leaf: Leaf) -> dict[str, Decimal]:
    return dict(leaf.stats.extra) if leaf.stats else {}


def _is_empty(leaf: Leaf) -> bool:
    """Whether no row reached it, so that merging it away costs nothing."""
    return leaf.stats is not None and leaf.stats.n == 0 and not leaf.stats.fixed


def _case_weight(leaf: Leaf) -> float:
    return float(_extra(leaf).get("weight", leaf.stats.n if leaf.stats else None) or 0)


def _stand_ins(spec: Decision, options: Options) -> tuple[Response, Ints]:
    """Rows with the statistics of the leaves, and where each leaf's begin."""
    (output,) = spec.outputs
    leaves = spec.leaves.values()
    seen = {label: None for leaf in leaves if leaf.stats for label, _ in leaf.stats.counts}
    classes: tuple[Value, ...] = tuple(sorted(seen))
    if output.type.kind in (Kind.LABELS, Kind.ORDERED) and seen:
        classes = output.type.labels
    loss = "gini" if classes else options.loss or "squared"
    if loss == "absolute":
        raise OptionError(
            "medians cannot be merged from statistics; learn this tree again, with --max-leaves "
            "or --prune ALPHA"
        )
    numbers = {label: float(number) for number, label in enumerate(classes)}
    pairs = [_rows_like(leaf, loss, numbers) for leaf in leaves]
    if not any(pairs):
        raise OptionError(
            "pruning needs leaves with statistics, such as [n = 90, sd = 0.47] or "
            "[counts = {yes: 40, no: 10}]; rulec refit writes them from data"
        )
    y, weight = np.array([pair for leaf in pairs for pair in leaf]).T.copy()
    rows = np.arange(len(y), dtype=np.int32)
    weighed = weigh_classes(len(classes), y, options.class_threshold)
    # A target spans several standard deviations, and merged values are no surer than their parts.
    spread = 3 * float(np.ptp(y))
    response = Response(
        output.name, output.type, loss, rows, y, weight, weight, False, classes, *weighed, spread
    )
    return response, np.cumsum([0, *map(len, pairs)]).astype(np.int32)


def _rows_like(leaf: Leaf, loss: str, classes: dict[Value, float]) -> list[tuple[float, float]]:
    """(target, weight) pairs; none if the leaf is empty or must stay."""
    stats, value, extra = leaf.stats, leaf.values[0], _extra(leaf)
    if stats is None or stats.fixed:
        return []
    if classes:
        return [(classes[label], float(count)) for label, count in stats.counts if count]
    weight = _case_weight(leaf)
    if not (weight > 0 and isinstance(value, Decimal)):
        return []
    if loss == "poisson":
        exposure = float(extra.get("exposure", weight))
        return [(float(value), exposure)] if value >= 0 and exposure > 0 else []
    # The spread within leaves adds the same to every subtree's RSS, so it may be unknown.
    reach = extra.get("max_error") if loss == "minimax" else stats.sd or Decimal(0)
    return [] if reach is None else [(float(value + it), weight / 2) for it in (-reach, reach)]


def _merged(estimated: Leaf, parts: list[Leaf]) -> Leaf:
    """A leaf estimated from stand-ins, with the amounts that only its parts know."""
    if all(map(_is_empty, parts)):
        return parts[0]
    stats, parts = estimated.stats or Stats(), [part for part in parts if not _is_empty(part)]
    sizes = [part.stats.n for part in parts if part.stats and part.stats.n is not None]
    extras = [_extra(part) for part in parts]
    extra = {name: value for name, value in stats.extra if name != "weight"}
    for name in ("deviance", "weight", "exposure"):
        if all(name in each for each in extras):
            extra[name] = sum((each[name] for each in extras), extra.get(name, Decimal(0)))
    n = sum(sizes, Decimal(0)) if len(sizes) == len(parts) else None
    sd = stats.sd if all(part.stats and part.stats.sd is not None for part in parts) else None
    return replace(estimated, stats=replace(stats, n=n, sd=sd, extra=tuple(extra.items())))


def _cut_back(spec: Decision, merged: dict[tuple[int, int], Leaf]) -> tuple[Node, ...]:
    """`merged` gives the leaf that replaces a block's branches from a given one on."""
    if (ROOT, 0) in merged:
        return (Node(ROOT, Keyword.ALWAYS, None, merged[ROOT, 0]),)
    nodes: list[Node] = []
    open_blocks = {ROOT: (ROOT, 0)}  # each owner's new index, and its branches so far
    for index, node in enumerate(spec.nodes):
        if node.parent not in open_blocks:
            continue
        parent, branch = open_blocks[node.parent]
        open_blocks[node.parent] = parent, branch + 1
        if leaf := merged.get((node.parent, branch)):
            del open_blocks[node.parent]
            if index == spec.blocks[node.parent][-1]:
                nodes.append(replace(node, parent=parent, leaf=leaf))
            else:
                nodes.append(Node(parent, Keyword.ELSE, None, leaf))
        elif leaf := merged.get((index, 0)):
            nodes.append(replace(node, parent=parent, leaf=leaf))
        else:
            open_blocks[index] = len(nodes), 0
            nodes.append(replace(node, parent=parent))
    return tuple(nodes)
