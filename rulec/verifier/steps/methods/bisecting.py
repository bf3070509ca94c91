"""Products and powers defeat a solver, but their bounds grow tight as the inputs' ranges shrink.

So cut the inputs into boxes, and drop each box whose bounds rule the condition out. In
`sum * rate * load > 30_000`, the highest rate may go with only the lowest sums: bounds over all the
inputs cannot see that, but bounds on either side of the rate's cut can.
"""

from __future__ import annotations

from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from math import inf
from typing import NamedTuple

from rulec.geometry.search import Search
from rulec.verifier.steps.methods.method import NEVER, Answer, Method, allowance
from rulec.verifier.steps.terms.bounds import Range, bounds_of
from rulec.verifier.steps.terms.circuit import Circuit, branches_of
from rulec.verifier.steps.terms.points import Point, representatives
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    AT,
    BELOW,
    Bound,
    Edge,
    Number,
    Op,
    Term,
    beneath,
    plain,
    round_to,
    size,
)

_CURVED = frozenset({Op.PRODUCT, Op.QUOTIENT, Op.POWER, Op.CURVE})
_STEPS_A_TERM, _STEPS_A_LOOK = 40, 3
_MOST_TERMS = 2_000
_Stretch = tuple[tuple[Bound, int], tuple[Bound, int]]  # between two edges


class _Box(NamedTuple):
    stretches: dict[Term, _Stretch]  # by variable
    narrowed: dict[Term, Term]  # for a term, a stand-in that has only bounds

    def of(self, term: Term) -> Term:
        return self.narrowed.get(term, term)


class Bisecting(Method):
    def __init__(self, circuit: Circuit, search: Search, steps: int) -> None:
        self.circuit, self.search, self._steps = circuit, search, steps

    def find(self, condition: Term) -> Answer | None:
        terms = [each for each in beneath([condition]) if each.support]
        variables = self.circuit.variables_of(condition)
        # The two rows of a pair can be as close as they like, so no box tells them apart.
        is_pair = len({each.data.name for each in variables}) < len(variables)
        if is_pair or len(terms) > _MOST_TERMS or not any(it.op in _CURVED for it in terms):
            return None
        pending = [_Box({each: _whole(each) for each in variables}, {})]
        with allowance(self.search, self._steps):
            while pending:
                box = pending.pop()
                self.search.spend(_STEPS_A_TERM * len(terms))
                if (row := _row_in(box)) and Point(row)[condition]:
                    return Answer(partial(dict, row))
                if not (ways := [*self._ways(box, terms)]):
                    return None
                pending += min(ways, key=lambda way: way[0])[1]
            return NEVER
        return None

    def _ways(self, box: _Box, terms: Sequence[Term]) -> Iterator[tuple[float, list[_Box]]]:
        """For each variable: how much is left in doubt by cutting it, and the halves left."""
        condition = terms[-1]
        unsettled = self._unsettled(box, condition)
        for variable in (each for each in unsettled if each.op is Op.VARIABLE):
            start, stop = box.stretches[variable]
            tests = (it for it in unsettled if it.op is Op.TEST and it.arguments[0] is variable)
            cuts = sorted(edge for test in tests for edge in test.data if start < edge < stop)
            cut = cuts[len(cuts) // 2] if cuts else _middle(box.of(variable))
            halves = (self._half(box, terms, variable, it) for it in ((start, cut), (cut, stop)))
            left = [(self._doubt(it, condition), it) for it in halves if it.of(condition).high]
            left.sort(key=lambda half: -half[0])
            yield sum(doubt for doubt, _ in left), [half for _, half in left]

    def _half(self, box: _Box, terms: Sequence[Term], variable: Term, stretch: _Stretch) -> _Box:
        half = _Box(box.stretches | {variable: stretch}, dict(box.narrowed))
        changed: set[Term] = set()
        for term in terms:
            if term is variable or not changed.isdisjoint(term.arguments):
                self.search.spend(_STEPS_A_TERM)
                (low, high), was = _bounds(term, half), box.of(term)
                if low > was.low or high < was.high or term is variable:
                    low, high = max(low, was.low), min(high, was.high)
                    half.narrowed[term] = Term(Op.SUM, (), None, 0, 0, 0, low, high, term.grid)
                    changed.add(term)
        return half

    def _unsettled(self, box: _Box, condition: Term) -> list[Term]:
        """The terms that vary in a box, and bear on the condition there."""

        def varies(term: Term) -> bool:
            return box.of(term).low < box.of(term).high

        found, seen = [condition] * varies(condition), {condition}
        for term in found:
            parts = _bearing(term, box) if term.op is Op.CHOICE else term.arguments
            found += (it for it in dict.fromkeys(parts) if it not in seen and varies(it))
            seen.update(parts)
        self.search.spend(_STEPS_A_LOOK * len(seen))
        return found

    def _doubt(self, box: _Box, condition: Term) -> float:
        """How wide the numbers are whose tests are open, as shares of what they were at first."""
        tested = [it.arguments[0] for it in self._unsettled(box, condition) if it.op is Op.TEST]
        return sum(_share(box.of(each), each) + 0.01 for each in tested)


def _whole(variable: Term) -> _Stretch:
    return (
        (variable.low, ABOVE if variable.data.low_open else BELOW),
        (variable.high, BELOW if variable.data.high_open else ABOVE),
    )


def _middle(term: Term) -> Edge:
    low, high = term.low, term.high
    middle: Number = 0
    if not isinstance(low, float):
        middle = low + 100 * (size(low) + 1) if isinstance(high, float) else Fraction(low + high, 2)
    elif not isinstance(high, float):
        middle = high - 100 * (size(high) + 1)
    return plain(round_to(middle, term.grid, "down") + term.grid if term.grid else middle), BELOW


def _share(part: Term, whole: Term) -> float:
    if inf in (-whole.low, whole.high):
        return 1 if inf in (-part.low, part.high) else 0.5
    return float((part.high - part.low) / (whole.high - whole.low))


def _row_in(box: _Box) -> dict[Term, Number] | None:
    row = {}
    for variable, (start, stop) in box.stretches.items():
        edges = [(at, side) for at, side in (start, stop) if not isinstance(at, float)]
        inside = (it for it in representatives(variable, edges) if start < (it, AT) < stop)
        if (value := next(inside, None)) is None:
            return None
        row[variable] = value
    return row


def _bearing(choice: Term, box: _Box) -> list[Term]:
    """The arguments of a CHOICE, without the branches that no row in the box takes."""
    kept: list[Term] = []
    for condition, value in branches_of(choice.arguments):
        if box.of(condition).low:
            return [*kept, value]
        kept += (condition, value) * bool(box.of(condition).high)
    return [*kept, choice.arguments[-1]]


def _bounds(term: Term, box: _Box) -> Range:
    if term.op is Op.VARIABLE:
        (low, _), (high, side) = box.stretches[term]
        return low, high - term.grid if term.grid and side == BELOW and high < inf else high
    parts = [*map(box.of, _bearing(term, box) if term.op is Op.CHOICE else term.arguments)]
    if term.op is Op.TEST:
        ends = (parts[0].low, BELOW), (parts[0].high, ABOVE)
        start, stop = box.stretches.get(term.arguments[0], ends)
        passed = bisect(term.data, start)
        return (passed % 2, passed % 2) if passed >= bisect_left(term.data, stop) else (0, 1)
    if term.op is Op.NOT:
        return 1 - parts[0].high, 1 - parts[0].low
    op = {Op.ALL: Op.MIN, Op.ANY: Op.MAX}.get(term.op, term.op)
    return bounds_of(op, parts, term.data)[:2]
