"""Numbering the distinct values of a long column by their bytes, without a Python call for each.

Fixed-width strings, the pointers in an array of objects and its strings once joined are all runs
of bytes in one buffer. Each run is hashed eight bytes at a time into an open-addressed table, and
compared with the first run that took that slot. Runs that differ may still be equal values, as two
objects can be, so a value can get several codes; unequal values never share one.

This is written by hand since it is felt: pandas, polars and Arrow each take longer to number a
column of string objects than all the rest of scoring takes, and five times as long as this does
when rows share their objects, as those of `pandas.read_csv` do.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.support.compiling import job, kernel
from rulec.support.threads import parallel_map, stretches

Array = NDArray[Any]
Numbering = tuple[Array, Array]  # a code for each row, and a row for each code

_SLOT_BITS = 16
_MOST_DISTINCT = 2 ** (_SLOT_BITS - 2)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_PART = 2**17
_JOINED = 2048  # few enough objects to stay in the cache
_SECONDS_A_WORD = 3e-6  # uncompiled
_NO_OFFSETS = np.empty(0, np.int64)


def number_items(items: Array) -> Numbering | None:
    """Number an array's items, or give None if they are too varied for that to pay."""
    items = np.ascontiguousarray(items)
    held = (ctypes.c_uint8 * items.nbytes).from_address(items.ctypes.data)
    octets = np.ctypeslib.as_array(held)
    if len(octets) < 8:
        return None
    codes, words = np.empty(len(items), np.int32), _words(octets)
    parts = stretches(len(items), max(len(items) // 4, _PART))
    with job(len(items) * (2 + items.itemsize // 8) * _SECONDS_A_WORD):
        firsts = parallel_map(
            lambda part: _number_rows(words, _NO_OFFSETS, items.itemsize, *part, codes), parts
        )
    if max(map(len, firsts)) == _MOST_DISTINCT and items.dtype.kind == "O":
        return _number_texts(items, octets.view(np.uintp), codes)
    return _merged(codes, parts, firsts)


def _number_texts(items: Array, addresses: Array, codes: Array) -> Numbering | None:
    """Strings that are each an object of their own, and blanks, which count as empty ones."""
    parts = [(start, min(start + _PART, len(items))) for start in range(0, len(items), _PART)]
    firsts = []
    for start, stop in parts:
        try:
            joined = _joined(items[start:stop], addresses[start:stop])
        except (TypeError, UnicodeError):
            return None
        octets = np.frombuffer(joined.ljust(8, b" "), np.uint8)
        offsets = np.flatnonzero(octets == 0)
        if len(offsets) != stop - start + 1:
            return None
        found = _number_rows(_words(octets), offsets, 0, 0, stop - start, codes[start:stop])
        if len(found) == _MOST_DISTINCT:
            return None
        firsts.append(start + found)
    return _merged(codes, parts, firsts)


def _joined(items: Array, addresses: Array) -> bytes:
    """The strings, with a zero byte before and after each."""
    blank = (addresses == id(None)) | (addresses == id(np.nan))
    pieces = [b""]
    for start in range(0, len(items), _JOINED):
        texts = items[start : start + _JOINED].tolist()
        for row in blank[start : start + _JOINED].nonzero()[0].tolist():
            texts[row] = ""
        pieces.append("\0".join(texts).encode())
    return b"\0".join([*pieces, b""])


def _words(octets: Array) -> Array:
    """The eight bytes from each position on."""
    words = np.ndarray(len(octets) - 7, "<u8", octets, strides=1)
    words.flags.writeable = False
    return words


def _merged(codes: Array, parts: list[tuple[int, int]], firsts: list[Array]) -> Numbering | None:
    """One numbering from those of the parts."""
    taken = 0
    for (start, stop), first in zip(parts, firsts, strict=True):
        if len(first) == _MOST_DISTINCT:
            return None
        codes[start:stop] += taken
        taken += len(first)
    return codes, np.concatenate(firsts)


@kernel(forceinline=True)
def _word(words: Array, at: int, end: int) -> np.uint64:
    """Up to eight bytes from `at`, stopping at `end`, padded with zeros."""
    last = len(words) - 1
    word = words[np.uint64(at)] if at <= last else words[last] >> np.uint64(8 * min(at - last, 7))
    return np.uint64(word & _LOW_BYTES[np.uint64(max(0, min(end - at, 8)))])


@kernel
def _number_rows(
    words: Array, offsets: Array, width: int, first_row: int, stop_row: int, codes: Array
) -> Array:
    slots = np.full(2**_SLOT_BITS, -1, np.int16)
    firsts = np.empty(_MOST_DISTINCT, np.int64)
    starts, lengths = np.empty_like(firsts), np.empty_like(firsts)
    # The first sixteen bytes are most labels whole, and take no loop whose length would vary.
    fronts, backs = np.empty(_MOST_DISTINCT, np.uint64), np.empty(_MOST_DISTINCT, np.uint64)
    count = 0
    for row in range(first_row, stop_row):
        start = row * width if width else offsets[np.uint64(row)]
        end = start + width if width else offsets[np.uint64(row + 1)]
        front, back = _word(words, start, end), _word(words, start + 8, end)
        mixed = (front * _MULTIPLIER + back) * _MULTIPLIER
        for at in range(start + 16, end, 8):
            mixed = (mixed + _word(words, at, end)) * _MULTIPLIER
        slot = mixed >> np.uint64(64 - _SLOT_BITS)
        while slots[slot] >= 0:
            code = np.uint64(slots[slot])
            if fronts[code] == front and backs[code] == back and lengths[code] == end - start:
                shift, same = starts[code] - start, True
                for at in range(start + 16, end, 8):
                    same &= _word(words, at, end) == _word(words, at + shift, end + shift)
                if same:
                    break
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count], starts[count] = count, row, start
            fronts[count], backs[count], lengths[count] = front, back, end - start
            count += 1
            if count == _MOST_DISTINCT:
                break
        codes[np.uint64(row)] = slots[slot]
    return firsts[:count]
