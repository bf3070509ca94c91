"""The two ways in which conditions fail to share out a region: a gap and an overlap."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from rulec.geometry.hulls import Hulls
from rulec.geometry.regions import Box, Region, outside
from rulec.geometry.search import Search

FEW_BRANCHES = 12  # up to here, comparing every pair beats setting up numpy


class Overlap(NamedTuple):
    first: int  # the positions of the two conditions
    second: int
    region: Region
    box: Box  # within the region


def find_gap(
    conditions: Iterable[Region], within: Region, search: Search, disjoint: bool = False
) -> Box | None:
    """A box of inputs that meet no condition. `disjoint` must hold throughout `within.box`."""
    holes = tuple(conditions)
    if disjoint:
        box = next(search.boxes(Region(within.box, holes), holes_are_disjoint=True), None)
        if box is None or not within.holes:
            return box
    return search.find(search.intersect(within, outside(holes)))


def find_overlaps(
    conditions: Sequence[Region], within: Region, search: Search
) -> Iterator[Overlap]:
    """Each pair of conditions that share an input."""
    if len(conditions) > FEW_BRANCHES:
        pairs = Hulls(conditions, search).pairs(search)
    else:
        pairs = combinations(range(len(conditions)), 2)
    return overlaps_among(pairs, conditions, within, search)


def overlaps_among(
    pairs: Iterable[tuple[int, int]],
    conditions: Sequence[Region] | Mapping[int, Region],
    within: Region,
    search: Search,
) -> Iterator[Overlap]:
    for first, second in pairs:
        region = search.intersect(within, conditions[first], conditions[second])
        if region is not None and (box := search.find(region)) is not None:
            yield Overlap(first, second, region, box)
