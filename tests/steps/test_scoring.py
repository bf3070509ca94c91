"""The exact run and the machine, against plain Fractions."""

from fractions import Fraction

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
