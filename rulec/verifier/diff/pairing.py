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
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rulec.geometry.cells import meet
from rulec.geometry.hulls import Hulls
from rulec.geometry.regions import EVERYWHERE, Box, Region, covering_boxes, outside, tested_axes
from rulec.geometry.search import Search
from rulec.geometry.splitting import choose_split
from rulec.verifier.diff import sides
from rulec.verifier.diff.lists import Rule, differences
from rulec.verifier.diff.sides import Arm, Position, Row, Side, region_key, runs_of

_MOST_SUSPECTS = 200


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
    short = [0 < width <= sides.LONG for width in widths]
    if not any(short) and _are_tangled_lists((old, first), (new, second)):
        yield from _solved(old, first, new, second, region)
        return
    if min(widths) > sides.LONG and cancelled != (first.node, second.node):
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
    if len(arms) > 2 * sides.LONG and min(widths) > 2 and own.node not in side.ordered:
        hulls = Hulls([arm for _, arm in arms], search)
    for part, there, left in side.expand(own, region):
        if hulls and part:
            waiting = waiting._replace(arms=[arms[at] for at in hulls.touching(part.box, search)])
        elif left is not box and waiting.arms and len(waiting.arms) > sides.LONG:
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
    for part, olds, news, sample in differences(lists[0], lists[1], region, suspects, search):
        is_found = lists[0][olds[0]].is_end and lists[1][news[0]].is_end
        is_short = not sample and len(part.holes) <= _MOST_SUSPECTS
        settled = search.intersect(part) if is_short or not is_found else part
        there = [
            own[ats[0]]._replace(among=tuple(own[at].node for at in ats), sample=sample)
            if sample
            else own[ats[0]]
            for own, ats in zip(ends, (olds, news), strict=True)
        ]
        yield _Step(settled, region.box, there[0], there[1], None, is_found)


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
    axis, halves = split[0], search.sides(box, *split)
    tests = Counter(outline.get(axis) for outline in outlines)
    sizes = [sum(n for own, n in tests.items() if not own or meet(own, cells)) for cells in halves]
    is_good = max(sizes) <= 0.95 * len(outlines) and sum(sizes) <= 1.4 * len(outlines)
    return [{axis: cells} for cells in halves] if is_good else []


def _rows(side: Side, position: Position) -> list[Row]:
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
        if runs_of(before) != runs_of(after):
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
