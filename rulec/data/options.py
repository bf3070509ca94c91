"""The options that settle what a data file leaves ambiguous."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from rulec.support.errors import OptionError
from rulec.support.prose import closest, listed


class ReadKeywords(TypedDict, total=False):
    """ReadOptions as the keyword arguments of a function that takes data."""

    sheet: str | int | None
    separator: str | None
    quotes: Literal["enclose", "text"] | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    missing: str | Sequence[str] | None
    labels: Literal["exact", "loose"] | None
    header_row: int | None
    encoding: str | None
    duplicates: Literal["first", "last"] | None
    as_labels: str | Sequence[str] | None


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None means that the file must make the answer plain."""

    sheet: str | int | None = None  # a name, or a position from 1
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] | None = None
    header_row: int | None = None  # the line or sheet row, from 1
    encoding: str | None = None
    duplicates: str | None = None
    as_labels: tuple[str, ...] = ()
    labels: str | None = None  # whether a near miss of a label is that label
    quotes: str | None = None


DEFAULT_OPTIONS = ReadOptions()
_CHOICES = {
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy"),
    "duplicates": ("first", "last"),
    "quotes": ("enclose", "text"),
}
_CHOICES["labels"] = ("exact", "loose")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_ITEM = re.compile(
    r"""\s*(?P<mark>["'])(?P<quoted>(?:(?!(?P=mark)).|(?P=mark){2})*+)(?P=mark)\s*,"""
    r"|(?P<bare>(?:\\,|[^,])*),",
    re.DOTALL,
)


def read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    """Check a function's keyword arguments, all of which must be reading options."""
    if not keywords:
        return DEFAULT_OPTIONS
    for name in keywords:
        if name not in ReadKeywords.__annotations__:
            guess = closest(name, ReadKeywords.__annotations__)
            hint = f"; did you mean {guess}?" if guess else ""
            raise OptionError(f"there is no option {name}{hint}")
    given = {name: _checked(name, value) for name, value in keywords.items() if value is not None}
    return ReadOptions(**given)


def split_list(text: str) -> tuple[str, ...]:
    r"""The items of an option such as `a,"b, c"`. A comma is kept in quotes, or as `\,`."""
    return tuple(
        found["quoted"].replace(found["mark"] * 2, found["mark"])
        if found["mark"]
        else found["bare"].replace("\\,", ",").strip()
        for found in _ITEM.finditer(text + ",")
    )


def _checked(name: str, value: Any) -> Any:
    if name in _CHOICES and value not in _CHOICES[name]:
        choices = listed([repr(choice) for choice in _CHOICES[name]], last="or")
        raise OptionError(f"{name} must be {choices}, not {value!r}")
    if name in ("missing", "as_labels"):
        words = value if isinstance(value, (list, tuple, set)) else split_list(str(value))
        return tuple(str(word).strip() for word in words)
    if name == "separator":
        value = _SEPARATOR_NAMES.get(str(value), str(value))
        if len(value) != 1 or not value.isascii() or value in '"\r\n':
            raise OptionError(f"separator must be one ASCII character or 'tab', not {value!r}")
    if name == "header_row" and not (isinstance(value, int) and value >= 1):
        raise OptionError(f"header_row counts rows from 1; it cannot be {value!r}")
    if name == "encoding":
        try:
            "".encode(value)
        except (LookupError, TypeError):
            raise OptionError(f"there is no text encoding {value!r}") from None
        return codecs.lookup(value).name
    return value
