"""A column's cells before they have a type, and the few bulk operations on them.

Whatever is not already a plain number is read through its distinct values: number them, read each
once in Python, and spread the results over the rows. Every spelling is so defined in one place,
and costs nothing for each row.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.spelling import cell_text
from rulec.support.forks import polars_is_stalled
from rulec.support.threads import parallel_map, stretches

if TYPE_CHECKING:
    import polars as pl

Array = NDArray[Any]
Mask = NDArray[np.bool_]
LONG = 50_000  # from this many rows, compiled code repays its loading


class Coded(NamedTuple):
    """Cells as positions in a list of values, which may repeat. A code of -1 is a blank."""

    codes: Array
    values: Sequence[Any]
    ordered: bool | None = None  # None unless the data itself says that these are categories


Cells: TypeAlias = "Array | list[Any] | Coded | pl.Series"


def size(cells: Cells) -> int:
    return len(cells.codes if isinstance(cells, Coded) else cells)


def cell_at(cells: Cells, row: int) -> object:
    if isinstance(cells, Coded):
        return None if cells.codes[row] < 0 else cells.values[cells.codes[row]]
    return cells[row]


def filled(numbers: pl.Series) -> Array:
    """polars' signed numbers as numpy's, with NaN or else -1 for null."""
    if numbers.has_nulls():
        import polars as pl

        blank = pl.Series([np.nan if numbers.dtype.is_float() else -1], dtype=numbers.dtype)
        numbers = numbers.zip_with(numbers.is_not_null(), blank)  # fill_null stalls after a fork
    return numbers.to_numpy()


def category_codes(categories: pl.Series) -> Array:
    """The codes of an Enum or a Categorical, with -1 for null."""
    import polars as pl

    return filled(categories.to_physical().cast(pl.Int32, wrap_numerical=True))


def text_series(cells: Cells) -> pl.Series | None:
    """The cells, if they are a polars column of text that polars can work on."""
    if isinstance(cells, (np.ndarray, list, Coded)) or polars_is_stalled():
        return None
    import polars as pl

    return cells if cells.dtype == pl.String else None


def texts(cells: Cells, most: int | None = None) -> list[str]:
    """The cells that are text, from the first `most` rows."""
    if isinstance(cells, Coded):
        cells = [cells.values[code] for code in np.unique(cells.codes) if code >= 0]
    if isinstance(cells, np.ndarray) and cells.dtype.kind not in "OUT":
        return []
    first = cells[:most]
    values = first if isinstance(first, (list, np.ndarray)) else first.to_list()
    return [value for value in values if isinstance(value, str)]


def distinct(cells: Cells, likely: Sequence[str] = ()) -> Coded:
    """Number the distinct cells. It is quicker if they are all among the `likely` ones."""
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, list):
        return _distinct_objects(cells)
    if isinstance(cells, np.ndarray):
        return _distinct_array(cells)
    return _distinct_series(cells, likely)


def _distinct_objects(cells: list[Any]) -> Coded:
    if len(cells) == 1:
        return Coded(np.zeros(1, np.int32), cells)
    # To a dict 1, 1.0 and True are one key, and a list is none; only text is safe as it is.
    with suppress(TypeError):
        coded = _distinct_keys(cells)
        if all(isinstance(cell, str) or not cell_text(cell) for cell in coded.values):
            return coded
    keys = [(type(cell), cell_text(cell)) for cell in cells]
    return Coded(_distinct_keys(keys).codes, list(dict(zip(keys, cells, strict=True)).values()))


def _distinct_keys(keys: list[Any]) -> Coded:
    code_of: dict[Any, int] = defaultdict(count().__next__)
    return Coded(np.fromiter(map(code_of.__getitem__, keys), np.int32, len(keys)), list(code_of))


def _distinct_array(cells: Array) -> Coded:
    if cells.dtype.kind == "b":
        return Coded(cells.view(np.int8), [False, True])
    if len(cells) >= LONG and cells.dtype.kind != "T":
        from rulec.data.convert.numbering import number_items

        if numbering := number_items(cells):
            return Coded(numbering[0], list(cells[numbering[1]]))
    if cells.dtype.kind in "OUST":
        return _distinct_objects(cells.tolist())
    values, codes = np.unique(cells, return_inverse=True)
    return Coded(codes, list(values))


def _distinct_series(cells: pl.Series, likely: Sequence[str]) -> Coded:
    if text_series(cells) is None:
        return _distinct_objects(cells.to_list())
    # Listing every distinct text costs more than coding them, and the first rows often show all.
    values = list(dict.fromkeys([*likely, *cells.head(256).drop_nulls().to_list()]))
    codes = _enum_codes(cells, values)
    if np.count_nonzero(codes < 0) > cells.null_count():
        values += cells.filter(codes < 0).drop_nulls().unique(maintain_order=True).to_list()
        codes = _enum_codes(cells, values)
    return Coded(codes, values)


def _enum_codes(cells: pl.Series, values: list[str]) -> Array:
    import polars as pl

    known, codes = pl.Enum(values), np.empty(len(cells), np.int32)

    def code(part: tuple[int, int]) -> None:
        codes[slice(*part)] = category_codes(cells[slice(*part)].cast(known, strict=False))

    parallel_map(code, stretches(len(cells), 2**17))
    return codes
