"""The margins of a picture of regions that has a figure to itself.

The widths of its words are known. matplotlib's layout engine would draw it twice to learn them.
"""

from __future__ import annotations

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from rulec.pictures.draw.figures import Panel, bare_sheet
from rulec.pictures.draw.lettering import LEADING, SIZE, width_of
from rulec.pictures.draw.palette import Palette
from rulec.pictures.draw.rulers import Ruler, round_ticks

_EDGE, _NAME, _BAR = 8.0, 16.0, 11.0  # points: at the paper's edge, for an axis's name, and a bar


def _widest(words: Iterable[str], size: float = SIZE) -> float:
    return max((width_of(each, size) for each in words), default=0)


class Margins:
    def __init__(
        self, size: tuple[float, float], across: Ruler, up: Ruler, bar: Palette | None
    ) -> None:
        """`size` is in inches, without the legend. `bar` is the palette of a colour bar."""
        self._sheet, self._width, self._height = bare_sheet(*size), 72 * size[0], 72 * size[1]
        self._ticks = _widest(up.ticks.values()) + 12
        # The words along the foot may overhang either end, and the first one may be slanted.
        names = [*across.ticks.values(), *across.cuts.values()]
        overhang = _widest(names) / 2 * (not across.has_names)
        slant = 0.77 * _widest(names[:1]) * across.has_names
        self._left = _EDGE + max(_NAME + self._ticks, overhang, slant)
        self._cuts = _widest(up.cuts.values(), SIZE - 1.5) + 6 * bool(up.cuts)
        self._right = _EDGE + max(self._cuts, overhang)
        if bar:
            figures = round_ticks(*bar.scale().get_clim())
            words = _widest(f"{each:,.12g}" for each in figures) + SIZE
            self._right = _EDGE + self._cuts + 8 + _BAR + 10 + words + _NAME
        self.over_cuts = 6 + 1.5 * SIZE * bool(across.cuts)
        self._span = self._width - self._left - self._right
        place = self._left / self._width, 0.1, self._span / self._width, 0.8
        self.ax: Axes = self._sheet.add_axes(place, axes_class=Panel, facecolor="white")

    def bar(self) -> Axes:
        left = self._left + self._span + self._cuts + 8
        return self._sheet.add_axes((left / self._width, 0.1, _BAR / self._width, 0.8))

    def close(self, lines: int, beneath: float, legend: float) -> None:
        """Make room for a title of so many lines, or for the caller's own, and what is below."""
        top = _EDGE + self.over_cuts + max(lines * SIZE * LEADING, 10)
        bottom = beneath + legend + _EDGE / 2
        height = max(self._height + legend, top + bottom + 150)
        self._sheet.set_figheight(height / 72)
        for ax in self._sheet.axes:
            left, _, width, _ = ax.get_position(original=True).bounds
            ax.set_position((left, bottom / height, width, 1 - (top + bottom) / height))
        inches = self._sheet.dpi_scale_trans
        below = ScaledTranslation(0, (_NAME + 2 - beneath) / 72, inches)
        self.ax.xaxis.set_label_coords(0.5, 0, self.ax.transAxes + below)
        beside = ScaledTranslation(-self._ticks / 72, 0, inches)
        self.ax.yaxis.set_label_coords(0, 0.5, self.ax.transAxes + beside)
