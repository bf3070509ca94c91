import json
import subprocess
import sys
from pathlib import Path

import pytest

import rulec

MESSAGES = sorted(Path(__file__).with_name("messages").glob("*.rules"))
SOUND, GAPPED = (
    "if x < 1 -> a\nelse -> b\n",
    "input age: integer\n\nwhen age < 65 -> a\nwhen age > 65 -> b\n",
)


@pytest.mark.parametrize("case", MESSAGES, ids=lambda path: path.stem)
def test_whole_message(case):
    report = rulec.check(rulec.parse(case.read_text(), case.name))
    assert f"{report}\n" == case.with_suffix(".expected").read_text()


def test_a_sound_spec_gets_one_line(cli, tmp_path):
    (tmp_path / "a.rules").write_text(SOUND)
    done = cli("check", "a.rules")
    line = "a.rules: proved that every input gets exactly one answer (2 leaves, 1 split, depth 1)\n"
    assert (done.returncode, done.stdout, done.stderr) == (0, line, "")


def test_json_is_the_documented_shape(cli, tmp_path):
    (tmp_path / "bands.rules").write_text(GAPPED)
    done = cli("check", "bands.rules", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["ok"]) == (1, False)
    expected = {
        "kind": "gap",
        "severity": "error",
        "file": "bands.rules",
        "line": 3,
        "lines": [3, 4],
    }
    expected |= {
        "message": "no branch takes age = 65",
        "region": "age = 65",
        "witness": {"age": 65},
    }
    assert [{key: each[key] for key in expected} for each in result["findings"]] == [expected]


def test_a_folder_is_searched_and_one_bad_file_hides_no_other(cli, tmp_path):
    (tmp_path / "rules" / "old").mkdir(parents=True)
    (tmp_path / "rules" / "a.rules").write_text("when x && y -> a")
    (tmp_path / "rules" / "old" / "b.rules").write_text(GAPPED)
    done = cli("check", "absent.rules", "rules", "--json")
    assert done.returncode == 2
    assert [each["kind"] for each in json.loads(done.stdout)["findings"]] == ["syntax", "gap"]
    assert "cannot read absent.rules" in done.stderr


def test_github_annotations_keep_users_text_on_one_line(cli, tmp_path):
    (tmp_path / "a,b.rules").write_text('when kind != "5%\\n::stop" -> a\n')
    annotation, summary = cli("check", "a,b.rules", "--format", "github").stdout.splitlines()
    assert annotation.startswith("::error file=a%2Cb.rules,line=1,endLine=1,col=6,")
    assert 'no branch takes kind = "5%25' in annotation
    assert summary == "a,b.rules: 1 error"


def test_the_text_shows_a_few_findings_of_every_kind_and_counts_the_rest(cli, tmp_path):
    (tmp_path / "a.rules").write_text("when x < 1 -> a\n" * 10 + "when x > 2 and x < 2 -> b\n")
    text = cli("check", "a.rules").stdout
    assert text.count("error[") == 10
    assert "error[empty]" in text
    assert "37 more findings not shown (in all: 1 gap, 45 overlap and 1 empty)" in text
    assert cli("check", "a.rules", "--all").stdout.count("error[") == 47


def test_check_loads_no_heavy_library(examples):
    arguments = ["-X", "importtime", "-m", "rulec", "check", examples / "loans.rules"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sympy" in loaded
    assert not loaded & {"numba", "polars", "matplotlib", "rich"}
