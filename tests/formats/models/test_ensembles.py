import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble
from sklearn.linear_model import LinearRegression

import rulec
from tests.formats.foreign import sound
from tests.formats.models.agreeing import agrees, at_the_cuts, banded, mixed

FRAME, SCORE = mixed()
FRAME = FRAME.astype({"colour": "category"})
NUMBERS = FRAME.drop(columns="colour")
TARGETS = {
    "number": SCORE,
    "positive": np.exp(SCORE / 3),
    "share": (SCORE > 3) * 0.5 + 0.2,
    "pair": np.c_[SCORE, SCORE**2],
    2: banded(SCORE, [0, 0, 1]),
    3: banded(SCORE, [0, 1, 2, 2]),
    "flag": banded(SCORE, [False, True]),
    "words": banded(SCORE, ["low", "it's so", "high", "high"]),
}
TREES = {"n_estimators": 4, "max_depth": 3, "random_state": 0}


def boosted(target, **options):
    is_class = TARGETS[target].dtype.kind != "f"
    kind = xgboost.XGBClassifier if is_class else xgboost.XGBRegressor
    return kind(**TREES | options, n_jobs=1, enable_categorical=True)


def light(target, **options):
    kind = lightgbm.LGBMClassifier if TARGETS[target].dtype.kind != "f" else lightgbm.LGBMRegressor
    return kind(**TREES | options, n_jobs=1, verbose=-1, min_data_per_group=3)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("number", {}),
        ("number", {"n_estimators": 1}),
        ("number", {"gamma": 1e9}),
        ("number", {"booster": "dart", "rate_drop": 0.5, "one_drop": True}),
        ("number", {"missing": 0}),
        ("number", {"missing": 2}),
        ("number", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}),
        ("pair", {}),
        ("positive", {"objective": "count:poisson"}),
        ("positive", {"objective": "reg:tweedie"}),
        ("positive", {"objective": "survival:cox"}),
        ("share", {"objective": "reg:logistic"}),
        ("share", {"objective": "binary:logitraw"}),
        (2, {}),
        (3, {}),
        (3, {"num_parallel_tree": 2, "subsample": 0.6, "objective": "multi:softmax"}),
    ],
    ids=str,
)
def test_xgboost(target, options):
    agrees(boosted(target, **options).fit(FRAME, TARGETS[target]), FRAME, 1e-5)


def test_xgboost_stops_early_where_its_own_predict_does(tmp_path):
    model = boosted("number", n_estimators=9, early_stopping_rounds=2)
    model.fit(FRAME, SCORE, eval_set=[(FRAME, SCORE[::-1])], verbose=False)
    booster = model.get_booster()
    spec = agrees(model, FRAME, 1e-5)
    model.save_model(tmp_path / "estimator.ubj")
    booster.save_model(tmp_path / "booster.json")
    assert rulec.import_file(tmp_path / "estimator.ubj") == spec
    assert rulec.from_model(booster, iterations=model.best_iteration + 1) == spec
    every_round = rulec.import_file(tmp_path / "booster.json")
    assert every_round != spec
    expected = booster.inplace_predict(FRAME)
    assert rulec.predict(every_round, FRAME) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("number", {"zero_as_missing": True}),
        ("number", {"reg_sqrt": True}),
        ("number", {"boosting_type": "dart", "drop_rate": 0.9, "skip_drop": 0}),
        ("number", {"min_child_samples": 999}),
        ("positive", {"objective": "gamma"}),
        ("share", {"objective": "cross_entropy"}),
        ("flag", {"sigmoid": 0.7}),
        (2, {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
        ("words", {}),
        (3, {"objective": "multiclassova"}),
        (3, {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
    ],
    ids=str,
)
def test_lightgbm(target, options):
    agrees(light(target, **options).fit(FRAME, TARGETS[target]), FRAME)


def test_a_lightgbm_file_with_early_stopping_and_named_classes(tmp_path, cli):
    y, stop = TARGETS[2], lightgbm.early_stopping(2, verbose=False)
    rows = lightgbm.Dataset(FRAME, y)
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    held_out = [lightgbm.Dataset(FRAME, y[::-1], reference=rows)]
    booster = lightgbm.train(settings, rows, 20, held_out, callbacks=[stop])
    booster.save_model("model.txt")
    assert rulec.predict(rulec.from_model(booster), FRAME)["p_1"] == pytest.approx(
        booster.predict(FRAME)
    )
    spec = rulec.parse(
        cli("import", "model.txt", "--class-names", "ok,bad", "--target", "y").stdout
    )
    assert [each.name for each in spec.outputs] == ["y", "p_bad"]


@pytest.mark.parametrize(
    ("target", "model"),
    [
        ("pair", ensemble.RandomForestRegressor(**TREES)),
        ("flag", ensemble.RandomForestClassifier(2, min_samples_leaf=9, random_state=0)),
        (2, ensemble.RandomForestClassifier(4, random_state=0)),
        ("words", ensemble.ExtraTreesClassifier(**TREES, class_weight="balanced")),
        (3, ensemble.BaggingClassifier(max_features=2, max_samples=4, random_state=0)),
        ("number", ensemble.GradientBoostingRegressor(**TREES, loss="huber")),
        (2, ensemble.GradientBoostingClassifier(**TREES, loss="exponential")),
        (2, ensemble.GradientBoostingClassifier(**TREES, init="zero")),
        ("words", ensemble.GradientBoostingClassifier(**TREES, n_iter_no_change=1, tol=9)),
    ],
    ids=lambda each: str(each)[:30],
)
def test_scikit_learn(target, model):
    frame = NUMBERS if model.__sklearn_tags__().input_tags.allow_nan else NUMBERS.fillna(0)
    agrees(model.fit(frame, TARGETS[target]), frame)


@pytest.mark.parametrize(
    ("target", "model"),
    [
        ("positive", ensemble.HistGradientBoostingRegressor(max_iter=4, loss="poisson")),
        ("flag", ensemble.HistGradientBoostingClassifier(early_stopping=True, tol=9)),
        ("words", ensemble.HistGradientBoostingClassifier(max_iter=3)),
    ],
    ids=["poisson", "early", "classes"],
)
def test_histogram_boosting(target, model):
    frame = FRAME.assign(colour=FRAME.colour.cat.add_categories("new"))
    model.fit(frame, TARGETS[target])
    frame.loc[::9, "colour"] = "new"
    agrees(model, frame)


def test_histogram_boosting_on_single_precision_data():
    frame = mixed(rows=900)[0][["x"]].round(1).astype(np.float32)
    model = ensemble.HistGradientBoostingRegressor(max_iter=5, max_bins=20).fit(
        frame, np.arange(900) % 7
    )
    agrees(model, frame)
    rows = at_the_cuts(rulec.from_model(model), frame)
    trees = [rulec.predict(rulec.from_model(model, tree=each), rows) for each in range(5)]
    assert np.ptp(sum(trees) - model.predict(rows)) < 1e-12


@pytest.mark.parametrize("make", [boosted, light])
def test_a_whole_model_checks_without_a_finding(make):
    sound(rulec.from_model(make(2).fit(FRAME, TARGETS[2])))


def test_data_counts_the_rows_in_each_leaf_of_each_tree():
    model = ensemble.RandomForestRegressor(**TREES).fit(NUMBERS, SCORE)
    spec = agrees(model, NUMBERS, data=NUMBERS)
    for nodes, leaves in zip(spec.steps[0].trees, model.apply(NUMBERS).T, strict=True):
        found = sorted(node.leaf.stats.n for node in nodes if node.leaf)
        assert found == sorted(np.unique(leaves, return_counts=True)[1].tolist())


def test_the_text_is_a_sum_and_then_a_formula():
    model = boosted(2).fit(FRAME.rename(columns={"x": "margin"}), TARGETS[2])
    text = str(rulec.from_model(model))
    for words in "let margin_ = sum of", "output p_1 = logistic(margin_)", "single precision":
        assert words in text
    with pytest.raises(rulec.OptionError, match="both be named 'n'"):
        rulec.from_model(model, target="n")


@pytest.mark.parametrize(
    ("target", "model", "cause"),
    [
        ("share", light("share", objective="cross_entropy_lambda"), "cross_entropy_lambda"),
        (2, boosted(2, objective="binary:logitraw"), "logitraw gives no classes"),
        ("number", ensemble.GradientBoostingRegressor(**TREES, init=LinearRegression()), "Linear"),
    ],
    ids=["link", "raw", "start"],
)
def test_what_cannot_be_said_is_refused_by_name(target, model, cause):
    with pytest.raises(rulec.FormatError, match=cause):
        rulec.from_model(model.fit(NUMBERS.fillna(0), TARGETS[target]))
