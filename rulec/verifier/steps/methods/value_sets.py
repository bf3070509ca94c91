"""Every value that a term can take, computed outright.

A *module* of a term is a part of it whose variables reach it by no other way. Modules combine
freely, so the term's values follow from theirs, and their insides can be forgotten. The points of a
scorecard are modules of its score: 50 tables of 8 bands have 8^50 rows, but only a few thousand
sums, which are kept as the bits of one integer.

A part that is only compared with constants needs just one value from between each two of them.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from rulec.geometry.search import Search
from rulec.verifier.steps.methods.method import NEVER, Answer, Method
from rulec.verifier.steps.terms.bounds import slopes_of
from rulec.verifier.steps.terms.circuit import Circuit, weighted
from rulec.verifier.steps.terms.edges import edge_before
from rulec.verifier.steps.terms.points import Point, Ticks, on_grid, representatives
from rulec.verifier.steps.terms.terms import (
    BELOW,
    CONDITIONS,
    Edge,
    Number,
    Op,
    Row,
    Term,
    compute,
    has_floats,
    independent_groups,
    plain,
)

# Terms evaluated to list one set. Past this the solver is quicker, unless floats hamper it.
_MOST_WORK, _MOST_WORK_WITH_FLOATS = 6_000, 600_000
_MOST_BITS = 2**21
_FEW_VALUES = 200
_FOLDED = frozenset({Op.SUM, Op.MIN, Op.MAX, Op.ALL, Op.ANY})
Recipe = Iterable[tuple[Term, Number]]


class ValueSet(NamedTuple):
    values: Sequence[Number]  # in order
    recipe: Callable[[Number], Recipe]  # what its modules must be, to give a value


class _Anatomy(NamedTuple):
    modules: list[Term]  # the largest ones, of which some may be variables
    above: list[Term]  # the term itself, and all that lies between it and them


class ValueSets(Method):
    def __init__(self, circuit: Circuit, search: Search) -> None:
        self.circuit, self.search = circuit, search
        self._sets: dict[Term, ValueSet | None] = {}
        self._anatomies: dict[Term, _Anatomy] = {}

    def find(self, condition: Term) -> Answer | None:
        if (found := self.of(condition)) is None:
            return None
        return Answer(partial(self.row, [(condition, 1)])) if 1 in found.values else NEVER

    def highest(self, value: Term, where: Term) -> Row | None:
        rises = True
        while _is_a_curve(value):
            rises ^= slopes_of(value)[0] < 0
            (value,) = value.arguments
        found = None if where.support else self.of(value)
        return found and self.row([(value, found.values[-1 if rises else 0])])

    def row(self, recipe: Recipe) -> dict[Term, Number]:
        """The variables that give these modules these values."""
        row, pending = {}, list(recipe)
        for term, value in pending:
            if term.op is Op.VARIABLE:
                row[term] = value
            elif found := self._sets.get(term):
                pending += found.recipe(value)
        return row

    def known_modules(
        self, term: Term, is_handy: Callable[[Term, ValueSet], bool]
    ) -> dict[Term, ValueSet]:
        """The largest modules that are numbers and have a handy set."""
        found, pending = {}, [term]
        for outer in pending:
            for each in self._anatomy(outer).modules:
                if each.op is Op.VARIABLE:
                    continue
                if each.op not in CONDITIONS and (its := self.of(each)) and is_handy(each, its):
                    found[each] = its
                else:
                    pending.append(each)
        return found

    def of(self, term: Term) -> ValueSet | None:
        """None if there are too many."""
        sets = self._sets
        pending: list[tuple[Term, Callable[[], ValueSet | None] | None]] = [(term, None)]
        while pending:
            top, finish = pending.pop()
            if finish:
                sets[top] = finish()
            elif top not in sets:
                needs, finish = self._plan(top)
                pending += [(top, finish), *((each, None) for each in needs)]
        return sets[term]

    def _plan(self, term: Term) -> tuple[list[Term], Callable[[], ValueSet | None]]:
        """The terms whose sets come first, and what then makes this one's."""
        if term.op is Op.VARIABLE:
            return [], partial(_of_variable, term)
        if term.op in _FOLDED:
            flat = self.circuit.flat_sum([(term, 1)]) if term.op is Op.SUM else term
            groups = independent_groups(flat.arguments) if flat.op is term.op else []
            # A sum that cancels has lost variables, which its witness must have.
            if len(groups) > 1 and flat.support == term.support:
                parts = self._regrouped(flat, groups)
                return parts, partial(self._folded, flat, parts)
        anatomy = self._anatomy(term)
        needs = [each for each in anatomy.modules if each.op is not Op.VARIABLE]
        return needs, partial(self._listed, term, anatomy)

    def _regrouped(self, term: Term, groups: list[list[Term]]) -> list[Term]:
        if term.op is Op.SUM:
            weights = dict(weighted(term))
            return [self.circuit.sum((each, weights[each]) for each in group) for group in groups]
        make = self.circuit.make
        return [make(term.op, group) if len(group) > 1 else group[0] for group in groups]

    def _anatomy(self, term: Term) -> _Anatomy:
        """Open the tallest terms first, until those that are left share no variable."""
        if term not in self._anatomies:
            modules: list[Term] = []
            above, frontier = [term], dict.fromkeys(it for it in term.arguments if it.support)
            while frontier:
                self.search.spend(2 * len(frontier))
                seen = shared = 0
                for each in frontier:
                    is_opened = term.op in CONDITIONS and _is_a_curve(each)
                    shared |= each.support if is_opened else seen & each.support
                    seen |= each.support
                modules += (each for each in frontier if not each.support & shared)
                left = [each for each in frontier if each.support & shared]
                tallest = max((each.height for each in left), default=0)
                opened = [each for each in left if each.height == tallest]
                above += opened
                inner = (it for each in opened for it in each.arguments if it.support)
                frontier = dict.fromkeys([*(it for it in left if it.height < tallest), *inner])
            self._anatomies[term] = _Anatomy(modules, above)
        return self._anatomies[term]

    def _listed(self, term: Term, anatomy: _Anatomy) -> ValueSet | None:
        modules, above = anatomy
        edges = edges_by_term(above)
        # On one part, only one branch is taken for each value, so a long table is not costly.
        most = _MOST_WORK_WITH_FLOATS if has_floats(above) or len(modules) == 1 else _MOST_WORK
        options, work = [], len(above)
        for each in modules:
            if each.op is Op.VARIABLE and (cuts := edges[each]) is not None:
                values: Sequence[Number] = representatives(each, cuts)
            elif (found := self.of(each)) is None:
                return None
            else:
                values = found.values
                if (cuts := edges[each]) is None and len(values) > _FEW_VALUES:
                    cuts = _edges_through(each, above)
                values = values if cuts is None else _one_each(values, cuts)
            options.append(values)
            work *= len(values)
            if work > most:
                return None
        self.search.spend(4 * work)
        recipes: dict[Number, tuple[Number, ...]] = {}
        for chosen in product(*options):
            recipes.setdefault(Point(dict(zip(modules, chosen, strict=True)))[term], chosen)
        return ValueSet(sorted(recipes), lambda value: zip(modules, recipes[value], strict=True))

    def _folded(self, term: Term, parts: list[Term]) -> ValueSet | None:
        """Take in one part at a time, and remember how each value so far came about."""
        sets = [found.values for each in parts if (found := self._sets[each])]
        if len(sets) < len(parts):
            return None
        is_sum = term.op is Op.SUM
        if is_sum and term.grid and sum(it[-1] - it[0] for it in sets) < term.grid * _MOST_BITS:
            return self._sums(term.data[1], term.grid, parts, sets)
        so_far: Iterable[Number] = [term.data[1] if is_sum else 0]
        origins: list[dict[Number, tuple[Number, Number]]] = []
        for values in sets:
            pairs = list(so_far), values
            if (work := math.prod(map(len, pairs))) > _MOST_WORK:
                return None
            self.search.spend(4 * work)
            combine = sum if is_sum else partial(compute, term.op, None) if origins else _last
            origins.append({combine(pair): pair for pair in product(*pairs)})
            so_far = origins[-1]

        def recipe(value: Number) -> Recipe:
            for part, origin in zip(parts[::-1], origins[::-1], strict=True):
                value, own = origin[value]
                yield part, own

        return ValueSet(sorted(so_far), recipe)

    def _sums(
        self, constant: Number, unit: Number, parts: list[Term], sets: list[Sequence[Number]]
    ) -> ValueSet | None:
        """Bit `k` says that a sum is `k` units above the least, so adding a value is a shift."""
        least = constant + sum(values[0] for values in sets)
        shifts = [[(value - values[0]) // unit for value in values] for values in sets]
        work = sum(map(len, shifts)) * (1 + sum(each[-1] for each in shifts) // 4_000)
        if work > _MOST_WORK_WITH_FLOATS:
            return None
        prefixes = [1]
        for each in shifts:
            bits = 0
            for shift in each:
                bits |= prefixes[-1] << shift
            prefixes.append(bits)

        def recipe(value: Number) -> Recipe:
            bit = (value - least) // unit
            for at in reversed(range(len(parts))):
                shift = next(it for it in shifts[at] if it <= bit and prefixes[at] >> bit - it & 1)
                yield parts[at], plain(sets[at][0] + shift * unit)
                bit -= shift

        digits = bin(prefixes[-1])[:1:-1]
        self.search.spend(work + len(digits))
        return ValueSet(
            Ticks(least, unit, [at for at, bit in enumerate(digits) if bit == "1"]), recipe
        )


def edges_by_term(terms: Iterable[Term]) -> defaultdict[Term, list[Edge] | None]:
    """Where these terms test each of their arguments; None if one does more than test it."""
    edges: defaultdict[Term, list[Edge] | None] = defaultdict(list)
    for term in terms:
        for each in term.arguments:
            if term.op is not Op.TEST:
                edges[each] = None
            elif (cuts := edges[each]) is not None:
                cuts += term.data
    return edges


def _is_monotone(term: Term) -> bool:
    return len(term.arguments) == 1 and term.op in (Op.SUM, Op.ROUND, Op.CURVE)


def _is_a_curve(term: Term) -> bool:
    """Its values are dear to list, so its tests are better moved to what is beneath it."""
    while _is_monotone(term) and term.op is not Op.CURVE:
        (term,) = term.arguments
    return term.op is Op.CURVE


def _edges_through(term: Term, above: list[Term]) -> list[Edge] | None:
    """The same for one term, also by way of monotone functions, as grades test a score's odds."""
    edges: defaultdict[Term, list[Edge] | None] = defaultdict(list, {above[0]: None})
    for user in sorted(above, key=lambda each: -each.number):
        own = edges[user]
        if user.op is Op.TEST:
            own = user.data
        elif own is not None:
            own = [edge_before(user, edge) for edge in own] if _is_monotone(user) else None
        for each in user.arguments:
            edges[each] = None if own is None or (cuts := edges[each]) is None else [*cuts, *own]
    return edges[term]


def _last(pair: Sequence[Number]) -> Number:
    return pair[-1]


def _one_each(values: Sequence[Number], edges: Iterable[Edge]) -> list[Number]:
    starts = {(bisect_left if side == BELOW else bisect_right)(values, cut) for cut, side in edges}
    return [values[at] for at in sorted({0, *starts}) if at < len(values)]


def _of_variable(variable: Term) -> ValueSet | None:
    values = on_grid(variable, _MOST_WORK)
    return ValueSet(values, lambda value: ()) if values else None
