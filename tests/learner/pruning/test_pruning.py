from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from tests.learner.brute_force import CLASS_LOSSES, LOSSES, random_problem, tree_loss


@pytest.fixture
def hitters(cases):
    frame = pd.read_csv(cases / "data" / "Hitters.csv")
    return frame[["Years", "Hits"]].assign(salary=np.log(frame["Salary"]))


def noisy_problem(rows=600):
    random = np.random.default_rng(3)
    X = random.random((rows, 3)).astype(np.float32)
    return X, 2 * (X[:, 0] > 0.5) + X[:, 1] + random.normal(size=rows)


def test_hitters_as_in_the_textbook(hitters):
    result = rulec.fit(hitters, "salary", prune=15, cuts="midpoint")
    rows = result.pruning[:4]
    assert [row.leaves for row in rows] == [1, 2, 3, 4]
    assert [round(row.loss, 4) for row in rows] == [207.1537, 115.0585, 91.3299, 82.1198]
    assert [round(row.alpha, 4) for row in rows] == [92.0953, 23.7285, 9.2101, 3.7935]
    assert [" ".join(line.split()) for line in str(result.spec).splitlines()[-3:]] == [
        "if Years <= 4.5 -> 5.10679 [n = 90, sd = 0.685996]",
        "elif Hits <= 117.5 -> 5.99838 [n = 90, sd = 0.558706]",
        "else -> 6.73969 [n = 83, sd = 0.501601]",
    ]
    assert result.importances["Years"] == pytest.approx(92.0953 / (92.0953 + 23.7285))


def test_regression_path_equals_scikit_learn():
    X, y = noisy_problem()
    theirs = DecisionTreeRegressor(min_samples_leaf=5).cost_complexity_pruning_path(X, y)
    ours = rulec.fit(X, y, prune="none").pruning[::-1]
    assert [row.alpha / len(y) for row in ours] == pytest.approx(theirs.ccp_alphas)
    assert [row.training_error for row in ours] == pytest.approx(theirs.impurities)


def test_brier_path_equals_scikit_learns_on_gini():
    X, y = noisy_problem()
    y, weights = np.digitize(y, [1, 2]), np.random.default_rng(0).lognormal(size=len(y))
    peer = DecisionTreeClassifier(min_samples_leaf=20)
    theirs = peer.cost_complexity_pruning_path(X, y, sample_weight=weights)
    ours = rulec.fit(X, y, prune="none", prune_by="brier", min_leaf=20, weights=weights).pruning
    assert [row.alpha / weights.sum() for row in ours[::-1]] == pytest.approx(theirs.ccp_alphas)


@pytest.mark.parametrize("loss", LOSSES)
def test_each_subtree_is_best_in_its_range_of_alpha(loss):
    data, y, weights = random_problem(7, loss, most_rows=80)
    w = np.ones(len(y)) if weights is None else weights
    options = {"loss": loss, "weights": weights, "min_leaf": 2}
    if loss in CLASS_LOSSES:
        options["prune_by"] = "error"
    table = rulec.fit(data, y, prune="none", **options).pruning
    assert len(table) > 2
    for row in table:
        spec = rulec.learn(data, y, prune=row.alpha * 1.000001, **options)
        measure = "error" if loss in CLASS_LOSSES else loss
        assert len(spec.leaves) == row.leaves
        assert tree_loss(measure, y, w, rulec.assign(spec, data)) == pytest.approx(row.loss)
        best = min(other.loss + row.alpha * other.leaves for other in table)
        assert row.loss + row.alpha * row.leaves == pytest.approx(best)


@pytest.mark.parametrize("loss", ["squared", "absolute", "minimax", "gini"])
def test_cross_validation_equals_learning_each_fold_by_hand(loss):
    data, y, _ = random_problem(11, loss, most_rows=120)
    frame, folds = pd.DataFrame(data), np.arange(len(y)) % 3
    options = {"loss": loss, "min_leaf": 3, "unseen": "larger", "digits": 12}
    table = rulec.fit(frame, y, fold_column=folds, **options).pruning
    assert len(table) > 1
    for smaller, row in zip([None, *table], table, strict=False):
        alpha = np.sqrt(row.alpha * smaller.alpha) if smaller else 1e30
        errors = np.empty(len(y))
        for fold in range(3):
            held = folds == fold
            share = 1 if loss == "minimax" else (~held).mean()
            spec = rulec.learn(frame[~held], y[~held], prune=alpha * share, **options)
            errors[held] = np.abs(rulec.predict(spec, frame[held]) - y[held])
        errors = {"squared": errors**2, "gini": errors > 0}.get(loss, errors)
        if loss == "minimax":
            errors = np.array([errors[folds == fold].max() for fold in range(3)])
        assert row.cv_error == pytest.approx(errors.mean())
        deviation = errors.std(ddof=loss == "minimax")
        assert row.cv_se == pytest.approx(deviation / np.sqrt(len(errors)))


def test_cv_takes_the_lowest_error_and_1se_the_smallest_near_it():
    X, y = noisy_problem(2000)
    table = rulec.fit(X, y).pruning
    lowest = min(table, key=lambda row: row.cv_error)
    near = next(row for row in table if row.cv_error <= lowest.cv_error + lowest.cv_se)
    assert lowest.chosen
    assert 2 <= near.leaves <= lowest.leaves < 20
    assert len(rulec.learn(X, y, prune="1se").leaves) == near.leaves


def test_a_rare_class_is_pruned_on_the_brier_score():
    random = np.random.default_rng(0)
    x = random.random(3000)
    y = random.random(3000) < np.where(x > 0.7, 0.3, 0.02)
    spec = rulec.learn({"x": x}, y, min_leaf=50)
    assert "prune_by = brier" in str(spec)
    assert len(spec.leaves) >= 2
    assert len(rulec.learn({"x": x}, y, min_leaf=50, prune_by="error").leaves) == 1
    weighed = rulec.learn({"x": x}, y, min_leaf=50, prune_by="error", class_threshold=0.1)
    assert rulec.predict(weighed, {"x": [0.1, 0.9]}).tolist() == [False, True]


def test_leaves_with_no_events_do_not_make_poisson_errors_infinite():
    random = np.random.default_rng(0)
    x = random.random(2000)
    result = rulec.fit({"x": x}, random.poisson(np.where(x > 0.5, 0.5, 0.0)), loss="poisson")
    assert np.isfinite([row.cv_error for row in result.pruning]).all()
    assert len(result.spec.leaves) >= 2


def test_tiny_data_gets_fewer_folds_aloud(caplog):
    caplog.set_level("INFO", "rulec")
    assert "Cross-validated" in str(rulec.learn({"x": [1, 2, 3, 4]}, [0, 0, 1, 1], min_leaf=1))
    assert "only 4 rows, so 4 folds" in caplog.text
    assert len(rulec.learn({"x": [1]}, [3]).leaves) == 1


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "absolute"])
def test_a_saved_tree_prunes_as_it_would_have_when_learned(loss):
    for seed in range(3):
        data, y, weights = random_problem(seed, loss, most_rows=90)
        options = {"loss": loss, "weights": weights, "min_leaf": 2, "digits": 12}
        if loss == "poisson" and seed:
            options["exposure"] = np.random.default_rng(seed).random(len(y))
        grown = rulec.fit(data, y, prune="none", **options)
        saved = rulec.parse(str(grown.spec))
        path = rulec.pruning_path(saved)
        for ours, learned in zip(path[:4], grown.pruning, strict=False):
            assert ours[:4] == pytest.approx(learned[:4], rel=1e-4, abs=1e-9)
            pruned = rulec.parse(str(rulec.prune(saved, alpha=ours.alpha)))
            expected = rulec.learn(data, y, prune=learned.alpha, **options)
            assert rulec.predict(pruned, data) == pytest.approx(rulec.predict(expected, data))
            assert not rulec.check(pruned).findings
            assert rulec.pruning_path(pruned)[0][1:4] == pytest.approx(path[0][1:4], rel=1e-4)


def test_prune_to_three_leaves(hitters):
    pruned = rulec.prune(rulec.learn(hitters, "salary", prune="none", cuts="midpoint"), leaves=3)
    assert [(leaf.values[0], leaf.stats.n) for leaf in pruned.leaves.values()] == [
        (Decimal("5.10679"), 90),
        (Decimal("5.99838"), 90),
        (Decimal("6.73969"), 83),
    ]


def test_prune_keeps_fixed_leaves_and_merges_the_tail_of_a_block():
    spec = rulec.parse(
        "when x <= 0 -> 0 [fixed]\n"
        "when 0 < x <= 1 -> 1 [n = 10, sd = 0]\n"
        "when 1 < x <= 2 -> 8 [n = 10, sd = 0]\n"
        "when x > 2 -> 10 [n = 10, sd = 0]\n"
    )
    assert [row.leaves for row in rulec.pruning_path(spec)] == [2, 3, 4]
    last = " ".join(str(rulec.prune(spec, leaves=3)).splitlines()[-1].split())
    assert last == "else -> 9 [n = 20, sd = 1]"
    with pytest.raises(rulec.OptionError, match="smallest subtree has 2 leaves"):
        rulec.prune(spec, leaves=1)


def test_prune_says_when_statistics_cannot_suffice():
    with pytest.raises(rulec.OptionError, match="needs leaves with statistics"):
        rulec.prune(rulec.parse("if x <= 1 -> 1\nelse -> 2\n"), leaves=1)
    with pytest.raises(rulec.OptionError, match="medians cannot be merged"):
        rulec.prune(rulec.learn(*noisy_problem(), loss="absolute"), leaves=1)


def test_prune_needs_only_the_rows_and_means(caplog):
    spec = rulec.parse("if x < 1 -> 9 [n = 4]\nelif x < 2 -> 1 [n = 3]\nelse -> 5 [n = 1]\n")
    assert "-> 2 [n = 4]" in str(rulec.prune(spec, leaves=2))
    assert [row.alpha for row in rulec.pruning_path(spec)] == pytest.approx([98, 12, 0])
    assert "leave out the spread" in caplog.text
    with pytest.raises(rulec.OptionError, match=r"^leaves must be a whole number"):
        rulec.prune(spec, leaves=0)


def test_held_out_rows_are_routed_exactly_past_what_floats_hold():
    x = np.arange(60) % 6
    small, large = (rulec.fit({"x": x + offset}, x % 3).pruning for offset in (0, 2**62))
    assert small == large


@pytest.mark.parametrize("stats", ["n = 2, sd = 1", "counts = {{{0}: 2}}"])
def test_leaves_that_no_row_reached_merge_freely(stats):
    spec = rulec.parse(
        "if x < 0:\n    if x < -1 -> 7 [n = 0]\n    else -> 8 [n = 0]\n"
        f"elif x < 1 -> 1 [{stats.format(1)}]\nelif x < 2 -> 3 [{stats.format(3)}]\n"
        "else -> 9 [n = 0]\n"
    )
    assert [row.leaves for row in rulec.pruning_path(spec)] == [1, 3]
    assert rulec.predict(rulec.prune(spec, leaves=3), {"x": [-5, 0, 5]}).tolist() == [7, 1, 3]
    assert len(rulec.prune(spec, leaves=1).leaves) == 1
