"""What `diff` finds where a spec has steps, as objects, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulec.spec.diagnostics import show_steps
from rulec.spec.findings import Datum, StepValues, row_as_json
from rulec.spec.printer import show_assignments, show_name
from rulec.support import hooks
from rulec.support.prose import counted, listed
from rulec.verifier.changes import NoAnswer
from rulec.verifier.steps.extremes import Extreme

_SHOWN_CHANGES = 20
Outputs = StepValues | NoAnswer


@dataclass(frozen=True, repr=False)
class StepChange:
    """An edit that changes the answer for some input, and such an input."""

    step: str  # or the input whose type was edited; empty for `assume`
    witness: dict[str, Datum]
    old: Outputs
    new: Outputs
    old_steps: StepValues
    new_steps: StepValues
    old_lines: tuple[int, ...]  # of the outcomes that the witness gets in this step
    new_lines: tuple[int, ...]
    together_with: tuple[str, ...] = ()  # other edits, if this one changes no answer by itself

    def __repr__(self) -> str:
        return f"<StepChange: {self.step or 'assume'}>"

    def as_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"step": self.step, "witness": row_as_json(self.witness)}
        for side, outputs, steps, lines in self._sides():
            refusal = outputs if isinstance(outputs, NoAnswer) else None
            shown[side] = None if isinstance(outputs, NoAnswer) else row_as_json(outputs)
            shown[f"{side}_no_answer"] = refusal and refusal.name.lower()
            shown[f"{side}_steps"] = row_as_json(steps)
            shown[f"{side}_lines"] = list(lines)
        return shown | {"together_with": list(self.together_with)}

    def _sides(self) -> list[tuple[str, Outputs, StepValues, tuple[int, ...]]]:
        return [
            ("old", self.old, self.old_steps, self.old_lines),
            ("new", self.new, self.new_steps, self.new_lines),
        ]

    def effects(self) -> Iterator[tuple[str, str]]:
        """For `old` and `new`, the values of the steps that differ, or why there is no answer."""
        old, new = self.old_steps, self.new_steps
        both_answer = not any(isinstance(each, NoAnswer) for each in (self.old, self.new))
        for side, outputs, steps, _ in self._sides():
            if isinstance(outputs, NoAnswer):
                yield side, str(outputs)
                continue
            moved = {
                name: value
                for name, value in steps.items()
                if (old[name] != new[name] if name in old and name in new else name in outputs)
            }
            yield side, show_steps(moved if both_answer else outputs) or "no such output"

    def __str__(self) -> str:
        places = [
            f"{side} line{'s' * (len(lines) > 1)} {listed(lines)}"
            for side, _, _, lines in self._sides()
            if lines
        ]
        title = f"in {show_name(self.step) if self.step else '`assume`'}"
        lines = [title + f" ({', '.join(places)})" * bool(places)]
        lines += [f"  e.g.  {show_assignments(self.witness.items())}"] * bool(self.witness)
        for side, shown in self.effects():
            lines.append(f"  {side}:  " + shown.replace("\n", "\n" + " " * 8))
        if self.together_with:
            others = listed([*map(show_name, self.together_with)])
            lines.append(f"  note: this input is also affected by the edit to {others}")
        return "\n".join(lines)


class Move(NamedTuple):
    """New less old, where both give a number. None if it never moves that way."""

    rise: Extreme | None
    fall: Extreme | None  # its value is negative


@dataclass(frozen=True, repr=False)
class StepDiff:
    """One change for each edit that matters; an input is shown for each, not a region."""

    changes: tuple[StepChange, ...]
    moves: dict[str, Move]  # for each numeric output that moves
    notes: tuple[str, ...]

    @property
    def same(self) -> bool:
        return not self.changes

    def as_json(self) -> dict[str, Any]:
        return {
            "same": self.same,
            "changes": [change.as_json() for change in self.changes],
            "moves": {
                name: {way: end and end.as_json() for way, end in move._asdict().items()}
                for name, move in self.moves.items()
            },
            "notes": list(self.notes),
        }

    def describe(self, show_all: bool = False) -> str:
        shown = self.changes if show_all else self.changes[:_SHOWN_CHANGES]
        summary = counted(len(self.changes), "change") if shown else "same outcome for every input"
        if len(shown) < len(self.changes):
            summary += f"; {len(self.changes) - len(shown):,} not shown (--all shows them)"
        end = "\n".join([summary, *(f"note: {note}" for note in self.notes)])
        return "\n\n".join(filter(None, [*map(str, shown), "\n".join(self._moves()), end]))

    def _moves(self) -> Iterator[str]:
        for name, move in self.moves.items():
            for way, end in move._asdict().items():
                yield f"largest {way} in {show_name(name)}: {end.words if end else 'none'}"
                if end and end.witness:
                    yield f"  e.g.  {show_assignments(end.witness.items())}"

    def __str__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return hooks.html(self)

    def __repr__(self) -> str:
        return f"<Diff: {'same' if self.same else counted(len(self.changes), 'change')}>"
