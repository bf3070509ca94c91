"""Other tools' trees and tables as Specs: finds the reader, and checks the options for it."""

from __future__ import annotations

import logging
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Unpack, get_args, get_origin, get_type_hints

from rulec.data.options import ReadKeywords, read_options, split_list
from rulec.formats.models.wrappers import unwrapped
from rulec.formats.read.assembling import at
from rulec.formats.read.measuring import limit_digits
from rulec.spec.model import Spec
from rulec.spec.steps import Policy
from rulec.support.collector import paused
from rulec.support.errors import FormatError, LimitError, OptionError, RulecError, UndecidedError
from rulec.support.files import PathLike
from rulec.support.limits import MAX_TEXT_BYTES
from rulec.support.options import chosen, given, options_of, require_taken
from rulec.support.prose import listed

logger = logging.getLogger("rulec")

Names = str | Iterable[str]
Target = str | Collection[object]  # a name, or beside `data` the observed values themselves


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
    iterations: int | None = None,
    feature_names: Names | None = None,
    class_names: Names | None = None,
    data: object = None,
    target: Target | None = None,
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
    column: Names | None = None,
    dialect: str | None = None,
    floats: bool | None = None,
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
    name = chosen("format", _ALIASES.get(name, name), FORMATS)
    reader = _reader(FORMATS[name], name, options)
    try:
        with paused():
            if isinstance(spec := reader(path), Policy):
                limit_digits(spec)
            return _credited(spec, path.name)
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
    iterations: int | None = None,
    feature_names: Names | None = None,
    class_names: Names | None = None,
    data: object = None,
    target: Target | None = None,
    integers: Names | None = None,
    categories: Mapping[str, Iterable[object]] | None = None,
    float32: bool | None = None,
    blanks: bool | None = None,
    **read: Unpack[ReadKeywords],
) -> Spec:
    """The Spec of a fitted tree or ensemble, with any pipeline or search around it.

    The options are in docs/importing.md.
    """
    options = _given(locals(), "model")
    if isinstance(model, type):
        raise FormatError(f"{model.__name__} is a class; from_model takes a fitted instance")
    steps, estimator = unwrapped(model)
    title = type(estimator).__name__
    libraries = [each.__module__.partition(".")[0] for each in type(estimator).__mro__]
    if "rulec" in libraries:
        require_taken(title, options, ())
        if steps:
            raise FormatError(
                f"{title} takes labels and blanks as they are, so fit it without the pipeline; "
                "its `spec_` is over the changed columns"
            )
        spec = getattr(estimator, "spec_", estimator)
        if not isinstance(spec, Spec):
            raise FormatError(f"this {title} is not fitted yet")
        return spec
    library = next((each for each in _LIBRARIES if each in libraries), None)
    if library is None:
        advice = "; import_file reads a file" if isinstance(model, (str, Path)) else ""
        raise FormatError(f"{title} is not a model of scikit-learn, XGBoost or LightGBM{advice}")
    with paused():
        spec = _reader(_LIBRARIES[library], library, options)(model)
    return _credited(spec, f"a fitted {title}{' and its pipeline' * bool(steps)}")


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
    named = given({**arguments, **arguments["read"]})
    return {key: value for key, value in named.items() if key not in (*positional, "read")}


def _reader(format: Format, name: str, options: Mapping[str, object]) -> Callable[[object], Spec]:
    """The format's reader, with its options. Those that it does not take may be for `data`."""
    reader = getattr(import_module(f"rulec.formats.{format.module}"), format.reader)
    taken = options_of(reader)
    for hint in get_type_hints(reader).values():
        if get_origin(hint) is Unpack:
            taken += get_args(hint)[0].__annotations__
    data, target = options.get("data"), options.get("target")
    for_data = ["data"] if data is None else ["data", "target", *ReadKeywords.__annotations__]
    require_taken(name, options, [*taken, *for_data])
    own = {key: value for key, value in options.items() if key in taken}
    if target is not None and not isinstance(target, str):
        if data is None:
            raise OptionError(f"target names the output, so it is text, not {target!r}")
        own.pop("target", None)
    own |= {key: _names(key, own[key]) for key in _LISTS_OF_NAMES if key in own}
    if "categories" in own:
        own["categories"] = _categories(own["categories"])
    if data is None:
        return partial(reader, **own)
    from rulec.formats.read.tallying import with_statistics

    left = options.keys() - {*taken, "data", "target"}
    read = read_options({key: options[key] for key in left})
    return lambda source: with_statistics(reader(source, **own), data, target, read)


def _names(option: str, names: Any) -> list[str]:
    if isinstance(names, str):
        return list(split_list(names))
    if not hasattr(names, "__iter__"):
        raise OptionError(f"{option} must be a list of names, not {names!r}")
    return [str(name) for name in names]


def _categories(categories: object) -> dict[str, list[object]]:
    if not isinstance(categories, Mapping):
        raise OptionError(f"categories must map names to lists of labels, not be {categories!r}")
    for name, labels in categories.items():
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise OptionError(f"the labels of {name!r} must be a list, not {labels!r}")
    return {str(name): list(labels) for name, labels in categories.items()}


def _credited(spec: Spec, source: str) -> Spec:
    """Say the reader's notes aloud, and head the spec with them and with its source."""
    for note in spec.header:
        logger.info("note: %s", note)
    notes = [line for note in spec.header for line in textwrap.wrap(note, 96)]
    return replace(spec, header=(f"Imported from {source}.", *notes))
