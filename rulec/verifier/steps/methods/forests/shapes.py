"""Terms as trees of tests on axes, and those as lists of leaves.

An axis is a variable, cut into cells by its tests. If it can be missing, that is its last cell. A
set of cells is the bits of an integer.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from rulec.verifier.steps.terms.circuit import branches_of
from rulec.verifier.steps.terms.points import representatives
from rulec.verifier.steps.terms.terms import BELOW, Edge, Number, Op, Term

Box = dict[int, int]  # the cells that are allowed, by axis


@dataclass(slots=True, eq=False)
class Fork:
    axis: int
    cells: int
    yes: Shape
    no: Shape
    axes: int  # one bit for each axis that it tests, at any depth
    height: int


@dataclass(slots=True, eq=False)
class End:
    value: Number | None  # None is not allowed
    axes: int = 0
    height: int = 0


Shape = Fork | End


class Space:
    """Equal shapes are one object."""

    def __init__(self, terms: Iterable[Term]) -> None:
        """`terms` must hold every test of a variable that will be asked about."""
        edges: dict[Term, list[Edge]] = {}
        for term in terms:
            if term.op is Op.TEST and term.arguments[0].op is Op.VARIABLE:
                edges.setdefault(term.arguments[0], []).extend(term.data)
        self.flags = {each.data.flag_of: each for each in edges if each.data.flag_of in edges}
        self.variables = [each for each in edges if each.data.flag_of not in edges]
        self.values = [representatives(each, edges[each]) for each in self.variables]
        self.sizes = [
            len(values) + (each in self.flags)
            for each, values in zip(self.variables, self.values, strict=True)
        ]
        self.full = [(1 << size) - 1 for size in self.sizes]
        self._axis_of: dict[int, int] = {}  # by support
        for axis, variable in enumerate(self.variables):
            own, flag = variable.support, self.flags.get(variable, variable).support
            self._axis_of |= dict.fromkeys((own, flag, own | flag), axis)
        self._cells: dict[Term, int] = {}
        self._shapes: dict[Term, Shape] = {}
        self._forks: dict[tuple[int, int, Shape, Shape], Fork] = {}
        self._allowed, self._forbidden = End(0), End(None)

    def axis_of(self, term: Term) -> int | None:
        """The axis of a variable, or of a condition on just one."""
        return self._axis_of.get(term.support)

    def row(self, cells: Sequence[int]) -> dict[Term, Number]:
        row = {}
        for variable, values, cell in zip(self.variables, self.values, cells, strict=True):
            row[variable] = values[cell % len(values)]
            if variable in self.flags:
                row[self.flags[variable]] = int(cell == len(values))
        return row

    def cells(self, condition: Term, axis: int) -> int:
        if (cells := self._cells.get(condition)) is None:
            op, arguments = condition.op, condition.arguments
            if op is Op.TEST:
                cells = self._tested(arguments[0], condition.data, axis)
            elif op is Op.NOT:
                cells = self.full[axis] ^ self.cells(arguments[0], axis)
            else:
                join = int.__and__ if op is Op.ALL else int.__or__
                cells = reduce(join, [self.cells(each, axis) for each in arguments])
            self._cells[condition] = cells
        return cells

    def _tested(self, variable: Term, edges: Sequence[Edge], axis: int) -> int:
        values = self.values[axis]
        missing = self.full[axis] >> len(values) << len(values)
        if variable is not self.variables[axis]:
            return missing
        cells = 0
        for value, side in edges:
            start = (bisect_left if side == BELOW else bisect_right)(values, value)
            cells ^= (1 << len(values)) - (1 << start)
        return cells | missing * (cells & 1)  # a missing value stands at the first cell's

    def fork(self, axis: int, cells: int, yes: Shape, no: Shape) -> Shape:
        if yes is no:
            return yes
        key = axis, cells, yes, no
        if (fork := self._forks.get(key)) is None:
            fork = self._forks[key] = Fork(
                *key, yes.axes | no.axes | 1 << axis, max(yes.height, no.height) + 1
            )
        return fork

    def shape(self, tree: Term) -> Shape:
        """Of a constant, or of choices among constants by tests of variables."""
        if (shape := self._shapes.get(tree)) is None:
            if tree.op is Op.CONSTANT:
                shape = End(tree.data)
            else:
                shape = self.shape(tree.arguments[-1])
                for condition, value in reversed([*branches_of(tree.arguments)]):
                    shape = self._decided(condition, self.shape(value), shape)
            self._shapes[tree] = shape
        return shape

    def fence(self, condition: Term) -> Shape:
        """A tree that is worth nothing, and has leaves only where a condition holds."""
        return self._decided(condition, self._allowed, self._forbidden)

    def _decided(self, condition: Term, yes: Shape, no: Shape) -> Shape:
        if (axis := self.axis_of(condition)) is not None:
            return self.fork(axis, self.cells(condition, axis), yes, no)
        if condition.op is Op.NOT:
            return self._decided(condition.arguments[0], no, yes)
        for part in reversed(condition.arguments):
            if condition.op is Op.ALL:
                yes = self._decided(part, yes, no)
            else:
                no = self._decided(part, yes, no)
        return yes if condition.op is Op.ALL else no

    def at(self, shape: Shape, axis: int, cell: int) -> Shape:
        """What is left of a shape in one cell of an axis."""
        if isinstance(shape, End) or not shape.axes >> axis & 1:
            return shape
        if shape.axis == axis:
            return self.at(shape.yes if shape.cells >> cell & 1 else shape.no, axis, cell)
        yes, no = self.at(shape.yes, axis, cell), self.at(shape.no, axis, cell)
        return self.fork(shape.axis, shape.cells, yes, no)

    def edges(self, shape: Shape, axis: int) -> int:
        """The cells of an axis that the shape parts from the next."""
        if isinstance(shape, End) or not shape.axes >> axis & 1:
            return 0
        own = shape.cells ^ shape.cells >> 1 if shape.axis == axis else 0
        return own | self.edges(shape.yes, axis) | self.edges(shape.no, axis)

    def leaves(self, shape: Shape, less: Shape | None = None) -> Iterator[tuple[Number, Box]]:
        """The leaves of a shape, or of its difference from another. What both share is one 0."""
        pending: list[tuple[Shape, Shape, Box]] = [(shape, less or self._allowed, {})]
        while pending:
            one, other, box = pending.pop()
            if one is other:
                yield 0, box
            elif isinstance(fork := one if one.height >= other.height else other, Fork):
                allowed = box.get(fork.axis, self.full[fork.axis])
                for cells, side in (
                    (allowed & fork.cells, fork.yes),
                    (allowed & ~fork.cells, fork.no),
                ):
                    if cells:
                        inner = box if cells == allowed else {**box, fork.axis: cells}
                        pending.append((side, other, inner) if fork is one else (one, side, inner))
            else:
                assert isinstance(one, End) and isinstance(other, End)
                if one.value is not None and other.value is not None:
                    yield one.value - other.value if other.value else one.value, box
