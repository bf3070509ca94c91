"""One of the two specs in a comparison, and the position in it that a region has reached."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rulec.geometry.faults import find_overlaps
from rulec.geometry.lowering import Program
from rulec.geometry.paths import Block, leaf_regions
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside
from rulec.geometry.search import Search
from rulec.spec.model import ROOT, Keyword
from rulec.verifier.changes import NoAnswer

LONG = 12  # a block with more live branches than this is not expanded if it can be helped
Row = tuple[Hashable, int]  # the key of a condition, and the signature beneath it
Arm = tuple[int, Region]  # a branch, and what is left to test of its condition


class Position(NamedTuple):
    node: int
    arms: list[Arm] | None = None  # None until the block is looked at
    refusal: NoAnswer | None = None  # if set, `node` is only the branch to blame
    among: tuple[int, ...] = ()  # if set, the end is any of these leaves, which are all alike
    sample: Region | None = None  # with `among`: a part that is short to say


TOP = Position(ROOT)


class _Part(NamedTuple):
    region: Region | None
    position: Position
    left: Box  # holds this part and all the later ones


def region_key(region: Region | None) -> Hashable:
    """Equal for regions that are written alike."""
    if region is None:
        return None
    tests = frozenset(region.box.items())
    return (tests, frozenset(map(region_key, region.holes))) if region.holes else tests


def runs_of(rows: Sequence[Row]) -> Hashable:
    """Neighbours in a first-match list that lead to the same may come in any order."""
    return tuple([frozenset(run) for _, run in groupby(rows, itemgetter(1))])


class Side:
    """One of the two specs. Subtrees with equal `signature`s, on either side, behave alike."""

    def __init__(
        self,
        program: Program,
        search: Search,
        outcomes: Mapping[int, Hashable],
        known: dict[Hashable, int],
    ) -> None:
        self.program, self.search = program, search
        spec, conditions = program.spec, program.conditions
        self.blocks = spec.blocks
        self.signature = signature = {
            node: known.setdefault(outcome, len(known)) for node, outcome in outcomes.items()
        }
        self.size = size = dict.fromkeys(outcomes, 1)
        self.ordered: set[int] = set()
        self.is_tangled: dict[int, bool] = {}  # of the long blocks that have been entered
        self.otherwise: dict[int, int] = {}
        for parent, block in reversed(self.blocks.items()):
            size[parent] = sum([size[node] for node in block])
            if spec.nodes[block[-1]].keyword is Keyword.ELSE:
                self.otherwise[parent] = block[-1]
            rows = [(region_key(conditions[node]), signature[node]) for node in block]
            if spec.nodes[block[0]].keyword is Keyword.IF:
                self.ordered.add(parent)
                key: Hashable = runs_of(rows) if len(rows) > LONG else tuple(rows)
            else:
                last = rows.pop() if parent in self.otherwise else None
                key = frozenset(Counter(rows).items()), last
            signature[parent] = known.setdefault(key, len(known))

    def settle(self, position: Position, box: Box, before: Box) -> Position:
        """Move down for as long as the box, which was `before` until now, leaves no choice."""
        node, arms, refusal = position[:3]
        search = self.search
        while refusal is None and node in self.blocks:
            if arms is None:
                arms = self._arms(node, box)
            elif news := {axis: each for axis, each in box.items() if each != before.get(axis)}:
                search.spend(len(arms) if len(news) < 3 else sum(len(arm.box) for _, arm in arms))
                narrow = search.narrow
                arms = [(at, left) for at, arm in arms if (left := narrow(arm, box, news))]
            if not arms:
                node, arms, refusal = self.rest(node)[:3]
                continue
            if node in self.ordered:
                for count, (_, arm) in enumerate(arms, 1):
                    if arm == EVERYWHERE:
                        arms = arms[:count]
                        break
            if len(arms) > 1 or arms[0][1] != EVERYWHERE:
                break
            node, arms = arms[0][0], None
        return Position(node, arms, refusal)

    def rest(self, node: int) -> Position:
        """Where an input goes that meets no condition of a block."""
        if node in self.otherwise:
            return Position(self.otherwise[node])
        return Position(self.blocks[node][0], None, NoAnswer.GAP)

    def _arms(self, node: int, box: Box) -> list[Arm]:
        search, branches = self.search, self.blocks[node]
        if len(branches) <= LONG:
            conditions, restrict = self.program.conditions, search.restrict
            tested = branches[:-1] if node in self.otherwise else branches
            return [(at, arm) for at in tested if (arm := restrict(conditions[at], box))]
        block = Block(self.program, search, node, Region(box))
        if not block.ordered:
            return [(branches[at], arm) for at, arm in block.live.items()]
        if node not in self.is_tangled:
            self.is_tangled[node] = block.is_tangled
        if self.is_tangled[node]:
            return [(branches[at], arm) for at, arm in block.live.items()]
        # In `x <= 1`, `x <= 2`, ... no cut parts the branches until each is made a band.
        arms = []
        for at, left, _ in block.sweep():
            own = block.live[at]
            band = Region({axis: left[axis] for axis in own.box if axis in left})
            if arm := search.intersect(own, band):
                arms.append((branches[at], arm))
        return arms

    def expand(self, position: Position, region: Region) -> Iterator[_Part]:
        """Disjoint parts of the region, some of them empty, and where each goes."""
        search, arms = self.search, position.arms or []
        if position.node in self.ordered:
            left: Region | None = region
            for node, arm in arms:
                if left is None:
                    return
                yield _Part(search.intersect(left, arm), Position(node), left.box)
                left = search.intersect(left, Region({}, (arm,)))
            yield _Part(left, self.rest(position.node), left.box if left else region.box)
            return
        conditions = [arm for _, arm in arms]
        if next(find_overlaps(conditions, region, search), None):
            parts = list(self._contested(position.node, region))
        else:
            parts = [(search.intersect(region, arm), Position(node)) for node, arm in arms]
            parts.append((search.intersect(region, outside(conditions)), self.rest(position.node)))
        yield from (_Part(part, there, region.box) for part, there in parts)

    def _contested(self, parent: int, region: Region) -> Iterator[tuple[Region | None, Position]]:
        """`expand` where branches overlap. An input is answered if just one leaf takes it."""
        search = self.search
        leaves = dict(leaf_regions(self.program, search, region))
        taken = list(leaves.values())
        earlier: list[list[Region]] = [[] for _ in taken]
        later: list[list[Region]] = [[] for _ in taken]
        for first, second, _, _ in find_overlaps(taken, EVERYWHERE, search):
            later[first].append(taken[second])
            earlier[second].append(taken[first])
        for at, (node, own) in enumerate(leaves.items()):
            first_here, alone = search.intersect(own, outside(earlier[at])), outside(later[at])
            yield search.intersect(first_here, alone), Position(node)
            clash = Position(node, None, NoAnswer.OVERLAP)
            yield search.intersect(first_here, outside([alone])), clash
        gap = Position(self.blocks[parent][0], None, NoAnswer.GAP)
        yield search.intersect(region, outside(taken)), gap
