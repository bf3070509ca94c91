"""FEEL's comparisons and its three-valued logic.

`null = 1` is false and `null = null` true, but `null < 1` is null. `if` takes null as false, and so
does a rule.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from rulec.formats.dmn.feel.drafting import Draft
from rulec.formats.dmn.feel.values import Arm, Choice, Feel, Items, Record, Term, Test, Truth
from rulec.formats.read.assembling import refuse_empty_text
from rulec.formats.read.conforming import FALSE, TRUE, both, conform, either, one_of, opposite
from rulec.spec.computed import Difference, Holds
from rulec.spec.conditions import Compare, Condition, Constant, Operator, Or, Within, atoms
from rulec.spec.formulas import Name
from rulec.spec.printer import computed
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import FormatError

NULL = Truth(FALSE, FALSE)
_BOOLEAN = Type(Kind.BOOLEAN)
_MIRRORS: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
_ORDERS: dict[Operator, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}


def certain(draft: Draft, condition: Condition) -> Truth:
    return Truth(condition, draft.unless(condition))


def settled(truth: Truth) -> Feel:
    """A constant, if it is one."""
    constants: dict[Truth, Feel] = {Truth(TRUE, FALSE): True, Truth(FALSE, TRUE): False, NULL: None}
    return constants.get(truth, truth)


def truth_of(draft: Draft, value: Feel) -> Truth:
    """Whatever is not a boolean counts as null."""
    value = draft.simple(value)
    if isinstance(value, Truth):
        return value
    if isinstance(value, bool):
        return Truth(Constant(value), Constant(not value))
    if isinstance(value, Term) and draft.type_of(value, _BOOLEAN).kind is Kind.BOOLEAN:
        return Truth(_versus(draft, value, "=", True), _versus(draft, value, "=", False))
    return NULL


def inverse(truth: Truth) -> Truth:
    return Truth(truth.false, truth.true)


def all_true(truths: Iterable[Truth]) -> Truth:
    parts = list(truths)
    return Truth(both(*(x.true for x in parts)), either(*(x.false for x in parts)))


def any_true(truths: Iterable[Truth]) -> Truth:
    return inverse(all_true(map(inverse, truths)))


def compare(draft: Draft, left: Feel, sign: Operator, right: Feel) -> Truth:
    if sign == "!=":
        return inverse(compare(draft, left, "=", right))
    left, right = draft.simple(left), draft.simple(right)
    if left is None or right is None:
        other = right if left is None else left
        if isinstance(other, Record):
            raise FormatError("it tests a whole structure for null; rulec has only its fields")
        return certain(draft, draft.is_null(other)) if sign == "=" else NULL
    shared = draft.shared_type([left, right])
    assert shared is not None
    if isinstance(left, Value) and isinstance(right, Value):
        return certain(draft, Constant(_ORDERS[sign](left, right)))
    if sign != "=" and not (shared.is_number or shared.kind is Kind.DATE):
        raise FormatError(f"it compares a {shared.family} by order, which rulec cannot")
    if isinstance(left, Value):
        left, sign, right = right, _MIRRORS[sign], left
    if shared.kind is Kind.BOOLEAN:
        left, right = (
            draft.shortened(x, atoms(x.true)) if isinstance(x, Truth) else x for x in (left, right)
        )
        one, other = truth_of(draft, left), truth_of(draft, right)
        holds = either(both(one.true, other.true), both(one.false, other.false))
    elif isinstance(left, Term) and isinstance(right, Term) and shared.is_label:
        holds = _same_label(draft, left, right)
    else:
        assert isinstance(left, Term) and isinstance(right, Term | Value)
        holds = _versus(draft, left, sign, right)
        if sign != "=":
            return Truth(holds, _versus(draft, left, _opposite(sign), right))
    return certain(draft, either(holds, both(draft.is_null(left), draft.is_null(right))))


def _opposite(sign: Operator) -> Operator:
    found = opposite(Compare("", sign, True))
    assert isinstance(found, Compare)
    return found.operator


def _versus(draft: Draft, left: Term, sign: Operator, right: Term | Value) -> Condition:
    """Where both have a value, and the comparison holds."""
    guards = [draft.unless(each.void) for each in (left, right) if isinstance(each, Term)]
    if isinstance(right, Term):
        gap = computed(Difference(left.formula, right.formula))
        return both(*guards, Compare(gap, sign, Decimal(0)))
    if not isinstance(left.formula, Name):
        return both(*guards, Compare(computed(left.formula), sign, right))
    name = left.formula.name
    type = draft.types[name]
    refuse_empty_text([right] if type.kind is Kind.CATEGORY else [])
    if type.kind is Kind.CATEGORY:
        type = Type(Kind.CATEGORY, missing=type.missing)
    return both(*guards, conform(Compare(name, sign, right), Variable(name, type)))


def _same_label(draft: Draft, left: Term, right: Term) -> Condition:
    closed = next((x for x in map(draft.type_of, (left, right)) if x.is_closed), None)
    if closed is None:
        raise FormatError(
            "it compares two texts, and rulec needs the allowed values of one of them"
        )
    return either(
        *(both(*(_versus(draft, x, "=", label) for x in (left, right))) for label in closed.labels)
    )


def matches(draft: Draft, value: Feel, tests: Sequence[Feel]) -> Truth:
    """`value in (tests)`, which is also what an entry of a table asks."""
    value = draft.simple(value)
    found = any_true(_match(draft, value, each) for each in tests)
    return Truth(_merged(found.true), found.false)


def _match(draft: Draft, value: Feel, test: Feel) -> Truth:
    if isinstance(test, Test):
        found = all_true(compare(draft, value, sign, end) for sign, end in test.sides)
        return Truth(_band(found.true), found.false)
    if not isinstance(test, Items):
        return compare(draft, value, "=", test)
    members = [arm.value for arm in test.arms]
    if test.step and isinstance(value, str) and value in members:
        return certain(draft, Compare(computed(Holds(value, test.step)), "=", True))
    found = any_true(
        all_true([certain(draft, arm.condition), _match(draft, value, arm.value)])
        for arm in test.arms
    )
    return certain(draft, _merged(found.true))


def _band(condition: Condition) -> Condition:
    """`x >= 1 and x < 5` as one range."""
    match getattr(condition, "parts", ()):
        case (Compare(name, ">" | ">=" as above, low), Compare(other, "<" | "<=" as below, high)):
            is_plain = not isinstance(getattr(name, "computation", None), Difference)
            if name == other and is_plain and _ORDERS["<"](low, high):
                return Within(name, Interval(low, high, above == ">=", below == "<="))
    return condition


def _merged(condition: Condition) -> Condition:
    """`x = a or x = b` as one set."""
    if not isinstance(condition, Or):
        return condition
    sets: dict[str, list[Value]] = {}
    rest = []
    for part in condition.parts:
        if isinstance(part, Compare) and part.operator == "=" and type(part.name) is str:
            sets.setdefault(part.name, []).append(part.value)
        else:
            rest.append(part)
    return either(*(one_of(name, tuple(values)) for name, values in sets.items()), *rest)


def choose(draft: Draft, choice: Choice) -> Feel:
    """A choice among records is a record of choices, and one among lists is a list."""
    values = [*(arm.value for arm in choice.arms), *choice.otherwise]
    if not choice.arms:
        if not values:
            raise FormatError("it has no rules that can match")
        return values[0]
    if any(isinstance(each, Record) for each in values):
        if not all(isinstance(each, Record | None) for each in values):
            raise FormatError("it gives a context in one case and a single value in another")
        keys = dict.fromkeys(key for x in values if isinstance(x, Record) for key in x.fields)
        return Record({key: _column(draft, choice, key) for key in keys})
    if not any(isinstance(each, Items) for each in values):
        return choice
    arms: list[Arm] = []
    earlier: list[Condition] = []
    for condition, value, _ in (*choice.arms, *(Arm(TRUE, each) for each in choice.otherwise)):
        if not (isinstance(value, Items) and choice.ordered and choice.otherwise):
            raise FormatError("it gives a list in some cases only, and a list step is never null")
        arms += [x._replace(condition=both(*earlier, condition, x.condition)) for x in value.arms]
        earlier.append(draft.unless(condition))
    return Items(tuple(arms))


def _column(draft: Draft, choice: Choice, key: str) -> Callable[[], Feel]:
    def part(value: Feel) -> Feel:
        return value.fields[key]() if isinstance(value, Record) and key in value.fields else None

    def column() -> Feel:
        arms = tuple(arm._replace(value=part(arm.value)) for arm in choice.arms)
        otherwise = (part(choice.otherwise[0]),) if choice.otherwise else ()
        return choose(draft, Choice(arms, otherwise, choice.ordered))

    return column
