"""Figures that pyplot knows nothing of, and the look that they share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.path import Path

from rulec.pictures.draw.canvas import DOTS_AN_INCH, picture_bytes
from rulec.pictures.draw.lettering import INK, MUTED, SIZE, shortened, style
from rulec.pictures.draw.phrases import in_reading_order
from rulec.support.errors import OptionError

RULE = "#b4bac1"
PLAIN_NUMBER = "{x:,.12g}"  # for ticks, where matplotlib would leave a lone `1e6` in a corner
Key = tuple[Any, str]  # a legend's handle and its words


class Sheet(Figure):
    """A Figure that shows itself in a notebook."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return picture_bytes(self, "png"), {"width": round(96 * self.get_figwidth())}


class Panel(Axes):
    """An Axes that shows its Sheet in a notebook."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        return self.figure._repr_png_() if isinstance(self.figure, Sheet) else None


class BeforeDrawing(Artist):
    """Runs a job first thing at each drawing, when the size of the Axes is at last known."""

    zorder = -1e9

    def __init__(self, ax: Axes, job: Callable[[], None]) -> None:
        super().__init__()
        self._job = job
        self.set_in_layout(False)
        ax.add_artist(self)
        job()

    def draw(self, renderer: RendererBase) -> None:
        self._job()


class Shapes(PathCollection):
    """Filled paths in data coordinates. Each may stand for a stretch of the spec's nodes."""

    def __init__(
        self, ax: Axes, paths: Sequence[Path], stretches: Sequence[tuple[int, int]], **look: Any
    ) -> None:
        super().__init__(paths, transform=ax.transData, **look)
        self.stretches = stretches
        self.role = "nodes"  # or "path", for the edges that lead to those nodes
        self.links: Sequence[str | None] = ()  # the places in a report that the paths stand for
        self.set_in_layout(False)
        ax.add_collection(self, autolim=False)


def bare_sheet(width: float, height: float) -> Sheet:
    no_layout: Any = "none"
    return Sheet(figsize=(width, height), dpi=DOTS_AN_INCH, facecolor="white", layout=no_layout)


def new_sheet(width: float, height: float) -> Sheet:
    sheet = bare_sheet(width, height)
    sheet.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    return sheet


def given_or_new(ax: Axes | None, width: float, height: float, margins: bool = True) -> Axes:
    if ax is None and not margins:
        return bare_sheet(width, height).add_axes((0, 0, 1, 1), axes_class=Panel)
    if ax is None:
        return new_sheet(width, height).add_subplot(axes_class=Panel, facecolor="white")
    if not isinstance(ax, Axes):
        raise OptionError(f"ax must be a matplotlib Axes, not {type(ax).__name__}")
    return ax


def dress(ax: Axes, across: str, up: str) -> None:
    """Name the axes, and quieten the frame."""
    ax.spines[:].set_color(RULE)
    ax.tick_params(color=RULE, labelcolor=INK, labelsize=SIZE)
    ax.set_xlabel(shortened(across, 80), **style(across, SIZE + 1))
    ax.set_ylabel(shortened(up, 56), **style(up, SIZE + 1))


def entitle(ax: Axes, lines: Sequence[str], gap: float | None = None) -> None:
    """Without a `gap` in points, matplotlib measures what the title must clear."""
    if lines:
        text = "\n".join(map(in_reading_order, lines))
        ax.set_title(text, loc="left", y=gap and 1, pad=gap, **style(text, SIZE, MUTED))


def add_legend(ax: Axes, keys: Sequence[Key], **place: Any) -> None:
    """One more legend; unlike `ax.legend`, this leaves the earlier ones."""
    handles, words = zip(*keys, strict=True)
    legend = Legend(ax, handles, ["x"] * len(keys), frameon=False, fontsize=SIZE, **place)
    reword(legend, words)
    ax.add_artist(legend)
    legend.set_clip_on(False)


def reword(legend: Legend, words: Sequence[str]) -> None:
    """Words set afterwards escape matplotlib's reading of `$` and of a leading `_`."""
    for text, said in zip(legend.get_texts(), words, strict=True):
        text.set(text=in_reading_order(said), **style(said))
