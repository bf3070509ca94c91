"""The blocks of a sum as branches: bands in ascending order, at round cuts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.data.convert.cells import Array
from rulec.learner.cuts import Pooled, cuts_between, own_values
from rulec.learner.forms.stepwise import Stepwise
from rulec.learner.forms.terms import Band, Block
from rulec.learner.nodes import Tested, cut_test, label_test, or_blank, value_at
from rulec.learner.rounding import midpoints, roundest
from rulec.learner.training import Training
from rulec.learner.work import BLANK, POSITION, Ints
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Compare, Condition, IsMissing
from rulec.spec.model import Keyword, Leaf, Node
from rulec.spec.types import Kind, Value

LEEWAY = 2.0  # the loss that moving a cut may cost, as a multiple of the noise
Tests = list[tuple[Band, Condition | None]]  # in the order written; None is `else`


class _Item(NamedTuple):
    band: Band
    never_blank: frozenset[int]  # the inputs whose blanks cannot reach it


class Branches:
    """Making one moves the cuts of `sum_`, so estimate its leaves afterwards."""

    def __init__(self, training: Training, sum_: Stepwise) -> None:
        self._training, self._sum, self._rows = training, sum_, training.response.rows
        self._tested = training.tested()
        self._cuts: dict[Band, Value] = {}  # by the band below
        self.labels: dict[str, set[str]] = {}  # for each input that is tested, those it names
        for block in (block for term in sum_.terms for block in term.blocks()):
            self.labels.setdefault(self._tested[block.input].name, set())
            for low, high in pairwise([] if block.is_labels else block.bands):
                self._cut(block, low, high)

    def _cut(self, block: Block, low: Band, high: Band) -> None:
        """The roundest cut among those that the data cannot tell from the best."""
        sum_, style = self._sum, self._training.style
        column, ranks = sum_.columns[block.input], sum_.ranks[block.input]
        rows = np.append(low.rows, high.rows)
        rows = (np.sort(ranks[rows].astype(np.int64) << 32 | rows) & POSITION).astype(np.int32)
        rows = rows[: np.count_nonzero(ranks[rows] != BLANK)]
        size = first = last = int(np.count_nonzero(ranks[low.rows] != BLANK))
        is_free = style.is_round and column.type.is_number and not (low.block or high.block)
        if is_free and not sum_.plan.budget.min_weight:
            first, last = self._leeway(low, high, rows, ranks, size)
        ends = self._rows[rows[first - 1 : first]], self._rows[rows[last : last + 1]]
        below, above, whole = cuts_between(column, *ends, style.is_round)
        cut: Array = whole
        if column.type.kind is Kind.REAL:
            cut = (roundest if style.is_round else midpoints)(below, above)
        if first < last:  # any of this range will do, not only its middle half
            below, above = (column.values[end].astype(np.float64) for end in ends)
            rounder = roundest(1.5 * below - above / 2, 1.5 * above - below / 2)
            is_held = column.type.kind is Kind.REAL or (not rounder % 1 and abs(rounder) < 1e15)
            if is_held and below < rounder < above:
                cut = rounder
        is_real = column.type.kind is Kind.REAL
        self._cuts[low] = value_at(
            self._tested[block.input], float(cut[0]), 0 if is_real else int(cut[0])
        )
        values = column.values[self._rows[rows[first:last]]]
        fresh = first + int(np.count_nonzero(values <= cut.astype(values.dtype)))
        if fresh < size:
            sum_.move(rows[fresh:size], low, high)
        elif fresh > size:
            sum_.move(rows[size:fresh], high, low)

    def _leeway(self, low: Band, high: Band, rows: Ints, ranks: Ints, size: int) -> tuple[int, int]:
        """The fewest and the most of these rows that the lower band might as well have.

        The other terms have changed since the cut was made, so the best place may have too.
        """
        estimate, least = self._sum.estimate, self._sum.plan.budget.min_leaf
        step = estimate.values[high.slot] - estimate.values[low.slot]
        first = size - max(min(len(low.rows) - least, size // 2), 0)
        last = size + max(min(len(high.rows) - least, (len(rows) - size) // 2), 0)
        moved = rows[first:last]
        curved = np.where(np.arange(first, last) < size, -step, step) * estimate.curvature[moved]
        costs = np.append(0, np.cumsum(step * (2 * estimate.residual[moved] + curved)))
        places = np.flatnonzero(np.diff(ranks[rows[first - 1 : last + 1]]))
        best, costs = int(costs[places].argmin()), costs[places]
        far = np.flatnonzero(costs > costs[best] + LEEWAY * estimate.noise)
        start, end = far[far < best].max(initial=-1) + 1, far[far > best].min(initial=len(costs))
        return first + int(places[start]), first + int(places[end - 1])

    def nodes(self, term: Block, leaves: Sequence[Leaf]) -> tuple[Node, ...]:
        """`leaves` are by slot."""

        def expand(item: _Item) -> Leaf | list[Branch[_Item]]:
            band = item.band
            return self._branches(band.block, item.never_blank) if band.block else leaves[band.slot]

        return flatten(_Item(Band(self._rows, 0.0, 0, term), frozenset()), expand)

    def _branches(self, block: Block, never_blank: frozenset[int]) -> list[Branch[_Item]]:
        tested, ranks = self._tested[block.input], self._sum.ranks[block.input]
        taker, is_said = None, not self._training.has_catch_all
        if (tested.may_be_blank or not is_said) and block.input not in never_blank:
            taker = next((it for it in block.all_bands if ranks[it.rows].max() == BLANK), None)
            is_placed = taker or (block.is_labels and not is_said) or not self._training.style.turns
            taker = taker if is_placed else max(block.bands, key=lambda band: band.weight)
        if block.is_labels:
            tests = self._label_tests(block, taker if is_said else None)
        else:
            tests = self._cut_tests(block, tested)
            # `else` takes the blanks only if the file says so, and then it saves words.
            if taker is tests[-1][0] if is_said else len(tests) == 2 and taker is tests[0][0]:
                tests = self._turned(tested, tests)
        if block.blanks:
            tests.insert(0, (block.blanks, IsMissing(tested.name)))
        branches = []
        for at, (band, test) in enumerate(tests):
            if test and band is taker and band is not block.blanks:
                test = or_blank(tested, test)
            keyword = Keyword.ELSE if test is None else Keyword.ELIF if at else Keyword.IF
            is_open = band is (taker or tests[-1][0])
            beneath = _Item(band, never_blank if is_open else never_blank | {block.input})
            branches.append(Branch(keyword, test, beneath))
        return branches

    def _cut_tests(self, block: Block, tested: Tested) -> Tests:
        *lower, last = block.bands
        if tested.kind is Kind.BOOLEAN and lower:
            return [(last, cut_test(tested, True, left=False)), (lower[0], None)]
        return [*((it, cut_test(tested, self._cuts[it], left=True)) for it in lower), (last, None)]

    def _turned(self, tested: Tested, tests: Tests) -> Tests:
        """With the last band first."""
        *others, (second, _), (last, _) = tests
        first: Condition = Compare(tested.name, "=", False)
        if tested.kind is not Kind.BOOLEAN:
            first = cut_test(tested, self._cuts[second], left=False)
        return [(last, first), *others, (second, None)]

    def _label_tests(self, block: Block, named: Band | None) -> Tests:
        """`else` has the rare labels; failing that a much longer list, or the most weight."""
        column, tested = self._sum.columns[block.input], self._tested[block.input]
        found, rare = {}, None
        for band in block.bands:
            rows = self._rows[band.rows]
            found[band] = np.flatnonzero(np.bincount(own_values(column)[rows] + 1)[1:]).tolist()
            if isinstance(column, Pooled) and column.values[rows].max() == len(column.labels) - 1:
                rare = band
        sizes = {band: len(its) for band, its in found.items() if band is not named}
        longest = (band for band, size in sizes.items() if size >= max(sizes.values()) - 1)
        rest = rare if rare in sizes else max(longest, key=lambda band: band.weight)
        del found[rest]
        self.labels[tested.name].update(tested.labels[at] for its in found.values() for at in its)
        return [
            *((band, label_test(tested, its, True)) for band, its in found.items()),
            (rest, None),
        ]
