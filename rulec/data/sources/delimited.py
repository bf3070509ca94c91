"""CSV and its relatives, streamed, with every cell kept as the text that it was."""

from __future__ import annotations

import re
from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from rulec.data.convert.spelling import mark_shown
from rulec.data.options import ReadOptions
from rulec.data.sources import batches
from rulec.data.sources.batches import Batch, Source, Stored, positions
from rulec.data.sources.dialects import Head
from rulec.data.sources.headers import Row, extent, find_header
from rulec.data.sources.quoting import regular_blocks
from rulec.data.sources.splitting import Shape, split_batch, split_rows
from rulec.support.forks import with_polars


def delimited_rows(file: Stored, options: ReadOptions) -> tuple[list[Row], str]:
    """Every row, and what parts their cells."""
    dialect = Head(file, options).dialect(())
    blocks = regular_blocks(file.text_blocks(), dialect)
    rows = (row for block in blocks for row in with_polars(split_rows, block, dialect))
    return [row for row in rows if row != (1, ["sep=", ""])], dialect.separator


class DelimitedSource(Source):
    row_word = "line"
    is_text = True

    def __init__(self, file: Stored, needed: Collection[str], options: ReadOptions) -> None:
        head = Head(file, options)
        self._dialect = dialect = head.dialect(needed)
        rows = head.rows(dialect)
        index = find_header(rows, needed, file.name, options)
        line, names = rows[index]
        if any(extent(cells) for _, cells in rows[:index]):
            self.drops = "the lines above its header"
        if len(names) == 1 and options.separator is None and dialect.separator == ",":
            self._dialect = replace(dialect, separator="\t")  # in a single column, 1,5 is one cell
        self._first_line = line + 1 + len(re.findall(r"\r\n?|\n", "\0".join(names)))
        self._written = names
        width = max(extent(cells[: len(names)]) for _, cells in rows[index:])
        super().__init__(file, names[:width], options)

    @cached_property
    def usual_mark(self) -> str | None:
        columns = range(len(self.header.written))
        shown = {mark_shown(self.first_texts(at, 100)) for at in columns} - {None}
        if len(shown) == 1 and (self._dialect.separator != "," or shown == {"."}):
            return shown.pop()
        return None if self._dialect.separator == ";" else "."

    def batches(self) -> Generator[Batch]:
        used = len(self.header.written)
        shape = Shape(len(self._written), extent(self._written), used, self.keeps_empty_rows)
        # Each column of a batch has a fixed cost, so a wide file gets larger batches.
        size = batches.BATCH_BYTES * min(1 + shape.written // 128, 4)
        text = _after_lines(self.file.text_blocks(size), self._first_line - 1)
        block = None
        for block in regular_blocks(text, self._dialect, self._first_line):
            yield with_polars(split_batch, block, self._dialect, shape)
        if block is None:
            yield Batch(
                pl.DataFrame(schema=dict.fromkeys(positions(used), pl.String)), np.arange(0)
            )


def _after_lines(blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """The blocks without their first lines."""
    lines, data = re.compile(rb"(?:[^\r\n]*+(?:\r\n|\n|\r(?=[^\n]))){%d}" % count), b""
    for block in blocks:
        data += block
        if found := lines.match(data):
            return chain([data[found.end() :]], blocks)
    return iter(())
