"""`rulec predict`."""

from pathlib import Path
from typing import Annotated

import typer

import rulec
from rulec.cli.common import SpecPath
from rulec.cli.data_options import DataPath, with_read_options
from rulec.data.options import ReadKeywords


@with_read_options
def command(
    spec: SpecPath,
    data: DataPath,
    read: ReadKeywords,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", help="Write here: .csv, .tsv, .jsonl, .parquet or .xlsx."),
    ] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's share.")] = False,
    keep_going: Annotated[
        bool,
        typer.Option("--keep-going", help="Write rows without an answer too, with the reason."),
    ] = False,
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Answer a row with a blank if no value there would matter."),
    ] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Add the value of each `let`.")] = False,
) -> None:
    """Score rows: write each one unchanged, then its outputs and, for one tree, its leaf.

    If any row has no answer, nothing is written and the exit status is 1.

    Example: rulec predict loans.rules applicants.csv -o decisions.csv
    """
    from rulec.scoring.files import predict_file

    predict_file(
        rulec.load(spec),
        data,
        out,
        proba=proba,
        keep_going=keep_going,
        partial=partial,
        steps=steps,
        **read,
    )
