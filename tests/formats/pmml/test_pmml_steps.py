"""PMML that is more than one tree, in and out."""

import random
from collections import Counter

import pytest

import rulec
from tests.formats.foreign import imported
from tests.formats.pmml.documents import NUMBER, simple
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
    votes,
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


@pytest.mark.parametrize(("codes", "baseline"), [(11, 2), (11, 1), (7, 2)])
def test_many_reasons_rank_as_a_sort_does_and_add_no_faults(codes, baseline, tmp_path):
    rng, body, names = random.Random(codes), "", [f"x{n}" for n in range(11)]
    points = {name: [rng.randint(0, 4) for _ in range(2)] for name in names}
    for place, (name, (low, high)) in enumerate(points.items()):
        body += (
            f'<Characteristic reasonCode="R{place % codes}" baselineScore="{baseline}">'
            f'<Attribute partialScore="{low}">{simple(name, "lessThan", 1)}</Attribute>'
            f'<Attribute partialScore="{high}"><True/></Attribute></Characteristic>'
        )
    ranks = "".join(output(f"r{x}", "reasonCode", f'rank="{x}"', "", "string") for x in (1, 2, 3))
    body = f"<Characteristics>{body}</Characteristics>"
    fields = "".join(NUMBER.format(name, "double", "") for name in names)
    text = whole(model("Scorecard", "regression", body, "", ranks, names))
    text = text.replace("<DataDictionary>", f"<DataDictionary>{fields}")
    spec = imported(tmp_path, "in.pmml", text, blanks=False)
    rows = [{name: rng.randint(0, 1) for name in names} for _ in range(200)]
    found = columns(spec, rows)
    for at, row in enumerate(rows):
        lost = Counter()
        for place, name in enumerate(names):
            lost[f"R{place % codes}"] += baseline - points[name][row[name]]
        ranked = [code for code, gap in lost.most_common() if gap >= 0] + [None] * 3
        assert [found[f"r{x}"][at] for x in (1, 2, 3)] == ranked[:3]
    assert not rulec.check(spec).findings


def chained(parts, cut, method="sum"):
    """Each part gives one number where a < 1, or else another; a last tree cuts their total."""
    trees = [
        stump(simple("a", "lessThan", 1)).replace('e="1">', f'e="{x}" >').replace('"2">', f'"{y}">')
        for x, y in parts
    ]
    segments = [("<True/>", each, 1) for each in trees]
    first = segmented("regression", method, segments, outputs=output("m", "predictedValue"))
    last = stump(simple("m", "lessOrEqual", cut), ["m"])
    return whole(segmented("regression", "modelChain", [("<True/>", x, 1) for x in (first, last)]))


@pytest.mark.parametrize(
    ("parts", "cut", "method", "is_safe"),
    [
        ([(0.1, 5), (0.2, 7)], 0.3, "sum", False),
        ([(0.1, 5), (0.2, 7)], 0.15, "average", False),
        ([(0.1, 5), (0.2, 7)], 0.35, "sum", True),
        ([(0.1, 5), (0.2, 7)], 0.2, "selectFirst", True),
        ([(0.25, 5), (3, 7)], 3.25, "sum", True),
    ],
)
def test_a_cut_on_an_earlier_result_needs_consent_if_floats_can_cross_it(
    parts, cut, method, is_safe, tmp_path
):
    text = chained(parts, cut, method)
    if not is_safe:
        with pytest.raises(rulec.FormatError, match=r"'m'.*--floats"):
            imported(tmp_path, "in.pmml", text)
    spec = imported(tmp_path, "in.pmml", text, floats=not is_safe)
    assert rulec.predict(spec, {"a": [0, 1]}).tolist() == [1, 2]


def test_rounding_a_sum_needs_consent_if_floats_can_cross_a_half(tmp_path):
    def rounded(*scores):
        trees = [stump("<True/>").replace('e="1"', f'e="{x}"') for x in scores]
        cast = '<Targets><Target castInteger="round"/></Targets>'
        top = segmented("regression", "sum", [("<True/>", x, 1) for x in trees], before=cast)
        return imported(tmp_path, "in.pmml", whole(top))

    assert "rounded" in str(rounded(0.2, 0.4))
    with pytest.raises(rulec.FormatError, match="--floats"):
        rounded(0.7, 0.1, 0.7)


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_a_tied_vote_goes_to_the_class_that_is_named_first(count, tmp_path):
    text, rows = votes(count)
    found = columns(imported(tmp_path, "in.pmml", text), rows)["y"]
    ballots = [list(row.values()) for row in rows]
    assert found == [max(each, key=each.count) for each in ballots]
