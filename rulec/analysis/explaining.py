"""`explain`: one row's path and its nearest other outcome, or what part of a row leaves open.

Both are one question to the search: hold some inputs to their cells, and see which leaves the
others can reach. For the nearest change, every input but one is held.
"""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any, Unpack

import numpy as np

from rulec.analysis.explanation import Alternative, Explanation, Outcome, Possibility, Step
from rulec.data.convert.columns import Column
from rulec.data.options import ReadKeywords, ReadOptions, read_options
from rulec.data.table import Table, read_table
from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.cells import Cells, join, meet, minus, runs
from rulec.geometry.describing import describe_region
from rulec.geometry.faults import find_overlaps
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import Block, branch_region
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside, tested_axes
from rulec.geometry.thresholds import shortest_decimal
from rulec.geometry.witnesses import as_datum, pick_value
from rulec.language.locating import located
from rulec.scoring.rows.inputs import BLANK, Inputs, value_of
from rulec.scoring.rows.partial import unanswered
from rulec.scoring.rows.reasons import line_of
from rulec.scoring.scorer import scorer_of, warn_if_stale
from rulec.spec.conditions import atoms
from rulec.spec.findings import Datum
from rulec.spec.model import ROOT, Keyword, Spec, decision_of
from rulec.spec.printer import show_assignments, show_condition, show_leaf
from rulec.spec.types import Kind
from rulec.support.collector import paused
from rulec.support.errors import NoAnswerError, OptionError
from rulec.support.prose import closest, counted, listed

_FAULTS_SHOWN = 20  # in one block
_PASSED_SHOWN = 5  # of the branches ahead of an `elif`, the nearest


def explain(
    spec: Spec, row: Any, *, max_steps: int | None = None, **read: Unpack[ReadKeywords]
) -> Explanation:
    """Why a row gets its outcome. `row` is a dict of some or all inputs, or one row of any data.

    An input that is left out, or is blank though it may not be missing, is unknown.
    """
    spec = decision_of(spec)
    program = lower(spec)
    warn_if_stale(spec)
    table, given = _read_row(program, row, read_options(read))
    inputs = Inputs(program, table, given)
    cells = {axis: int(column[0]) for axis, column in inputs.cells().items()}
    if faults := [inputs.fault(axis, 0, cell) for axis, cell in cells.items() if cell < BLANK]:
        raise NoAnswerError(f"no answer: {'; '.join(faults)}")
    box: Box = {axis: (cell, cell + 1) for axis, cell in cells.items() if cell != BLANK}
    values = {program.axes[axis].name: _value(inputs.columns[axis]) for axis in box}
    explainer = _Explainer(program, box, values, max_steps)
    if not box.keys() >= set(program.tested):
        with paused():
            return explainer.in_part()
    placement = scorer_of(spec).place(table, once=True)
    if len(placement.refused):
        raise NoAnswerError(f"no answer: {placement.reasons(placement.refused)[0]}")
    return explainer.in_whole(list(spec.leaves)[placement.leaves[0]])


def _read_row(program: Program, row: Any, options: ReadOptions) -> tuple[Table, list[int]]:
    """The row as a table, and the axes that it has columns for."""
    if getattr(row, "ndim", None) == 1 and hasattr(row, "to_dict"):
        row = row.to_dict()
    if isinstance(row, Mapping):
        # The word is a blank as it is in a spec, unless it is also one of the labels.
        labelled = {axis.name for axis in program.axes if "missing" in getattr(axis, "labels", ())}
        blank = {name for name, it in row.items() if isinstance(it, str) and it == "missing"}
        row = {name: [None if name in blank - labelled else it] for name, it in row.items()}
    elif isinstance(row, (list, tuple)) and not any(isinstance(it, Mapping) for it in row):
        row = [row]
    table = read_table(row, (), options, list(program.index))
    if len(table) != 1 and table.names:
        raise OptionError(f"explain takes one row, not {counted(len(table), 'row')}")
    found = {number: table.find(axis.name) for number, axis in enumerate(program.axes)}
    absent = [program.axes[number].name for number, at in found.items() if at is None]
    strangers = [table.names[at] for at in sorted({*range(len(table.names))} - {*found.values()})]
    for name in strangers:
        if guess := closest(name, absent):
            raise OptionError(f"the spec has no input {name}; did you mean {guess}?")
    if strangers:
        logging.getLogger("rulec").info("not inputs of the spec: %s", listed(strangers))
    if not table.names:
        table = read_table({"": [None]})
    return table, [number for number in program.tested if found[number] is not None]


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
            below = max((move for move in moves if move[0][0] < here), default=None)
            above = min((move for move in moves if move[0][0] > here), default=None)
            sides = [
                (*_move(axis, value, here, run), run, node)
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


def _move(axis: Axis, value: Datum, here: int, run: Cells) -> tuple[float, Datum]:
    """The size of the shortest move from a value into a run of cells, and where it ends."""
    rising = run[0] > here
    if not isinstance(axis, NumberAxis):
        cell = run[0] if rising else run[1] - 1
        return abs(cell - here) / axis.size, as_datum(pick_value(axis, (cell, cell + 1)))
    low, high, low_closed, high_closed = axis.interval(*run)
    end, closed = (low, low_closed) if rising else (high, high_closed)
    if isinstance(end, date) and isinstance(value, date):
        return abs((end - value).days) / 365, end
    assert isinstance(end, Decimal) and isinstance(value, (int, float))
    size = abs(float(end) - value) / (abs(value) or 1)
    if closed:
        return size, as_datum(end)
    held = np.float32 if axis.type.kind is Kind.FLOAT32 else np.float64
    beyond = np.nextafter(held(float(end)), held(math.inf if rising else -math.inf))
    return size, as_datum(shortest_decimal(beyond))


def _shared(sets: Iterable[Cells]) -> Cells:
    """The cells that are in more than one of these sets."""
    shared, covered = [], 0
    for start, stop in sorted(run for cells in sets for run in runs(cells)):
        if start < covered:
            shared.append((start, min(stop, covered)))
        covered = max(covered, stop)
    return join(shared)
