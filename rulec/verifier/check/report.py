"""What `check` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rulec.geometry.regions import Region
from rulec.spec.diagnostics import render_findings
from rulec.spec.findings import Finding
from rulec.spec.model import ROOT, Claim, Decision, Keyword, Spec, decision_of
from rulec.spec.steps import Policy
from rulec.support import hooks
from rulec.support.errors import NoAnswerError, UndecidedError
from rulec.support.prose import counted, listed

FINDINGS_SHOWN = 10


class Fault(NamedTuple):
    """A gap or an overlap, with its region on the axes of the spec's Program."""

    finding: Finding
    region: Region


class Shape(NamedTuple):
    leaves: int
    splits: int
    depth: int


def shape(spec: Decision) -> Shape:
    """A `when` block is one split; in an `if` block each `elif` is a further, deeper one."""
    depth = {ROOT: 0}
    splits = 0
    for parent, block in spec.blocks.items():
        ordered = spec.nodes[block[0]].keyword is Keyword.IF
        here = len(block) - 1 if ordered else min(1, len(block) - 1)
        splits += here
        for position, node in enumerate(block, 1):
            depth[node] = depth[parent] + min(position, here)
    return Shape(len(spec.leaves), splits, max(depth.values()))


def _size(spec: Spec) -> str:
    if isinstance(spec, Policy):
        leaves = sum(bool(node.leaf) for step in spec.steps for tree in step.trees for node in tree)
        return counted(len(spec.steps), "step") + f", {counted(leaves, 'leaf', 'leaves')}" * bool(
            leaves
        )
    leaves, splits, depth = shape(decision_of(spec))
    return f"{counted(leaves, 'leaf', 'leaves')}, {counted(splits, 'split')}, depth {depth:,}"


@dataclass(frozen=True)
class Report:
    spec: Spec  # with its source, which the findings point into
    findings: list[Finding]  # in file order
    faults: list[Fault] = field(repr=False)  # of a Decision
    proved: list[Claim] = field(repr=False)
    notes: list[str]  # what the report leaves out
    steps: int

    @property
    def tree(self) -> Decision:
        """The spec, for a job that handles just one tree."""
        return decision_of(self.spec)

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def undecided(self) -> bool:
        return any(finding.kind == "undecided" for finding in self.findings)

    @property
    def exit_status(self) -> int:
        if self.undecided:
            return UndecidedError.exit_status
        return 0 if self.ok else NoAnswerError.exit_status

    @property
    def summary(self) -> str:
        """One line: what was proved, or how much was found."""
        errors = sum(finding.severity == "error" for finding in self.findings)
        warnings = len(self.findings) - errors
        undecided = sum(finding.kind == "undecided" for finding in self.findings)
        tally = [(errors - undecided, "error"), (warnings, "warning")]
        found = listed([counted(number, noun) for number, noun in tally if number])
        if self.undecided:
            return "undecided" + (f", with {found} so far" if found else "")
        if errors:
            return found
        scope = "every assumed input" if self.spec.assumptions else "every input"
        verb = "holds" if len(self.proved) == 1 else "hold"
        return (
            f"proved that {scope} gets exactly one answer"
            + (f" and that {counted(len(self.proved), 'claim')} {verb}" if self.proved else "")
            + f" ({_size(self.spec)})"
            + (f"; {found}" if found else "")
        )

    def text(self, most: int | None = FINDINGS_SHOWN, colour: bool = False) -> str:
        """The first few findings in full, errors before warnings, then the summary."""
        source = self.spec.source
        assert source is not None
        # Each kind gets a place before any kind gets a second, so none hides behind a flood.
        seen: dict[str, int] = {}
        ranks: list[tuple[bool, bool, int]] = []
        for finding in self.findings:
            seen[finding.kind] = seen.get(finding.kind, 0) + 1
            ranks.append((seen[finding.kind] > 1, finding.severity != "error", len(ranks)))
        shown = sorted(rank[1:] for rank in sorted(ranks)[:most])
        lines = []
        if shown:
            chosen = [self.findings[position] for _, position in shown]
            lines += [render_findings(chosen, source, colour).rstrip("\n"), ""]
        if len(shown) < len(self.findings):
            totals = listed([f"{number:,} {kind}" for kind, number in seen.items()], most=20)
            rest = counted(len(self.findings) - len(shown), "more finding")
            lines.append(f"{rest} not shown (in all: {totals}); --all shows them")
        lines += [f"note: {note}" for note in self.notes]
        return "\n".join([*lines, f"{source.file}: {self.summary}"])

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Report: {self.summary}>"

    def _repr_html_(self) -> str:
        return hooks.html(self)

    def as_json(self) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings]
        return {"ok": self.ok, "findings": findings, "notes": self.notes}
