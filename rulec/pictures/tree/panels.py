"""A sum, scorecard or tariff, with a panel for each term: bars for a flat table, or a tree."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.path import Path

from rulec.analysis.steps.tracing import added_tables
from rulec.geometry.steps.plan import plan_of
from rulec.geometry.steps.trees import Part, tree_of
from rulec.pictures.draw.board import EDGE, FAINT, MARGIN, SMALL, Board, Rectangle, Size, Title
from rulec.pictures.draw.lettering import INK, LEADING, MUTED, SIZE, width_of, wrapped
from rulec.pictures.draw.palette import FAULT_COLOURS, as_float
from rulec.pictures.draw.phrases import brief, signs
from rulec.pictures.tree.diagram import Diagram
from rulec.pictures.tree.sketch import Twig
from rulec.spec.formulas import Chain, Formula, Name, Operation
from rulec.spec.model import ROOT, Keyword, Node
from rulec.spec.printer import show_formula
from rulec.spec.steps import Policy, Step, Terms, Tree
from rulec.support.collector import paused
from rulec.support.prose import counted

_MOST_PANELS, _MOST_TREES, _TASTE = 60, 12, 4
_WIDEST_DOWNWARDS = 690  # points
_BARS, _LABEL, _BETWEEN = 70.0, 112.0, 6.0  # widths, in points
_RAISES, _LOWERS = "#0072b2", "#d55e00"


class Addend(NamedTuple):
    step: Step
    term: int | None  # from 1
    is_subtracted: bool = False

    def part(self, policy: Policy) -> Part:
        tree = tree_of(policy, self.step.name, self.term and self.term - 1)
        return Part(self.step.name, self.term, tree)

    @property
    def is_constant(self) -> bool:
        return self.nodes[0].keyword is Keyword.ALWAYS

    @property
    def nodes(self) -> Sequence[Node]:
        return self.step.trees[(self.term or 1) - 1]


def _factors(step: Step) -> list[Formula]:
    formula = step.definition
    if isinstance(formula, Chain) and all(each is Operation.MULTIPLY for each, _ in formula.rest):
        return [formula.first, *(factor for _, factor in formula.rest)]
    return []


def addends_of(policy: Policy, step: Step) -> list[Addend]:
    """The terms of a step, or the tables that its formula adds up or multiplies."""
    if isinstance(step.definition, Terms):
        return [Addend(step, at + 1) for at in range(len(step.trees))]
    if factors := _factors(step):
        named = (policy.step_of.get(each.name) for each in factors if isinstance(each, Name))
        found = [Addend(it, None) for it in named if it and isinstance(it.definition, Tree)]
        return found if len(found) > 1 or policy.learned else []  # one alone is no tariff
    plan = plan_of(policy)
    tables = () if step.trees else added_tables(plan, plan.stage_of[step.name], 1, set())
    return [
        Addend(stage.step, at + 1 if stage.combine else None, sign < 0)
        for stage, at, sign in tables
    ]


def sums_in(policy: Policy) -> list[Step]:
    """The steps that have terms, but for those that are part of a later one."""
    found, covered = [], set()
    for step in reversed(policy.steps):
        if step.name not in covered and (addends := addends_of(policy, step)):
            covered |= {each.step.name for each in addends}
            found += [step] * (not step.is_list)
    return found[::-1]


def first_few(addends: Sequence[Addend]) -> list[Addend]:
    """The terms that get a panel. A constant needs none, and of an ensemble a taste will do."""
    shown = [each for each in addends if not each.is_constant][:_MOST_PANELS] or [*addends[:1]]
    trees = sum(any(node.parent != ROOT for node in each.nodes) for each in shown)
    return shown if trees <= _MOST_TREES else shown[:_TASTE]


class _Bands:
    """A flat table of numbers: a bar for each band, on a scale that all the panels share."""

    def __init__(self, diagram: Diagram, neutral: int) -> None:
        """Bars start from `neutral`, the value that changes nothing."""
        self._neutral = neutral
        self._diagram, root = diagram, diagram.twigs[0]
        self._twigs, palette = root.twigs, diagram.palette
        low, high = min(palette.low - neutral, 0), max(palette.high - neutral, 0)
        self._unit = _BARS / (high - low or 1)
        self._zero = -low * self._unit
        self._labels = [
            wrapped(
                each.label.beneath if root.subject and each.label.beneath else each.label.text,
                _LABEL,
                3,
            )
            for each in root.twigs
        ]
        self._heights = [max(1, len(each)) * SIZE * LEADING + 4 for each in self._labels]
        self._figures = max(24, *(width_of(self._figure(it), SIZE, True) for it in root.twigs))
        notes = max(width_of(self._note(each), SMALL) for each in root.twigs)
        width = _LABEL + self._figures + _BARS + notes + 3 * _BETWEEN + 2 * MARGIN
        self.size = width, sum(self._heights) + 2 * _BETWEEN

    @staticmethod
    def suits(diagram: Diagram) -> bool:
        ends = diagram.twigs[1:]
        is_flat = bool(ends) and all(each.kind in ("leaf", "gap", "nothing") for each in ends)
        return is_flat and diagram.palette.is_numeric

    def _figure(self, twig: Twig) -> str:
        return {"gap": "gap", "nothing": "–"}.get(twig.kind) or self._diagram.outcomes(twig)[0]

    def _note(self, twig: Twig) -> str:
        tally, stretch = self._diagram.tally, (twig.start, twig.stop)
        if twig.fault or twig.kind != "leaf":
            return "no answer" if twig.fault == "gap" else twig.fault
        rate = tally.rate(*stretch) if tally.labels or not tally.means_are_outcomes else ""
        return " · ".join(filter(None, [tally.words(*stretch), rate]))

    def paint(self, board: Board, x: float, y: float) -> None:
        diagram, top = self._diagram, y + _BETWEEN / 2
        left = x + MARGIN + _LABEL + self._figures + 2 * _BETWEEN
        zero, y = left + self._zero, top
        bars, colours, stretches, widths = [], [], [], []
        for twig, label, height in zip(self._twigs, self._labels, self._heights, strict=True):
            middle, figure = y + height / 2, self._figure(twig)
            ink = FAULT_COLOURS.get(twig.fault, FAINT) if twig.fault else INK
            board.write(label, Rectangle(x + MARGIN, middle, 0, 0), SIZE, ink, twig.is_lit, True)
            place = Rectangle(left - _BETWEEN - width_of(figure, SIZE, True), middle, 0, 0)
            board.write([figure], place, SIZE, ink, True, flush=True)
            place = Rectangle(left + _BARS + _BETWEEN, middle, 0, 0)
            ink = FAULT_COLOURS["gap"] if twig.fault else MUTED
            board.write([self._note(twig)], place, SMALL, ink, flush=True)
            if twig.kind == "leaf":
                value = diagram.palette.outcome(diagram.part.tree, twig.start)
                move = as_float(value) - self._neutral if isinstance(value, Decimal) else 0
                end = zero + move * self._unit
                corners = [(zero, middle - 4), (end, middle - 4), (end, middle + 4)]
                bars.append(Path([*corners, (zero, middle + 4), corners[0]], closed=True))
                colours.append(FAINT if twig.fault else _RAISES if end > zero else _LOWERS)
                stretches.append((twig.start + diagram.offset, twig.stop + diagram.offset))
                widths.append(1.6 * twig.is_lit)
            y += height
        board.shapes([Path([(zero, top), (zero, y)])], [0.7], facecolors="none", edgecolors=EDGE)
        board.shapes(bars, widths, stretches, facecolors=colours, edgecolors=INK)


class _Panel:
    def __init__(self, addend: Addend, diagram: Diagram, neutral: int) -> None:
        self.body: _Bands | Diagram = diagram
        subject = ""
        if _Bands.suits(diagram):
            self.body = _Bands(diagram, neutral)
            size, root = self.body.size, diagram.twigs[0]
            subject = root.subject or root.title
        else:
            size = diagram.lay_out(None, _WIDEST_DOWNWARDS)
        own = f"term {addend.term}" if addend.term else addend.step.name
        name = own if not subject else f"{own}: {subject}"
        self.title = Title("minus " * addend.is_subtracted + name, "", size[0], SIZE)
        self.size: Size = max(size[0], self.title.width), size[1] + self.title.height


class Panels:
    def __init__(
        self, policy: Policy, step: Step, diagrams: Sequence[tuple[Addend, Diagram]], width: float
    ) -> None:
        """The panels stand in rows of at most `width` points."""
        panels = [_Panel(*each, neutral=1 if _factors(step) else 0) for each in diagrams]
        # Tables of bands line up in columns.
        column = max((each.size[0] for each in panels if isinstance(each.body, _Bands)), default=0)
        self.rows: list[list[_Panel]] = [[]]
        for panel in panels:
            if isinstance(panel.body, _Bands):
                panel.size = column, panel.size[1]
            if self.rows[-1] and sum(it.size[0] for it in [*self.rows[-1], panel]) > width:
                self.rows.append([])
            self.rows[-1].append(panel)
        self._name, self._remark = step.name, _remark(policy, step, len(panels))

    @paused()
    def draw(self, ax: Axes | None = None, only: int | None = None) -> Axes:
        """All the rows, or just one, which has the title if it is the first."""
        rows = self.rows if only is None else [self.rows[only]]
        heights = [max(each.size[1] for each in row) for row in rows]
        width = max(sum(each.size[0] for each in row) for row in self.rows)
        title = Title("", "", 0) if only else Title(self._name, self._remark, width)
        board, y = Board(ax, (width, sum(heights)), title), 0.0
        for row, height in zip(rows, heights, strict=True):
            x = 0.0
            for panel in row:
                panel.title.paint(board, x, y)
                panel.body.paint(board, x, y + panel.title.height)
                x += panel.size[0]
            y += height
        return board.finish()


def _remark(policy: Policy, step: Step, shown: int) -> str:
    addends, definition = addends_of(policy, step), step.definition
    constants = [each for each in addends if each.is_constant]
    count = len(addends) - len(constants)
    if isinstance(definition, Terms):
        words = f"the {definition.combine} {counted(count, 'term')}"
    else:
        assert isinstance(definition, Formula)
        words = f"= {signs(show_formula(definition))}" if count < 12 else f"{count:,} tables"
    for each in constants[:6]:
        words += f", and {brief(each.part(policy).tree.leaves[0].values[0])}"
    words += f", and {len(constants) - 6:,} more" * (len(constants) > 6)
    rest = f" · the first {shown:,} are drawn; --step and --term draw any other"
    return words + rest * (shown < count)
