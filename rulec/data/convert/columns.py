"""Cells converted to a spec's type. The type drives the conversion; nothing is sniffed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rulec.data.convert.cells import Array, Cells, Coded, Mask, distinct, filled, text_series
from rulec.data.convert.labels import MOST_READINGS, LabelReader, Sort
from rulec.data.convert.spelling import (
    NUMBER,
    OTHER_MARK,
    TRUTHS,
    AmbiguousCell,
    Conventions,
    Unreadable,
    cell_text,
)
from rulec.data.options import ReadOptions
from rulec.spec.types import Kind, Type

if TYPE_CHECKING:
    import polars as pl

EXACT_IN_FLOAT = 2**53
_ISO_DATE = "^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}$"
_NATIVE_NUMBERS = frozenset(map(np.dtype, (np.float32, np.float64, np.int64)))
_NUMBER_TYPES = frozenset({float, int, np.float32, np.float64, np.int64})


@dataclass(slots=True)
class Column:
    """One input as plain numpy. Whether its values lie in the type's range is not checked here.

    Numbers are float32, float64 or int64, whatever the type, and may be a view of the caller's
    data. Dates are int64 days since 1970. Booleans and labels are codes into `labels`. A blank is
    NaN in floats; elsewhere it is marked in `missing`, and is -1.
    """

    name: str
    type: Type
    values: Array
    labels: tuple[str, ...] = ()  # those that the spec names, then any others in the data
    missing: Mask | None = None
    unreadable: Mask | None = None  # these cells also look blank
    causes: Coded | None = None
    # If any cell is doubtful, the codes that each may stand for. `values` has the first.
    readings: Coded | None = None

    def __len__(self) -> int:
        return len(self.values)

    def blanks(self) -> Mask:
        if self.values.dtype.kind == "f":
            return np.asarray(np.isnan(self.values))
        return np.zeros(len(self), np.bool_) if self.missing is None else self.missing

    def take(self, rows: Array) -> Column:
        """Some of its rows, in their first reading."""
        return replace(
            self,
            values=self.values[rows],
            missing=None if self.missing is None else self.missing[rows],
            unreadable=None if self.unreadable is None else self.unreadable[rows],
            causes=self.causes and self.causes._replace(codes=self.causes.codes[rows]),
            readings=None,
        )

    def why(self, row: int) -> str:
        """What is wrong with an unreadable cell, such as "is not a number"."""
        assert self.causes is not None
        return str(self.causes.values[self.causes.codes[row]].why)


class AmbiguousRow(Exception):
    """Its arguments are the row of an AmbiguousCell, and the cause."""


def convert(
    name: str,
    cells: Cells,
    type_: Type,
    labels: Sequence[str],
    conventions: Conventions,
    is_guessed: bool = False,
) -> Column:
    """A closed set with no labels yet, as when learning, takes those that it finds.

    `is_guessed` says that the file's encoding is.
    """
    column = Column(name, type_, _NO_VALUES)
    if type_.is_number:
        _fill_numbers(column, cells, conventions)
    elif type_.kind is Kind.DATE:
        _fill_dates(column, cells, conventions)
    elif type_.kind is Kind.BOOLEAN:
        column.labels = tuple(TRUTHS)
        _fill(column, _read_each(distinct(cells), conventions.read_boolean), np.int8)
    else:
        _fill_labels(column, cells, label_reader(type_, labels, conventions.options), is_guessed)
    return column


def label_reader(type_: Type, named: Sequence[str], options: ReadOptions) -> LabelReader:
    """The reader of a type, of which a spec names these labels."""
    sort: Sort = "closed" if type_.is_closed else "widened" if type_.labels else "category"
    labels = (*type_.labels, *named)
    return LabelReader(
        labels, "exact" if type_.exact else sort, type_.missing, options.missing, options.labels
    )


def _fill_labels(column: Column, cells: Cells, reader: LabelReader, is_guessed: bool) -> None:
    code_of = {label: code for code, label in enumerate(reader.labels)}
    is_closed = reader.sort == "closed"
    # In the wrong encoding, any of these could have become any other text that is not ASCII.
    foreign = [code for label, code in code_of.items() if is_guessed and not label.isascii()]
    coded = distinct(cells, [*reader.labels])
    firsts: list[object] = []
    doubtful: dict[int, list[int]] = {}

    def code(label: str | None) -> int:
        return -1 if label is None else code_of.setdefault(label, len(code_of))

    for at, text in enumerate(map(cell_text, coded.values)):
        found = reader.readings(text)
        first = code(found[0])
        firsts.append(None if first < 0 else first)
        if is_closed:
            if len(found) > 1:
                firsts[at] = Unreadable(f"could be the label {found[0]} or {found[1]}")
        elif foreign and first >= len(reader.labels) and not text.isascii():
            doubtful[at] = [*dict.fromkeys([*map(code, found), *foreign[:MOST_READINGS]])]
        elif len(found) > 1:
            doubtful[at] = [*map(code, found)]
    _fill(column, Coded(coded.codes, firsts), np.int32)
    column.labels = tuple(code_of)
    if doubtful and np.isin(coded.codes, [*doubtful]).any():
        each_cell = (doubtful.get(at, [-1 if it is None else it]) for at, it in enumerate(firsts))
        column.readings = Coded(coded.codes, [*each_cell])


_NO_VALUES = np.empty(0)


def _read_each(coded: Coded, read: Callable[[Any], object]) -> Coded:
    results = []
    for code, cell in enumerate(coded.values):
        try:
            results.append(read(cell))
        except AmbiguousCell as cause:
            if len(rows := np.flatnonzero(coded.codes == code)):
                raise AmbiguousRow(int(rows[0]), str(cause)) from None
            results.append(None)
    return Coded(coded.codes, results)


def _fill(column: Column, read: Coded, dtype: type[np.generic]) -> None:
    """Spread what each distinct cell was read as over the rows."""
    codes, results = read.codes, [*read.values, None]  # the code -1 takes the last
    blank = np.nan if dtype is np.float64 else -1
    absent = [result is None or isinstance(result, Unreadable) for result in results]
    values = [blank if gone else result for result, gone in zip(results, absent, strict=True)]
    if len(codes) > len(values) and values == [*range(len(values) - 1), -1]:
        column.values = codes.astype(dtype, copy=False)
    else:
        column.values = np.array(values, dtype).take(codes)
    if dtype is not np.float64:
        column.missing = _spread(absent, codes) if any(absent[:-1]) else _if_any(codes < 0)
    if any(unreadable := [isinstance(result, Unreadable) for result in results]):
        column.unreadable, column.causes = _spread(unreadable, codes), read


def _spread(flags: list[bool], codes: Array) -> Mask | None:
    return _if_any(np.array(flags).take(codes))


def _if_any(mask: Mask) -> Mask | None:
    return mask if np.count_nonzero(mask) else None


def _fill_numbers(column: Column, cells: Cells, conventions: Conventions) -> None:
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "O":
        cells = cells.tolist()
    if isinstance(cells, list):
        cells = _as_numbers(cells)
    if isinstance(cells, np.ndarray) and _is_native(cells):
        column.values, column.missing = _native(cells)
    elif (text := text_series(cells)) is None or not _fill_from_text(column, text, conventions):
        _fill_exactly(column, _read_each(distinct(cells), conventions.read_number))
    for word in conventions.options.missing or ():
        with suppress(ValueError):
            _blank_out(column, column.values == float(word))


def _as_numbers(cells: list[Any]) -> Cells:
    """A list as an array, if that changes no value."""
    types = set(map(type, cells))
    with suppress(OverflowError):
        if len(types) == 1 and types <= _NUMBER_TYPES:
            return np.array(cells, types.pop())
        if types <= {float, np.float64, int, type(None)}:
            floats = np.array(cells, np.float64)
            if int not in types or not (np.abs(floats) >= EXACT_IN_FLOAT).any():
                return floats
    return cells


def _is_native(cells: Array) -> bool:
    dtype = cells.dtype
    return dtype in _NATIVE_NUMBERS or (
        dtype.kind in "iub" and (dtype.itemsize < 8 or cells.max(initial=0) < 2**63)
    )


def _native(cells: Array) -> tuple[Array, Mask | None]:
    values = cells if cells.dtype in _NATIVE_NUMBERS else cells.astype(np.int64)
    if type(values) is np.ndarray:
        return values, None
    if values.dtype.kind == "f":
        return np.ma.filled(values, np.nan), None
    blank = np.ma.getmaskarray(values)
    return np.ma.getdata(values) | -blank.view(np.int8), _if_any(blank)  # -1, without a branch


def _blank_out(column: Column, rows: Mask) -> None:
    if column.values.dtype.kind == "f":
        column.values = np.where(rows, np.nan, column.values)
    else:
        column.values = np.where(rows, -1, column.values)
        column.missing = _if_any(rows | column.blanks())


def _fill_from_text(column: Column, text: pl.Series, conventions: Conventions) -> bool:
    """Let polars read the plain numbers, and read the rest here. False if floats will not do."""
    import polars as pl

    for plain in _plain_spellings(text, conventions):
        floats = plain.cast(pl.Float64, strict=False)
        if floats.null_count() == text.null_count():
            break
    values = filled(floats)
    if floats.null_count() > text.null_count():
        rows = (floats.is_null() & text.is_not_null()).arg_true().to_numpy()
        rest = np.full(len(text), -1, np.int32)
        rest[rows], others, _ = distinct(text.gather(rows))
        _fill(column, _read_each(Coded(rest, others), conventions.read_number), np.float64)
        values = np.where(rest < 0, values, column.values)
    column.values = values
    if _is_whole(column.type) and (np.abs(values) >= EXACT_IN_FLOAT).any():
        integers = plain.cast(pl.Int64, strict=False)
        if integers.has_nulls():
            return False
        column.values = integers.to_numpy()
    return True


def _plain_spellings(text: pl.Series, conventions: Conventions) -> Iterator[pl.Series]:
    """The column, with ever more of its numbers respelled as polars reads them."""
    mark = conventions.early_mark or (conventions.mark if text.str.contains("[.,]").any() else ".")
    plain = text if mark == "." else text.str.replace(".", "?", literal=True)
    if mark == ",":
        plain = plain.str.replace(",", ".", literal=True)
    yield plain
    yield (plain := plain.str.strip_chars())
    if mark and text.str.contains(f"[0-9][{OTHER_MARK[mark]}][0-9]").any():
        grouped = text.str.contains(f"^{NUMBER[mark].pattern}$").fill_null(False)
        if grouped.any() and conventions.groups_thousands:
            bare = text.str.replace_all(OTHER_MARK[mark], "", literal=True)
            yield bare.str.replace(",", ".", literal=True).zip_with(grouped, plain)


def _is_whole(type_: Type) -> bool:
    return type_.kind in (Kind.INTEGER, Kind.DECIMAL) and not type_.places


def _fill_exactly(column: Column, read: Coded) -> None:
    """Numbers as floats, unless that would change an integer."""
    if _is_whole(column.type) and any(
        isinstance(value, int) and abs(value) >= EXACT_IN_FLOAT for value in read.values
    ):
        inexact = Unreadable("is not a 64-bit integer, as others in its column are")
        whole = [inexact if isinstance(value, float) else value for value in read.values]
        _fill(column, Coded(read.codes, whole), np.int64)
    else:
        _fill(column, read, np.float64)


def _moments(cells: Cells) -> Array | None:
    """The cells as numpy's moments, if they are that already or are all written as 2025-12-31."""
    if isinstance(cells, np.ndarray):
        return cells if cells.dtype.kind == "M" else None
    if (text := text_series(cells)) is None or not text.str.contains(_ISO_DATE).all():
        return None
    days = text.str.to_date("%Y-%m-%d", strict=False, cache=False)
    return days.to_numpy() if days.null_count() == text.null_count() else None


def _fill_dates(column: Column, cells: Cells, conventions: Conventions) -> None:
    if not conventions.options.missing and (moments := _moments(cells)) is not None:
        days = moments.astype("datetime64[D]", copy=False)
        blank = np.isnat(days)
        if days is moments or column.type.rounding or ((days == moments) | blank).all():
            column.values, column.missing = days.view(np.int64), _if_any(blank)
            if column.missing is not None:
                column.values = np.where(blank, -1, column.values)
            return
    read = partial(conventions.read_date, drops_time=column.type.rounding is not None)
    _fill(column, _read_each(distinct(cells), read), np.int64)
