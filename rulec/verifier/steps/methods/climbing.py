"""Start from the tried rows that come nearest to meeting a condition, and move them nearer."""

from __future__ import annotations

from bisect import bisect
from functools import partial

from rulec.verifier.steps.methods.method import Answer, Method, allowance
from rulec.verifier.steps.methods.trials import Trials
from rulec.verifier.steps.terms.circuit import branches_of, has_fixed_values
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import AT, Op, Term, beneath, is_inside, size

_SHORT_CLIMBS, _STEPS_A_SHORT_CLIMB = 5, 1_500
_STEPS_A_LONG_CLIMB, _MOST_STEPS = 300, 20_000_000  # for each term, and in all
_FEW_VARIABLES = 32
_DEEPEST = 10  # how far into a condition its distance is measured


class Climbing(Method):
    """A few short climbs are cheaper than any other way; a long one is cheaper than the solver."""

    def __init__(self, trials: Trials, is_short: bool) -> None:
        self.trials, self.is_short = trials, is_short

    def find(self, condition: Term) -> Answer | None:
        trials, starts, steps = self.trials, _SHORT_CLIMBS, _STEPS_A_SHORT_CLIMB
        if not self.is_short:
            terms = len(beneath([condition])) + 200
            starts, steps = 1, min(_STEPS_A_LONG_CLIMB * terms, _MOST_STEPS)

        def cost(point: Point) -> float:
            ruler = _Ruler(point)
            found = ruler.distance(condition, True, 0)
            trials.search.spend(2 * len(ruler.known))
            return found

        for start in sorted(trials.points, key=lambda point: trials.paid(point, cost))[:starts]:
            with allowance(trials.search, steps):
                for point, left in trials.climb(start, [condition], cost):
                    if not left:
                        if not self.is_short or condition.support.bit_count() <= _FEW_VARIABLES:
                            trials.remember(trials.row(point, condition))
                        return Answer(partial(trials.row, point, condition))
        return None


class _Ruler:
    def __init__(self, point: Point) -> None:
        self.point = point
        self.known: dict[Term, float] = {}

    def distance(self, condition: Term, wanted: bool, depth: int) -> float:
        """Roughly how far the point is from making a condition as wanted; 0 only if it does."""
        if self.point[condition] == wanted:
            return 0
        if condition not in self.known:
            is_far = depth > _DEEPEST or condition.op is Op.CONSTANT
            self.known[condition] = 1 if is_far else self._measure(condition, wanted, depth + 1)
        return self.known[condition]

    def _measure(self, condition: Term, wanted: bool, depth: int) -> float:
        op, arguments = condition.op, condition.arguments
        if op is Op.NOT:
            return self.distance(arguments[0], not wanted, depth)
        if op is not Op.TEST:
            parts = [self.distance(each, wanted, depth) for each in arguments]
            return sum(parts) if (op is Op.ALL) == wanted else min(parts)
        (term,), edges = arguments, condition.data
        if term.op is Op.CHOICE and has_fixed_values(term):  # a grade is as far off as its band is
            ways, in_the_way = [], 0.0
            for test, value in branches_of(term.arguments):
                if is_inside(edges, value.data) == wanted:
                    ways.append(in_the_way + self.distance(test, True, depth))
                else:
                    in_the_way += self.distance(test, False, depth)
            ways += [in_the_way] * (is_inside(edges, term.arguments[-1].data) == wanted)
            return min(ways, default=1) or 1
        now = self.point[term]
        at = bisect(edges, (now, AT))
        gap, cut = min((size(cut - now), cut) for cut, _ in edges[max(at - 1, 0) : at + 1])
        return 1e-6 + float(gap / (gap + size(cut) + 1))
