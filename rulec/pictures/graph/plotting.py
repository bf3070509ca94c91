"""The graph of a spec's steps, with their findings or with one row's values."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from matplotlib.axes import Axes
from matplotlib.path import Path

from rulec.analysis.steps.tracing import plain, step_line
from rulec.data.options import ReadKeywords, read_options
from rulec.geometry.steps.exact import Run
from rulec.language.locating import located
from rulec.pictures.data.rows import run_row
from rulec.pictures.draw.board import EDGE, FAINT, SMALL, Board, Rectangle, Size, Title
from rulec.pictures.draw.lettering import INK, LEADING, MUTED, SIZE, shortened, width_of, wrapped
from rulec.pictures.draw.palette import FAULT_COLOURS
from rulec.pictures.draw.phrases import signs
from rulec.pictures.graph.layers import Layers, Point
from rulec.spec.diagnostics import show_step
from rulec.spec.findings import Finding
from rulec.spec.formulas import Formula, Number
from rulec.spec.model import Spec, require_spec
from rulec.spec.printer import show_formula
from rulec.spec.steps import Policy, Step, Terms, Tree, as_policy
from rulec.support.collector import paused
from rulec.support.prose import counted, listed
from rulec.verifier.check.checking import check

MOST_BOXES = 200
_WIDEST = 110  # points, of the words beneath a name
_FILLS = {"input": "white", "step": "#f3f4f6", "output": "#d3e5f3"}
_ALARM = FAULT_COLOURS["gap"]


def plot_steps(
    spec: Spec,
    *,
    row: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
    **read: Unpack[ReadKeywords],
) -> Axes:
    """Draw which inputs and steps each step uses, marking the steps that `check` finds at fault.

    With `row`, each shows its value for that row instead.
    """
    require_spec(spec)
    policy, options = as_policy(located(spec)), read_options(read)
    if row is not None:
        return Graph(policy, runs=[run_row(policy, row, options)]).draw(ax)
    return Graph(policy, check(located(spec)).findings).draw(ax)


def step_at(policy: Policy, line: int) -> Step | None:
    """The step whose text holds a line."""
    at = bisect_right(policy.steps, line, key=step_line) - 1
    return policy.steps[at] if at >= 0 and line <= last_line(policy.steps[at]) else None


def last_line(step: Step) -> int:
    spans = [step.span, *(tree[-1].span for tree in step.trees[-1:])]
    return max(span.end_line for span in spans if span)


def kind_of(step: Step) -> str:
    """`5 leaves`, `sum of 300 terms`, or a formula if it is short."""
    definition = step.definition
    if isinstance(definition, Terms):
        return f"{definition.combine} {counted(len(step.trees), 'term')}"
    if isinstance(definition, Tree):
        return counted(sum(bool(node.leaf) for node in definition.nodes), "leaf", "leaves")
    if not isinstance(definition, Formula):
        return "condition"
    text = signs(show_formula(definition))
    is_short = isinstance(definition, Number) or width_of(text, SMALL) <= _WIDEST
    return text if is_short else "formula"


class Graph:
    def __init__(
        self, policy: Policy, findings: Sequence[Finding] = (), runs: Sequence[Run] = ()
    ) -> None:
        """Of two `runs`, the second is shown where it differs, and a finding is theirs."""
        self._policy, self._runs = policy, runs
        self._found: dict[str, Counter[str]] = {}
        for finding in findings:
            for mark in finding.marks if runs else finding.marks[:1]:
                if step := step_at(policy, mark.span.line):
                    self._found.setdefault(step.name, Counter())[finding.severity] += 1
        self._uses = self._last_steps()
        named = {it for name, used in self._uses.items() for it in (name, *used)}
        self._names = [name for name in policy.variables if name in named][-2 * MOST_BOXES :]
        self._uses = {
            name: [it for it in used if it in self._names] for name, used in self._uses.items()
        }
        self._words = {name: self._remark(name) for name in self._names}
        self._layers = Layers({name: self._size(name) for name in self._names}, self._uses)

    def _last_steps(self) -> dict[str, list[str]]:
        steps = self._policy.step_of
        return {name: steps[name].uses for name in list(steps)[-MOST_BOXES:]}

    def _remark(self, name: str) -> list[str]:
        step = self._policy.step_of.get(name)
        if self._runs:
            values = (self._value(run, name) for run in self._runs)
            return wrapped(" → ".join(dict.fromkeys(values)), _WIDEST, 2, SMALL)
        found = [counted(count, it) for it, count in self._found.get(name, Counter()).items()]
        return wrapped(listed(found) or (kind_of(step) if step else ""), _WIDEST, 1, SMALL)

    @staticmethod
    def _value(run: Run, name: str) -> str:
        if name not in run.values:
            return "no answer" if run.fault and run.fault.name == name else "–"
        value = plain(run.values[name])
        return show_step(tuple(value) if isinstance(value, list) else value)

    def _size(self, name: str) -> Size:
        words = self._words[name]
        widths = [
            width_of(shortened(name, 32), SIZE, True),
            *(width_of(it, SMALL, bool(self._runs)) for it in words),
        ]
        return max(widths) + 12, (SIZE + SMALL * len(words)) * LEADING + 5

    def _role(self, name: str) -> str:
        step = self._policy.step_of.get(name)
        return "input" if step is None else "output" if step.is_output else "step"

    def _is_alarming(self, name: str) -> bool:
        stopped = (run.fault.name for run in self._runs if run.fault)
        return name in stopped or name in self._found

    def _has_moved(self, name: str) -> bool:
        return len({self._value(run, name) for run in self._runs}) > 1

    @paused()
    def draw(self, ax: Axes | None = None, has_title: bool = True) -> Axes:
        policy, layers, names = self._policy, self._layers, self._names
        remark = f"{counted(len(policy.inputs), 'input')} and {counted(len(policy.steps), 'step')}"
        remark += " · outputs are blue" + " · with the values for one row" * bool(self._runs)
        if len(self._uses) < len(policy.step_of) or len(names) == 2 * MOST_BOXES:
            remark += f" · only the last {len(names):,} are drawn"
        name = listed([each.name for each in policy.outputs])
        title = Title(name, remark, layers.size[0]) if has_title else Title("", "", 0)
        board = Board(ax, layers.size, title)
        edges = sorted(layers.edges, key=lambda ends: all(map(self._has_moved, ends)))
        moved = [all(map(self._has_moved, ends)) for ends in edges]
        board.shapes(
            [_curve(layers.edges[ends]) for ends in edges],
            [1.5 if each else 0.7 for each in moved],
            facecolors="none",
            edgecolors=[INK if each else EDGE for each in moved],
            zorder=1,
        )
        tips = [_tip(layers.boxes[name]) for name in names if self._uses.get(name)]
        board.shapes(tips, [0], facecolors=EDGE, zorder=1.5)
        rims = [
            _ALARM if self._is_alarming(it) else INK if self._has_moved(it) else EDGE
            for it in names
        ]
        numbers = {it.name: at for at, each in enumerate(policy.steps) for it in each.variables}
        boxes = board.shapes(
            [layers.boxes[name].rounded for name in names],
            [0.7 if rim == EDGE else 1.5 for rim in rims],
            facecolors=[_FILLS[self._role(name)] for name in names],
            edgecolors=rims,
            zorder=2,
        )
        boxes.links = [f"step-{numbers[it]}" if it in numbers else None for it in names]
        for name in names:
            self._write(board, name)
        return board.finish()

    def _write(self, board: Board, name: str) -> None:
        (x, y, _, _), words = self._layers.boxes[name], self._words[name]
        is_idle = bool(self._runs) and words == ["–"]
        upper = Rectangle(x, y - len(words) * SMALL * LEADING / 2, 0, 0)
        is_bold = self._role(name) == "output"
        board.write([shortened(name, 32)], upper, SIZE, FAINT if is_idle else INK, is_bold)
        ink = _ALARM if self._is_alarming(name) else INK if self._runs else MUTED
        lower = Rectangle(x, y + SIZE * LEADING / 2, 0, 0)
        board.write(words, lower, SMALL, ink, bold=bool(self._runs))


def _curve(points: list[Point]) -> Path:
    """An S between each column and the next, and straight across those that it passes."""
    corners, codes = list[Point](), list[Any]()
    for (x0, y0), (x1, y1) in zip(points[::2], points[1::2], strict=True):
        middle = (x0 + x1 - 4) / 2
        corners += [(x0, y0), (middle, y0), (middle, y1), (x1 - 4, y1)]
        codes += [Path.LINETO if codes else Path.MOVETO, *[Path.CURVE4] * 3]
    return Path(corners, codes)


def _tip(box: Rectangle) -> Path:
    x, y = box.corner[0], box.y
    return Path([(x, y), (x - 5, y - 2.5), (x - 5, y + 2.5), (x, y)], closed=True)
