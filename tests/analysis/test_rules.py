import csv
import json

import numpy as np
import openpyxl
import polars as pl
import pytest

import rulec
from rulec.support.prose import aligned

SPEC = """\
input age: integer
input job: {fixed, free, part}
output status: {good, bad}
if age < 25:
    if job = part -> bad  [80% bad of 10]
    else          -> good [30% bad of 10]
elif age < 60 -> good [10% bad of 70]
else          -> good [20% bad of 10]
"""
CARD = """\
input age: integer
input debt: real or missing
output score = sum of
    -> 500
    if age < 30   -> -10
    elif age < 50 -> 5
    else          -> 20
    if debt > 0.5 -> -30
"""


def test_figures_come_from_the_statistics_and_the_most_telling_rule_is_first():
    found = rulec.rules(rulec.parse(SPEC))
    assert [rule.leaf for rule in found] == ["R1", "R3", "R2", "R4"]
    assert found[0][3:] == ("age < 25 and job = part", "bad", 10, 0.1, 0.8, None, 4.0)
    assert found[1].condition == "25 <= age < 60"
    assert str(found).startswith("100 rows; bad rate 20.0%")


@pytest.mark.parametrize("seed", range(3))
def test_each_condition_picks_out_just_the_rows_of_its_leaf(seed):
    random = np.random.default_rng(seed)
    data = pl.DataFrame(
        {
            "a": random.integers(0, 9, 300),
            "b": np.where(random.random(300) < 0.1, np.nan, random.random(300)),
            "c": random.choice([*"pqrs"], 300),
            "y": random.random(300),
        }
    )
    spec = rulec.learn(data, "y", max_leaves=9, prune="none")
    leaves, y = rulec.assign(spec, data), data["y"].to_numpy()
    header = "input a: integer\ninput b: real or missing\ninput c: {p, q, r, s}\n"
    for rule in rulec.rules(spec, data):
        picked = rulec.predict(rulec.parse(f"{header}if {rule.condition} -> 1\nelse -> 0"), data)
        assert (picked == (leaves == rule.leaf)).all()
        assert rule.rows == picked.sum()
        assert rule.lift == pytest.approx(y[picked == 1].mean() / y.mean())


def test_a_scorecard_gives_its_points_table():
    data = {"age": [20, 25, 40, 70], "debt": [0.9, None, 0.7, 0.1], "bad": [1, 0, 1, 0]}
    found = rulec.rules(rulec.parse(CARD), data, "bad")
    assert [(it.term, it.condition, it.outcome, it.rows, it.rate) for it in found] == [
        (1, "always", 500, 4, 0.5),
        (2, "age < 30", -10, 2, 0.5),
        (2, "30 <= age < 50", 5, 1, 1),
        (2, "age >= 50", 20, 1, 0),
        (3, "debt > 0.5", -30, 2, 1),
    ]
    assert json.loads(json.dumps(found.as_json()))["measure"] == "bad rate"


def test_files_keep_text_as_text(tmp_path):
    found = rulec.rules(rulec.parse('if x > 1 -> "=1+1"\nelse -> "a|b"'))
    for suffix in "csv", "xlsx", "md":
        found.save(tmp_path / f"rules.{suffix}")
    assert [*csv.reader((tmp_path / "rules.csv").open())][1] == ["R1", "x > 1", " =1+1"]
    cell = openpyxl.load_workbook(tmp_path / "rules.xlsx").active["C2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert "a\\|b" in (tmp_path / "rules.md").read_text()
    with pytest.raises(rulec.OptionError, match="cannot write"):
        found.save(tmp_path / "rules.pdf")


def test_every_table_is_a_frame():
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [1.0, 1, 2, 2, 8, 9]}
    spec = rulec.learn(data, "y", max_leaves=3, min_leaf=1, prune="none")
    tables = {
        "lift": rulec.rules(spec),
        "members": rulec.regions(spec, data),
        "alpha": rulec.pruning_path(spec),
        "expected": rulec.evaluate(spec, data).leaves,
    }
    for column, table in tables.items():
        assert len(table.to_pandas()[column]) == len(table.to_polars()[column]) == 3


def test_wide_characters_line_up():
    assert aligned([["東京", "1"], ["Paris", "2"]]) == "東京   1\nParis  2"


def test_a_cut_keeps_its_number_beside_one_a_step_away():
    branches = "if n <= 2 -> a\nelif z > 0 -> d\nelif n <= 3 -> b\nelse -> c"
    spec = rulec.parse("input n: integer\ninput z: real\n" + branches)
    assert {rule.outcome: rule.condition for rule in rulec.rules(spec)}["d"] == "n > 2 and z > 0"
