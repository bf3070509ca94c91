"""What only a whole column shows about its ranges: a unit, `50k`, padding, high to low."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from operator import gt

from rulec.data.convert.spelling import looks_like_date
from rulec.formats.read.assembling import excerpt
from rulec.formats.tables.columns import Cell, read_each
from rulec.spec.conditions import Condition, Or, Within, any_of, atoms
from rulec.spec.types import Interval, Type, Value
from rulec.support.errors import FormatError

_POWERS = {"k": 3, "thousand": 3, "lakh": 5, "m": 6, "mm": 6, "mn": 6, "million": 6, "crore": 7}
_POWERS |= {"b": 9, "bn": 9, "billion": 9, "lac": 5, "cr": 7, "mio": 6}
_MULTIPLIER = r"(?i:[kmb]|[bm]n|mm| ?(?:k|thousand|million|billion|lakh|lac|crore|cr|mio)s?)\b"
MULTIPLIED = re.compile(rf"(?<![\d.,])(\d[\d.,]*)({_MULTIPLIER})")
_BAND = re.compile(
    r"[<>≤≥+~]|\d(?: ?[a-z]{1,9})?\s*(?:[-–—]|to|\.\.)\s*[$€£]?\d|^[\[(].*\d"
    r"|^(?:under|over|up to|above|below|less than|more than|at least)\b|\d \w* ?(?:or|and) [a-z]",
    re.I,
)
_NO_UNITS = (
    r"to|or|and|thru|through|plus|[ap]m|xx+|up(?! to)|(?:up|on|down)wards?|over|under|above|below"
    r"|older|younger|more|less|max|(?:ex|in)cl\w*"
)
_UNIT = re.compile(
    rf"(?<=\d)(?!{_MULTIPLIER}|(?i:e[-+]?\d| ?(?:{_NO_UNITS})\b))"
    r" ?(°?[^\W\d¹²³⁰-⁹][\w/]*)"
)
_DASHED = re.compile(r"(\d+) ?[-–—] ?(\d+)")
_MONTH = re.compile(r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)


class Ranges:
    """How one column writes its bands."""

    def __init__(self, cells: Sequence[Cell], name: str, type: Type | None) -> None:
        texts = {cell.text for cell in cells if '"' not in cell.text}
        self._name, self._type = name, type
        self._has_numbers = bool(type and type.is_number) or any(
            _BAND.search(text) and not looks_like_date(text) for text in texts
        )
        units = {unit.removesuffix("s") for text in texts for unit in _UNIT.findall(text)}
        has_unit = self._has_numbers and len(units) == 1 and not any(map(_MONTH.match, units))
        # A word that follows only lone numbers may be what makes bands of them: `18 aufwärts`.
        bands = [text for text in texts if _BAND.search(text)]
        has_unit &= not bands or any(map(_UNIT.search, bands))
        self._unit = units.pop() if has_unit and not any(map(looks_like_date, texts)) else None
        self._words = {_word(found) for text in texts for found in MULTIPLIED.finditer(text)}
        # On its own, 5m is as likely metres or months.
        self._has_money = "k" in self._words or any(re.search("[$€£¥₹]", text) for text in texts)
        self._dashed = [found for text in texts if (found := _DASHED.fullmatch(text))]

    def plain(self, text: str) -> str:
        """A cell without its unit. One that may not be a range at all is refused."""
        if (found := _DASHED.fullmatch(text)) and self._may_be_label(found[1], found[2]):
            raise FormatError(
                f"{excerpt(text)} may be a label or a range; pass --type '{self._name}: category' "
                f"or, with both ends written in full, --type '{self._name}: integer'"
            )
        shared = re.search(
            r"(?<![\d.,])([\d.,]+)\s*(?:[-–—]|to)\s*[$€£]?" + MULTIPLIED.pattern, text
        )
        if shared and shared[1].strip("0.,"):
            raise FormatError(f"the first end of {excerpt(text)} is unclear; write out the numbers")
        text = re.sub(r"(?<=\d)(?= ?(?:[-–—~]|to|\.\.) ?<? ?[\d.,]{1,20} ?%)", "%", text)  # 10-20%
        return _UNIT.sub("", text) if self._unit else text

    def _may_be_label(self, low: str, high: str) -> bool:
        """A season, a month, or a postal code in two parts."""
        if re.fullmatch(r"(?:19|20)\d\d", low) and len(high) == 2:
            return True
        if self._type is not None:
            return False
        is_padded = any(re.match(r"0\d", end) for end in (low, high))
        if (is_padded and len(low) != len(high)) or (len(low), len(high)) == (5, 4):
            return high != "0" and not (low.endswith(("00", "99")) and not is_padded)
        years = (re.fullmatch(r"(?:19|20)\d\d", each[1]) and each for each in self._dashed)
        return all(each and int(each[2]) == int(each[1]) + 1 for each in years)

    def number(self, text: str) -> tuple[str, int]:
        """A word as a number that Spelling reads, and the power of ten that it is short of."""
        if not self._has_numbers or (looks_like_date(text) and not text.isdecimal()):
            return text, 0
        found = MULTIPLIED.search(text)
        if found and (self._has_money or _word(found) not in ("m", "mm", "b")):
            return MULTIPLIED.sub(r"\1", text), power_of(found)
        return re.sub(r"^0+(?=\d+$)", "", text), 0

    def ascending(self, cells: Sequence[Cell], tests: Sequence[Condition]) -> list[Condition]:
        """`100-90` is the band between its ends. Among rising bands it is a slip, or wraps."""
        typed = {
            cell.text: test
            for cell, test in zip(cells, tests, strict=True)
            if not re.search(r"[\[\]()<>≤≥]", cell.text)
        }
        bands = [x for test in typed.values() for x in atoms(test) if isinstance(x, Within)]
        rises = any(_is_above(each.interval.high, each.interval.low) for each in bands)

        def turned(test: Condition, text: str) -> Condition:
            if isinstance(test, Or):
                return any_of(turned(part, text) for part in test.parts)
            if not (isinstance(test, Within) and _is_above(*test.interval[:2])):
                return test
            high, low, high_closed, low_closed = test.interval
            if rises and not (isinstance(high, Decimal) and high <= 0):
                raise FormatError(
                    f"{excerpt(text)} runs from high to low, unlike the other bands; turn it "
                    "round or, if it wraps, write two bands with a comma between"
                )
            return replace(test, interval=Interval(low, high, low_closed, high_closed))

        every = {cell.text: test for cell, test in zip(cells, tests, strict=True)}
        return read_each(
            cells, self._name, lambda x: turned(every[x], x) if x in typed else every[x]
        )

    @property
    def notes(self) -> list[str]:
        powers = [f"{word} is {10 ** _POWERS[word]:,}" for word in sorted(self._words)]
        notes = [f"The unit {self._unit} is dropped from {self._name}."] * bool(self._unit)
        return notes + [f"In {self._name}, {' and '.join(powers)}."] * bool(powers)


def _is_above(first: Value | None, second: Value | None) -> bool:
    return first is not None and second is not None and bool(gt(first, second))


def power_of(multiplied: re.Match[str]) -> int:
    return _POWERS[_word(multiplied)]


def _word(multiplied: re.Match[str]) -> str:
    return multiplied[2].strip().lower().removesuffix("s")
