"""What `evaluate` finds, as objects, text and JSON."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from rulec.analysis.measures import Measures
from rulec.spec.findings import Datum, row_as_json
from rulec.spec.printer import show_value
from rulec.support.prose import aligned, counted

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
}
_SHOWN_LEAVES, _SHOWN_CLASSES = 50, 20


def show_number(number: float | None, digits: int = 5) -> str:
    if number is None:
        return "-"
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:,.{digits}g}"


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


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Each of the `measures` is also an attribute, such as `.rmse` or `.error_rate`."""

    target: str
    measures: Measures
    baselines: dict[str, Measures]  # "constant" and "line", fitted to these same rows
    leaves: list[LeafFit]
    weighted_by: str = ""
    classes: tuple[Datum, ...] = ()
    confusion: Any = None  # an array: actual by predicted class
    notes: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> float | None:
        if name not in TITLES or name not in self.measures:
            raise AttributeError(f"this evaluation has no {name}")
        return self.measures[name]

    @property
    def rows(self) -> int:
        return sum(leaf.rows for leaf in self.leaves)

    def as_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"target": self.target, "rows": self.rows, **self.measures}
        shown["baselines"] = self.baselines
        if self.classes:
            shown["classes"] = [row_as_json({"": each})[""] for each in self.classes]
            shown["confusion"] = self.confusion.tolist()
        shown["leaves"] = [row_as_json(leaf._asdict()) for leaf in self.leaves]
        return shown | {"notes": list(self.notes)}

    def describe(self, every_leaf: bool = False) -> str:
        weighted = f", weighted by {self.weighted_by}" if self.weighted_by else ""
        fits = {"spec": self.measures, **self.baselines}
        table = [["", *fits]] + [
            [TITLES[key], *(show_number(fit.get(key)) for fit in fits.values())]
            for key in self.measures
        ]
        parts = [f"{self.target}: {counted(self.rows, 'row')}{weighted}", aligned(table, (1, 2, 3))]
        if 0 < len(self.classes) <= _SHOWN_CLASSES:
            names = [show_value(each) for each in self.classes]
            table = [["actual \\ predicted", *names]] + [
                [name, *map(show_number, row)]
                for name, row in zip(names, self.confusion, strict=True)
            ]
            parts.append(aligned(table, range(1, len(names) + 1)))
        parts.append(self._leaf_table(len(self.leaves) if every_leaf else _SHOWN_LEAVES))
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
        text = aligned(table, range(2, len(table[0]) - 1))
        rest = len(self.leaves) - most
        return text + (f"\nand {rest:,} more; --all lists them" if rest > 0 else "")

    def __repr__(self) -> str:
        return self.describe()
