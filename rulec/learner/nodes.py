"""A learned tree as the branches of a Spec, written the way a person would write them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from rulec.learner.cuts import Cuts
from rulec.learner.leaves import Leaves
from rulec.learner.rounding import as_decimal
from rulec.learner.work import Flags, Ints
from rulec.scoring.compiled.forks import Forked, Forks
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Compare, Condition, IsMissing, Member, Not, Or
from rulec.spec.model import Keyword, Leaf, Node
from rulec.spec.types import Kind, Value
from rulec.support.collector import paused

# `in` reads so much better than `not in` that it is worth this many more labels.
LABELS_WORTH_A_NOT = 3


class Tested(NamedTuple):
    """What it takes to write a test of one input."""

    name: str
    kind: Kind
    labels: tuple[str, ...]
    may_be_blank: bool
    allowed: int  # as bits, the codes of all the labels that can occur; 0 if that is not known


# A node of the tree; as bits, the inputs whose blanks cannot reach it; and by input, where the path
# has narrowed `Tested.allowed`. A plain tuple, since a large tree makes very many.
Item = tuple[int, int, Mapping[int, int]]


@dataclass(frozen=True)
class Outline:
    """All that the text of a tree will say, as arrays. It holds none of the training data."""

    right: Ints  # as in Tree
    inputs: list[Tested]
    cuts: Cuts
    leaves: Leaves
    has_catch_all: bool = False  # whether the file says that `else` takes blanks and new labels

    def branches(self, roots: Iterable[Item]) -> list[tuple[Node, ...]]:
        """The nodes beneath each root."""
        with paused():
            writer = _Writer(self)
            return [flatten(root, writer.expand) for root in roots]

    def tests_a(self, kind: Kind) -> Flags:
        """For each split, whether its input is of this kind."""
        return np.array([each.kind is kind for each in self.inputs]).take(self.cuts.input)

    def left_first(self, has_blanks: bool) -> Flags:
        """For each split, whether its left side is the `if`, given that `else` takes the rest."""
        cuts = self.cuts
        by_cut = ~cuts.blanks_left if has_blanks else ~self.tests_a(Kind.BOOLEAN)
        by_value = np.where(self.tests_a(Kind.LABELS), cuts.listed_left, by_cut)
        return np.where(cuts.only_blanks, cuts.blanks_left, by_value)


def value_at(tested: Tested, cut: float, whole_cut: int) -> Value:
    if tested.kind is Kind.DATE:
        return date(1970, 1, 1) + timedelta(whole_cut)
    if tested.kind is Kind.ORDERED:
        return tested.labels[whole_cut]
    return Decimal(whole_cut) if tested.kind is Kind.INTEGER else as_decimal(cut)


def cut_test(tested: Tested, cut: Value, left: bool) -> Condition:
    if tested.kind is Kind.BOOLEAN:
        flag = Compare(tested.name, "=", True)
        return Not(flag) if left else flag
    return Compare(tested.name, "<=" if left else ">", cut)


def label_test(tested: Tested, codes: Sequence[int], among: bool) -> Condition:
    labels = tuple(tested.labels[code] for code in sorted(codes))
    if len(labels) == 1:
        return Compare(tested.name, "=" if among else "!=", labels[0])
    return Member(tested.name, labels, negated=not among)


def _if_present(test: Condition) -> Condition:
    """`not flag` would take the blanks without saying so."""
    if isinstance(test, Not) and isinstance(test.part, Compare):
        return Compare(test.part.name, "=", False)
    return test


def or_blank(tested: Tested, test: Condition) -> Condition:
    return Or((_if_present(test), IsMissing(tested.name)))


def _first_test(
    tested: Tested, cuts: Cuts, split: int, has_blanks: bool, left_first: bool
) -> Condition:
    """A split's `if`, given that `else` takes blanks and new labels."""
    if cuts.only_blanks[split]:
        return IsMissing(tested.name)
    if tested.kind is Kind.LABELS:
        codes = cuts.labels[cuts.label_start[split] : cuts.label_end[split]]
        test = label_test(tested, codes.tolist(), among=True)
    else:
        cut = value_at(tested, cuts.cut.item(split), cuts.whole_cut.item(split))
        test = cut_test(tested, cut, left_first)
    if not has_blanks:
        return test
    takes_blanks = left_first == cuts.blanks_left.item(split)
    return or_blank(tested, test) if takes_blanks else _if_present(test)


def as_bits(codes: Iterable[int]) -> int:
    return sum(1 << code for code in codes)


def _codes_in(bits: int) -> list[int]:
    return [code for code, bit in enumerate(f"{bits:b}"[::-1]) if bit == "1"]


class _Writer:
    """Where the file says that `else` takes blanks and new labels, each split is turned to suit.

    Otherwise the branch that takes blanks is written first, so that `else` never hides where they
    go; and without blanks, a split on labels names the side that has fewer.
    """

    def __init__(self, outline: Outline) -> None:
        is_split = outline.right > 0
        self.right = outline.right.tolist()
        self.number = (np.where(is_split, np.cumsum(is_split), np.cumsum(~is_split)) - 1).tolist()
        self.leaves = outline.leaves.objects()
        self.inputs, self.has_catch_all = outline.inputs, outline.has_catch_all
        self.labels, self.arrays = outline.cuts.labels.tolist(), outline.cuts
        self.left_first = [outline.left_first(has_blanks).tolist() for has_blanks in (False, True)]
        columns = [each.tolist() for name, each in vars(outline.cuts).items() if name != "labels"]
        self.cuts: list[Any] = list(zip(*columns, strict=True))

    def expand(self, item: Item) -> Leaf | list[Branch[Item]]:
        node, never_blank, allowed = item
        if not self.right[node]:
            leaf: Leaf = self.leaves[self.number[node]]
            return leaf
        split = self.cuts[self.number[node]]
        number, only_blanks, blanks_left, cut, whole_cut, listed_left, start, end = split
        tested = self.inputs[number]
        has_blanks = (tested.may_be_blank or self.has_catch_all) and not never_blank >> number & 1
        first_allows = second_allows = allowed
        test: Condition
        if self.has_catch_all or only_blanks:
            left_first = self.left_first[has_blanks][self.number[node]]
            test = _first_test(tested, self.arrays, self.number[node], has_blanks, left_first)
        else:
            if tested.kind is Kind.LABELS:
                codes = self.labels[start:end]
                listed = as_bits(codes) if tested.allowed else 0
                others = allowed.get(number, tested.allowed) & ~listed
                listed_first = (
                    blanks_left == listed_left
                    if has_blanks
                    else not 0 < others.bit_count() < len(codes)
                )
                left_first = listed_first == listed_left
                if not listed_first and 0 < others.bit_count() <= len(codes) + LABELS_WORTH_A_NOT:
                    test = label_test(tested, _codes_in(others), among=True)
                else:
                    test = label_test(tested, codes, among=listed_first)
                if tested.allowed:
                    sides = (listed, others) if listed_first else (others, listed)
                    first_allows, second_allows = ({**allowed, number: side} for side in sides)
            else:
                left_first = blanks_left if has_blanks else tested.kind is not Kind.BOOLEAN
                test = cut_test(tested, value_at(tested, cut, whole_cut), left_first)
            if has_blanks:
                test = or_blank(tested, test)
        first, second = node + 1, self.right[node]
        if not left_first:
            first, second = second, first
        blanks = never_blank, never_blank | has_blanks << number
        first_blanks, second_blanks = blanks if left_first == blanks_left else blanks[::-1]
        return [
            Branch(Keyword.IF, test, (first, first_blanks, first_allows)),
            Branch(Keyword.ELSE, None, (second, second_blanks, second_allows)),
        ]


def _forks(outline: Outline) -> Forks:
    """What `_Writer` does one node at a time, done a level at a time."""
    cuts, right, is_split = outline.cuts, outline.right, outline.right > 0
    number = np.where(is_split, np.cumsum(is_split), np.cumsum(~is_split)) - 1
    has_blanks = np.zeros(len(cuts.input), np.bool_)
    byte, bit = cuts.input // 8, (1 << cuts.input % 8).astype(np.uint8)
    nodes, never_blank = np.zeros(1, np.intp), np.zeros((1, len(outline.inputs) // 8 + 1), np.uint8)
    while (going := is_split[nodes]).any():
        nodes, never_blank = nodes[going], never_blank[going]
        at, each = number[nodes], np.arange(len(nodes))
        has_blanks[at] = never_blank[each, byte[at]] & bit[at] == 0
        never_blank = np.tile(never_blank, (2, 1))
        never_blank[each + len(each) * cuts.blanks_left[at], byte[at]] |= bit[at]
        nodes = np.append(nodes + 1, right[nodes])
    left_first = np.where(has_blanks, outline.left_first(True), outline.left_first(False))

    targets, splits = np.where(is_split, number, ~number), np.flatnonzero(is_split)
    sides = targets[np.array([splits + 1, right[splits]])]
    others = np.flatnonzero(~outline.tests_a(Kind.REAL) | cuts.only_blanks)
    # Splits that agree in all of these make the same test.
    traits = cuts.input, cuts.only_blanks, cuts.whole_cut, cuts.blanks_left, has_blanks, left_first
    conditions: list[Condition] = []
    known: dict[object, int] = {}
    condition, labels = np.full(len(splits), -1), cuts.labels.tolist()
    columns = (each[others].tolist() for each in (cuts.label_start, cuts.label_end, *traits))
    for split, start, end, *key in zip(others.tolist(), *columns, strict=True):
        condition[split] = found = known.setdefault((*key, *sorted(labels[start:end])), len(known))
        if found == len(conditions):
            conditions.append(_first_test(outline.inputs[key[0]], cuts, split, *key[-2:]))
    return Forks(
        [each.name for each in outline.inputs],
        cuts.input,
        condition,
        conditions,
        cuts.cut,
        left_first,
        np.where(left_first, sides[0], sides[1]),
        np.where(left_first, sides[1], sides[0]),
        outline.leaves.objects,
        None if outline.leaves.classes else outline.leaves.values,
    )


class LearnedNodes(Forked):
    """Stands for a tuple of Nodes, and makes it only when one is first asked for."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline

    @cached_property
    def _nodes(self) -> tuple[Node, ...]:
        return self._outline.branches([(0, 0, {})])[0]

    def forks(self) -> Forks | None:
        outline = self._outline
        return _forks(outline) if outline.has_catch_all and len(outline.right) > 1 else None

    @overload
    def __getitem__(self, index: int) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Node]: ...
    def __getitem__(self, index: int | slice) -> Node | Sequence[Node]:
        return self._nodes[index]

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __eq__(self, other: object) -> bool:
        return self._nodes == (other._nodes if isinstance(other, LearnedNodes) else other)

    def __hash__(self) -> int:
        return hash(self._nodes)

    def __reduce__(self) -> tuple[type[LearnedNodes], tuple[Outline]]:
        return LearnedNodes, (self._outline,)
