"""Users' text in a picture: never read as mathematics, measured, and in a font that has it."""

from __future__ import annotations

import logging
import re
import threading
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.ft2font import FT2Font
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from rulec.pictures.draw.phrases import in_reading_order, printable

INK = "#1c2128"
MUTED = "#57606a"
SIZE = 9.0  # points
LEADING = 1.3
_ALLOWANCE = 1.04
_FAMILY = "DejaVu Sans"  # matplotlib's own, so a layout is the same on every machine
# Where a line may end, best first, and how much of the mark stays on it.
_BREAKS = [(" or ", 0), (" and ", 0), (", ", 1), (" ", 0), ("_", 1)]
_UNSHAPED = re.compile("[ -~®-ſ≤≥≠≈…]+")  # letters of that font that simply stand side by side
_MEASURING = threading.Lock()


@cache
def _font(family: str, bold: bool = False) -> FT2Font:
    wanted = font_manager.FontProperties(family=[family], weight="bold" if bold else "normal")
    return FT2Font(font_manager.findfont(wanted))


@cache
def _other_families() -> list[str]:
    fonts = font_manager.fontManager.ttflist
    plain = {font.name for font in fonts if font.style == "normal" and font.weight == 400}
    names = [name for name in plain if not name.startswith(("Last Resort", "cm", "STIX"))]
    return sorted(names, key=lambda name: ("Sans" not in name, name))


@cache
def _say_no_font() -> None:
    logging.getLogger("rulec").warning(
        "no installed font has all the letters of this picture; "
        "install one that does (such as Noto), or write SVG, which keeps them as text"
    )


@cache
def _family_with(letter: str) -> str:
    if _font(_FAMILY).get_char_index(ord(letter)) or not letter.isprintable():
        return _FAMILY
    for family in _other_families():
        if _font(family).get_char_index(ord(letter)):
            return family
    _say_no_font()
    return _FAMILY


@cache
def _advance(letter: str, bold: bool) -> float:
    """A letter's width, as a share of the font's size."""
    if letter == "\u200e":
        return 0
    family = _family_with(letter)
    font = _font(family, bold and family == _FAMILY)
    if not font.get_char_index(ord(letter)):
        return 1.15
    with _MEASURING:
        font.set_size(100, 72)
        return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100


def width_of(text: str, size: float = SIZE, bold: bool = False) -> float:
    """A line's width in points, with room for the rounding of letters to pixels."""
    return _ALLOWANCE * size * sum(map(_advance, text, repeat(bold)))


def shortened(text: str, most: int) -> str:
    """At most so many letters. The middle goes, as long names tend to differ at an end."""
    text = printable(text)
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1].rstrip()}…{text[-tail:].lstrip()}"


def wrapped(text: str, width: float, most_lines: int, size: float = SIZE) -> list[str]:
    """Lines of at most `width` points, broken at spaces where there are any."""
    text = printable(text)
    if width_of(text, size) <= width:
        return [text] if text else []
    lines: list[str] = []
    while text and len(lines) < most_lines:
        used, fitting = 0.0, 0
        while fitting < len(text) and (used := used + width_of(text[fitting], size)) <= width:
            fitting += 1
        if fitting < len(text):
            breaks = (text.rfind(mark, 0, fitting + len(mark)) + after for mark, after in _BREAKS)
            fitting = next((at for at in breaks if fitting / 3 < at <= fitting), max(1, fitting))
        lines.append(text[:fitting])
        text = text[fitting:].lstrip()
    if text:
        lines[-1] += " …"
    return lines


def families(text: str) -> list[str]:
    others = () if text.isascii() else sorted({*map(_family_with, text)} - {_FAMILY})
    return [_FAMILY, *others, "sans-serif"]


@cache
def _properties(family: tuple[str, ...], size: float, bold: bool) -> font_manager.FontProperties:
    # Other families may have no bold, and matplotlib would complain of each.
    weight = "bold" if bold and len(family) == 2 else "normal"
    return font_manager.FontProperties(family=list(family), weight=weight, size=size)


def style(text: str, size: float = SIZE, colour: str = INK, bold: bool = False) -> dict[str, Any]:
    """The properties that make a matplotlib Text show `text` as it is."""
    font = _properties(tuple(families(text)), size, bold)
    return {"fontproperties": font, "color": colour, "parse_math": False, "usetex": False}


@cache
def _glyph(letter: str, bold: bool) -> tuple[Any, Any]:
    """The points and codes of a letter's outline, at size 1."""
    points, codes = text_to_path.get_text_path(
        _properties((_FAMILY, "sans-serif"), 1, bold), letter
    )
    return np.reshape(points, (-1, 2)) / text_to_path.FONT_SCALE, np.array(codes, Path.code_type)


@lru_cache(maxsize=1_000)
def _outline(text: str, bold: bool) -> Path:
    points, codes = zip(*(_glyph(letter, bold) for letter in text), strict=True)
    starts = np.cumsum([0, *(_advance(letter, bold) for letter in text[:-1])])
    joined = np.concatenate(points)
    joined[:, 0] += np.repeat(starts, [*map(len, codes)])
    return Path(joined, np.concatenate(codes))


class Line(Text):
    """Level text on one baseline. Its width is known, so drawing it need not measure it again."""

    def set_clip_path(self, path: object, transform: object = None) -> None:
        """It is never clipped, and an Axes would spend longer on a clip than on the text."""

    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        if self.get_rotation() or self.get_bbox_patch():
            super().draw(renderer)
            return
        text, font = self.get_text(), self.get_fontproperties()
        x, y = self.get_transform().transform(self.get_unitless_position())
        size, bold = font.get_size_in_points(), font.get_weight() == "bold"
        scale = float(np.asarray(renderer.points_to_pixels(size)))
        if self.get_horizontalalignment() == "center":
            x -= scale * width_of(text, 1, bold) / _ALLOWANCE / 2
        is_centred = self.get_verticalalignment() == "center"
        y -= 0.28 * scale * is_centred
        pen = renderer.new_gc()
        pen.set_foreground(to_rgba(self.get_color(), self.get_alpha()))
        is_raster = isinstance(renderer, RendererAgg)
        if is_raster and _UNSHAPED.fullmatch(text):
            # Agg would load every letter afresh, which is most of the time that a PNG takes.
            pen.set_linewidth(0)
            pen.set_snap(False)
            place = Affine2D().scale(scale).translate(x, y)
            renderer.draw_path(pen, _outline(text, bold), place, pen.get_rgb())
        else:
            y = renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y
            renderer.draw_text(pen, x, y, text, font, 0, mtext=None if is_centred else self)
        pen.restore()


def write(ax: Axes, x: float, y: float, text: str, kind: type[Text] = Text, **look: Any) -> Text:
    """Text that the layout engine need not measure, because its place was made for it."""
    look.setdefault("horizontalalignment", "center")
    written = kind(x, y, in_reading_order(text), **look)
    written.set_in_layout(False)
    written.set_clip_on(False)
    ax.add_artist(written)
    return written
