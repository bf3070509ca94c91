"""Regions as clauses for a SAT solver, which learns from its dead ends as the box search cannot.

Each cut of an axis is one Boolean, "the input is in this cell or a later one", which implies the
cut below it. A box is then some literals, and a hole is the clause that one of them is false:

    x > 4 and y <= 2                 x4 ∧ ¬y2
    without x > 7 and y > 1          ¬x7 ∨ ¬y1
    and, as the cuts are in order    ¬x7 ∨ x4,  ¬y2 ∨ y1

The solver keeps what it has learned, so a list of rules is one run of questions and not many.

What users see must not depend on the solver. Whether a question can be met is a fact, but a model
or a core is the solver's choice, so callers use those only to skip questions whose answers they
imply. The work is counted in MiniSat 2.2's propagations and conflicts: its code no longer
changes, and it reads no clock and no random numbers.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import count

from rulec.geometry.cells import Cells
from rulec.geometry.regions import Box, Region

TRUE = 1
BACKEND = "minisat22"
_BATCH = 32
_STEPS_A_CONFLICT = 10
_STEPS_A_QUESTION = 40
# Python sees Ctrl-C only between calls, so a long question is asked in slices.
_CONFLICTS_A_SLICE, _PROPAGATIONS_A_SLICE = 10_000, 2_000_000


class Solver:
    """A set of inputs that only ever shrinks. A *literal* is a number that names a condition."""

    def __init__(self, full: Sequence[Cells], spend: Callable[[int], None]) -> None:
        from pysat.solvers import Solver as Backend

        self._full, self._spend = full, spend
        self._backend = Backend(name=BACKEND)
        self.require_any: Callable[[list[int]], None] = self._backend.add_clause
        self.require_any([TRUE])
        self.fresh = count(TRUE + 1).__next__  # a literal that means nothing yet
        self._cuts: dict[int, tuple[list[int], list[int]]] = {}  # by axis: edges, their literals
        self._tests: dict[tuple[int, Cells], list[int]] = {}
        self._conjunctions: dict[frozenset[int], int] = {}
        self._named: dict[int, tuple[int, Region]] = {}  # the region is kept to keep its id
        self._batches: dict[tuple[int, ...], int] = {}  # of named regions, by their ids
        self._work = 0
        self._model: list[int] | None = None

    def twin(self, axis: int) -> Solver:
        """A way to name conditions on a second input, which differs only on this axis."""
        for each in range(len(self._full)):
            self._cut(each, 0)
        twin = copy(self)
        twin._cuts = {each: cuts for each, cuts in self._cuts.items() if each != axis}
        twin._tests, twin._named, twin._batches = {}, {}, {}
        return twin

    def _cut(self, axis: int, edge: int) -> int:
        if axis not in self._cuts:
            self._cuts[axis] = [0, self._full[axis][-1]], [TRUE, -TRUE]
        edges, literals = self._cuts[axis]
        at = bisect_left(edges, edge)
        if edges[at] != edge:
            cut = self.fresh()
            self.require_any([-cut, literals[at - 1]])
            self.require_any([-literals[at], cut])
            edges.insert(at, edge)
            literals.insert(at, cut)
        return literals[at]

    def tests(self, box: Box) -> list[int]:
        """Literals that all hold exactly in a box."""
        found = []
        for test in box.items():
            if (literals := self._tests.get(test)) is None:
                axis, cells = test
                cuts = [self._cut(axis, edge) for edge in cells]
                literals = self._tests[test] = [end for end in (cuts[0], -cuts[-1]) if end != TRUE]
                for at in range(1, len(cuts) - 1, 2):
                    literals.append(-self.every([cuts[at], -cuts[at + 1]]))
                self._spend(8 * len(cells))
            found += literals
        return found

    def parts(self, region: Region) -> list[int]:
        """Literals that all hold exactly in a region."""
        found, holes = self.tests(region.box), region.holes
        # The regions of a list's rules all start with the same holes, so batches of those recur.
        batched = len(holes) - len(holes) % _BATCH
        for start in range(0, batched, _BATCH):
            batch = holes[start : start + _BATCH]
            if (key := tuple(map(id, batch))) not in self._batches:
                self._batches[key] = self.every([-self.literal(hole) for hole in batch])
            found.append(self._batches[key])
        return found + [-self.literal(hole) for hole in holes[batched:]]

    def literal(self, region: Region) -> int:
        if (known := self._named.get(id(region))) is None:
            known = self._named[id(region)] = self.every(self.parts(region)), region
        return known[0]

    def every(self, literals: list[int]) -> int:
        """The literal for all of these at once."""
        if len(literals) < 2:
            return literals[0] if literals else TRUE
        key = frozenset(literals)
        if (whole := self._conjunctions.get(key)) is None:
            whole = self._conjunctions[key] = self.fresh()
            self._spend(8 + 3 * len(literals))
            for literal in literals:
                self.require_any([-whole, literal])
            self.require_any([whole, *[-literal for literal in literals]])
        return whole

    def some(self, literals: Iterable[int]) -> int:
        return -self.every([-literal for literal in literals])

    def keep(self, region: Region) -> None:
        """From now on, only inputs in this region."""
        for literal in self.tests(region.box):
            self.require_any([literal])
        for hole in sorted(region.holes, key=lambda hole: bool(hole.holes)):
            self.exclude(hole)

    def exclude(self, region: Region, switch: int = TRUE) -> None:
        """From now on, no input in this region, in the questions that assume `switch`."""
        self._spend(10)
        parts = self.parts(region)
        self.require_any([-switch, *[-literal for literal in parts]])
        if switch == TRUE:  # if it comes up again, as a side of an `or`, that needs no search
            self._conjunctions[frozenset(parts)] = -TRUE

    def allows(self, literals: Sequence[int] = ()) -> bool:
        """Whether some input that is left meets all of these."""
        backend, self._model = self._backend, None
        while True:
            backend.conf_budget(_CONFLICTS_A_SLICE)
            backend.prop_budget(_PROPAGATIONS_A_SLICE)
            # Without `expect_interrupt`, the library would take over the handler for Ctrl-C.
            answer: bool | None = backend.solve_limited(literals, expect_interrupt=True)
            counts, before = backend.accum_stats(), self._work
            self._work = counts["propagations"] // 2 + _STEPS_A_CONFLICT * counts["conflicts"]
            self._spend(_STEPS_A_QUESTION + len(literals) + self._work - before)
            if answer is not None:
                return answer

    def holds(self, literal: int) -> bool:
        """After a yes: whether the input that was found is known to meet a literal."""
        if self._model is None:
            self._model = self._backend.get_model() or []
        return abs(literal) <= len(self._model) and self._model[abs(literal) - 1] == literal

    def core(self) -> set[int]:
        """After a no: some of the literals asked for, which are enough to leave no input."""
        return set(self._backend.get_core() or ())
