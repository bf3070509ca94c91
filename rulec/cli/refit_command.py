"""`rulec refit`."""

from typing import Annotated

import typer

import rulec
from rulec.cli.common import OutputPath, SpecPath, emit, refuse_overwriting
from rulec.cli.data_options import DataPath, with_read_options
from rulec.cli.observed_options import Event, Exposure, Output, Step, Target, Task, Weights
from rulec.data.options import ReadKeywords
from rulec.support.files import read_bytes


@with_read_options
def command(
    spec: SpecPath,
    data: DataPath,
    read: ReadKeywords,
    out: OutputPath = None,
    target: Target = None,
    output: Output = None,
    step: Step = None,
    weights: Weights = None,
    exposure: Exposure = None,
    task: Task = None,
    event: Event = None,
    loss: Annotated[str | None, typer.Option(metavar="NAME", help="As for learn.")] = None,
    class_threshold: Annotated[float | None, typer.Option(help="As for learn.")] = None,
    digits: Annotated[int | None, typer.Option(help="Significant digits of an outcome.")] = None,
) -> None:
    """Estimate the leaves afresh, keeping splits, comments, layout, names and fixed leaves.

    Example: rulec refit salary.rules players.csv -o salary.rules
    """
    from rulec.language.formatter import with_line_ends_of

    refuse_overwriting(out, data)
    refitted = rulec.refit(
        rulec.load(spec),
        data,
        target,
        output=output,
        step=step,
        weights=weights,
        exposure=exposure,
        task=task,
        event=event,
        loss=loss,
        class_threshold=class_threshold,
        digits=digits,
        **read,
    )
    original = read_bytes(spec).decode("latin-1") if spec.is_file() else ""
    emit(with_line_ends_of(original, str(refitted)), out)
