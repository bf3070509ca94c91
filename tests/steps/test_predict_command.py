import json

import numpy as np
import polars as pl
import pytest

import rulec

POLICY = """input n: integer
input price: decimal(2) or missing
input code: category
let unit = price / n
output notes: {dear, big} = list of
    if unit > 10 -> dear
    if n > 100   -> big
output total: decimal(2) or missing = n * price
output lane =
    when code = ab and n < 50 -> fast
    when code != ab           -> slow
"""
ROWS = "n,price,code\n3,115,ab\n200,,x\n101,2000.5,y\n"


@pytest.fixture
def predict(cli, tmp_path):
    def run(rows, *options):
        (tmp_path / "p.rules").write_text(POLICY)
        (tmp_path / "rows.csv").write_text(rows)
        return cli("predict", "p.rules", "rows.csv", *options)

    return run


def test_csv_has_every_output_and_on_request_the_lets(predict):
    assert predict(ROWS).stdout.splitlines() == [
        "n,price,code,notes,total,lane",
        "3,115,ab,dear,345.00,fast",
        "200,,x,big,,slow",
        "101,2000.5,y,dear;big,202050.50,slow",
    ]
    assert predict(ROWS, "--steps").stdout.splitlines()[1].startswith("3,115,ab,38.3333333333")


def test_a_list_stays_a_list(predict, tmp_path):
    lists = [["dear"], ["big"], ["dear", "big"]]
    assert predict(ROWS, "-o", "out.parquet").returncode == 0
    assert pl.read_parquet(tmp_path / "out.parquet")["notes"].to_list() == lists
    assert predict(ROWS, "-o", "out.jsonl").returncode == 0
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["notes"] for line in lines] == lists


def test_cents_past_the_digits_of_a_float(predict):
    whole, cents = divmod(123456789 * 987654321051, 100)
    assert f",{whole}.{cents}," in predict("n,price,code\n123456789,9876543210.51,x\n").stdout


def test_each_refusal_names_its_step(predict):
    done = predict("n,price,code\n0,5,x\n60,1,ab\n1.5,1,x\n3,1,AB\n1,1,x\n", "--keep-going")
    assert done.returncode == 1
    assert pl.read_csv(done.stdout.encode())["reason"].to_list() == [
        "price = 5 and n = 0: unit divides by zero at line 4 of the spec",
        "code = ab and n = 60: in lane, no branch takes this in the block at line 10 of the spec",
        "n = 1.5 is not a whole number",
        'code = "AB" could be a label of its own or "ab"; '
        "say which with --labels exact or --labels loose",
        None,
    ]


def test_shares_come_from_steps_or_counts_or_else_are_sure():
    head = "input x: real\nlet z = x * 2\n"
    rows = np.array([[0.125], [-1.0]])
    label = "output y: {no, yes} =\n    if z > 0 -> yes {}\n    else -> no\n"
    stepped = rulec.parse(head + "output p_yes = max(z, 0)\n" + label.replace("{}", ""))
    assert rulec.predict_proba(stepped, rows).tolist() == [[0.75, 0.25], [1, 0]]
    counted = rulec.parse(head + label.replace("{}", "[60% yes of 10]"))
    assert rulec.predict_proba(counted, rows).tolist() == [[0.4, 0.6], [1, 0]]
    sure = rulec.parse(head + label.replace("{}", ""))
    assert rulec.predict_proba(sure, rows).tolist() == [[0, 1], [1, 0]]
    assert rulec.predict(sure, rows).tolist() == ["yes", "no"]
    assert rulec.predict(sure, rows, steps=True)["z"].tolist() == [0.25, -2]
