"""A Program as a PMML 4.4 TreeModel.

Every predicate is tests joined by `and` and `or`, with no negation, so PMML's unknown acts as
false and the strategy `none` gives rulec's own logic. Rounded and float32 inputs are written as
doubles, cut where their rounding changes, which every evaluator compares alike.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from rulec.formats.read.conforming import raw_interval
from rulec.formats.shared.xml_documents import (
    DECLARATION,
    element,
    indented,
    nested,
    type_hint,
    xml_text,
)
from rulec.formats.write.answers import Answer, one_answer
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, meet, members, minus, runs
from rulec.geometry.lowering import Program
from rulec.geometry.regions import Region, fold
from rulec.spec.model import ROOT, Stats
from rulec.spec.printer import show_value
from rulec.spec.types import Interval, Kind, Type, Value

_DEEPEST_INDENT = 30


def write_pmml(program: Program, *, output: str | None = None) -> str:
    spec, answer = program.spec, one_answer(program.spec, output)
    target = answer.name
    while target in program.index:
        target += "_predicted"
    is_own = answer.name == spec.outputs[0].name
    stats = {node: leaf.stats for node, leaf in spec.leaves.items() if leaf.stats and is_own}
    counted = [label for each in stats.values() for label, _ in each.counts]
    # A regression's scores are doubles, which cannot hold every integer.
    is_huge = answer.type.kind is Kind.INTEGER and any(
        isinstance(value, Decimal) and abs(value) > 2**53 for value in answer.values.values()
    )
    is_regression = answer.type.is_number and not (counted or is_huge)
    classes = [] if is_regression else [*answer.type.labels, *counted, *answer.values.values()]
    labels = list(dict.fromkeys(_text(each) for each in classes if each is not None))

    fields = [line for axis in program.axes for line in _data_field(axis)]
    fields += nested(
        "DataField",
        [element("Value", value=label) for label in labels],
        name=target,
        optype="continuous" if is_regression else "categorical",
        dataType="double" if is_regression else _data_type(answer.type),
    )
    tested = set(program.tested)
    schema = [
        element(
            "MiningField",
            name=axis.name,
            usageType=None if number in tested else "supplementary",
            missingValueTreatment=None if axis.missing else "returnInvalid",
        )
        for number, axis in enumerate(program.axes)
    ]
    model = nested(
        "MiningSchema", [*schema, element("MiningField", name=target, usageType="target")]
    )
    if sum(bool(each.counts) for each in stats.values()) == len(spec.leaves):
        model += nested("Output", [_probability(label) for label in labels])
    model += _nodes(program, answer, stats)
    body = [
        element("Header", element("Application", name="rulec")),
        *nested("DataDictionary", fields, numberOfFields=str(len(program.axes) + 1)),
        *nested(
            "TreeModel",
            model,
            functionName="regression" if is_regression else "classification",
            missingValueStrategy="none",
            noTrueChildStrategy="returnNullPrediction",
        ),
    ]
    document = nested("PMML", body, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    return "\n".join([DECLARATION, *document, ""])


def _text(value: Value) -> str:
    if isinstance(value, Decimal) and value.adjusted() < 19 and value == int(value):
        return str(int(value))
    return value if isinstance(value, str) else show_value(value)


def _probability(label: str) -> str:
    return element(
        "OutputField",
        name=f"probability({label})",
        optype="continuous",
        dataType="double",
        feature="probability",
        value=label,
    )


def _data_type(declared: Type) -> str:
    if declared.is_number:
        return "integer" if declared.kind is Kind.INTEGER and not declared.rounding else "double"
    return "string" if declared.is_label else declared.kind.value


def _data_field(axis: Axis) -> list[str]:
    declared = axis.type
    lines = [element("Extension", extender="rulec", name="type", value=type_hint(declared))]
    lines += [element("Value", value=label) for label in declared.labels if declared.is_closed]
    optype = "ordinal" if declared.kind in (Kind.ORDERED, Kind.DATE) else "categorical"
    if isinstance(axis, NumberAxis) and declared.is_number:
        optype = "continuous"
        low, high, low_closed, high_closed = raw_interval(axis, 0, axis.size, noisy=True)
        if low is not None or high is not None:
            closure = ("closed" if low_closed else "open") + ("Closed" if high_closed else "Open")
            left, right = (None if end is None else _text(end) for end in (low, high))
            lines.append(element("Interval", closure=closure, leftMargin=left, rightMargin=right))
    return nested("DataField", lines, name=axis.name, optype=optype, dataType=_data_type(declared))


def _nodes(program: Program, answer: Answer, stats: dict[int, Stats]) -> Iterator[str]:
    spec = program.spec
    # An Interval holds only numbers, so the range of a date joins `assume` at the root.
    ranges = [
        _band(axis.name, axis.interval(0, axis.size), bool(axis.missing))
        for axis in (program.axes[number] for number in program.tested)
        if isinstance(axis, NumberAxis) and axis.type.kind is Kind.DATE and axis.type.bounds
    ]
    assumed = _predicate(program, program.assumed)
    yield "<Node>"
    yield from indented(_every([assumed, *ranges]))
    path = [ROOT]
    for index, node in enumerate([*spec.nodes, None]):
        while path[-1] != (node.parent if node else ROOT):
            path.pop()
            yield _margin(path) + "</Node>"
        if node is None:
            break
        lines = _predicate(program, program.conditions[index])
        if node.leaf is None:
            lines = ["<Node>", *indented(lines)]
        else:
            lines = _leaf(lines, spec.leaf_names[index], answer.values[index], stats.get(index))
        yield from (_margin(path) + line for line in lines)
        if node.leaf is None:
            path.append(index)
    yield "</Node>"


def _margin(path: Sequence[int]) -> str:
    return "  " * min(len(path), _DEEPEST_INDENT)


def _leaf(predicate: list[str], name: str, value: Value | None, stats: Stats | None) -> list[str]:
    if value is None:  # every leaf needs a score, but a node with no true child predicts nothing
        return nested("Node", [*predicate, element("Node", "<False/>")], id=name)
    counts = stats.counts if stats and any(rows for _, rows in stats.counts) else ()
    rows = sum((rows for _, rows in counts), Decimal(0)) or (stats.n if stats else None)
    shares = [
        element("ScoreDistribution", value=_text(label), recordCount=_text(rows))
        for label, rows in counts
    ]
    total = None if rows is None else _text(rows)
    return nested("Node", [*predicate, *shares], id=name, score=_text(value), recordCount=total)


def _every(parts: list[list[str]]) -> list[str]:
    return _joined("and", [part for part in parts if part != ["<True/>"]], "<True/>")


def _some(parts: list[list[str]]) -> list[str]:
    return _joined("or", parts, "<False/>")


def _joined(operator: str, parts: list[list[str]], neutral: str) -> list[str]:
    if len(parts) < 2:
        return parts[0] if parts else [neutral]
    lines = [line for part in parts for line in part]
    return nested("CompoundPredicate", lines, booleanOperator=operator)


def _predicate(program: Program, region: Region | None) -> list[str]:
    axes = program.axes
    return fold(region, axes, lambda number, cells: _test(axes[number], cells), _every, _some)


def _simple(name: str, operator: str, value: Value | None = None) -> list[str]:
    text = None if value is None else _text(value)
    return [element("SimplePredicate", field=name, operator=operator, value=text)]


def _test(axis: Axis, cells: Cells) -> list[str]:
    present = meet(cells, axis.present)
    sides = []
    if present == axis.present:
        sides.append(_simple(axis.name, "isNotMissing"))
    elif isinstance(axis, NumberAxis):
        for start, stop in runs(present):
            band = raw_interval(axis, start, stop, noisy=True)
            if band.low != band.high:  # the type's own bounds need no test
                band = band._replace(
                    low=band.low if start else None, high=band.high if stop < axis.size else None
                )
            sides.append(_band(axis.name, band))
    elif isinstance(axis, LabelAxis) and present:
        negated = axis.other is not None and contains(cells, axis.other)
        named = members(minus(axis.present, present) if negated else present)
        sides.append(_labels(axis, [axis.labels[cell] for cell in named], negated))
    if contains(cells, axis.size):
        sides.append(_simple(axis.name, "isMissing"))
    return _some(sides)


def _band(name: str, interval: Interval, or_missing: bool = False) -> list[str]:
    low, high, low_closed, high_closed = interval
    ends = []
    if low is not None:
        ends.append(_simple(name, "greaterOrEqual" if low_closed else "greaterThan", low))
    if high is not None:
        ends.append(_simple(name, "lessOrEqual" if high_closed else "lessThan", high))
    band = _simple(name, "equal", low) if low is not None and low == high else _every(ends)
    return _some([band, _simple(name, "isMissing")]) if or_missing else band


def _labels(axis: Axis, labels: Sequence[Value], negated: bool) -> list[str]:
    texts = list(map(_text, labels))
    # Evaluators disagree on how an Array escapes quotes and spaces, so it holds only plain text.
    if len(labels) == 1 or not all(re.fullmatch(r'[^\s"\\]+( [^\s"\\]+)*', x) for x in texts):
        tests = [_simple(axis.name, "notEqual" if negated else "equal", each) for each in labels]
        return _every(tests) if negated else _some(tests)
    items = xml_text(" ".join(f'"{text}"' for text in texts))
    array = element("Array", items, type="string", n=str(len(texts)))
    operator = "isNotIn" if negated else "isIn"
    return [element("SimpleSetPredicate", array, field=axis.name, booleanOperator=operator)]
