"""How one table writes its numbers and dates."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal

from rulec.data.convert.spelling import (
    AmbiguousCell,
    Conventions,
    Unreadable,
    fold,
    looks_like_date,
)
from rulec.data.options import ReadOptions
from rulec.formats.read.assembling import (
    NUMBER,
    exact_float,
    excerpt,
    read_number,
)
from rulec.geometry.scales import EPOCH
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError
from rulec.support.prose import listed

_TRUTHS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}
_AMOUNT = re.compile(r"([-+]?) ?[$€£¥₹]? ?([\d.,' ]*\d(?:e[-+]?\d+)?) ?(%?) ?[$€£¥]?", re.ASCII)
_RAISED = re.compile("[¹²³⁰-⁹]")
_DIGITS = re.compile(r"\d[\d.,]*\d")
_BARE_LIST = re.compile(r"\d+(?:,\d+)+")


class Spelling:
    """How the whole table writes numbers and dates."""

    def __init__(
        self,
        tests: Iterable[str],
        outcomes: Iterable[str],
        options: ReadOptions,
        percent: str | None,
        usual_mark: str | None,
        notes: list[str],
    ) -> None:
        texts = [*(each for each in tests if not _BARE_LIST.fullmatch(each)), *outcomes]
        # What may be a list, such as 1,2 or [1,5), says nothing of the decimal mark.
        evidence = (each for each in texts if not re.match(r'"|[\[(\]][^,;]*,[^,;]*$', each))
        words = [word for text in evidence for word in _DIGITS.findall(text.replace("..", " "))]
        words += ["0.5"] * any("$" in text or "£" in text for text in texts)
        words += [day for text in texts for day in re.findall(r"\d\d?[-/.]\d\d?[-/.]\d{4}", text)]
        self._conventions = Conventions(options, lambda: words, lambda: words, lambda: usual_mark)
        self._percent = percent
        self.notes = notes
        self.closed: list[str] = []  # the inputs that are taken to have no other labels

    @property
    def remarks(self) -> list[str]:
        """All that there is to say about how the table was read."""
        closing = (
            f"The table's labels are taken for all that {listed(self.closed)} can have; if there "
            "may be others, declare a `category` with --type."
        )
        return [*dict.fromkeys(self.notes), *[closing] * bool(self.closed)]

    def listed(self, text: str) -> str:
        """A cell of digits and commas, with a space after those that part a list."""
        if not _BARE_LIST.fullmatch(text) or re.search(r",0\d", text):
            return text
        conventions = self._conventions
        is_grouped = re.fullmatch(r"\d{1,3}(?:,\d{3})+", text)
        if text.count(",") == 1 and conventions.mark == ",":
            return text
        if not is_grouped and (text.count(",") > 1 or conventions.options.decimal):
            return text.replace(",", ", ")
        raise FormatError(
            f"{excerpt(text)} may be one number or a list; put a space after the comma of a list, "
            "drop a thousands separator, or pass --decimal ,"
        )

    def point(self, text: str) -> Decimal | date | None:
        """The number or date that a word is, if any."""
        try:
            if looks_like_date(text) and not text.isdecimal():
                day = self._conventions.read_date(text)
                if not isinstance(day, int):
                    raise FormatError(f"{excerpt(text)} {day.why if day else 'is blank'}")
                return EPOCH + timedelta(day)
            # Folding would turn 10², or 5 with a footnote's ¹, into another number.
            return None if _RAISED.search(text) else self._number(fold(text))
        except AmbiguousCell as error:
            raise FormatError(f"{excerpt(text)} {error}") from None

    def _number(self, text: str) -> Decimal | None:
        found = _AMOUNT.fullmatch(text)
        if found is None or re.match(r"0\d", found[2]):  # 007 is a code
            return None
        digits = found[1] + found[2]
        number: Decimal | None = None
        if re.fullmatch(NUMBER, digits) and ("." not in digits or self._conventions.mark == "."):
            number = read_number(digits)
        elif isinstance(read := self._conventions.read_number(digits), (int, float)):
            number = Decimal(read) if isinstance(read, int) else exact_float(read)
        elif isinstance(read, Unreadable) and "--decimal" in read.why:
            raise FormatError(f"{excerpt(text)} {read.why}")
        if number is None or not found[3] or self._percent == "points":
            return number
        return number.scaleb(-2) if self._percent else None

    def check_percent(self, text: str) -> None:
        if self._percent is None and re.search(r"\d ?%", text) and text[:1] != '"':
            raise FormatError(
                f"in {excerpt(text)}, 5% could be 5 or 0.05 in the data; "
                "say which with --percent points or --percent fraction"
            )

    def word(self, text: str, type: Type | None) -> Value:
        """An unquoted word, in a column of this type or of a type that is not yet known."""
        if not text:
            raise FormatError("a value is left out")
        if type and type.kind is Kind.BOOLEAN:
            return (_TRUTHS | {"1": True, "0": False}).get(fold(text), text)
        point = self.point(text)
        return _TRUTHS.get(fold(text), text) if point is None else point
