"""Branch and bound: is there a row on which each of some sums of trees reaches its level?

A *box* allows a stretch of cells on each axis. A leaf is *live* if its tests meet the box. No row
in the box does better than every tree's best live leaf, and the *slack* is how far that passes the
level. If those leaves all hold at one row, it is the best in the box. Otherwise each cell has a
*loss*: what the trees must give up, for a row to be there.

    cells of x    0   1   2   3
    tree a        9   9   4   4      its best live leaf in each cell
    tree b        1   2   5   5
    loss          4   3   5   5

A cell that loses more than the slack is shaved off the box. Losses on different axes add up too, if
each tree's is shared out among its axes. What is left is cut in two where both sides lose most.

Sums are whole numbers, rounded up, so a bound is never too low. An axis's last cell is kept apart,
as it is mostly "missing", which goes with either side of a cut.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rulec.support.compiling import kernel

Ints = NDArray[np.int64]
Shorts = NDArray[np.int32]
Floats = NDArray[np.float64]
# A leaf's span on an axis: its first and last cell but for the axis's last, whether it has that
# one, and where its holes start in their list; 0 if it has none. That list ends each with -1.
FIRST, LAST, HAS_END, HOLES = range(4)
LOW, HIGH, HAS_SHRUNK = range(3)  # of a box
DONE, FOUND, PAUSED = range(3)
DEPTH, WORK = range(2)
# Losses are shares of the slack, on a grid so that they add exactly. None is quite nothing.
_TOO_MUCH, _HOPELESS, _GRID, _LEAST = 1.000001, 2.0, 2.0**30, 2.0**-40

_inner = kernel(_nrt=False)
_inline = kernel(_nrt=False, forceinline=True)


@_inner
def _drop_dead(
    live: Shorts, starts: Shorts, spans: Shorts, holes: Shorts, low: int, high: int, end: int
) -> bool:
    """Keep the leaves that meet a stretch of one axis. False if a tree has none."""
    kept = start = 0
    for tree in range(1, len(starts)):
        before = kept
        for at in range(start, starts[tree]):
            live[kept] = leaf = live[at]
            span = spans[np.uint32(leaf)]
            meets = max(span[FIRST], low) <= min(span[LAST], high)
            hole = span[HOLES]
            while hole and holes[hole] >= 0:
                meets &= not (holes[hole] <= low and high <= holes[hole + 1])
                hole += 2
            kept += meets | ((span[HAS_END] != 0) & (high == end))
        start, starts[tree] = starts[tree], kept
        if kept == before:
            return False
    return True


@_inline
def _charge(changes: Floats, first: int, last: int, loss: float, share: float) -> None:
    if first <= last:
        changes[first, 0] += loss
        changes[last + 1, 0] -= loss
        changes[first, 1] += loss * share
        changes[last + 1, 1] -= loss * share


@_inline
def _charge_tree(
    changes: Floats,
    leaves: Shorts,
    values: Ints,
    spans: Shorts,
    holes: Shorts,
    box: Shorts,
    slack: float,
    share: float,
) -> int:
    """Go down a tree's live leaves until they cover an axis, and charge each cell as it is met."""
    best, end = spans[leaves[0]], len(changes) - 2
    low, high = box[LOW], min(box[HIGH], end - 1)
    first, last = max(best[FIRST], low), min(best[LAST], high)
    needs_end, hole = box[HIGH] == end and not best[HAS_END], best[HOLES]
    at = 0
    while first > low or last < high or needs_end or hole:
        at += 1
        start, stop, has_end, loss = low, high, True, _HOPELESS
        if at < len(leaves):
            span = spans[leaves[at]]
            start, stop, has_end = max(span[FIRST], low), min(span[LAST], high), span[HAS_END] != 0
            loss = min((values[leaves[0]] - values[leaves[at]]) / slack, _HOPELESS)
            loss = np.floor(loss * _GRID) / _GRID + _LEAST
        while hole and holes[hole] >= 0:
            _charge(changes, max(holes[hole], first), min(holes[hole + 1], last), loss, share)
            hole += 2
        hole = 0
        if needs_end and has_end:
            _charge(changes, end, end, loss, share)
            needs_end = False
        if start <= stop and first > last:
            _charge(changes, start, stop, loss, share)
            first, last = start, stop
        elif start <= stop:
            _charge(changes, start, first - 1, loss, share)
            _charge(changes, last + 1, stop, loss, share)
            first, last = min(first, start), max(last, stop)
        elif at >= len(leaves):
            break
    return at


@_inline
def _binds(span: Shorts, box: Shorts, end: int) -> bool:
    stops_short = span[LAST] < min(box[HIGH], end - 1) or (box[HIGH] == end and not span[HAS_END])
    return bool(box[LOW] < box[HIGH] and (span[FIRST] > box[LOW] or stops_short or span[HOLES]))


@_inner
def _shave(changes: Floats, losses: Floats, weights: Floats, offsets: Ints, box: Shorts) -> bool:
    """Add up one sum's losses, and narrow the box by them. False if nothing is left of it."""
    shared = 0.0
    for axis in range(len(box)):
        own = part = 0.0
        least = weights[axis] = np.inf
        for cell in range(offsets[axis] + box[axis, LOW], offsets[axis] + box[axis, HIGH] + 1):
            changes[cell, 0] = own = own + changes[cell, 0]
            changes[cell, 1] = part = part + changes[cell, 1]
            least = min(least, part)
        weights[axis] = least
        shared += least
    is_left = True
    for axis in range(len(box)):
        low, high = offsets[axis] + box[axis, LOW], offsets[axis] + box[axis, HIGH]
        others, first, last, least = shared - weights[axis], high + 1, low - 1, np.inf
        for cell in range(low, high + 1):
            loss = changes[cell, 0]
            if max(loss, changes[cell, 1] + others) > _TOO_MUCH:
                loss = max(loss, _TOO_MUCH)
            else:
                first, last = min(first, cell), cell
            losses[cell] += loss
            least = min(least, loss)
        changes[low : high + 2] = 0
        weights[axis] = least + 1e-9  # next time, trees' losses go mostly to the dearest axes
        is_left &= first <= last
        if first <= last and (first > low or last < high):
            box[axis, LOW], box[axis, HIGH] = first - offsets[axis], last - offsets[axis]
            box[axis, HAS_SHRUNK] = 1
    return is_left


@_inner
def _choose_cut(
    losses: Floats, rights: Floats, offsets: Ints, box: Shorts, row: Shorts
) -> tuple[int, int, bool]:
    """An axis, the last cell of its lower side, and whether that side is the likelier.

    The axis is -1 if there is nothing to cut, and `row` then has each axis's cheapest cell.
    """
    chosen, cut, most, lower_first = -1, 0, 0.0, False
    for axis in range(len(box)):
        low, high = offsets[axis] + box[axis, LOW], offsets[axis] + box[axis, HIGH]
        left = right = np.inf
        for cell in range(high, low - 1, -1):
            if losses[cell] <= right:
                right, row[axis] = losses[cell], cell - offsets[axis]
            rights[cell] = right
        for cell in range(low, high if right else low):
            left = min(left, losses[cell])
            evenness = (min(cell - low, high - 1 - cell) + 1) / (high - low + 1)
            score = (left * rights[cell + 1]) ** 2 * evenness
            if score > most:
                chosen, cut, most = axis, cell - offsets[axis], score
                lower_first = left <= rights[cell + 1]
    return chosen, cut, lower_first


@kernel
def search(
    values: Ints,
    spans: Shorts,
    holes: Shorts,
    leaf_axes: Shorts,
    axes: Shorts,
    sum_trees: Shorts,
    offsets: Ints,
    levels: Ints,
    lives: Shorts,
    starts: Shorts,
    boxes: Shorts,
    counters: Ints,
    row: Shorts,
) -> int:
    """Go on with the boxes on the stack, until one gives a `row`, or work or room runs out.

    `lives`, `starts` and `boxes` are the stack: live leaves, tree by tree and best first, where
    each tree's start, and the box. `counters` has its height and the work that is left. A leaf's
    axes are a stretch of `axes`, and `offsets` lays their cells end to end, with one to spare.
    """
    changes, weights = np.zeros((offsets[-1], 2)), np.ones(len(row))
    losses, rights = np.zeros(offsets[-1]), np.zeros(offsets[-1])
    ends = offsets[1:] - offsets[:-1] - 2
    while 0 < counters[DEPTH] < len(boxes) and counters[WORK] > 0:
        top = counters[DEPTH] = counters[DEPTH] - 1
        live, start, box = lives[top], starts[top], boxes[top]
        is_left, work = True, len(start)
        for axis in range(len(box)):
            low, high = box[axis, LOW], box[axis, HIGH]
            losses[offsets[axis] + low : offsets[axis] + high + 1] = 0
            work += (high - low) * len(levels)
            if box[axis, HAS_SHRUNK] and is_left:
                box[axis, HAS_SHRUNK], work = 0, work + start[-1]
                is_left = _drop_dead(live, start, spans[axis], holes, low, high, ends[axis])
        for which in range(len(levels) if is_left else 0):
            trees = range(sum_trees[which], sum_trees[which + 1])
            slack = -levels[which]
            for tree in trees:
                slack += values[live[start[tree]]]
            is_left = slack >= 0
            for tree in trees if is_left else range(0):
                leaves = live[start[tree] : start[tree + 1]]
                tested, weight = axes[leaf_axes[leaves[0]] : leaf_axes[leaves[0] + 1]], 0.0
                for axis in tested:
                    weight += weights[axis] * _binds(spans[axis, leaves[0]], box[axis], ends[axis])
                for axis in tested:
                    if _binds(spans[axis, leaves[0]], box[axis], ends[axis]):
                        own, share = (
                            changes[offsets[axis] : offsets[axis + 1]],
                            weights[axis] / weight,
                        )
                        work += 4 + 2 * _charge_tree(
                            own, leaves, values, spans[axis], holes, box[axis], slack + 1.0, share
                        )
            is_left = is_left and _shave(changes, losses, weights, offsets, box)
            if not is_left or (len(levels) > which + 1 and box[:, HAS_SHRUNK].any()):
                break
        else:
            which = len(levels)
        counters[WORK] -= work
        if not is_left:
            continue
        axis, cut, lower_first = _choose_cut(losses, rights, offsets, box, row)
        if axis < 0 or which < len(levels):
            if not box[:, HAS_SHRUNK].any():
                return FOUND
            counters[DEPTH] += 1  # look at what is left of it again
            continue
        box[axis, HAS_SHRUNK] = 1
        for at in range(start[-1]):
            lives[top + 1, at] = live[at]
        starts[top + 1], boxes[top + 1] = start, box
        boxes[top + lower_first, axis, HIGH], boxes[top + 1 - lower_first, axis, LOW] = cut, cut + 1
        counters[DEPTH] += 2
    return PAUSED if counters[DEPTH] else DONE
