import json
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from tests.learner.brute_force import LOSSES, random_problem, split_losses, tree_loss


def grow(data, y, **options):
    return rulec.learn(data, y, **{"min_leaf": 1, "prune": "none"} | options)


def outcomes(spec):
    return [leaf.values[0] for leaf in spec.leaves.values()]


def smooth_problem(rows, columns=5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).astype(np.float32)
    return X, X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + random.normal(size=rows) / 3


@pytest.mark.parametrize("loss", LOSSES)
def test_best_split_equals_brute_force(loss):
    for seed in range(25):
        data, y, weights = random_problem(seed, loss, most_rows=60 if seed % 5 == 0 else 25)
        w = np.ones(len(y)) if weights is None else weights
        for name, column in data.items():
            possible = split_losses(loss, {name: column}, y, w)
            spec = grow({name: column}, y, loss=loss, weights=weights, max_depth=1)
            found = tree_loss(loss, y, w, rulec.assign(spec, data))
            assert found == pytest.approx(min(possible, default=found), abs=1e-9), (seed, name)


@pytest.mark.parametrize("loss", LOSSES)
def test_each_level_makes_the_best_split_of_every_leaf_above_it(loss):
    for seed in range(4):
        data, y, weights = random_problem(seed, loss, most_rows=70)
        w = np.ones(len(y)) if weights is None else weights
        options = {"loss": loss, "weights": weights, "inputs": list(data)}
        levels = [rulec.assign(grow(data, y, max_depth=at, **options), data) for at in (1, 2, 3)]
        for above, below in pairwise(levels):
            for rows in (above == leaf for leaf in set(above)):
                part = {name: column[rows] for name, column in data.items()}
                found = tree_loss(loss, y[rows], w[rows], below[rows])
                possible = split_losses(loss, part, y[rows], w[rows])
                assert found == pytest.approx(min(possible, default=found), abs=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_best_split_respects_the_least_leaf(loss):
    for seed in range(15):
        data, y, weights = random_problem(seed, loss, labels=loss in ("absolute", "minimax"))
        w = np.ones(len(y)) if weights is None else weights
        limits = {"min_leaf": 3, "min_weight": w.sum() / 3.3}
        unsplit = tree_loss(loss, y, w, np.zeros(len(y)))
        spec = grow(data, y, loss=loss, weights=weights, max_depth=1, **limits)
        expected = min(split_losses(loss, data, y, w, **limits), default=unsplit)
        assert tree_loss(loss, y, w, rulec.assign(spec, data)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_splits_lists_every_candidate_with_its_loss(loss):
    for seed in range(6):
        data, y, weights = random_problem(seed, loss, most_rows=25)
        w = np.ones(len(y)) if weights is None else weights
        found = rulec.splits(data, y, loss=loss, weights=weights)
        expected = sorted(split_losses(loss, data, y, w))
        assert sorted(each.loss for each in found) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("loss", LOSSES)
def test_unlimited_tree_fits_exactly_and_its_text_is_the_model(loss):
    for seed in range(4):
        data, y, weights = random_problem(seed, loss)
        data["serial"] = np.random.default_rng(seed).permutation(len(y))
        unseen = ("error", "larger")[seed % 2]
        spec = grow(data, y, loss=loss, weights=weights, unseen=unseen)
        assert rulec.predict(spec, data) == pytest.approx(y, abs=1e-6 * np.ptp(y))
        assert rulec.parse(str(spec)) == spec
        assert rulec.check(rulec.parse(str(spec))).findings == rulec.check(spec).findings
        assert not rulec.check(spec).findings, str(spec)


def test_matches_rpart(cases):
    for case in json.loads((cases / "data" / "rpart.json").read_text()):
        path = cases / "data" / f"{case['data']}.csv"
        options = {"exclude": case["exclude"], "max_depth": case["max_depth"], "prune": "none"}
        spec = rulec.learn(path, case["target"], **options)
        frame = pd.read_csv(path).dropna(subset=case["target"])
        y = frame[case["target"]].to_numpy()
        loss = "gini" if y.dtype == object else "squared"
        found = tree_loss(loss, y, np.ones(len(y)), rulec.assign(spec, frame))
        assert (len(spec.leaves), found) == (case["leaves"], pytest.approx(case["loss"], rel=1e-8))


@pytest.mark.parametrize(
    "ours, theirs",
    [
        ({"max_depth": 7}, {"max_depth": 7}),
        ({"max_leaves": 60}, {"max_leaf_nodes": 60}),
        ({"max_leaves": 2}, {"max_leaf_nodes": 2}),
        ({"loss": "poisson", "max_depth": 5}, {"criterion": "poisson", "max_depth": 5}),
    ],
)
def test_large_regression_equals_scikit_learn(ours, theirs):
    X, y = smooth_problem(40_000)
    y -= y.min() - 1
    peer = DecisionTreeRegressor(min_samples_leaf=20, **theirs).fit(X, y)
    spec = grow(X, y, min_leaf=20, **ours)
    assert rulec.predict(spec, X) == pytest.approx(peer.predict(X), rel=1e-5)


@pytest.mark.parametrize("loss", ["gini", "entropy"])
def test_weighted_classification_equals_scikit_learn(loss):
    X, y = smooth_problem(5_000)
    y, weights = np.digitize(y, [-1, 0, 1]), np.random.default_rng(1).lognormal(size=len(y))
    peer = DecisionTreeClassifier(criterion=loss, max_depth=4, min_samples_leaf=20)
    spec = grow(X, y, loss=loss, max_depth=4, min_leaf=20, weights=weights)
    expected = peer.fit(X, y, sample_weight=weights).predict_proba(X)
    assert rulec.predict_proba(spec, X) == pytest.approx(expected)


def test_any_number_of_threads_gives_the_same_file(monkeypatch):
    X, y = smooth_problem(30_000, 8)
    X = np.column_stack([X, X]).round(1)
    texts = set()
    for threads in "135":
        monkeypatch.setenv("RULEC_THREADS", threads)
        texts.add(str(rulec.learn(X, y, min_leaf=40, folds=3)))
    assert len(texts) == 1
    assert not any(f"if X{twin} " in text for text in texts for twin in range(9, 17))


def test_values_that_crowd_together_beside_an_outlier_are_still_sorted():
    x = np.random.default_rng(0).permutation(np.append(2**60 + np.arange(3000), -(2**62)))
    spec = grow({"x": x}, (x > 2**60 + 1234).astype(float))
    assert f"x <= {2**60 + 1234} " in str(spec)
    assert len(spec.leaves) == 2


def test_minus_zero_is_zero():
    assert len(grow({"x": [-0.0, 0.0, -0.0, 0.0]}, [0, 1, 0, 1]).leaves) == 1


def test_leaves_follow_the_loss():
    data, y = {"x": [1, 1, 1]}, [70_000, 80_000, 100_000]
    assert outcomes(grow(data, y)) == [Decimal("83333.33")]
    assert outcomes(grow(data, y, loss="absolute")) == [80_000]
    assert outcomes(grow(data, y, loss="absolute", weights=[1, 1, 2])) == [90_000]
    assert "-> 85000 [n = 3, max_error = 15000]" in str(grow(data, y, loss="minimax"))


def test_exposure_gives_rates():
    data = {"car": ["old", "old", "new", "new"], "years": [1, 3, 10, 0], "claims": [2, 4, 1, 0]}
    spec = grow(data, "claims", exposure="years")
    assert rulec.predict(spec, {"car": ["old", "new"]}).tolist() == [1.5, 0.1]
    assert [variable.name for variable in spec.inputs] == ["car"]


def test_gini_sees_purity_where_the_error_rate_does_not():
    a = [0] * 300 + [1] * 100 + [0] * 100 + [1] * 300
    b = [0] * 200 + [1] * 200 + [0] * 400
    data, y = {"a": a, "b": b}, ["no"] * 400 + ["yes"] * 400
    assert [each.mean_loss for each in rulec.splits(data, y, loss="error")] == [0.25, 0.25]
    assert [each.mean_loss for each in rulec.splits(data, y)] == pytest.approx([0.375, 1 / 3])


@pytest.mark.parametrize("loss", ["error", "absolute", "minimax"])
def test_flat_losses_do_not_peel_off_one_row_at_a_time(loss):
    x = np.arange(6000)
    spec = grow({"x": x}, (x // 200 % 10 == 5).astype(int), loss=loss)
    assert len(spec.leaves) == 7


def test_many_labels_and_many_classes_are_still_told_apart():
    codes = np.random.default_rng(0).integers(60, size=3000)
    spec = grow({"trade": [f"t{code}" for code in codes]}, codes % 5, task="classification")
    assert len(spec.leaves) == 5


def test_class_threshold_moves_the_label():
    data, y = {"x": [1] * 10}, ["no"] * 7 + ["yes"] * 3
    labels = [outcomes(grow(data, y, class_threshold=share))[0] for share in (0.5, 0.3, 0.29)]
    assert labels == ["no", "no", "yes"]


@pytest.mark.parametrize("loss", LOSSES)
def test_monotone_is_a_claim_that_check_proves(loss):
    for seed in range(4):
        data, y, weights = random_problem(seed, loss, most_rows=150)
        y = np.where(y % 2, "yes", "no") if y.dtype.kind == "i" else y
        options = {"loss": loss, "weights": weights}
        spec = grow(data, y, monotone="smooth,tied:decreasing", **options)
        tested = {each.name for each in spec.inputs} - {"label"}
        assert {claim.input for claim in spec.claims} == tested != set()
        assert len(spec.leaves) > 1
        assert not rulec.check(spec).findings


def test_growing_stops_at_the_depth_limit_and_says_so(caplog):
    x = np.arange(2100)
    spec = grow({"x": x}, x % 2)
    assert "growing stopped at the limit of 2,000" in caplog.text
    assert len(spec.leaves) == 2001


def test_a_split_that_gains_nothing_stays_only_if_it_leads_somewhere():
    data = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    assert outcomes(grow(data, [0, 1, 1, 0])) == [0, 1, 1, 0]
    assert outcomes(grow(data, [0, 1, 1, 0], max_depth=1)) == [0.5]


def test_has_as_many_leaves_as_rpart_where_a_split_gains_nothing(cases):
    path = cases / "data" / "kyphosis.csv"
    specs = [rulec.learn(path, "Kyphosis", max_depth=at, prune="none") for at in (3, 4, 5)]
    assert [len(spec.leaves) for spec in specs] == [5, 6, 7]
