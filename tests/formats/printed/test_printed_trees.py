import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

import rulec
from tests.formats.foreign import answer, imported, kinds, sound
from tests.formats.models.test_sklearn import around_cuts, noisy

RPART = """n= 30

node), split, n, loss, yval, (yprob)
      * denotes terminal node

1) root 30 15 no claim (0.5 0.5)
  2) x< 3 10 0 no claim (1.0 0.0) *
  3) x>=3 20 5 claim (0.25 0.75)
    6) age band=(20,30],Group 2,a, b 5 0 no claim (1.0 0.0) *
    7) age band=(30,40] 15 0 claim (0.0 1.0) *
"""
SPARK_FOREST = """RandomForestRegressionModel: uid=rfr_1, numTrees=2, numFeatures=3
  Tree 0 (weight 1.0):
    Predict: 4.0
  Tree 1 (weight 1.0):
    If (feature 1 <= 1.5E-4)
     Predict: -1.25
    Else (feature 1 > 1.5E-4)
     Predict: 2.0
"""


@pytest.mark.parametrize("options", [{}, {"show_weights": True}, {"spacing": 1}])
@pytest.mark.parametrize("classes", [[0, 1, 2], ["a b", "01", "c"], [False, True, True]])
def test_export_text_of_a_classifier(options, classes, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 9, (80, 3))
    model = DecisionTreeClassifier(random_state=0).fit(X, rng.choice(classes, 80))
    spec = sound(imported(tmp_path, "tree.txt", export_text(model, max_depth=99, **options)))
    assert rulec.predict(spec, X).tolist() == model.predict(X).tolist()
    assert "rounded" in str(spec)


def test_export_text_with_names_and_several_outputs(tmp_path):
    model = DecisionTreeRegressor().fit([[1], [2]], [[1.5, 2], [3, 4]])
    spec = sound(imported(tmp_path, "tree.txt", export_text(model, feature_names=["a <= b"])))
    assert rulec.predict(spec, {"a <= b": [1, 2]})["outcome1"].tolist() == [1.5, 3]


def test_a_truncated_printout_is_refused(tmp_path):
    model = DecisionTreeClassifier().fit(np.arange(30).reshape(-1, 1), np.arange(30) % 2)
    with pytest.raises(rulec.FormatError, match=r"line \d+: .*max_depth"):
        imported(tmp_path, "tree.txt", export_text(model))


def test_an_edited_printout_keeps_its_gap(tmp_path):
    text = "|--- x <= 1.00\n|   |--- class: a\n|--- x >  2.00\n|   |--- class: b\n"
    assert kinds(imported(tmp_path, "tree.txt", text)) == {"gap"}


@pytest.mark.parametrize("prefix", ["", "## "])
def test_rpart(prefix, tmp_path):
    text = "".join(prefix + line for line in RPART.splitlines(keepends=True))
    spec = sound(imported(tmp_path, "tree.txt", text))
    assert '`age band` in {"(20,30]", "Group 2", "a, b"}' in str(spec)
    rows = {"x": [3, 2, 3], "age band": ["(30,40]", "never printed", "never printed"]}
    assert rulec.predict(spec, rows).tolist() == ["claim", "no claim", None]  # 3 goes right
    assert rulec.predict_proba(spec, {"x": [3], "age band": ["(30,40]"]}).tolist() == [[0, 1]]


def test_rpart_empty_level_is_a_blank(tmp_path):
    text = "1) root 4 9.0 2.5\n  2) sex=,female 2 0.0 1.0 *\n  3) sex=male 2 0.0 4.0 *\n"
    assert answer(sound(imported(tmp_path, "tree.txt", text)), sex=None) == 1


def test_rpart_cut_short(tmp_path):
    with pytest.raises(rulec.FormatError, match="line 8: the tree is cut short"):
        imported(tmp_path, "tree.txt", RPART[: RPART.index("    7)")])


@pytest.mark.parametrize("name", ["carseats", "kyphosis"])
def test_rpart_cases(name, cases):
    spec = sound(rulec.import_file(cases / "models" / f"rpart_{name}.txt"))
    (data,) = (each for each in (cases / "data").iterdir() if each.stem.lower() == name)
    expected = pd.read_csv(cases / "models" / f"rpart_{name}.expected.csv").iloc[:, 0].tolist()
    if name == "carseats":  # printed to seven digits
        expected = pytest.approx(expected, rel=1e-6)
    assert rulec.predict(spec, data).tolist() == expected


def test_spark_cases(cases):
    spec = sound(rulec.import_file(cases / "models" / "spark_ml_covertype.txt"))
    rows = {"feature_0": [2540.5, 2540.5, 3050.5, 3051], "feature_10": [0, 1, 1, 1]}
    assert rulec.predict(spec, rows).tolist() == [0, 2, 0, 1]
    assert len(sound(rulec.import_file(cases / "models" / "spark_mllib_kdd.txt")).leaves) == 14


def test_one_tree_of_a_spark_forest(tmp_path):
    with pytest.raises(rulec.FormatError, match="--tree"):
        imported(tmp_path, "forest.txt", SPARK_FOREST)
    assert len(imported(tmp_path, "forest.txt", SPARK_FOREST, tree=0).inputs) == 3
    spec = imported(tmp_path, "forest.txt", SPARK_FOREST, tree=1, feature_names="a,b,c")
    assert (answer(spec, b=0.00015), answer(spec, b=0.00016)) == (-1.25, 2)


@pytest.mark.parametrize(
    ("left", "right", "rows"),
    [
        ("I(a>=3)< 0.5", "I(a>=3)>=0.5", {"I(a>=3)": [0, 1]}),
        ("a=b< 2", "a=b>=2", {"a=b": [1, 2]}),
        ("age=< 30", "age=>=30", {"age": ["< 30", ">=30"]}),
        ("age=<20,>=30", "age=20-30", {"age": [">=30", "20-30"]}),
    ],
)
def test_rpart_signs_in_names_and_levels(left, right, rows, tmp_path):
    text = f"1) root 4 9.0 2.5\n  2) {left} 2 0.0 1.00 *\n  3) {right} 2 0.0 4.50 *\n"
    spec = sound(imported(tmp_path, "tree.txt", text))
    assert rulec.predict(spec, rows).tolist() == [1, 4.5]
    assert "-> 4.5 as" in str(spec)


def test_rpart_levels_of_dropped_rows_are_not_printed(tmp_path):
    text = "1) root 4 9.0 2.5\n  2) g=a 2 0.0 1.0 *\n  3) g=b 2 0.0 4.0 *\n"
    assert "input g: {a, b}" in str(imported(tmp_path, "tree.txt", f"n= 4\n{text}"))
    text = f"n=4 (1 observation deleted due to missingness)\n{text}"
    spec = sound(imported(tmp_path, "tree.txt", text))
    assert (answer(spec, g="b"), answer(spec, g="c")) == (4, None)
    assert "At 1 split" in str(spec)


@pytest.mark.parametrize("before", [" ", "The rules: "])
def test_export_text_after_other_words_on_its_first_line(before, tmp_path):
    text = export_text(DecisionTreeRegressor().fit([[1], [2], [3]], [1, 2, 9]))
    assert imported(tmp_path, "a.txt", before + text) == imported(tmp_path, "b.txt", text)


def test_spark_without_margins(tmp_path):
    lines = ["If (feature 0 <= 1.0)", "If (feature 1 in {0.0})", "Predict: 1.0"]
    lines += [
        "Else (feature 1 not in {0.0})",
        "Predict: 2.0",
        "Else (feature 0 > 1.0)",
        "Predict: 3",
    ]
    spec = sound(imported(tmp_path, "tree.txt", "\n".join(lines)))
    assert rulec.predict(spec, np.array([[1, 0], [1, 1], [2, 0]])).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "|--- x <= 1\n|   |--- class: a\n|--- x >  1\n|   |--- class: b\n",
        "If (feature 0 <= 1)\n Predict: 0\nElse (feature 0 > 1)\n Predict: 1\n",
    ],
)
def test_two_printouts_are_not_read_as_one(text, tmp_path):
    with pytest.raises(rulec.FormatError, match="line 5: "):
        imported(tmp_path, "trees.txt", text * 2)


def test_export_text_with_enough_decimals_is_exact(tmp_path):
    X, y = noisy(0, blanks=0)
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    spec = sound(imported(tmp_path, "tree.txt", export_text(model, max_depth=99, decimals=20)))
    rows = np.nan_to_num(around_cuts(model, X))
    assert rulec.predict(spec, rows).tolist() == model.predict(rows).tolist()
    with pytest.raises(rulec.FormatError, match="decimals=20, or accept that with --rounded-cuts"):
        imported(tmp_path, "tree.txt", export_text(model, max_depth=99))
    rough = imported(tmp_path, "tree.txt", export_text(model, max_depth=99), rounded_cuts=True)
    assert len(rough.leaves) == model.get_n_leaves()


@pytest.mark.parametrize("seed", range(4))
def test_a_blank_goes_where_the_printout_shows_or_nowhere(seed, tmp_path):
    rng = np.random.default_rng(seed)
    X = rng.choice([1, 2, 3, np.nan], (60, 2))
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.integers(0, 99, 60))
    spec = sound(imported(tmp_path, "tree.txt", export_text(model, max_depth=99, decimals=20)))
    found = rulec.predict(spec, X)
    answered = ~np.isnan(found)
    assert answered[~np.isnan(X).any(axis=1)].all()
    assert found[answered] == pytest.approx(model.predict(X)[answered])


def two_sides(left, right):
    return f"1) root 4 9.0 2.5\n  2) {left} 2 0.0 1.0 *\n  3) {right} 2 0.0 4.0 *\n"


@pytest.mark.parametrize(
    ("left", "right", "levels"),
    [
        ("ac", "b", ["z", "y", "x"]),
        ("nrth,nrthw", "nrths", ["north", "northeast", "northwest"]),
        ("1,000-4,999,under 1,000", "5,000+", ["1,000-4,999", "5,000+", "under 1,000"]),
        ("Lyon,FR,Paris,FR", "Nice,FR", ["Lyon,FR", "Nice,FR", "Paris,FR"]),
    ],
)
def test_rpart_levels_that_only_the_user_can_give(left, right, levels, tmp_path):
    text = two_sides(f"g={left}", f"g={right}")
    spec = sound(imported(tmp_path, "tree.txt", text, categories={"g": [*levels, "unused"]}))
    assert rulec.predict(spec, {"g": levels}).tolist() == [1, 4, 1]
    assert answer(spec, g="unused") is None
    if levels[0] != "north":  # which cannot be told from real levels
        with pytest.raises(rulec.FormatError, match="--categories"):
            imported(tmp_path, "tree.txt", text)


def test_rpart_numbers_in_levels_and_classes(tmp_path):
    text = """1) root 20 10 3 6 months (0.5 0.5)
      2) g=Group 2 10 10  0 3 6 months (1.0 0.0) *
      3) g=4 5 10  0 60 months (0.0 1.0) *"""
    spec = sound(imported(tmp_path, "tree.txt", text))
    assert rulec.predict(spec, {"g": ["Group 2 10", "4 5"]}).tolist() == ["3 6 months", "60 months"]


@pytest.mark.parametrize(
    ("type", "cut", "values"),
    [
        ("boolean", 0.5, [False, True]),
        ("integer", 7.5, [7, 8]),
        ("date", 19742, ["2024-01-19", "2024-01-20"]),
    ],
)
def test_rpart_cuts_in_a_declared_type(type, cut, values, tmp_path):
    text = two_sides(f"x< {cut}", f"x>={cut}")
    spec = sound(imported(tmp_path, "tree.txt", text, types=f"x: {type}"))
    assert rulec.predict(spec, {"x": values}).tolist() == [1, 4]


def test_rpart_cuts_that_fill_its_digits_are_rounded(tmp_path):
    text = two_sides("x< 1.234568e+07", "x>=1.234568e+07")
    with pytest.raises(rulec.FormatError, match=r"line 2: .*digits = 15"):
        imported(tmp_path, "tree.txt", text)
    assert answer(imported(tmp_path, "tree.txt", text, rounded_cuts=True), x=0) == 1


def test_a_cut_of_minus_zero_is_rounded(tmp_path):
    model = DecisionTreeClassifier().fit([[-0.004], [0.0]], [0, 1])
    with pytest.raises(rulec.FormatError, match=r"the cut -0\.00 was rounded"):
        imported(tmp_path, "tree.txt", export_text(model))
