"""Small pieces of English and plain-text layout that messages share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from unicodedata import category, east_asian_width


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 leaf`, `1,200 leaves`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], most: int = 6, last: str = "and") -> str:
    """`a, b and c`; past `most` items, `a, b and 7 more`."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that this one most likely misspells."""
    folded = {each.casefold(): each for each in known}
    matches = get_close_matches(word.casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def display_width(text: str) -> int:
    """The columns that text takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        0 if category(each) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(each) in "WF")
        for each in text
    )


def _padded(cell: str, width: int, flush_right: bool) -> str:
    spaces = " " * (width - display_width(cell))
    return spaces + cell if flush_right else cell + spaces


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> str:
    """Rows as a table in plain text; the columns in `right` are set flush right."""
    # One very long cell should not push every other row's columns off the screen.
    widths = [min(max(map(display_width, column)), 72) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            _padded(cell, width, column in right)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
