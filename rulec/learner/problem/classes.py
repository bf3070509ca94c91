"""A target's classes: their order, which of them is the event, and what it costs to miss each."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.columns import Column
from rulec.data.convert.spelling import fold
from rulec.learner.problem.options import Options
from rulec.learner.rounding import as_decimal
from rulec.learner.work import Floats, Ints
from rulec.spec.printer import show_value
from rulec.spec.shares import classes_of
from rulec.spec.types import Interval, Kind, Type, Value
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import listed

MOST_CLASSES = 10_000
_ZERO_OR_ONE = Type(Kind.INTEGER, bounds=Interval(Decimal(0), Decimal(1), True, True))


class Weighing(NamedTuple):
    """The fields of the same names in `Response`."""

    in_play: Ints
    costs: Floats
    class_weights: Floats | None


def weigh_classes(
    classes: Sequence[Value], y: Floats, weight: Floats | None, options: Options
) -> Weighing:
    """Under these costs, the event wins just when its weighted share is over the threshold.

    A spec's output may name classes that are not in play, such as a `refer` written by hand.
    """
    in_play, costs = np.arange(len(classes), dtype=np.int32), np.ones(len(classes))
    if not classes:
        return Weighing(in_play, costs, None)
    totals = np.bincount(y.astype(np.intp), weight, len(classes))
    if len(classes) > 2:
        in_play = in_play[totals > 0]
    if options.event is not None and find_class(classes, options.event) == in_play[0]:
        in_play = in_play[::-1].copy()
    weights = None
    if options.class_weights is not None:
        weights = np.ones(len(classes))
        if isinstance(options.class_weights, str):
            np.divide(1, totals, out=weights, where=totals > 0)
        else:
            for name, each in options.class_weights.items():
                weights[require_class(classes, name, "class_weights")] = each
        weights *= totals.sum() / (weights @ totals)  # so that a row weighs 1 on average
        costs *= weights
    if (threshold := options.class_threshold) is not None:
        if len(in_play) != 2:
            raise OptionError(
                f"class_threshold needs a target with two classes, not {len(in_play)}"
            )
        costs[in_play] *= 2 * threshold, 2 * (1 - threshold)
    return Weighing(in_play, costs, weights)


def find_class(classes: Sequence[Value], name: str) -> int | None:
    """The position of a class that is named in an option."""
    if name in classes:
        return classes.index(name)
    if isinstance(classes[0], Decimal):
        with suppress(InvalidOperation, ValueError):
            return classes.index(Decimal(name))
    near = [at for at, each in enumerate(classes) if fold(str(each)) == fold(name)]
    return near[0] if len(near) == 1 else None


def require_class(classes: Sequence[Value], name: str, option: str) -> int:
    if (position := find_class(classes, name)) is None:
        known = listed([show_value(each) for each in classes])
        raise OptionError(f"{option}: the target is never {name}; it holds {known}")
    return position


def number_classes(
    column: Column, rows: Ints, output: Type | None
) -> tuple[Type, tuple[Value, ...], Floats]:
    """The output's type, the classes in order, and each row's position among them."""
    values, y = column.values[rows], np.zeros(len(column))
    if values.dtype.kind == "i" and values.min() >= 0 and values.max() <= MOST_CLASSES:
        is_seen = np.bincount(values) > 0
        if output and output.labels:
            is_seen = np.ones(len(output.labels), np.bool_)
        seen: NDArray[Any]
        seen, y[rows] = np.flatnonzero(is_seen), (np.cumsum(is_seen) - 1)[values]
    else:
        seen = np.unique(values)
        y[rows] = np.searchsorted(seen, values)
    if len(seen) > MOST_CLASSES:
        raise DataError(
            f"{column.name} has {len(seen):,} classes, and the limit is {MOST_CLASSES:,}; "
            "is it an id, or a number to learn by regression?"
        )
    type_ = replace(column.type, missing=False)
    if type_.is_label:
        labels = tuple(column.labels[code] for code in seen)
        return output or replace(type_, labels=labels), labels, y
    if type_.kind is Kind.BOOLEAN:
        return output or type_, tuple(map(bool, seen)), y
    if output is None and seen.tolist() == [0, 1]:
        return _ZERO_OR_ONE, classes_of(_ZERO_OR_ONE), y
    if seen.dtype.kind == "i":
        return output or type_, tuple(map(Decimal, seen.tolist())), y
    # Through text, so that a float32 keeps its own shortest digits.
    return output or type_, tuple(as_decimal(float(str(each))) for each in seen), y
