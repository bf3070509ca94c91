"""Tables as people and tools keep them: each reads as its plain twin does, or is asked about."""

import csv
import io
import runpy

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rulec


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        spec = rulec.import_file(tmp_path / "table.csv", **options)
        assert rulec.parse(str(spec)) == spec
        return spec

    return read


def column(*cells, name="x"):
    text = io.StringIO()
    csv.writer(text).writerows([(name, "y"), *((cell, at) for at, cell in enumerate(cells))])
    return text.getvalue()


@pytest.mark.parametrize(
    ("headings", "name", "brackets"),
    [
        ("Over,But not over", "value", "(]"),
        ("Taxable income over,But not over", "Taxable income", "(]"),
        ("At least,But less than", "value", "[)"),
        ("More than,Up to and including", "value", "(]"),
        ("age >=,age <", "age", "[)"),
        ("age>,age≤", "age", "(]"),
        ("age_gte,age_lt", "age", "[)"),
        ("loan_to_value_from,loan_to_value_to", "loan_to_value", "[]"),
        ("min_loan_to_value,max_loan_to_value", "loan_to_value", "[]"),
        ("From (inclusive),To (exclusive)", "value", "[)"),
        ("Weight from (kg),Weight to (kg)", "Weight (kg)", "[]"),
        ("range_start,range_end", "range", "[]"),
        ("lower_limit,upper_limit", "value", "[]"),
        ("Min. score,Max. score", "score", "[]"),
        ("in:age min,in:age max", "age", "[]"),
    ],
)
def test_a_pair_of_ends(read, headings, name, brackets):
    spec = read(f"{headings},y\n10,20,0\n")
    assert spec == read(column(f"{brackets[0]}10..20{brackets[1]}", name=name))


@pytest.mark.parametrize("end", ["", "NULL", "None", "NaN", "-", "no limit", "and over", "∞", "+"])
def test_no_end(read, end):
    assert read(f"min x,max x,y\n0,9,0\n10,{end},1") == read(column("0-9", "10+"))


def test_ends_apart_reversed_dated_and_under_one_heading(read):
    plain = read("a,b,y\n1-2,3-4,0")
    assert read("min a,min b,max a,max b,y\n1,3,2,4,0") == plain
    assert read("a max,a min,b max,b min,y\n2,1,4,3,0") == plain
    assert rulec.diff(read("a,,b,,\nFrom,To,From,To,y\n1,2,3,4,0", header_row=2), plain).same
    days = read(column("2024-01-01 to 2024-06-30", ">= 2024-07-01", name="date"))
    for headings in "start date,end date", "effective_date,expiry_date":
        assert read(f"{headings},y\n2024-01-01,2024-06-30,0\n2024-07-01,,1") == days
    assert read('start date,end date,y\n"Jan 1, 2024","Jun 30, 2024",0\n"Jul 1, 2024",,1') == days


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (["0-50k", "50k-1.5m", "1.5M+"], ["0-50000", "50000-1500000", "1500000+"]),
        (["< $2 million", "$2 million or more"], ["< 2000000", ">= 2000000"]),
        (["001-099", "100-199", "200"], ["1-99", "100-199", "200"]),
        (["100-90", "89 to 0"], ["90-100", "0-89"]),
        (["-1 to -5", "0 to 5"], ["-5 to -1", "0-5"]),
        (["100 >= x > 90", "x > 1 and x < 5"], ["(90..100]", "> 1 and < 5"]),
        (["1~5", "6 through 9", "10 plus"], ["1-5", "6-9", "10+"]),
        (["over 5 to 10", "[-inf ~ 5)"], ["(5..10]", "< 5"]),
        (["[-inf,26.0)%,%missing", "[26.0,inf)"], ["< 26, missing", ">= 26"]),
        (["a%,%yes, b", "0 <= ... < 2%,%missing"], ['a, "yes, b"', '"0 <= ... < 2", missing']),
        (["{a, b}", "('c', 'd')", "in (e, f)", "[g]"], ["a, b", "c, d", "e, f", "g"]),
        (["a", "all except a, b", "IS NULL"], ["a", "not(a, b)", "missing"]),
        (["a", "not in ('a', 'b')"], ["a", "not(a, b)"]),
        (["a", "a|b"], ["a", "a, b"]),
        (["[1 2]", "[3. 4.]", "[5, 6]"], ["1, 2", "3, 4", "5, 6"]),
        (["COVID-19", "4-door", "A+", "T-shirt"], ['"COVID-19"', '"4-door"', '"A+"', '"T-shirt"']),
    ],
)
def test_spellings_of_ranges_and_groups(read, written, plain):
    assert read(column(*written)) == read(column(*plain))


@pytest.mark.parametrize(
    "kind",
    [list, np.array, pd.Categorical, pd.Index, lambda labels: pd.array(labels, dtype="string")],
)
def test_groups_as_numpy_and_pandas_print_them(read, kind):
    groups = [["own", "for free", "it's, so"], ["18-25"]]
    spec = read(column(*(str(kind(each)) for each in groups)))
    assert spec.inputs[0].type.labels == (*groups[0], *groups[1])
    assert rulec.predict(spec, {"x": [*groups[0], *groups[1]]}).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "cells",
    [
        ["00:00-08:59", "09:00-17:00"],
        ["9am-5pm", "5pm-9am"],
        ["0600-2159", "2200-0559"],
        ["A-F", "G-Z"],
        ["A00-B99", "C00-D48"],
        ["Mon-Fri", "Sat"],
        ["Jan to Mar", "April"],
        ["AAA to BBB", "BB or worse"],
        ["2022-23", "2023-24"],
        ["2022-2023", "2023-2024"],
        ["2024-01", "2024-02"],
        ["00-950", "31-042"],
        ["10-20k", "20k+"],
        ["0-6 months", "1-2 years"],
        ["0-5m", "5m+"],
        ["18-25 (young)", "26-40 (adult)"],
        ["SW*", "N1"],
        ["a/b", "b/c"],
        ["a|b", "c"],
        ["Not known", "yes please"],
        ["a", '"'],
        ["['a' 'b' ... 'z']"],
    ],
    ids=lambda cells: cells[0],
)
def test_what_may_be_a_range_or_a_group_is_never_one_label(read, cells):
    with pytest.raises(rulec.FormatError, match=r"row \d, x: "):
        read(column(*cells))


@pytest.mark.parametrize(
    "text",
    [
        "temp_min,temp_max,y\n< 10,> 30,0\n0-5,20,1",
        "left_eye,right_eye,y\n1,2,0\n2,3,1",
        "is_over_limit,high_risk,y\n0,1,0\n1,1,1",
        "loan_to_value,assets under management,y\n60,5,0\n80,9,1",
    ],
)
def test_a_heading_that_only_sounds_like_a_limit(read, text):
    assert [each.name for each in read(text, outputs="y").inputs] == text.split(",")[:2]


def test_a_row_of_units_is_no_rule(read):
    assert rulec.diff(read("x,c,y\n(kg),,-\n< 5,a,1\n"), read("x,c,y\n< 5,a,1\n")).same


def test_one_percent_sign_holds_for_both_ends(read):
    assert read(column("10-20%"), percent="fraction") == read(column("0.1-0.2"))


def test_the_user_can_say_that_they_are_labels(read):
    spec = read(column("2022-23", "A-F"), types=["x: category"])
    assert rulec.predict(spec, {"x": ["A-F", "2022-23"]}).tolist() == [1, 0]
    assert "'food/drink' is read as one label" in str(read(column("food/drink", "fuel")))


@pytest.mark.parametrize("heading", ["min_x", "x from", "threshold", "x"])
def test_a_column_of_limits_is_asked_about(read, heading):
    text = column("0", "20000", "50000", name=heading)
    with pytest.raises(rulec.FormatError, match=f"--thresholds '{heading} >='"):
        read(text)
    name = "threshold" if heading == "threshold" else "x"
    bands = read(column("[0..20000)", "[20000..50000)", ">= 50000", name=name))
    assert read(text, thresholds=[f"{heading} >="]) == bands
    assert f"{heading} = 20000" in str(read(text, thresholds=f"{heading} =")).replace("`", "")


def test_limits_follow_each_other_within_a_group_or_along_a_grid(read):
    spec = read("plan,kg up to,y\na,5,0\na,1,1\na,,2\nb,2,3")
    assert spec == read("plan,kg,y\na,(1..5],0\na,<= 1,1\na,> 5,2\nb,<= 2,3")
    grid = read("age \\ term,12,24\n18,1,2\n30,3,4", thresholds=["age >=", "term <="])
    assert grid == read("age \\ term,<= 12,(12..24]\n[18..30),1,2\n>= 30,3,4")


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x min", "x max", "y"], [0, 0.2, 0.044], [0.2 + 0.01, 1, 0.1 + 0.2]]:
        book.active.append(row)
    for name in "A2", "B2", "A3", "B3", "C2":
        book.active[name].number_format = "0.0%"
    book.active.row_dimensions[3].hidden = True
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(rulec.FormatError, match="--percent"):
        rulec.import_file(path)
    spec = rulec.import_file(path, percent="fraction")
    assert rulec.predict(spec, {"x": [0.2, 0.21]}).tolist() == [0.044, 0.3]
    assert "hidden row 3 is read too" in str(spec)
    assert "21 <= x <= 100" in str(rulec.import_file(path, percent="points"))
    book.active["C3"] = "=C2*2"
    book.save(path)
    with pytest.raises(rulec.FormatError, match="C3 is a formula that was never calculated"):
        rulec.import_file(path, percent="points")


@pytest.mark.parametrize(
    "name",
    [
        "excel_formula_band_edge",
        "excel_percent_cells",
        "overlapping_bands_proved_as_labels",
        "scorecardpy_grouped_labels",
    ],
)
def test_outside_cases_that_check_themselves(name, cases, cli, monkeypatch):
    monkeypatch.chdir(cases / "imports" / name)
    monkeypatch.setattr("subprocess.run", lambda command, **_: cli(*command[1:]))
    with pytest.raises(SystemExit) as stop:
        runpy.run_path("check")
    assert stop.value.code == 0


MINUTES = ["x: integer in [0, 1439]"]


@pytest.mark.parametrize(
    "text",
    [
        column("06:00-11:59", "12:00 - 21:59", "22:00-05:59"),
        column("6am-11:59am", "12 PM to 9:59 PM", "10pm–5:59am"),
        "x from,x before,y\n06:00:00,12:00:00,0\n12:00,22:00,1\n22:00,6:00,2\n",
    ],
)
def test_clock_times_are_minutes_once_declared(read, text):
    with pytest.raises(rulec.FormatError, match="minutes after midnight"):
        read(text)
    spec = read(text, types=MINUTES)
    assert rulec.check(spec).ok
    minutes = [0, 359, 360, 719, 720, 1319, 1320, 1439]
    assert rulec.predict(spec, {"x": minutes}).tolist() == [2, 2, 0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    "cell",
    ["9-5pm", "9:00-5:00", "5:00-7pm", "09:00-17:75", "09:00:30-10:00", "13pm-14pm", "25:00+"],
)
def test_an_unclear_time_is_refused(read, cell):
    with pytest.raises(rulec.FormatError, match=r"row 2, x: .*time"):
        read(column(cell, "00:00-01:00"), types=MINUTES)


@pytest.mark.parametrize(
    "cells",
    [
        ["AAA-AA", "BBB-B"],
        ["I-III", "IV"],
        ["low to medium", "high"],
        ["one to five", "six"],
        ["trainee to junior", "junior to senior"],
        ["bronze-gold", "bronze", "gold"],
        ["5'0\"-5'6\"", "tall"],
        ["5±1", "7±1"],
        ["CA NY TX", "NY"],
        ["CA+NY", "NY"],
        ["CA、NY", "NY"],
    ],
)
def test_ranges_and_groups_of_words_are_asked_about(read, cells):
    with pytest.raises(rulec.FormatError, match=r"looks like a range|one label or several"):
        read(column(*cells))


def test_joined_words_are_still_labels(read):
    labels = ("North-East", "North-West", "North", "part-time", "full-time", "buy to let", "A+")
    assert read(column(*labels)).inputs[0].type.labels == labels


@pytest.mark.parametrize("cells", [[90, 80, 70, 0], [1, 10, 50], [10000, 20000, 50000]])
def test_sorted_numbers_may_be_limits(read, cells):
    with pytest.raises(rulec.FormatError, match="--thresholds 'x >='"):
        read(column(*cells))
    spec = read(column(*cells), thresholds="x >=")
    assert rulec.predict(spec, {"x": [cells[1] + 1]}).tolist() == [1]


def test_the_name_may_follow_its_limit(read):
    assert read(column("0 >= x", "0 < x ≤ 5", "5 < x")) == read(column("<= 0", "(0..5]", "> 5"))


def test_one_label_is_not_all_that_there_are(read):
    assert not rulec.check(read("sex,age,y\nM,< 18,1\nM,>= 18,2\n")).ok


@pytest.mark.parametrize(
    "cell", ["10 up", "10 onwards", "10 under", "10以上", "10 aufwärts", "10-20 excl"]
)
def test_a_word_that_says_where_a_band_ends_is_no_unit(read, cell):
    with pytest.raises(rulec.FormatError, match="row 3"):
        read(column("0-9", cell))


def test_crores_are_multiplied(read):
    assert read(column("< 50 lac", "50 lac-1 Cr")) == read(column("< 5000000", "5000000-10000000"))
