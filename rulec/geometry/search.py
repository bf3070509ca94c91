"""The one search: find the inputs in a region, as disjoint boxes.

Every question is put this way. A gap is what enters a block, with each branch as a hole. An
overlap is two branches at once. A dead branch is its condition, with the earlier ones as holes.

The search restricts the holes to the current box and drops those that miss it. A hole that fills
the box ends that line; one with a single test left is cut off the box directly, which makes a
block on one input a plain sweep. With no hole left the box is an answer. Otherwise the box is cut
in two where fewest holes are crossed. For the gaps of

    a: x <= 4 and y <= 2      b: x > 4 and y <= 7      c: x > 4 and y > 7

    box         holes that are left     so
    everywhere  a, b, c                 cut at x = 4, which crosses none
    x <= 4      a: y <= 2               cut it off; x <= 4 and y > 2 is a gap
    x > 4       b: y <= 7, c: y > 7     cut both off; nothing is left

This is the DPLL procedure for satisfiability, on intervals. It is quick where the holes tile the
space, but it learns nothing from a dead end. So where they cross freely, or it has made little
headway, the question goes to `rulec.geometry.solver`. Coverage is coNP-complete, so the work of
both is counted in steps, the same on every machine, against a limit.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rulec.geometry.axes import Axis
from rulec.geometry.cells import Cells, count, join, meet, minus
from rulec.geometry.regions import Box, Region, meet_boxes
from rulec.geometry.solver import Solver
from rulec.geometry.splitting import choose_split
from rulec.support.errors import UndecidedError

# How many holes the box search may look at before the solver is called: so many, and so many for
# each that the region has. To sweep a tiling takes about as many for each as its tree is deep.
PATIENCE, PATIENCE_A_HOLE = 300, 40
_FEW_HOLES = 24


class Search:
    def __init__(self, axes: Sequence[Axis], max_steps: float = math.inf) -> None:
        self.full = [axis.all for axis in axes]
        self.max_steps = max_steps
        self.steps = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.max_steps:
            raise UndecidedError(
                f"undecided: the work limit of {self.max_steps:,} steps ran out; "
                "raise it with --max-steps"
            )

    def _meet(self, first: Cells, second: Cells) -> Cells:
        """`meet`, paid for by the run: sets of scattered labels cost far more than intervals."""
        common = meet(first, second)
        if len(first) == 2 or len(second) == 2:
            self.steps += len(common) >> 1
        else:
            self.steps += 4 * min(len(first), len(second)) + len(common)
        return common

    def restrict(self, region: Region | None, box: Box) -> Region | None:
        """What is left to test of a region, for an input known to be in the box.

        None means that they do not meet. A result without holes does meet the box; one with
        holes may still be empty, which only `find` can tell.
        """
        if region is None:
            return None
        tests = {}
        for axis, cells in region.box.items():
            allowed = box.get(axis)
            if allowed is None:
                tests[axis] = cells
            elif not (common := self._meet(cells, allowed)):
                return None
            elif common != allowed:
                tests[axis] = common
        self.steps += 1 + len(tests)
        if not region.holes:
            return Region(tests)
        inner = self._settle(box | tests, region.holes)
        if inner is None:
            return None
        changed = {axis: cells for axis, cells in inner.box.items() if cells != box.get(axis)}
        return Region(changed, inner.holes)

    def intersect(self, *regions: Region | None) -> Region | None:
        """All of these at once. As with `restrict`, a result with holes may still be empty."""
        box: Box | None = {}
        holes: tuple[Region, ...] = ()
        for region in regions:
            if region is None or box is None:
                return None
            box = meet_boxes(box, region.box, self._meet)
            holes += region.holes
        self.spend(2)
        if box is None:
            return None
        return self._settle(box, holes) if holes else Region(box)

    def narrow(self, region: Region, box: Box, news: Box) -> Region | None:
        """`restrict` again, sooner, when only the tests in `news` have changed in the box."""
        if region.holes or len(news) > 2:
            return self.restrict(region, box)
        tests = region.box
        for axis, allowed in news.items():
            if (cells := tests.get(axis)) is not None:
                if not (common := self._meet(cells, allowed)):
                    return None
                if common == allowed:
                    tests = tests.copy()
                    del tests[axis]
                elif common != cells:
                    tests = tests | {axis: common}
        return region if tests is region.box else Region(tests)

    def _settle(self, box: Box, holes: Sequence[Region], news: Box | None = None) -> Region | None:
        """Shrink `box`, in place, by every hole that needs no choice to be made."""
        while True:
            self.spend(3 + len(holes) + len(box) // 32)
            kept: list[Region] = []
            cut_off: dict[int, list[Cells]] = {}
            required: list[Region] = []
            for each in holes:
                hole = self.restrict(each, box) if news is None else self.narrow(each, box, news)
                if hole is None:
                    continue
                if not hole.holes and len(hole.box) < 2:
                    if not hole.box:
                        return None
                    ((axis, cells),) = hole.box.items()
                    cut_off.setdefault(axis, []).append(cells)
                elif not hole.box and len(hole.holes) == 1:
                    required.append(hole.holes[0])  # not not
                else:
                    kept.append(hole)
            news = {}
            for axis, sets in cut_off.items():
                allowed = box.get(axis) or self.full[axis]
                self.steps += len(allowed)
                box[axis] = news[axis] = minus(allowed, sets[0] if len(sets) == 1 else join(sets))
                if not news[axis]:
                    return None
            for region in required:
                for axis, cells in region.box.items():
                    box[axis] = meet(box.get(axis, cells), cells)
                    if not box[axis]:
                        return None
                kept += region.holes
            if not kept or not (news or required):
                return Region(box, tuple(kept))
            holes, news = kept, None if required else news

    def sides(self, box: Box, axis: int, part: Cells) -> tuple[Cells, Cells]:
        """What the box allows on an axis, inside and outside `part`."""
        allowed = box.get(axis) or self.full[axis]
        return meet(allowed, part), minus(allowed, part)

    def solver(self, region: Region) -> Solver:
        """For many questions about one region, each of which gains from those before."""
        solver = Solver(self.full, self.spend)
        solver.keep(region)
        return solver

    def is_empty(self, region: Region | None) -> bool:
        """Sooner than `find`, where no box is wanted."""
        found = self._attempt(region)
        return not self.solver(found).allows() if isinstance(found, Region) else found is None

    def find(self, region: Region | None) -> Box | None:
        """Some box within the region, or None if it is empty. Note that `{}` is a box."""
        found = self._attempt(region)
        return self._dodge_with_solver(found) if isinstance(found, Region) else found

    def _attempt(self, region: Region | None) -> Box | Region | None:
        """What `find` gives if the box search tells quickly; else the region, for the solver."""
        if region is None or not region.holes:
            return region and region.box
        if not PATIENCE:
            return region
        if (dodged := self._dodge(region)) is not None:
            return dodged
        if region.holes[1:] and any(len(hole.holes) > _FEW_HOLES for hole in region.holes):
            return region  # each side of a long `or` would be tried against all the rest
        if len(region.holes) > _FEW_HOLES:
            tested = Counter(axis for hole in region.holes for axis in hole.box)
            if 2 * max(tested.values(), default=0) < len(region.holes):
                return region  # any cut would cross most of the holes
        patience = PATIENCE + PATIENCE_A_HOLE * len(region.holes)
        for part in self._walk(region, lambda part: True):
            if not part.holes:
                return part.box
            if (patience := patience - len(part.holes)) < 0:
                return region
        return None

    def _dodge(self, region: Region) -> Box | None:
        """Step out of each hole in turn, giving up as little as possible, and never go back."""
        box = region.box.copy()
        self.spend(2 * len(region.holes))
        for each in region.holes:
            if hole := self.restrict(each, box):
                if not hole.box:
                    return None
                allowed = {axis: box.get(axis) or self.full[axis] for axis in hole.box}
                axis = min(allowed, key=lambda at: count(hole.box[at]) / count(allowed[at]))
                box[axis] = minus(allowed[axis], hole.box[axis])
        return box

    def _dodge_with_solver(self, region: Region) -> Box | None:
        """`_dodge`, but taking only a way out that the solver says still leads to some input.

        So the box depends on the region alone, and not on which input the solver came upon.
        """
        solver = self.solver(region)
        if not solver.allows():
            return None
        box, pending, has_input = region.box.copy(), list(region.holes[::-1]), True
        while pending:
            if (hole := self.restrict(pending.pop(), box)) is None:
                continue
            allowed = {axis: box.get(axis) or self.full[axis] for axis in hole.box}
            axes = sorted(allowed, key=lambda at: count(hole.box[at]) / count(allowed[at]))
            ways = [Region({axis: minus(allowed[axis], hole.box[axis])}) for axis in axes]
            for way in *ways, *hole.holes:
                literals = solver.parts(way)
                if (has_input and all(map(solver.holds, literals))) or (
                    has_input := solver.allows(literals)
                ):
                    solver.keep(way)
                    box |= way.box
                    pending += way.holes
                    break
        return box

    def boxes(self, region: Region | None, holes_are_disjoint: bool = False) -> Iterator[Box]:
        """Disjoint boxes that make up the region.

        `holes_are_disjoint` lets cells be counted instead of searched. It speaks of the holes as
        they stand: `intersect` makes a hole of each side of an `or`, and those may overlap.
        """
        if region is None:
            return
        countable = holes_are_disjoint and not any(hole.holes for hole in region.holes)
        patience = allowance = PATIENCE and PATIENCE + PATIENCE_A_HOLE * len(region.holes)
        solver: Solver | None = None

        def may_hold_any(part: Region) -> bool:
            nonlocal patience, solver
            if countable:
                return not self._is_filled(part)
            if solver is None and (patience := patience - len(part.holes)) < 0:
                solver = self.solver(region)
            return solver is None or solver.allows(solver.tests(part.box))

        for part in self._walk(region, may_hold_any):
            if not part.holes:
                patience = allowance
                yield part.box

    def _walk(self, region: Region, is_worth_cutting: Callable[[Region], bool]) -> Iterator[Region]:
        """A region, its parts, and theirs, depth first."""
        pending: list[Iterator[Region | None]] = [iter([self.intersect(region)])]
        while pending:
            for part in pending[-1]:
                if part is None:
                    continue
                yield part
                if part.holes and is_worth_cutting(part):
                    pending.append(self._parts(part))
                    break
            else:
                pending.pop()

    def _parts(self, region: Region) -> Iterator[Region | None]:
        box, holes = region
        # A hole without a box says that one of its own holes must hold: try each in turn.
        choices = [hole for hole in holes if not hole.box]
        if choices:
            choice = min(choices, key=lambda hole: len(hole.holes))
            others = tuple(hole for hole in holes if hole is not choice)
            for position, option in enumerate(choice.holes):
                yield self.intersect(Region(box, others + choice.holes[:position]), option)
            return
        self.spend(8 + sum([len(cells) for hole in holes for cells in hole.box.values()]))
        split = choose_split(box, [hole.box for hole in holes], self.full)
        assert split is not None  # every hole here has a test
        for side in self.sides(box, *split):
            news = {split[0]: side}
            yield self._settle(box | news, holes, news)

    def _is_filled(self, region: Region) -> bool:
        """Disjoint boxes fill a box exactly when their counts of cells add up to its own."""
        self.spend(2 * len(region.holes))
        axes = set().union(*(hole.box for hole in region.holes))
        allowed = {axis: count(region.box.get(axis) or self.full[axis]) for axis in axes}
        left = whole = math.prod(allowed.values())
        for hole in region.holes:
            share, of = 1, 1
            for axis, cells in hole.box.items():
                share *= count(cells)
                of *= allowed[axis]
            left -= whole // of * share
        return left == 0
