"""`rulec.export`: prove that every input gets one answer, then hand the spec to a writer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from rulec.formats.write.proving import require_answers
from rulec.formats.write.table import FORMATS, format_named
from rulec.geometry.lowering import Program, lower
from rulec.geometry.steps.plan import plan_of
from rulec.geometry.steps.trees import tree_of
from rulec.spec.model import Decision, Spec, require_spec
from rulec.spec.steps import Policy
from rulec.support.collector import paused
from rulec.support.errors import OptionError
from rulec.support.files import PathLike, replacing, write_text
from rulec.support.options import given, options_of, require_taken


def export(
    spec: Spec,
    format: str | None = None,
    *,
    path: PathLike | None = None,
    max_steps: int | None = None,
    step: str | None = None,
    output: str | None = None,
    dialect: str | None = None,
    reason: bool = False,
    columns: Mapping[str, str] | None = None,
    table: str | None = None,
    keep: str | Sequence[str] | None = None,
    floats: bool = False,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
    refused: bool = False,
    workbook: bool = False,
) -> Any:
    """The spec in another format: text, but bytes for `xlsx` and a sympy object for `piecewise`.

    With `path` it is also written to that file, whose extension may stand for `format`. `output`
    picks an output, `leaf`, or a class for its share, and `step` one block of a spec with steps.
    docs/exporting.md has each format's options.
    """
    require_spec(spec)
    if not isinstance(path, str | os.PathLike | None):
        raise OptionError(f"path must name a file, not be {type(path).__name__}")
    format = format_named(format, path)
    writers = FORMATS[format]
    is_whole = isinstance(spec, Policy) and step is None and writers.steps is not None
    lowered = plan_of(spec) if is_whole else lower(tree_of(spec, step))
    write = resolve_name(f"rulec.formats.{writers.steps if is_whole else writers.tree}")
    taken = options_of(write)
    if Path(path or "").suffix.lower() == ".xlsx" and format != "xlsx":
        if "workbook" not in taken:
            raise OptionError(f"{path} would not be a workbook; export to xlsx, or rename it")
        workbook = True
    flags = {"reason": reason, "floats": floats, "refused": refused, "workbook": workbook}
    options = given({"output": output, "dialect": dialect, "columns": columns, "table": table})
    options |= given({"keep": keep, "missing": missing, "labels": labels})
    options |= {name: True for name, is_set in flags.items() if is_set}
    require_taken(format, options, taken)
    if writers.needs_proof:
        # A table of one block is read with the rest, so it may have gaps that no input reaches.
        runs_alone = writers.steps and isinstance(lowered, Program) and lowered.spec
        require_answers(runs_alone or spec, max_steps)
    if spec.learned and isinstance(spec, Decision):
        from rulec.scoring.scorer import warn_if_stale

        warn_if_stale(spec)
    with paused():
        result = write(lowered, **options)
    if path is not None and isinstance(result, bytes):
        with replacing(path) as scratch:
            scratch.write_bytes(result)
    elif path is not None:
        write_text(path, str(result))
    return result
