"""The source in the report: coloured, marked with its findings, and tied to the spec's nodes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from rulec.pictures.html.fragments import code_line
from rulec.pictures.html.markup import Content, Html, tag
from rulec.spec.model import Node, Spec
from rulec.spec.steps import as_policy
from rulec.verifier.check.report import Report

_MOST_LINES = 12_000  # the rest is plain text, which a browser holds much more cheaply


def link_to(line: int, words: str) -> Content:
    return tag("a", words, href=f"#line-{line}") if line <= _MOST_LINES else words


def line_of(node: Node) -> int:
    return node.span.line if node.span else 0


def offsets_of(spec: Spec) -> dict[str, list[int]]:
    """A page numbers the nodes of all the trees in one run. By step, where each tree starts."""
    found, start = {}, 0
    for step in as_policy(spec).steps:
        *found[step.name], start = accumulate(map(len, step.trees), initial=start)
    return found


def _stretches(nodes: Sequence[Node], offset: int) -> dict[int, str]:
    """For each line of a branch, the nodes that are that branch and all beneath it."""
    found: dict[int, str] = {}
    stops: dict[int, int] = {}
    for index, node in reversed(list(enumerate(nodes))):
        stop = stops.get(index, index + 1)
        stops.setdefault(node.parent, stop)
        if node.span and node.span.line <= _MOST_LINES:
            last = ((node.leaf and node.leaf.span) or node.span).end_line
            stretch = f"{offset + index}-{offset + stop}"
            found |= dict.fromkeys(range(node.span.line, last + 1), stretch)
    return found


def listing(checked: Report, lines: Sequence[str]) -> Html:
    stretches: dict[int, str] = {}
    offsets = offsets_of(checked.spec)
    for step in as_policy(checked.spec).steps:
        for nodes, offset in zip(step.trees, offsets[step.name], strict=True):
            stretches |= _stretches(nodes, offset)
    marked: dict[int, set[str]] = {}
    for finding in checked.findings:
        for mark in finding.marks:
            marked.setdefault(mark.span.line, set()).add(finding.severity)
    shown = [
        code_line(
            at, line, *sorted(marked.get(at, ())), id=f"line-{at}", data_nodes=stretches.get(at)
        )
        for at, line in enumerate(lines[:_MOST_LINES], 1)
    ]
    rest = None
    if len(shown) < len(lines):
        summary = tag("summary", f"Lines {len(shown) + 1:,} to {len(lines):,}")
        rest = tag("details", summary, tag("pre", "\n".join(lines[len(shown) :])))
    return tag("aside", tag("h2", "Source"), tag("div.code", shown), rest, id="source")
