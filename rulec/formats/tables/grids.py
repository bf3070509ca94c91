"""A two-way grid as a spec: a block for each row of bands, and a leaf for each cell."""

from __future__ import annotations

import re

from rulec.formats.read.assembling import assemble
from rulec.formats.read.declaring import Declarations
from rulec.formats.tables.bounds import Thresholds
from rulec.formats.tables.columns import Cell
from rulec.formats.tables.inputs import read_tests
from rulec.formats.tables.outcomes import read_outcomes
from rulec.formats.tables.sheets import NOTE_HEADING, Table
from rulec.spec.model import ROOT, Decision, Keyword, Leaf, Node
from rulec.support.errors import FormatError

_CORNER = re.compile(r"(.+?)\s*(?:\\|\s/\s|\sby\s|\svs\.?\s)\s*(.+)|([^/]+)/([^/]+)", re.S)


def band_columns(table: Table) -> list[int]:
    return [at for at, text in enumerate(table.header) if at and not NOTE_HEADING.fullmatch(text)]


def read_grid(
    table: Table, declarations: Declarations, thresholds: Thresholds, output: str, ordered: bool
) -> Decision:
    columns = band_columns(table)
    if not columns:
        raise FormatError("a grid needs a column of bands, and outcomes beside it")
    headings = [declarations.heading(each) for each in _input_names(table, table.notes)]
    result = declarations.heading(output)
    thresholds.meet(each.name for each in headings)
    table.show_percents(range(len(table.header)) if table.percent else [0])
    table.show_percents(columns, header_only=True)
    letters = [table.letters[column] for column in columns]
    sides = table.cells(0)
    tops = [Cell(f"cell {table.letters[at]}{table.line}", table.header[at]) for at in columns]
    if blank := next((cell for cell in (*tops, *sides) if not cell.text), None):
        raise FormatError(f"{blank.place} has outcomes but no heading")
    # An empty cell gives no rule, and so a gap.
    filled = {
        f"{table.letters[column]}{line}": cells[column]
        for line, cells in table.body
        for column in columns
        if cells[column]
    }
    spelling = table.spelling([cell.text for cell in (*sides, *tops)], filled.values())
    axes = []
    for (heading, type), bands in zip(headings, (sides, tops), strict=True):
        name, bands = thresholds.read(bands, heading, [()] * len(bands), spelling)
        axes.append(read_tests(bands, name, declarations.heading(name).type or type, spelling))
    (first, row_tests), (second, column_tests) = axes
    declarations.require_known([first.name, second.name, result.name])
    cells = [Cell(f"cell {name}", text) for name, text in filled.items()]
    variable, values = read_outcomes(cells, result.name, result.type, spelling)
    leaves = {name: Leaf((value,), name) for name, value in zip(filled, values, strict=True)}

    def keyword(position: int) -> Keyword:
        return (Keyword.ELIF if position else Keyword.IF) if ordered else Keyword.WHEN

    nodes: list[Node] = []
    for (line, _), row_test in zip(table.body, row_tests, strict=True):
        named = zip(column_tests, (f"{letter}{line}" for letter in letters), strict=True)
        if block := [(test, leaves[name]) for test, name in named if name in leaves]:
            parent = len(nodes)
            nodes.append(Node(ROOT, keyword(parent), row_test, None, comment=f"row {line}"))
            nodes += [Node(parent, keyword(at), *branch) for at, branch in enumerate(block)]
    if not nodes:
        raise FormatError("the grid has no outcomes")
    return assemble(tuple(nodes), [first, second], [variable], notes=spelling.remarks)


def _input_names(table: Table, notes: list[str]) -> tuple[str, str]:
    """The inputs down the side and across the top."""
    corner, *tops = table.header
    over = set(table.above[1:]) - {"", table.above[0]}
    named = {found[1] for each in tops if (found := re.match(r"([^\W\d][\w ]*?) *[<>≤≥]", each))}
    if len(over or named) == 1 and "\\" not in corner:
        return corner or table.above[0] or "row", (over or named).pop()
    if found := _CORNER.fullmatch(corner):
        return found[1] or found[3], found[2] or found[4]
    notes.append("The grid does not name both its inputs; write `down \\ across` in its corner.")
    return corner or "row", "column"
