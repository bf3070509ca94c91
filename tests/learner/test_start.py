import numpy as np
import pandas as pd
import pytest

import rulec

TOP = """\
# Lending policy.
input age: integer in [0, 120]
input debt: decimal(1) rounded or missing
output decision: {accept, decline}

# The law.
if age < 18 -> decline as minor [fixed]
elif debt is missing -> decline as unknown
elif age > 110 -> accept
else -> accept as adult

require age < 18 -> decision = decline
"""


@pytest.fixture
def loans():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(10, 90, 800), "debt": random.random(800) * 10})
    frame["town"] = random.choice(["Ayr", "Bath"], 800)
    frame.loc[::9, "debt"] = np.nan
    good = (frame["debt"] < 4.25) | ((frame["town"] == "Bath") & (frame["age"] > 60))
    return frame.assign(status=np.where(good, "accept", "decline"))


def test_grows_beneath_open_leaves_and_keeps_the_rest(loans, caplog):
    spec = rulec.parse(str(rulec.learn(loans, "status", start=rulec.parse(TOP), min_leaf=1)))
    expected = np.where(loans["age"] < 18, "decline", loans["status"])
    assert rulec.predict(spec, loans).tolist() == expected.tolist()
    assert not rulec.check(spec).findings
    for kept in ("# Lending policy.", "# The law.", "as minor [fixed]", "require age < 18"):
        assert kept in str(spec)
    assert "debt <= 4.25" in str(spec)
    assert "no row reaches R3" in caplog.text


def test_each_subtree_is_the_one_learned_from_its_rows_alone(loans):
    start = rulec.parse("when town = Ayr -> 0\nwhen town != Ayr -> 0\n")
    options = {"exclude": "status", "max_depth": 3, "prune": "none"}
    whole = rulec.learn(loans, "age", start=start, **options)
    for _, part in loans.groupby("town"):
        alone = rulec.learn(part, "age", **options)
        assert rulec.predict(whole, part).tolist() == rulec.predict(alone, part).tolist()


def test_a_claim_that_the_new_leaves_break_is_reported(loans, caplog):
    start = rulec.parse(TOP + "require age > 70 -> decision = accept\n")
    rulec.learn(loans, "status", start=start)
    assert "a claim no longer holds" in caplog.text


def test_rows_that_the_top_refuses_are_an_error(loans):
    with pytest.raises(rulec.NoAnswerError):
        rulec.learn(loans, "status", start=rulec.parse("if age < 50 -> accept\n"))


def test_what_grows_beneath_an_else_is_written_as_elif():
    start = rulec.parse("if x > 9 -> 0 [fixed]\nelse -> 0\n")
    spec = rulec.learn({"x": [1, 2, 3]}, [4, 5, 6], start=start, min_leaf=1, prune="none")
    assert "\nelif x <= 1.5 " in str(spec)
    assert rulec.predict(rulec.parse(str(spec)), {"x": [1, 2, 3, 10]}).tolist() == [4, 5, 6, 0]


def test_a_leaf_outside_the_declared_output_is_refused():
    start = rulec.parse("output y: real in [0, 1]\n-> 0\n")
    with pytest.raises(rulec.DataError, match="outcome 3, which is out of range"):
        rulec.learn({"x": [1, 2]}, [2, 4], start=start)


@pytest.mark.parametrize("loss", ["squared", "absolute", "poisson", "gini"])
@pytest.mark.parametrize("claim", ["", "monotone y increasing in x\n"])
def test_monotone_holds_across_the_hand_written_cuts(loss, claim):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.random(900), "z": random.random(900)})
    data["y"] = random.poisson(4 * data["x"] + 6 * data["z"] * random.random(900))
    if loss == "gini":
        data["y"] = (data["y"] > 3) * 1
    top = "output y: real\nif x <= 0.3 -> 0\nelif x <= 0.6 -> 0\nelse -> 0\n" + claim
    options = {"loss": loss, "prune": "none", "monotone": None if claim else "x"}
    spec = rulec.learn(data, "y", start=rulec.parse(top), **options)
    assert len(spec.claims) == 1
    assert not rulec.check(spec).findings
    assert len(spec.leaves) > 6


def test_monotone_is_refused_where_the_data_turns_the_top_the_other_way():
    start = rulec.parse("if x <= 1 -> 0\nelse -> 0\n")
    with pytest.raises(rulec.NoAnswerError, match="not monotone: outcome falls from 5 to 3"):
        rulec.learn({"x": [1, 2]}, [5, 3], start=start, monotone="x")


def test_a_hand_written_third_outcome_leaves_two_classes(loans):
    start = rulec.parse(
        "output decision: {refer, accept, decline}\nif age < 18 -> refer [fixed]\nelse -> accept\n"
    )
    spec = rulec.learn(loans.dropna(), "status", start=start, class_threshold=0.3)
    assert "says decline if its share is over 30%" in str(spec)
    assert len(rulec.prune(spec, leaves=3).leaves) == 3


def test_comments_are_kept_but_not_the_account_of_an_earlier_fit():
    data = {"x": [1, 2, 3], "y": [4, 5, 6]}
    start = rulec.parse("# Top.\n\n# Above.\n-> 0  # Beside.\n# Below.\n")
    for _ in range(2):
        start = rulec.parse(str(rulec.learn(data, "y", start=start, min_leaf=1, prune="none")))
        for words in ("Top.", "Above.", "Beside.", "Below.", "Predicts y", "Not pruned"):
            assert str(start).count(words) == 1


@pytest.mark.parametrize(
    ("top", "known"),
    [
        ("output y: {no, yes}\n-> no\n", ["no", "yes"]),
        ("output y: boolean\n-> false\n", ["false", "true"]),
    ],
)
def test_a_row_without_weight_may_hold_a_class_that_the_output_lacks(top, known):
    data = pd.DataFrame({"x": [1, 2, 3], "y": ["maybe", *known], "w": [0, 1, 2]})
    options = {"start": rulec.parse(top), "weights": "w", "min_leaf": 1, "prune": "none"}
    assert str(rulec.learn(data, "y", **options)) == str(rulec.learn(data[1:], "y", **options))
    with pytest.raises(rulec.DataError, match="maybe"):
        rulec.learn(data.assign(w=1), "y", **options)
