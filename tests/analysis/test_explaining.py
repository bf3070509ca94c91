import json
import random

import pandas as pd
import pytest

import rulec
from tests import oracle
from tests.random_specs import random_text

LOANS = """\
input age: integer in [18, 100]
input income: real or missing
input region: {north, south}
if age >= 65 -> decline
elif income > 20_000:
    if region = north -> accept as standard
    else -> refer
else -> refer
"""


def outcome(spec, row):
    leaf = oracle.leaf_of(spec, row)
    return None if leaf is None else spec.leaves[leaf].values[0]


@pytest.mark.parametrize("seed", range(60))
def test_against_brute_force(seed):
    rng, spec = random.Random(seed), rulec.parse(random_text(seed, sound=seed % 3 > 0, depth=2))
    world = [(row, found) for row in oracle.all_rows(spec) if (found := outcome(spec, row))]
    for row, expected in rng.sample(world, min(4, len(world))):
        whole = rulec.explain(spec, row)
        assert (whole.outcome, whole.leaf) == (expected, spec.leaf_names[oracle.leaf_of(spec, row)])
        for change in whole.nearest:
            assert outcome(spec, row | {change.input: change.value}) == change.outcome != expected
        differences = (
            [name for name in row if other[name] != row[name]]
            for other, found in world
            if found != expected
        )
        assert {each.input for each in whole.nearest} == {d[0] for d in differences if len(d) == 1}
        if seed % 3:
            given = dict(list(row.items())[1:])
            possible = {found for other, found in world if other | given == other}
            assert set(rulec.explain(spec, given).outcomes) == possible


def test_a_whole_row(cli, tmp_path):
    (tmp_path / "a.rules").write_text(LOANS)
    assert cli("explain", "a.rules", "age=60", "income=30000", "region=north").stdout == (
        "accept: leaf standard, line 6\n\n"
        "4 |  if age >= 65         no   age = 60\n"
        "5 |  elif income > 20000  yes  income = 30000\n"
        "6 |    if region = north  yes  region = north\n\n"
        "region: age <= 64 and income > 20000 and region = north\n\n"
        "the nearest other outcome, changing one input:\n"
        "  age >= 65        -> decline  R1, line 4\n"
        "  income <= 20000  -> refer    R4, line 8\n"
        "  region = south   -> refer    R3, line 7\n"
    )


def test_part_of_a_row(cli, tmp_path):
    (tmp_path / "a.rules").write_text(LOANS)
    found = json.loads(cli("explain", "a.rules", "region=south", "--json").stdout)
    assert (found["outcomes"], found["settled"]) == (["decline", "refer"], False)
    assert "region" not in found["needed"]
    assert "refer, whatever" in cli("explain", "a.rules", "age=30", "income=missing").stdout
    assert rulec.explain(rulec.parse(LOANS), {"age": 30, "income": 1e5}).needed == ["region"]
    assert len(rulec.explain(rulec.parse(LOANS), {}).possible) == 4


def test_a_gap_is_among_the_possibilities():
    found = rulec.explain(rulec.parse("when x < 1 -> a\nwhen x > 1 -> a"), {})
    assert (found.settled, found.unanswered, found.needed) == (False, ["x = 1"], ["x"])


def test_rows_in_other_forms():
    frame = pd.DataFrame({"id": [7], "age": [70], "income": [1.5], "region": ["north"]})
    for row in frame, frame.iloc[0], [70, 1.5, "north"]:
        assert rulec.explain(rulec.parse(LOANS), row).leaf == "R1"


@pytest.mark.parametrize(
    ("given", "status", "message"),
    [("agee=3", 2, "did you mean age"), ("age=3", 1, "outside [18, 100]"), ("age", 2, "INPUT=")],
)
def test_mistakes(cli, tmp_path, given, status, message):
    (tmp_path / "a.rules").write_text(LOANS)
    done = cli("explain", "a.rules", given)
    assert done.returncode == status
    assert message in done.stderr


@pytest.mark.parametrize("seed", range(40))
def test_part_of_a_row_lists_the_leaves_that_some_row_gets_though_branches_overlap(seed):
    spec = rulec.parse(random_text(seed, inputs={"x0": "integer", "x1": "real"}, depth=2))
    rows = [row for row in oracle.all_rows(spec) if oracle.assumed(spec, row)]
    attained = {oracle.leaf_of(spec, row) for row in rows} - {None}
    if not attained:
        with pytest.raises(rulec.NoAnswerError):
            rulec.explain(spec, {})
    elif oracle.names_tested(spec):
        lines = {each.line for each in rulec.explain(spec, {}).possible}
        assert lines == {spec.nodes[leaf].span.line for leaf in attained}
