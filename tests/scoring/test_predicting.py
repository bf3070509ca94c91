import logging
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from benchmarks.tables import SIDE, partition, table_text

LOANS = """\
input age: integer in [18, 100]
input rate: decimal(2)
input region: {north, south}
assume age < 99
when age < 65 and rate <= 0.3 -> accept
when age < 65 and rate > 0.3 -> refer
when age > 65 and region = north -> decline as old
when age > 90 -> refer
"""


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80_000, 6)).astype(np.float32)
    x[rng.random(x.shape) < 0.05] = np.nan
    y = np.exp(3 * np.nan_to_num(x[:, 0])) + rng.normal(size=len(x))
    model = DecisionTreeRegressor(random_state=0).fit(x[:1500], y[:1500])
    return rulec.from_model(model), x, model.predict(x)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ((17, 0.1, "north"), "age = 17 is outside [18, 100]"),
        ((20.5, 0.1, "north"), "age = 20.5 is not a whole number"),
        ((20, 0.123, "north"), "rate = 0.123 has more decimal places than decimal(2)"),
        ((20, np.inf, "north"), "rate = inf is not a finite number"),
        ((None, 0.1, "north"), "age is blank, and is not declared `or missing`"),
        (("old", 0.1, "north"), "age = old is not a number"),
        ((20, 0.1, "nort"), "region = nort is not north or south (did you mean north?)"),
        ((99, 0.1, "south"), "age = 99 is against `assume age < 99` at line 4"),
        ((65, 0.1, "north"), "is in a gap: no branch takes it in the block at line 5"),
        ((95, 0.1, "north"), "is in an overlap: lines 7 and 8"),
    ],
)
def test_a_refusal_names_the_row_and_the_cause(row, reason):
    with pytest.raises(rulec.NoAnswerError, match="no answer for 1 of 2 rows:\n  row 2: ") as error:
        rulec.predict(rulec.parse(LOANS), [(30, 0.5, "south"), row])
    assert reason in str(error.value)


def test_only_the_first_refusals_are_listed():
    with pytest.raises(rulec.NoAnswerError, match=r"(?s)1,000 of 1,000 rows.*and 995 more"):
        rulec.predict(rulec.parse("if x > 1 -> 1"), np.zeros((1000, 1)))


def test_a_learned_spec_says_how_to_take_unseen_labels():
    spec = rulec.learn({"a": ["u", "v"] * 10}, [0, 1] * 10, prune="none", unseen="error")
    with pytest.raises(rulec.NoAnswerError, match="--unseen larger"):
        rulec.predict(spec, {"a": ["w"]})


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_float_noise_is_not_off_the_grid(dtype):
    spec = rulec.parse("input x: decimal(2)\nif x <= 0.3 -> 1\nelse -> 2")
    a, b, c = dtype(0.1), dtype(0.2), dtype(0.3)
    x = np.array([a + b, a + b - c, 123456.78, c * 3], dtype)
    assert rulec.predict(spec, {"x": x}).tolist() == [1, 1, 2, 2]
    with pytest.raises(rulec.NoAnswerError, match="2 of 2"):
        rulec.predict(spec, {"x": np.array([0.30001, 1000.005], dtype)})


def test_integers_are_exact_to_64_bits():
    spec = rulec.parse(
        f"input x: integer or missing\nif x <= {2**53} -> 1\nelif x < {2**63 - 1} -> 2\n"
        "elif x is missing -> 3\nelse -> 4"
    )
    x = pl.DataFrame({"x": [-(2**63), 2**53, 2**53 + 1, 2**63 - 2, None, 2**63 - 1]})
    assert rulec.predict(spec, x).tolist() == [1, 1, 2, 2, 3, 4]


def test_outputs_come_in_their_own_types():
    spec = rulec.parse(
        "output n: integer\noutput m: integer or missing\noutput ok: boolean\n"
        "output day: date\noutput word: {a, b} or missing\n"
        "if x < 0 -> n = 1, m = 2, ok = true, day = 2024-02-29, word = a as low\n"
        "else -> n = 2, m = missing, ok = false, day = 2025-01-01, word = missing"
    )
    found = rulec.predict(spec, {"x": [-1, 1]})
    assert [each.dtype.kind for each in found.values()] == list("ifbMO")
    assert (found["day"][0], found["word"].tolist()) == (date(2024, 2, 29), ["a", None])
    assert np.isnan(found["m"][1])
    assert rulec.assign(spec, {"x": [-1, 1]}).tolist() == ["low", "R2"]


def test_shares_follow_the_declared_order():
    spec = rulec.parse(
        "output y: {z, a, m} or missing\nif x < 0 -> a [counts = {a: 3, z: 1}]\n"
        "elif x < 1 -> m\nelse -> missing"
    )
    expected = [[0.25, 0.75, 0], [0, 0, 1], [np.nan] * 3]
    np.testing.assert_array_equal(rulec.predict_proba(spec, {"x": [-1, 0, 1]}), expected)
    with pytest.raises(rulec.OptionError, match="is a number"):
        rulec.predict_proba(rulec.parse("-> 1.5"), {"x": [1]})


def test_shares_equal_scikit_learns(fitted):
    _, x, y = fitted
    model = DecisionTreeClassifier(max_depth=5).fit(x[:999], np.digitize(y[:999], [0, 3]))
    np.testing.assert_allclose(
        rulec.predict_proba(rulec.from_model(model), x), model.predict_proba(x)
    )


def test_every_layout_gives_the_models_answers(fitted):
    spec, x, expected = fitted
    columns = {each.name: x[:, at] for at, each in enumerate(spec.inputs)}
    packed = np.zeros(len(x), [("pad", "i1"), *((name, "f4") for name in columns)])
    for name, column in columns.items():
        packed[name] = column
    spaced = np.repeat(x, 2, axis=1)[:, ::2]
    frames = [make(columns) for make in (dict, pd.DataFrame, pl.DataFrame, pa.table)]
    for data in x, np.asfortranarray(x), x.astype(float), x.astype(">f4"), spaced, packed, *frames:
        np.testing.assert_array_equal(rulec.predict(spec, data), expected)
    np.testing.assert_array_equal(rulec.predict(spec, x[::-3]), expected[::-3])
    assert rulec.predict(spec, np.broadcast_to(x[0], (9, 6))).tolist() == [expected[0]] * 9
    assert rulec.predict(spec, x[:0]).shape == (0,)


def test_a_spec_that_tests_nothing():
    for data in np.zeros((3, 0)), {"x": [1, 2, 3]}:
        assert rulec.predict(rulec.parse("-> 7"), data).tolist() == [7] * 3


def test_a_flat_table_with_holes():
    boxes = partition(400, 3)[:-20]
    spec, x = rulec.parse(table_text(boxes)), np.random.default_rng(0).random((3000, 3)) * SIDE
    ends = np.array(boxes)
    inside = ((x[:, None] > ends[..., 0]) & (x[:, None] <= ends[..., 1])).all(axis=2)
    taken = inside.any(axis=1)
    np.testing.assert_array_equal(rulec.predict(spec, x[taken]), inside[taken].argmax(axis=1) % 10)
    with pytest.raises(rulec.NoAnswerError, match=f"for {(~taken).sum()} of"):
        rulec.predict(spec, x)


@pytest.mark.parametrize("step", [2, 700])
def test_scattered_sets(step):
    labels = [f"c{number}" for number in range(3000)]
    spec = rulec.parse(
        f"input c: {{{', '.join(labels)}}} or missing\ninput n: integer\n"
        f"if c in {{{', '.join(labels[1::step])}}} or c is missing -> 1\n"
        f"elif n in {{{', '.join(map(str, range(0, 3000, 3)))}}} -> 2\nelse -> 3"
    )
    expected = [1 if n % step == 1 else 3 if n % 3 else 2 for n in range(3000)]
    data = {"c": [*labels, None], "n": np.arange(3001)}
    assert rulec.predict(spec, data).tolist() == [*expected, 1]


def test_a_tree_a_thousand_deep():
    lines = (f"{' ' * n}if x <= {n} -> {n}\n{' ' * n}else:\n" for n in range(1000))
    spec, x = rulec.parse("".join(lines) + " " * 1000 + "-> 1000"), np.arange(1001.0)
    np.testing.assert_array_equal(rulec.predict(spec, x[:, None]), x)
    assert rulec.explain(spec, {"x": 2000}).nearest[0].value == 999


def test_threads_share_a_fresh_spec(fitted):
    spec, x, expected = fitted
    fresh = rulec.parse(str(spec))
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(lambda _: rulec.predict(fresh, x), range(12)):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_scoring_after_a_fork(fitted):
    spec, x, expected = fitted
    rulec.predict(spec, x)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(rulec.predict, (spec, x)).get(60), expected)


def test_edited_cuts_warn_once(caplog):
    text = str(rulec.learn({"x": range(20)}, [0] * 10 + [5] * 10, prune="none"))
    with caplog.at_level(logging.WARNING, "rulec"):
        rulec.predict(rulec.parse(text), {"x": [1]})
        assert not caplog.text
        edited = rulec.parse(text.replace("<= 9", "<= 7"))
        for _ in range(2):
            rulec.predict(edited, {"x": [1]})
    assert caplog.text.count("stale") == 1


def test_a_file_of_one_optional_column_keeps_its_blank_rows(tmp_path):
    spec = rulec.parse("input x: real or missing\nif x is missing -> 1\nelse -> 2")
    (tmp_path / "rows.csv").write_text("x\n5\n\n7\n")
    assert rulec.predict(spec, tmp_path / "rows.csv").tolist() == [2, 1, 2]
