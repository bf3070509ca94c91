"""`rulec learn`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from rulec.cli import learning_options as shared
from rulec.cli.common import AsJson, OutputPath, emit, emit_json, refuse_overwriting
from rulec.cli.data_options import DataPath, with_read_options
from rulec.cli.learning_options import GROWING, PRUNING, WHAT, WRITING, option
from rulec.data.options import ReadKeywords
from rulec.support.errors import OptionError

SCALE = "A scorecard's scale"


@with_read_options
def command(
    data: DataPath,
    target: shared.Target,
    read: ReadKeywords,
    out: OutputPath = None,
    form: shared.Form = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare", help="Print each form's held-out error by size.", rich_help_panel=WHAT
        ),
    ] = False,
    task: shared.Task = None,
    loss: shared.Loss = None,
    inputs: shared.Inputs = None,
    exclude: shared.Exclude = None,
    weights: shared.Weights = None,
    exposure: shared.Exposure = None,
    ordered: shared.Ordered = None,
    event: shared.Event = None,
    class_weights: shared.ClassWeights = None,
    class_threshold: Annotated[
        float | None, option(WHAT, "SHARE", "Predict the event, or second class, above this share.")
    ] = None,
    start: Annotated[
        Path | None, option(GROWING, "SPEC", "Keep this tree, and grow beneath its leaves.")
    ] = None,
    max_depth: Annotated[int | None, option(GROWING, "N", "The most splits on a path.")] = None,
    max_leaves: Annotated[
        int | None, option(GROWING, "N", "Grow best-first, up to this many leaves.")
    ] = None,
    max_splits: shared.MaxSplits = None,
    min_leaf: Annotated[int | None, option(GROWING, "N", "The fewest rows in a leaf (5).")] = None,
    min_weight: Annotated[
        float | None, option(GROWING, "W", "The least weight, or exposure, in a leaf.")
    ] = None,
    monotone: shared.Monotone = None,
    prune: Annotated[
        str | None,
        option(
            PRUNING,
            "cv|1se|none|ALPHA",
            "The lowest cross-validated error (the default), the smallest tree within one "
            "standard error of it, no pruning, or the best tree at this price for each leaf.",
        ),
    ] = None,
    prune_by: shared.PruneBy = None,
    folds: Annotated[int | None, option(PRUNING, "K", "How many folds (10).")] = None,
    fold_column: Annotated[str | None, option(PRUNING, "COLUMN", "Each row's fold.")] = None,
    seed: Annotated[int | None, option(PRUNING, "N", "Deals rows into folds (0).")] = None,
    digits: Annotated[
        int | None,
        option(WRITING, "N", "Significant digits in a leaf's value (3 to 6, by its error)."),
    ] = None,
    unseen: Annotated[
        str | None,
        option(
            WRITING,
            "larger|else|error",
            "Send blanks and labels that training never saw down the larger branch, written as "
            "`else` (the default); to the `else` of `x <= cut` (with --cuts midpoint); or nowhere.",
        ),
    ] = None,
    cuts: shared.Cuts = None,
    declare: Annotated[
        str | None, option(WRITING, "tested|all", "Which inputs the file declares (tested).")
    ] = None,
    points: Annotated[float | None, option(SCALE, "N", "The score at those odds (600).")] = None,
    odds: Annotated[float | None, option(SCALE, "N", "The odds against the event (50).")] = None,
    double_every: Annotated[
        float | None, option(SCALE, "N", "The points that double the odds (20).")
    ] = None,
    plot: Annotated[
        Path | None, option(WRITING, "FILE", "Draw the pruning curve, and the fit at some depths.")
    ] = None,
    json: AsJson = False,
) -> None:
    """Learn a tree, a sum of trees or a scorecard from data, and print it as rules.

    Example: rulec learn penguins.csv --target species -o penguins.rules
    """
    options = {name: value for name, value in locals().items() if name not in _NOT_OPTIONS}
    options["monotone"] = ",".join(monotone or ())
    from rulec.learner.learning import fit_training
    from rulec.learner.problem.options import Request
    from rulec.learner.reporting import importance_text, pruning_text, size_text
    from rulec.learner.training import Training

    refuse_overwriting(out, data)
    if plot and (compare or form not in (None, "tree")):
        raise OptionError("--plot draws the pruning of one tree")
    if plot:
        from rulec.pictures.draw.canvas import picture_format

        picture_format(plot)
    training = Training.read(data, target, Request.of(options | {"read": read}))
    if compare:
        from rulec.learner.comparing import compare_forms

        measure, errors, table = compare_forms(training)
        if json:
            emit_json({"measure": measure, "errors": errors}, out)
        else:
            emit(table, out)
        return
    result = fit_training(training)

    logger, text = logging.getLogger("rulec"), str(result.spec)
    if out or not json:
        emit(text, out)
    if json:
        pruning = [row._asdict() for row in result.pruning]
        report = {"task": result.task, "measure": result.measure, "pruning": pruning}
        emit_json(report | {"importances": result.importances, "spec": text})
    else:
        if training.options.prune != "none" and result.pruning:
            logger.info("\n%s", pruning_text(result.pruning, result.measure))
        logger.info("\n%s", importance_text(result.importances))
    if out:
        logger.info("\nwrote %s: %s", out, size_text(result.spec))
    if result.advice:
        logger.info("\n%s", result.advice)
    if plot:
        from rulec.pictures.fitting import save_learning_plot

        given = {name: value for name, value in options.items() if value not in (None, "")}
        save_learning_plot(result, plot, training.table, target, **given)


_NOT_OPTIONS = ("data", "target", "read", "out", "plot", "json", "compare")
