"""PMML's three-valued predicates as two-valued conditions.

A comparison with a blank is *unknown*. Each predicate is read as three conditions, for where it
is true, false and unknown, and the compound ones combine those by Kleene's rules. A `surrogate`
is its first part that is not unknown.
"""

from __future__ import annotations

import re
from functools import reduce
from itertools import islice
from xml.etree.ElementTree import Element

from rulec.formats.pmml.fields import Truth
from rulec.formats.pmml.scopes import Scope
from rulec.formats.read.assembling import excerpt, refuse_empty_text
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Operator, atoms
from rulec.support.errors import FormatError

ORDERINGS: dict[str, Operator] = {
    "lessThan": "<",
    "lessOrEqual": "<=",
    "greaterThan": ">",
    "greaterOrEqual": ">=",
}
_TAGS = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
_DEEPEST = 40
_MOST_COMPARISONS = 20_000  # `xor` and `surrogate` repeat their parts, so nesting them explodes


def predicate_of(owner: Element, fields: Scope) -> Truth:
    """The predicate of a node, a rule or a segment."""
    found = next((each for each in owner if each.tag in _TAGS), None)
    if found is None:
        raise FormatError("it has no predicate")
    return _truth(found, fields, 0)


def _truth(predicate: Element, fields: Scope, depth: int) -> Truth:
    if predicate.tag in ("True", "False"):
        return inverted(Truth(TRUE, FALSE, FALSE), predicate.tag == "False")
    if predicate.tag == "CompoundPredicate":
        if depth > _DEEPEST:
            raise FormatError(f"its predicate is nested more than {_DEEPEST} deep")
        parts = [_truth(each, fields, depth + 1) for each in predicate if each.tag in _TAGS]
        return compound(required(predicate, "booleanOperator"), parts)
    field = fields[required(predicate, "field")]
    is_set = predicate.tag == "SimpleSetPredicate"
    operator = required(predicate, "booleanOperator" if is_set else "operator")
    if operator in ("isIn", "isNotIn"):
        values = [field.value(each) for each in _array(predicate.findtext("Array") or "")]
        refuse_empty_text(values)
        return inverted(field.among(values), operator == "isNotIn")
    if operator in ("isMissing", "isNotMissing"):
        return inverted(field.blank(), operator == "isNotMissing")
    value = field.value(required(predicate, "value"))
    refuse_empty_text([value])
    if operator in ("equal", "notEqual"):
        return inverted(field.among([value]), operator == "notEqual")
    if operator not in ORDERINGS:
        raise FormatError(f"PMML has no operator {excerpt(operator)}")
    return field.compared(ORDERINGS[operator], value)


def _array(text: str) -> list[str]:
    items = re.finditer(r'"((?:\\"|[^"])*+)"|(\S+)', text)
    return [item[2] or item[1].replace('\\"', '"') for item in items]


def inverted(truth: Truth, invert: bool = True) -> Truth:
    return Truth(truth.false, truth.true, truth.unknown) if invert else truth


def compound(operator: str, parts: list[Truth]) -> Truth:
    if not parts:
        raise FormatError("a CompoundPredicate is empty")
    if operator == "and":
        return _conjunction(parts)
    if operator == "or":
        return inverted(_conjunction([inverted(part) for part in parts]))
    if operator not in ("xor", "surrogate"):
        raise FormatError(f"PMML has no operator {excerpt(operator)}")
    return reduce(_exclusive if operator == "xor" else _surrogate, parts)


def _conjunction(parts: list[Truth]) -> Truth:
    false = either(*(part.false for part in parts))
    unknowns = list(dict.fromkeys(part.unknown for part in parts))
    # Parts that are unknown together, as in a band, cannot be false at the same time.
    unknown = unknowns[0] if len(unknowns) == 1 else both(either(*unknowns), negation(false))
    return Truth(both(*(part.true for part in parts)), false, unknown)


def _exclusive(first: Truth, second: Truth) -> Truth:
    true = either(both(first.true, second.false), both(first.false, second.true))
    false = either(both(first.true, second.true), both(first.false, second.false))
    return _bounded(Truth(true, false, either(first.unknown, second.unknown)))


def _surrogate(first: Truth, second: Truth) -> Truth:
    true = either(first.true, both(first.unknown, second.true))
    false = either(first.false, both(first.unknown, second.false))
    return _bounded(Truth(true, false, both(first.unknown, second.unknown)))


def _bounded(truth: Truth) -> Truth:
    if any(next(islice(atoms(each), _MOST_COMPARISONS, None), None) for each in truth):
        raise FormatError(f"its predicate unfolds to over {_MOST_COMPARISONS:,} comparisons")
    return truth
