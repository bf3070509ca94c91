"""The report's figures on data. All are totals, and a total of one row's target is withheld."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from rulec.analysis.evaluating import evaluate
from rulec.analysis.evaluation import TITLES, Evaluation, show_number, show_share
from rulec.analysis.steps.moving import Movement
from rulec.analysis.steps.outputs import deciding_output
from rulec.analysis.swaps import swap_sets
from rulec.geometry.steps.trees import Part
from rulec.pictures.data.placing import Placed
from rulec.pictures.data.tallies import Tally
from rulec.pictures.html.fragments import left_out
from rulec.pictures.html.markup import Content, Figure, row, table, tag
from rulec.pictures.html.rule_table import MOST_CLASSES
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.model import Spec
from rulec.spec.printer import show_value
from rulec.spec.steps import Policy
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted
from rulec.verifier.changes import Diff

_MOST_SWAPS = 200
_RIVALS = {"constant": "one answer for every row", "line": "a straight line"}


def _figure(number: float | None, digits: int = 5) -> Figure:
    if number is None:
        return Figure("", None)
    is_count = number % 1 == 0 and abs(number) < 1e15
    return Figure(f"{number:,.0f}" if is_count else show_number(number, digits), number)


class Measured:
    def __init__(self, spec: Spec, placed: Placed, output: str | None, show_rows: bool) -> None:
        self._spec, self._placed = spec, placed
        self.table, self.target = placed.table, placed.target
        self._fewest = 1 if show_rows else 2
        self._refused, self._is_withholding = placed.refused, False
        if isinstance(spec, Policy):
            scorer = step_scorer_of(spec)
            self._refused = len(scorer.score(self.table, scorer.outputs).refused)
        self._fit: Evaluation | None = None
        self._excuse = ""
        if self.target is not None:
            try:
                self._fit = self._evaluated(output)
            except (DataError, OptionError) as error:
                self._excuse = f"The fit is left out, as rulec evaluate would say: {error}."

    def _evaluated(self, output: str | None) -> Evaluation | None:
        """None if the outcomes are no classes of the target, as `accept` is none of `bad`."""
        spec, response = self._spec, self._placed.response
        measure = partial(evaluate, spec, self.table, self.target, skip_refused=True)
        try:
            fit = measure(output=output)
        except OptionError:
            if output is not None or not isinstance(spec, Policy):
                raise
            fit = measure(output=deciding_output(spec))
        given = {str(each.outcome).casefold() for each in fit.leaves}
        seen = {str(each).casefold() for each in response.classes} if response else set()
        if given and seen and fit.classes and given.isdisjoint(seen):
            return None
        return fit

    def tally(self, part: Part) -> Tally:
        tally = self._placed.tally(part, self._fewest)
        self._is_withholding |= tally.is_withholding
        return tally

    def summary(self) -> Iterator[Content]:
        rows, fit = len(self.table), self._fit
        words = f"The data has {counted(rows, 'row')}"
        if fit:
            weighted = f", weighted by {fit.weighted_by}" if fit.weighted_by else ""
            compared = "," if fit.rows == rows else f", {fit.rows:,} of them"
            words += f"{compared} compared with {fit.target}{weighted}"
        yield tag("p", f"{words}.")
        if refused := self._refused:
            yield tag(
                "p.fails", f"No answer for {counted(refused, 'row')}; rulec predict says why."
            )
        yield tag("p.note", self._excuse) if self._excuse else None
        if fit:
            fits = {fit.output or "this spec": fit.measures, **fit.baselines}
            body = [
                row([TITLES[key], *(_figure(each.get(key)) for each in fits.values())])
                for key in fit.measures
            ]
            yield table(["measure", *fits], body)
            rivals = " and ".join(_RIVALS.get(name, name) for name in fit.baselines)
            if rivals:
                yield tag("p.note", f"For comparison: {rivals}, fitted to these same rows.")
            yield self._confusion(fit), self._groups(fit)
            yield [tag("p.note", note) for note in fit.notes]

    def _confusion(self, fit: Evaluation) -> Content:
        if not 0 < len(fit.classes) <= MOST_CLASSES:
            return None
        names = [show_value(each) for each in fit.classes]
        lines = zip(names, fit.confusion.tolist(), strict=True)
        body = [row([name, *map(_figure, numbers)]) for name, numbers in lines]
        return table(["actual ↓, predicted →", *names], body)

    def _groups(self, fit: Evaluation) -> Content:
        show = show_share if fit.is_rate else show_number
        body = []
        for value, rows, _, observed, _ in fit.groups[:_MOST_SWAPS]:
            seen = Figure(show(observed), observed) if rows >= self._fewest else _figure(None)
            body.append(row([show_value(value), _figure(rows), seen]))
        return table([fit.by, "rows", fit.observed], body, "sortable") if body else None

    def columns(self) -> dict[str, list[Figure]]:
        """How well each leaf of a plain tree fits."""
        leaves = self._fit.leaves if self._fit else ()
        shown = [leaf if leaf.rows >= self._fewest else None for leaf in leaves]
        ratios = [leaf.ratio if leaf else None for leaf in shown]
        if all(it is None for it in ratios):
            return {}
        return {
            "actual ÷ expected": [Figure("" if it is None else f"{it:,.2f}", it) for it in ratios]
        }

    def withheld(self) -> Content:
        words = "A leaf with one row has no rate or mean here, as it would be that row's."
        return tag("p.note", words) if self._is_withholding else None

    def swaps(self, old: Spec, diff: Diff | None) -> tuple[list[int], Content]:
        """The rows in each change, and a table of the rows by old and new outcome."""
        found = swap_sets(old, self._spec, self.table, self.target, diff=diff)
        swaps = sorted(found.swaps, key=lambda swap: (swap.old == swap.new, -swap.rows))
        swaps = [it if it.rows >= self._fewest else it._replace(observed={}) for it in swaps]
        measures = list(dict.fromkeys(name for swap in swaps for name in swap.observed))
        if len(measures) > MOST_CLASSES:
            measures = []
        body = [
            row([before, after, _figure(rows), *(_figure(seen.get(name), 3) for name in measures)])
            for before, after, rows, seen in swaps[:_MOST_SWAPS]
        ]
        return found.change_rows, [
            tag("p", f"The outcome changes for {found.changed:,} of {counted(found.rows, 'row')}."),
            _movements(found.outputs),
            table(
                [f"old {found.output or ''}".strip(), "new", "rows", *measures], body, "sortable"
            ),
            left_out(len(body), len(swaps), "pairs", "rulec diff --data --json lists them all"),
        ]


def _movements(outputs: Sequence[Movement]) -> Content:
    body = [row([each.output, *map(_figure, each[1:])]) for each in outputs]
    headings = ["output", "rows changed", "rose", "fell", "old total", "new total"]
    return table(headings, body) if body else None
