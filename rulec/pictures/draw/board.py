"""A drawing laid out in points, with y growing downwards, that fits an Axes of any size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text

from rulec.pictures.draw.figures import BeforeDrawing, Shapes, given_or_new
from rulec.pictures.draw.lettering import (
    INK,
    LEADING,
    MUTED,
    SIZE,
    Line,
    style,
    width_of,
    wrapped,
    write,
)

SMALL = SIZE - 1.5  # the size of a caption
MARGIN = 10.0
EDGE, FAINT = "#8c959f", "#9aa2ab"
Size = tuple[float, float]
_ROUNDED = BoxStyle.Round(pad=0, rounding_size=3)


class Rectangle(NamedTuple):
    x: float  # of the centre
    y: float
    width: float
    height: float

    @property
    def corner(self) -> tuple[float, float]:
        return self.x - self.width / 2, self.y - self.height / 2

    @property
    def rounded(self) -> Path:
        return _ROUNDED(*self.corner, self.width, self.height, 1)


class Title:
    """A bold line, and a quiet remark beneath it."""

    def __init__(self, name: str, remark: str, room: float, size: float = SIZE + 2) -> None:
        room = max(room - 2 * MARGIN, 300)
        self.lines = [(line, size, True) for line in wrapped(name, 0.9 * room, 1, size)]
        self.lines += [(line, SMALL, False) for line in wrapped(remark, room, 3, SMALL)]
        self.width = max((width_of(*line) for line in self.lines), default=0) + 2 * MARGIN
        self.height = sum(size * LEADING + 1 for _, size, _ in self.lines) + 6 * bool(self.lines)

    def paint(self, board: Board, x: float, y: float) -> None:
        y += 6
        for line, size, is_bold in self.lines:
            place = Rectangle(x + MARGIN, y + size * LEADING / 2, 0, 0)
            board.write([line], place, size, INK if is_bold else MUTED, is_bold, flush=True)
            y += size * LEADING + 1


class Board:
    def __init__(self, ax: Axes | None, size: Size, title: Title) -> None:
        """The drawing has its top left corner at 0, 0, and the title stands above it."""
        width, height = max(size[0], title.width), size[1] + title.height
        self.ax = given_or_new(ax, width / 72, height / 72, margins=False)
        self.ax.set(xlim=(0, width), ylim=(size[1], -title.height), aspect="equal")
        self.ax.set_axis_off()
        self._texts: list[tuple[Text, float]] = []
        self._lines: list[tuple[Collection, Sequence[float]]] = []
        title.paint(self, 0, -title.height)

    def finish(self) -> Axes:
        BeforeDrawing(self.ax, self._rescale)
        return self.ax

    def _rescale(self) -> None:
        self.ax.apply_aspect()
        low, high = self.ax.get_xlim()
        scale = self.ax.bbox.width * 72 / self.ax.figure.dpi / abs(high - low)
        for text, size in self._texts:
            text.set_fontsize(size * scale)
        for lines, widths in self._lines:
            lines.set_linewidth([width * scale for width in widths])

    def shapes(
        self,
        paths: Sequence[Path],
        widths: Sequence[float],
        stretches: Sequence[tuple[int, int]] = (),
        **look: Any,
    ) -> Shapes:
        shapes = Shapes(self.ax, paths, stretches, **look)
        self._lines.append((shapes, widths))
        return shapes

    def write(
        self,
        lines: Sequence[str],
        place: Rectangle,
        size: float,
        colour: str,
        bold: bool = False,
        flush: bool = False,
    ) -> None:
        x, align = (place.x - place.width / 2, "left") if flush else (place.x, "center")
        for number, line in enumerate(lines):
            if line.strip():
                y = place.y + (number - (len(lines) - 1) / 2) * size * LEADING + 0.33 * size
                look = style(line, size, colour, bold) | {"horizontalalignment": align}
                self._texts.append((write(self.ax, x, y, line, Line, **look), size))
