"""A Plan as a DMN 1.3 model, with a decision for each step.

A block is a decision table, and so is a sum, where a table can say it; the rest is FEEL text.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from rulec.formats.dmn.write.documents import document, requirements
from rulec.formats.dmn.write.expressions import Expressions, rounding
from rulec.formats.dmn.write.lone_table import allowed_values, entry, feel_names, type_ref
from rulec.formats.shared.unary_tests import print_literal, print_tests
from rulec.formats.shared.xml_documents import element, nested, type_hint, xml_text
from rulec.formats.write.rule_rows import rule_rows
from rulec.geometry.regions import Box
from rulec.geometry.steps.plan import Plan, Stage
from rulec.spec.computed import Difference
from rulec.spec.conditions import Condition, all_of
from rulec.spec.formulas import Formula
from rulec.spec.model import Node
from rulec.spec.printer import show_condition
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import LimitError


def write_model(plan: Plan, *, floats: bool = False) -> str:
    """With `floats`, a value that FEEL's 34 digits only come near may be compared or rounded."""
    return _Model(plan, floats).text()


class _Model:
    def __init__(self, plan: Plan, floats: bool) -> None:
        self._plan, policy = plan, plan.policy
        self._rounded = [x.name for x in policy.inputs if x.type.rounding and x.type.is_number]
        wanted = [*policy.variables, *(f"{name} rounded" for name in self._rounded), "interim"]
        *names, self._interim = feel_names(
            wanted, ("min", "max", "exp", "log", "floor", "ceiling", "count", "flatten")
        )
        self._own = dict(zip(policy.variables, names, strict=False))
        rounded = dict(zip(self._rounded, names[len(self._own) :], strict=True))
        self._feel = Expressions(plan, self._own | rounded, floats)
        self._ids: dict[str, str] = {}
        self._needs: dict[str, list[str]] = {}
        self._types: list[str] = []
        self._body: list[str] = []

    def text(self) -> str:
        policy = self._plan.policy
        for at in range(len(policy.inputs)):
            self._input(at)
        for name in self._rounded:
            type = policy.variables[name].type
            logic = _literal(rounding(self._own[name], type))
            self._decision(name, "number", [name], [logic], "let", is_renamed=False)
        for stage in self._plan.stages:
            step = stage.step
            for at, variable in enumerate(step.variables):
                type_name = "Any" if step.is_list else type_ref(variable.type)
                role = "output" if step.is_output else "let"
                self._decision(variable.name, type_name, step.uses, self._logic(stage, at), role)
        assumed = all_of(each.condition for each in policy.assumptions)
        text = show_condition(assumed, policy.variables) if policy.assumptions else None
        title = self._own[policy.outputs[-1].name]
        return document(title, self._types + self._body, self._needs, text)

    def _input(self, at: int) -> None:
        axis, variable = self._plan.axes[at], self._plan.policy.inputs[at]
        name, type_name = self._own[variable.name], type_ref(variable.type)
        if allowed := allowed_values(axis):
            lines = [element("typeRef", type_name), entry("allowedValues", ", ".join(allowed))]
            self._types += nested("itemDefinition", lines, name=(type_name := f"t_{name}"))
        id = self._ids[variable.name] = f"input{at}"
        self._needs[id] = []
        own = {
            "rulec:type": type_hint(variable.type),
            "rulec:name": None if name == variable.name else variable.name,
        }
        content = element("variable", name=name, typeRef=type_name)
        self._body.append(element("inputData", content, id=id, name=name, **own))

    def _decision(
        self,
        step: str,
        type_name: str,
        uses: Sequence[str],
        logic: list[str],
        role: str,
        is_renamed: bool = True,
    ) -> None:
        id, name = f"decision{len(self._needs)}", self._feel.names[step]
        self._needs[id] = [self._ids[each] for each in uses]
        self._ids[step] = id
        own = {"rulec:step": role, "rulec:name": step if is_renamed and name != step else None}
        head = [element("variable", name=name, typeRef=type_name), *requirements(id, self._needs)]
        self._body += nested("decision", head + logic, id=id, name=name, **own)

    def _logic(self, stage: Stage, at: int) -> list[str]:
        type, definition = stage.step.variables[at].type, stage.step.definition
        is_rounded = bool(type.rounding) and type.is_number
        if isinstance(definition, Formula):
            logic = [_literal(self._feel.formula(definition))]
        elif isinstance(definition, Condition):
            return [_literal(self._feel.condition(definition))]
        else:
            logic = self._table(stage, at) or [_literal(self._terms(stage, at, type))]
        if stage.combine in (Combine.HIGHEST, Combine.LOWEST) and type.kind is Kind.ORDERED:
            labels = type.labels[:: -1 if stage.combine is Combine.HIGHEST else 1]
            texts = map(print_literal, [*[None] * type.missing, *labels])
            tries = (f"if list contains({self._interim}, {x}) then {x}\nelse " for x in texts)
            return self._then(logic, f"{''.join(tries)}null")
        if is_rounded and stage.step.is_list:
            return self._then(logic, f"for item in {self._interim} return {rounding('item', type)}")
        return self._then(logic, rounding(self._interim, type)) if is_rounded else logic

    def _then(self, first: list[str], result: str) -> list[str]:
        named = nested("contextEntry", [element("variable", name=self._interim), *first])
        return nested("context", named + nested("contextEntry", [_literal(result)]))

    def _terms(self, stage: Stage, at: int, type: Type) -> str:
        def value(node: Node) -> str:
            assert node.leaf
            return self._feel.value(node.leaf.values[at])

        trees, block = stage.step.trees, self._feel.block
        if stage.combine is None:
            return block(trees[0], value, "null")
        if stage.combine is Combine.SUM:
            return "\n+ ".join(f"({block(nodes, value, '0')})" for nodes in trees)
        members = ",\n".join(block(nodes, lambda x: f"[{value(x)}]", "[]") for nodes in trees)
        items = f"flatten([{members}])"
        if stage.combine is Combine.LIST:
            return items + "[item != null]" * type.missing
        if type.kind is Kind.ORDERED:
            return items
        return f"{'max' if stage.combine is Combine.HIGHEST else 'min'}({items})"

    def _table(self, stage: Stage, at: int) -> list[str] | None:
        """None if it has no columns, or its meaning would rest on what engines do with null."""
        plan, is_sum = self._plan, stage.combine is Combine.SUM
        axes = {number: plan.axes[number] for number in stage.tested}
        is_odd = (
            number in plan.flags or isinstance(getattr(x.name, "computation", None), Difference)
            for number, x in axes.items()
        )
        if stage.combine and (not is_sum or stage.step.variables[at].type.missing):
            return None
        if not axes or any(is_odd):
            return None
        # FEEL's sum of nothing is null.
        rules: list[tuple[Box, Value | None]] = [({}, Decimal(0))] * is_sum
        for tree in stage.trees:
            try:
                rows, ordered = rule_rows(tree)
            except LimitError:
                return None
            if ordered and is_sum:
                return None
            rules += [(box, tree.spec.leaves[node].values[at]) for node, box in rows]
        lines = []
        for axis in axes.values():
            text = self._feel.tested(axis.name)
            head = entry("inputExpression", text, typeRef=type_ref(axis.type))
            lines.append(element("input", head, label=str(axis.name)))
        lines.append(element("output"))
        for box, value in rules:
            tests = [
                print_tests(x, box[n], raw=x.type.kind is Kind.FLOAT32) if n in box else "-"
                for n, x in axes.items()
            ]
            cells = [entry("inputEntry", test) for test in tests]
            lines += nested("rule", [*cells, entry("outputEntry", self._feel.value(value))])
        policy = "COLLECT" if is_sum else "FIRST" if ordered else "UNIQUE"
        return nested(
            "decisionTable", lines, hitPolicy=policy, aggregation="SUM" if is_sum else None
        )


def _literal(text: str) -> str:
    return element("literalExpression", element("text", xml_text(text)))
