"""What every file format provides: a header, and its rows in batches of bounded size."""

from __future__ import annotations

import gzip
import logging
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from rulec.data.convert.cells import Array, texts
from rulec.data.convert.spelling import Conventions
from rulec.data.options import ReadOptions
from rulec.data.sources.headers import HEAD_ROWS, Header
from rulec.data.sources.text import utf8_blocks
from rulec.support.errors import DataError
from rulec.support.prose import counted

logger = logging.getLogger("rulec")
BATCH_BYTES = 2**23
BATCH_CELLS = 2**19


@dataclass
class Stored:
    """A regular file that holds the data."""

    name: str  # as messages call it
    path: Path
    compressed: bool
    share_read: float = 0.0
    guessed_encoding: str | None = None

    @property
    def is_small(self) -> bool:
        return self.path.stat().st_size <= BATCH_BYTES

    def text_blocks(self, encoding: str | None, size: int | None = None) -> Iterator[bytes]:
        """The contents as UTF-8, cut anywhere."""
        return utf8_blocks(self._blocks(size or BATCH_BYTES), self.name, encoding)

    def _blocks(self, size: int) -> Iterator[bytes]:
        try:
            total = self.path.stat().st_size
            with self.path.open("rb") as raw:
                stream = gzip.GzipFile(fileobj=raw) if self.compressed else raw
                while block := stream.read(size):
                    block += stream.readline(size)  # whole lines spare the reader two copies
                    self.share_read = raw.tell() / max(total, 1)
                    yield block
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"cannot read {self.name}: {error}") from error


class Batch(NamedTuple):
    frame: pl.DataFrame  # a column for each name in the header, in order, under any name
    lines: Array  # where each row starts in the file
    skipped: int = 0  # empty rows that might have been meant as rows of blanks


class Source(ABC):
    row_word = "row"
    keeps_empty_rows = False
    drops: str | None = None  # what the file holds, or may, besides the cells that are read

    def __init__(self, file: Stored, names: list[str], options: ReadOptions) -> None:
        self.file = file
        self.header = Header(names, file.name, options)
        self.options = options
        self._conventions: dict[int, Conventions] = {}
        self._with_floats: set[int] = set()  # columns in which we spell typed numbers as text
        self._all: Batch | None = None

    @abstractmethod
    def batches(self) -> Generator[Batch]:
        """The rows from the top, in at least one batch, all with the same column types."""

    def as_written(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A batch made ready to be written as text."""
        return frame

    def read_all(self) -> Batch:
        """All the rows at once. After this the file is no longer needed."""
        frames, lines, skipped = zip(*self.batches(), strict=True)
        self.mention_skipped(sum(skipped))
        self._all = Batch(reduce(pl.DataFrame.vstack, frames), np.concatenate(lines))
        return self._all

    def mention_skipped(self, rows: int) -> None:
        if rows:
            logger.warning("skipped %s of %s", counted(rows, "empty row"), self.file.name)

    def conventions(self, position: int) -> Conventions:
        if position not in self._conventions:
            self._conventions[position] = Conventions(
                self.options,
                head=lambda: texts(self.head.to_series(position)),
                whole=lambda: (
                    text for frame in self._frames() for text in _texts(frame, position)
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

    @cached_property
    def head(self) -> pl.DataFrame:
        frames = []
        for frame in self._frames():
            frames.append(frame)
            if sum(map(len, frames)) >= HEAD_ROWS:
                break
        return reduce(pl.DataFrame.vstack, frames).head(HEAD_ROWS)

    def _frames(self) -> Iterator[pl.DataFrame]:
        return (batch.frame for batch in ([self._all] if self._all else self.batches()))


def _texts(frame: pl.DataFrame, position: int) -> list[str]:
    return texts(frame.to_series(position).unique(maintain_order=True))


def positions(width: int) -> list[str]:
    """Names for a frame's columns, since a header's own may be repeated or empty."""
    return list(map(str, range(width)))
