"""The one reader: any data in, typed columns out."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rulec.data.convert.cells import Array, Cells, Coded, Mask, cell_at, size, texts
from rulec.data.convert.columns import AmbiguousRow, Column, convert
from rulec.data.convert.spelling import Conventions, Unreadable, cell_text
from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.data.sources import frames
from rulec.data.sources.headers import HEAD_ROWS, Header, shortened
from rulec.spec.types import Type
from rulec.support.errors import DataError

if TYPE_CHECKING:
    from rulec.data.sources.batches import Batch, Source

_UNCALCULATED = Unreadable(
    "was never calculated; recalculate the workbook in a spreadsheet, and save it"
)


class Table:
    """Named columns of cells, each converted only when it is asked for."""

    def __init__(
        self,
        header: Header,
        rows: int,
        fetch: Callable[[int], Cells],
        options: ReadOptions,
        matrix: Array | None = None,
    ) -> None:
        self.header = header
        self.options = options
        self.matrix = matrix  # the data itself, if it is a 2-D array of numbers
        self._rows = rows
        self._fetch = fetch
        self._cells: dict[int, Cells] = {}

    def __len__(self) -> int:
        return self._rows

    @property
    def names(self) -> list[str]:
        return self.header.names

    @property
    def source(self) -> str | None:
        """The name of the file, if the data came from one."""
        return self.header.source

    @property
    def guessed_encoding(self) -> str | None:
        """The encoding that its text was read in, if that is not UTF-8, marked or named."""
        return None

    @cached_property
    def is_finite(self) -> bool:
        """Whether it is a matrix without a blank or an infinity: one sweep in place of many."""
        if self.matrix is None or self.options.missing is not None:
            return False
        with np.errstate(all="ignore"):
            return bool(np.isfinite(self.matrix.sum()))

    def find(self, name: str) -> int | None:
        return self.header.find(name)

    def place(self, row: int) -> str:
        """How to find a row, given by its index: `line 7` or `row 7`, counted from 1."""
        return f"row {row + 1}"

    def text(self, name: str, row: int) -> str:
        """A cell as it was written."""
        return cell_text(cell_at(self.cells(name), int(row)))

    def describe(self, name: str, row: int) -> str:
        """The opening of a message about one cell."""
        shown = shortened(self.text(name, row))
        return f"{self.source + ', ' if self.source else ''}{self.place(row)}: {name} = {shown!r}"

    def column(self, name: str, type: Type, labels: Sequence[str] = ()) -> Column:
        """Convert a column. `labels` are those that the spec names for a `category`."""
        try:
            is_guessed = self.guessed_encoding is not None
            return convert(name, self.cells(name), type, labels, self.conventions(name), is_guessed)
        except AmbiguousRow as ambiguous:
            row, cause = ambiguous.args
            raise DataError(f"{self.describe(name, row)} {cause}") from None

    def masked_integers(self, name: str, type: Type) -> Column | None:
        """Nullable integers where they lie, which `column` would copy to put -1 in each blank."""
        cells = self.cells(name)
        if not (type.is_number and isinstance(cells, np.ndarray)) or self.options.missing:
            return None
        if cells.__class__ is np.ndarray or cells.dtype != np.int64:
            return None
        return Column(name, type, np.ma.getdata(cells), missing=np.ma.getmaskarray(cells))

    def holds_labels(self, name: str) -> bool:
        """Whether the user asked for this column to be read as labels."""
        return self._position(name) in self._as_labels

    @cached_property
    def _as_labels(self) -> set[int]:
        return set(map(self._position, self.header.rejoined(self.options.as_labels)))

    def cells(self, name: str) -> Cells:
        position = self._position(name)
        if position not in self._cells:
            self._cells[position] = self._fetch(position)
        return self._cells[position]

    def first_cell(self, row: int) -> object:
        return cell_at(self._fetch(0), row)

    def conventions(self, name: str) -> Conventions:
        cells = self.cells(name)
        return Conventions(
            self.options, lambda: texts(cells, HEAD_ROWS), lambda: texts(cells), lambda: "."
        )

    def _position(self, name: str) -> int:
        position = self.header.find(name)
        if position is None:
            self.header.require([name])
        assert position is not None
        return position


class FileTable(Table):
    """A file, or one batch of its rows."""

    def __init__(self, source: Source, batch: Batch) -> None:
        super().__init__(
            source.header,
            len(batch),
            lambda position: frames.series_cells(batch.column(position)),
            source.options,
        )
        self.batch = batch
        self._source = source

    @property
    def guessed_encoding(self) -> str | None:
        return self._source.file.decoding.guessed

    def column(self, name: str, type: Type, labels: Sequence[str] = ()) -> Column:
        column = super().column(name, type, labels)
        if lines := self._source.uncalculated.get(self._position(name)):
            _refuse(column, np.isin(self.batch.lines, lines), _UNCALCULATED)
        return column

    def place(self, row: int) -> str:
        return f"{self._source.row_word} {self.batch.lines[row]}"

    def conventions(self, name: str) -> Conventions:
        return self._source.conventions(self._position(name))


def _refuse(column: Column, rows: Mask, cause: Unreadable) -> None:
    """Make these rows unreadable, whatever they were read as."""
    codes, causes, _ = column.causes or Coded(np.full(len(column), -1), [])
    column.causes = Coded(np.where(rows, len(causes), codes), [*causes, cause])
    column.unreadable = rows if column.unreadable is None else rows | column.unreadable
    if column.values.dtype.kind != "f":  # among floats, text is NaN already
        column.values, column.missing = np.where(rows, -1, column.values), rows | column.blanks()


def read_table(
    data: Any,
    needed: Collection[str] = (),
    options: ReadOptions = DEFAULT_OPTIONS,
    columns: Sequence[str] | None = None,
    optional: Collection[str] = (),
) -> Table:
    """Read a path (`-` is standard input), a frame, a dict, a list of rows or an array.

    The `needed` columns must be there, and show which row of a file is its header. `columns` names
    the columns of data that has no names; by default they are X1, X2, ... A file of
    nothing but `optional` columns keeps its empty rows.
    """
    if isinstance(data, Table):
        table = data
    elif isinstance(data, (str, os.PathLike)):
        from rulec.data.sources.opening import open_source

        with open_source(data, needed, options, optional) as source:
            return FileTable(source, source.read_all())
    else:
        names, rows, fetch, matrix = frames.unpack(data, needed, columns)
        table = Table(Header(names, None, options), rows, fetch, options, matrix)
    table.header.require(needed)
    return table


def vector_table(name: str, values: Any, options: ReadOptions = DEFAULT_OPTIONS) -> Table:
    """A bare array, list or Series, such as a target or weights, as a table of one column."""
    cells = frames.vector_cells(name, values)
    options = ReadOptions(decimal=options.decimal, missing=options.missing)
    return Table(Header([name], None, options), size(cells), lambda position: cells, options)
