"""Arguments and output that several commands share."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rulec.support.errors import OptionError
from rulec.support.files import write_text

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="A .rules file.")]
OutputPath = Annotated[
    Path | None, typer.Option("-o", "--out", help="Write here instead of standard output.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
MaxSteps = Annotated[
    int | None, typer.Option(min=1, help="The work limit; the default is about ten seconds.")
]


def assignments(pairs: list[str] | None) -> dict[str, str] | None:
    """`["a=1", "b=x"]` as a dict."""
    if not pairs:
        return None
    row: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = map(str.strip, pair.partition("="))
        if not equals or name in row:
            raise OptionError(f"give each input once, as INPUT=VALUE; {pair!r} is not")
        row[name] = value
    return row


def refuse_overwriting(out: Path | None, *sources: Path | None) -> None:
    for source in filter(None, sources):
        if out and out.exists() and source.exists() and out.samefile(source):
            raise OptionError(f"the result would overwrite {source}; give -o another name")


def abandon_stdout() -> None:
    """Python flushes standard output as it exits, which would fail once more, and loudly."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def emit(text: str, out: Path | None = None) -> None:
    """Send a result to `-o`, or to standard output."""
    text = text if text.endswith("\n") else text + "\n"
    if out is None:
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            abandon_stdout()  # the reader has all it wants; the exit status still tells the verdict
    else:
        write_text(out, text)


def emit_json(result: Any, out: Path | None = None) -> None:
    emit(json.dumps(result, ensure_ascii=False, allow_nan=False), out)
