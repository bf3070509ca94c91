"""Lower a Spec to a Program: the only place where a condition is given its meaning.

The verifier, the scorer and every exporter read the Program, so they cannot disagree.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from rulec.geometry.axes import Axis, make_axes
from rulec.geometry.cells import join, meet
from rulec.geometry.hulls import Hulls
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside
from rulec.geometry.scales import scale_of
from rulec.geometry.search import Search
from rulec.spec.conditions import (
    And,
    Atom,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Not,
    Or,
    all_of,
    conjuncts,
)
from rulec.spec.model import Decision, Example, Require, Spec, once
from rulec.support.collector import paused
from rulec.support.errors import OptionError

BASE_STEPS = 40_000_000
# Large files need steps in proportion to their size, however easy they are.
STEPS_A_COMPARISON = 200


def _sides_on_one_input(condition: Condition) -> list[Atom]:
    """For an `or` that is a single test, such as a tree's `x <= 1 or x is missing`; else none."""
    parts = condition.parts if isinstance(condition, Or) else ()
    sides = [each for each in parts if isinstance(each, Atom)]
    return sides if len(sides) == len(parts) and len({each.name for each in sides}) == 1 else []


class Lowering:
    """Turns conditions into regions over some axes."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self.index = {axis.name: number for number, axis in enumerate(axes)}
        self.named: set[int] = set()  # the axes that the conditions so far have named
        self.comparisons = 0
        self._search = Search(axes)

    def region(self, condition: Condition) -> Region | None:
        """Where a condition is true. The axes must have been cut for it."""
        box: Box = {}
        holes: list[Region] = []
        for part in conjuncts(condition):
            if not isinstance(part, (Not, And, Or, Constant)):
                sides = [part]
            elif not (sides := _sides_on_one_input(part)):
                holes += self._holes(part)
                continue
            self.comparisons += len(sides)
            number = self.index[sides[0].name]
            self.named.add(number)
            axis = self.axes[number]
            cells = join(map(axis.cells, sides)) if len(sides) > 1 else axis.cells(sides[0])
            if cells != axis.all:
                box[number] = meet(box[number], cells) if number in box else cells
        if not all(box.values()):
            return None
        return self._search.intersect(Region(box, tuple(holes))) if holes else Region(box)

    def _holes(self, condition: Not | And | Or | Constant) -> tuple[Region, ...]:
        """Regions that together hold where the condition is false."""
        if isinstance(condition, Constant):
            return () if condition.value else (EVERYWHERE,)
        if isinstance(condition, Not):
            return outside([self.region(condition.part)]).holes
        sides = condition.parts if isinstance(condition, Or) else (condition,)
        return (outside([self.region(side) for side in sides]),)


class Program:
    """A spec over numbered axes. Its nodes, blocks and leaves are numbered as the spec's are.

    `conditions[node]` is the branch's own condition, whatever its path and its siblings: None if
    it contradicts itself or the types, and EVERYWHERE for an `else`.
    """

    def __init__(
        self, spec: Decision, axes: Sequence[Axis], shared: Lowering | None = None
    ) -> None:
        lowering = shared or Lowering(axes)
        lowering.named, before = set(), lowering.comparisons
        self.spec = spec
        self.axes = axes
        self.index = lowering.index
        self.conditions = [
            EVERYWHERE if node.condition is None else lowering.region(node.condition)
            for node in spec.nodes
        ]
        self.assumed = lowering.region(all_of(each.condition for each in spec.assumptions))
        # The axes that a row must supply: those named in a branch or in `assume`.
        self.tested = sorted(lowering.named)
        self.comparisons = lowering.comparisons - before
        self.region = lowering.region

    def search(self, max_steps: int | None = None) -> Search:
        """A fresh search, with the given work limit or the default one."""
        return Search(self.axes, work_limit(max_steps, self.comparisons + len(self.conditions)))

    @cached_property
    def hulls(self) -> dict[int, Hulls]:
        """The hulls of large blocks by parent, kept by `Block` once it has needed them."""
        return {}


def work_limit(max_steps: int | None, comparisons: int) -> int:
    if max_steps is None:
        return BASE_STEPS + STEPS_A_COMPARISON * comparisons
    if not isinstance(max_steps, int) or max_steps < 1:
        raise OptionError(f"max_steps must be a positive whole number, not {max_steps!r}")
    return max_steps


def example_condition(spec: Spec, example: Example) -> Condition:
    types = {each.name: each.type for each in spec.inputs}
    return all_of(
        IsMissing(name)
        if value is None
        else Compare(
            name, "=", scale_of(types[name]).snap(value) if types[name].is_number else value
        )
        for name, value in example.inputs
    )


def conditions_of(spec: Decision) -> Iterator[Condition]:
    """Every condition on inputs, in branches, assumptions and claims."""
    yield from (node.condition for node in spec.nodes if node.condition is not None)
    yield from (each.condition for each in spec.assumptions)
    for claim in spec.claims:
        if isinstance(claim, Example):
            yield example_condition(spec, claim)
        elif isinstance(claim, Require):
            yield claim.condition
        elif claim.where is not None:
            yield claim.where


@once
def lower(spec: Decision) -> Program:
    with paused():
        return Program(spec, make_axes(spec.inputs, conditions_of(spec)))
