"""The options that `learn`, `splits` and `prune` share."""

from typing import Annotated, Any, Literal

import typer


def option(panel: str, value: str, help: str) -> Any:
    return typer.Option(metavar=value, help=help, rich_help_panel=panel, show_default=False)


WHAT, GROWING, PRUNING, WRITING = "What to learn", "Growing", "Pruning", "Writing"

Target = Annotated[str, option(WHAT, "COLUMN", "The column to predict.")]
Task = Annotated[
    Literal["regression", "classification"] | None,
    option(WHAT, "NAME", "regression or classification. By default numbers mean regression."),
]
Loss = Annotated[
    str | None,
    option(
        WHAT,
        "NAME",
        "squared (the default), absolute, minimax or poisson; for classes gini (the default), "
        "entropy or error.",
    ),
]
Inputs = Annotated[str | None, option(WHAT, "A,B", "Use only these columns.")]
Exclude = Annotated[str | None, option(WHAT, "A,B", "Leave out these columns.")]
Weights = Annotated[str | None, option(WHAT, "COLUMN", "How much each row counts.")]
Exposure = Annotated[
    str | None, option(WHAT, "COLUMN", "Learn a Poisson rate per unit of this column.")
]
PruneBy = Annotated[
    Literal["error", "brier"] | None,
    option(
        PRUNING,
        "error|brier",
        "For classes: the error rate or, by default where one class is over 80%, the Brier score.",
    ),
]
