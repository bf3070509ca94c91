"""Splitting text into rows and cells."""

import csv
import gzip
import io
import random

import pytest

from rulec import DataError
from rulec.data.convert.spelling import Conventions
from rulec.data.inference import infer_column
from rulec.data.options import read_options, split_list
from rulec.data.sources import splitting
from rulec.data.sources.dialects import Head
from rulec.data.sources.opening import read_grid
from rulec.data.sources.text import read_text
from rulec.data.table import read_table

CLEAN = "name,age,town\nZoë,34,Århus\nAl,70,Köln\n"
ROWS = [("Zoë", "34", "Århus"), ("Al", "70", "Köln")]


def rows(path, needed=("age",), **options):
    return read_table(path, needed, read_options(options)).batch.frame.rows()


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("\nAl", "\n\n  \n,,\n , ,\nAl") + ",,\n\n",
    "title": "Members, by age; 2024\n\n" + CLEAN,
    "title that holds the name": "Sorted by,age\n" + CLEAN,
    "title with a quote": '"Best" members\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("s\n", "s,\n").replace("ln\n", "ln,\n"),
    "quotes": '"name","age","town"\n"Zoë","34","Århus"\n"Al","70","Köln"\n',
    "padded quotes": '"name", "age", "town"\n"Zoë" , "34", "Århus" \n"Al", "70", "Köln"\n',
    "header in capitals": CLEAN.replace("age", " AGE "),
}


@pytest.mark.parametrize("size", [7, 2**20])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_rows(saved, batch_size, form, size):
    batch_size(size)
    assert rows(saved(FORMS[form])) == ROWS


@pytest.mark.parametrize("seed", range(60))
def test_cells_and_lines_are_those_written_wherever_batches_end(saved, batch_size, seed):
    draw = random.Random(seed)
    pieces = ["a", "1", "é", "x^", " ", *draw.sample([",", '"', "\n", "\r\n", "\r", ";", "#"], 3)]
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    end = draw.choice(["\n", "\r\n"])
    text, expected, lines = f"p,q,r{end}", [], []
    for _ in range(30):
        cells = ["".join(draw.choices(pieces, k=draw.randrange(4))) for _ in range(3)]
        if any(map(str.strip, cells)):
            expected.append(tuple(cell or None for cell in cells))
            lines.append(len(text.encode().splitlines()) + 1)
        written = io.StringIO()
        csv.writer(written, quoting=quoting).writerow(cells)
        text += written.getvalue()[:-2] + end * draw.choice([1] * 9 + [2])
    batch_size(draw.choice([16, 100, 2**20]))
    batch = read_table(saved(text), ["p", "q"], read_options({"quotes": "enclose"})).batch
    assert batch.frame.rows() == expected
    assert batch.lines.tolist() == lines


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blank_lines_hide_no_short_row_and_keep_the_quick_route(saved, monkeypatch, end):
    text = 'age,b\n\n1,"x\n\ny"\n\n\n2,\n\n'.replace("\n", end)
    with pytest.raises(DataError, match="line 10 has 1 cell"):
        rows(saved(text + "3" + end))
    monkeypatch.setattr(Head, "rows", lambda *_: [(1, ["age", "b"])])
    monkeypatch.setattr(splitting, "_lengths", None)
    assert read_table(saved(text), ["age"]).batch.lines.tolist() == [3, 8]


def test_whole_numbers_between_semicolons_cost_no_search_for_a_decimal_mark(saved, monkeypatch):
    monkeypatch.setattr(Conventions, "_mark_shown", property(lambda _: pytest.fail("searched")))
    table = read_table(saved("age;b\n1;2\nNA;3\n4;5\n"), ["age"])
    assert infer_column(table, "age").values.tolist() == [1, -1, 4]


def test_stray_quotes_are_text_and_join_no_rows(saved):
    path = saved('pipe,age\n5" steel,1\n6" steel,2\n')
    assert rows(path) == [('5" steel', "1"), ('6" steel', "2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,b\n1,2\n3,4,5\n", "line 3 has 3 cells, and the header has 2"),
        ("age,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells, and the header has 3"),
        ('age,b\n1,"x\n2,y\n', "line 2: a quoted cell is not closed"),
        ('age,b\n1,2\n3,4,"x\ny"\n', "line 3 has 3 cells, and the header has 2"),
        ("age,b\n1,Łódź\n".encode() + b"2,caf\xe9\n", r"not UTF-8 .* '2,caf\\xe9'.*--encoding"),
        ("", "is empty"),
        (b"\x7fELF\x02\0\0\0\0", "is not text"),
        ("agee,b\n1,2\n", r"no column age; did you mean agee\?"),
        ("age,b,age \n1,2,3\n", "2 columns named age .*--duplicates"),
        (gzip.compress(b"age\n" + b"1\n" * 9000, mtime=0)[:-9], "cannot read"),
    ],
)
def test_what_is_wrong_is_named(saved, text, message):
    with pytest.raises(DataError, match=message):
        rows(saved(text))


def test_options_settle_the_layout(saved):
    path = saved("age:x\nage:age\n1:é\n".encode("mac_roman"))
    options = {"separator": ":", "header_row": 2, "encoding": "mac_roman", "duplicates": "last"}
    assert read_table(path, ["age"], read_options(options)).text("age", 0) == "é"


def test_spaces_may_line_the_cells_up(saved):
    path = saved('name   age\n"A l"  7\n')
    assert rows(path, separator="space") == [("A l", "7")]


def test_an_exact_name_goes_before_one_in_other_case(saved):
    table = read_table(saved("X,x\n1,2\n"), ["x", "X"])
    assert (table.text("X", 0), table.text("x", 0)) == ("1", "2")
    with pytest.raises(DataError, match="no column X"):
        read_table(saved("x,y\n1,2\n"), ["x", "X"])


def test_a_saved_index_is_not_among_the_names(saved):
    assert read_table(saved(",a,b\n0,1,2\n")).names == ["a", "b"]


def test_a_single_column_keeps_its_quoted_blanks_and_decimal_commas(saved):
    assert rows(saved('age\n1,5\n""\n\n2\n')) == [("1,5",), (None,), ("2",)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(saved, batch_size, encoding):
    batch_size(64)
    path = saved(("age,b\n" + "1,plain\n" * 1200 + "2,café\n").encode(encoding))
    assert rows(path)[-1] == ("2", "café")


@pytest.mark.parametrize("seed", range(20))
def test_utf8_is_never_taken_for_another_encoding(saved, seed):
    draw = random.Random(seed)
    text = "".join(draw.choices("ab ,\n≤é€µ侗Зу✅\xa0§", k=draw.choice([2, 20, 90_000])))
    assert read_text(saved(text)) == text


def test_the_raw_grid_keeps_every_row(saved):
    assert read_grid(saved('Title\n\na;b\n"1\n2";3\n4;5\n')).rows == [
        (1, ["Title", ""]),
        (2, ["", ""]),
        (3, ["a", "b"]),
        (4, ["1\n2", "3"]),
        (6, ["4", "5"]),
    ]


@pytest.mark.parametrize("size", [7, 2**20])
@pytest.mark.parametrize("separator", "\t,;")
def test_two_stray_quotes_do_not_swallow_the_rows_between_them(saved, batch_size, size, separator):
    batch_size(size)
    path = saved('size,age\n"big,1\nmid,2\nsmall",3\n'.replace(",", separator))
    with pytest.raises(DataError, match=r"lines 2 to 4 are 3 rows .* --quotes text"):
        rows(path)
    assert rows(path, quotes="text") == [('"big', "1"), ("mid", "2"), ('small"', "3")]
    assert len(rows(path, quotes="enclose")) == 1


def test_an_address_of_two_lines_and_a_quoted_nickname_are_cells(saved):
    path = saved('age,to\n1,"Flat 1\nLeeds, UK"\n2,"Big" Al\n')
    assert rows(path) == [("1", "Flat 1\nLeeds, UK"), ("2", '"Big" Al')]


def test_a_guessed_encoding_is_said_and_never_written_over(cli, saved, tmp_path):
    saved("if age < 50 -> young\nelse -> old\n", "a.rules")
    for encoding, guess in ("utf-8", None), ("utf-16", None), ("cp1252", "cp1252"):
        path = saved(CLEAN.encode(encoding))
        assert read_table(path).guessed_encoding == guess
        assert ("Windows-1252" in cli("predict", "a.rules", path).stderr) == bool(guess)
    done = cli("predict", "a.rules", path, "-o", path)
    assert (done.returncode, path.read_bytes()) == (2, CLEAN.encode("cp1252"))
    done = cli("predict", "a.rules", path, "-o", path, "--encoding", "cp1252")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_late_accent_also_keeps_a_file_from_being_written_over(cli, saved, batch_size):
    batch_size(64)
    saved("if age < 50 -> young\nelse -> old\n", "a.rules")
    path = saved(("age,b\n" + "1,plain\n" * 40_000 + "2,café\n").encode("cp1252"))
    assert "is a guess" in cli("predict", "a.rules", path, "-o", path).stderr


def test_a_listed_name_may_hold_a_comma(saved):
    header = read_table(saved('"pay, gross",pay,a,b,"a,b"\n1,2,3,4,5\n')).header
    for typed, names in {
        "a, Pay,gross,pay": ["a", "pay, gross", "pay"],
        "a,b": ["a", "b"],
        '"a,b", a': ["a,b", "a"],
        r"a\,b,b": ["a,b", "b"],
    }.items():
        assert header.rejoined(split_list(typed)) == names
