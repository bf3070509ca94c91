"""A slice is one or two inputs that vary, with every other held at one value.

Its areas are regions from the geometry, met with the slice and cut into rectangles of cells.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from rulec.data.options import ReadOptions
from rulec.geometry.axes import Axis, LabelAxis
from rulec.geometry.lowering import Program
from rulec.geometry.merging import merge_boxes
from rulec.geometry.paths import branch_region, leaf_regions
from rulec.geometry.regions import EVERYWHERE, Region, outside, tested_axes
from rulec.geometry.witnesses import pick_value
from rulec.pictures.data.rows import axis_named, fixed_inputs
from rulec.pictures.data.tallies import Tally
from rulec.pictures.draw.rulers import stretches
from rulec.pictures.regions.outlines import Patch
from rulec.spec.model import ROOT
from rulec.spec.types import Value
from rulec.support.errors import LimitError, OptionError
from rulec.support.prose import counted

MOST_PATCHES = 1_000_000


class NothingToDraw(OptionError):
    """The slice holds no input."""


@dataclass(slots=True)
class Area:
    kind: str  # leaf, gap, overlap, change or ruled out
    number: int  # of a leaf's node, or of a fault or change among those of its kind
    patches: list[Patch]
    title: str = ""  # written on it
    detail: str = ""  # beneath a leaf's title, or in the legend
    colour: str = "none"


def _named_axes(program: Program) -> list[set[int]]:
    return [tested_axes(region) if region else set() for region in program.conditions]


def busiest_axes(program: Program) -> list[int]:
    """The tested axes, first those that are asked of most rows or, without counts, leaves."""
    tally, spec = Tally(program.spec), program.spec
    totals = tally.rows if tally.rows[-1] > 0 else tally.leaves
    named, stops = _named_axes(program), {ROOT: len(totals) - 1}
    use = dict.fromkeys(program.tested, 0.0)
    for parent, nodes in spec.blocks.items():
        stops.update(zip(nodes, [*nodes[1:], stops[parent]], strict=True))
        # Within a block, an axis is asked of everything from the first branch that names it.
        firsts = {axis: node for node in reversed(nodes) for axis in named[node]}
        for axis, node in firsts.items():
            use[axis] = use.get(axis, 0) + totals[stops[parent]] - totals[node]
    return sorted(program.tested, key=lambda axis: -use[axis])


class Slice:
    def __init__(
        self,
        programs: Sequence[Program],
        x: str | None,
        y: str | None,
        at: Mapping[str, Any],
        options: ReadOptions,
        through: Sequence[Region] = (),
    ) -> None:
        """The programs share their axes. What is not named is chosen by the first.

        Axes that bound the first of `through` come first, or it might fill the whole picture.
        """
        self.program = program = programs[0]
        self.search = program.search()
        self.box, self.held = fixed_inputs(program, at, options)
        ranked = dict.fromkeys(axis for each in programs for axis in busiest_axes(each))
        free = [axis for axis in ranked if axis not in self.box]
        if through:
            bounding = tested_axes(through[0])
            free.sort(key=lambda axis: axis not in bounding)
        self.varying = self._choose(free, x, y)
        self.axes: list[Axis] = [program.axes[number] for number in self.varying]
        self.unheld = [axis for axis in sorted(ranked) if axis not in {*self.box, *self.varying}]
        self._allowance = MOST_PATCHES

    def _choose(self, free: list[int], x: str | None, y: str | None) -> list[int]:
        axes = self.program.axes
        named = [axis_named(self.program, name) for name in (x, y) if name is not None]
        for axis in named:
            if axis in self.box or named.count(axis) > 1:
                raise OptionError(f"{axes[axis].name} can be only one of x, y and at")
        if x is None and named:
            return [*[axis for axis in free if axis not in named][:1], *named]
        chosen = (
            named or free[:2] or [axis for axis in range(len(axes)) if axis not in self.box][:1]
        )
        if not chosen:
            raise OptionError("no input is left to draw regions along; draw the tree instead")
        # Labels are easier to read down the side, so the longer list of them goes there.
        labels = {axis: axes[axis].size * isinstance(axes[axis], LabelAxis) for axis in chosen}
        return named or sorted(chosen, key=lambda axis: (labels[axis], axis))

    def settle(
        self, through: Iterable[Region], typical: Callable[[Axis], list[Value | None]]
    ) -> None:
        """Hold every other input: within the first of `through` that can be, at a typical value."""
        search = self.search
        allowed = search.intersect(self.program.assumed, Region(self.box))
        if search.find(allowed) is None:
            raise NothingToDraw(
                f"`assume` rules out every input{' with these values' * bool(self.box)}"
            )
        met = (search.intersect(allowed, region) for region in through) if self.unheld else ()
        region = next((each for each in met if search.find(each) is not None), allowed)
        for number in self.unheld:
            axis, room = self.program.axes[number], search.find(region)
            assert room is not None
            for value in [*typical(axis), pick_value(axis, room.get(number, axis.all))]:
                cell = axis.cell_of(value)
                narrowed = None if cell is None else Region({number: (cell, cell + 1)})
                if (
                    narrowed
                    and search.find(found := search.intersect(region, narrowed)) is not None
                ):
                    region, self.held[axis.name] = found, value
                    self.box |= narrowed.box
                    break

    def richest(self) -> Iterable[Region]:
        """The region of the leaf whose path tests the varying inputs most."""
        spec, tests = self.program.spec, {ROOT: 0}
        named = _named_axes(self.program)
        for parent, nodes in spec.blocks.items():
            for node in nodes:
                tests[node] = tests[parent] + len(named[node].intersection(self.varying))
        if region := branch_region(
            self.program, self.search, max(spec.leaves, key=tests.__getitem__)
        ):
            yield region

    def patches(self, region: Region | None) -> list[Patch]:
        """The part of a region that lies in the slice."""
        return self._cut(self.search.restrict(region, self.box))

    def _cut(self, region: Region | None) -> list[Patch]:
        if region is None:
            return []
        boxes = [region.box]
        if region.holes:
            boxes = merge_boxes(self.search.boxes(region), self.search.full)
        patches: list[Patch] = []
        for box in boxes:
            sides = [
                list(stretches(*pair))
                for pair in zip(self.axes, map(box.get, self.varying), strict=True)
            ]
            across, up = sides if len(sides) == 2 else (sides[0], [(0, 1)])
            self._allowance -= len(across) * len(up)
            if self._allowance < 0:
                raise LimitError(
                    f"the picture has more than {counted(MOST_PATCHES, 'rectangle')}; "
                    "hold one of its inputs with --at"
                )
            patches += [first + second for first, second in product(across, up)]
        return patches

    def leaves(self, program: Program) -> list[Area]:
        start = self.search.intersect(program.assumed, Region(self.box))
        found = leaf_regions(program, self.search, start)
        return [Area("leaf", node, cut) for node, region in found if (cut := self._cut(region))]

    def ruled_out(self, programs: Sequence[Program]) -> list[Area]:
        if any(program.assumed == EVERYWHERE for program in programs):
            return []
        patches = self.patches(outside(program.assumed for program in programs))
        return [Area("ruled out", 0, patches, detail="ruled out by assume")] if patches else []
