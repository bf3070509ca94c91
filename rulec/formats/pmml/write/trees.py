"""A Program as a PMML 4.4 TreeModel.

Every predicate is tests joined by `and` and `or`, with no negation, so PMML's unknown acts as
false and the strategy `none` gives rulec's own logic. Rounded and float32 inputs are written as
doubles, cut where their rounding changes, which every evaluator compares alike.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from rulec.formats.pmml.write.predicates import Predicates, text_of
from rulec.formats.read.conforming import raw_interval
from rulec.formats.shared.xml_documents import (
    DECLARATION,
    element,
    indented,
    nested,
    type_hint,
)
from rulec.formats.write.answers import one_answer
from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.lowering import Program
from rulec.spec.model import ROOT, Stats
from rulec.spec.types import Kind, Type, Value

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
    labels = list(dict.fromkeys(text_of(each) for each in classes if each is not None))

    model = mining_schema(program.axes, program.tested, target)
    if sum(bool(each.counts) for each in stats.values()) == len(spec.leaves):
        model += nested("Output", [_probability(label) for label in labels])
    tests = Predicates(program.axes)
    root = tests.assumed(program.assumed, program.tested)
    nodes = tree_nodes(program, tests, root, answer.values, stats)
    tree = tree_model([*model, *nodes], is_regression)
    field = target_field(target, None if is_regression else answer.type, labels)
    return document(program.axes, [field], tree)


def document(axes: Sequence[Axis], targets: Sequence[list[str]], model: list[str]) -> str:
    fields = [line for each in (*map(_data_field, axes), *targets) for line in each]
    body = [
        element("Header", element("Application", name="rulec")),
        *nested("DataDictionary", fields, numberOfFields=str(len(axes) + len(targets))),
        *model,
    ]
    lines = nested("PMML", body, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    return "\n".join([DECLARATION, *lines, ""])


def target_field(name: str, classes: Type | None, labels: Sequence[str] = ()) -> list[str]:
    """`classes` is the type of a classification's target."""
    return nested(
        "DataField",
        [element("Value", value=label) for label in labels],
        name=name,
        optype="continuous" if classes is None else "categorical",
        dataType="double" if classes is None else data_type(classes),
    )


def mining_schema(axes: Sequence[Axis], needed: Iterable[int], target: str) -> list[str]:
    needed = set(needed)
    fields = [
        element(
            "MiningField",
            name=axis.name,
            usageType=None if number in needed else "supplementary",
            missingValueTreatment=None if axis.missing else "returnInvalid",
            invalidValueTreatment="asIs" if axis.type.labels and not axis.type.is_closed else None,
        )
        for number, axis in enumerate(axes)
    ]
    return nested(
        "MiningSchema", [*fields, element("MiningField", name=target, usageType="target")]
    )


def tree_model(lines: list[str], is_regression: bool) -> list[str]:
    return nested(
        "TreeModel",
        lines,
        functionName="regression" if is_regression else "classification",
        missingValueStrategy="none",
        noTrueChildStrategy="returnNullPrediction",
    )


def _probability(label: str) -> str:
    return element(
        "OutputField",
        name=f"probability({label})",
        optype="continuous",
        dataType="double",
        feature="probability",
        value=label,
    )


def data_type(declared: Type) -> str:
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
            left, right = (None if end is None else text_of(end) for end in (low, high))
            lines.append(element("Interval", closure=closure, leftMargin=left, rightMargin=right))
    return nested("DataField", lines, name=axis.name, optype=optype, dataType=data_type(declared))


def tree_nodes(
    program: Program,
    tests: Predicates,
    root: list[str],
    values: Mapping[int, Value | None],
    stats: Mapping[int, Stats],
    last: Sequence[str] = (),
) -> Iterator[str]:
    """`root` is the top node's predicate, and `last` follows its children."""
    spec = program.spec
    yield "<Node>"
    yield from indented(root)
    path = [ROOT]
    for index, node in enumerate([*spec.nodes, None]):
        while path[-1] != (node.parent if node else ROOT):
            path.pop()
            yield _margin(path) + "</Node>"
        if node is None:
            break
        lines = tests.region(program.conditions[index])
        if node.leaf is None:
            lines = ["<Node>", *indented(lines)]
        else:
            lines = _leaf(lines, spec.leaf_names[index], values[index], stats.get(index))
        yield from (_margin(path) + line for line in lines)
        if node.leaf is None:
            path.append(index)
    yield from indented([*last])
    yield "</Node>"


def _margin(path: Sequence[int]) -> str:
    return "  " * min(len(path), _DEEPEST_INDENT)


def _leaf(predicate: list[str], name: str, value: Value | None, stats: Stats | None) -> list[str]:
    if value is None:  # every leaf needs a score, but a node with no true child predicts nothing
        return nested("Node", [*predicate, element("Node", "<False/>")], id=name)
    counts = stats.counts if stats and any(rows for _, rows in stats.counts) else ()
    rows = sum((rows for _, rows in counts), Decimal(0)) or (stats.n if stats else None)
    shares = [
        element("ScoreDistribution", value=text_of(label), recordCount=text_of(rows))
        for label, rows in counts
    ]
    total = None if rows is None else text_of(rows)
    return nested("Node", [*predicate, *shares], id=name, score=text_of(value), recordCount=total)
