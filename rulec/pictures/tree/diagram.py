"""One tree as boxes and edges: what each says, and its colour."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from rulec.analysis.wording import usual_cells
from rulec.geometry.lowering import lower
from rulec.geometry.steps.trees import Part
from rulec.pictures.data.faults import Faults
from rulec.pictures.data.tallies import Tally
from rulec.pictures.draw.board import EDGE, FAINT, SMALL, Board, Rectangle, Size, Title
from rulec.pictures.draw.lettering import INK, LEADING, MUTED, SIZE, wrapped
from rulec.pictures.draw.palette import FAULT_COLOURS, HATCHES, Palette, ink_on, shade, tint
from rulec.pictures.draw.phrases import brief, outcome_words, percent
from rulec.pictures.tree.layout import Face, Layout
from rulec.pictures.tree.sketch import Sketch, Twig
from rulec.spec.model import ROOT, Spec
from rulec.support.collector import paused
from rulec.support.prose import counted, listed

SHOWN_LEAVES, SHOWN_DEPTH = 64, 20
WIDEST_DOWNWARDS = 900  # points
_PLAIN = "#f3f4f6"


@dataclass
class Diagram:
    """The tree from the branch `first` on, with the nodes of `lit` highlighted."""

    spec: Spec
    part: Part
    palette: Palette
    tally: Tally
    faults: Faults | None = None  # a block of steps needs them: alone, it cannot tell its own
    lit: Collection[int] = ()
    first: int = 0
    max_leaves: int = SHOWN_LEAVES
    max_depth: int = SHOWN_DEPTH
    offset: int = 0  # of its nodes, among those of all the trees on a page

    @cached_property
    def twigs(self) -> list[Twig]:
        """The root first, and every twig before those that grow from it."""
        tally, faults = self.tally, self.faults if self.part.step else None
        weights = tally.rows if tally.rows[-1] > 0 else tally.leaves
        usual = usual_cells(self.spec, self.part.tree, ())
        sketch = Sketch(lower(self.part.tree), self.lit, weights, usual)
        twigs = [sketch.draw(self.first, self.max_leaves, self.max_depth)]
        for twig in twigs:
            if faults:
                twig.twigs = [each for each in twig.twigs if self._amend(each, faults)]
            twigs += twig.twigs
        return twigs

    def _amend(self, twig: Twig, faults: Faults) -> bool:
        """Put what the whole spec shows for what its block does. False if the twig must go."""
        if twig.kind == "gap":
            if self.part.term and self.part.tree.nodes[twig.after].parent == ROOT:
                twig.kind, twig.fault = "nothing", ""
            return twig.kind == "nothing" or twig.after in faults.gaps
        if twig.fault == "overlap" and twig.start not in faults.overlapping:
            twig.fault = ""
        if twig.start in faults.dead and (twig.kind == "leaf" or twig.is_block):
            twig.fault = "never reached"
        return True

    @property
    def is_folded(self) -> bool:
        return any(twig.kind == "folded" and twig.fault != "never reached" for twig in self.twigs)

    def hidden(self, twig: Twig) -> str:
        """What a fold has in it that the reader must know of."""
        if twig.kind != "folded" or twig.fault == "never reached" or not self.faults:
            return ""
        kinds = self.faults.within(twig.start + twig.is_block, twig.stop)
        return f"holds {listed(kinds)}" if kinds else ""

    @property
    def remark(self) -> str:
        tally, parts = self.tally, [counted(len(self.part.tree.leaves), "leaf", "leaves")]
        if tally.total > 0:
            parts.append(counted(round(tally.total), "training row" if tally.is_trained else "row"))
        if tally.event is not None:
            parts.append(f"darker: a larger share of {tally.class_name(tally.labels[tally.event])}")
        elif self._has_own_classes:
            parts.append("paler: less sure")
        if self.spec.catch_all:
            parts.append("blanks and new labels follow else")
        return " · ".join(parts)

    @paused()
    def draw(
        self, ax: Axes | None = None, direction: str | None = None, widest: float = WIDEST_DOWNWARDS
    ) -> Axes:
        size = self.lay_out(direction, widest)
        name = self.palette.title + f", term {self.part.term}" * bool(self.part.term)
        outputs = [each.name for each in self.part.tree.outputs]
        title = Title(listed(outputs) if len(outputs) > 1 else name, self.remark, size[0])
        self.paint(board := Board(ax, size, title), 0, 0)
        return board.finish()

    def lay_out(self, direction: str | None, widest: float = WIDEST_DOWNWARDS) -> Size:
        for downwards in [direction == "down"] if direction else [True, False]:
            self._faces = {twig: self._face(twig, downwards) for twig in self.twigs}
            self._layout = Layout(self._faces, downwards)
            if self._layout.size[0] <= widest:
                break
        return self._layout.size

    def paint(self, board: Board, x: float, y: float) -> None:
        self._layout.move(x, y)
        self._draw_edges(board)
        self._draw_boxes(board)
        self._draw_bars(board)
        for twig, face in self._faces.items():
            self._draw_words(board, twig, face)

    def _face(self, twig: Twig, downwards: bool) -> Face:
        width = 130 if downwards else max(230, 560 / (self.twigs[-1].depth or 1))
        # Growing sideways, a bare `≤ 4` would seem to belong to the box after it.
        words = (downwards and twig.label.beneath) or twig.label.text
        label = wrapped(words, width, 6 if downwards else 4)
        if twig.fault == "overlap":
            label.append("(overlap)")
        if twig.kind == "fork":
            title = twig.title or twig.subject * downwards
            rate = wrapped(self.tally.rate(twig.start, twig.stop), 130, 1, SMALL)
            return Face(label, wrapped(title, 200 if downwards else 150, 8), [], rate=rate)
        if twig.kind == "gap":
            return Face(label, [" " * 10], ["gap: no answer"])
        outcomes, caption = self.outcomes(twig), self.caption(twig)
        box = [line for each in outcomes[:6] for line in wrapped(each, width, 3)]
        box += [f"and {len(outcomes) - 6} more"] * (len(outcomes) > 6)
        parts = [line for each in caption for line in wrapped(each, 130, 2, SMALL)]
        lines = parts if downwards else wrapped(" · ".join(caption), 340, 2, SMALL)
        is_leaf = twig.kind == "leaf"
        has_bar = is_leaf and bool(self.tally.classes(twig.start, twig.stop))
        return Face(label, box, lines, is_leaf, has_bar)

    def outcomes(self, twig: Twig) -> list[str]:
        if twig.kind == "leaf":
            return outcome_words(self.part.tree, self.part.tree.leaves[twig.start])
        leaves = self.tally.leaves[twig.stop] - self.tally.leaves[twig.start]
        return ["nothing" if twig.kind == "nothing" else counted(leaves, "leaf", "leaves")]

    def caption(self, twig: Twig) -> list[str]:
        tally, stretch = self.tally, (twig.start, twig.stop)
        if twig.kind == "nothing":
            return []
        if twig.kind == "leaf":
            name = self.part.tree.leaf_names[twig.start]
            said = [name] * ([name] != self.outcomes(twig))
        else:
            said = [self.hidden(twig), *self._folded_words(twig)]
        said += ["never reached" * (twig.fault == "never reached"), tally.words(*stretch)]
        if twig.kind == "leaf" and tally.labels:
            shares = tally.classes(*stretch)[:3]
            said += [f"{percent(share)} {tally.class_name(label)}" for label, share in shares]
        elif twig.kind != "leaf" or not tally.means_are_outcomes:
            said.append(tally.rate(*stretch))
        return [*filter(None, said)]

    def _folded_words(self, twig: Twig) -> list[str]:
        spec, palette = self.part.tree, self.palette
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
            return FAULT_COLOURS.get(twig.fault, FAINT)
        return INK if twig.is_lit else plain

    def stretch(self, twig: Twig) -> tuple[int, int]:
        return twig.start + self.offset, twig.stop + self.offset

    def _draw_edges(self, board: Board) -> None:
        twigs = sorted(self.twigs[1:], key=lambda twig: (twig.is_lit, twig.fault in HATCHES))
        shares = [self.tally.share(twig.start, twig.stop) or 0 for twig in twigs]
        widths = [
            max(0.8 + 2 * it, 2.4 * twig.is_lit) for twig, it in zip(twigs, shares, strict=True)
        ]
        paths = [Path.make_compound_path(*map(Path, self._layout.spots[it].edge)) for it in twigs]
        colours = [self._colour(twig, EDGE) for twig in twigs]
        look = {"facecolors": "none", "edgecolors": colours, "joinstyle": "round", "zorder": 1}
        if twigs:
            board.shapes(paths, widths, [*map(self.stretch, twigs)], **look).role = "path"

    @cached_property
    def _has_own_classes(self) -> bool:
        return any(label in self.palette.classes for label in self.tally.labels)

    @cached_property
    def _highest_rate(self) -> float:
        ends = (self.tally.figures(it.start, it.stop) for it in self.twigs if not it.twigs)
        return max((each[self.tally.event or 0] for each in ends if each), default=0) or 1

    def fill(self, twig: Twig) -> str:
        """By the rate of the event; with more classes, by the outcome and how sure that is."""
        tally, is_leaf = self.tally, twig.kind == "leaf"
        plain = _PLAIN if twig.kind == "fork" else "white"
        if twig.fault == "never reached" or twig.kind in ("gap", "nothing"):
            return plain
        if tally.event is not None:
            shares = tally.figures(twig.start, twig.stop)
            return shade(shares[tally.event] / self._highest_rate) if shares else plain
        if not is_leaf:
            return plain
        outcome = self.palette.outcome(self.part.tree, twig.start)
        if self._has_own_classes and (classes := dict(tally.classes(twig.start, twig.stop))):
            share = 0 if outcome is None else classes.get(outcome, 0)
            return tint(self.palette.solid(outcome), 0.06 + 0.5 * share**2)
        return self.palette.fill(outcome)

    def _draw_boxes(self, board: Board) -> None:
        for kind in ("fork", "leaf", "folded", "nothing", "gap"):
            if twigs := [twig for twig in self.twigs if twig.kind == kind]:
                alarms = [bool(self.hidden(twig)) for twig in twigs]
                pairs = list(zip(twigs, alarms, strict=True))
                board.shapes(
                    [self._layout.spots[twig].box.rounded for twig in twigs],
                    [2.0 if twig.is_lit or alarm else 0.7 for twig, alarm in pairs],
                    [self.stretch(twig) for twig in twigs if kind in ("leaf", "folded")],
                    facecolors=[self.fill(twig) for twig in twigs],
                    edgecolors=[
                        FAULT_COLOURS["gap"] if alarm else self._colour(twig, EDGE)
                        for twig, alarm in pairs
                    ],
                    linestyles="dashed" if kind == "folded" else "solid",
                    hatch=HATCHES.get(kind),
                    zorder=2,
                )

    def _draw_bars(self, board: Board) -> None:
        pieces, colours, tally = [], [], self.tally
        order = list(range(len(tally.labels)))
        order.sort(key=lambda at: at != tally.event)
        for twig in (each for each in self.twigs if self._faces[each].has_bar):
            bar, shares = self._layout.spots[twig].bar, tally.figures(twig.start, twig.stop)
            x, y = bar.corner
            for at in (each for each in order if shares[each] > 0):
                stretched = Affine2D().scale(shares[at] * bar.width, bar.height).translate(x, y)
                pieces.append(Path.unit_rectangle().transformed(stretched))
                colours.append(self._class_colour(at))
                x += shares[at] * bar.width
        if pieces:
            board.shapes(pieces, [0], facecolors=colours)

    def _class_colour(self, at: int) -> str:
        if self.tally.event is not None:
            return shade(1) if at == self.tally.event else "#d5d9de"
        if self._has_own_classes:
            return self.palette.solid(self.tally.labels[at])
        return shade(at / len(self.tally.labels))

    def _draw_words(self, board: Board, twig: Twig, face: Face) -> None:
        spot, sideways = self._layout.spots[twig], not self._layout.downwards
        on_box = FAINT if twig.fault == "never reached" else ink_on(self.fill(twig))
        board.write(face.label, spot.label, SIZE, self._colour(twig, INK), flush=sideways)
        upper = Rectangle(spot.box.x, spot.box.y - len(face.rate) * SMALL * LEADING / 2, 0, 0)
        lower = Rectangle(spot.box.x, spot.box.y + len(face.box) * SIZE * LEADING / 2, 0, 0)
        board.write(face.box, upper, SIZE, on_box, face.is_bold)
        board.write(face.rate, lower, SMALL, on_box)
        is_alarm = twig.fault in ("gap", "never reached") or self.hidden(twig)
        colour = FAULT_COLOURS["gap"] if is_alarm else MUTED
        board.write(face.caption, spot.caption, SMALL, colour, flush=sideways)
