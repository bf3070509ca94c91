"""Inputs with only a few values, such as dummies and small counts, which need no sorting.

Each row has a code for each such input: the rank of its value. One pass over a node's rows adds
their residuals up by code, and running totals of those tallies price every cut, just as a scan of
the sorted rows would. Nothing has to be kept in order as the nodes divide. With more than two
classes, it is the weight of each class that is added up.
"""

from __future__ import annotations

import numpy as np

from rulec.learner.cart.scanning import price_cut, squares_to_beat
from rulec.learner.work import (
    BARE,
    MOST_TALLIED,
    POSITION,
    TIE,
    Codes,
    Entries,
    Floats,
    Ints,
    Node,
    Scan,
    Scratch,
    Split,
    Totals,
    Work,
    helper,
    weight_at,
)
from rulec.support.compiling import kernel

_OUT_OF_REACH = 1e300
_FEWEST_DUMMIES = 8  # that are quicker added side by side
_HASH_BITS = 12
_SCATTER = 0x61C8864680B583EB  # from the golden ratio


def rank_few(keys: Entries, is_float: bool) -> Codes | None:
    """Each key's rank, if there are few. The keys of floats are their bits."""
    codes, seen = np.empty(len(keys), np.uint8), np.empty(MOST_TALLIED, np.int64)
    if not (count := _number_keys(keys, np.zeros(1 << _HASH_BITS, np.uint8), seen, codes)):
        return None
    values = seen[:count].view(np.float64 if is_float else np.int64)
    ranks: Codes = np.searchsorted(np.unique(values), values).astype(np.uint8)
    _look_up(ranks, codes)
    return codes


def longest_dummies(last_code: Ints) -> tuple[int, int]:
    """`Work.dummies`."""
    others = np.flatnonzero(np.concatenate([[True], last_code > 1, [True]]))
    at = np.diff(others).argmax()
    first, end = int(others[at]), int(others[at + 1]) - 1
    return (first, end) if end - first >= _FEWEST_DUMMIES else (0, 0)


@kernel(**BARE)
def _number_keys(keys: Entries, hints: Codes, seen: Entries, codes: Codes) -> int:
    """Number the keys as they come, and count them; 0 if there are too many.

    `hints` holds, by hash, the number last given, which nearly always saves a search.
    """
    seen[0], count = keys[0], 1
    for position in range(len(keys)):
        key = keys[position]
        slot = np.uint64((key ^ key >> 32) * _SCATTER) >> np.uint64(64 - _HASH_BITS)
        if seen[hints[slot]] != key:
            code = 0
            while code < count and seen[code] != key:
                code += 1
            if code == len(seen):
                return 0
            seen[code], hints[slot], count = key, code, max(count, code + 1)
        codes[position] = hints[slot]
    return count


@kernel(**BARE)
def _look_up(ranks: Codes, codes: Codes) -> None:
    for position in range(len(codes)):
        codes[position] = ranks[codes[position]]


@helper
def _clear(cells: Floats | Ints) -> None:
    for cell in range(len(cells)):
        cells[cell] = 0


@helper
def _add_by_code(
    work: Work, scratch: Scratch, node: Node, by_class: bool, first: int, end: int
) -> None:
    counts, width = scratch.tally_rows[first:], len(work.last_code)
    for position in range(node.start & POSITION, node.end if first < end else 0):
        codes = work.codes[work.rows[position] & POSITION, first:end]
        sums = scratch.tally_sums[int(work.y[position]) & POSITION if by_class else 0, first:]
        amount = weight_at(work.weight, position) if by_class else work.residual[position]
        for column in range(len(codes)):
            cell = (int(codes[column]) * width + column) & POSITION
            counts[cell] += 1
            sums[cell] += amount


@helper
def _add_zeros(
    work: Work, scratch: Scratch, node: Node, by_class: bool, first: int, end: int
) -> None:
    """A dummy has one cut, so only code 0 matters. This compiles to vector instructions."""
    counts = scratch.tally_rows[first:]
    for position in range(node.start & POSITION, node.end if first < end else 0):
        codes = work.codes[work.rows[position] & POSITION, first:end]
        sums = scratch.tally_sums[int(work.y[position]) & POSITION if by_class else 0, first:]
        amount = weight_at(work.weight, position) if by_class else work.residual[position]
        for column in range(len(codes)):
            is_zero = codes[column] == 0
            counts[column] += is_zero
            sums[column] += amount if is_zero else 0.0


@helper
def tally(work: Work, scratch: Scratch, node: Node, totals: Totals, first: int, end: int) -> None:
    """Add up the node's rows, residuals and weights by code, for these tallied inputs."""
    width, by_class = len(work.last_code), totals.classes > 2
    cells = work.most_codes * width
    _clear(scratch.tally_rows[:cells])
    for plane in range(totals.classes if by_class else 1 + (len(work.weight) > 0)):
        _clear(scratch.tally_sums[plane, :cells])
    low, high = min(max(work.dummies[0], first), end), min(max(work.dummies[1], first), end)
    _add_by_code(work, scratch, node, by_class, first, low)
    _add_zeros(work, scratch, node, by_class, low, high)
    _add_by_code(work, scratch, node, by_class, high, end)
    if len(work.weight) and not by_class:
        weights = scratch.tally_sums[1, first:]
        for position in range(node.start & POSITION, node.end):
            codes = work.codes[work.rows[position] & POSITION, first:end]
            weight = work.weight[position]
            for column in range(len(codes)):
                weights[(int(codes[column]) * width + column) & POSITION] += weight


@helper
def scan_tally(
    work: Work, scratch: Scratch, node: Node, totals: Totals, number: int, best: Split
) -> Split:
    """The best cut of one input. Its arrangement is the last code that goes left."""
    counts, sums, weights = scratch.tally_rows, scratch.tally_sums[0], scratch.tally_sums[1]
    column, last = work.tallied_before[number] & POSITION, node.end - node.start - work.min_leaf
    to_beat = squares_to_beat(work, totals, best)
    size, total, left = 0, 0.0, 0.0
    for code in range(work.last_code[column] & POSITION):
        cell = (code * len(work.last_code) + column) & POSITION
        size += counts[cell]
        total += sums[cell]
        left = left + weights[cell] if len(work.weight) else float(size)
        # Too few rows on the right raise the bar: a branch on that would often be mispredicted.
        bar = to_beat * (left * (totals.weight - left)) + (size > last) * _OUT_OF_REACH
        if total * total > bar and counts[cell] and work.min_leaf <= size <= last:
            scan = Scan(number, code, size, size, int(work.direction[number]))
            best = price_cut(work, node, totals, scan, best, size, total, left)
            to_beat = squares_to_beat(work, totals, best)
    return best


@helper
def scan_class_tally(
    work: Work, scratch: Scratch, node: Node, totals: Totals, number: int, best: Split
) -> Split:
    """Likewise, by Gini: the sum of the squared errors of each class's share."""
    column, last = work.tallied_before[number] & POSITION, node.end - node.start - work.min_leaf
    on_left, in_all, size = scratch.classes[0], work.class_weight[node.start :], 0
    for label in range(totals.classes):
        on_left[label] = 0.0
    for code in range(work.last_code[column] & POSITION):
        cell = (code * len(work.last_code) + column) & POSITION
        size += scratch.tally_rows[cell]
        left = squares = 0.0
        for label in range(totals.classes):
            on_left[label] += scratch.tally_sums[label, cell]
            left += on_left[label]
        for label in range(totals.classes):
            excess = on_left[label] * totals.weight - in_all[label] * left
            squares += excess * excess
        spread = left * (totals.weight - left) * totals.weight
        bar = (best.gain + TIE * totals.loss) * spread + (size > last) * _OUT_OF_REACH
        if squares > bar and spread > 0 and work.min_leaf <= size <= last:
            best = Split(squares / spread, 0.0, number, code, size, 0.0, 0.0)
    return best
