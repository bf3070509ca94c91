"""`diff` as users meet it."""

import json
from datetime import date

import pytest

import rulec
from benchmarks.tables import chain_text, partition, table_text, tree_text
from rulec.verifier.changes import NoAnswer

TREE = "if x <= 4 -> low\nelif y <= 10 -> middle\nelse -> high\n"


def diff(old, new, **options):
    return rulec.diff(rulec.parse(old), rulec.parse(new), **options)


def changes(old, new, **options):
    return [(each.region, each.old, each.new) for each in diff(old, new, **options).changes]


def test_spelling_names_and_statistics_are_not_changes():
    flat = """
when y > 10 and x > 4 -> high as top [n = 3]
when not (x > 4) -> low
when x > 4 and y <= 10 -> middle
"""
    assert diff(TREE, flat).same


def test_a_moved_cut_gives_regions_lines_and_witnesses():
    old, new = rulec.parse(TREE), rulec.parse("# moved\n" + TREE.replace("4", "5"))
    found = rulec.diff(old, new)
    assert [(c.region, c.old, c.new, c.old_lines, c.new_lines) for c in found.changes] == [
        ("4 < x <= 5 and y <= 10", "middle", "low", (2,), (2,)),
        ("4 < x <= 5 and y > 10", "high", "low", (3,), (2,)),
    ]
    assert found.extent == "4 < x <= 5"
    for change in found.changes:
        row = {name: [value] for name, value in change.witness.items()}
        assert (rulec.predict(old, row)[0], rulec.predict(new, row)[0]) == (change.old, change.new)


def test_pieces_with_one_pair_of_outcomes_are_merged():
    (change,) = diff("if x <= 1 -> a\nelif x <= 2 -> a\nelse -> b", "-> b").changes
    assert (change.region, change.old_lines) == ("x <= 2", (1, 2))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("real", "real or missing", ("x is missing", NoAnswer.TYPE, 2)),
        ("integer in [0, 9]", "integer in [0, 7]", ("x >= 8", 2, NoAnswer.TYPE)),
        ("real", "integer rounded", ("4 < x < 4.5", 2, 1)),
        # Float noise beside a whole number is not rounded away from it.
        ("integer rounded down", "integer rounded up", ("4.000000001 < x < 4.999999999", 1, 2)),
        ("real\nassume x >= 0", "real", ("x < 0", NoAnswer.ASSUME, 1)),
    ],
)
def test_types_and_assumptions_count(old, new, expected):
    specs = (f"input x: {each}\nif x <= 4 -> 1\nelse -> 2" for each in (old, new))
    assert changes(*specs) == [expected]


def test_values_off_a_grid_are_a_change_of_their_own():
    specs = [f"input x: {each}\nif x <= 4 -> 1\nelse -> 2" for each in ("real", "integer")]
    (change,) = diff(*specs).changes
    assert change.witness["x"] % 1 and change.new is NoAnswer.TYPE and change.new_lines == (1,)
    assert "not integer" in change.note


def test_an_open_category_answers_labels_that_a_closed_set_does_not():
    specs = (f"input c: {each}\nif c = a -> 1\nelse -> 2" for each in ("{a, b}", "category"))
    assert changes(*specs) == [("c not in {a, b}", NoAnswer.TYPE, 2)]


def test_gaps_and_overlaps_are_not_a_missing_outcome():
    whole = "when x < 4 -> 1\nwhen x = 4 -> missing\nwhen x > 4 -> 2"
    assert changes(whole, "when x < 4 -> 1\nwhen x > 4 -> 2") == [("x = 4", None, NoAnswer.GAP)]
    overlapping = "when x <= 4 -> 1\nwhen x >= 4 -> 2"
    assert changes(whole, overlapping) == [("x = 4", None, NoAnswer.OVERLAP)]


def test_outcomes_of_different_types_differ():
    assert changes("-> 1", "-> true") == [("true", 1, True)]
    assert not diff("-> 1", '-> "1"').same
    assert diff("-> 1.50", "-> 1.5").same
    assert changes("-> 2024-01-01", "-> 1") == [("true", date(2024, 1, 1), 1)]


def test_several_outputs_are_matched_by_name():
    assert diff("-> a = 1, b = x", "-> b = x, a = 1").same
    assert changes("-> a = 1, b = x", "-> a = 2, b = x") == [
        ("true", {"a": 1, "b": "x"}, {"a": 2, "b": "x"})
    ]
    assert "outputs differ" in str(diff("-> a = 1, b = x", "-> a = 1, c = x"))


def test_tolerance_is_exact_and_inclusive():
    old, new = "if x <= 1 -> 0.3\nelse -> 5", "if x <= 1 -> 0.4\nelse -> 5.2"
    assert changes(old, new, tolerance=0.1) == [("x > 1", 5, 5.2)]
    assert diff(old, new, tolerance=0.2).same
    with pytest.raises(rulec.OptionError):
        diff(old, new, tolerance=float("nan"))


def test_class_shares_count_only_with_proba():
    old, new = "-> a [counts = {a: 3, b: 1}]", "-> a [counts = {a: 4, b: 1}]"
    assert diff(old, new).same
    (change,) = diff(old, new, proba=True).changes
    assert (change.old_shares, change.new_shares) == ({"a": 0.75, "b": 0.25}, {"a": 0.8, "b": 0.2})
    assert diff(old, new, proba=True, tolerance=0.05).same
    assert diff(old, "-> a [counts = {b: 2, a: 6}]", proba=True).same


def test_an_input_with_incomparable_types_is_refused():
    with pytest.raises(rulec.OptionError, match="x is real in the old one and category in the new"):
        diff("if x <= 1 -> 1\nelse -> 2", "if x = a -> 1\nelse -> 2")


def test_a_first_match_list_is_not_multiplied_out():
    rules = [f"{'elif' if at else 'if'} a{at} and b{at} -> {at}\n" for at in range(60)]
    old = "".join(rules) + "else -> 99"
    (change,) = diff(old, old.replace("-> 40", "-> 0"), max_steps=100_000).changes
    assert (change.old, change.new, change.old_lines) == (40, 0, (41,))


@pytest.mark.parametrize(
    "text",
    [tree_text(2000), table_text(partition(2000, 5)), chain_text(2000)],
    ids=["tree", "table", "chain"],
)
def test_a_local_edit_takes_little_work(text):
    at = text.index("-> ", len(text) // 2)
    (change,) = diff(text, f"{text[:at]}-> 7{text[at + 3 :]}", max_steps=60_000).changes
    assert change.old_lines == (text.count("\n", 0, at) + 1,)


def test_the_command_reports_and_sets_its_status(cli, tmp_path):
    (tmp_path / "old.rules").write_text(TREE)
    (tmp_path / "new.rules").write_text(TREE.replace("10", "12"))
    done = cli("diff", "old.rules", "new.rules")
    assert (done.returncode, done.stdout) == (
        1,
        "where x > 4 and 10 < y <= 12\n"
        "  old:  high     old.rules, line 3\n"
        "  new:  middle   new.rules, line 2\n"
        "  e.g.  x = 5, y = 12\n\n"
        "1 change\n",
    )
    assert cli("diff", "old.rules", "old.rules").returncode == 0
    undecided = cli("diff", "old.rules", "new.rules", "--max-steps", 1)
    assert (undecided.returncode, undecided.stdout) == (3, "")
    assert cli("diff", "old.rules", "new.rules", "--target", "y").returncode == 2


def test_the_command_counts_the_rows_in_each_change(cli, tmp_path):
    (tmp_path / "old.rules").write_text(TREE)
    (tmp_path / "new.rules").write_text(TREE.replace("4", "5"))
    (tmp_path / "rows.csv").write_text("x,y,bad\n4.5,1,0\n5,11,1\n5,12,0\n9,1,1\n")
    done = cli("diff", "old.rules", "new.rules", "--data", "rows.csv", "--target", "bad", "--json")
    shown = json.loads(done.stdout)
    assert [(each["old"], each["rows"]) for each in shown["changes"]] == [
        ("middle", 1),
        ("high", 2),
    ]
    assert not shown["same"] and shown["swap_sets"]


def test_a_flag_is_no_tolerance():
    with pytest.raises(rulec.RulecError, match="tolerance must be a number"):
        rulec.diff(rulec.parse("-> 1"), rulec.parse("-> 2"), tolerance=True)


def test_shares_are_shown_only_where_a_leaf_has_counts():
    (change,) = rulec.diff(rulec.parse("-> 1"), rulec.parse("-> 1.5"), proba=True).changes
    assert change.old_shares is change.new_shares is None


def test_a_category_that_reads_its_cells_differently_is_noted():
    rules = "\nif c = north -> 1\nelse -> 2"
    old, new = (rulec.parse(f"input c: {type}{rules}") for type in ("category", "category(exact)"))
    assert "c is declared differently" in str(rulec.diff(old, new))
    assert not rulec.diff(old, old).notes
