"""A Plan as terms: the value of each step, and the ways in which it can have none.

This says with terms what `rulec.geometry.steps.exact` does with one row. On a row that has no
answer a step's value is arbitrary, so every question comes with the condition that there is one.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import inf
from typing import NamedTuple

from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, meet, members
from rulec.geometry.regions import Region
from rulec.geometry.steps.exact import LARGEST
from rulec.geometry.steps.plan import Plan, Stage, formula_of
from rulec.spec.computed import Computed, Holds
from rulec.spec.formulas import Name
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.verifier.steps.arithmetic import Arithmetic
from rulec.verifier.steps.inputs import NO_LABEL, Inputs, Wire, grid_of
from rulec.verifier.steps.terms.terms import ABOVE, BELOW, Edge, Op, Term, beneath, single
from rulec.verifier.steps.trees import WiredTree


class Hazards(NamedTuple):
    """Where a step has no value, other than in a gap or an overlap; in the order they arise."""

    undefined_test: Term
    undefined_outcome: Term
    no_term: Term  # of `highest of` or `lowest of`
    out_of_range: Term


class Member(NamedTuple):
    """What one term may add to a list."""

    is_there: Term
    value: Term


Result = Wire | list[Member]


class Wiring:
    """With a `guide`, each step is worked out from the guide's values for those before it."""

    def __init__(self, plan: Plan, inputs: Inputs, guide: Wiring | None = None) -> None:
        self.plan, self.inputs, self.circuit = plan, inputs, inputs.circuit
        self.types = {name: each.type for name, each in plan.policy.variables.items()}
        self.results: dict[str, Result] = {}
        self.wires: dict[str, Wire] = {}  # what later steps use: the results, or the guide's
        self.lists: dict[str, list[Member]] = {}
        self._guide = guide
        self.test = cache(self._test)
        self._computed = cache(self._compute)
        self._flagged = {flag: axis for axis, flag in plan.flags.items()}
        # The variables may be wider than this plan's inputs, if another plan shares them.
        needed = {plan.axes[number].name for number in plan.needed}
        usable = (
            it
            for it in plan.policy.inputs
            if it.name in needed or inputs.types.get(it.name) == it.type
        )
        self.misfits = [self._take_input(each) for each in usable]
        self.typed = self.circuit.none(self.misfits)
        self.assumed = self.region(plan.assumed)
        self.hazards = [self._take(stage) for stage in plan.stages]

    def region(self, region: Region | None) -> Term:
        if region is None:
            return self.circuit.false
        parts = [self.test(axis, cells) for axis, cells in region.box.items()]
        parts += (self.circuit.negation(self.region(hole)) for hole in region.holes)
        return parts[0] if len(parts) == 1 else self.circuit.all(parts)

    def axis(self, number: int) -> Wire:
        plan = self.plan
        if number in self._flagged:
            _, undefined = self._computed(plan.computed[self._flagged[number]])
            return Wire(self.circuit.as_number(undefined), self.circuit.false)
        if number in plan.computed:
            return self._computed(plan.computed[number])[0]
        return self.wires[plan.axes[number].name]

    def _test(self, number: int, cells: Cells) -> Term:
        axis, wire, circuit = self.plan.axes[number], self.axis(number), self.circuit
        present = meet(cells, axis.present)
        edges: list[Edge] = []
        if isinstance(axis, NumberAxis):
            from_the_start = contains(present, 0)
            for cell in (each for each in present if 0 < each < axis.size):
                low, _, is_closed, _ = axis.interval(cell, cell + 1)
                assert low is not None
                edges.append((self.inputs.number(low, axis.type), BELOW if is_closed else ABOVE))
        else:
            assert isinstance(axis, LabelAxis)
            from_the_start = contains(present, axis.other or 0)
            named = set(members(present))
            for cell in range(len(axis.labels)):
                if (cell in named) != from_the_start:
                    code = self.inputs.number(axis.labels[cell], axis.type)
                    edges += (code, BELOW), (code + 1, BELOW)
        holds = circuit.test(wire.value, sorted(edges), from_the_start)
        if wire.missing is circuit.false:
            return holds
        if contains(cells, axis.size):
            return circuit.any([holds, wire.missing])
        return circuit.all([holds, circuit.negation(wire.missing)])

    def equals(self, name: str, value: Value | None) -> Term:
        wire, circuit = self.wires[name], self.circuit
        if value is None:
            return wire.missing
        is_it = circuit.compare(wire.value, "=", self.inputs.number(value, self.types[name]))
        return circuit.all([is_it, circuit.negation(wire.missing)])

    def _compute(self, value: Computed) -> tuple[Wire, Term]:
        """Something computed in place, and where it is undefined."""
        circuit, formula, what = self.circuit, formula_of(value), value.computation
        if formula is None:
            listed = self.lists[value.names[0]]
            if isinstance(what, Holds):
                code = self.inputs.number(what.value, self.types[what.list])
                found = ([it.is_there, circuit.compare(it.value, "=", code)] for it in listed)
                holds = circuit.any(map(circuit.all, found))
            else:
                holds = circuit.none(each.is_there for each in listed)
            return Wire(self.circuit.as_number(holds), circuit.false), circuit.false
        if isinstance(formula, Name):
            return self.wires[formula.name], circuit.false
        missing = circuit.any(self.wires[name].missing for name in value.names)
        term, undefined = Arithmetic(circuit).of(formula, lambda name: self.wires[name].value)
        return Wire(term, missing), circuit.all([undefined, circuit.negation(missing)])

    def recoded(self, term: Term, source: Type, target: Type) -> Term:
        """A label's number in one type, as its number in another."""
        circuit, number = self.circuit, self.inputs.number
        old, new = self.inputs.labels(source), self.inputs.labels(target)
        if old is new or old == new[: len(old)]:
            return term
        pairs = [(number(it, source), number(it, target)) for it in min(old, new, key=len)]
        branches = ((circuit.compare(term, "=", was), circuit.constant(now)) for was, now in pairs)
        return circuit.choice(branches, circuit.constant(NO_LABEL))

    def result_as(self, name: str, type: Type) -> Result | None:
        """A result in the numbering of another type; None if the two have nothing in common."""
        result, own = self.results[name], self.types[name]
        if own.family != type.family:
            return None
        if isinstance(result, Wire):
            return result._replace(value=self.recoded(result.value, own, type))
        return [each._replace(value=self.recoded(each.value, own, type)) for each in result]

    def _set(self, name: str, result: Result) -> None:
        self.results[name] = result
        if self._guide and name in self._guide.results:
            guided = self._guide.result_as(name, self.types[name])
            result = guided if guided and type(guided) is type(result) else result
        if isinstance(result, Wire):
            self.wires[name] = result
        else:
            self.lists[name] = result

    def _take_input(self, input: Variable) -> Term:
        shared, wire = self.inputs.types[input.name], self.inputs.wires[input.name]
        if shared == input.type:
            self._set(input.name, wire)
            return self.circuit.false
        value, misfit = self._fitted(self.recoded(wire.value, shared, input.type), input.type)
        self._set(
            input.name, Wire(value, wire.missing if input.type.missing else self.circuit.false)
        )
        if input.type.missing:
            return self.circuit.all([misfit, self.circuit.negation(wire.missing)])
        return self.circuit.any([misfit, wire.missing])

    def _fitted(self, value: Term, type: Type) -> tuple[Term, Term]:
        """A value rounded to a type, and where it is still outside it."""
        circuit, grid, outside = self.circuit, grid_of(type), []
        if self.inputs.labels(type):
            return value, circuit.compare(value, "=", NO_LABEL)
        if grid is None:
            value = circuit.make(Op.CURVE, [value], single) if type.kind is Kind.FLOAT32 else value
        elif type.rounding:
            value = circuit.round(value, grid, type.rounding)
        else:
            floor = circuit.round(value, grid, "down")
            outside.append(circuit.compare(circuit.sum([(value, 1), (floor, -1)]), ">"))
        if self._may_overflow(value):
            outside += (
                circuit.compare(value, ">=", LARGEST),
                circuit.compare(value, "<=", -LARGEST),
            )
        low, high, low_closed, high_closed = type.bounds or (None, None, False, False)
        if low is not None:
            outside.append(
                circuit.compare(value, "<" if low_closed else "<=", self.inputs.number(low, type))
            )
        if high is not None:
            outside.append(
                circuit.compare(value, ">" if high_closed else ">=", self.inputs.number(high, type))
            )
        return value, circuit.any(outside)

    def _may_overflow(self, value: Term) -> bool:
        """Whether it may pass float64, and not just by a vast input or a tiny divisor."""
        if value.low > -LARGEST and value.high < LARGEST:
            return False
        if any(inf in (-it.low, it.high) for it in self.circuit.variables_of(value)):
            return False
        return not any(each.op in (Op.QUOTIENT, Op.CURVE) for each in beneath([value]))

    def _take(self, stage: Stage) -> Hazards:
        circuit, trees = (
            self.circuit,
            [WiredTree(self.circuit, self.region, each, stage.combine) for each in stage.trees],
        )
        undefined, misfits = [], []
        for position, variable in enumerate(stage.step.variables):
            type, values, blanks = variable.type, [], []
            for tree in trees:
                value, missing, spread, no_value = self._outcomes(tree, position, type)
                values.append(value)
                blanks.append(missing)
                undefined.append(no_value)
                misfits += [spread] * (not type.missing and not stage.step.is_list)
            if stage.combine is Combine.LIST:
                listed = []
                for tree, value, missing in zip(trees, values, blanks, strict=True):
                    value, misfit = self._fitted(value, type)
                    is_there = circuit.all([tree.applies, circuit.negation(missing)])
                    listed.append(Member(is_there, value))
                    misfits.append(circuit.all([is_there, misfit]))
                self._set(variable.name, listed)
            else:
                value, misfit = self._fitted(self._combined(stage, trees, values), type)
                self._set(variable.name, wire := Wire(value, circuit.any(blanks)))
                circuit.named.update([value, *values])
                misfits.append(circuit.all([misfit, circuit.negation(wire.missing)]))
        needs_a_term = stage.combine in (Combine.HIGHEST, Combine.LOWEST)
        return Hazards(
            circuit.any(
                tree.undefined(it) for tree, it in zip(trees, stage.undefined, strict=True)
            ),
            circuit.any(undefined),
            circuit.none(tree.applies for tree in trees) if needs_a_term else circuit.false,
            circuit.any(misfits),
        )

    def _outcomes(
        self, tree: WiredTree, position: int, type: Type
    ) -> tuple[Term, Term, Term, Term]:
        """A tree's value; and where it is missing, missing by a formula, and undefined."""
        circuit = self.circuit
        values: dict[int, Term] = {}
        written: dict[int, Term] = {}
        spread: dict[int, Term] = {}
        undefined: dict[int, Term] = {}
        for node, leaf in tree.program.spec.leaves.items():
            value = leaf.values[position]
            if value is None:
                written[node] = circuit.true
            elif isinstance(value, Computed):
                (term, spread[node]), undefined[node] = self._computed(value)
                if isinstance(what := value.computation, Name):
                    term = self.recoded(term, self.types[what.name], type)
                values[node] = term
            else:
                values[node] = circuit.constant(self.inputs.number(value, type))
        flags = (tree.flag(each) for each in (written | spread, spread, undefined))
        return tree.value(values), next(flags), next(flags), next(flags)

    def _combined(self, stage: Stage, trees: Sequence[WiredTree], values: Sequence[Term]) -> Term:
        circuit = self.circuit
        if stage.combine in (None, Combine.SUM):
            return circuit.sum((value, 1) for value in values)
        op = Op.MAX if stage.combine is Combine.HIGHEST else Op.MIN
        # A term that does not apply stands in with a value that cannot win.
        loser = (min if op is Op.MAX else max)(it.low if op is Op.MAX else it.high for it in values)
        pairs = [(tree.applies, value) for tree, value in zip(trees, values, strict=True)]
        if isinstance(loser, float):
            spare = circuit.choice(pairs, circuit.false)
        else:
            spare = circuit.constant(loser)
        return circuit.extreme(op, (circuit.choice([pair], spare) for pair in pairs))
