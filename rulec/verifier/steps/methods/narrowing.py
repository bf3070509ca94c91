"""Bounds once more, on only the values that the question allows its inputs, such as age < 25."""

from __future__ import annotations

from rulec.geometry.search import Search
from rulec.verifier.steps.methods.method import NEVER, Answer, Method
from rulec.verifier.steps.terms.circuit import Circuit, conjuncts
from rulec.verifier.steps.terms.terms import BELOW, Bound, Domain, Op, Term, beneath

_STEPS_A_TERM = 60
_MOST_TERMS = 20_000


class Narrowing(Method):
    def __init__(self, circuit: Circuit, search: Search) -> None:
        self.circuit, self.search = circuit, search

    def find(self, condition: Term) -> Answer | None:
        circuit, parts = self.circuit, conjuncts(condition)
        ends: dict[Term, tuple[Bound, Bound]] = {}
        for part in parts:
            test = part.arguments[0] if part.op is Op.NOT else part
            if test.op is Op.TEST and test.arguments[0].op is Op.VARIABLE:
                (term,), edges, is_negated = test.arguments, test.data, test is not part
                low, high = ends.get(term, (term.low, term.high))
                if not is_negated:
                    low = max(low, edges[0][0])
                if (len(edges) + is_negated) % 2 == 0:
                    value, side = edges[-1]
                    high = min(high, value - (term.grid or 0) * (side == BELOW))
                if low > high:
                    return NEVER
                ends[term] = low, high
        if len(parts) < 2 or not ends or (size := len(beneath(parts))) > _MOST_TERMS:
            return None
        self.search.spend(_STEPS_A_TERM * size)
        narrow = {term: self._stand_in(term, *its) for term, its in ends.items()}
        return NEVER if circuit.replaced([condition], narrow)[0] is circuit.false else None

    def _stand_in(self, term: Term, low: Bound, high: Bound) -> Term:
        if low == high and not isinstance(low, float):
            return self.circuit.constant(low)
        return self.circuit.variable(Domain("narrowed"), low, high, term.grid)
