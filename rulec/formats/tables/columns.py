"""What a column of tests and a column of outcomes share: cells, labels and likely slips."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from rulec.data.convert.spelling import (
    fold,
)
from rulec.formats.read.assembling import (
    at,
    excerpt,
)
from rulec.spec.types import Type
from rulec.support.errors import FormatError

Read = TypeVar("Read")
NOT_APPLICABLE = {"n/a", "na", "n.a.", "#n/a"}
_SLIP = re.compile(r"\d|^#|^-?(?:nan|inf|infinity)$", re.I)


class Cell(NamedTuple):
    place: str  # such as "row 7"
    text: str


def read_each(cells: Sequence[Cell], name: str, read: Callable[[str], Read]) -> list[Read]:
    read, found = cache(read), []
    try:
        for cell in cells:
            found.append(read(cell.text))
    except FormatError:
        with at(f"{cells[len(found)].place}, {name}"):
            raise
    return found


def labeller(type: Type | None) -> Callable[[str], str]:
    """Gives a label its declared spelling or, without a type, the first that was used."""
    known = set(type.labels if type else ())
    spellings = {fold(label): label for label in known}

    def label(text: str) -> str:
        if not text:
            raise FormatError("a value is left out")
        if text in known or (type and not known):
            return text
        if known and fold(text) not in spellings:
            raise FormatError(f"{excerpt(text)} is not one of its labels")
        return spellings.setdefault(fold(text), text)

    return label


def refuse_slips(words: Iterable[Cell], name: str) -> None:
    """Among numbers, `about 5` or `#DIV/0!` is far likelier a mistake than a label."""
    for place, text in words:
        if _SLIP.search(text) and not re.fullmatch(r'[\d, ]+|".*"', text):
            raise FormatError(
                f"{place}, {name}: {excerpt(text)} is not a number, as other cells are; "
                f"if they are all labels, pass --type '{name}: category'"
            )
