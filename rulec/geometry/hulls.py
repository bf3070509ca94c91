"""Which of many regions are worth comparing, found by numpy on the ranks of their ends.

Each region is covered by a few *hulls*, one interval on each axis. Regions whose hulls are apart
cannot meet; those whose hulls touch may, and the search then decides. To avoid looking at all
pairs, the space is cut in two again and again, and only hulls in the same piece are compared.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from rulec.geometry.cells import runs
from rulec.geometry.regions import Box, Region, covering_boxes
from rulec.geometry.search import Search

Indices = NDArray[np.intp]
_MOST_ENDS = 20_000_000  # past this many ends, the least tested axes are not used to filter
_SMALL_PIECE = 384
_COMPARISONS_A_STEP = 4_000


class Hulls:
    """`low[column, hull]` and `high[column, hull]` are ranks; `owner[hull]` is its region."""

    def __init__(self, regions: Sequence[Region | None], search: Search) -> None:
        boxes: list[Box] = []
        owners: list[int] = []
        exact: list[bool] = []
        for position, region in enumerate(regions):
            for box in covering_boxes(region) if region else ():
                pieces, solid = _pieces(box)
                boxes += pieces
                owners += [position] * len(pieces)
                exact += [solid and region is not None and not region.holes] * len(pieces)
        tested = Counter(chain.from_iterable(boxes))
        axes = [axis for axis, _ in tested.most_common(_MOST_ENDS // max(len(boxes), 1))]
        self.column = {axis: column for column, axis in enumerate(axes)}
        self.owner = np.array(owners, np.intp)
        self.exact = np.array(exact, bool) & (len(axes) == len(tested))  # wholly in its region
        self.top = np.array([search.full[axis][-1] for axis in axes], np.int32)
        self.low = np.zeros((len(axes), len(boxes)), np.int32)
        self.high = np.repeat(self.top[:, None], len(boxes), axis=1)
        column_of = np.full(len(search.full), -1)
        column_of[axes] = range(len(axes))
        columns = column_of[np.fromiter(chain.from_iterable(boxes), np.intp)]
        hulls = np.repeat(np.arange(len(boxes)), [len(box) for box in boxes])
        used = columns >= 0
        sets = [cells for box in boxes for cells in box.values()]
        for ends, position in (self.low, 0), (self.high, -1):
            ends[columns[used], hulls[used]] = np.array([cells[position] for cells in sets])[used]

    @cached_property
    def _needed_until(self) -> Indices:
        """For each hull, the last region that needs it among its earlier ones.

        In a chain of ever wider tiers, each hull is inside the next, which stands in for it.
        """
        low, high = self.low, self.high
        inside_next = ((low[:, :-1] >= low[:, 1:]) & (high[:, :-1] <= high[:, 1:])).all(axis=0)
        until = np.full(len(self.owner), np.iinfo(np.intp).max)
        np.copyto(until[:-1], self.owner[1:], where=inside_next & self.exact[1:])
        return until

    def touching(self, box: Box, search: Search, before: int | None = None) -> list[int]:
        """The regions that may meet a box, in order.

        With `before`, only regions earlier than that one, and only enough to cover as much.
        """
        stop = len(self.owner) if before is None else int(self.owner.searchsorted(before))
        low, high = np.zeros_like(self.top), self.top.copy()
        near = np.ones(stop, bool) if before is None else self._needed_until[:stop] >= before
        for axis, cells in box.items():
            if (column := self.column.get(axis)) is not None:
                low[column], high[column] = cells[0], cells[-1]
                near &= (self.low[column, :stop] < cells[-1]) & (
                    self.high[column, :stop] > cells[0]
                )
        search.spend(8 + len(box) * (2 + stop // _COMPARISONS_A_STEP))
        found = near.nonzero()[0]
        if before is not None and len(found) > 8:
            search.spend(30 + 10 * len(found) * len(low) // _COMPARISONS_A_STEP)
            found = self._without_hidden(found, low[:, None], high[:, None])
        return list(dict.fromkeys(self.owner[found].tolist()))

    def _without_hidden(
        self, found: Indices, low: NDArray[np.int32], high: NDArray[np.int32]
    ) -> Indices:
        """Drop the hulls that, within the given ends, lie inside the largest exact one."""
        lows = np.maximum(self.low.take(found, axis=1), low)
        highs = np.minimum(self.high.take(found, axis=1), high)
        largest = np.where(self.exact[found], (highs - lows).sum(axis=0), -1).argmax()
        if not self.exact[found[largest]]:
            return found
        beyond = (lows < lows[:, [largest]]) | (highs > highs[:, [largest]])
        showing = beyond.any(axis=0) | (found == found[largest])
        return found.compress(showing)

    def broadest(self, box: Box, before: int, most: int | None = None) -> list[int]:
        """The earlier regions that may meet a box, first those that test least within it."""
        stop = int(self.owner.searchsorted(before))
        near = np.ones(stop, bool)
        tests = self._tests[:stop].copy()
        for axis, cells in box.items():
            if (column := self.column.get(axis)) is not None:
                low, high = self.low[column, :stop], self.high[column, :stop]
                near &= (low < cells[-1]) & (high > cells[0])
                tests -= (low > 0) & (low <= cells[0])
                tests -= (high < self.top[column]) & (high >= cells[-1])
        found = near.nonzero()[0]
        owners = self.owner[found[np.argsort(tests[found], kind="stable")[:most]]].tolist()
        return owners if self.exact.all() else list(dict.fromkeys(owners))

    @cached_property
    def _tests(self) -> NDArray[np.int16]:
        """The ends that each hull has, and one more if its region is less than the hull."""
        ends = (self.low > 0).sum(axis=0) + (self.high < self.top[:, None]).sum(axis=0)
        return np.asarray(ends + ~self.exact, np.int16)

    def comparisons(self, search: Search) -> Iterator[tuple[Indices, Indices, NDArray[np.bool_]]]:
        """Tables of regions, earlier regions, and which of them touch. Pairs may recur."""
        pending = [np.arange(len(self.owner))]
        while pending:
            hulls = pending.pop()
            low, high = self.low.take(hulls, axis=1), self.high.take(hulls, axis=1)
            tested = ((low > 0) | (high < self.top[:, None])).sum(axis=1)
            columns = np.argsort(-tested, kind="stable")[: np.count_nonzero(tested)]
            search.spend(50 + len(hulls) + low.size // 100)
            if len(hulls) > _SMALL_PIECE and (sides := _halves(low, high, columns[:12])):
                pending += [hulls[side] for side in sides]
                continue
            owner = self.owner[hulls]
            rows = max(1, 2**20 // max(len(hulls), 1))
            for start in range(0, len(hulls), rows):
                stop = start + rows
                touch = owner[start:stop, None] > owner[:stop]
                for column in columns:
                    touch &= low[column, start:stop, None] < high[column, :stop]
                    touch &= high[column, start:stop, None] > low[column, :stop]
                search.spend(touch.size * (1 + len(columns)) // _COMPARISONS_A_STEP)
                yield owner[start:stop], owner[:stop], touch

    def pairs(self, search: Search) -> Iterator[tuple[int, int]]:
        """Each pair of regions that may meet, once, the earlier first."""
        seen = set()
        for later, earlier, touch in self.comparisons(search):
            for row in np.flatnonzero(touch.any(axis=1)):
                others = earlier[touch[row]].tolist()
                search.spend(2 + len(others))
                for pair in zip(others, [int(later[row])] * len(others), strict=True):
                    if pair not in seen:
                        seen.add(pair)
                        yield pair


def _pieces(box: Box) -> tuple[list[Box], bool]:
    """A box parted into the runs of its most scattered set, and whether the parts are solid."""
    if sum(map(len, box.values())) == 2 * len(box):
        return [box], True
    scattered = [axis for axis, cells in box.items() if len(cells) > 2]
    axis = max(scattered, key=lambda axis: len(box[axis]))
    return [box | {axis: run} for run in runs(box[axis])], len(scattered) == 1


def _halves(
    low: NDArray[np.int32], high: NDArray[np.int32], columns: Indices
) -> list[NDArray[np.bool_]]:
    """The hulls on each side of the cut that leaves fewest pairs, if one leaves fewer."""
    total = low.shape[1]
    best, fewest = [], 0.999 * total**2
    for column in columns:
        starts, stops = np.sort(low[column]), np.sort(high[column])
        edges = stops[np.diff(stops, prepend=-1) > 0]
        below, above = starts.searchsorted(edges), total - stops.searchsorted(edges, "right")
        # Hulls on both sides are worked on twice at every later cut, so they count for more.
        crossing = below + above - total
        pairs = below**2 + above**2 + 2 * crossing * total
        if pairs.min() < fewest:
            edge, fewest = edges[pairs.argmin()], pairs.min()
            best = [low[column] < edge, high[column] > edge]
    return best
