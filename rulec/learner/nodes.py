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
from rulec.learner.work import Ints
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
        self.labels = outline.cuts.labels.tolist()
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
        if only_blanks:
            left_first, test = blanks_left, IsMissing(tested.name)
        elif self.has_catch_all:
            if tested.kind is Kind.LABELS:
                left_first, test = listed_left, label_test(tested, self.labels[start:end], True)
            else:
                left_first = not blanks_left if has_blanks else tested.kind is not Kind.BOOLEAN
                test = cut_test(tested, value_at(tested, cut, whole_cut), left_first)
            if has_blanks:
                test = or_blank(tested, test) if left_first == blanks_left else _if_present(test)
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


class LearnedNodes(Sequence[Node]):
    """Stands for a tuple of Nodes, and makes it only when one is first asked for."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline

    @cached_property
    def _nodes(self) -> tuple[Node, ...]:
        return self._outline.branches([(0, 0, {})])[0]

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
