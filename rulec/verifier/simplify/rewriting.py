"""Write a simplified outline as lines, each with its keyword and the words of its condition."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rulec.geometry.regions import Region, outside
from rulec.spec.conditions import Condition, Constant
from rulec.spec.model import ROOT, Keyword
from rulec.verifier.simplify.drafts import LONG_BLOCK, Tidier
from rulec.verifier.simplify.outline import GAP, Arm, Fork, Subtree, Tip, spliced
from rulec.verifier.simplify.phrasing import spell_out, spelled


class Line(NamedTuple):
    parent: int
    keyword: Keyword
    condition: Condition | None
    arm: Arm


def rewrite(tree: Subtree, tidier: Tidier, assumed: Region) -> list[Line]:
    return _Rewriter(tree, tidier, assumed).lines


def _without_gaps(arms: list[Arm], ordered: bool) -> list[Arm]:
    """A branch that leads to a gap need not be written if its inputs would fall through anyway."""
    kept = [at for at, arm in enumerate(arms) if arm.beneath.signature != GAP]
    if not kept or arms[kept[-1]].is_else:
        return arms
    return arms[: kept[-1] + 1] if ordered else [arms[at] for at in kept]


class _Rewriter:
    def __init__(self, tree: Subtree, tidier: Tidier, assumed: Region) -> None:
        self.tidier = tidier
        self.lines: list[Line] = []
        self.silent: dict[int, tuple[list[int], set[str]]] = {}
        if tree.signature == GAP:
            self.lines.append(Line(ROOT, Keyword.WHEN, Constant(False), Arm(assumed, tree)))
            return
        if isinstance(tree, Tip):
            self.lines.append(Line(ROOT, Keyword.ALWAYS, None, Arm(assumed, tree)))
            return
        pending = [self._block(tree, ROOT, assumed)]
        while pending:
            for line, region in pending[-1]:
                self.lines.append(line)
                if line.arm.beneath.signature == GAP:  # a block must have a branch
                    self.lines[-1] = line._replace(
                        arm=line.arm._replace(beneath=Fork(GAP, False, []))
                    )
                    self.lines.append(
                        Line(len(self.lines) - 1, Keyword.WHEN, Constant(False), line.arm)
                    )
                if isinstance(line.arm.beneath, Fork):
                    pending.append(self._block(line.arm.beneath, len(self.lines) - 1, region))
                    break
            else:
                pending.pop()
        self._spell_out_blanks()

    def _block(self, fork: Fork, parent: int, entering: Region) -> Iterator[tuple[Line, Region]]:
        tidier, search, phrasing = self.tidier, self.tidier.search, self.tidier.phrasing
        arms, ordered = list(fork.arms), fork.ordered
        tail = 0
        while ordered:
            # Of the two ways to write the last test, take one that says where blanks go.
            if phrasing.nullable and len(arms) - tail == 2 and len(arms) <= LONG_BLOCK:
                ways = [arms, tidier.turned(arms) or arms]
                arms = min(ways, key=lambda way: len(phrasing.silent_blanks(way, True, entering)))
            inner = arms[-1].beneath
            if not (arms[-1].is_else and isinstance(inner, Fork) and inner.ordered):
                break
            tail, folded = len(arms) - 1, spliced(arms)
            if len(folded) <= LONG_BLOCK and phrasing.slivers(folded, entering):
                break
            arms = folded
        arms = _without_gaps(arms, ordered)
        if ordered:
            arms = phrasing.without_taken_blanks(arms, entering)
        places: list[int] = []
        if silent := phrasing.silent_blanks(arms, ordered, entering):
            self.silent[parent] = places, silent
        left = entering
        conditions = phrasing.conditions(arms, ordered, entering.box)
        for at, (arm, condition) in enumerate(zip(arms, conditions, strict=True)):
            keyword = Keyword.WHEN if not ordered else Keyword.ELIF if at else Keyword.IF
            region = entering
            if isinstance(arm.beneath, Fork):
                if not ordered and arm.is_else:
                    left = (
                        search.intersect(left, outside(each.region for each in arms[:-1])) or left
                    )
                region = search.intersect(left, arm.region) or left
            places.append(len(self.lines))
            yield Line(parent, Keyword.ELSE if arm.is_else else keyword, condition, arm), region
            is_cheap = len(arms) <= LONG_BLOCK or (len(left.holes) < 8 and len(arm.region.box) == 1)
            if (
                ordered
                and is_cheap
                and any(isinstance(e.beneath, Fork) for e in arms[at + 1 : at + LONG_BLOCK])
            ):
                left = search.intersect(left, outside([arm.region])) or left

    def _spell_out_blanks(self) -> None:
        """Say where each missing value goes that reaches an `else` unremarked."""
        lines = self.lines
        for places, names in reversed(self.silent.values()):
            stop = start = places[-1]
            while stop + 1 < len(lines) and lines[stop + 1].parent >= start:
                stop += 1
            names -= spelled([line.condition for line in lines[start : stop + 1]])
            for at in places:
                if names and (condition := lines[at].condition):
                    lines[at] = lines[at]._replace(condition=spell_out(condition, names))
