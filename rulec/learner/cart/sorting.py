"""Sorting each input once, for the whole tree and for every fold.

numpy sorts plain integers six times as fast as it argsorts. So each value becomes an integer key
in the same order, the key's leading bits are packed with the row's position, and that is sorted.
Values that differ only in the bits left out are then put right by comparing their full keys.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.convert.columns import Column
from rulec.learner.cart.groups import rows_by_group
from rulec.learner.cart.response import Response
from rulec.learner.cart.tallies import rank_few
from rulec.learner.work import (
    BARE,
    BLANK,
    MOST_TALLIED,
    POSITION,
    Codes,
    Entries,
    Flags,
    Floats,
    Ints,
    as_int64,
)
from rulec.spec.types import Kind
from rulec.support.compiling import kernel
from rulec.support.threads import Item, Result, parallel_map, stretches

_LARGEST = 2**63 - 1
_BLANK_BIT = 1 << 62
_NO_BLANKS = np.empty(0, np.bool_)
_NO_FENCES = np.array([[-np.inf, np.inf]])
_CELLS_WORTH_A_THREAD = 40_000


class Sample(NamedTuple):
    """Rows to grow on. Growing moves them about, so a sample serves once: grow on a copy."""

    columns: Sequence[Column]
    entries: Entries  # these four are as in `Work`
    codes: Codes
    last_code: Ints
    tallied_before: Ints
    rows: Ints  # by position: the row of the table
    bounds: Ints  # root i owns the positions bounds[i]..bounds[i + 1]
    fences: Floats  # by root: the floor and the ceiling of the values beneath it

    @property
    def cells(self) -> int:
        return len(self.rows) * len(self.columns)

    def only(self, wanted: Flags) -> Sample:
        """A copy with the rows at the wanted positions, still sorted."""
        before = np.concatenate([[0], np.cumsum(wanted)]).astype(np.int32)
        moved = np.where(wanted, before[:-1], np.int32(-1))
        entries = np.empty((len(self.entries), before[-1]), np.int64)
        _filter(self.entries, moved, entries)
        return self._replace(entries=entries, rows=self.rows[wanted], bounds=before[self.bounds])

    def within(self, roots: NDArray[np.integer], count: int) -> Sample:
        """A copy with `count` roots. `roots` has each row of the table's, or -1 to leave it out.

        The sample itself must have one root.
        """
        root_at = roots[self.rows]
        if (root_at < 0).any():
            return self.only(root_at >= 0).within(roots, count)
        positions = np.arange(len(self.rows), dtype=np.int32)
        order, bounds = rows_by_group(positions, root_at, count)
        moved, root_at = np.empty_like(positions), root_at.astype(np.min_scalar_type(count))
        moved[order] = positions
        entries = np.empty_like(self.entries)
        for old, new in zip(self.entries, entries, strict=True):
            old = old[np.argsort(root_at[old & POSITION], kind="stable")]
            new[:] = old & ~POSITION | moved[old & POSITION]
        fences = np.tile(_NO_FENCES, (count, 1))
        return self._replace(entries=entries, rows=self.rows[order], bounds=bounds, fences=fences)


def sort_inputs(columns: Sequence[Column], response: Response, may_tally: bool) -> Sample:
    """The response's rows, beneath one root."""
    rows, count = response.rows, len(response.rows)
    if response.loss.wants_sorted_target:
        rows = rows[np.argsort(response.y[rows], kind="stable")]
    in_order = bool(np.array_equal(rows, np.arange(count)))
    taken = slice(count) if in_order else rows

    def sort_one(number: int) -> None:
        column, packed = to_sort[number], entries[number]
        blank = column.blanks()[taken].copy() if column.type.missing else _NO_BLANKS
        _sort_column(*_keys(column, taken), blank, packed)

    few = [
        number for number, column in enumerate(columns) if may_tally and _seems_few(column, rows)
    ]
    found = map_columns(lambda number: rank_few(*_keys(columns[number], taken)), few, count)
    ranked = {number: each for number, each in zip(few, found, strict=True) if each is not None}
    to_sort = [column for number, column in enumerate(columns) if number not in ranked]
    tallied_before = np.searchsorted(list(ranked), range(len(columns) + 1)).astype(np.int32)
    last_code = np.array([each.max() for each in ranked.values()], np.int32)
    codes = np.empty((len(columns[0]), len(ranked)), np.uint8)
    for number, each in enumerate(ranked.values()):
        codes[taken, number] = each
    entries = np.empty((len(to_sort), count), np.int64)
    map_columns(sort_one, range(len(to_sort)), count)
    bounds = np.array([0, count], np.int32)
    return Sample(
        columns, entries, codes, last_code, tallied_before, rows.copy(), bounds, _NO_FENCES
    )


def _seems_few(column: Column, rows: Ints) -> bool:
    """Whether the input may be tallied, to judge by its first rows."""
    if column.type.missing or column.type.kind is Kind.LABELS:
        return False
    return len(set(column.values[rows[: 2 * MOST_TALLIED]].tolist())) <= MOST_TALLIED


def map_columns(job: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`parallel_map`, unless the columns are too short for that to pay."""
    parts = stretches(len(items), _CELLS_WORTH_A_THREAD // (rows + 1) + 1)
    done = parallel_map(lambda part: [job(item) for item in items[slice(*part)]], parts)
    return [result for results in done for result in results]


def _keys(column: Column, taken: slice | Ints) -> tuple[Entries, bool]:
    """A copy of the values as integers, and whether those are the bits of floats."""
    is_float = column.values.dtype.kind == "f"
    values = column.values[taken].astype(np.float64 if is_float else np.int64)
    return values.view(np.int64), is_float


def _sort_column(keys: Entries, is_float: bool, blank: Flags, packed: Entries) -> None:
    position_bits = len(keys).bit_length()
    exact = _pack(keys, is_float, blank, position_bits, packed)
    packed.sort()
    if not exact and not _settle(keys, position_bits, packed):
        # Many values crowd together, far from some others. The keys alone must order them.
        packed[:] = np.lexsort((keys, blank) if len(blank) else (keys,))
        packed[len(packed) - np.count_nonzero(blank) :] |= _BLANK_BIT
    _rank(keys, exact, position_bits, packed)


@kernel(**BARE)
def _pack(keys: Entries, is_float: bool, blank: Flags, position_bits: int, packed: Entries) -> bool:
    """Returns whether the keys lost nothing."""
    if is_float:
        # A float's bits are a sign and a magnitude. This also makes -0.0 equal to 0.0.
        for position in range(len(keys)):
            bits = keys[position]
            keys[position] = -(bits & _LARGEST) if bits < 0 else bits
    low, high, used = as_int64(_LARGEST), as_int64(-_LARGEST - 1), as_int64(0)
    for position in range(len(keys)):
        if len(blank) == 0 or not blank[position]:
            low, high = min(low, keys[position]), max(high, keys[position])
            used |= keys[position]
    shift = 0
    while np.uint64((high >> shift) - (low >> shift)) >> np.uint64(62 - position_bits):
        shift += 1
    for position in range(len(keys)):
        packed[position] = ((keys[position] >> shift) - (low >> shift)) << position_bits | position
    for position in range(len(blank)):
        packed[position] = _BLANK_BIT | position if blank[position] else packed[position]
    return used & ((1 << shift) - 1) == 0


@kernel(**BARE)
def _settle(keys: Entries, position_bits: int, packed: Entries) -> bool:
    """An insertion sort among equal leading bits. It gives up before it becomes quadratic."""
    mask, moves_left = (1 << position_bits) - 1 & POSITION, 4 * len(packed)
    for place in range(1, len(packed)):
        entry = packed[place]
        while (
            place > 0
            and (entry ^ packed[place - 1]) <= mask
            and entry < _BLANK_BIT
            and keys[packed[place - 1] & mask] > keys[entry & mask]
        ):
            packed[place], packed[place - 1] = packed[place - 1], entry
            place -= 1
            moves_left -= 1
        if moves_left < 0:
            return False
    return True


@kernel(**BARE)
def _rank(keys: Entries, exact: bool, position_bits: int, packed: Entries) -> None:
    mask, rank, previous = (1 << position_bits) - 1 & POSITION, 0, packed[0]
    for place in range(len(packed)):
        entry = packed[place]
        differs = (entry ^ previous) > mask
        if not exact and not differs:
            differs = keys[entry & mask] != keys[previous & mask]
        rank += differs
        packed[place] = (BLANK if entry >= _BLANK_BIT else rank) << 32 | entry & mask
        previous = entry


@kernel(**BARE)
def _filter(entries: Entries, moved: Ints, kept: Entries) -> None:
    for column in range(len(entries)):
        source, target = entries[column], kept[column]
        place = size = 0
        while size < len(target):
            entry = source[place & POSITION]
            position = moved[entry & POSITION]
            target[size & POSITION] = entry & ~POSITION | position
            size += position >= 0
            place += 1
