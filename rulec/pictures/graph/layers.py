"""Where the boxes of a graph go, from left to right. This is Sugiyama's method, in its plain form.

Each box stands one column after the last box that it uses. An edge that passes a column gets a
thin place of its own there, so that it runs behind no box; edges from one box share theirs. The
columns are then swept to and fro, each box moving towards the middle of its neighbours.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import fmean

from rulec.pictures.draw.board import MARGIN, Rectangle, Size

Place = tuple[str, int]  # a box's name, and a column that it stands in or that its edges pass
Point = tuple[float, float]
_SWEEPS = 6
_ACROSS, _DOWN = 30.0, 5.0  # between columns, and between the places in one


class Layers:
    def __init__(self, sizes: Mapping[str, Size], uses: Mapping[str, Sequence[str]]) -> None:
        """`sizes` has every box after those that it uses."""
        self._column: dict[str, int] = {}
        for name in sizes:
            self._column[name] = max((self._column[it] + 1 for it in uses.get(name, ())), default=0)
        self._heights = {(name, at): sizes[name][1] for name, at in self._column.items()}
        self._before: dict[Place, list[Place]] = defaultdict(list)
        self._after: dict[Place, list[Place]] = defaultdict(list)
        routes = {(it, name): self._route(it, name) for name in uses for it in uses[name]}
        for start, end in dict.fromkeys(it for each in routes.values() for it in pairwise(each)):
            self._heights.setdefault(end, 0)
            self._before[end].append(start)
            self._after[start].append(end)
        columns: list[list[Place]] = [[] for _ in range(max(self._column.values()) + 1)]
        for place in self._heights:
            columns[place[1]].append(place)
        y = self._arranged(columns)
        widths = [
            max(sizes[name][0] for name, at in column if self._column[name] == at)
            for column in columns
        ]
        lefts = [*accumulate((width + _ACROSS for width in widths), initial=MARGIN)]
        bottom = max(y[place] + height / 2 for place, height in self._heights.items())
        self.size = lefts[-1] - _ACROSS + MARGIN, bottom + MARGIN
        self.boxes = {
            name: Rectangle(lefts[at] + widths[at] / 2, y[name, at], widths[at], sizes[name][1])
            for name, at in self._column.items()
        }
        # Each edge leaves one column and enters the next, by turns.
        self.edges: dict[tuple[str, str], list[Point]] = {
            ends: [
                point
                for start, end in pairwise(route)
                for point in ((lefts[end[1]] - _ACROSS, y[start]), (lefts[end[1]], y[end]))
            ]
            for ends, route in routes.items()
        }

    def _route(self, used: str, user: str) -> list[Place]:
        first, last = self._column[used], self._column[user]
        return [*((used, at) for at in range(first, last)), (user, last)]

    def _arranged(self, columns: list[list[Place]]) -> dict[Place, float]:
        y: dict[Place, float] = {}
        for column in columns:
            y |= self._spread(dict.fromkeys(column, 0.0))
        for sweep in range(2 * _SWEEPS):
            order, near = (
                (columns[::-1], self._after) if sweep % 2 == 0 else (columns, self._before)
            )
            for column in order:
                wanted = {it: fmean(y[each] for each in near[it] or [it]) for it in column}
                y |= self._spread(wanted)
        top = min(y[place] - height / 2 for place, height in self._heights.items())
        return {place: at - top + MARGIN for place, at in y.items()}

    def _spread(self, wanted: Mapping[Place, float]) -> dict[Place, float]:
        """As near as can be to where each place wants to be: those that collide move as one."""
        order = sorted(wanted, key=wanted.__getitem__)
        apart = ((self._heights[a] + self._heights[b]) / 2 + _DOWN for a, b in pairwise(order))
        packed = [*accumulate(apart, initial=0.0)]
        groups: list[list[float]] = []
        for place, at in zip(order, packed, strict=True):
            groups.append([wanted[place] - at])
            while len(groups) > 1 and fmean(groups[-2]) > fmean(groups[-1]):
                groups[-2:] = [groups[-2] + groups[-1]]
        shifts = [shift for group in groups for shift in [fmean(group)] * len(group)]
        return {place: at + shift for place, at, shift in zip(order, packed, shifts, strict=True)}
