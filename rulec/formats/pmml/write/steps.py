"""A Plan as PMML 4.4: a Scorecard if it has that shape, and else a chain of models.

In a chain, a block is a TreeModel and a sum of trees a MiningModel. A formula is an output field
of the segment before it. The last segment gives the target, and other outputs keep their names.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial

from rulec.formats.pmml.write.formulas import Expressions, Stray, one_of, summed
from rulec.formats.pmml.write.predicates import Lines, applied, reference, text_of
from rulec.formats.pmml.write.scorecards import Card, Characteristic, card_of, reasons, scorecard
from rulec.formats.pmml.write.trees import (
    data_type,
    document,
    mining_schema,
    target_field,
    tree_model,
    tree_nodes,
)
from rulec.formats.read.assembling import at, excerpt
from rulec.formats.shared.xml_documents import element, nested
from rulec.geometry.lowering import Program
from rulec.geometry.regions import tested_axes
from rulec.geometry.steps.plan import Plan, Stage
from rulec.spec.computed import Computed
from rulec.spec.model import Keyword
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError

_ALWAYS = ["<True/>"]


@dataclass
class _Segment:
    model: Callable[[Lines], Lines]  # given its schema and outputs
    uses: list[str]
    outputs: Lines = field(default_factory=list)
    own: set[str] = field(default_factory=set)
    target: str | None = None

    def lines(self, target: str | None = None) -> Lines:
        names = [each for each in dict.fromkeys(self.uses) if each not in self.own]
        schema = _schema(names, target or self.target)
        outputs = nested("Output", self.outputs) if self.outputs else []
        return nested("Segment", [*_ALWAYS, *self.model([*schema, *outputs])])


def write_pmml(plan: Plan, *, floats: bool = False) -> str:
    for step in plan.policy.steps:
        if step.is_list:
            raise FormatError(f"step {excerpt(step.name)}: PMML has no lists")
    writer = _Writer(plan, floats)
    card = card_of(plan)
    return writer.chain() if card is None else writer.scorecard(card)


class _Writer:
    def __init__(self, plan: Plan, floats: bool) -> None:
        self.plan, self.expressions = plan, Expressions(plan, floats)
        self.tests = self.expressions.predicates
        self.inputs = plan.axes[: len(plan.policy.inputs)]
        self.taken = set(plan.policy.variables)
        self.derived: Lines = []  # the fields that come before any segment
        self.segments: list[_Segment] = []
        self.finals: set[str] = set()  # the steps whose own fields are results
        self.has_models = True
        self.targets: list[Lines] = []  # without its own, a segment's classes are the model's

    def scorecard(self, card: Card) -> str:
        plan, score = self.plan, card.total.step.name
        parts = [*card.characteristics, *self._assumed()]
        strays = [self.expressions.stray_of_outcomes(each.points) for each in parts]
        total = summed([self.expressions.stray_of_outcomes([card.base]), *strays])
        held = self._free(f"{score} value")
        self.expressions.hold(score, held, total)
        own = _Segment(list, [], _field("OutputField", held, Type(Kind.REAL), None, False))
        self.segments, self.has_models = [own], False
        self.finals = {each.name for each in plan.policy.outputs}
        for stage in plan.stages[plan.stages.index(card.total) + 1 :]:
            self._stage(stage)
        ranks = [self._free(f"reason{n + 1}") for n in range(min(len(card.characteristics), 4))]
        head = mining_schema(self.inputs, plan.needed, score)
        head += nested("Output", [*own.outputs, *reasons(ranks)])
        head += nested("LocalTransformations", self.derived) if self.derived else []
        model = scorecard(parts, card.base, True, head)
        return document(self.inputs, [target_field(score, None)], model)

    def chain(self) -> str:
        plan, outputs = self.plan, self.plan.policy.outputs
        if assumed := self._assumed():
            uses = self._fields([*tested_axes(plan.assumed), *plan.needed] if plan.assumed else [])
            self.segments.append(_Segment(partial(scorecard, assumed, Decimal(0), False), uses))
        for stage in plan.stages:
            self._stage(stage)
        classes = [
            each for each in outputs if each.type.is_closed or each.type.kind is Kind.BOOLEAN
        ]
        numbers = [each for each in outputs if each.type.is_number]
        if not (classes or numbers):
            raise FormatError("PMML needs an output that is a number or has listed labels")
        target = classes[-1] if classes else numbers[0]
        labels: Sequence[Value] = (target.type.labels or (False, True)) if classes else ()
        held = self.expressions.fields
        others = [
            line
            for each in outputs
            if each is not target
            for line in _field(
                "OutputField", each.name, each.type, reference(held[each.name]), True
            )
        ]
        lines = mining_schema(self.inputs, plan.needed, target.name)
        lines += nested("Output", others) if others else []
        lines += nested("LocalTransformations", self.derived) if self.derived else []
        segments = [line for each in self.segments for line in each.lines()]
        segments += self._restated(held[target.name], labels).lines(target.name)
        lines += nested("Segmentation", segments, multipleModelMethod="modelChain")
        function = "classification" if classes else "regression"
        declared = target_field(
            target.name, target.type if classes else None, [*map(text_of, labels)]
        )
        return document(
            self.inputs,
            [*self.targets, declared],
            nested("MiningModel", lines, functionName=function),
        )

    def _restated(self, name: str, labels: Sequence[Value]) -> _Segment:
        """A model that predicts what a field holds."""
        if not labels:
            term = element("NumericPredictor", name=name, coefficient="1")
            table = nested("RegressionTable", [term], intercept="0")
            return _Segment(
                lambda head: nested("RegressionModel", [*head, *table], functionName="regression"),
                [name],
            )
        leaves = (
            nested("Node", self.tests.simple(name, "equal", x), score=text_of(x)) for x in labels
        )
        top = nested("Node", [*_ALWAYS, *(line for each in leaves for line in each)])
        return _Segment(lambda head: tree_model([*head, *top], False), [name])

    def _assumed(self) -> list[Characteristic]:
        """A scorecard fails on a row for which a characteristic has no attribute."""
        with at("assume"):
            self._prepare(tested_axes(self.plan.assumed) if self.plan.assumed else ())
        test = self.tests.assumed(self.plan.assumed, self.plan.needed)
        return [] if test == _ALWAYS else [Characteristic("assume", [test], [Decimal(0)], True)]

    def _free(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def _fields(self, axes: Iterable[int]) -> list[str]:
        return [self.expressions.fields[self.plan.axes[each].name] for each in sorted(axes)]

    def _prepare(self, axes: Iterable[int]) -> None:
        """Make the fields that some conditions test."""
        axes = sorted(axes)
        for number in axes:
            name = self.plan.axes[number].name
            if number in self.plan.flags.values():
                raise FormatError("it tests a formula that may have no value")
            if isinstance(name, Computed) and name not in self.expressions.fields:
                lines, stray = self.expressions.in_place(name)
                held = self._free(str.__str__(name))
                self._compute(held, self.plan.axes[number].type, _lenient(lines), name.names)
                self.expressions.hold(name, held, stray)
        self.expressions.allow_cuts(axes)

    def _compute(self, name: str, type: Type, lines: Lines, uses: Iterable[str]) -> None:
        if not self.segments:
            self.derived += _field("DerivedField", name, type, lines)
            return
        last = self.segments[-1]
        last.outputs += _field("OutputField", name, type, lines, name in self.finals)
        last.uses += [self.expressions.fields.get(each, each) for each in uses]
        last.own.add(name)

    def _predict(self, name: str, type: Type, segment: _Segment) -> None:
        segment.outputs += _field("OutputField", name, type, None, False)
        segment.own.add(name)
        if not type.is_number:
            segment.target = self._free(f"{name} class")
            self.targets.append(target_field(segment.target, type))
        self.segments.append(segment)

    def _stage(self, stage: Stage) -> None:
        with at(f"step {excerpt(stage.step.name)}"):
            self._prepare(stage.tested)
            for position, variable in enumerate(stage.step.variables):
                name, type = variable.name, variable.type
                is_renamed = stage.step.is_output and name not in self.finals
                held = self._free(f"{name} value") if is_renamed else name
                raw = self._free(f"{name} unrounded") if type.rounding else held
                stray = self._value(stage, position, Variable(raw, type))
                if type.rounding:
                    lines, stray = self.expressions.rounded(raw, stray, type)
                    self._compute(held, type, lines, [raw])
                self.expressions.hold(name, held, stray)

    def _value(self, stage: Stage, position: int, made: Variable) -> Stray:
        expressions, trees = self.expressions, stage.trees
        values = [{at: x.values[position] for at, x in tree.spec.leaves.items()} for tree in trees]
        strays = [expressions.stray_of_outcomes(each.values()) for each in values]
        uses = [*stage.step.uses, *(self.plan.axes[each].name for each in stage.tested)]
        # A tree is a model unless it has a formula, or a blank: a model without a prediction sets
        # no output field. Such a tree is an expression.
        are_models = [
            self.has_models
            and (stage.combine is Combine.SUM or bool(tree.tested))
            and not any(isinstance(each, Computed) for each in own.values())
            and None not in own.values()
            for tree, own in zip(trees, values, strict=True)
        ]
        if stage.combine is None:
            if are_models[0]:
                self._predict(made.name, made.type, self._tree(trees[0], values[0], made.type))
            else:
                self._compute(made.name, made.type, expressions.block(trees[0], position), uses)
            return strays[0]
        if stage.combine is not Combine.SUM:
            if made.type.missing or not made.type.is_number:
                raise FormatError("PMML takes the highest or lowest only of numbers without blanks")
            function = "max" if stage.combine is Combine.HIGHEST else "min"
            terms = [expressions.block(tree, 0) for tree in trees]
            self._compute(
                made.name, made.type, applied(function, *terms) if terms[1:] else terms[0], uses
            )
            return one_of(strays)
        models = [
            self._tree(x, y, made.type, True)
            for x, y, z in zip(trees, values, are_models, strict=True)
            if z
        ]
        terms = [
            expressions.block(x, 0, Decimal(0))
            for x, z in zip(trees, are_models, strict=True)
            if not z
        ]
        if models:
            name = self._free(f"{made.name} trees") if terms else made.name
            self._predict(name, made.type, _sum_of(models))
            uses.append(name)
            terms = [reference(name), *terms] if terms else []
        if terms:
            self._compute(made.name, made.type, _added(terms), uses)
        return summed(strays)

    def _tree(
        self, tree: Program, values: dict[int, Value | None], type: Type, is_term: bool = False
    ) -> _Segment:
        nodes = tree.spec.nodes
        tops = [each.keyword for each in nodes if each.parent < 0]
        is_open = is_term and tops[-1] not in (Keyword.ELSE, Keyword.ALWAYS)
        last = nested("Node", _ALWAYS, score="0") if is_open else []
        lines = list(tree_nodes(tree, self.tests, _ALWAYS, values, {}, last))
        return _Segment(
            lambda head: tree_model([*head, *lines], type.is_number), self._fields(tree.tested)
        )


def _sum_of(trees: Sequence[_Segment]) -> _Segment:
    segments = nested(
        "Segmentation",
        [line for each in trees for line in each.lines()],
        multipleModelMethod="sum",
    )
    return _Segment(
        lambda head: nested("MiningModel", [*head, *segments], functionName="regression"),
        [name for each in trees for name in each.uses],
    )


def _added(terms: Sequence[Lines]) -> Lines:
    """In halves, to stay shallow. PMML's own `sum` would pass over a blank."""
    half = len(terms) // 2
    return applied("+", _added(terms[:half]), _added(terms[half:])) if half else terms[0]


def _lenient(lines: Lines) -> Lines:
    """A tested formula is computed for every row, even one that never comes to the test."""
    return [
        x.replace('function="/"', 'function="/" invalidValueTreatment="asMissing"') for x in lines
    ]


def _schema(names: Iterable[str], target: str | None) -> Lines:
    fields = [element("MiningField", name=name) for name in names]
    fields += [element("MiningField", name=target, usageType="target")] * (target is not None)
    return nested("MiningSchema", fields)


def _field(tag: str, name: str, type: Type, lines: Lines | None, is_final: bool = True) -> Lines:
    """A field that an expression computes, or else that holds its model's prediction."""
    feature = "predictedValue" if lines is None else "transformedValue"
    return nested(
        tag,
        lines or [],
        name=name,
        optype="continuous"
        if type.is_number
        else "ordinal"
        if type.kind is Kind.DATE
        else "categorical",
        dataType="double" if type.is_number else data_type(type),
        feature=feature if tag == "OutputField" else None,
        isFinalResult=None if is_final else "false",
    )
