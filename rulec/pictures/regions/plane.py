"""Areas drawn on a pair of rulers: fills, hatching, names and the legend."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch as Swatch
from matplotlib.path import Path
from matplotlib.transforms import ScaledTranslation

from rulec.pictures.draw.figures import RULE, Key, Shapes, add_legend, dress
from rulec.pictures.draw.labelling import Frame, Labels
from rulec.pictures.draw.lettering import SIZE, width_of, wrapped
from rulec.pictures.draw.palette import FAULT_COLOURS, HATCHES, ink_on
from rulec.pictures.draw.rulers import Floats, InputRuler, Ruler
from rulec.pictures.regions.outlines import Patch, outline, without
from rulec.pictures.regions.slices import Area
from rulec.support.prose import counted

MOST_AS_VECTORS = 5_000  # areas
_MOST_NAMES = 400
_MOST_TAGS = 40
_MOST_EXPLAINED = 8
_THINNEST_FAULT = 0.02  # as a share of the picture
_THINNEST_LEAF = 0.006
_FEW_LEAVES = 30
_LEGEND_ROW = 1.55 * SIZE


def swatch(colour: str) -> Swatch:
    return Swatch(facecolor=colour, edgecolor=RULE, linewidth=0.5)


def _look(kind: str) -> dict[str, Any]:
    if kind == "ruled out":
        return {"facecolor": "#f3f4f6", "edgecolor": RULE, "hatch": "..", "linewidth": 0}
    fill = "white" if kind == "gap" else "#ffffff73"
    return {
        "facecolor": fill,
        "edgecolor": FAULT_COLOURS[kind],
        "hatch": HATCHES[kind],
        "linewidth": 1,
    }


class Plane:
    def __init__(self, ax: Axes, across: Ruler, up: Ruler) -> None:
        self.ax, self.across, self.up = ax, across, up
        self._width = ax.bbox.width * 72 / ax.figure.dpi
        self.beneath = 28 + across.mark(ax.xaxis, 0.85 * self._width)  # points in use below
        up.mark(ax.yaxis, 0)
        self._beside = max(map(width_of, up.ticks.values()), default=0) * up.has_names
        dress(ax, across.name, up.name)
        self.legend_height = 0.0

    def frame(self, patch: Patch, least: float = 0) -> Frame:
        """Where a patch is, widened if it is thinner than a share of the picture."""
        ends: list[float] = []
        for ruler, (start, stop) in (self.across, patch[:2]), (self.up, patch[2:]):
            low, high = ruler.place(start), ruler.place(stop)
            if high - low < (width := least * (ruler.high - ruler.low)):
                low = min(max((low + high - width) / 2, ruler.low), ruler.high - width)
                high = low + width
            ends += low, high
        return ends[0], ends[1], ends[2], ends[3]

    def _share(self, patch: Patch) -> tuple[float, float]:
        left, right, bottom, top = self.frame(patch)
        across, up = self.across, self.up
        return (right - left) / (across.high - across.low), (top - bottom) / (up.high - up.low)

    def _size(self, patch: Patch) -> float:
        width, height = self._share(patch)
        return (width + 1e-3) * (height + 1e-3)

    def _path(self, area: Area, least: float) -> Path:
        thin = [patch for patch in area.patches if least and min(self._share(patch)) < least]
        x, y = self.across.place, self.up.place
        loops = [
            [(x(across), y(up)) for across, up in loop]
            for loop in (outline(area.patches) if len(thin) < len(area.patches) else ())
        ]
        for left, right, bottom, top in (self.frame(patch, least) for patch in thin):
            loops.append([(left, bottom), (right, bottom), (right, top), (left, top)])
        codes = [[Path.MOVETO, *[Path.LINETO] * (len(loop) - 1), Path.CLOSEPOLY] for loop in loops]
        corners = [corner for loop in loops for corner in (*loop, loop[0])]
        return Path(corners, np.concatenate(codes))

    def _add(self, areas: Sequence[Area], least: float, **look: Any) -> None:
        if areas:
            if len(areas) > MOST_AS_VECTORS or areas[0].kind != "leaf":
                areas = list({tuple(area.patches): area for area in areas}.values())
            if areas[0].kind == "leaf":
                look["facecolors"] = [area.colour for area in areas]
            paths = [self._path(area, least) for area in areas]
            stretches = [(area.number, area.number + 1) for area in areas if area.kind == "leaf"]
            dense = sum(len(area.patches) for area in areas) > MOST_AS_VECTORS
            Shapes(self.ax, paths, stretches, rasterized=dense, **look)

    def fill(self, leaves: list[Area]) -> None:
        """Colour the leaves. One that is a mere line or point is widened, and drawn on top."""
        thinness = [max(min(self._share(patch)) for patch in area.patches) for area in leaves]
        limit = _THINNEST_LEAF / 2 if len(leaves) <= _FEW_LEAVES else 0
        wide = [area for area, share in zip(leaves, thinness, strict=True) if share > limit]
        thin = [area for area, share in zip(leaves, thinness, strict=True) if share <= limit]
        # Borders thin out as areas crowd, which bands do sooner than tiles.
        abreast = len(leaves) ** 0.5 if isinstance(self.up, InputRuler) else len(leaves) / 4
        line = min(1.0, 10 / abreast) if 0 < abreast < 70 else 0
        self._add(wide, 0, edgecolors="white", linewidths=line, zorder=1)
        look = {"edgecolors": "#57606a", "linewidths": line / 2, "zorder": 1.5}
        self._add(thin, _THINNEST_LEAF * (2 if limit else 0.5), **look)

    def hatch(self, marked: list[Area]) -> None:
        for kind in ("ruled out", "change", "overlap", "gap"):
            areas = [area for area in marked if area.kind == kind]
            least = _THINNEST_FAULT if kind != "ruled out" and len(areas) <= 200 else 0.002
            self._add(areas, least, zorder=0.5 if kind == "ruled out" else 2, **_look(kind))

    def name(self, leaves: list[Area], marked: list[Area], obstacles: Floats, at_top: bool) -> None:
        labels = Labels(self.ax, obstacles, at_top)
        for area in [area for area in marked if area.title][:_MOST_TAGS]:
            for patch in self._roomiest(area.patches)[: 1 if area.kind == "change" else 4]:
                labels.tag(self.frame(patch, _THINNEST_FAULT), area.title, FAULT_COLOURS[area.kind])
        hatched = [patch for area in marked[:_MOST_TAGS] for patch in area.patches[:20]]
        labels.avoid([self.frame(patch, _THINNEST_FAULT) for patch in hatched])
        named = [
            (self._size(patch), patch, area)
            for area in leaves
            for patch in self._roomiest(
                without(area.patches, hatched) if len(leaves) <= _MOST_NAMES else area.patches
            )
        ]
        for size, patch, area in sorted(named, key=lambda each: -each[0])[:_MOST_NAMES]:
            if size > 0.0012:
                labels.name(self.frame(patch), area.title, area.detail, ink_on(area.colour))
        labels.finish()

    def _roomiest(self, patches: list[Patch]) -> list[Patch]:
        """The largest patch of each of an area's separate parts, as far as is cheap to tell."""
        if len(patches) >= 50:
            return [max(patches, key=self._size)]
        chosen: list[Patch] = []
        passed: list[Patch] = []
        for patch in sorted(patches, key=self._size, reverse=True):
            if not any(_touch(patch, other) for other in passed):
                chosen.append(patch)
            passed.append(patch)
        return chosen

    def explain(self, keys: list[Key], notes: list[Key], marked: list[Area]) -> None:
        """A legend beneath the picture: short keys side by side, then a line each for the rest."""
        room = 0.95 * self._width - self._beside
        if keys:
            widest = max(width_of(words) for _, words in keys) + 5 * SIZE
            self._add_legend(keys, columns=max(1, min(len(keys), int(room // widest))))
        lines: list[Key] = [
            (Swatch(**_look(area.kind)), "\n".join(wrapped(area.detail, room - 3 * SIZE, 3)))
            for area in marked[:_MOST_EXPLAINED]
        ]
        if len(marked) > _MOST_EXPLAINED:
            lines.append(
                (Swatch(visible=False), f"and {counted(len(marked) - len(lines), 'other')}")
            )
        if notes or lines:
            self._add_legend(notes + lines, columns=1)

    def _add_legend(self, keys: list[Key], columns: int) -> None:
        ax, drop = self.ax, (self.beneath + self.legend_height) / 72
        anchor = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
        place = {"bbox_to_anchor": (0, 0), "bbox_transform": anchor, "borderaxespad": 0}
        add_legend(ax, keys, loc="upper left", ncols=columns, borderpad=0, handleheight=1, **place)
        breaks = sum(words.count("\n") for _, words in keys)
        self.legend_height += (-(-len(keys) // columns) + 0.8 * breaks) * _LEGEND_ROW + 3


def _touch(one: Patch, other: Patch) -> bool:
    across = min(one[1], other[1]) - max(one[0], other[0])
    up = min(one[3], other[3]) - max(one[2], other[2])
    return min(across, up) >= 0 and max(across, up) > 0
