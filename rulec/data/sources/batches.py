"""What every file format provides: a header, and its rows in batches of bounded size."""

from __future__ import annotations

import gzip
import logging
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from functools import cached_property, reduce
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from rulec.data.convert.cells import Array, texts
from rulec.data.convert.spelling import Conventions
from rulec.data.options import ReadOptions
from rulec.data.sources.headers import HEAD_ROWS, Header
from rulec.data.sources.text import Decoding
from rulec.support.errors import DataError, OptionError
from rulec.support.files import PathLike
from rulec.support.prose import counted

logger = logging.getLogger("rulec")
BATCH_BYTES = 2**23
BATCH_CELLS = 2**19


OutputFormat = Literal["csv", "tsv", "jsonl", "parquet", "xlsx"]


class Stored:
    """A regular file that holds the data."""

    def __init__(self, name: str, path: Path, compressed: bool, encoding: str | None) -> None:
        self.name = name  # as messages call it
        self.path, self._compressed = path, compressed
        self.share_read = 0.0
        self.decoding = Decoding(name, lambda: self._blocks(BATCH_BYTES), encoding)

    @property
    def is_small(self) -> bool:
        return self.path.stat().st_size <= BATCH_BYTES

    def text_blocks(self, size: int | None = None) -> Iterator[bytes]:
        """The contents as UTF-8, cut anywhere."""
        return self.decoding.utf8(self._blocks(size or BATCH_BYTES))

    def _blocks(self, size: int) -> Iterator[bytes]:
        try:
            total = self.path.stat().st_size
            with self.path.open("rb") as raw:
                stream = gzip.GzipFile(fileobj=raw) if self._compressed else raw
                while block := stream.read(size):
                    block += stream.readline(size)  # whole lines spare the reader two copies
                    self.share_read = raw.tell() / max(total, 1)
                    yield block
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"cannot read {self.name}: {error}") from error


class Batch:
    skipped = 0

    def __init__(self, frame: pl.DataFrame, lines: Array, skipped: int = 0) -> None:
        self.frame = frame  # a column for each name in the header, in order, under any name
        self.lines = lines  # where each row starts in the file
        self.skipped = skipped  # empty rows that might have been meant as rows of blanks

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, position: int) -> pl.Series:
        return self.frame.to_series(position)


class Source(ABC):
    row_word = "row"
    is_text = False
    keeps_empty_rows = False
    holds_objects = False  # as JSON, its rows are written as one column of whole objects
    drops: str | None = None  # what the file holds, or may, besides the cells that are read

    def __init__(self, file: Stored, names: list[str], options: ReadOptions) -> None:
        self.file = file
        self.header = Header(names, file.name, options)
        self.options = options
        self.uncalculated: dict[int, list[int]] = {}  # by column, the lines of such formulas
        self._conventions: dict[int, Conventions] = {}
        self._with_floats: set[int] = set()  # columns in which we spell typed numbers as text
        self._all: Batch | None = None

    @abstractmethod
    def batches(self) -> Generator[Batch]:
        """The rows from the top, in at least one batch, all with the same column types."""

    def as_written(self, batch: Batch, format: OutputFormat) -> pl.DataFrame:
        """A batch's own cells, as near to what they were as the format allows."""
        return batch.frame

    def refuse_overwriting(self, out: PathLike | None) -> None:
        """Raise if `out` is this file, and its rows are not all that it holds."""
        if not (out and Path(out).exists() and self.file.path.samefile(out)):
            return
        if self.drops:
            raise OptionError(f"writing over {out} would lose {self.drops}; name another file")
        if self.is_text and any(self.file.decoding.guessed for _ in self.file.text_blocks()):
            raise OptionError(
                f"the encoding of {out} is a guess, so writing over it could spoil its text; "
                f"name another file, or confirm it with --encoding {self.file.decoding.guessed}"
            )

    def read_all(self) -> Batch:
        """All the rows at once. After this the file is no longer needed."""
        self._all = self._whole()
        self.mention_skipped(self._all.skipped)
        return self._all

    def _whole(self) -> Batch:
        every = list(self.batches())
        return Batch(
            reduce(pl.DataFrame.vstack, (batch.frame for batch in every)),
            np.concatenate([batch.lines for batch in every]),
            sum(batch.skipped for batch in every),
        )

    def mention_skipped(self, rows: int) -> None:
        if rows:
            logger.warning("skipped %s of %s", counted(rows, "empty row"), self.file.name)

    def conventions(self, position: int) -> Conventions:
        if position not in self._conventions:
            self._conventions[position] = Conventions(
                self.options,
                head=lambda: self.first_texts(position, HEAD_ROWS),
                whole=lambda: (
                    text
                    for batch in self._batches()
                    for text in texts(batch.column(position).unique(maintain_order=True))
                ),
                usual_mark=lambda: self.usual_mark,
            )
            if position in self._with_floats:
                self._conventions[position].early_mark = self.options.decimal or "."
        return self._conventions[position]

    @cached_property
    def usual_mark(self) -> str | None:
        """The decimal mark of a column that does not show its own."""
        return "."

    def first_texts(self, position: int, rows: int) -> list[str]:
        """The text in a column's first rows."""
        parts = (batch.column(position) for batch in self._head)
        return texts(reduce(lambda first, rest: first.clone().append(rest), parts), rows)

    @cached_property
    def _head(self) -> list[Batch]:
        head = []
        for batch in self._batches():
            head.append(batch)
            if sum(map(len, head)) >= HEAD_ROWS:
                break
        return head

    def _batches(self) -> Iterable[Batch]:
        return self.batches() if self._all is None else [self._all]


def positions(width: int) -> list[str]:
    """Names for a frame's columns, since a header's own may be repeated or empty."""
    return list(map(str, range(width)))
