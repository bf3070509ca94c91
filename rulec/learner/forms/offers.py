"""The best next split of a sum: CART's own search, on what the sum still gets wrong.

Any leaf of any term may be split on any input, and so may all the rows, to start a term. What such
a split gains changes with every step, but seldom rises much. So the last gain of each is kept, and
only those that came near the best are searched again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rulec.learner.cart.growing import Budget, make_scratch, make_work
from rulec.learner.cart.response import Response
from rulec.learner.cart.search import AS_SORTED, NO_SPLIT, arrange, search
from rulec.learner.cart.sorting import Sample
from rulec.learner.forms.fitting import Estimate, Slots
from rulec.learner.losses.squared import SQUARED
from rulec.learner.work import (
    BARE,
    POSITION,
    Entries,
    Flags,
    Floats,
    Ints,
    Node,
    Scratch,
    Totals,
    Work,
    as_int64,
)
from rulec.support.compiling import kernel

NEAR = 0.5  # of the best gain so far


class Offer(NamedTuple):
    slot: int
    input: int
    gain: float
    left: Entries  # the rows that it was searched on, in order, packed as in `Work`
    right: Entries


class Offers:
    """Arrays are by slot, or by slot and input."""

    def __init__(self, sample: Sample, is_trained: Flags, budget: Budget, slots: int) -> None:
        size, inputs = len(sample.rows), len(sample.columns)
        self._entries = sample.entries
        if not is_trained.all():
            self._entries = sample.entries[is_trained[sample.entries & POSITION]].reshape(
                inputs, -1
            )
        ones = np.ones(size)
        plain = Response("", SQUARED, np.arange(size, dtype=np.int32), ones, ones, spread=0.0)
        room = sample._replace(entries=np.empty((inputs, size + 1), np.int64), rows=plain.rows)
        self._work = make_work(room, plain, budget)
        self._scratch = make_scratch(self._work, sample.columns, plain, sweeps=False)
        self._best = np.empty(size, np.int64)
        self.term = np.zeros(slots, np.int32)
        self.worth = np.zeros((slots, inputs))  # of a unit of gain there; 0 forbids the split
        self.gains = np.zeros((slots, inputs))  # as last found; infinite if it is yet to be

    def best(self, estimate: Estimate, slots: Slots, least: float) -> Offer | None:
        """The split that is worth most, if that is over `least`."""
        work, scale = self._work, 1.0
        work.y[:], work.weight[:] = estimate.residual, estimate.curvature
        if work.min_weight:  # the search measures a leaf by its weights, so they must be the true
            work.weight[:] = estimate.target.weight
            scale = float(work.weight.sum() / estimate.curvature.sum())
        allowed = np.flatnonzero(self.worth)
        worth, gains = self.worth.ravel(), self.gains.ravel()
        turns = allowed[np.argsort(-gains[allowed] * worth[allowed], kind="stable")]
        by_slot, loss = (self.term, self.worth, self.gains), 1e3 * estimate.noise * estimate.rows
        slot, column, size, rows = _search_in_turn(
            work,
            self._scratch,
            self._entries,
            slots,
            by_slot,
            turns,
            least / scale,
            loss / scale,
            self._best,
        )
        if slot < 0:
            return None
        gain = float(self.gains[slot, column]) * scale
        return Offer(slot, column, gain, self._best[:size], self._best[size:rows])


@kernel(**BARE)
def _search_in_turn(
    work: Work,
    scratch: Scratch,
    entries: Entries,
    slots: Slots,
    by_slot: tuple[Ints, Floats, Floats],
    turns: Entries,
    least: float,
    loss: float,
    best: Entries,
) -> tuple[int, int, int, int]:
    """Fill `best` with the winner's rows. Returns its slot, input, rows on the left, and rows."""
    terms, worth, gains = by_slot
    found, centred, totals = (-1, -1, 0, 0), -1, Totals(0.0, loss, 0.0, 0)
    for turn in turns:
        slot, column = as_int64(turn // len(entries)), as_int64(turn % len(entries))
        if gains[slot, column] * worth[slot, column] < NEAR * least:
            break
        own, kept, rows = slots[terms[slot]], work.entries[column], 0
        for entry in entries[column]:
            kept[rows & POSITION] = entry
            rows += own[entry & POSITION] == slot
        gains[slot, column] = 0.0
        if rows < 2 * work.min_leaf:
            continue
        if slot != centred:
            total = weight = 0.0
            for entry in kept[:rows]:
                total += work.y[entry & POSITION]
                weight += work.weight[entry & POSITION]
            centred, totals = slot, Totals(weight, loss, total / weight, 0)
            for entry in kept[:rows]:
                at = entry & POSITION
                work.residual[at] = work.y[at] - work.weight[at] * totals.mean
        node = Node(0, rows, 0, 0, -np.inf, np.inf)
        split = search(work, scratch, node, totals, column, column + 1)
        if split.input == NO_SPLIT.input:
            continue
        gains[slot, column] = split.gain
        if split.gain * worth[slot, column] > least * (1 + 1e-9):
            least, found = split.gain * worth[slot, column], (slot, column, split.size, rows)
            if split.arrangement != AS_SORTED:
                arrange(work, scratch, kept[:rows], node, totals, split.arrangement)
                kept = scratch.sequence
            for place in range(rows):
                best[place] = kept[place]
    return found
