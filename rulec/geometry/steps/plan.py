"""Lower a Policy to a Plan: the one reading of it that the verifier, scorer and exporters share.

Every input, every step but a list, and every value that a condition computes in place has an axis.
All blocks share those axes, so a region may speak of any of them. Every step becomes one or more
trees: a formula is a tree of one leaf, and a condition is `if it -> true, else -> false`.

A formula has no value if it divides by zero. After an arrow, that matters where the branch is
taken. In a condition, it matters where a row gets to try the branch and the other tests do not
settle it, so `n > 0 and total / n > 5` is safe in either order. Such a formula has a second,
boolean axis that says it has no value; its own axis may then hold anything.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rulec.geometry.axes import Axis, make_axes
from rulec.geometry.lowering import Lowering, Program, example_condition, work_limit
from rulec.geometry.regions import Region
from rulec.geometry.search import Search
from rulec.spec.computed import Computed, Difference, Holds, IsEmpty
from rulec.spec.conditions import (
    And,
    Compare,
    Condition,
    Constant,
    Not,
    Or,
    all_of,
    any_of,
    atoms,
)
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation, parts
from rulec.spec.model import ROOT, Decision, Example, Keyword, Leaf, Node, Require, Spec, once
from rulec.spec.printer import computed
from rulec.spec.steps import Combine, Policy, Step, Terms, as_policy, plain_names
from rulec.spec.types import Kind, Type, Variable
from rulec.support.collector import paused

_COMPARISONS_A_STEP = 25  # what its arithmetic adds to the default work limit


@dataclass(frozen=True)
class Stage:
    """A step, lowered. Its value is that of its tree, or of its terms combined."""

    step: Step
    trees: tuple[Program, ...]  # over the Plan's axes, without its assumptions
    # For each tree, by node: where a row that tries this branch gets no answer.
    undefined: tuple[dict[int, Region], ...]
    axes: tuple[int, ...]  # of its variables; a list has none

    @property
    def combine(self) -> Combine | None:
        definition = self.step.definition
        return definition.combine if isinstance(definition, Terms) else None

    @cached_property
    def tested(self) -> list[int]:
        """The axes that its conditions name."""
        return sorted({axis for tree in self.trees for axis in tree.tested})


class Plan:
    """The inputs' axes come first, in their order. `extra` conditions get cuts and axes too."""

    def __init__(self, policy: Policy, extra: Iterable[Condition] = ()) -> None:
        self.policy = policy
        trees = [_trees(step) for step in policy.steps]
        nodes = (node for each in trees for tree in each for node in tree)
        conditions = [node.condition for node in nodes if node.condition]
        conditions += [*_statements(policy), *extra]
        variables = {each.name: each for each in policy.inputs}
        for step in policy.steps:
            if not step.is_list:
                variables |= {each.name: each for each in _as_held(step)}
        named = dict.fromkeys(atom.name for each in conditions for atom in atoms(each))
        in_place = [name for name in named if isinstance(name, Computed)]
        self._flags: dict[str, Computed] = {
            name: Computed(f"{name} has no value", name.computation)
            for name in in_place
            if (formula := formula_of(name)) and may_be_undefined(formula)
        }
        everything = [
            *variables.values(),
            *(Variable(name, _type_in_place(name, variables)) for name in in_place),
            *(Variable(flag, Type(Kind.BOOLEAN)) for flag in self._flags.values()),
        ]
        flagged = (Compare(flag, "=", True) for flag in self._flags.values())
        self.axes: Sequence[Axis] = make_axes(
            everything, [*conditions, *flagged], len(policy.inputs)
        )
        self._lowering = lowering = Lowering(self.axes)
        self.index = lowering.index
        self.region = lowering.region
        self.computed = {self.index[name]: name for name in in_place}
        # From the axis of a value that is computed in place, to the one that says it has none.
        self.flags = {self.index[name]: self.index[flag] for name, flag in self._flags.items()}
        assumed = all_of(each.condition for each in policy.assumptions)
        self.assumption = self._whatever_is_undefined(assumed, surely=True)
        self.assumed = self.region(self.assumption)
        self._variables = tuple(everything)
        self.stages = [self._stage(*each) for each in zip(policy.steps, trees, strict=True)]
        self.stage_of = {each.name: it for it in self.stages for each in it.step.variables}

    def _stage(self, step: Step, trees: Sequence[Sequence[Node]]) -> Stage:
        programs, undefined = [], []
        for nodes in trees:
            programs.append(self.program(nodes, step.variables))
            tests = enumerate(node.condition for node in nodes) if self._flags else ()
            undefined.append(
                {at: it for at, each in tests if each and (it := self.undefined(each))}
            )
        axes = () if step.is_list else tuple(self.index[each.name] for each in step.variables)
        return Stage(step, tuple(programs), tuple(undefined), axes)

    def program(self, nodes: Sequence[Node], outputs: tuple[Variable, ...] = ()) -> Program:
        """A tree over these axes, which must have been cut for it."""
        decision = Decision(self._variables, outputs, nodes, catch_all=self.policy.catch_all)
        object.__setattr__(decision, "source", self.policy.source)
        return Program(decision, self.axes, self._lowering)

    def undefined(self, condition: Condition) -> Region | None:
        """Where the truth of a condition hangs on a formula that has no value."""
        return self.region(self.undefined_where(condition))

    def undefined_where(self, condition: Condition) -> Condition:
        flags = {self._flags[each.name] for each in atoms(condition) if each.name in self._flags}
        if not flags:
            return Constant(False)
        some = any_of(Compare(flag, "=", True) for flag in sorted(flags))
        possibly, surely = (self._whatever_is_undefined(condition, each) for each in (False, True))
        return all_of([some, possibly, Not(surely)])

    def _whatever_is_undefined(self, condition: Condition, surely: bool) -> Condition:
        """Where the condition surely holds, or else where it possibly does."""
        if isinstance(condition, Not):
            return Not(self._whatever_is_undefined(condition.part, not surely))
        if isinstance(condition, And | Or):
            join = all_of if isinstance(condition, And) else any_of
            return join(self._whatever_is_undefined(part, surely) for part in condition.parts)
        if isinstance(condition, Constant) or condition.name not in self._flags:
            return condition
        flag = Compare(self._flags[condition.name], "=", True)
        return And((condition, Not(flag))) if surely else Or((condition, flag))

    @cached_property
    def needed(self) -> list[int]:
        """The inputs that a row must supply: those named in a step or in `assume`."""
        policy = self.policy
        names = plain_names(it.name for each in policy.assumptions for it in atoms(each.condition))
        used = {*names, *(name for step in policy.steps for name in step.uses)}
        return [number for number, each in enumerate(policy.inputs) if each.name in used]

    def search(self, max_steps: int | None = None) -> Search:
        """A fresh search, with the given work limit or the default one."""
        nodes = sum(len(tree.conditions) for stage in self.stages for tree in stage.trees)
        return Search(
            self.axes,
            work_limit(
                max_steps,
                self._lowering.comparisons + nodes + _COMPARISONS_A_STEP * len(self.stages),
            ),
        )


@once
def plan_of(spec: Spec) -> Plan:
    with paused():
        return Plan(as_policy(spec))


def formula_of(value: Computed) -> Formula | None:
    """None for a test of a list."""
    what = value.computation
    if isinstance(what, Holds | IsEmpty):
        return None
    return what.formula if isinstance(what, Difference) else what


def may_be_undefined(formula: Formula) -> bool:
    """Whether it could divide by zero, or take a power, `exp` or `ln` that does not exist."""
    for part in parts(formula):
        if isinstance(part, Call) and part.operation in (
            Operation.POWER,
            Operation.EXP,
            Operation.LN,
        ):
            return True
        for sign, operand in part.rest if isinstance(part, Chain) else ():
            if sign is Operation.DIVIDE and not (isinstance(operand, Number) and operand.value):
                return True
    return False


def _trees(step: Step) -> Sequence[Sequence[Node]]:
    definition, span = step.definition, step.span
    if isinstance(definition, Formula):
        value = definition.value if isinstance(definition, Number) else computed(definition)
        return [(Node(ROOT, Keyword.ALWAYS, None, Leaf((value,), span=definition.span), span),)]
    if isinstance(definition, Condition):
        holds = Node(ROOT, Keyword.IF, definition, Leaf((True,)), span)
        return [(holds, Node(ROOT, Keyword.ELSE, None, Leaf((False,)), span))]
    return step.trees


def _as_held(step: Step) -> Iterator[Variable]:
    """A step's values are already rounded, and `-> missing` is allowed whatever its type."""
    leaves = [node.leaf for nodes in step.trees for node in nodes if node.leaf]
    for position, variable in enumerate(step.variables):
        missing = variable.type.missing or any(leaf.values[position] is None for leaf in leaves)
        yield replace(variable, type=replace(variable.type, rounding=None, missing=missing))


def _type_in_place(value: Computed, variables: dict[str, Variable]) -> Type:
    formula = formula_of(value)
    if formula is None:
        return Type(Kind.BOOLEAN)
    if isinstance(formula, Name):
        return replace(variables[formula.name].type, rounding=None)
    return Type(Kind.REAL, missing=any(variables[name].type.missing for name in value.names))


def _statements(policy: Policy) -> Iterator[Condition]:
    yield from (each.condition for each in policy.assumptions)
    for claim in policy.claims:
        if isinstance(claim, Example):
            inputs = tuple(each for each in claim.inputs if each[0] not in policy.step_of)
            yield example_condition(policy, replace(claim, inputs=inputs))
        elif isinstance(claim, Require):
            yield from (claim.condition, claim.outputs)
        elif claim.where is not None:
            yield claim.where
