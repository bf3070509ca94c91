"""Branch and bound on sums of trees, against enumeration and against XGBoost itself."""

import random

import numpy as np
import pandas as pd
import pytest
import xgboost

import rulec
from rulec.verifier.steps import prover
from rulec.verifier.steps.methods.forests import bounding, method
from rulec.verifier.steps.methods.trials import Trials
from tests.verifier.steps.test_against_enumeration import (
    compare_diff,
    compare_extremes,
    compare_findings,
)

INPUTS = """input a: integer in [0, 5]
input m: integer in [0, 3] or missing
input kind: {p, q, r, s, t}
input flag: boolean
"""


def condition(rng):
    return rng.choice(
        [
            f"a {rng.choice(['<=', '>', '!='])} {rng.randint(0, 4)}",
            f"a <= {rng.randint(0, 4)}",
            f"m {rng.choice(['<=', '>'])} {rng.randint(0, 2)}{rng.choice(['', ' or missing'])}",
            f"kind in {{{', '.join(rng.sample('pqrst', rng.randint(1, 3)))}}}",
            f"flag {rng.choice(['and', 'or'])} a > {rng.randint(0, 4)}",
        ]
    )


def tree(rng, depth, digits):
    for guard in f"if {condition(rng)}", "else":
        if depth < 3 and rng.random() < 0.6:
            yield f"{'    ' * depth}{guard}:"
            yield from tree(rng, depth + 1, digits)
        else:
            yield f"{'    ' * depth}{guard} -> {rng.uniform(-1, 1) / 7**depth * 7:.{digits}f}"


def forest(seed):
    """Few digits make ties, and many make sums that 64 bits cannot hold."""
    rng = random.Random(seed)
    digits = rng.choice([0, 1, 22])
    lines = [INPUTS]
    for name in "one", "two":
        lines += [f"let {name} = sum of"]
        lines += [line for _ in range(rng.randint(2, 5)) for line in tree(rng, 1, digits)]
    lines += [
        "output score = 2 * one - 1\noutput p = logistic(one)",
        "output grade: ordered {low, mid, high} =",
        "    if one < -0.5 -> low\n    elif one <= 0.5 -> mid\n    else -> high",
        "output winner: ordered {second, first} =\n    if one > two -> first\n    else -> second",
    ]
    for name in rng.sample(["score", "p", "grade"], 2):
        where = rng.choice(["", f" where {condition(rng)}", " where two > 0"])
        way = rng.choice(["increasing", "decreasing"])
        lines.append(f"monotone {name} {way} in {rng.choice('am')}{where}")
    lines += [
        f"require {condition(rng)} -> p <= {rng.choice([0.5, 0.7, 0.9])}",
        f"require grade = high -> winner = first or {condition(rng)}",
        f"independent one of {rng.choice(['m', 'kind'])} within {rng.choice([1, 2, 3])}",
    ]
    return "\n".join(lines) + "\n"


@pytest.fixture
def searches(monkeypatch):
    """Branch and bound takes every sum, with no lucky rows tried first. Counts its searches."""
    monkeypatch.setattr(method, "FEWEST_FORKS", 0)
    monkeypatch.setattr(prover, "SHORTCUTS", (method.Forests,))
    monkeypatch.setattr(Trials, "find", lambda *_: None)
    calls, search = [], bounding.search
    monkeypatch.setattr(bounding, "search", lambda *given: calls.append(1) or search(*given))
    return calls


@pytest.mark.parametrize("first", range(0, 12, 6))
def test_findings_extremes_and_diffs_equal_enumeration(first, searches):
    for seed in range(first, first + 6):
        text = forest(seed)
        compare_findings(text)
        compare_extremes(text, "a * 2 != 4" if seed % 2 else None)
        compare_diff(text.replace("output p =", "let p ="), seed)
    assert len(searches) > 20


@pytest.fixture(scope="module")
def penguins(examples):
    frame = pd.read_csv(examples / "penguins.csv").dropna(subset="body_mass_g")
    return frame[
        ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "year"]
    ], frame.body_mass_g


def boosted(penguins, **options):
    model = xgboost.XGBRegressor(n_estimators=40, max_depth=4, n_jobs=1, **options).fit(*penguins)
    return model, rulec.from_model(model)


def said(model, witness):
    row = pd.DataFrame([witness], columns=model.feature_names_in_, dtype=float)
    return float(model.predict(row)[0])


def test_the_model_confirms_its_extremes(penguins):
    model, spec = boosted(penguins)
    found = rulec.extremes(spec)
    for end in found.least, found.greatest:
        assert end.decided and said(model, end.witness) == pytest.approx(end.value, rel=1e-5)
    rng = np.random.default_rng(0)
    shuffled = penguins[0].apply(lambda column: rng.choice(column, 20_000))
    sampled = model.predict(shuffled)
    assert found.least.value - 0.01 <= sampled.min() < sampled.max() <= found.greatest.value + 0.01
    unfinished = rulec.extremes(spec, max_steps=10_000).greatest
    assert unfinished.bound >= found.greatest.value and not unfinished.decided


def test_monotone_is_proved_if_trained_so_and_else_refuted_with_a_pair(penguins):
    def checked(spec):
        claim = f"monotone {spec.outputs[0].name} increasing in flipper_length_mm\n"
        return rulec.check(rulec.parse(f"{spec}{claim}"))

    _, constrained = boosted(penguins, monotone_constraints={"flipper_length_mm": 1})
    assert len(checked(constrained).proved) == 1
    model, free = boosted(penguins)
    (finding,) = (each for each in checked(free).findings if each.kind == "monotone")
    assert said(model, finding.witness) > said(model, finding.other_witness)
