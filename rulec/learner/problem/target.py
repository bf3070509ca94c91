"""Reading what was observed: the column that a tree is learned from, or a spec is compared with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.inference import infer_column
from rulec.data.table import Table, vector_table
from rulec.learner.problem.options import column_name
from rulec.spec.model import DEFAULT_OUTPUT, Spec
from rulec.spec.types import Kind, Type
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted, listed


class Observed(NamedTuple):
    source: Table  # which can say where a cell is
    column: Column


def recorded(spec: Spec, role: str) -> str | None:
    """What a spec was learned with as its `target`, `weights`, `exposure` or `event`."""
    value = dict(spec.learned.options).get(role) if spec.learned else None
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None else str(value)


def event_of(spec: Spec, target: Any, event: str | None = None) -> str | None:
    """The label that is predicted against the rest: by default the one recorded for this target."""
    if event is None and column_name(target, "") in ("", recorded(spec, "target")):
        return recorded(spec, "event")
    return None if event is None else str(event)


def column_source(table: Table, column: Any, unnamed: str, role: str) -> tuple[Table, str]:
    """The table that holds a column given by name or as values, and its name there."""
    if isinstance(column, str):
        return table, own_name(table, column)
    if column is None or np.isscalar(column):
        raise OptionError(f"{role} must be a column's name or its values, not {column!r}")
    source = column
    if not isinstance(source, Table):
        source = vector_table(column_name(column, unnamed), column, table.options)
    if len(source) != len(table):
        raise DataError(
            f"{role} has {counted(len(source), 'value')}, but the data has "
            f"{counted(len(table), 'row')}"
        )
    return source, source.names[0]


def own_name(table: Table, name: str) -> str:
    """A column's name as the table spells it."""
    table.header.require([name])
    written = table.header.written[table.find(name) or 0]
    return written.strip() if table.source else written


def read_observed(
    table: Table,
    target: Any,
    output: Type | None,
    event: str | None = None,
    by_class: bool = False,
    labels: Sequence[str] = (),
) -> Observed:
    """The target in the terms of `output`, the type that a spec gives the prediction, if one does.

    Beside numbers that are not classes, the `event` (or else yes) reads as 1 and the rest as 0.
    `labels` are those that the spec names for a `category`.
    """
    source, name = column_source(table, target, DEFAULT_OUTPUT, "target")
    if output and event is not None and output.labels[:2] == event_and_rest(event):
        flags = against_the_rest(source, name, event)
        return Observed(source, replace(flags, labels=output.labels))
    if output and not output.is_number:
        if output.kind is Kind.CATEGORY and not labels:
            return Observed(source, infer_column(source, name, as_labels=True))
        read_as = Type(Kind.LABELS) if output.kind is Kind.CATEGORY else output
        return Observed(source, source.column(name, read_as, labels))
    column = infer_column(source, name)
    is_words = column.type.is_label or column.type.kind is Kind.BOOLEAN
    if event is not None and (not by_class or (output and is_words)):
        flags = against_the_rest(source, name, event)
    elif output and is_words:
        flags = source.column(name, Type(Kind.BOOLEAN))
        if flags.unreadable is not None:
            raise DataError(
                f"the spec's outcomes are numbers, but {name} holds {listed(column.labels, 4)}; "
                "if they are the probability of one of those, name it with --event"
            )
    else:
        return Observed(source, column)
    values = np.where(flags.blanks(), np.nan, flags.values)
    return Observed(source, Column(name, Type(Kind.REAL), values))


def against_the_rest(source: Table, name: str, event: str) -> Column:
    """Two labels: the event, and before it one for all else."""
    column = source.column(name, Type(Kind.LABELS, labels=(event,)))
    if not (happened := column.values == 0).any():
        raise DataError(f"{name} is never {event}; it holds {listed(column.labels[1:], 4)}")
    labels, codes = event_and_rest(event), np.where(column.blanks(), -1, happened)
    return Column(name, Type(Kind.LABELS, labels=labels), codes, labels, column.missing)


def event_and_rest(event: str) -> tuple[str, str]:
    return f"not {event}", event
