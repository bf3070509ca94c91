"""A block that is being shortened, and what all the blocks of one spec share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, Region, outside
from rulec.geometry.search import Search
from rulec.geometry.shrinking import shrink
from rulec.verifier.diff.diffing import exact_shares
from rulec.verifier.simplify.outline import Arm, Signatures, Subtree, absorb
from rulec.verifier.simplify.phrasing import Phrasing

Form = Literal["tree", "rules", "list"]
# Past this many branches, a branch is compared only with its path and its neighbours.
LONG_BLOCK = 48


class Tidier:
    """What the blocks of one spec share."""

    def __init__(self, program: Program, search: Search, form: Form | None, proba: bool) -> None:
        self.program, self.search, self.form = program, search, form
        self.phrasing = Phrasing(program, search)
        self.signatures = Signatures()
        leaves = program.spec.leaves
        # A `[fixed]` leaf means more than its outcome, so it joins only with its like.
        self.outcome = {
            node: self.signatures.of(
                (
                    tuple(map(type, leaf.values)),
                    leaf.values,
                    bool(leaf.stats and leaf.stats.fixed),
                    proba and exact_shares(leaf),
                )
            )
            for node, leaf in leaves.items()
        }
        self.repeats = Counter(self.outcome.values())
        self.has_statistics = any(
            leaf.stats and (leaf.stats.n is not None or leaf.stats.counts)
            for leaf in leaves.values()
        )
        self.gave_up = False  # on looking for needless rules in a long, tangled list
        self.has_names = any(leaf.name for leaf in leaves.values())

    def is_empty(self, *regions: Region | None) -> bool:
        return self.search.is_empty(self.search.intersect(*regions))

    def turned(self, arms: Sequence[Arm]) -> list[Arm] | None:
        """An ordered block with its last branch and its `else` changed places."""
        if len(arms) < 2 or not arms[-1].is_else or self.form == "list":
            return None
        *before, last, otherwise = arms
        opposite = self.search.intersect(outside([last.region]))
        if opposite is None:
            return None
        return [*before, otherwise.taking(opposite), last.taking(EVERYWHERE)]


class Draft:
    """One block, between rewrites."""

    def __init__(self, tidier: Tidier, ordered: bool, arms: list[Arm], entering: Region) -> None:
        self.tidier, self.search, self.phrasing = tidier, tidier.search, tidier.phrasing
        self.ordered, self.arms, self.entering = ordered, arms, entering

    def _doubts(self, arms: list[Arm]) -> set[object]:
        silent = self.phrasing.silent_blanks(arms, self.ordered, self.entering)
        if silent and len(arms) == 2 and (turned := self.tidier.turned(arms)):
            silent = min(silent, self.phrasing.silent_blanks(turned, True, self.entering), key=len)
        return {*silent, *self.phrasing.slivers(arms, self.entering)}

    def adopt(self, arms: list[Arm], *merges: tuple[Subtree, Subtree]) -> bool:
        """Take these arms, and merge each pair of subtrees, unless `check` would object."""
        if len(arms) <= LONG_BLOCK:
            doubts = self._doubts(arms)
            if doubts and not doubts <= self._doubts(self.arms):
                return False
        self.arms = arms
        for kept, gone in merges:
            absorb(kept, gone)
        return True

    def replacing(self, at: int, arm: Arm) -> list[Arm]:
        return [*self.arms[:at], arm, *self.arms[at + 1 :]]

    def reaching(self, arms: Sequence[Arm], at: int) -> Region:
        """What gets as far as a branch of an ordered block; in a long one, perhaps more."""
        if at == 0 or len(arms) > LONG_BLOCK:
            return self.entering
        left = self.search.intersect(self.entering, outside(arm.region for arm in arms[:at]))
        return left or self.entering

    def shrink(self) -> None:
        for at, arm in enumerate(self.arms):
            if arm.is_else:
                return
            care = self.reaching(self.arms, at) if self.ordered else self.entering
            for known in (care, self.entering)[: 1 + (care is not self.entering)]:
                region = shrink(arm.region, known, self.search)
                if region is None or region is arm.region:
                    break
                if region == EVERYWHERE:
                    if self.adopt([*self.arms[: at * self.ordered], arm.taking(region)]):
                        return
                elif len(self.arms) > LONG_BLOCK:
                    self.arms[at] = arm.taking(region)
                    break
                elif self.adopt(self.replacing(at, arm.taking(region))):
                    break
