"""The outside cases of imports: each is read exactly, or refused where its case allows that."""

import csv
import io
import json
import math
from pathlib import Path

import pytest

import rulec

KINDS = ["dmn", "export_text", "pmml", "rpart", "sql", "table", "xgboost"]


def read_rows(text):
    return [row or [""] for row in csv.reader(io.StringIO(text))]


def same(found, wanted):
    try:
        return found == wanted or math.isclose(float(found), float(wanted), rel_tol=1e-6)
    except ValueError:
        return False


def run_case(folder, cli):
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    source, *options = case["import"]
    done = cli("import", folder / source, *options, "-o", "imported.rules")
    assert any(word.lower() in done.stderr.lower() for word in case.get("mentions", [""]))
    if done.returncode:
        assert (done.returncode, case["may_refuse"]) == (2, True), done.stderr
        return
    findings = rulec.check(rulec.load("imported.rules")).findings
    errors = sorted({each.kind for each in findings if each.severity == "error"})
    assert errors == case.get("errors", errors)
    header, *rows = read_rows((folder / "rows.csv").read_text(encoding="utf-8"))
    outputs, *expected = read_rows((folder / "expected.csv").read_text(encoding="utf-8"))
    for row, wanted in zip(rows, expected, strict=True):
        with Path("row.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, row])
        done = cli("predict", "imported.rules", "row.csv")
        if done.returncode == 1:
            assert set(wanted) == {"!"}, done.stderr
        else:
            found = dict(zip(*read_rows(done.stdout), strict=True))
            assert all(map(same, map(found.get, outputs), wanted)), (row, found)


@pytest.mark.parametrize("kind", KINDS)
def test_cases(kind, cases, cli, subtests):
    files = sorted((cases / "imports").glob(f"{kind}_*/case.json"))
    assert files
    for path in files:
        with subtests.test(path.parent.name):
            run_case(path.parent, cli)
