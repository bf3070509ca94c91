"""What `rules` finds, as records, text, JSON and files."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rulec.analysis.evaluation import show_number, show_share
from rulec.spec.findings import Datum, row_as_json
from rulec.spec.printer import show_name, show_value
from rulec.support.errors import OptionError
from rulec.support.files import PathLike, write_text
from rulec.support.prose import aligned
from rulec.support.records import Records

RULES_SHOWN, _LABELS_SHOWN = 100, 6
_QUOTED = r'"(?:[^"\\]|\\.)*"|`[^`]*`'
_LABEL = rf'{_QUOTED}|[^\s,{{}}"`]+'


class Rule(NamedTuple):
    """A leaf. What neither the spec's statistics nor the data tell is None."""

    step: str | None
    term: int | None  # from 1, in `sum of` and the like
    leaf: str
    condition: str
    outcome: Datum  # as text if it is a formula, or several outputs
    rows: int | None = None
    share: float | None = None  # of all rows
    rate: float | None = None  # of the event; with no event, of the leaf's own class
    mean: float | None = None
    lift: float | None = None  # the rate or mean, over that of all rows


class Rules(Records[Rule]):
    """`str` gives the table that `rulec rules` prints."""

    def __init__(
        self,
        rules: Iterable[Rule],
        outcome: str = "outcome",
        measure: str = "",
        summary: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(rules)
        self.outcome, self.measure = outcome, measure  # the headings of those columns
        self.summary, self.notes = summary, tuple(notes)

    def columns(self) -> dict[str, Sequence[object]]:
        """Those that say something."""
        return {
            name: cells
            for name, cells in super().columns().items()
            if name == "outcome" or any(cell is not None for cell in cells)
        }

    def as_json(self) -> dict[str, Any]:
        rules = [row_as_json(rule._asdict()) for rule in self]
        return {"measure": self.measure or None, "rules": rules, "notes": list(self.notes)}

    def _cells(self, most: int | None) -> list[list[str]]:
        """The condition comes last, so that a long one moves no other column."""
        filled = self.columns()
        order = ("step", "leaf", "outcome", "rows", "share", "rate", "mean", "lift", "condition")
        names = [name for name in order if name in filled]
        if "mean" in names and all(_is_about(rule.mean, rule.outcome) for rule in self):
            names.remove("outcome")
        show_mean = _alike([rule.mean for rule in self if rule.mean])
        titles = {"outcome": self.outcome, "rate": self.measure, "mean": self.measure}
        table, above = [[titles.get(name, name) for name in names]], ""
        for rule in self[:most]:
            step = show_name(rule.step or "") + (f", term {rule.term}" if rule.term else "")
            cells = {
                "step": step * (step != above),
                "leaf": rule.leaf,
                "outcome": _show_outcome(rule.outcome),
                "rows": "-" if rule.rows is None else f"{rule.rows:,}",
                "share": show_share(rule.share),
                "rate": show_share(rule.rate),
                "mean": show_mean(rule.mean),
                "lift": "-" if rule.lift is None else f"{rule.lift:.2f}",
                "condition": rule.condition if most is None else _abridged(rule.condition),
            }
            table.append([cells[name] for name in names])
            above = step
        return table

    def text(self, most: int | None = RULES_SHOWN) -> str:
        table = self._cells(most)
        outcome = 1 + ("step" in self.columns())
        are_numbers = 2 * sum(type(rule.outcome) in (int, float) for rule in self) > len(self)
        text = aligned(table, range(outcome + (not are_numbers), len(table[0]) - 1))
        if rest := len(self) - len(table) + 1:
            text += f"\nand {rest:,} more; --all lists them"
        return "\n\n".join(filter(None, [self.summary, text, "\n".join(self.notes)]))

    def __repr__(self) -> str:
        return self.text()

    def to_markdown(self) -> str:
        from rulec.formats.tables.writing import as_markdown

        return as_markdown(self._cells(None), [*filter(None, [self.summary]), *self.notes])

    def save(self, path: PathLike) -> None:
        """Write CSV, Excel, Markdown or plain text, by the file's extension."""
        from rulec.data.writing import write_rows
        from rulec.formats.tables.writing import as_csv

        suffix, columns = Path(path).suffix.lower(), self.columns()
        names = [self.measure if name in ("rate", "mean") else name for name in columns]
        rows: list[Any] = list(zip(*columns.values(), strict=True))
        if suffix == ".xlsx":
            write_rows(path, names, rows)
        elif suffix == ".csv":
            write_text(path, as_csv([names, *rows]))
        elif suffix in (".md", ".txt"):
            write_text(path, self.to_markdown() if suffix == ".md" else self.text(None) + "\n")
        else:
            raise OptionError(f"cannot write {path}; use .csv, .xlsx, .md or .txt")


def _abridged(condition: str) -> str:
    def first_labels(found: re.Match[str]) -> str:
        labels = re.findall(_LABEL, found[1] or "")
        if len(labels) <= 2 * _LABELS_SHOWN:
            return found[0]
        return f"{{{', '.join(labels[:_LABELS_SHOWN])} and {len(labels) - _LABELS_SHOWN:,} more}}"

    return re.sub(rf"{_QUOTED}|\{{((?:{_LABEL})(?:, (?:{_LABEL}))*)\}}", first_labels, condition)


def _alike(numbers: Sequence[float]) -> Callable[[float | None], str]:
    """A way to show these with the same decimal places, if they are of much the same size."""
    sizes = [math.floor(math.log10(abs(each))) for each in numbers] or [0]
    if max(sizes) - min(sizes) > 3 or not -5 < min(sizes) < 12:
        return lambda number: show_number(number, 4)
    places = max(0, 3 - max(sizes), 1 - min(sizes))
    while places and all(round(each, places - 1) == round(each, places) for each in numbers):
        places -= 1
    return lambda number: "-" if number is None else f"{number:,.{places}f}"


def _show_outcome(outcome: Datum) -> str:
    is_plain = isinstance(outcome, str) and outcome.isprintable()
    return str(outcome) if is_plain else show_value(outcome)


def _is_about(mean: float | None, outcome: Datum) -> bool:
    """Whether the outcome only repeats the mean."""
    if mean is None or not isinstance(outcome, int | float):
        return False
    return math.isclose(mean, outcome, rel_tol=5e-4)
