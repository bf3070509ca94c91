"""The trees of a Plan as the tables that `branching` sweeps and walks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulec.geometry.cells import Cells, runs
from rulec.geometry.diagram import UNSURE, Diagram
from rulec.geometry.lowering import Program
from rulec.geometry.steps.plan import Plan, Stage
from rulec.scoring.steps.branching import TEST, TREE
from rulec.spec.model import ROOT, Keyword, Leaf, Node

NOTHING = Leaf(())  # where a term's top level matches nothing
_NO_VALUE = Leaf(())  # where a condition divides by zero
_EVERY_CELL = (0, 2**32 - 1)  # as a band
_MOST_PLACES = 256  # a sweep holds a row's place in a byte
_JUMPS_A_LEVEL = 40  # that cost as much as one level of a walk
_Test = tuple[int, int, int, int, int]


def completed(plan: Plan, stage: Stage, tree: int) -> Program:
    """A tree with a leaf of its own for each way in which a row can get no value from it."""
    program, undefined = stage.trees[tree], stage.undefined[tree]
    spec = program.spec
    is_open = stage.combine and spec.nodes[spec.blocks[ROOT][-1]].condition is not None
    if not (undefined or is_open):
        return program
    nodes: list[Node] = []
    moved = {ROOT: ROOT}
    for at, node in enumerate(spec.nodes):
        if at in undefined and node.condition:
            guard = plan.undefined_where(node.condition)
            nodes.append(Node(moved[node.parent], node.keyword, guard, _NO_VALUE))
        moved[at] = len(nodes)
        nodes.append(replace(node, parent=moved[node.parent]))
    return plan.program(nodes + [Node(ROOT, Keyword.ELSE, None, NOTHING)] * bool(is_open))


class Forest:
    """Each axis has a column of cells, cut only at the `edges` that some tree tests."""

    def __init__(self, plan: Plan, programs: Sequence[Program]) -> None:
        diagrams = [Diagram(program) for program in programs]
        used = [{0, axis.size} for axis in plan.axes]
        for diagram in diagrams:
            for axis, cells in zip(diagram.axis, diagram.cells, strict=True):
                used[axis].update(cells)
        self.edges = [
            sorted(it - {axis.size + 1}) for it, axis in zip(used, plan.axes, strict=True)
        ]
        self._ranks = [
            {edge: rank for rank, edge in enumerate([*edges, edges[-1] + 1])}
            for edges in self.edges
        ]
        self._ends = [axis.all[-1:] for axis in plan.axes]
        # For each tree, the leaf in each slot; None where a row is in doubt.
        self.slots: list[list[Leaf | None]] = []
        # For each tree, whether such a row is sure to have no answer.
        self.refuses = [
            diagram.unsure_is_refused
            and not any(leaf is _NO_VALUE for leaf in program.spec.leaves.values())
            for program, diagram in zip(programs, diagrams, strict=True)
        ]
        self.trees = np.zeros(len(programs), TREE)
        tables, size = [np.zeros(0, TEST)], 0
        for number, (program, diagram) in enumerate(zip(programs, diagrams, strict=True)):
            order = _downwards(diagram)
            bands = {node: self._bands(diagram.axis[node], diagram.cells[node]) for node in order}
            jumps, places = _jumps(diagram, order, bands)
            slots: list[Leaf | None] = [None] * (max(places.values()) + 1)
            for target, place in places.items():
                leaf = program.spec.leaves[~target] if UNSURE < target < 0 else None
                slots[place] = None if leaf is _NO_VALUE else leaf
            tests, root = _steps(diagram, order, bands, places, len(slots))
            if len(slots) > _MOST_PLACES or len(jumps) > _JUMPS_A_LEVEL * len(slots).bit_length():
                jumps = []
            self.trees[number] = size, len(slots), root, size + len(tests), len(jumps), 0
            self.slots.append(slots)
            tables.append(np.array(tests + jumps, TEST))
            size += len(tables[-1])
        self.tests = np.concatenate(tables)

    def _bands(self, axis: int, cells: Cells) -> list[tuple[int, int]]:
        rank = self._ranks[axis]
        found = [(rank[start], rank[stop]) for start, stop in runs(cells)]
        if len(found) > 1 and cells[0] == 0 and cells[-1:] == self._ends[axis]:
            found[0] = found.pop()[0], found[0][1]
        return [(start, (stop - 1 - start) % 2**32) for start, stop in found]


def _downwards(diagram: Diagram) -> list[int]:
    """The tests that the root leads to, each after all that lead to it."""
    waiting: Counter[int] = Counter()
    reached = [diagram.root] * (diagram.root >= 0)
    order = reached.copy()
    for node in reached:
        for target in diagram.yes[node], diagram.no[node]:
            waiting[target] += 1
            if target >= 0 and waiting[target] == 1:
                reached.append(target)
    for node in order:
        for target in diagram.yes[node], diagram.no[node]:
            waiting[target] -= 1
            if target >= 0 and not waiting[target]:
                order.append(target)
    return order


def _jumps(
    diagram: Diagram, order: list[int], bands: Mapping[int, list[tuple[int, int]]]
) -> tuple[list[_Test], dict[int, int]]:
    """A sweep, and the place at which it leaves the rows of each leaf.

    Rows that fail a test stay where they are, and that place passes to the next test.
    """
    jumps: list[_Test] = []
    places, count = {diagram.root: 0}, 1
    for node in order:
        axis, yes, no, place = diagram.axis[node], diagram.yes[node], diagram.no[node], places[node]
        if yes not in places:
            places[yes], count = count, count + 1
        jumps += [(axis, *band, places[yes], place) for band in bands[node]]
        if places.setdefault(no, place) != place:
            jumps.append((axis, *_EVERY_CELL, places[no], place))
    return jumps, {target: place for target, place in places.items() if target < 0}


def _steps(
    diagram: Diagram,
    order: list[int],
    bands: Mapping[int, list[tuple[int, int]]],
    places: Mapping[int, int],
    slots: int,
) -> tuple[list[_Test], int]:
    """A walk that ends in the same places, and where it starts."""
    tests: list[_Test] = [(0, 0, 0, slot, slot) for slot in range(slots)]
    at = dict(places)
    for node in reversed(order):
        at[node] = at[diagram.no[node]]
        for band in bands[node]:
            tests.append((diagram.axis[node], *band, at[diagram.yes[node]], at[node]))
            at[node] = len(tests) - 1
    return tests, at[diagram.root]
