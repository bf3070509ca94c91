"""What one cell means: numbers, dates, booleans and blanks, as people write them.

Each `read_*` takes a cell of any Python type. It returns the value, None for a blank, or an
Unreadable. Two spellings have a second reading, `1,234` and `03/04/2025`. Conventions settles
those from the column as a whole, never from the batch in hand, so that a streamed file reads the
same wherever its batches end.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from rulec.data.options import ReadOptions

EPOCH = date(1970, 1, 1).toordinal()
# What R, pandas, databases and Excel write for a blank. `None` and `?` are often real labels.
BLANK_LABELS = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
_BLANK_VALUES = frozenset(
    ["", ".", "?", "-", "--", "n.a.", "none", "nat", "\\n", *map(str.casefold, BLANK_LABELS)]
)
TRUTHS = {"false": 0, "true": 1}
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], 0),
}
_TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----")


class Unreadable(NamedTuple):
    why: str  # completes "the cell ..."


class AmbiguousCell(Exception):
    """A cell with two readings that nothing settles. The reader adds its place."""


def fold(text: str) -> str:
    """Text without what people do not mean to differ by: case, padding, typography."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def fold_value(text: str) -> str:
    """A number or date folded, or nothing if that would make a digit of a power or footnote."""
    raised = not text.isascii() and any(each.isnumeric() > each.isdecimal() for each in text)
    return "" if raised else fold(text)


def cell_text(cell: object) -> str:
    """A cell as a CSV file would hold it; a blank is empty."""
    if isinstance(cell, str):
        return str.__str__(cell)
    sort = type(cell).__name__  # by name, since the Python export has this and no libraries
    if sort in ("NoneType", "NAType", "NaTType", "MaskedConstant"):
        return ""
    if sort in ("bool", "bool_"):
        return "true" if cell else "false"
    if isinstance(cell, float) or sort in ("float16", "float32", "longdouble"):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, datetime) or sort in ("datetime64", "timedelta64"):
        text = str(cell).replace("NaT", "")
        return re.sub(r"[ T]00(:00)*(\.0+)?(Z|[+-][\d:]+)?$", "", text)
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def spells_blank(text: str) -> bool:
    """Whether a cell of a column of numbers, dates or booleans says that it has no value."""
    return fold(text) in _BLANK_VALUES


def _number_pattern(point: str, comma: str) -> re.Pattern[str]:
    # Thousands come in threes, or in India's twos before the last three.
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{comma} ']\d{{3}})+|(?:{comma}\d\d)+{comma}\d{{3}})"
    digits = rf"(?:(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+)"
    return re.compile(rf"[+-]?(?:{digits}(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)


NUMBER = {".": _number_pattern(r"\.", ","), ",": _number_pattern(",", r"\.")}
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
OTHER_MARK = {".": ",", ",": "."}


def _number_readings(text: str) -> dict[str, str]:
    """The text as a plain number, under each decimal mark that fits it."""
    text = fold_value(text)
    return {
        mark: re.sub(f"[{other} ']", "", text).replace(",", ".")
        for mark, other in OTHER_MARK.items()
        if NUMBER[mark].fullmatch(text)
    }


def mark_shown(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can be read with only one."""
    for text in texts:
        if ("." in text or "," in text) and len(readings := _number_readings(text)) == 1:
            return next(iter(readings))
    return None


_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_TIME = r"(?:[t ,]+(?P<time>\d\d?:\d\d[\d:.]*(?: ?[ap]m)?) ?(?:z|utc|[+-]\d\d:?(?:\d\d)?)?)?"
_DATES = [
    re.compile(pattern + _TIME, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/. ](?P<month>\d\d?|[a-z]+)[-/. ](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]+)[-/., ]*(?P<year>\d{4})",
        r"(?P<month>[a-z]+)[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+(?P<year>\d{4})",
        r"(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{4})",
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?[.,]* ")
_SHORT_YEAR = re.compile(r"\d\d?([-/. ])(?:\d\d?|[a-z]{3,9})\1\d\d")
_MIDNIGHT = re.compile(r"[0:.]+|12[0:.]+ ?am")


@lru_cache(2**16)  # every batch of a long file holds much the same days
def _date_readings(text: str) -> tuple[dict[str, int], bool]:
    """The text as days since 1970 under each order that fits, and whether it has a time."""
    text = _WEEKDAY.sub("", fold_value(text))
    parts = next((found.groupdict() for each in _DATES if (found := each.fullmatch(text))), None)
    if parts is None:
        return {}, False
    readings = {}
    for order, day, month in (("dmy", "first", "second"), ("mdy", "second", "first")):
        day, month = parts.get(day) or parts["day"], parts.get(month) or parts["month"]
        try:
            read = date(int(parts["year"]), _MONTH_NUMBERS.get(month) or int(month), int(day))
        except ValueError:
            continue
        readings[order] = read.toordinal() - EPOCH
    return readings, bool(parts["time"]) and not _MIDNIGHT.fullmatch(parts["time"])


def looks_like_date(text: str) -> bool:
    readings, timed = _date_readings(text)
    return bool(readings) and not timed


def looks_like_refused_date(text: str) -> bool:
    """Whether it is a date but for a time of day or a two-digit year."""
    return _date_readings(text)[1] or bool(_SHORT_YEAR.fullmatch(fold(text)))


def looks_like_number(text: str) -> bool:
    """Whether it is a number in some spelling, even one that is refused, such as `$5` or `5%`."""
    return bool(_number_readings(fold(text).strip("$€£¥%()- ")))


@dataclass
class Conventions:
    """How one column spells its values."""

    options: ReadOptions
    head: Callable[[], Sequence[str]]  # the column's first cells
    whole: Callable[[], Iterable[str]]  # all its cells, in every batch
    usual_mark: Callable[[], str | None]  # what the rest of the file suggests, if anything

    @cached_property
    def early_mark(self) -> str | None:
        """The decimal mark, if the file's first rows settle it."""
        return self.options.decimal or mark_shown(self.head()) or self.usual_mark()

    @property
    def mark(self) -> str | None:
        """None if nothing shows it. This may read the whole file, so ask only if it matters."""
        return self.early_mark or self._mark_shown

    @property
    def groups_thousands(self) -> bool:
        """Whether the other mark may stand between thousands, which only this column can prove."""
        return self._mark_shown == self.mark

    @cached_property
    def _mark_shown(self) -> str | None:
        return self.options.decimal or mark_shown(self.whole())

    @cached_property
    def _date_order(self) -> str | None:
        fitting = (_date_readings(text)[0] for text in set(self.whole()))
        shown = {order for readings in fitting if len(readings) == 1 for order in readings}
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def _is_indicator(self) -> bool:
        """Whether it is true and false for 1 and 0, as in a saved one-hot column."""
        return all(fold(text) in TRUTHS or self.is_blank(text) for text in self.head())

    def is_blank(self, text: str) -> bool:
        return spells_blank(text) or text.strip() in (self.options.missing or ())

    def read_number(self, cell: object) -> int | float | Unreadable | None:
        text = cell_text(cell)
        if _PLAIN.fullmatch(text) and ("." not in text or self.mark == "."):
            return exact_number(text)  # by far the commonest, so first
        if self.is_blank(text):
            return None
        if isinstance(cell, np.timedelta64):  # to numpy, an integer in some unit or other
            return Unreadable("is a duration; give it as a number, such as of days")
        if isinstance(cell, (Integral, np.bool_)):
            return exact_number(str(int(cell)))
        readings = _number_readings(text)
        if not readings:
            indicator = TRUTHS.get(fold(text))
            if indicator is not None and self._is_indicator:
                return indicator
            return Unreadable("is not a number")
        if isinstance(cell, (Real, Decimal)) or readings.get(".") == readings.get(","):
            return exact_number(readings["."])
        if len(readings) == 2 and not (self.mark and (self.mark in text or self.groups_thousands)):
            raise AmbiguousCell(
                f"could be {readings['.']} or {readings[',']}; "
                "say which with --decimal . or --decimal ,"
            )
        if self.mark not in readings:
            return Unreadable(f"is not a number with {self.mark!r} as decimal mark (see --decimal)")
        return exact_number(readings[self.mark])

    def read_date(self, cell: object, drops_time: bool = False) -> int | Unreadable | None:
        text = cell_text(cell)
        if self.is_blank(text):
            return None
        readings, timed = _date_readings(text)
        if not readings and _SHORT_YEAR.fullmatch(fold(text)):
            return Unreadable("has a two-digit year; write all four")
        if not readings:
            return Unreadable("is not a date such as 2025-12-31")
        if timed and not drops_time:
            return Unreadable("has a time of day, and a date has none")
        if readings.get("dmy") == readings.get("mdy"):
            return readings["dmy"]
        order = self.options.date_order or (
            self._date_order if len(readings) == 2 else next(iter(readings))
        )
        if order is None:
            first, second = (date.fromordinal(days + EPOCH) for days in readings.values())
            raise AmbiguousCell(
                f"could be {first} or {second}; say which with --date-order dmy or --date-order mdy"
            )
        return readings.get(order, Unreadable(f"is not a date in the order {order}"))

    def read_boolean(self, cell: object) -> int | Unreadable | None:
        text = cell_text(cell)
        if self.is_blank(text):
            return None
        return BOOLEANS.get(fold_value(text), Unreadable("is not true or false"))


def exact_number(plain: str) -> int | float:
    """A whole number that fits 64 bits as an int, however it is spelled; else the nearest float."""
    nearest = float(plain)
    if not nearest.is_integer() or abs(nearest) > 2**63:
        return nearest
    whole = int(Decimal(plain)) if abs(nearest) >= 2**53 else int(nearest)
    return whole if -(2**63) <= whole < 2**63 else nearest
