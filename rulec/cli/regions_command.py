from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rulec.cli.common import (
    AsJson,
    MaxSteps,
    OutputPath,
    SpecPath,
    emit,
    emit_json,
    refuse_overwriting,
)
from rulec.cli.data_options import with_read_options
from rulec.cli.observed_options import Step
from rulec.data.options import ReadKeywords


@with_read_options
def command(
    spec: SpecPath,
    read: ReadKeywords,
    data: Annotated[
        Path | None, typer.Option(help="List each leaf's members in this file.")
    ] = None,
    id: Annotated[
        str | None, typer.Option(help="The column that names rows (default: id, else row numbers).")
    ] = None,
    step: Step = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show the working.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="List every member.")] = False,
    out: OutputPath = None,
    as_json: AsJson = False,
    max_steps: MaxSteps = None,
) -> None:
    """Show each leaf's region as a product of intervals, and the rows in it.

    Example: rulec regions examples/textbook.rules --data examples/textbook.csv --steps
    """
    from rulec.analysis.regions import regions
    from rulec.analysis.worked import show_steps
    from rulec.language.parser import load

    refuse_overwriting(out, spec, data)
    found = regions(load(spec), data, step=step, id=id, max_steps=max_steps, **read)
    if as_json:
        emit_json(found.as_json() | ({"steps": show_steps(found)} if steps else {}), out)
    else:
        table = found.text(most=None) if show_all else found.text()
        emit(f"{show_steps(found)}\n\n{table}" if steps else table, out)
