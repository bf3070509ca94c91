"""`rulec predict`, from file to file."""

import gzip
import os
import signal
import subprocess
import sys
import time
from datetime import date

import openpyxl
import polars as pl
import pytest

import rulec

SPEC = """\
input age: integer in [18, 100]
input bmi: real or missing
input region: {north, south}
output decision: {accept, refer, "=1+1"}
output loading: real or missing

when age < 65:
    if bmi <= 30 or region = south -> decision = accept, loading = 1.50 as standard
    else -> decision = refer, loading = missing
when age > 65 -> decision = "=1+1", loading = 2
"""
DATA = 'id,age,bmi,region\n007,40,22.50,North\n"a,b",30,NA, north\n9,70,,south\n'
SCORED = """\
id,age,bmi,region,decision,loading,leaf
007,40,22.50,North,accept,1.50,standard
"a,b",30,NA, north,refer,,R2
9,70,,south,=1+1,2,R3
"""
FAULTY = DATA + "1,65,20,north\n\n2,17,20,north\n3,40,heavy,north\n4,40,20,west\n5,,20,north\n"
COMMAND = [sys.executable, "-m", "rulec", "predict", "cover.rules"]


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """Compile the scorer first, so that its notice is in no test's messages."""
    rulec.assign(rulec.parse(SPEC), {"age": [40] * 60_000, "bmi": 20.0, "region": "north"})


@pytest.fixture
def predict(cli, saved):
    saved(SPEC, "cover.rules")
    return lambda data, *options: cli("predict", "cover.rules", saved(data).name, *options)


@pytest.mark.parametrize("size", [8, 2**20])
def test_cells_pass_unchanged_and_numbers_print_as_in_the_spec(predict, batch_size, size):
    batch_size(size)
    done = predict(DATA)
    assert (done.returncode, done.stdout, done.stderr) == (0, SCORED, "")


def test_a_header_alone_gives_a_header(predict):
    assert predict("id,age,bmi,region\n").stdout == SCORED.splitlines(keepends=True)[0]


def test_the_output_may_be_the_input_and_taken_names_get_a_suffix(predict, tmp_path):
    assert predict(SCORED, "-o", "data.csv").returncode == 0
    lines = (tmp_path / "data.csv").read_text().splitlines()
    assert lines[0].endswith(",leaf,decision_predicted,loading_predicted,leaf_predicted")
    assert lines[3] == "9,70,,south,=1+1,2,R3,=1+1,2,R3"


@pytest.mark.parametrize("size", [8, 2**20])
def test_rows_without_an_answer_leave_no_output(predict, tmp_path, batch_size, size):
    batch_size(size)
    done = predict(FAULTY)
    assert (done.returncode, done.stdout) == (1, "")
    for part in ("5 of 8 rows", "line 5", "age = 65", "line 7", "age = 17", "heavy"):
        assert part in done.stderr
    (tmp_path / "out.csv").write_text("precious")
    assert predict(FAULTY, "-o", "out.csv").returncode == 1
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["cover.rules", "data.csv", "out.csv"]


def test_keep_going_gives_each_refused_row_a_reason(predict):
    done = predict(FAULTY, "--keep-going")
    rows = pl.read_csv(done.stdout.encode(), infer_schema=False)
    assert done.returncode == 1
    assert rows["leaf"].to_list() == ["standard", "R2", "R3"] + [None] * 5
    assert rows["decision"].null_count() == 5 and rows["reason"][:3].null_count() == 3
    for reason, cause in zip(rows["reason"][3:], ["65", "17", "heavy", "west", "age"], strict=True):
        assert cause in reason


def test_partial_answers_a_blank_that_cannot_matter(predict):
    data = "age,bmi,region\n70,20,\n"
    assert predict(data).returncode == 1
    assert predict(data, "--partial").stdout.endswith("70,20,,=1+1,2,R3\n")


def test_proba_adds_the_class_shares(cli, saved):
    saved("if x < 1 -> no [counts = {no: 3, yes: 1}]\nelse -> yes [counts = {yes: 2}]", "a.rules")
    done = cli("predict", "a.rules", saved("x\n0\n5\n"), "--proba")
    assert done.stdout == "x,outcome,p_no,p_yes,leaf\n0,no,0.75,0.25,R1\n5,yes,0.0,1.0,R2\n"


@pytest.mark.parametrize("size", [64, 2**20])
def test_evidence_in_the_last_row_settles_the_first(cli, saved, batch_size, size):
    batch_size(size)
    saved("if x > 1000 and day > 2025-04-01 -> late\nelse -> early\n", "a.rules")
    data = saved("x;day\n1.234;03/04/2025\n" + "7;01/01/2025\n" * 1100 + "2,5;13/04/2025\n")
    assert cli("predict", "a.rules", data).stdout.splitlines()[1] == "1.234,03/04/2025,late,R1"


def test_the_extension_chooses_the_format(predict, tmp_path, batch_size):
    batch_size(32)
    for name in ("out.parquet", "out.xlsx", "out.tsv.gz", "out.jsonl"):
        assert predict(DATA, "-o", name).returncode == 0
    first = ("007", "40", "22.50", "North", "accept", 1.5, "standard")
    for frame in (pl.read_parquet("out.parquet"), pl.read_ndjson("out.jsonl")):
        assert (frame.row(0), frame.height) == (first, 3)
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[2]] == ["007", 40, 22.5, *first[3:]]
    assert (sheet["E4"].value, sheet["E4"].data_type) == ("=1+1", "s")
    assert b"\na,b\t30\t" in gzip.decompress((tmp_path / "out.tsv.gz").read_bytes())
    assert predict(DATA, "-o", "out.xls").returncode == 2


def test_parquet_keeps_its_types(cli, saved):
    frame = pl.DataFrame({"x": [0.1, 0.2], "tags": [[1], []]}, {"x": pl.Float32, "tags": None})
    frame.write_parquet("in.parquet")
    saved("if x <= 0.1 -> 2025-01-31\nelse -> missing\n", "a.rules")
    assert cli("predict", "a.rules", "in.parquet", "-o", "out.parquet").returncode == 0
    scored = pl.read_parquet("out.parquet")
    assert scored.drop("outcome", "leaf").equals(frame)
    assert scored["outcome"].to_list() == [date(2025, 1, 31), None]
    assert "\n0.1,[1],2025-01-31,R1\n" in cli("predict", "a.rules", "in.parquet").stdout


def test_a_sheets_whole_numbers_gain_no_decimals(predict, cli):
    predict("id,age,bmi,region\n1,40,22.5,north\n2,40,20,north\n", "-o", "book.xlsx")
    lines = cli("predict", "cover.rules", "book.xlsx").stdout.splitlines()
    assert [line.split(",")[2] for line in lines] == ["bmi", "22.5", "20"]


def test_bytes_are_written_to_json_as_text(cli, saved):
    pl.DataFrame({"x": [1], "key": [b"ab"], "keys": [[b"a"]]}).write_parquet("in.parquet")
    saved("if x < 1 -> a\nelse -> b\n", "a.rules")
    assert cli("predict", "a.rules", "in.parquet", "-o", "out.jsonl").returncode == 0
    assert pl.read_ndjson("out.jsonl")["key"].to_list() == ["ab"]


def test_edited_splits_are_called_stale(cli, saved):
    saved("x,y\n" + "1,a\n9,b\n" * 10)
    learned = cli("learn", "data.csv", "--target", "y", "--prune", "none").stdout
    saved(learned, "a.rules")
    assert "stale" not in cli("predict", "a.rules", "data.csv").stderr
    saved(learned.replace("x <= 5", "x <= 6"), "a.rules")
    assert "stale" in cli("predict", "a.rules", "data.csv").stderr


def test_skipped_rows_are_counted(predict):
    done = predict(DATA + ",,,\n\n,,,\n")
    assert (done.stdout, done.stderr) == (SCORED, "skipped 2 empty rows of data.csv\n")


@pytest.mark.parametrize("size", [8, 2**20])
@pytest.mark.parametrize("names", ["x", "xy"])
@pytest.mark.parametrize("write", ["write_csv", "write_excel"])
def test_an_empty_row_is_scored_if_every_column_may_be_missing(
    cli, saved, batch_size, size, names, write
):
    batch_size(size)
    inputs = "".join(f"input {name}: real or missing\n" for name in names)
    saved(inputs + "if x is missing -> refer\nelse -> accept\n", "a.rules")
    frame = pl.DataFrame({name: [None, 1, None, None, 2] for name in names})
    getattr(frame, write)("data.xlsx")
    scored = pl.read_csv(cli("predict", "a.rules", "data.xlsx").stdout.encode())
    assert scored["outcome"].to_list() == ["refer", "accept", "refer", "refer", "accept"]
    saved(inputs.replace(" or missing", "") + "if x > 1 -> refer\nelse -> accept\n", "a.rules")
    done = cli("predict", "a.rules", "data.xlsx")
    assert (len(done.stdout.splitlines()), done.stderr) == (
        3,
        "skipped 3 empty rows of data.xlsx\n",
    )


def test_no_file_is_written_over_if_part_of_it_would_be_lost(cli, predict, saved, tmp_path):
    predict(DATA, "-o", "book.xlsx")
    predict("Members, 2025\n" + DATA)
    saved('{"age": 40, "bmi": 20, "region": "north", "tags": [1]}\n', "json.txt")
    in_place = [(name, name) for name in ("book.xlsx", "data.csv", "json.txt")]
    for data, out in [*in_place, ("data.csv", "cover.rules")]:
        before = (tmp_path / out).read_bytes()
        assert cli("predict", "cover.rules", data, "-o", out).returncode == 2
        assert (tmp_path / out).read_bytes() == before


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.xlsx", "out.jsonl.gz", "-"])
def test_a_full_disk_is_an_error_and_loses_nothing(predict, saved, tmp_path, out):
    resource = pytest.importorskip("resource")
    predict(DATA + "".join(f"{row**5 % 999_983},40,20,north\n" for row in range(5000)))
    saved("precious", out)
    before = sorted(os.listdir(tmp_path))
    done = subprocess.run(
        [*COMMAND, "data.csv", "-o", out],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("error: cannot ")
    assert ((tmp_path / out).read_text(), sorted(os.listdir(tmp_path))) == ("precious", before)


@pytest.mark.parametrize(("row", "status"), [("1,17,20,north\n", 1), ("1,2,3,4,5\n", 2)])
def test_a_late_fault_leaves_no_parquet(predict, tmp_path, batch_size, row, status):
    batch_size(32)
    done = predict(DATA + "1,40,20,north\n" * 20 + row, "-o", "out.parquet")
    assert done.returncode == status and "line 25" in done.stderr
    assert not (tmp_path / "out.parquet").exists()


def test_standard_input_and_a_closed_pipe(predict):
    predict(DATA)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-"], **pipes) as process:
        process.stdin.write(gzip.compress((DATA + "1,40,20,north\n" * 50_000).encode()))
        process.stdin.close()
        assert process.stdout.read(len(SCORED)).decode() == SCORED
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_interrupt_is_quiet_and_leaves_nothing(predict, saved, tmp_path):
    predict(DATA)
    saved(DATA + "1,40,20,north\n" * 500_000)
    command = [*COMMAND, "data.csv", "-o", "out.xlsx"]  # slow enough to be caught at work
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob(".rulec-*")):
            time.sleep(0.01)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert sorted(os.listdir(tmp_path)) == ["cover.rules", "data.csv"]


def test_the_function_loses_no_blank_of_a_single_column(saved):
    spec = rulec.parse("input x: real or missing\nif x is missing -> refer\nelse -> accept\n")
    assert rulec.predict(spec, saved("x\n1\n\n2\n")).tolist() == ["accept", "refer", "accept"]


def shell(line):
    return subprocess.run(f"{sys.executable} -m rulec {line}", shell=True, capture_output=True)


@pytest.mark.parametrize("out", ["/dev/stdout >> log", "/dev/fd/3 3>> log"])
def test_a_log_that_the_shell_appends_to_is_not_emptied(predict, saved, out):
    predict(DATA)
    log = saved("earlier\n", "log")
    assert shell(f"predict cover.rules data.csv -o {out}").returncode == 0
    assert log.read_text() == "earlier\n" + SCORED


@pytest.mark.parametrize(("closed", "status"), [(">&-", 0), ("<&- >&- 2>&-", 1)])
def test_closed_streams_leave_the_verdict(cli, saved, closed, status):
    saved("if x < 1 -> a\n" + "else -> b\n" * (not status), "a.rules")
    done = shell(f"check a.rules {closed}")
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize(("option", "used"), [("--exclude", "age"), ("--inputs", "pay, gross")])
def test_learning_can_name_a_column_with_a_comma(cli, saved, option, used):
    saved('"pay, gross",age,y\n' + "1,1,a\n9,9,b\n" * 10)
    done = cli("learn", "data.csv", "--target", "y", "--prune", "none", option, "pay, gross")
    assert [each.name for each in rulec.parse(done.stdout).inputs] == [used]
