"""The highest value of one tree is in its highest leaf that some row gets to."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from itertools import count

from rulec.verifier.steps.methods.method import Method
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.terms import Bound, Op, Row, Term


class Branches(Method):
    def __init__(self, circuit: Circuit, find: Callable[[Term], Row | None]) -> None:
        self.circuit, self._find = circuit, find

    def highest(self, value: Term, where: Term) -> Row | None:
        is_scaled = value.op is Op.SUM and len(value.arguments) == 1
        tree, rises = (value.arguments[0], value.data[0][0] > 0) if is_scaled else (value, True)
        circuit, order = self.circuit, count()
        # Each entry: its bound; then the way into a choice, that choice, and which of its values.
        pending: list[tuple[Bound, int, Term, Term, int]] = []
        row: Row | None = {}
        while tree.op is Op.CHOICE or row is None:
            if row is not None:
                for at in *range(1, len(tree.arguments), 2), len(tree.arguments) - 1:
                    option = tree.arguments[at]
                    bound = -option.high if rises else option.low
                    heapq.heappush(pending, (bound, next(order), where, tree, at))
            _, _, entering, choice, at = heapq.heappop(pending)
            tests, tree = choice.arguments[:at:2], choice.arguments[at]
            passed, taken = (tests[:-1], tests[-1:]) if at % 2 else (tests, ())
            where = circuit.all([entering, circuit.none(passed), *taken])
            row = self._find(where)
        return row if tree.op is Op.CONSTANT and pending else None
