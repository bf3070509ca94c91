"""Whether FEEL's 34 digits put every value of a Policy on the right side of every cut.

Sums and products of short decimals are exact. A quotient of two of them is rounded, but once, and
so finely that it cannot cross a short decimal, so formulas are written to divide last.
Anything else is only near, which will do for an
output but not where it is compared or rounded.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from rulec.formats.read.assembling import named_values
from rulec.spec.computed import Computed, Difference
from rulec.spec.conditions import Atom, Condition, IsMissing, atoms
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation, fold, parts
from rulec.spec.printer import show_name
from rulec.spec.steps import Combine, Policy, Step, Terms
from rulec.spec.types import Kind, Type
from rulec.support.errors import FormatError

_ROOM = 32  # of the 34 digits; the rest is for the half that rounding adds
_INT64 = 19
_MOST_SIGNS = 12  # of a formula that is rearranged, since each may double its length
_Ratio = tuple[Formula | None, Formula | None]  # None is 1


class Fit(IntEnum):
    EXACT = 0
    QUOTIENT = 1
    NEAR = 2


class Size(NamedTuple):
    """Of a quotient: its larger side, and the places of both."""

    whole: float  # the value is at most 10 to this power
    places: int
    fit: Fit = Fit.EXACT
    constant: Decimal | None = None


def exact_forms(policy: Policy, floats: bool) -> dict[Formula, Formula]:
    """The formulas that must be rearranged to be exact. Without `floats`, it refuses the rest."""
    sizes = {each.name: _of_type(each.type) for each in policy.inputs}
    forms: dict[Formula, Formula] = {}

    def size(value: object) -> Size:
        what = value.computation if isinstance(value, Computed) else value
        if isinstance(what, Formula):
            found = fold(what, _of_number, sizes.__getitem__, _apply)
            if found.fit is Fit.NEAR and (other := _divided_last(what)):
                better = fold(other, _of_number, sizes.__getitem__, _apply)
                if better.fit is not Fit.NEAR:
                    forms[what], found = other, better
            return found
        return _of_number(what) if isinstance(what, Decimal) else Size(0, 0)

    def is_sure(atom: Atom) -> bool:
        what = getattr(atom.name, "computation", None)
        if isinstance(what, Difference):
            return _is_sure(size(what.left), size(what.right))
        tested = size(what) if what else sizes[atom.name]
        cuts = () if isinstance(atom, IsMissing) else named_values(atom)
        return all(_is_sure(tested, size(cut)) for cut in cuts)

    for step in policy.steps:
        conditions = [node.condition for nodes in step.trees for node in nodes if node.condition]
        conditions += [step.definition] if isinstance(step.definition, Condition) else []
        for atom in (atom for each in conditions for atom in atoms(each)):
            if not (is_sure(atom) or floats):
                raise _refusal(step, f"compares {atom.name}")
        for at, variable in enumerate(step.variables):
            terms = [_widest(size(x.leaf.values[at]) for x in t if x.leaf) for t in step.trees]
            found = _widest(terms or [size(step.definition)])
            if isinstance(step.definition, Terms) and step.definition.combine is Combine.SUM:
                found = _apply(Operation.ADD, terms) if terms[1:] else found
            if (type := variable.type).rounding and type.is_number:
                if not (_is_sure(found, Size(0, type.places + 1)) or floats):
                    raise _refusal(step, "rounds a value")
                whole = found.whole + found.places * (found.fit is Fit.QUOTIENT)
                found = Size(min(whole + 0.31, _of_type(type).whole), type.places)
            sizes[variable.name] = found
    return forms


def _divided_last(formula: Formula) -> Formula | None:
    """`(a / b + c) / d` as `(a + c * b) / (b * d)`."""

    def times(one: Formula | None, other: Formula | None) -> Formula | None:
        return Chain(one, ((Operation.MULTIPLY, other),)) if one and other else one or other

    def whole(top: Formula | None, bottom: Formula | None) -> Formula:
        top = top or Number(Decimal(1))
        return Chain(top, ((Operation.DIVIDE, bottom),)) if bottom else top

    def apply(operation: Operation, ratios: list[_Ratio]) -> _Ratio:
        (a, b), (c, d) = ratios[0], ratios[-1]
        if operation is Operation.MULTIPLY:
            return times(a, c), times(b, d)
        if operation is Operation.DIVIDE:
            return times(a, d), times(b, c)
        if operation in (Operation.ADD, Operation.SUBTRACT):
            left, right = whole(times(a, d), None), whole(times(c, b), None)
            return Chain(left, ((operation, right),)), times(b, d)
        return Call(operation, tuple(whole(*each) for each in ratios)), None

    signs = [sign for x in parts(formula) if isinstance(x, Chain) for sign, _ in x.rest]
    if Operation.DIVIDE not in signs or len(signs) > _MOST_SIGNS:
        return None
    return whole(
        *fold(formula, lambda x: _over_one(Number(x)), lambda x: _over_one(Name(x)), apply)
    )


def _over_one(formula: Formula) -> _Ratio:
    return formula, None


def _refusal(step: Step, deed: str) -> FormatError:
    place = f"line {step.span.line}: " if step.span else ""
    return FormatError(
        f"{place}{show_name(step.name)} {deed}, which FEEL's 34 digits may not hold exactly, so a "
        "row on a boundary could fall on the wrong side; give its inputs bounded integer or "
        "decimal types, or accept that with --floats"
    )


def _is_sure(one: Size, other: Size) -> bool:
    fits = one.fit + other.fit
    if fits == Fit.QUOTIENT:
        return max(one.whole, other.whole) + one.places + other.places <= _ROOM
    return fits == Fit.EXACT


def _of_type(type: Type) -> Size:
    if type.kind not in (Kind.INTEGER, Kind.DECIMAL):
        return Size(308, 324) if type.is_number else Size(0, 0)
    ends = type.bounds[:2] if type.bounds else (None,)
    wholes = (_of_number(x).whole if isinstance(x, Decimal) else _INT64 - type.places for x in ends)
    return Size(max(wholes), type.places)


def _of_number(number: Decimal) -> Size:
    whole, _, part = f"{abs(number):f}".partition(".")
    is_long = len((whole + part).strip("0")) > _ROOM + 2
    fit = Fit.NEAR if is_long else Fit.EXACT
    return Size(math.log10(int(whole) + 1), len(part.rstrip("0")), fit, number)


def _widest(sizes: Iterable[Size]) -> Size:
    wholes, places, fits, _ = zip(*sizes, strict=True)
    return Size(max(wholes), max(places), max(fits))


def _apply(operation: Operation, sizes: list[Size]) -> Size:
    widest, (first, *_), last = _widest(sizes), sizes, sizes[-1]
    if operation in (Operation.MIN, Operation.MAX, Operation.NEGATE):
        return widest
    if operation is Operation.DIVIDE:
        inverse = 1 / Fraction(last.constant) if last.constant else None
        if inverse is None or 10**_INT64 % inverse.denominator:
            fit = Fit.NEAR if widest.fit else Fit.QUOTIENT
            return Size(widest.whole, first.places + last.places, fit)
        operation, last = (
            Operation.MULTIPLY,
            _of_number(Decimal(inverse.numerator) / inverse.denominator),
        )
    if operation is Operation.MULTIPLY:
        found = Size(first.whole + last.whole, first.places + last.places)
    elif operation in (Operation.ADD, Operation.SUBTRACT):
        found = Size(widest.whole + math.log10(len(sizes)), widest.places)
    elif operation is Operation.POWER and last.constant and last.constant > 0 and not last.places:
        found = Size(first.whole * int(last.constant), first.places * int(last.constant))
    else:
        return widest._replace(fit=Fit.NEAR)
    is_exact = not widest.fit and found.whole + found.places <= _ROOM
    return found if is_exact else found._replace(fit=Fit.NEAR)
