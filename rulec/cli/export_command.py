"""`rulec export`."""

import sys
from typing import Annotated, Literal

import typer

from rulec.cli.common import MaxSteps, OutputPath, SpecPath, emit, refuse_overwriting
from rulec.formats.write.table import CHOICES, format_named
from rulec.support.errors import OptionError


def command(
    spec: SpecPath,
    to: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help=f"{CHOICES}; by default, the extension of -o."),
    ] = None,
    out: OutputPath = None,
    step: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write just this block of a spec with steps.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What to give: an output, `leaf`, or a class for its share."
        ),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For sql: duckdb (default), sqlite, postgres or spark."),
    ] = None,
    reason: Annotated[
        bool, typer.Option("--reason", help="For sql: the expression for why a row gets NULL.")
    ] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=TYPE",
            help="For sql: a number column is float64, float32, integer, decimal or boolean; "
            "* is all. A column of labels may be exact.",
        ),
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For sql with steps: the table to read.")
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="For sql with steps: more columns to pass through."),
    ] = None,
    floats: Annotated[
        bool,
        typer.Option("--floats", help="For sql, dmn or pmml: allow inexact arithmetic."),
    ] = False,
    missing: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="For sql and python: the labels that are blanks."),
    ] = None,
    labels: Annotated[
        Literal["exact", "loose"] | None,
        typer.Option(help="For sql and python: whether North is a label of its own, or north."),
    ] = None,
    refused: Annotated[
        bool, typer.Option("--refused", help="For cases: add rows that must get no answer.")
    ] = False,
    max_steps: MaxSteps = None,
) -> None:
    """Write a spec as SQL, Python, a table and more, with the same answer on every boundary.

    Example: rulec export loans.rules --to sql --dialect postgres
    """
    import rulec

    if out is None and format_named(to, out) == "xlsx" and sys.stdout.isatty():
        raise OptionError("a workbook cannot be shown here; name a file with -o")
    refuse_overwriting(out, spec)
    if unpaired := [each for each in column or () if "=" not in each]:
        raise OptionError(f"--column takes NAME=TYPE, such as age=integer, not {unpaired[0]}")
    result = rulec.export(
        rulec.load(spec),
        to,
        path=out,
        max_steps=max_steps,
        step=step,
        output=output,
        table=table,
        keep=keep,
        floats=floats,
        dialect=dialect,
        reason=reason,
        missing=missing,
        labels=labels,
        refused=refused,
        columns=dict(each.rsplit("=", 1) for each in column) if column else None,
    )
    if out is None and isinstance(result, bytes):
        sys.stdout.buffer.write(result)
    elif out is None:
        emit(str(result))
