"""Foreign conditions restated for an input's type: the same meaning, in the plainest words."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from rulec.formats.read.assembling import as_real, check_sort, excerpt, is_ordering, named_values
from rulec.geometry.axes import NumberAxis
from rulec.geometry.scales import scale_of
from rulec.spec.conditions import (
    And,
    Atom,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Not,
    Operator,
    Or,
    Within,
    all_of,
    any_of,
)
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import FormatError

TRUE, FALSE = Constant(True), Constant(False)
_OPPOSITES: dict[Operator, Operator] = {
    "<": ">=",
    "<=": ">",
    "=": "!=",
    ">=": "<",
    ">": "<=",
    "!=": "=",
}


def both(*parts: Condition) -> Condition:
    """`and`, with constants and repeats folded away."""
    return FALSE if FALSE in parts else all_of(dict.fromkeys(parts))


def either(*parts: Condition) -> Condition:
    """`or`, with constants and repeats folded away."""
    return TRUE if TRUE in parts else any_of(dict.fromkeys(parts))


def negation(condition: Condition) -> Condition:
    """The exact complement."""
    if isinstance(condition, (Constant, IsMissing)):
        return opposite(condition)
    return condition.part if isinstance(condition, Not) else Not(condition)


def opposite(condition: Condition) -> Condition:
    """Where a condition is false in three-valued logic: like `not`, but blanks stay out."""
    if isinstance(condition, Compare):
        return Compare(condition.name, _OPPOSITES[condition.operator], condition.value)
    match condition:
        case Constant(value=value):
            return Constant(not value)
        case Not(part=part):
            return part
        case And(parts=parts):
            return either(*map(opposite, parts))
        case Or(parts=parts):
            return both(*map(opposite, parts))
        case Within(name=name, interval=(low, high, False, False), negated=False) if (
            low is not None and high is not None
        ):
            return either(Compare(name, "<=", low), Compare(name, ">=", high))
    return replace(condition, negated=not condition.negated)


def one_of(name: str, values: tuple[Value, ...]) -> Condition:
    if not values:
        return FALSE
    return Compare(name, "=", values[0]) if len(values) == 1 else Member(name, values)


def conform(condition: Condition, variable: Variable) -> Condition:
    """A condition on one input, as the parser would accept it and a person would write it.

    On an integer `n <= 7.5` becomes `n <= 7`. Labels that the type lacks are dropped, and so are
    tests for a blank that cannot occur. A value of the wrong sort is refused.
    """
    declared = variable.type
    match condition:
        case Constant():
            return condition
        case Not(part=part):
            inner = conform(part, variable)
            return negation(inner) if declared.missing else conform(opposite(inner), variable)
        case And(parts=parts):
            return both(*(conform(part, variable) for part in parts))
        case Or(parts=parts):
            return either(*(conform(part, variable) for part in parts))
        case IsMissing(negated=negated):
            return condition if declared.missing else Constant(negated)
    for value in named_values(condition):
        assert value is not None
        check_sort(variable, value)
    if is_ordering(condition):
        return _band(condition, variable)
    return _listing(condition, variable)


class _Labels:
    """A tuple of labels as a cache key. Hashing the tuple itself would cost as much as a search."""

    def __init__(self, labels: tuple[str, ...]) -> None:
        self.labels = labels

    def __hash__(self) -> int:
        return id(self.labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Labels) and other.labels is self.labels


@lru_cache(maxsize=64)
def _as_set(key: _Labels) -> frozenset[Value]:
    return frozenset(key.labels)


def _listing(atom: Atom, variable: Variable) -> Condition:
    declared = variable.type
    values = [_plain(value, declared) for value in named_values(atom) if value is not None]
    if declared.labels:
        known = _as_set(_Labels(declared.labels))
        values = [value for value in values if value in known]
    listed = one_of(atom.name, tuple(dict.fromkeys(values)))
    negated = atom.operator == "!=" if isinstance(atom, Compare) else atom.negated
    if declared.kind is Kind.BOOLEAN and len(values) == 1 and not declared.missing:
        flag = Compare(atom.name, "=", True)
        return flag if values[0] != negated else Not(flag)
    if not negated:
        return listed
    return opposite(listed) if values else conform(IsMissing(atom.name, negated=True), variable)


def _plain(value: Value, declared: Type) -> Value:
    return as_real(value) if declared.kind is Kind.REAL and isinstance(value, Decimal) else value


def _band(atom: Atom, variable: Variable) -> Condition:
    declared = variable.type
    if declared.kind in (Kind.LABELS, Kind.CATEGORY, Kind.BOOLEAN):
        raise FormatError(f"{excerpt(atom.name)} is compared by order, but its values have none")
    for value in named_values(atom) if declared.labels else ():
        if value not in _as_set(_Labels(declared.labels)):
            raise FormatError(f"{excerpt(str(value))} is not a label of {excerpt(atom.name)}")
    if isinstance(atom, Within):
        return replace(atom, interval=_interval(atom.interval, declared))
    assert isinstance(atom, Compare)
    is_low = atom.operator[0] == ">"
    value, closed = _end(atom.value, len(atom.operator) > 1, is_low, declared)
    if is_low:
        return Compare(atom.name, ">=" if closed else ">", value)
    return Compare(atom.name, "<=" if closed else "<", value)


def _interval(interval: Interval, declared: Type) -> Interval:
    low, high, low_closed, high_closed = interval
    if low is not None:
        low, low_closed = _end(low, low_closed, True, declared)
    if high is not None:
        high, high_closed = _end(high, high_closed, False, declared)
    return Interval(low, high, low_closed, high_closed)


def _end(value: Value, closed: bool, is_low: bool, declared: Type) -> tuple[Value, bool]:
    """The end of a band, moved onto the type's grid if it lies between two of its values."""
    if declared.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT32):
        scale = scale_of(declared)
        edge, above = scale.around(value)
        if edge == above and scale.least < edge < scale.greatest:
            return scale.start(edge) if is_low else scale.stop(edge)
    return _plain(value, declared), closed


def conform_bounds(variable: Variable, bounds: Interval) -> Variable:
    """An input that is confined to an interval."""
    for end in (bounds.low, bounds.high):
        if end is not None:
            check_sort(variable, end)
    bounded = replace(variable.type, bounds=_interval(bounds, variable.type))
    if not NumberAxis(Variable(variable.name, bounded), ()).size:
        raise FormatError(f"the range of {excerpt(variable.name)} holds no value")
    return Variable(variable.name, bounded)


def raw_interval(axis: NumberAxis, start: int, stop: int, noisy: bool = False) -> Interval:
    """A run of cells as data holds it, before any rounding. `conform` undoes this.

    For `noisy` floats, a decimal is cut between its values, so that 0.1 + 0.2 counts as 0.3.
    """
    kind = axis.type.kind
    if not (axis.type.rounding or kind is Kind.FLOAT32 or (noisy and kind is Kind.DECIMAL)):
        return axis.interval(start, stop)
    low, high = axis.cut(start), axis.cut(stop)
    return Interval(
        low and low.value,
        high and high.value,
        low is not None and not low.inclusive,
        high is not None and high.inclusive,
    )
