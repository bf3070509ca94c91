"""The options that `evaluate` and `refit` share. Each defaults to what a learned spec records."""

from typing import Annotated

import typer

Target = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="What was observed; by default the learned target."),
]
Output = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which of several outputs predicts it.")
]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="How much each row counts.")]
Exposure = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Outcomes are rates per unit of this column.")
]
Task = Annotated[
    str | None, typer.Option(metavar="NAME", help="classification, if numbers stand for classes.")
]
Event = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="Outcomes are the probability that the target is this."),
]
Step = Annotated[
    str | None, typer.Option("--step", metavar="NAME", help="In a spec with steps, which one.")
]
