"""Where in one tree the findings of a check lie."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from rulec.spec.findings import Finding
from rulec.spec.model import Decision

DEAD = "empty", "unreachable"


class Faults(NamedTuple):
    gaps: set[int]  # each by the last branch of its block
    overlapping: set[int]
    dead: set[int]  # with all that lies beneath them

    def within(self, start: int, stop: int) -> list[str]:
        """The kinds of fault in a stretch of nodes."""
        kinds = zip(("a gap", "an overlap", "a dead branch"), self, strict=True)
        return [kind for kind, nodes in kinds if any(start <= node < stop for node in nodes)]


def faults_in(tree: Decision, findings: Iterable[Finding]) -> Faults:
    """The tree must have the spans of the text that was checked."""
    found = Faults(set(), set(), set())
    findings = [each for each in findings if each.kind in ("gap", "overlap", *DEAD)]
    on_line = {
        line: index
        for index, node in enumerate(tree.nodes if findings else ())
        if node.span
        for line in range(node.span.line, node.span.end_line + 1)
    }
    for finding in findings:
        if (first := on_line.get(finding.line)) is None:
            continue
        if finding.kind == "gap":
            found.gaps.add(tree.blocks[tree.nodes[first].parent][-1])
        elif finding.kind == "overlap":
            found.overlapping.update(on_line.get(each.span.line, first) for each in finding.marks)
        else:
            found.dead.add(first)
    for index, node in enumerate(tree.nodes if found.dead else ()):
        if node.parent in found.dead:
            found.dead.add(index)
    return found
