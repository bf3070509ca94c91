"""FEEL's arithmetic. Where a formula of steps would have no answer, FEEL's is null."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from decimal import Context, Decimal, Overflow
from fractions import Fraction
from math import prod

from rulec.formats.dmn.feel.drafting import Draft
from rulec.formats.dmn.feel.logic import compare
from rulec.formats.dmn.feel.values import Arm, Choice, Feel, Term
from rulec.formats.read.conforming import FALSE, TRUE, both, either
from rulec.geometry.steps.arithmetic import Undefined, apply
from rulec.spec.conditions import Condition, Operator
from rulec.spec.formulas import Call, Chain, Formula, Number, Operation, parts
from rulec.spec.types import Kind, Rounding, Type
from rulec.support.errors import FormatError, LimitError
from rulec.support.limits import MAX_DECIMAL_PLACES, MAX_DIGITS, MAX_INLINED

ZERO, ONE = Decimal(0), Decimal(1)
FEEL_DIGITS = 34
_CONSTANTS = Context(FEEL_DIGITS, Emin=-MAX_DIGITS, Emax=MAX_DIGITS)
_LEVELS = ({Operation.ADD, Operation.SUBTRACT}, {Operation.MULTIPLY, Operation.DIVIDE})


def number(draft: Draft, value: Feel) -> Term | Decimal | None:
    value = draft.simple(value)
    if value is None:
        return None
    type = draft.type_of(value, Type(Kind.REAL))
    if not type.is_number:
        raise FormatError(f"it computes with a {type.family}, and rulec only with numbers")
    assert isinstance(value, Term | Decimal)
    return value


def calculate(draft: Draft, operation: Operation, *values: Feel) -> Feel:
    values = tuple(map(draft.simple, values))
    if operation is Operation.ADD and None not in values:
        shared = draft.shared_type([x for x in values if isinstance(x, str | Term)])
        if shared and (shared.is_closed or any(isinstance(x, str) for x in values)):
            return _joined(draft, *values)
    numbers = [each for value in values if (each := number(draft, value)) is not None]
    if len(numbers) < len(values):
        return None
    if all(isinstance(each, Decimal) for each in numbers):
        with suppress(Undefined, Overflow):  # what is only too large for steps is not null
            exact = apply(operation, [Fraction(x) for x in numbers if isinstance(x, Decimal)])
            if (short := _CONSTANTS.divide(exact.numerator, exact.denominator)) == exact:
                return short
    void = either(*(x.void for x in numbers if isinstance(x, Term)))
    void = either(void, _undefined(draft, operation, numbers))
    if void == TRUE:
        return None
    formulas = [each.formula if isinstance(each, Term) else Number(each) for each in numbers]
    total = Term(formula := _formula(operation, formulas), void)
    return draft.shortened(total, parts(formula))


def _formula(operation: Operation, arguments: Sequence[Formula]) -> Formula:
    level = next((each for each in _LEVELS if operation in each), None)
    if level is None:
        return Call(operation, tuple(arguments))
    left, right = arguments
    if isinstance(left, Chain) and left.rest[0][0] in level:
        return Chain(left.first, (*left.rest, (operation, right)))
    return Chain(left, ((operation, right),))


def _undefined(draft: Draft, operation: Operation, numbers: Sequence[Term | Decimal]) -> Condition:
    def holds(value: Feel, sign: Operator, other: Feel = ZERO) -> Condition:
        # A part that has no value already makes the whole void.
        bare = Term(value.formula) if isinstance(value, Term) else value
        return compare(draft, bare, sign, other).true

    if operation is Operation.DIVIDE:
        return holds(numbers[1], "=")
    if operation is Operation.LN:
        return holds(numbers[0], "<=")
    if operation is not Operation.POWER:
        return FALSE
    base, exponent = numbers
    by_zero = both(holds(base, "="), holds(exponent, "<"))
    if (negative := holds(base, "<")) == FALSE:
        return by_zero
    if isinstance(exponent, Term) and isinstance(call := exponent.formula, Call):
        exponent = Term(call.arguments[0]) if call.operation is Operation.NEGATE else exponent
    whole = rounded(draft, exponent, ZERO, "down")
    return either(
        by_zero, both(negative, FALSE if whole == exponent else holds(exponent, ">", whole))
    )


def rounded(draft: Draft, value: Feel, scale: Feel, rounding: Rounding) -> Feel:
    """To `scale` decimal places."""
    value = number(draft, value)
    if value is None or scale is None:
        return None
    if not isinstance(scale, Decimal) or abs(scale) > MAX_DECIMAL_PLACES:
        raise FormatError(f"it rounds to places that are not a constant up to {MAX_DECIMAL_PLACES}")
    places = int(scale)
    if isinstance(value, Decimal):
        mode = {"down": "ROUND_FLOOR", "up": "ROUND_CEILING", "nearest": "ROUND_HALF_UP"}[rounding]
        context = Context(1000, mode)
        return context.plus(context.quantize(value, ONE.scaleb(-places)))
    if places < 0:
        unit = Decimal(10**-places)
        units = rounded(draft, calculate(draft, Operation.DIVIDE, value, unit), ZERO, rounding)
        return calculate(draft, Operation.MULTIPLY, units, unit)
    type = draft.type_of(value)
    if type.kind in (Kind.INTEGER, Kind.DECIMAL) and type.places <= places:
        return value
    grid = Type(Kind.DECIMAL if places else Kind.INTEGER, places, rounding=rounding)
    return draft.helper(value, {"down": "floor", "up": "ceiling"}.get(rounding, "rounded"), grid)


def _joined(draft: Draft, left: Feel, right: Feel) -> Feel:
    """Text is joined label by label."""
    draft.shared_type([left, right])
    sizes = [len(x if isinstance(x, str) else draft.type_of(x).labels) for x in (left, right)]
    both_constant = isinstance(left, str) and isinstance(right, str)
    are_labels = not (isinstance(left, str) or isinstance(right, str))
    if (both_constant and sum(sizes) > MAX_INLINED) or (are_labels and prod(sizes) > MAX_INLINED):
        raise LimitError(f"joining texts gives more than {MAX_INLINED:,} labels or characters")
    for side in left, right:
        if isinstance(side, str):
            continue
        type = draft.type_of(side)
        if not type.is_closed:
            raise FormatError("it joins texts, which rulec can only if their values are listed")
        arms = [
            Arm(
                compare(draft, side, "=", label).true,
                _joined(draft, *((label, right) if side is left else (left, label))),
            )
            for label in type.labels
        ]
        return Choice(tuple(arms), (None,) if type.missing else (), ordered=False)
    return f"{left}{right}"
