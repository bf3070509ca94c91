"""`rulec.export`: prove that every input gets one answer, then hand the Program to a writer."""

from __future__ import annotations

import inspect
import logging
import os
from importlib import import_module
from pathlib import Path
from typing import Any

from rulec.geometry.lowering import Program, lower
from rulec.spec.findings import Finding
from rulec.spec.model import Decision, Keyword, Spec, decision_of
from rulec.support.collector import paused
from rulec.support.errors import NoAnswerError, OptionError, UndecidedError
from rulec.support.files import PathLike, replacing, write_text
from rulec.support.prose import closest, counted, listed

# Each format's module, whose `write_FORMAT(program, *, options)` writes it, and its extensions.
FORMATS = {
    "sql": ("sql.writing", ".sql"),
    "python": ("write.python", ".py"),
    "pmml": ("pmml.writing", ".pmml"),
    "dmn": ("dmn.writing", ".dmn"),
    "csv": ("tables.writing", ".csv"),
    "xlsx": ("tables.writing", ".xlsx"),
    "markdown": ("tables.writing", ".md"),
    "json": ("write.json_tree", ".json"),
    "latex": ("write.latex", ".tex"),
    "piecewise": ("write.piecewise", None),
    "dot": ("write.dot", ".dot"),
    "cases": ("tables.cases", None),
}
_ALIASES = {"sympy": "piecewise", "excel": "xlsx", "graphviz": "dot", "gv": "dot"}
_ALIASES |= {suffix[1:]: name for name, (_, suffix) in FORMATS.items() if suffix}


def export(
    spec: Spec,
    format: str | None = None,
    *,
    path: PathLike | None = None,
    max_steps: int | None = None,
    **options: Any,
) -> Any:
    """The spec in another format: text, but bytes for `xlsx` and a sympy object for `piecewise`.

    With `path` it is also written to that file, whose extension may stand for `format`.
    """
    spec = decision_of(spec)
    if not isinstance(path, str | os.PathLike | None):
        raise OptionError(f"path must name a file, not be {type(path).__name__}")
    program = lower(spec)
    format = format_named(format, path)
    write = getattr(import_module(f"rulec.formats.{FORMATS[format][0]}"), f"write_{format}")
    given = {name: value for name, value in options.items() if value is not None}
    if Path(path or "").suffix.lower() == ".xlsx" and format != "xlsx":
        if format != "cases":
            raise OptionError(f"{path} would not be a workbook; export to xlsx, or rename it")
        given["workbook"] = True
    taken = list(inspect.signature(write).parameters)[1:]
    if unknown := given.keys() - taken:
        raise OptionError(
            f"{format} has no option {min(unknown)}; it takes {listed(taken) or 'none'}"
        )
    require_partition(program, max_steps)
    if spec.learned:
        from rulec.scoring.scorer import warn_if_stale

        warn_if_stale(spec)
    with paused():
        result = write(program, **given)
    if path is not None and isinstance(result, bytes):
        with replacing(path) as scratch:
            scratch.write_bytes(result)
    elif path is not None:
        write_text(path, str(result))
    return result


def format_named(format: str | None, path: PathLike | None) -> str:
    word = str(format or Path(path or "").suffix[1:]).lower()
    if (name := _ALIASES.get(word, word)) in FORMATS:
        return name
    choices = listed([*FORMATS], len(FORMATS), last="or")
    if format is None:
        raise OptionError(f"name a format with --to: {choices}")
    guess = closest(word, FORMATS)
    raise OptionError(
        f"there is no format {format}; "
        + (f"did you mean {guess}?" if guess else f"pick {choices}")
    )


def require_partition(program: Program, max_steps: int | None = None) -> None:
    """Refuse a spec unless it is proved to give every input exactly one leaf."""
    from rulec.verifier.check.checking import check

    spec = program.spec
    if "partition" in spec.derived or _is_built_tree(spec):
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
        if each.kind == "undecided" and each.line not in claims:
            raise UndecidedError(f"{_placed(each)}; raise it with --max-steps")
    if program.search(max_steps).find(program.assumed) is None:
        raise NoAnswerError("no input meets `assume`, so an export could answer none")
    if errors:
        logging.getLogger("rulec").warning(
            f"warning: `rulec check` finds {counted(len(errors), 'error')}; {_placed(errors[0])}"
        )
    spec.derived["partition"] = True


def _is_built_tree(spec: Decision) -> bool:
    """Whether this is a learned or imported tree whose shape alone leaves no gap or overlap."""
    ends = ((block[0], block[-1]) for block in spec.blocks.values())
    return not (spec.source or spec.assumptions or spec.claims) and all(
        (spec.nodes[first].keyword, spec.nodes[last].keyword) == (Keyword.IF, Keyword.ELSE)
        for first, last in ends
    )


def _placed(finding: Finding) -> str:
    return f"{finding.file}, line {finding.line}: {finding.message}"
