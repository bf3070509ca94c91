"""The report's figures on data. All are totals, and a total of one row's target is withheld."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from typing import Any

from rulec.analysis.evaluating import evaluate
from rulec.analysis.evaluation import TITLES, Evaluation, show_number
from rulec.analysis.swaps import swap_sets
from rulec.data.table import Table
from rulec.pictures.data.rows import leaves_of
from rulec.pictures.data.tallies import Tally
from rulec.pictures.data.targets import default_target, read_targets
from rulec.pictures.draw.palette import Palette
from rulec.pictures.draw.phrases import percent
from rulec.pictures.html.fragments import left_out
from rulec.pictures.html.markup import Content, Figure, row, table, tag
from rulec.spec.model import Decision
from rulec.spec.printer import show_value
from rulec.support.errors import DataError
from rulec.support.prose import counted
from rulec.verifier.changes import Diff

_MOST_CLASSES = 20
_MOST_SWAPS = 200
_RIVALS = {"constant": "one answer for every row", "line": "a straight line"}


def _figure(number: float | None, digits: int = 5) -> Figure:
    if number is None:
        return Figure("", None)
    is_count = number % 1 == 0 and abs(number) < 1e15
    return Figure(f"{number:,.0f}" if is_count else show_number(number, digits), number)


class Measured:
    def __init__(
        self, spec: Decision, table: Table, target: Any, palette: Palette, show_rows: bool
    ) -> None:
        self._spec, self.table = spec, table
        self._fewest = 1 if show_rows else 2
        self.target = default_target(spec, table, palette) if target is None else target
        leaves = leaves_of(spec, table)
        self.tally = Tally.of_rows(spec, leaves)
        self._counts = [int(rows or 0) for rows in self.tally.of_leaf.values()]
        self._fit: Evaluation | None = None
        if self.target is None:
            return
        try:
            self._fit = evaluate(spec, table, self.target, output=palette.name, skip_refused=True)
        except DataError as error:
            if target is not None:
                raise
            # Nobody asked for the fit, and new rows often have a target column that is still empty.
            logging.getLogger("rulec").warning("the fit is left out: %s", error)
            self.target = None
        else:
            if targets := read_targets(spec, table, self.target, palette):
                self.tally.observe(leaves, targets, palette, self._fewest)

    def summary(self) -> Iterator[Content]:
        rows, fit = len(self.table), self._fit
        words = f"The data has {counted(rows, 'row')}"
        if fit:
            weighted = f", weighted by {fit.weighted_by}" if fit.weighted_by else ""
            compared = "," if fit.rows == rows else f", {fit.rows:,} of them"
            words += f"{compared} compared with {fit.target}{weighted}"
        yield tag("p", f"{words}.")
        if refused := rows - sum(self._counts):
            yield tag(
                "p.fails", f"No answer for {counted(refused, 'row')}; rulec predict says why."
            )
        if fit:
            fits = {"this spec": fit.measures, **fit.baselines}
            body = [
                row([TITLES[key], *(_figure(each.get(key)) for each in fits.values())])
                for key in fit.measures
            ]
            yield table(["measure", *fits], body)
            rivals = " and ".join(_RIVALS.get(name, name) for name in fit.baselines)
            yield tag("p.note", f"For comparison: {rivals}, fitted to these same rows.")
            yield self._confusion(fit)
            yield [tag("p.note", note) for note in fit.notes]

    def _confusion(self, fit: Evaluation) -> Content:
        if not 0 < len(fit.classes) <= _MOST_CLASSES:
            return None
        names = [show_value(each) for each in fit.classes]
        lines = zip(names, fit.confusion.tolist(), strict=True)
        body = [row([name, *map(_figure, numbers)]) for name, numbers in lines]
        return table(["actual ↓, predicted →", *names], body)

    def columns(self) -> dict[str, list[Figure]]:
        """Figures for each leaf."""
        total = sum(self._counts) or 1
        counts = [Figure(f"{rows:,} ({percent(rows / total)})", rows) for rows in self._counts]
        found = {"rows": counts}
        if fit := self._fit:
            shown = [leaf if leaf.rows >= self._fewest else None for leaf in fit.leaves]
            means = [
                leaf.actual / leaf.weight
                if leaf and leaf.weight and leaf.actual is not None
                else None
                for leaf in shown
            ]
            if fit.classes:
                found["right"] = [Figure("" if it is None else percent(it), it) for it in means]
            else:
                found["observed"] = [*map(_figure, means)]
            ratios = [leaf.ratio if leaf else None for leaf in shown]
            if any(it is not None for it in ratios):
                found["actual ÷ expected"] = [
                    Figure("" if it is None else f"{it:,.2f}", it) for it in ratios
                ]
        return found

    def withheld(self) -> Content:
        if self._fit and any(0 < leaf.rows < self._fewest for leaf in self._fit.leaves):
            return tag("p.note", "A leaf with one row has no fit here, as it would be that row's.")
        return None

    def swaps(self, old: Decision, diff: Diff) -> tuple[list[int], Content]:
        """The rows in each change, and a table of the rows by old and new outcome."""
        found = swap_sets(old, self._spec, self.table, self.target, diff=diff)
        swaps = sorted(found.swaps, key=lambda swap: (swap.old == swap.new, -swap.rows))
        swaps = [it if it.rows >= self._fewest else it._replace(observed={}) for it in swaps]
        measures = list(dict.fromkeys(name for swap in swaps for name in swap.observed))
        if len(measures) > _MOST_CLASSES:
            measures = []
        body = [
            row([before, after, _figure(rows), *(_figure(seen.get(name), 3) for name in measures)])
            for before, after, rows, seen in swaps[:_MOST_SWAPS]
        ]
        return found.change_rows, [
            tag("p", f"The outcome changes for {found.changed:,} of {counted(found.rows, 'row')}."),
            table(["old", "new", "rows", *measures], body, "sortable"),
            left_out(len(body), len(swaps), "pairs", "rulec diff --data --json lists them all"),
        ]
