"""A Policy as DMN and back gives every row the same outputs."""

from datetime import date
from itertools import product
from xml.etree import ElementTree

import pytest

import rulec
from rulec.geometry.steps.exact import run
from rulec.geometry.steps.plan import plan_of
from tests.formats.dmn.test_models import results
from tests.formats.foreign import imported
from tests.steps import oracle
from tests.steps.random_policies import random_policy

AWKWARD = """
input `net pay`: decimal(1) rounded in [0, 2]
input min: {"a b", c} or missing
output `a-b`: ordered {low, high} = highest of
    -> low
    if `net pay` > 1 or min = c -> high
output floor: integer rounded = -`net pay` * 5 / 2
output sizes: integer rounded up = list of
    if `a-b` > low -> `net pay`
"""


def assert_round_trip(spec, rows, folder):
    back = imported(folder, "out.dmn", rulec.export(spec, "dmn", floats=True))
    assert [x.name for x in back.inputs] == [x.name for x in spec.inputs]
    for row in rows:
        done = run(plan_of(spec), row)
        expected = (
            done.fault.cause if done.fault else {x.name: done.values[x.name] for x in spec.outputs}
        )
        assert results(back, **row) == expected, row


@pytest.mark.parametrize("seed", range(40))
def test_random_policies(seed, tmp_path):
    spec = rulec.parse(random_policy(seed, sound=True))
    assert_round_trip(spec, oracle.all_rows(spec)[::3], tmp_path)


def test_awkward_names_and_rounding(tmp_path):
    rows = [{"net pay": x / 100, "min": y} for x in range(0, 200, 5) for y in ("c", None)]
    assert_round_trip(rulec.parse(AWKWARD), rows, tmp_path)


def test_the_diagram_shows_everything():
    model = ElementTree.fromstring(rulec.export(rulec.parse(AWKWARD), "dmn"))
    tags = "decision", "inputData", "informationRequirement"
    drawn = {x.get("dmnElementRef") for x in model.iterfind(".//{*}DMNDiagram/*")}
    assert drawn == {x.get("id") for tag in tags for x in model.iterfind(f".//{{*}}{tag}")}


@pytest.mark.parametrize(
    ("type", "formula", "is_exact"),
    [
        ("integer in [1, 99]", "100 * x / (x + 1)", True),
        ("integer in [1, 99]", "x / 8 * 3", True),
        ("integer in [1, 99]", "(x / 3 + 1) / x", True),
        ("integer in [1, 99]", "min(x / 3, 5) * 3", False),
        ("integer", "x * x", False),
        ("real", "max(x, 0)", True),
        ("real", "x + 1", False),
    ],
)
def test_a_cut_that_34_digits_may_miss_is_refused(type, formula, is_exact):
    start = f"input x: {type}\noutput y = {formula}\n"
    assert "decision" in rulec.export(rulec.parse(start), "dmn")
    spec = rulec.parse(f"{start}output high = y >= 1\n")
    if is_exact:
        assert "y &gt;= 1" in rulec.export(spec, "dmn")
    else:
        with pytest.raises(rulec.FormatError, match=r"line 3: high compares y.*--floats"):
            rulec.export(spec, "dmn")


def test_dates_singles_and_open_labels(tmp_path):
    spec = rulec.parse(
        """
input day: date or missing
input due: date
input w: float32
input town: category or missing
let late = day > due or day in [2024-01-01, 2024-01-31]
output points = sum of
    if w <= 0.1 -> 1
    if late -> 2
    if town not in {a, b} -> 4
output other = w > 0.3 and town not in {a, b}
"""
    )
    days = None, date(2024, 1, 5), date(2024, 3, 1), date(2024, 9, 1)
    rows = [
        {"day": day, "due": date(2024, 6, 1), "w": w, "town": town}
        for day, w, town in product(days, (0.1, 0.100000002, 0.11, 0.3, 1), (None, "a", "z"))
    ]
    assert_round_trip(spec, rows, tmp_path)
