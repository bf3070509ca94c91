import pickle
from pathlib import Path

import pytest

import rulec

PRINTED = "|--- größe <= 1.50\n|   |--- class: a\n|--- größe >  1.50\n|   |--- class: b\n"


def test_the_command_prints_a_spec_and_says_what_is_rounded(cli):
    Path("tree.txt").write_text(PRINTED, encoding="utf-8")
    done = cli("import", "tree.txt", "--target", "grade")
    assert done.returncode == 0
    assert done.stdout.startswith("# Imported from tree.txt.\n")
    assert rulec.parse(done.stdout).outputs[0].name == "grade"
    assert "may be rounded" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_content_is_recognised_however_it_was_saved(encoding, tmp_path):
    (tmp_path / "tree").write_bytes(PRINTED.replace("\n", "\r\n").encode(encoding))
    assert rulec.import_file(tmp_path / "tree").inputs[0].name == "größe"


def test_the_source_is_never_replaced(cli):
    Path("tree.txt").write_text(PRINTED, encoding="utf-8")
    assert cli("import", "tree.txt", "-o", "./tree.txt").returncode == 2
    assert Path("tree.txt").read_text(encoding="utf-8") == PRINTED


@pytest.mark.parametrize("name", ["model.pkl", "model.json"])
def test_pickles_are_refused(name, cli):
    Path(name).write_bytes(pickle.dumps([1]))
    done = cli("import", name)
    assert (done.returncode, "from_model" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.pmml"], "cannot read"),
        (["."], "cannot read"),
        (["empty"], "--from"),
        (["tree.txt", "--from", "onnx"], "no format onnx"),
        (["tree.txt", "--decision", "d"], "export_text has no option decision"),
    ],
)
def test_usage_errors(arguments, cause, cli):
    Path("empty").touch()
    Path("tree.txt").write_text(PRINTED, encoding="utf-8")
    done = cli("import", *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("content", [b"", bytes(range(256)), b"{" * 99_999, b"[" * 99_999], ids=len)
@pytest.mark.parametrize(
    "format", ["pmml", "dmn", "xgboost", "lightgbm", "export_text", "rpart", "spark"]
)
def test_nonsense_is_refused_in_every_format(format, content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(rulec.RulecError, match="file"):
        rulec.import_file(tmp_path / "file", format)


def test_data_gives_the_leaves_statistics_and_leaves_their_outcomes(cli):
    Path("tree.txt").write_text(PRINTED, encoding="utf-8")
    Path("rows.csv").write_text("größe;y\n1;b\n1;b\n1;a\n1;?\n", encoding="utf-8")
    arguments = ["import", "tree.txt", "--data", "rows.csv", "--missing", "?"]
    first, second = rulec.parse(cli(*arguments, "--target", "y").stdout).leaves.values()
    assert (first.values, dict(first.stats.counts), second.stats.n) == (("a",), {"a": 1, "b": 2}, 0)
    assert [x.stats.n for x in rulec.parse(cli(*arguments).stdout).leaves.values()] == [4, 0]
    assert cli(*arguments, "-o", "rows.csv").returncode == 2


def test_observed_values_may_stand_beside_the_data(tmp_path):
    (tmp_path / "tree").write_text("1) root 4 9 2\n 2) x< 1 2 0 1 *\n 3) x>=1 2 0 4 *\n")
    spec = rulec.import_file(tmp_path / "tree", data={"x": [0, 0, 5]}, target=[2, 8, 3])
    found = [(leaf.values[0], leaf.stats.n, leaf.stats.sd) for leaf in spec.leaves.values()]
    assert found == [(1, 2, 3), (4, 1, 0)]
