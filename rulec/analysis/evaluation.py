"""What `evaluate` finds, as objects, text and JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rulec.analysis.measures import Measures
from rulec.spec.findings import Datum, row_as_json
from rulec.spec.printer import show_value
from rulec.support.prose import aligned, counted
from rulec.support.records import Records

TITLES = {
    "rss": "RSS",
    "rmse": "RMSE",
    "mae": "MAE",
    "max_residual": "largest residual",
    "r2": "R²",
    "deviance": "Poisson deviance",
    "error_rate": "error rate",
    "log_loss": "log loss",
    "brier": "Brier",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
}
_SHOWN_LEAVES, _SHOWN_CLASSES = 50, 20


def show_number(number: float | None, digits: int = 5) -> str:
    if number is None:
        return "-"
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:,.{digits}g}"


def show_share(share: float | None) -> str:
    """Never 0% or 100% unless it is."""
    if share is None:
        return "-"
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


class LeafFit(NamedTuple):
    """For a number, `actual` and `expected` are totals of the target. For a class, they are how
    much of the leaf's weight is of the class that it predicts."""

    name: str
    outcome: Datum
    rows: int
    weight: float  # times any exposure
    actual: float | None
    expected: float | None
    empty: bool  # no input at all can reach it, whatever the data

    @property
    def ratio(self) -> float | None:
        return self.actual / self.expected if self.actual is not None and self.expected else None


class GroupFit(NamedTuple):
    """The rows with one value of a step."""

    value: Datum
    rows: int
    weight: float
    observed: float | None  # the mean of the target, or the rate of the event
    predicted: float | None  # None for a score, which is on a scale of its own


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Each of the `measures` is also an attribute, such as `.rmse` or `.error_rate`."""

    target: str
    measures: Measures
    baselines: dict[str, Measures]  # "constant" and "line", fitted to these same rows
    leaves: Records[LeafFit]  # none for a spec with steps
    weighted_by: str = ""
    classes: tuple[Datum, ...] = ()
    confusion: Any = None  # an array: actual by predicted class
    notes: tuple[str, ...] = ()
    # The rest are for a spec with steps.
    output: str | None = None
    by: str | None = None
    observed: str = ""  # the heading of that column in `groups`
    groups: Records[GroupFit] = field(default_factory=Records)
    measured: int = 0  # rows
    is_rate: bool = False  # `observed` is a share of the rows

    def __getattr__(self, name: str) -> float | None:
        if name not in TITLES or name not in self.measures:
            raise AttributeError(f"this evaluation has no {name}")
        return self.measures[name]

    @property
    def rows(self) -> int:
        return self.measured or sum(leaf.rows for leaf in self.leaves)

    def as_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"target": self.target, "rows": self.rows, **self.measures}
        shown["baselines"] = self.baselines
        if self.classes:
            shown["classes"] = [row_as_json({"": each})[""] for each in self.classes]
            shown["confusion"] = self.confusion.tolist()
        shown["leaves"] = [row_as_json(leaf._asdict()) for leaf in self.leaves]
        if self.output is not None:
            groups = [row_as_json(group._asdict()) for group in self.groups]
            shown |= {"output": self.output, "by": self.by, "groups": groups}
        return shown | {"notes": list(self.notes)}

    def describe(self, every_leaf: bool = False) -> str:
        weighted = f", weighted by {self.weighted_by}" if self.weighted_by else ""
        fits = {"spec": self.measures, **self.baselines}
        table = [["", *fits]] + [
            [TITLES[key], *(show_number(fit.get(key)) for fit in fits.values())]
            for key in self.measures
        ]
        subject = self.target
        if self.output not in (None, self.target):
            subject = f"{self.output} against {self.target}"
        parts = [f"{subject}: {counted(self.rows, 'row')}{weighted}"]
        parts += [aligned(table, (1, 2, 3))] * bool(self.measures)
        if 0 < len(self.classes) <= _SHOWN_CLASSES:
            names = [show_value(each) for each in self.classes]
            table = [["actual \\ predicted", *names]] + [
                [name, *map(show_number, row)]
                for name, row in zip(names, self.confusion, strict=True)
            ]
            parts.append(aligned(table, range(1, len(names) + 1)))
        if listed := self.leaves or self.groups:
            most = len(listed) if every_leaf else _SHOWN_LEAVES
            text = self._leaf_table(most) if self.leaves else self._group_table(most)
            rest = len(listed) - most
            parts.append(text + (f"\nand {rest:,} more; --all lists them" if rest > 0 else ""))
        return "\n\n".join([*parts, *(f"note: {note}" for note in self.notes)])

    def _leaf_table(self, most: int) -> str:
        mean = "share" if self.classes else "observed"
        table = [["leaf", "outcome", mean, "rows", "weight", "actual", "expected", "A/E", ""]]
        for leaf in self.leaves[:most]:
            cells = [leaf.name, show_value(leaf.outcome)]
            if leaf.rows:
                observed = None if leaf.actual is None else leaf.actual / leaf.weight
                amounts = map(show_number, (leaf.weight, leaf.actual, leaf.expected))
                ratio = "-" if leaf.ratio is None else f"{leaf.ratio:.3f}"
                cells += [show_number(observed), f"{leaf.rows:,}", *amounts, ratio, ""]
            else:
                cells += ["", "0", "", "", "", "", "empty region" if leaf.empty else "no rows"]
            table.append(cells)
        if not self.weighted_by:
            table = [row[:4] + row[5:] for row in table]
        return aligned(table, range(2, len(table[0]) - 1))

    def _group_table(self, most: int) -> str:
        show = show_share if self.is_rate else show_number
        table = [[self.by or "", "rows", "share", self.observed, "predicted", "A/E"]]
        for value, rows, _, observed, predicted in self.groups[:most]:
            ratio = f"{observed / predicted:.3f}" if observed is not None and predicted else "-"
            counts = f"{rows:,}", show_share(rows / self.rows)
            table.append([show_value(value), *counts, show(observed), show(predicted), ratio])
        width = 4 if self.groups[0].predicted is None else 6
        return aligned([row[:width] for row in table], range(1, width))

    def __repr__(self) -> str:
        return self.describe()
