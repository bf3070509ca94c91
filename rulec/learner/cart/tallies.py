"""Inputs with only a few values, such as dummies and small counts, which need no sorting.

Each row has a code for each such input: the rank of its value. One pass over a node's rows adds
their residuals up by code, and running totals of those tallies price every cut, just as a scan of
the sorted rows would. Nothing has to be kept in order as the nodes divide.
"""

from __future__ import annotations

import numpy as np

from rulec.learner.cart.scanning import price_cut, squares_to_beat
from rulec.learner.work import (
    BARE,
    MOST_TALLIED,
    POSITION,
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
)
from rulec.support.compiling import kernel

_OUT_OF_REACH = 1e300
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
def tally(work: Work, scratch: Scratch, node: Node, first: int, end: int) -> None:
    """Add up the node's rows, residuals and weights by code, for these tallied inputs."""
    low, high = first * MOST_TALLIED, end * MOST_TALLIED
    counts, sums = scratch.tally_rows[low:high], scratch.tally_sums[0, low:high]
    _clear(counts)
    _clear(sums)
    for position in range(node.start & POSITION, node.end):
        codes = work.codes[work.rows[position] & POSITION, first:end]
        residual = work.residual[position]
        for column in range(len(codes)):
            cell = (column * MOST_TALLIED + int(codes[column])) & POSITION
            counts[cell] += 1
            sums[cell] += residual
    if len(work.weight):
        weights = scratch.tally_sums[1, low:high]
        _clear(weights)
        for position in range(node.start & POSITION, node.end):
            codes = work.codes[work.rows[position] & POSITION, first:end]
            weight = work.weight[position]
            for column in range(len(codes)):
                weights[(column * MOST_TALLIED + int(codes[column])) & POSITION] += weight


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
        cell = column * MOST_TALLIED + code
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
