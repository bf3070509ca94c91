"""Warnings: things that are sound but are often slips."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from rulec.geometry.cells import meet
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Region, outside
from rulec.spec.conditions import And, Compare, Condition, IsMissing, Not, Or, atoms, conjuncts
from rulec.spec.findings import Mark
from rulec.spec.model import ROOT
from rulec.spec.printer import is_stale, show_name
from rulec.verifier.check.inquiry import Inquiry, brief, span_of
from rulec.verifier.check.slivers import report_slivers


class Lints:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        self.search = inquiry.search
        self.program = inquiry.program

    def stale(self) -> None:
        learned = self.inquiry.spec.learned
        if is_stale(self.inquiry.spec):
            self.inquiry.add(
                "stale",
                "the splits were edited after the statistics were learned",
                [Mark(span_of(learned), "made for other splits")],
                help=("`rulec refit` estimates the leaves again, and keeps the splits",),
            )

    def branch(self, block: Block, node: int, region: Region) -> None:
        """Look at a live branch, given what it takes."""
        condition = self.inquiry.spec.nodes[node].condition
        if condition is not None and block.parent != ROOT:
            self._redundant(block, condition)
        if node == block.otherwise and len(block.live) > 1:
            report_slivers(self.inquiry, block)
        if self.inquiry.nullable and not self.inquiry.spec.catch_all:
            self._blanks(block, node, region)

    def _guarantees(self, known: Region | None, region: Region) -> bool:
        if known is not None and not known.holes and not region.holes:
            return self.search.restrict(region, known.box) == EVERYWHERE
        return self.search.is_empty(self.search.intersect(known, outside([region])))

    def _redundant(self, block: Block, condition: Condition) -> None:
        parts = conjuncts(condition)
        needless = [
            (part, region)
            for part in parts
            if (region := self.program.region(part))
            and self._guarantees(block.entering, region)
            and not self._guarantees(self.program.assumed, region)
        ]
        needed = [part for part in parts if all(part is not other for other, _ in needless)]
        for part, region in needless:
            if any(_make_a_band(part, other) for other in needed):
                continue
            marks = [Mark(span_of(part), "always true here")]
            for enclosing in self.inquiry.spec.path(block.parent)[::-1]:
                if self._guarantees(self.program.conditions[enclosing], region):
                    marks.append(self.inquiry.mark(enclosing, "guarantees it"))
                    break
            written = brief(self.inquiry.show(part), "this")
            self.inquiry.add(
                "redundant",
                f"the enclosing branches already guarantee {written}",
                marks,
                help=(f"leave out {written}, or check that it tests what you meant",),
            )

    def _blanks(self, block: Block, node: int, region: Region) -> None:
        inquiry, nodes = self.inquiry, self.inquiry.spec.nodes
        condition = nodes[node].condition
        if condition is None:
            tests = [nodes[each].condition for each in block.branches]
            compared = {atom.name: atom for test in tests if test for atom in atoms(test)}
        else:
            compared = {atom.name: atom for part in _negated(condition) for atom in atoms(part)}
        for name in compared:
            number = self.program.index[name]
            missing = inquiry.axes[number].missing
            if not meet(region.box.get(number, missing), missing):
                continue
            if self._is_spelled_out(block, node, name):
                continue
            blank = self.search.intersect(region, Region({number: missing}))
            if blank and condition is not None:
                # A blank that gets in by another side of an `or` does not rely on the `not`.
                sides = condition.parts if isinstance(condition, Or) else ()
                others = [side for side in sides if all(atom.name != name for atom in atoms(side))]
                blank = self.search.intersect(blank, outside(map(self.program.region, others)))
            if (
                blank is None
                or (box := self.search.find(blank)) is None
                or not inquiry.attains(blank)
            ):
                continue
            way, shown = "else" if condition is None else "not", show_name(name)
            inquiry.add(
                "blank",
                f"a missing {shown} reaches this branch only through `{way}`",
                [inquiry.mark(node), Mark(span_of(compared[name]), "false when it is missing")],
                help=(f"say where it goes, with `{shown} is missing`",),
                evidence=inquiry.evidence(blank, box),
            )

    def _is_spelled_out(self, block: Block, node: int, name: str) -> bool:
        """Whether `is missing` is written in this block, or beneath this branch."""
        parents, nodes = self._spelled.get(name, (set(), []))
        at = bisect_left(nodes, node)
        if block.parent in parents:
            return True
        return at < len(nodes) and self.inquiry.line(nodes[at]) <= self.inquiry.last_line(node)

    @cached_property
    def _spelled(self) -> dict[str, tuple[set[int], list[int]]]:
        """For each input, the blocks and the branches that ask whether it is missing."""
        spelled: dict[str, tuple[set[int], list[int]]] = {}
        for index, node in enumerate(self.inquiry.spec.nodes):
            for atom in atoms(node.condition) if node.condition else ():
                if isinstance(atom, IsMissing):
                    parents, nodes = spelled.setdefault(atom.name, (set(), []))
                    parents.add(node.parent)
                    nodes.append(index)
        return spelled


def _negated(condition: Condition, negated: bool = False) -> Iterator[Condition]:
    """The comparisons under an odd number of `not`s."""
    if isinstance(condition, Not):
        yield from _negated(condition.part, not negated)
    elif isinstance(condition, (And, Or)):
        for part in condition.parts:
            yield from _negated(part, negated)
    elif negated:
        yield condition


def _make_a_band(one: Condition, other: Condition) -> bool:
    return (
        isinstance(one, Compare)
        and isinstance(other, Compare)
        and one.name == other.name
        and {one.operator[0], other.operator[0]} == {"<", ">"}
    )
