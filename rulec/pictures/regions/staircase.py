"""With one input, the outcome is a step function, and the picture's height is its own."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from rulec.geometry.axes import NumberAxis
from rulec.pictures.draw.palette import Palette, as_float
from rulec.pictures.draw.phrases import word
from rulec.pictures.draw.rulers import (
    Floats,
    InputRuler,
    NumberRuler,
    Ruler,
    named_ticks,
    round_ticks,
)
from rulec.pictures.regions.slices import Area
from rulec.spec.model import Decision
from rulec.spec.types import Kind

_MOST_ENDS = 60  # more dots would hide the steps


def outcome_ruler(palette: Palette, heights: list[float], observed: Floats) -> Ruler:
    """A ruler for these steps and targets, with room at the top for the leaves' names."""
    if not palette.is_numeric:
        count = max(1, len(palette.classes))
        ruler = Ruler(palette.name, 0, count * 1.08, named_ticks([*map(word, palette.classes)]))
        ruler.has_names = True
        return ruler
    values = np.concatenate([heights, observed])
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 0)
    span = max(high - low, abs(low) * 1e-9, 1e-200) if high > low else abs(low) or 1
    low, high = low - 0.08 * span, high + 0.18 * span
    kind = Kind.REAL if (values % 1).any() else Kind.INTEGER
    return Ruler(palette.title, low, high, round_ticks(low, high, kind))


def height_of(palette: Palette, spec: Decision, area: Area) -> float | None:
    value = palette.outcome(spec, area.number)
    if palette.is_numeric and isinstance(value, Decimal):
        return as_float(value)
    return None if value is None else palette.classes[value] + 0.5


def draw_steps(
    ax: Axes, ruler: InputRuler, steps: list[tuple[Area, float]], colour: str, **look: Any
) -> Floats:
    """A line for each step: a full dot where it holds its end, and a ring where it stops short.

    Returns points along the lines, for names to keep clear of.
    """
    axis = ruler.axis
    lines, ends = [], []
    for area, height in steps:
        for start, stop, _, _ in area.patches:
            low, high = ruler.place(start), ruler.place(stop)
            if (
                isinstance(axis, NumberAxis)
                and isinstance(ruler, NumberRuler)
                and stop <= axis.size
            ):
                first, last, has_first, has_last = axis.interval(start, stop)
                if first is not None and (at := ruler.place_value(first, start)) is not None:
                    low = at
                    ends.append((at, height, has_first))
                if last is not None and (at := ruler.place_value(last, stop)) is not None:
                    high = at
                    ends.append((at, height, has_last))
            lines.append([(low, height), (high, height)])
    width, cap = (2.2, "butt") if len(ends) <= _MOST_ENDS else (1.5, "round")
    style = {
        "linewidths": width,
        "capstyle": cap,
        "snap": False,
        "rasterized": len(lines) > 5_000,
    } | look
    ax.add_collection(LineCollection(lines, colors=colour, zorder=4, **style), autolim=False)
    if 0 < len(ends) <= _MOST_ENDS:
        x, y, closed = zip(*sorted(ends, key=lambda end: end[2]), strict=True)
        size = 30 if len(ends) <= 20 else 16
        fills = [colour if each else "white" for each in closed]
        ax.scatter(x, y, s=size, c=fills, edgecolors=colour, lw=size / 24, zorder=5, clip_on=False)
    return np.concatenate([np.empty((0, 2)), *(np.linspace(a, b, 40) for a, b in lines[:50])])
