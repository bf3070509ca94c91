"""A learned tree is scored from its arrays. It must answer as its own text does."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.geometry.thresholds import Cut, shortest_decimal, threshold, thresholds_at_most
from rulec.scoring.scorer import scorer_of


def table(random, rows, blanks, labels):
    def holed(values):
        return pd.Series(values).mask(random.random(rows) < blanks)

    return pd.DataFrame(
        {
            "real": holed(random.normal(size=rows).round(2)),
            "single": random.integers(-50, 50, rows).astype(np.float32) / np.float32(10),
            "close": 1000 + random.integers(40, size=rows) / 4096,
            "count": holed(random.integers(-20, 20, rows)),
            "flag": holed(pd.array(random.random(rows) < 0.5, "boolean")),
            "few": holed(random.choice(list("abcdef")[:labels], rows)),
            "many": holed(random.integers(8 * labels, size=rows)).map("t{}".format, "ignore"),
            "day": holed(np.datetime64("2024-01-01") + random.integers(99, size=rows)),
            "size": random.choice(["S", "M", "L"], rows),
        }
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_arrays_and_the_text_agree(seed, caplog):
    random = np.random.default_rng(seed)
    y = random.choice(list("xyz"), 200) if seed % 2 else random.normal(size=200)
    spec = rulec.learn(
        table(random, 200, 0.2 * (seed % 3), 4),
        y,
        min_leaf=2,
        prune="none",
        ordered={"size": ["S", "M", "L"]},
        cuts="midpoint" if seed % 4 < 2 else "round",
        unseen="larger" if seed < 8 else "else",
    )
    rows = table(random, 300, 0.15, 6)
    rows["close"] = rows["close"].astype(np.float32)
    rows["real"] = (rows["real"] + 0.005).round(3)  # on many of the cuts

    def answers(each):
        caplog.clear()
        scorer = scorer_of(each)
        found = [rulec.predict(each, rows), scorer.look_up(scorer.places, rows)]
        found += [rulec.predict_proba(each, rows)] if seed % 2 else []
        return [(array.dtype, array.tolist()) for array in found], caplog.messages

    from_arrays = answers(spec)
    assert "_nodes" not in vars(spec.nodes)
    assert from_arrays == answers(rulec.parse(str(spec)))
    assert "went to `else`" in from_arrays[1][0]


def test_what_is_added_to_a_learned_tree_still_holds():
    x = np.arange(40.0)[:, None] / 7
    spec = rulec.learn(x, x[:, 0], prune="none")
    other = rulec.parse("input X1: real in [0, 9]\nassume X1 < 3\n-> 1")
    with pytest.raises(rulec.NoAnswerError):
        rulec.predict(spec, np.array([[np.inf]]))
    for edit in {"assumptions": other.assumptions}, {"inputs": other.inputs}:
        with pytest.raises(rulec.NoAnswerError):
            rulec.predict(replace(spec, **edit), np.array([[10.0]]))


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64"])
def test_thresholds_in_bulk_are_those_found_one_by_one(dtype):
    random = np.random.default_rng(0)
    sizes = random.normal(size=3000) * 10.0 ** random.integers(-25, 25, 3000)
    cuts = [float(f"{size:.{at % 10}e}") for at, size in enumerate(sizes)]
    cuts += [0.0, 1e6, 999999.5, 2.0**53, -(2.0**63), 1e300, -1e300, 5e-324, 7.038531e-26]
    singly = [threshold(Cut(shortest_decimal(cut), True), dtype) for cut in cuts]
    assert thresholds_at_most(np.array(cuts), dtype) == singly


def test_a_small_table_is_scored_without_the_compiler():
    script = """
import sys, numpy, rulec
x = numpy.arange(100_000.0)[:, None]
print(rulec.predict(rulec.parse("if x < 10 -> 1\\nelse -> 0"), x).sum(), "numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "10.0 False\n"


def test_blanks_are_counted_among_more_inputs_than_a_word_has_bits(caplog):
    random = np.random.default_rng(0)
    x = random.random((1000, 70))
    spec = rulec.learn(x, random.random(1000), min_leaf=1, prune="none")
    x[:, 66:] = np.nan
    found = [rulec.predict(each, x).tolist() for each in (spec, rulec.parse(str(spec)))]
    assert len(scorer_of(spec).needed) > 64
    assert found[0] == found[1]
    assert caplog.messages[-2] == caplog.messages[-1]
    assert "went to `else`" in caplog.messages[-1]
