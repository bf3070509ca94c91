"""`rulec diff`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import rulec
from rulec.cli.common import AsJson, MaxSteps, emit, emit_json
from rulec.cli.data_options import with_read_options
from rulec.data.options import ReadKeywords
from rulec.support.errors import OptionError


@with_read_options
def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The spec before the edit.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The spec after it.")],
    read: ReadKeywords,
    data: Annotated[
        Path | None, typer.Option(help="Count the rows in each change, and tabulate old by new.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="With --data, show this column's rate in each cell.")
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --data and steps, the one to tabulate.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, help="Ignore numbers that moved by no more than this.")
    ] = 0,
    proba: Annotated[bool, typer.Option("--proba", help="Compare class shares too.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="Show every change.")] = False,
    max_steps: MaxSteps = None,
    as_json: AsJson = False,
) -> None:
    """Prove that two specs give the same outcomes, or show where they differ.

    Exits with 1 if they differ.

    Example: rulec diff old.rules new.rules --data loans.csv --target defaulted
    """
    from rulec.verifier.changes import Diff

    if target is not None and data is None:
        raise OptionError("--target names a column, so it needs --data")
    if output is not None and data is None:
        raise OptionError("--output chooses what rows are tabulated by, so it needs --data")
    specs = rulec.load(old), rulec.load(new)
    found = rulec.diff(*specs, tolerance=tolerance, proba=proba, max_steps=max_steps)
    swaps = None
    if data is not None:
        regions = found if isinstance(found, Diff) else None
        swaps = rulec.swap_sets(
            *specs, data, target, diff=regions, output=output, tolerance=tolerance, **read
        )
    rows = [int(count) for count in swaps.change_rows] if swaps else None
    if as_json:
        shown = found.as_json()
        if swaps:
            shown["swap_sets"] = swaps.as_json()
            for change, count in zip(shown["changes"], rows or (), strict=False):
                change["rows"] = count
        emit_json(shown)
    else:
        text = (
            found.describe(rows, show_all) if isinstance(found, Diff) else found.describe(show_all)
        )
        emit(text + (f"\n\n{swaps}" if swaps else ""))
    raise typer.Exit(0 if found.same else 1)
