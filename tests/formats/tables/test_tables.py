"""Rule tables out and back in, and decision tables as people keep them."""

import csv
import io

import openpyxl
import pytest
from markdown_it import MarkdownIt

import rulec
from tests.formats.boundaries import AWKWARD_LABELS, awkward, lopsided, sound_specs


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        spec = rulec.import_file(tmp_path / "table.csv", **options)
        assert rulec.parse(str(spec)) == spec
        return spec

    return read


def assert_reads_back(spec, path):
    rulec.export(spec, path=path)
    back = rulec.parse(str(rulec.import_file(path)))
    assert (back.inputs, back.outputs) == (spec.inputs, spec.outputs)
    assert back.assumptions == spec.assumptions
    assert rulec.diff(spec, back).same, f"{spec}\n{back}"
    return back


@pytest.mark.parametrize(("name", "seeds"), [("t.csv", range(150)), ("t.xlsx", range(150, 180))])
def test_random_specs_read_back_the_same(tmp_path, name, seeds):
    for spec in sound_specs(seeds):
        assert_reads_back(spec, tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_awkward_specs_read_back_the_same(tmp_path, name):
    words = ["else", "otherwise", "any", "missing", "null", "NA", "yes", "note", "leaf", "inf"]
    words += [
        "A-B",
        "01",
        "1,5",
        "5%",
        "-",
        "a;b",
        "a or b",
        "not a",
        "x = 1",
        " padded ",
        "A",
        "a",
    ]
    words += ["under 5", "May 1 2024", "Note this"]
    labels = [f'"{each}"' for each in words]
    arms = "".join(f"when x = {each} -> {each} as `{each[1:-1]}`\n" for each in labels)
    texts = [
        f"input x: {{{', '.join(labels)}}}\n{arms}",
        f"{arms}else -> missing",
        "-> 5.11",
        "if `# a: real` in {-3, -1} -> a = 0.30000000000000004, `-> b` = true\n"
        "else -> a = 1e-30, `-> b` = false",
        "input notes: decimal(3)\ninput `output x`: integer\ninput rule: date\n"
        "output note: integer\n"
        f"if notes in {{1.000, 125.5}} and `output x` > {2**62 + 1} -> {2**62 + 1}\nelse -> -1",
    ]
    for spec in [awkward()[0], lopsided(119), *map(rulec.parse, texts)]:
        back = assert_reads_back(spec, tmp_path / name)
        assert list(back.leaf_names.values()) == list(spec.leaf_names.values())


def test_published_tables_read_back_the_same(tmp_path, cases):
    for name in "aqi_pm25", "fannie_llpa_purchase", "pecarn_head_injury":
        assert_reads_back(rulec.load(cases / "published" / f"{name}.rules"), tmp_path / "t.csv")


def test_text_too_long_for_a_cell_runs_on(tmp_path):
    labels = ", ".join(f'"label {at}"' for at in range(7000))
    text = f'input x: {{{labels}}}\nif x = "label 7" -> 1\nelse -> 0'
    assert_reads_back(rulec.parse(text), tmp_path / "t.xlsx")


def test_rules_that_would_explode_keep_their_order(tmp_path):
    arms = "".join(f"elif a{at} > 0 and b{at} > 0 -> {at}\n" for at in range(30))
    spec = rulec.parse(arms[2:] + "else -> -1")
    rulec.export(spec, path=tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().startswith("leaf (first match wins),")
    back = rulec.import_file(tmp_path / "t.csv")
    assert [each.condition for each in back.nodes] == [each.condition for each in spec.nodes]


@pytest.mark.parametrize("format", ["csv", "cases"])
def test_no_cell_of_a_csv_file_is_a_formula(format):
    spec = rulec.parse(
        'if `=cmd()` in {"=1+1", "@x", "+a"} or n in {-5, -3} -> "-a" as `=b`\nelse -> c'
    )
    cells = {cell for row in csv.reader(io.StringIO(rulec.export(spec, format))) for cell in row}
    assert any("=1+1" in cell for cell in cells)
    for cell in cells - {"-"}:
        assert not cell.startswith(("=", "+", "@"))
        assert not cell.startswith("-") or float(cell) < 0


@pytest.mark.parametrize("format", ["xlsx", "cases"])
def test_no_cell_of_a_workbook_is_a_formula(tmp_path, format):
    rulec.export(awkward()[0], format, path=tmp_path / "t.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active for cell in row]
    assert any("=1+1" in str(cell.value) for cell in cells)
    assert all(cell.data_type != "f" for cell in cells)


def test_markdown_renders_as_a_table_of_text():
    spec = rulec.parse('if `a|b` <= 4 and c = "<b>*x*</b>" -> "[y](z)"\nelse -> n')
    html = MarkdownIt().enable("table").render(rulec.export(spec, "markdown"))
    assert "<th>a|b</th>" in html
    assert "<td>&lt;= 4</td>" in html
    assert "&lt;b&gt;*x*&lt;/b&gt;" in html
    assert "[y](z)" in html
    assert html.count("<tr>") == 4
    assert AWKWARD_LABELS[0] in rulec.export(awkward()[0], "markdown")


CLEAN = """age,income,region,decision
< 18,-,-,decline
[18..65),< 50000.5,"north, south",refer
[18..65),>= 50000.5,"north, south",accept
>= 65,-,-,refer
"""


@pytest.mark.parametrize(
    "text",
    [
        "Loans,,,\n\n" + CLEAN.replace("\n>=", "\n,,,\n>=") + "\nSource: the handbook,,,\n",
        "IF,,,THEN\n" + CLEAN,
        "age;income;region;decision\nunder 18;;;decline\n18 to <65;<50.000,5;north, south;refer\n"
        "18 ≤ age < 65;≥ 50.000,5;North,south;accept\n65+;any;*;refer",
        "Rule,age,income,region,-> decision,Notes\n1,age < 18 years,,,decline,young\n"
        '2,"[18, 65)","< $50,000.50","north, south",refer,\n'
        '2,>= 18 and < 65,">= $50,000.50","south, north",accept,\n4,65 years or over,,,refer,',
        "".join(f"{at - 1 if at else ''},{row}\n" for at, row in enumerate(CLEAN.splitlines())),
    ],
    ids=["title", "sides", "european", "worded", "indexed"],
)
def test_tables_as_people_type_them(read, text):
    spec, clean = read(text), read(CLEAN)
    assert spec.inputs == clean.inputs
    assert rulec.diff(clean, spec).same


def test_findings_lead_back_to_the_row(read):
    spec = read(
        "Pressure\n\nsbp,stage\n< 120,normal\n120-129,high\n129-139,one\n> 140,two",
        types=["sbp: integer"],
    )
    found = {each.kind: each for each in rulec.check(spec).findings}
    assert found["gap"].witness == {"sbp": 140}
    lines = str(spec).splitlines()
    assert [lines[at - 1].split()[-1] for at in found["overlap"].lines] == ["row_5", "row_6"]


def test_first_hit_and_otherwise(read):
    text = "x,member,y\n<= 4,yes,1\n<= 9,-,2\notherwise,,3"
    expected = rulec.parse("output y: real\nif x <= 4 and member -> 1\nelif x <= 9 -> 2\nelse -> 3")
    assert rulec.diff(read(text, hit_policy="first"), expected).same
    assert [each.kind for each in rulec.check(read(text)).findings] == ["overlap"]


def test_ends_in_two_columns_are_a_band(read):
    spec = read("F,Min age,Max age,rate\n1,,24,1.5\n2,18,64,1\n3,65,-,2")
    expected = (
        "if age <= 24 -> rate = 1.5\nelif 18 <= age <= 64 -> rate = 1\nelif age >= 65 -> rate = 2"
    )
    assert [each.condition for each in spec.nodes] == [
        each.condition for each in rulec.parse(expected).nodes
    ]
    assert spec.nodes[0].keyword == "if"


def test_codes_stay_labels_and_dates_are_dates(read):
    spec = read("zip,day,y\n01234,< 13/02/2024,a\n99,01/03/2024 - 31/03/2024,b")
    assert spec.inputs[0].type.labels == ("01234", "99")
    assert "2024-03-01 <= day <= 2024-03-31" in str(spec)


@pytest.mark.parametrize(
    "top", ["score \\ ltv,<= 60%,> 60%", ",ltv,\nscore,<= 60%,> 60%", "score,ltv <= 60%,ltv > 60%"]
)
def test_a_grid_and_its_empty_cell(read, top):
    spec = read(f"{top}\n>= 740,0.125,0.25\n< 740,,1\n", percent="fraction")
    assert [each.name for each in spec.inputs] == ["score", "ltv"]
    assert [each.region for each in rulec.check(spec).findings] == ["score < 740 and ltv <= 0.60"]
    assert f"-> 1 as C{3 + top.count(chr(10))}" in str(spec)


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Prices"],
        ["plan", "kg", "price"],
        ["a", "< 5", 1.5],
        [None, ">= 5", 2],
        ["b", "-", 3],
    ]:
        book.active.append(row)
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A3:A4")
    book.save(tmp_path / "t.xlsx")
    assert rulec.check(rulec.import_file(tmp_path / "t.xlsx")).ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y\n"1,2",a\n3,b', "row 2, x: '1,2' may be one number or a list"),
        ('x,y\n"< 1,000",a', "--decimal"),
        ("x;y\n< 1.000;a\n>= 1.000;b", "--decimal"),
        ("x,y\n< 5%,a", "--percent"),
        ("x,y\n< 01/02/2024,a", "--date-order"),
        ("x,y\n< 5,a\nlots,b", "row 3, x: 'lots' is no test of a number"),
        ("x,y\n< 5k,a\n5-10k,b", "row 3, x"),
        ("x,y\n0.5,a\nabout 2,b", "row 3, x: 'about 2' is not a number"),
        ("x,y\n< 5,1\n>= 5,#DIV/0!", "row 3, y: '#DIV/0!' is not a number"),
        ("x,y\nA,1\nB or C,2", "one label or several"),
        ("x,y\n< 2m,a", "write out the numbers"),
        ("x,y\n< 10²,a", "no test of a number"),
        ("x,output y: integer\n1,1e30", "outside its type"),
        ("x,y\n< 5,a\nN/A,b", "any value or none"),
        ("x,y\n< 5,\n> 5,a", "row 2, y: there is no outcome"),
        ("x,y\n< 5,a\n\n> 5,", "row 4, y: there is no outcome"),
        ("age,north,south\n< 5,1,2\n>= 5,3,4", "--layout grid, or --outputs"),
        ("x,y\nelse,a\n< 5,b", "last row"),
        ("x: {a},y\nb,1", "'b' is not one of its labels"),
        ("x,x,y\n1,2,a", "named 'x'"),
        ("x,y", "no rules"),
        ("", "empty"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, message):
    with pytest.raises(rulec.RulecError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("ends", "name"),
    [
        ("From,To", "value"),
        ("Lower bound,Upper bound", "value"),
        ("MinAge,MaxAge", "Age"),
        ("AgeFrom,AgeTo", "Age"),
        ("Age (min),Age (max)", "Age"),
    ],
)
def test_two_columns_of_ends_are_a_band(read, ends, name):
    assert read(f"{ends},y\n0,17,a\n18,inf,b\n") == read(f"{name},y\n0-17,a\n18+,b\n")


def test_ends_in_the_last_columns_may_be_a_band_or_outcomes(read):
    text = "grade,min score,max score\nA,90 pts,100 pts\nB,0 pts,89 pts\n"
    with pytest.raises(rulec.FormatError, match="--outputs"):
        read(text)
    assert rulec.predict(read(text, outputs="grade"), {"score": [89, 90]}).tolist() == ["B", "A"]
    assert len(read(text.replace(" pts", ""), outputs="min score, max score").outputs) == 2


def test_from_and_to_may_be_zones(read):
    spec = read("From,To,fare\n1,1,2\n1,2,3\n2,2,2\n")
    assert [each.name for each in spec.inputs] == ["From", "To"]


def test_a_priority_column_is_asked_about(read):
    text = "Priority,age,y\n1,<18,a\n2,x < 65,b\n3,all others,c\n"
    with pytest.raises(rulec.FormatError, match="--hit-policy first"):
        read(text)
    spec = read(text, hit_policy="first")
    assert rulec.predict(spec, {"age": [17, 18, 65]}).tolist() == ["a", "b", "c"]


def test_rules_in_columns_are_not_taken_for_inputs(read):
    with pytest.raises(rulec.FormatError, match="transpose"):
        read("Conditions,R1,R2,R3\nEmployed,Y,Y,N\nInsured,Y,N,-\nAction,a,b,c\n")
