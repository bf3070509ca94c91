"""Where two tangled first-match lists end differently, as one run of questions to the solver.

Each list becomes a literal for each outcome, "the first rule that holds gives this". The solver
finds an input on which the lists differ, the pair of rules that take it is ruled out, and so on.
Where many pairs of rules make the same change of outcome, that change is told as a whole.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import isqrt
from typing import NamedTuple

from rulec.geometry.regions import Region, meet_boxes, outside
from rulec.geometry.search import Search
from rulec.geometry.solver import TRUE, Solver

MOST_PAIRS = 12
_FIRST_STRETCH = 32  # rules; after each stretch, and they grow, the rest may be found dead


class Rule(NamedTuple):
    condition: Region  # the last of a list holds everywhere
    outcome: int  # equal for rules that lead to the same, in either list
    is_end: bool  # no block lies beneath it


class Meeting(NamedTuple):
    """Inputs, at least one, that are taken by one of these rules in each list."""

    region: Region
    old: list[int]
    new: list[int]
    sample: Region | None = None  # of several pairs of rules, what the earliest takes


class _List:
    def __init__(self, rules: Sequence[Rule], solver: Solver) -> None:
        self.solver = solver
        self.conditions = tuple([rule.condition for rule in rules])
        self.literals: list[int] = []
        # For each run of rules with one outcome: "no earlier run holds", "one of these does".
        self.runs: list[tuple[int, int, list[int]]] = []
        self.giving: dict[int, list[int]] = defaultdict(list)
        ways: dict[int, list[int]] = defaultdict(list)
        passed = TRUE
        for (outcome, stretch), group in groupby(
            range(len(rules)), lambda at: (rules[at].outcome, isqrt(at // _FIRST_STRETCH))
        ):
            run = list(group)
            if run[0] == stretch**2 * _FIRST_STRETCH > 0 and not solver.allows([passed]):
                break  # no input gets this far
            self.literals += [solver.literal(rules[at].condition) for at in run]
            holds = solver.some(self.literals[run[0] :])
            self.runs.append((passed, holds, run))
            self.giving[outcome] += run
            ways[outcome].append(solver.every([passed, holds]))
            passed = solver.every([passed, -holds])
        self.gives = {outcome: solver.some(each) for outcome, each in ways.items()}

    def taker(self) -> int:
        """The rule that takes the solver's input."""
        holds = self.solver.holds
        run = next(run for _, any_holds, run in self.runs if holds(any_holds))
        return next(at for at in run if holds(self.literals[at]))

    def takes(self, position: int) -> list[int]:
        """Literals that together say that this rule takes the input."""
        passed, _, run = self.runs[bisect(self.runs, position, key=lambda each: each[2][0]) - 1]
        return [
            passed,
            self.literals[position],
            *[-own for own in self.literals[run[0] : position]],
        ]

    def earliest(self, outcome: int, given: list[int]) -> int:
        allows = self.solver.allows
        return next(at for at in self.giving[outcome] if allows(given + self.takes(at)))

    def region(self, positions: Sequence[int], start: int = 0) -> Region:
        """What these rules take, of what gets as far as `start`. Halving keeps it n log n long."""
        passed = self.conditions[start : positions[0]]
        if len(positions) == 1:
            box, holes = self.conditions[positions[0]]
            return Region(box, holes + passed)
        half = len(positions) // 2
        sides = [self.region(each, positions[0]) for each in (positions[:half], positions[half:])]
        return Region({}, (*passed, outside(sides)))


def differences(
    old: Sequence[Rule],
    new: Sequence[Rule],
    within: Region,
    suspects: Sequence[Region] | None,
    search: Search,
) -> Iterator[Meeting]:
    """Disjoint regions, which hold every input for which the lists' outcomes differ.

    Any `suspects` are known to hold them all, which spares the solver that proof.
    """
    solver = search.solver(within)
    if suspects is not None:
        solver.require_any([-TRUE, *map(solver.literal, suspects)])
    before, after = _List(old, solver), _List(new, solver)
    is_new = solver.fresh()  # assumed while looking for pairs that have not been seen

    def region(firsts: list[int], seconds: list[int]) -> Region:
        sides = within, before.region(firsts), after.region(seconds)
        box = meet_boxes(within.box | sides[1].box, sides[2].box)
        assert box is not None
        return Region(
            box, tuple({id(hole): hole for side in sides for hole in side.holes}.values())
        )

    for outcome, gives in before.gives.items():
        pairs: dict[int, list[tuple[int, int]]] = defaultdict(list)
        wholes = set()
        while solver.allows([is_new, gives, -after.gives.get(outcome, -TRUE)]):
            first, second = before.taker(), after.taker()
            other, seen = new[second].outcome, before.takes(first) + after.takes(second)
            pairs[other].append((first, second))
            search.spend((first + second) // 2)
            if len(pairs[other]) > MOST_PAIRS and old[first].is_end and new[second].is_end:
                wholes.add(other)
                seen = [gives, after.gives[other]]
            solver.require_any([-is_new, *[-literal for literal in seen]])
        for other in sorted(pairs):
            if other in wholes:
                firsts, seconds = before.giving[outcome], after.giving[other]
                first = before.earliest(outcome, [after.gives[other]])
                sample = region([first], [after.earliest(other, before.takes(first))])
                yield Meeting(region(firsts, seconds), firsts, seconds, sample)
            else:
                for first, second in sorted(pairs[other]):
                    yield Meeting(region([first], [second]), [first], [second])
