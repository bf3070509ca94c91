"""`rulec splits`."""

from typing import Annotated

import typer

from rulec.cli import learning_options as shared
from rulec.cli.common import AsJson, emit, emit_json
from rulec.cli.data_options import DataPath, with_read_options
from rulec.data.options import ReadKeywords

ALL_SHOWN_UP_TO = 100
BEST_OF_EACH_INPUT = 5


@with_read_options
def command(
    data: DataPath,
    target: shared.Target,
    read: ReadKeywords,
    task: shared.Task = None,
    loss: shared.Loss = None,
    inputs: shared.Inputs = None,
    exclude: shared.Exclude = None,
    weights: shared.Weights = None,
    exposure: shared.Exposure = None,
    ordered: shared.Ordered = None,
    event: shared.Event = None,
    class_weights: shared.ClassWeights = None,
    min_leaf: Annotated[
        int | None, typer.Option(help="List only splits with so many rows on each side.")
    ] = None,
    cuts: shared.Cuts = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="Past 100 candidates, still list every one.")
    ] = False,
    json: AsJson = False,
) -> None:
    """List the candidates for a tree's first split, with their losses.

    Example: rulec splits penguins.csv --target species --inputs island,flipper_length_mm
    """
    from rulec.learner.candidates import splits

    found = splits(
        data,
        target,
        task=task,
        loss=loss,
        inputs=inputs,
        exclude=exclude,
        weights=weights,
        exposure=exposure,
        ordered=ordered,
        event=event,
        class_weights=class_weights,
        min_leaf=min_leaf,
        cuts=cuts or "midpoint",
        **read,
    )
    if json:
        emit_json(found.as_json())
    else:
        emit(found.text(None if show_all or len(found) <= ALL_SHOWN_UP_TO else BEST_OF_EACH_INPUT))
