"""Writing a table as CSV, Parquet or a workbook. Nothing appears unless all of it does.

Three things here lean on XlsxWriter's insides: its file of rows, how it formats a float, and what
it takes for markup. So its version is capped, and the tests of workbooks cover each.
"""

from __future__ import annotations

import csv
import gzip
import io
import json
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import IO, Any, BinaryIO, cast

import polars as pl
from polars.io.plugins import register_io_source

from rulec.data.convert.spelling import cell_text
from rulec.data.sources.batches import OutputFormat, positions
from rulec.support.errors import LimitError, OptionError, RulecError, import_extra
from rulec.support.files import PathLike, held_back, replacing
from rulec.support.forks import require_polars

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_LENGTH = 2**20, 2**14, 2**15 - 1
_FORMATS: dict[str, OutputFormat] = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
}
# Names that promise something other than CSV.
_NOT_WRITTEN = re.compile(r"\.(xls[mb]?|ods|json|feather|arrow|zip|zst|bz2|xz|rules)")


def output_format(path: PathLike | None) -> OutputFormat:
    """`csv`, `tsv`, `jsonl`, `parquet` or `xlsx`, by the extension before any `.gz`."""
    name = str(path or "").lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    format = _FORMATS.get(suffix, "csv")
    if _NOT_WRITTEN.fullmatch(suffix) or (name.endswith(".gz") and format in ("parquet", "xlsx")):
        raise OptionError(f"cannot write {path}; use .csv, .tsv, .jsonl, .parquet or .xlsx")
    return format


def write_rows(path: PathLike | None, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write rows of Python values. In a workbook each keeps its type; elsewhere all are text."""
    if output_format(path) == "xlsx":
        with _destination(path) as stream:
            _write_sheet(stream, names, rows)
    else:
        text = [[cell_text(cell) or None for cell in row] for row in rows]
        schema = dict.fromkeys(positions(len(names)), pl.String)
        write_table(path, names, [pl.DataFrame(text, schema, orient="row")])


def write_table(
    path: PathLike | None,
    names: Sequence[str],
    frames: Iterable[pl.DataFrame],
    numeric: Collection[int] = (),
    objects: bool = False,
) -> None:
    """Write one or more batches under `names`, to a file or, without a path, standard output.

    If `frames` raises, nothing is written. The text in the columns at the positions `numeric`
    becomes numbers in a workbook, wherever that changes no digit. With `objects`, a batch for JSON
    Lines has one column of whole objects, and then the columns for the last names.
    """
    require_polars("write a table")
    format = output_format(path)
    with _destination(path) as stream:
        if format == "xlsx":
            _write_sheet(stream, names, _sheet_rows(frames, numeric))
        elif format == "parquet":
            _write_parquet(stream, (_renamed(frame, names) for frame in frames))
        elif format == "jsonl":
            for frame in frames:
                stream.write(_json_lines(frame, names, objects).encode())
        else:
            _write_delimited(stream, names, frames, "\t" if format == "tsv" else ",")


@contextmanager
def _destination(path: PathLike | None) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if path is None or str(path) == "-":
            sys.stdout.flush()
            scratch = stack.enter_context(held_back(sys.stdout.buffer))
        else:
            scratch = stack.enter_context(replacing(path))
        stream: IO[bytes] = stack.enter_context(scratch.open("wb"))
        if str(path).lower().endswith(".gz"):
            packed = gzip.GzipFile("", "wb", 4, stream, mtime=0)
            stream = cast("BinaryIO", stack.enter_context(packed))
        yield stream


def _write_delimited(
    stream: IO[bytes], names: Sequence[str], frames: Iterable[pl.DataFrame], separator: str
) -> None:
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(names)
    stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    for frame in frames:
        _spelled(frame, _not_csv).write_csv(stream, include_header=False, separator=separator)


def _json_lines(frame: pl.DataFrame, names: Sequence[str], objects: bool) -> str:
    if objects:
        added = _json_lines(frame[:, 1:], names[len(names) - frame.width + 1 :], False)
        openings = (text[:-1].rstrip() for text in frame.to_series(0))
        return "".join(
            f"{opening}{'' if opening == '{' else ','}{rest[1:]}\n"
            for opening, rest in zip(openings, added.split("\n"), strict=False)
        )
    frame = _renamed(_spelled(frame, _not_json), names)
    if pl.Object not in frame.dtypes:
        return frame.write_ndjson()
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=cell_text).encode
    return "".join(f"{encode(row)}\n" for row in frame.iter_rows(named=True))


def _not_csv(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype in (pl.Binary, pl.Duration)


def _not_json(dtype: pl.DataType) -> bool:
    return "Binary" in str(dtype)  # at any depth


def _spelled(frame: pl.DataFrame, is_foreign: Callable[[pl.DataType], bool]) -> pl.DataFrame:
    """The frame with text in place of the types that a format has no spelling for."""
    for name, dtype in frame.schema.items():
        if isinstance(dtype, pl.Datetime) and dtype.time_zone is None:
            frame = frame.with_columns(frame[name].dt.to_string("%F %T%.f"))
        elif is_foreign(dtype):
            text = [cell_text(cell) or None for cell in frame[name].to_list()]
            frame = frame.with_columns(pl.Series(name, text, pl.String))
    return frame


def _renamed(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The frame under these names, with a number after any that is repeated."""
    unique: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while name in unique:
            name = f"{name}_{position}"
        unique[name] = None
    return frame.rename(dict(zip(frame.columns, unique, strict=True)))


def _write_parquet(stream: IO[bytes], frames: Iterator[pl.DataFrame]) -> None:
    """polars cannot append to a Parquet file, so it pulls the batches, on a thread of its own."""
    first, in_use = next(frames), Lock()
    failures: list[Exception] = []

    def following() -> pl.DataFrame | None:
        with in_use:
            try:
                return next(frames, None)
            except Exception as error:  # polars would raise one of its own instead
                failures.append(error)
                return None

    def pull(*pushed_down: object) -> Iterator[pl.DataFrame]:
        frame: pl.DataFrame | None = first
        while frame is not None:
            yield frame
            frame = following()

    try:
        register_io_source(pull, schema=first.schema).sink_parquet(stream)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from error
    finally:
        with in_use:  # polars' thread outlives a failed write, and must let go of the batches
            frames = iter(())
    if failures:
        raise failures[0]


def _sheet_rows(frames: Iterable[pl.DataFrame], numeric: Collection[int]) -> Iterator[list[Any]]:
    # Writing a sheet is slow, so find out first whether it would fit.
    held, rows = [], 0
    for frame in frames:
        held.append(frame)
        _require_room(rows := rows + frame.height)
    for frame in held:
        # A float32 means the decimal that it prints as.
        widened = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        for row in map(list, widened.iter_rows()):
            for at in numeric:
                with suppress(ArithmeticError):
                    if isinstance(row[at], str) and str(number := Decimal(row[at])) == row[at]:
                        row[at] = number
            yield row


def _write_sheet(stream: IO[bytes], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    xlsxwriter = import_extra("xlsxwriter", "excel")
    if len(names) > SHEET_COLUMNS:
        raise _too_big(f"{SHEET_COLUMNS:,} columns")
    with TemporaryDirectory(prefix="rulec-") as folder:
        book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        formats: dict[type, Any] = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            sheet.set_column(column, column, min(max(len(name) + 2, 11), 40))
            _write_text(sheet, 0, column, name, bold)
        try:
            for number, row in enumerate(rows, 1):
                _require_room(number)
                for column, cell in enumerate(row):
                    _write_cell(sheet, number, column, cell, formats)
            book.close()
        except xlsxwriter.exceptions.XlsxWriterException as error:
            raise RulecError(f"cannot write the workbook: {error}") from error
        finally:
            sheet.row_data_fh.close()  # the only public way would write the whole workbook


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    """Never the sheet's own `write`, which takes `=1+1` for a formula."""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, (int, float, Decimal)) and _fits_sheet(cell):
        sheet.write_number(row, column, _AllDigits(cell))
    elif type(cell) in formats and cell.year > 1900 and not getattr(cell, "tzinfo", None):
        sheet.write_datetime(row, column, cell, formats[type(cell)])
    elif text := cell_text(cell):
        _write_text(sheet, row, column, text)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    if len(text) > SHEET_CELL_LENGTH:
        raise _too_big(f"{SHEET_CELL_LENGTH:,} characters in a cell")
    if text.startswith("<r>"):  # whole, xlsxwriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


class _AllDigits(float):
    """xlsxwriter formats a float to 16 digits, which is one too few."""

    def __format__(self, format_spec: str) -> str:
        return cell_text(float(self))


def _fits_sheet(number: int | float | Decimal) -> bool:
    """Whether a spreadsheet would keep its digits; if not, it is written as text."""
    return math.isfinite(number) and (
        isinstance(number, float)
        or (-(10**15) < number < 10**15 and Decimal(str(float(number))) == number)
    )


def _require_room(rows: int) -> None:
    if rows >= SHEET_ROWS:
        raise _too_big(f"{SHEET_ROWS - 1:,} rows")


def _too_big(limit: str) -> LimitError:
    return LimitError(f"a workbook holds at most {limit}; write .csv or .parquet instead")
