"""Other tools' trees and tables as Specs: finds the reader, and checks the options for it."""

from __future__ import annotations

import inspect
import logging
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from rulec.data.options import ReadKeywords, split_list
from rulec.formats.read.assembling import at
from rulec.spec.model import Decision, Spec
from rulec.support.collector import paused
from rulec.support.errors import FormatError, LimitError, OptionError, RulecError, UndecidedError
from rulec.support.files import PathLike
from rulec.support.limits import MAX_TEXT_BYTES
from rulec.support.prose import listed

logger = logging.getLogger("rulec")

Names = str | Iterable[str]


class Format(NamedTuple):
    """The reader's keyword parameters are the options that the format takes."""

    module: str
    reader: str
    suffixes: tuple[str, ...] = ()
    signature: str = "(?!)"  # a pattern that is found near the start of such a file


FORMATS = {
    "pmml": Format("pmml.reading", "read_pmml", (".pmml",), r"<(\w+:)?PMML[\s>]"),
    "dmn": Format("dmn.reading", "read_dmn", (".dmn",), r"<(\w+:)?definitions\s"),
    "xgboost": Format(
        "models.xgboost_trees", "read_xgboost", (".ubj",), r'(?s)\A\s*[{\[].*(learner|"nodeid")'
    ),
    "lightgbm": Format("models.lightgbm_trees", "read_lightgbm", (), r"\Atree\s+version="),
    "export_text": Format(
        "printed.trees", "read_export_text", (), r"\|-+ (.* <= |class:|value:|weights:)"
    ),
    "rpart": Format("printed.rpart", "read_rpart", (), r"\b1\) root\s"),
    "spark": Format("printed.trees", "read_spark", (), r"If \(feature [0-9]|Predict: "),
    "sql": Format("sql.reading", "read_sql", (".sql",), r"(?is)\bcase\b.{0,500}\bwhen\b"),
    "table": Format(
        "tables.reading", "read_rule_table", (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
    ),
}
_ALIASES = {"sklearn": "export_text"} | dict.fromkeys(("csv", "xlsx", "excel"), "table")
_LIBRARIES = {
    "xgboost": FORMATS["xgboost"],
    "lightgbm": FORMATS["lightgbm"],
    "sklearn": Format("models.sklearn_trees", "from_sklearn"),
}
_PICKLES = (".pkl", ".pickle", ".joblib", ".sav")
_LISTS_OF_NAMES = ("feature_names", "class_names", "integers")
_SAMPLE_BYTES = 2**16


def import_file(
    path: PathLike,
    format: str | None = None,
    *,
    tree: int | None = None,
    feature_names: Names | None = None,
    target: str | None = None,
    integers: Names | None = None,
    categories: Mapping[str, Iterable[object]] | None = None,
    float32: bool | None = None,
    blanks: bool | None = None,
    rounded_cuts: bool | None = None,
    decision: str | None = None,
    defaults: bool | None = None,
    outputs: Names | None = None,
    hit_policy: str | None = None,
    layout: str | None = None,
    percent: str | None = None,
    thresholds: Names | None = None,
    column: str | None = None,
    dialect: str | None = None,
    types: Names | None = None,
    **read: Unpack[ReadKeywords],
) -> Spec:
    """Read a tree or a decision table that another tool wrote.

    `format` is one of FORMATS; without it the file's name and content decide. The options of each
    format are in docs/importing.md. Nothing in the file is ever run.
    """
    options = _given(locals(), "path", "format")
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise OptionError(f"expected a path, not {type(path).__name__}; from_model takes a model")
    path = Path(path)
    start = _start_of(path)
    if path.suffix.lower() in _PICKLES or re.match(rb"\x80[\x02-\x05]", start):
        raise FormatError(
            f"{path} is a pickle, and loading one can run any code, so rulec never does; "
            "if you trust it, load it in Python and call rulec.from_model(model)"
        )
    name = _recognise(path, start) if format is None else str(format).lower()
    name = _ALIASES.get(name, name)
    if name not in FORMATS:
        raise OptionError(f"there is no format {format!r}; rulec reads {listed([*FORMATS], 20)}")
    reader = _reader(FORMATS[name], name, options)
    try:
        with paused():
            return _credited(reader(path), path.name)
    except UndecidedError:
        raise UndecidedError(f"{path}: its rules are too tangled to import exactly") from None
    except FormatError as error:
        if str(error).startswith(str(path)):
            raise
        with at(str(path)):
            raise


def from_model(
    model: object,
    *,
    tree: int | None = None,
    feature_names: Names | None = None,
    class_names: Names | None = None,
    target: str | None = None,
    integers: Names | None = None,
    categories: Mapping[str, Iterable[object]] | None = None,
    float32: bool | None = None,
    blanks: bool | None = None,
    **read: Unpack[ReadKeywords],
) -> Spec:
    """The Spec of a fitted scikit-learn tree, or of one `tree=` of a forest, XGBoost or LightGBM.

    The options are in docs/importing.md.
    """
    options = _given(locals(), "model")
    if isinstance(model, type):
        raise FormatError(f"{model.__name__} is a class; from_model takes a fitted instance")
    model = _unwrapped(model)
    title = type(model).__name__
    libraries = [each.__module__.partition(".")[0] for each in type(model).__mro__]
    if "rulec" in libraries:
        if options:
            raise OptionError(f"a {title} holds its own spec, so it takes no options")
        spec = getattr(model, "spec_", model)
        if not isinstance(spec, Decision):
            raise FormatError(f"this {title} is not fitted yet")
        return spec
    library = next((each for each in _LIBRARIES if each in libraries), None)
    if library is None:
        advice = "; import_file reads a file" if isinstance(model, (str, Path)) else ""
        raise FormatError(f"{title} is not a model of scikit-learn, XGBoost or LightGBM{advice}")
    with paused():
        return _credited(_reader(_LIBRARIES[library], library, options)(model), f"a {title}")


def _unwrapped(model: Any) -> Any:
    """The estimator inside a search, or inside a pipeline that does nothing else."""
    while True:
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif isinstance(getattr(model, "steps", None), list) and model.steps:
            *earlier, (_, model) = model.steps
            if changes := [name for name, step in earlier if step not in (None, "passthrough")]:
                raise FormatError(
                    f"this pipeline changes its inputs first ({listed(changes)}), which a spec "
                    "cannot do; for the tree over the changed inputs, import pipeline[-1] with "
                    "feature_names=pipeline[:-1].get_feature_names_out()"
                )
        else:
            return model


def _start_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise LimitError(f"{path} is larger than {MAX_TEXT_BYTES >> 20} MiB")
        if not (path.is_file() or path.is_dir()):
            return b""  # a pipe can be read only once
        with path.open("rb") as file:
            return file.read(_SAMPLE_BYTES)
    except OSError as error:
        raise RulecError(f"cannot read {path}: {error.strerror or error}") from error


def _recognise(path: Path, start: bytes) -> str:
    for name, format in FORMATS.items():
        if path.suffix.lower() in format.suffixes:
            return name
    # Every signature is ASCII, which this leaves readable in any encoding.
    text = start.replace(b"\0", b"").decode("ascii", "ignore")
    for name, format in FORMATS.items():
        if re.search(format.signature, text):
            return name
    if re.search(r'(?m)"tree_structure"|^\s*0:(\[.*\] yes=|leaf=)', text):
        raise FormatError(f"{path} is a dump, which omits details; use the file of `save_model`")
    raise FormatError(
        f"cannot tell what {path} holds; name its format with --from: "
        f"{listed([*FORMATS], 20, 'or')}"
    )


def _given(arguments: Mapping[str, Any], *positional: str) -> dict[str, object]:
    """The options that a caller set, out of a function's arguments."""
    named = {**arguments, **arguments["read"]}
    return {
        key: value
        for key, value in named.items()
        if value is not None and key not in (*positional, "read")
    }


def _reader(format: Format, name: str, options: Mapping[str, object]) -> Callable[[object], Spec]:
    reader = getattr(import_module(f"rulec.formats.{format.module}"), format.reader)
    _, *parameters = inspect.signature(reader).parameters.values()
    known = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
    if len(known) < len(parameters):
        known += ReadKeywords.__annotations__
    given = dict(options)
    for key in given:
        if key not in known:
            raise OptionError(
                f"the option {key} does not apply to {name}, which takes {listed(known, 20)}"
            )
        if key in _LISTS_OF_NAMES:
            given[key] = _names(key, given[key])
        elif key == "categories":
            given[key] = _categories(given[key])
        elif key == "target" and not isinstance(given[key], str):
            raise OptionError(f"target names the output, so it is text, not {given[key]!r}")
    return partial(reader, **given)


def _names(option: str, names: Any) -> list[str]:
    if isinstance(names, str):
        return list(split_list(names))
    if not hasattr(names, "__iter__"):
        raise OptionError(f"{option} must be a list of names, not {names!r}")
    return [str(name) for name in names]


def _categories(given: object) -> dict[str, list[object]]:
    if not isinstance(given, Mapping):
        raise OptionError(f"categories must map names to lists of labels, not be {given!r}")
    for name, labels in given.items():
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise OptionError(f"the labels of {name!r} must be a list, not {labels!r}")
    return {str(name): list(labels) for name, labels in given.items()}


def _credited(spec: Spec, source: str) -> Spec:
    """Say the reader's notes aloud, and head the spec with them and with its source."""
    for note in spec.header:
        logger.info("note: %s", note)
    notes = [line for note in spec.header for line in textwrap.wrap(note, 96)]
    return replace(spec, header=(f"Imported from {source}.", *notes))
