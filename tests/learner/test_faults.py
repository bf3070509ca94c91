"""Faults that users report of other learners."""

import numpy as np
import pytest

import rulec


def grow(x, y, **options):
    """The spec as its text reads back."""
    data = x if isinstance(x, dict) else {"x": x}
    return rulec.parse(str(rulec.learn(data, y, min_leaf=1, prune="none", **options)))


@pytest.mark.parametrize(
    "x, y",
    [
        (np.array([1, 2, 3, 4]) * 1e-8, [0, 0, 1, 1]),
        ([20240100, 20240101], [0, 1]),
        ([2**62, 2**62 + 1], [0, 1]),
        ([-(2**63), 2**63 - 1], [0, 1]),
        ([1e-300, 2e-300], [0, 1]),
        ([0.0, 5e-324], [0, 1]),
        ([-1.7e308, 1.7e308], [0, 1]),
        ([1.6e308, 1.7e308], [0, 1]),
        ([1.0, np.nextafter(1.0, 2)], [0, 1]),
        ([np.nextafter(1.0, 0), 1.0], [0, 1]),
        (np.array([0.1, np.nextafter(np.float32(0.1), np.float32(1))], np.float32), [0, 1]),
        ([5, 5, np.nan, np.nan], [0, 0, 1, 1]),
    ],
)
def test_two_pure_leaves(x, y):
    spec = grow(x, y)
    assert len(spec.leaves) == 2
    assert rulec.predict(spec, {"x": x}).tolist() == y
    assert not rulec.check(spec).findings


@pytest.mark.parametrize("y", [np.array([0, 0, 1e-8, 1e-8]), 1e8 + np.array([0, 0, 1, 1])])
def test_close_targets_give_leaves_that_differ(y):
    spec = grow([1, 2, 3, 4], y)
    assert "if x <= 2.5 " in str(spec)
    assert rulec.predict(spec, {"x": [1, 2, 3, 4]}).tolist() == y.tolist()


def test_small_values_come_back_from_the_text():
    x = [0.001, 0.002, 0.003, 0.004]
    assert rulec.predict(grow(x, [0, 1, 1, 2]), {"x": x}).tolist() == [0, 1, 1, 2]


def test_blanks_against_the_rest():
    assert "if x is missing " in str(grow([5, 5, np.nan, np.nan], [0, 0, 1, 1]))


def test_zero_weight_is_the_same_as_no_row():
    assert "if x <= 5 " in str(grow([1, 2, 9], [0, 1, 1], weights=[1, 0, 1]))


def test_ties_go_to_the_first_input_and_the_first_class():
    assert "if b <= 1.5 " in str(grow({"b": [1, 2], "a": [1, 2]}, [0, 1]))
    assert "-> A [50% B of 6]" in str(grow([1] * 6, list("BBBAAA")))


@pytest.mark.parametrize(
    "x, cut",
    [
        ([1.9, 3.0], "2.45"),
        (np.array([1.9, 3.0], np.float32), "2.45"),
        (np.array([-0.3, 0.3001], np.float32), "0.00005"),
        ([1 / 3, 1 / 2], "0.416667"),
        ([20240100, 20240101], "20240100.5"),
        ([100, 300], "200"),
    ],
)
def test_a_cut_is_the_short_decimal_midpoint(x, cut):
    assert f"if x <= {cut} " in str(grow(x, [0, 1]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_printed_cuts_part_neighbouring_floats_as_the_scorer_will(dtype):
    random = np.random.default_rng(0)
    bases = random.choice([-1, 1], 60) * 10.0 ** random.integers(-30, 30, 60) * random.random(60)
    bits = np.append(bases, 2.0 ** np.arange(-20, 20)).astype(dtype)
    bits = bits.view(f"i{bits.itemsize}")
    x = np.unique(np.concatenate([bits + step for step in (-1, 0, 1, 3, 40, 400)]).view(dtype))
    y = np.arange(len(x))
    spec = grow(x, y)
    assert rulec.predict(spec, {"x": x}).tolist() == y.tolist()
    assert not rulec.check(spec).findings
