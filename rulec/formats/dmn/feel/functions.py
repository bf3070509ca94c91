"""The functions of FEEL that steps can say exactly. A new one is a row of BUILT_IN."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from functools import partial, reduce
from typing import NamedTuple

from rulec.formats.dmn.feel.arithmetic import ONE, ZERO, calculate, number, rounded
from rulec.formats.dmn.feel.drafting import Draft
from rulec.formats.dmn.feel.logic import (
    all_true,
    any_true,
    certain,
    choose,
    compare,
    inverse,
    matches,
    settled,
    truth_of,
)
from rulec.formats.dmn.feel.values import Aggregate, Arm, Choice, Feel, Items, Record, Test
from rulec.formats.read.conforming import FALSE, TRUE, both
from rulec.formats.shared.unary_tests import read_date
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Operation
from rulec.spec.steps import Combine
from rulec.spec.types import Rounding
from rulec.support.errors import FormatError

_TWO, _HALF = Decimal(2), Decimal("0.5")
_OPERATIONS = {
    Combine.SUM: Operation.ADD,
    Combine.LOWEST: Operation.MIN,
    Combine.HIGHEST: Operation.MAX,
}


class BuiltIn(NamedTuple):
    parameters: tuple[str, ...]  # ("list",) also takes the members one by one
    meaning: Callable[..., Feel]


def items_of(value: Feel) -> Items:
    """FEEL takes a single value for a list of one."""
    return value if isinstance(value, Items) else Items((Arm(TRUE, value),))


def members_of(draft: Draft, value: Feel) -> tuple[Arm, ...]:
    """Of what must be a list. Null is no list of one, and a range is none of its numbers."""
    if not isinstance(value, Items | Record):
        draft.type_of(value := draft.simple(value))
        if draft.is_possible(draft.is_null(value)):
            raise FormatError("it takes for a list a single value that may be null")
    return items_of(value).arms


def none_of(draft: Draft, arms: tuple[Arm, ...]) -> Condition:
    nothing = both(*(draft.unless(arm.condition) for arm in arms))
    return nothing if draft.is_possible(nothing) else FALSE


def aggregate(combine: Combine, draft: Draft, value: Feel, empty: Feel = None) -> Feel:
    arms = items_of(value).arms
    if not arms:
        return empty
    if all(arm.condition == TRUE and not isinstance(arm.value, Choice) for arm in arms):
        values = [number(draft, arm.value) for arm in arms]
        if combine is Combine.SUM or len(values) == 1:
            return _folded(draft, Operation.ADD, values)
        return calculate(draft, _OPERATIONS[combine], *values)
    if (combine, empty) != (Combine.SUM, ZERO) and (nothing := none_of(draft, arms)) != FALSE:
        arms = (*arms, Arm(nothing, empty, "nothing matches"))
    return Aggregate(combine, arms)


def _folded(draft: Draft, operation: Operation, values: Sequence[Feel]) -> Feel:
    return reduce(partial(calculate, draft, operation), values) if values else None


def count(draft: Draft, value: Feel, empty: Feel = ZERO) -> Feel:
    if value is None:
        return None
    ones = tuple(arm._replace(value=ONE) for arm in members_of(draft, value))
    return aggregate(Combine.SUM, draft, Items(ones), empty)


def _mean(draft: Draft, value: Feel) -> Feel:
    total = aggregate(Combine.SUM, draft, value)
    return calculate(draft, Operation.DIVIDE, total, count(draft, items_of(value)))


def _product(draft: Draft, value: Feel) -> Feel:
    arms = items_of(value).arms
    factors = [x.value if x.condition == TRUE else Choice((x,), (ONE,)) for x in arms]
    product = _folded(draft, Operation.MULTIPLY, [number(draft, each) for each in factors])
    return _either(draft, none_of(draft, arms), None, product)


def _either(draft: Draft, condition: Condition, then: Feel, otherwise: Feel) -> Feel:
    if not draft.is_possible(condition):
        return otherwise
    if not draft.is_possible(draft.unless(condition)):
        return then
    return choose(draft, Choice((Arm(condition, then),), (otherwise,)))


def _all(draft: Draft, value: Feel) -> Feel:
    return settled(
        all_true(
            any_true([inverse(certain(draft, arm.condition)), truth_of(draft, arm.value)])
            for arm in items_of(value).arms
        )
    )


def _any(draft: Draft, value: Feel) -> Feel:
    return settled(
        any_true(
            all_true([certain(draft, arm.condition), truth_of(draft, arm.value)])
            for arm in items_of(value).arms
        )
    )


def _abs(draft: Draft, value: Feel) -> Feel:
    return calculate(draft, Operation.MAX, value, calculate(draft, Operation.NEGATE, value))


def _to(rounding: Rounding, draft: Draft, value: Feel, scale: Feel = ZERO) -> Feel:
    return rounded(draft, value, scale, rounding)


def _by_sign(below: Rounding, above: Rounding, draft: Draft, value: Feel, scale: Feel) -> Feel:
    sides = [rounded(draft, value, scale, each) for each in (below, above)]
    return _either(draft, compare(draft, value, "<", ZERO).true, *sides)


def _half(to_even: bool, draft: Draft, value: Feel, scale: Feel) -> Feel:
    """A step rounds a half away from zero. Here it goes towards zero, or to the even neighbour."""
    away = rounded(draft, value, scale, "nearest")
    if away is None or away == value:
        return away
    assert isinstance(scale, Decimal)
    unit = ONE.scaleb(-int(scale))
    error = _abs(draft, calculate(draft, Operation.SUBTRACT, away, value))
    is_moved = compare(draft, error, "=", unit / 2).true
    if to_even:
        halved = calculate(draft, Operation.MULTIPLY, away, _HALF)
        is_odd = compare(draft, halved, ">", rounded(draft, halved, scale, "down")).true
        is_moved = both(is_moved, is_odd)
    back = [calculate(draft, each, away, unit) for each in (Operation.ADD, Operation.SUBTRACT)]
    with draft.under(is_moved):
        nearer = _either(draft, compare(draft, value, "<", ZERO).true, *back)
    return _either(draft, is_moved, nearer, away)


def _modulo(draft: Draft, dividend: Feel, divisor: Feel) -> Feel:
    times = rounded(draft, calculate(draft, Operation.DIVIDE, dividend, divisor), ZERO, "down")
    whole = calculate(draft, Operation.MULTIPLY, divisor, times)
    return calculate(draft, Operation.SUBTRACT, dividend, whole)


def _parity(rest: Decimal, draft: Draft, value: Feel) -> Feel:
    found = _modulo(draft, value, _TWO)
    return settled(all_true(compare(draft, found, sign, rest) for sign in ("<=", ">=")))


def _date(_: Draft, *parts: Feel) -> date:
    match parts:
        case (str() as text,):
            return read_date(text)
        case (Decimal() as year, Decimal() as month, Decimal() as day):
            return read_date(f"{year:04}-{month:02}-{day:02}")
    raise FormatError("it makes a date of something that is not a constant")


def _contains(draft: Draft, items: Feel, member: Feel) -> Feel:
    if items is None:
        return None
    arms = members_of(draft, items)
    if any(isinstance(arm.value, Items | Test) for arm in arms):
        raise FormatError("it looks for a member among lists or ranges")
    return settled(matches(draft, member, [items if isinstance(items, Items) else Items(arms)]))


def _concatenate(draft: Draft, *lists: Feel) -> Feel:
    return Items(tuple(arm for each in lists for arm in members_of(draft, each)))


def _flatten(draft: Draft, value: Feel) -> Items:
    arms: list[Arm] = []
    for arm in members_of(draft, value):
        inner = _flatten(draft, arm.value) if isinstance(arm.value, Items) else items_of(arm.value)
        arms += [Arm(both(arm.condition, x.condition), x.value, arm.comment) for x in inner.arms]
    return Items(tuple(arms))


_LIST, _SCALED = ("list",), ("n", "scale")
BUILT_IN = {
    "not": BuiltIn(("negand",), lambda draft, x: settled(inverse(truth_of(draft, x)))),
    "all": BuiltIn(_LIST, _all),
    "any": BuiltIn(_LIST, _any),
    "sum": BuiltIn(_LIST, partial(aggregate, Combine.SUM)),
    "min": BuiltIn(_LIST, partial(aggregate, Combine.LOWEST)),
    "max": BuiltIn(_LIST, partial(aggregate, Combine.HIGHEST)),
    "count": BuiltIn(_LIST, count),
    "mean": BuiltIn(_LIST, _mean),
    "product": BuiltIn(_LIST, _product),
    "flatten": BuiltIn(_LIST, _flatten),
    "concatenate": BuiltIn((), _concatenate),
    "append": BuiltIn(
        (), lambda draft, x, *more: _concatenate(draft, x, Items(tuple(Arm(TRUE, y) for y in more)))
    ),
    "list contains": BuiltIn(("list", "element"), _contains),
    "abs": BuiltIn(("n",), _abs),
    "sqrt": BuiltIn(("number",), lambda draft, x: calculate(draft, Operation.POWER, x, _HALF)),
    "exp": BuiltIn(("number",), lambda draft, x: calculate(draft, Operation.EXP, x)),
    "log": BuiltIn(("number",), lambda draft, x: calculate(draft, Operation.LN, x)),
    "modulo": BuiltIn(("dividend", "divisor"), _modulo),
    "even": BuiltIn(("number",), partial(_parity, ZERO)),
    "odd": BuiltIn(("number",), partial(_parity, ONE)),
    "floor": BuiltIn(_SCALED, partial(_to, "down")),
    "ceiling": BuiltIn(_SCALED, partial(_to, "up")),
    "round half up": BuiltIn(_SCALED, partial(_to, "nearest")),
    "round half down": BuiltIn(_SCALED, partial(_half, False)),
    "round up": BuiltIn(_SCALED, partial(_by_sign, "down", "up")),
    "round down": BuiltIn(_SCALED, partial(_by_sign, "up", "down")),
    "decimal": BuiltIn(_SCALED, partial(_half, True)),
    "date": BuiltIn(("from",), _date),
}
