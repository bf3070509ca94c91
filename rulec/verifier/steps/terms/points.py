"""The values of terms on one row, each worked out once, and only if it is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from math import inf
from typing import Any

from rulec.verifier.steps.terms.circuit import branches_of, weighted
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    BELOW,
    Bound,
    Edge,
    Number,
    Op,
    Row,
    Term,
    admits,
    beneath,
    compute,
    plain,
    round_to,
    size,
)

_SHALLOW = 60  # terms up to this height are safe to evaluate by recursion


def usual(variable: Term) -> Number:
    """The value of a variable that nothing speaks for."""
    near = max(variable.low, min(variable.data.usual, variable.high))
    if not isinstance(near, float) and admits(variable, near):
        return near
    return next(iter(representatives(variable, [])), 0)


class Point:
    """`known` holds the variables, or any other terms that are to be taken as given."""

    def __init__(self, known: Row, draw: Callable[[Term], Number] = usual) -> None:
        self.known = dict(known)
        self.draw = draw
        self._origin: Point | None = None
        self._moved = 0

    def moved(self, variable: Term, value: Number) -> Point:
        """A neighbour, which borrows from this point whatever the move cannot change."""
        other = Point({variable: value}, self.draw)
        other._origin, other._moved = self, variable.support
        return other

    def settled(self) -> Point:
        """A neighbour that no longer needs its origin, so that moves do not pile up."""
        if origin := self._origin:
            kept = origin.known.items()
            self.known |= {term: value for term, value in kept if not term.support & self._moved}
            self._origin = None
        return self

    def row(self, variables: Iterable[Term]) -> dict[Term, Number]:
        return {each: self[each] for each in variables}

    def __getitem__(self, term: Term) -> Number:
        if (value := self.known.get(term)) is not None:
            return value
        if self._is_deep(term):
            for each in beneath([term], self._is_deep):
                self._value(each)
        return self._value(term)

    def _is_deep(self, term: Term) -> bool:
        is_borrowed = self._origin and not term.support & self._moved
        return term.height > _SHALLOW and term not in self.known and not is_borrowed

    def _value(self, term: Term) -> Number:
        value = self.known.get(term)
        if value is not None:
            return value
        op, arguments, value_of = term.op, term.arguments, self._value
        if op is Op.CONSTANT:
            return term.data  # type: ignore[no-any-return]
        if self._origin and not term.support & self._moved:
            return self._origin[term]
        if op is Op.VARIABLE:
            value = self.draw(term)
        elif op is Op.CHOICE:
            taken = (then for condition, then in branches_of(arguments) if value_of(condition))
            value = value_of(next(taken, arguments[-1]))
        elif op is Op.SUM and (origin := self._origin) and term in origin.known:
            moved = (part for part in weighted(term) if part[0].support & self._moved)
            changes = (weight * (value_of(each) - origin[each]) for each, weight in moved)
            value = sum(changes, origin.known[term])
        elif op is Op.ALL or op is Op.ANY:
            value = (all if op is Op.ALL else any)(map(value_of, arguments))
        else:
            value = compute(op, term.data, [value_of(each) for each in arguments])
        self.known[term] = value
        return value


class Ticks(Sequence[Number]):
    """Numbers as whole steps from the first. There may be too many to make Fractions of."""

    def __init__(self, first: Number, unit: Number, ticks: Sequence[int]) -> None:
        self.first, self.unit, self.ticks = first, unit, ticks

    def at(self, tick: Number) -> Number:
        return self.first + tick * self.unit

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, index: Any) -> Any:
        found = self.ticks[index]
        return self.at(found) if isinstance(found, int) else Ticks(self.first, self.unit, found)


def on_grid(term: Term, most: int) -> list[Number]:
    """Every value that its bounds and grid allow; none if they are more than `most`."""
    low, high, grid = term.low, term.high, term.grid
    if not grid or isinstance(low, float) or isinstance(high, float) or high - low >= most * grid:
        return []
    return [plain(tick * grid) for tick in range(-(-low // grid), high // grid + 1)]


def representatives(term: Term, edges: Iterable[Edge]) -> list[Number]:
    """A value for each stretch between edges, within the term's bounds and on its grid.

    If the term is a variable they are values that data can hold.
    """
    is_variable = term.op is Op.VARIABLE
    low = term.low, ABOVE if is_variable and term.data.low_open else BELOW
    high = term.high, BELOW if is_variable and term.data.high_open else ABOVE
    inner = sorted({edge for edge in edges if low < edge < high})
    found = []
    for start, stop in pairwise([low, *inner, high]):
        for value in _between(start, stop, term.grid):
            if is_variable and term.data.held:
                value = term.data.held(value)
            if start < (value, 0) < stop:
                found.append(value)
                break
    return found


def _between(
    start: tuple[Bound, int], stop: tuple[Bound, int], grid: Number | None
) -> Sequence[Number]:
    """Numbers to try, of which one lies between two edges if any does."""
    low, high = start[0], stop[0]
    ends = [end for end in (low, high) if not isinstance(end, float)]
    if not ends:
        return [0]
    if grid:
        first = round_to(ends[0], grid, "down" if low == -inf else "up")
        return [first, first + grid, first - grid]
    if len(ends) == 2:
        return [plain(Fraction(sum(ends), 2)), *ends]
    return [ends[0] + (size(ends[0]) + 1) * (-1 if low == -inf else 1), *ends]
