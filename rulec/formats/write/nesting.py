"""A Program as first-match chains that nest only a few levels, however deep the tree.

SQLite's parser gives up at about 20 nested CASEs, and Python's at 100 indents. Read each block as
forks: "this branch, or the rest". The `no` side of a fork just continues the chain, and only the
`yes` side nests. Where `yes` would nest too deep, the test is negated, so that the sides swap:

    if a:                   if not a -> 3
        if b -> 1           if b     -> 1
        else -> 2           else     -> 2
    else -> 3

A fork then needs one more level than its sides only when they need the same (its Strahler
number), so n leaves never need more than log2(n) levels. If even that is too many, the lighter
side is spliced into the chain with the fork's test in front of each of its own.

This holds for a spec without gaps or overlaps: the last branch of a block is not tested.
"""

from __future__ import annotations

from typing import NamedTuple

from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, Region, outside
from rulec.spec.model import ROOT

NOTHING = ROOT  # in place of a leaf, where a term does not apply


class Arm(NamedTuple):
    regions: tuple[Region, ...]  # all of them must hold; the last arm of a chain has none
    then: list[Arm] | int  # another chain, or the node of a leaf


class _Fork(NamedTuple):
    region: Region
    yes: _Fork | int
    no: _Fork | int
    levels: int


def nest(program: Program, levels: int, is_term: bool = False) -> list[Arm]:
    """The spec as one chain, with chains inside it to at most `levels` in all."""
    return _chain(_forks(program, is_term), levels)


def _levels(side: _Fork | int) -> int:
    return 0 if isinstance(side, int) else side.levels


def _forks(program: Program, is_term: bool) -> _Fork | int:
    conditions = program.conditions
    entry: dict[int, _Fork | int] = {node: node for node in program.spec.leaves}
    for parent, block in reversed(program.spec.blocks.items()):
        *earlier, last = [node for node in block if conditions[node] is not None] or block
        rest = entry[last]
        if is_term and parent == ROOT:
            earlier, rest = block, NOTHING
        for node in reversed(earlier):
            region, own = conditions[node], entry[node]
            if region == EVERYWHERE:
                rest = own
            elif region is not None:
                yes, no = _levels(own), _levels(rest)
                rest = _Fork(region, own, rest, max(yes, no) + (yes == no))
        entry[parent] = rest
    return entry[ROOT]


def _chain(fork: _Fork | int, levels: int, before: tuple[Region, ...] = ()) -> list[Arm]:
    arms: list[Arm] = []
    while not isinstance(fork, int):
        region, aside, fork, _ = fork
        if levels <= _levels(aside) > _levels(fork):
            region, aside, fork = outside([region]), fork, aside
        tests = (*before, region)
        if isinstance(aside, int):
            arms.append(Arm(tests, aside))
        elif aside.levels < levels:
            arms.append(Arm(tests, _chain(aside, levels - 1)))
        else:
            arms += _chain(aside, levels, tests)
    return [*arms, Arm(before, fork)]
