"""`rulec explain`."""

from typing import Annotated, Literal

import typer

import rulec
from rulec.cli.common import AsJson, MaxSteps, SpecPath, assignments, emit, emit_json
from rulec.data.options import ReadKeywords


def command(
    spec: SpecPath,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT=VALUE]...", help="Some or all inputs; `missing` is a blank."
        ),
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 03/04/2025.")
    ] = None,
    max_steps: MaxSteps = None,
    json: AsJson = False,
) -> None:
    """Show one row's path and its nearest other outcome, or what some inputs leave open.

    Example: rulec explain loans.rules age=40 region=north
    """
    row, read = assignments(inputs) or {}, ReadKeywords(decimal=decimal, date_order=date_order)
    loaded = rulec.load(spec)
    found = rulec.explain(loaded, _as_data(row, loaded), max_steps=max_steps, **read)
    if json:
        emit_json(found.as_json())
    else:
        emit(str(found))


def _as_data(row: dict[str, str], spec: rulec.Spec) -> dict[str, object]:
    """A witness can be pasted: `"San José"` and `1_000` are read as in a spec, the rest as data."""
    from rulec.language.parser import parse_value

    data: dict[str, object] = dict(row)
    for each in spec.inputs:
        text = row.get(each.name, "")
        if ('"' in text or "_" in text) and (value := parse_value(text, each.type)) is not None:
            data[each.name] = value
    return data
