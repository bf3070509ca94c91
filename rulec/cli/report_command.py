"""`rulec report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import rulec
from rulec.cli.common import MaxSteps, OutputPath, SpecPath, assignments, emit, refuse_overwriting
from rulec.cli.data_options import with_read_options
from rulec.cli.picture_options import Across, At, Data, Output, Target, Up
from rulec.data.options import ReadKeywords
from rulec.support.errors import OptionError


@with_read_options
def command(
    spec: SpecPath,
    read: ReadKeywords,
    out: OutputPath = None,
    data: Data = None,
    target: Target = None,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD", help="An earlier spec, to list what changed.")
    ] = None,
    output: Output = None,
    x: Across = None,
    y: Up = None,
    at: At = None,
    show_rows: Annotated[
        bool,
        typer.Option("--show-rows", help="Show single rows of the data, and not just totals."),
    ] = False,
    max_steps: MaxSteps = None,
) -> None:
    """Write one HTML page for a reviewer: findings, claims, pictures, rules, fit and changes.

    Example: rulec report loans.rules --data loans.csv --target defaulted -o loans.html
    """
    refuse_overwriting(out, spec, data, against)
    if out and out.suffix.lower() not in ("", ".html", ".htm"):
        advice = "; to get a PDF, print that from a browser" * (out.suffix.lower() == ".pdf")
        raise OptionError(
            f"the report is a web page, so name it {out.with_suffix('.html')}{advice}"
        )
    page = rulec.report(
        rulec.load(spec),
        data,
        target,
        against=rulec.load(against) if against else None,
        output=output,
        x=x,
        y=y,
        at=assignments(at),
        show_rows=show_rows,
        max_steps=max_steps,
        **read,
    )
    emit(page, out)
