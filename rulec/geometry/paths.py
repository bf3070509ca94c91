"""Rule paths: the region that reaches each branch.

A branch takes what enters its block and meets its condition, less what earlier branches take if
the block is ordered. An `else` takes what is left.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

from rulec.geometry import tangles
from rulec.geometry.cells import Cells, minus
from rulec.geometry.faults import FEW_BRANCHES, Overlap, find_gap, overlaps_among
from rulec.geometry.hulls import Hulls
from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside
from rulec.geometry.search import Search
from rulec.spec.model import ROOT, Keyword

_FEW_RUNS = 32


class Block:
    """The branches under one parent, and the region that enters them."""

    def __init__(self, program: Program, search: Search, parent: int, entering: Region) -> None:
        self.program, self.search, self.parent, self.entering = program, search, parent, entering
        nodes = program.spec.nodes
        self.nodes = program.spec.blocks[parent]
        self.ordered = nodes[self.nodes[0]].keyword is Keyword.IF
        self.otherwise = self.nodes[-1] if nodes[self.nodes[-1]].keyword is Keyword.ELSE else None
        self.is_large = len(self.nodes) > FEW_BRANCHES
        self.branches = self.nodes if self.otherwise is None else self.nodes[:-1]
        self.live = self._live()
        self._found_disjoint = False

    @property
    def hulls(self) -> Hulls:
        kept = self.program.hulls
        if self.parent not in kept:
            conditions = [self.program.conditions[node] for node in self.branches]
            kept[self.parent] = Hulls(conditions, self.search)
        return kept[self.parent]

    def _live(self) -> dict[int, Region]:
        """By position, the conditions that may hold here, without what the path already settles."""
        box, conditions, nodes = self.entering.box, self.program.conditions, self.nodes
        near: Sequence[int] = range(len(self.branches))
        if self.is_large and box:
            near = self.hulls.touching(box, self.search)
        return {
            position: condition
            for position in near
            if (condition := self.search.restrict(conditions[nodes[position]], box))
        }

    def pairs(self) -> Iterator[tuple[int, int]]:
        """The positions of branches that may take the same input."""
        if not self.is_large:
            return combinations(self.live, 2)
        return (pair for pair in self.hulls.pairs(self.search) if self.live.keys() >= set(pair))

    def overlaps(self) -> Iterator[Overlap]:
        """Each pair of `when` branches that take the same input."""
        if self.ordered:
            return
        disjoint = True
        for pair in overlaps_among(self.pairs(), self.live, Region(self.entering.box), self.search):
            disjoint = False
            if self.entering.holes:
                yield from overlaps_among([pair[:2]], self.live, self.entering, self.search)
            else:
                yield pair
        self._found_disjoint = disjoint

    def is_disjoint(self) -> bool:
        """Whether the conditions are known to be apart throughout the entering box."""
        if self.ordered:
            return self.is_large and not self.is_tangled and len(self.uncontested) == len(self.live)
        return self._found_disjoint

    def gap(self) -> Box | None:
        """A box of inputs that enter and meet no branch. It is found sooner after `overlaps`."""
        if self.otherwise is not None or (self.is_tangled and len(self.nodes) not in self._takers):
            return None
        return find_gap(self.live.values(), self.entering, self.search, self.is_disjoint())

    def earlier(self, position: int, box: Box) -> list[int]:
        """Enough of the earlier branches to take all that they take from a box."""
        if not self.is_large:
            return [each for each in self.live if each < position]
        near = self.hulls.touching(box, self.search, before=position)
        return [each for each in near if each in self.live]

    @cached_property
    def uncontested(self) -> set[int]:
        """Branches of a large block that no earlier one touches, as far as is cheap to tell."""
        alone = set(self.live)
        allowance = 2_000 * len(self.nodes)
        for later, _, touch in self.hulls.comparisons(self.search):
            alone.difference_update(later[touch.any(axis=1)].tolist())
            allowance -= touch.size
            if allowance < 0:
                return set()
        return alone

    def sweep(self) -> Iterator[tuple[int, Box, bool]]:
        """For an ordered block: each live position, with a box around what is still untaken.

        Branches with one test are cut off the box as they pass, so a long chain of them is
        linear. The flag says that the box is all there is to it.
        """
        left, exact = self.entering.box, True
        for position, condition in self.live.items():
            yield position, left, exact
            rest = cut_off(left, condition, self.search.full)
            if rest is None:
                return
            left, exact = rest, exact and rest is not left

    def regions(self) -> Iterator[tuple[int, Region]]:
        """Each branch with what it takes, but not those that plainly take nothing."""
        search, live = self.search, self.live
        if self.ordered:
            for position, left, exact in self.sweep():
                region = search.intersect(Region(left, self.entering.holes), live[position])
                if region and not exact and not self._is_alone(position):
                    taken = [live[each] for each in self.earlier(position, region.box)]
                    region = search.intersect(region, outside(taken))
                if region:
                    yield self.nodes[position], region
        else:
            for position, condition in live.items():
                if region := search.intersect(self.entering, condition):
                    yield self.nodes[position], region
        if self.otherwise is not None and (region := self.leftover):
            yield self.otherwise, region

    @property
    def is_tangled(self) -> bool:
        return len(self.live) >= tangles.SHORTEST and self._is_tangled

    @cached_property
    def _is_tangled(self) -> bool:
        return self.ordered and tangles.is_tangled(list(self.live.values()), self.search)

    def reached(self) -> Iterator[tuple[int, Region]]:
        """Each branch that takes some input, with what it takes.

        In a tangled list, a region also has the holes that miss it: `search.intersect` drops them.
        """
        if not self.is_tangled:
            for entry in self.regions():
                if not (entry[1].holes and self.search.is_empty(entry[1])):
                    yield entry
            return
        box, holes = self.entering
        for position in self._takers:
            if position < len(self.nodes):
                condition = self.live.get(position, EVERYWHERE)
                self.search.spend(len(holes) // 16)
                yield self.nodes[position], Region(box | condition.box, holes + condition.holes)
                holes += (condition,)

    @cached_property
    def _takers(self) -> list[int]:
        """For a tangled list. The position after the last condition is for the `else` or gap."""
        conditions = self.live | {len(self.branches): EVERYWHERE}
        return list(tangles.takers(conditions, self.entering, self.search))

    def _is_alone(self, position: int) -> bool:
        return len(self.live) > FEW_BRANCHES and position in self.uncontested

    @cached_property
    def leftover(self) -> Region | None:
        """What enters and meets no condition: the `else`, or without one the gap."""
        return self.search.intersect(self.entering, outside(self.live.values()))


def cut_off(box: Box, taken: Region, full: Sequence[Cells]) -> Box | None:
    """What a branch with one test leaves of a box; the same box where that is no simple one."""
    if taken.holes or len(taken.box) != 1:
        return box
    ((axis, cells),) = taken.box.items()
    if not (rest := minus(box.get(axis) or full[axis], cells)):
        return None
    return box | {axis: rest} if len(rest) <= 2 * _FEW_RUNS else box


def descend(program: Program, search: Search, start: Region | None) -> Iterator[tuple[int, Region]]:
    """Every branch that inputs from `start` may reach, in file order, with what reaches it.

    A region that has holes may yet be empty: `search.find` tells.
    """
    return _down(program, search, start, Block.regions)


def reach(program: Program, search: Search, start: Region | None) -> Iterator[tuple[int, Region]]:
    """`descend`, for the branches that some input does reach; see `Block.reached`."""
    return _down(program, search, start, Block.reached)


def _down(
    program: Program,
    search: Search,
    start: Region | None,
    branches: Callable[[Block], Iterator[tuple[int, Region]]],
) -> Iterator[tuple[int, Region]]:
    start = search.intersect(start)
    pending = [branches(Block(program, search, ROOT, start))] if start else []
    while pending:
        for node, region in pending[-1]:
            yield node, region
            if node in program.spec.blocks:
                pending.append(branches(Block(program, search, node, region)))
                break
        else:
            pending.pop()


def leaf_regions(
    program: Program, search: Search, start: Region | None
) -> Iterator[tuple[int, Region]]:
    """`descend`, for the leaves alone."""
    leaves = program.spec.leaves
    return (found for found in descend(program, search, start) if found[0] in leaves)


def branch_region(program: Program, search: Search, node: int) -> Region | None:
    """What reaches one branch, within `assume`."""
    region = program.assumed
    for step in program.spec.path(node):
        if region is None:
            break
        block = Block(program, search, program.spec.nodes[step].parent, region)
        if block.is_tangled and (own := block.live.get(position := block.nodes.index(step))):
            taken = (block.live[each] for each in block.earlier(position, region.box | own.box))
            region = search.intersect(region, own, outside(taken))
        elif step == block.otherwise:
            region = block.leftover
        else:
            region = next((found for each, found in block.regions() if each == step), None)
    return region
