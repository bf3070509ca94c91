"""Where each part of a tree diagram goes, in points, with y growing downwards.

A twig is a row of three things along the direction of growth: the label on its edge, its box, and
a caption. Each subtree has a lane of its own across that direction, as wide as the widest of its
parts, so no two texts can meet. A small tree grows downwards, as in a textbook; a large one grows
to the right, where a leaf needs only one line.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rulec.pictures.draw.board import MARGIN, SMALL, Rectangle, Size
from rulec.pictures.draw.lettering import LEADING, SIZE, width_of
from rulec.pictures.tree.sketch import Twig

BAR = (44.0, 5.0)  # the size of a bar of class shares
_ELBOW = 10.0  # from a box to the line that joins its twigs
_STEM = 7.0  # on each side of a label
_SPACE = 3.0


class Face(NamedTuple):
    """The lines of text that a twig shows."""

    label: list[str]
    box: list[str]
    caption: list[str]
    is_bold: bool = False
    has_bar: bool = False
    rate: Sequence[str] = ()  # in the box, in small type


@dataclass(slots=True)
class Spot:
    label: Rectangle
    box: Rectangle
    bar: Rectangle
    caption: Rectangle
    edge: list[list[tuple[float, float]]]  # before and after the label


def _size(lines: Sequence[str], size: float, bold: bool = False) -> Size:
    return max((width_of(line, size, bold) for line in lines), default=0), len(
        lines
    ) * size * LEADING


def _parts(face: Face) -> list[Size]:
    width, height = _size(face.box, SIZE, face.is_bold)
    across, down = _size(face.rate, SMALL)
    box = (max(width + 12, across + 8, 26), height + down + 6) if height + down else (6.0, 6.0)
    return [
        _size(face.label, SIZE),
        box,
        BAR if face.has_bar else (0, 0),
        _size(face.caption, SMALL),
    ]


class Layout:
    def __init__(self, faces: Mapping[Twig, Face], downwards: bool) -> None:
        """`faces` has the root first, and every twig before those that grow from it."""
        self.downwards = downwards
        self._parts = {
            twig: [self._turned(*size) for size in _parts(faces[twig])] for twig in faces
        }
        self._lane: dict[Twig, float] = {}
        self._middle: dict[Twig, float] = {}  # from the edge of its lane
        self._offset: dict[Twig, float] = {}  # of its lane within its parent's
        for twig in reversed(list(faces)):
            self._measure(twig)
        root = next(iter(faces))
        self.spots: dict[Twig, Spot] = {}
        self._length = 0.0
        self._place(root)
        self.size = self._turned(self._lane[root] + 2 * MARGIN, self._length + MARGIN)

    def move(self, x: float, y: float) -> None:
        for twig, spot in self.spots.items():
            places = spot.label, spot.box, spot.bar, spot.caption
            label, box, bar, caption = (it._replace(x=it.x + x, y=it.y + y) for it in places)
            edge = [[(across + x, down + y) for across, down in line] for line in spot.edge]
            self.spots[twig] = Spot(label, box, bar, caption, edge)

    def _turned(self, first: float, second: float) -> Size:
        """Between (x, y) and (across, along), either way."""
        return (first, second) if self.downwards else (second, first)

    def _measure(self, twig: Twig) -> None:
        own = max(across for across, _ in self._parts[twig]) + (12 if self.downwards else 4)
        lane = 0.0
        for below in twig.twigs:
            self._offset[below] = lane
            lane += self._lane[below]
        ends = [
            self._offset[each] + self._middle[each] for each in twig.twigs[:1] + twig.twigs[-1:]
        ]
        middle = sum(ends) / 2
        shift = max(0, own / 2 - middle)
        for below in twig.twigs:
            self._offset[below] += shift
        self._middle[twig] = middle + shift
        self._lane[twig] = shift + max(lane, middle + own / 2)

    def _place(self, root: Twig) -> None:
        # Each entry: a twig, the edge of its lane, where its parent ends, and its label's room.
        pending: list[tuple[Twig, float, Size | None, float]] = [(root, MARGIN, None, 0)]
        for twig, lane, parent, room in pending:
            across = lane + self._middle[twig]
            label, *rest = self._parts[twig]
            elbow = parent[1] + _ELBOW if parent else 0
            along = start = elbow + room + 2 * _STEM if parent else MARGIN
            centre = (elbow + start) / 2 if self.downwards else elbow + _STEM + label[1] / 2
            placed = [Rectangle(*self._turned(across, centre), *self._turned(*label))]
            for size in rest:
                placed.append(
                    Rectangle(*self._turned(across, along + size[1] / 2), *self._turned(*size))
                )
                along += size[1] and size[1] + _SPACE * (1 if self.downwards else 2)
            edge = []
            if parent:
                clear = label[1] / 2 + (0 if self.downwards else 2)
                before = [parent, (parent[0], elbow), (across, elbow), (across, centre - clear)]
                after = [(across, centre + clear), (across, start)]
                edge = [[self._turned(*point) for point in line] for line in (before, after)]
            self.spots[twig] = Spot(placed[0], placed[1], placed[2], placed[3], edge)
            self._length = max(self._length, along)
            room = max((self._parts[below][0][1] for below in twig.twigs), default=0)
            end = (across, start + rest[0][1])
            pending += [(below, lane + self._offset[below], end, room) for below in twig.twigs]
