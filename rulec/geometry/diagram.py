"""A Program as a decision diagram: one test at each node, for the scorer to walk.

A short `if` block becomes its conditions, tested in order. A long one, and any `when` block, is
split as the search splits it, so a flat table of 10,000 rules costs a row about 14 tests.
Last, a lopsided tree is given shortcuts: see `Tests.shorten`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

from rulec.geometry.axes import Axis
from rulec.geometry.cells import Cells, meet, minus
from rulec.geometry.lowering import Program
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Box, Region, covering_boxes
from rulec.geometry.search import Search
from rulec.geometry.splitting import choose_split
from rulec.spec.model import ROOT, Keyword
from rulec.support.collector import paused

# Where a row in a gap or an overlap, or against `assume`, ends up. So do rows in the parts of a
# block too tangled to unfold. Test the Program's conditions on such a row to know which.
UNSURE = -(2**31)

_SHORT_CHAIN = 6
_MOST_ENDS = 64  # of the cells of one test, past which no more are merged into it
_MOST_PATHS = 2**40  # where nodes are shared, their number can grow exponentially
_Test = tuple[int, Cells]
_Arm = tuple[Region, int]  # a condition, and where it leads


class Tests:
    """Node `n` leads to `yes[n]` if axis `axis[n]` is in `cells[n]`, and else to `no[n]`.

    A target is a node's number, UNSURE, or `~k` for the leaf that is node `k` of the spec. Several
    nodes may lead to one. It holds for rows whose values all lie in their types.
    """

    def __init__(
        self, axis: list[int], cells: list[Cells], yes: list[int], no: list[int], root: int
    ) -> None:
        self.axis, self.cells, self.yes, self.no, self.root = axis, cells, yes, no, root

    def _node(self, axis: int, cells: Cells, yes: int, no: int) -> int:
        self.axis.append(axis)
        self.cells.append(cells)
        self.yes.append(yes)
        self.no.append(no)
        return len(self.no) - 1

    def shorten(self, axes: Sequence[Axis], also: Collection[int] = ()) -> None:
        """Replace each long *spine*, the path that always takes the larger side, by a search.

        To pass `x > 1`, `y > 1`, `x > 2`, `y > 5`, `x > 3` is to pass `x > 3` and `y > 5`. So a few
        tests tell whether a row gets halfway down a spine, and then that half is halved again.
        It finds the spines only of nodes that are numbered after their targets. Those that start at
        a node in `also` are replaced even if short.
        """
        sizes, lengths = [1] * len(self.no), [0] * len(self.no)  # in leaves; of spines
        for node, (yes, no) in enumerate(zip(self.yes, self.no, strict=True)):
            if_yes, if_no = sizes[yes] if yes >= 0 else 1, sizes[no] if no >= 0 else 1
            larger, size = yes if if_yes > if_no else no, if_yes + if_no
            sizes[node] = size if size < _MOST_PATHS else _MOST_PATHS
            lengths[node] = lengths[larger] + 1 if larger >= 0 else 1
        tops = [at for at, length in enumerate(lengths) if length > 3 * sizes[at].bit_length()]
        replaced: set[int] = set()
        for top in sorted([*tops, *also], reverse=True):
            node, onward, exits = top, [], []
            while node >= 0 and node not in replaced:
                replaced.add(node)
                axis, cells, yes, no = (each[node] for each in self._columns)
                if (sizes[yes] if yes >= 0 else 1) <= (sizes[no] if no >= 0 else 1):
                    cells, yes, no = minus(axes[axis].all, cells), no, yes
                onward.append((axis, cells))
                exits.append(no)
                node = yes
            if onward and all(cells for _, cells in onward):
                exits.append(node)
                before = [0, *accumulate(sizes[each] if each >= 0 else 1 for each in exits)]
                new = self._halve(onward, exits, before, 0, len(onward))
                for column in self._columns:
                    column[top] = column[new]

    @property
    def _columns(self) -> tuple[list[Any], ...]:
        return self.axis, self.cells, self.yes, self.no

    def _halve(
        self, onward: list[_Test], exits: list[int], before: list[int], first: int, last: int
    ) -> int:
        """For a row that leaves by one of these exits. `before` counts the leaves ahead of each."""
        if first == last:
            return exits[first]
        middle = bisect_left(before, (before[first] + before[last + 1]) // 2, first + 1, last)
        target = self._halve(onward, exits, before, middle, last)
        merged: dict[tuple[int, bool], Cells] = {}  # two bounds are quicker apart than as a band
        for axis, cells in onward[first:middle]:
            key = axis, cells[0] == 0
            merged[key] = cells = meet(merged[key], cells) if key in merged else cells
            if not 0 < len(cells) <= _MOST_ENDS or 2 * len(merged) > middle - first + 1:
                for at in reversed(range(first, middle)):
                    target = self._node(*onward[at], target, exits[at])
                return target
        earlier = self._halve(onward, exits, before, first, middle - 1)
        for (axis, _), cells in merged.items():
            target = self._node(axis, cells, target, earlier)
        return target


class Diagram(Tests):
    def __init__(self, program: Program) -> None:
        super().__init__([], [], [], [], UNSURE)
        self.unsure_is_refused = True  # whether no row that ends there has an answer
        self._program = program
        self._search = Search(program.axes)
        self._long_chains: list[int] = []
        self._entry = {node: ~node for node in program.spec.leaves}
        with paused():
            for parent in reversed(program.spec.blocks):
                self._entry[parent] = self._block(parent)
            self.root = self._chain(program.assumed, self._entry[ROOT], UNSURE)
            self.shorten(program.axes, self._long_chains)

    def _chain(self, region: Region | None, yes: int, no: int) -> int:
        """Test a region from left to right, stopping as soon as the answer is known."""
        if region is None:
            return no
        for hole in reversed(region.holes):
            yes = self._chain(hole, no, yes)
        for axis, cells in reversed(region.box.items()):
            yes = self._node(axis, cells, yes, no)
        return yes

    def _is_one_bound(self, node: int) -> bool:
        """Whether it is like `x > 1`. `shorten` makes a search of any number of these."""
        region = self._program.conditions[node] or EVERYWHERE
        if region.holes or len(region.box) != 1:
            return region == EVERYWHERE
        ((axis, cells),) = region.box.items()
        return sum(0 < edge < self._program.axes[axis].size for edge in cells) <= 1

    def _block(self, parent: int) -> int:
        program, entry = self._program, self._entry
        nodes = program.spec.blocks[parent]
        if program.spec.nodes[nodes[0]].keyword is Keyword.IF and (
            len(nodes) <= _SHORT_CHAIN or all(map(self._is_one_bound, nodes))
        ):
            target = UNSURE
            for node in reversed(nodes):
                target = self._chain(program.conditions[node], entry[node], target)
            if len(nodes) > _SHORT_CHAIN:
                self._long_chains.append(target)
            return target
        block = Block(program, self._search, parent, EVERYWHERE)
        conditions = block.live
        if block.ordered:
            # In `x <= 1`, `x <= 2`, ... no cut parts the branches until each is made a band.
            conditions = {}
            for position, left, _ in block.sweep():
                own = block.live[position]
                band = Region({axis: left[axis] for axis in own.box if axis in left})
                if narrowed := self._search.intersect(own, band):
                    conditions[position] = narrowed
        arms = [(condition, entry[nodes[position]]) for position, condition in conditions.items()]
        otherwise = UNSURE if block.otherwise is None else entry[block.otherwise]
        return self._unfold(arms, otherwise, block.ordered)

    def _unfold(self, arms: list[_Arm], otherwise: int, ordered: bool) -> int:
        allowance = 20_000 + 200 * len(arms)
        root = [UNSURE]
        pending: list[tuple[list[int], int, Box, list[_Arm]]] = [(root, 0, {}, arms)]
        for targets, slot, box, live in pending:  # breadth first, so the allowance is spread
            certain = next((at for at, arm in enumerate(live) if arm[0] == EVERYWHERE), None)
            if certain is not None and not ordered:
                rivals = [(region, UNSURE) for region, _ in live[:certain] + live[certain + 1 :]]
                targets[slot] = self._in_order(rivals, live[certain][1])
                if rivals and not all(UNSURE < target < 0 for _, target in live):
                    self.unsure_is_refused = False  # all but one may lead to a gap
                continue
            live = live if certain is None else live[: certain + 1]
            allowance -= len(live)
            if len(live) > (_SHORT_CHAIN if ordered else 1) and allowance > 0:
                axis, sides = self._split(box, live)
                if not ordered or max(len(arms) for _, arms in sides) <= 0.9 * len(live):
                    targets[slot] = node = self._node(axis, sides[0][0][axis], UNSURE, UNSURE)
                    pending += [(self.yes, node, *sides[0]), (self.no, node, *sides[1])]
                    continue
            if ordered or len(live) < 2:
                targets[slot] = self._in_order(live, otherwise)
            else:
                self.unsure_is_refused = False
        return root[0]

    def _in_order(self, arms: list[_Arm], otherwise: int) -> int:
        for region, target in reversed(arms):
            otherwise = self._chain(region, target, otherwise)
        return otherwise

    def _split(self, box: Box, live: list[_Arm]) -> tuple[int, list[tuple[Box, list[_Arm]]]]:
        search = self._search
        outlines = [each for region, _ in live for each in covering_boxes(region)]
        split = choose_split(box, outlines, search.full)
        region = live[0][0]
        while split is None:  # every test is inside a hole
            split = next(iter(region.box.items()), None)
            region = region.holes[0] if region.holes else region
        sides = []
        for cells in search.sides(box, *split):
            news = {split[0]: cells}
            inner = box | news
            narrowed = ((search.narrow(region, inner, news), target) for region, target in live)
            sides.append((inner, [(region, target) for region, target in narrowed if region]))
        return split[0], sides
