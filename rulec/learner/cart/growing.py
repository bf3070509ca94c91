"""Recursive binary splitting, shared among threads.

The few large nodes at the top are split one at a time, with the threads sharing the inputs. Below
them each thread takes whole subtrees. What counts as large depends on the data alone, so any
number of threads does the same arithmetic.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from threading import get_ident
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from rulec.data.convert.columns import Column
from rulec.learner.cart.dividing import divide, grow_subtree, may_split, partition, sum_up
from rulec.learner.cart.response import Response
from rulec.learner.cart.scanning import beats
from rulec.learner.cart.search import NO_SPLIT, search
from rulec.learner.cart.sorting import Sample
from rulec.learner.cart.tallies import longest_dummies
from rulec.learner.cart.tree import Records, Tree
from rulec.learner.work import (
    MOST_CLASSES_TALLIED,
    MOST_LABELS_TRIED_IN_FULL,
    TIE,
    Node,
    Scratch,
    Split,
    Totals,
    Work,
    sorted_before,
)
from rulec.spec.types import Kind
from rulec.support.limits import MAX_DEPTH
from rulec.support.threads import parallel_map

# Sizes are in cells: a node's rows × the inputs.
CELLS_WORTH_A_CALL = 600
CELLS_WORTH_A_THREAD = 80_000
MOST_BLOCKS = 16
FEWEST_TALLIED_IN_A_BLOCK = 8  # since they share one pass over the rows
FEWEST_SUBTREES = 8
SECONDS_A_STEP = 1.6e-6


class Budget(NamedTuple):
    """How far a tree may grow."""

    max_leaves: int | None = None  # beneath all the roots together; growing is then best-first
    max_depth: int | None = None
    min_leaf: int = 1
    min_weight: float = 0.0
    monotone: Mapping[str, int] = MappingProxyType({})  # 1 or -1, by input


def can_tally(response: Response, budget: Budget) -> bool:
    """Whether tallies can price the loss, and a leaf's size is limited only in rows."""
    has_few_classes = len(response.in_play) <= MOST_CLASSES_TALLIED
    return response.loss.by_residuals and has_few_classes and not budget.min_weight


def uncompiled_seconds(columns: Sequence[Column], response: Response, budget: Budget) -> float:
    """About how long one tree takes to grow uncompiled, for a `job`."""
    rows, loss = len(response.rows), response.loss
    levels = min(rows.bit_length(), budget.max_depth or MAX_DEPTH) + 1
    steps = rows * len(columns) * levels * (1 if loss.by_residuals else 2)
    if not loss.by_mean or len(response.in_play) > 2:
        labels = (min(len(column.labels), MOST_LABELS_TRIED_IN_FULL) for column in columns)
        steps += sum(2**count for count in labels) * levels * (2 + len(response.in_play))
    return steps * SECONDS_A_STEP


def make_work(sample: Sample, response: Response, budget: Budget) -> Work:
    rows, count, columns = sample.rows, len(sample.rows), sample.columns
    y, weight = response.y[rows], response.growing_weights(rows)
    whole = np.arange(count + 1.0 if response.loss.wants_logs and not len(weight) else 0)
    return response.loss.kernels(
        entries=sample.entries,
        codes=sample.codes,
        last_code=sample.last_code,
        tallied_before=sample.tallied_before,
        dummies=longest_dummies(sample.last_code),
        most_codes=int(sample.last_code.max(initial=0)) + 1,
        categorical=np.array([column.type.kind is Kind.LABELS for column in columns], np.bool_),
        direction=np.array([budget.monotone.get(column.name, 0) for column in columns], np.int32),
        rows=rows,
        y=y,
        weight=weight,
        residual=np.empty(count),
        class_weight=np.empty(count if response.classes else 0),
        moved=np.empty(count, np.int32),
        xlogx=whole * np.log(np.maximum(whole, 1)),
        splits=np.zeros((count, 4), np.int32),
        gains=np.empty(count),
        links=np.zeros(2 * count + len(sample.bounds) - 1, np.int32),
        min_leaf=budget.min_leaf,
        min_weight=budget.min_weight * (1 - TIE),
        max_depth=MAX_DEPTH if budget.max_depth is None else min(budget.max_depth, MAX_DEPTH),
        by_mean=response.loss.by_mean,
        margin=1e-9 * response.spread if budget.monotone else 0.0,
    )


def make_scratch(
    work: Work, columns: Sequence[Column], response: Response, sweeps: bool
) -> Scratch:
    labels = max(len(column.labels) for column in columns)
    return Scratch.sized(len(work.rows), len(response.classes), labels, len(work.last_code), sweeps)


def root_nodes(sample: Sample) -> list[Node]:
    roots = zip(pairwise(sample.bounds.tolist()), sample.fences.tolist(), strict=True)
    return [
        Node(start, end, 0, 2 * len(sample.rows) + number, floor, ceiling)
        for number, ((start, end), (floor, ceiling)) in enumerate(roots)
    ]


def grow(
    sample: Sample,
    response: Response,
    budget: Budget,
    advance: Callable[[float], object] = lambda rows: None,
) -> Tree:
    """Grow a tree beneath each root. `advance` is told of rows as they are finished with."""
    return _grow(sample, response, budget, advance).tree()


def _grow(
    sample: Sample, response: Response, budget: Budget, advance: Callable[[float], object]
) -> Records:
    work = make_work(sample, response, budget)
    sweeps = not response.loss.by_residuals
    grower = _Grower(work, partial(make_scratch, work, sample.columns, response, sweeps), advance)
    if budget.max_leaves is None:
        grower.grow_fully(root_nodes(sample))
    else:
        grower.grow_best_first(root_nodes(sample), budget.max_leaves)
    return Records(work.links, work.splits, work.gains, work.rows, sample.bounds)


class _Grower:
    def __init__(
        self, work: Work, new_scratch: Callable[[], Scratch], advance: Callable[[float], object]
    ) -> None:
        self.work, self.new_scratch, self.advance = work, new_scratch, advance
        self.inputs = len(work.direction)
        self.most_blocks = min(
            len(work.entries) + len(work.last_code) // FEWEST_TALLIED_IN_A_BLOCK, MOST_BLOCKS
        )
        self._scratches: dict[int, Scratch] = {}

    def scratch(self) -> Scratch:
        """The calling thread's own."""
        if get_ident() not in self._scratches:
            self._scratches[get_ident()] = self.new_scratch()
        return self._scratches[get_ident()]

    def cells(self, node: Node) -> int:
        return (node.end - node.start) * self.inputs

    def grow_fully(self, pending: list[Node]) -> None:
        large = max(len(self.work.rows) * self.inputs // FEWEST_SUBTREES, CELLS_WORTH_A_THREAD)
        subtrees = []
        while pending:
            node = pending.pop()
            if self.cells(node) <= large:
                subtrees.append(node)
            elif children := self.split_once(node):
                pending.extend(children)
            else:
                self.advance(node.end - node.start)
        parallel_map(self.finish, sorted(subtrees, key=self.cells, reverse=True))

    def finish(self, node: Node) -> None:
        grow_subtree(self.work, self.scratch(), node, once=False)
        self.advance(node.end - node.start)

    def grow_best_first(self, roots: list[Node], max_leaves: int) -> None:
        """Keep taking the split that gains most.

        A node's best split does not depend on when it is made. So splits are made ahead, whole
        subtrees of them where nodes are small, and those never taken are unlinked at the end.
        """
        links, gains = self.work.links, self.work.gains
        offers: list[tuple[float, int, int, int, tuple[Node, ...]]] = []

        def offer(link: int, node: Node | None) -> None:
            children: tuple[Node, ...] = ()
            if node and self.cells(node) <= CELLS_WORTH_A_CALL:
                grow_subtree(self.work, self.scratch(), node, once=False)
            elif node:
                children = self.split_once(node)
            if middle := int(links[link]):
                # Ten digits, so that rounding does not decide between equal gains.
                gain = float(f"{gains[middle]:.9e}")
                heapq.heappush(offers, (-gain, middle, link, 2 * middle, children))

        for root in roots:
            offer(root.link, root)
        for spare in reversed(range(max_leaves - len(roots))):
            if not offers:
                break
            _, _, _, link, children = heapq.heappop(offers)
            for side in range(2 if spare else 0):
                offer(link + side, children[side] if children else None)
            if not spare:
                links[link : link + 2] = 0
        for _, _, link, _, _ in offers:
            links[link] = 0
        self.advance(len(self.work.rows))

    def split_once(self, node: Node) -> tuple[Node, ...]:
        """Split a node, and return its children if it has any."""
        work = self.work
        parts = min(self.cells(node) // CELLS_WORTH_A_THREAD, self.most_blocks)
        if parts < 2:
            left, right = grow_subtree(work, self.scratch(), node, once=True)
            return () if left == right else (left, right)
        if not may_split(work, node):
            return ()
        totals = sum_up(work, self.scratch(), node)
        if totals.loss <= 0:
            return ()
        blocks = list(pairwise(self.inputs * part // parts for part in range(parts + 1)))
        best = self.best_split(node, totals, blocks)
        if best.input < 0:
            return ()
        left, right = divide(work, self.scratch(), node, totals, best)

        def move(block: tuple[int, int]) -> None:
            first, end = (sorted_before(work, number) for number in block)
            entries, spare = work.entries[first:end], self.scratch().sequence
            partition(entries, work.moved, spare, node.start, right.start, node.end)

        if len(work.entries) and (may_split(work, left) or may_split(work, right)):
            parallel_map(move, blocks)
        return left, right

    def best_split(self, node: Node, totals: Totals, blocks: list[tuple[int, int]]) -> Split:
        def search_block(block: tuple[int, int]) -> Split:
            return search(self.work, self.scratch(), node, totals, *block)

        best = NO_SPLIT
        for split in parallel_map(search_block, blocks):
            if beats(best, split.gain, split.tie_break, TIE * totals.loss):
                best = split
        return best
