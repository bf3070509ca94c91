"""The options that `learn`, `splits` and `prune` share."""

from typing import Annotated, Any, Literal

import typer


def option(panel: str, value: str, help: str) -> Any:
    return typer.Option(metavar=value, help=help, rich_help_panel=panel, show_default=False)


WHAT, GROWING, PRUNING, WRITING = "What to learn", "Growing", "Pruning", "Writing"

Target = Annotated[str, option(WHAT, "COLUMN", "The column to predict.")]
Form = Annotated[
    Literal["tree", "sum", "scorecard"] | None,
    option(
        WHAT, "tree|sum|scorecard", "One tree (the default), small trees that add up, or points."
    ),
]
MaxSplits = Annotated[int | None, option(GROWING, "N", "The most splits in all.")]
Monotone = Annotated[
    list[str] | None,
    option(GROWING, "A,B:decreasing", "The outcome never falls as A rises, nor rises with B."),
]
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
Ordered = Annotated[
    list[str] | None, option(WHAT, "COLUMN=A,B,C", "Labels that have this order, lowest first.")
]
Event = Annotated[
    str | None, option(WHAT, "LABEL", "Learn this class against the rest, and show its share.")
]
ClassWeights = Annotated[
    str | None,
    option(WHAT, "balanced|A=5,B=1", "How much a row of each class counts; shares stay true."),
]
Cuts = Annotated[
    Literal["round", "midpoint"] | None,
    option(
        WRITING,
        "round|midpoint",
        "The roundest number between two values (learn's default), or the textbook's midpoint.",
    ),
]
PruneBy = Annotated[
    Literal["error", "brier"] | None,
    option(
        PRUNING,
        "error|brier",
        "For classes: the error rate or, by default where one class is over 80%, the Brier score.",
    ),
]
