"""Any PMML model as steps: its fields, its own kind of prediction, its `Targets` and `Output`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from xml.etree.ElementTree import Element

from rulec.formats.pmml.blocks import (
    ONE,
    ZERO,
    always,
    chain,
    first_of,
    merged,
    outcomes_of,
    with_leaves,
)
from rulec.formats.pmml.expressions import derived_field, expression_in
from rulec.formats.pmml.fields import Field
from rulec.formats.pmml.predicates import predicate_of
from rulec.formats.pmml.regression import read_regression
from rulec.formats.pmml.schema import targets_of, treated
from rulec.formats.pmml.scopes import ROUNDINGS, Prediction, Quantity, Scope, simplest
from rulec.formats.pmml.scorecards import read_scorecard
from rulec.formats.pmml.scores import Scores
from rulec.formats.pmml.segments import Combination, Segment, first_that_applies
from rulec.formats.pmml.trees import MODELS, count_holes, read_tree
from rulec.formats.read.assembling import at, exact_float, excerpt, read_unpadded
from rulec.formats.read.conforming import TRUE, both, either, negation
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Call, Formula, Number, Operation
from rulec.spec.model import Leaf
from rulec.spec.printer import plain_text
from rulec.spec.steps import Tree
from rulec.spec.types import Value
from rulec.support.errors import FormatError

WHOLE_MODELS = (*MODELS, "Scorecard", "MiningModel", "RegressionModel")
_DEEPEST = 10


def model_in(owner: Element) -> Element:
    found = [each for each in owner if each.find("MiningSchema") is not None]
    known = [each for each in found if each.tag in WHOLE_MODELS]
    if not known:
        raise FormatError(
            "rulec reads a TreeModel, RuleSetModel, Scorecard, MiningModel or RegressionModel, "
            f"but this holds {found[0].tag if found else 'none'}"
        )
    return known[0]


def entered(outer: Scope, model: Element, is_outermost: bool = False) -> Scope:
    """The fields inside a model. The outermost one's mining schema has made the inputs."""
    scope = outer.inner()
    scope.targets = targets_of(model) or outer.targets
    for each in () if is_outermost else model.iterfind("MiningSchema/MiningField"):
        if each.attrib.keys() - {"name", "usageType", "optype", "importance"}:
            scope.declare(required(each, "name"), partial(_taken, outer, each))
    for each in model.iterfind("*/DerivedField"):
        scope.declare(required(each, "name"), partial(derived_field, each, scope))
    return scope


def _taken(outer: Scope, usage: Element) -> Field:
    name = usage.attrib["name"]
    return treated(outer[name], usage.attrib, outer.draft.declared.get(name))


def read_model(model: Element, scope: Scope, name: str, depth: int = 0) -> Prediction:
    """`scope` is the model's own, and `name` is what to call steps that lead to its value."""
    if model.get("functionName") not in ("regression", "classification"):
        raise FormatError(f"rulec reads no {excerpt(model.get('functionName', ''))} model")
    scores = Scores(model, scope)
    if model.tag in MODELS:
        found = _tree(model, scope, scores)
    else:
        if model.tag == "MiningModel":
            found = _segmented(model, scope, scores, name, depth)
        elif model.tag == "Scorecard":
            found = read_scorecard(model, scope)
        else:
            found = read_regression(model, scope, scores)
        found = _targeted(found, scope, scores, name)
    own = {}
    for each in model.iterfind("Output/OutputField"):
        field = required(each, "name")
        own[field] = cache(partial(_output, each, found, scope, scores, name))
        # An output may not hide a field that the model itself reads.
        scope = scope.inner()
        scope.declare(field, partial(_as_field, scope, field, own[field]))
    return replace(found, outputs={**found.outputs, **own})


def _as_field(scope: Scope, name: str, output: Callable[[], Quantity]) -> Field:
    return scope.draft.calculated(scope.draft.let(name, output()))


def _tree(model: Element, scope: Scope, scores: Scores) -> Prediction:
    nodes, applies = read_tree(model, scope, scores)
    block = scope.draft.tidied(nodes)
    scope.draft.holes += count_holes(block)
    if applies != TRUE:
        block = first_of([(applies, block), (TRUE, always(scores.null().values[0]))])
    bare = Tree(merged(with_leaves(block, lambda leaf: leaf.values[0]), only_remarked=True))
    if scores.is_regression:
        return Prediction(bare)
    leaves = [node.leaf for node in block if node.leaf and node.leaf.values[0] is not None]
    counted = [value for leaf in leaves if leaf.stats for value, _ in leaf.stats.counts]
    given = [each for each in outcomes_of(block) if each is not None]
    classes = list(dict.fromkeys([*scores.classes(), *counted, *given]))
    if not all(leaf.stats and leaf.stats.counts for leaf in leaves):
        return Prediction(bare, classes)
    return Prediction(bare, classes, cache(lambda x: Tree(with_leaves(block, partial(_share, x)))))


def _share(value: Value, leaf: Leaf) -> Decimal | None:
    if leaf.stats is None or leaf.values[0] is None:
        return None
    counts = dict(leaf.stats.counts)
    return exact_float(float(counts.get(value, ZERO) / sum(counts.values())))


def _segmented(model: Element, scope: Scope, scores: Scores, name: str, depth: int) -> Prediction:
    draft, segmentation = scope.draft, model.find("Segmentation")
    if segmentation is None or not (elements := segmentation.findall("Segment")):
        raise FormatError("the MiningModel has no segments")
    if depth > _DEEPEST:
        raise FormatError(f"its models are nested more than {_DEEPEST} deep")
    method = required(segmentation, "multipleModelMethod")
    treatment = segmentation.get("missingPredictionTreatment", "continue")
    segments: list[Segment] = []
    blanks: list[Condition] = []  # where a link of a chain has no prediction
    shared = scope.inner()
    last_sure = max((n for n, x in enumerate(elements, 1) if x.find("True") is not None), default=0)
    for number, element in enumerate(elements, 1):
        with at(f"segment {excerpt(element.get('id', str(number)))}"):
            if element.find("VariableWeight") is not None:
                raise FormatError("rulec does not read a VariableWeight")
            applies, inner = predicate_of(element, shared).true, model_in(element)
            if method != "modelChain" and inner.get("functionName") != model.get("functionName"):
                raise FormatError("its functionName is not that of the model around it")
            inside = entered(shared, inner)
            if method == "modelChain" and number < last_sure:
                inside.targets = targets_of(inner)  # it only feeds the rest
            inside.applies = both(scope.applies, applies)
            if method == "selectFirst":
                inside.applies = both(inside.applies, *(negation(x.applies) for x in segments))
            is_last = method == "modelChain" and element is elements[-1]
            title = name if is_last else _title(inner, f"segment{number}")
            found = read_model(inner, inside, title, depth + 1)
            segment = Segment(title, applies, found, read_unpadded(element.get("weight", "1")))
            is_watched = (method, treatment) in (
                ("selectFirst", "skipSegment"),
                ("modelChain", "returnMissing"),
            )
            if is_watched and not is_last and draft.may_be_blank(found.value):
                blank = draft.blank(draft.let(title, found.value))
                blanks.append(both(applies, blank))
                if method == "selectFirst":
                    segment = segment._replace(applies=both(applies, negation(blank)))
            segments.append(segment)
            if method == "modelChain" and found.outputs:
                shared = _with_outputs(shared, first_that_applies(draft, [segment]))
    if method == "selectFirst":
        return first_that_applies(draft, segments)
    if method == "modelChain":
        # The last segment that applies gives the result. One of another kind is no result.
        kinds = [model_in(each).get("functionName") for each in elements]
        ends = [
            each if kind == model.get("functionName") else each._replace(prediction=_NOTHING)
            for each, kind in zip(segments, kinds, strict=True)
        ][::-1]
        ends = ends[: next((n + 1 for n, x in enumerate(ends) if x.applies == TRUE), None)]
        stops = [Segment(name, either(*blanks), _NOTHING)] if blanks else []
        scope.fields |= {
            x: partial(shared.__getitem__, x)
            for y in segments
            for x in y.prediction.outputs
            if x not in scope.fields
        }
        return first_that_applies(draft, [*stops, *ends])
    combination = Combination(draft, segmentation, segments, name)
    if scores.is_regression:
        return combination.number()
    declared, shares = scores.classes(), elements[0].iter("ScoreDistribution")
    return combination.classes(declared, [scores.value(required(x, "value")) for x in shares])


_NOTHING = Prediction(Tree(always(None)))


def _title(model: Element, otherwise: str) -> str:
    """The name that a segment gives its prediction."""
    fields = model.iterfind("Output/OutputField")
    names = (
        x.get("name") for x in fields if x.get("feature", "predictedValue") == "predictedValue"
    )
    return next(names, None) or otherwise


def _with_outputs(outer: Scope, found: Prediction) -> Scope:
    """Later segments of a chain see the outputs of earlier ones."""
    for name, output in found.outputs.items():
        if name in outer.fields:
            raise FormatError(f"an earlier segment also has the output {excerpt(name)}")
        outer.declare(name, partial(_as_field, outer, name, output))
    return outer


def _targeted(found: Prediction, scope: Scope, scores: Scores, name: str) -> Prediction:
    """After the limits, scale, rounding and default in `Targets`."""
    draft, target, value = scope.draft, scores.target, found.value
    keys = ("min", "max", "rescaleFactor", "rescaleConstant")
    given = {key: read_unpadded(target.attrib[key]) for key in keys if key in target.attrib}
    cast = target.get("castInteger")
    if scores.is_regression and (given or cast):
        number = value if isinstance(value, Formula) else draft.let(f"{name}_total", value)
        for key, limit in ("min", Operation.MAX), ("max", Operation.MIN):
            number = Call(limit, (number, Number(given[key]))) if key in given else number
        number = chain(number, Operation.MULTIPLY, given.get("rescaleFactor", ONE))
        value = chain(number, Operation.ADD, given.get("rescaleConstant", ZERO))
        if cast in ROUNDINGS:
            value = draft.rounded(f"{name}_rounded", value, cast)
    (default,) = scores.null().values
    if default is not None and draft.may_be_blank(value):
        if not scores.is_regression:
            raise FormatError("rulec does not read prior probabilities for a missing prediction")
        step = draft.let(f"{name}_predicted", value)
        value = simplest(first_of([(draft.blank(step), always(default)), (TRUE, always(step))]))
    return replace(found, value=value)


def _output(field: Element, found: Prediction, scope: Scope, scores: Scores, name: str) -> Quantity:
    draft, feature = scope.draft, field.get("feature", "predictedValue")
    if "segmentId" in field.attrib:
        raise FormatError("rulec does not read an output of one segment")
    if feature in ("transformedValue", "decision"):
        return draft.quantity(expression_in(field, scope))
    rank = field.get("rank", "1")
    if feature == "reasonCode" and found.reason and rank.isdecimal() and int(rank[:9]):
        return found.reason(int(rank[:9]))
    if feature == "predictedValue" and rank == "1":
        return found.value
    if feature == "probability" and found.share and rank == "1":
        if "value" in field.attrib:
            return found.share(scores.value(field.attrib["value"]))
        won = draft.field(draft.let(name, found.value))
        cases = [
            (won.among([x]).true, always(draft.let(f"share_{plain_text(x)}", found.share(x))))
            for x in found.classes
        ]
        blank = won.blank().true
        return Tree(first_of([(blank, always(None)), *cases[:-1], (TRUE, cases[-1][1])]))
    raise FormatError(f"rulec cannot give its {feature}")
