"""A sheet of a workbook. It has at most a million rows, so it is read whole."""

from __future__ import annotations

from collections.abc import Collection, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import polars as pl

from rulec.data.convert.spelling import cell_text, fold
from rulec.data.options import ReadOptions
from rulec.data.sources.batches import Batch, OutputFormat, Source, Stored
from rulec.data.sources.headers import HEAD_ROWS, Row, find_header, names_held
from rulec.data.sources.looks import Looks, Place, code_pattern, is_percent, read_looks, shown_code
from rulec.data.sources.values import is_respelled, kinds_of, series_of
from rulec.support.errors import DataError, OptionError, import_extra
from rulec.support.prose import listed


@dataclass
class Grid:
    """Every row of a sheet or a CSV file as text, and what the file says of how it looks."""

    rows: list[Row]
    numbers: set[Place] = field(default_factory=set)  # cells that a sheet stores as numbers
    number_formats: dict[Place, str] = field(default_factory=dict)
    percents: set[Place] = field(default_factory=set)  # the text is the stored 0.05, not 5%
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: set[Place] = field(default_factory=set)  # the text is the formula
    guessed_encoding: str | None = None
    separator: str | None = None


def sheet_grid(file: Stored, options: ReadOptions) -> Grid:
    cells, looks = _read_sheet(file, (), options, whole=True)
    return Grid(
        _as_text(cells),
        {
            (row, column)
            for row, values in enumerate(cells, 1)
            for column, value in enumerate(values)
            if type(value) in (int, float)
        },
        looks.number_formats,
        {place for place, code in looks.number_formats.items() if is_percent(code)},
        looks.hidden_rows,
        looks.hidden_columns,
        set(looks.uncalculated),
    )


class SheetSource(Source):
    drops = "its other sheets, formulas and formats"

    def __init__(self, file: Stored, needed: Collection[str], options: ReadOptions) -> None:
        grid, looks = _read_sheet(file, needed, options, whole=False)
        head = _as_text(grid[: HEAD_ROWS + (options.header_row or 0)])
        index = find_header(head, needed, file.name, options)
        self._first_row, names = index + 2, head[index][1]
        rows = [list(map(_sheet_value, row)) for row in grid[index + 1 :]]
        self._filled = np.array([any(map(_is_filled, row)) for row in rows], np.bool_)
        for empty in np.flatnonzero(~self._filled):
            rows[empty] = [None] * len(names)
        kept: dict[int, int] = {}  # the position of each of the sheet's columns that is in use
        columns, floats = [], set()
        self._respelled: dict[int, list[object]] = {}
        for at, name in enumerate(names):
            values = [row[at] for row in rows]
            if (kinds := kinds_of(values)) or name.strip():
                kept[at] = position = len(kept)
                columns.append(series_of(position, values, kinds, options))
                if float in kinds:
                    floats.add(position)
                if is_respelled(kinds):
                    self._respelled[position] = values
        self._frame = pl.DataFrame(columns)
        super().__init__(file, [names[at] for at in kept], options)
        self._with_floats = floats
        for row, at in looks.uncalculated:
            if at in kept:
                self.uncalculated.setdefault(kept[at], []).append(row)

    def batches(self) -> Generator[Batch]:
        kept = np.flatnonzero(self._filled | self.keeps_empty_rows)
        skipped = self._frame.height - len(kept)
        yield Batch(self._frame[kept] if skipped else self._frame, self._first_row + kept, skipped)

    def as_written(self, batch: Batch, format: OutputFormat) -> pl.DataFrame:
        if format in ("csv", "tsv"):
            floats = pl.col(pl.Float64)
            return batch.frame.with_columns(floats.cast(pl.String).str.strip_suffix(".0"))
        if format == "parquet":  # whose columns have one type
            return batch.frame
        rows = (batch.lines - self._first_row).tolist()
        return batch.frame.with_columns(
            pl.Series(str(at), [values[row] for row in rows], pl.Object)
            for at, values in self._respelled.items()
        )


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _sheet_value(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)  # a sheet has only floats
    return None if cell == "" else cell


def _as_text(grid: list[list[Any]]) -> list[Row]:
    return [(number, list(map(cell_text, row))) for number, row in enumerate(grid, 1)]


def _read_sheet(
    file: Stored, needed: Collection[str], options: ReadOptions, whole: bool
) -> tuple[list[list[Any]], Looks]:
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
            return [], Looks()
        looks = read_looks(file.path, fitting[0], whole)
        return _as_shown(_grid(calamine, sheets[fitting[0]]), looks), looks
    except (calamine.CalamineError, BadZipFile, ParseError, KeyError, ValueError) as cause:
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


def _as_shown(grid: list[list[Any]], looks: Looks) -> list[list[Any]]:
    """The grid with codes as the sheet shows them, and formulas in place of false values."""
    for (row, column), number_format in looks.number_formats.items():
        if pattern := code_pattern(number_format):
            number = _sheet_value(grid[row - 1][column])
            if (
                type(number) is int
                and number >= 0
                and (code := shown_code(number, pattern)) != str(number)
            ):
                grid[row - 1][column] = code
    if looks.uncalculated:
        width = max(len(grid[0]) if grid else 0, *(column + 1 for _, column in looks.uncalculated))
        grid += [[] for _ in range(max(looks.uncalculated)[0] - len(grid))]
        for cells in grid:
            cells += [""] * (width - len(cells))
        for (row, column), formula in looks.uncalculated.items():
            grid[row - 1][column] = formula
    return grid
