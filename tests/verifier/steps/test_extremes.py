import json
import math
from datetime import date
from pathlib import Path

import pytest

import rulec

TARIFF = """\
input age: integer in [17, 100]
input region: category
let factor =
    if age < 25 -> 2.5
    elif region = north -> 1.1
    else -> 1
output premium: decimal(2) = 300 * factor
output band: ordered {low, high, vast} =
    if premium > 1000 -> vast
    elif premium > 320 -> high
    else -> low
output zone = region
"""


def ends(text, *arguments, **options):
    found = rulec.extremes(rulec.parse(text), *arguments, **options)
    return found.least, found.greatest


def test_each_end_comes_with_a_row_and_its_steps():
    least, greatest = ends(TARIFF, "premium", "age >= 25")
    assert (least.value, least.witness["region"], least.steps["factor"]) == (300, "other", 1)
    assert (greatest.value, greatest.witness["region"]) == (330, "north")


def test_ordered_labels_and_dates():
    assert [each.value for each in ends(TARIFF, "band")] == ["low", "high"]
    text = (
        "input d: date in [2020-01-01, 2020-12-31]\noutput e = highest of\n  -> d\n  -> 2020-06-01"
    )
    assert [each.value for each in ends(text)] == [date(2020, 6, 1), date(2020, 12, 31)]


def test_a_plain_tree_skips_its_dead_leaves_and_may_reuse_an_input_s_name():
    tree = "if x < 0.2 -> 1\nelif x < 0.1 -> 9\nelif x < 0.3 -> 4\nelse -> 2"
    least, greatest = ends(f"input x: real\noutput x: integer\n{tree}")
    assert (least.value, greatest.value, greatest.witness) == (1, 4, {"x": 0.2})


@pytest.mark.parametrize(
    ("type", "formula", "least", "greatest"),
    [
        ("real in (0, 5)", "1 / x + 2", (2.2, False), (math.inf, False)),
        ("real in [0, 2.35)", "3 * x", (0, True), (7.05, False)),
        ("real in [0, 5]", "x * (5 - x)", (0, True), (6.25, True)),
        ("integer", "1 / (x * x + 1)", (0, False), (1, True)),
        ("real", "logistic(x)", (0, True), (1, True)),
    ],
)
def test_ends_that_are_infinite_or_only_approached(type, formula, least, greatest):
    found = ends(f"input x: {type}\noutput y = {formula}")
    assert [(each.value, each.attained) for each in found] == [least, greatest]
    assert all(each.decided and (each.witness is None) == math.isinf(each.value) for each in found)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((), rulec.OptionError, "say which: premium or band"),
        (("zone",), rulec.OptionError, "zone has no least or greatest"),
        (("premum",), rulec.OptionError, "did you mean premium"),
        (("premium", "factor > 3"), rulec.NoAnswerError, "no input with factor > 3"),
        (("premium", "agee > 3"), rulec.SpecError, "agee"),
    ],
)
def test_what_cannot_be_answered(arguments, error, words):
    with pytest.raises(error, match=words):
        ends(TARIFF, *arguments)


def test_the_command_gives_every_output_that_has_an_order(cli, tmp_path):
    (tmp_path / "a.rules").write_text(TARIFF)
    done = cli("extremes", "a.rules", "--json")
    found = {it["name"]: it["greatest"]["value"] for it in json.loads(done.stdout)["extremes"]}
    assert (done.returncode, found) == (0, {"premium": 750, "band": "high"})


def test_out_of_work_gives_the_proved_interval_and_the_best_rows(cli, tmp_path):
    inputs = "".join(f"input {name}: integer in [1, 1000]\n" for name in "abc")
    cubes = "a * a * a + b * b * b - c * c * c"
    (tmp_path / "a.rules").write_text(f"{inputs}let d = {cubes}\noutput e = max(d, -d)")
    done = cli("extremes", "a.rules", "--json", "--max-steps", 400_000)
    least = json.loads(done.stdout)["extremes"][0]["least"]
    a, b, c = least["witness"].values()
    assert (done.returncode, least["decided"]) == (3, False)
    assert least["bound"] <= 1 <= least["value"] == abs(a**3 + b**3 - c**3)


def test_a_product_whose_factors_are_not_all_highest_together():
    spec = rulec.load(Path(__file__).with_name("policies") / "home.rules")
    greatest = rulec.extremes(spec, "net", max_steps=5_000_000).greatest
    assert greatest.decided
    assert greatest.value == round(2_000_000 * 0.00097 * 3.35 * 1.18**9, 2)


def test_a_power_beyond_float64_is_exact_on_the_way_to_a_result():
    text = "input n: integer in [1020, 1030]\noutput y = 2 ^ n / 2 ^ (n - 1)"
    assert [each.value for each in ends(text)] == [2, 2]


def test_steps_that_square_one_another_are_given_up_on():
    lines = ["input a0: integer in [2, inf)"]
    lines += [f"output a{at + 1}: integer = a{at} * a{at}" for at in range(40)]
    assert not rulec.extremes(rulec.parse("\n".join(lines)), "a40").decided


def test_bounded_inputs_that_overflow_a_step_are_found():
    text = "input n: integer in [0, 2000]\noutput y = 2 ^ n"
    assert [each.kind for each in rulec.check(rulec.parse(text)).findings] == ["range"]
