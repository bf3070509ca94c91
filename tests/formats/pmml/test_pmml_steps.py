"""PMML that is more than one tree, in and out."""

import pytest

import rulec
from tests.formats.foreign import imported
from tests.formats.pmml.documents import simple
from tests.formats.pmml.whole_documents import (
    INPUTS,
    POLICIES,
    POLICY_ROWS,
    apply,
    columns,
    derived,
    model,
    output,
    segmented,
    whole,
)


def stump(predicate, fields=("a", "n")):
    nodes = f'<Node score="1">{predicate}</Node><Node score="2"><True/></Node>'
    return model("TreeModel", "regression", f"<Node><True/>{nodes}</Node>", fields=fields)


def cut_on(expression, operator="lessOrEqual", value=0.3):
    return whole(stump(simple("z", operator, value)), derived("z", expression))


@pytest.mark.parametrize("text", POLICIES, ids=["scorecard", "boosted", "chain", "terms"])
def test_an_export_reads_back(text, tmp_path):
    spec = rulec.parse(text)
    back = imported(tmp_path, "in.pmml", rulec.export(spec, "pmml"), floats=True)
    found = columns(back, POLICY_ROWS)
    for name, values in columns(spec, POLICY_ROWS).items():
        assert found[name] == pytest.approx(values), name


def test_the_shape_decides_the_model():
    texts = [rulec.export(rulec.parse(text), "pmml") for text in POLICIES]
    assert ["<MiningModel" in text for text in texts] == [False, True, True, False]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("output y = list of\n    if a > 1 -> big", "step 'y': PMML has no lists"),
        ("let r = a / 3\noutput y = r > 0.1", "step 'y': it cuts 'r'.*--floats"),
        ("output y: integer rounded or missing = a / 3", "step 'y': it rounds.*--floats"),
    ],
)
def test_what_pmml_cannot_say_is_refused_by_step(steps, cause):
    spec = rulec.parse(INPUTS + steps)
    with pytest.raises(rulec.FormatError, match=cause):
        rulec.export(spec, "pmml")
    if "floats" in cause:
        assert "<MiningModel" in rulec.export(spec, "pmml", floats=True)


def test_a_cut_on_a_rescaled_input_falls_where_the_floats_put_it(tmp_path):
    spec = imported(tmp_path, "in.pmml", cut_on(apply("+", "a", 0.1)))
    values = [0.19999999999999996, 0.19999999999999998, 0.2]
    expected = [1 if value + 0.1 <= 0.3 else 2 for value in values]
    assert rulec.predict(spec, {"a": values}).tolist() == expected == [1, 1, 2]


def test_a_cut_on_arithmetic_of_two_inputs_needs_consent(tmp_path):
    text = cut_on(apply("*", "a", "n"))
    with pytest.raises(rulec.FormatError, match=r"'z'.*--floats"):
        imported(tmp_path, "in.pmml", text)
    spec = imported(tmp_path, "in.pmml", text, floats=True)
    assert rulec.predict(spec, {"a": [0.1, 0.1], "n": [3, 4]}).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (whole(segmented("regression", "median", [("<True/>", stump("<True/>"), 1)])), "'median'"),
        (cut_on(apply("+", "z", 1)), "depends on itself"),
        (cut_on(apply("/", "n", "n")), "two integers"),
        (cut_on(apply("+", "c", 1)), "'c' is not a number"),
        (cut_on(apply("+", "y", 1)), "'y', which is not"),
    ],
    ids=["median", "circle", "division", "label", "target"],
)
def test_what_steps_cannot_say_is_refused_by_name(text, cause, tmp_path):
    with pytest.raises(rulec.FormatError, match=cause):
        imported(tmp_path, "in.pmml", text)


def test_reasons_rank_by_points_lost_and_add_no_faults(tmp_path):
    def characteristic(name, low, high):
        return (
            f'<Characteristic name="{name}" reasonCode="{name.upper()}" baselineScore="10">'
            f'<Attribute partialScore="{low}">{simple(name, "lessThan", 1)}</Attribute>'
            f'<Attribute partialScore="{high}"><True/></Attribute></Characteristic>'
        )

    ranks = "".join(output(f"r{x}", "reasonCode", f'rank="{x}"', "", "string") for x in (1, 2))
    body = characteristic("a", 5, 10) + characteristic("n", 5, 20)
    card = model("Scorecard", "regression", f"<Characteristics>{body}</Characteristics>", "", ranks)
    spec = imported(tmp_path, "in.pmml", whole(card), blanks=False)
    rows = [{"a": a, "n": n} for a, n in ((0, 0), (1, 0), (0, 1))]
    expected = {"y": [10, 15, 25], "r1": ["A", "N", "A"], "r2": ["N", "A", None]}
    assert columns(spec, rows) == expected
    assert not rulec.check(spec).findings
