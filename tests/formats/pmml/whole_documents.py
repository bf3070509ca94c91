"""Random scorecards, ensembles and chains, over the fields of `documents`."""

import itertools
import random
import re

import rulec
from tests.formats.pmml.documents import NUMBER, _predicate, _recodings, simple

CLASSES = ["u", "v", "w"]
FIELDS = ["a", "n", "c"]


def apply(function, *parts, more=""):
    parts = [
        f'<Constant dataType="double">{x}</Constant>'
        if not isinstance(x, str)
        else x
        if x[0] == "<"
        else f'<FieldRef field="{x}"/>'
        for x in parts
    ]
    return f'<Apply function="{function}" {more}>{"".join(parts)}</Apply>'


def derived(name, expression, data_type="double"):
    return (
        f'<DerivedField name="{name}" optype="continuous" dataType="{data_type}">{expression}'
        "</DerivedField>"
    )


def output(name, feature, more="", inside="", data_type="double"):
    optype = "continuous" if data_type == "double" else "categorical"
    return (
        f'<OutputField name="{name}" feature="{feature}" optype="{optype}" dataType="{data_type}" '
        f"{more}>{inside}</OutputField>"
    )


def model(tag, function, body, options="", outputs="", fields=FIELDS, usage=None):
    schema = "".join(f'<MiningField name="{x}" {(usage or {}).get(x, "")}/>' for x in fields)
    schema += '<MiningField name="y" usageType="target"/>' * (function == "classification")
    outputs = outputs and f"<Output>{outputs}</Output>"
    return (
        f'<{tag} functionName="{function}" {options}><MiningSchema>{schema}</MiningSchema>'
        f"{outputs}{body}</{tag}>"
    )


def whole(top, transformations=""):
    labels = "".join(f'<Value value="{each}"/>' for each in "pqr")
    target = NUMBER.format("y", "double", "")
    if re.match(r'<\w+ functionName="classification"', top):
        values = "".join(f'<Value value="{each}"/>' for each in CLASSES if f'"{each}"' in top)
        target = f'<DataField name="y" optype="categorical" dataType="string">{values}</DataField>'
    else:
        top = top.replace("</MiningS", '<MiningField name="y" usageType="target"/></MiningS')
        top = top.replace("<Target ", '<Target field="y" ')
    return (
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>'
        f"{NUMBER.format('a', 'double', '')}{NUMBER.format('n', 'integer', '')}"
        f'<DataField name="c" optype="categorical" dataType="string">{labels}</DataField>{target}'
        f"</DataDictionary><TransformationDictionary>{transformations}</TransformationDictionary>"
        f"{top}</PMML>"
    )


def segmented(function, method, segments, more="", before="", **rest):
    """`segments` are a predicate, a model and a weight each."""
    inside = "".join(f'<Segment weight="{z}">{x}{y}</Segment>' for x, y, z in segments)
    body = f'{before}<Segmentation multipleModelMethod="{method}" {more}>{inside}</Segmentation>'
    return model("MiningModel", function, body, **rest)


def _wide_a(rng):
    """Cuts at 0.1, 0.3 and 2 meet these within a rounding error, for some of the rows."""
    points = '<LinearNorm orig="0.1" norm="0"/><LinearNorm orig="0.2" norm="0.1"/>'
    points += '<LinearNorm orig="0.3" norm="0.3"/>' * rng.randint(0, 1)
    outliers = rng.choice(["asIs", "asMissingValues", "asExtremeValues"])
    expression = rng.choice(
        [
            apply("+", "a", 0.1),
            apply("/", apply("-", "a", 0.1), 0.1),
            apply("-", 0.4, "a", more='mapMissingTo="2"'),
            apply("if", apply("isMissing", "a"), 0.3, "a"),
            apply("if", apply("greaterThan", "n", 1), "a", "n"),
            apply("if", apply("lessThan", "a", "n"), 2),
            apply("min", apply("max", "a", 0.1), 0.3),
            apply("floor", "a"),
            apply("max", "a", "n"),
            f'<NormContinuous field="a" outliers="{outliers}">{points}</NormContinuous>',
        ]
    )
    return derived("wide_a", expression)


def _tree(rng, function, outputs="", fields=FIELDS, test=None):
    def node(predicate, depth):
        tests = [test or _predicate(rng, 1), rng.choice(["<True/>", "<True/>", _predicate(rng, 0)])]
        children = "".join(node(each, depth - 1) for each in tests) if depth else ""
        if function == "regression":
            return f'<Node score="{rng.randint(-20, 20) / 4}">{predicate}{children}</Node>'
        counts = {each: rng.randint(1, 1000) for each in CLASSES}
        shares = "".join(
            f'<ScoreDistribution value="{x}" recordCount="{y}"/>' for x, y in counts.items()
        )
        return f'<Node score="{max(counts, key=counts.get)}">{predicate}{shares}{children}</Node>'

    strategy = rng.choice(["none", "lastPrediction", "nullPrediction"])
    no_child = rng.choice(["returnNullPrediction", "returnLastPrediction", "returnLastPrediction"])
    options = f'missingValueStrategy="{strategy}" noTrueChildStrategy="{no_child}"'
    return model(
        "TreeModel", function, node("<True/>", rng.randint(1, 2)), options, outputs, fields
    )


def _shares(classes=CLASSES):
    return "".join(output(f"P({x})", "probability", f'value="{x}"') for x in classes)


def _ensemble(rng, function, outputs=""):
    methods = ["sum", "weightedSum", "average", "weightedAverage", "selectFirst"]
    if function == "classification":
        methods[:2] = ["majorityVote", "weightedMajorityVote", "max"]
    method = rng.choice(methods)
    is_partial = method == "selectFirst" or (method != "max" and rng.random() < 0.4)
    segments = [
        (_predicate(rng, 0) if is_partial else "<True/>", _tree(rng, function), weight)
        for weight in rng.sample([0.5, 1, 2, 4], 3)
    ]
    treatment = rng.choice(["continue", "returnMissing", *["skipSegment"] * (method != "max")])
    more = f'missingPredictionTreatment="{treatment}" missingThreshold="{rng.choice([1, 0.4])}"'
    scale = '<Targets><Target rescaleFactor="0.5" rescaleConstant="-1" min="-3"/></Targets>'
    is_scaled = function == "regression" and method != "selectFirst" and rng.random() < 0.5
    return segmented(function, method, segments, more, scale * is_scaled, outputs=outputs)


def _scorecard(rng):
    parts, codes = [], itertools.count(1)
    for number in range(3):
        attributes = []
        for predicate in (_predicate(rng, 1), _predicate(rng, 1), "<True/>"):
            code = f'reasonCode="K{next(codes)}"' * (rng.random() < 0.4)
            points, formula = f'partialScore="{rng.randint(0, 4) * 5}"', ""
            if rng.random() < 0.15:
                total = apply("*", "n", 2.5)
                points, formula = "", f"<ComplexPartialScore>{total}</ComplexPartialScore>"
            attributes.append(f"<Attribute {points} {code}>{predicate}{formula}</Attribute>")
        parts.append(
            f'<Characteristic name="c{number}" reasonCode="R{rng.choice([number, number, 0])}" '
            f'baselineScore="{rng.choice([10, 15])}">{"".join(attributes)}</Characteristic>'
        )
    reasons = "".join(
        output(f"reason{x}", "reasonCode", f'rank="{x}"', data_type="string") for x in range(1, 5)
    )
    options = f'initialScore="7" reasonCodeAlgorithm="points{rng.choice(["Above", "Below"])}"'
    body = f"<Characteristics>{''.join(parts)}</Characteristics>"
    return model("Scorecard", "regression", body, options, reasons)


def _chain(rng):
    first = _ensemble(rng, "regression", output("m", "predictedValue"))
    twice = output("twice", "transformedValue", inside=apply("*", "k", 2))
    second = _tree(rng, "regression", output("k", "predictedValue") + twice)
    fields, predictor = [*FIELDS, "m", "twice"], '<NumericPredictor name="{}" coefficient="{}"/>'
    tables = [
        predictor.format("m", 0.7) + '<CategoricalPredictor name="c" value="p" coefficient="1"/>',
        predictor.format("twice", -0.31),
        "",
    ]
    method = rng.choice(["softmax", "logit", "cloglog", "loglog", "none", "tree"])
    classes = CLASSES if method == "softmax" else CLASSES[:2]
    body = "".join(
        f'<RegressionTable intercept="{0.013 * bool(y)}" targetCategory="{x}">{y}</RegressionTable>'
        for x, y in zip(classes, tables if method == "softmax" else tables[::2], strict=True)
    )
    options = f'normalizationMethod="{method}"'
    last = model("RegressionModel", "classification", body, options, _shares(classes), fields)
    if method == "tree":
        last = _tree(rng, "classification", _shares(), fields, simple("m", "lessThan", 0.26))
    segments = [("<True/>", each, 1) for each in (first, second, last)]
    more = f'missingPredictionTreatment="{rng.choice(["continue", "returnMissing"])}"'
    return segmented("classification", "modelChain", segments, more)


def votes(count):
    """A vote in which each tree names the class in an input of its own, and every ballot."""
    names, segments = [f"x{n}" for n in range(count)], []
    for name in names:
        nodes = "".join(f'<Node score="{x}">{simple(name, "equal", x)}</Node>' for x in CLASSES)
        tree = model("TreeModel", "classification", f"<Node><True/>{nodes}</Node>", fields=[name])
        segments.append(("<True/>", tree, 1))
    text = whole(segmented("classification", "majorityVote", segments, fields=names))
    labels = "".join(f'<Value value="{each}"/>' for each in CLASSES)
    field = '<DataField name="{}" optype="categorical" dataType="string">{}</DataField>'
    fields = "".join(field.format(name, labels) for name in names)
    ballots = itertools.product(CLASSES, repeat=count)
    rows = [dict(zip(names, each, strict=True)) for each in ballots]
    return text.replace("<DataDictionary>", f"<DataDictionary>{fields}"), rows


def even_average():
    """Two classes tie, and the tree lists them against the target's order."""
    shares = "".join(f'<ScoreDistribution value="{x}" recordCount="1"/>' for x in "vu")
    nodes = f'<Node score="u">{simple("a", "lessThan", 1)}{shares}</Node>'
    tree = model("TreeModel", "classification", f'<Node score="u"><True/>{shares}{nodes}</Node>')
    return whole(segmented("classification", "average", [("<True/>", tree, 1)] * 2)), [{"a": 0.0}]


def random_whole(seed):
    rng = random.Random(seed)
    makers = [
        lambda: _scorecard(rng),
        lambda: _ensemble(rng, "regression"),
        lambda: _ensemble(rng, "classification", _shares()),
        lambda: _chain(rng),
    ]
    return whole(makers[seed % 4](), _wide_a(rng) + _recodings(rng))


ROWS = [
    dict(zip(FIELDS, values, strict=True))
    for values in itertools.product(
        [None, 0.0, 0.1, 0.11, 0.13, 0.2, 0.3, 2.0], [None, 1, 2, 3], [None, "p", "q", "r"]
    )
]

INPUTS = """
input a: decimal(1) in [0, 3] or missing
input n: integer in [0, 4] or missing
input c: {p, q, r} or missing
"""
SCORECARD = """
let a_points =
    if a is missing -> 4
    elif a <= 0.1   -> 0
    else            -> 30
let c_points =
    if c in {p, q} or c is missing -> 0
    else                           -> 21
output score = 470 + a_points + c_points
output p_bad = logistic((487.123 - score) / 28.8539)
output status: {bad, good} =
    if score <= 491 -> bad
    else            -> good
"""
BOOSTED = """
let margin = sum of
    -> -0.3
    if a <= 0.1:
        if n > 1 -> 0.1
        else     -> 0.25
    elif a is missing -> missing
    if c = p -> 0.2
    elif c = q -> -0.2
output grade: {low, high} =
    if margin > 0 -> high
    else          -> low
output p_high = logistic(margin)
"""
CHAIN = """
assume not (n = 3 and c = r)
let young = a < 0.3
let load = a + 0.1 * n
let factor =
    if load >= 0.3 and not young -> 1.15 * n
    elif load >= 0.3             -> 1.005
    elif c = p                   -> -0.125
    else                         -> min(a, n)
output fee: decimal(2) rounded or missing = factor
output least: decimal(1) rounded down or missing = 3 * load
output part = n / 2
output worst = highest of
    -> 1
    if n > 2  -> 3
    if c = q  -> 2
output total = sum of
    if young -> 2 * a
    if n = 1 -> 5
output band: ordered {low, mid, high} =
    if a + 0.2 > 0.1 * n + 0.1 -> high
    elif fee >= 1.01           -> mid
    else                       -> low
let size =
    if n >= 2  -> 1.5
    elif n = 1 -> missing
    else       -> 0
output twice = 2 * size
output flagged = band >= mid
"""
POLICIES = [INPUTS + each for each in (SCORECARD, BOOSTED, CHAIN)]
POLICIES.append(
    "input a: real\ninput n: integer rounded\ninput c: {p, q}\nelse takes blanks and new labels\n"
    "output score = sum of\n    -> 1.5\n    if n >= 2 -> 0.1\n"
    "    if c = p -> 0.2\n    elif c = q -> 3\n"
)
POLICY_ROWS = [
    row for row in ROWS if row["a"] not in (0.11, 0.13) and (row["n"], row["c"]) != (3, "r")
]


def columns(spec, rows):
    """Each output's values, with None for a blank."""
    found = rulec.predict(spec, {name: [row[name] for row in rows] for name in rows[0]})
    found = found if spec.outputs[1:] else {spec.outputs[0].name: found}
    return {name: [None if x != x else x for x in each.tolist()] for name, each in found.items()}
