"""Findings as diagnostics, and their fixes as code actions."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import indent

from lsprotocol import types

from rulec.lsp.checking import Verdict
from rulec.lsp.document import Document
from rulec.spec.blanks import written_inputs
from rulec.spec.diagnostics import explanations
from rulec.spec.findings import Edit, Finding, Fix
from rulec.spec.layout import lay_out
from rulec.spec.model import Spec
from rulec.spec.printer import declaration_line
from rulec.spec.types import Span

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_FADED_KINDS = ("empty", "unreachable", "redundant")


def diagnostic(document: Document, finding: Finding) -> types.Diagnostic:
    at_fault, *others = finding.marks
    details = [f"{title}: {text}" for title, text in explanations(finding)]
    return types.Diagnostic(
        document.range(at_fault.span),
        "\n".join([finding.message, *details]),
        _SEVERITIES[finding.severity],
        code=finding.kind,
        source="rulec",
        tags=[types.DiagnosticTag.Unnecessary] if finding.kind in _FADED_KINDS else None,
        related_information=[
            types.DiagnosticRelatedInformation(
                types.Location(document.uri, document.range(span)), label or "also involved"
            )
            for span, label in others
        ],
    )


def quick_fixes(
    document: Document, verdict: Verdict, selection: types.Range
) -> Iterator[types.CodeAction]:
    first, last = selection.start.line + 1, selection.end.line + 1
    for finding in verdict.findings:
        # A gap belongs to its whole block, and any other finding to the place at fault.
        marks = finding.marks if finding.kind == "gap" else finding.marks[:1]
        if any(span.line <= last and first <= span.end_line for span, _ in marks):
            for fix in finding.fixes:
                yield _action(document, fix, [diagnostic(document, finding)])
    if verdict.spec and verdict.spec.inputs and not verdict.spec.inputs_declared:
        yield _action(document, _declare_inputs(document, verdict.spec), None)


def _action(
    document: Document, fix: Fix, solves: list[types.Diagnostic] | None
) -> types.CodeAction:
    edits = [document.edit(span, text) for span, text in fix.edits]
    return types.CodeAction(
        fix.title,
        types.CodeActionKind.QuickFix,
        solves,
        edit=types.WorkspaceEdit(changes={document.uri: edits}),
    )


def _declare_inputs(document: Document, spec: Spec) -> Fix:
    written = [number for number, line in enumerate(document.lines, 1) if line.strip()]
    line = written[len(spec.header)]
    margin = document.lines[line - 1].removesuffix(document.lines[line - 1].lstrip())
    text = lay_out(declaration_line("input", each) for each in written_inputs(spec))
    declarations = indent(text, margin) + "\n"
    return Fix("Declare the inferred inputs", (Edit(Span(line, 1, line, 1), declarations),))
