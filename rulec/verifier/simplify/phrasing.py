"""The words for a simplified block, and what `check` would doubt about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from rulec.geometry.axes import NumberAxis
from rulec.geometry.cells import meet, runs
from rulec.geometry.hulls import Hulls
from rulec.geometry.lowering import Program, conditions_of
from rulec.geometry.paths import cut_off
from rulec.geometry.regions import Box, Region, covering_boxes, outside, tested_axes
from rulec.geometry.scales import scale_of
from rulec.geometry.search import Search
from rulec.geometry.shrinking import describe_within
from rulec.spec.conditions import (
    And,
    Compare,
    Condition,
    IsMissing,
    Member,
    Not,
    Or,
    Within,
    all_of,
    any_of,
    atoms,
    conjuncts,
)
from rulec.spec.types import Interval, Kind, Value
from rulec.verifier.check.slivers import thin_holes
from rulec.verifier.simplify.outline import Arm

_FEW_ARMS = 32
_LONGEST_TO_UNBLANK = 1_500  # branches; each is compared with all the earlier ones


def length(condition: Condition) -> float:
    """How much there is to read: about one for each comparison, and nearly two for a band."""
    if type(condition) is Compare:
        return 1
    match condition:
        case And(parts) | Or(parts):
            return sum(map(length, parts))
        case Not(And() | Or() | Compare(value=bool()) as part):
            return length(part)
        case Not(part):
            return length(part) + 1e-3
        case Member(values=values):
            return 1 + len(values) / 1e4
    return 1.75 if isinstance(condition, Within) else isinstance(condition, IsMissing)


class Phrasing:
    def __init__(self, program: Program, search: Search) -> None:
        self.program, self.search, self.axes = program, search, program.axes
        # The inputs whose blanks must be spoken of; `else takes blanks` has spoken of them all.
        unsaid = [] if program.spec.catch_all else program.tested
        self.nullable = {number for number in unsaid if self.axes[number].missing}

    def describe(self, region: Region, within: Box) -> Condition:
        """A condition that is right for the inputs in a box."""
        self.search.spend(4 * len(region.box) + 8 * len(region.holes))
        if region.holes:
            region = self.search.restrict(region, within) or region
        return describe_within(region, self.axes, within)

    def condition(self, arm: Arm, within: Box) -> Condition:
        """The author's words, unless ours are shorter."""
        written = arm.written
        if written is None:
            return self._respelled(self.describe(arm.region, within))
        parts = conjuncts(written)
        if len(parts) == len(arm.region.box) and all(type(part) is Compare for part in parts):
            return written
        described = self.describe(arm.region, within)
        # A `not` may let in blanks on the word of an `is missing` that has since been merged away.
        is_plain = not (self.nullable and _negates(written) and self._is_spelled(written))
        if is_plain and length(written) <= length(described):
            return written
        return self._respelled(described)

    def _is_spelled(self, condition: Condition) -> bool:
        return any(atom.name in self._spelled for atom in atoms(condition))

    @cached_property
    def _spelled(self) -> set[str]:
        return spelled([node.condition for node in self.program.spec.nodes])

    @cached_property
    def _named(self) -> dict[str, dict[Value | None, Value | None]]:
        """For each input on a grid, the values that the author cut it at, as they were spelled."""
        grids = Kind.INTEGER, Kind.DECIMAL, Kind.DATE
        named: dict[str, dict[Value | None, Value | None]] = {
            axis.name: {} for axis in self.axes if axis.type.kind in grids
        }
        for condition in conditions_of(self.program.spec) if named else ():
            for atom in atoms(condition):
                if atom.name in named and isinstance(atom, (Compare, Within)):
                    ends = atom.interval[:2] if isinstance(atom, Within) else [atom.value]
                    named[atom.name].update((end, end) for end in ends)
        return named

    def _respelled(self, condition: Condition) -> Condition:
        """`age <= 64` as `age < 65`, if 65 is what the author wrote."""
        if not self._named:
            return condition
        match condition:
            case And(parts) | Or(parts):
                return type(condition)(tuple(map(self._respelled, parts)))
            case Compare(name, ">=", value) if name in self._named:
                value, closed = self._end(name, value, is_low=True)
                return Compare(name, ">=" if closed else ">", value)
            case Compare(name, "<=", value) if name in self._named:
                value, closed = self._end(name, value, is_low=False)
                return Compare(name, "<=" if closed else "<", value)
            case Within(name, Interval(low, high, True, True)) if name in self._named:
                starts, stops = self._end(name, low, True), self._end(name, high, False)
                return Within(name, Interval(starts[0], stops[0], starts[1], stops[1]))
        return condition

    def _end(self, name: str, value: Any, is_low: bool) -> tuple[Any, bool]:
        named = self._named[name]
        if value in named:
            return named[value], True
        scale = scale_of(self.axes[self.program.index[name]].type)
        below, above = scale.around(value)
        neighbour, _ = scale.stop(below) if is_low else scale.start(above)
        return (named[neighbour], False) if neighbour in named else (value, True)

    def conditions(self, arms: Sequence[Arm], ordered: bool, box: Box) -> list[Condition | None]:
        """For each arm of a block that this box enters, its condition; None for an `else`."""
        found: list[Condition | None] = []
        for arm in arms:
            found.append(None if arm.is_else else self.condition(arm, box))
            if ordered:
                box = cut_off(box, arm.region, self.search.full) or box
        return found

    def without_taken_blanks(self, arms: list[Arm], entering: Region) -> list[Arm]:
        """An ordered block with no `or x is missing` where earlier branches take those blanks."""
        if not self.nullable or not 2 < len(arms) <= _LONGEST_TO_UNBLANK:
            return arms
        search, found = self.search, list(arms)
        hulls = Hulls([arm.region for arm in arms], search) if len(arms) > _FEW_ARMS else None
        for at, arm in enumerate(arms[1:], 1):
            box, holes = arm.region
            for axis in sorted(self.nullable & box.keys()):
                present = meet(box[axis], self.axes[axis].present)
                if present and present != box[axis]:
                    blank = box | {axis: self.axes[axis].missing}
                    earlier = hulls.touching(blank, search, before=at) if hulls else range(at)
                    untaken = outside(arms[each].region for each in earlier)
                    reached = search.intersect(entering, Region(blank, holes), untaken)
                    if search.is_empty(reached):
                        box = box | {axis: present}
                        found[at] = arm.taking(Region(box, holes))
        return found

    def silent_blanks(self, arms: Sequence[Arm], ordered: bool, entering: Region) -> set[str]:
        """The inputs whose missing value reaches the `else` with no `is missing` to say so."""
        if not (self.nullable and arms[-1].is_else):
            return set()
        open_axes = [
            number
            for number in self.nullable & set().union(*(tested_axes(arm.region) for arm in arms))
            if meet(entering.box.get(number, self.axes[number].all), self.axes[number].missing)
        ]
        if not open_axes:
            return set()
        written = [each for each in self.conditions(arms, ordered, entering.box) if each]
        unspelled = {atom.name for each in written for atom in atoms(each)} - spelled(written)
        left = self.search.intersect(entering, outside(arm.region for arm in arms[:-1]))
        return {
            axis.name
            for number in open_axes
            if (axis := self.axes[number]).name in unspelled
            and not self.search.is_empty(
                self.search.intersect(left, Region({number: axis.missing}))
            )
        }

    def slivers(self, arms: Sequence[Arm], entering: Region) -> set[tuple[int, int]]:
        """Where thin holes start that the `else` takes from between two bands."""
        if len(arms) < 3 or not arms[-1].is_else:
            return set()
        bands: dict[int, set[tuple[int, int]]] = {}
        for box in (box for arm in arms for box in covering_boxes(arm.region)):
            for number, cells in box.items():
                bands.setdefault(number, set()).update(runs(cells))
        taken, search = tuple(arm.region for arm in arms[:-1]), self.search
        return {
            (number, start)
            for number, found in bands.items()
            if isinstance(axis := self.axes[number], NumberAxis) and axis.type.is_number
            for start, stop, _ in thin_holes(axis, found)
            if not search.is_empty(
                search.intersect(entering, Region({number: (start, stop)}, taken))
            )
        }


def spelled(conditions: Sequence[Condition | None]) -> set[str]:
    """The inputs of which these ask whether they are missing."""
    found = (atom for each in conditions if each for atom in atoms(each))
    return {atom.name for atom in found if isinstance(atom, IsMissing)}


def spell_out(condition: Condition, names: set[str]) -> Condition:
    """Say `x is not missing` before the first comparison of each name, and strike the name off."""
    if isinstance(condition, And):
        return all_of([spell_out(part, names) for part in condition.parts])
    if isinstance(condition, Or):
        return any_of([spell_out(part, names) for part in condition.parts])
    if isinstance(condition, Not):
        return replace(condition, part=spell_out(condition.part, names))
    if isinstance(condition, (Compare, Within, Member)) and condition.name in names:
        names.remove(condition.name)
        return And((IsMissing(condition.name, negated=True), condition))
    return condition


def _negates(condition: Condition) -> bool:
    if isinstance(condition, (And, Or)):
        return any(map(_negates, condition.parts))
    return isinstance(condition, Not)
