"""Formats whose cells have types: Parquet, workbooks and JSON Lines."""

from __future__ import annotations

import json
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np
import polars as pl

from rulec.data.convert.spelling import cell_text, fold
from rulec.data.options import ReadOptions
from rulec.data.sources import batches
from rulec.data.sources.batches import Batch, Source, Stored, positions
from rulec.data.sources.formulas import uncalculated_cells
from rulec.data.sources.headers import HEAD_ROWS, Row, find_header, names_held
from rulec.data.sources.text import text_lines
from rulec.support.errors import DataError, OptionError, import_extra
from rulec.support.forks import require_polars
from rulec.support.prose import listed


class ParquetSource(Source):
    def __init__(self, file: Stored, options: ReadOptions) -> None:
        require_polars("read Parquet")
        self.file = file
        with self._reading():
            self._scan = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
            self._empty = self._scan.clear().collect()
            self._rows = self._scan.select(pl.len()).collect().item()
        super().__init__(file, self._empty.columns, options)

    def batches(self) -> Generator[Batch]:
        done, size = 0, batches.BATCH_CELLS // max(self._empty.width, 1) + 1
        yield Batch(self._empty, np.arange(0))
        with self._reading():
            for frame in self._scan.collect_batches(chunk_size=size):
                lines = done + 1 + np.arange(frame.height)
                done += frame.height
                self.file.share_read = done / max(self._rows, 1)
                yield Batch(frame, lines)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise DataError(f"cannot read {self.file.name} as Parquet: {cause}") from error


def _kinds(values: Iterable[object]) -> set[type]:
    """The types of the values. An integer too long for a float to hold counts as text."""
    return {
        str if type(value) is int and abs(value) > 2**53 else type(value)
        for value in values
        if value is not None
    }


_DTYPES: list[tuple[set[type], type[pl.DataType]]] = [
    ({str}, pl.String),
    ({bool}, pl.Boolean),
    ({int}, pl.Int64),
    ({int, float}, pl.Float64),
    ({date}, pl.Date),
    ({date, datetime}, pl.Datetime),
]


def _dtype(kinds: set[type]) -> type[pl.DataType]:
    """The one type that holds all these kinds of value, or else text."""
    return next((dtype for held, dtype in _DTYPES if kinds <= held), pl.String)


def _series(name: str, values: Sequence[Any], kinds: set[type], options: ReadOptions) -> pl.Series:
    dtype = _dtype(kinds)
    if dtype is pl.String:
        values = [_text(value, options.decimal or ".") for value in values]
    return pl.Series(name, values, dtype, strict=False)


def _text(value: object, mark: str) -> str | None:
    if isinstance(value, (list, dict)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return cell_text(value).replace(".", mark)
    return None if value is None else cell_text(value)


class SheetSource(Source):
    """One sheet of a workbook. A sheet has at most a million rows, so it is read whole."""

    drops = "its other sheets, formulas and formats"

    def __init__(self, file: Stored, needed: Collection[str], options: ReadOptions) -> None:
        grid = _read_sheet(file, needed, options)
        head = _as_text(grid[: HEAD_ROWS + (options.header_row or 0)])
        index = find_header(head, needed, file.name, options)
        names = head[index][1]
        rows = [list(map(_sheet_value, row)) for row in grid[index + 1 :]]
        self._filled = np.array([any(map(_is_filled, row)) for row in rows], np.bool_)
        for empty in np.flatnonzero(~self._filled):
            rows[empty] = [None] * len(names)
        columns: dict[int, pl.Series] = {}
        floats = set()
        for at, name in enumerate(names):
            values = [row[at] for row in rows]
            kinds = _kinds(values)
            if float in kinds:
                floats.add(len(columns))
            if kinds or name.strip():
                columns[at] = _series(str(at), values, kinds, options)
        self._batch = Batch(pl.DataFrame(list(columns.values())), index + 2 + np.arange(len(rows)))
        super().__init__(file, [names[at] for at in columns], options)
        self._with_floats = floats

    def batches(self) -> Generator[Batch]:
        frame, lines, _ = self._batch
        kept = self._filled | self.keeps_empty_rows
        yield (
            self._batch
            if kept.all()
            else Batch(frame[np.flatnonzero(kept)], lines[kept], int((~kept).sum()))
        )

    def as_written(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0"))


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _sheet_value(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)  # a sheet has only floats
    return None if cell == "" else cell


def sheet_rows(file: Stored, options: ReadOptions) -> list[Row]:
    return _as_text(_read_sheet(file, (), options))


def _as_text(grid: list[list[Any]]) -> list[Row]:
    return [(number, list(map(cell_text, row))) for number, row in enumerate(grid, 1)]


def _read_sheet(file: Stored, needed: Collection[str], options: ReadOptions) -> list[list[Any]]:
    """The sheet that was asked for, or else the only one that could be meant."""
    calamine = import_extra("python_calamine", "excel")
    try:
        with file.path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        if options.sheet is not None:
            names = [_sheet_named(str(options.sheet), book.sheet_names, file.name)]
        sheets = {name: _load_sheet(calamine, book, name) for name in names}
        held = {}
        for name, sheet in sheets.items():
            if head := _as_text(sheet.to_python(nrows=HEAD_ROWS)):
                held[name] = max(names_held(cells, needed) for _, cells in head)
        fitting = [name for name in held if held[name] == max(held.values())]
        if len(fitting) > 1:
            raise DataError(
                f"{file.name} has the sheets {listed(fitting)}; choose one with --sheet"
            )
        if not fitting:
            return []
        formulas = uncalculated_cells(file.path, book.sheet_names.index(fitting[0]))
        return _with_cells(_grid(calamine, sheets[fitting[0]]), formulas)
    except calamine.CalamineError as cause:
        raise DataError(f"cannot read {file.name} as a workbook: {cause}") from cause


def _load_sheet(calamine: ModuleType, book: Any, name: str) -> Any:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _grid(calamine: ModuleType, sheet: Any) -> list[list[Any]]:
    """The cells from A1. Neither #DIV/0! nor a part of a merged cell may pass for a blank."""
    grid = [
        [cell.value if type(cell) is calamine.CellError else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    with suppress(calamine.MergedCellsNotLoaded, calamine.MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            for row in grid[top : bottom + 1]:
                row[left : right + 1] = grid[top][left : left + 1] * len(row[left : right + 1])
    return grid


def _sheet_named(wanted: str, names: list[str], source: str) -> str:
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    found = (by_position | {fold(name): name for name in names}).get(fold(wanted))
    if found is None:
        raise OptionError(f"{source} has no sheet {wanted}; it has {listed(names, 12)}")
    return found


class JsonSource(Source):
    """An object on each line, or one array of objects. A first pass finds the keys and types."""

    row_word = "line"

    def __init__(self, file: Stored, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self._kinds: dict[str, set[type]] = {}
        for _, records in self._chunks():
            for key in dict.fromkeys(key for record in records for key in record):
                kinds = _kinds(record.get(key) for record in records)
                self._kinds.setdefault(key, set()).update(kinds)
        super().__init__(file, list(self._kinds), options)
        if any(kinds - {str} and _dtype(kinds) is pl.String for kinds in self._kinds.values()):
            self.drops = "the types of its nested or mixed values"
        self._with_floats = {at for at, kinds in enumerate(self._kinds.values()) if float in kinds}

    def batches(self) -> Generator[Batch]:
        for lines, records in self._chunks():
            columns = [
                _series(name, [record.get(key) for record in records], kinds, self.options)
                for name, (key, kinds) in zip(
                    positions(len(self._kinds)), self._kinds.items(), strict=True
                )
            ]
            yield Batch(pl.DataFrame(columns), np.array(lines, np.int64))

    def _chunks(self) -> Iterator[tuple[tuple[int, ...], tuple[dict[str, Any], ...]]]:
        records = self._records()
        while some := list(islice(records, batches.BATCH_CELLS // 64 + 1)):
            yield tuple(line for line, _ in some), tuple(record for _, record in some)

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        blocks = self.file.text_blocks(self.options.encoding)
        values: Iterable[tuple[int, Any]]
        if next(self.file.text_blocks(self.options.encoding), b"").lstrip().startswith(b"["):
            self.row_word = "row"
            values = enumerate(self._parse(b"".join(blocks).decode(), 1), 1)
        else:
            lines = enumerate(text_lines(blocks, self.file.name), 1)
            values = (
                (line, self._parse(text.rstrip(), line)) for line, text in lines if text.strip()
            )
        for line, value in values:
            if not isinstance(value, dict):
                raise DataError(f"{self.file.name}, {self.row_word} {line} is not a JSON object")
            yield line, value

    def _parse(self, text: str, line: int) -> Any:
        try:
            value = json.loads(text)
            if "\\ud" in text or "\\uD" in text:
                json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is no text
            return value
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise DataError(
                f"{self.file.name}, line {line} is not JSON: {getattr(error, 'msg', error)}; "
                "give an object on each line, or one array of objects"
            ) from error


def _with_cells(grid: list[list[Any]], cells: Iterable[tuple[int, int, str]]) -> list[list[Any]]:
    """The grid with this text in place of blanks, so that it is shown and not taken for missing."""
    for row, column, text in cells:
        if row < len(grid) and grid[row][column : column + 1] == [""]:
            grid[row][column] = text
    return grid
