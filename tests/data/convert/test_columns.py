"""Converting cells to a type, and inferring the type for learning."""

import logging
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from rulec import DataError, OptionError
from rulec.data.inference import infer_column
from rulec.data.options import read_options
from rulec.data.table import read_table
from rulec.learner.problem.options import Request
from rulec.spec.types import Kind, Type

BAD = "unreadable"


def plain(column):
    """A column as Python values."""
    values = column.values.tolist()
    if column.labels:
        values = [column.labels[code] for code in values]
    for row in np.flatnonzero(column.blanks()):
        values[row] = BAD if column.unreadable is not None and column.unreadable[row] else None
    return values


@pytest.fixture(params=["list", "polars", "file"])
def table(request, saved):
    """The same texts, through each of the routes that text can take."""

    def make(texts, **options):
        data = {"x": texts}
        if request.param == "polars":
            data = pl.DataFrame(data)
        if request.param == "file":
            data = saved("id,x\n" + "".join(f'a,"{text}"\n' for text in texts))
        return read_table(data, ["x"], read_options(options))

    return make


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1", " 2.5 ", "+3", "1e3", ".5", "−4", "１２", "007"], [1, 2.5, 3, 1e3, 0.5, -4, 12, 7]),
        (["1", "", " ", "NA", "n/a", "?", ".", "NaN", "#N/A", "null"], [1] + [None] * 9),
        (["1,234.5", "1,234", "12,34,567", "1 234", "1'234"], [1234.5, 1234, 1234567, 1234, 1234]),
        (["12,5", "1.234", "1,234", "1.234,5", "1\xa0234,5"], [12.5, 1234, 1.234, 1234.5, 1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1.5", "2,5", "5%", "$5", "(5)", "1 2", "1_0", "#DIV/0!"], [1.5] + [BAD] * 7),
        (["10²", "5¹", "①", "1₂", "1½"], [BAD] * 5),
    ],
)
def test_numbers(table, texts, expected):
    assert plain(table(texts).column("x", Type(Kind.REAL))) == expected


def test_integers_are_exact_to_64_bits_and_never_truncated(table):
    big, integer = 2**53 + 1, Type(Kind.INTEGER)
    assert plain(table([str(big), "1"]).column("x", integer)) == [big, 1]
    assert plain(table([str(big), "1.0", "NA"]).column("x", integer)) == [big, 1, None]
    assert plain(table(["17.9"]).column("x", integer)) == [17.9]


def test_one_comma_before_three_digits_needs_an_option(table):
    with pytest.raises(DataError, match=r"x = '1,234' could be 1234 or 1\.234; .* --decimal"):
        table(["7", "1,234"]).column("x", Type(Kind.REAL))
    assert plain(table(["1,234"], decimal=".").column("x", Type(Kind.REAL))) == [1234]
    assert plain(table(["1,234"], decimal=",").column("x", Type(Kind.REAL))) == [1.234]


def test_other_columns_can_show_a_decimal_mark_but_not_thousands(saved):
    def read(text):
        return plain(read_table(saved(text), ["x"]).column("x", Type(Kind.REAL)))

    assert read("x;y\n1,234;2,5\n") == read("x;y\n1.234;2.5\n") == [1.234]
    for text in ("x;y\n1.234;2,5\n", "x\ty\n1.234\t2,5\n", "x;y\n1.234;2\n", "x;y\n1,234;2\n"):
        with pytest.raises(DataError, match="--decimal"):
            read(text)


def days(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "20240131",
        "31/01/2024",
        "1/31/2024",
        "31.01.2024",
        "31 Jan 2024",
        "31JAN2024",
        "31st January 2024",
        "Jan 31, 2024",
        "Wednesday, January 31, 2024",
        "Wed 31/01/2024",
        "2024-01-31 00:00:00",
        "2024-01-31T00:00:00.000Z",
    ],
)
def test_dates(table, text):
    assert plain(table([text, ""]).column("x", Type(Kind.DATE))) == [days(2024, 1, 31), None]


def test_what_is_not_a_date(table):
    texts = ["2023-02-29", "45322", "31/01/24", "2024-01-31 09:30", "2024-01-1²"]
    column = table(texts).column("x", Type(Kind.DATE))
    assert plain(column) == [BAD] * 5
    assert "two-digit year" in column.why(2)
    for text in ("2023-02-29", "2024-13-01", "2024-00-10", "0000-01-01", "24-01-31"):
        assert plain(table([text]).column("x", Type(Kind.DATE))) == [BAD]


def test_day_or_month_first_is_settled_by_the_column_or_an_option(table):
    def first(texts, **options):
        return plain(table(texts, **options).column("x", Type(Kind.DATE)))[0]

    assert first(["03/04/2025", "13/04/2025"]) == days(2025, 4, 3)
    assert first(["03/04/2025", "04/13/2025"]) == days(2025, 3, 4)
    assert first(["03/04/2025"], date_order="mdy") == days(2025, 3, 4)
    for others in ([], ["13/04/2025", "04/13/2025"]):
        with pytest.raises(DataError, match=r"2025-04-03 or 2025-03-04; .*--date-order"):
            first(["03/04/2025", *others])


def test_booleans(table):
    column = table(["TRUE", " yes", "1", "No", "0", "f", "NA", "2"]).column("x", Type(Kind.BOOLEAN))
    assert plain(column) == ["true"] * 3 + ["false"] * 3 + [None, BAD]


def test_labels_keep_their_text_and_match_loosely_only_where_one_fits(table):
    known = ["north", "007", "é", "ab", "AB"]
    texts = [" NORTH", "7.0", "007", "e\u0301", "AB ", "Ab", "NA", "None", ""]
    column = table(texts).column("x", Type(Kind.LABELS, labels=tuple(known)))
    assert plain(column) == ["north", "007", "007", "é", "AB", BAD, None, "None", None]
    assert column.labels[:5] == tuple(known)


def test_na_is_a_label_where_the_spec_names_it_or_the_option_says(table):
    assert plain(table(["NA"]).column("x", Type(Kind.LABELS, labels=("NA", "ZA")))) == ["NA"]
    assert plain(table(["NA", "?"], missing="?").column("x", Type(Kind.CATEGORY))) == ["NA", None]
    numbers = table(["-999", "NA", "1"], missing="-999").column("x", Type(Kind.REAL))
    assert plain(numbers) == [None, None, 1]


def test_python_values_of_mixed_types():
    def read(values, kind):
        return plain(read_table({"x": values}).column("x", Type(kind)))

    assert read([np.float32(0.1), Decimal("2.50"), "3", None], Kind.REAL) == [0.1, 2.5, 3, None]
    assert read([2**53 + 1, None], Kind.INTEGER) == [2**53 + 1, None]
    assert read([1, True, 1.5, [1]], Kind.CATEGORY) == ["1", "true", "1.5", "[1]"]
    moments = [date(1970, 1, 2), datetime(1970, 1, 3), datetime(1970, 1, 3, 9)]
    assert read(moments, Kind.DATE) == read(np.array(moments, "M8[ns]"), Kind.DATE) == [1, 2, BAD]


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["1", "2", "NA"], Kind.INTEGER),
        (["1"] * 2000 + ["1.5"], Kind.REAL),
        (["1", "1e-3"], Kind.REAL),
        (["1,5", "2"], Kind.REAL),
        (["007", "8", "9"], Kind.LABELS),
        (["05", "1.5"], Kind.REAL),
        (["TRUE", "false"], Kind.BOOLEAN),
        (["yes", "no"], Kind.LABELS),
        (["2024-01-31", ""], Kind.DATE),
        (["2024-01-31 09:30"], Kind.DATE),
        (["a", "b", "1"], Kind.LABELS),
        (["-", "+", "?"], Kind.LABELS),
    ],
)
def test_inferred_kinds(table, texts, kind):
    assert infer_column(table(texts), "x").type.kind is kind


@pytest.mark.parametrize(
    "texts", [["1", "2", "3O"], ["1", "2", "inf"], ["2024-01-31", "2024-02-01", "2024-02-30"]]
)
def test_one_bad_cell_is_an_error_and_never_a_switch_to_labels(table, texts):
    with pytest.raises(DataError, match=f"(line 4|row 3): x = '{texts[-1]}'"):
        infer_column(table(texts), "x")
    assert infer_column(table(texts, as_labels="x"), "x").type.labels == tuple(texts)


def test_learning_says_how_it_read_labels(table, caplog):
    with caplog.at_level(logging.INFO, "rulec"):
        column = infer_column(table(["b10", "b2", "B2", " b2", "NA"]), "x")
    assert column.type == Type(Kind.LABELS, labels=("B2", "b2", "b10"), missing=True)
    assert plain(column) == ["b10", "b2", "B2", "b2", None]
    assert "read NA as missing in 1 row" in caplog.text
    assert "B2 / b2" in caplog.text


def test_numbers_with_a_unit_are_pointed_out(table, caplog):
    infer_column(table(["1st", "2nd", "3rd"]), "x")
    assert not caplog.text
    infer_column(table(["34.1 mm", "7 mm", "9mm"]), "x")
    assert "take 'mm' out of the cells" in caplog.text


@pytest.mark.parametrize("pattern", ["1/{}/24", "0{}-Mar-24"])
def test_dates_that_are_learned_as_labels_are_pointed_out(table, caplog, pattern):
    infer_column(table([pattern.format(day) for day in (1, 2, 3)]), "x")
    assert "as a date, write it with a four-digit year" in caplog.text


def test_a_common_word_does_not_turn_many_numbers_into_labels(table):
    texts = [f"{number}.5" for number in range(30)] + ["unknown"] * 70
    with pytest.raises(DataError, match="x = 'unknown' is not a number"):
        infer_column(table(texts), "x")
    assert infer_column(table(texts, missing="unknown"), "x").type == Type(Kind.REAL, missing=True)


def test_a_totals_row_is_not_learned_from(saved):
    with pytest.raises(DataError, match="line 4: this row totals the others"):
        infer_column(read_table(saved("who,x\na,1\nb,2\nTotal,3\n")), "x")


def test_options_are_checked():
    options, reading, chosen = Request.of({"seed": 1, "read": {"sheet": 2}})
    assert (reading, options.seed, chosen) == (read_options({"sheet": 2}), 1, {"seed"})
    for wrong in ({"shet": 1}, {"decimal": ";"}, {"encoding": "hex"}, {"separator": "ab"}):
        with pytest.raises(OptionError):
            read_options(wrong)


def test_true_is_one_only_in_a_column_of_truths(table):
    assert plain(table(["True", "False"]).column("x", Type(Kind.REAL))) == [1, 0]
    assert plain(table(["True", "34"]).column("x", Type(Kind.REAL))) == [BAD, 34]
