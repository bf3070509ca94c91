"""`predict` says how many rows went to `else` for a blank or a new label."""

import numpy as np
import pytest

import rulec

SPEC = """
input income: real
input city: {Oslo, Bergen}
input age: real or missing
input debt: real
else takes blanks and new labels

if income <= 100 -> 1
elif city = Oslo:
    if debt > 5 -> 2
    elif debt is missing -> 3
    else -> 4
elif age > 30 -> 5
else -> 6
"""
ROWS = [
    (50, "Paris", None, None),  # neither is ever tested
    (None, "Oslo", 1, 1),
    (200, "Paris", 1, 1),
    (200, " oslo", 1, None),  # a near miss, and a blank with a branch of its own
    (200, "Bergen", None, 1),  # declared `or missing`
    (None, "NA", 1, 1),
]
SAID = "3 of 6 rows went to `else` for a blank or a new label in city or income"


@pytest.mark.parametrize("partial", [False, True])
def test_the_function_reports(caplog, partial):
    rows = [dict(zip(("income", "city", "age", "debt"), row, strict=True)) for row in ROWS]
    assert rulec.predict(rulec.parse(SPEC), rows, partial=partial).tolist() == [1, 4, 6, 3, 6, 6]
    assert caplog.messages == [SAID]


def test_the_command_reports(cli, tmp_path):
    (tmp_path / "a.rules").write_text(SPEC)
    lines = [",".join(str(cell or "") for cell in row) for row in ROWS]
    (tmp_path / "a.csv").write_text("\n".join(["income,city,age,debt", *lines]))
    done = cli("predict", "a.rules", "a.csv")
    assert (done.returncode, done.stderr.strip()) == (0, SAID)


@pytest.mark.parametrize("order", "CF")
def test_a_long_wide_matrix(caplog, order):
    lines = [f"input x{at}: real" for at in range(70)] + ["else takes blanks and new labels"]
    lines += [f"{'el' * (at > 0)}if x{at} > 0.98 -> {at}" for at in range(70)]
    spec, rng = rulec.parse("\n".join([*lines, "else -> 70"])), np.random.default_rng(0)
    matrix = np.asarray(rng.random((40_000, 70)), order=order)
    rulec.predict(spec, matrix)
    assert not caplog.messages
    matrix[::7, 3] = matrix[::5, 66] = np.nan
    leaves = rulec.predict(spec, matrix)
    fallen = (np.isnan(matrix) & (np.arange(70) < leaves[:, None])).any(axis=1).sum()
    assert caplog.messages[0].startswith(f"{fallen:,} of 40,000 rows")
    assert caplog.messages[0].endswith("in x3 or x66")
