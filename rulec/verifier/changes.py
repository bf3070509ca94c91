"""What `diff` finds, as objects, as text and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.cells import join
from rulec.geometry.describing import describe_box
from rulec.geometry.lowering import Program
from rulec.geometry.regions import Region
from rulec.spec.conditions import Condition, atoms
from rulec.spec.findings import Datum, row_as_json
from rulec.spec.printer import show_assignments, show_condition, show_value
from rulec.support import hooks
from rulec.support.prose import counted, listed

_SHOWN_CHANGES = 20
_SHOWN_INPUTS = 6
_SHOWN_BANDS = 3
_SHOWN_CHARACTERS = 600  # of a region


class NoAnswer(Enum):
    """Why a spec refuses an input. This is not `-> missing`, which is the outcome None."""

    TYPE = "outside its types"
    ASSUME = "ruled out by assume"
    GAP = "a gap"
    OVERLAP = "an overlap"
    UNDEFINED = "a formula has no value"
    RANGE = "a step leaves its type"

    def __str__(self) -> str:
        return f"no answer ({self.value})"


# A dict holds several outputs, by name.
Outcome = Datum | dict[str, Datum] | NoAnswer
Shares = Mapping[Datum, float]


class Details(NamedTuple):
    condition: Condition
    region: str
    witness: dict[str, Datum]


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """Every input in `region` has the outcome `old` in one spec and `new` in the other."""

    old: Outcome
    new: Outcome
    old_lines: tuple[int, ...]  # of the leaves or, with no answer, of the cause
    new_lines: tuple[int, ...]
    cells: Region | None  # over the Diff's axes; None if it is off their grid
    # A moved cut can make thousands of changes, and most are only ever counted.
    work_out: Callable[[], Details]
    old_shares: Shares | None = None  # class shares, where they were compared
    new_shares: Shares | None = None
    note: str = ""
    off_grid: str = ""  # the input whose values off the grid this change stands for
    work_out_sample: Callable[[], Details] | None = None  # a part of a region that is very long

    @cached_property
    def _details(self) -> Details:
        return self.work_out()

    @cached_property
    def _sample(self) -> Details:
        return self.work_out_sample() if self.work_out_sample else self._details

    @property
    def region(self) -> str:
        """A condition in the language."""
        return self._details.region

    @property
    def condition(self) -> Condition:
        return self._details.condition

    @property
    def witness(self) -> dict[str, Datum]:
        """An input in the region, with a value for every input that either spec tests."""
        return self._sample.witness

    def __repr__(self) -> str:
        return f"<Change: {show_result(self.old)} to {show_result(self.new)} where {self.region}>"

    def as_json(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"region": self.region, "witness": row_as_json(self.witness)}
        for side, outcome, lines, shares in self._sides():
            refused = isinstance(outcome, NoAnswer)
            shown[side] = None if isinstance(outcome, NoAnswer) else _outcome_as_json(outcome)
            shown[f"{side}_no_answer"] = NoAnswer(outcome).name.lower() if refused else None
            shown[f"{side}_lines"] = list(lines)
            if shares is not None:
                shown[f"{side}_shares"] = {
                    label if isinstance(label, str) else show_value(label): share
                    for label, share in shares.items()
                }
        return shown | ({"note": self.note} if self.note else {})

    def _sides(self) -> list[tuple[str, Outcome, tuple[int, ...], Shares | None]]:
        return [
            ("old", self.old, self.old_lines, self.old_shares),
            ("new", self.new, self.new_lines, self.new_shares),
        ]

    def _heading(self, whole: bool) -> str:
        region = self.region if whole else self._sample.region
        if not whole and len(region) > _SHOWN_CHARACTERS:
            region = region[:_SHOWN_CHARACTERS].rpartition(" and ")[0] + " ..."
        elif whole or not self.work_out_sample:
            return "everywhere" if region == "true" else f"where {region}"
        elsewhere = ", and in many other places" if self.work_out_sample else ""
        return f"where {region}{elsewhere} (--all shows the rest)"

    def describe(
        self, files: Sequence[str] = ("", ""), rows: int | None = None, whole: bool = True
    ) -> str:
        outcomes = [
            show_result(outcome) + (f" [{_show_shares(shares)}]" if shares else "")
            for _, outcome, _, shares in self._sides()
        ]
        width = min(max(map(len, outcomes)), 40)
        lines = [self._heading(whole)]
        for (side, _, numbers, _), outcome, file in zip(
            self._sides(), outcomes, files, strict=True
        ):
            place = f"line{'s' * (len(numbers) > 1)} {listed(numbers)}" if numbers else ""
            source = ", ".join(filter(None, [file, place]))
            lines.append(f"  {side}:  {outcome:{width}}   {source}".rstrip())
        example = list(self.witness.items())
        if (
            len(example) > _SHOWN_INPUTS
        ):  # the inputs that the region leaves free make no difference
            named = {atom.name for atom in atoms(self._sample.condition)}
            example = [pair for pair in example if pair[0] in named]
        if example:
            lines.append(f"  e.g.  {show_assignments(example)}")
        if rows is not None:
            lines.append(f"  rows: {rows:,}")
        if self.note:
            lines.append(f"  note: {self.note}")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.describe()


@dataclass(frozen=True, repr=False)
class Diff:
    """The changes are disjoint, and outside them the two specs agree."""

    changes: tuple[Change, ...]
    notes: tuple[str, ...]
    programs: tuple[Program, Program]  # the old and the new, over the same axes
    compare_shares: Callable[[], bool] = bool

    @cached_property
    def shares_moved(self) -> bool:
        """Whether no outcome changes and yet some input gets other class shares."""
        return self.same and self.compare_shares()

    @property
    def verdict(self) -> str:
        if not self.same:
            return counted(len(self.changes), "change")
        moved = ", but class shares moved (--proba shows where)"
        return "same outcome for every input" + moved * self.shares_moved

    @property
    def same(self) -> bool:
        return not self.changes

    @property
    def axes(self) -> Sequence[Axis]:
        return self.programs[0].axes

    @cached_property
    def extent(self) -> str:
        """The tightest box around all the changes, as a condition."""
        if not self.changes:
            return "false"
        boxes = [change.cells.box if change.cells else {} for change in self.changes]
        around = {
            axis: join({box[axis] for box in boxes})
            for axis in boxes[0]
            if all(axis in box for box in boxes)
        }
        for axis, cells in around.items():
            if len(cells) > 2 * _SHOWN_BANDS and isinstance(self.axes[axis], NumberAxis):
                around[axis] = cells[0], cells[-1]
        return show_condition(describe_box(around, self.axes), {axis.name for axis in self.axes})

    def as_json(self) -> dict[str, Any]:
        changes = [change.as_json() for change in self.changes]
        return {
            "same": self.same,
            "shares_moved": self.shares_moved,
            "changes": changes,
            "notes": list(self.notes),
        }

    def describe(self, rows: Sequence[int] | None = None, show_all: bool = False) -> str:
        """The report. Given the `rows` in each change, those with most come first."""
        sources = [program.spec.source for program in self.programs]
        files = [
            "" if source is None or source.file == "<text>" else source.file for source in sources
        ]
        order = sorted(range(len(self.changes)), key=lambda at: -rows[at] if rows else 0)
        shown = order if show_all else order[:_SHOWN_CHANGES]
        parts = [
            self.changes[at].describe(files, rows[at] if rows else None, show_all) for at in shown
        ]
        summary = self.verdict
        if len(order) > 1 and self.extent != "true":
            summary += f", all where {self.extent}"
        if len(parts) < len(order):
            summary += f"; {len(order) - len(parts):,} not shown (--all shows them)"
        return "\n\n".join([*parts, "\n".join([summary, *(f"note: {n}" for n in self.notes)])])

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        same = "same outcomes, but class shares moved" if self.shares_moved else "same"
        return f"<Diff: {same if self.same else self.verdict}>"

    def _repr_html_(self) -> str:
        return hooks.html(self)


def show_result(outcome: Outcome) -> str:
    """A change's `old` or `new`, in words."""
    if isinstance(outcome, NoAnswer):
        return str(outcome)
    return show_assignments(outcome.items()) if isinstance(outcome, dict) else show_value(outcome)


def _show_shares(shares: Shares) -> str:
    return ", ".join(f"{show_value(label)}: {share:.4g}" for label, share in shares.items())


def _outcome_as_json(outcome: Datum | dict[str, Datum]) -> Any:
    if isinstance(outcome, dict):
        return row_as_json(outcome)
    return outcome.isoformat() if isinstance(outcome, date) else outcome
