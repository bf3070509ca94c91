"""Puts each question to the methods, cheapest first, under one work limit.

Bounds have had their turn already, as the question's terms were made.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager

from rulec.geometry.search import Search
from rulec.verifier.steps.comparing import falls
from rulec.verifier.steps.methods.bisecting import Bisecting
from rulec.verifier.steps.methods.branches import Branches
from rulec.verifier.steps.methods.climbing import Climbing
from rulec.verifier.steps.methods.forests.method import Forests
from rulec.verifier.steps.methods.method import NEVER, Answer, Method, allowance
from rulec.verifier.steps.methods.narrowing import Narrowing
from rulec.verifier.steps.methods.signs import Signs
from rulec.verifier.steps.methods.solver import Relaxing, Solver
from rulec.verifier.steps.methods.trials import Trials
from rulec.verifier.steps.methods.value_sets import ValueSets
from rulec.verifier.steps.terms.circuit import Circuit, conjuncts
from rulec.verifier.steps.terms.terms import Number, Row, Term, independent_groups

# Any of these can be left out, and every answer stays the same.
SHORTCUTS: Collection[type[Method]] = (
    Forests,
    Signs,
    Trials,
    ValueSets,
    Branches,
    Narrowing,
    Climbing,
    Bisecting,
)
_STEPS_A_LEMMA = 600_000
_SHORT_BISECTION, _LONG_BISECTION = 150_000, 4_000_000


class Prover:
    def __init__(self, circuit: Circuit, search: Search) -> None:
        self.circuit, self.search = circuit, search
        self.trials = Trials(circuit, search)
        value_sets = ValueSets(circuit, search)
        solver = Solver(circuit, search, value_sets if ValueSets in SHORTCUTS else None)
        methods = [
            Forests(circuit, search, self.trials),
            Signs(circuit, search, self._is_plainly_never),
            self.trials,
            Climbing(self.trials, is_short=True),
            value_sets,
            Branches(circuit, self.find),
            Narrowing(circuit, search),
            Climbing(self.trials, is_short=False),
            Bisecting(circuit, search, _SHORT_BISECTION),
            Relaxing(solver),
            Bisecting(circuit, search, _LONG_BISECTION),
            solver,
        ]
        self.methods = [each for each in methods if type(each) in (*SHORTCUTS, Relaxing, Solver)]
        self._answers: dict[Term, Answer] = {circuit.true: Answer(dict), circuit.false: NEVER}

    def is_attained(self, *conditions: Term) -> bool:
        """Whether some row meets all of these."""
        return all(self._answer(part).witness for part in self._parts(conditions))

    def find(self, *conditions: Term) -> dict[Term, Number] | None:
        """Such a row, with the variables that they name."""
        row: dict[Term, Number] = {}
        for part in self._parts(conditions):
            if (witness := self._answer(part).witness) is None:
                return None
            row |= witness()
        return row

    def _parts(self, conditions: Collection[Term]) -> list[Term]:
        """Conditions that share no variable are separate questions, and each is asked once."""
        groups = independent_groups(conjuncts(self.circuit.all(conditions)))
        return [self.circuit.all(group) for group in groups]

    def _answer(self, condition: Term) -> Answer:
        if condition not in self._answers:
            for method in self.methods:
                if (answer := method.find(condition)) is not None:
                    break
            assert answer is not None
            if answer.witness and isinstance(method, Bisecting | Relaxing | Solver):
                self.trials.remember(answer.witness())
            self._answers[condition] = answer
        return self._answers[condition]

    def find_fall(self, value: Term, variable: Term, where: Term) -> Row | None:
        """A pair as `Method.fall` gives it, if there is one."""
        for method in self.methods:
            if (answer := method.fall(value, variable, where)) is not None:
                return answer.witness() if answer.witness else None
        return self.find(falls(self.circuit, value, variable, where))

    def share(self, among: float) -> AbstractContextManager[None]:
        """An allowance of an even share of the work that is left."""
        return allowance(self.search, int((self.search.max_steps - self.search.steps) / among))

    def _is_plainly_never(self, condition: Term) -> bool:
        with allowance(self.search, _STEPS_A_LEMMA):
            return not self.is_attained(condition)
        return False
