"""A Program as one DMN 1.3 decision table.

FEEL has a single type of number, so rounded and float32 inputs are cut where their rounding
changes. What DMN cannot say (such types, a name that FEEL cannot spell, `assume`) is kept in
attributes of rulec's own, which other tools ignore.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from rulec.formats.dmn.write.documents import document, requirements
from rulec.formats.read.conforming import raw_interval
from rulec.formats.shared.unary_tests import print_interval, print_literal, print_tests
from rulec.formats.shared.xml_documents import element, nested, type_hint, xml_text
from rulec.formats.write.answers import Answer, answers
from rulec.formats.write.rule_rows import rule_rows
from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.lowering import Program
from rulec.spec.conditions import all_of
from rulec.spec.printer import show_condition
from rulec.spec.types import Type

_KEYWORDS = {
    *("and", "or", "not", "in", "if", "then", "else", "for", "return", "some", "every"),
    *("satisfies", "between", "instance", "of", "function", "external", "true", "false", "null"),
    *("date", "time", "duration", "item"),
}


def write_dmn(program: Program, *, output: str | None = None) -> str:
    spec, axes = program.spec, program.axes
    results = answers(spec, output)
    title = results[0].name if len(results) == 1 else "decision"
    *names, decision = feel_names([*(axis.name for axis in axes), title])
    result_names = feel_names([result.name for result in results])
    rows, ordered = rule_rows(program)

    table = [line for axis, name in zip(axes, names, strict=True) for line in _input(axis, name)]
    for result, name in zip(results, result_names, strict=True):
        table += _output(result, name, len(results) == 1)
    for number, (node, box) in enumerate(rows, 1):
        entries = [
            entry("inputEntry", print_tests(axis, box[at], raw=True) if at in box else "-")
            for at, axis in enumerate(axes)
        ]
        entries += [entry("outputEntry", print_literal(each.values[node])) for each in results]
        remark = element("description", xml_text(spec.leaf_names[node]))
        table += nested("rule", [remark, *entries], id=f"rule{number}")
    assumed = all_of(each.condition for each in spec.assumptions)
    own = {"rulec:assume": show_condition(assumed, program.index) if spec.assumptions else None}

    result_type = type_ref(results[0].type) if len(results) == 1 else None
    logic = [element("variable", name=decision, typeRef=result_type)]
    needs: dict[str, list[str]] = {f"input{at}": [] for at in range(len(axes))}
    needs["decision"] = list(needs)
    logic += requirements("decision", needs)
    policy = "FIRST" if ordered else "UNIQUE"
    logic += nested("decisionTable", table, id="table", hitPolicy=policy, **own)
    body = nested("decision", logic, id="decision", name=decision)
    for at, (axis, name) in enumerate(zip(axes, names, strict=True)):
        variable = element("variable", name=name, typeRef=type_ref(axis.type))
        body.append(element("inputData", variable, id=f"input{at}", name=name))
    return document(decision, body, needs)


def feel_names(names: Sequence[str], called: Sequence[str] = ()) -> list[str]:
    """Distinct names that every FEEL engine can read; one that already is so stays as it is."""
    plain = [re.sub(r"\W+", "_", name) for name in names]
    plain = [f"_{x}" if x in _KEYWORDS or not x.isidentifier() else x for x in plain]
    reserved, taken = set(names), dict.fromkeys(called)
    for name, candidate in zip(names, plain, strict=True):
        while candidate in taken or (candidate != name and candidate in reserved):
            candidate += "_"
        taken[candidate] = None
    return list(taken)[len(called) :]


def type_ref(declared: Type) -> str:
    return "number" if declared.is_number else "string" if declared.is_label else declared.kind


def entry(tag: str, text: str, **attributes: str) -> str:
    return element(tag, element("text", xml_text(text)), **attributes)


def _values(tag: str, tests: Iterable[str]) -> list[str]:
    text = ", ".join(tests)
    return [entry(tag, text)] if text else []


def allowed_values(axis: Axis) -> list[str]:
    allowed = [print_literal(label) for label in axis.type.labels if axis.type.is_closed]
    if isinstance(axis, NumberAxis):
        bounds = raw_interval(axis, 0, axis.size)
        allowed = [print_interval(bounds)] if bounds[:2] != (None, None) else []
    if allowed and axis.missing:
        allowed.append("null")
    return allowed


def _input(axis: Axis, name: str) -> list[str]:
    lines = [entry("inputExpression", name, typeRef=type_ref(axis.type))]
    own = {
        "rulec:type": type_hint(axis.type),
        "rulec:name": None if name == axis.name else axis.name,
    }
    return nested(
        "input", lines + _values("inputValues", allowed_values(axis)), label=axis.name, **own
    )


def _output(result: Answer, name: str, is_only: bool) -> list[str]:
    allowed = [print_literal(label) for label in result.type.labels]
    if allowed and None in result.values.values():
        allowed.append("null")
    own = {"rulec:name": None if name == result.name else result.name}
    # The standard gives a lone output the name and the type of its decision.
    return nested(
        "output",
        _values("outputValues", allowed),
        label=result.name,
        name=None if is_only else name,
        typeRef=None if is_only else type_ref(result.type),
        **own,
    )
