"""How a text file is parted into cells, as its first lines show."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import islice

from rulec.data.options import ReadOptions
from rulec.data.sources.batches import Stored
from rulec.data.sources.headers import HEAD_ROWS, Row, names_held
from rulec.data.sources.quoting import Dialect, lenient_block
from rulec.data.sources.splitting import split_rows
from rulec.data.sources.text import text_lines
from rulec.support.errors import DataError
from rulec.support.forks import with_polars

_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**16
_TITLE_ROWS = 50


class Head:
    """A file's first lines."""

    def __init__(self, file: Stored, options: ReadOptions) -> None:
        self._source, self._options = file.name, options
        self._lines: list[str] = []
        size, above = 0, options.header_row or 0
        lines = text_lines(file.text_blocks(2 * _HEAD_BYTES), file.name)
        for line in islice(lines, HEAD_ROWS + above):
            self._lines.append(line)
            size += len(line)
            if size > _HEAD_BYTES and len(self._lines) > _TITLE_ROWS + above:
                break
        if sum(line.count("\0") for line in self._lines[:2]) > 1:
            raise DataError(
                f"{file.name} is not text, Parquet or a workbook; if it is text in UTF-16, "
                "pass --encoding utf-16-le"
            )
        self._text = "".join(self._lines)

    def dialect(self, needed: Collection[str]) -> Dialect:
        return self._parted_by(self._options.separator or self._separator(needed))

    def rows(self, dialect: Dialect, most: int | None = None) -> list[Row]:
        text = "".join(self._lines[:most]).encode()
        return with_polars(split_rows, lenient_block(text, dialect), dialect)

    def _separator(self, needed: Collection[str]) -> str:
        present = [each for each in _SEPARATORS if each in self._text]
        if len(present) > 1 and needed:
            # The right one is that which lays the needed names bare.
            held = {each: self._names_held(each, needed) for each in present}
            present = [each for each in present if held[each] == max(held.values())]
        if len(present) > 1:
            from clevercsv import Detector

            found = Detector().detect(self._text[:8192].replace("\0", ""), delimiters=present)
            return str(found.delimiter if found and found.delimiter else present[0])
        return present[0] if present else ","

    def _names_held(self, separator: str, needed: Collection[str]) -> int:
        rows = self.rows(self._parted_by(separator), _TITLE_ROWS)
        return max(names_held(cells, needed) for _, cells in rows)

    def _parted_by(self, separator: str) -> Dialect:
        """It is padded if spaces line the cells up, or stand beside a quoted one: `a, "b"`."""
        mark = re.escape(separator)
        cell = rf'(?:^|(?<={mark}))( *)"(?:[^"]|"")*+"( *)(?={mark}|\r?$)'
        padded = separator == " " or any(map(any, re.findall(cell, self._text, re.MULTILINE)))
        return Dialect(self._source, separator, padded, self._options.quotes)
