"""`simplify` as users meet it."""

import re
from decimal import Decimal

import numpy as np
import pytest

import rulec
from benchmarks.tables import chain_text, labels_text, partition, table_text
from rulec.spec.printer import is_stale
from rulec.verifier.simplify.simplifying import count_conditions


def simplified(text, form=None, proba=None):
    """The result's lines, with the padding that aligns arrows left out."""
    shown = str(rulec.simplify(rulec.parse(text), form, proba=proba))
    return [re.sub(r"(?<=\S)  +", " ", line) for line in shown.splitlines() if line]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(
            "if x <= 2 -> no\nelif x <= 8 -> yes\nelse -> no",
            ["if 2 < x <= 8 -> yes", "else -> no"],
            id="bounds join across branches",
        ),
        pytest.param(
            "if x > 2:\n  if x <= 8 -> yes\n  else -> no\nelse -> no",
            ["if 2 < x <= 8 -> yes", "else -> no"],
            id="bounds join across blocks",
        ),
        pytest.param(
            "if x > 0 -> a\nelif x > 5 -> b\nelif x <= 0 and y > 1 -> c\nelse -> d",
            ["if x > 0 -> a", "elif y > 1 -> c", "else -> d"],
            id="dead branch and needless condition",
        ),
        pytest.param(
            "if c = a -> 1\nelif c = b -> 2\nelif c = d -> 1\nelse -> 3",
            ["if c in {a, d} -> 1", "elif c = b -> 2", "else -> 3"],
            id="labels join",
        ),
        pytest.param(
            "if x > 9 and y > 1 -> a\nelif x > 5 -> a\nelif y > 0 -> b\nelse -> c",
            ["if x > 5 -> a", "elif y > 0 -> b", "else -> c"],
            id="a rule that a later one covers",
        ),
        pytest.param(
            "input n: integer\nif n < 18 -> no\nelif n < 65 -> yes\nelse -> no",
            ["input n: integer", "if 18 <= n < 65 -> yes", "else -> no"],
            id="the author's cuts are kept",
        ),
        pytest.param(
            "if x <= 1:\n  if y <= 2 -> a\n  else -> b\nelif y <= 2 -> a\nelse -> b",
            ["input x: real", "input y: real", "if y <= 2 -> a", "else -> b"],
            id="an inferred input that drops out is declared",
        ),
        pytest.param(
            "when x < 1 -> a\nwhen 1 <= x < 2 -> a\nwhen x > 3 -> b",
            ["when x < 2 -> a", "when x > 3 -> b"],
            id="a gap stays a gap",
        ),
    ],
)
def test_rewrites(text, expected):
    assert simplified(text) == expected


def test_the_three_forms():
    text = "if x <= 1:\n  if y <= 2 -> a\n  else -> b\nelif y <= 5 -> b\nelse -> c"
    assert simplified(text, "rules") == [
        "when x <= 1 and y <= 2 -> a",
        "when x <= 1 and y > 2 -> b",
        "when x > 1 and y <= 5 -> b",
        "when x > 1 and y > 5 -> c",
    ]
    assert simplified(text, "list") == [
        "if x <= 1 and y <= 2 -> a",
        "elif x > 1 and y > 5 -> c",
        "else -> b",
    ]
    flat = "\n".join(simplified(text, "rules"))
    assert count_conditions(rulec.simplify(rulec.parse(flat), "tree")) == 3


def test_a_list_ends_on_the_outcome_with_most_rows():
    text = "if x <= 1 -> a [n = 90]\nelif x <= 2 -> b [n = 5]\nelse -> c [n = 5]"
    assert simplified(text, "list")[-1] == "else -> a [n = 90]"


def test_a_spec_with_nothing_to_simplify_is_returned_as_it_is():
    spec = rulec.parse("if x<=1->a   # as typed\nelse->b")
    assert rulec.simplify(spec) is spec


def test_statistics_are_pooled():
    first, second = np.array([1.0, 3, 5]), np.array([-2.0, 8, 2, 4])
    leaves = [f"3 [n = {len(each)}, sd = {each.std():.6f}]" for each in (first, second)]
    text = "if x <= 1 -> {}\nelse -> {}".format(*leaves)
    (leaf,) = rulec.simplify(rulec.parse(text)).leaves.values()
    assert leaf.stats.n == 7
    assert float(leaf.stats.sd) == pytest.approx(np.append(first, second).std(), rel=1e-5)
    counted = "if x <= 1 -> a [counts = {a: 3, b: 1}]\nelse -> a [counts = {a: 2, c: 1}]"
    assert simplified(counted, proba=False)[-1] == "-> a [71% a, 14% b, 14% c of 7]"


def test_a_divided_leaf_loses_its_statistics_and_says_so(caplog):
    text = "if x > 1 and y > 1 -> a [n = 4]\nelse -> b as rest [n = 6]"
    leaves = rulec.simplify(rulec.parse(text), "rules").leaves.values()
    assert [(leaf.name, leaf.stats and leaf.stats.n) for leaf in leaves] == [
        (None, Decimal(4)),
        ("rest", None),
        ("rest_2", None),
    ]
    assert "refit" in caplog.text


def test_a_fixed_leaf_joins_only_with_its_like():
    text = "if x <= 1 -> a [fixed]\nelif x <= 2 -> a [fixed]\nelse -> a"
    assert simplified(text) == ["if x <= 2 -> a [fixed]", "else -> a"]


def test_comments_names_and_claims_are_kept():
    text = """\
# Underwriting.

# Applicant
input age: integer  # at entry

# The rules
if age < 18 -> no as young  # by law
elif age < 65 -> yes as standard
elif age < 80 -> refer as old
else -> refer as very_old

# From the manual
require age < 18 -> outcome = no  # always
"""
    expected = text.replace("elif age < 80 -> refer as old\n", "").replace("very", "old_or_very")
    assert simplified(text) == [re.sub("  +", " ", line) for line in expected.splitlines() if line]


def test_a_learned_spec_is_as_stale_as_it_was(examples):
    data = examples / "penguins.csv"
    spec = rulec.learn(data, "species", max_depth=4, prune="none")
    result = rulec.parse(str(rulec.simplify(spec)))
    assert len(result.leaves) < len(spec.leaves)
    assert not rulec.check(result).findings
    refitted = rulec.refit(result, data)
    assert [leaf.stats for leaf in refitted.leaves.values()] == [
        leaf.stats for leaf in result.leaves.values()
    ]
    edited = rulec.parse(str(spec).replace("206", "205"))
    assert is_stale(rulec.parse(str(rulec.simplify(edited))))


def test_blanks_stay_spelled_out():
    text = "input x: real or missing\nif x is missing -> a\nelif x > 5 -> b\nelse -> a"
    assert simplified(text)[1:] == ["if x <= 5 or missing -> a", "else -> b"]


def test_faults_that_would_change_are_refused():
    with pytest.raises(rulec.NoAnswerError, match="lines 1 and 2 both take x = 4"):
        simplified("when x <= 4 -> a\nwhen x >= 4 -> b")
    with pytest.raises(rulec.NoAnswerError, match=r"as a list: .* no branch takes x = 4"):
        simplified("when x < 4 -> a\nwhen x > 4 -> b", "list")
    with pytest.raises(rulec.OptionError, match="tree, rules or list"):
        simplified("-> 1", "table")


@pytest.mark.parametrize("form", [None, "tree", "rules", "list"])
def test_deep_and_long_specs(form):
    opening = "".join(f"{' ' * at}if x > {at}:\n" for at in range(1000))
    closing = "".join(f"{' ' * at}else -> {at // 500}\n" for at in reversed(range(1000)))
    deep = rulec.simplify(rulec.parse(f"{opening}{' ' * 1000}-> 2\n{closing}"), form)
    assert len(deep.leaves) == 3
    assert len(rulec.simplify(rulec.parse(labels_text(500)), form).leaves) == 3
    table = rulec.simplify(rulec.parse(table_text(partition(300, 4))), form)
    assert rulec.check(table).ok


def test_half_of_the_conditions_that_scikit_learn_prints():
    from sklearn.datasets import load_breast_cancer
    from sklearn.tree import DecisionTreeClassifier, export_text

    model = DecisionTreeClassifier(max_depth=5, random_state=0)
    model.fit(*load_breast_cancer(return_X_y=True))
    result = rulec.simplify(rulec.from_model(model, blanks=False))
    assert count_conditions(result) < len(re.findall("<=|>", export_text(model))) / 2


def test_the_command_writes_in_place_and_obeys_the_work_limit(cli, tmp_path):
    path = tmp_path / "a.rules"
    path.write_text("if x <= 1 -> a\nelif x <= 2 -> a\nelse -> b\n")
    assert cli("simplify", path, "--max-steps", 1, "-o", path).returncode == 3
    done = cli("simplify", path, "--as", "rules", "-o", path)
    assert path.read_text() == "when x <= 2 -> a\nwhen x > 2  -> b\n"
    assert "from 3 leaves and 2 conditions to 2 leaves and 2 conditions" in done.stderr


def test_a_gap_is_seen_past_a_branch_whose_sides_overlap():
    spec = rulec.parse(
        "when (a and b) or (a and c) -> 1\nwhen not a and b -> 2\n"
        "when not a and c and not b -> 2\nwhen a and not b and not c -> 2"
    )
    assert rulec.diff(spec, rulec.simplify(spec)).same
    with pytest.raises(rulec.NoAnswerError, match="a = false, b = false, c = false"):
        rulec.simplify(spec, "list")


def test_blanks_that_an_earlier_branch_takes_are_not_mentioned_again():
    assert simplified(
        "input x: real or missing\ninput y: real\nif x is missing and y > 0 -> a\n"
        "elif (x > 3 or missing) and y > 1 -> b\nelse -> c"
    )[3:] == ["elif x > 3 and y > 1 -> b", "else -> c"]


def test_a_list_mentions_blanks_only_in_the_rules_that_take_them(cases):
    grid = rulec.load(cases / "published" / "fannie_llpa_purchase.rules")
    branches = re.sub("(?m)^input .*", "", str(rulec.simplify(grid, "list")))
    mentions = re.findall(r"(.{8}) or (?:credit_score is )?missing", branches)
    assert set(mentions) == {"e <= 639"}


def test_a_needless_not_goes():
    assert simplified("if not (not (x > 3)) -> 1\nelse -> 2")[0] == "if x > 3 -> 1"
    assert simplified("if not (x <= 3) -> 1\nelse -> 2")[0] == "if x > 3 -> 1"


def test_a_list_is_turned_to_end_on_its_commonest_outcome():
    text = "if x < 1 -> a\nelif x < 2 -> b\nelif x < 3 -> a\nelse -> z"
    assert simplified(text, "list")[-1] == "else -> a"


def test_a_list_too_tangled_to_turn_keeps_its_else(caplog):
    rules = [f"{'el' * bool(at)}if a{at} and b{at} -> {at % 2}\n" for at in range(40)]
    assert simplified("".join(rules) + "else -> 2", "list")[-1] == "else -> 2"
    assert "the `else` stays" in caplog.text


def test_a_deep_tree_makes_a_list_no_longer_than_itself():
    depth = 120
    tests = [f"{' ' * at}if x{at} > 0:\n" for at in range(depth)]
    others = [f"{' ' * at}else -> {at % 2} [n = 1]\n" for at in reversed(range(depth))]
    spec = rulec.parse("".join([*tests, f"{' ' * depth}-> 7 [n = 1]\n", *others]))
    result = rulec.simplify(spec, "list")
    assert count_conditions(result) <= depth + 1
    assert sum(leaf.stats.n for leaf in result.leaves.values()) == depth + 1


@pytest.mark.parametrize("form", [None, "tree", "list"])
def test_a_long_chain_loses_its_dead_branch_and_gains_no_bands(form):
    chain = chain_text(100)
    result = simplified(chain.replace("else", "elif x <= 3 -> 77\nelse"), form)
    assert result == chain.splitlines()


@pytest.mark.parametrize("side", ["x{0} > 0", "x = {0} and y = {0}"])
def test_a_long_or_takes_work_in_proportion(side):
    sides = [side.format(at) for at in range(1_000)]
    spec = rulec.parse(f"if {' or '.join(sides)} or {sides[7]} and z -> a\nelse -> b")
    assert len(rulec.simplify(spec, max_steps=1_500_000).nodes[0].condition.parts) == 1_000


@pytest.mark.parametrize("form", [None, "rules"])
@pytest.mark.parametrize(
    "text",
    [
        "if x > 5:\n    when x < 3 -> a\nelif y > 0 and y > 1 -> b\nelse -> c",
        "when x > 5:\n    when x < 3 -> a\nwhen x <= 5 -> b",
        "if x > 5 -> b\nelse:\n    when x > 7 -> a\n    when x > 8 -> c",
    ],
)
def test_a_block_that_is_all_gap_stays_a_gap(text, form):
    spec = rulec.parse(text)
    short = rulec.parse(str(rulec.simplify(spec, form)))
    assert str(short) != text
    assert rulec.diff(spec, short).same
    assert "gap" in {each.kind for each in rulec.check(short).findings}


def test_blanks_that_else_is_declared_to_take_are_not_spelled_out():
    top = "input x: real\ninput y: real\nelse takes blanks and new labels\n"
    rules = "if x > 5:\n    if y > 3 -> a\n    elif y > 1 -> a\n    else -> b\nelse -> c"
    assert simplified(top + rules)[-4:] == [
        "if x > 5:",
        "    if y > 1 -> a",
        "    else -> b",
        "else -> c",
    ]
