"""Turn whatever row a method found into one that a person would have chosen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import lru_cache, partial
from itertools import combinations, islice, takewhile
from operator import ne

from rulec.geometry.steps.exact import Run, as_datum
from rulec.spec.findings import StepValues
from rulec.verifier.steps.methods.method import allowance
from rulec.verifier.steps.methods.value_sets import edges_by_term
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.points import Point, representatives, usual
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    AT,
    BELOW,
    Bound,
    Edge,
    Number,
    Op,
    Row,
    Term,
    admits,
    beneath,
    plain,
    size,
)

_TRIES = 12  # for each variable
_MOST_PAIRED = 4
_MANY_CUTS = 8
_STEPS = 2_000_000
_End = tuple[Bound, int]


def tidied(prover: Prover, row: Row, condition: Term, kept: Iterable[Term] = ()) -> Point:
    """Give each variable the most ordinary value that still meets the condition."""
    variables = prover.circuit.variables_of(condition)
    point = Point({each: row[each] for each in (*variables, *kept) if each in row})
    assert point[condition]
    variables = [each for each in variables[::-1] if each not in kept]  # "is missing" goes first
    with allowance(prover.search, _STEPS):
        for better in _tidier(prover, point, condition, variables):
            point = better
    point = _afresh(point, {})
    assert point[condition]
    # A variable that is only tested can go anywhere between the tests that this row meets with.
    edges = edges_by_term(point.known)
    free = (each for each in variables if each in point.known and not each.data.flag_of)
    moves = {it: _roundest(it, point[it], cuts) for it in free if (cuts := edges[it]) is not None}
    tidy = _afresh(point, moves)
    return tidy if tidy[condition] else point


def _afresh(point: Point, moves: dict[Term, Number]) -> Point:
    row = {term: value for term, value in point.known.items() if term.op is Op.VARIABLE}
    return Point(row | moves, _ordinary)


def _tidier(
    prover: Prover, point: Point, condition: Term, variables: list[Term]
) -> Iterator[Point]:
    def first_good(moves: Iterable[dict[Term, Number]]) -> Point:
        for move in islice(moves, _TRIES):
            if not all(prover.trials.is_cheap(*each) for each in move.items()):
                continue
            other = point.moved(*move.popitem()) if len(move) == 1 else _afresh(point, move)
            if prover.trials.paid(other, lambda it: it[condition]):
                prover.search.spend(len(point.known) // 4)
                return other.settled()
        return point

    edges = edges_by_term(beneath([condition]))
    computed = [each for each in variables if edges[each] is None]
    for variable in [*variables, *computed]:
        values = (
            _rounder(prover, variable, point) if variable in computed else [_ordinary(variable)]
        )
        untried = takewhile(partial(ne, point[variable]), values)
        yield (point := first_good({variable: value} for value in untried))
    # Two that are odd may be held so by their ratio, and can only move together.
    odd = [it for it in computed if not it.data.usual and _oddness(point[it])[:2] > (False, 2)]
    for one, other in combinations(odd[:_MOST_PAIRED], 2):
        yield (point := first_good(_in_proportion(one, other, point)))


def _ordinary(variable: Term) -> Number:
    """Nothing, if that is allowed; else, or if it is cut finely, a round number in the middle."""
    cuts, low, high = variable.data.cuts, variable.low, variable.high
    least = usual(variable)
    if variable.data.usual or variable.data.is_label or (not least and len(cuts) < _MANY_CUTS):
        return least
    if len(cuts) > 2:
        quarters = cuts[len(cuts) // 4], cuts[-1 - len(cuts) // 4]
    elif isinstance(low, float) or isinstance(high, float):
        return least
    else:
        quarters = low + Fraction(high - low, 8), Fraction(low + high, 2)
    middle = _round_between(variable, (quarters[0], BELOW), (quarters[1], ABOVE), quarters[0])
    return least if middle is None else middle


def _round_between(variable: Term, start: _End, stop: _End, near: Number) -> Number | None:
    """One of the roundest numbers between two edges: that which is nearest to another."""
    ends = [end for end, _ in (start, stop) if not isinstance(end, float)]
    end = min([near] if start < (near, AT) < stop else ends, key=lambda it: size(it - near))
    digits = len(str(int(max(map(size, ends), default=0))))
    for place in range(digits - 1, digits - 18, -1):
        for unit in Fraction(10) ** place, Fraction(10) ** place / 2:
            below = end // unit * unit
            for each in sorted([below - unit, below, below + unit], key=lambda it: size(it - near)):
                if start < (each, AT) < stop and admits(variable, plain(each)):
                    return plain(each)
    return None


def _roundest(variable: Term, value: Number, edges: list[Edge]) -> Number:
    """Of the values that lie between the same edges."""
    start = max([(variable.low, BELOW), *(it for it in edges if it < (value, AT))])
    stop = min([(variable.high, ABOVE), *(it for it in edges if it > (value, AT))])
    ordinary = _ordinary(variable)
    if start < (ordinary, AT) < stop:
        return ordinary
    if variable.data.is_label:
        return value
    if variable.data.usual:  # a date, which has no digits to round
        return next(it for it in representatives(variable, edges) if start < (it, AT) < stop)
    found = _round_between(variable, start, stop, ordinary)
    return value if found is None else found


def _in_proportion(one: Term, other: Term, point: Point) -> Iterator[dict[Term, Number]]:
    for first, second in (one, other), (other, one):
        for value in _ordinary(first), 10 ** len(str(int(point[first]))):
            scaled = Fraction(point[second] * value, point[first])
            for each in sorted(_shortened(scaled, (1, 2, 3)), key=_oddness):
                is_better = _oddness(each) <= _oddness(point[second])
                if is_better and admits(first, value) and admits(second, each):
                    yield {first: value, second: each}


def _shortened(value: Number, lengths: Iterable[int]) -> set[Number]:
    contexts = [Context(each, way) for each in lengths for way in (ROUND_FLOOR, ROUND_CEILING)]
    return {plain(Fraction(it.divide(value.numerator, value.denominator))) for it in contexts}


def _rounder(prover: Prover, variable: Term, point: Point) -> Iterator[Number]:
    value, ordinary = point[variable], _ordinary(variable)
    if variable.data.usual:  # a date is best beside the others in its row
        others = [point[it] for it in [*point.known] if it.op is Op.VARIABLE and it.data.usual]
        beside = [day + move for day in others if day != value for move in (0, 1, -1)]
        days = [*variable.data.cuts, *beside, ordinary, *prover.trials.landmarks(variable)]
        yield from (each for each in days if admits(variable, each))
        return
    if not prover.trials.is_cheap(variable, value):
        yield from (each for each in (10, 100, 400) if admits(variable, each))
    near = _shortened(value, (1, 2, 3, 5, 8))
    near |= {
        it * 10 ** (len(str(int(value))) - less)
        for it in (1, 2, 5)
        for less in (1, 2)
        if value >= 10
    }
    landmarks = sorted(prover.trials.landmarks(variable), key=_oddness)[: _TRIES // 2]
    yield ordinary
    for each in sorted({*near, *landmarks, usual(variable)} - {ordinary}, key=_oddness):
        if _oddness(each)[:2] < _oddness(value)[:2] and admits(variable, each):
            yield each


@lru_cache(4096)
def _oddness(number: Number) -> tuple[bool, int, Number]:
    digits = Context(40).divide(number.numerator, number.denominator).as_tuple().digits
    return number.denominator > 1, len("".join(map(str, digits)).rstrip("0")), size(number)


def step_values(run: Run) -> StepValues:
    """What a row's steps came to, as far as it had an answer."""
    return {
        name: tuple(map(as_datum, value)) if isinstance(value, tuple) else as_datum(value)
        for name, value in run.values.items()
        if name in run.plan.stage_of
    }
