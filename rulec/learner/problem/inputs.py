"""Which columns a tree may split on, and how the learned file declares them."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.convert.spelling import fold
from rulec.data.inference import infer_column
from rulec.data.table import Table
from rulec.learner.problem.options import Options
from rulec.learner.problem.target import own_name
from rulec.learner.work import Ints
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import DataError, LimitError, OptionError
from rulec.support.limits import MAX_INPUTS

logger = logging.getLogger("rulec")
EXACT_IN_FLOAT = 2**53
# Labels are an id if there is nearly one for each row, and more than a handful. A sole input needs
# more, since it is what the user means to split on.
ID_SHARE, ID_LABELS, SOLE_ID_LABELS = 0.9, 6, 20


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
    table: Table, names: list[str], rows: Ints, options: Options, known: Mapping[str, Column]
) -> Inputs:
    """`known` are columns that a starting spec has already declared."""
    inputs = Inputs([], [])
    for name in names:
        if name in known:
            inputs.columns.append(known[name])
            continue
        column = _as_trained(infer_column(table, name), rows)
        if (
            _is_id(column, rows, ID_LABELS if len(names) > 1 else SOLE_ID_LABELS)
            and options.inputs is None
        ):
            logger.info("left out %s, which looks like an id; name it in --inputs to use it", name)
            type_ = Type(Kind.CATEGORY, missing=column.type.missing)
            inputs.variables.append(Variable(name, type_, comment="an id, so not used"))
        else:
            inputs.variables.append(Variable(name, _declared(column, options.unseen)))
            inputs.columns.append(column)
    if not inputs.columns:
        raise DataError(f"{table.source or 'the data'} has no column to split on")
    return inputs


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


def _as_trained(column: Column, rows: Ints) -> Column:
    """Type the column by the training rows alone: a dropped row is the same as no row."""
    type_ = column.type
    if len(rows) < len(column):
        type_ = replace(type_, missing=bool(column.blanks()[rows].any()))
        if type_.kind is Kind.LABELS:
            seen = np.bincount(column.values[rows] + 1, minlength=len(column.labels) + 1)[1:]
            labels = tuple(column.labels[code] for code in np.flatnonzero(seen))
            type_ = replace(type_, labels=labels)
    if type_.kind is Kind.INTEGER:
        # Next year's incomes may have pence, so whole numbers are real wherever that is exact.
        largest = max(-int(column.values.min()), int(column.values.max()))
        if largest <= EXACT_IN_FLOAT:
            type_ = replace(type_, kind=Kind.REAL)
    column.type = type_
    return column


def _is_id(column: Column, rows: Ints, fewest_labels: int) -> bool:
    labels = len(column.type.labels)
    if column.type.kind is not Kind.LABELS or labels < fewest_labels:
        return False
    return bool(labels > ID_SHARE * np.count_nonzero(column.values[rows] >= 0))


def _declared(column: Column, unseen: str) -> Type:
    type_ = column.type
    if type_.is_label and not type_.labels:
        return Type(Kind.CATEGORY, missing=True)
    if unseen == "error":
        return type_
    # In a `category`, a label that the file does not name is read as its twin in another case.
    if type_.kind is Kind.LABELS and len(set(map(fold, type_.labels))) == len(type_.labels):
        return Type(Kind.CATEGORY, missing=True)
    return type_ if type_.missing else replace(type_, missing=True)
