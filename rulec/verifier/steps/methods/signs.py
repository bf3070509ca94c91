"""A monotone step of monotone steps is monotone.

Going up from the input, each term is marked with the ways that it can move when the input rises.
For arithmetic the signs of its arguments tell. A block is a *lemma*: the steps that it uses become
free variables, each moving only as marked, and the question is put for that block alone. So
`monotone grade increasing in income` costs one look at the income table and one at the grades,
however many other inputs the score has.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from itertools import pairwise, product
from typing import NamedTuple

from rulec.geometry.search import Search
from rulec.verifier.steps.methods.method import NEVER, Answer, Method
from rulec.verifier.steps.methods.value_sets import edges_by_term
from rulec.verifier.steps.terms.bounds import slopes_of
from rulec.verifier.steps.terms.circuit import Circuit, conjuncts, weighted
from rulec.verifier.steps.terms.points import Point, on_grid, representatives
from rulec.verifier.steps.terms.terms import Op, Term, beneath, has_floats

STAYS, RISES, FALLS, EITHER = range(4)  # as bits
_REVERSED = (STAYS, FALLS, RISES, EITHER)
_MOST_POINTS, _MOST_WITH_FLOATS = 2_000, 20_000  # past these, the solver is the quicker


class _Block(NamedTuple):
    uses: tuple[Term, ...]  # steps and variables
    terms: list[Term]  # all that lies between


class Signs(Method):
    def __init__(self, circuit: Circuit, search: Search, is_never: Callable[[Term], bool]) -> None:
        """`is_never` may fail to see that a condition is never met, but is right if it says so."""
        self.circuit, self.search, self._is_never = circuit, search, is_never
        self._blocks: dict[Term, _Block] = {}
        self._slopes: dict[Term, dict[Term, int]] = {}
        self._cones: dict[Term, dict[Term, list[Term]]] = {}
        self._outcomes: dict[object, int] = {}
        self._lemmas: dict[object, int] = {}

    def fall(self, value: Term, variable: Term, where: Term) -> Answer | None:
        users, ways = self._users(value), {variable: RISES}
        moving: dict[Term, list[Term]] = {}  # the terms that are yet to be marked, and why
        pending: list[tuple[int, Term]] = []
        passed, term = [], variable
        while True:
            # If all that moves goes through one step, the rest may be known from another claim.
            if not pending and term in self.circuit.named:
                passed.append(key := (term, ways[term], value, where))
                if key in self._outcomes:
                    ways[value] = self._outcomes[key]
                    break
            for user in users.get(term, ()):
                if user not in moving:
                    heappush(pending, (user.number, user))
                moving.setdefault(user, []).append(term)
            if not pending:
                break
            _, term = heappop(pending)
            self.search.spend(10)
            ways[term] = self._by_signs(term, moving[term], ways)
            if ways[term] == EITHER and (term in self.circuit.named or term is value):
                ways[term] = self._by_lemma(term, ways, where)
        way = ways.get(value, STAYS)
        self._outcomes |= dict.fromkeys(passed, way)
        return None if way & FALLS else NEVER

    def _users(self, value: Term) -> dict[Term, list[Term]]:
        """For each term beneath a value, those that it is an argument of."""
        if value not in self._cones:
            users: dict[Term, list[Term]] = {}
            for term in beneath([value]):
                for each in dict.fromkeys(term.arguments):
                    users.setdefault(each, []).append(term)
            self._cones[value] = users
            self.search.spend(4 * len(users))
        return self._cones[value]

    def _by_signs(self, term: Term, moving: list[Term], ways: dict[Term, int]) -> int:
        if term not in self._slopes:
            slopes = self._slopes[term] = {}
            for each, slope in zip(term.arguments, slopes_of(term), strict=True):
                slopes[each] = slope if slopes.get(each, slope) == slope else 0
        way = STAYS
        for each in moving:
            if its := ways[each]:
                way |= (EITHER, its, _REVERSED[its])[self._slopes[term][each]]
        return way

    def _block(self, term: Term) -> _Block:
        if term not in self._blocks:
            named = self.circuit.named
            terms = beneath([term], lambda each: each is term or each not in named)
            self.search.spend(4 * len(terms))
            uses = [it for it in terms[:-1] if it.op is Op.VARIABLE or (it in named and it.support)]
            self._blocks[term] = _Block(tuple(uses), list(set(terms).difference(uses)))
        return self._blocks[term]

    def _by_lemma(self, term: Term, ways: dict[Term, int], where: Term) -> int:
        if term.op is Op.SUM:  # what is merely added, and stays, has no say
            term = self.circuit.sum(part for part in weighted(term) if ways.get(part[0]))
        uses = self._block(term).uses
        moves = tuple(ways.get(each, STAYS) for each in uses)
        # Both rows meet `where`, so any part of it that speaks of these same steps may be assumed.
        near = (each for each in conjuncts(where) if each.support & term.support)
        given = tuple(each for each in near if set(self._block(each).uses) <= set(uses))
        if (key := (term, moves, given)) not in self._lemmas:
            way = self._by_sweep(term, uses, moves, given)
            if way is None:
                way = EITHER if EITHER in moves else self._by_pair(term, uses, moves, given)
            self._lemmas[key] = way
        return self._lemmas[key]

    def _by_sweep(
        self, term: Term, uses: Sequence[Term], moves: Sequence[int], given: Sequence[Term]
    ) -> int | None:
        """If just one step moves, and each has few values that matter, walk along it."""
        moving = [(each, way) for each, way in zip(uses, moves, strict=True) if way]
        terms = [it for each in (term, *given) for it in self._block(each).terms]
        edges, most = edges_by_term(terms), _MOST_WITH_FLOATS if has_floats(terms) else _MOST_POINTS
        if len(moving) != 1:
            return None
        options = {
            each: on_grid(each, most)
            if (cuts := edges[each]) is None
            else representatives(each, cuts)
            for each in uses
        }
        size = math.prod(map(len, options.values()))
        if not size or (size > most and len(uses) > 1):
            return None
        ((step, way),) = moving
        along = options.pop(step)
        found = STAYS
        for chosen in product(*options.values()):
            fixed = dict(zip(options, chosen, strict=True))
            values = []
            for point in (Point(fixed | {step: value}) for value in along):
                if all(point[each] for each in given):
                    values.append(point[term])
                self.search.spend(6 * len(point.known))
            for before, after in pairwise(values):
                found |= RISES * (after > before) | FALLS * (after < before)
        return (found if way & RISES else STAYS) | (_REVERSED[found] if way & FALLS else STAYS)

    def _by_pair(
        self, term: Term, uses: Sequence[Term], moves: Sequence[int], given: Sequence[Term]
    ) -> int:
        circuit = self.circuit
        first = {each: circuit.twin(each, 2) for each in uses}
        second, order = dict(first), []
        for each, way in zip(uses, moves, strict=True):
            if way:
                second[each] = circuit.twin(each, 3)
                change = circuit.difference(second[each], first[each])
                order.append(circuit.compare(change, ">=" if way == RISES else "<="))
        (before, *met), (after, *also_met) = (
            circuit.replaced([term, *given], swaps) for swaps in (first, second)
        )
        pair, change = circuit.all([*order, *met, *also_met]), circuit.difference(after, before)
        rises, falls = (
            not self._is_never(circuit.all([pair, circuit.compare(change, sign)]))
            for sign in (">", "<")
        )
        return RISES * rises | FALLS * falls
