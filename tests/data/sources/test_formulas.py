import openpyxl
import pytest

import rulec


def test_a_formula_with_no_saved_value_is_not_taken_for_a_blank(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("loans")
    for row in ["id", "income", "note"], [1, 5, "=1+1"], [2, None], [3, "=IF(A4<9,12,0)"]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    spec = rulec.parse("input income: real or missing\nif income is missing -> a\nelse -> b")
    with pytest.raises(rulec.NoAnswerError, match=r"(?s)1 of 3 rows.*row 4: income = =IF\(A4<9"):
        rulec.predict(spec, tmp_path / "a.xlsx")
