"""`rulec extremes`."""

from __future__ import annotations

from typing import Annotated

import typer

import rulec
from rulec.cli.common import AsJson, MaxSteps, SpecPath, emit, emit_json
from rulec.support.errors import UndecidedError


def command(
    spec: SpecPath,
    name: Annotated[
        str | None,
        typer.Argument(help="An output or a step; the default is each output that has an order."),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Only the inputs that meet this.")
    ] = None,
    max_steps: MaxSteps = None,
    as_json: AsJson = False,
) -> None:
    """Find the least and the greatest that an output can be, and an input that gives each.

    Exits with 3 if the work runs out.

    Example: rulec extremes motor.rules premium --where "age >= 25"
    """
    from rulec.verifier.steps.extremes import extremes_of, ordered_outputs

    loaded = rulec.load(spec)
    names = ordered_outputs(loaded) if name is None else [name]
    found = extremes_of(loaded, names, where, max_steps)
    decided = all(each.decided for each in found)
    if as_json:
        emit_json({"decided": decided, "extremes": [each.as_json() for each in found]})
    else:
        advice = [] if decided else ["note: the work ran out; raise the limit with --max-steps"]
        emit("\n\n".join([*map(str, found), *advice]))
    raise typer.Exit(0 if decided else UndecidedError.exit_status)
