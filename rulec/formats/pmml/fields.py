"""PMML's fields: what a model does to an input before its predicates see it.

A value may be swapped for another, or for a blank: if it is invalid, an outlier, listed as
missing or blank itself. It may be cast to single precision. A `Field` undoes all that, so that a
predicate becomes conditions on the data as it arrives.
"""

from __future__ import annotations

import math
import operator
import re
import struct
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple, Self
from xml.etree.ElementTree import Element

import numpy as np

from rulec.formats.models.splits import below, is_noisy
from rulec.formats.pmml.grids import Grid
from rulec.formats.read.assembling import NUMBER, exact_float, excerpt, read_unpadded
from rulec.formats.read.conforming import (
    FALSE,
    TRUE,
    both,
    conform,
    either,
    negation,
    one_of,
    opposite,
)
from rulec.formats.shared.unary_tests import read_date
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Compare, Condition, IsMissing, Operator, any_of
from rulec.spec.formulas import Formula
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError

KINDS = {
    "string": Kind.CATEGORY,
    "integer": Kind.INTEGER,
    "float": Kind.FLOAT32,
    "double": Kind.REAL,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
}
_LAST_DOUBLE = 0x7FEF_FFFF_FFFF_FFFF  # its bits; those of positive doubles sort as they do
_ORDERINGS: dict[Operator, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Truth(NamedTuple):
    """Where a predicate is true, false and unknown."""

    true: Condition
    false: Condition
    unknown: Condition


def read_value(text: str, kind: Kind) -> Value:
    if kind is Kind.BOOLEAN:
        truths = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
        if text.lower() not in truths:
            raise FormatError(f"{excerpt(text)} is not true or false")
        return truths[text.lower()]
    if kind is Kind.DATE:
        return read_date(text)
    return read_unpadded(text) if Type(kind).is_number else text


def margins(interval: Element) -> list[tuple[Operator, str | None]]:
    """How a value inside an `Interval` compares with its left end and its right."""
    closure = required(interval, "closure")
    return [
        (">=" if closure.startswith("closed") else ">", interval.get("leftMargin")),
        ("<=" if closure.endswith("Closed") else "<", interval.get("rightMargin")),
    ]


def single(number: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(number))


@dataclass(frozen=True)
class Field:
    """An input as predicates see it, perhaps through casts."""

    variable: Variable
    rounds: bool  # whether the value passes through single precision
    is_float: bool  # whether it ends there, so that constants are rounded too
    # Disjoint conditions, each with what replaces such a value; None is a blank.
    swaps: Sequence[tuple[Condition, Value | None]] = field(default=())
    order: Sequence[Value] = ()  # of an ordinal field, least first; else values have their own
    is_whole: bool = False  # whether the model holds it as an integer

    def value(self, text: str) -> Value:
        if self.variable.type.is_number and re.fullmatch(r"[-+]?inf(inity)?", text, re.I):
            return Decimal(text)
        if self.variable.type.kind is Kind.BOOLEAN and re.fullmatch(NUMBER, text):
            number = read_unpadded(text)  # a tree cuts a dummy column at 0.5
            return bool(number) if number in (0, 1) else number
        return read_value(text, self.variable.type.kind)

    def _key(self, value: Value, rounds: bool) -> Any:
        """A value as the model compares it."""
        if self.order:
            return self.order.index(value) if value in self.order else math.nan
        return single(float(value)) if rounds and isinstance(value, Decimal) else value

    def ordering(self, sign: Operator, value: Value) -> Condition:
        """The values for which the comparison holds, before any are swapped."""
        kind = self.variable.type.kind
        if self.order and value not in self.order:
            raise FormatError(
                f"{excerpt(str(value))} has no place in the order of {excerpt(self.variable.name)}"
            )
        if kind is Kind.BOOLEAN or (self.order and kind is not Kind.ORDERED):
            holds, limit = _ORDERINGS[sign], self._key(value, False)
            values = self.order or (False, True)
            return self.listing([x for x in values if holds(self._key(x, False), limit)])
        if isinstance(value, Decimal) and (
            self.rounds or value.is_infinite() or (kind is Kind.REAL and is_noisy(value))
        ):
            limit = float(self._key(value, self.is_float))
            found = below(self.variable, limit, sign in ("<=", ">"), self.rounds)
            return found if sign[0] == "<" else opposite(found)
        return conform(Compare(self.variable.name, sign, value), self.variable)

    def listing(self, values: Sequence[Value]) -> Condition:
        if self.variable.type.kind is Kind.BOOLEAN:
            values = [each for each in values if isinstance(each, bool)]
        elif self.rounds and not self.order:
            return any_of(both(self.ordering(">=", x), self.ordering("<=", x)) for x in values)
        finite = [x for x in values if not isinstance(x, Decimal) or x.is_finite()]
        return conform(one_of(self.variable.name, tuple(finite)), self.variable)

    def compared(self, sign: Operator, value: Value) -> Truth:
        limit = self._key(value, self.is_float)
        return self._truth(self.ordering(sign, value), lambda key: _ORDERINGS[sign](key, limit))

    def among(self, values: Sequence[Value]) -> Truth:
        plain = replace(self, order=())  # an unlisted value still equals itself
        keys = [plain._key(value, self.is_float) for value in values]
        return plain._truth(plain.listing(values), lambda key: key in keys)

    def blank(self) -> Truth:
        blank = either(*(where for where, swap in self.swaps if swap is None))
        return Truth(blank, negation(blank), FALSE)

    def swapping(self, first: Sequence[tuple[Condition, Value | None]]) -> Self:
        """With these disjoint swaps ahead of its own."""
        first = [each for each in first if each[0] != FALSE]
        taken = [where for where, _ in first]
        own = [
            (both(where, *map(negation, taken)), value)
            for where, value in self.swaps
            if where not in taken
        ]
        return replace(self, swaps=[*first, *own])

    def filled(self, text: str | None) -> Self:
        """With a value in place of a blank, if one is given."""
        if text is None:
            return self
        fill = self.value(text)
        return replace(self, swaps=[(x, fill if to is None else to) for x, to in self.swaps])

    def _truth(self, test: Condition, holds: Callable[[Any], bool]) -> Truth:
        name = self.variable.name
        unswapped = [negation(where) for where, _ in self.swaps if where != IsMissing(name)]
        present = conform(IsMissing(name, negated=True), self.variable)
        sides = {
            verdict: [both(present if side == TRUE else side, *unswapped)]
            for verdict, side in ((True, test), (False, opposite(test)))
        }
        for where, swap in self.swaps:
            if swap is not None:
                sides[holds(self._key(swap, self.rounds))].append(where)
        true, false = ([each for each in sides[key] if each != FALSE] for key in (True, False))
        return Truth(either(*true), either(*false), self.blank().true)


class Recoded(Field):
    """A derived field that takes only a few values. Its swaps cover every input."""

    def _truth(self, test: Condition, holds: Callable[[Any], bool]) -> Truth:
        true: list[Condition] = []
        false: list[Condition] = []
        for where, value in self.swaps:
            if value is not None:
                (true if holds(self._key(value, self.rounds)) else false).append(where)
        return Truth(either(*true), either(*false), self.blank().true)


def constant(value: Value | None, is_whole: bool = False) -> Recoded:
    kind = {str: Kind.CATEGORY, bool: Kind.BOOLEAN}.get(type(value), Kind.REAL)
    return Recoded(Variable("", Type(kind)), False, False, [(TRUE, value)], is_whole=is_whole)


@dataclass(frozen=True, kw_only=True)
class Calculated(Field):
    """What the model computes in floats. It can be cut only where their error cannot matter."""

    grid: Callable[[], Grid]

    def ordering(self, sign: Operator, value: Value) -> Condition:
        self._require_clear([value])
        return super().ordering(sign, value)

    def listing(self, values: Sequence[Value]) -> Condition:
        self._require_clear(values)
        return super().listing(values)

    def _require_clear(self, cuts: Sequence[Value]) -> None:
        if not all(isinstance(x, Decimal) and self.grid().is_clear_of(x) for x in cuts):
            raise inexact(self.variable.name)


def inexact(name: str) -> FormatError:
    return FormatError(
        f"the model cuts or rounds {excerpt(name)}, which it computes in floats, so a row on "
        "the edge may fall either way; if exact arithmetic will do, give --floats"
    )


@dataclass(frozen=True, kw_only=True)
class Scaled(Field):
    """A function of one number that never turns back, such as `(x - mean) / sd`.

    A cut on it is a cut on the number. Bisecting the doubles with the model's own float
    arithmetic finds where, so a row on the cut goes the way that it does in the model.
    """

    function: Callable[[float], float]
    rises: bool
    formula: Formula  # the function, for use in arithmetic

    def ordering(self, sign: Operator, value: Value) -> Condition:
        holds, limit = _ORDERINGS[sign], self._key(value, self.is_float)
        holds_above = (sign[0] == ">") == self.rises

        def is_above(place: int) -> bool:
            result = self.function(_double(place))
            return holds(single(result) if self.rounds else result, float(limit)) == holds_above

        start = 0 if not is_above(0) else -_LAST_DOUBLE
        place = start + bisect_left(range(start, start + _LAST_DOUBLE + 1), True, key=is_above)
        lower = below(self.variable, _double(place), False, False)
        return opposite(lower) if holds_above else lower

    def listing(self, values: Sequence[Value]) -> Condition:
        return either(*(both(self.ordering(">=", x), self.ordering("<=", x)) for x in values))


def scaled(
    source: Field, function: Callable[[float], float], rises: bool, formula: Formula
) -> Field:
    """A function of a field. `formula` gives it for the values that are not swapped."""
    inner = source.function if isinstance(source, Scaled) else float

    def outer(number: float) -> float:
        return function(single(number) if source.rounds else number)

    swaps = [
        (where, None if to is None else exact_float(outer(float(Decimal(str(to))))))
        for where, to in source.swaps
    ]
    if isinstance(source, Recoded):
        return Recoded(Variable("", Type(Kind.REAL)), False, False, swaps)
    rises = rises == (source.rises if isinstance(source, Scaled) else True)
    return Scaled(
        source.variable,
        False,
        False,
        swaps,
        function=lambda x: outer(inner(x)),
        rises=rises,
        formula=formula,
    )


def _double(place: int) -> float:
    """The double that is this many above zero."""
    return math.copysign(struct.unpack("d", struct.pack("q", abs(place)))[0], place)
