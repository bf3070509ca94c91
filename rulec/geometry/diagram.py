"""A Program as a decision diagram: one test at each node, for the scorer to walk.

A short `if` block becomes its conditions, tested in order. A long one, and any `when` block, is
split as the search splits it, so a flat table of 10,000 rules costs a row about 14 tests.
Last, any lopsided stretch of tests on one input is replaced by a binary search.
"""

from __future__ import annotations

from rulec.geometry.cells import Cells, meet, minus, runs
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
_LONG_STRETCH, _MOST_ENDS = 10, 64
_Arm = tuple[Region, int]  # a condition, and where it leads


class Diagram:
    """Node `n` leads to `yes[n]` if axis `axis[n]` is in `cells[n]`, and else to `no[n]`.

    A target is a node's number, UNSURE, or `~k` for the leaf that is node `k` of the spec. Several
    nodes may lead to one. It holds for rows whose values all lie in their types.
    """

    def __init__(self, program: Program) -> None:
        self.axis: list[int] = []
        self.cells: list[Cells] = []
        self.yes: list[int] = []
        self.no: list[int] = []
        self._program = program
        self._search = Search(program.axes)
        self._entry = {node: ~node for node in program.spec.leaves}
        with paused():
            for parent in reversed(program.spec.blocks):
                self._entry[parent] = self._block(parent)
            self.root = self._chain(program.assumed, self._entry[ROOT], UNSURE)
            self._straighten()

    def _node(self, axis: int, cells: Cells, yes: int, no: int) -> int:
        self.axis.append(axis)
        self.cells.append(cells)
        self.yes.append(yes)
        self.no.append(no)
        return len(self.no) - 1

    def _chain(self, region: Region | None, yes: int, no: int) -> int:
        """Test a region from left to right, stopping as soon as the answer is known."""
        if region is None:
            return no
        for hole in reversed(region.holes):
            yes = self._chain(hole, no, yes)
        for axis, cells in reversed(region.box.items()):
            yes = self._node(axis, cells, yes, no)
        return yes

    def _block(self, parent: int) -> int:
        program, entry = self._program, self._entry
        nodes = program.spec.blocks[parent]
        if len(nodes) <= _SHORT_CHAIN and program.spec.nodes[nodes[0]].keyword is Keyword.IF:
            target = UNSURE
            for node in reversed(nodes):
                target = self._chain(program.conditions[node], entry[node], target)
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

    def _straighten(self) -> None:
        """A *stretch* is a node with the tests of the same axis that follow it unbroken."""
        axes = self.axis
        depths, sizes = [1] * len(axes), [1] * len(axes)
        for node, targets in enumerate(zip(self.yes, self.no, strict=True)):
            for target in targets:
                if target >= 0 and axes[target] == axes[node]:
                    depths[node] = max(depths[node], depths[target] + 1)
                    sizes[node] += sizes[target]
        replaced: set[int] = set()
        for node in reversed([at for at, depth in enumerate(depths) if depth >= _LONG_STRETCH]):
            if sizes[node] < depths[node] ** 2 and node not in replaced:
                self._bisect(node, replaced)

    def _bisect(self, top: int, replaced: set[int]) -> None:
        axis = self.axis[top]
        exits: list[tuple[int, int]] = []  # the first cell of each run, and where it leads
        pending = [(top, self._search.full[axis])]
        for node, cells in pending:
            # Stopping early is always right, and here keeps the work linear.
            if node < 0 or self.axis[node] != axis or node in replaced or len(cells) > _MOST_ENDS:
                exits += [(start, node) for start, _ in runs(cells)]
            elif cells:
                replaced.add(node)
                test = self.cells[node]
                pending += [
                    (self.yes[node], meet(cells, test)),
                    (self.no[node], minus(cells, test)),
                ]

        def search(exits: list[tuple[int, int]]) -> int:
            if not (half := len(exits) // 2):
                return exits[0][1]
            return self._node(axis, (0, exits[half][0]), search(exits[:half]), search(exits[half:]))

        if len(exits) > 1:
            new = search(sorted(exits))
            self.cells[top], self.yes[top], self.no[top] = (
                self.cells[new],
                self.yes[new],
                self.no[new],
            )
