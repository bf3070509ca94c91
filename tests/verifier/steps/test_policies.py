"""Whole policies: each gives just the errors that it is known to have, on little work."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import z3

import rulec
from benchmarks.policies import chain, forest, scorecard
from rulec.verifier.check.checking import check_blocks
from rulec.verifier.steps.methods.solver import Solver

OWN = sorted(Path(__file__).with_name("policies").glob("*.rules"))


def found(report):
    return sorted((each.kind, each.line) for each in report.findings)


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.setattr(Solver, "_solver", lambda *_: pytest.fail("the solver was asked"))


@pytest.mark.parametrize("path", OWN, ids=lambda path: path.stem)
def test_own_policies(path):
    lines = enumerate(path.read_text().split("\n"), 1)
    marked = [(kind[1], at) for at, line in lines if (kind := re.search(r"# false: (\w+)", line))]
    assert found(rulec.check(rulec.load(path), max_steps=10_000_000)) == sorted(marked)


def test_outside_policies(cases):
    for name, expected in json.loads((cases / "steps" / "expected.json").read_text()).items():
        report = rulec.check(rulec.load(cases / "steps" / name), max_steps=10_000_000)
        assert found(report) == sorted((it["kind"], it["line"]) for it in expected["errors"])


def test_a_lender_is_told_in_a_lender_s_words(cases):
    top_grade, _, no_rate = rulec.check(rulec.load(cases / "steps" / "lending.rules")).findings
    assert top_grade.message.endswith("score is at most 675, and never reaches 680")
    assert (no_rate.steps["decision"], no_rate.steps["rate"]) == ("refer", None)
    assert no_rate.as_json()["steps"]["reasons"] == []


def test_a_scorecard_and_a_forest_need_no_solver(no_solver):
    assert len(rulec.check(rulec.parse(scorecard(50))).proved) == 50
    assert not rulec.check(rulec.parse(forest(20, 5))).findings


def test_two_swapped_bands_are_found_among_fifty_tables():
    (finding,) = rulec.check(rulec.parse(scorecard(50, slips=1))).findings
    assert finding.other_witness == finding.witness | {"x0": finding.witness["x0"] + 1}
    assert "EDCBA".index(finding.other_steps["grade"]) < "EDCBA".index(finding.steps["grade"])


@pytest.mark.parametrize("make", [scorecard, chain])
def test_ten_times_the_steps_is_about_ten_times_the_work(make):
    small, large = (rulec.check(rulec.parse(make(size))) for size in (20, 200))
    assert small.ok and large.ok and large.steps < 15 * small.steps


def test_an_odd_score_of_even_points_is_ruled_out_by_its_sums(no_solver):
    lines = [f"input x{at}: boolean" for at in range(40)] + ["let score = sum of"]
    lines += [f"    if x{at} -> {2 * at + 4}" for at in range(40)]
    lines += ["output odd =", "    if score = 2 -> 1", "    else -> 0"]
    (finding,) = rulec.check(rulec.parse("\n".join(lines))).findings
    assert finding.message.endswith("no input has score = 2; score is at most 0 or at least 4")


def test_blocks_alone_show_only_what_holds_whatever_the_steps_come_to(no_solver):
    spec = rulec.parse(
        "input a: integer in [0, 9]\nlet half =\n    when a < 4 -> 0\n    when a > 4 -> 1\n"
        "output b =\n    when 2 * a < 7 -> half\n    when 2 * a > 7 -> 2\n"
        "    when half > 1 and half < 1 -> 3\nrequire b > 5\n"
    )
    assert [(it.kind, it.line) for it in check_blocks(spec)] == [("gap", 3), ("empty", 8)]


def test_a_claim_that_is_too_hard_is_undecided_and_the_next_is_still_judged():
    spec = rulec.parse(
        "".join(f"input {name}: integer in [1, 1_000_000]\n" for name in "abc")
        + "output d = a * a * a + b * b * b - c * c * c\nrequire d != 0\nrequire d > 0\n"
    )
    report = rulec.check(spec, max_steps=1_000_000)
    assert (found(report), report.exit_status) == ([("require", 6), ("undecided", 5)], 3)
    assert not report.proved and report.summary == "undecided, with 1 error so far"


def test_the_report_is_the_same_in_every_process():
    command = [sys.executable, "-m", "rulec", "check", str(OWN[-2])]
    runs = [subprocess.run(command, capture_output=True, env={"PYTHONHASHSEED": it}) for it in "12"]
    assert runs[0].stdout == runs[1].stdout != b""


def surprises(spec):
    """The lines on which Z3, given the exported obligations, finds something wrong."""
    context = z3.Context()
    said = z3.Z3_eval_smtlib2_string(context.ref(), rulec.export(spec, "smtlib"))
    answers = re.findall(r"line (\d+): .*, if (\w+)\n(\w+)", said)
    assert answers and "error" not in said
    return {int(line) for line, sound, answer in answers if sound != answer}


def test_any_solver_can_check_the_obligations(cases):
    for name in "cha2ds2vasc", "income_tax_mistyped", "news2":
        spec = rulec.load(cases / "steps" / f"{name}.rules")
        assert surprises(spec) == {each.line for each in rulec.check(spec).findings}


def test_obligations_hold_a_curve_only_where_it_is_compared_with_constants():
    text = "input x: real in [0, 1]\nlet p = logistic(x)\noutput y =\n    if {} -> 1\n    else -> 0"
    assert surprises(rulec.parse(text.format("p > 0.7 and x < 0.8"))) == {4}
    assert surprises(rulec.parse(text.format("p > 0.7 and x < 0.9"))) == set()
    with pytest.raises(rulec.FormatError, match="no exact `exp`"):
        surprises(rulec.parse(text.format("p > x")))


def test_what_is_learnt_of_one_input_is_not_taken_for_another():
    spec = rulec.parse(
        "input a: integer in [0, 9]\ninput b: integer in [0, 9]\n"
        "output y = 2 * max(3 * a - min(a, 5) + min(b, 5) - 2 * b, 0)\n"
        "monotone y increasing in a\nmonotone y increasing in b\n"
    )
    assert found(rulec.check(spec)) == [("monotone", 5)]


def test_grades_on_the_odds_of_a_fine_score_are_judged_on_the_score():
    lines = [f"input x{at}: boolean" for at in range(16)] + ["let score = sum of"]
    lines += [f"    if x{at} -> {2**at / 100}" for at in range(16)]
    lines += ["output pd: decimal(4) rounded = logistic((300 - score) / 90)", "output grade ="]
    lines += ["    if pd > 0.5 -> C", "    elif pd > 0.01895 and pd < 0.01905 -> B"]
    lines += ["    elif pd > 0.01 -> A", "    else -> AA"]
    report = rulec.check(rulec.parse("\n".join(lines)), max_steps=400_000)
    assert found(report) == [("unreachable", len(lines))]


def test_a_witness_is_one_that_a_person_would_choose():
    text = (
        "input amount: integer in [100, 10_000]\ninput price: integer in [100, 20_000]\n"
        "input costs: integer in [1, 500]\ninput x: real\n"
        "input sent: date in [2024-01-01, 2030-12-31]\ninput due: date\n"
        "output odd = 95 < 100 * amount / price <= 96 and x < -0.00001 and due >= sent\n"
        "output total = amount + costs\nrequire not odd\n"
    )
    (finding,) = rulec.check(rulec.parse(text)).findings
    row = finding.witness
    assert all(len(str(row[name]).rstrip("0")) <= 2 for name in ("amount", "price"))
    assert (row["costs"], row["x"]) == (100, -1)
    assert row["due"].year <= 2030
