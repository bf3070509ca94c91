"""What `learn` writes by default, from tables as they come."""

import inspect
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.learner.problem.options import Options
from rulec.learner.rounding import roundest, roundest_whole
from rulec.spec.statistics import rows_in


def grow(data, y, **options):
    """The spec as its text reads back."""
    learned = rulec.learn(data, y, **{"min_leaf": 1, "prune": "none"} | options)
    assert rulec.parse(str(learned)) == learned
    return rulec.parse(str(learned))


def branches(spec):
    lines = (line.split("->")[0].strip() for line in str(spec).splitlines())
    return [line for line in lines if line.startswith(("if ", "elif "))]


def assert_scores_to_its_counts(spec, data):
    found = pd.Series(rulec.assign(spec, data)).value_counts().to_dict()
    assert found == {spec.leaf_names[at]: rows_in(leaf.stats) for at, leaf in spec.leaves.items()}
    assert not rulec.check(spec).findings


def test_learn_shows_every_option_in_its_signature():
    assert {each.name for each in fields(Options)} < set(inspect.signature(rulec.learn).parameters)


def test_the_file_is_short_and_answers_every_row(examples):
    path = examples / "penguins.csv"
    spec = rulec.learn(path, "sex")
    assert spec.header == (
        "Predicts sex from 333 rows: 50% male.",
        "Cross-validated error 9.9%, against 50% for no rules.",
    )
    assert [each.name for each in spec.inputs] == ["bill_length_mm", "bill_depth_mm", "body_mass_g"]
    assert "missing" not in str(spec)
    assert len(rulec.predict(rulec.parse(str(spec)), path)) == 344


def test_arrays_keep_every_input_and_a_stump_of_named_data_needs_none():
    assert len(grow(np.array([[7, 1], [7, 2]]), [0, 1]).inputs) == 2
    spec = grow({"x": [1, 1]}, [0, 1])
    assert (spec.inputs, rulec.predict(spec, {"x": [5, None]}).tolist()) == ((), [0.5, 0.5])


@pytest.mark.parametrize(
    ("x", "y", "branch", "unseen"),
    [
        ([1, 2, 3], [0, 1, 1], "if x <= 1", None),
        ([1, 2, 3], [1, 1, 0], "if x > 2", None),
        ([1, 2, 3, None], [1, 0, 0, 1], "if x > 1", None),
        ([True, True, False], [1, 1, 0], "if x = false", None),
        (list("abb"), [0, 1, 1], "if x = a", "new"),
        (list("abcddddd"), [1, 1, 1, 0, 0, 0, 0, 0], "if x = d", "new"),
        ([*"abbb", None], [0, 1, 1, 1, 0], "if x = a or missing", "new"),
    ],
)
def test_else_takes_what_training_never_saw(x, y, branch, unseen):
    spec = grow({"x": x}, y)
    assert branches(spec) == [branch]
    assert rulec.predict(spec, {"x": [*x, unseen]}).tolist() == [*y, 1]


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(1.9, 3.0, 2.5), (-0.3, 0.31, 0), (0.1, 0.2, 0.15), (930.5, 1100, 1000), (1 / 3, 0.5, 0.4)],
)
def test_a_cut_is_the_roundest_number_near_the_middle(low, high, cut):
    assert branches(grow({"x": [low, high]}, [0, 1])) == [f"if x <= {cut}"]


def test_round_cuts_lie_in_the_middle_half_of_any_gap():
    random = np.random.default_rng(0)
    low = random.normal(size=5000) * 10.0 ** random.integers(-6, 15, 5000)
    high = low + np.abs(low) * 10.0 ** random.uniform(-9, 2, 5000)
    assert (np.abs((roundest(low, high) - low) / (high - low) - 0.5) < 0.2501).all()
    low = random.integers(-2000, 2000, 5000)
    high = low + random.integers(1, 50, 5000)
    cuts = roundest_whole(low, high)
    assert np.where(
        high - low > 1, abs((cuts - low) / (high - low) - 0.5) <= 0.25, cuts == low
    ).all()


def sales(rows=400):
    random = np.random.default_rng(0)
    size = random.random(rows)
    frame = pd.DataFrame({"size": size, "y": np.floor(4 * size) + random.normal(size=rows) / 2})
    return frame, random


@pytest.mark.parametrize("labels", [30, 100, 300])
@pytest.mark.parametrize("classes", [False, True])
def test_a_column_of_names_leaves_the_tree_as_it_was(labels, classes):
    frame, random = sales()
    if classes:
        frame["y"] = pd.cut(frame["y"], [-9, 0.5, 1.5, 2.5, 9], labels=list("abcd")).astype(str)
    named = frame.assign(name=[f"n{code}" for code in random.integers(labels, size=len(frame))])
    plain, spec = (rulec.learn(each, "y", prune="1se") for each in (frame, named))
    assert len(plain.leaves) == 4
    assert spec == plain


@pytest.mark.parametrize("unseen", ["larger", "error"])
def test_many_labels_that_matter_are_used_and_the_rare_ones_go_to_else(unseen):
    frame, random = sales(900)
    codes = np.append(random.integers(30, size=800), 100 + np.arange(100))
    frame = frame.assign(town=[f"t{code}" for code in codes], y=frame["y"] + 9 * (codes % 10 == 0))
    spec = rulec.parse(str(rulec.learn(frame, "y", unseen=unseen, max_depth=1)))
    assert branches(spec) == ["if town in {t0, t10, t20}"]
    assert len(spec.inputs[0].type.labels) == (3 if unseen == "larger" else 130)
    assert_scores_to_its_counts(spec, frame)
    assert rulec.splits(frame, "y").taken.left_rows == (codes % 10 > 0).sum() + 10


def test_row_numbers_do_not_give_a_sorted_target_away():
    frame = sales()[0].sort_values("y").assign(PolicyNo=range(400))
    assert [each.name for each in rulec.learn(frame, "y").inputs] == ["size"]


def test_a_messy_file_scores_to_its_own_counts(tmp_path):
    random, rows = np.random.default_rng(1), 300
    moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(9e6, size=rows), "s")
    frame = pd.DataFrame(
        {
            "town": random.choice(["ayr", "AYR", " bath", "bath ", "NA", "", "Cork"], rows),
            "ticket": [f"PC {it}" if it % 4 == 0 else it for it in random.integers(40, size=rows)],
            "doors": random.choice(["2", "3", "4", "5more"], rows, p=[0.3, 0.3, 0.3, 0.1]),
            "count": random.choice(["1", "2", "7", "NA"], rows),
            "seen": moments,
            "y": random.normal(size=rows),
        }
    )
    frame.to_csv(path := tmp_path / "messy.csv", index=False)
    spec = grow(path, "y", min_leaf=3)
    assert len(spec.inputs) == 5
    assert "input seen: date rounded down\n" in str(spec)
    assert_scores_to_its_counts(spec, path)
    assert_scores_to_its_counts(grow(frame[["seen", "y"]], "y"), frame)


def test_growing_beneath_a_learned_file_may_name_new_labels():
    top = grow({"x": list("aabb")}, [0, 0, 5, 5])
    data = {"x": [*"aabbcc", None]}
    spec = grow(data, [0, 0, 5, 5, 9, 9, 5], start=top)
    assert rulec.predict(spec, data).tolist() == [0, 0, 5, 5, 9, 9, 5]
    assert_scores_to_its_counts(spec, data)


def test_zero_and_one_are_rates_until_an_event_is_named(caplog):
    caplog.set_level("INFO", "rulec")
    data = {"x": [1, 1, 1, 1, 2], "y": [0, 0, 0, 1, 1]}
    assert rulec.predict(grow(data, "y"), data)[0] == 0.25
    assert "only 0 and 1, so leaves give rates (--event 1 learns classes)" in caplog.text
    assert "-> 0 [25% 1 of 4]" in str(grow(data, "y", event=1))
    assert "-> 1 [75% 0 of 4]" in str(grow(data, "y", event="0", class_threshold=0.8))
    assert rulec.refit(spec := grow(data, "y", event=0), data) == spec


@pytest.mark.parametrize("others", [["good"], ["good", "fair"]])
def test_an_event_is_what_shares_thresholds_and_monotone_speak_of(others):
    random = np.random.default_rng(0)
    x = random.random(300)
    data = {"x": x, "y": np.where(random.random(300) < x / 2, "bad", random.choice(others, 300))}
    spec = grow(data, "y", event="bad", class_threshold=0.25, monotone="x", min_leaf=60)
    assert "% bad of" in str(spec)
    assert [each == "bad" for each in rulec.predict(spec, {"x": [0, 1]})] == [False, True]
    assert not rulec.check(spec).findings
    assert rulec.refit(spec, data) == spec
    wrong = (rulec.predict(spec, data) == "bad") != (data["y"] == "bad")
    assert rulec.evaluate(spec, data).measures["error_rate"] == pytest.approx(wrong.mean())


@pytest.mark.parametrize("weights", ["balanced", {"a": 7.5, "c": 2}])
def test_class_weights_choose_as_scikit_learn_does_and_keep_true_shares(weights):
    random = np.random.default_rng(0)
    X = random.random((600, 2)).astype(np.float32)
    y = np.array(list("abc"))[np.digitize(X.sum(1) + random.normal(size=600) / 3, [0.4, 1.4])]
    spec = grow(X, y, class_weights=weights, max_depth=3, min_leaf=10)
    peer = DecisionTreeClassifier(class_weight=weights, max_depth=3, min_samples_leaf=10)
    assert rulec.predict(spec, X).tolist() == peer.fit(X, y).predict(X).tolist()
    assert_scores_to_its_counts(spec, X)
    assert rulec.refit(spec, X, y) == spec
    learned = rulec.fit(X, y, class_weights=weights, max_depth=3, min_leaf=10, prune="none").pruning
    assert [row.loss for row in rulec.pruning_path(spec)] == pytest.approx(
        [it.loss for it in learned]
    )


def test_ordered_labels_are_cut_in_their_order(cli, tmp_path):
    (tmp_path / "d.csv").write_text("size,y\n" + "low,a\nmedium,b\nhigh,b\n" * 9)
    done = cli("learn", "d.csv", "--target", "y", "--ordered", "size=low,medium,high")
    assert "input size: ordered {low, medium, high}\n" in done.stdout
    assert "if size <= low " in done.stdout
    done = cli("learn", "d.csv", "--target", "y", "--ordered", "size=low,high")
    assert "line 3: size = 'medium' has no place in its order" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": "c"}, "never c; it holds a and b"),
        ({"class_weights": "c=2"}, "never c; it holds a and b"),
        ({"class_weights": "a=0"}, "a must weigh more than 0"),
        ({"class_weights": "even"}, "must be balanced, or"),
        ({"ordered": "x"}, "as x=low,medium,high"),
        ({"ordered": "z=a,b"}, "no column z"),
        ({"cuts": "rond"}, "did you mean round"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn({"x": [1, 2], "y": ["a", "b"]}, "y", **options)


def test_a_large_tree_comes_with_options_that_give_smaller_ones():
    x = np.random.default_rng(0).random(600)
    result = rulec.fit({"x": x}, x, folds=3)
    *_, option, _, leaves, _, _, error = result.advice.split()
    assert len(rulec.learn({"x": x}, x, prune=float(option)).leaves) == int(leaves) <= 15
    row = next(row for row in result.pruning if row.leaves == int(leaves))
    assert float(error) == pytest.approx(row.cv_error**0.5, rel=0.01)


def test_a_short_side_is_listed_with_its_rare_labels():
    towns = [f"t{code}" for code in range(20)] * 5 + ["rare", "scarce"]
    y = [town in ("t3", "rare", "scarce") for town in towns]
    spec = grow({"town": towns}, y, min_leaf=5)
    assert branches(spec) == ["if town in {rare, scarce, t3}"]
    assert_scores_to_its_counts(spec, {"town": towns})


def test_shares_are_those_of_the_rarer_label():
    text = str(grow({"x": [1] * 4}, ["bad", "good", "good", "good"]))
    assert "4 rows: 25% bad." in text
    assert "-> good [25% bad of 4]" in text


@pytest.mark.parametrize(("noise", "digits"), [(1, 3), (0.03, 4), (0, 6)])
def test_leaves_have_the_digits_that_their_errors_leave_meaningful(noise, digits):
    x = np.repeat([1, 2], 50)
    data = {"x": x, "y": x * np.e + noise * np.random.default_rng(0).normal(size=100)}
    spec = rulec.learn(data, "y")
    assert str(spec) == str(rulec.learn(data, "y", digits=digits))
    assert rulec.refit(spec, data).leaves == spec.leaves
    for exact in {"cuts": "midpoint"}, {"prune": "none"}:
        assert "digits" not in str(rulec.learn(data, "y", **exact))


def test_merged_leaves_claim_no_more_digits_than_their_parts(examples):
    spec = rulec.prune(rulec.learn(examples / "penguins.csv", "body_mass_g"), leaves=2)
    assert [len(leaf.stats.sd.as_tuple().digits) for leaf in spec.leaves.values()] == [3, 3]
