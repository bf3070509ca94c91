"""A spec beside the data that it predicts: each row's leaf, and what was observed there."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.inference import infer_column
from rulec.data.table import Table, vector_table
from rulec.learner.problem.options import column_name
from rulec.learner.problem.response import Response, column_source
from rulec.scoring.scorer import scorer_of
from rulec.spec.model import DEFAULT_OUTPUT, Decision
from rulec.spec.types import Kind, Type
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import listed


def target_of(spec: Decision, target: Any, output: str | None) -> tuple[Any, int]:
    """The target, by default the one that was learned, and the position of its output."""
    if target is None and spec.learned:
        target = dict(spec.learned.options).get("target")
    if target is None:
        raise OptionError("the spec was not learned, so name the observed column with --target")
    names = [each.name for each in spec.outputs]
    if output is None and isinstance(target, str) and target in names:
        output = target
    return target, scorer_of(spec).outcomes.position(output)


def event_of(spec: Decision, target: Any, event: str | None) -> str | None:
    """The label whose probability the outcomes are: by default the one recorded for this target."""
    recorded = dict(spec.learned.options if spec.learned else ())
    if event is None and column_name(target, "") in ("", recorded.get("target")):
        return str(recorded["event"]) if "event" in recorded else None
    return None if event is None else str(event)


def as_numbers(table: Table, target: Any, event: str | None) -> Any:
    """A target for outcomes that are numbers: 1 for the `event`, or for yes, and otherwise 0."""
    source, name = column_source(table, target, DEFAULT_OUTPUT, "target")
    column = infer_column(source, name)
    if event is None and not (column.type.is_label or column.type.kind is Kind.BOOLEAN):
        return target
    if event is None:
        flags = source.column(name, Type(Kind.BOOLEAN))
        if flags.unreadable is not None:
            raise DataError(
                f"the spec's outcomes are numbers, but {name} holds {listed(column.labels, 4)}; "
                "if they are the probability of one of those, name it with --event"
            )
        happened = flags.values == 1
    else:
        flags = source.column(name, Type(Kind.CATEGORY), [event])
        if not (happened := flags.values == 0).any():
            raise DataError(f"{name} is never {event}; it holds {listed(flags.labels[1:], 4)}")
    return vector_table(name, np.where(flags.blanks(), np.nan, happened))


def leaves_of(
    spec: Decision, table: Table, response: Response, skip_refused: bool = False
) -> Array:
    """Each row's leaf. Those that were observed must have one, unless they are to be skipped."""
    placement = scorer_of(spec).place(table, once=True)
    if len(placement.refused) and not skip_refused:
        observed = response.rows[placement.leaves[response.rows] < 0]
        replace(placement, refused=observed).require()
    return placement.leaves
