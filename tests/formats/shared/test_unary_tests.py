import pytest

import rulec
from rulec.formats.read.conforming import conform
from rulec.formats.shared.unary_tests import parse_literal, parse_tests, print_literal, print_tests
from rulec.geometry.cells import contains, join
from rulec.geometry.lowering import lower
from rulec.spec.printer import show_condition
from tests import oracle

FEEL = {
    "-": "true",
    "<= 4": "x <= 4",
    "? > -1.5": "x > -1.5",
    "[1..5)": "1 <= x < 5",
    "]1..5[": "1 < x < 5",
    "[1.5..2], (3..4]": "1.5 <= x <= 2 or 3 < x <= 4",
    '"a, b", "c\\"d", null': 'x in {"a, b", "c\\"d"} or missing',
    'not("a")': "not (x = a)",
    'not("a", null)': "x != a and x is not missing",
    "not(< 5)": "x >= 5",
    '>= date("2024-02-29")': "x >= 2024-02-29",
    '[@"2024-01-01"..@"2024-02-01")': "2024-01-01 <= x < 2024-02-01",
    '"\\uD83D\\uDE00"': 'x = "😀"',
    "false": "x = false",
    "? < 1 or ? > 5": "x < 1 or x > 5",
    "9 <= ?": "x >= 9",
    "? in ]1..5], 7": "1 < x <= 5 or x = 7",
    "? in (1, 2, > 8)": "x in {1, 2} or x > 8",
    'list contains(["a?", "b or c"], ?)': 'x in {"a?", "b or c"}',
    "? between 6 and 9 and ? != 7": "6 <= x <= 9 and not (x = 7)",
    "(? < 1 or ? > 5) and not(? > 8)": "(x < 1 or x > 5) and x <= 8",
    "not(? = 1 or ? > 5)": "not (x = 1) and x <= 5",
    "? != null": "x is not missing",
}
LOOSE = {
    "Any": "true",
    "≤ 4": "x <= 4",
    "120-129": "120 <= x <= 129",
    "-5 – -1": "-5 <= x <= -1",
    "18.5-<25": "18.5 <= x < 25",
    "18 to 25": "18 <= x <= 25",
    "between 1 and 2": "1 <= x <= 2",
    "65+": "x >= 65",
    "under 18": "x < 18",
    "3 or fewer": "x <= 3",
    "[1, 5)": "1 <= x < 5",
    "(0, inf)": "x > 0",
    "> 4 and <= 7": "x > 4 and x <= 7",
    "2 < age <= 8": "2 < x <= 8",
    "2024-01-01 - 2024-06-30": "2024-01-01 <= x <= 2024-06-30",
    "north, A-B": 'x in {north, "A-B"}',
    "over limit": 'x = "over limit"',
    "1e-3": "x = 0.001",
    "missing": "x is missing",
}


@pytest.mark.parametrize(("text", "meaning"), FEEL.items())
def test_feel(text, meaning):
    assert show_condition(parse_tests(text, "x")) == meaning
    assert show_condition(parse_tests(text, "x", loose=True)) == meaning


@pytest.mark.parametrize(("text", "meaning"), LOOSE.items())
def test_loose_spellings(text, meaning):
    assert show_condition(parse_tests(text, "x", loose=True)) == meaning


@pytest.mark.parametrize(
    "text",
    [
        '""',
        "? + 1 > 2",
        "? > 1 or 5",
        "? > limit",
        "? < ?",
        "120-129",
        "limit",
        "< null",
        '"open',
        "1e999",
        'date("2023-02-29")',
    ],
)
def test_what_is_not_plain_feel_is_refused(text):
    with pytest.raises(rulec.FormatError):
        parse_tests(text, "x")


def test_a_thousands_separator_is_not_read_as_a_list():
    with pytest.raises(rulec.FormatError, match="one number or a list"):
        parse_tests("< 125,000", "x", loose=True)


@pytest.mark.parametrize("loose", [False, True])
@pytest.mark.parametrize(
    "label", ["a", "", "any", "1", "not a", "a, b", '\\b"\b\n', "TRUE", "-", "inf"]
)
def test_labels_read_back(label, loose):
    assert parse_literal(print_literal(label, loose), loose) == label


@pytest.mark.parametrize("loose", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "input x: real or missing\nwhen x in {1, 2.5} -> 1",
        "input x: integer in [0, 9]\nwhen x in {0, 4} -> 1",
        'input x: category or missing\nwhen x in {a, "not b"} -> 1',
        "input x: boolean or missing\nwhen x -> 1",
        "input x: date\nwhen x = 2024-02-29 -> 1",
    ],
)
def test_every_set_of_cells_reads_back(text, loose):
    program = lower(rulec.parse(text))
    axis, variable = program.axes[0], program.spec.inputs[0]
    size = axis.all[1]
    for bits in range(1, 2**size - 1):
        cells = join((cell, cell + 1) for cell in range(size) if bits >> cell & 1)
        read = conform(parse_tests(print_tests(axis, cells, loose), "x", loose=loose), variable)
        for row in oracle.all_rows(program.spec):
            holds = oracle.holds(read, row, {"x": variable.type})
            assert holds == contains(cells, axis.cell_of(row["x"])), (read, row)
