import re

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rulec
from rulec.formats.models.splits import singles_below
from rulec.geometry.scales import Singles
from rulec.spec.conditions import atoms
from tests.formats.foreign import answer, sound


def fitted(x, y, kind=tree.DecisionTreeClassifier):
    return kind(random_state=0).fit(np.array(x, float).reshape(len(y), -1), y)


def noisy(seed, rows=150, blanks=0.15):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4)) * [1, 1e-3, 1e9, 10]
    X[:, 3] = X[:, 3].round()
    X[rng.random(X.shape) < [blanks, blanks, 0, 0]] = np.nan
    return X, rng.integers(0, 3, rows)


def around_cuts(model, X):
    """Training rows moved to each cut, its neighbours in both precisions, and a blank."""
    arrays = model.tree_
    visits = model.decision_path(X).tocsc()
    rows = []
    for node in np.flatnonzero((arrays.feature >= 0) & np.isfinite(arrays.threshold)):
        cut = arrays.threshold[node]
        singles = [float(np.nextafter(np.float32(cut), np.float32(end))) for end in (-1e38, 1e38)]
        singles.insert(1, float(np.float32(cut)))
        ties = [cut, (singles[0] + singles[1]) / 2, (singles[1] + singles[2]) / 2]
        near = [np.nextafter(tie, end) for tie in ties for end in (-np.inf, np.inf)]
        for value in (*singles, *ties, *near, np.nan):
            rows.append(X[visits[:, node].indices[0]].copy())
            rows[-1][arrays.feature[node]] = value
    return np.array(rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", [tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, tree.ExtraTreeRegressor]
)
def test_agrees_at_every_cut(kind, seed):
    X, y = noisy(seed)
    model = kind(random_state=seed, min_samples_leaf=2).fit(X, y)
    spec, rows = sound(rulec.from_model(model)), around_cuts(model, X)
    assert rulec.predict(spec, rows).tolist() == model.predict(rows).tolist()
    assert rulec.assign(spec, rows).tolist() == [f"node{each}" for each in model.apply(rows)]


def test_probabilities_with_weights_and_names():
    X, y = noisy(5)
    frame = pd.DataFrame(X, columns=["R&D <5", 'pipe 2"', "in", "été"])
    labels = np.array(["it's", "=1+1", "missing"])[y]
    model = tree.DecisionTreeClassifier(max_depth=4, class_weight="balanced").fit(frame, labels)
    spec = sound(rulec.from_model(model, target="grade"))
    assert [each.name for each in (*spec.inputs, *spec.outputs)] == [*frame, "grade"]
    assert rulec.predict(spec, frame).tolist() == model.predict(frame).tolist()
    assert rulec.predict_proba(spec, frame) == pytest.approx(model.predict_proba(frame))


def test_compares_in_single_precision_with_a_short_cut():
    model = fitted([0.1, 0.5], [0, 1])
    spec = rulec.from_model(model, blanks=False)
    assert "if X1 < 0.3 " in str(spec)
    assert answer(spec, X1=0.3) == model.predict([[0.3]])[0] == 1


def test_the_cut_itself_goes_left():
    assert answer(rulec.from_model(fitted([2, 4], [0, 1])), X1=3) == 0


def test_blanks_go_where_the_model_sends_them():
    spec = sound(rulec.from_model(fitted([1, 2, 8, 9, np.nan], [0, 0, 1, 1, 0])))
    assert answer(spec, X1=np.nan) == 0


def test_an_infinite_threshold_is_a_test_for_blanks():
    spec = sound(rulec.from_model(fitted([5, 5, np.nan, np.nan], [0, 0, 1, 1])))
    assert "if X1 is missing " in str(spec)
    assert (answer(spec, X1=1e30), answer(spec, X1=np.nan)) == (0, 1)


@pytest.mark.parametrize(("x", "cut"), [([7, 8], "n <= 7 "), ([-8, -7], "n <= -8 ")])
def test_cuts_on_integers_are_whole(x, cut):
    spec = rulec.from_model(fitted(x, [0, 1]), feature_names=["n"], integers=["n"], blanks=False)
    assert cut in str(sound(spec))


def test_large_integers_are_still_rounded_as_the_model_rounds_them():
    model = fitted([2**26, 2**26 + 16], [0, 1])
    rows = np.arange(2**26, 2**26 + 17).reshape(-1, 1)
    spec = rulec.from_model(model, integers=["X1"])
    assert rulec.predict(spec, rows).tolist() == model.predict(rows).tolist()


def test_a_tree_with_no_split():
    spec = sound(rulec.from_model(fitted([1, 2], [3.5, 3.5], tree.DecisionTreeRegressor)))
    assert answer(spec, X1=0) == 3.5


def test_a_deep_tree():
    x = np.arange(1100)
    spec = rulec.from_model(fitted(x, x % 2))
    assert rulec.predict(rulec.parse(str(spec)), {"X1": x}).tolist() == (x % 2).tolist()


def test_several_outputs():
    X, y = noisy(1)
    model = tree.DecisionTreeClassifier(max_depth=3).fit(X, np.c_[y, y > 0])
    found = rulec.predict(sound(rulec.from_model(model)), X)
    assert np.c_[found["outcome1"], found["outcome2"]].tolist() == model.predict(X).tolist()


def test_boolean_classes_and_given_names():
    model = fitted([1, 2], [False, True])
    assert answer(sound(rulec.from_model(model)), X1=2) is True
    assert answer(sound(rulec.from_model(model, class_names=["no", "yes"])), X1=2) == "yes"


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(3, max_depth=3, random_state=0),
        ensemble.BaggingClassifier(n_estimators=3, max_features=2, max_samples=3, random_state=2),
        ensemble.AdaBoostClassifier(n_estimators=3, random_state=0),
    ],
)
def test_one_tree_of_an_ensemble(model):
    X, y = noisy(2, blanks=0)
    model.fit(X, np.array(["a", "b", "c"])[y])
    if isinstance(model, ensemble.AdaBoostClassifier):
        with pytest.raises(rulec.FormatError, match="tree=N"):
            rulec.from_model(model)
    columns = getattr(model, "estimators_features_", [slice(None)] * 3)[2]
    expected = model.estimators_[2].predict(X[:, columns])
    if expected.dtype.kind != "U":
        expected = model.classes_[expected.astype(int)]
    assert rulec.predict(sound(rulec.from_model(model, tree=2)), X).tolist() == expected.tolist()


def test_one_tree_of_gradient_boosting():
    X, y = noisy(3, blanks=0)
    model = ensemble.GradientBoostingClassifier(n_estimators=2).fit(X, y)
    spec = sound(rulec.from_model(model, tree=4))
    assert rulec.predict(spec, X).tolist() == model.estimators_[1, 1].predict(X).tolist()


def test_wrappers_and_own_estimators():
    X, y = noisy(4, blanks=0)
    search = GridSearchCV(make_pipeline(tree.DecisionTreeClassifier()), {}, cv=2).fit(X, y)
    assert rulec.predict(rulec.from_model(search), X).tolist() == search.predict(X).tolist()
    own = rulec.estimators.RuleTreeRegressor(max_depth=1, prune="none").fit(X, y)
    assert rulec.from_model(own) == own.spec_


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (tree.DecisionTreeClassifier(), "not fitted"),
        (LinearRegression(), "not a decision tree"),
        (ensemble.IsolationForest(), "not a decision tree"),
        (make_pipeline(StandardScaler(), tree.DecisionTreeClassifier()), "not fitted"),
        ("model.json", "import_file"),
    ],
)
def test_refusals(model, cause):
    with pytest.raises(rulec.FormatError, match=cause):
        rulec.from_model(model)


def test_unknown_kinds_of_split_are_refused():
    model = fitted([1, 2], [0, 1])
    model.is_categorical_ = np.array([True])
    with pytest.raises(rulec.FormatError, match="kinds of split"):
        rulec.from_model(model)


@pytest.mark.parametrize(
    "options",
    [
        {"tree": 1},
        {"feature_names": ["a", "b"]},
        {"integers": ["z"]},
        {"class_names": ["a", "a"]},
        {"sheet": 1},
    ],
)
def test_bad_options(options):
    with pytest.raises(rulec.OptionError):
        rulec.from_model(fitted([1, 2], [0, 1]), **options)


def test_cuts_in_bulk_are_as_short_as_those_that_the_verifier_prints():
    rounds = [
        sign * x * 10.0**power for sign in (1, -1) for x in (1, 2.45) for power in range(-9, 12)
    ]
    limits = np.array([0, *rounds, *np.random.default_rng(0).normal(size=200)])
    scale = Singles()
    for inclusive in True, False:
        for test in singles_below(["x"] * len(limits), limits, inclusive):
            closed = test.operator == "<="
            assert scale.stop(scale.around(test.value)[closed]) == (test.value, closed)


def test_a_boosted_tree_is_a_margin_and_not_a_prediction():
    X, y = np.arange(8.0).reshape(-1, 1), np.arange(8.0)
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=0.5).fit(X, y)
    spec = rulec.from_model(model, tree=0)
    assert [each.name for each in spec.outputs] == ["margin"]
    assert "times 0.5" in str(spec)
    assert y.mean() + 0.5 * rulec.predict(spec, X) == pytest.approx(model.predict(X))
    with pytest.raises(rulec.OptionError, match="text"):
        rulec.from_model(model, target=3)


def test_a_default_import_has_half_the_conditions_of_export_text():
    model = tree.DecisionTreeClassifier(random_state=0).fit(*noisy(0, blanks=0))
    nodes = sound(rulec.from_model(model)).nodes
    ours = sum(len(list(atoms(node.condition))) for node in nodes if node.condition)
    assert 2 * ours == len(re.findall("<=|>", tree.export_text(model, max_depth=99)))
