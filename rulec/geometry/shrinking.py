"""Say a region with fewer tests, where only some inputs matter.

A test is needless if dropping it lets in no input that matters. In

    if x <= 2 -> low
    elif x > 2 and x <= 8 and y > 0 -> middle

only `x > 2` matters to the second branch, so dropping its own `x > 2` lets in nothing. Each test,
each end of a band and each hole is tried in turn, and holes are then shrunk in the same way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from rulec.geometry.axes import Axis
from rulec.geometry.cells import Cells, join, minus
from rulec.geometry.describing import describe_box, describe_cells
from rulec.geometry.hulls import Hulls
from rulec.geometry.merging import merge_boxes
from rulec.geometry.regions import EVERYWHERE, Box, Region, fold, meet_boxes
from rulec.geometry.search import Search
from rulec.spec.conditions import Condition, all_of, any_of

_FEW_BOXES = 8
# To compare each of a long `or`'s sides with all the others would be quadratic.
MANY_HOLES, _FEW_NEIGHBOURS = 40, 4


def shrink(region: Region, care: Region, search: Search) -> Region | None:
    """A region that agrees with this one within `care`: the same object if no shorter one does."""
    if not (care.holes or region.holes):
        if (left := search.restrict(region, care.box)) is None or len(left.box) == len(region.box):
            return left and region
        return Region({axis: region.box[axis] for axis in left.box})
    if search.is_empty(search.intersect(care, region)):
        return None
    shrunk = region
    while True:
        shorter = _shrink_once(shrunk, care, search)
        if shorter is shrunk or size(shorter, search.full) >= size(shrunk, search.full):
            return shrunk
        shrunk = shorter


def size(region: Region, full: Sequence[Cells]) -> int:
    """The ends that a region's tests have, not counting the ends of their axes."""
    ends = sum(
        len(cells) - (cells[0] == 0) - (cells[-1] == full[axis][-1])
        for axis, cells in region.box.items()
    )
    return ends + sum(size(hole, full) for hole in region.holes)


def _shrink_once(region: Region, care: Region, search: Search) -> Region:
    box, holes = dict(region.box), list(region.holes)

    def is_empty(*regions: Region | None) -> bool:
        return search.is_empty(search.intersect(care, *regions))

    for axis in region.box:
        full = search.full[axis]
        for extra in widenings(box[axis], full):
            if is_empty(Region(box | {axis: extra}, tuple(holes))):
                box[axis] = join([box[axis], extra])
            if box[axis] == full:
                del box[axis]
                break
    kept = dict(enumerate(holes))
    neighbours = _neighbours(holes, search) if len(holes) > MANY_HOLES else None
    if neighbours and len(care.holes) > MANY_HOLES:
        care = Region(care.box)
    for at in reversed(range(len(holes))):
        near = neighbours(at) if neighbours else kept
        beside = tuple([kept[each] for each in near if each != at and each in kept])
        others = search.intersect(care, Region(box, beside))
        if others is None or search.is_empty(search.intersect(others, kept[at])):
            del kept[at]
        else:
            kept[at] = _shrink_once(kept[at], others, search)
    holes = list(kept.values())
    if box == region.box and holes == list(region.holes):
        return region
    return search.intersect(Region(box, tuple(holes))) or region


def _neighbours(holes: Sequence[Region], search: Search) -> Callable[[int], list[int]]:
    """For each hole, the few that are likeliest to cover it or to let it widen."""
    hulls, sharing = Hulls(holes, search), defaultdict(list)
    for at, hole in enumerate(holes):
        for test in hole.box.items():
            sharing[test].append(at)

    def near(at: int) -> list[int]:
        box = holes[at].box
        alike = (each for test in box.items() for each in sharing[test][:_FEW_NEIGHBOURS])
        return sorted({*hulls.broadest(box, len(holes), _FEW_NEIGHBOURS), *alike})

    return near


def describe_within(region: Region, axes: Sequence[Axis], within: Box) -> Condition:
    """A condition that is right for the inputs in a box, with what the box settles left out."""
    tests = describe_box(region.box, axes, within)
    if not region.holes:
        return tests
    inner = meet_boxes(within, region.box) or within

    @cache
    def test(axis: int, cells: Cells) -> Condition:
        return describe_cells(axes[axis], cells, inner.get(axis))

    return all_of([tests, fold(Region({}, region.holes), axes, test, all_of, any_of)])


def widenings(cells: Cells, full: Cells) -> Iterator[Cells]:
    """What a test could take in to read shorter: all that it leaves out, or else one stretch."""
    left_out = minus(full, cells)
    yield left_out
    if 2 < len(left_out) <= 8:
        yield from (left_out[at : at + 2] for at in range(0, len(left_out), 2))


def merge_traced(boxes: Sequence[Box], search: Search) -> list[tuple[Box, list[int]]]:
    """Merge boxes. Each result comes with the positions of those that went into it."""
    if len(boxes) < 2:
        return [(box, [0]) for box in boxes]
    search.spend(sum(map(len, boxes)))
    merged = merge_boxes(boxes, search.full)
    unchanged = {frozenset(box.items()): at for at, box in enumerate(merged)}
    hulls = Hulls([Region(box) for box in merged], search) if len(merged) > _FEW_BOXES else None
    parts: list[list[int]] = [[] for _ in merged]
    for position, box in enumerate(boxes):
        home = unchanged.get(frozenset(box.items()))
        if home is None:
            near = hulls.touching(box, search) if hulls else range(len(merged))
            home = next(at for at in near if search.restrict(Region(merged[at]), box) == EVERYWHERE)
        parts[home].append(position)
    return list(zip(merged, parts, strict=True))
