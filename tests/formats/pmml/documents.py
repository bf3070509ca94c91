"""PMML for tests: small documents by hand, and random ones that use every feature."""

import itertools
import random

NUMBER = '<DataField name="{}" optype="continuous" dataType="{}">{}</DataField>'


def simple(field, operator, value=None):
    value = "" if value is None else f' value="{value}"'
    return f'<SimplePredicate field="{field}" operator="{operator}"{value}/>'


def compound(operator, *parts):
    return f'<CompoundPredicate booleanOperator="{operator}">{"".join(parts)}</CompoundPredicate>'


def node(predicate, score, *children, more=""):
    return f'<Node id="{score}" score="{score}" {more}>{predicate}{"".join(children)}</Node>'


def document(body, options="", fields=None, usage=None, model="TreeModel"):
    """A model of the number y. Its fields are the doubles a and b unless given."""
    function = "classification" if model == "RuleSetModel" else "regression"
    target = NUMBER.format("y", "double", "")
    if function == "classification":
        target = '<DataField name="y" optype="categorical" dataType="integer"/>'
    fields = fields or {name: NUMBER.format(name, "double", "") for name in "ab"}
    schema = "".join(f'<MiningField name="{x}" {(usage or {}).get(x, "")}/>' for x in fields)
    return (
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>'
        f"{''.join(fields.values())}{target}</DataDictionary>"
        f'<{model} functionName="{function}" {options}><MiningSchema>{schema}'
        f'<MiningField name="y" usageType="target"/></MiningSchema>{body}</{model}></PMML>'
    )


def _predicate(rng, depth):
    if depth and rng.random() < 0.45:
        operator = rng.choice(["and", "or", "xor", "surrogate"])
        return compound(operator, *(_predicate(rng, depth - 1) for _ in range(rng.randint(2, 3))))
    field = rng.choice(["a", "wide_a", "n", "c", "a", "n", "c", "is_p", "code", "bin"])
    whole = dict.fromkeys(["is_p", "code", "bin"], ("0", "1", "2"))
    values = {"n": ["1", "2", "3"], "c": ["p", "q", "r"], **whole}.get(field, ["0.1", "0.3", "2"])
    if rng.random() < 0.1:
        return simple(field, rng.choice(["isMissing", "isNotMissing"]))
    if rng.random() < 0.2:
        kind = {"n": "int", "c": "string"}.get(field, "real")
        operator = rng.choice(["isIn", "isNotIn"])
        return (
            f'<SimpleSetPredicate field="{field}" booleanOperator="{operator}">'
            f'<Array type="{kind}">{" ".join(rng.sample(values, 2))}</Array></SimpleSetPredicate>'
        )
    orderings = ["lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual"] * (field != "c")
    return simple(field, rng.choice(["equal", "notEqual", *orderings]), rng.choice(values))


def _node(rng, ids, predicate, depth):
    number = next(ids)
    children = [
        _node(rng, ids, "<True/>" if rng.random() < 0.15 else _predicate(rng, 2), depth - 1)
        for _ in range(rng.randint(1, 3) if depth == 2 or (depth and rng.random() < 0.6) else 0)
    ]
    more = f'defaultChild="{rng.choice(children)[0]}"' if children else ""
    return number, node(predicate, number, *(text for _, text in children), more=more)


def _recodings(rng):
    def maybe(attribute):
        return f' {attribute}="{rng.choice("012")}"' * (rng.random() < 0.5)

    rows = "".join(f"<row><x>{x}</x><y>{y}</y></row>" for x, y in ("p2", "r0"))
    bins = [(1, 'openClosed" rightMargin="0.1'), (0, 'closedOpen" leftMargin="0.3" rightMargin="2')]
    formulas = {
        "is_p": f'<NormDiscrete field="c" value="p"{maybe("mapMissingTo")}/>',
        "code": f'<MapValues outputColumn="y"{maybe("mapMissingTo")}{maybe("defaultValue")}>'
        f'<FieldColumnPair field="c" column="x"/><InlineTable>{rows}</InlineTable></MapValues>',
        "bin": f'<Discretize field="a"{maybe("mapMissingTo")}{maybe("defaultValue")}>'
        + "".join(
            f'<DiscretizeBin binValue="{code}"><Interval closure="{ends}"/></DiscretizeBin>'
            for code, ends in bins
        )
        + "</Discretize>",
    }
    return "".join(
        f'<DerivedField name="{name}" optype="continuous" dataType="double">{x}</DerivedField>'
        for name, x in formulas.items()
    )


def random_document(seed):
    rng = random.Random(seed)
    labels = "".join(f'<Value value="{each}"/>' for each in "pqr")
    fields = {
        "a": NUMBER.format("a", rng.choice(["double", "float"]), ""),
        "n": NUMBER.format(
            "n", "integer", '<Interval closure="closedOpen" leftMargin="0" rightMargin="4"/>'
        ),
        "c": f'<DataField name="c" optype="categorical" dataType="string">{labels}'
        '<Value value="?" property="missing"/></DataField>',
    }
    outliers = 'lowValue="0.1" highValue="2" outliers='
    invalid = ['invalidValueTreatment="asIs"', 'invalidValueTreatment="asMissing"']
    usage = {
        "a": rng.choice(["", f'{outliers}"asMissingValues"', f'{outliers}"asExtremeValues"']),
        "n": rng.choice([*invalid, 'invalidValueTreatment="asValue" invalidValueReplacement="1"']),
        "c": rng.choice(invalid),
    }
    for name, filler in {"a": "0.3", "n": "2", "c": "q"}.items():
        usage[name] += f' missingValueReplacement="{filler}"' * (rng.random() < 0.25)
    strategy = rng.choice(["none", "lastPrediction", "nullPrediction", "defaultChild"])
    no_child = rng.choice(["returnNullPrediction", "returnLastPrediction"])
    cast = (
        '<LocalTransformations><DerivedField name="wide_a" optype="continuous" dataType="double">'
        '<FieldRef field="a"/></DerivedField>'
        f"{_recodings(rng)}</LocalTransformations>"
    )
    if seed % 4 == 0:
        return document(cast + _rule_set(rng), "", fields, usage, "RuleSetModel")
    options = f'missingValueStrategy="{strategy}" noTrueChildStrategy="{no_child}"'
    return document(cast + _node(rng, itertools.count(1), "<True/>", 2)[1], options, fields, usage)


def _rule_set(rng):
    # JPMML ranks by confidence where the standard says weight, so the two are kept alike.
    rules = [
        f'<SimpleRule score="{score}" weight="0.{x}" confidence="0.{x}">'
        f"{_predicate(rng, 2)}</SimpleRule>"
        for score, x in enumerate(rng.sample(range(1, 10), 5))
    ]
    return (
        f'<RuleSet defaultScore="9" defaultConfidence="1">'
        f'<RuleSelectionMethod criterion="{rng.choice(["firstHit", "weightedMax"])}"/>'
        f"<CompoundRule>{_predicate(rng, 0)}{''.join(rules[:2])}</CompoundRule>"
        f"{''.join(rules[2:])}</RuleSet>"
    )


ROWS = [
    dict(zip("anc", values, strict=True))
    for values in itertools.product(
        [None, 0.0, 0.1, 0.2, 0.3, 2.0, 5.0], [None, 0, 1, 2, 3, 4], [None, "p", "q", "r", "?", "z"]
    )
]
