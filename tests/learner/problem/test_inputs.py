import json
import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.spec.printer import is_stale


def grow(data, y, **options):
    closed = {"cuts": "midpoint", "unseen": "error", "declare": "all"}
    return rulec.learn(data, y, **{"min_leaf": 1, "prune": "none"} | closed | options)


def first_branch(spec):
    return next(line for line in str(spec).splitlines() if line.startswith("if")).split(" ->")[0]


SIZES = pd.Categorical(["small", "medium", "large"], ["small", "medium", "large"], ordered=True)


@pytest.mark.parametrize(
    "x, y, declared, branch",
    [
        ([4, 5], [0, 1], "real", "if x <= 4.5"),
        ([False, True], [0, 1], "boolean", "if x"),
        ([date(2024, 2, 27), date(2024, 3, 2)], [0, 1], "date", "if x <= 2024-02-29"),
        (SIZES, [0, 0, 1], "ordered {small, medium, large}", "if x <= medium"),
        (list("abcbb"), [0, 1, 0, 1, 1], "{a, b, c}", "if x = b"),
        ([1, 2, None], [0, 1, 0], "real or missing", "if x <= 1.5 or missing"),
        ([1, 2, None], [0, 1, 1], "real or missing", "if x > 1.5 or missing"),
        (["a", "b", None], [0, 1, 1], "{a, b} or missing", "if x = b or missing"),
        (["a", "b", None], [0, 0, 1], "{a, b} or missing", "if x is missing"),
        (["a", None, None], [0, 1, 1], "{a} or missing", "if x is missing"),
        ([True, False, None], [0, 1, 1], "boolean or missing", "if x = false or missing"),
    ],
)
def test_each_type_is_declared_and_split_in_its_own_terms(x, y, declared, branch):
    spec = grow({"x": x}, y)
    assert f"input x: {declared}\n" in str(spec)
    assert first_branch(spec).strip() == branch
    assert rulec.predict(spec, {"x": x}).tolist() == y
    assert not rulec.check(spec).findings


def test_what_training_never_saw_is_refused_unless_sent_to_the_larger_branch():
    data, y = {"x": [1, 2, 3, 4, 5], "kind": list("aaabb")}, [0, 1, 1, 9, 9]
    for row in ({"x": [None], "kind": ["a"]}, {"x": [2], "kind": ["new"]}):
        with pytest.raises(rulec.NoAnswerError, match="--unseen larger"):
            rulec.predict(grow(data, y, inputs="kind,x"), row)
        assert rulec.predict(grow(data, y, inputs="kind,x", unseen="larger"), row).tolist() == [1]


def test_rows_without_a_target_and_ids_are_left_out_aloud(caplog):
    caplog.set_level("INFO", "rulec")
    data = {"id": [f"p{row}" for row in range(40)], "x": [0, 1] * 20, "y": [3, 4] * 19 + [None] * 2}
    spec = grow(data, "y")
    assert first_branch(spec).strip() == "if x <= 0.5"
    assert [variable.name for variable in spec.inputs] == ["id", "x"]
    for said in ("dropped 2 rows with no y", "left out id", "regression of y"):
        assert said in caplog.text


def test_a_dropped_row_is_the_same_as_no_row():
    clean = {"kind": ["a", "b"], "y": [1, 2]}
    assert grow({"kind": ["a", None, "b", "c"], "y": [1, None, 2, None]}, "y") == grow(clean, "y")


def test_lazy_nodes_behave_as_the_tuple_that_the_text_gives(examples):
    spec = rulec.learn(examples / "penguins.csv", "species")
    parsed = rulec.parse(str(spec))
    assert parsed == spec == pickle.loads(pickle.dumps(spec))
    assert hash(parsed) == hash(spec)
    assert not is_stale(parsed)


@pytest.mark.parametrize("name, target", [("penguins", "species"), ("credit_data", "Status")])
def test_saved_text_checks_and_predicts_bit_for_bit(cases, tmp_path, name, target):
    path = cases / "data" / f"{name}.csv"
    spec = rulec.learn(path, target)
    spec.save(tmp_path / "tree.rules")
    loaded = rulec.load(tmp_path / "tree.rules")
    assert not rulec.check(loaded).findings
    assert np.array_equal(rulec.predict_proba(loaded, path), rulec.predict_proba(spec, path))
    assert np.array_equal(rulec.predict(loaded, path), rulec.predict(spec, path))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"max_dept": 2}, "did you mean max_depth"),
        ({"min_leaf": 0}, "min_leaf must be a whole number, at least 1"),
        ({"prune": "best"}, "cv, 1se, none or a number"),
        ({"loss": "gini", "task": "regression"}, "not for regression"),
        ({"loss": "squared", "exposure": "x"}, "only with the Poisson loss"),
        ({"class_threshold": 0.2}, "two classes, not 3"),
        ({"inputs": "x,y"}, "y is the target"),
        ({"exclude": "z"}, "no column z"),
        ({"exclude": "x,kind"}, "no column to split on"),
        ({"monotone": "kind"}, "labels of kind have no order"),
        ({"weights": [1, -1, 1]}, "row 2: weights = '-1'"),
        ({"weights": [1, None, 1]}, "row 2"),
        ({"weights": [1, 1]}, "weights has 2 values, but the data has 3 rows"),
        ({"weights": [0, 0, 0]}, "no rows with a value of y and a weight above zero"),
        ({"exposure": [1, 0, 1]}, "row 2: y = '2' but its exposure is 0"),
        ({"fold_column": [1, 1, 1]}, "needs two folds"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn({"x": [1, 2, 3], "kind": list("abb"), "y": [1, 2, 3]}, "y", **options)


def test_learn_splits_and_prune_from_the_command_line(cli, examples):
    penguins = examples / "penguins.csv"
    learned = cli("learn", penguins, "--target", "body_mass_g", "--digits", 6, "-o", "mass.rules")
    assert (learned.returncode, learned.stdout) == (0, "")
    assert "<- chosen" in learned.stderr
    assert "Importance" in learned.stderr
    assert cli("check", "--strict", "mass.rules").returncode == 0
    assert len(rulec.parse(cli("prune", "mass.rules", "--leaves", 2).stdout).leaves) == 2
    path = json.loads(cli("prune", "mass.rules", "--json").stdout)["pruning"]
    report = json.loads(cli("learn", penguins, "--target", "body_mass_g", "--json").stdout)
    assert path[0]["loss"] == pytest.approx(report["pruning"][0]["loss"], rel=1e-5)
    best = json.loads(cli("splits", penguins, "--target", "body_mass_g", "--json").stdout)["best"]
    assert best["gain"] == pytest.approx(report["pruning"][0]["alpha"])


def test_learn_never_writes_over_its_data(cli, tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n1,2\n")
    assert cli("learn", "d.csv", "--target", "y", "-o", "d.csv").returncode == 2
    assert (tmp_path / "d.csv").read_text() == "x,y\n1,2\n"


@pytest.mark.parametrize(
    ("x", "y", "branch"),
    [
        (list("abcddddd"), [0, 0, 0, 1, 1, 1, 1, 1], "if x = d"),
        ([*"abcd", None], [0, 0, 1, 1, 1], "if x in {c, d} or missing"),
        ([*"abcdef", None], [0, 1, 1, 1, 1, 1, 1], "if x != a or missing"),
    ],
)
def test_a_split_on_labels_names_the_side_that_reads_best(x, y, branch):
    assert first_branch(grow({"x": x}, y, inputs="x")) == branch


def test_labels_that_the_path_has_ruled_out_are_not_named_again():
    spec = grow({"x": list("aabbcddd")}, [90, 90, 0, 0, 0, 1, 1, 1])
    assert "elif x = d " in str(spec)


def test_a_target_taken_from_the_frame_is_no_input():
    frame = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": [5.0, np.nan, 9.0]})
    assert grow(frame, frame["y"]) == grow(frame, "y")
    assert first_branch(grow(frame, frame["x"] > 1)) == "if x <= 1.5"


def test_too_few_rows_to_split_names_the_option(caplog):
    rulec.learn({"x": [1, 2, 3, 4]}, [0, 0, 1, 1])
    assert "only 4 rows, too few to split into leaves of at least 5" in caplog.text
