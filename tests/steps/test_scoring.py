"""The exact run and the machine, against plain Fractions."""

import json
from fractions import Fraction

import numpy as np
import pytest

import rulec
from rulec.geometry.steps.exact import run
from rulec.geometry.steps.plan import plan_of
from rulec.scoring.steps.scorer import step_scorer_of
from tests.steps import oracle
from tests.steps.random_policies import random_policy


def outcome(spec, row):
    try:
        return oracle.score(spec, row)
    except oracle.NoAnswer as stop:
        return stop


def assert_same(found, expected, type):
    if isinstance(expected, tuple):
        assert found == [float(each) if isinstance(each, Fraction) else each for each in expected]
    elif expected is None:
        assert found is None or found != found
    elif not isinstance(expected, Fraction):
        assert found == expected
    elif type.kind == "real" or type.places > 6:
        assert found == pytest.approx(float(expected), rel=1e-10, abs=0)
    else:
        assert found == (int(expected) if isinstance(found, int) else float(expected))


def assert_scores_as_fractions(spec, rows):
    scorer = step_scorer_of(spec)
    scored = scorer.score(
        scorer.read({name: [row[name] for row in rows] for name in rows[0]}), scorer.steps
    )
    expected = [outcome(spec, row) for row in rows]
    refused = [at for at, each in enumerate(expected) if isinstance(each, oracle.NoAnswer)]
    assert scored.refused.tolist() == refused
    assert all(scored.reasons(scored.refused[:20]))
    for name, result in scored.results.items():
        for found, values in zip(result.array().tolist(), expected, strict=True):
            if isinstance(values, dict):
                assert_same(found, values[name], result.type)


@pytest.mark.parametrize("seed", range(150))
def test_random_policies(seed):
    spec = rulec.parse(random_policy(seed, sound=seed % 2))
    rows = oracle.all_rows(spec)[:: 1 + seed % 3]
    for row in rows:
        done, expected = run(plan_of(spec), row), outcome(spec, row)
        if isinstance(expected, oracle.NoAnswer):
            assert done.fault.name == expected.name
        else:
            assert (done.fault, done.values) == (None, expected)
    assert_scores_as_fractions(spec, rows)


HARD = """
input x: real
input y: real or missing
input n: integer
input s: float32
input money: decimal(2) rounded in [-1000, 1000]
let ratio = x / 1.1
let cancelled = x + y - 0.3
let third = n / 3 * 3
let big = n * n * n
let grown = (1 + money / 120_000) ^ min(max(n, -3), 40)
let single = s * 10
let cents: decimal(2) rounded = 1.15 * money / 3
let floor: decimal(1) rounded down = x * 3
let ceiling: integer rounded up = s * 10 - third
output band =
    if ratio >= 3 and cancelled = 0         -> tie
    elif n != 0 and money / n > 0.1         -> much
    elif third = 7 or single <= 1           -> some
    elif logistic(money) >= 0.5             -> half
    elif cents >= floor or grown * 2 > 2.01 -> more
    else                                    -> rest
"""


def test_ties_cancellation_and_long_numbers():
    rng = np.random.default_rng(0)
    choices = {
        "x": [3.3, 0.1, 0.2, 1 / 3, 1e-9, 3.3000000000000003, 1e15, -0.7, 0.0],
        "y": [0.2, 0.1, -3.0, None, 1e15, 0.30000000000000004],
        "n": [0, 7, 1, -2, 10, 3_000_001, 2**20 + 1],
        "s": [0.1, 0.7, 16_777_217.0, 1e-3, -2.5, 1 / 3],
        "money": [0.0, 1.0, 0.7, 0.005, -0.015, 299.999, 1000.005, 0.3, 2.675],
    }
    rows = [{name: it[rng.integers(len(it))] for name, it in choices.items()} for _ in range(1500)]
    assert_scores_as_fractions(rulec.parse(HARD), rows)


def test_a_tie_needs_no_fractions(monkeypatch):
    spec = rulec.parse(
        "input a: integer\ninput b: decimal(2)\ninput x: real\n"
        "output cap: decimal(2) rounded down = 1.15 * b\n"
        "output high = a != 0 and 100 * b / a >= 100 or x + 0.2 <= 0.3\n"
    )
    monkeypatch.setattr("rulec.scoring.steps.scorer.run", None)
    found = rulec.predict(spec, {"a": [7, 0, 21], "b": [7.0, 300.0, 20.0], "x": [1.0, 0.1, 0.11]})
    assert found["cap"].tolist() == [8.05, 345, 23]
    assert found["high"].tolist() == [True, True, False]


def test_large_trees_and_few_rows_are_walked_to_the_same_leaves():
    rng = np.random.default_rng(1)
    terms = []
    for size in 3, 40, 700:
        cuts = np.sort(rng.choice(5000, size, replace=False))
        terms += [
            f"    {'elif' if at else 'if'} x < {cut} and k != {'abc'[at % 3]} -> {rng.normal()!r}"
            for at, cut in enumerate(cuts)
        ]
    head = "input x: integer or missing\ninput k: category or missing\noutput total = sum of\n"
    spec = rulec.parse(head + "\n".join(terms))
    rows = [{"x": int(rng.integers(5100)), "k": "abcd"[rng.integers(4)]} for _ in range(40)]
    rows += [{"x": None, "k": "a"}, {"x": 3, "k": None}]
    assert_scores_as_fractions(spec, rows)
    assert_scores_as_fractions(spec, rows[-5:])


def test_the_outside_policies(cases):
    for name, expected in json.loads((cases / "steps" / "expected.json").read_text()).items():
        rows = expected["rows"]
        columns = {key: [row["inputs"][key] for row in rows] for key in rows[0]["inputs"]}
        for output, found in rulec.predict(rulec.load(cases / "steps" / name), columns).items():
            values = [None if each != each else each for each in found.tolist()]
            assert values == [row["outputs"][output] for row in rows]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("output y =\n    when x < 1 -> 1\n    when x > 90 -> 2", "no branch takes this"),
        ("output y =\n    when x >= 0 -> 1\n    when 1 <= x <= 90 -> 2", "both take this"),
        ("output y: integer = x / 100", "y would be 0.07"),
        ("output y: integer in [0, 5] = x", "y would be 7"),
        ("output y: real = x + blank", "y would be missing"),
        ("assume x < 1\noutput y = x + 1", "against `assume"),
    ],
)
def test_a_refused_row_needs_fractions_only_for_its_reason(text, why, monkeypatch):
    scorer = step_scorer_of(rulec.parse(f"input x: integer\ninput blank: real or missing\n{text}"))
    table = scorer.read({"x": [0, 7, 90], "blank": [1.0, None, None]})
    with monkeypatch.context() as patch:
        patch.setattr("rulec.scoring.steps.scorer.run", None)
        scored = scorer.score(table, scorer.outputs)
    assert scored.refused.tolist() == [1, 2]
    assert why in scored.reasons(scored.refused)[0]


def test_a_float32_step_is_rounded_in_floats_unless_it_is_near_a_tie(monkeypatch):
    spec = rulec.parse(
        "input x: real\nlet s: float32 = x / 3\noutput y = 3 * s\noutput high = s > 0.1\n"
    )
    rng = np.random.default_rng(2)
    ordinary = [0.3, 0.0, *rng.normal(size=300), *rng.normal(size=300) * 1e-5]
    ties = [3.0 * 16_777_217, 3 * (1 + 2.0**-24), 1e-44, 1e39, 1e12]
    assert_scores_as_fractions(spec, [{"x": float(x)} for x in ordinary + ties])
    monkeypatch.setattr("rulec.scoring.steps.scorer.run", None)
    assert rulec.predict(spec, {"x": ordinary})["high"][:2].tolist() == [False, False]
