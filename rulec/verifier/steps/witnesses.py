"""Turn whatever row a method found into one that a person would have chosen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import lru_cache
from itertools import islice

from rulec.geometry.steps.exact import Run, as_datum
from rulec.spec.findings import StepValues
from rulec.verifier.steps.methods.method import allowance
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.points import Point, usual
from rulec.verifier.steps.terms.terms import Number, Row, Term, admits, plain, size

TOO_LARGE_TO_SHOW = "the numbers grow too large to compute"  # why the scorer may refuse a witness
_TRIES = 12  # for each variable
_MANY = 20
_STEPS = 2_000_000


def tidied(prover: Prover, row: Row, condition: Term, kept: Iterable[Term] = ()) -> Point:
    """Give each variable in turn the roundest value that still meets the condition."""
    variables = prover.circuit.variables_of(condition)
    point = Point({each: row[each] for each in (*variables, *kept) if each in row})
    assert point[condition]
    variables = [each for each in variables[::-1] if each not in kept]  # "is missing" goes first
    with allowance(prover.search, _STEPS):
        for _ in range(2 if len(variables) < _MANY else 1):
            before = point
            for variable in variables:
                for value in islice(_rounder(prover, variable, point[variable]), _TRIES):
                    other = point.moved(variable, value)
                    if prover.trials.paid(other, lambda it: it[condition]):
                        prover.search.spend(len(point.known) // 4)
                        point = other.settled()
                        break
            if point is before:
                break
    return point


def _rounder(prover: Prover, variable: Term, value: Number) -> Iterator[Number]:
    if value == (first := usual(variable)):
        return
    if variable.data.usual:  # a date, which has no digits to round
        nearer = (
            it for it in prover.trials.landmarks(variable) if size(it - first) < size(value - first)
        )
        yield from sorted([first, *nearer], key=lambda each: size(each - first))
        return
    contexts = [
        Context(digits, way) for digits in (1, 2, 3, 5, 8) for way in (ROUND_FLOOR, ROUND_CEILING)
    ]
    near = {plain(Fraction(it.divide(value.numerator, value.denominator))) for it in contexts}
    near |= {
        it * 10 ** (len(str(int(value))) - less)
        for it in (1, 2, 5)
        for less in (1, 2)
        if value >= 10
    }
    landmarks = sorted(prover.trials.landmarks(variable), key=_oddness)[: _TRIES // 2]
    yield first
    for each in sorted({*near, *landmarks} - {first}, key=_oddness):
        if _oddness(each) < _oddness(value) and admits(variable, each):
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
