import itertools
import json
import logging
from contextlib import suppress

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import log_loss, roc_auc_score

import rulec
from tests.steps import oracle
from tests.steps.random_policies import random_policy

TEXT = """\
# A small lender.
input age: integer in [18, 30]
input debt: integer in [0, 12]
input income: integer in [1, 8] or missing
input home: {own, rent}

let ratio = debt / income
let age_pts =
    when age < 21       -> -20  # young
    when 21 <= age < 25 -> 0
    when age >= 25      -> 10
let other_pts = sum of
    if home = own -> 15
    if ratio < 1   -> 30
    elif ratio < 2 -> 5
output score: integer = 1_000 + age_pts + other_pts
output flags: {young, heavy} = list of
    if age < 19        -> young
    if debt > 3 * income -> heavy
output decision: ordered {decline, refer, accept} =
    if flags is not empty -> decline
    elif score < 1000     -> decline
    elif score < 1020     -> refer
    else                  -> accept
"""
SPEC = rulec.parse(TEXT)
VALUES = {
    "age": range(18, 31),
    "debt": range(13),
    "income": [*range(1, 9), None],
    "home": ["own", "rent"],
}
ROWS = [dict(zip(VALUES, row, strict=True)) for row in itertools.product(*VALUES.values())]
SOME = [ROWS[at] for at in np.random.default_rng(0).choice(len(ROWS), 120, replace=False)]


@pytest.fixture(scope="module")
def answers():
    return rulec.predict(SPEC, ROWS)


def test_explain_gives_steps_terms_and_reasons():
    found = rulec.explain(SPEC, {"age": 20, "debt": 3, "income": 2, "home": "rent"})
    assert found.outcome == {"score": 985, "flags": [], "decision": "decline"}
    steps = {step.name: step for step in found.steps}
    assert steps["age_pts"][1:5] == (-20, "-20", 9, "age < 21")
    assert [term.value for term in steps["score"].terms] == [1000, -20, 5]
    assert [(it.term, it.lost) for it in found.reasons] == [
        ("age_pts", 30),
        ("ratio", 25),
        ("home", 15),
    ]
    assert json.loads(json.dumps(found.as_json()))["reasons"][0]["best"] == 10


def test_the_nearest_change_is_that_of_enumeration(answers):
    decision = dict(zip((tuple(it.values()) for it in ROWS), answers["decision"], strict=True))
    for row in SOME[:15]:
        found = {each.input: each.value for each in rulec.explain(SPEC, row).nearest}
        for name in VALUES:
            others = [
                value
                for value in VALUES[name]
                if value is not None
                and decision[*(row | {name: value}).values()] != decision[*row.values()]
            ]
            assert found[name] in others if others else name not in found
            if others and isinstance(row[name], int):
                assert abs(found[name] - row[name]) == min(abs(it - row[name]) for it in others)


def test_part_of_a_row_leaves_open_what_enumeration_does(answers):
    for row, names in zip(SOME, [*itertools.combinations(VALUES, 2), *zip(VALUES)], strict=False):
        part = {name: row[name] for name in names}
        kept = [part.items() <= each.items() for each in ROWS]
        found = rulec.explain(SPEC, part)
        assert {each["decision"] for each in found.outcomes} == {*answers["decision"][kept]}
        scores = answers["score"][kept]
        assert found.open[0][3:] == (scores.min(), scores.max())
        json.dumps(found.as_json(), allow_nan=False)


def test_a_large_sum_is_explained_in_a_few_lines():
    terms = "".join(f"    if x < {at} -> {at}\n    else -> -1\n" for at in range(300))
    spec = rulec.parse(f"input x: real\noutput y = sum of\n{terms}")
    found = rulec.explain(spec, {"x": 150.5})
    assert len(str(found).splitlines()) < 15
    assert sum(term.value for term in found.steps[0].terms) == found.outcome


def test_a_score_is_measured_by_rank_and_by_a_step():
    scored = rulec.predict(SPEC, SOME)
    score = scored["score"]
    bad = np.random.default_rng(1).random(len(SOME)) < (1060 - score) / 100
    found = rulec.evaluate(
        SPEC, SOME, np.where(bad, "bad", "ok"), output="score", by="decision", event="bad"
    )
    assert found.gini == pytest.approx(2 * roc_auc_score(bad, -score) - 1)
    assert found.ks == pytest.approx(ks_2samp(score[bad], score[~bad]).statistic)
    assert [(it.value, it.observed) for it in found.groups] == [
        (label, pytest.approx(bad[scored["decision"] == label].mean()))
        for label in ("decline", "refer", "accept")
    ]


def test_a_classifier_is_measured_by_its_shares():
    spec = rulec.parse(
        "input x: real\noutput p_bad = logistic(x)\n"
        "output y: {good, bad} =\n    if p_bad > 0.5 -> bad\n    else -> good\n"
    )
    random = np.random.default_rng(2)
    x = random.normal(size=80)
    chance = 1 / (1 + np.exp(-x))
    bad = random.random(80) < chance
    data = {"x": x, "y": np.where(bad, "bad", "good")}
    for output in None, "p_bad":
        found = rulec.evaluate(spec, data, "y", output=output)
        assert found.auc == pytest.approx(roc_auc_score(bad, chance))
        assert found.log_loss == pytest.approx(log_loss(bad, chance))
        assert found.error_rate == pytest.approx(np.mean(bad != (x > 0)))


def test_swap_sets_count_moves_and_add_up_numbers():
    new = rulec.parse(TEXT.replace("-> 15", "-> 5"))
    before, after = rulec.predict(SPEC, SOME), rulec.predict(new, SOME)
    found = rulec.swap_sets(SPEC, new, SOME)
    owners = sum(row["home"] == "own" for row in SOME)
    assert found.changed == owners
    assert found.outputs[0] == (
        "score",
        owners,
        0,
        owners,
        before["score"].sum(),
        after["score"].sum(),
    )
    for old, now, rows, _ in found.swaps:
        assert rows == ((before["decision"] == old) & (after["decision"] == now)).sum()
    assert rulec.swap_sets(SPEC, new, SOME, tolerance=10).outputs[0].changed == 0


def test_a_block_has_regions_and_leaves_and_needs_only_its_own_inputs():
    data = {"age": [30, 18, 22]}
    assert rulec.assign(SPEC, data, step="age_pts").tolist() == ["R3", "R1", "R2"]
    assert [it.members for it in rulec.regions(SPEC, data, step="age_pts")] == [[2], [3], [1]]
    with pytest.raises(rulec.OptionError, match="--step: age_pts or decision"):
        rulec.regions(SPEC)


def test_refit_changes_only_the_leaves_of_its_step():
    text = TEXT.replace("score: integer", "score")
    data = {"age": [18, 19, 22, 30], "y": [1, 2, 5, 7]}
    after = str(rulec.refit(rulec.parse(text), data, "y", step="age_pts")).splitlines()
    changed = [new for old, new in zip(text.splitlines(), after, strict=True) if old != new]
    assert len(changed) == 3
    assert "-> 1.5 [n = 2" in changed[0] and changed[0].endswith("# young")


def test_refit_keeps_the_rates_behind_an_integer_output(caplog):
    spec = rulec.parse("input x: real\noutput y: integer\nif x < 5 -> 0\nelse -> 1\n")
    data = {"x": [1, 2, 3, 8], "y": [0, 1, 0, 1]}
    with caplog.at_level(logging.INFO, "rulec"):
        refitted = rulec.refit(spec, data, "y")
    assert "declare the output `real`" in caplog.text
    assert rulec.predict_proba(refitted, data)[0] == pytest.approx([2 / 3, 1 / 3])
    with pytest.raises(rulec.OptionError, match="rounded away"):
        rulec.refit(spec, data, "y", task="regression")
    rulec.refit(spec, data | {"y": [0, 2, 0, 1]}, "y")
    assert "too coarse for 1 leaf" in caplog.text


def test_simplify_shortens_blocks_and_terms_and_leaves_the_rest_alone(answers):
    padded = TEXT.replace("elif ratio < 2 -> 5", "elif ratio < 1.5 -> 5\n    elif ratio < 2 -> 5")
    spec = rulec.parse(padded)
    result = rulec.simplify(spec)
    assert "1.5" not in str(result) and str(result).count("-> decline") == 1
    assert "1_000" in str(result) and "# young" in str(result)
    for name, values in rulec.predict(result, ROWS).items():
        assert values.tolist() == answers[name].tolist()
    assert "1.5" in str(rulec.simplify(spec, step="decision"))
    assert rulec.simplify(spec, step="age_pts") is spec


@pytest.mark.parametrize("seed", range(40, 70))
def test_simplify_keeps_every_answer_of_a_random_policy(seed):
    spec = rulec.parse(random_policy(seed, sound=seed % 2 == 0))
    result = rulec.simplify(spec)

    def answer(policy, row):
        with suppress(oracle.NoAnswer):
            return oracle.score(policy, row)

    for row in oracle.all_rows(spec)[::7]:
        assert answer(result, row) == answer(spec, row)


def test_the_commands_take_steps(cli, tmp_path):
    (tmp_path / "a.rules").write_text(TEXT.replace("score: integer", "score"))
    (tmp_path / "b.rules").write_text(TEXT.replace("-> 15", "-> 5"))
    (tmp_path / "rows.csv").write_text("age,debt,income,home,bad\n19,1,,rent,1\n26,1,4,own,0\n")

    def as_json(line):
        return json.loads(cli(*line.split(), "--json").stdout)

    assert as_json("explain a.rules age=18")["outcomes"] == [{"decision": "decline"}]
    assert as_json("evaluate a.rules rows.csv --target bad --output score")["gini"] == 1
    assert as_json("diff a.rules b.rules --data rows.csv")["swap_sets"]["changed"] == 1
    assert len(as_json("rules a.rules --step other_pts --data rows.csv")["rules"]) == 3
    assert len(as_json("regions a.rules --step decision --steps")["leaves"]) == 4
    assert "[n = 1" in cli("refit", "a.rules", "rows.csv", "--target=bad", "--step=age_pts").stdout
    assert "nothing to simplify" in cli("simplify", "a.rules", "--step=age_pts").stderr


def test_whole_numbers_with_shares_are_classes():
    spec = rulec.parse(
        "input x: integer in [-5, 5]\n"
        "output y =\n    if x > 1 -> 1\n    else -> 0\noutput p_1 = logistic(x - 1)\n"
    )
    assert [it.value for it in rulec.explain(spec, {"x": -3}).nearest] == [2]
    assert rulec.explain(spec, {}).outcomes == [{"y": 0}, {"y": 1}]
    found = rulec.evaluate(spec, {"x": [-2, 0, 3]}, [0, 1, 1])
    assert (found.output, found.confusion.tolist(), found.auc) == ("y", [[1, 0], [1, 1]], 1)


@pytest.mark.parametrize(
    "output", ["= list of\n    if load > 10 -> high", "=\n    if load > 10 -> 8\n    else -> 12"]
)
def test_a_list_or_a_banded_number_has_a_nearest_change_through_a_formula(output):
    spec = rulec.parse(f"input x: integer in [0, 50]\nlet load = 3 * x\noutput y {output}")
    assert [it.value for it in rulec.explain(spec, {"x": 9}).nearest] == [3]
