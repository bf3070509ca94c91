"""A block of regular CSV as cells. polars splits it, and hides what is checked here: it pads a
short row, and gives no line numbers."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from rulec.data.convert.cells import Array, Mask
from rulec.data.sources.batches import Batch, positions
from rulec.data.sources.headers import Row, shortened
from rulec.data.sources.quoting import NEWLINE, QUOTE, RETURN, Block, Dialect, count, outside_quotes
from rulec.support.errors import DataError
from rulec.support.prose import counted


class Shape(NamedTuple):
    """What the header asks of the rows below it."""

    written: int  # its cells, with any blank ones at the end
    named: int  # those up to its last name, which every row must have
    used: int  # those that may hold something
    keeps_empty_rows: bool


def split_rows(block: Block, dialect: Dialect) -> list[Row]:
    """Rows of any lengths."""
    lengths = _lengths(block.data, dialect)
    cells = _Cells(block, dialect, int(lengths.max(initial=1)))
    return [
        (line, [cell or "" for cell in row[:length]])
        for line, length, row in zip(
            cells.starts.tolist(), lengths.tolist(), cells.frame.iter_rows(), strict=True
        )
    ]


def split_batch(block: Block, dialect: Dialect, shape: Shape) -> Batch:
    """The rows of a table. One that does not fit the header is an error."""
    cells = _Cells(block, dialect, shape.written)
    frame, lengths = cells.frame, cells.lengths()
    if dialect.quotes is None:
        cells.refuse_joined_rows()
    long = _filled(frame[:, shape.used :]) if shape.used < shape.written else lengths < 0
    for row in np.flatnonzero(lengths > shape.written):
        surplus = cells.written(row)[cells.surplus_starts[row] :]
        long[row] |= bool(surplus.strip(b'" \t\r' + dialect.separator.encode()))
    kept = lengths > 0
    if not kept.all():
        frame = frame.filter(kept)
    empty = ~kept
    if _has_blanks(frame.to_series(-1)) and _has_blanks(frame.to_series(0)):
        empty[kept] = ~_filled(frame)
    short = np.maximum(lengths, 1) < shape.named
    for row in np.flatnonzero(long | (short & ~empty))[:1]:
        raise _misfit(cells, row, int(lengths[row]), shape)

    wanted = ~empty | (shape.keeps_empty_rows & ~short)
    if shape.written == 1:  # `""` is a lone column's blank
        wanted[empty] |= [
            cells.written(row).strip() == b'""' for row in np.flatnonzero(empty)
        ] or False
    frame = frame[:, : shape.used]
    if (wanted != kept).any():
        frame = cells.frame[:, : shape.used].filter(wanted)
    if QUOTE in block.data and any((column == "").any() for column in frame):
        frame = frame.with_columns(pl.all().replace("", None))
    # A blank line could not be a row of a table with several columns.
    skipped = ~wanted & ((lengths > 1) | (shape.used == 1))
    return Batch(frame, cells.starts[wanted], int(np.count_nonzero(skipped)))


class _Cells:
    """A row for each of the block's, blank lines too, cut or padded to a width."""

    def __init__(self, block: Block, dialect: Dialect, width: int) -> None:
        self.block, self.dialect, self.width = block, dialect, width
        try:
            self.frame, self._was_cut = self._read(cut=False), False
        except pl.exceptions.PolarsError:
            self.frame, self._was_cut = self._read(cut=True), True
        self.starts = block.first + np.arange(self.frame.height)
        self._breaks = np.zeros(0, np.int64)  # the line ends inside each row, if any has one
        if self.frame.height != block.lines:
            octets = np.frombuffer(block.data, np.uint8)
            ends = octets == NEWLINE
            ends[:-1] |= (octets[:-1] == RETURN) & ~ends[1:]
            lasts = np.searchsorted(np.flatnonzero(ends), self._bounds[1:] - 1)
            self._breaks = np.diff(lasts, prepend=-1) - 1
            self.starts = block.first + lasts - self._breaks

    def _read(self, cut: bool) -> pl.DataFrame:
        # A header of our own also stops polars from taking the first bytes for compression.
        header = self.dialect.separator.join(f'"{name}"' for name in positions(self.width))
        return pl.read_csv(
            f"{header}\n".encode() + self.block.data,
            separator=self.dialect.separator,
            infer_schema=False,
            truncate_ragged_lines=cut,
        )

    @cached_property
    def _bounds(self) -> Array:
        """Where each row starts among the bytes, and where the last one ends."""
        return np.append(0, outside_quotes(self.block.data, NEWLINE) + 1)

    @cached_property
    def surplus_starts(self) -> Array:
        """For each row that was cut, how many of its bytes come before the cut."""
        separators = outside_quotes(self.block.data, ord(self.dialect.separator))
        firsts = np.searchsorted(separators, self._bounds[:-1])
        return np.asarray(separators.take(firsts + self.width - 1, mode="clip") - self._bounds[:-1])

    def written(self, row: int | np.intp) -> bytes:
        return self.block.data[self._bounds[row] : self._bounds[row + 1] - 1]

    def lengths(self) -> Array:
        """How many cells each row has; a blank line has none. Totals spare counting each row."""
        data, separator = self.block.data, self.dialect.separator
        lengths = np.full(self.frame.height, self.width, np.int32)
        if not self._was_cut:
            if not self.frame.to_series(-1).has_nulls():  # which is how polars pads
                return lengths
            inside = self._separators_inside.sum() if QUOTE in data else 0
            between = count(data, ord(separator)) - inside
            if self.width > 1 and between == len(lengths) * (self.width - 1):
                return lengths
        firsts = np.frombuffer(data, np.uint8)[self._bounds[:-1]]
        blank = (firsts == NEWLINE) | (firsts == RETURN)
        if self._was_cut or between != np.count_nonzero(~blank) * (self.width - 1):
            lengths = _lengths(data, self.dialect)
        return np.where(blank, 0, lengths)

    @cached_property
    def _separators_inside(self) -> Array:
        counts = pl.all().str.count_matches(self.dialect.separator, literal=True)
        return self.frame.select(pl.sum_horizontal(counts)).to_series().to_numpy()

    def refuse_joined_rows(self) -> None:
        """Two stray quotes make one cell of the rows between them, each of which is complete."""
        if not len(self._breaks):
            return
        separator, inside = self.dialect.separator.encode(), self._separators_inside
        for row in np.flatnonzero((self._breaks > 0) & (inside >= max(self.width - 1, 1))):
            text = self.written(row)
            lines = list(filter(None, text.splitlines()))
            # Prose has such marks before spaces, and a program that quotes does so throughout.
            is_meant = separator in b",;" and (separator + b" " in text or text.count(b'"') > 2)
            if not is_meant and all(line.count(separator) == self.width - 1 for line in lines):
                line = self.starts[row]
                raise DataError(
                    f"{self.dialect.source}, lines {line} to {line + self._breaks[row]} are "
                    f"{len(lines):,} rows if their quotes are text, or one if they enclose a cell; "
                    "pass --quotes text or --quotes enclose"
                )


def _lengths(data: bytes, dialect: Dialect) -> Array:
    separators = outside_quotes(data, ord(dialect.separator))
    return np.diff(np.searchsorted(separators, outside_quotes(data, NEWLINE)), prepend=0) + 1


def _filled(frame: pl.DataFrame) -> Mask:
    filled = pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False)
    return frame.select(filled).to_series().to_numpy(writable=True)


def _has_blanks(column: pl.Series) -> bool:
    if column.has_nulls():
        return True
    visible = str(column.min()) >= "!" and str(column.max()) < "\x7f"  # far quicker than stripping
    return not visible and bool((column.str.strip_chars() == "").any())


def _misfit(cells: _Cells, row: int, length: int, shape: Shape) -> DataError:
    separator = cells.dialect.separator
    hint = (
        f"a cell that holds {separator!r} must be in quotes"
        if length > shape.used
        else f"delete it if it is a note; a blank cell still needs its {separator!r}"
    )
    shown = shortened(cells.written(row).decode().rstrip())
    return DataError(
        f"{cells.dialect.source}, line {cells.starts[row]} has {counted(length, 'cell')}, and the "
        f"header has {shape.used}: {shown!r}\nhelp: {hint}"
    )
