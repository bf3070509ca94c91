"""Prove that two specs give the same outcome for every input, or say where they do not.

`aligning` puts both on the same axes and `pairing` walks them together. Here the pieces that it
finds are grouped by their old and new outcome, and merged into a few regions.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple, overload

from rulec.geometry.cells import meet, runs
from rulec.geometry.describing import describe_box
from rulec.geometry.lowering import Program, lower
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside
from rulec.geometry.search import Search
from rulec.geometry.shrinking import describe_within
from rulec.geometry.witnesses import Witnesses, as_datum, pick_value
from rulec.language.locating import located
from rulec.spec.conditions import Compare, all_of
from rulec.spec.findings import Datum
from rulec.spec.model import Decision, Leaf, Spec, decision_of, require_spec
from rulec.spec.printer import show_condition, show_name, show_type
from rulec.spec.steps import Policy
from rulec.spec.types import Kind, Value
from rulec.support.collector import paused
from rulec.support.errors import OptionError
from rulec.support.prose import listed
from rulec.verifier.changes import Change, Details, Diff, NoAnswer, Outcome
from rulec.verifier.diff.aligning import Alignment
from rulec.verifier.diff.pairing import pair_up
from rulec.verifier.diff.pieces import Piece, few_regions
from rulec.verifier.diff.sides import TOP, Position, Side

if TYPE_CHECKING:
    from rulec.verifier.step_changes import StepDiff

_Tagged = tuple[type, Value | None]  # to Python, true equals 1


class _Result(NamedTuple):
    """What is compared of a leaf."""

    values: tuple[tuple[str, _Tagged], ...]  # by output name; a lone output's name is left blank
    shares: frozenset[tuple[_Tagged, Fraction]] | None


@overload
def diff(
    old: Decision,
    new: Decision,
    *,
    tolerance: float = 0,
    proba: bool = False,
    max_steps: int | None = None,
) -> Diff: ...
@overload
def diff(
    old: Spec, new: Spec, *, tolerance: float = 0, proba: bool = False, max_steps: int | None = None
) -> Diff | StepDiff: ...
def diff(
    old: Spec,
    new: Spec,
    *,
    tolerance: float = 0,
    proba: bool = False,
    max_steps: int | None = None,
) -> Diff | StepDiff:
    """Where two specs give different outcomes, or only one of them gives any.

    Numbers that moved by no more than `tolerance` count as the same. With `proba`, the leaves'
    class shares are compared too; without it, `shares_moved` tells if only they differ.
    Past the work limit it raises `UndecidedError`.
    """
    is_number = isinstance(tolerance, Real | Decimal) and not isinstance(tolerance, bool)
    if not is_number or not 0 <= float(tolerance) < float("inf"):
        raise OptionError(f"tolerance must be a number, zero or more, not {tolerance!r}")
    limit = Fraction(str(tolerance))
    if isinstance(old, Policy) or isinstance(new, Policy):
        from rulec.verifier.diff.policies import diff_steps

        require_spec(old)
        require_spec(new)
        if proba:
            raise OptionError("class shares can be compared only between plain trees")
        with paused():
            notes = tuple(_notes(old, new, tolerance))
            return diff_steps(old, new, limit, max_steps, notes)
    old, new = decision_of(old), decision_of(new)
    with paused():
        comparison = _Comparison(old, new, limit, proba, max_steps)
        changes = (*comparison.changes(), *comparison.off_grid_changes())
    notes, programs = tuple(_notes(old, new, tolerance)), comparison.alignment.programs
    if proba:
        return Diff(changes, notes, programs)
    return Diff(changes, notes, programs, partial(_shares_move, old, new, limit, max_steps))


def _shares_move(old: Decision, new: Decision, tolerance: Fraction, max_steps: int | None) -> bool:
    leaves = (leaf for spec in (old, new) for leaf in spec.leaves.values())
    if not any(leaf.stats and leaf.stats.counts for leaf in leaves):
        return False
    with paused():
        return next(_Comparison(old, new, tolerance, True, max_steps).pieces(), None) is not None


def _notes(old: Spec, new: Spec, tolerance: float) -> Iterator[str]:
    before, after = ([show_name(each.name) for each in spec.outputs] for spec in (old, new))
    if set(before) != set(after):
        yield f"the outputs differ: {listed(before)} became {listed(after)}"
    kinds = {each.name: each.type.kind for each in old.inputs}
    singles = [
        show_name(each.name)
        for each in new.inputs
        if {each.type.kind, kinds.get(each.name)} == {Kind.FLOAT32, Kind.REAL}
    ]
    if singles:
        yield f"{listed(singles)}: float32 in one spec only, so compared up to its limit of 3.4e38"
    reading = {each.name: (set(each.type.labels), each.type.exact) for each in old.inputs}
    for each in new.inputs:
        is_open = each.type.kind is kinds.get(each.name) is Kind.CATEGORY
        if is_open and reading[each.name] != (set(each.type.labels), each.type.exact):
            yield (
                f"{show_name(each.name)} is declared differently, so a cell such as `NA`, or a "
                "near miss of a label, may be read as another value"
            )
    if tolerance:
        yield f"numbers that moved by {tolerance} or less count as the same"


def exact_shares(leaf: Leaf) -> frozenset[tuple[_Tagged, Fraction]]:
    """A leaf without counts is sure of its outcome."""
    counts = [(label, Fraction(n)) for label, n in (leaf.stats.counts if leaf.stats else ()) if n]
    total = sum(n for _, n in counts)
    shares: list[tuple[_Tagged, Fraction]] = [((type(c), c), n / total) for c, n in counts]
    return frozenset(shares or [((type(leaf.values[0]), leaf.values[0]), Fraction(1))])


def _result(spec: Decision, leaf: Leaf, proba: bool) -> _Result:
    first = type(leaf.values[0]), leaf.values[0]
    if len(leaf.values) == 1:
        values: tuple[tuple[str, _Tagged], ...] = (("", first),)
    else:
        named = zip(spec.outputs, leaf.values, strict=True)
        values = tuple(sorted((each.name, (type(value), value)) for each, value in named))
    return _Result(values, exact_shares(leaf) if proba else None)


class _Comparison:
    def __init__(
        self, old: Decision, new: Decision, tolerance: Fraction, proba: bool, max_steps: int | None
    ) -> None:
        self.specs, self.tolerance = (old, new), tolerance
        self.alignment = Alignment(old, new)
        programs, self.axes = self.alignment.programs, self.alignment.axes
        self.search = programs[0].search(max_steps)
        if max_steps is None:
            self.search.max_steps += programs[1].search().max_steps
        self.results = [
            {node: _result(spec, leaf, proba) for node, leaf in spec.leaves.items()}
            for spec in self.specs
        ]
        known: dict[Hashable, int] = {}
        self.sides = [
            Side(program, self.search, results, known)
            for program, results in zip(programs, self.results, strict=True)
        ]
        self.witnesses = Witnesses(self.axes, [*programs[0].tested, *programs[1].tested])
        self.names = {axis.name for axis in self.axes}

    def pieces(self) -> Iterator[Piece]:
        search, typed, domains = self.search, self.alignment.typed, self.alignment.domains
        starts = [(search.intersect(*domains), [TOP, TOP])]
        for side in 0, 1:
            untyped = search.intersect(domains[1 - side], outside([typed[side]]))
            unassumed = search.intersect(domains[1 - side], typed[side], outside([domains[side]]))
            for region, refusal in (untyped, NoAnswer.TYPE), (unassumed, NoAnswer.ASSUME):
                tops = [TOP, TOP]
                tops[side] = TOP._replace(refusal=refusal)
                starts.append((region, tops))
        for start, (old_top, new_top) in starts:
            for found in pair_up(self.sides[0], self.sides[1], start, old_top, new_top):
                if not self._is_tolerated(found[1], found[2]):
                    yield Piece(*found)

    def _is_tolerated(self, old: Position, new: Position) -> bool:
        if old.refusal or new.refusal or not self.tolerance:
            return False
        before, after = self.results[0][old.node], self.results[1][new.node]
        if len(before.values) != len(after.values):
            return False
        for (name, first), (other, second) in zip(before.values, after.values, strict=True):
            if name != other:
                return False
            if isinstance(first[1], Decimal) and isinstance(second[1], Decimal):
                if abs(Fraction(first[1]) - Fraction(second[1])) > self.tolerance:
                    return False
            elif first != second:
                return False
        if not (self._has_counts(0, old) or self._has_counts(1, new)):
            return True
        was, now = dict(before.shares or ()), dict(after.shares or ())
        none = Fraction(0)
        moves = [abs(was.get(label, none) - now.get(label, none)) for label in was | now]
        return max(moves, default=none) <= self.tolerance

    def _has_counts(self, side: int, end: Position) -> bool:
        stats = None if end.refusal else self.specs[side].leaves[end.node].stats
        return bool(stats and stats.counts)

    def changes(self) -> list[Change]:
        search = self.search
        groups: dict[Hashable, list[Piece]] = {}
        for piece in self.pieces():
            ends = enumerate(piece[1:])
            key = tuple(end.refusal or self.sides[side].signature[end.node] for side, end in ends)
            groups.setdefault(key, []).append(piece)
        found = [entry for pieces in groups.values() for entry in few_regions(pieces, search)]
        found.sort(key=lambda entry: min((piece.old.node, piece.new.node) for piece in entry[1]))
        search.spend(20 * len(found))
        return [
            self._change(region, partial(self._details, region), merged) for region, merged in found
        ]

    def _details(self, region: Region) -> Details:
        search = Search(self.axes)  # the region is known to hold an input
        example = search.find(region) or {}
        region = search.intersect(region) or region  # in a tangled list, many holes may miss it
        condition = describe_within(region, self.axes, {})
        return Details(
            condition, show_condition(condition, self.names), self.witnesses.pick(example)
        )

    def off_grid_changes(self) -> Iterator[Change]:
        """For each input that one spec holds to a grid, a value off it that the other answers."""
        for name, strict in sorted(self.alignment.off_grid.items()):
            program, number = lower(self.specs[1 - strict]), self.alignment.programs[0].index[name]
            grid = self.axes[number].type
            for box, end in _answered(program, self.search):
                value = _off_grid_value(program, box, name, grid.places)
                if value is None:
                    continue
                rest = {axis: cells for axis, cells in box.items() if axis != program.index[name]}
                condition = all_of([Compare(name, "=", value), describe_box(rest, program.axes)])
                own = Witnesses(program.axes, program.tested).pick(box)
                witness = self.witnesses.pick({}) | own | {name: as_datum(value)}
                details = partial(
                    Details, condition, show_condition(condition, self.names), witness
                )
                ends = [end, end]
                ends[strict] = TOP._replace(refusal=NoAnswer.TYPE)
                note = (
                    f"this stands for every {show_name(name)} that is not "
                    f"{show_type(grid).removesuffix(' or missing')}; "
                    f"the {('old', 'new')[strict]} spec answers none"
                )
                change = self._change(None, details, [Piece(Region({number: ()}), *ends)])
                yield replace(change, note=note, off_grid=name)
                break

    def _change(
        self, cells: Region | None, details: Callable[[], Details], pieces: Sequence[Piece]
    ) -> Change:
        _, old, new = pieces[0]
        outcomes = self._outcome(0, old), self._outcome(1, new)
        lines = self._lines(0, pieces), self._lines(1, pieces)
        are_counted = self._has_counts(0, old) or self._has_counts(1, new)
        shares = (self._shares(0, old), self._shares(1, new)) if are_counted else (None, None)
        if cells and old.sample:
            details, sample = partial(self._whole, cells), partial(self._details, old.sample)
            return Change(*outcomes, *lines, cells, details, *shares, work_out_sample=sample)
        return Change(*outcomes, *lines, cells, details, *shares)

    def _whole(self, region: Region) -> Details:
        """A region that has a sample, which gives the witness."""
        condition = describe_within(region, self.axes, {})
        return Details(condition, show_condition(condition, self.names), {})

    def _outcome(self, side: int, end: Position) -> Outcome:
        if end.refusal:
            return end.refusal
        spec = self.specs[side]
        values = [as_datum(value) for value in spec.leaves[end.node].values]
        if len(values) == 1:
            return values[0]
        return {each.name: value for each, value in zip(spec.outputs, values, strict=True)}

    def _shares(self, side: int, end: Position) -> dict[Datum, float] | None:
        shares = None if end.refusal else self.results[side][end.node].shares
        if shares is None:
            return None
        in_order = sorted(shares, key=lambda entry: str(entry[0][1]))
        return {as_datum(label): float(share) for (_, label), share in in_order}

    @cached_property
    def _located(self) -> list[Decision]:
        return [located(spec) for spec in self.specs]

    def _lines(self, side: int, pieces: Sequence[Piece]) -> tuple[int, ...]:
        spec, ends = self._located[side], [(piece.old, piece.new)[side] for piece in pieces]
        if ends[0].refusal is NoAnswer.ASSUME:
            spans = [each.span for each in spec.assumptions]
        elif ends[0].refusal is NoAnswer.TYPE:
            typed = self.alignment.typed[side] or EVERYWHERE
            blamed = {
                self.axes[axis].name
                for piece in pieces
                for axis, cells in piece.region.box.items()
                if not meet(cells, typed.box.get(axis, cells))
            }
            spans = [each.span for each in spec.inputs if each.name in blamed]
        else:
            spans = [spec.nodes[node].span for end in ends for node in end.among or [end.node]]
        return tuple(sorted({span.line for span in spans if span}))


def _answered(program: Program, shared: Search) -> Iterator[tuple[Box, Position]]:
    """The boxes that a spec answers, on its own axes."""
    search = Search(program.axes, shared.max_steps)
    search.steps = shared.steps
    side = Side(program, search, {leaf: leaf for leaf in program.spec.leaves}, {})
    nothing = TOP._replace(refusal=NoAnswer.TYPE)
    for region, end, _ in pair_up(side, side, program.assumed, TOP, nothing):
        yield from ((box, end) for box in search.boxes(region))


def _off_grid_value(program: Program, box: Box, name: str, places: int) -> Decimal | None:
    """A value of this input in the box that has more decimal places than these."""
    axis = program.axes[program.index[name]]
    for run in runs(meet(box.get(program.index[name], axis.all), axis.present)):
        near = pick_value(axis, run)
        assert isinstance(near, Decimal)
        for digits in range(places + 1, places + 16):
            for step in 0, 5, -5, 1, -1:
                value = near + Decimal(step).scaleb(-digits)
                cell = axis.cell_of(value)
                is_off = (Fraction(value) * 10**places).denominator > 1
                if is_off and cell is not None and run[0] <= cell < run[1]:
                    return value
    return None
