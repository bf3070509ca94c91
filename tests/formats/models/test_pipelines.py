import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from tests.formats.foreign import answer, sound
from tests.formats.models.agreeing import agrees, banded, mixed

NUMBERS = ["x", "n", "size"]


def tree():
    return DecisionTreeRegressor(max_leaf_nodes=24, random_state=0)


def by_kind(numbers, labels, **options):
    return make_column_transformer((numbers, NUMBERS), (labels, ["colour"]), **options)


def with_new_labels(frame):
    return pd.concat([frame, frame[:60].assign(colour="new")], ignore_index=True)


@pytest.mark.parametrize(
    "numbers",
    [
        "passthrough",
        pre.StandardScaler(),
        pre.MinMaxScaler(clip=True),
        make_pipeline(SimpleImputer(strategy="median", add_indicator=True), pre.RobustScaler()),
        make_pipeline(pre.MaxAbsScaler(), SimpleImputer(), pre.FunctionTransformer(np.negative)),
        make_union(SimpleImputer(strategy="constant", fill_value=-1), MissingIndicator()),
        pre.QuantileTransformer(n_quantiles=20),
        pre.PowerTransformer(),
        make_pipeline(SimpleImputer(), pre.KBinsDiscretizer(encode="ordinal", strategy="uniform")),
    ],
    ids=lambda each: str(each)[:50],
)
def test_steps_on_numbers(numbers):
    frame, y = mixed()
    model = make_pipeline(by_kind(numbers, "drop"), tree()).fit(frame, y)
    assert [each.name for each in sound(agrees(model, frame)).inputs] == NUMBERS


@pytest.mark.parametrize(
    ("labels", "takes_new"),
    [
        (pre.OneHotEncoder(), False),
        (pre.OneHotEncoder(drop="first", handle_unknown="ignore"), True),
        (pre.OneHotEncoder(min_frequency=50, handle_unknown="infrequent_if_exist"), True),
        (pre.OneHotEncoder(max_categories=3, drop="first", sparse_output=False), False),
        (pre.OrdinalEncoder(), False),
        (pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), True),
        (pre.TargetEncoder(cv=KFold(3)), True),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder()), False),
        (
            make_pipeline(
                SimpleImputer(strategy="constant", fill_value="none"),
                pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
                pre.StandardScaler(),
            ),
            True,
        ),
    ],
    ids=lambda each: str(each)[:50],
)
def test_steps_on_labels(labels, takes_new):
    frame, y = mixed(1)
    model = make_pipeline(by_kind("passthrough", labels), tree()).fit(frame, y)
    spec = sound(agrees(model, with_new_labels(frame) if takes_new else frame))
    if not takes_new:
        with pytest.raises(rulec.NoAnswerError):
            rulec.predict(spec, with_new_labels(frame))


def test_the_rules_are_on_the_original_columns():
    frame = pd.DataFrame({"age": [20, 31, 40, 50] * 2, "town": [*"aaaabbbb"], "id": [*"stuvwxyz"]})
    steps = make_column_transformer(
        (pre.StandardScaler(), ["age"]), (pre.OneHotEncoder(), ["town"])
    )
    model = make_pipeline(steps, DecisionTreeClassifier()).fit(frame, [*"nnnnnyyy"])
    spec = sound(rulec.from_model(model, integers=["age"], blanks=False))
    assert [each.name for each in spec.inputs] == ["age", "town"]
    assert ("age <= 25 " in str(spec), " town = " in str(spec)) == (True, True)


def test_a_search_with_selectors_and_every_way_to_pick_columns():
    frame, y = mixed(2, blanks=False)
    frame["flag"], frame["same"] = frame.x > 60, 1.0
    steps = ColumnTransformer(
        [
            ("labels", pre.OneHotEncoder(), make_column_selector(dtype_exclude="number")),
            ("span", pre.StandardScaler(), slice("x", "n")),
            ("codes", pre.OneHotEncoder(), [1]),
            ("mask", pre.FunctionTransformer(np.log), frame.columns == "size"),
            ("none", pre.StandardScaler(), []),
        ],
        remainder="passthrough",
        transformer_weights={"span": -2},
    )
    inner = make_pipeline(VarianceThreshold(), SelectKBest(f_regression, k=11), tree())
    frame["n"] = frame.n.astype(int)
    spec = agrees(GridSearchCV(make_pipeline(steps, inner), {}, cv=2).fit(frame, y), frame)
    for wrong in {"n": 2.5}, {"size": -1.0}, {"x": np.nan}:
        with pytest.raises(rulec.NoAnswerError):
            rulec.predict(spec, frame[:1].assign(**wrong))


@pytest.mark.parametrize("stand_in", [0, 3])
@pytest.mark.parametrize("scaler", ["passthrough", pre.StandardScaler()])
def test_a_number_that_stands_for_a_blank(stand_in, scaler):
    frame, y = mixed(3, blanks=False)
    imputer = SimpleImputer(missing_values=stand_in, add_indicator=True)
    sound(agrees(make_pipeline(imputer, scaler, tree()).fit(frame[NUMBERS], y), frame[NUMBERS]))


def test_a_number_that_is_both_scaled_and_encoded():
    frame, y = mixed(3, blanks=False)
    steps = make_union(pre.StandardScaler(), pre.OneHotEncoder(handle_unknown="ignore"))
    agrees(make_pipeline(steps, tree()).fit(frame[["n"]], y), frame[["n"]])


def test_arrays_keep_every_column_and_single_precision_is_followed():
    frame, y = mixed(4)
    frame = frame[NUMBERS].astype(np.float32)
    steps = make_column_transformer((pre.StandardScaler(), [2, 0]))
    model = make_pipeline(steps, tree()).fit(frame.to_numpy(), y)
    assert len(agrees(model, frame, feature_names=NUMBERS, float32=True).inputs) == 3


@pytest.mark.parametrize(
    ("last", "sparse", "error"),
    [
        (xgboost.XGBRegressor(n_estimators=4, n_jobs=1), 1, 1e-5),
        (xgboost.XGBRegressor(n_estimators=4, n_jobs=1), 0, 1e-5),
        (lightgbm.LGBMRegressor(n_estimators=4, n_jobs=1, verbose=-1), 1, 1e-12),
        (HistGradientBoostingRegressor(max_iter=4, categorical_features=[3, 4]), 0, 1e-12),
        (RandomForestClassifier(4, max_depth=4, random_state=0), 0, 1e-12),
    ],
    ids=lambda each: type(each).__name__,
)
def test_whole_models_in_a_pipeline(last, sparse, error):
    frame, y = mixed(5)
    labels = pre.OneHotEncoder(handle_unknown="ignore")
    steps = by_kind(pre.MaxAbsScaler(), labels, sparse_threshold=sparse)
    y = banded(y, ["no", "yes"]) if hasattr(last, "predict_proba") else y
    agrees(make_pipeline(steps, last).fit(frame, y), with_new_labels(frame), error)


@pytest.mark.parametrize(
    "numbers",
    ["passthrough", make_pipeline(SimpleImputer(), pre.MinMaxScaler())],
    ids=["raw", "scaled"],
)
def test_xgboost_reads_the_zeros_of_a_sparse_pipeline_as_blanks(numbers):
    frame, y = mixed(7)
    steps = by_kind(numbers, pre.OneHotEncoder(), sparse_threshold=1)
    last = xgboost.XGBRegressor(n_estimators=3, max_depth=4, n_jobs=1)
    agrees(make_pipeline(steps, last).fit(frame, y), frame, 1e-5)


def test_labels_that_the_model_reads_itself():
    frame, y = mixed(6)
    frame = frame.astype({"colour": "category"})
    steps = by_kind(pre.StandardScaler(), "passthrough").set_output(transform="pandas")
    last = lightgbm.LGBMRegressor(n_estimators=4, min_data_per_group=3, n_jobs=1, verbose=-1)
    assert " colour " in str(agrees(make_pipeline(steps, last).fit(frame, y), frame))


def test_none_is_a_blank_if_the_encoder_knows_it():
    frame = pd.DataFrame({"c": pd.Series(["a", "b", None], dtype=object)})
    model = make_pipeline(pre.OneHotEncoder(handle_unknown="ignore"), tree()).fit(frame, [1, 2, 9])
    assert answer(rulec.from_model(model), c=None) == 9


def test_a_flag_that_was_only_ever_true_or_blank():
    frame = pd.DataFrame({"flag": pd.Series([True, np.nan, False], dtype=object)})
    for seed in range(4):
        model = make_pipeline(
            pre.OneHotEncoder(handle_unknown="ignore"), tree().set_params(random_state=seed)
        )
        agrees(model.fit(frame[:2], [1, 2]), frame)


def test_na_in_a_file_is_never_taken_for_a_new_label_in_silence():
    steps = SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore")
    model = make_pipeline(*steps, tree())
    spec = rulec.from_model(model.fit(pd.DataFrame({"c": [*"aaabc"]}), [9, 9, 9, 1, 1]))
    with pytest.raises(rulec.NoAnswerError, match="NA"):
        answer(spec, c="NA")
    frame = pd.DataFrame({"c": ["a", "a", "A", "NA", np.nan]})
    agrees(model.fit(frame, [9, 9, 1, 2, 9]), frame)


class Doubled(pre.StandardScaler):
    pass


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([PCA(2)], "step 'pca': rulec cannot undo a PCA"),
        ([make_column_transformer((KNNImputer(), [0]))], "step 'knnimputer': .* KNNImputer"),
        ([pre.Normalizer()], "Normalizer"),
        ([Doubled()], "Doubled"),
        ([pre.FunctionTransformer(np.sin)], "cannot undo sin"),
        ([pre.KBinsDiscretizer(strategy="uniform")], "only with encode"),
        ([pre.StandardScaler(), pre.OneHotEncoder()], "changed before"),
    ],
)
def test_a_step_that_cannot_be_undone_is_named(steps, cause):
    frame, y = mixed(blanks=False)
    with pytest.raises(rulec.FormatError, match=cause):
        rulec.from_model(make_pipeline(*steps, tree()).fit(frame[NUMBERS], y))
