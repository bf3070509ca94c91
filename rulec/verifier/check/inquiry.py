"""One run of `check`: the search, what it has found so far, and the wording that findings share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from functools import cache, cached_property
from itertools import islice
from typing import Literal, NamedTuple, Protocol, get_args

from rulec.geometry.describing import describe_box, describe_cells
from rulec.geometry.lowering import lower
from rulec.geometry.merging import merge_boxes
from rulec.geometry.regions import Box, Region, fold
from rulec.geometry.search import Search
from rulec.geometry.steps.plan import Plan
from rulec.geometry.witnesses import Witnesses
from rulec.spec.conditions import Condition, all_of, any_of
from rulec.spec.findings import Datum, Finding, Fix, Mark, Severity, StepValues
from rulec.spec.model import Decision, Spec
from rulec.spec.printer import show_condition, show_name, show_type
from rulec.spec.types import Span, Type
from rulec.verifier.check.deferred import deferred
from rulec.verifier.check.report import Fault

ErrorKind = Literal[
    "gap",
    "overlap",
    "empty",
    "unreachable",
    "example",
    "require",
    "monotone",
    "undecided",
    "range",
    "undefined",
    "independent",
]
WarningKind = Literal["redundant", "sliver", "blank", "vacuous", "stale", "unused", "slip"]
FindingKind = ErrorKind | WarningKind
WARNING_KINDS = frozenset(get_args(WarningKind))
MARKS_SHOWN = 4
_FEW_BOXES = 6
_HEADLINE_WIDTH = 90


class Evidence(NamedTuple):
    region: str  # a condition in the language, or nothing
    witness: dict[str, Datum]
    other_witness: dict[str, Datum] | None = None
    steps: StepValues | None = None
    other_steps: StepValues | None = None


class Parsed(Protocol):
    @property
    def span(self) -> Span | None: ...


class Inquiry:
    how_to_ease = "nest the rules under the inputs they share"

    def __init__(
        self, spec: Decision, max_steps: int | None, strict: bool, plan: Plan | None = None
    ) -> None:
        """With a `plan`, `spec` is the first of its trees."""
        assert spec.source is not None
        self.spec = spec
        self.whole: Spec = plan.policy if plan else spec
        self.source = spec.source
        self.program = plan.stages[0].trees[0] if plan else lower(spec)
        self.axes = self.program.axes
        self.search = (plan or self.program).search(max_steps)
        self.witnesses = Witnesses(self.axes, plan.needed if plan else self.program.tested)
        self.nullable = any(axis.missing for axis in self.axes)
        self.findings: list[Finding] = []
        self.faults: list[Fault] = []
        self.notes: list[str] = []
        self.overlaps = 0
        self._strict = strict
        # Findings on one path repeat its tests, which in a deep tree is most of the work.
        self._describe = cache(lambda axis, cells: describe_cells(self.axes[axis], cells))

    def add(
        self,
        kind: FindingKind,
        message: str,
        marks: Iterable[Mark],
        *,
        evidence: Evidence | None = None,
        notes: tuple[str, ...] = (),
        help: tuple[str, ...] = (),
        fixes: tuple[Fix, ...] = (),
        involved: tuple[int, ...] = (),
    ) -> Finding:
        severity: Severity = "warning" if kind in WARNING_KINDS and not self._strict else "error"
        finding = Finding(
            kind,
            severity,
            message,
            self.source.file,
            tuple(marks),
            region=(evidence.region or None) if evidence else None,
            witness=evidence.witness if evidence else None,
            other_witness=evidence.other_witness if evidence else None,
            steps=evidence.steps if evidence else None,
            other_steps=evidence.other_steps if evidence else None,
            notes=notes,
            help=help,
            fixes=fixes,
            involved=involved,
        )
        self.findings.append(finding)
        return finding

    def add_later(self, kind: ErrorKind, line: int, report: Callable[[Inquiry], None]) -> None:
        """Add an error that is already proved. `report` adds it in full, if it is looked at."""

        def work_out() -> Finding:
            aside = copy(self)
            aside.search, aside.findings = Search(self.axes), []
            report(aside)
            return aside.findings[0]

        self.findings.append(deferred(kind, "error", line, work_out))

    def attains(self, region: Region) -> bool:
        """Whether an input gets to a region that is not empty. Only steps can stand in the way."""
        return True

    def declaration(self, name: str, type: Type) -> str | None:
        """The words that would give a name this type; None if it is a formula."""
        return f"input {show_name(name)}: {show_type(type)}"

    def evidence(self, region: Region, box: Box) -> Evidence:
        """A region in words, and a witness from a box inside it."""
        return Evidence(self.words(region), self.witnesses.pick(box))

    def show(self, condition: Condition) -> str:
        return show_condition(condition, self.program.index)

    def words(self, region: Region) -> str:
        """A region as a condition: as it stands or as a few boxes, whichever is shorter."""
        if len(region.holes) > 4 * _FEW_BOXES:  # those of a tangled list may miss it
            region = Search(self.axes).intersect(region) or region
        written = self.show(fold(region, self.axes, self._describe, all_of, any_of))
        if not region.holes or len(written) > 400:
            return written
        # Short enough that this cannot be a hard search, so it is not held against the limit.
        boxes = list(islice(Search(self.axes).boxes(region), 4 * _FEW_BOXES))
        merged = merge_boxes(boxes, self.search.full)
        if len(boxes) == 4 * _FEW_BOXES or len(merged) > _FEW_BOXES:
            return written
        listed = self.show(any_of(describe_box(box, self.axes) for box in merged))
        return listed if len(listed) <= 1.5 * len(written) else written

    def span(self, node: int) -> Span:
        """Where to point at a branch: its condition or, having none, its keyword."""
        branch = self.spec.nodes[node]
        if branch.condition is not None:
            return span_of(branch.condition)
        line, column, _, _ = span_of(branch)
        return Span(line, column, line, column + len(branch.keyword))

    def mark(self, node: int, label: str = "") -> Mark:
        return Mark(self.span(node), label)

    def line(self, node: int) -> int:
        return span_of(self.spec.nodes[node]).line

    def last_line(self, node: int) -> int:
        """The last line of a branch and all that is beneath it."""
        while node in self.spec.blocks:
            node = self.spec.blocks[node][-1]
        return span_of(self.spec.nodes[node]).end_line

    @cached_property
    def text_lines(self) -> list[str]:
        return [line.removesuffix("\r") for line in self.source.text.split("\n")]


def span_of(parsed: Parsed | None) -> Span:
    """The span of anything in a spec that has its source."""
    assert parsed is not None and parsed.span is not None
    return parsed.span


def brief(*wordings: str) -> str:
    """The first wording that fits in a headline, or else the last."""
    return next((each for each in wordings if len(each) <= _HEADLINE_WIDTH), wordings[-1])
