"""The exported obligations, run in Z3, give the verdicts that `check` gives."""

import random
import re

import pytest
import z3

import rulec
from rulec.spec.model import ROOT
from tests.random_specs import OUTCOMES, random_condition, random_inputs, random_text

KINDS = {
    "no gap": "gap",
    "no overlap": "overlap",
    "the branch applies": "dead",
    "some input is assumed": "dead",
    "the example holds": "example",
    "the requirement holds": "require",
    "the outcome is monotone": "monotone",
}


def failed_in_z3(spec):
    context = z3.Context()
    said = z3.Z3_eval_smtlib2_string(context.ref(), rulec.export(spec, "smtlib")).splitlines()
    failed = set()
    for asked, answer in zip(said[::2], said[1::2], strict=True):
        line, what, sound = re.fullmatch(r"line (\d+): (.*), if (\w+)", asked).groups()
        assert answer in ("sat", "unsat")
        if answer != sound:
            failed.add((KINDS[what], int(line)))
    return failed


def assert_agree(text):
    spec = rulec.parse(text)
    found = {
        ("dead" if each.kind in ("empty", "unreachable") else each.kind, each.line)
        for each in rulec.check(spec).findings
        if each.severity == "error"
    }
    # `check` reports nothing beneath what is dead.
    is_void = any(("dead", each.span.line) in found for each in spec.assumptions)
    failed = failed_in_z3(spec)
    if is_void:
        assert ("dead", spec.assumptions[0].span.line) in failed
        return failed
    beneath = {
        ("dead", node.span.line)
        for node in spec.nodes
        if node.parent != ROOT and ("dead", spec.nodes[node.parent].span.line) in failed
    }
    assert failed - beneath == found
    return failed


@pytest.mark.parametrize("seed", range(60))
def test_random_specs_with_faults_and_claims(seed):
    rng = random.Random(seed)
    inputs = random_inputs(rng, 2)
    inputs["x0"] = rng.choice(["real", "integer or missing", "float32", "decimal(1) rounded"])
    claims = [
        f"require {random_condition(rng, inputs, 1)} -> outcome != {rng.choice(OUTCOMES)}",
        f"monotone outcome {rng.choice(['in', 'de'])}creasing in x0",
        f"example x0 = 1 -> {rng.choice(OUTCOMES)}",
    ]
    assert_agree(random_text(seed, sound=seed % 2, inputs=inputs, depth=2) + "\n".join(claims))


@pytest.mark.parametrize(
    ("type", "low", "high", "has_gap"),
    [
        ("integer", "4", "5", False),
        ("real", "4", "5", True),
        ("real", "0.1", "0.10000000000000002", False),
        ("float32", "1", "1.0000001", False),
        ("float32", "1", "1.0000002", True),
        ("decimal(1)", "24.9", "25", False),
        ("decimal(2)", "24.9", "25", True),
        ("date", "2028-02-28", "2028-03-01", True),
        ("date", "2027-02-28", "2027-03-01", False),
        ("integer or missing", "-5", "-4", True),
    ],
)
def test_inputs_have_their_true_types(type, low, high, has_gap):
    failed = assert_agree(f"input x: {type}\nwhen x <= {low} -> a\nwhen x >= {high} -> b")
    assert failed == ({("gap", 2)} if has_gap else set())


def test_names_and_labels_stay_text():
    text = """
        when `a|b) (exit` = "x\\\\|;" and `Łódź` -> "it's )"
        when `a|b) (exit` != "x\\\\|;" -> other
        require outcome != "it's )"
    """
    lines = [line.strip() for line in text.strip().splitlines()]
    assert assert_agree("\n".join(lines)) == {("gap", 1), ("require", 3)}
