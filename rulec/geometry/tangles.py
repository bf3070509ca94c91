"""First-match lists whose rules cross freely, as mined rules and deny lists do.

What reaches the last of n such rules has nearly n holes, so even to write down every branch's
region is quadratic. One solver is asked about them all instead, rule by rule.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from rulec.geometry.regions import EVERYWHERE, Region
from rulec.geometry.search import Search
from rulec.support.errors import UndecidedError

SHORTEST = 24  # rules in a list that is worth a solver
_MOST_SAMPLED = 256
_DEAD_RUN = 16  # after this many dead rules in a row, ask whether any input is left at all
MOST_SPARED = 40  # a cover that needs more rules than this is not thinned out any further


def is_tangled(conditions: Sequence[Region], search: Search) -> bool:
    """Whether a rule is crossed by many earlier ones, to judge by some pairs spread over the list.

    Rules with a single test and tiers that grow ever wider are swept, and so do not count.
    """
    total = len(conditions)
    if total < SHORTEST:
        return False
    samples, crossing = min(2 * total, _MOST_SAMPLED), 0
    for turn in range(samples):
        first, second = sorted([turn * total // samples, turn * turn * 7919 % total])
        earlier, later = conditions[first], conditions[second]
        if earlier.holes or len(earlier.box) > 1:
            crossing += search.restrict(later, earlier.box) not in (None, EVERYWHERE)
    return crossing / samples > 0.01 + 8 / total


def takers(conditions: Mapping[int, Region], entering: Region, search: Search) -> Iterator[int]:
    """The positions of the rules that are the first to take some input."""
    solver = search.solver(entering)
    dead = 0
    for position, condition in conditions.items():
        if solver.allows(solver.parts(condition)):
            solver.exclude(condition)
            dead = 0
            yield position
        elif (dead := dead + 1) % _DEAD_RUN == 0 and not solver.allows():
            return


def small_cover(region: Region, rules: Sequence[Region], search: Search) -> list[int]:
    """The positions of a few rules that cover a region, as all of them are known to.

    Ever more rules are let in, from the first on, until they cover it. Then each is left out in
    turn, from the last back, if the rest will do. At the work limit the cover stays as it is.
    """
    switches: dict[int, int] = {}  # for each rule that is let in, its position
    waiting: list[int] = []
    needed: list[int] = []
    with suppress(UndecidedError):
        solver = search.solver(region)
        while len(switches) < len(rules):
            for position in range(len(switches), min(len(rules), 8 + 2 * len(switches))):
                solver.exclude(rules[position], switch := solver.fresh())
                switches[switch] = position
            if not solver.allows(list(switches)):
                waiting, core = list(switches), solver.core()
                break
        while waiting and len(needed) < MOST_SPARED:
            if waiting[-1] in core:
                if solver.allows(waiting[:-1]):
                    needed.append(waiting[-1])
                    solver.require_any(waiting[-1:])
                else:
                    core = solver.core()
            if (switch := waiting.pop()) not in needed:
                solver.require_any([-switch])
    return [switches[switch] for switch in waiting + needed] or list(range(len(rules)))
