"""A colour for each outcome, told apart with any colour vision.

Labels take the Okabe-Ito colours. Numbers and ordered labels run from light to dark. Colour is
never the only sign: leaves are labelled, faults are hatched and classes have their own markers.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_hex, to_rgb, to_rgba_array
from numpy.typing import NDArray

from rulec.pictures.draw.lettering import INK
from rulec.spec.model import Decision
from rulec.spec.types import Kind, Value
from rulec.support.errors import OptionError
from rulec.support.prose import listed

BLANK = "#e4e7ea"
FAULT_COLOURS = {"gap": "#c2240b", "overlap": "#4a1486", "change": "#1c2128"}
HATCHES = {"gap": "////", "overlap": "xx", "change": "\\\\"}
_DISTINCT = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#56b4e9", "#555555"]
_RAMP = ListedColormap(colormaps["YlGnBu"](np.linspace(0.1, 0.72, 256)))
_SHADES = [to_hex(colour) for colour in _RAMP(np.arange(256))]
_HUGE = 1e300  # beyond it, differences overflow


def as_float(number: Decimal) -> float:
    return min(max(float(number), -_HUGE), _HUGE)


def tint(colour: str, strength: float) -> str:
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def shade(share: float) -> str:
    """From light at 0 to dark at 1."""
    return _SHADES[round(255 * min(share, 1))]


def is_too_dark(colours: Any) -> Any:
    """For dark ink, by luminance. Colours are rows that start with red, green and blue."""
    return np.asarray(colours)[..., :3] ** 2.2 @ (0.2126, 0.7152, 0.0722) <= 0.27


@cache
def ink_on(colour: str) -> str:
    return "white" if is_too_dark(to_rgb(colour)) else INK


class Palette:
    """The colours of one output, shared by all of `specs`."""

    def __init__(self, specs: Sequence[Decision], output: str | None, target: Any = None) -> None:
        """The output is by default the one that has the target's name, or else the first."""
        names = [each.name for each in specs[0].outputs]
        if output is not None and output not in names:
            raise OptionError(f"there is no output {output!r}; the spec has {listed(names)}")
        self.name = output or (target if isinstance(target, str) and target in names else names[0])
        self.type = declared = specs[0].outputs[names.index(self.name)].type
        # Another spec may call its only output something else, or not have this one at all.
        self._positions = {
            id(spec): position
            for spec in specs
            for position, each in enumerate(spec.outputs)
            if each.name == self.name or len(spec.outputs) == len(names) == 1
        }
        leaves = [leaf for spec in specs for leaf in spec.leaves.values()]
        found = dict.fromkeys(self.outcome(spec, node) for spec in specs for node in spec.leaves)
        self.has_blank = None in found
        values = [value for value in found if value is not None]
        numbers = [as_float(value) for value in values if isinstance(value, Decimal)]
        counted = [key for leaf in leaves if leaf.stats for key, _ in leaf.stats.counts]
        if len(names) > 1 and not set(counted) >= set(values):
            counted = []  # they are another output's classes
        self.is_numeric = bool(numbers) and len(numbers) == len(values) and not counted
        self.low, self.high = min(numbers, default=0.0), max(numbers, default=0.0)
        values = [] if self.is_numeric else list(dict.fromkeys(values + counted))
        if not declared.is_label and len(set(map(type, values))) == 1:
            values.sort()
        self.classes = {
            value: at for at, value in enumerate(dict.fromkeys([*declared.labels, *values]))
        }
        has_order = self.is_numeric or declared.kind in (Kind.ORDERED, Kind.DATE)
        self.is_graded = has_order or len(self.classes) > len(_DISTINCT)
        learned = specs[0].learned
        exposure = dict(learned.options).get("exposure") if learned else None
        self.title = f"{self.name} per unit of {exposure}" if exposure else self.name

    def outcome(self, spec: Decision, node: int) -> Value | None:
        position = self._positions.get(id(spec))
        return None if position is None else spec.leaves[node].values[position]

    def solid(self, value: Value | None) -> str:
        """The colour of a point or a bar."""
        if self.is_numeric and isinstance(value, Decimal):
            span = self.high - self.low
            return _SHADES[round(255 * (as_float(value) - self.low) / span) if span else 128]
        if value is None or value not in self.classes:
            return BLANK
        at = self.classes[value]
        return (
            _SHADES[255 * at // max(1, len(self.classes) - 1)] if self.is_graded else _DISTINCT[at]
        )

    def fill(self, value: Value | None) -> str:
        """The colour of an area."""
        is_plain = self.is_graded or value is None
        return self.solid(value) if is_plain else tint(self.solid(value), 0.42)

    @property
    def labels(self) -> list[str]:
        return [value for value in self.classes if isinstance(value, str)]

    def of_rows(self, outcomes: NDArray[np.float64]) -> Any:
        """The colours of some numbers or, for classes, of positions among them."""
        if self.is_numeric:
            return self.scale().to_rgba(outcomes)
        return to_rgba_array([*map(self.solid, self.classes)])[outcomes.astype(int)]

    def scale(self) -> ScalarMappable:
        margin = 0 if self.high > self.low else abs(self.low) / 2 or 1
        return ScalarMappable(Normalize(self.low - margin, self.high + margin), _RAMP)
