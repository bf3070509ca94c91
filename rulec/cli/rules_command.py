"""`rulec rules`."""

from pathlib import Path
from typing import Annotated

import typer

import rulec
from rulec.cli.common import AsJson, SpecPath, emit, emit_json, refuse_overwriting
from rulec.cli.data_options import with_read_options
from rulec.cli.observed_options import Exposure, Step, Target, Weights
from rulec.data.options import ReadKeywords


@with_read_options
def command(
    spec: SpecPath,
    read: ReadKeywords,
    data: Annotated[
        Path | None, typer.Option(help="Take the figures from this file, not from the spec.")
    ] = None,
    target: Target = None,
    event: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The class to give rates of.")
    ] = None,
    weights: Weights = None,
    exposure: Exposure = None,
    step: Step = None,
    every_rule: Annotated[bool, typer.Option("--all", help="List every rule.")] = False,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Write a .csv, .xlsx, .md or .txt file.")
    ] = None,
    json: AsJson = False,
) -> None:
    """List each leaf's whole condition, with its rows, rate or mean, and lift.

    Example: rulec rules credit.rules --data loans.csv -o rules.xlsx
    """
    refuse_overwriting(out, spec, data)
    found = rulec.rules(
        rulec.load(spec),
        data,
        target,
        step=step,
        event=event,
        weights=weights,
        exposure=exposure,
        **read,
    )
    if json:
        emit_json(found.as_json(), out)
    elif out is not None:
        found.save(out)
    else:
        emit(found.text(None) if every_rule else found.text())
