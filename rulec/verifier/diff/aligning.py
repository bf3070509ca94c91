"""Put two specs on the same axes, even where they give an input different types.

The space compared is, for each input, the union of its two types. Each spec's *domain* is the part
of it that the spec accepts: all of an input that it never tests, and its own type for the rest.

Unlike numbers meet on raw data, where `x <= 4` on an `integer rounded` is `x < 4.5`. If a spec
refuses what is off its grid, they meet on that grid instead. No condition can say "not a whole
number", so such inputs are listed in `off_grid`, to be reported apart.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rulec.geometry.axes import Axis, LabelAxis, NumberAxis, make_axes
from rulec.geometry.cells import Cells, join, members, minus, runs
from rulec.geometry.lowering import Program, lower
from rulec.geometry.regions import Box, Region
from rulec.spec.conditions import Atom, Compare, Condition, Member, Within, atoms
from rulec.spec.model import Decision
from rulec.spec.printer import show_name, show_type
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import OptionError


class Alignment:
    """`programs` and `domains` are the old spec's, then the new one's."""

    def __init__(self, old: Decision, new: Decision) -> None:
        specs = old, new
        declared = [{each.name: each.type for each in spec.inputs} for spec in specs]
        names = declared[0] | declared[1]
        unlike = {name for name, type in declared[0].items() if type != names[name]}
        tested = [_tested_names(spec) if unlike else set() for spec in specs]
        conditions = [condition for spec in specs for condition in _conditions(spec)]
        # By name: the spec whose grid the axis has, while the other answers values off it.
        self.off_grid: dict[str, int] = {}
        for name in unlike:
            types = [each[name] for each in declared]
            names[name] = self._common_type(name, types, [name in each for each in tested])
            for spec, type, tests in zip(specs, types, tested, strict=True):
                if name in tests and _needs_own_axis(type, names[name]):
                    conditions += _edges(_own_axis(spec, name))
                elif extent := _extent(name, type, names[name]):
                    conditions.append(extent)
        self.axes = make_axes([Variable(*pair) for pair in names.items()], conditions)

        views = [list(self.axes), list(self.axes)]
        accepted: list[Box] = [{}, {}]
        for number, axis in enumerate(self.axes):
            if axis.name not in unlike:
                continue
            typed = []
            for side, spec in enumerate(specs):
                type = declared[side][axis.name]
                if axis.name in tested[side] and _needs_own_axis(type, axis.type):
                    own = _own_axis(spec, axis.name)
                    view = views[side][number] = _View(own, axis)
                    typed.append(view.translate(own.all))
                else:
                    typed.append(_cells_of_type(type, axis))
            for side in 0, 1:
                cells = typed[side] if axis.name in tested[side] else join(typed)
                if cells != axis.all:
                    accepted[side][number] = cells
        self.programs = Program(old, views[0]), Program(new, views[1])
        for program in self.programs:
            program.axes = self.axes  # a view is only for reading conditions
        search = self.programs[0].search()
        self.typed = [Region(box) if all(box.values()) else None for box in accepted]
        self.domains = [
            search.intersect(typed, program.assumed)
            for typed, program in zip(self.typed, self.programs, strict=True)
        ]

    def _common_type(self, name: str, types: Sequence[Type], tested: Sequence[bool]) -> Type:
        first, second = types
        if all(tested):
            refuse_unlike(name, first, second)
        if first.family != second.family:
            return first if tested[0] else second
        if shared := shared_type(first, second):
            return shared
        missing = first.missing or second.missing
        strict = [side for side in (0, 1) if tested[side] and is_strict_grid(types[side])]
        if not strict:
            return Type(Kind.REAL, missing=missing)
        side = min(strict, key=lambda side: types[side].places)
        other = types[1 - side]
        if not is_strict_grid(other) or other.places > types[side].places:
            self.off_grid[name] = side
        return replace(types[side], bounds=None, missing=missing)


def refuse_unlike(name: str, old: Type, new: Type) -> None:
    if old.family != new.family:
        raise OptionError(
            f"cannot compare these specs: {show_name(name)} is {show_type(old)} in the "
            f"old one and {show_type(new)} in the new; declare it alike in both"
        )


def shared_type(first: Type, second: Type) -> Type | None:
    """The union of two types of one family; None for numbers that are not on the same scale."""
    missing = first.missing or second.missing
    if first.is_label:
        if replace(first, missing=missing) == replace(second, missing=missing):
            return replace(first, missing=missing)
        if Kind.CATEGORY in (first.kind, second.kind):
            return Type(Kind.CATEGORY, missing=missing)
        labels = tuple(dict.fromkeys(first.labels + second.labels))
        return Type(Kind.LABELS, labels=labels, missing=missing)
    if _scale(first) == _scale(second):
        return replace(first, bounds=_hull(first.bounds, second.bounds), missing=missing)
    return None


class _View(Axis):
    """A shared axis, with comparisons read as one spec's own type reads them."""

    def __init__(self, own: Axis, shared: Axis) -> None:
        super().__init__(Variable(shared.name, shared.type), shared.size)
        self._own, self._shared = own, shared
        if isinstance(own, LabelAxis):
            self._named = shared.cells(Member(own.name, own.labels))

    def _cell_of_present(self, value: Value) -> int | None:
        return self._shared.cell_of(value)

    def cells(self, atom: Atom) -> Cells:
        return self.translate(self._own.cells(atom))

    def translate(self, cells: Cells) -> Cells:
        """From the spec's own cells to the shared ones."""
        own, shared = self._own, self._shared
        present = minus(cells, own.missing)
        found = [shared.missing] if present != cells else []
        if isinstance(own, NumberAxis):
            for start, stop in runs(present):
                found.append(minus(self._above(own, start), self._above(own, stop)))
        elif isinstance(own, LabelAxis):
            for cell in members(present):
                if cell == own.other:
                    found.append(minus(shared.present, self._named))
                else:
                    found.append(shared.cells(Compare(own.name, "=", own.labels[cell])))
        return join(found)

    def _above(self, own: NumberAxis, edge: int) -> Cells:
        if (cut := own.cut(edge)) is None:
            return () if edge else self.present
        return self._shared.cells(Compare(own.name, ">" if cut.inclusive else ">=", cut.value))


def _conditions(spec: Decision) -> Iterator[Condition]:
    yield from (node.condition for node in spec.nodes if node.condition is not None)
    yield from (each.condition for each in spec.assumptions)


def _tested_names(spec: Decision) -> set[str]:
    return {atom.name for condition in _conditions(spec) for atom in atoms(condition)}


def _own_axis(spec: Decision, name: str) -> Axis:
    program = lower(spec)
    return program.axes[program.index[name]]


def _needs_own_axis(type: Type, shared: Type) -> bool:
    return type.is_label or _scale(type) != _scale(shared)


def _edges(axis: Axis) -> list[Condition]:
    """Conditions that cut a shared axis wherever this one is cut."""
    if isinstance(axis, LabelAxis):
        return [Member(axis.name, axis.labels)]
    assert isinstance(axis, NumberAxis)
    cuts = (axis.cut(edge) for edge in range(axis.size + 1))
    return [Compare(axis.name, "<", cut.value) for cut in cuts if cut]


def _extent(name: str, type: Type, shared: Type) -> Atom | None:
    """The present values of a type, unless they are all of the shared type's."""
    if type.family != shared.family:
        return None
    if type.is_closed:
        return Member(name, type.labels)
    return Within(name, type.bounds) if type.bounds else None


def _cells_of_type(type: Type, axis: Axis) -> Cells:
    extent = _extent(axis.name, type, axis.type)
    return join([axis.cells(extent) if extent else axis.present, axis.missing * type.missing])


def _scale(type: Type) -> tuple[object, ...]:
    return Kind.DECIMAL if type.kind is Kind.INTEGER else type.kind, type.places, type.rounding


def is_strict_grid(type: Type) -> bool:
    return type.kind in (Kind.INTEGER, Kind.DECIMAL) and type.rounding is None


def _hull(first: Interval | None, second: Interval | None) -> Interval | None:
    if first is None or second is None:
        return None
    lows: list[Any] = [(each.low, not each.low_closed) for each in (first, second)]
    highs: list[Any] = [(each.high, each.high_closed) for each in (first, second)]
    low, low_open = (None, True) if None in (first.low, second.low) else min(lows)
    high, high_closed = (None, False) if None in (first.high, second.high) else max(highs)
    return Interval(low, high, not low_open, high_closed)
