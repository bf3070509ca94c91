"""Scoring a PySpark DataFrame with native expressions: no UDF, and no row leaves the cluster.

The exported SQL, fitted to the frame's column types, gives the position of each row's leaf. The
outputs are then looked up by that position.
"""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Unpack

import numpy as np
from pyspark.sql import functions as sql

from rulec.data.convert.cells import Array
from rulec.data.options import DEFAULT_OPTIONS, ReadKeywords, ReadOptions
from rulec.data.sources.headers import Header, with_added
from rulec.formats.read.assembling import exact_float
from rulec.formats.sql.dialects import DIALECTS
from rulec.formats.sql.steps.query import query_of
from rulec.formats.sql.writing import Sql
from rulec.formats.write.answers import LEAF, Answer, answers, leaf_names, shares
from rulec.formats.write.proving import require_answers
from rulec.formats.write.targets import reading_options
from rulec.geometry.axes import Axis
from rulec.geometry.lowering import lower
from rulec.geometry.steps.plan import plan_of
from rulec.scoring.steps.shares import share_name, shares_of
from rulec.scoring.totals import ClassTotals, NumberTotals
from rulec.spec.model import Decision, Spec, decision_of
from rulec.spec.printer import show_type
from rulec.spec.steps import Policy
from rulec.spec.types import Kind, Type
from rulec.support.errors import DataError, NoAnswerError, OptionError
from rulec.support.prose import counted, listed

_WHOLE = ("byte", "short", "integer", "long")
_STORED = {"double": "float64", "float": "float32", "decimal": "decimal"}
_STORED |= dict.fromkeys(_WHOLE, "integer")
_TEXT = ("string", "varchar", "char", "void")
_OWN_TYPES = {Kind.DATE: ("date", "timestamp"), Kind.BOOLEAN: ("boolean",)}
_SPARK = DIALECTS["spark"]
_REAL = Type(Kind.REAL)
_POSITION = "rulec leaf position"
_SUMMED = ("w", "w * y", "w * off", "w * off * off", "w * abs(off)", "IF(y > 0, w * y * ln(y), 0)")


def predict(
    spec: Spec,
    frame: Any,
    *,
    proba: bool = False,
    output: str | None = None,
    partial: bool = False,
    steps: bool = False,
    floats: bool = False,
    **read: Unpack[ReadKeywords],
) -> Any:
    """The frame, then the outputs, the class shares if `proba`, and for one tree `leaf`.

    Like all of Spark it is lazy: a row without an answer fails the action that meets it.
    """
    if others := [*read.keys() - {"missing", "labels"}, *["partial"] * partial]:
        raise OptionError(f"the option {min(others)} does not apply to a Spark DataFrame")
    options = reading_options(read.get("missing"), read.get("labels"))
    if isinstance(spec, Policy):
        require_answers(spec)
        wanted = {
            name: name for name in (spec.step_of if steps else (it.name for it in spec.outputs))
        }
        if proba:
            spec, classes, names = shares_of(spec, output)
            wanted |= dict(zip(map(share_name, classes), names, strict=True))
        return _with_steps(spec, frame, wanted, options, floats)
    spec = decision_of(spec)
    added = [*answers(spec), *(shares(spec, output) if proba else ()), leaf_names(spec)]
    headings = with_added(frame.columns, [each.name for each in added])[len(frame.columns) :]
    columns = [_looked_up(each).alias(name) for each, name in zip(added, headings, strict=True)]
    position, reason = _placement(spec, frame, options)
    placed = frame.select("*", sql.coalesce(position, _refusal(reason)).alias(_POSITION))
    return placed.select("*", *columns).drop(_POSITION)


def _refusal(reason: Any) -> Any:
    return sql.raise_error(sql.concat(sql.lit("rulec has no answer for a row: "), reason))


def _with_steps(
    policy: Policy, frame: Any, wanted: Mapping[str, str], options: ReadOptions, floats: bool
) -> Any:
    """`wanted` has the step for each column to add."""
    plan, given = plan_of(policy), frame.columns
    stored, sources = _inputs(frame, [plan.axes[number] for number in plan.needed])
    names = [*dict.fromkeys(wanted.values())]
    query = query_of(plan, names, "spark", stored, sources, options, given, floats)
    held: set[str] = set()
    for carried, added in query.layers:
        frame = frame.selectExpr("*", *(f"{each} AS {name}" for name, each in added.items()))
        if carried is not None:
            frame, held = frame.drop(*held.difference(carried)), set(carried)
        held.update(added)
    is_answered = sql.when(sql.expr(query.is_answered), True).otherwise(
        _refusal(sql.expr(query.reason))
    )
    headings = with_added(given, [*wanted])[len(given) :]
    columns = [
        sql.when(sql.col(_POSITION), sql.expr(query.results[name])).alias(heading)
        for heading, name in zip(headings, wanted.values(), strict=True)
    ]
    return frame.withColumn(_POSITION, is_answered).select("*", *columns).drop(_POSITION, *held)


def leaf_totals(
    spec: Decision,
    frame: Any,
    target: str,
    *,
    weights: str | None = None,
    exposure: str | None = None,
    outcomes: Array | None = None,
    poisson: bool = False,
    output: Type,
    skip_refused: bool = False,
) -> tuple[ClassTotals | NumberTotals, int]:
    """What `evaluate` needs, from one pass, and how many rows were skipped for having no answer.

    The target holds classes unless `outcomes` are given. Rows without a target or without weight
    are left out, as they are in memory.
    """
    y = _column(frame, target, output if outcomes is None else _REAL)
    given, exposed = (
        sql.lit(1.0) if name is None else _column(frame, name, _REAL)
        for name in (weights, exposure)
    )
    faults = {
        f"{name} must be a finite number, at least 0": ~amount.between(0, sys.float_info.max)
        | amount.isNull()
        for name, amount in ((weights, given), (exposure, exposed))
        if name is not None
    }
    if outcomes is not None:
        faults[f"{target} is infinite"] = sql.abs(y) == math.inf
        faults[f"{target} is not 0 where the exposure is"] = (exposed == 0) & (y != 0)
        faults[f"{target} is negative, which is no count"] = (y < 0) & sql.lit(poisson)
        y = sql.when(exposed > 0, y / exposed).otherwise(y)
    position, reason = _placement(spec, frame)
    rows = frame.select(
        position.alias(_POSITION),
        reason.alias("reason"),
        sql.coalesce(*(sql.when(test, why) for why, test in faults.items()), sql.lit("")).alias(
            "fault"
        ),
        y.alias("y"),
        (given * exposed).alias("w"),
    ).where("y IS NOT NULL AND (w > 0 OR fault <> '')")
    if outcomes is None:
        groups, skipped = _groups(rows, ["y"], ["sum(w) AS weight"], skip_refused)
        return _class_totals(groups, len(spec.leaves)), skipped
    # Squares are summed about the outcome, which is near the mean, so that little cancels.
    centres = map(exact_float, np.nan_to_num(outcomes).tolist())
    off = sql.col("y") - _looked_up(Answer("", _REAL, dict(enumerate(centres))))
    sums = ["min(y)", "max(y)", *(f"sum({each})" for each in _SUMMED)]
    groups, skipped = _groups(rows.withColumn("off", off), [], sums, skip_refused)
    return _number_totals(groups, len(outcomes), poisson), skipped


def _groups(
    rows: Any, keys: Sequence[str], sums: Sequence[str], skip_refused: bool
) -> tuple[list[Any], int]:
    """Each answered group's position, `keys`, `rows` and `sums`; and the count of other rows."""
    grouped = rows.groupBy(f"`{_POSITION}`", "reason", "fault", *keys)
    groups: list[Any] = grouped.agg(*map(sql.expr, ["count(*) AS rows", *sums])).collect()
    if not groups:
        raise DataError("the data has no rows with a target and a weight above zero")
    if fault := max(group.fault for group in groups):
        raise DataError(fault)
    refused: Counter[str] = Counter()
    for group in groups:
        if group.reason is not None:
            refused[group.reason] += group.rows
    if refused and not skip_refused:
        causes = [f"{reason} ({counted(count, 'row')})" for reason, count in refused.most_common()]
        total = sum(group.rows for group in groups)
        heading = f"no answer for {refused.total():,} of {counted(total, 'row')}"
        raise NoAnswerError(f"{heading}: {listed(causes)}")
    return [group for group in groups if group.reason is None], refused.total()


def _class_totals(groups: Sequence[Any], leaves: int) -> ClassTotals:
    column = {value: at for at, value in enumerate(sorted({group.y for group in groups}))}
    counts, weights = np.zeros(leaves, np.int64), np.zeros((leaves, len(column)))
    for group in groups:
        counts[group[0]] += group.rows
        weights[group[0], column[group.y]] = group.weight
    classes = (exact_float(value) if isinstance(value, float) else value for value in column)
    return ClassTotals(counts, tuple(classes), weights)


def _number_totals(groups: Sequence[Any], leaves: int, poisson: bool) -> NumberTotals:
    table = np.zeros((leaves, 3 + len(_SUMMED)))
    table[:, 1:3] = np.inf, -np.inf
    for group in groups:
        table[group[0]] = group[3:]
    count, least, greatest, weight, total, off, squares, absolute, y_log_y = table.T
    variation = np.maximum(squares - off**2 / np.where(weight > 0, weight, 1), 0)
    totals = NumberTotals(
        count.astype(np.int64), weight, total, variation, absolute, least, greatest
    )
    return totals._replace(y_log_y=y_log_y) if poisson else totals


def _column(frame: Any, name: str, type: Type) -> Any:
    """A column as a value of this type, with every sort of blank as null."""
    if not isinstance(name, str):
        raise OptionError("with a Spark DataFrame, give the target and any weights by name")
    source, stored = _sources(frame, {name: type})[name]
    if type.is_number:
        exact = f"CAST({source} AS STRING)" if stored == "float32" else source
        return sql.expr(f"nanvl(CAST({exact} AS DOUBLE), NULL)")
    return sql.expr(f"nullif({source}, '')" if type.is_label else source)


def _looked_up(answer: Answer) -> Any:
    items = ", ".join(_SPARK.literal(value, answer.type) for value in answer.values.values())
    return sql.expr(f"array({items})[`{_POSITION}`]").cast(_column_type(answer.type))


def _column_type(type: Type) -> str:
    others = {Kind.INTEGER: "bigint", Kind.DATE: "date", Kind.BOOLEAN: "boolean"}
    return others.get(type.kind, "double" if type.is_number else "string")


def _placement(
    spec: Decision, frame: Any, options: ReadOptions = DEFAULT_OPTIONS
) -> tuple[Any, Any]:
    """Columns for the position of a row's leaf, and for why it has none; one of them is null."""
    program = lower(spec)
    require_answers(spec)
    stored, sources = _inputs(frame, [program.axes[number] for number in program.tested])
    target = Sql(program, "spark", stored, sources, options)
    positions = {node: Decimal(at) for at, node in enumerate(spec.leaves)}
    position = target.answer(program, Answer(LEAF, Type(Kind.INTEGER), positions))
    return sql.expr(position), sql.expr(target.reason())


def _inputs(frame: Any, axes: Sequence[Axis]) -> tuple[dict[str, str], dict[str, str]]:
    """How the numbers among some inputs are stored, and the expression that reads each input."""
    sources = _sources(frame, {axis.name: axis.type for axis in axes}).items()
    stored = {name: stored for name, (_, stored) in sources if stored}
    return stored, {name: expression for name, (expression, _) in sources}


def _field(frame: Any, header: Header, name: str) -> tuple[str, str]:
    """The quoted name and the type of the column that has this name."""
    position = header.find(name)
    assert position is not None
    field = frame.schema.fields[position]
    return _SPARK.name(field.name), field.dataType.typeName()


def _sources(frame: Any, types: Mapping[str, Type]) -> dict[str, tuple[str, str | None]]:
    """For each input, the expression that reads it, and how it is stored if it is a number."""
    header = Header(frame.columns, None, DEFAULT_OPTIONS)
    header.require(types)
    sources: dict[str, tuple[str, str | None]] = {}
    for name, type in types.items():
        column, held = _field(frame, header, name)
        if type.is_number and held in _STORED:
            sources[name] = column, _STORED[held]
        elif type.is_number and held in ("boolean", "void"):
            sources[name] = f"CAST({column} AS INT)", "integer"
        elif type.kind is Kind.BOOLEAN and held in _STORED:
            other = f"raise_error({_SPARK.text(f'{name} is not true or false')})"
            truth = f"WHEN {column} IN (0, 1) THEN {column} = 1 WHEN {column} IS NOT NULL THEN"
            sources[name] = f"(CASE {truth} {other} END)", None
        elif type.is_label and held in (*_TEXT, *_WHOLE, "boolean"):
            sources[name] = f"CAST({column} AS STRING)", None
        elif held.partition("_")[0] in _OWN_TYPES.get(type.kind, ()):
            sources[name] = column, None
        else:
            raise DataError(
                f"the column {name} is of type {held}, and the input is {show_type(type)}; "
                f"cast it to {_column_type(type)}"
            )
    return sources
