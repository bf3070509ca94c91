"""The tree as a diagram."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Unpack

from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from rulec.analysis.evaluation import show_number
from rulec.data.options import ReadKeywords, ReadOptions, read_options
from rulec.data.table import Table
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import descend
from rulec.geometry.regions import Region
from rulec.language.locating import located
from rulec.pictures.data.rows import fixed_inputs, leaves_of, read_rows
from rulec.pictures.data.tallies import Tally
from rulec.pictures.data.targets import read_targets, require_data
from rulec.pictures.draw.figures import BeforeDrawing, Shapes, given_or_new
from rulec.pictures.draw.lettering import INK, LEADING, MUTED, SIZE, Line, style, wrapped, write
from rulec.pictures.draw.palette import FAULT_COLOURS, HATCHES, Palette, ink_on
from rulec.pictures.draw.phrases import brief, outcome_words, percent, word
from rulec.pictures.tree.layout import SMALL, Face, Layout, Rectangle
from rulec.pictures.tree.sketch import Sketch, Twig
from rulec.spec.model import ROOT, Decision, Spec, decision_of
from rulec.spec.types import Value
from rulec.support.collector import paused
from rulec.support.errors import OptionError
from rulec.support.prose import counted

SHOWN_LEAVES, SHOWN_DEPTH = 64, 20
MOST_LEAVES = 2_000
_WIDEST_DOWNWARDS = 900  # points
_EDGE, _FAINT, _LIT = "#8c959f", "#9aa2ab", "#1c2128"
_ROUNDED = BoxStyle.Round(pad=0, rounding_size=3)


def plot_tree(
    spec: Spec,
    data: Any = None,
    target: Any = None,
    *,
    row: Mapping[str, Any] | None = None,
    output: str | None = None,
    max_leaves: int = SHOWN_LEAVES,
    max_depth: int = SHOWN_DEPTH,
    from_line: int | None = None,
    direction: str | None = None,
    ax: Axes | None = None,
    **read: Unpack[ReadKeywords],
) -> Axes:
    """Draw the tree, with its gaps, overlaps and dead branches marked.

    Leaves show their training counts, or the rows of `data` that they take, with the mean or the
    class shares of `target`. The path of `row` is highlighted. What lies past `max_leaves` or
    `max_depth` is folded; `from_line` draws from the branch on that line to the end of its block.
    `direction` is "down" or "right"; by default a tree grows down if it fits a page.
    """
    spec = decision_of(spec)
    require_data(data, target)
    program, options = lower(spec), read_options(read)
    palette = Palette([spec], output, target)
    if not (isinstance(max_leaves, int) and 2 <= max_leaves <= MOST_LEAVES):
        raise OptionError(f"max_leaves must be from 2 to {MOST_LEAVES:,}, not {max_leaves!r}")
    if not (isinstance(max_depth, int) and max_depth > 0):
        raise OptionError(f"max_depth must be a positive whole number, not {max_depth!r}")
    if direction not in (None, "down", "right"):
        raise OptionError(f"direction must be down or right, not {direction!r}")
    table = None if data is None else read_rows(spec, data, options, target)
    tally = Tally(spec) if table is None else _tally_of(spec, table, target, palette)
    first = 0 if from_line is None else _branch_at(spec, from_line)
    lit = _path_of(program, row, options)
    return Diagram(spec, palette, tally, lit, first, max_leaves, max_depth).draw(ax, direction)


def _tally_of(spec: Decision, table: Table, target: Any, palette: Palette) -> Tally:
    leaves = leaves_of(spec, table)
    if refused := int((leaves < 0).sum()):
        message = "not counted: %s with no answer"
        logging.getLogger("rulec").warning(message, counted(refused, "row"))
    tally = Tally.of_rows(spec, leaves)
    if targets := read_targets(spec, table, target, palette):
        tally.observe(leaves, targets, palette)
    return tally


def _branch_at(spec: Decision, line: int) -> int:
    for index, node in enumerate(located(spec).nodes):
        if node.span and node.span.line == line:
            return index
    raise OptionError(f"no branch starts on line {line}")


def _path_of(program: Program, row: Mapping[str, Any] | None, options: ReadOptions) -> set[int]:
    """The branches that a row takes or, if it leaves inputs out, may take. ROOT is among them."""
    if row is None:
        return set()
    search = program.search()
    start = search.intersect(program.assumed, Region(fixed_inputs(program, row, options)[0]))
    if search.find(start) is None:
        raise OptionError("the row to highlight is ruled out by `assume`")
    reached = descend(program, search, start)
    return {ROOT, *(node for node, region in reached if search.find(region) is not None)}


class Diagram:
    def __init__(
        self,
        spec: Decision,
        palette: Palette,
        tally: Tally,
        lit: Iterable[int] = (),
        first: int = 0,
        max_leaves: int = SHOWN_LEAVES,
        max_depth: int = SHOWN_DEPTH,
    ) -> None:
        """The tree from the branch `first` on, with the nodes of `lit` highlighted."""
        self.spec, self.palette, self.tally = spec, palette, tally
        weights = tally.rows if tally.rows[-1] > 0 else tally.leaves
        self.twigs = [Sketch(lower(spec), set(lit), weights).draw(first, max_leaves, max_depth)]
        for twig in self.twigs:
            self.twigs += twig.twigs
        self.texts: list[tuple[Text, float]] = []
        self.lines: list[tuple[Collection, list[float]]] = []

    @paused()
    def draw(self, ax: Axes | None = None, direction: str | None = None) -> Axes:
        for downwards in [direction == "down"] if direction else [True, False]:
            faces = {twig: self._face(twig, downwards) for twig in self.twigs}
            self.layout = layout = Layout(faces, downwards)
            if layout.size[0] <= _WIDEST_DOWNWARDS:
                break
        width, height = layout.size
        self.ax = given_or_new(ax, width / 72, height / 72, margins=False)
        self.ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
        self.ax.set_axis_off()
        self._draw_edges()
        self._draw_boxes()
        self._draw_bars()
        for twig, face in faces.items():
            self._draw_words(twig, face)
        BeforeDrawing(self.ax, self._rescale)
        return self.ax

    def _rescale(self) -> None:
        """Text shrinks and grows with the drawing, so it fits in an Axes of any size."""
        self.ax.apply_aspect()
        low, high = self.ax.get_xlim()
        scale = self.ax.bbox.width * 72 / self.ax.figure.dpi / abs(high - low)
        for text, size in self.texts:
            text.set_fontsize(size * scale)
        for lines, widths in self.lines:
            lines.set_linewidth([width * scale for width in widths])

    def _shares(self, twig: Twig) -> list[tuple[Value, float]]:
        return self.tally.classes(twig.start) if twig.kind == "leaf" else []

    def _face(self, twig: Twig, downwards: bool) -> Face:
        width = 130 if downwards else max(230, 560 / (self.twigs[-1].depth or 1))
        # Growing sideways, a bare `≤ 4` would seem to belong to the box after it.
        words = (downwards and twig.label.beneath) or twig.label.text
        label = wrapped(words, width, 6 if downwards else 4)
        if twig.fault == "overlap":
            label.append("(overlap)")
        if twig.kind == "fork":
            title = twig.title or twig.subject * downwards
            return Face(label, wrapped(title, 200 if downwards else 150, 8), [])
        if twig.kind == "gap":
            return Face(label, [" " * 10], ["gap: no answer"])
        shares = self._shares(twig)
        if twig.kind == "leaf":
            outcomes = outcome_words(self.spec, self.spec.leaves[twig.start])
            box = [line for each in outcomes[:6] for line in wrapped(each, width, 3)]
            box += [f"and {len(outcomes) - 6} more"] * (len(outcomes) > 6)
            caption = [name for name in [self.spec.leaf_names[twig.start]] if [name] != box]
        else:
            leaves = self.tally.leaves[twig.stop] - self.tally.leaves[twig.start]
            box, caption = [counted(leaves, "leaf", "leaves")], self._folded_words(twig)
        caption += ["never reached"] * (twig.fault == "never reached")
        caption.append(self.tally.words(twig.start, twig.stop))
        caption += [
            f"{percent(share)} {'class ' * isinstance(label, Decimal)}{word(label)}"
            for label, share in shares[:3]
        ]
        if twig.kind == "leaf" and twig.start in self.tally.means:
            caption.append(f"mean {show_number(self.tally.means[twig.start])}")
        parts = [line for each in caption for line in wrapped(each, 130, 2, SMALL)]
        lines = parts if downwards else wrapped(" · ".join(filter(None, caption)), 340, 2, SMALL)
        return Face(label, box, lines, twig.kind == "leaf", bool(shares))

    def _folded_words(self, twig: Twig) -> list[str]:
        spec, palette = self.spec, self.palette
        inside = [node for node in range(twig.start, twig.stop) if node in spec.leaves]
        values: list[Any] = list({palette.outcome(spec, node): 0 for node in inside})
        if palette.is_numeric and len(values) > 2 and None not in values:
            outcomes = f"{brief(min(values))} to {brief(max(values))}"
        else:
            outcomes = (
                ", ".join(map(brief, values)) if len(values) < 4 else f"{len(values):,} outcomes"
            )
        first = spec.nodes[twig.start + twig.is_block]
        span = first.span if spec.source else None
        return [outcomes, f"from line {span.line}" if span else ""]

    def _colour(self, twig: Twig, plain: str) -> str:
        if twig.fault:
            return FAULT_COLOURS.get(twig.fault, _FAINT)
        return _LIT if twig.is_lit else plain

    def _draw_edges(self) -> None:
        segments, colours, widths = [], [], []
        for twig in sorted(self.twigs, key=lambda twig: (twig.is_lit, twig.fault in HATCHES)):
            share = self.tally.share(twig.start, twig.stop) or 0
            for line in self.layout.spots[twig].edge:
                segments.append(line)
                colours.append(self._colour(twig, _EDGE))
                widths.append(max(0.8 + 2 * share, 2.4 * twig.is_lit))
        edges = LineCollection(segments, colors=colours, joinstyle="round", zorder=1)
        self.lines.append((edges, widths))
        self.ax.add_collection(edges, autolim=False)

    def _fill(self, twig: Twig) -> str:
        if twig.kind == "leaf" and twig.fault != "never reached":
            return self.palette.fill(self.palette.outcome(self.spec, twig.start))
        return "#f3f4f6" if twig.kind == "fork" else "white"

    def _draw_boxes(self) -> None:
        for kind in ("fork", "leaf", "folded", "gap"):
            if twigs := [twig for twig in self.twigs if twig.kind == kind]:
                boxes = Shapes(
                    self.ax,
                    [_ROUNDED(*_corner(self.layout.spots[twig].box), 1) for twig in twigs],
                    [(twig.start, twig.stop) for twig in twigs if kind in ("leaf", "folded")],
                    facecolors=[self._fill(twig) for twig in twigs],
                    edgecolors=[self._colour(twig, _EDGE) for twig in twigs],
                    linestyles="dashed" if kind == "folded" else "solid",
                    hatch=HATCHES.get(kind),
                    zorder=2,
                )
                self.lines.append((boxes, [2.0 if twig.is_lit else 0.7 for twig in twigs]))

    def _draw_bars(self) -> None:
        pieces, colours = [], []
        for twig in self.twigs:
            x, y, width, height = _corner(self.layout.spots[twig].bar)
            order = self.palette.classes
            for label, share in sorted(self._shares(twig), key=lambda each: order.get(each[0], 0)):
                stretched = Affine2D().scale(share * width, height).translate(x, y)
                pieces.append(Path.unit_rectangle().transformed(stretched))
                colours.append(self.palette.solid(label))
                x += share * width
        if pieces:
            Shapes(self.ax, pieces, [], facecolors=colours, linewidths=0)

    def _draw_words(self, twig: Twig, face: Face) -> None:
        spot, sideways = self.layout.spots[twig], not self.layout.downwards
        on_box = _FAINT if twig.fault == "never reached" else ink_on(self._fill(twig))
        self._write(face.label, spot.label, SIZE, self._colour(twig, INK), flush=sideways)
        self._write(face.box, spot.box, SIZE, on_box, face.is_bold)
        colour = FAULT_COLOURS["gap"] if twig.fault in ("gap", "never reached") else MUTED
        self._write(face.caption, spot.caption, SMALL, colour, flush=sideways)

    def _write(
        self,
        lines: list[str],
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
                self.texts.append((write(self.ax, x, y, line, Line, **look), size))


def _corner(place: Rectangle) -> tuple[float, float, float, float]:
    return place.x - place.width / 2, place.y - place.height / 2, place.width, place.height
