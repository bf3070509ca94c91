"""A spec with steps as a Python module, which computes in Fractions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Literal

from rulec.data.options import ReadOptions
from rulec.formats.write.nesting import NOTHING, nest
from rulec.formats.write.policies import PlanInputs, exact_limit, results_of, stages_for
from rulec.formats.write.python import exact
from rulec.formats.write.python.target import INDENT, Python, literal
from rulec.formats.write.python.writing import LEVELS, module, returning
from rulec.formats.write.targets import Limit, Phrase, reading_options
from rulec.geometry.axes import NumberAxis
from rulec.geometry.regions import EVERYWHERE, tested_axes
from rulec.geometry.steps.plan import Plan, Stage, formula_of
from rulec.spec.computed import Computed, Holds
from rulec.spec.conditions import Operator
from rulec.spec.formulas import Chain, Name, Operation, fold, parts
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

_BINDINGS = {"*": 1, "/": 1, "+": 2, "-": 2}
_MOST_SIGNS = 2_000
_Expression = tuple[str, int]  # its text, and how loosely it binds


def write_python(
    plan: Plan,
    *,
    output: str | None = None,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
) -> str:
    """With several outputs, and none picked, `predict` returns a dict of them."""
    python = _Steps(plan, reading_options(missing, labels))
    return module(python, [*python.body(results_of(plan, output))])


class _Steps(Python):
    def __init__(self, plan: Plan, options: ReadOptions) -> None:
        super().__init__(PlanInputs(plan), options, exact.__name__)
        self._plan, self._inputs = plan, {each.name for each in plan.policy.inputs}
        self._exact: dict[str, str] = {}  # the variables that hold number inputs as Fractions
        self._computed: set[int] = set()

    def limit(self, axis: NumberAxis, edge: int) -> tuple[int | Decimal, bool]:
        return super().limit(axis, edge) if axis.name in self._inputs else exact_limit(axis, edge)

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Phrase:
        if axis.name in self._inputs or not isinstance(limit, Decimal):
            return super().compare(axis, operator, limit)
        sign = "==" if operator == "=" else operator
        return Phrase(f"{self.local(axis.name)} {sign} {self._number(limit)}")

    def _number(self, value: Decimal) -> str:
        return self.call("Fraction", str(int(value)) if value == int(value) else f"'{value}'")

    def body(self, names: Sequence[str]) -> Iterator[str]:
        plan, stages = self._plan, stages_for(self._plan, names)
        yield from self.reading()
        steps: list[str] = []
        if plan.assumed is not None and plan.assumed != EVERYWHERE:
            steps += self._in_place(tested_axes(plan.assumed))
            steps += [f"if not ({self.regions([plan.assumed]).text}):"]
            steps += [f"{INDENT}raise ValueError('the row goes against `assume`')"]
        for stage in stages:
            steps += self._in_place(stage.tested)
            for position in range(len(stage.step.variables)):
                steps += self._step(stage, position)
        for name, local in self._exact.items():
            value = self.call("exactly", self.local(name))
            yield f"{local} = {self._fitted(value, plan.policy.variables[name].type, True)}"
        yield from steps
        results = {name: self._result(name) for name in names}
        pairs = ", ".join(f"{name!r}: {result}" for name, result in results.items())
        yield f"return {{{pairs}}}" if len(results) > 1 else f"return {results[names[0]]}"

    def _result(self, name: str) -> str:
        step, type = self._plan.policy.step_of[name], self._plan.policy.variables[name].type
        if not type.is_number:
            return self.local(name)
        plain = "as_int" if type.kind is Kind.INTEGER else "as_float"
        if step.is_list:
            return f"[{self.call(plain, 'each')} for each in {self.local(name)}]"
        return self.call(plain, self.local(name))

    def _value(self, name: str) -> str:
        if name not in self._inputs or not self._plan.policy.variables[name].type.is_number:
            return self.local(name)
        if name not in self._exact:
            self._exact[name] = self.fresh(f"exact {name}")
        return self._exact[name]

    def _fitted(self, value: str, type: Type, is_data: bool = False) -> str:
        if type.kind is Kind.FLOAT32:
            return self.call("single", value)
        if type.kind not in (Kind.INTEGER, Kind.DECIMAL) or not (is_data or type.rounding):
            return value
        way = [repr(type.rounding), *["is_data=True"] * is_data] if type.rounding else []
        return self.call("rounded", value, str(type.places), *way)

    def _outcome(self, value: Value | None) -> str:
        if not isinstance(value, Computed):
            return self._number(value) if isinstance(value, Decimal) else literal(value)
        formula, what = formula_of(value), value.computation
        if formula is None:
            members = self.local(value.names[0])
            return (
                f"{self._outcome(what.value)} in {members}"
                if isinstance(what, Holds)
                else f"not {members}"
            )
        if isinstance(formula, Name):
            return self._value(formula.name)
        if sum(len(it.rest) for it in parts(formula) if isinstance(it, Chain)) > _MOST_SIGNS:
            raise FormatError(
                f"Python cannot compile a formula of over {_MOST_SIGNS:,} signs; "
                "part it into steps, or write it as `sum of`"
            )
        text, _ = fold(formula, lambda it: (self._number(it), 0), self._operand, self._apply)
        types = self._plan.policy.variables
        blanks = [
            self._value(each) for each in dict.fromkeys(value.names) if types[each].type.missing
        ]
        return f"None if None in [{', '.join(blanks)}] else {text}" if blanks else text

    def _operand(self, name: str) -> _Expression:
        is_date = self._plan.policy.variables[name].type.kind is Kind.DATE
        return self.call("Fraction", f"{self.local(name)}.toordinal()") if is_date else self._value(
            name
        ), 0

    def _apply(self, operation: Operation, arguments: list[_Expression]) -> _Expression:
        texts = [text for text, _ in arguments]
        if operation in (Operation.MIN, Operation.MAX):
            return f"{operation}({', '.join(texts)})", 0
        if operation not in _BINDINGS:
            return self.call("apply", repr(operation.value), f"[{', '.join(texts)}]"), 0
        binding = _BINDINGS[operation]
        left, right = (
            f"({text})" if own > binding - at else text for at, (text, own) in enumerate(arguments)
        )
        return f"{left} {operation} {right}", binding

    def _in_place(self, axes: Iterable[int]) -> Iterator[str]:
        """The lines for what conditions on these axes compute."""
        plan = self._plan
        of_flag = {flag: number for number, flag in plan.flags.items()}
        for number in (of_flag.get(each, each) for each in axes):
            if number in plan.computed and number not in self._computed:
                self._computed.add(number)
                local, value = (
                    self.local(plan.computed[number]),
                    self._outcome(plan.computed[number]),
                )
                if number in plan.flags:
                    local += f", {self.local(plan.axes[plan.flags[number]].name)}"
                    value = self.call("attempt", f"lambda: {value}")
                yield f"{local} = {value}"

    def _step(self, stage: Stage, position: int) -> Iterator[str]:
        variable, combine = stage.step.variables[position], stage.combine
        local, type = self.local(variable.name), variable.type
        if combine:
            yield f"{local} = []"
        for tree in stage.trees:
            leaves = {at: self._outcome(it.values[position]) for at, it in tree.spec.leaves.items()}
            if len(tree.conditions) == 1 and tree.conditions[0] == EVERYWHERE and not combine:
                yield f"{local} = {self._fitted(leaves[0], type)}"
                return
            self.used |= {"term", "NOTHING"} if combine else {"step"}
            results = {at: [f"return {it}"] for at, it in (leaves | {NOTHING: "NOTHING"}).items()}
            yield from (
                ("", f"@term({local})", "def _():") if combine else ("", "@step", f"def {local}():")
            )
            yield from returning(self, nest(tree, LEVELS, combine is not None), results, INDENT)
        yield ""
        value = local
        if combine is Combine.LIST:
            member = self._fitted("each", type)
            yield f"{local} = [{member} for each in {local} if each is not None]"
            return
        if combine is Combine.SUM:
            value = f"None if None in {local} else sum({local}, {self._number(Decimal(0))})"
        elif combine:
            order = f", key={type.labels!r}.index" * (type.kind is Kind.ORDERED)
            pick = "max" if combine is Combine.HIGHEST else "min"
            value = f"None if None in {local} else {pick}({local}{order})"
        if (value := self._fitted(value, type)) != local:
            yield f"{local} = {value}"
