"""Choosing the splits of a sum.

As in FIGS (Tan and others 2022), each step makes the one split, in any term or in a new one, that
best fits the residuals. Unlike it:
- all the leaves are then estimated together, so no term is left making up for another;
- a split that later ones have made weak is taken back, and its place goes to a better one;
- a split must gain some multiple of what noise would, and one that makes two inputs interact more.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulec.learner.cart.growing import Budget
from rulec.learner.cart.sorting import Sample
from rulec.learner.forms.fitting import Estimate
from rulec.learner.forms.links import Target
from rulec.learner.forms.offers import Offer, Offers
from rulec.learner.forms.terms import EVERYTHING, Band, Block, design_of, order_labels
from rulec.learner.work import BLANK, POSITION, Flags, Floats, Ints
from rulec.spec.types import Kind

INTERACTION_WORTH = 0.45
FEW_VALUES = 4
KEEPING_SHARE = 0.8  # of the gain that a new split needs


class Plan(NamedTuple):
    budget: Budget  # its `max_depth` is the most blocks on a path
    splits: int
    evidence: float  # how many times the noise a split must gain
    entry_worth: float = 1.0  # of a first split on an input with many values, and so many chances


class _Place(NamedTuple):
    band: Band
    block: Block
    depth: int
    above: Band | None  # the band that holds the block


def ranks_of(sample: Sample) -> Ints:
    """[input, position]"""
    ranks = np.empty(sample.entries.shape, np.int32)
    for own, entries in zip(ranks, sample.entries, strict=True):
        own[entries & POSITION] = entries >> 32
    return ranks


class Stepwise:
    """Rows of no weight choose nothing, but are placed in bands as new rows would be."""

    def __init__(self, sample: Sample, ranks: Ints, target: Target, plan: Plan) -> None:
        size, self.count = len(sample.rows), 2 * plan.splits + 5
        self.plan, self.ranks, self.columns = plan, ranks, sample.columns
        self.terms: list[Block] = []
        self.slots = np.zeros((1, size), np.int16)
        self.estimate = Estimate(target)
        self._offers = Offers(sample, target.weight > 0, plan.budget, self.count)
        self._everything = Band(np.arange(size, dtype=np.int32), 0.0, EVERYTHING)
        self._free = list(range(self.count - 1, EVERYTHING, -1))
        self._places: dict[int, _Place] = {}
        has_many = ranks.max(axis=1, initial=0, where=ranks != BLANK) >= FEW_VALUES
        self._entry_worth = np.where(has_many, plan.entry_worth, 1) * (plan.budget.max_depth != 0)
        self._offers.worth[EVERYTHING] = self._entry_worth
        self._offers.gains[EVERYTHING] = np.inf
        self._refit()

    @property
    def splits(self) -> int:
        return len(self.design.inputs)

    def grow(self, visit: Callable[[], bool] = lambda: True) -> None:
        """`visit` is called after each step, and says whether to go on."""
        estimate, is_fresh = self.estimate, True
        for _ in range(3 * self.plan.splits):
            needed = max(self.plan.evidence, 1e-3) * estimate.noise
            offer = self._offers.best(estimate, self.slots, needed) if needed else None
            if offer is None and not is_fresh:
                self._offers.gains[:] = np.inf
                offer = self._offers.best(estimate, self.slots, needed)
            if offer is None:
                break
            is_fresh, before = False, self.splits
            made = self._split(offer)
            self._refit()
            if self._take_back() == [made]:
                if before == self.plan.splits:
                    break
                self._offers.worth[offer.slot, offer.input] = 0
            if not visit():
                break

    def settle(self) -> Floats:
        return self.estimate.settle(self.terms, self.slots, len(self.design.matrix))

    def move(self, rows: Ints, source: Band, to: Band) -> None:
        """Give some rows of one leaf to another."""
        own, weight = (
            self.slots[self._offers.term[to.slot]],
            self.estimate.target.weight[rows].sum(),
        )
        own[rows] = to.slot
        source.rows, to.rows = (
            source.rows[own[source.rows] == source.slot],
            np.append(to.rows, rows),
        )
        source.weight, to.weight = source.weight - weight, to.weight + weight

    def _refit(self) -> None:
        self.design = design_of(self.terms, max(self._places, default=EVERYTHING) + 1)
        self.estimate.improve(self.design, self.slots)
        order_labels(self.design.blocks, self.estimate.values)

    def _take_back(self) -> list[set[Band]]:
        """Merge the two bands that differ least, while that is too little or there are too many."""
        merged = []
        while self.terms:
            pairs = [
                (block, one, other)
                for block in self.design.blocks
                for one, other in block.neighbours()
                if not (one.block or other.block)
            ]
            ones, others = [it[1].slot for it in pairs], [it[2].slot for it in pairs]
            contrasts = self.design.matrix.take(ones, 0) - self.design.matrix.take(others, 0)
            spreads = (contrasts @ self.estimate.covariance * contrasts).sum(axis=1)
            losses = (contrasts @ self.estimate.heights) ** 2 / spreads / self.estimate.noise
            weakest = int(np.argmin(losses.astype(np.float32)))
            is_kept = losses[weakest] > max(KEEPING_SHARE * self.plan.evidence, 1e-6)
            if is_kept and self.splits <= self.plan.splits:
                break
            merged.append(set(pairs[weakest][1:]))
            self._merge(*pairs[weakest])
            self._refit()
        return merged

    def _goes_left(self, offer: Offer, rows: Ints, is_labels: bool) -> Flags:
        ranks, left, right = self.ranks[offer.input, rows], offer.left >> 32, offer.right >> 32
        unseen = len(left) > len(right)
        if is_labels:
            sides = np.full(len(self.columns[offer.input].labels) + 1, unseen)
            sides[np.minimum(left, len(sides) - 1)] = True
            sides[np.minimum(right, len(sides) - 1)] = False
            return np.asarray(sides.take(ranks, mode="clip"))
        if right[0] == BLANK or left[-1] == BLANK:
            return np.asarray((ranks == BLANK) != (right[0] == BLANK))
        blanks_left = left[0] == BLANK or (unseen and right[-1] != BLANK)
        goes_left: Flags = (ranks <= (left[-1] + right[0] - 1) // 2) | (
            ranks == BLANK
        ) & blanks_left
        return goes_left

    def _split(self, offer: Offer) -> set[Band]:
        place, column = self._places.get(offer.slot), self.columns[offer.input]
        old, is_labels = place.band if place else self._everything, column.type.kind is Kind.LABELS
        goes_left, weight = self._goes_left(offer, old.rows, is_labels), self.estimate.target.weight
        sides = [
            Band(rows, float(weight[rows].sum()), self._free.pop())
            for rows in (old.rows[goes_left], old.rows[~goes_left])
        ]
        term = self._offers.term[offer.slot]
        if place and place.block.input == offer.input:
            _, block, depth, above = place
            at = block.bands.index(old)
            del block.bands[at]
        else:
            block = Block(offer.input, is_labels, self.plan.budget.monotone.get(column.name, 0))
            at, depth, above = 0, place.depth + 1 if place else 1, place and old
            if place:
                old.block = block
            else:
                self.terms.append(block)
                term, self.slots = len(self.slots), np.concatenate([self.slots, self.slots[:1]])
        if place:
            self._close(old)
        for band, entries in zip(sides[::-1], (offer.right, offer.left), strict=True):
            if entries[0] >> 32 == entries[-1] >> 32 == BLANK:
                block.blanks = band
            else:
                block.bands.insert(at, band)
        for band in sides:
            self._open(_Place(band, block, depth, above), term)
        self._offers.gains[offer.slot, offer.input] = np.inf
        self._mind_terms()
        return set(sides)

    def _merge(self, block: Block, kept: Band, gone: Band) -> None:
        place, term = self._places[kept.slot], self._offers.term[kept.slot]
        self._close(kept)
        self._close(gone)
        if gone is block.blanks:
            block.blanks = None
        else:
            block.bands.remove(gone)
        if len(block.all_bands) > 1:
            kept.rows, kept.weight = np.append(kept.rows, gone.rows), kept.weight + gone.weight
            kept.slot = self._free.pop()
            self._open(place, term)
        elif above := place.above:
            above.block, above.slot = None, self._free.pop()
            self._open(self._place_of(above, self.terms[term - 1], 1, None)[0], term)
        else:
            del self.terms[term - 1]
            self.slots = np.delete(self.slots, term, axis=0)
            self._offers.term[self._offers.term > term] -= 1
            self._offers.worth[EVERYTHING, block.input] = self._entry_worth[block.input]
        self._mind_terms()

    def _place_of(self, band: Band, block: Block, depth: int, above: Band | None) -> list[_Place]:
        if band in block.all_bands:
            return [_Place(band, block, depth, above)]
        inner = ((each.block, depth + 1, each) for each in block.all_bands if each.block)
        return [place for each in inner for place in self._place_of(band, *each)]

    def _open(self, place: _Place, term: int) -> None:
        (band, block, depth, _), offers = place, self._offers
        self._places[band.slot], offers.term[band.slot] = place, term
        self.slots[term, band.rows] = band.slot
        may_nest = depth < (self.plan.budget.max_depth or 0) and not block.direction
        offers.worth[band.slot] = INTERACTION_WORTH * may_nest
        offers.worth[band.slot, block.input] = band is not block.blanks
        offers.gains[band.slot] = np.inf

    def _close(self, band: Band) -> None:
        del self._places[band.slot]
        self._offers.worth[band.slot] = 0
        self._free.append(band.slot)

    def _mind_terms(self) -> None:
        """An input that has a term to itself gets its further bands there."""
        worth, flat = self._offers.worth[EVERYTHING], {it.input for it in self.terms if it.is_flat}
        for term in self.terms:
            worth[term.input] = 0 if term.input in flat else self._entry_worth[term.input]
