"""`rulec prune`."""

from typing import Annotated

import typer

from rulec.cli.common import AsJson, OutputPath, SpecPath, emit, emit_json
from rulec.cli.learning_options import PruneBy
from rulec.spec.model import decision_of
from rulec.support.errors import OptionError


def command(
    spec: SpecPath,
    leaves: Annotated[int | None, typer.Option(min=1, help="Keep at most this many.")] = None,
    alpha: Annotated[
        float | None, typer.Option(min=0, help="Keep the best subtree at this price for each leaf.")
    ] = None,
    prune_by: PruneBy = None,
    out: OutputPath = None,
    json: AsJson = False,
) -> None:
    """Cut back a saved tree, from its statistics. With no size given, list the subtrees.

    Example: rulec prune salary.rules --leaves 3 -o small.rules
    """
    from rulec.language.parser import load
    from rulec.learner.pruning.saved import SavedTree, prune
    from rulec.learner.reporting import pruning_text

    if leaves is not None or alpha is not None:
        text = str(prune(load(spec), leaves=leaves, alpha=alpha, prune_by=prune_by))
        if out or not json:
            emit(text, out)
        if json:
            emit_json({"spec": text})
        return
    if out:
        raise OptionError("say how far to prune: give --leaves or --alpha")
    saved = SavedTree(decision_of(load(spec)), prune_by)
    measure = saved.judge.measure.words
    if json:
        emit_json({"measure": measure, "pruning": [row._asdict() for row in saved.table()]})
    else:
        emit(pruning_text(saved.table(), measure))
