"""A step on two rows, or in two specs: is it the same?"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

from rulec.verifier.steps.inputs import Wire
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import Number, Row, Term, admits, round_to
from rulec.verifier.steps.wiring import Member, Result, Wiring

_MOST_HALVINGS = 400


def on_both_rows(wiring: Wiring, name: str, moving: Sequence[Term]) -> tuple[Result, Result]:
    result = wiring.results[name]
    terms = result if isinstance(result, Wire) else [it for member in result for it in member]
    first, second = (
        Wire(*each) if isinstance(result, Wire) else list(map(Member, each[::2], each[1::2]))
        for each in wiring.circuit.on_two_rows(terms, moving)
    )
    return first, second


def differs(circuit: Circuit, one: Result, other: Result, tolerance: Number = 0) -> Term:
    if one == other:
        return circuit.false
    if isinstance(one, list) and isinstance(other, list):
        return _lists_differ(circuit, one, other)
    if isinstance(one, list) or isinstance(other, list):
        return circuit.true
    change = circuit.difference(other.value, one.value)
    moves = [circuit.compare(change, ">", tolerance), circuit.compare(change, "<", -tolerance)]
    both_there = circuit.none([one.missing, other.missing])
    return circuit.any(
        [
            circuit.all([both_there, circuit.any(moves)]),
            _unlike(circuit, one.missing, other.missing),
        ]
    )


def _unlike(circuit: Circuit, one: Term, other: Term) -> Term:
    ways = (one, other), (other, one)
    return circuit.any(circuit.all([holds, circuit.negation(fails)]) for holds, fails in ways)


def _lists_differ(circuit: Circuit, one: list[Member], other: list[Member]) -> Term:
    """They differ in length, or in two members that have as many before them."""

    def places(members: list[Member]) -> list[Term]:
        counts = (circuit.as_number(each.is_there) for each in members)
        return list(
            accumulate(counts, lambda a, b: circuit.sum([(a, 1), (b, 1)]), initial=circuit.false)
        )

    def is_same(left: Term, right: Term) -> Term:
        return circuit.compare(circuit.difference(left, right), "=")

    (*ours, our_length), (*theirs, their_length) = places(one), places(other)
    clashes = (
        circuit.all(
            [
                a.is_there,
                b.is_there,
                is_same(here, there),
                circuit.negation(is_same(a.value, b.value)),
            ]
        )
        for a, here in zip(one, ours, strict=True)
        for b, there in zip(other, theirs, strict=True)
    )
    found = circuit.any([circuit.negation(is_same(our_length, their_length)), *clashes])
    if len(one) != len(other):
        return found
    # Some term must differ too. That says nothing new, but is far easier to refute.
    wires = (
        [Wire(it.value, circuit.negation(it.is_there)) for it in each] for each in (one, other)
    )
    return circuit.all(
        [found, circuit.any(differs(circuit, *pair) for pair in zip(*wires, strict=True))]
    )


def falls(circuit: Circuit, value: Term, variable: Term, where: Term) -> Term:
    """That a value is lower on the second row of a pair, where the variable is higher."""
    (before, met), (after, also_met) = circuit.on_two_rows([value, where], [variable])
    rise = circuit.compare(circuit.difference(circuit.twin(variable), variable), ">")
    fall = circuit.compare(circuit.difference(after, before), "<")
    return circuit.all([met, also_met, rise, fall])


def other_row(circuit: Circuit, pair: Point, moving: Sequence[Term]) -> Point:
    """The second row of a pair."""
    row = pair.row(each for each in list(pair.known) if not each.arguments)
    return Point(row | {each: pair[circuit.twin(each)] for each in moving}, pair.draw)


def narrowed(circuit: Circuit, pair: Row, value: Term, variable: Term, where: Term) -> Row:
    """Bring a falling pair together, so that it stands on either side of the fall."""
    point, twin = Point(pair), circuit.twin(variable)
    low, high, level = point[variable], point[twin], point[value]
    for _ in range(_MOST_HALVINGS):
        unit = variable.grid or 1
        middle = round_to(Fraction(low + high, 2), unit, "down")
        between = point.moved(variable, middle)
        if not (low < middle and admits(variable, middle) and between[where]):
            break
        if between[value] < level:
            high = middle
        else:
            low, level = middle, between[value]
    return {**pair, variable: low, twin: high}
