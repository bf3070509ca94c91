"""Formulas in SQL. A number is a Ratio of integers wherever one can hold it, and else a Float.

A Float knows how far it can be from the exact value. Where it meets a cut or is rounded, a row that
lies within that distance is turned away, so an answer is never wrong. A formula on `real` inputs
has no useful bound, since data lies on its cuts all the time, and it is refused.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from rulec.formats.sql.steps.wholes import ATOM, BIG, PRODUCT, Text, TooLarge, Whole, Wholes
from rulec.geometry.steps import arithmetic
from rulec.spec.formulas import Operation
from rulec.spec.types import Rounding

_ULP = 2.0**-51  # a few roundings' worth
_MOST_FACTORS = 64


class Ratio(NamedTuple):
    top: Whole  # NULL if the value is missing, or has none
    bottom: Whole  # above zero

    @property
    def constant(self) -> Fraction | None:
        top, bottom = self.top.constant, self.bottom.constant
        return None if top is None or bottom is None else Fraction(top, bottom)


class Float(NamedTuple):
    text: Text
    low: float = -math.inf
    high: float = math.inf
    error: float = math.inf  # 0 if it stands for the decimal that it prints as, as data does
    is_data: bool = False  # it comes from a `real` input

    @property
    def size(self) -> float:
        return max(-self.low, self.high)


Number = Ratio | Float


class Numbers:
    def __init__(self, wholes: Wholes) -> None:
        self.wholes, self.dialect = wholes, wholes.dialect
        self.overflowed = False  # whether a Float has had to stand in for a Ratio

    def constant(self, value: Decimal | Fraction | int) -> Number:
        top, bottom = value.as_integer_ratio()
        try:
            return Ratio(self.wholes.literal(top), self.wholes.literal(bottom))
        except TooLarge:
            self.overflowed = True
            return self._near(Fraction(top, bottom))

    def _near(self, value: Fraction) -> Float:
        sql = self.dialect.double_literal(Decimal(repr(near := float(value))))
        text = Text(sql, PRODUCT if "/" in sql or "*" in sql else ATOM)
        return Float(text, near, near, 0 if Fraction(repr(near)) == value else abs(near) * _ULP)

    def shared(self, number: Number) -> Number:
        if isinstance(number, Float):
            return number._replace(text=self.wholes.named(number.text))
        return Ratio(*map(self.wholes.shared, number))

    def as_float(self, number: Number) -> Float:
        if isinstance(number, Float):
            return number
        if number.constant is not None:
            return self._near(number.constant)
        (top, bottom), cast = number, f"CAST({{}} AS {self.dialect.double})"
        text = self.wholes.short(top.text.inside(cast))
        if bottom.constant != 1:
            under = bottom.text if bottom.width <= BIG else bottom.text.inside(cast)
            text = self.wholes.infix(text, "/", under)
        ends = [a / b for a in (top.low, top.high) for b in (bottom.low, bottom.high)]
        return Float(text, min(ends), max(ends), max(map(abs, ends)) * _ULP)

    def apply(self, operation: Operation, arguments: list[Number]) -> Number:
        """What `fold` needs."""
        known = [each.constant if isinstance(each, Ratio) else None for each in arguments]
        if None not in known:
            with suppress(arithmetic.Undefined, OverflowError):
                return self.constant(arithmetic.apply(operation, known))  # type: ignore[arg-type]
        first = arguments[0]
        if operation is Operation.NEGATE:
            return self.apply(Operation.SUBTRACT, [self.constant(0), first])
        if operation in (Operation.EXP, Operation.LOGISTIC):
            return self._exponential(operation, first)
        if operation is Operation.LN:
            return self._logarithm(first)
        if operation is Operation.POWER:
            return self._power(first, arguments[1], known[1])
        return reduce(lambda left, right: self._binary(left, operation, right), arguments)

    def _binary(self, left: Number, operation: Operation, right: Number) -> Number:
        if isinstance(left, Ratio) and isinstance(right, Ratio):
            try:
                return self._exact(left, operation, right)
            except TooLarge:
                self.overflowed = True
        return self._rough(self.as_float(left), operation, self.as_float(right))

    def over_one_bottom(self, left: Ratio, right: Ratio) -> tuple[Whole, Whole, list[Whole]]:
        """The two tops, and the factors of their bottom."""
        wholes, first, second = self.wholes, left.bottom, right.bottom
        if first.constant and second.constant:
            common = math.lcm(first.constant, second.constant)
            tops = [self.scaled(each, common) for each in (left, right)]
            return tops[0], tops[1], [wholes.literal(common)]
        if first == second:
            return left.top, right.top, [first]
        first, second = wholes.shared(first), wholes.shared(second)
        return wholes.times(left.top, second), wholes.times(right.top, first), [first, second]

    def scaled(self, ratio: Ratio, bottom: int) -> Whole:
        """The top that it has over a multiple of its constant bottom."""
        assert ratio.bottom.constant
        return self.wholes.times(ratio.top, self.wholes.literal(bottom // ratio.bottom.constant))

    def _exact(self, left: Ratio, operation: Operation, right: Ratio) -> Ratio:
        wholes = self.wholes
        if operation is Operation.DIVIDE:
            right, operation = self._inverse(right), Operation.MULTIPLY
        if operation is Operation.MULTIPLY:
            pairs = self._cancelled(left.top, right.bottom), self._cancelled(right.top, left.bottom)
            return Ratio(*map(wholes.times, *pairs))
        first, second, factors = self.over_one_bottom(left, right)
        if operation in (Operation.ADD, Operation.SUBTRACT):
            join = wholes.plus if operation is Operation.ADD else wholes.minus
            return Ratio(join(first, second), reduce(wholes.times, factors))
        first, second = wholes.shared(first), wholes.shared(second)
        pick = min if operation is Operation.MIN else max
        top = wholes.one_of(_picked(operation, first.sql, second.sql), [first, second])
        top = top._replace(low=pick(first.low, second.low), high=pick(first.high, second.high))
        return Ratio(wholes.shared(top), reduce(wholes.times, factors))

    def _cancelled(self, top: Whole, bottom: Whole) -> tuple[Whole, Whole]:
        if not (top.constant and bottom.constant):
            return top, bottom
        common, literal = math.gcd(top.constant, bottom.constant), self.wholes.literal
        return literal(top.constant // common), literal(bottom.constant // common)

    def _inverse(self, ratio: Ratio) -> Ratio:
        wholes, (top, bottom) = self.wholes, ratio
        if top.constant is None:
            top = wholes.shared(top)
        if top.low > 0 and top.constant is not None:
            return Ratio(bottom, top)
        if top.constant:
            return Ratio(wholes.minus(wholes.literal(0), bottom), wholes.literal(-top.constant))
        # The sign also carries a NULL, or a zero as one, up to the top.
        sign = f"CASE WHEN {top.sql} > 0 THEN 1 WHEN {top.sql} < 0 THEN -1 END"
        signs = [wholes.literal(each) for each in (1, -1)[: 1 + (top.low < 0)]]
        way = wholes.shared(wholes.one_of(sign, signs))
        size = top if top.low > 0 else wholes.times(top, way)
        size = size._replace(low=max(top.low, 1), high=max(top.high, -top.low, 1))
        return Ratio(wholes.times(bottom, way), size)

    def _rough(self, left: Float, operation: Operation, right: Float) -> Float:
        wholes, is_data = self.wholes, left.is_data or right.is_data
        if operation in (Operation.MIN, Operation.MAX):
            first, second = wholes.named(left.text), wholes.named(right.text)
            sql = self.dialect.doubles(_picked(operation, first.sql, second.sql))
            pick, error = min if operation is Operation.MIN else max, max(left.error, right.error)
            low, high = pick(left.low, right.low), pick(left.high, right.high)
            return Float(wholes.named(Text(sql, signs=1)), low, high, error, is_data)
        text, least = right.text, max(right.low, -right.high) - right.error
        if operation is Operation.DIVIDE and not least > 0:
            text = wholes.short(text.inside("NULLIF({}, 0)"))
        text = wholes.infix(left.text, operation, text)
        is_bounded = math.isfinite(left.size + right.size)
        if is_data or not is_bounded or (operation is Operation.DIVIDE and not least > 0):
            return Float(text, is_data=is_data)
        first_error, second_error = (each.error + each.size * _ULP for each in (left, right))
        pairs = [(a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
        if operation is Operation.MULTIPLY:
            ends = [a * b for a, b in pairs]
            error = first_error * (right.size + second_error) + second_error * left.size
        elif operation is Operation.DIVIDE:
            ends = [a / b for a, b in pairs]
            error = (first_error + second_error * left.size / least) / least
        else:
            ends = [a + b if operation is Operation.ADD else a - b for a, b in pairs]
            error = first_error + second_error
        return Float(text, min(ends), max(ends), error + max(map(abs, ends)) * _ULP)

    def _exponential(self, operation: Operation, argument: Number) -> Float:
        """These are float64 by definition, so of an exact argument they have no error."""
        power = self.as_float(argument)
        x, error = (
            self.wholes.named(power.text).sql,
            0 if isinstance(argument, Ratio) else power.error,
        )
        x = self.dialect.doubles(x)
        # PostgreSQL fails on an underflow as on an overflow.
        if operation is Operation.LOGISTIC:
            sql = f"WHEN {x} < -708 THEN 0e0 WHEN {x} > 40 THEN 1e0 ELSE 1 / (1 + EXP(0 - {x}))"
            low, high = 0.0, 1.0
        else:
            sql = f"WHEN {x} < -744 THEN 0e0 WHEN {x} < 709.78 THEN EXP({x})"
            low, high = (
                math.exp(end) if end < 709 else math.inf for end in (power.low, power.high)
            )
        error = error and 2 * high * (error + _ULP) if error < 0.1 else math.inf
        text = self.wholes.named(Text(f"CASE {sql} END", signs=1))
        return Float(text, low, high, error, power.is_data)

    def _logarithm(self, argument: Number) -> Float:
        number = self.as_float(argument)
        x = self.dialect.doubles(self.wholes.named(number.text).sql)
        text = self.wholes.named(Text(f"CASE WHEN {x} > 0 THEN LN({x}) END", signs=1))
        is_exact = isinstance(argument, Ratio) or not number.error
        return Float(text, -745, 710, 0 if is_exact else math.inf, number.is_data)

    def _power(self, base: Number, exponent: Number, count: Fraction | None) -> Number:
        if count is not None and count.denominator == 1 and abs(count) <= _MOST_FACTORS:
            base = self.shared(base)
            one = self.apply(Operation.MULTIPLY, [base, self.constant(0)])  # NULL if the base is
            factors = [base] * abs(int(count)) or [
                self.apply(Operation.ADD, [one, self.constant(1)])
            ]
            power = self.apply(Operation.MULTIPLY, factors) if factors[1:] else factors[0]
            return self.apply(Operation.DIVIDE, [self.constant(1), power]) if count < 0 else power
        floats = self.as_float(base), self.as_float(exponent)
        x, y = (self.dialect.doubles(self.wholes.named(each.text).sql) for each in floats)
        exists = f"{x} > 0 OR ({x} = 0 AND {y} >= 0) OR ({x} < 0 AND {y} = ROUND({y}))"
        text = self.wholes.named(Text(f"CASE WHEN {exists} THEN POWER({x}, {y}) END", signs=1))
        return Float(text, is_data=any(each.is_data for each in floats))

    def rounded(self, ratio: Ratio, places: int, rounding: Rounding | None) -> Ratio:
        """With no `rounding`, the value is known to lie on the grid."""
        wholes, unit = self.wholes, self.wholes.literal(10**places)
        if ratio.bottom.constant and 10**places % ratio.bottom.constant == 0:
            return ratio
        scale, bottom = self._cancelled(unit, ratio.bottom)
        top = wholes.times(ratio.top, scale)
        if rounding:
            top, bottom = wholes.shared(top), wholes.shared(bottom)
            zero, one, two = map(wholes.literal, range(3))
            if rounding == "nearest":
                nudge = wholes.by_sign(top, wholes.minus(zero, bottom), bottom)
                top, bottom = wholes.times(top, two), wholes.times(bottom, two)
            elif rounding == "down":
                nudge = wholes.by_sign(top, wholes.minus(one, bottom), zero)
            else:
                nudge = wholes.by_sign(top, zero, wholes.minus(bottom, one))
            top = wholes.plus(top, nudge)
        return Ratio(wholes.quotient(top, bottom), unit)

    def total(self, terms: Sequence[Number]) -> Number:
        """A sum. Long terms are added a few to a column, so that no engine meets a limit."""
        size = max(8, len(terms) // 200)
        while len(terms) > 1:
            groups = (terms[at : at + size] for at in range(0, len(terms), size))
            terms = [
                self.shared(self.apply(Operation.ADD, [*each]) if each[1:] else each[0])
                for each in groups
            ]
        return terms[0]


def _picked(operation: Operation, first: str, second: str) -> str:
    """LEAST and GREATEST would pass over a NULL, and missing spreads."""
    low, high = (first, second) if operation is Operation.MIN else (second, first)
    return f"CASE WHEN {first} <= {second} THEN {low} WHEN {first} > {second} THEN {high} END"
