import json

import pytest

import rulec
from benchmarks.policies import scorecard
from rulec.verifier.changes import NoAnswer

OLD = """\
input age: integer in [17, 100]
input region: {north, south}
let base = 300
let factor =
    if age < 25 -> 2
    else -> 1
output premium: decimal(2) rounded = base * factor
output codes = list of
    if age < 21 -> young
    if region = north -> far
"""


def diff(*edits, **options):
    new = OLD
    for before, after in edits:
        assert before in new
        new = new.replace(before, after)
    return rulec.diff(rulec.parse(OLD), rulec.parse(new), **options)


def test_a_rewrite_is_the_same():
    found = diff(
        ("factor", "loading"),
        ("base * loading", "loading * base / 3 * 3"),
        ("if age < 21 -> young", "if age < 19 -> young\n    if 19 <= age <= 20 -> young"),
    )
    assert found.same and str(found) == "same outcome for every input"


def test_the_edited_step_is_named_and_not_those_after_it():
    found = diff(("age < 25 -> 2", "age < 30 -> 1.9"))
    (change,) = found.changes
    assert (change.step, change.old["premium"] != change.new["premium"]) == ("factor", True)
    rise, fall = found.moves["premium"]
    assert (rise.value, fall.value) == (270, -30) and 25 <= rise.witness["age"] < 30


def test_each_edit_is_shown_alone_if_it_can_be():
    base, factor = diff(("300", "310"), ("-> 2", "-> 3")).changes
    assert (base.together_with, base.witness["age"] >= 25) == ((), True)
    assert (factor.step, factor.together_with) == ("factor", ("base",))


def test_the_order_of_a_list_matters():
    young, far = "    if age < 21 -> young\n", "    if region = north -> far\n"
    (change,) = diff((young + far, far + young)).changes
    assert (change.old["codes"], change.new["codes"]) == (("young", "far"), ("far", "young"))


@pytest.mark.parametrize(
    ("edit", "step", "old", "new"),
    [
        (("[17, 100]", "[18, 100]"), "age", None, NoAnswer.TYPE),
        (("south}", "south, west}"), "region", NoAnswer.TYPE, None),
        (("age: integer", "age: real"), "age", NoAnswer.TYPE, None),
        (("let base", "assume age < 90\nlet base"), "", None, NoAnswer.ASSUME),
        (("else -> 1", "elif age > 25 -> 1"), "factor", None, NoAnswer.GAP),
        (("rounded =", "rounded in [0, 500] ="), "premium", None, NoAnswer.RANGE),
    ],
)
def test_inputs_that_only_one_spec_answers(edit, step, old, new):
    (change,) = diff(edit).changes
    refusals = [it if isinstance(it, NoAnswer) else None for it in (change.old, change.new)]
    assert (change.step, *refusals) == (step, old, new)


def test_an_output_that_only_one_spec_has():
    found = diff(("let factor", "output factor"))
    assert [each.step for each in found.changes] == ["factor"] and "outputs differ" in str(found)


def test_tolerance():
    assert diff(("300", "300.01"), tolerance=0.02).same
    assert not diff(("300", "300.01"), tolerance=0.019).same


def test_a_plain_tree_against_the_same_in_steps():
    tree = rulec.parse("if x <= 2 -> a\nelse -> b")
    steps = "input x: real\nlet twice = 2 * x\noutput y =\n    if twice {} 4 -> a\n    else -> b"
    assert rulec.diff(tree, rulec.parse(steps.format("<="))).same
    (change,) = rulec.diff(tree, rulec.parse(steps.format("<"))).changes
    assert (change.witness, change.old, change.new) == ({"x": 2}, {"outcome": "a"}, {"y": "b"})


def test_what_is_the_same_in_a_large_scorecard_cancels(cli, tmp_path):
    (tmp_path / "old.rules").write_text(scorecard(50))
    (tmp_path / "new.rules").write_text(scorecard(50, slips=1))
    done = cli("diff", "old.rules", "new.rules", "--json", "--max-steps", 2_000_000)
    found = json.loads(done.stdout)
    rise, fall = found["moves"]["score"].values()
    assert (done.returncode, [each["step"] for each in found["changes"]]) == (1, ["points0"])
    assert rise["decided"] and rise["value"] == -fall["value"] > 0
