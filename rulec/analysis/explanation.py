"""What `explain` finds, as objects, text and JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rulec.spec.findings import Datum, row_as_json
from rulec.spec.printer import show_assignments, show_name, show_value
from rulec.support.prose import aligned, listed

Outcome = Datum | dict[str, Datum]  # a dict holds several outputs
_SHOWN = 12


class Step(NamedTuple):
    """A branch that the row takes or, ahead of an `elif` or `else`, one that it passes by."""

    line: int
    depth: int
    branch: str
    taken: bool
    values: dict[str, Datum]  # of the inputs that the branch tests


class Alternative(NamedTuple):
    """The nearest change in one input that gives another outcome."""

    input: str
    value: Datum
    condition: str  # all the values from there on that lead to the same leaf
    outcome: Outcome
    leaf: str
    line: int


class Possibility(NamedTuple):
    """A leaf that the inputs left out may yet lead to."""

    outcome: Outcome
    leaf: str
    line: int
    condition: str


def _show(outcome: Outcome) -> str:
    return show_assignments(outcome.items()) if isinstance(outcome, dict) else show_value(outcome)


def _when(condition: str) -> str:
    return "" if condition == "true" else f"if {condition}"


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, (Step, Alternative, Possibility)):
        value = value._asdict()
    if isinstance(value, dict):
        return row_as_json({key: _as_json(each) for key, each in value.items()})
    return value


def _table(title: str, rows: Sequence[Sequence[str]]) -> str:
    more = [f"  and {len(rows) - _SHOWN:,} more; --json lists them"] * (len(rows) > _SHOWN)
    return "\n".join([title, aligned([["", *row] for row in rows[:_SHOWN]]), *more])


@dataclass(frozen=True, repr=False)
class Explanation:
    """A whole row has a `leaf`, `region`, `path` and `nearest`; part of one has `possible`."""

    inputs: dict[str, Datum]  # as the spec reads them
    outcomes: list[Outcome]  # all that are possible
    leaf: str | None = None
    line: int | None = None
    region: str | None = None
    statistics: str = ""
    path: list[Step] = field(default_factory=list)
    nearest: list[Alternative] = field(default_factory=list)
    possible: list[Possibility] = field(default_factory=list)
    needed: list[str] = field(default_factory=list)  # the inputs that would settle it
    unanswered: list[str] = field(default_factory=list)  # conditions in a gap or an overlap

    @property
    def settled(self) -> bool:
        return len(self.outcomes) == 1 and not self.unanswered

    @property
    def outcome(self) -> Outcome:
        """None unless it is `settled`."""
        return self.outcomes[0] if self.settled else None

    def as_json(self) -> dict[str, Any]:
        shown = {"settled": self.settled, "outcome": self.outcome, **vars(self)}
        return dict(_as_json(shown))

    def __repr__(self) -> str:
        return "\n\n".join(self._in_part() if self.leaf is None else self._in_whole())

    def _in_whole(self) -> list[str]:
        found = f"{_show(self.outcome)}: leaf {self.leaf}, line {self.line} {self.statistics}"
        steps = [
            [
                f"{step.line} |",
                "  " * min(step.depth, 20) + step.branch,
                "yes" if step.taken else "no",
                show_assignments(step.values.items()),
            ]
            for step in self.path
        ]
        changes = [
            [each.condition, f"-> {_show(each.outcome)}", f"{each.leaf}, line {each.line}"]
            for each in self.nearest
        ]
        parts = [found.rstrip(), aligned(steps, [0]), f"region: {self.region}"]
        if not changes:
            return [*parts, "no change in a single input gives another outcome"]
        return [*parts, _table("the nearest other outcome, changing one input:", changes)]

    def _in_part(self) -> list[str]:
        shown = [_show(each) for each in self.outcomes] + ["no answer"] * bool(self.unanswered)
        if self.settled:
            parts = [f"{shown[0]}, whatever the other inputs are"]
        else:
            needed = listed([show_name(name) for name in self.needed], _SHOWN)
            parts = [f"still possible: {listed(shown, _SHOWN, 'or')}"]
            parts[0] += f"\nto settle it, give {needed}" * bool(needed)
        rows = [
            [f"-> {_show(each.outcome)}", f"{each.leaf}, line {each.line}", _when(each.condition)]
            for each in self.possible
        ] + [["no answer", "", _when(condition)] for condition in self.unanswered]
        return [*parts, _table("within reach:", rows)]
