"""How a Spec, a check and a diff show themselves in Jupyter. None of this needs matplotlib."""

from __future__ import annotations

from functools import singledispatch

from rulec.pictures.html import fragments
from rulec.pictures.html.markup import Content, asset, tag
from rulec.spec.model import Spec
from rulec.verifier.changes import Diff
from rulec.verifier.check.report import Report
from rulec.verifier.step_changes import StepDiff

_MOST_LINES = 300
_MOST_FINDINGS = 20
_MOST_CHANGES = 50


def _framed(*content: Content) -> str:
    return str(tag("div.rulec.output", tag("style", asset("fragments.css")), content))


@singledispatch
def html_of(result: object) -> str:
    raise NotImplementedError(type(result))


@html_of.register
def _spec_html(spec: Spec) -> str:
    lines = str(spec).rstrip("\n").split("\n")
    shown = [fragments.code_line(*each) for each in enumerate(lines[:_MOST_LINES], 1)]
    rest = fragments.left_out(len(shown), len(lines), "lines", "print(spec) gives them all")
    return _framed(tag("div.code", shown), rest)


@html_of.register
def _check_html(report: Report) -> str:
    lines = str(report.spec).split("\n")
    shown = fragments.worst_first(report.findings, _MOST_FINDINGS)
    return _framed(
        fragments.verdict(report),
        [fragments.finding_card(finding, lines, finding.kind) for finding in shown],
        fragments.left_out(len(shown), len(report.findings), "findings", ".findings has them all"),
        [tag("p.note", note) for note in report.notes],
    )


@html_of.register
def _diff_html(diff: Diff) -> str:
    return _framed(fragments.changes(diff, _MOST_CHANGES))


@html_of.register
def _step_diff_html(diff: StepDiff) -> str:
    return _framed(fragments.step_changes(diff, _MOST_CHANGES))
