"""A finding is evidence. Text, JSON, the editor and the report all show the same one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

from rulec.spec.types import Span

Severity = Literal["error", "warning"]
# A value as data holds it, so a witness can be scored as it stands. None is missing.
Datum = int | float | bool | str | date | None
# What a row of inputs leads to, by step. A tuple is a list.
StepValues = Mapping[str, Datum | tuple[Datum, ...]]


class Mark(NamedTuple):
    span: Span
    label: str = ""


class Edit(NamedTuple):
    span: Span  # empty for an insertion
    text: str


class Fix(NamedTuple):
    """A change to the source that an editor can offer."""

    title: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    severity: Severity
    message: str
    file: str
    marks: tuple[Mark, ...]  # the place at fault first, then the others involved
    region: str | None = None  # a condition in the language
    witness: Mapping[str, Datum] | None = None
    other_witness: Mapping[str, Datum] | None = None  # the second of a `monotone` pair
    notes: tuple[str, ...] = ()
    help: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    involved: tuple[int, ...] = ()  # lines involved, where there are too many to mark
    steps: StepValues | None = None  # of the witness, as far as it has an answer
    other_steps: StepValues | None = None

    @property
    def line(self) -> int:
        return self.marks[0].span.line

    @property
    def column(self) -> int:
        return self.marks[0].span.column

    @property
    def lines(self) -> list[int]:
        return sorted({*self.involved, *(mark.span.line for mark in self.marks)})

    def as_json(self) -> dict[str, Any]:
        plain = ("kind", "severity", "file", "line", "column", "lines", "message", "region")
        shown = {name: getattr(self, name) for name in plain}
        shown["witness"] = None if self.witness is None else row_as_json(self.witness)
        for name in "other_witness", "steps", "other_steps":
            if (row := getattr(self, name)) is not None:
                shown[name] = row_as_json(row)
        return shown | {"notes": list(self.notes), "help": list(self.help)}


def row_as_json(row: StepValues) -> dict[str, Any]:
    return {name: _as_json(value) for name, value in row.items()}


def _as_json(value: Datum | tuple[Datum, ...]) -> Any:
    if isinstance(value, tuple):
        return [_as_json(each) for each in value]
    return value.isoformat() if isinstance(value, date) else value
