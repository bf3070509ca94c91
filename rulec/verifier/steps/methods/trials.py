"""Most things that can happen are easy to make happen: just try some rows.

A row that meets a condition is its own proof. Trying can never show that there is none.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import islice
from random import Random

from rulec.geometry.search import Search
from rulec.verifier.steps.methods.method import Answer, Method
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.points import Point, representatives, usual
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    BELOW,
    Number,
    Op,
    Row,
    Term,
    admits,
    plain,
    round_to,
    size,
)

_RANDOM_ROWS, _FOUND_ROWS = 8, 8  # so that a question costs the same however many came before
_MOVES = 12  # the values that a variable is given in one round of a climb
_ROUNDS = 3
_STEPS_A_TERM, _STEPS_A_SWEEP = 6, 30_000
_BITS = 600  # of a fraction that costs one step more
_MOST_IN_EXPONENT = 400


class Trials(Method):
    """The same few rows for every question, so what is computed on them is computed once."""

    def __init__(self, circuit: Circuit, search: Search) -> None:
        self.circuit, self.search = circuit, search
        self._random = Random(0).random
        self._drawn = [Point({}, self.draw) for _ in range(_RANDOM_ROWS)]
        self._found: deque[Point] = deque(maxlen=_FOUND_ROWS)
        self._landmarks: dict[Term, list[Number]] = {}

    @property
    def points(self) -> list[Point]:
        return [*self._drawn, *self._found]

    def remember(self, row: Row) -> None:
        """A row that was hard to find is likely to serve the next question too."""
        self._found.append(Point(row, self.draw))

    def find(self, condition: Term) -> Answer | None:
        for point in self.points:
            if self.paid(point, lambda it: it[condition]):
                return Answer(partial(self.row, point, condition))
        return None

    def fall(self, value: Term, variable: Term, where: Term) -> Answer | None:
        """Sweep the variable from low to high, on one row after another."""
        enough = self.search.steps + _STEPS_A_SWEEP
        for point in self.points:
            highest: Point | None = None
            moves = self._moves(variable, point[variable])
            ticks = (each + (variable.grid or 0) for each in moves)  # roundings show only up close
            for each in sorted({*moves, *(it for it in ticks if it <= variable.high)}):
                other = point.moved(variable, each)
                if self.search.steps > enough:
                    return None
                if not self.paid(other, lambda it: it[where]):
                    continue
                level = self.paid(other, lambda it: it[value])
                if highest and level < highest[value]:
                    twin = {self.circuit.twin(variable): each, variable: highest[variable]}
                    return Answer(partial(dict, {**self.row(highest, value, where), **twin}))
                highest = other
        return None

    def row(self, point: Point, *terms: Term) -> Row:
        return point.row(each for term in terms for each in self.circuit.variables_of(term))

    def paid(self, point: Point, measure: Callable[[Point], Number | float]) -> Number | float:
        before = len(point.known)
        result = measure(point)
        fresh = len(point.known) - before
        self.search.spend(_STEPS_A_TERM * (1 + fresh))
        if self.circuit.in_exponents:  # a fraction's cost grows with the square of its length
            values = islice(reversed(point.known.values()), fresh)
            self.search.spend(sum((it.denominator.bit_length() // _BITS) ** 2 for it in values))
        return result

    def landmarks(self, variable: Term) -> list[Number]:
        """Its ends, and values on and between the places where it is tested."""
        if variable not in self._landmarks:
            ends = (end for end in (variable.low, variable.high) if not isinstance(end, float))
            cuts = (*variable.data.cuts, *ends)
            edges = [(cut, side) for cut in cuts for side in (BELOW, ABOVE)]
            self._landmarks[variable] = representatives(variable, edges) or [usual(variable)]
        return self._landmarks[variable]

    def draw(self, variable: Term) -> Number:
        value = self._any(variable)
        return value if self.is_cheap(variable, value) else min(self.landmarks(variable), key=size)

    def is_cheap(self, variable: Term, value: Number) -> bool:
        """`1.004 ^ 90_000` has a million bits, and is no better a try than `1.004 ^ 90`."""
        return not variable.support & self.circuit.in_exponents or size(value) <= _MOST_IN_EXPONENT

    def _any(self, variable: Term) -> Number:
        """A landmark, or a number of any size."""
        random, landmarks = self._random, self.landmarks(variable)
        near = landmarks[int(random() * len(landmarks))]
        if random() < (0.5 if variable.data.cuts else 0.25):
            return near
        if random() < 0.6 and -math.inf < variable.low and variable.high < math.inf:
            span = Fraction(variable.high - variable.low)
            value = Fraction(variable.low) + span * int(random() * 1000) / 1000
        else:
            value = near + Fraction(int(random() * 200) - 100, 100) * 10 ** int(random() * 7)
        return next(_fitted(variable, [value]), near)

    def climb(
        self, start: Point, terms: list[Term], cost: Callable[[Point], Number | float]
    ) -> Iterator[tuple[Point, Number | float]]:
        """Ever cheaper points, by moving one variable at a time, until no such move helps."""
        best, least = start, cost(start)
        yield best, least
        for _ in range(_ROUNDS):
            before = least
            for variable in _nearest_first(terms):
                origin = best
                for value in self._moves(variable, origin[variable]):
                    other = origin.moved(variable, value)
                    if (spent := self.paid(other, cost)) < least:
                        best, least = other, spent
                        yield best, least
                if best is not origin:
                    self.search.spend(len(origin.known) // 16)
                    best.settled()
            if least == before:
                return

    def _moves(self, variable: Term, now: Number) -> list[Number]:
        landmarks = self.landmarks(variable)
        moves = landmarks[:: 1 + len(landmarks) // (2 * _MOVES)] + landmarks[-1:]
        if len(moves) < _MOVES:  # so it is likely to be used in arithmetic
            moves += _fitted(variable, (now * Fraction(tenths, 10) for tenths in (5, 9, 11, 20)))
        moves = [each for each in moves if self.is_cheap(variable, each)]
        moves += [self.draw(variable) for _ in range(_MOVES - len(moves))]
        return list(dict.fromkeys(moves))


def _fitted(variable: Term, values: Iterable[Number]) -> Iterator[Number]:
    grid, held = variable.grid, variable.data.held or plain
    near = (round_to(it, grid, "nearest") if grid else held(it) for it in values)
    return (each for each in near if admits(variable, each))


def _nearest_first(terms: list[Term]) -> Iterator[Term]:
    """The variables beneath some terms."""
    pending, seen = list(terms), set(terms)
    for term in pending:
        if term.op is Op.VARIABLE:
            yield term
        fresh = [each for each in dict.fromkeys(term.arguments) if each not in seen]
        seen.update(fresh)
        pending += fresh
