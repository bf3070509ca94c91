from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rulec.cli.common import AsJson, MaxSteps, emit, emit_json
from rulec.spec.diagnostics import SpecError
from rulec.spec.findings import Finding
from rulec.support.errors import RulecError

# Of several files' exit statuses, the one that says most is wrong comes last.
_GRAVITY = (0, 1, 3, 2)


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def command(
    specs: Annotated[
        list[Path], typer.Argument(metavar="SPEC...", help=".rules files, or folders to search.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Make warnings errors.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="Show every finding.")] = False,
    format: Annotated[Format, typer.Option(help="github prints annotations.")] = Format.TEXT,
    as_json: AsJson = False,
    max_steps: MaxSteps = None,
) -> None:
    """Prove that every input gets exactly one answer, or show one that does not.

    Example: rulec check examples/loans.rules
    """
    from rulec.language.files import spec_files
    from rulec.language.parser import load
    from rulec.spec.diagnostics import render_findings, wants_colour
    from rulec.verifier.check.annotations import annotation
    from rulec.verifier.check.checking import check
    from rulec.verifier.check.report import FINDINGS_SHOWN

    as_json = as_json or format is Format.JSON
    colour = wants_colour(sys.stdout)
    status = 0
    result: dict[str, Any] = {"ok": True, "findings": [], "notes": []}
    for path in spec_files(specs):
        findings: list[Finding] = []
        try:
            report = check(load(path), max_steps=max_steps, strict=strict)
            findings, verdict = report.findings, report.exit_status
            result["notes"] += [f"{path}: {note}" for note in report.notes]
            most = None if show_all else FINDINGS_SHOWN
            text = (
                report.text(most, colour) if format is Format.TEXT else f"{path}: {report.summary}"
            )
        except SpecError as error:
            findings, verdict = list(error.findings), error.exit_status
            text = render_findings(findings, error.source, colour) if format is Format.TEXT else ""
        except RulecError as error:
            print(f"error: {error}", file=sys.stderr)
            result["notes"].append(str(error))
            text, verdict = "", error.exit_status
        status = max(status, verdict, key=_GRAVITY.index)
        if as_json:
            result["findings"] += [finding.as_json() for finding in findings]
        elif format is Format.GITHUB:
            emit("\n".join([*map(annotation, findings), *filter(None, [text])]))
        elif text:
            emit(text)
    if as_json:
        emit_json(result | {"ok": status == 0})
    raise typer.Exit(status)
