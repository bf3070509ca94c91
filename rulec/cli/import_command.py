"""`rulec import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import rulec
from rulec.cli.common import OutputPath, emit, refuse_overwriting
from rulec.cli.data_options import with_read_options
from rulec.data.options import split_list
from rulec.formats.importing import FORMATS
from rulec.support.errors import OptionError

_MODELS, _TABLES = "Models", "Decision tables and SQL"


def _option(panel: str, value: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=value, help=help, rich_help_panel=panel)


def _switch(panel: str, flag: str, help: str) -> Any:
    return typer.Option(flag, help=help, rich_help_panel=panel)


@with_read_options
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What another tool wrote.")],
    read: dict[str, Any],
    out: OutputPath = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="FORMAT",
            help=f"{', '.join(FORMATS)}; by default the file's name and content decide.",
        ),
    ] = None,
    tree: Annotated[int | None, _option(_MODELS, "N", "One tree of an ensemble, from 0.")] = None,
    iterations: Annotated[
        int | None, _option(_MODELS, "N", "Only the first N rounds of boosting.")
    ] = None,
    data: Annotated[
        Path | None, _option(_MODELS, "FILE", "Rows from which the leaves get their statistics.")
    ] = None,
    class_names: Annotated[
        str | None, _option(_MODELS, "A,B", "Names for the classes, in the model's order.")
    ] = None,
    feature_names: Annotated[
        str | None, _option(_MODELS, "A,B", "Names for the inputs, in the model's order.")
    ] = None,
    target: Annotated[
        str | None, _option(_MODELS, "NAME", "A name for the output, and its column in --data.")
    ] = None,
    integers: Annotated[
        str | None, _option(_MODELS, "A,B", "Inputs that hold only whole numbers.")
    ] = None,
    categories: Annotated[
        list[str] | None,
        _option(_MODELS, "NAME=A,B", "An input's labels, in the order of their codes. Repeatable."),
    ] = None,
    float32: Annotated[
        bool | None,
        _switch(_MODELS, "--float32/--float64", "LightGBM's data; by default, as in training."),
    ] = None,
    no_blanks: Annotated[
        bool, _switch(_MODELS, "--no-blanks", "Inputs are never missing; shorter rules.")
    ] = False,
    rounded_cuts: Annotated[
        bool, _switch(_MODELS, "--rounded-cuts", "Accept a printout whose cuts are rounded.")
    ] = False,
    decision: Annotated[
        str | None, _option(_TABLES, "NAME", "One decision of a DMN file that has several.")
    ] = None,
    no_defaults: Annotated[
        bool, _switch(_TABLES, "--no-defaults", "Leave out DMN's default outputs, to see the gaps.")
    ] = False,
    outputs: Annotated[
        str | None, _option(_TABLES, "A,B", "The columns of a table that hold outcomes.")
    ] = None,
    hit_policy: Annotated[
        str | None, _option(_TABLES, "unique|first", "Whether a table's rules may overlap.")
    ] = None,
    layout: Annotated[
        str | None,
        _option(
            _TABLES, "rules|grid|points", "A rule in each row, a two-way grid, or a scorecard."
        ),
    ] = None,
    percent: Annotated[
        str | None, _option(_TABLES, "points|fraction", "Whether 80% is 80 or 0.8.")
    ] = None,
    thresholds: Annotated[
        list[str] | None,
        _option(_TABLES, "'NAME >='", "A column of limits, each up to the next. Repeatable."),
    ] = None,
    column: Annotated[
        str | None, _option(_TABLES, "A,B", "The columns of a query to read.")
    ] = None,
    dialect: Annotated[str | None, _option(_TABLES, "NAME", "The dialect of the SQL.")] = None,
    floats: Annotated[
        bool, _switch(_TABLES, "--floats", "Accept exact arithmetic where SQL or PMML uses floats.")
    ] = False,
    types: Annotated[
        list[str] | None,
        _option(
            _TABLES, "'NAME: TYPE'", "Declare an input, also of a printout. Repeatable.", "--type"
        ),
    ] = None,
) -> None:
    """Turn another tool's tree or decision table into a spec.

    Example: rulec import model.pmml -o model.rules
    """
    refuse_overwriting(out, file, data)
    spec = rulec.import_file(
        file,
        format,
        tree=tree,
        iterations=iterations,
        data=data,
        class_names=class_names,
        feature_names=feature_names,
        target=target,
        integers=integers,
        categories=dict(map(_category, categories)) if categories else None,
        float32=float32,
        blanks=False if no_blanks else None,
        rounded_cuts=rounded_cuts or None,
        decision=decision,
        defaults=False if no_defaults else None,
        outputs=split_list(outputs) if outputs else None,
        hit_policy=hit_policy,
        layout=layout,
        percent=percent,
        thresholds=thresholds or None,
        column=column,
        dialect=dialect,
        floats=floats or None,
        types=types or None,
        **read,
    )
    emit(str(spec), out)


def _category(text: str) -> tuple[str, tuple[str, ...]]:
    name, equals, labels = text.partition("=")
    if not equals:
        raise OptionError(f"--categories takes NAME=A,B,..., not {text!r}")
    return name, split_list(labels)
