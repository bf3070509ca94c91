"""`rulec.export`: prove that every input gets one answer, then hand the Program to a writer."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from rulec.formats.write.table import FORMATS, format_named
from rulec.geometry.lowering import Program, lower
from rulec.spec.findings import Finding
from rulec.spec.model import Decision, Keyword, Spec, decision_of
from rulec.support.collector import paused
from rulec.support.errors import NoAnswerError, OptionError, UndecidedError
from rulec.support.files import PathLike, replacing, write_text
from rulec.support.options import given, options_of, require_taken
from rulec.support.prose import counted


def export(
    spec: Spec,
    format: str | None = None,
    *,
    path: PathLike | None = None,
    max_steps: int | None = None,
    output: str | None = None,
    dialect: str | None = None,
    reason: bool = False,
    columns: Mapping[str, str] | None = None,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
    refused: bool = False,
    workbook: bool = False,
) -> Any:
    """The spec in another format: text, but bytes for `xlsx` and a sympy object for `piecewise`.

    With `path` it is also written to that file, whose extension may stand for `format`. `output`
    picks an output, `leaf`, or a class for its share. docs/exporting.md has each format's options.
    """
    spec = decision_of(spec)
    if not isinstance(path, str | os.PathLike | None):
        raise OptionError(f"path must name a file, not be {type(path).__name__}")
    program = lower(spec)
    format = format_named(format, path)
    write = resolve_name(f"rulec.formats.{FORMATS[format].tree}")
    taken = options_of(write)
    if Path(path or "").suffix.lower() == ".xlsx" and format != "xlsx":
        if "workbook" not in taken:
            raise OptionError(f"{path} would not be a workbook; export to xlsx, or rename it")
        workbook = True
    flags = {"reason": reason, "refused": refused, "workbook": workbook}
    options = given({"output": output, "dialect": dialect, "columns": columns})
    options |= given({"missing": missing, "labels": labels})
    options |= {name: True for name, is_set in flags.items() if is_set}
    require_taken(format, options, taken)
    if FORMATS[format].needs_proof:
        require_partition(program, max_steps)
    if spec.learned:
        from rulec.scoring.scorer import warn_if_stale

        warn_if_stale(spec)
    with paused():
        result = write(program, **options)
    if path is not None and isinstance(result, bytes):
        with replacing(path) as scratch:
            scratch.write_bytes(result)
    elif path is not None:
        write_text(path, str(result))
    return result


def require_partition(program: Program, max_steps: int | None = None) -> None:
    """Refuse a spec unless it is proved to give every input exactly one leaf."""
    from rulec.verifier.check.checking import check

    spec = program.spec
    is_built = not (spec.source or spec.assumptions or spec.claims)  # learned, or imported
    if "partition" in spec.derived or (is_built and _ends_in_else(spec)):
        return
    findings = check(spec, max_steps=max_steps).findings
    errors = [each for each in findings if each.severity == "error"]
    if faults := [each for each in errors if each.kind in ("gap", "overlap")]:
        more = f" (and {counted(len(faults) - 1, 'more fault')})" if faults[1:] else ""
        raise NoAnswerError(
            f"{_placed(faults[0])}{more}; a spec with a gap or an overlap cannot be exported, "
            "so mend what `rulec check` shows"
        )
    # Claims are proved last, so the branches are settled if the work ran out on one.
    claims = {claim.span.line for claim in spec.claims if claim.span}
    for each in errors:
        if each.kind == "undecided" and each.line not in claims and not _ends_in_else(spec):
            raise UndecidedError(f"{_placed(each)}; raise it with --max-steps")
    if spec.assumptions and program.search(max_steps).find(program.assumed) is None:
        raise NoAnswerError("no input meets `assume`, so an export could answer none")
    if errors:
        logging.getLogger("rulec").warning(
            f"warning: `rulec check` finds {counted(len(errors), 'error')}; {_placed(errors[0])}"
        )
    spec.derived["partition"] = True


def _ends_in_else(spec: Decision) -> bool:
    """Whether every block is `if ... else`, so that its shape alone leaves no gap or overlap."""
    ends = ((block[0], block[-1]) for block in spec.blocks.values())
    return all(
        (spec.nodes[first].keyword, spec.nodes[last].keyword) == (Keyword.IF, Keyword.ELSE)
        for first, last in ends
    )


def _placed(finding: Finding) -> str:
    return f"{finding.file}, line {finding.line}: {finding.message}"
