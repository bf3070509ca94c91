"""How high can a term go? Narrow the space between the best row so far and a proved bound."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import inf

from rulec.spec.conditions import Operator
from rulec.verifier.steps.methods.method import Unfinished
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.circuit import conjuncts
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import (
    Bound,
    Number,
    Row,
    Term,
    independent_groups,
    plain,
    round_to,
    size,
)

BOUNDLESS = 10**100  # a term that passes this, and has no bound in sight, counts as having none
_HALVINGS, _STEPS_A_HALVING = 3, 10_000  # between each two tries at proving the best row best
NEAR = Fraction(1, 10**9)  # of a bound's size: how near a row must come to one that none reaches


@dataclass
class Peak:
    bound: Bound  # proved: no row is higher
    value: Number | None = None  # on the best row so far; None if none is known
    row: Row | None = None
    is_open: bool = False  # proved: no row reaches the bound
    is_decided: bool = False  # a row is at the bound, or beside an open one; or there is no row


def peak_of(prover: Prover, value: Term, where: Term) -> Peak:
    """If the work runs out, the result says how far it got."""
    search = _Search(prover, value, where)
    with prover.share(4 / 3):
        search.run()
        search.peak.is_decided = True
    with prover.share(1):
        search.lower_the_bound()
    return search.peak


class _Search:
    def __init__(self, prover: Prover, value: Term, where: Term) -> None:
        self.prover, self.circuit, self.value = prover, prover.circuit, value
        self.peak = Peak(value.high)
        self.everything = where
        groups = independent_groups([*conjuncts(where), value])
        self.where = self.circuit.all(it for it in groups[-1] if it is not value)
        self.rest: Row = {}

    def run(self) -> None:
        prover, peak, value, where = self.prover, self.peak, self.value, self.where
        if (start := prover.find(self.everything)) is None:
            return
        self.rest = start
        self._take(start)
        for method in prover.methods:
            try:
                row = method.highest(value, where)
            except Unfinished as so_far:
                self._take(so_far.row)
                raise
            if row is not None:
                peak.bound = self._take(row)
                return
        for point in prover.trials.points:
            if prover.trials.paid(point, self._cost) < -self._best:
                self._take(prover.trials.row(point, value, where))
        self._climb()
        if peak.bound == inf and self._reaches(">", BOUNDLESS):
            return
        variables = self.circuit.variables_of(value)
        is_endless = any(not it.grid or inf in (-it.low, it.high) for it in variables)
        while self._best < peak.bound and self._reaches(">", self._best):
            self.prover.search.spend(_STEPS_A_HALVING)
            self._climb()
            for _ in range(_HALVINGS):
                if self._best < peak.bound - (value.grid or 0):
                    self._reaches(">=", self._halfway())
            if is_endless and not value.grid and self._best < peak.bound and self._approaches():
                return
        peak.bound, peak.is_open = self._best, False

    def lower_the_bound(self) -> None:
        """If the best row could not be proved best, levels well above it may yet be ruled out."""
        peak = self.peak
        while not peak.is_decided and peak.value is not None and peak.value < peak.bound < inf:
            self.prover.search.spend(_STEPS_A_HALVING)
            self._reaches(">=", self._halfway())

    @property
    def _best(self) -> Number:
        assert self.peak.value is not None
        return self.peak.value

    def _take(self, row: Row) -> Number:
        self.peak.row = {**self.rest, **row}
        self.peak.value = Point(self.peak.row)[self.value]
        return self.peak.value

    def _cost(self, point: Point) -> Number | float:
        return -point[self.value] if point[self.where] else inf

    def _climb(self) -> None:
        trials, terms = self.prover.trials, [self.value, self.where]
        for point, _ in trials.climb(Point(self.peak.row or {}), terms, self._cost):
            self.peak.row, self.peak.value = (
                {**self.rest, **trials.row(point, *terms)},
                point[self.value],
            )
            if self._best >= self.peak.bound:
                return

    def _reaches(self, operator: Operator, level: Number) -> bool:
        row = self.prover.find(self.where, self.circuit.compare(self.value, operator, level))
        if row is None:
            self.peak.bound, self.peak.is_open = level, operator == ">="
        else:
            self._take(row)
        return row is not None

    def _halfway(self) -> Number:
        """A simple number near the middle of what is left, for a true bound is mostly simple."""
        best, bound, grid = self._best, self.peak.bound, self.value.grid
        assert not isinstance(bound, float)
        if bound > 1_000 * (size(best) + 1):
            return math.isqrt(int(bound * (size(best) + 1)))
        middle, leeway = Fraction(best + bound, 2), Fraction(bound - best, 4)
        if grid:
            return round_to(middle, grid, "up")
        return _simplest(middle - leeway, middle + leeway)

    def _approaches(self) -> bool:
        """Whether rows come as near as matters to a bound that none reaches."""
        peak, compare = self.peak, self.circuit.compare
        assert not isinstance(peak.bound, float)
        if not peak.is_open and self._reaches(">=", peak.bound):
            return False
        if self._best < (near := peak.bound - NEAR * (size(peak.bound) or 1)):
            if (row := self.prover.find(self.where, compare(self.value, ">=", near))) is None:
                return False
            self._take(row)
        simple = _simplest(self._best, peak.bound)
        return not self._reaches(">=", simple) and self._reaches(">", self._best)


def _simplest(low: Number, high: Number) -> Number:
    """A fraction in (low, high] with a small denominator."""
    near = (Fraction(low + high, 2).limit_denominator(2**power) for power in count())
    return plain(next(each for each in near if low < each <= high))
