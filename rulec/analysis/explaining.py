"""`explain`: one row's path and its nearest other outcome, or what part of a row leaves open.

Both are one question to the search: hold some inputs to their cells, and see which leaves the
others can reach. For the nearest change, every input but one is held.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Unpack

from rulec.analysis.explanation import Alternative, Explanation, Outcome, Possibility, Step
from rulec.analysis.one_row import move, read_row
from rulec.data.convert.columns import Column
from rulec.data.options import ReadKeywords, read_options
from rulec.geometry.axes import NumberAxis
from rulec.geometry.cells import Cells, join, meet, minus, runs
from rulec.geometry.describing import describe_region
from rulec.geometry.faults import find_overlaps
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import Block, branch_region
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside, tested_axes
from rulec.geometry.witnesses import as_datum, pick_value
from rulec.language.locating import located
from rulec.scoring.rows.inputs import value_of
from rulec.scoring.rows.partial import unanswered
from rulec.scoring.rows.reasons import line_of
from rulec.scoring.scorer import scorer_of, warn_if_stale
from rulec.spec.conditions import atoms
from rulec.spec.findings import Datum
from rulec.spec.model import ROOT, Keyword, Spec, decision_of
from rulec.spec.printer import show_assignments, show_condition, show_leaf
from rulec.spec.steps import Policy
from rulec.spec.types import Kind
from rulec.support.collector import paused
from rulec.support.errors import NoAnswerError

_FAULTS_SHOWN = 20  # in one block
_PASSED_SHOWN = 5  # of the branches ahead of an `elif`, the nearest


def explain(
    spec: Spec, row: Any, *, max_steps: int | None = None, **read: Unpack[ReadKeywords]
) -> Explanation:
    """Why a row gets its outcome. `row` is a dict of some or all inputs, or one row of any data.

    An input that is left out, or is blank though it may not be missing, is unknown.
    """
    if isinstance(spec, Policy):
        from rulec.analysis.steps.explaining import explain_steps

        with paused():
            return explain_steps(spec, row, max_steps, read_options(read))
    spec = decision_of(spec)
    program = lower(spec)
    warn_if_stale(spec)
    inputs, cells = read_row(program, len(spec.inputs), program.tested, row, read_options(read))
    box: Box = {axis: (cell, cell + 1) for axis, cell in cells.items()}
    values = {program.axes[axis].name: _value(inputs.columns[axis]) for axis in box}
    explainer = _Explainer(program, box, values, max_steps)
    if not box.keys() >= set(program.tested):
        with paused():
            return explainer.in_part()
    placement = scorer_of(spec).place(inputs.table, once=True)
    if len(placement.refused):
        raise NoAnswerError(f"no answer: {placement.reasons(placement.refused)[0]}")
    return explainer.in_whole(list(spec.leaves)[placement.leaves[0]])


def _value(column: Column) -> Datum:
    return None if column.blanks()[0] else as_datum(value_of(column, column.values[0]))


class _Explainer:
    def __init__(
        self, program: Program, box: Box, values: dict[str, Datum], max_steps: int | None
    ) -> None:
        self.program, self.box, self.values = program, box, values
        self.spec, self.search = located(program.spec), program.search(max_steps)

    def _outcome(self, node: int) -> Outcome:
        values = [as_datum(value) for value in self.spec.leaves[node].values]
        names = [each.name for each in self.spec.outputs]
        return dict(zip(names, values, strict=True)) if len(values) > 1 else values[0]

    def _place(self, node: int) -> tuple[Outcome, str, int]:
        return self._outcome(node), self.spec.leaf_names[node], line_of(self.spec.nodes[node])

    def _show(self, region: Region | None) -> str:
        return show_condition(describe_region(region, self.program.axes), self.program.index)

    def _reach(self, parent: int, box: Box) -> Iterator[tuple[int, Region, Block | None]]:
        """Each node that inputs in a box reach from `parent` on, with its block if it has one."""
        start = self.search.intersect(Region(box), self.program.assumed)
        pending = [(parent, start)] if start and not self.search.is_empty(start) else []
        while pending:
            node, region = pending.pop()
            block = None
            if node in self.spec.blocks:
                block = Block(self.program, self.search, node, region)
                pending += reversed(list(block.reached()))
            yield node, region, block

    def in_part(self) -> Explanation:
        possible, faults, outcomes, overlapping = [], [], {}, False
        leaves: dict[int, Region] = {}
        left_to_test: dict[int, Region] = {}
        asks: dict[int, set[int]] = defaultdict(set)  # the axes that each block still tests
        beneath: dict[int, set[object]] = defaultdict(set)  # up to two of its outcomes

        def note(node: int, outcome: object) -> None:
            while len(beneath[node]) < 2 and outcome not in beneath[node]:
                beneath[node].add(outcome)
                node = node if node == ROOT else self.spec.nodes[node].parent

        for node, region, block in self._reach(ROOT, self.box):
            if node in left_to_test:
                asks[self.spec.nodes[node].parent] |= tested_axes(left_to_test[node])
            if block is None:
                leaves[node] = region
                continue
            left_to_test.update((block.nodes[at], each) for at, each in block.live.items())
            overlapping = overlapping or any(block.overlaps())
            for fault in islice(unanswered(block), _FAULTS_SHOWN):
                faults.append(self._show(self.search.restrict(fault, self.box)))
                note(node, None)
        for node, region in self._uncontested(leaves) if overlapping else leaves.items():
            condition = self._show(self.search.restrict(region, self.box))
            possible.append(Possibility(*self._place(node), condition))
            outcomes[self.spec.leaves[node].values] = self._outcome(node)
            note(node, self.spec.leaves[node].values)
        if not possible:
            kind = "a gap or an overlap" if leaves else "a gap"
            cause = f"falls in {kind}" if faults else "is against `assume`"
            given = show_assignments(self.values.items()) or "every input"
            raise NoAnswerError(f"no answer: {given} {cause}, whatever the other inputs are")
        axes = set().union(*(asks[node] for node in asks if len(beneath[node]) > 1))
        needed = [self.program.axes[axis].name for axis in sorted(axes)]
        found = list(outcomes.values())
        return Explanation(self.values, found, possible=possible, needed=needed, unanswered=faults)

    def _uncontested(self, leaves: dict[int, Region]) -> Iterator[tuple[int, Region]]:
        """Each leaf with the inputs that it alone takes, if there are any: others get no answer."""
        search, regions = self.search, list(leaves.values())
        rivals: dict[int, list[Region]] = defaultdict(list)
        for first, second, _, _ in find_overlaps(regions, EVERYWHERE, search):
            rivals[first].append(regions[second])
            rivals[second].append(regions[first])
        for at, node in enumerate(leaves):
            alone = search.intersect(regions[at], outside(rivals[at]))
            if alone and not search.is_empty(alone):
                yield node, alone

    def in_whole(self, leaf: int) -> Explanation:
        spec = self.spec
        path = []
        entered: dict[int, int] = {}  # for each axis, the first block on the path that tests it
        for depth, node in enumerate(spec.path(leaf)):
            parent, keyword = spec.nodes[node].parent, spec.nodes[node].keyword
            block = spec.blocks[parent]
            earlier = block[: block.index(node)] if keyword is not Keyword.WHEN else []
            path += [self._step(each, depth, False) for each in earlier[-_PASSED_SHOWN:]]
            path.append(self._step(node, depth, True))
            for each in block:
                for axis in tested_axes(self.program.conditions[each] or Region({})):
                    entered.setdefault(axis, parent)
        ranked = [
            found for axis in sorted(entered) for found in self._nearest(leaf, axis, entered[axis])
        ]
        nearest = [alternative for _, alternative in sorted(ranked, key=lambda pair: pair[0])]
        outcome, name, line = self._place(leaf)
        region = self._show(branch_region(self.program, self.search, leaf))
        shown = show_leaf(spec, spec.leaves[leaf])
        statistics = shown[shown.rindex("[") :] if shown.endswith("]") else ""
        return Explanation(self.values, [outcome], name, line, region, statistics, path, nearest)

    def _step(self, index: int, depth: int, taken: bool) -> Step:
        node = self.spec.nodes[index]
        if node.condition is None:
            return Step(line_of(node), depth, node.keyword.value, taken, {})
        branch = f"{node.keyword} {show_condition(node.condition, self.program.index)}"
        values = {atom.name: self.values[atom.name] for atom in atoms(node.condition)}
        return Step(line_of(node), depth, branch, taken, values)

    def _nearest(self, leaf: int, number: int, parent: int) -> list[tuple[float, Alternative]]:
        """Changes of one input, each with its size as a share of the input's value."""
        axis, leaves = self.program.axes[number], self.spec.leaves

        reached = {
            node: join(box.get(number, axis.all) for box in self.search.boxes(region))
            for node, region, block in self._reach(parent, self.box | {number: axis.all})
            if block is None
        }
        refused = _shared(reached.values())
        others = {
            node: left
            for node, each in reached.items()
            if leaves[node].values != leaves[leaf].values and (left := minus(each, refused))
        }
        here, value = self.box[number][0], self.values[axis.name]
        ordered = isinstance(axis, NumberAxis) or axis.type.kind is Kind.ORDERED
        moves = [
            (run, node) for node, each in others.items() for run in runs(meet(each, axis.present))
        ]
        chosen: list[tuple[float, Datum, Cells, int]]
        if ordered and value is not None and moves:
            below = max((each for each in moves if each[0][0] < here), default=None)
            above = min((each for each in moves if each[0][0] > here), default=None)
            sides = [
                (*move(axis, value, here, run), run, node)
                for run, node in filter(None, (below, above))
            ]
            chosen = [min(sides, key=lambda side: side[0])]
        else:  # nothing is nearer than anything else, so show each other outcome
            firsts = {leaves[node].values: node for node in reversed(others)}
            chosen = [
                (math.inf, as_datum(pick_value(axis, others[node])), others[node], node)
                for node in sorted(firsts.values())
            ]
        return [
            (
                size,
                Alternative(axis.name, to, self._show(Region({number: run})), *self._place(node)),
            )
            for size, to, run, node in chosen
        ]


def _shared(sets: Iterable[Cells]) -> Cells:
    """The cells that are in more than one of these sets."""
    shared, covered = [], 0
    for start, stop in sorted(run for cells in sets for run in runs(cells)):
        if start < covered:
            shared.append((start, min(stop, covered)))
        covered = max(covered, stop)
    return join(shared)
