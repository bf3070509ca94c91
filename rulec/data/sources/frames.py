"""Data that is already in memory, taken apart into columns without copying or widening them.

narwhals serves every library but two. It would turn pandas' nullable integers into floats, and
copy them, and for a frame of a few rows its wrappers cost more than the scoring. polars is the
container of our own files' cells already.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rulec.data.convert.cells import Array, Cells, Coded, category_codes, distinct, filled
from rulec.support.errors import DataError
from rulec.support.prose import counted, listed

if TYPE_CHECKING:
    import polars as pl

_SHORT = 200  # below this many rows, a list is quicker than a call to Arrow
_NULLABLE = {"Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "Float32", "Float64"}


class Unpacked(NamedTuple):
    names: Sequence[str]
    rows: int
    fetch: Callable[[int], Cells]
    matrix: Array | None = None


def unpack(data: Any, needed: Collection[str], columns: Sequence[str] | None) -> Unpacked:
    if isinstance(data, np.ndarray):
        return _from_array(data, columns)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if hasattr(data, "readline"):  # its lines would pass for rows
        raise DataError("data cannot be an open file; give its path, or read it into a data frame")
    if isinstance(data, (list, tuple, Iterator)):
        return _from_rows(list(data), needed, columns)
    if _library(data) == "pandas" and hasattr(data, "iloc"):
        return _from_pandas(data, needed, columns)
    if hasattr(data, "toarray"):
        raise DataError("sparse data is not supported; convert it with .toarray()")
    return _from_other(data, columns)


def _library(data: object) -> str:
    """The package that defines the data's class, or the class that it extends."""
    packages = [each.__module__.partition(".")[0] for each in type(data).__mro__]
    return "pandas" if "pandas" in packages else packages[0]


def _positional_names(width: int, columns: Sequence[str] | None) -> Sequence[str]:
    if columns is None:
        return [f"X{position}" for position in range(1, width + 1)]
    if len(columns) != width:
        raise DataError(
            f"the data has {counted(width, 'column')} without names, and the spec has "
            f"{counted(len(columns), 'input')} ({listed(columns)}); give one column for each"
        )
    return columns


def _from_array(array: Array, columns: Sequence[str] | None) -> Unpacked:
    if fields := array.dtype.names:
        return _from_mapping({name: array[name] for name in fields})
    if type(array) is not np.ndarray and not np.ma.is_masked(array):
        array = np.asarray(array)
    if array.ndim == 1:
        array = array[None, :] if columns is not None and len(columns) > 1 else array[:, None]
    if array.ndim != 2:
        raise DataError(f"an array of data has rows and columns, not {array.ndim} dimensions")
    numeric = type(array) is np.ndarray and array.dtype.kind in "fiu"
    return Unpacked(
        _positional_names(array.shape[1], columns),
        len(array),
        lambda position: _array_cells(array[:, position]),
        array if numeric else None,
    )


def _is_vector(value: object) -> bool:
    if isinstance(value, (str, bytes, float, int)):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) != 0


def _from_mapping(data: Mapping[Any, Any]) -> Unpacked:
    """Columns by name, or one row. A single value beside columns stands for every row."""
    names, values = list(map(str, data)), list(data.values())
    lengths = {at: len(value) for at, value in enumerate(values) if _is_vector(value)}
    rows = next(iter(lengths.values()), 1)
    for at, length in lengths.items():
        if length != rows:
            first = names[next(iter(lengths))]
            raise DataError(f"{names[at]} has {counted(length, 'row')}, and {first} has {rows:,}")

    def fetch(at: int) -> Cells:
        return vector_cells(names[at], values[at]) if at in lengths else [values[at]] * rows

    return Unpacked(names, rows, fetch)


def _from_rows(rows: list[Any], needed: Collection[str], columns: Sequence[str] | None) -> Unpacked:
    if not rows:
        return Unpacked(list(columns or needed), 0, lambda position: [])
    if hasattr(rows[0], "_asdict"):
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return Unpacked(
            list(map(str, keys)), len(rows), lambda at: [row.get(keys[at]) for row in rows]
        )
    if not any(map(_is_vector, rows)):
        rows = [rows] if columns is not None and len(columns) > 1 else [[cell] for cell in rows]
    for number, row in enumerate(rows, 1):
        if not _is_vector(row) or isinstance(row, (Mapping, set)) or len(row) != len(rows[0]):
            raise DataError(f"row {number} is not a list of as many cells as the other rows")
    names = _positional_names(len(rows[0]), columns)
    return Unpacked(names, len(rows), lambda position: [row[position] for row in rows])


def _from_pandas(frame: Any, needed: Collection[str], columns: Sequence[str] | None) -> Unpacked:
    if frame.ndim == 1:  # a row taken from a frame, or a single column
        if frame.index.inferred_type == "string" and str(frame.name) not in needed:
            return _from_mapping(dict(zip(frame.index, frame.array, strict=True)))
        frame = frame.to_frame()
    labels = frame.columns.tolist()
    names: Sequence[str] = list(map(str, labels))
    if labels == list(range(len(labels))) and not any(name in names for name in needed):
        names = _positional_names(len(labels), columns)
    unique = frame.columns.is_unique
    return Unpacked(
        names,
        len(frame),
        lambda at: _pandas_cells(frame[labels[at]] if unique else frame.iloc[:, at]),
    )


def _from_other(data: Any, columns: Sequence[str] | None) -> Unpacked:
    frame = data
    if _library(data) != "polars":
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, narwhals.DataFrame):
            names = list(map(str, frame.columns))
            return Unpacked(
                names, len(frame), lambda at: vector_cells(names[at], frame[:, at].to_native())
            )
        if hasattr(data, "__array__") and not hasattr(data, "schema"):
            return _from_array(np.asarray(data), columns)
    import polars as pl

    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif isinstance(frame, pl.Series) or hasattr(frame, "__arrow_c_stream__"):
        frame = pl.DataFrame(frame)
    if not isinstance(frame, pl.DataFrame):
        raise DataError(
            "data must be a path, a data frame, a dict of columns, a list of rows or an array, "
            f"not {type(data).__name__}"
        )
    return Unpacked(frame.columns, frame.height, lambda at: series_cells(frame.to_series(at)))


def vector_cells(name: str, values: Any) -> Cells:
    """The cells of a list, an array or any library's Series."""
    if isinstance(values, (list, tuple, range)):
        return list(values)
    library = _library(values)
    if library == "pyarrow" and hasattr(values, "type") and (coded := _arrow_codes(values)):
        return coded
    if library in ("polars", "pyarrow") and len(getattr(values, "shape", ())) < 2:
        import polars as pl

        return series_cells(pl.Series(values))
    if library == "pandas" and values.ndim == 1:
        return _pandas_cells(values)
    array = np.asanyarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.asarray(array)[:, 0]
    if array.ndim != 1:
        given = f"an array of shape {array.shape}" if array.ndim else type(values).__name__
        raise DataError(f"{name} must be one column of values, not {given}")
    return _array_cells(array)


def _arrow_codes(values: Any) -> Coded | None:
    """An Arrow column of strings, or one that is already a dictionary."""
    is_dictionary = hasattr(values.type, "ordered")
    if not (is_dictionary or str(values.type) in ("string", "large_string")):
        return None
    if hasattr(values, "chunks"):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    coded = values.dictionary_encode()
    if not is_dictionary and len(coded.dictionary) > max(len(coded) // 16, _SHORT):
        return None  # too varied to be labels, and better left to polars
    codes = coded.indices.cast("int32").fill_null(-1).to_numpy()
    entries = coded.dictionary
    if str(entries.type) == "float":  # as Python's floats, these would be widened
        return Coded(codes, list(entries.to_numpy(zero_copy_only=False)), coded.type.ordered)
    return Coded(codes, entries.to_pylist(), coded.type.ordered if is_dictionary else None)


def _array_cells(array: Array) -> Cells:
    """Only numbers may stay masked."""
    if type(array) is np.ndarray or (array.dtype.kind in "fi" and array.dtype.itemsize >= 4):
        return array
    return list(array)


def _pandas_cells(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(series.values)
    array = getattr(series, "array", series)
    if dtype.name == "category":
        return Coded(array.codes, list(array.categories.array), bool(dtype.ordered))
    if getattr(dtype, "storage", None) == "pyarrow" and len(array) > _SHORT:
        return vector_cells("", array.__arrow_array__())
    if getattr(dtype, "tz", None):
        return np.asarray(array.tz_localize(None))
    if dtype.name in _NULLABLE and (held := array._values_for_argsort()).dtype == dtype.numpy_dtype:
        # Of pandas' documented methods, only that one gives the numbers without a slow copy.
        blank = np.asarray(array.isna())
        if dtype.kind == "f":
            return np.where(blank, np.nan, held)
        return _with_blanks(held.astype(np.int64, copy=False), blank)
    if dtype.kind == "f":
        width = getattr(dtype, "numpy_dtype", None) or dtype.subtype
        return np.asarray(array.to_numpy(width, na_value=np.nan))
    if dtype.kind == "i":
        return _with_blanks(array.to_numpy(np.int64, na_value=0), np.asarray(array.isna()))
    return np.asarray(array, dtype=object)


def _with_blanks(integers: Array, blank: Array) -> Array:
    return np.ma.MaskedArray(integers, blank) if blank.any() else integers


def series_cells(series: pl.Series) -> Cells:
    """A polars column as numpy, unless it is text or holds something unusual."""
    import polars as pl

    dtype = series.dtype
    if dtype == pl.String:
        return series
    if isinstance(dtype, pl.Enum):
        return Coded(category_codes(series), dtype.categories.to_list(), ordered=True)
    if isinstance(dtype, pl.Categorical):
        # All of a process's categoricals share one list of labels, which may be long.
        codes = category_codes(series)
        numbers: Sequence[int] = range(codes.max(initial=-1) + 1)
        if len(numbers) > len(codes) // 1000:
            codes, numbers, _ = distinct(codes)
        labels = [None if number < 0 else dtype.categories[int(number)] for number in numbers]
        return Coded(codes, labels, ordered=False)
    if dtype == pl.Boolean:
        return Coded(filled(series.cast(pl.Int8)), [False, True])
    if isinstance(dtype, pl.Decimal) and dtype.scale:
        return series.cast(pl.String).cast(pl.Float64).to_numpy()  # by text, to round only once
    if dtype.is_integer():
        narrow = series.cast(pl.Int64, strict=False)
        if narrow.null_count() > series.null_count():
            return series
        if not narrow.has_nulls():
            return narrow.to_numpy()
        return _with_blanks(filled(narrow), narrow.is_null().to_numpy())
    if isinstance(dtype, pl.Datetime):
        return (series.dt.replace_time_zone(None) if dtype.time_zone else series).to_numpy()
    if dtype.is_float():
        return filled(series)
    return series.to_numpy() if dtype == pl.Date else series
