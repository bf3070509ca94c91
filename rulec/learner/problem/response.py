"""The target, with its weights and exposure, ready for any loss."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.table import Table
from rulec.learner.cart.loss import Loss
from rulec.learner.cart.response import Response
from rulec.learner.losses.table import LOSSES
from rulec.learner.problem.classes import number_classes, require_class, weigh_classes
from rulec.learner.problem.options import Options
from rulec.learner.problem.target import column_source, event_and_rest, read_observed
from rulec.learner.work import Flags, Floats
from rulec.spec.printer import show_value
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted, listed

logger = logging.getLogger("rulec")
_FOR_CLASSES = ("class_threshold", "class_weights", "prune_by")
LARGEST = 1e40  # so that the squares of weighted squared errors can still be summed


def read_response(
    table: Table, target: Any, options: Options, output: Type | None = None
) -> Response:
    """`output` is the type that a spec already gives the prediction, if one does."""
    by_class = _task_asked(options) == "classification"
    source, column = read_observed(table, target, output, options.event, by_class)
    name = column.name
    loss = _choose_loss(column, options)
    wanted = ~column.blanks() if column.unreadable is None else ~column.blanks() | column.unreadable
    if blanks := len(table) - np.count_nonzero(wanted):
        logger.info("dropped %s with no %s", counted(int(blanks), "row"), name)
    case_weight = _read_amounts(table, options.weights, "weights", wanted)
    exposure = _read_amounts(table, options.exposure, "exposure", wanted)
    weight = case_weight
    if exposure is not None:
        weight = exposure if case_weight is None else exposure * case_weight
        events = (exposure == 0) & wanted & (column.values != 0)
        _refuse_first(source, name, events, "but its exposure is 0")
    if weight is not None:
        if weightless := np.count_nonzero(wanted & (weight == 0)):
            logger.info("dropped %s with zero weight", counted(int(weightless), "row"))
        wanted &= weight > 0
    _refuse_strangers(source, column, output, wanted)
    rows = np.flatnonzero(wanted).astype(np.int32)
    if not len(rows):
        lacking = f" with a value of {name}" + (
            "" if weight is None else " and a weight above zero"
        )
        raise DataError(f"{table.source or 'the data'} has no rows{lacking if len(table) else ''}")

    classes: tuple[Value, ...] = ()
    if loss.for_classes:
        type_, classes, y = number_classes(column, rows, output)
        if options.event is not None and output is None:
            event = require_class(classes, options.event, "event")
            if len(classes) > 2:
                own = classes[event]
                labels = event_and_rest(own if isinstance(own, str) else options.event)
                type_, classes, y = Type(Kind.LABELS, labels=labels), labels, (y == event) * 1.0
    else:
        type_, y = output or Type(Kind.REAL), np.where(wanted, _as_floats(column), 0.0)
        if loss.is_rate:
            _refuse_first(source, name, y < 0, "is negative, which the Poisson loss cannot fit")
        if exposure is not None:
            y /= np.where(wanted, exposure, 1.0)
        _refuse_first(source, name, np.abs(y) > LARGEST, "is too large to learn from; rescale it")
    weighing = weigh_classes(classes, y[rows], None if weight is None else weight[rows], options)
    spread = 1.0 if classes else float(np.ptp(y[rows]))
    if 0 < spread < 1 / LARGEST:
        raise DataError(f"{name} varies by only {spread:g}, too little to learn from; rescale it")
    is_rate = exposure is not None
    return Response(
        name, loss, rows, y, weight, case_weight, is_rate, type_, spread, classes, *weighing
    )


def _refuse_strangers(source: Table, column: Column, output: Type | None, wanted: Flags) -> None:
    """Refuse a target that is no value of the spec's output, in any row that counts."""
    if column.unreadable is not None and (faulty := column.unreadable & wanted).any():
        _refuse_first(source, column.name, faulty, column.why(int(faulty.argmax())))
    if output and output.labels:
        unknown = wanted & (column.values >= len(output.labels))
        _refuse_first(source, column.name, unknown, f"is not {listed(output.labels, last='or')}")


def _task_asked(options: Options) -> str | None:
    """The task, if an option settles it."""
    if options.task:
        return options.task
    if options.loss:
        return "classification" if LOSSES[options.loss].for_classes else "regression"
    if options.exposure is not None:
        return "regression"
    told = any(getattr(options, name) is not None for name in _FOR_CLASSES)
    return "classification" if told else None


def _choose_loss(column: Column, options: Options) -> Loss:
    if column.type.kind is Kind.DATE:
        raise DataError(f"{column.name} holds dates; a target must be numbers or labels")
    task = _task_asked(options) or ("regression" if column.type.is_number else "classification")
    suited = [each for each in LOSSES.values() if each.for_classes == (task == "classification")]
    able = [each for each in suited if each.is_rate or options.exposure is None]
    if not able or (
        options.loss and options.exposure is not None and LOSSES[options.loss] not in able
    ):
        raise OptionError("exposure goes only with the Poisson loss")
    loss = LOSSES[options.loss] if options.loss else able[0]
    if loss not in suited:
        names = listed([each.name for each in suited], last="or")
        raise OptionError(f"the {loss.name} loss is not for {task}: use {names}")
    if task == "regression":
        if not column.type.is_number and column.type.kind is not Kind.BOOLEAN:
            labels = listed([show_value(label) for label in column.labels], most=3)
            raise DataError(f"regression needs numbers, but {column.name} holds {labels}")
        for name in _FOR_CLASSES:
            if getattr(options, name) is not None:
                raise OptionError(f"{name} is for classification, not regression")
    return loss


def _as_floats(column: Column) -> Floats:
    return np.asarray(column.values, np.float64)


def _read_amounts(table: Table, given: Any, role: str, wanted: Flags) -> Floats | None:
    if given is None:
        return None
    source, name = column_source(table, given, role, role)
    column = source.column(name, Type(Kind.REAL))
    amounts = np.where(wanted, np.where(column.blanks(), np.nan, _as_floats(column)), 0.0)
    _refuse_first(source, name, ~(amounts >= 0), f"but {role} must be numbers, at least 0")
    extreme = (amounts > LARGEST) | ((amounts > 0) & (amounts < 1 / LARGEST))
    _refuse_first(source, name, extreme, "is too far from 1 to learn with; rescale it")
    return amounts


def _refuse_first(source: Table, name: str, faulty: Flags, why: str) -> None:
    if faulty.any():
        raise DataError(f"{source.describe(name, int(faulty.argmax()))} {why}")
