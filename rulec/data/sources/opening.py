"""Opening a data file: its format shows in its first bytes, so standard input needs no name."""

from __future__ import annotations

import gzip
import shutil
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from rulec.data.convert.spelling import fold
from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.data.sources.batches import Source, Stored
from rulec.data.sources.delimited import DelimitedSource, delimited_rows
from rulec.data.sources.json_lines import JsonSource
from rulec.data.sources.parquet import ParquetSource
from rulec.data.sources.workbooks import Grid, SheetSource, sheet_grid
from rulec.support.errors import DataError, OptionError
from rulec.support.files import PathLike

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_source(
    path: PathLike, needed: Collection[str], options: ReadOptions, optional: Collection[str] = ()
) -> Iterator[Source]:
    """Open a file that must have the `needed` columns. It can be read any number of times.

    An empty row is skipped, unless it is a true row: one in which every column is `optional`.
    """
    with _stored(path, options) as (file, start):
        source: Source
        if start.startswith(_WORKBOOKS):
            source = SheetSource(file, needed, options)
        elif start.startswith(b"PAR1") and b"\0" in start:
            source = ParquetSource(file, options)
        elif _is_json(file):
            source = JsonSource(file, options)
        else:
            source = DelimitedSource(file, needed, options)
        source.header.require(needed)
        names = source.header.names
        source.keeps_empty_rows = set(map(fold, names)) <= set(map(fold, optional))
        yield source


def read_grid(path: PathLike, options: ReadOptions = DEFAULT_OPTIONS) -> Grid:
    """Every row of a CSV file or a sheet, with its number, as equally many cells of text."""
    with _stored(path, options) as (file, start):
        if start.startswith(_WORKBOOKS):
            return sheet_grid(file, options)
        rows, separator = delimited_rows(file, options)
    width = max((len(cells) for _, cells in rows), default=0)
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    return Grid(rows, guessed_encoding=file.decoding.guessed, separator=separator)


def _is_json(file: Stored) -> bool:
    if file.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
        return True
    text = next(file.text_blocks(4096), b"")
    return b"".join(text[:4096].split()).startswith((b'{"', b"[{", b"{}"))


@contextmanager
def _stored(path: PathLike, options: ReadOptions) -> Iterator[tuple[Stored, bytes]]:
    """The data as a regular file, a copy if it comes down a pipe, and its first bytes."""
    piped = str(path) == "-"
    name, stored = "standard input" if piped else str(path), Path(path)
    with ExitStack() as stack:
        try:
            if piped or not stored.is_file():
                with nullcontext(sys.stdin.buffer) if piped else stored.open("rb") as stream:
                    stored = Path(stack.enter_context(TemporaryDirectory(prefix="rulec-")), "data")
                    with stored.open("wb") as copy:
                        shutil.copyfileobj(stream, copy)
            with stored.open("rb") as raw:
                start = raw.read(4096)
            compressed = start.startswith(b"\x1f\x8b")
            if compressed:
                with gzip.open(stored) as unpacked:
                    start = unpacked.read(4096)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise DataError(f"cannot read {name}: {cause}") from error
        if options.sheet is not None and not start.startswith(_WORKBOOKS):
            raise OptionError(f"{name} is not a workbook, so it has no sheet {options.sheet}")
        yield Stored(name, stored.resolve(), compressed, options.encoding), start
