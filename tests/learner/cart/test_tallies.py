import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.learner import learning
from rulec.learner.cart.tallies import rank_few
from rulec.learner.work import MOST_TALLIED


def test_few_values_are_ranked_and_the_two_zeros_are_one():
    keys = np.array([2.5, -0.0, -7.0, 0.0, 2.5]).view(np.int64)
    assert rank_few(keys, is_float=True).tolist() == [2, 1, 0, 1, 2]
    assert rank_few(np.arange(MOST_TALLIED), is_float=False).tolist() == [*range(MOST_TALLIED)]
    assert rank_few(np.arange(MOST_TALLIED + 1), is_float=False) is None


@pytest.mark.parametrize("loss", ["squared", "poisson", "gini", "several classes"])
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (400, {"min_leaf": 1, "prune": "none"}),
        (400, {"weights": "weight"}),
        (400, {"monotone": "count", "max_leaves": 9, "prune": "none"}),
        (30_000, {"max_depth": 4, "prune": "none"}),
    ],
)
def test_tallying_learns_the_same_file_as_sorting(loss, rows, options, monkeypatch):
    random = np.random.default_rng(rows)
    data = pd.DataFrame(
        {
            "count": random.integers(MOST_TALLIED, size=rows),
            "amount": random.random(rows),
            "flag": random.random(rows) < 0.3,
            "town": random.choice(["Ayr", "Bath", "Cork"], rows),
            "rate": random.integers(-3, 4, rows).astype(np.float32) / 10,
            "late": np.maximum(np.arange(rows) - rows + 50, 0),  # many values, but not at first
            "weight": random.integers(4, size=rows) / 3,
        }
    )
    for at in range(9):
        data.insert(2, f"dummy{at}", (random.random(rows) < 0.2) * 1)
    mean = 1 + data["count"] / 8 + data["flag"] + data["rate"] + data["amount"] + data["dummy3"]
    y = random.poisson(mean)
    data["y"] = y > 2 if loss == "gini" else y
    if loss == "several classes":
        data["y"], loss, options = y.clip(1, 5), "gini", options | {"monotone": None}
    tallied = str(rulec.learn(data, "y", loss=loss, **options))
    monkeypatch.setattr(learning, "can_tally", lambda *_: False)
    assert tallied == str(rulec.learn(data, "y", loss=loss, **options))
    assert "if count " in tallied
