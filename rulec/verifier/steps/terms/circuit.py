"""Makes terms, each only once, and works out at once whatever bounds can settle.

Because equal terms are one object, two versions of a spec share all that an edit left alone, and so
do the two rows of a pair. A test that its term's bounds decide is a constant before any search.
"""

from __future__ import annotations

import heapq
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

from rulec.spec.conditions import Operator
from rulec.spec.types import Rounding
from rulec.verifier.steps.terms.bounds import bounds_of
from rulec.verifier.steps.terms.spreads import Spreads
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    AT,
    BELOW,
    Bound,
    Domain,
    Edge,
    Number,
    Op,
    Term,
    beneath,
    compute,
    is_inside,
    plain,
    size,
)

Weighted = Iterable[tuple[Term, Number]]


class Circuit:
    def __init__(self) -> None:
        self._made: dict[object, Term] = {}
        self._twins: dict[tuple[Term, int], Term] = {}
        self.spreads = Spreads()
        self.variables: list[Term] = []
        # The values of steps, and of the terms of a sum: where a proof may be cut into lemmas.
        self.named: set[Term] = set()
        self.in_exponents = 0  # the support of all exponents
        self.false, self.true = self.constant(0), self.constant(1)

    def constant(self, value: Number) -> Term:
        key = value.numerator, value.denominator
        if key not in self._made:
            value = plain(value)
            term = Term(Op.CONSTANT, (), value, len(self._made), 0, 0, value, value, size(value))
            self._made[key] = term
        return self._made[key]

    def variable(self, domain: Domain, low: Bound, high: Bound, grid: Number | None) -> Term:
        bit = 1 << len(self.variables)
        term = Term(Op.VARIABLE, (), domain, len(self._made), 0, bit, low, high, grid)
        self._made[domain] = term
        self.variables.append(term)
        return term

    def twin(self, term: Term, which: int = 1) -> Term:
        """A variable of its own that can be whatever the term can: the term on another row."""
        if (term, which) not in self._twins:
            domain = replace(term.data) if term.op is Op.VARIABLE else Domain("step")
            if domain.flag_of:
                domain = replace(domain, flag_of=self.twin(domain.flag_of, which))
            self._twins[term, which] = self.variable(domain, term.low, term.high, term.grid)
        return self._twins[term, which]

    def variables_of(self, term: Term) -> list[Term]:
        bits = bin(term.support)[:1:-1]
        return [self.variables[at] for at, bit in enumerate(bits) if bit == "1"]

    def make(self, op: Op, arguments: Sequence[Term], data: Any = None) -> Term:
        """A term just as it is given. The methods below simplify first."""
        key = op, tuple(arguments), data
        if (term := self._made.get(key)) is not None:
            return term
        support = height = 0
        for each in arguments:
            support |= each.support
            height = max(height, each.height)
        if not support:
            return self.constant(compute(op, data, [each.data for each in arguments]))
        low, high, grid = bounds_of(op, arguments, data)
        if low == high and not isinstance(low, float):
            return self.constant(low)
        term = Term(op, key[1], data, len(self._made), height + 1, support, low, high, grid)
        self._made[key] = term
        return term

    def sum(self, parts: Weighted, constant: Number = 0) -> Term:
        weights: dict[Term, Number] = {}
        for term, weight in parts:
            if term.op is Op.CONSTANT:
                constant += weight * term.data
            else:
                weights[term] = weights.get(term, 0) + weight
        terms = _in_order(term for term, weight in weights.items() if weight)
        if len(terms) == 1 and weights[terms[0]] == 1 and not constant:
            return terms[0]
        return self.make(
            Op.SUM, terms, (tuple(plain(weights[each]) for each in terms), plain(constant))
        )

    def difference(self, left: Term, right: Term) -> Term:
        """`left - right`, without whatever both add up."""
        term = self.flat_sum([(left, 1), (right, -1)])
        if term.op is Op.SUM:
            low, high = self.spreads.of(left, right)
            term.low, term.high = max(term.low, low), min(term.high, high)
        return term

    def flat_sum(self, parts: Weighted) -> Term:
        """A sum with no sum among its arguments."""
        weights: dict[Term, Number] = {}
        pending: list[tuple[int, Term]] = []
        constant: Number = 0
        while True:
            for term, weight in parts:
                if term.op is Op.SUM and term not in weights:
                    heapq.heappush(pending, (-term.number, term))
                weights[term] = weights.get(term, 0) + weight
            if not pending:
                return self.sum(weights.items(), constant)
            _, inner = heapq.heappop(pending)
            factor = weights.pop(inner)
            constant += factor * inner.data[1]
            parts = [(term, factor * weight) for term, weight in weighted(inner)]

    def product(self, left: Term, right: Term) -> Term:
        for one, other in (left, right), (right, left):
            if one.op is Op.CONSTANT:
                return self.sum([(other, one.data)])
        return self.make(Op.PRODUCT, sorted([left, right], key=lambda term: term.number))

    def quotient(self, top: Term, bottom: Term) -> Term:
        if bottom.op is Op.CONSTANT:
            return self.sum([(top, bottom.data and Fraction(1, bottom.data))])
        return self.make(Op.QUOTIENT, (top, bottom))

    def power(self, base: Term, exponent: Term) -> Term:
        if exponent.op is Op.CONSTANT and exponent.data in range(-4, 5):
            whole = reduce(self.product, [base] * abs(exponent.data), self.true)
            return whole if exponent.data >= 0 else self.quotient(self.true, whole)
        self.in_exponents |= exponent.support
        return self.make(Op.POWER, (base, exponent))

    def extreme(self, op: Op, terms: Iterable[Term]) -> Term:
        """The MIN or the MAX."""
        options = _in_order(terms)
        return options[0] if len(options) == 1 else self.make(op, options)

    def round(self, term: Term, unit: Number, way: Rounding) -> Term:
        if term.grid is not None and term.grid % unit == 0:
            return term
        return self.make(Op.ROUND, (term,), (unit, way))

    def choice(self, branches: Iterable[tuple[Term, Term]], default: Term) -> Term:
        """The value beside the first condition that holds."""
        arguments: list[Term] = []
        for condition, value in branches:
            if condition is self.true:
                default = value
                break
            if condition is not self.false:
                arguments += (condition, value)
        while arguments and arguments[-1] is default:
            del arguments[-2:]
        return self.make(Op.CHOICE, (*arguments, default)) if arguments else default

    def as_number(self, condition: Term) -> Term:
        return self.choice([(condition, self.true)], self.false)

    def test(self, term: Term, edges: Iterable[Edge], from_the_start: bool = False) -> Term:
        """Whether a term is inside. Each edge leads in or out, in turn."""
        kept: list[Edge] = []
        for value, side in edges:
            if grid := term.grid:  # "above 17" and "below 18" are then the same edge
                ticks = -(-value // grid) if side == BELOW else value // grid + 1
                value, side = ticks * grid, BELOW
            if kept and kept[-1] == (value, side):
                kept.pop()
            else:
                kept.append((plain(value), side))
        first, last = bisect(kept, (term.low, AT)), bisect(kept, (term.high, AT))
        inner = kept[first:last]
        if not inner:
            found = self.false
        elif term.op is Op.CHOICE and len(term.arguments) == 3 and has_fixed_values(term):
            condition, *values = term.arguments
            then, otherwise = (is_inside(inner, each.data) for each in values)
            found = self.constant(int(then)) if then == otherwise else condition
            found = self.negation(found) if otherwise and not then else found
        else:
            found = self.make(Op.TEST, (term,), tuple(inner))
        return self.negation(found) if (first + from_the_start) % 2 else found

    def compare(self, term: Term, operator: Operator, value: Number = 0) -> Term:
        below, above = (value, BELOW), (value, ABOVE)
        edges = {"<": [below], ">=": [below], "<=": [above], ">": [above]}.get(operator)
        return self.test(term, edges or [below, above], operator in ("<", "<=", "!="))

    def negation(self, condition: Term) -> Term:
        if condition.op is Op.NOT:
            return condition.arguments[0]
        return self.make(Op.NOT, (condition,))

    def all(self, conditions: Iterable[Term]) -> Term:
        return self._join(Op.ALL, conditions, self.true, self.false)

    def any(self, conditions: Iterable[Term]) -> Term:
        return self._join(Op.ANY, conditions, self.false, self.true)

    def none(self, conditions: Iterable[Term]) -> Term:
        return self.all(map(self.negation, conditions))

    def _join(self, op: Op, conditions: Iterable[Term], neutral: Term, decisive: Term) -> Term:
        parts: set[Term] = set()
        for each in conditions:
            if each.op is Op.NOT and each.arguments[0].op is _OPPOSITE[op]:
                parts.update(map(self.negation, each.arguments[0].arguments))
            else:
                parts.update(each.arguments if each.op is op else (each,))
        parts.discard(neutral)
        if decisive in parts or any(it.op is Op.NOT and it.arguments[0] in parts for it in parts):
            return decisive
        return self.make(op, _in_order(parts)) if len(parts) > 1 else next(iter(parts), neutral)

    def replaced(self, roots: Sequence[Term], swaps: Mapping[Term, Term]) -> list[Term]:
        """The same terms, with some of those beneath them swapped for others."""
        touched = reduce(int.__or__, (each.support for each in swaps), 0)
        new = dict(swaps)
        for term in beneath(roots, lambda term: term.support & touched and term not in swaps):
            if term not in new and any(each in new for each in term.arguments):
                new[term] = self._rebuilt(term, new)
        return [new.get(root, root) for root in roots]

    def on_two_rows(
        self, terms: Sequence[Term], moving: Sequence[Term]
    ) -> tuple[list[Term], list[Term]]:
        """The terms on one row, and on another where these variables' twins stand for them."""
        return (
            self.replaced(terms, {each: each for each in moving}),
            self.replaced(terms, {each: self.twin(each) for each in moving}),
        )

    def _rebuilt(self, term: Term, new: Mapping[Term, Term]) -> Term:
        op, arguments = term.op, [new.get(each, each) for each in term.arguments]
        if op is Op.SUM:  # what stays is summed apart, so that both rows of a pair share that sum
            stays = self.sum(part for part in weighted(term) if part[0] not in new)
            moved = [(new[each], weight) for each, weight in weighted(term) if each in new]
            return self.sum([(stays, 1), *moved], term.data[1])
        if op is Op.CHOICE:
            return self.choice(branches_of(arguments), arguments[-1])
        if op is Op.TEST:
            return self.test(arguments[0], term.data)
        if op in _OPPOSITE:
            return (self.all if op is Op.ALL else self.any)(arguments)
        return self.negation(arguments[0]) if op is Op.NOT else self.make(op, arguments, term.data)


_OPPOSITE = {Op.ALL: Op.ANY, Op.ANY: Op.ALL}


def weighted(total: Term) -> Iterable[tuple[Term, Number]]:
    """The arguments of a SUM, each with its weight."""
    return zip(total.arguments, total.data[0], strict=True)


def branches_of(arguments: Sequence[Term]) -> Iterable[tuple[Term, Term]]:
    """The conditions and values among the arguments of a CHOICE, without its default."""
    return zip(arguments[:-1:2], arguments[1::2], strict=True)


def has_fixed_values(choice: Term) -> bool:
    return not any(each.support for each in (*choice.arguments[1::2], choice.arguments[-1]))


def conjuncts(condition: Term) -> tuple[Term, ...]:
    return condition.arguments if condition.op is Op.ALL else (condition,)


def _in_order(terms: Iterable[Term]) -> list[Term]:
    return sorted(set(terms), key=lambda term: term.number)
