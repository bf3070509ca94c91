"""The type of a column that no spec describes yet, for learning.

Typed data says what it is. Text is numbers, dates or booleans if at least half of it looks so, and
then a cell that is not one is an error; only what remains is labels.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rulec.data.convert.cells import Cells, Coded, distinct, text_series, texts
from rulec.data.convert.columns import Column
from rulec.data.convert.spelling import (
    BLANK_LABELS,
    TRUTHS,
    Conventions,
    cell_text,
    fold,
    looks_like_date,
    looks_like_number,
    looks_like_refused_date,
)
from rulec.spec.types import Kind, Type, natural_key
from rulec.support.errors import DataError
from rulec.support.prose import counted, listed

if TYPE_CHECKING:
    from rulec.data.table import Table

logger = logging.getLogger("rulec")
_DTYPE_KINDS = {
    **dict.fromkeys("fm", Kind.REAL),  # a duration is so refused, not taken for labels
    **dict.fromkeys("iu", Kind.INTEGER),
    "b": Kind.BOOLEAN,
}
_MANY = 5_000  # distinct cells; a sample shows the kind of more, and nobody reads their list
_FEW = 20  # distinct numbers; fewer, beside a commoner word, may well be grades or codes
_FLOATS = (float, np.floating)
_PLAIN_NUMBER = r"^\s*[+-]?[0-9]+[.,]?[0-9]*([eE][+-]?[0-9]+)?\s*$"
_WITH_UNIT = re.compile(r"[+-]?[0-9][0-9.,]*\s*([^\s0-9.,][^0-9]*)")
_LETTERED_CODE = re.compile(r"[^\W\d_].*[0-9]|[0-9]+[A-Z]+[0-9]")
_SLIPS, _GRADES = 5, 12
_CODE = r"^\s*(?:0[0-9]+|[0-9]{20,})\s*$"


def infer_column(
    table: Table, name: str, as_labels: bool = False, is_input: bool = False
) -> Column:
    """Convert a column to the type that its cells show; a bad cell is an error.

    An input may also be codes, of which only some are numbers.
    """
    as_labels = table.holds_labels(name) or as_labels
    cells = table.cells(name)
    kind = Kind.LABELS if as_labels else _kind(cells, table.conventions(name))
    if kind is Kind.INTEGER and (code := _first_code(cells)):
        logger.warning("%s is read as labels, since it holds codes such as %s", name, code)
        kind = Kind.LABELS
    column = None if kind is Kind.LABELS else table.column(name, Type(kind))
    if column is not None and column.unreadable is not None:
        if kind is Kind.DATE:  # a timestamp is read as its day
            column = table.column(name, Type(kind, rounding="down"))
        elif is_input and (code := _code_among_numbers(table, column)):
            logger.warning("%s is read as labels, since it holds codes such as %s", name, code)
            column = None
    if column is None:
        column = _labels(table, name, cells)
    else:
        if kind is Kind.REAL and table.is_finite:
            return column
        _refuse_bad_cells(table, column)
        if kind is Kind.INTEGER:
            _narrow(column)
        if column.type.is_number:
            _refuse_totals(table, column)
    column.type = replace(column.type, missing=bool(column.blanks().any()))
    return column


def _kind(cells: Cells, conventions: Conventions) -> Kind:
    """INTEGER only means that no number is written with decimals."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in _DTYPE_KINDS:
        return _DTYPE_KINDS[cells.dtype.kind]
    if isinstance(cells, Coded) and cells.ordered is not None:
        return Kind.LABELS
    if kind := _plain_kind(cells, conventions):
        return kind
    coded = distinct(cells)
    counts = np.bincount(coded.codes[coded.codes >= 0], minlength=len(coded.values)).tolist()
    step = len(counts) // _MANY + 1
    sample, counts = coded.values[::step], counts[::step]
    present = [
        (text, count)
        for text, count in zip(map(cell_text, sample), counts, strict=True)
        if count and not conventions.is_blank(text)
    ]
    total = sum(count for _, count in present)

    def mostly(looks: Callable[[str], bool]) -> bool:
        # One word such as `unknown` may fill most rows, and hundreds of numbers the others.
        rows = [count for text, count in present if looks(text)]
        return 2 * sum(rows) >= total or len(rows) > max(_FEW, 0.9 * len(present))

    if mostly(looks_like_number):
        floats = any(isinstance(cell, _FLOATS) and cell == cell for cell in sample)
        decimals = floats or any((conventions.mark or ".") in text for text, _ in present)
        return Kind.REAL if decimals or not present else Kind.INTEGER
    if all(fold(text) in TRUTHS for text, _ in present):
        return Kind.BOOLEAN
    return Kind.DATE if mostly(_looks_like_a_time) else Kind.LABELS


def _plain_kind(cells: Cells, conventions: Conventions) -> Kind | None:
    """The kind of a long column of numbers, found without a Python call for each."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "O":
        cells = cells.tolist()
    if isinstance(cells, list):
        types = set(map(type, cells)) - {type(None)}
        if all(each is int or issubclass(each, _FLOATS) for each in types):
            return Kind.INTEGER if types == {int} else Kind.REAL
    if (text := text_series(cells)) is None:
        return None
    if 2 * text.str.contains(_PLAIN_NUMBER).sum() <= len(text) - text.null_count():
        return None
    marks = [mark for mark in ".," if text.str.contains(f"[{mark}][0-9]").any()]
    return Kind.REAL if marks and (conventions.mark or ".") in marks else Kind.INTEGER


def _first_code(cells: Cells) -> str | None:
    """A cell such as 007, or an account number too long to be a quantity."""
    if (text := text_series(cells)) is not None:
        cells = text.filter(text.str.contains(_CODE)).head(1)
    return next(filter(re.compile(_CODE).match, texts(cells)), None)


def _looks_like_a_time(text: str) -> bool:
    return looks_like_date(text) or (":" in text and looks_like_refused_date(text))


def _code_among_numbers(table: Table, column: Column) -> str | None:
    """A cell that shows numbers to be labels: one of many such as V45, or any beside a few grades.

    The grades must be few enough that a tree can tell them apart without their order.
    """
    assert column.unreadable is not None
    rows = np.flatnonzero(column.unreadable)
    cells = [*dict.fromkeys(table.text(column.name, row).strip() for row in rows[:_MANY].tolist())]
    codes = [cell for cell in cells if _LETTERED_CODE.match(cell)]
    if len(codes) >= max(_SLIPS, len(cells) / 2) and len(rows) >= len(column) / 100:
        return codes[0]
    grades = len(np.unique(column.values[~column.blanks()])) + len(cells)
    are_grades = column.type.kind is Kind.INTEGER and grades <= min(_GRADES, len(column) / 5)
    return cells[0] if are_grades and not any(map(looks_like_number, cells)) else None


def _refuse_bad_cells(table: Table, column: Column) -> None:
    if column.unreadable is not None:
        rows = np.flatnonzero(column.unreadable)
        row = int(rows[0])
        others = f", and {len(rows) - 1:,} more cannot be read" if len(rows) > 1 else ""
        raise DataError(
            f"{table.describe(column.name, row)} {column.why(row)}{others}\n"
            "help: mend the cell, call it a blank with --missing, read the column as labels with "
            "--as-labels, or leave it out with --exclude"
        )
    if column.values.dtype.kind == "f" and (infinite := np.isinf(column.values)).any():
        raise DataError(f"{table.describe(column.name, int(infinite.argmax()))} is not finite")


def _narrow(column: Column) -> None:
    """Hold whole numbers as int64; if some are not whole, such as 1e-3, the column is real."""
    if column.values.dtype.kind == "f":
        blank = column.blanks()
        filled = np.where(blank, -1, column.values)
        if ((filled == np.rint(filled)) & (np.abs(filled) < 2**63)).all():
            column.values = filled.astype(np.int64)
            column.missing = blank if blank.any() else None
        else:
            column.type = Type(Kind.REAL)


def _refuse_totals(table: Table, column: Column) -> None:
    last = len(table) - 1
    if last < 2 or table.source is None:
        return
    if re.fullmatch(r"(grand )?(totals?|sum):?", fold(cell_text(table.first_cell(last)))):
        values = np.where(column.blanks(), 0.0, column.values)
        if values[last] and np.isclose(values[:last].sum(), values[last], rtol=1e-3):
            raise DataError(
                f"{table.source}, {table.place(last)}: this row totals the others; delete it"
            )


def _labels(table: Table, name: str, cells: Cells) -> Column:
    """Labels in natural order, or in the order of an ordered categorical."""
    column = table.column(name, Type(Kind.LABELS))
    ordered = isinstance(cells, Coded) and cells.ordered
    used = np.bincount(column.values + 1, minlength=len(column.labels) + 1)[1:]
    seen = [label for label, rows in zip(column.labels, used, strict=True) if rows or ordered]
    if not ordered:
        seen.sort()
        if len(seen) <= _MANY:
            seen.sort(key=natural_key)
    labels = tuple(seen)
    code_of = {label: code for code, label in enumerate(labels)}
    recode = np.array([*(code_of.get(label, -1) for label in column.labels), -1], np.int32)
    column.values, column.labels = recode.take(column.values), labels
    column.type = Type(Kind.ORDERED if ordered else Kind.LABELS, labels=labels)
    if column.missing is not None and table.options.missing is None:
        _mention_blank_words(name, distinct(cells))
    _mention_twins(name, labels)
    _mention_lost_order(name, labels[:_MANY])
    return column


def _mention_blank_words(name: str, coded: Coded) -> None:
    words = {
        code: value.strip()
        for code, value in enumerate(coded.values)
        if isinstance(value, str) and value.strip() in BLANK_LABELS
    }
    if rows := int(np.isin(coded.codes, list(words)).sum()):
        logger.warning(
            '%s: read %s as missing in %s; with --missing "" it is a label',
            name,
            listed(sorted(set(words.values()))),
            counted(rows, "row"),
        )


def _mention_lost_order(name: str, labels: tuple[str, ...]) -> None:
    if len(labels) <= 2:
        return
    units = {found and found[1] for found in map(_WITH_UNIT.fullmatch, labels)}
    if len(units) == 1 and (unit := units.pop()):
        remedy = f"as a number, take {unit!r} out of the cells"
    elif all(map(looks_like_refused_date, labels)):
        remedy = "as a date, write it with a four-digit year"
    else:
        return
    logger.warning(
        "warning: %s is read as labels, which have no order; to read %s %s", name, labels[0], remedy
    )


def _mention_twins(name: str, labels: tuple[str, ...]) -> None:
    spellings: dict[str, list[str]] = {}
    for label in labels:
        spellings.setdefault(fold(label), []).append(label)
    if twins := [" / ".join(group) for group in spellings.values() if len(group) > 1]:
        logger.warning(
            "warning: %s has labels that differ only in case or spacing, and are kept apart: %s",
            name,
            listed(twins, most=3),
        )
