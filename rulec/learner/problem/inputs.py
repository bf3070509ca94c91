"""Which columns a tree may split on, and how the learned file declares them."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array, distinct
from rulec.data.convert.columns import EXACT_IN_FLOAT, Column
from rulec.data.convert.spelling import cell_text, fold
from rulec.data.inference import infer_column
from rulec.data.table import Table
from rulec.learner.cart.sorting import map_columns
from rulec.learner.cuts import RARE, Pooled
from rulec.learner.problem.options import Options
from rulec.learner.problem.target import own_name
from rulec.learner.work import MOST_LABELS_TRIED_IN_FULL, Ints
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import DataError, LimitError, OptionError
from rulec.support.limits import MAX_INPUTS

logger = logging.getLogger("rulec")
# Labels are an id if there is nearly one for each row, and more than a handful. A sole input needs
# more, since it is what the user means to split on.
ID_SHARE, ID_LABELS, SOLE_ID_LABELS = 0.9, 6, 20
# Numbers are an id if they never repeat, and are named so: `id`, `PolicyNo`, or a frame's index.
_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|no|nr|num|number)$|^(index|row_?(names?)?|unnamed: 0)$)"
    r"|[a-z](Id|ID|Key|No|Nr|Num|Number)$"
)


class Inputs(NamedTuple):
    variables: list[Variable]  # every column given, in order
    columns: list[Column]  # those that a split may test, each typed as its training rows are


def input_names(table: Table, taken: Collection[str], options: Options) -> list[str]:
    """`taken` are the columns with another role, such as the target."""
    excluded = {own_name(table, name) for name in table.header.rejoined(options.exclude)}
    if options.inputs is None:
        names = [name for name in table.names if name not in taken]
    else:
        given = table.header.rejoined(options.inputs)
        names = list(dict.fromkeys(own_name(table, name) for name in given))
    if len(names) > MAX_INPUTS:
        raise LimitError(f"there are {len(names):,} inputs, and the limit is {MAX_INPUTS:,}")
    return [name for name in names if name not in excluded]


def read_inputs(
    table: Table,
    names: list[str],
    rows: Ints,
    options: Options,
    known: Mapping[str, Column],
    has_catch_all: bool,
) -> Inputs:
    """`known` are columns that a starting spec has already declared."""
    inputs = Inputs([], [])
    given = [
        ordered_column(table, name, order)
        if (order := options.ordered.get(name))
        else infer_column(table, name, is_input=True)
        for name in names
        if name not in known
    ]
    is_round = options.cuts == "round"
    trained = iter(map_columns(lambda each: _as_trained(each, rows, is_round), given, len(rows)))
    for name in names:
        if name in known:
            inputs.columns.append(_with_rare_pooled(known[name], rows, options.min_leaf))
            continue
        column = next(trained)
        if options.inputs is None and _is_id(column, rows, is_sole=len(names) == 1):
            logger.info("left out %s, which looks like an id; name it in --inputs to use it", name)
            type_ = Type(Kind.CATEGORY, missing=column.type.missing)
            inputs.variables.append(Variable(name, type_, comment="an id, so not used"))
            continue
        type_ = column.type
        if type_.is_label and not type_.labels:
            type_ = Type(Kind.CATEGORY, missing=True)
        elif options.unseen != "error" and not has_catch_all:
            type_ = _opened(table, column)
        inputs.variables.append(Variable(name, type_))
        inputs.columns.append(_with_rare_pooled(column, rows, options.min_leaf))
    if not inputs.columns:
        raise DataError(f"{table.source or 'the data'} has no column to split on")
    return inputs


def ordered_column(table: Table, name: str, order: tuple[str, ...]) -> Column:
    column = table.column(name, Type(Kind.ORDERED, labels=order))
    if (unknown := column.values >= len(order)).any():
        cell = table.describe(name, int(unknown.argmax()))
        raise DataError(f"{cell} has no place in its order, which is {', '.join(order)}")
    column.type = replace(column.type, missing=bool(column.blanks().any()))
    return column


def monotone_inputs(table: Table, columns: list[Column], options: Options) -> dict[str, int]:
    """`options.monotone`, by the names that the inputs have."""
    types = {column.name: column.type for column in columns}
    directions = {}
    for given, direction in options.monotone.items():
        name = given if given in types else own_name(table, given)
        if name not in types:
            raise OptionError(f"monotone: {name} is not an input")
        if types[name].kind is Kind.LABELS:
            raise OptionError(f"monotone: the labels of {name} have no order")
        directions[name] = direction
    return directions


def _as_trained(column: Column, rows: Ints, whole_cuts: bool) -> Column:
    """Type the column by the training rows alone: a dropped row is the same as no row."""
    type_ = column.type
    if len(rows) < len(column):
        type_ = replace(type_, missing=bool(column.blanks()[rows].any()))
        if type_.kind is Kind.LABELS:
            seen = np.bincount(column.values[rows] + 1, minlength=len(column.labels) + 1)[1:]
            labels = tuple(column.labels[code] for code in np.flatnonzero(seen))
            type_ = replace(type_, labels=labels)
    if type_.kind is Kind.INTEGER and not whole_cuts:
        # Next year's incomes may have pence, so whole numbers are real wherever that is exact.
        type_ = replace(type_, kind=Kind.REAL) if _is_exact(column.values) else type_
    elif whole_cuts and type_.is_number and _are_whole(column, rows):
        type_ = replace(type_, kind=Kind.INTEGER, rounding="nearest")
    column.type = type_
    return column


def _is_exact(values: Array) -> bool:
    """Whether a float holds every whole number up to these."""
    return bool(values.min() >= -EXACT_IN_FLOAT and values.max() <= EXACT_IN_FLOAT)


def _are_whole(column: Column, rows: Ints) -> bool:
    if column.values.dtype.kind != "f":
        return True
    for some in (rows[:64], rows if len(rows) < len(column) else slice(None)):
        values = np.ascontiguousarray(column.values[some])
        values = values[~np.isnan(values)] if column.type.missing else values
        if (values != np.rint(values)).any():
            return False
    largest = max(-values.min(initial=0), values.max(initial=0))
    return bool(len(values) and largest <= 2 ** np.finfo(values.dtype).nmant)


def _is_id(column: Column, rows: Ints, is_sole: bool) -> bool:
    if column.type.is_number:  # one that follows the order of the rows would give the target away
        if is_sole or len(rows) < SOLE_ID_LABELS or not _ID_NAME.search(column.name):
            return False
        return _are_whole(column, rows) and len(np.unique(column.values[rows])) == len(rows)
    labels = len(column.type.labels)
    if column.type.kind is not Kind.LABELS or labels < (SOLE_ID_LABELS if is_sole else ID_LABELS):
        return False
    return bool(labels > ID_SHARE * np.count_nonzero(column.values[rows] >= 0))


def _with_rare_pooled(column: Column, rows: Ints, min_leaf: int) -> Column:
    """Among many labels, those too rare to fill a leaf become one.

    Placing each by its own few targets would fit their noise, and a new row could not follow.
    """
    if column.type.kind is not Kind.LABELS or len(column.labels) <= MOST_LABELS_TRIED_IN_FULL:
        return column
    sizes = np.bincount(column.values[rows] + 1, minlength=len(column.labels) + 1)[1:]
    is_rare = sizes < min_leaf
    if np.count_nonzero(sizes) <= MOST_LABELS_TRIED_IN_FULL or not sizes[is_rare].any():
        return column
    codes = np.append(np.where(is_rare, len(sizes), np.arange(len(sizes))), -1).astype(np.int32)
    values, labels = codes[column.values], (*column.labels, RARE)
    return Pooled(column.name, column.type, values, labels, column.missing, own=column.values)


def _opened(table: Table, column: Column) -> Type:
    """The type with room for blanks and, if a `category` reads its cells the same, new labels."""
    type_ = column.type
    if type_.kind is Kind.LABELS:
        written = set(map(cell_text, distinct(table.cells(column.name)).values))
        if written <= {"", *column.labels} and len(set(map(fold, written))) == len(written):
            return Type(Kind.CATEGORY, missing=True)
    return replace(type_, missing=True)
