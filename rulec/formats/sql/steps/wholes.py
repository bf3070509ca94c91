"""Integer arithmetic in SQL that cannot overflow.

Each expression carries the least and greatest value that it can take in any row, even a refused
one. So the type that holds a result is known as it is written, and where none does, that is too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rulec.formats.sql.dialects import Dialect
from rulec.formats.sql.steps.layers import Layers

SMALL, BIG, WIDE = range(3)  # 32 bits, 64, and the dialect's widest
ATOM, PRODUCT, SUM = range(3)  # how loosely an expression binds
# Past these, an expression becomes a column: parsers have small stacks.
_MOST_SIGNS, _MOST_BRACKETS = 30, 2


class Text(NamedTuple):
    sql: str
    binding: int = ATOM
    signs: int = 0
    brackets: int = 0

    def within(self, binding: int) -> Text:
        if self.binding <= binding:
            return self
        return Text(f"({self.sql})", ATOM, self.signs, self.brackets + 1)

    def inside(self, template: str) -> Text:
        return Text(template.format(self.sql), ATOM, self.signs + 1, self.brackets + 1)


class Whole(NamedTuple):
    text: Text
    low: int
    high: int
    width: int
    constant: int | None = None

    @property
    def sql(self) -> str:
        return self.text.sql


class TooLarge(Exception):
    """No integer type of the dialect is sure to hold a value."""


class Wholes:
    def __init__(self, dialect: Dialect, layers: Layers) -> None:
        self.dialect, self.layers = dialect, layers
        self.hint = ""  # for the names of new columns

    def named(self, text: Text) -> Text:
        """The same value, fit to be written more than once."""
        return Text(self.layers.column(text.sql, self.hint)) if text.signs else text

    def short(self, text: Text) -> Text:
        is_long = text.signs > _MOST_SIGNS or text.brackets > _MOST_BRACKETS
        return self.named(text) if is_long else text

    def infix(self, left: Text, sign: str, right: Text) -> Text:
        binding = SUM if sign in "+-" else PRODUCT
        left, right = left.within(binding), right.within(binding - 1)
        signs, brackets = left.signs + right.signs + 1, max(left.brackets, right.brackets)
        return self.short(Text(f"{left.sql} {sign} {right.sql}", binding, signs, brackets))

    def width(self, low: int, high: int) -> int:
        size = max(-low, high)
        if size > self.dialect.widest:
            raise TooLarge
        return SMALL if size < 2**31 else BIG if size < 2**63 else WIDE

    def literal(self, value: int) -> Whole:
        return Whole(Text(str(value)), value, value, self.width(value, value), value)

    def shared(self, whole: Whole) -> Whole:
        return whole._replace(text=self.named(whole.text))

    def widened(self, whole: Whole, width: int) -> Whole:
        if width <= whole.width or not self.dialect.is_typed:
            return whole
        type = "BIGINT" if width == BIG else self.dialect.wide
        text = self.short(whole.text.inside(f"CAST({{}} AS {type})"))
        return whole._replace(text=text, width=width)

    def _apply(self, left: Whole, sign: str, right: Whole, ends: Sequence[int]) -> Whole:
        low, high = min(ends), max(ends)
        if left.constant is not None and right.constant is not None:
            return self.literal(low)
        width = max(self.width(low, high), left.width, right.width)
        if width > right.width:
            left = self.widened(left, width)
        return Whole(self.infix(left.text, sign, right.text), low, high, width)

    def plus(self, left: Whole, right: Whole) -> Whole:
        if 0 in (left.constant, right.constant):
            return right if left.constant == 0 else left
        return self._apply(left, "+", right, [left.low + right.low, left.high + right.high])

    def minus(self, left: Whole, right: Whole) -> Whole:
        if right.constant == 0:
            return left
        return self._apply(left, "-", right, [left.low - right.high, left.high - right.low])

    def times(self, left: Whole, right: Whole) -> Whole:
        if 1 in (left.constant, right.constant):
            return right if left.constant == 1 else left
        ends = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        return self._apply(left, "*", right, ends)

    def quotient(self, top: Whole, bottom: Whole) -> Whole:
        """Rounded towards zero. `bottom` is above zero."""
        if bottom.constant == 1:
            return top
        ends = [
            abs(a) // b * (-1 if a < 0 else 1)
            for a in (top.low, top.high)
            for b in (bottom.low, bottom.high)
        ]
        if top.constant is not None and bottom.constant is not None:
            return self.literal(ends[0])
        width = max(top.width, bottom.width)
        form = self.dialect.wide_quotient if width == WIDE else self.dialect.quotient
        first, second = (
            self.named(each.text) if form.count("{0}") > 1 else each.text.within(ATOM)
            for each in (top, bottom)
        )
        text = Text(form.format(first.sql, second.sql), PRODUCT, first.signs + second.signs + 1, 3)
        return Whole(self.named(text), min(ends), max(ends), width)

    def one_of(self, sql: str, choices: Sequence[Whole]) -> Whole:
        """A CASE that gives one of these, or NULL."""
        low, high = min(each.low for each in choices), max(each.high for each in choices)
        return Whole(Text(sql, ATOM, 1, 2), low, high, max(each.width for each in choices))

    def by_sign(self, of: Whole, if_negative: Whole, otherwise: Whole) -> Whole:
        if of.low >= 0 or of.high < 0:
            return otherwise if of.low >= 0 else if_negative
        sql = f"CASE WHEN {of.sql} < 0 THEN {if_negative.sql} ELSE {otherwise.sql} END"
        return self.shared(self.one_of(sql, [if_negative, otherwise]))
