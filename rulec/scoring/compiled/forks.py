"""Lowering a tree that is still held as arrays, as a learned one is, without making its nodes.

Each distinct condition is lowered as any other is. Only `x <= cut` and `x > cut` on a `real`, of
which a large tree has very many, are done in bulk.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array, Mask
from rulec.geometry.axes import Axis, NumberAxis, make_axes
from rulec.geometry.diagram import Tests
from rulec.geometry.lowering import Lowering, Program
from rulec.spec.conditions import Condition
from rulec.spec.model import Decision, Leaf, Node
from rulec.spec.types import Kind, Variable
from rulec.support.collector import paused


class Forks(NamedTuple):
    """Blocks of one `if` and one `else`, each before those beneath it."""

    names: list[str]
    input: Array  # the one that it tests, among the names
    condition: Array  # among `conditions`; or -1, if it compares a real with its `cut`
    conditions: list[Condition]
    cut: Array
    is_at_most: Mask  # `x <= cut`, and not `x > cut`
    first: Array  # where the `if` leads: to a later fork, or to `~k` for leaf k
    second: Array
    leaves: Callable[[], list[Leaf]]
    numbers: Array | None  # the outcome of each leaf, if it is a number


class Forked(Sequence[Node]):
    @abstractmethod
    def forks(self) -> Forks | None:
        """The same tree as these nodes, if it has that form."""


class CutAxis(NumberAxis):
    """An unbounded real, whose edge `k` lies just above `cuts[k - 1]`."""

    def __init__(self, variable: Variable, cuts: Array) -> None:
        self.whole, self.cuts = NumberAxis(variable, ()), cuts
        Axis.__init__(self, variable, len(cuts) + 1)


class Lowered(NamedTuple):
    program: Program  # of the spec less its branches, with the axes and `tested` of the whole
    tests: Tests  # in which `~k` stands for the leaf that is kth in the file
    order: Array  # the leaves of the forks, in the order of the file
    passed: Array  # as `passed_over` gives it
    forks: Forks


def lower_forks(spec: Decision) -> Lowered | None:
    """None unless the spec's nodes are forks, and it says nothing else that bears on a row."""
    forks = spec.nodes.forks() if isinstance(spec.nodes, Forked) else None
    if forks is None or spec.assumptions or spec.catch_all is None:
        return None
    axes = make_axes(spec.inputs, forks.conditions)
    index = {each.name: number for number, each in enumerate(axes)}
    axis = np.array([index.get(name, -1) for name in forks.names])[forks.input]
    tested = np.unique(axis).tolist()
    start, stop = np.zeros((2, len(axis)), np.int64)
    plain = np.flatnonzero(forks.condition < 0)
    plain = plain[np.argsort(axis[plain], kind="stable")]
    for own in filter(len, np.split(plain, np.flatnonzero(np.diff(axis[plain])) + 1)):
        variable, at_most = spec.inputs[axis[own[0]]], forks.is_at_most[own]
        if variable.type.kind is not Kind.REAL or variable.type.bounds:
            return None
        cuts, below = np.unique(forks.cut[own], return_inverse=True)
        axes[axis[own[0]]] = CutAxis(variable, cuts)
        start[own] = np.where(at_most, 0, below + 1)
        stop[own] = np.where(at_most, below + 1, len(cuts) + 1)
    regions = list(map(Lowering(axes).region, forks.conditions))
    boxes = [[*region.box.values()] for region in regions if region and region.box]
    if len(boxes) < len(regions):  # one is always or never true
        return None

    position, passed = _leaves_in_order(forks, np.searchsorted(tested, axis), len(tested))
    # Numbered backwards, so that each comes after its targets.
    last = len(axis) - 1
    yes, no = (
        np.where(side < 0, ~position.take(~side, mode="clip"), last - side)[::-1].tolist()
        for side in (forks.first, forks.second)
    )
    with paused():
        runs = zip(start.tolist(), stop.tolist(), strict=True)
        cells = [
            run if at < 0 else boxes[at][0]
            for at, run in zip(forks.condition.tolist(), runs, strict=True)
        ]
        tests = Tests(axis[::-1].tolist(), cells[::-1], yes, no, last)
        tests.shorten(axes)
    program = Program(replace(spec, nodes=()), axes)
    program.tested = tested
    return Lowered(program, tests, np.argsort(position), passed, forks)


def _leaves_in_order(forks: Forks, feed: Array, feeds: int) -> tuple[Array, Array]:
    """Each leaf's position in the file; and by position, the inputs whose `else` it is beneath."""
    count = len(feed)
    # Forks are followed by leaves, so that `~k` counts back from the end.
    sizes, before = np.ones(2 * count + 1, np.intp), np.zeros(2 * count + 1, np.intp)
    levels = [np.zeros(1, np.intp)]
    while len(level := levels[-1]):
        beneath = np.append(forks.first[level], forks.second[level])
        levels.append(beneath[beneath >= 0])
    for level in reversed(levels):
        sizes[level] = sizes[forks.first[level]] + sizes[forks.second[level]]
    bits = np.zeros((len(sizes), feeds // 64 + 1), np.uint64)
    for level in levels:
        first, second = forks.first[level], forks.second[level]
        before[first], before[second] = before[level], before[level] + sizes[first]
        bits[first] = bits[second] = bits[level]
        bits[second, feed[level] // 64] |= np.uint64(1) << (feed[level] % 64).astype(np.uint64)
    position, passed = before[: count - 1 : -1], np.zeros((count + 2, bits.shape[1]), np.uint64)
    passed[position] = bits[: count - 1 : -1]
    return position, passed
