import pandas as pd
import pytest

import rulec
from rulec.geometry.lowering import lower
from tests.formats.foreign import (
    AWKWARD,
    answer,
    deep_text,
    exported_and_read_back,
    imported,
    kinds,
    sound,
)
from tests.formats.pmml.documents import NUMBER, compound, document, node, random_document, simple
from tests.random_specs import random_text

LOW, HIGH = simple("a", "lessThan", 5), simple("a", "greaterOrEqual", 5)
SPLIT = node("<True/>", 0, node(LOW, 1), node(HIGH, 2), more='defaultChild="2"')


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: imported(tmp_path, "model.xml", text, **options)


@pytest.mark.parametrize(
    ("model", "data", "target", "shares"),
    [
        ("knime_iris", "iris", "Species", []),
        ("rpart_audit", "audit", "Adjusted", ["Probability_0", "Probability_1"]),
        ("rapidminer_audit_tree", "audit", "Adjusted", ["confidence(0)", "confidence(1)"]),
    ],
)
def test_cases_give_their_expected_results(model, data, target, shares, cases):
    spec = sound(rulec.import_file(cases / "models" / f"{model}.pmml"))
    expected = pd.read_csv(cases / "models" / f"{model}.expected.csv", dtype={target: str})
    data = cases / "models" / f"{data}.input.csv"
    assert rulec.predict(spec, data).tolist() == expected[target].tolist()
    if shares:
        assert spec.outputs[0].type.labels[:2] == ("0", "1")
        assert rulec.predict_proba(spec, data)[:, :2] == pytest.approx(expected[shares].values)


def test_every_case_is_sound_and_survives_a_round_trip(cases, tmp_path):
    for path in (cases / "models").glob("*.pmml"):
        spec = sound(rulec.import_file(path))
        assert rulec.diff(spec, exported_and_read_back(spec, "pmml", tmp_path)).same, path


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('missingValueStrategy="defaultChild"', 2),
        ('missingValueStrategy="lastPrediction"', 0),
        ('missingValueStrategy="nullPrediction" noTrueChildStrategy="returnLastPrediction"', None),
        ('noTrueChildStrategy="returnLastPrediction"', 0),
        ("", None),
    ],
)
def test_missing_value_strategies(options, expected, read):
    spec = sound(read(document(SPLIT, options)))
    assert [answer(spec, a=a) for a in (4.9, 5, None)] == [1, 2, expected]


def test_a_surrogate_decides_for_a_blank(read):
    left = compound("surrogate", LOW, simple("b", "lessThan", 50))
    right = compound("surrogate", HIGH, simple("b", "greaterOrEqual", 50))
    spec = sound(read(document(node("<True/>", 0, node(left, 1), node(right, 2)))))
    assert [answer(spec, a=a, b=10) for a in (None, 7)] == [1, 2]


def test_three_children_and_a_hole(read, caplog):
    caplog.set_level("INFO", "rulec")
    children = [node(simple("a", "equal", each), each) for each in (1, 2, 3)]
    spec = sound(read(document(node("<True/>", 0, *children))))
    assert [answer(spec, a=a) for a in (1, 2, 3, 4)] == [1, 2, 3, None]
    assert "predicts nothing" in caplog.text


def test_a_dead_child_is_kept(read):
    root = node("<True/>", 0, node(LOW, 1), node(simple("a", "lessThan", 2), 2), node(HIGH, 3))
    assert kinds(read(document(root))) == {"unreachable"}


@pytest.mark.parametrize(("cut", "shown"), [(7.5, "a <= 7 "), (-7.5, "a <= -8 ")])
def test_cuts_on_integers_are_whole(cut, shown, read):
    root = node("<True/>", 0, node(simple("a", "lessOrEqual", cut), 1), node("<True/>", 2))
    assert shown in str(read(document(root, fields={"a": NUMBER.format("a", "integer", "")})))


@pytest.mark.parametrize(
    ("usage", "a", "expected"),
    [
        ('missingValueReplacement="9"', None, 2),
        ('outliers="asMissingValues" lowValue="0" missingValueReplacement="9"', -1, 2),
        ('outliers="asExtremeValues" highValue="4"', 100, 1),
    ],
)
def test_values_are_replaced_as_the_schema_says(usage, a, expected, read):
    assert answer(read(document(SPLIT, usage={"a": usage})), a=a) == expected


def test_targets_rescale_the_score(read):
    targets = '<Targets><Target max="1.5" rescaleFactor="3" castInteger="round"/></Targets>'
    assert [answer(read(document(targets + SPLIT)), a=a) for a in (0, 9)] == [3, 5]


def rule_set(criterion):
    rules = (
        f'<CompoundRule>{LOW}<SimpleRule score="1">{simple("b", "lessThan", 0)}</SimpleRule>'
        f'</CompoundRule><SimpleRule score="2" weight="3">{simple("a", "lessThan", 2)}</SimpleRule>'
    )
    method = f'<RuleSelectionMethod criterion="{criterion}"/>'
    return document(f'<RuleSet defaultScore="9">{method}{rules}</RuleSet>', model="RuleSetModel")


@pytest.mark.parametrize(("criterion", "both_fire"), [("firstHit", 1), ("weightedMax", 2)])
def test_rule_sets(criterion, both_fire, read):
    spec = sound(read(rule_set(criterion)))
    assert [answer(spec, a=a, b=-1) for a in (1, 3, 7, None)] == [both_fire, 1, 9, 9]


def test_one_tree_of_a_mining_model(read):
    schema = '<MiningSchema><MiningField name="a"/></MiningSchema>'
    segments = "".join(
        f'<Segment><True/><TreeModel functionName="regression">{schema}{root}</TreeModel></Segment>'
        for root in (node("<True/>", 7), SPLIT)
    )
    usage = {"a": 'missingValueReplacement="0"'}
    text = document(f"<Segmentation>{segments}</Segmentation>", usage=usage, model="MiningModel")
    assert [answer(read(text, tree=tree), a=None) for tree in (0, 1)] == [7, 1]


SCALED = (
    '<LocalTransformations><DerivedField name="z" dataType="double"><Apply function="sin">'
    '<FieldRef field="a"/></Apply></DerivedField></LocalTransformations>'
)
ENTITY = '<!DOCTYPE PMML [<!ENTITY x "xx">]>'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (rule_set("weightedSum"), "vote by weight"),
        (document(SPLIT, 'missingValueStrategy="weightedConfidence"'), "--no-blanks"),
        (document("", model="NeuralNetwork"), "holds NeuralNetwork"),
        (document(SCALED + SPLIT.replace('"a"', '"z"')), "computes by Apply"),
        (document(SPLIT.replace('"5"', '"1e999999999"')), "node '1'.*digits"),
        (ENTITY + document(SPLIT), "entities"),
        (document(SPLIT)[:-9], "not well-formed"),
        (
            document(node(compound("xor", *(simple("a", "equal", x) for x in range(60))), 0)),
            "unfolds",
        ),
    ],
    ids=lambda each: each[:20],
)
def test_refusals(text, cause, read):
    with pytest.raises(rulec.FormatError, match=cause):
        read(text)


@pytest.mark.parametrize("seed", range(25))
def test_random_models_have_no_gap_or_overlap(seed, read):
    assert not kinds(read(random_document(seed))) & {"gap", "overlap"}


@pytest.mark.parametrize("format", ["pmml", "dmn"])
def test_random_specs_read_back_the_same(format, tmp_path):
    for seed in range(80):
        spec = rulec.parse(random_text(seed, sound=True))
        if lower(spec).assumed is not None:
            assert rulec.diff(spec, exported_and_read_back(spec, format, tmp_path)).same, seed


@pytest.mark.parametrize("format", ["pmml", "dmn"])
@pytest.mark.parametrize("text", [AWKWARD, "-> 4", deep_text(1000)], ids=["text", "leaf", "deep"])
def test_hard_specs_read_back_the_same(format, text, tmp_path):
    spec = rulec.parse(text)
    assert rulec.diff(spec, exported_and_read_back(spec, format, tmp_path)).same


def test_counts_survive_a_round_trip(tmp_path):
    spec = rulec.parse("if x < 1 -> a [counts = {a: 3, b: 1}]\nelse -> b [counts = {a: 0, b: 2}]")
    again = exported_and_read_back(spec, "pmml", tmp_path)
    assert rulec.predict_proba(again, {"x": [0, 1]}).tolist() == [[0.75, 0.25], [0, 1]]


def test_text_that_xml_cannot_hold_is_refused():
    with pytest.raises(rulec.FormatError, match="control character"):
        rulec.export(rulec.parse('-> "bell\\u0007"'), "pmml")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('<NormDiscrete field="b" value="7" mapMissingTo="1"/>', [2, 1, 2]),
        (
            '<MapValues outputColumn="d:to" defaultValue="0">'
            '<FieldColumnPair field="b" column="at"/>'
            '<InlineTable><row><at>7</at><d:to xmlns:d="urn:d">9</d:to></row></InlineTable>'
            "</MapValues>",
            [2, 1, None],
        ),
        (
            '<Discretize field="b" defaultValue="3"><DiscretizeBin binValue="0">'
            '<Interval closure="openClosed" rightMargin="7"/></DiscretizeBin></Discretize>',
            [1, 2, None],
        ),
    ],
)
def test_a_test_on_a_code_is_a_test_on_its_input(formula, expected, read):
    derived = f'<DerivedField name="a" dataType="double">{formula}</DerivedField>'
    low, high = simple("a", "lessThan", 0.5), simple("a", "greaterThan", 0.5)
    body = f"<LocalTransformations>{derived}</LocalTransformations>"
    body += node("<True/>", 0, node(low, 1), node(high, 2))
    spec = sound(read(document(body, fields={"b": NUMBER.format("b", "double", "")})))
    assert [answer(spec, b=each) for each in (7, 8, None)] == expected


def listing(type, optype, values, more=""):
    listed = "".join(f'<Value value="{each}"/>' for each in values)
    return {
        "a": f'<DataField name="a" optype="{optype}" dataType="{type}">{listed}{more}</DataField>'
    }


def outcome(spec, a):
    try:
        return answer(spec, a=a)
    except rulec.NoAnswerError:
        return "refused"


RANGE = '<Interval closure="closedClosed" leftMargin="0" rightMargin="5"/>'
AS_IS, AS_MISSING = 'invalidValueTreatment="asIs"', 'invalidValueTreatment="asMissing"'


@pytest.mark.parametrize(
    ("fields", "usage", "cut", "answers_of_jpmml"),
    [
        (listing("string", "ordinal", "lmh"), AS_IS, "h", {"l": 1, "h": 2, "z": "refused"}),
        (listing("string", "ordinal", "lmh"), AS_MISSING, "h", {"m": 1, "h": 2, "z": 0}),
        (listing("integer", "ordinal", "123"), AS_IS, 2, {0: "refused", 1: 1, 2: 2}),
        (listing("integer", "categorical", "321"), 'optype="ordinal"', 2, {1: 2, 2: 2, 3: 1}),
        (listing("integer", "ordinal", "321"), 'optype="continuous"', 2, {1: 1, 3: 2}),
        (listing("boolean", "ordinal", ["true", "false"]), "", "false", {True: 1, False: 2}),
        (listing("boolean", "categorical", ""), "", "true", {True: 2, False: 1}),
        (listing("double", "continuous", "19", RANGE), "", 2, {1: 1, 3: "refused", 9: 2}),
        (
            listing("double", "continuous", "", '<Value value="-9" property="missing"/>'),
            'missingValueTreatment="returnInvalid"',
            2,
            {1: 1, -9: "refused", None: "refused"},
        ),
        (
            listing("double", "continuous", "", RANGE),
            f'{AS_IS} outliers="asExtremeValues" lowValue="0" highValue="1"',
            2,
            {3: 1, 9: 2},
        ),
    ],
)
def test_orders_and_invalid_values(fields, usage, cut, answers_of_jpmml, read):
    root = node("<True/>", 0, node(simple("a", "lessThan", cut), 1), node("<True/>", 2))
    spec = read(document(root, 'missingValueStrategy="lastPrediction"', fields, {"a": usage}))
    assert {a: outcome(spec, a) for a in answers_of_jpmml} == answers_of_jpmml


@pytest.mark.parametrize(
    ("fields", "usage", "test", "cause"),
    [
        (listing("double", "ordinal", "321"), "", ("lessThan", 2.5), "no place in the order"),
        (listing("integer", "categorical", "321"), "", ("lessThan", 2), "not ordinal"),
        (listing("string", "categorical", ""), "", ("equal", ""), "empty text"),
        (None, f'{AS_IS} invalidValueReplacement="1"', ("equal", 1), "keeps and replaces"),
    ],
)
def test_what_evaluators_read_differently_is_refused(fields, usage, test, cause, read):
    root = node("<True/>", 0, node(simple("a", *test), 1))
    with pytest.raises(rulec.FormatError, match=cause):
        read(document(root, "", fields, {"a": usage}))


def test_a_cut_beside_a_short_number_is_named_by_it(read):
    assert "a <= 2.45 " in str(read(document(SPLIT.replace('"5"', '"2.4500000000000006"'))))
