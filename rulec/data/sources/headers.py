"""Finding columns by name, and the header among a file's first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadOptions
from rulec.support.errors import DataError
from rulec.support.prose import closest, counted, listed

HEAD_ROWS = 1000  # the rows that show a file's layout and conventions
_NO_NAME = re.compile(r"|__index_level_\d+__")  # the second is how pandas saves an index to Parquet
Row = tuple[int, list[str]]  # a line or sheet row, counted from 1, and its cells


class Header:
    """Column names as written. They may be padded, repeated or empty."""

    def __init__(self, written: Sequence[str], source: str | None, options: ReadOptions) -> None:
        self.written = written
        self.source = source
        self._duplicates = options.duplicates
        self._exact: dict[str, list[int]] = {}
        for position, name in enumerate(written):
            self._exact.setdefault(name, []).append(position)

    @cached_property
    def names(self) -> list[str]:
        """Each name once. A column without one, such as a saved index, is not data."""
        names = (name.strip() if self.source else name for name in self.written)
        return list(dict.fromkeys(name for name in names if not _NO_NAME.fullmatch(name)))

    @cached_property
    def _similar(self) -> dict[str, list[int]]:
        similar: dict[str, list[int]] = {}
        for position, name in enumerate(self.written):
            similar.setdefault(fold(name), []).append(position)
        return similar

    def find(self, name: str) -> int | None:
        """The column with this name or else, if only one does, with it in other case or padding."""
        found = self._exact.get(name, [])
        if not found or self.source:
            similar = self._similar.get(fold(name), [])
            found = [at for at in similar if self.written[at].strip() == name.strip()] or similar
        if len(found) > 1 and self._duplicates is None:
            raise DataError(
                f"{self.source or 'the data'} has {len(found)} columns named {name} (columns "
                f"{listed([at + 1 for at in found])}); rename them, or choose one with "
                "--duplicates first or --duplicates last"
            )
        return found[-1 if self._duplicates == "last" else 0] if found else None

    def rejoined(self, items: Sequence[str]) -> list[str]:
        """Listed names, with any that was split at its own commas whole again.

        A shell drops the quotes of `--exclude "income, gross"`. Columns of their own go first.
        """
        parted = {tuple(map(fold, name.split(","))): name for name in self.names if "," in name}
        lengths, names, at = sorted(set(map(len, parted)), reverse=True), [], 0
        while at < len(items):
            runs = (tuple(map(fold, items[at : at + length])) for length in lengths)
            whole = (run for run in runs if run in parted and set(run) - self._similar.keys())
            run = next(whole, ())
            names.append(parted[run] if run else items[at])
            at += len(run) or 1
        return names

    def require(self, needed: Collection[str]) -> None:
        found = {name: self.find(name) for name in needed}
        if None not in found.values() and len(set(found.values())) == len(found):
            return
        # Of the inputs x and X, a single column x serves only the first.
        uses = Counter(found.values())
        absent = [
            name
            for name, at in found.items()
            if at is None or (uses[at] > 1 and self.written[at].strip() != name)
        ]
        if not absent:
            return
        spare = [name for at, name in enumerate(self.written) if name and at not in uses]
        guess = closest(absent[0], spare) if len(absent) == 1 else None
        present = listed([shortened(name) for name in self.names], 12) or "none"
        hint = f"did you mean {guess}?" if guess else f"it has {present}"
        if self.source and len(self.written) == 1 < len(found):
            hint += "; if that is several names, say what parts them with --separator"
        what = "column" if len(absent) == 1 else "columns"
        raise DataError(f"{self.source or 'the data'} has no {what} {listed(absent)}; {hint}")


def with_added(names: Iterable[str], added: Iterable[str]) -> list[str]:
    """The names of a table's columns and then of new ones, which get `_predicted` if taken."""
    every = list(names)
    taken = set(map(fold, every))
    for name in added:
        while fold(name) in taken:
            name += "_predicted"
        every.append(name)
        taken.add(fold(name))
    return every


def shortened(text: str) -> str:
    """A cell's text, cut to suit a message."""
    return text if len(text) <= 60 else text[:57] + "..."


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def names_held(cells: Sequence[str], needed: Collection[str]) -> int:
    folded = set(map(fold, cells))
    return sum(fold(name) in folded for name in needed)


def find_header(
    rows: Sequence[Row], needed: Collection[str], source: str, options: ReadOptions
) -> int:
    """Which row is the header: the first that holds the needed names.

    A title may hold them too, so a row as wide as the table goes before one that is not.
    """
    if options.header_row is not None:
        for index, (line, cells) in enumerate(rows):
            if line == options.header_row and extent(cells):
                return index
        raise DataError(
            f"{source} has no header in row {options.header_row}; it must be a row with text "
            f"among the first {counted(len(rows), 'row')}"
        )
    extents = {index: width for index, (_, cells) in enumerate(rows) if (width := extent(cells))}
    if not extents:
        raise DataError(f"{source} is empty")
    usual = max(Counter(extents.values()).items(), key=lambda item: item[::-1])[0]
    best, best_rank = 0, (-1, False)
    for index, width in extents.items():
        rank = (names_held(rows[index][1], needed), width >= usual)
        if rank > best_rank:
            best, best_rank = index, rank
        if rank == (len(needed), True):
            break
    return best
