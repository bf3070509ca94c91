"""What `explain` finds, as objects, text and JSON."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any, NamedTuple

from rulec.spec.findings import Datum, row_as_json
from rulec.spec.printer import show_assignments, show_name, show_value
from rulec.support.prose import aligned, listed

Outcome = Datum | dict[str, Datum]  # a dict holds several outputs
_SHOWN, _TERMS_SHOWN, _STEPS_SHOWN, _REASONS_SHOWN = 12, 5, 80, 4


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


class Term(NamedTuple):
    """What one term gives to a sum, a list or the like."""

    name: str  # the formula, or what the term tests
    value: Datum
    line: int
    branch: str


class StepValue(NamedTuple):
    name: str
    value: Datum | list[Datum]
    shown: str  # marked `…` if its decimals do not end
    line: int  # of the leaf, if the step is a block
    branch: str  # those taken, or the formula
    terms: list[Term]


class Reason(NamedTuple):
    """A term of a score that gave less than the most that it can."""

    score: str
    term: str
    line: int
    branch: str
    points: float
    best: float
    lost: float


class Open(NamedTuple):
    """An output that part of a row does not settle."""

    name: str
    words: str
    values: list[Datum]  # the labels that it can be, or hold
    least: Datum = None
    greatest: Datum = None


def show_briefly(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(show_briefly, value))}]"
    if isinstance(value, float) and len(repr(value)) > 16:
        return f"{show_value(float(f'{value:.6g}'))}…"
    return show_value(value)


def _show(outcome: Outcome) -> str:
    return show_assignments(outcome.items()) if isinstance(outcome, dict) else show_value(outcome)


def _show_computed(outcome: Outcome) -> str:
    if not isinstance(outcome, dict):
        return show_briefly(outcome)
    return ", ".join(f"{show_name(name)} = {show_briefly(it)}" for name, it in outcome.items())


def _is_plain(term: Term, names: set[str]) -> bool:
    return term.name in names or term.name.lstrip("-") == show_briefly(term.value).lstrip("-")


def _when(condition: str) -> str:
    return "" if condition == "true" else f"if {condition}"


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, Step | Alternative | Possibility | StepValue | Term | Reason | Open):
        value = value._asdict()
    if isinstance(value, dict):
        return row_as_json({key: _as_json(each) for key, each in value.items()})
    return None if value in (math.inf, -math.inf) else row_as_json({"": value})[""]


def _table(title: str, rows: Sequence[Sequence[str]], most: int = _SHOWN) -> str:
    more = [f"  and {len(rows) - most:,} more; --json lists them"] * (len(rows) > most)
    return "\n".join([title, aligned([["", *row] for row in rows[:most]]), *more])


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
    # The rest are for a spec with steps, which has no `region`, `path` or `possible`.
    steps: list[StepValue] = field(default_factory=list)  # those that the row settles
    reasons: list[Reason] = field(default_factory=list)
    open: list[Open] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def settled(self) -> bool:
        return len(self.outcomes) == 1 and not self.unanswered and not self.open

    @property
    def outcome(self) -> Outcome:
        """None unless it is `settled`."""
        return self.outcomes[0] if self.settled else None

    def as_json(self) -> dict[str, Any]:
        shown = {"settled": self.settled, "outcome": self.outcome, **vars(self)}
        if not (self.steps or self.open):
            del shown["steps"], shown["reasons"], shown["open"], shown["notes"]
        return dict(_as_json(shown))

    def __repr__(self) -> str:
        if self.steps or self.open:
            parts = self._steps_in_part() if self.leaf is None else self._steps_in_whole()
        else:
            parts = self._in_part() if self.leaf is None else self._in_whole()
        return "\n\n".join([*parts, *(f"note: {note}" for note in self.notes)])

    def _steps_in_whole(self) -> list[str]:
        parts = [_show_computed(self.outcome), self._step_table()]
        for score in dict.fromkeys(each.score for each in self.reasons):
            rows = [
                [it.term, f"{show_briefly(it.lost)} below its highest", it.branch]
                for it in self.reasons
                if it.score == score
            ]
            parts.append(_table(f"what holds {show_name(score)} down most:", rows, _REASONS_SHOWN))
        changes = [
            [each.condition, f"-> {_show_computed(each.outcome)}", f"line {each.line}"]
            for each in self.nearest
        ]
        if changes:
            parts.append(_table("the nearest other outcome, changing one input:", changes))
        return parts

    def _step_table(self) -> str:
        rows, names = [], {*map(show_name, [*self.inputs, *(it.name for it in self.steps)])}
        for step in self.steps:
            how = shorten(step.branch, 70, placeholder=" …") if step.terms else step.branch
            rows.append([f"{step.line} |", f"{show_name(step.name)} = {step.shown}", how])
            # In `a + b + 5`, the values of inputs, steps and constants are in sight already.
            is_news = any(it.branch or not _is_plain(it, names) for it in step.terms)
            terms = [it._replace(branch=it.branch or it.name) for it in step.terms if is_news]
            rest = []
            if len(terms) > _SHOWN and all(isinstance(it.value, int | float) for it in terms):
                terms = sorted(terms, key=lambda it: -abs(it.value))  # type: ignore[arg-type]
                terms, rest = terms[:_TERMS_SHOWN], terms[_TERMS_SHOWN:]
            rows += [[f"{it.line} |", f"  {show_briefly(it.value)}", it.branch] for it in terms]
            if rest:
                total = math.fsum(it.value for it in rest) if step.branch == "sum of" else None  # type: ignore[misc]
                shown = "" if total is None else f"  {total:.6g}"
                rows.append(["|", shown, f"{len(rest):,} smaller terms; --json lists them"])
        if (hidden := len(rows) - _STEPS_SHOWN) > 0:
            half = _STEPS_SHOWN // 2
            rows[half:-half] = [["|", f"{hidden:,} more lines", "--json lists them"]]
        return aligned(rows, [0])

    def _steps_in_part(self) -> list[str]:
        parts = []
        if self.settled:
            parts.append(f"{_show_computed(self.outcome)}, whatever the other inputs are")
        rows = [[show_name(each.name), each.words] for each in self.open]
        rows += [["no answer", f"for {each}"] for each in self.unanswered]
        if rows:
            needed = listed([show_name(name) for name in self.needed], _SHOWN)
            parts.append(f"{_table('still possible:', rows)}\nto settle it, give {needed}")
        return [*parts, f"settled:\n{self._step_table()}"] if self.steps else parts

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
