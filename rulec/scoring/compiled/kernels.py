"""The compiled walk: check a block of rows, then send them down the diagram together.

1. Each value becomes a *key*, an int64 in the same order, with a missing value above all others.
   One walk then serves every dtype. The least and greatest key check the whole block at once.
2. Every row moves down one level before any moves two. A step is arithmetic, with no branch to
   mispredict, and the rows do not wait on each other, so the processor overlaps dozens of them.
3. A leaf leads to itself. Now and then the rows that have arrived are shed, so one deep path
   does not hold up the rest.
4. `x <= 1 or x is missing` is a band of keys, but a cheaper threshold in a block without blanks.
5. While one block walks, the next is fetched from memory.

A row that fails a check, or ends anywhere but in a leaf, is only counted: `routing` judges it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.scoring.compiled.memory import pointer, prefetch
from rulec.scoring.rows.grids import off_grid
from rulec.support.compiling import kernel

MISSING = 2**63 - 1
# Integers past these are held at them, and left for `routing`.
LEAST, GREATEST = 1 - 2**63, 2**63 - 2
_INFINITY64, _INFINITY32 = 2047 << 52, 255 << 23  # their bits
FLOAT64, FLOAT32, INT64, INT32, INT8 = range(5)
_SIZES = (8, 4, 8, 4, 1)
UNDER_WAY = 2**32 - 1  # in place of a leaf, for a step that is a test
_LINE = 64  # bytes in a line of the cache

# One input. `address` is added to the call's `base`; `stride` counts items; `mask` is an address.
# The keys from `new` to `last` are those that only `else takes blanks and new labels` lets in.
_FIELDS = "kind address stride mask low high blank steps start new last"
FEED = np.dtype([(name, np.int64) for name in _FIELDS.split()])
# A row goes to `child + 1` if the key that starts at `start` is above `threshold`, else to `child`.
STEP = np.dtype([("threshold", np.int64), ("start", np.uint32), ("child", np.uint32)])
# A band also needs it to be at most `width` above. A label set also needs its flag, counted from
# `flags`; `mask` keeps that count in range for the rows outside, and at 0 for a plain band.
BAND = np.dtype([("width", np.uint64), ("flags", np.uint32), ("mask", np.uint32)])

_Spread = tuple[int, int, bool]  # the least and greatest key present, and whether any is missing

_off_grid = kernel(forceinline=True)(off_grid)
_inline = kernel(_nrt=False, forceinline=True)
unsigned = np.uint64  # an unsigned index spares numba its test for a negative one


@_inline
def _key(bits: Any, mask: int) -> Any:
    """For a float's bits, less its sign by `mask`; with no mask, for an integer."""
    value = np.int64(bits)
    if mask == 0:
        return min(max(value, LEAST), GREATEST)
    return -(value & mask) if value < 0 else value


@_inline
def _convert(source: Any, stride: int, keys: Array, mask: int, low: int, high: int) -> _Spread:
    """Fill `keys`. What falls outside `low` to `high` is a blank: a NaN, or a negative code."""
    least, greatest = MISSING, LEAST
    if stride == 1:  # on its own, so that it compiles to vector instructions
        for at in range(len(keys)):
            keys[at] = key = _key(source[at], mask)
            least, greatest = min(least, key), max(greatest, key)
    else:
        for at in range(len(keys)):
            keys[at] = key = _key(source[at * stride], mask)
            least, greatest = min(least, key), max(greatest, key)
    if low <= least and greatest <= high:
        return least, greatest, False
    least, greatest = MISSING, LEAST
    for at in range(len(keys)):
        present = (low <= keys[at]) & (keys[at] <= high)
        keys[at] = key = keys[at] if present else MISSING
        least, greatest = min(least, key), max(greatest, key if present else LEAST)
    return least, greatest, True


@kernel(_nrt=False)
def _load(kind: int, address: int, first: int, stride: int, keys: Array) -> _Spread:
    start = first * stride
    if kind == FLOAT64:
        source = pointer(address, np.int64, start)
        return _convert(source, stride, keys, 2**63 - 1, -_INFINITY64, _INFINITY64)
    if kind == FLOAT32:
        singles = pointer(address, np.int32, start)
        return _convert(singles, stride, keys, 2**31 - 1, -_INFINITY32, _INFINITY32)
    if kind == INT64:
        return _convert(pointer(address, np.int64, start), stride, keys, 0, LEAST, GREATEST)
    if kind == INT32:
        return _convert(pointer(address, np.int32, start), stride, keys, 0, 0, GREATEST)
    return _convert(pointer(address, np.int8, start), stride, keys, 0, 0, GREATEST)


@_inline
def _check_range(feed: Any, keys: Array, pitch: int, doubted: Array) -> None:
    low, high, blank = feed["low"], feed["high"], feed["blank"]
    for row in range(len(doubted)):
        key = keys[unsigned(row * pitch)]
        doubted[row] |= ((key < low) | (key > high)) & (key != blank)


@_inline
def _check_grid(values: Any, stride: int, steps: float, single: bool, doubted: Array) -> None:
    if stride == 1:
        for row in range(len(doubted)):
            doubted[row] |= _off_grid(np.float64(values[row]), steps, single)
    else:
        for row in range(len(doubted)):
            doubted[row] |= _off_grid(np.float64(values[row * stride]), steps, single)


@kernel(_nrt=False)
def _prepare(
    feeds: Array,
    base: int,
    pitch: int,
    first: int,
    keys: Array,
    doubted: Array,
    count: int,
    safe: _Spread,
) -> bool:
    """Make the keys of a block of rows, and mark the rows with a value outside its type.

    Return whether any value may be missing.
    """
    doubted, least, greatest, blank, blanks = doubted[:count], 0, 0, False, False
    if pitch > 1:  # whole rows of a matrix, in one sweep
        least, greatest, blank = _load(
            feeds[0]["kind"], base, first * pitch, 1, keys[: count * pitch]
        )
        if least >= safe[0] and greatest <= safe[1] and blank <= safe[2]:
            return blank
    for feed in feeds:
        kind, address, stride = feed["kind"], base + feed["address"], feed["stride"]
        own = keys[feed["start"] :]
        if pitch == 1:
            least, greatest, blank = _load(kind, address, first, stride, own[:count])
        if feed["mask"]:
            mask, blank = pointer(feed["mask"], np.uint8, first), True
            for row in range(count):
                own[row] = MISSING if mask[row] else own[row]
        blanks |= blank
        if least < feed["low"] or greatest > feed["high"] or (blank and feed["blank"] != MISSING):
            if pitch == 1:
                _check_range(feed, own, 1, doubted)
            else:
                _check_range(feed, own, pitch, doubted)
        if feed["steps"]:
            start, steps = first * stride, np.float64(feed["steps"])
            if kind == FLOAT64:
                _check_grid(pointer(address, np.float64, start), stride, steps, False, doubted)
            else:
                _check_grid(pointer(address, np.float32, start), stride, steps, True, doubted)
    return blanks


@_inline
def _safe_spread(feeds: Array) -> _Spread:
    """The keys that every input accepts with no further check."""
    low, high, blank = LEAST, GREATEST, True
    for feed in feeds:
        low, high = max(low, MISSING if feed["steps"] else feed["low"]), min(high, feed["high"])
        blank &= feed["blank"] == MISSING
    return low, high, blank


@_inline
def _descend(
    steps: Array,
    bands: Array,
    flags: Array,
    keys: Array,
    rows: Array,
    at: Array,
    count: int,
    ahead: Any,
    pace: int,
) -> None:
    """Move each row down one level. `rows` are their offsets among the keys.

    Meanwhile, fetch the memory from `ahead` on, `pace` bytes for each row.
    """
    if len(bands) == 0:
        for each in range(count):
            prefetch(ahead + each * pace)
            step = steps[at[each]]
            key = keys[unsigned(step["start"] + rows[each])]
            at[each] = step["child"] + (key > step["threshold"])
        return
    for each in range(count):
        prefetch(ahead + each * pace)
        step, band = steps[at[each]], bands[at[each]]
        key = keys[unsigned(step["start"] + rows[each])]
        above = unsigned(key) - unsigned(step["threshold"]) - unsigned(1)
        inside = np.uint8(above < band["width"])
        if len(flags) > 1:
            inside &= flags[band["flags"] + (above & band["mask"])]
        at[each] = step["child"] + inside


@_inline
def _finish(
    steps: Array,
    bands: Array,
    flags: Array,
    keys: Array,
    leaves: Array,
    rows: Array,
    at: Array,
    order: Array,
    ends: Array,
    count: int,
) -> None:
    """Take the slower rows on to their `ends`, shedding the others as they arrive."""
    depth = 0
    while count:
        kept = 0
        for each in range(count):
            node, row, slot = at[each], order[each], unsigned(kept)
            ends[row] = leaf = leaves[node]
            rows[slot], at[slot], order[slot] = rows[each], node, row
            kept += leaf == UNDER_WAY
        count, levels = kept, 2 + depth // 4
        for _ in range(levels):
            _descend(steps, bands, flags, keys, rows, at, count, np.int64(keys.ctypes.data), 0)
        depth += levels


@_inline
def _upcoming(
    feeds: Array, base: int, pitch: int, first: int, count: int, level: int, levels: int
) -> tuple[int, int]:
    """What of the next block to fetch during one level: an address, and the bytes for each row."""
    if pitch > 1:
        row = pitch * _SIZES[feeds[0]["kind"]]
        pace = min(-(-row // levels), _LINE)
        return base + first * row + level * count * pace, pace
    if len(feeds) == 0:
        return 0, 0
    # One column keeps pace with the walk; any more that fall to this level are asked for at once.
    for number in range(level + levels, len(feeds), levels):
        pace = feeds[number]["stride"] * _SIZES[feeds[number]["kind"]]
        for row in range(first, first + count, _LINE // 8 if pace <= 8 else 1):
            prefetch(base + feeds[number]["address"] + row * pace)
    feed = feeds[min(level, len(feeds) - 1)]
    pace = feed["stride"] * _SIZES[feed["kind"]]
    return base + feed["address"] + first * pace, pace


@_inline
def _count_fallen(
    feeds: Array,
    keys: Array,
    pitch: int,
    blanks: bool,
    passed: Array,
    ends: Array,
    strange: Array,
    fell: Array,
    fallen: Array,
) -> None:
    """Add to `fallen`: its first entry counts rows, and the others have a bit for each feed."""
    for word in range(passed.shape[1]):
        is_clear = True
        for number in range(64 * word, min(64 * word + 64, len(feeds))):
            feed, bit = feeds[number], unsigned(1) << unsigned(number % 64)
            new, last, own = feed["new"], feed["last"], keys[feed["start"] :]
            if new <= last and (blanks or new < MISSING):
                if is_clear:
                    strange[:], is_clear = 0, False
                for row in range(len(fell)):
                    key = own[row] if pitch == 1 else own[unsigned(row * pitch)]
                    strange[row] |= bit if (key >= new) & (key <= last) else unsigned(0)
        seen = unsigned(0)
        for row in range(0 if is_clear else len(fell)):
            found = strange[row] & passed[ends[row], word]
            seen |= found
            fell[row] |= found > 0
        fallen[word + 1] |= seen
    count = 0
    for row in range(len(fell)):
        count += fell[row]
        fell[row] = False
    fallen[0] += unsigned(count)


@kernel
def walk(
    feeds: Array,
    steps: Array,
    bands_if_blanks: Array,
    bands_if_none: Array,
    flags: Array,
    leaves: Array,
    answers: Array,
    out: Array,
    base: int,
    pitch: int,
    block: int,
    passed: Array,
    fallen: Array,
    start: int,
    stop: int,
) -> int:
    """Give rows `start` to `stop` of `out` their leaf's row of `answers`, and count the doubtful.

    Those get the last row of `answers`. Keys of neighbouring rows lie `pitch` apart. Unless
    `fallen` is empty, the rows that fell to `else` are counted in it.
    """
    keys = np.empty(block * max(pitch, len(feeds)) + 8, np.int64)
    keys = keys[-np.int64(keys.ctypes.data) % _LINE // 8 :]
    rows, order = np.arange(block).astype(np.uint32), np.empty(block, np.uint32)
    rows *= np.uint32(pitch)
    at, ends, offsets = np.empty_like(rows), np.empty_like(rows), np.empty_like(rows)
    doubted = np.empty(block, np.bool_)
    counted = block if len(fallen) else 0
    strange, fell = np.empty(counted, np.uint64), np.zeros(counted, np.bool_)
    nowhere, doubts, usual = np.uint32(len(answers) - 1), 0, 1
    safe = _safe_spread(feeds)
    for first in range(start, stop, block):
        count, moving = min(block, stop - first), 0
        for row in range(count):
            doubted[row], at[row] = False, 0
        blanks = _prepare(feeds, base, pitch, first, keys, doubted, count, safe)
        bands = bands_if_blanks if blanks else bands_if_none
        for level in range(usual):
            ahead, pace = _upcoming(feeds, base, pitch, first + count, count, level, usual)
            _descend(steps, bands, flags, keys, rows, at, count, ahead, pace)
        for row in range(count):
            ends[row] = leaf = leaves[at[row]]
            moving += leaf == UNDER_WAY
        # Learn the depth at which rows begin to arrive, and now and then try one level fewer.
        usual += (
            1 + usual // 8 if 3 * moving > 2 * count else -(usual > 1 and first // block % 32 == 0)
        )
        if moving:
            for row in range(count):
                offsets[row], order[row] = rows[row], row
            _finish(steps, bands, flags, keys, leaves, offsets, at, order, ends, count)
        for row in range(count):
            ends[row] = leaf = nowhere if doubted[row] else ends[row]
            doubts += leaf == nowhere
        if counted:
            _count_fallen(feeds, keys, pitch, blanks, passed, ends, strange, fell[:count], fallen)
        for column in range(out.shape[1]):
            for row in range(count):
                out[unsigned(first + row), column] = answers[ends[row], column]
    return doubts
