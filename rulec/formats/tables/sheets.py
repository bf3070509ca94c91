"""Finding a decision table in a sheet, among titles, footnotes and empty rows and columns."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadOptions
from rulec.data.sources.headers import Row, find_header
from rulec.data.sources.opening import read_grid
from rulec.data.sources.workbooks import Grid
from rulec.formats.tables.columns import Cell
from rulec.formats.tables.spelling import Spelling
from rulec.formats.tables.writing import RUNS_ON
from rulec.formats.write.answers import LEAF
from rulec.support.errors import FormatError
from rulec.support.prose import listed

Side = Literal["input", "output"]
NOTE_HEADING = re.compile(r"(?:note|comment|remark|annotation|description)s?", re.I)
MARKED_OUTPUT = re.compile(
    r"(?:->|→|=>|(?:output|out|then|result)\s*:)\s*(.+)|(.+?)\s*\((?:output|out)\)", re.I | re.S
)
MARKED_INPUT = re.compile(r"(?:in|input|if|when)\s*:\s*(.+)|(.+?)\s*\(input\)", re.I | re.S)
_SIDES: dict[str, Side] = {
    **dict.fromkeys(("if", "when", "input", "condition"), "input"),
    **dict.fromkeys(("then", "output", "action", "conclusion"), "output"),
}
_UNIT = re.compile(r"[-–—]*|[%$€£]|[(\[][^\d,'\"]{1,12}[)\]]")
_FOOTNOTE = re.compile(r"(?:[#*†]+ ?|(?:notes?|sources?)[:.]? )\w+ ?\w", re.I)
_SENTENCE = re.compile(r"[^\W\d]+(?:: | [^\W\d]+ \S)")


@dataclass
class Table:
    above: list[str]  # the last row before the header, such as a title
    line: int
    header: list[str]
    body: list[Row]
    letters: list[str]  # each column's name in a spreadsheet
    options: ReadOptions
    percent: str | None
    usual_mark: str | None
    percents: set[tuple[int, str]]  # the rows and letters of cells that are formatted so
    notes: list[str]

    def cells(self, column: int) -> list[Cell]:
        return [Cell(f"row {line}", cells[column]) for line, cells in self.body]

    def texts(self, columns: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(cells[each] for each in columns for _, cells in self.body))

    def spelling(self, tests: Iterable[str], outcomes: Iterable[str]) -> Spelling:
        return Spelling(tests, outcomes, self.options, self.percent, self.usual_mark, self.notes)

    @property
    def sides(self) -> list[Side | None]:
        """For each column, what a row such as IF, THEN above the header says of it."""
        sides: list[Side | None] = [None]
        for mark in self.above if _is_sides(self.above) else [""] * len(self.above):
            sides.append(_side(mark) or sides[-1])
        return sides[1:]

    @property
    def is_indexed(self) -> bool:
        """Whether the first column only numbers the rows, as pandas, R and DMN's U and F do."""
        numbers = [cells[0] for _, cells in self.body]
        runs = ([str(each + start) for each in range(len(numbers))] for start in (0, 1))
        return self.header[0] in ("", "U", "F") and numbers in runs

    def drop(self, columns: Iterable[int]) -> None:
        for column in sorted(columns, reverse=True):
            for cells in (self.above, self.header, self.letters, *(row for _, row in self.body)):
                del cells[column]

    def show_percents(self, columns: Iterable[int], header_only: bool = False) -> None:
        """Write these columns' cells as a workbook shows them, where that is as a percentage."""
        for column in columns:
            for line, cells in ((self.line, self.header), *([] if header_only else self.body)):
                if (line, self.letters[column]) in self.percents:
                    self.percents.remove((line, self.letters[column]))
                    cells[column] = f"{Decimal(cells[column]).scaleb(2):f}%"


def find_table(path: Path, options: ReadOptions, percent: str | None) -> Table:
    grid = read_grid(path, options)
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in grid.rows]
    filled = [row for row in rows if any(row[1]) and not row[1][0].startswith("# ")]
    # A title merged across the table comes as one text in every cell.
    lone = {line for line, cells in filled if len(set(cells) - {""}) == 1}
    narrowed = [(line, cells[:1] if line in lone else cells) for line, cells in filled]
    start = find_header(narrowed if len(lone) < len(filled) - 1 else filled, (), str(path), options)
    if options.header_row is None and _is_sides(filled[start][1]) and filled[start + 2 :]:
        start += 1
    (line, header), *body = filled[start:]
    for at in reversed(range(1, len(header))):
        if header[at].startswith(RUNS_ON):
            for cells in (header, *(cells for _, cells in body)):
                if rest := cells[at].removeprefix(RUNS_ON):
                    cells[at - 1] = cells[at - 1].removesuffix(RUNS_ON) + rest
                cells[at] = ""
    body = [row for row in _without_footnotes(body, lone) if row[1] != header]
    if body[1:] and all(map(_UNIT.fullmatch, body[0][1])) and not header[0].startswith(LEAF):
        logging.getLogger("rulec").info(f"note: row {body.pop(0)[0]} is taken for units")
    if not body:
        raise FormatError(f"there are no rules under the header in row {line}")
    above = filled[start - 1][1] if start else [""] * len(header)
    used = [at for at, name in enumerate(header) if name or any(cells[at] for _, cells in body)]
    if not header[used[0]].startswith(LEAF):  # rulec's own numbers have no noise
        _drop_noise(grid, [(line, header), *body])
    return Table(
        [above[at] for at in used],
        line,
        [header[at] for at in used],
        [(number, [cells[at] for at in used]) for number, cells in body],
        list(map(_letters, used)),
        options,
        percent,
        # Where semicolons part the cells, 1.000 is as likely a thousand as one.
        None if grid.separator == ";" else ".",
        {(row, _letters(column)) for row, column in grid.percents},
        _looks(grid, {line, *(number for number, _ in body)}, used),
    )


def _drop_noise(grid: Grid, rows: Sequence[Row]) -> None:
    """A spreadsheet shows and compares 15 digits, so to it 0.2 + 0.01 is 0.21."""
    for line, cells in rows:
        for column, text in enumerate(cells):
            if (line, column) in grid.numbers and len(text) > 15 and "." in text:
                cells[column] = f"{float(text):.15g}"


def _looks(grid: Grid, lines: set[int], columns: Sequence[int]) -> list[str]:
    """Notes on what the sheet hides. A formula without a value is refused."""
    for line, column in sorted(grid.uncalculated):
        if line in lines:
            raise FormatError(
                f"cell {_letters(column)}{line} is a formula that was never calculated; "
                "open the workbook in a spreadsheet, and save it"
            )
    hidden = {
        "row": [str(line) for line in sorted(lines & grid.hidden_rows)],
        "column": [_letters(column) for column in columns if column in grid.hidden_columns],
    }
    return [
        f"The hidden {what}{'s' * (len(which) > 1)} {listed(which)} "
        f"{'are' if which[1:] else 'is'} read too."
        for what, which in hidden.items()
        if which
    ]


def _without_footnotes(body: list[Row], lone: set[int]) -> list[Row]:
    end = len(body)
    for position in reversed(range(1, len(body))):
        line, cells = body[position]
        if line not in lone or len(cells) < 2:
            break
        text = next(filter(None, cells))
        is_apart, is_merged = line > body[position - 1][0] + 1, all(cells)
        if (_FOOTNOTE.match(text) and not is_merged) or (is_apart and _SENTENCE.match(text)):
            end = position
    if body[end:]:
        logging.getLogger("rulec").info(f"note: from row {body[end][0]} on is taken for footnotes")
    return body[:end]


def _side(text: str) -> Side | None:
    return _SIDES.get(fold(text).removesuffix("s"))


def _is_sides(cells: Sequence[str]) -> bool:
    return {_side(cell) for cell in cells if cell} == {"input", "output"}


def _letters(column: int) -> str:
    """A column's name in a spreadsheet."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
