import json

import openpyxl
import pytest
import xlsxwriter

import rulec
from rulec.data.sources.opening import read_grid


def test_a_formula_with_no_saved_value_is_not_taken_for_a_blank(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("loans")
    for row in ["id", "income", "note"], [1, 5, "=1+1"], [2, None], [3, "=IF(A4<9,12,0)"]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    spec = rulec.parse("input income: real or missing\nif income is missing -> a\nelse -> b")
    with pytest.raises(rulec.NoAnswerError, match=r"(?s)1 of 3 rows.*row 4: income = =IF\(A4<9"):
        rulec.predict(spec, tmp_path / "a.xlsx")


@pytest.mark.parametrize("mode", ["auto", "manual"])
@pytest.mark.parametrize("test", ["x < 10", "x = a", "x", "x < 2025-01-01"])
@pytest.mark.parametrize("formula", ["=A2*2", "{=SUM(A2:A2*2)}"])
def test_the_zero_that_stands_in_for_a_formula_is_no_value(tmp_path, mode, test, formula):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.set_calc_mode(mode)
        book.add_worksheet("notes")
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "x"])
        sheet.write_row(1, 0, [50, formula])
    with pytest.raises(rulec.NoAnswerError, match=r"row 2: x = =.* was never calculated"):
        rulec.predict(rulec.parse(f"if {test} -> low\nelse -> high"), tmp_path / "a.xlsx")


@pytest.mark.parametrize("stored", [100, 0])
def test_a_calculated_formula_is_its_value(tmp_path, stored):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.calc_on_load = bool(stored)  # a spreadsheet that saves does not ask for it
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "x"])
        sheet.write_formula("B2", "=A2*2", value=stored)
    spec = rulec.parse("if x < 10 -> low\nelse -> high")
    assert rulec.predict(spec, tmp_path / "a.xlsx").tolist() == ["high" if stored else "low"]


@pytest.mark.parametrize(
    ("number_format", "number", "shown"),
    [
        ("00000", 1234, "01234"),
        ("00000", 123456, "123456"),
        ("[$-409]00000;@", 7, "00007"),
        (r"00000\-0000", 12345678, "01234-5678"),
        ("000-00-0000", 1234567, "001-23-4567"),
        ("00000", 12.5, "12.5"),
        ("#,##0.00", 1234, "1234"),
    ],
)
def test_a_code_is_what_the_sheet_shows(tmp_path, number_format, number, shown):
    book = openpyxl.Workbook()
    for row in ["zip"], [number], [99999]:
        book.active.append(row)
    book.active["A2"].number_format = number_format
    book.save(tmp_path / "a.xlsx")
    spec = rulec.parse(f'input zip: category\nif zip = "{shown}" -> near\nelse -> far')
    assert rulec.predict(spec, tmp_path / "a.xlsx").tolist() == ["near", "far"]


def test_a_grid_tells_how_the_sheet_looks(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in ["a", "b", "c"], [0.05, 5, "x"], [1, 2, "=A3"]:
        sheet.append(row)
    sheet["A2"].number_format, sheet["B2"].number_format = "0.0%", '0"%"'
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True
    book.save(tmp_path / "a.xlsx")
    grid = read_grid(tmp_path / "a.xlsx")
    assert grid.rows[1:] == [(2, ["0.05", "5", "x"]), (3, ["1", "2", "=A3"])]
    assert (grid.percents, grid.hidden_rows, grid.hidden_columns) == ({(2, 0)}, {3}, {1})
    assert (grid.uncalculated, len(grid.numbers)) == ({(3, 2)}, 4)


def test_a_column_of_mixed_types_passes_through(tmp_path):
    book, cells = openpyxl.Workbook(), [1.5, "n/a", True, 7]
    for row in ["x", "note"], *([1, cell] for cell in cells):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    spec = rulec.parse("if x < 10 -> low\nelse -> high")
    for name in "b.xlsx", "b.jsonl":
        rulec.predict_file(spec, tmp_path / "a.xlsx", tmp_path / name)
    written = openpyxl.load_workbook(tmp_path / "b.xlsx").active["B"][1:]
    assert [cell.value for cell in written] == cells
    lines = (tmp_path / "b.jsonl").read_text().splitlines()
    assert [json.loads(line)["note"] for line in lines] == cells
