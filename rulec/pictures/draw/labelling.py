"""Names on the areas of a picture, fitted when it is drawn, so that none meets another."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text

from rulec.pictures.draw.figures import BeforeDrawing
from rulec.pictures.draw.lettering import LEADING, SIZE, Line, shortened, style, width_of, write
from rulec.pictures.draw.phrases import in_reading_order
from rulec.pictures.draw.rulers import Floats

Frame = tuple[float, float, float, float]  # left, right, bottom, top
_SIZES = (SIZE, SIZE - 1.2, SIZE - 2.5)
_PAD = 2.0  # points
_MOST_COVERED = 1  # obstacles; a name over more could not be read


class _Label(NamedTuple):
    frame: Frame  # in data coordinates
    words: str
    title: Text
    detail: Text | None
    is_tag: bool  # a tag has a plate of its own, so it may stick out of its area


class Labels:
    def __init__(self, ax: Axes, obstacles: Floats, at_top: bool) -> None:
        """`obstacles` are points to keep clear of."""
        self._ax, self._obstacles, self._at_top = ax, obstacles, at_top
        self._labels: list[_Label] = []
        self._hatched = np.empty((0, 4))
        self._arranged_for: object = None

    def _text(self, words: str, colour: str, bold: bool, **more: Any) -> Text:
        return write(
            self._ax,
            0,
            0,
            words,
            Line,
            zorder=8,
            va="center",
            **style(words, SIZE, colour, bold),
            **more,
        )

    def tag(self, frame: Frame, title: str, colour: str) -> None:
        plate = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": colour, "lw": 0.8}
        text = self._text(title, colour, True, bbox=plate)
        self._labels.append(_Label(frame, title, text, None, is_tag=True))

    def name(self, frame: Frame, title: str, detail: str, colour: str) -> None:
        title, detail = shortened(title, 60), shortened(detail, 30)
        second = self._text(detail, colour, False, alpha=0.8) if detail else None
        self._labels.append(_Label(frame, title, self._text(title, colour, True), second, False))

    def avoid(self, frames: list[Frame]) -> None:
        """Keep names off these."""
        self._hatched = np.reshape(frames, (-1, 4))

    def finish(self) -> None:
        BeforeDrawing(self._ax, self._arrange)

    def _arrange(self) -> None:
        ax = self._ax
        state = ax.bbox.bounds, ax.transData.get_matrix().tolist(), ax.figure.dpi
        if state == self._arranged_for:
            return
        self._arranged_for = state
        self._to_points = 72 / ax.figure.dpi
        self._limits = _frame(ax.bbox.get_points() * self._to_points)
        self._points = ax.transData.transform(self._obstacles) * self._to_points
        self._shunned = [
            ax.transData.transform(self._hatched[:, pair]) * self._to_points
            for pair in ([0, 2], [1, 3])
        ]
        self._taken: list[Frame] = []
        for label in self._labels:
            corners = np.reshape(label.frame, (2, 2)).T
            frame = _clipped(
                _frame(ax.transData.transform(corners) * self._to_points), self._limits
            )
            for text in label.title, label.detail:
                if text:
                    text.set_visible(False)
            (self._place_tag if label.is_tag else self._place_name)(label, frame)

    def _show(self, text: Text, x: float, y: float, size: float, turned: bool) -> None:
        place = self._ax.transData.inverted().transform((x / self._to_points, y / self._to_points))
        text.set_position((place[0], place[1]))
        text.set_fontsize(size)
        text.set_rotation(90 * turned)
        text.set_visible(True)

    def _is_free(self, frame: Frame) -> bool:
        left, right, bottom, top = frame
        return not any(
            left < other[1] and other[0] < right and bottom < other[3] and other[2] < top
            for other in self._taken
        )

    def _place_tag(self, label: _Label, frame: Frame) -> None:
        size = SIZE - 1
        width, height = width_of(label.title.get_text(), size, True) + 7, size * LEADING + 4
        limits = self._limits
        for x, y in _tag_places(frame, width, height):
            x = min(max(x, limits[0] + width / 2), limits[1] - width / 2)
            y = min(max(y, limits[2] + height / 2), limits[3] - height / 2)
            if self._is_free(plate := _around(x, y, width, height)):
                self._taken.append(plate)
                self._show(label.title, x, y, size, turned=False)
                return

    def _place_name(self, label: _Label, frame: Frame) -> None:
        title, detail = label.title, label.detail
        for words, size, turned, second in _variants(label):
            width, line = width_of(words, size, True), size * LEADING
            if second and detail:
                width = max(width, width_of(detail.get_text(), size - 1))
            width, height = (line, width) if turned else (width, line * (1 + second))
            if place := self._best_place(frame, width, height):
                x, y = place
                title.set_text(in_reading_order(words))
                self._show(title, x, y + second * line / 2, size, turned)
                if second and detail:
                    self._show(detail, x, y - line / 2, size - 1, turned)
                return

    def _best_place(self, frame: Frame, width: float, height: float) -> tuple[float, float] | None:
        left, right, bottom, top = frame
        spare_x, spare_y = right - left - width - 2 * _PAD, top - bottom - height - 2 * _PAD
        if spare_x < 0 or spare_y < 0:
            return None
        ups = (0.49, -0.49, 0.25, -0.25, 0) if self._at_top else (0, 0.25, -0.25, 0.49, -0.49)
        shifts = np.array([*product((0, -0.25, 0.25, -0.49, 0.49), ups)])
        places = shifts * (spare_x, spare_y) + ((left + right) / 2, (bottom + top) / 2)
        x, y = places.T[:, :, None]
        across, up = self._points.T
        near = (left - 3 < across) & (across < right + 3) & (bottom - 3 < up) & (up < top + 3)
        covers = (abs(across[near] - x) < width / 2 + 3) & (abs(up[near] - y) < height / 2 + 3)
        covered = covers.sum(axis=1)
        for at in np.argsort(covered, kind="stable")[: (covered <= _MOST_COVERED).sum()]:
            best = float(places[at, 0]), float(places[at, 1])
            plate = _around(*best, width, height)
            if self._is_free(plate) and self._is_plain(*best, width, height):
                self._taken.append(plate)
                return best
        return None

    def _is_plain(self, x: float, y: float, width: float, height: float) -> bool:
        lows, highs = self._shunned
        meets = (lows < (x + width / 2, y + height / 2)) & (highs > (x - width / 2, y - height / 2))
        return not meets.all(axis=1).any()


def _variants(label: _Label) -> Iterator[tuple[str, float, bool, bool]]:
    """Ways to write a name, best first: its words, its size, whether turned, whether detailed."""
    words = label.words
    for size, detailed in product(_SIZES, (True, False)[label.detail is None :]):
        yield words, size, False, detailed
    if len(words) > 3:
        yield from ((words, size, True, False) for size in _SIZES)
    for most in (28, 20, 14):
        if most < len(words):
            yield shortened(words, most), _SIZES[1], False, False


def _tag_places(frame: Frame, width: float, height: float) -> Iterator[tuple[float, float]]:
    """On the area if it is long enough to show beyond the tag, and otherwise beside it."""
    left, right, bottom, top = frame
    x, y = (left + right) / 2, (bottom + top) / 2
    for shift in (0, 1, -1, 2, -2, 3, -3, 4, -4):
        if (abs(shift) + 0.8) * height <= (top - bottom) / 2:
            yield x, y + shift * height
        if (abs(shift) + 0.6) * width <= (right - left) / 2:
            yield x + shift * width, y
    yield from ((x, top + height / 2 + 1), (x, bottom - height / 2 - 1))
    yield from ((right + width / 2 + 1, y), (left - width / 2 - 1, y))


def _around(x: float, y: float, width: float, height: float) -> Frame:
    return x - width / 2, x + width / 2, y - height / 2, y + height / 2


def _frame(corners: Floats) -> Frame:
    (left, bottom), (right, top) = np.sort(corners, axis=0).tolist()
    return left, right, bottom, top


def _clipped(frame: Frame, limits: Frame) -> Frame:
    left, right, bottom, top = frame
    return max(left, limits[0]), min(right, limits[1]), max(bottom, limits[2]), min(top, limits[3])
