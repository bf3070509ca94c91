import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import rulec
from rulec.spec.conditions import Compare, atoms
from tests.formats.foreign import sound

ZERO = float(np.float32(1e-35))


def table(seed, rows=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(size=rows)),
            "colour": pd.Categorical(rng.choice(["red", "it's", "01", "1", None], rows)),
            "n": rng.integers(-3, 4, rows).astype(float),
            "code": pd.Categorical(rng.choice([10, 20, 30], rows)),
        }
    )
    y = frame.x.isna() * 2 + (frame.x > 0.3) + frame.colour.isin(["01", None]) + (frame.n == 0)
    return frame, y + (frame.code == 20) + frame.n / 5 + rng.normal(size=rows) / 4


def probing(frame, spec):
    """The frame, then some of its rows with each number at each cut, beside it, zero and blank."""
    found = [a for node in spec.nodes if node.condition for a in atoms(node.condition)]
    parts = [frame]
    for name in ("x", "n"):
        cuts = {float(a.value) for a in found if a.name == name and isinstance(a, Compare)}
        cuts |= {0, ZERO, -ZERO}
        near = [
            float(np.nextafter(kind(cut), kind(end)))
            for cut in cuts
            for kind in (np.float32, np.float64)
            for end in (-1e38, 1e38)
        ]
        parts += [frame[:40].assign(**{name: float(value)}) for value in (*cuts, *near, np.nan)]
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
@pytest.mark.parametrize("one_hot_below", [1, 10])
def test_xgboost_agrees_at_every_cut(booster, one_hot_below, tmp_path):
    frame, y = table(one_hot_below)
    options = {"enable_categorical": True, "max_cat_to_onehot": one_hot_below, "n_jobs": 1}
    model = xgboost.XGBRegressor(n_estimators=2, max_depth=5, booster=booster, **options)
    model.fit(frame, y)
    spec = sound(rulec.from_model(model, tree=1))
    rows = probing(frame, spec)
    leaves = model.apply(rows)[:, 1].astype(int)
    assert rulec.assign(spec, rows).tolist() == [f"node{each}" for each in leaves]
    for name in ("model.json", "model.ubj", "model.bin"):
        saved = model.get_booster().save_raw("json" if name == "model.json" else "ubj")
        (tmp_path / name).write_bytes(saved)
        assert rulec.import_file(tmp_path / name, tree=1) == spec


def test_xgboost_values_add_up_to_the_margin():
    frame, y = table(0)
    X = frame[["x", "n"]].to_numpy()
    model = xgboost.XGBRegressor(n_estimators=3, base_score=0.5, n_jobs=1).fit(X, y)
    total = sum(rulec.predict(rulec.from_model(model, tree=each), X) for each in range(3))
    assert 0.5 + total == pytest.approx(model.predict(X), abs=1e-5)


def test_xgboost_labels_that_it_garbles_are_never_guessed():
    frame = pd.DataFrame({"c": pd.Categorical(["aéb", "cd"] * 20)})
    model = xgboost.XGBRegressor(n_estimators=1, enable_categorical=True, n_jobs=1)
    model.fit(frame, [0, 1] * 20)
    assert "input c: integer" in str(rulec.from_model(model))
    spec = rulec.from_model(model, tree=0, categories={"c": ["aéb", "cd"]})
    assert rulec.assign(spec, frame).tolist() == [
        f"node{x:.0f}" for x in model.apply(frame).ravel()
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"booster": "gblinear"}, "linear"),
        ({"multi_strategy": "multi_output_tree"}, "several outputs"),
    ],
)
def test_xgboost_refusals(options, cause):
    model = xgboost.XGBRegressor(n_estimators=1, n_jobs=1, **options).fit([[1], [2]], np.eye(2))
    with pytest.raises(rulec.FormatError, match=cause):
        rulec.from_model(model)


def test_xgboost_cycle_is_refused(tmp_path):
    frame, y = table(0)
    model = xgboost.XGBRegressor(n_estimators=1, n_jobs=1).fit(frame[["x"]], y)
    document = json.loads(model.get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][1] = 0
    (tmp_path / "loop.json").write_text(json.dumps(document))
    with pytest.raises(rulec.FormatError, match="not a tree"):
        rulec.import_file(tmp_path / "loop.json")


def light(**options):
    small = {"min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1}
    return lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1, **small, **options)


@pytest.mark.parametrize("options", [{}, {"zero_as_missing": True}, {"use_missing": False}])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_lightgbm_agrees_at_every_cut(options, ordered, seed, tmp_path):
    frame, y = table(seed)
    if ordered:
        frame["colour"] = frame.colour.cat.as_ordered()
    model = light(**options).fit(frame, y)
    spec = sound(rulec.from_model(model, tree=1))
    rows = probing(frame, spec)
    rows["colour"] = rows.colour.cat.add_categories("unseen")
    rows.loc[::7, "colour"] = "unseen"
    expected = model.predict(rows, start_iteration=1, num_iteration=1, raw_score=True)
    assert rulec.predict(spec, rows).tolist() == expected.tolist()
    model.booster_.save_model(tmp_path / "model.txt")
    assert rulec.import_file(tmp_path / "model.txt", tree=1) == spec


def test_lightgbm_codes_in_an_array():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 70, (2000, 2)).astype(float)
    model = light().fit(X, X[:, 1] % 3, categorical_feature=[1])
    X[:3, 1] = [np.nan, -1, 500]
    spec = sound(rulec.from_model(model, tree=0))
    assert rulec.predict(spec, X).tolist() == model.predict(X, num_iteration=1).tolist()


def test_lightgbm_on_single_precision_data():
    X = np.array([[0.1], [0.3]] * 10, np.float32)
    model = light().fit(X, [0, 1] * 10)
    rows = np.float32(0.2) + np.spacing(np.float32(0.2)) * np.arange(-3, 4, dtype="f4")[:, None]
    spec = sound(rulec.from_model(model, tree=0))
    assert rulec.predict(spec, rows).tolist() == model.predict(rows, num_iteration=1).tolist()
    assert "input X1: real" in str(rulec.from_model(model, tree=0, float32=False))


@pytest.mark.parametrize("kinds", ["ff", "fd", "dd"])
def test_lightgbm_takes_each_input_in_the_precision_of_its_training(kinds):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((300, 2)), columns=["a", "b"])
    types = dict(zip("ab", kinds, strict=True))
    model = light().fit(frame.astype(types), rng.random(300))
    spec = sound(rulec.from_model(model, tree=0))
    splits = model.booster_.trees_to_dataframe().dropna(subset="threshold")
    rows = pd.concat(
        frame[:40].astype(types).assign(**{name: np.nextafter(cut, cut + step)})
        for name, limit in zip(splits.split_feature, splits.threshold, strict=True)
        for cut in [np.dtype(types[name]).type(limit)]
        for step in (-1, 0, 1)
    )
    assert [each.char for each in rows.dtypes] == list(kinds)
    assert rulec.predict(spec, rows).tolist() == model.predict(rows, num_iteration=1).tolist()


def test_a_label_of_no_text_is_refused():
    model = light().fit(pd.DataFrame({"c": pd.Categorical(["", "a", None] * 9)}), [1, 5, 9] * 9)
    with pytest.raises(rulec.FormatError, match="empty text"):
        rulec.from_model(model)


def test_lightgbm_with_no_split():
    spec = sound(rulec.from_model(light().fit(np.ones((9, 1)), [2.5] * 9), tree=0))
    assert rulec.predict(spec, np.zeros((1, 1))).tolist() == [2.5]


def test_lightgbm_linear_leaves_are_refused():
    frame, y = table(0)
    with pytest.raises(rulec.FormatError, match="linear tree"):
        rulec.from_model(light(linear_tree=True).fit(frame[["n"]], y), tree=1)


def test_dumps_are_refused_with_the_way_out(tmp_path):
    frame, y = table(0)
    booster = xgboost.XGBRegressor(n_estimators=1, n_jobs=1).fit(frame[["x"]], y).get_booster()
    for kind in "text", "json":
        booster.dump_model(tmp_path / kind, dump_format=kind)
    (tmp_path / "light").write_text(json.dumps(light().fit(frame, y).booster_.dump_model()))
    for path in tmp_path.iterdir():
        with pytest.raises(rulec.FormatError, match="save_model"):
            rulec.import_file(path)


def test_lightgbm_keeps_its_saved_labels_beside_given_ones():
    frame, y = table(0)
    model = light().fit(frame, y)
    given = {"colour": frame.colour.cat.categories}
    assert rulec.from_model(model, tree=0, categories=given) == rulec.from_model(model, tree=0)


@pytest.mark.parametrize("categories", ["x", {"x": 3}, {"x": "ab"}, {"x": ["a"]}, {"z": ["a"]}])
def test_categories_that_cannot_apply_are_refused(categories):
    frame, y = table(0)
    model = xgboost.XGBRegressor(n_estimators=1, n_jobs=1).fit(frame[["x"]], y)
    with pytest.raises(rulec.OptionError):
        rulec.from_model(model, categories=categories)


@pytest.mark.parametrize(
    "make", [xgboost.Booster, lambda: xgboost.DMatrix([[1]]), lambda: xgboost.XGBRegressor]
)
def test_what_is_no_trained_model_is_refused(make):
    with pytest.raises(rulec.FormatError):
        rulec.from_model(make())
