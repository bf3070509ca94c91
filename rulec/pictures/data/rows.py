"""Users' data, as the pictures need it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from rulec.data.options import ReadOptions
from rulec.data.table import Table, read_table
from rulec.geometry.axes import Axis, LabelAxis
from rulec.geometry.lowering import Program
from rulec.geometry.regions import Box
from rulec.geometry.steps.exact import Run, run
from rulec.geometry.steps.plan import plan_of
from rulec.scoring.rows.inputs import read_column, value_of
from rulec.scoring.scorer import scorer_of
from rulec.spec.model import Decision
from rulec.spec.printer import show_type
from rulec.spec.steps import Policy
from rulec.spec.types import Value
from rulec.support.errors import OptionError
from rulec.support.prose import closest, listed


def axis_named(program: Program, name: str) -> int:
    if name not in program.index:
        guess = closest(str(name), program.index)
        hint = (
            f"did you mean {guess}?" if guess else f"it has {listed(list(program.index)) or 'none'}"
        )
        raise OptionError(f"the spec has no input {name!r}; {hint}")
    return program.index[name]


def fixed_inputs(
    program: Program, row: Mapping[str, Any], options: ReadOptions
) -> tuple[Box, dict[str, Value | None]]:
    """The box around some inputs' values, and those values as the spec reads them."""
    if not isinstance(row, Mapping):
        raise OptionError(f"give inputs as a dict of names and values, not {type(row).__name__}")
    box: Box = {}
    values = {}
    for name, given in row.items():
        number = axis_named(program, name)
        axis = program.axes[number]
        is_blank = isinstance(given, str) and given == "missing" and axis.missing
        column = read_column(read_table({name: [None if is_blank else given]}, (), options), axis)
        if column.unreadable is not None:
            raise OptionError(f"{name} = {given!r} {column.why(0)}")
        value = None if column.blanks()[0] else value_of(column, column.values[0])
        if (cell := axis.cell_of(value)) is None:
            raise OptionError(f"{name} = {given!r} is outside its type, {show_type(axis.type)}")
        box[number], values[name] = (cell, cell + 1), value
    return box, values


def typical_value(table: Table | None, axis: Axis) -> list[Value | None]:
    """The median, or the commonest of the labels that the spec names, if there is any."""
    if table is None or table.find(axis.name) is None:
        return []
    column = read_column(table, axis)
    values = np.sort(column.values[~column.blanks()])
    if isinstance(axis, LabelAxis):
        values = values[values < len(axis.labels)]
    if not len(values):
        return []
    held = np.bincount(values).argmax() if column.labels else values[(len(values) - 1) // 2]
    return [value_of(column, held)] if np.isfinite(held) else []


def read_rows(spec: Decision, data: Any, options: ReadOptions, *also: Any) -> Table:
    """`also` may name further columns to read; a target given as values is passed over."""
    names = [name for name in also if isinstance(name, str)]
    return scorer_of(spec).read(data, options, also=names)


def leaves_of(spec: Decision, table: Table) -> Any:
    """Each row's leaf, by its position; negative where the row gets no answer."""
    return scorer_of(spec).place(table, once=True).leaves


def run_row(policy: Policy, row: Mapping[str, Any], options: ReadOptions) -> Run:
    """A row through all the steps, as far as it has an answer."""
    plan = plan_of(policy)
    values = fixed_inputs(plan.stages[0].trees[0], row, options)[1]
    if steps := [name for name in values if name in policy.step_of]:
        raise OptionError(f"{steps[0]} is a step; a row gives the inputs")
    if absent := [name for at in plan.needed if (name := plan.axes[at].name) not in values]:
        raise OptionError(f"the row needs {listed(absent)} too")
    done = run(plan, values)
    if done.fault and done.fault.cause == "assume":
        raise OptionError("the row to highlight is ruled out by `assume`")
    return done
