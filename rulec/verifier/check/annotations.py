"""Findings as GitHub Actions workflow commands, which show beside the lines of a pull request."""

from __future__ import annotations

from rulec.spec.diagnostics import explanations
from rulec.spec.findings import Finding

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(finding: Finding) -> str:
    span = finding.marks[0].span
    place: dict[str, object] = {"file": finding.file, "line": span.line, "endLine": span.end_line}
    if span.line == span.end_line:  # columns are allowed only within one line
        place |= {"col": span.column, "endColumn": span.end_column}
    place["title"] = f"rulec {finding.kind}"
    lines = [finding.message, *(f"{label}: {text}" for label, text in explanations(finding))]
    properties = ",".join(
        f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in place.items()
    )
    return f"::{finding.severity} {properties}::" + "\n".join(lines).translate(_IN_MESSAGE)
