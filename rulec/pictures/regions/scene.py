"""One picture of a slice, from its areas to its legend."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from rulec.analysis.wording import usual_cells
from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.cells import contains
from rulec.geometry.lowering import lower
from rulec.pictures.draw.figures import PLAIN_NUMBER, RULE, Key, entitle, given_or_new
from rulec.pictures.draw.lettering import INK, SIZE, shortened, style, wrapped
from rulec.pictures.draw.palette import BLANK, Palette, tint
from rulec.pictures.draw.phrases import brief
from rulec.pictures.draw.rulers import Floats, InputRuler, LabelRuler, NumberRuler, Ruler
from rulec.pictures.regions.margins import Margins
from rulec.pictures.regions.plane import Plane, swatch
from rulec.pictures.regions.scatter import Scatter, class_keys
from rulec.pictures.regions.slices import Area, Slice
from rulec.pictures.regions.staircase import draw_steps, height_of, outcome_ruler
from rulec.spec.model import Decision
from rulec.spec.printer import show_assignments

_WIDTH, _HEIGHT = 7.6, 5.2  # inches
_MOST_CLASSES = 16  # in a legend
_MOST_NAMED_IN_PANEL = 8
_BEFORE = "#d55e00"


@dataclass
class Scene:
    view: Slice
    palette: Palette
    leaves: list[Area]
    marked: list[Area]
    scatter: Scatter | None = None
    notes: list[str] = field(default_factory=list)
    before: tuple[Decision, list[Area]] | None = None  # the old spec and its leaves, in a diff
    dead: Collection[int] = ()  # leaves that the steps before their block keep every input from
    spacing: str | None = None
    binned: bool = False
    is_panel: bool = False  # one of several, which share a legend
    _margins: Margins | None = None

    def draw(self, given: Axes | None) -> Plane:
        is_flat = len(self.view.axes) == 1
        self._describe_leaves(is_flat)
        across = self._ruler(0)
        up = self._outcome_ruler() if is_flat else self._ruler(1)
        held = wrapped(f"at {show_assignments(self.view.held.items())}", 400, 3)
        notes_above = [line for each in self.notes for line in wrapped(each, 440, 2)]
        title = held * bool(self.view.held) + notes_above
        size = (
            max(_WIDTH, 1.5 + _room_for_names(across)),
            max(_HEIGHT - 0.8 * is_flat, _room_for_names(up)),
        )
        has_bar = self.palette.is_numeric and not is_flat
        margins = None
        if given is None:
            self._margins = margins = Margins(size, across, up, self.palette if has_bar else None)
        ax = margins.ax if margins else given_or_new(given, *size)
        if self.is_panel and len(self.leaves) > _MOST_NAMED_IN_PANEL:
            across.cuts = up.cuts = {}
        plane = Plane(ax, across, up)
        plane.fill(self.leaves)
        plane.hatch(self.marked)
        keys, obstacles = self._colour_keys(ax, is_flat), [np.empty((0, 2))]
        notes: list[Key] = []
        if self.scatter:
            notes = self.scatter.draw(ax, across, up, self.binned)
            obstacles.append(self.scatter.places)
        if is_flat:
            obstacles.append(self._draw_steps(ax, across, keys))
        if not self.is_panel:
            plane.explain(keys, notes, self.marked)
        entitle(ax, title, margins.over_cuts if margins else None)
        if margins:
            margins.close(len(title), plane.beneath, plane.legend_height)
        named = [] if self.is_panel and len(self.leaves) > _MOST_NAMED_IN_PANEL else self.leaves
        plane.name(named, self.marked, np.concatenate(obstacles), at_top=is_flat)
        return plane

    def _describe_leaves(self, is_flat: bool) -> None:
        spec, palette = self.view.program.spec, self.palette
        for area in self.leaves:
            outcome = palette.outcome(spec, area.number)
            area.title, area.detail = brief(outcome), spec.leaf_names[area.number]
            if self.is_panel or area.detail == area.title:
                area.detail = ""
            area.colour = palette.fill(outcome)
            if is_flat and outcome is not None:
                area.colour = tint(palette.solid(outcome), 0.45 if palette.is_numeric else 0.3)
            if area.number in self.dead:
                area.colour, area.detail = "#f3f4f6", "never reached"

    def _ruler(self, side: int) -> InputRuler:
        ruler = self._whole_ruler(side)
        if self._is_missing_idle(side):
            ruler.hide_missing()
            for area in self.leaves + (self.before[1] if self.before else []):
                area.patches = [it for it in area.patches if it[2 * side] <= ruler.axis.size]
        return ruler

    def _is_missing_idle(self, side: int) -> bool:
        """Whether blanks only fall to `else` unasked, and no row or fault is there to show."""
        spec, axis = self.view.program.spec, self.view.axes[side]
        usual = usual_cells(spec, spec, ()).get(lower(spec).index.get(axis.name, -1))
        if not axis.missing or usual is None or contains(usual, axis.size):
            return False
        if self.scatter and self.scatter.columns[side].blanks().any():
            return False
        marked = (patch for area in self.marked for patch in area.patches)
        blank_only = (min(it[2 * side] for it in area.patches) > axis.size for area in self.leaves)
        return not (any(it[2 * side] > axis.size for it in marked) or any(blank_only))

    def _whole_ruler(self, side: int) -> InputRuler:
        axis = self.view.axes[side]
        if isinstance(axis, LabelAxis):
            return LabelRuler(axis)
        assert isinstance(axis, NumberAxis)
        areas = self.leaves + self.marked + (self.before[1] if self.before else [])
        edges = {edge for area in areas for patch in area.patches for edge in patch[2 * side :][:2]}
        seen = self._range(self.scatter.seen(side)) if self.scatter else np.empty(0)
        return NumberRuler(axis, edges, seen, self.spacing)

    def _range(self, values: Floats) -> Floats:
        """The ends of some data; among bins they are rounded, as each is some row's value."""
        values = values[abs(values) < 1e300]
        if not len(values):
            return values
        low, high = values.min(), values.max()
        if not self.binned:
            return np.array([low, high])
        step = 10 ** np.floor(np.log10(max(high - low or abs(low), 1e-200))) / 2
        return np.array([np.floor(low / step) * step, np.ceil(high / step) * step])

    def _steps(self, spec: Decision, leaves: list[Area]) -> list[tuple[Area, float]]:
        found = ((area, height_of(self.palette, spec, area)) for area in leaves)
        return [(area, height) for area, height in found if height is not None]

    def _outcome_ruler(self) -> Ruler:
        steps = self._steps(self.view.program.spec, self.leaves)
        steps += self._steps(*self.before) if self.before else []
        observed = self._range(self.scatter.outcomes) if self.scatter else np.empty(0)
        return outcome_ruler(self.palette, [height for _, height in steps], observed)

    def _draw_steps(self, ax: Axes, across: InputRuler, keys: list[Key]) -> Floats:
        if self.before:
            draw_steps(ax, across, self._steps(*self.before), _BEFORE, linestyles="dashed")
            keys.append((Line2D([], [], color=_BEFORE, lw=2.2, ls="dashed"), "old"))
            keys.append((Line2D([], [], color=INK, lw=2.2), "new"))
        return draw_steps(ax, across, self._steps(self.view.program.spec, self.leaves), INK)

    def _colour_keys(self, ax: Axes, is_flat: bool) -> list[Key]:
        palette = self.palette
        keys: list[Key] = [(swatch(BLANK), "missing")] * palette.has_blank
        if is_flat or self.is_panel:
            return keys
        if palette.is_numeric:
            self.add_colour_bar([ax])
        return self.class_keys() + keys

    def class_keys(self) -> list[Key]:
        if len(self.palette.classes) > _MOST_CLASSES:
            return []
        with_points = bool(self.scatter and self.scatter.has_target and not self.binned)
        return class_keys(self.palette, swatch, with_points)

    def add_colour_bar(self, panels: list[Axes]) -> None:
        """It spans the leaves, and has a pointed end where some row's target lies further."""
        palette, scale = self.palette, self.palette.scale()
        seen = self.scatter.outcomes if self.scatter and not self.binned else np.empty(0)
        low, high = scale.get_clim()
        beyond = (seen < low).any() + 2 * (seen > high).any()
        ends = ("neither", "min", "max", "both")[beyond]
        place: dict[str, Any] = {"ax": panels, "pad": 0.015, "aspect": 28}
        if self._margins:
            place = {"cax": self._margins.bar()}
        bar = panels[0].figure.colorbar(scale, extend=ends, **place)
        bar.formatter = StrMethodFormatter(PLAIN_NUMBER)
        bar.set_label(shortened(palette.title, 56), **style(palette.title, SIZE + 1))
        bar.ax.tick_params(labelsize=SIZE, color=RULE, labelcolor=INK)
        bar.ax.spines[:].set_visible(False)


def _room_for_names(ruler: Ruler) -> float:
    """In inches, so that every label of an axis has its tick."""
    return min(1.5 + 0.2 * len(ruler.ticks), 14) * ruler.has_names
