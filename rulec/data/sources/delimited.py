"""CSV and its relatives, streamed, with every cell kept as the text that it was.

The file is cut into blocks of whole rows, and polars splits each one. That is only right for
regular CSV, which polars assumes rather than checks. So a block with rows of other lengths goes to
Python's csv module instead, and so does the rest of the file after a stray quote or a bare
carriage return, since then it is no longer plain where rows end. Both routes give the same cells.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

import numpy as np
import polars as pl

from rulec.data.convert.cells import Array
from rulec.data.convert.spelling import mark_shown
from rulec.data.options import ReadOptions
from rulec.data.sources import batches
from rulec.data.sources.batches import Batch, Source, Stored, positions
from rulec.data.sources.headers import HEAD_ROWS, Row, extent, find_header, names_held, shortened
from rulec.data.sources.text import MAX_ROW_BYTES, text_lines
from rulec.support.errors import DataError
from rulec.support.forks import polars_is_stalled
from rulec.support.prose import counted

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**16
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


class Dialect:
    """How a file is split into cells, as its first lines show."""

    def __init__(self, file: Stored, needed: Collection[str], options: ReadOptions) -> None:
        self.name = file.name
        self._head = _first_lines(file, options)
        if sum(line.count("\0") for line in self._head[:2]) > 1:
            raise DataError(
                f"{file.name} is not text, Parquet or a workbook; if it is text in UTF-16, "
                "pass --encoding utf-16-le"
            )
        self.separator = options.separator or self._choose_separator(needed)

    def _choose_separator(self, needed: Collection[str]) -> str:
        text = "".join(self._head)
        present = [each for each in _SEPARATORS if each in text]
        if len(present) > 1 and needed:
            # The right one is that which lays the needed names bare.
            held = {each: self._names_held(each, needed) for each in present}
            present = [each for each in present if held[each] == max(held.values())]
        if len(present) > 1:
            from clevercsv import Detector

            found = Detector().detect(text[:8192].replace("\0", ""), delimiters=present)
            return str(found.delimiter if found and found.delimiter else present[0])
        return present[0] if present else ","

    def _names_held(self, separator: str, needed: Collection[str]) -> int:
        self.separator = separator
        return max((names_held(cells, needed) for _, cells in self.head_rows()[:50]), default=0)

    @property
    def padded(self) -> bool:
        """Whether spaces line the cells up, or stand beside a quoted one, as in `a, "b"`."""
        separator = re.escape(self.separator)
        cell = rf'(?:^|(?<={separator}))( *)"(?:[^"]|"")*+"( *)(?={separator}|\r?$)'
        return self.separator == " " or any(
            map(any, re.findall(cell, "".join(self._head), re.MULTILINE))
        )

    def head_rows(self) -> list[Row]:
        rows: list[Row] = []
        with suppress(DataError):  # the head may end inside a cell, and a title may be anything
            rows.extend(self.rows(self._head, 1, strict=False))
        return rows

    def rows(self, lines: Iterable[str], first: int, strict: bool = True) -> Iterator[Row]:
        """Split lines, the first of which has the number `first`."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        if padded := self.padded:
            after_quote = re.compile(f'(?<=[^"]") +(?={re.escape(self.separator)}|\r?$)')
            lines = (after_quote.sub("", line) for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=padded, strict=strict)
        line = first
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise DataError(
                f"{self.name}, line {line}: a quoted cell is not closed where it should be; "
                'a quote inside one is written twice, as in "5"" pipe"'
            ) from error


def _first_lines(file: Stored, options: ReadOptions) -> list[str]:
    lines, size = [], 0
    blocks = file.text_blocks(2 * _HEAD_BYTES)
    most = HEAD_ROWS + (options.header_row or 0)
    for line in islice(text_lines(blocks, file.name), most):
        lines.append(line)
        size += len(line)
        if size > _HEAD_BYTES and len(lines) > 50 + (options.header_row or 0):
            break
    return lines


def delimited_rows(file: Stored, options: ReadOptions) -> tuple[list[Row], str]:
    lines = text_lines(file.text_blocks(), file.name)
    dialect = Dialect(file, (), options)
    return [row for row in dialect.rows(lines, 1) if row != (1, ["sep=", ""])], dialect.separator


class DelimitedSource(Source):
    row_word = "line"
    is_text = True

    def __init__(self, file: Stored, needed: Collection[str], options: ReadOptions) -> None:
        self._dialect = dialect = Dialect(file, needed, options)
        rows = dialect.head_rows()
        index = find_header(rows, needed, file.name, options)
        line, names = rows[index]
        if any(extent(cells) for _, cells in rows[:index]):
            self.drops = "the lines above its header"
        self._semicolons = dialect.separator == ";"
        if len(names) == 1 and options.separator is None and dialect.separator == ",":
            dialect.separator = "\t"  # in a single column, 1,5 is one cell
        self._first_line = line + 1 + len(re.findall(r"\r\n?|\n", "\0".join(names)))
        self._written_width = len(names)
        self._named_width = extent(names)
        width = max(extent(cells[: len(names)]) for _, cells in rows[index:])
        super().__init__(file, names[:width], options)

    @cached_property
    def usual_mark(self) -> str | None:
        shown = {
            mark_shown(self.first_texts(at, 100)) for at in range(len(self.header.written))
        } - {None}
        if len(shown) == 1 and (self._dialect.separator != "," or shown == {"."}):
            return shown.pop()
        return None if self._semicolons else "."

    def batches(self) -> Generator[Batch]:
        # Each column of a batch has a fixed cost, so a wide file gets larger batches.
        size = batches.BATCH_BYTES * min(1 + self._written_width // 128, 4)
        blocks = self.file.text_blocks(size)
        blocks = _after_lines(blocks, self._first_line - 1)
        line, rest = self._first_line, b""
        slowly = self._dialect.padded or polars_is_stalled()
        for block in blocks:
            data = rest + block
            end = None if slowly else _end_of_rows(data, self._dialect.separator)
            if end is None or len(data) - end > MAX_ROW_BYTES:
                yield from self._split_slowly(chain([data], blocks), line)
                return
            data, rest = data[:end], data[end:]
            lines = _count(data, _NEWLINE)
            if (batch := self._split_quickly(data, line, lines)) is not None:
                yield batch
            else:
                yield from self._split_slowly([data], line)
            line += lines
        yield from self._split_slowly([rest], line)

    def _split_quickly(self, data: bytes, first: int, lines: int) -> Batch | None:
        """None unless every row has as many cells as the header."""
        separator, width = self._dialect.separator, len(self.header.written)
        names = positions(self._written_width)
        try:
            # A header of our own also stops polars from taking the first bytes for compression.
            frame = pl.read_csv(
                f"{separator.join(names)}\n".encode() + data,
                separator=separator,
                infer_schema=False,
            )
        except pl.exceptions.PolarsError:
            return None
        starts = first + np.arange(frame.height)
        if frame.height != lines:
            breaks = _count_in_cells(frame, "\n")
            starts += np.cumsum(breaks) - breaks
        if frame.to_series(-1).has_nulls():  # which is how polars pads a short row or a blank line
            inside = _count_in_cells(frame, separator).sum() if _QUOTE in data else 0
            between = _count(data, ord(separator)) - inside
            if between != frame.height * (len(names) - 1):
                written = ~_blank_lines(data)[starts - first]
                frame, starts = frame.filter(written), starts[written]
            if between != frame.height * (len(names) - 1):
                return None
        if any((frame[name].str.strip_chars() != "").any() for name in names[width:]):
            return None
        last = frame.to_series(-1)
        if len(names) == 1 and not self.keeps_empty_rows and _has_blanks(last):
            return None
        frame = frame[:, :width]
        if _QUOTE in data and any((column == "").any() for column in frame):
            frame = frame.with_columns(pl.all().replace("", None))
        if not self.keeps_empty_rows and _has_blanks(last) and _has_blanks(frame.to_series(0)):
            filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
            kept = frame.select(filled).to_series()
            return Batch(frame.filter(kept), starts[kept.to_numpy()], int((~kept).sum()))
        return Batch(frame, starts)

    def _split_slowly(self, blocks: Iterable[bytes], first: int) -> Iterator[Batch]:
        width = len(self.header.written)
        schema = dict.fromkeys(positions(width), pl.String)
        rows = self._dialect.rows(text_lines(blocks, self.file.name), first)
        size = batches.BATCH_CELLS // (4 * width) + 1
        while True:
            some = list(islice(rows, size))
            kept = list(filter(self._is_data, some))
            padded = [
                [cell or None for cell in (cells + [""] * width)[:width]] for _, cells in kept
            ]
            frame = pl.DataFrame(padded, schema, orient="row")
            lines = np.array([line for line, _ in kept], np.int64)
            # A blank line could not be a row of a table with several columns.
            possible = sum(len(cells) > 1 or width == 1 for _, cells in some)
            skipped = max(possible - len(kept), 0)
            yield Batch(frame, lines, skipped)
            if len(some) < size:
                return

    def _is_data(self, row: Row) -> bool:
        line, cells = row
        used, width = extent(cells), len(self.header.written)
        if used == 0 and self.keeps_empty_rows:
            return max(len(cells), 1) >= self._named_width
        if used == 0:
            return self._written_width == 1 and cells == [""]  # `""`, a lone column's blank
        if used > width or len(cells) < self._named_width:
            separator = self._dialect.separator
            hint = (
                f"a cell that holds {separator!r} must be in quotes"
                if used > width
                else f"delete it if it is a note; a blank cell still needs its {separator!r}"
            )
            raise DataError(
                f"{self.file.name}, line {line} has {counted(max(used, len(cells)), 'cell')}, "
                f"and the header has {width}: {shortened(separator.join(cells))!r}\nhelp: {hint}"
            )
        return True


def _after_lines(blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """The blocks without their first lines."""
    lines, data = re.compile(rb"(?:[^\r\n]*+(?:\r\n|\n|\r(?=[^\n]))){%d}" % count), b""
    for block in blocks:
        data += block
        if found := lines.match(data):
            return chain([data[found.end() :]], blocks)
    return iter(())


def _end_of_rows(data: bytes, separator: str) -> int | None:
    """Where the last whole row ends; None if quotes or line ends are irregular."""
    end = data.rfind(b"\n") + 1
    octets = np.frombuffer(data, np.uint8)
    if _RETURN in data and ((octets[:-1] == _RETURN) & (octets[1:] != _NEWLINE)).any():
        return None
    if _QUOTE not in data:
        return end
    # Quotes take turns to open and close, and each stands at a cell's edge or beside another.
    quotes = np.flatnonzero(octets[:end] == _QUOTE)
    edge = np.zeros(256, np.bool_)
    edge[[_QUOTE, _NEWLINE, _RETURN, ord(separator)]] = True
    opening, closing = quotes[::2], quotes[1::2]
    if not (edge[octets[opening[opening > 0] - 1]].all() and edge[octets[closing + 1]].all()):
        return None
    if len(quotes) % 2:
        newlines = np.flatnonzero(octets[:end] == _NEWLINE)
        outside = newlines[np.searchsorted(quotes, newlines) % 2 == 0]
        return int(outside[-1]) + 1 if len(outside) else 0
    return end


def _blank_lines(data: bytes) -> Array:
    """For each line, whether it holds nothing but its end."""
    octets = np.frombuffer(data, np.uint8)
    firsts = octets[np.append(0, np.flatnonzero(octets[:-1] == _NEWLINE) + 1)]
    return np.isin(firsts, [_NEWLINE, _RETURN])


def _count(data: bytes, octet: int) -> int:
    """Several times as quick as `data.count`, in pieces that stay in the cache."""
    pieces = np.array_split(np.frombuffer(data, np.uint8), len(data) // 2**18 + 1)
    return sum(int(np.count_nonzero(piece == octet)) for piece in pieces)


def _count_in_cells(frame: pl.DataFrame, character: str) -> Array:
    """How often the character is inside each row's cells."""
    counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
    return frame.select(counts).to_series().to_numpy().astype(np.int64)


def _has_blanks(column: pl.Series) -> bool:
    if column.has_nulls():
        return True
    visible = str(column.min()) >= "!" and str(column.max()) < "\x7f"  # far quicker than stripping
    return not visible and bool((column.str.strip_chars() == "").any())
