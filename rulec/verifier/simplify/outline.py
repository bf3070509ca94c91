"""A tree while `simplify` works on it: forks whose arms hold regions, and tips.

A region here is what its branch means everywhere, so it stays right wherever the arm is moved.
Only when the tree is written out does it become words, with whatever its path settles left out.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from rulec.geometry.regions import EVERYWHERE, Region
from rulec.spec.conditions import Condition
from rulec.verifier.diff.sides import region_key

Item = TypeVar("Item")
GAP = -2  # the signature of a tip that stands for a block in which no branch takes anything


@dataclass(slots=True, eq=False)
class Tip:
    signature: int  # equal for subtrees that are written alike and give the same outcomes
    leaves: list[int]  # the original leaves whose inputs end here


@dataclass(slots=True, eq=False)
class Fork:
    signature: int
    ordered: bool
    arms: list[Arm]


Subtree = Tip | Fork


class Arm(NamedTuple):
    region: Region  # EVERYWHERE for an `else`
    beneath: Subtree
    written: Condition | None = None  # the author's words, for as long as they mean `region`
    origins: tuple[int, ...] = ()  # the original branches, for their comments

    @property
    def is_else(self) -> bool:
        return self.region == EVERYWHERE

    def taking(self, region: Region) -> Arm:
        return self if region is self.region else Arm(region, self.beneath, None, self.origins)


class Signatures:
    def __init__(self) -> None:
        self._known: dict[Hashable, int] = {}

    def of(self, key: Hashable) -> int:
        return self._known.setdefault(key, len(self._known))

    def fork(self, ordered: bool, arms: list[Arm]) -> Fork:
        rows = tuple([(region_key(arm.region), arm.beneath.signature) for arm in arms])
        return Fork(self.of((ordered, rows)), ordered, arms)


def absorb(kept: Subtree, gone: Subtree) -> None:
    """Hand one subtree's leaves and comments to another with the same signature."""
    pending = [(kept, gone)]
    for kept, gone in pending:
        if isinstance(kept, Tip) and isinstance(gone, Tip):
            kept.leaves += gone.leaves
        elif isinstance(kept, Fork) and isinstance(gone, Fork):
            for at, (arm, twin) in enumerate(zip(kept.arms, gone.arms, strict=True)):
                kept.arms[at] = arm._replace(origins=arm.origins + twin.origins)
                pending.append((arm.beneath, twin.beneath))


def spliced(arms: Sequence[Arm]) -> list[Arm]:
    """An ordered block whose `else` holds another, with the inner branches as `elif`s."""
    otherwise = arms[-1]
    assert isinstance(otherwise.beneath, Fork)
    first, *others = otherwise.beneath.arms
    return [*arms[:-1], first._replace(origins=otherwise.origins + first.origins), *others]


def fold_up(
    root: Item,
    expand: Callable[[Item], Tip | tuple[Sequence[Item], Callable[[list[Subtree]], Subtree]]],
) -> Subtree:
    """Build a tree from the leaves up, without recursion.

    `expand` gives a tip, or else the items beneath and how to join what is made of them.
    """
    made: list[Subtree] = []
    pending: list[tuple[Sequence[Item], Callable[[list[Subtree]], Subtree], list[Subtree]]] = [
        ([root], lambda only: only[0], [])
    ]
    while pending:
        items, join, done = pending[-1]
        if len(done) == len(items):
            pending.pop()
            (pending[-1][2] if pending else made).append(join(done))
        elif isinstance(found := expand(items[len(done)]), Tip):
            done.append(found)
        else:
            pending.append((*found, []))
    return made[0]
