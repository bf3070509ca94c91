"""`rulec distil`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from rulec.cli import learning_options as shared
from rulec.cli.common import OutputPath, emit, refuse_overwriting
from rulec.cli.data_options import DataPath, with_read_options
from rulec.cli.learning_options import GROWING, PRUNING, WHAT, option
from rulec.data.options import ReadKeywords


@with_read_options
def command(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A .rules file, or one that `import` reads.")
    ],
    data: DataPath,
    read: ReadKeywords,
    out: OutputPath = None,
    form: shared.Form = None,
    output: Annotated[str | None, option(WHAT, "NAME", "The output or step to imitate.")] = None,
    inputs: shared.Inputs = None,
    exclude: shared.Exclude = None,
    weights: shared.Weights = None,
    loss: shared.Loss = None,
    event: shared.Event = None,
    max_splits: shared.MaxSplits = None,
    max_depth: Annotated[int | None, option(GROWING, "N", "The most splits on a path.")] = None,
    min_leaf: Annotated[int | None, option(GROWING, "N", "The fewest rows in a leaf (5).")] = None,
    monotone: shared.Monotone = None,
    prune: Annotated[str | None, option(PRUNING, "cv|1se|none", "As for `learn`.")] = None,
    seed: Annotated[int | None, option(PRUNING, "N", "Picks the held-out rows (0).")] = None,
) -> None:
    """Learn small rules that imitate a large model, and say how closely they do.

    Example: rulec distil boosted.json loans.csv --form scorecard -o card.rules
    """
    options = {name: value for name, value in locals().items() if name not in _NOT_OPTIONS}
    options |= {"form": form or "tree", "monotone": ",".join(monotone or ())}
    from rulec.analysis.distilling import distil
    from rulec.learner.reporting import size_text

    refuse_overwriting(out, model, data)
    spec = distil(model, data, **options, **read)
    emit(str(spec), out)
    if out:
        logging.getLogger("rulec").info("wrote %s: %s", out, size_text(spec))


_NOT_OPTIONS = ("model", "data", "read", "out")
