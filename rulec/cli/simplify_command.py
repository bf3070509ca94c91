"""`rulec simplify`."""

from __future__ import annotations

import logging
from typing import Annotated, Literal

import typer

import rulec
from rulec.cli.common import MaxSteps, OutputPath, SpecPath, emit
from rulec.cli.observed_options import Step
from rulec.support.prose import counted


def command(
    spec: SpecPath,
    form: Annotated[
        Literal["tree", "rules", "list"] | None,
        typer.Option(
            "--as",
            help="tree: one input at a time. rules: one disjoint line for each region. "
            "list: first match, commonest outcome last. By default the spec keeps its shape.",
        ),
    ] = None,
    proba: Annotated[
        bool | None,
        typer.Option(
            help="Keep every input's class shares too. By default, where they are the point.",
            show_default=False,
        ),
    ] = None,
    step: Step = None,
    out: OutputPath = None,
    max_steps: MaxSteps = None,
) -> None:
    """Print a spec with the same outcomes, and no needless rule or condition.

    Example: rulec simplify tree.rules --as list -o short.rules
    """
    from rulec.verifier.simplify.simplifying import count_conditions, count_leaves

    original = rulec.load(spec)
    result = rulec.simplify(original, form, step=step, proba=proba, max_steps=max_steps)
    emit(str(result), out)
    before, after = (
        f"{counted(count_leaves(each), 'leaf', 'leaves')} and "
        f"{counted(count_conditions(each), 'condition')}"
        for each in (original, result)
    )
    logging.getLogger("rulec").info(
        f"nothing to simplify: {before}"
        if result is original
        else f"from {before} to {after}; proved to give the same outcomes"
    )
