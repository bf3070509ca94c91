"""Read a question as sums of trees, each of which must reach a level, and tests of variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from rulec.verifier.steps.terms.circuit import Circuit, branches_of, has_fixed_values, weighted
from rulec.verifier.steps.terms.points import Point, representatives
from rulec.verifier.steps.terms.terms import (
    AT,
    CONDITIONS,
    Edge,
    Number,
    Op,
    Term,
    beneath,
    is_inside,
)

_DEEPEST = 150  # code may recurse over a tree of this height
_MOST_CASES, _MOST_CHOICES = 200, 50


class Total(NamedTuple):
    """A sum of trees, and which way a term moves with it."""

    term: Term
    way: int


class Level(NamedTuple):
    """`way * term >= least`."""

    term: Term
    way: int
    least: Number


class Case(NamedTuple):
    fences: tuple[Term, ...] = ()  # conditions on variables alone
    levels: tuple[Level, ...] = ()

    @property
    def terms(self) -> list[Term]:
        return [*self.fences, *(each.term for each in self.levels)]


class TooManyCases(Exception):
    pass


class Reader:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._plain: dict[Term, bool] = {}
        self._opened = 0  # choices, in reading one condition

    def is_plain(self, term: Term) -> bool:
        """Whether it is a tree or a condition, with constants for leaves, that tests variables."""
        if (known := self._plain.get(term)) is None:
            if term.op is Op.TEST:
                known = term.arguments[0].op is Op.VARIABLE
            else:
                is_kind = term.op in CONDITIONS or term.op in (Op.CHOICE, Op.CONSTANT)
                known = (
                    is_kind and term.height < _DEEPEST and all(map(self.is_plain, term.arguments))
                )
            self._plain[term] = known
        return known

    def trees(self, total: Term) -> tuple[list[tuple[Term, Number]], Number]:
        """The trees of a sum, each with its weight, and its constant."""
        flat = self.circuit.flat_sum([(total, 1)])
        return ([*weighted(flat)], flat.data[1]) if flat.op is Op.SUM else ([(flat, 1)], 0)

    def total_beneath(self, term: Term) -> Total | None:
        """The sum of trees of which a term is a monotone function, as a probability is."""
        way = 1
        while term.support:
            if all(self.is_plain(tree) and tree.op is Op.CHOICE for tree, _ in self.trees(term)[0]):
                return Total(term, way)
            moving = [each for each in term.arguments if each.support]
            if term.op is Op.CHOICE and (banded := _banded(term)):
                term, way = banded.term, way * banded.way
            elif len(moving) == 1 and term.op in (Op.SUM, Op.CURVE, Op.ROUND, Op.MIN, Op.MAX):
                term, way = moving[0], -way if term.op is Op.SUM and term.data[0][0] < 0 else way
            else:
                break
        return None

    def read(self, condition: Term) -> list[Case]:
        """A row that meets a condition meets one of these. Parts not understood are left out."""
        self._opened = 0
        return self._cases(condition)

    def _cases(self, condition: Term) -> list[Case]:
        if condition.op is Op.CONSTANT:
            return [Case()] * condition.data
        if self.is_plain(condition):
            return [Case((condition,))]
        circuit, wanted = self.circuit, condition.op is not Op.NOT
        inner = condition if wanted else condition.arguments[0]
        if inner.op is Op.TEST:
            return self._cases_of_test(inner, wanted) if inner.height < 3 * _DEEPEST else [Case()]
        parts = [self._cases(it if wanted else circuit.negation(it)) for it in inner.arguments]
        if (inner.op is Op.ANY) == wanted:
            return _few([*chain(*parts)])
        found = [Case()]
        for part in parts:
            found = _few(
                [Case(a.fences + b.fences, a.levels + b.levels) for a in found for b in part]
            )
        return found

    def _cases_of_test(self, test: Term, wanted: bool) -> list[Case]:
        circuit, (term,) = self.circuit, test.arguments
        if (total := self.total_beneath(term)) and total.term.grid:
            return [*_stretches(total, term, test.data, wanted)]
        opened = beneath([term], lambda it: it.op is not Op.CHOICE)
        choice = next((it for it in opened if it.op is Op.CHOICE and not self.is_plain(it)), None)
        if choice is None:
            return [Case()]
        self._opened += 1
        if self._opened > _MOST_CHOICES:
            raise TooManyCases
        ways: list[Term] = []
        passed: list[Term] = []
        options = *branches_of(choice.arguments), (circuit.true, choice.arguments[-1])
        for condition, value in options:
            (then,) = circuit.replaced([test], {choice: value})
            then = then if wanted else circuit.negation(then)
            ways.append(circuit.all([circuit.none(passed), condition, then]))
            passed.append(condition)
        return self._cases(circuit.any(ways))


def _few(cases: list[Case]) -> list[Case]:
    if len(cases) > _MOST_CASES:
        raise TooManyCases
    return cases


def _banded(choice: Term) -> Total | None:
    """For constants that rise or fall with the one term that picks them, such as grades."""
    conditions = beneath(choice.arguments[:-1:2], lambda it: it.op is not Op.TEST)
    tests = [each for each in conditions if each.op is Op.TEST]
    if not has_fixed_values(choice) or len({each.arguments for each in tests}) != 1:
        return None
    (term,) = tests[0].arguments
    along = representatives(term, (edge for each in tests for edge in each.data))
    values = [Point({term: each})[choice] for each in along]
    ways = {(after > before) - (after < before) for before, after in pairwise(values)} - {0}
    return Total(term, ways.pop()) if len(ways) == 1 else None


def _stretches(total: Total, term: Term, edges: tuple[Edge, ...], wanted: bool) -> Iterator[Case]:
    """Where a sum must lie, for a monotone function of it to be inside some edges, or outside."""
    core, way = total
    assert core.grid and not isinstance(core.low, float) and not isinstance(core.high, float)
    grid = core.grid
    low, high = sorted((way * core.low // grid, way * core.high // grid))

    def value(tick: int) -> Number:
        return Point({core: way * tick * grid})[term]

    starts = [_first(low, high + 1, value, edge) for edge in edges]
    for start, stop in pairwise([low, *starts, high + 1]):
        if start < stop and is_inside(edges, value(start)) == wanted:
            ends = (start > low, way, start), (stop <= high, -way, 1 - stop)
            yield Case((), tuple(Level(core, it, tick * grid) for binds, it, tick in ends if binds))


def _first(low: int, stop: int, value: Callable[[int], Number], edge: Edge) -> int:
    """The first tick whose value is past an edge. They are too long for `bisect`."""
    while low < stop:
        middle = (low + stop) // 2
        low, stop = (low, middle) if (value(middle), AT) > edge else (middle + 1, stop)
    return low
