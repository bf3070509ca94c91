import pytest

import rulec
from rulec.spec.printer import is_stale

DATA = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 3, 10, 10, 7, 7]}


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("species", {"weights": "year"}),
        ("year", {"task": "classification"}),
        ("body_mass_g", {"loss": "absolute", "digits": 3}),
        ("body_mass_g", {"exposure": "year"}),
    ],
)
def test_the_training_data_changes_nothing(examples, target, options):
    data = examples / "penguins.csv"
    spec = rulec.learn(data, target, max_depth=3, prune="none", **options)
    assert str(rulec.refit(spec, data)) == str(spec)


def test_only_leaves_change(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,1\n2,3\n3,10\n5,7\n")
    (tmp_path / "a.rules").write_bytes(
        "# größe\r\n\r\nif x<=2   ->   0 as low  # é\r\nelif x<=4 -> 5 [fixed]\r\n"
        "elif x>9 -> 8\r\nelse:\r\n  -> 1\r\nrequire x < 1 -> outcome = 0\r\n".encode()
    )
    done = cli("refit", "a.rules", "a.csv", "--target", "y", "-o", "a.rules")
    lines = (tmp_path / "a.rules").read_bytes().decode().split("\r\n")
    assert lines.pop(2).startswith("learned target = y, splits = ")
    assert lines[:8] == [
        *("# größe", "", ""),
        "if x<=2   ->   2 as low [n = 2, sd = 1]  # é",
        "elif x<=4 -> 5 [fixed]",
        "elif x>9 -> 8 [n = 0]",
        *("else:", "  -> 7 [n = 1, sd = 0]"),
    ]
    assert "no rows reached R3" in done.stderr
    assert "a claim no longer holds" in done.stderr


def test_moved_cuts_are_stale_until_refitted():
    text = str(rulec.learn(DATA, "y", min_leaf=2, max_depth=1, prune="none"))
    edited = rulec.parse(text.replace("x <= 2", "x <= 4"))
    refitted = rulec.refit(edited, DATA)
    assert (is_stale(edited), is_stale(refitted)) == (True, False)
    assert rulec.predict(refitted, {"x": [1, 6]}).tolist() == [6, 7]


def test_canonical_layout_stays_canonical():
    text = rulec.format_text("input x: real\nif x <= 2 -> 0 # one\nelse -> 0 # two\n")
    refitted = str(rulec.refit(rulec.parse(text), DATA, "y"))
    assert rulec.format_text(refitted) == refitted


def test_other_outputs_stay():
    spec = rulec.parse("if x <= 2 -> band = a, y = 0\nelse -> band = b, y = 0")
    found = rulec.predict(rulec.refit(spec, DATA, "y"), {"x": [1, 6]})
    assert (found["band"].tolist(), found["y"].tolist()) == (["a", "b"], [2, 8.5])


def test_placeholders_become_numbers():
    refitted = rulec.refit(rulec.parse("if x <= 2 -> R1\nelse -> R2"), DATA, "y")
    assert rulec.predict(refitted, {"x": [1]}).tolist() == [2]
    with pytest.raises(rulec.DataError, match="would keep a label"):
        rulec.refit(rulec.parse("if x <= 9 -> R1\nelse -> R2"), DATA, "y")


def test_an_outcome_outside_its_type_is_refused():
    spec = rulec.parse("output y: real in [0, 5]\nif x <= 2 -> 0\nelse -> 0")
    with pytest.raises(rulec.DataError, match="out of range"):
        rulec.refit(spec, DATA, "y")
    claimed = rulec.parse("if x <= 2 -> a\nelse -> b\nrequire x < 0 -> outcome = a")
    with pytest.raises(rulec.DataError, match="line 5 would not read"):
        rulec.refit(claimed, DATA, "y")


def test_a_target_given_as_values_keeps_its_recorded_name():
    spec = rulec.learn(DATA, "y", min_leaf=2, prune="none")
    assert str(rulec.refit(spec, DATA, DATA["y"])) == str(spec)


def test_the_result_never_replaces_the_data(cli, tmp_path):
    (tmp_path / "a.csv").write_text("y\n1\n")
    (tmp_path / "a.rules").write_text("-> 2")
    assert cli("refit", "a.rules", "a.csv", "--target", "y", "-o", "a.csv").returncode == 2
    assert (tmp_path / "a.csv").read_text() == "y\n1\n"


def test_an_event_gives_probabilities_and_is_recorded_with_its_target():
    data = DATA | {"loan": ["bad", "good", "good", "good", None, "bad"]}
    spec = rulec.refit(rulec.parse("if x <= 4 -> R1\nelse -> R2"), data, "loan", event="bad")
    assert rulec.predict(spec, {"x": [1, 5]}).tolist() == [0.25, 1]
    assert str(rulec.refit(spec, data)) == str(spec)
    assert rulec.evaluate(spec, data).error_rate == pytest.approx(0.2)
    assert "event" not in str(rulec.refit(spec, data, "y"))


def test_placeholders_become_booleans():
    spec = rulec.refit(rulec.parse("if x <= 2 -> R1\nelse -> R2"), DATA, [True] * 2 + [False] * 4)
    assert rulec.predict(spec, {"x": [1, 5]}).tolist() == [True, False]
