"""`rulec evaluate`."""

from typing import Annotated

import typer

import rulec
from rulec.cli.common import AsJson, SpecPath, emit, emit_json
from rulec.cli.data_options import DataPath, with_read_options
from rulec.cli.observed_options import Event, Exposure, Output, Target, Task, Weights
from rulec.data.options import ReadKeywords


@with_read_options
def command(
    spec: SpecPath,
    data: DataPath,
    read: ReadKeywords,
    target: Target = None,
    output: Output = None,
    by: Annotated[
        str | None, typer.Option(metavar="STEP", help="Show what is observed by this step.")
    ] = None,
    weights: Weights = None,
    exposure: Exposure = None,
    task: Task = None,
    event: Event = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Leave out rows without an answer, and count them.")
    ] = False,
    every_leaf: Annotated[bool, typer.Option("--all", help="List every leaf.")] = False,
    json: AsJson = False,
) -> None:
    """Measure how well a spec fits data, overall and in each leaf, beside a baseline.

    Example: rulec evaluate salary.rules players.csv --target salary
    """
    found = rulec.evaluate(
        rulec.load(spec),
        data,
        target,
        output=output,
        by=by,
        weights=weights,
        exposure=exposure,
        task=task,
        event=event,
        skip_refused=keep_going,
        **read,
    )
    if json:
        emit_json(found.as_json())
    else:
        emit(found.describe(every_leaf))
