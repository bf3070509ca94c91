"""Finding a decision table in a sheet, among titles, footnotes and empty rows and columns."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadOptions
from rulec.data.sources.headers import Row, find_header
from rulec.data.sources.opening import read_cells
from rulec.formats.tables.columns import Cell
from rulec.formats.tables.spelling import Spelling
from rulec.formats.tables.writing import RUNS_ON
from rulec.support.errors import FormatError
from rulec.support.files import read_bytes

Side = Literal["input", "output"]
NOTE_HEADING = re.compile(r"(?:note|comment|remark|annotation|description)s?", re.I)
MARKED_OUTPUT = re.compile(r"(?:->|→|=>|output\s*:)\s*(.+)|(.+?)\s*\((?:output|out)\)", re.I | re.S)
_SIDES: dict[str, Side] = {
    **dict.fromkeys(("if", "when", "input", "condition"), "input"),
    **dict.fromkeys(("then", "output", "action", "conclusion"), "output"),
}
_ENDS = [
    re.compile(
        rf"(?i:{words})(?:[ _.](?i:bound|limit))?(?:(?:[ _.]|(?=[A-Z][a-z]))(.+))?"
        rf"|(.+?)(?:[ _.]\(?|(?<=[a-z])(?=[A-Z]))(?i:(?:{words})(?:[ _.](?:bound|limit))?)\)?"
    )
    for words in ("minimum|min|from|lower|low", "maximum|max|to|upper|high")
]
_END = re.compile(
    r"[-+$€£\d.,/ %]*(?:(?<=\d) [a-z]+)?|[-+]?(?:inf|infinity|∞)|(?:and|or) (?:over|above|more|up)",
    re.I,
)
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

    def cells(self, column: int) -> list[Cell]:
        return [Cell(f"row {line}", cells[column]) for line, cells in self.body]

    def texts(self, columns: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(cells[each] for each in columns for _, cells in self.body))

    def spelling(self, tests: Iterable[str], outcomes: Iterable[str]) -> Spelling:
        return Spelling(tests, outcomes, self.options, self.percent, self.usual_mark)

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

    def join_ends(self, outputs: Sequence[str]) -> list[str]:
        """Make one column of bands of each pair such as `age min`, `age max`. Returns its names."""
        joined = []
        for at in reversed(range(len(self.header) - 1)):
            low, high = (
                pattern.fullmatch(self.header[at + step]) for step, pattern in enumerate(_ENDS)
            )
            if not (low and high and (name := low[1] or low[2]) == (high[1] or high[2])):
                continue
            pairs = {(cells[at], cells[at + 1]) for _, cells in self.body}
            if not name and len(pairs) > len(self.texts([at])):
                continue  # `from` and `to` are zones, as in a table of fares
            name = name or "value"
            ends = self.header[at : at + 2]
            is_input = set(map(fold, ends)).isdisjoint(map(fold, outputs))
            is_input &= self.sides[at] != "output" and not any(map(MARKED_OUTPUT.fullmatch, ends))
            if is_input and all(map(_END.fullmatch, self.texts([at, at + 1]))):
                is_marked = outputs or any(map(MARKED_OUTPUT.fullmatch, self.header))
                if at + 2 == len(self.header) and not is_marked:
                    raise FormatError(
                        f"{ends[0]} and {ends[1]} come last, so they may be a band or outcomes; "
                        "name the outcomes with --outputs"
                    )
                for _, cells in self.body:
                    first, last = (x if re.search(r"\d", x) else "" for x in cells[at : at + 2])
                    half = f">= {first}" * bool(first) + f"<= {last}" * bool(last)
                    band = f"{first} to {last}" if first and last else half
                    cells[at : at + 2] = [band or "-"]
                self.header[at : at + 2] = [name]
                del self.above[at + 1], self.letters[at + 1]
                joined.append(name)
        return joined


def find_table(path: Path, options: ReadOptions, percent: str | None) -> Table:
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in read_cells(path, options)]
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
    if not body:
        raise FormatError(f"there are no rules under the header in row {line}")
    above = filled[start - 1][1] if start else [""] * len(header)
    used = [at for at, name in enumerate(header) if name or any(cells[at] for _, cells in body)]
    return Table(
        [above[at] for at in used],
        line,
        [header[at] for at in used],
        [(number, [cells[at] for at in used]) for number, cells in body],
        list(map(_letters, used)),
        options,
        percent,
        # Where semicolons part the cells, 1.000 is as likely a thousand as one.
        None if _has_semicolons(path, rows) else ".",
    )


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


def _has_semicolons(path: Path, rows: Sequence[Row]) -> bool:
    """Whether the file has more of them than its cells hold."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    return read_bytes(path).count(b";") > sum(cell.count(";") for _, row in rows for cell in row)


def _side(text: str) -> Side | None:
    return _SIDES.get(fold(text).removesuffix("s"))


def _is_sides(cells: Sequence[str]) -> bool:
    return {_side(cell) for cell in cells if cell} == {"input", "output"}


def _letters(column: int) -> str:
    """A column's name in a spreadsheet."""
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
