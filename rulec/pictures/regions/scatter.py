"""Rows of data over a picture of regions: one point each, or counted in bins."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from rulec.data.table import Table
from rulec.pictures.data.rows import leaves_of
from rulec.pictures.data.targets import read_targets
from rulec.pictures.draw.figures import Key
from rulec.pictures.draw.lettering import INK, MUTED, shortened
from rulec.pictures.draw.palette import BLANK, Palette, is_too_dark
from rulec.pictures.draw.phrases import word
from rulec.pictures.draw.rulers import Floats, InputRuler, Ruler
from rulec.pictures.regions.slices import Area, Slice
from rulec.scoring.rows.inputs import read_column
from rulec.support.prose import counted

MOST_POINTS = 20_000
MARKERS = "os^DvP<X"
_BINS = 20


def point_key(words: str, colour: str, marker: str = "o", edge: str = INK) -> Key:
    look: dict[str, Any] = {"ms": 5.5, "mfc": colour, "mec": edge, "mew": 0.5}
    return Line2D([], [], ls="", marker=marker, **look), words


def _dots(ax: Axes, places: Floats, **look: Any) -> PathCollection:
    return ax.scatter(places[:, 0], places[:, 1], **look)


class Scatter:
    def __init__(
        self, view: Slice, leaves: list[Area], table: Table, target: Any, palette: Palette
    ) -> None:
        spec = view.program.spec
        self._palette = palette
        self.columns = [read_column(table, axis) for axis in view.axes]
        targets = read_targets(spec, table, target, palette)
        self.has_target = targets is not None
        self.outcomes = targets.values if targets else np.full(len(table), np.nan)
        self._belongs = np.ones(len(table), np.bool_)
        if view.held:
            drawn = np.isin(list(spec.leaves), [area.number for area in leaves])
            found = leaves_of(spec, table)
            self._belongs = (found < 0) | drawn[np.maximum(found, 0)]
        self.places = np.empty((0, 2))

    def seen(self, side: int) -> Floats:
        column = self.columns[side]
        return column.values[~column.blanks()].astype(np.float64)

    def draw(self, ax: Axes, across: InputRuler, up: Ruler, binned: bool) -> list[Key]:
        """Draw the rows, and return what the legend must explain."""
        palette, random = self._palette, np.random.default_rng(0)
        jitter = random.uniform(-1, 1, (2, len(self.outcomes))) * (not binned)
        x = across.locate(self.columns[0], jitter[0])
        if isinstance(up, InputRuler):
            y = up.locate(self.columns[1], jitter[1])
        elif not self.has_target:
            y = up.low + (up.high - up.low) * (0.03 + 0.012 * jitter[1])
        else:
            y = self.outcomes if palette.is_numeric else self.outcomes + 0.5 + 0.25 * jitter[1]
        rows = np.flatnonzero(np.isfinite(x + y))
        if lost := len(x) - len(rows):
            message = "not drawn: %s with a value that is blank or has no place on the axes"
            logging.getLogger("rulec").warning(message, counted(lost, "row"))
        self.places = np.column_stack([x, y])
        if binned:
            return [self._draw_bins(ax, rows[self._belongs[rows]], across, up)]
        keys = []
        if len(rows) > MOST_POINTS:
            words = f"a random {MOST_POINTS:,} of {len(rows):,} rows"
            keys.append(point_key(words, "white"))
            rows = np.sort(random.choice(rows, MOST_POINTS, replace=False))
        size = float(np.clip(400 / len(rows) ** 0.5 if len(rows) else 0, 3, 26))
        look = {"s": size, "rasterized": len(rows) > 2_000, "zorder": 3}
        if len(others := rows[~self._belongs[rows]]):
            _dots(ax, self.places[others], c=MUTED, marker="+", lw=0.5, alpha=0.6, **look)
            keys.append(point_key("rows whose leaf is in another slice", "none", "+", edge=MUTED))
        rows = rows[self._belongs[rows]]
        keys += self._draw_points(ax, rows, isinstance(up, InputRuler), look)
        self.places = self.places[rows[:: len(rows) // 1_000 + 1]]
        return keys

    def _draw_points(self, ax: Axes, rows: Any, coloured: bool, look: dict[str, Any]) -> list[Key]:
        palette = self._palette
        rim = 0.45 if len(rows) < 2_000 else 0.1
        if not (coloured and self.has_target):
            _dots(ax, self.places[rows], c=MUTED, linewidths=0, alpha=0.55, **look)
            return []
        keys = []
        if (unknown := np.isnan(self.outcomes[rows])).any():
            _dots(ax, self.places[rows[unknown]], c=BLANK, edgecolors=INK, lw=rim, **look)
            keys.append(point_key("rows with a blank or other target", BLANK))
        # Shuffled, so that where points crowd each class shows as much as its share.
        rows = np.random.default_rng(0).permutation(rows[~unknown])
        outcomes = self.outcomes[rows]
        colours = palette.of_rows(outcomes)
        # A dark point lies mostly on an area as dark, where only a light rim shows.
        is_dark = is_too_dark(colours) & palette.is_graded
        rims = np.where(is_dark[:, None], to_rgba("white"), to_rgba(INK))
        dots = _dots(ax, self.places[rows], c=colours, edgecolors=rims, lw=rim, **look)
        if len(rows) and not palette.is_numeric:
            styles = map(MarkerStyle, MARKERS)
            shapes = [each.get_path().transformed(each.get_transform()) for each in styles]
            dots.set_paths([shapes[int(position) % len(shapes)] for position in outcomes])
        return keys

    def _draw_bins(self, ax: Axes, rows: Any, across: Ruler, up: Ruler) -> Key:
        """One circle for each bin of a coarse grid, so that no row's values can be read off."""
        places = self.places[rows]
        lows, spans = np.array([across.low, up.low]), np.array([across.high, up.high])
        spans = spans - lows
        grid = np.minimum((places - lows) / spans * _BINS, _BINS - 1).astype(int)
        centres = lows + (grid + 0.5) / _BINS * spans
        for side, ruler in enumerate((across, up)):
            if ruler.has_names:
                centres[:, side] = places[:, side]
        self.places, counts = np.unique(centres, axis=0, return_counts=True)
        sizes = 6 + 110 * counts / counts.max(initial=1)
        _dots(ax, self.places, s=sizes, c="#ffffff80", edgecolors=MUTED, lw=0.6, zorder=3)
        largest = counted(int(counts.max(initial=0)), "row")
        scope = "" if self._belongs.all() else " of these leaves"
        return point_key(
            f"rows{scope}, binned; the largest circle is {largest}", "white", edge=MUTED
        )


def class_keys(palette: Palette, patch: Any, with_points: bool) -> list[Key]:
    keys: list[Key] = []
    for value, position in palette.classes.items():
        handle = patch(palette.fill(value))
        if with_points:
            handle = (
                handle,
                point_key("", palette.solid(value), MARKERS[position % len(MARKERS)])[0],
            )
        keys.append((handle, shortened(word(value), 44)))
    return keys
