"""Every kind of data gives the same columns; and what is written reads back."""

import io
import multiprocessing
import subprocess
import sys
from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rulec import DataError, LimitError, RulecError
from rulec.data import writing
from rulec.data.inference import infer_column
from rulec.data.options import read_options
from rulec.data.table import read_table, vector_table
from rulec.data.writing import write_rows
from rulec.spec.types import Kind, Type
from tests.data.convert.test_columns import plain

COLUMNS = {
    "real": [0.12345678901234, None, 1e-12],
    "integer": [1, None, -3],
    "boolean": [True, None, False],
    "date": [date(1970, 1, 2), None, date(1969, 12, 31)],
    "category": ["é", None, "a label of more than twelve bytes"],
    "id": ["a", "b", "c"],
}
EXPECTED = {**COLUMNS, "boolean": ["true", None, "false"], "date": [1, None, -1]}
del EXPECTED["id"]


def through(write, name):
    def convert(frame, folder):
        getattr(frame, write)(folder / name)
        return folder / name

    return convert


FORMS = {
    "polars": lambda frame, _: frame,
    "lazy": lambda frame, _: frame.lazy(),
    "polars categorical": lambda frame, _: frame.cast({"category": pl.Categorical}),
    "pandas": lambda frame, _: frame.to_pandas(),
    "pandas nullable": lambda frame, _: frame.to_pandas().convert_dtypes(),
    "pandas arrow": lambda frame, _: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas object": lambda frame, _: frame.to_pandas().astype(object),
    "pandas categorical": lambda frame, _: frame.to_pandas().astype("category"),
    "pyarrow": lambda frame, _: frame.to_arrow(),
    "record batch": lambda frame, _: frame.rechunk().to_arrow().to_batches()[0],
    "duckdb": lambda frame, _: duckdb.from_arrow(frame.to_arrow()),
    "dict": lambda frame, _: frame.to_dict(as_series=False),
    "dict of arrays": lambda frame, _: {each.name: each.to_numpy() for each in frame},
    "row dicts": lambda frame, _: frame.to_dicts(),
    "nested list": lambda frame, _: frame.rows(),
    "object array": lambda frame, _: np.array(frame.rows(), object),
    "csv": through("write_csv", "data.csv"),
    "parquet": through("write_parquet", "data[1].parquet"),
    "excel": through("write_excel", "data.XLSX"),
    "json lines": through("write_ndjson", "data.jsonl"),
    "json": through("write_json", "data.json"),
}


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_columns(form, copies, tmp_path):
    data = FORMS[form](pl.concat([pl.DataFrame(COLUMNS)] * copies), tmp_path)
    table = read_table(data, EXPECTED, columns=list(COLUMNS))
    for kind, expected in EXPECTED.items():
        assert plain(table.column(kind, Type(Kind(kind)))) == expected * copies


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"lazy", "duckdb"}))
def test_reading_after_a_fork_never_hangs(form, tmp_path):
    data = FORMS[form](pl.concat([pl.DataFrame(COLUMNS)] * 100), tmp_path)

    def read():
        table = read_table(data, EXPECTED, columns=list(COLUMNS))
        for kind, expected in EXPECTED.items():
            assert plain(table.column(kind, Type(Kind(kind)))) == expected * 100

    def refuse():
        with pytest.raises(RulecError, match="spawn"):
            read()

    read()
    child = multiprocessing.get_context("fork").Process(
        target=refuse if form == "parquet" else read
    )
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0


def test_arrays_are_neither_copied_nor_widened():
    array = np.ones((5, 2), np.float32)
    for data in (array, pd.DataFrame(array, copy=False)):
        values = read_table(data).column("X2", Type(Kind.REAL)).values
        assert values.dtype == np.float32 and np.shares_memory(values, array)


def test_arrays_and_rows_load_no_frame_library():
    code = (
        "import sys, numpy; from rulec.data.table import read_table\n"
        "from rulec.data.inference import infer_column as infer\n"
        "infer(read_table(numpy.ones((2, 2))), 'X1'); infer(read_table({'a': 'x'}), 'a')\n"
        "assert not {'polars', 'narwhals', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_blanks_and_infinities_in_a_matrix_are_noticed():
    table = read_table(np.array([[1.0, np.nan, np.inf]]))
    assert [infer_column(table, name).type.missing for name in ("X1", "X2")] == [False, True]
    with pytest.raises(DataError, match="X3 = 'inf' is not finite"):
        infer_column(table, "X3")


def test_masked_cells_are_blank():
    table = read_table(np.ma.masked_equal([[1, 2], [3, 4]], 2))
    assert plain(infer_column(table, "X2")) == [None, 4]


def test_categoricals_keep_their_order():
    grades = pd.Series(pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True))
    for values in (
        grades,
        pa.array(grades),
        pl.Series(["high", "low"], dtype=pl.Enum(["low", "mid", "high"])),
    ):
        column = infer_column(vector_table("grade", values), "grade")
        assert column.type == Type(Kind.ORDERED, labels=("low", "mid", "high"))
        assert plain(column) == ["high", "low"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 3)), "3 columns without names, and the spec has 2 inputs"),
        (np.ones((2, 2, 2)), "not 3 dimensions"),
        ({"a": [1, 2], "b": [1]}, "b has 1 row, and a has 2"),
        ([[1, 2], [3]], "row 2"),
        (None, "not NoneType"),
        (io.StringIO("a\n1\n"), "open file"),
        ("absent.csv", "cannot read absent.csv: No such file"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns named a"),
    ],
)
def test_unusable_data(data, message):
    with pytest.raises(DataError, match=message):
        read_table(data, ["a"], columns=["a", "b"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1\0\0\0\0", "as Parquet"),
        (b"PK\x03\x04\0\0", "as a workbook"),
        ('{"a": 1}\n{"a": \n', "line 2 is not JSON"),
        ('{"a": 1}\n[1]\n', "line 2 is not a JSON object"),
    ],
)
def test_broken_files(saved, content, message):
    with pytest.raises(DataError, match=message):
        read_table(saved(content))


def test_json_keys_and_types_may_change_late(saved, batch_size):
    batch_size(64)
    table = read_table(saved('{"a": 1}\n' * 50 + '\n{"a": 1.5, "b": "x"}\n'), ["a", "b"])
    assert (table.place(50), table.text("a", 50), table.text("b", 50)) == ("line 52", "1.5", "x")


def test_text_beside_typed_numbers_cannot_change_them(saved):
    path = saved('{"a": "12,5"}\n{"a": 1.234}\n')
    for decimal, expected in ((None, ["unreadable", 1.234]), (",", [12.5, 1.234])):
        table = read_table(path, options=read_options({"decimal": decimal}))
        assert plain(table.column("a", Type(Kind.REAL))) == expected


@pytest.mark.parametrize("unit", ["D", "ns"])
def test_a_duration_is_no_number(unit):
    table = read_table({"x": np.array([3, "NaT"], f"m8[{unit}]")})
    assert plain(table.column("x", Type(Kind.REAL))) == ["unreadable", None]
    with pytest.raises(DataError, match="is a duration"):
        infer_column(table, "x")


def test_a_dictionary_of_float32_is_not_widened():
    table = read_table(pa.table({"x": pa.array([0.1], pa.float32()).dictionary_encode()}))
    assert plain(table.column("x", Type(Kind.REAL))) == [0.1]


def test_labels_that_a_categorical_does_not_use_settle_nothing():
    days = pl.Series(["13/04/2025"] + ["03/04/2025"] * 9, dtype=pl.Categorical)[1:]
    for values in (days, days.to_pandas().cat.set_categories(["13/04/2025", "03/04/2025"])):
        with pytest.raises(DataError, match="--date-order"):
            read_table({"x": values}).column("x", Type(Kind.DATE))


def test_an_index_saved_to_parquet_is_not_among_the_names(tmp_path):
    pd.DataFrame({"a": [1, 2, 3]}, [7, 0, 3]).to_parquet(tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet").names == ["a"]


def test_decimal_columns():
    frame = pl.DataFrame({"a": [Decimal("0.10"), None], "b": [Decimal(2**53 + 1), None]})
    assert plain(infer_column(read_table(frame), "a")) == [0.1, None]
    assert plain(infer_column(read_table(frame), "b")) == [2**53 + 1, None]


def test_the_sheet_is_the_one_with_the_names_or_else_must_be_chosen(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Notes", "x"])
    sheet = book.create_sheet("Claims")
    for row in (["Title"], [], [None, "x", "y"], [None, 1e-12, 1], [], [None, "#DIV/0!", 2]):
        sheet.append(row)
    book.save(path)
    table = read_table(path, ["x", "y"])
    assert plain(table.column("x", Type(Kind.REAL))) == [1e-12, "unreadable"]
    assert table.place(1) == "row 6"
    with pytest.raises(DataError, match="sheets Sheet and Claims; choose one with --sheet"):
        read_table(path, ["x"])
    for sheet in ("claims", 2):
        assert len(read_table(path, ["x"], read_options({"sheet": sheet}))) == 2


def test_in_a_workbook_text_stays_text_and_no_digit_is_lost(tmp_path):
    row = ["=1+1", "{=A1}", "007", "http://example.com", 2**62 + 1, Decimal("1.25"), True]
    write_rows(tmp_path / "out.xlsx", ["=A1", *"bcdefg"], [row])
    header, cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in cells] == [*row[:4], str(2**62 + 1), 1.25, True]
    assert [cell.data_type for cell in (header[0], *cells)] == [*"ssssssnb"]
    assert cells[3].hyperlink is None


def test_a_workbook_keeps_markup_as_text_and_floats_exact(tmp_path):
    row = ["<r><t>a</t></r>", 0.1 + 0.2, 1e-30]
    write_rows(tmp_path / "out.xlsx", [*"abc"], [row])
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]] == row


def test_a_table_too_long_for_a_sheet_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHEET_ROWS", 3)
    write_rows(tmp_path / "fits.xlsx", ["a"], [[1], [2]])
    with pytest.raises(LimitError, match="at most 2 rows"):
        write_rows(tmp_path / "out.xlsx", ["a"], [[1], [2], [3]])
    assert [path.name for path in tmp_path.iterdir()] == ["fits.xlsx"]


LONG_FORMS = {
    "objects": lambda texts: np.array(texts, object),
    "fresh objects": lambda texts: np.array([text and (text + " ")[:-1] for text in texts], object),
    "fixed width": lambda texts: np.array([text or "" for text in texts]),
    "arrow": lambda texts: pa.array(texts),
    "sliced arrow": lambda texts: pa.array(["before", *texts], pa.large_string())[1:],
    "chunked arrow": lambda texts: pa.chunked_array([texts[:999], texts[999:]]),
    "polars": pl.Series,
    "polars categorical": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}


@pytest.mark.parametrize("distinct", [2_000, 30_000])
@pytest.mark.parametrize("form", LONG_FORMS)
def test_long_columns_of_labels(form, distinct):
    labels = [None, *("é" * (number % 11) + str(number) for number in range(distinct))]
    picks = np.random.default_rng(0).integers(
        len(labels), size=270_000 if distinct < 9999 else 60_000
    )
    texts = [labels[pick] for pick in picks]
    column = read_table({"x": LONG_FORMS[form](texts)}).column("x", Type(Kind.CATEGORY), ["é1"])
    assert plain(column) == texts


def test_a_merged_cell_holds_its_value_throughout(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], ["north", 1], [None, 2], [None, 3]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    assert plain(infer_column(read_table(tmp_path / "book.xlsx"), "a")) == ["north", "north", None]
