"""Faults that users report of other learners."""

import numpy as np
import pytest

import rulec
from tests.learner.brute_force import split_losses, tree_loss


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
@pytest.mark.parametrize("cuts", ["round", "midpoint"])
def test_two_pure_leaves(x, y, cuts):
    spec = grow(x, y, cuts=cuts)
    assert len(spec.leaves) == 2
    assert rulec.predict(spec, {"x": x}).tolist() == y
    assert not rulec.check(spec).findings


@pytest.mark.parametrize("y", [np.array([0, 0, 1e-8, 1e-8]), 1e8 + np.array([0, 0, 1, 1])])
def test_close_targets_give_leaves_that_differ(y):
    spec = grow([1, 2, 3, 4], y, cuts="midpoint")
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
    assert "if b <= 1 " in str(grow({"b": [1, 2], "a": [1, 2]}, [0, 1]))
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
    assert f"if x <= {cut} " in str(grow(x, [0, 1], cuts="midpoint"))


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


@pytest.mark.parametrize("seed", range(4))
def test_a_node_with_8_of_20_labels_gets_the_best_subset(seed):
    random = np.random.default_rng(seed)
    codes = np.append(random.integers(8, size=160), random.integers(8, 20, size=240))
    y = np.where(
        codes < 8, [random.choice(3, p=p) for p in random.dirichlet([2] * 3, 20)[codes]], 3
    )
    trade, inside = np.array([f"t{code}" for code in codes], object), codes < 8
    leaves = rulec.assign(grow(trade, y, loss="gini", max_depth=2), {"x": trade})[inside]
    y, w = y[inside], np.ones(160)
    best = min(split_losses("gini", {"x": trade[inside]}, y, w))
    assert tree_loss("gini", y, w, leaves) == pytest.approx(best)


@pytest.mark.parametrize(
    ("min_leaf", "taken"), [(None, "x <= 4.5"), (1, "x <= 0.5"), (3, "x <= 2.5")]
)
def test_splits_marks_the_split_that_learn_takes(min_leaf, taken):
    data, y = {"x": np.arange(12)}, [90, *[0] * 11]
    found = rulec.splits(data, y, min_leaf=min_leaf)
    assert found.taken.condition == taken
    assert f"if {taken} " in str(rulec.learn(data, y, min_leaf=min_leaf, prune=1, cuts="midpoint"))
    assert "learn takes it" in next(line for line in found.text(1).splitlines() if taken in line)
