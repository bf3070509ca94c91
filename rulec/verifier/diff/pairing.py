"""Walk two specs at once, to find the regions in which they end differently.

Each step holds a region and, for each spec, the *position* that all of the region has reached: a
node, with those of its branches that the region can still take. A step is one of:

    stop      the subtrees have the same signature, so nothing beneath them differs
    report    both specs have ended, in a leaf or without an answer
    cancel    two long blocks share most rows, so look only where the other rows apply
    bisect    cut the region where it crosses few rows of a long block
    solve     hand two tangled first-match lists to the solver (`lists`)
    expand    part the region among one block's branches, the larger subtree's first

When `if x <= 4: A else: B` becomes `if x <= 5: A else: B`:

    region       old     new     so
    everywhere   top     top     expand the old one
    x <= 4       A       A       stop
    x > 4        B       top     expand the new one
    x > 5        B       B       stop
    4 < x <= 5   B       A       go on: only this strip is ever searched

Regions keep their holes, so a first-match list is never multiplied out into boxes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rulec.geometry.cells import meet
from rulec.geometry.faults import find_overlaps
from rulec.geometry.hulls import Hulls
from rulec.geometry.lowering import Program
from rulec.geometry.paths import Block, leaf_regions
from rulec.geometry.regions import EVERYWHERE, Box, Region, covering_boxes, outside, tested_axes
from rulec.geometry.search import Search
from rulec.geometry.splitting import choose_split
from rulec.spec.model import ROOT, Keyword
from rulec.verifier.changes import NoAnswer
from rulec.verifier.diff.lists import Rule, differences

_LONG = 12  # a block with more live branches than this is not expanded if it can be helped
_MOST_SUSPECTS = 200
_Row = tuple[Hashable, int]  # the key of a condition, and the signature beneath it
Arm = tuple[int, Region]  # a branch, and what is left to test of its condition


class Position(NamedTuple):
    node: int
    arms: list[Arm] | None = None  # None until the block is looked at
    refusal: NoAnswer | None = None  # if set, `node` is only the branch to blame
    among: tuple[int, ...] = ()  # if set, the end is any of these leaves, which are all alike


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


def _runs(rows: Sequence[_Row]) -> Hashable:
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
                key: Hashable = _runs(rows) if len(rows) > _LONG else tuple(rows)
            else:
                last = rows.pop() if parent in self.otherwise else None
                key = frozenset(Counter(rows).items()), last
            signature[parent] = known.setdefault(key, len(known))

    def settle(self, position: Position, box: Box, before: Box) -> Position:
        """Move down for as long as the box, which was `before` until now, leaves no choice."""
        node, arms, refusal, _ = position
        search = self.search
        while refusal is None and node in self.blocks:
            if arms is None:
                arms = self._arms(node, box)
            elif news := {axis: each for axis, each in box.items() if each != before.get(axis)}:
                search.spend(len(arms) if len(news) < 3 else sum(len(arm.box) for _, arm in arms))
                narrow = search.narrow
                arms = [(at, left) for at, arm in arms if (left := narrow(arm, box, news))]
            if not arms:
                node, arms, refusal, _ = self.rest(node)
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
        if len(branches) <= _LONG:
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


class _Step(NamedTuple):
    region: Region | None
    before: Box  # the box to which the positions' arms were last narrowed
    old: Position
    new: Position
    cancelled: tuple[int, int] | None = None  # the last pair of blocks whose rows were compared
    is_found: bool = False  # known to hold an input, and to be at both ends


def pair_up(
    old: Side, new: Side, start: Region | None, old_top: Position, new_top: Position
) -> Iterator[tuple[Region, Position, Position]]:
    """Disjoint regions, none empty, with the two ends of each. They hold every difference."""
    search = old.search
    pending = [iter([_Step(start, {}, old_top, new_top)])]
    while pending:
        for region, before, first, second, cancelled, is_found in pending[-1]:
            if region and is_found:
                yield region, first, second
                continue
            if region is None or _alike(old, first, new, second):
                continue
            box = region.box
            search.spend(6 + len(box) // 8)
            first, second = old.settle(first, box, before), new.settle(second, box, before)
            if _alike(old, first, new, second) or search.is_empty(region):
                continue
            if first.arms is None and second.arms is None:
                yield region, first, second
                continue
            pending.append(_divide(old, new, region, first, second, cancelled))
            break
        else:
            pending.pop()


def _alike(old: Side, first: Position, new: Side, second: Position) -> bool:
    if first.refusal or second.refusal:
        return bool(first.refusal and second.refusal)
    return old.signature[first.node] == new.signature[second.node]


def _divide(
    old: Side,
    new: Side,
    region: Region,
    first: Position,
    second: Position,
    cancelled: tuple[int, int] | None,
) -> Iterator[_Step]:
    search, box = old.search, region.box
    widths = len(first.arms or ()), len(second.arms or ())
    short = [0 < width <= _LONG for width in widths]
    if not any(short) and _are_tangled_lists((old, first), (new, second)):
        yield from _solved(old, first, new, second, region)
        return
    if min(widths) > _LONG and cancelled != (first.node, second.node):
        cancelled = first.node, second.node
        if (suspects := _suspects(old, first, new, second)) is not None:
            for at, suspect in enumerate(suspects):
                part = search.intersect(region, suspect, outside(suspects[:at]))
                yield _Step(part, box, first, second, cancelled)
            return
    if not any(short) and not (min(widths) == 0 and _is_lookup(old, first, new, second)):
        if halves := _halves(search, box, max(first.arms or [], second.arms or [], key=len)):
            for half in halves:
                yield _Step(search.intersect(region, Region(half)), box, first, second, cancelled)
            return
        if min(widths) and (shared := _shared_start(old, first, new, second)):
            assert first.arms and second.arms
            rest = search.intersect(region, outside(arm for _, arm in first.arms[:shared]))
            first = Position(first.node, first.arms[shared:])
            yield _Step(rest, box, first, Position(second.node, second.arms[shared:]), cancelled)
            return
    if short[0] != short[1] or not all(widths):
        old_first = short[0] or not widths[1]
    elif not short[0] and (first.node in old.ordered) != (second.node in new.ordered):
        old_first = first.node in old.ordered
    else:
        old_first = old.size[first.node] >= new.size[second.node]
    side, own, other, waiting = (
        (old, first, new, second) if old_first else (new, second, old, first)
    )
    arms, hulls = waiting.arms or [], None
    if len(arms) > 2 * _LONG and min(widths) > 2 and own.node not in side.ordered:
        hulls = Hulls([arm for _, arm in arms], search)
    for part, there, left in side.expand(own, region):
        if hulls and part:
            waiting = waiting._replace(arms=[arms[at] for at in hulls.touching(part.box, search)])
        elif left is not box and waiting.arms and len(waiting.arms) > _LONG:
            # Narrowing a long block once for all the later parts keeps a chain from being cubic.
            waiting, box = other.settle(waiting, left, box), left
        yield _Step(part, box, there, waiting) if old_first else _Step(part, box, waiting, there)


def _are_tangled_lists(*places: tuple[Side, Position]) -> bool:
    """Whether one side is in a tangled list, and the other is in a list too or has ended."""
    blocks = [(side, position.node) for side, position in places if position.arms]
    return all(node in side.ordered for side, node in blocks) and any(
        side.is_tangled.get(node) for side, node in blocks
    )


def _solved(
    old: Side, first: Position, new: Side, second: Position, region: Region
) -> Iterator[_Step]:
    search, shared = old.search, dict[Hashable, Region]()
    lists: list[list[Rule]] = []
    ends: list[list[Position]] = []
    for side, position in (old, first), (new, second):
        arms = position.arms or []
        ends.append([Position(node) for node, _ in arms])
        ends[-1].append(side.rest(position.node) if arms else position)
        conditions = [shared.setdefault(region_key(arm), arm) for _, arm in arms]
        lists.append(
            [
                Rule(condition, -1, True)
                if end.refusal
                else Rule(condition, side.signature[end.node], end.node not in side.blocks)
                for condition, end in zip([*conditions, EVERYWHERE], ends[-1], strict=True)
            ]
        )
    suspects = _suspects(old, first, new, second) if first.arms and second.arms else None
    for part, *takers in differences(lists[0], lists[1], region, suspects, search):
        olds, news = ([each[at] for at in ats] for each, ats in zip(ends, takers, strict=True))
        is_found = lists[0][takers[0][0]].is_end and lists[1][takers[1][0]].is_end
        is_short = len(olds) == len(news) == 1 and len(part.holes) <= _MOST_SUSPECTS
        settled = search.intersect(part) if is_short or not is_found else part
        yield _Step(settled, region.box, _any_of(olds), _any_of(news), None, is_found)


def _any_of(ends: list[Position]) -> Position:
    return ends[0]._replace(among=tuple(end.node for end in ends)) if ends[1:] else ends[0]


def _is_lookup(old: Side, first: Position, new: Side, second: Position) -> bool:
    """Whether the one open block is a `when` block on one input, which is a plain sweep."""
    side, position = (old, first) if first.arms else (new, second)
    axes = {axis for _, arm in position.arms or () for axis in tested_axes(arm)}
    return len(axes) == 1 and position.node not in side.ordered


def _halves(search: Search, box: Box, arms: list[Arm]) -> list[Box]:
    """The two sides of a cut that parts a long block's branches well, if there is one."""
    outlines = [each for _, arm in arms for each in covering_boxes(arm)]
    search.spend(sum(map(len, outlines)))
    if (split := choose_split(box, outlines, search.full)) is None:
        return []
    axis, sides = split[0], search.sides(box, *split)
    tests = Counter(outline.get(axis) for outline in outlines)
    sizes = [sum(n for own, n in tests.items() if not own or meet(own, cells)) for cells in sides]
    is_good = max(sizes) <= 0.95 * len(outlines) and sum(sizes) <= 1.4 * len(outlines)
    return [{axis: cells} for cells in sides] if is_good else []


def _rows(side: Side, position: Position) -> list[_Row]:
    side.search.spend(2 * len(position.arms or ()))
    return [(region_key(arm), side.signature[node]) for node, arm in position.arms or ()]


def _shared_start(old: Side, first: Position, new: Side, second: Position) -> int:
    """How many branches two first-match lists begin with in common."""
    if first.node not in old.ordered or second.node not in new.ordered:
        return 0
    return _equal_run(_rows(old, first), _rows(new, second))


def _equal_run(first: Sequence[Hashable], second: Sequence[Hashable]) -> int:
    unequal = (at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(first), len(second)))


def _suspects(old: Side, first: Position, new: Side, second: Position) -> list[Region] | None:
    """A few regions outside which two blocks agree, as an input meets the same rows in both."""
    ordered = first.node in old.ordered
    if ordered != (second.node in new.ordered):
        return None
    rows = _rows(old, first), _rows(new, second)
    tallies = Counter(rows[0]), Counter(rows[1])
    common = {row for row, times in tallies[0].items() if tallies[1][row] == times}
    if ordered:  # rows that changed places are suspects too
        before, after = ([row for row in each if row in common] for each in rows)
        start, stop = _equal_run(before, after), len(before) - _equal_run(before[::-1], after[::-1])
        if _runs(before) != _runs(after):
            common.difference_update(before[start:stop])
    suspects = {
        region_key(arm): arm
        for position, keys in zip((first, second), rows, strict=True)
        for (_, arm), row in zip(position.arms or (), keys, strict=True)
        if row not in common
    }
    if len(suspects) > min(_MOST_SUSPECTS, len(common)):
        return None
    found = list(suspects.values())
    if not _alike(old, old.rest(first.node), new, new.rest(second.node)):
        found.append(outside(arm for _, arm in first.arms or ()))
    return found
