"""The data argument and the reading options, for every command that takes data."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

DataPath = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="CSV, TSV or JSON Lines (also gzipped), Parquet or Excel; - is standard input.",
    ),
]

# Each of ReadKeywords, with the word for its value and its help.
_OPTIONS = {
    "sheet": ("NAME", "The sheet of a workbook, by name or by position from 1."),
    "header_row": ("N", "The line or row that holds the column names."),
    "separator": ("CHAR", "What parts the cells, such as ';' or tab."),
    "quotes": ("enclose|text", 'Whether a " may enclose a cell, or is only text.'),
    "decimal": (".|,", "The decimal mark; it settles 1,234."),
    "date_order": ("dmy|mdy", "Day or month first; it settles 03/04/2025."),
    "missing": ("A,B", "What stands for a blank, in place of NA and the like."),
    "labels": ("exact|loose", "In a category, whether North is a label of its own, or north."),
    "encoding": ("NAME", "The text encoding, if not UTF-8 or UTF-16."),
    "duplicates": ("first|last", "Which to use of two columns with one name."),
    "as_labels": ("A,B", "Columns to learn as labels, though they look like numbers or dates."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. It gets those that were set as the dict `read`."""
    signature = inspect.signature(command, eval_str=True)
    parameters = [each for each in signature.parameters.values() if each.name != "read"]
    for name, (value, help) in _OPTIONS.items():
        flag = "--" + name.replace("_", "-")
        option = typer.Option(flag, metavar=value, help=help, rich_help_panel="Reading data")
        kind = int | None if name == "header_row" else str | None
        annotation = Annotated[kind, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, read=given)

    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
