"""The outline of a set of rectangles, so that an L-shaped region is drawn as one shape.

Every rectangle's sides are walked anticlockwise. Where two rectangles touch, their sides run in
opposite directions and cancel; what is left joins up into loops.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rulec.geometry.cells import Cells, join, minus, runs

Patch = tuple[int, int, int, int]  # left, right, bottom and top, as edges between cells
Corner = tuple[int, int]


def _uncancelled(sides: list[tuple[int, int, int, int]]) -> Iterator[tuple[int, int, int]]:
    """From (start, stop, low line, high line) to (line, from, to): low sides run forwards."""
    lines: dict[int, tuple[list[Cells], list[Cells]]] = defaultdict(lambda: ([], []))
    for start, stop, low, high in sides:
        lines[low][0].append((start, stop))
        lines[high][1].append((start, stop))
    for line, both in lines.items():
        forwards, backwards = map(join, both)
        yield from ((line, start, stop) for start, stop in runs(minus(forwards, backwards)))
        yield from ((line, stop, start) for start, stop in runs(minus(backwards, forwards)))


def without(patches: list[Patch], covers: Sequence[Patch]) -> list[Patch]:
    """What shows of some patches when others are laid over them."""
    for cover in covers:
        patches = [piece for patch in patches for piece in _around(patch, cover)]
    return patches


def _around(patch: Patch, cover: Patch) -> list[Patch]:
    left, right, bottom, top = patch
    start, stop = max(left, cover[0]), min(right, cover[1])
    low, high = max(bottom, cover[2]), min(top, cover[3])
    if start >= stop or low >= high:
        return [patch]
    beside = [(left, start, bottom, top), (stop, right, bottom, top)]
    pieces = [*beside, (start, stop, bottom, low), (start, stop, high, top)]
    return [piece for piece in pieces if piece[0] < piece[1] and piece[2] < piece[3]]


def outline(patches: Sequence[Patch]) -> list[list[Corner]]:
    """Loops around the patches; those around holes run clockwise."""
    if len(patches) == 1:
        left, right, bottom, top = patches[0]
        return [[(left, bottom), (right, bottom), (right, top), (left, top)]]
    onward: dict[Corner, list[Corner]] = defaultdict(list)
    for y, start, end in _uncancelled(list(patches)):
        onward[start, y].append((end, y))
    for x, end, start in _uncancelled([(*patch[2:], *patch[:2]) for patch in patches]):
        onward[x, start].append((x, end))
    loops = []
    for first, ways in onward.items():
        while ways:
            loop = [first]
            while (corner := onward[loop[-1]].pop()) != first:
                loop.append(corner)
            loops.append(loop)
    return loops
