"""`check` as anyone would write it with Z3: the whole spec as one formula, then each question."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from decimal import Decimal
from functools import reduce
from itertools import combinations
from typing import Any

import z3

from rulec.spec.computed import Computed, Difference, Holds, IsEmpty
from rulec.spec.conditions import And, Compare, Condition, Constant, IsMissing, Member, Not, Or
from rulec.spec.formulas import Formula, Name, fold
from rulec.spec.model import ROOT, Claim, Example, Keyword, Monotone, Require
from rulec.spec.steps import Policy, Step, Tree
from rulec.spec.types import Interval, Kind, Type

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SIGNS |= {"=": operator.eq, "!=": operator.ne, "+": operator.add, "-": operator.sub}
SIGNS |= {"*": operator.mul, "/": operator.truediv}
SIGNS |= {"min": lambda a, b: z3.If(a < b, a, b), "max": lambda a, b: z3.If(a > b, a, b)}
NO, YES = z3.BoolVal(False), z3.BoolVal(True)
# The kind of finding, its line, a formula, and whether the finding stands if that can be met.
Question = tuple[str, int, Any, bool]


def number(value: Any, type: Type | None = None) -> Any:
    is_label = type and isinstance(value, str)
    return z3.RealVal(type.labels.index(value) if is_label else str(Decimal(value)))


def inside(value: Any, interval: Interval | None, type: Type | None = None) -> Any:
    low, high, low_closed, high_closed = interval or (None, None, False, False)
    ends = (low, ">=" if low_closed else ">"), (high, "<=" if high_closed else "<")
    return z3.And([SIGNS[sign](value, number(end, type)) for end, sign in ends if end is not None])


class Copy:
    """The spec on one row. With `moved`, that input is a variable apart from the first row's."""

    def __init__(self, policy: Policy, moved: str = "") -> None:
        self.types = {name: each.type for name, each in policy.variables.items()}
        self.values: dict[str, Any] = {}
        self.missing: dict[str, Any] = {}
        self.facts: list[Any] = []
        self.questions: list[Question] = []
        for each in policy.inputs:
            name, type = each.name + "'" * (each.name == moved), each.type
            value = z3.Real(name) if type.kind is Kind.REAL else z3.ToReal(z3.Int(name))
            self.values[each.name] = value = value / 10**type.places if type.places else value
            self.missing[each.name] = z3.Bool(f"{name} is missing") if type.missing else NO
            count = 2 if type.kind is Kind.BOOLEAN else len(type.labels)
            self.facts.append(
                z3.And(value >= 0, value < count) if count else inside(value, type.bounds)
            )
        for step in policy.steps:
            self._take(step)

    def _take(self, step: Step) -> None:
        name, type, definition = step.name, self.types[step.name], step.definition
        if isinstance(definition, Formula):
            value, missing = self._formula(definition)
        elif isinstance(definition, Condition):
            value, missing = z3.If(self.holds(definition), number(1), number(0)), NO
        else:
            terms = [self._block(step, nodes, ROOT, YES) for nodes in step.trees]
            if step.is_list:
                self.values[name] = [(applies, value) for value, _, applies in terms]
                return
            value, missing = z3.Sum([it[0] for it in terms]), z3.Or([it[1] for it in terms])
        ticks = value * 10**type.places
        if type.rounding:
            value = (
                z3.ToReal(z3.ToInt(ticks + 0.5 * (type.rounding == "nearest"))) / 10**type.places
            )
        if step.is_declared and type.is_number:
            on_grid = YES if type.rounding or type.kind is Kind.REAL else z3.IsInt(ticks)
            outside = z3.Not(z3.Or(missing, z3.And(on_grid, inside(value, type.bounds))))
            self.questions.append(("range", step.span.line, outside, True))
        self.values[name], self.missing[name] = value, missing

    def _block(self, step: Step, nodes: Any, parent: int, entering: Any) -> tuple[Any, Any, Any]:
        value, missing, tests = number(0), NO, []
        for at, node in ((at, it) for at, it in enumerate(nodes) if it.parent == parent):
            test = YES if node.condition is None else self.holds(node.condition)
            test = test if node.keyword is Keyword.WHEN else z3.And(test, z3.Not(z3.Or(tests)))
            tests.append(test)
            self.questions.append(("empty", node.span.line, z3.And(entering, test), False))
            if node.leaf is None:
                own, blank, _ = self._block(step, nodes, at, z3.And(entering, test))
            elif isinstance(outcome := node.leaf.values[0], Computed):
                own, blank = self._formula(outcome.computation)
            else:
                own = number(outcome or 0, self.types[step.name])
                blank = z3.BoolVal(outcome is None)
            value, missing = z3.If(test, own, value), z3.If(test, blank, missing)
        if node.keyword is Keyword.WHEN:
            twice = z3.Or([z3.And(pair) for pair in combinations(tests, 2)])
            self.questions.append(("overlap", node.span.line, z3.And(entering, twice), True))
        if isinstance(step.definition, Tree) or parent != ROOT:
            gap = z3.And(entering, z3.Not(z3.Or(tests)))
            self.questions.append(("gap", node.span.line, gap, True))
        return value, missing, z3.Or(tests)

    def _formula(self, what: Any) -> tuple[Any, Any]:
        if isinstance(what, Holds | IsEmpty):
            members = self.values[what.list]
            if isinstance(what, IsEmpty):
                holds = z3.Not(z3.Or([applies for applies, _ in members]))
            else:
                label = number(what.value, self.types[what.list])
                holds = z3.Or([z3.And(applies, value == label) for applies, value in members])
            return z3.If(holds, number(1), number(0)), NO
        return fold(
            what.formula if isinstance(what, Difference) else what,
            lambda value: (number(value), NO),
            lambda name: (self.values[name], self.missing[name]),
            lambda sign, parts: (
                reduce(SIGNS[sign], [value for value, _ in parts]),
                z3.Or([missing for _, missing in parts]),
            ),
        )

    def holds(self, condition: Any) -> Any:
        if isinstance(condition, Constant):
            return z3.BoolVal(condition.value)
        if isinstance(condition, Not):
            return z3.Not(self.holds(condition.part))
        if isinstance(condition, And | Or):
            join = z3.And if isinstance(condition, And) else z3.Or
            return join([self.holds(part) for part in condition.parts])
        name, type = condition.name, self.types.get(condition.name)
        value, missing = self._formula(
            name.computation if isinstance(name, Computed) else Name(name)
        )
        if isinstance(condition, IsMissing):
            return missing != condition.negated
        if isinstance(condition, Compare):
            holds = SIGNS[condition.operator](value, number(condition.value, type))
        elif isinstance(condition, Member):
            holds = (
                z3.Or([value == number(it, type) for it in condition.values]) != condition.negated
            )
        else:
            holds = inside(value, condition.interval, type) != condition.negated
        return z3.And(z3.Not(missing), holds)

    def states(self, pairs: Any) -> Any:
        tests = (IsMissing(name) if it is None else Compare(name, "=", it) for name, it in pairs)
        return z3.And([self.holds(each) for each in tests])


def counterexample(policy: Policy, row: Copy, claim: Claim) -> Any:
    if isinstance(claim, Example):
        return z3.And(row.states(claim.inputs), z3.Not(row.states(claim.outputs)))
    if isinstance(claim, Require):
        return z3.And(row.holds(claim.condition), z3.Not(row.holds(claim.outputs)))
    other = Copy(policy, claim.input)
    scope = [*other.facts, *(each.holds(claim.where or Constant(True)) for each in (row, other))]
    change = other.values[claim.output] - row.values[claim.output]
    if not isinstance(claim, Monotone):
        return z3.And(*scope, z3.Abs(change) > number(claim.within or 0))
    blanks = [each.missing[name] for each in (row, other) for name in (claim.input, claim.output)]
    rises = other.values[claim.input] > row.values[claim.input]
    return z3.And(
        *scope, z3.Not(z3.Or(blanks)), rises, change < 0 if claim.increasing else change > 0
    )


def z3_findings(policy: Policy, patience: float) -> Iterator[tuple[str, int]]:
    """Each finding's kind and line; `undecided` if a question takes longer than `patience`."""
    row, solver = Copy(policy), z3.Solver()
    solver.set(timeout=int(1000 * patience))
    solver.add(row.facts)
    claims = [
        (type(claim).__name__.lower(), claim.span.line, counterexample(policy, row, claim), True)
        for claim in policy.claims
    ]
    for kind, line, formula, stands_if_met in row.questions + claims:
        solver.push()
        solver.add(formula)
        if (verdict := solver.check()) == z3.unknown:
            yield "undecided", line
        elif (verdict == z3.sat) == stands_if_met:
            yield kind, line
        solver.pop()
