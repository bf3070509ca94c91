"""A slow, plain reading of a Policy in Fractions, which shares no logic with the product."""

import itertools
import math
import operator
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np

from rulec.spec.computed import Computed, Difference, Holds, IsEmpty
from rulec.spec.conditions import And, Condition, Constant, Not, Or
from rulec.spec.formulas import Chain, Formula, Name, Number
from rulec.spec.model import ROOT, Keyword
from rulec.spec.steps import Combine, Tree, as_policy
from rulec.spec.types import Kind
from tests import oracle

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
CALLS = {
    "negate": operator.neg,
    "min": min,
    "max": max,
    "^": lambda a, b: a**b if b.denominator == 1 else Fraction(repr(math.pow(a, b))),
    "exp": lambda a: Fraction(repr(math.exp(a))),
    "ln": lambda a: Fraction(repr(math.log(a))),
    "logistic": lambda a: Fraction(repr(1 / (1 + math.exp(-a)))),
}


class NoAnswer(Exception):
    """`kind` is type, assume, gap, overlap, undefined or range; `name` is the step or input."""

    def __init__(self, kind, name=""):
        self.kind, self.name, self.values = kind, name, {}


def plain(value):
    value = oracle.exact(value)
    return Fraction(value) if isinstance(value, Decimal) else value


def fitted(type, value, name, kind):
    if isinstance(value, Fraction):
        ticks = value * 10**type.places
        if type.rounding == "nearest":
            ticks = math.floor(abs(ticks) + Fraction(1, 2)) * (-1 if ticks < 0 else 1)
        elif type.rounding:
            ticks = math.floor(ticks) if type.rounding == "down" else math.ceil(ticks)
        value = Fraction(ticks) / 10**type.places
        if type.kind is Kind.FLOAT32:
            value = plain(np.float32(float(value)))
        if type.kind in (Kind.INTEGER, Kind.DECIMAL) and ticks % 1:
            raise NoAnswer(kind, name)
    if value is None:
        inside = type.missing
    elif type.kind in (Kind.LABELS, Kind.ORDERED):
        inside = value in type.labels
    else:
        inside = type.bounds is None or oracle.inside(type.bounds, value)
    if not inside:
        raise NoAnswer(kind, name)
    return value


def names(formula):
    if isinstance(formula, Number | Name):
        return [formula.name] if isinstance(formula, Name) else []
    if isinstance(formula, Chain):
        parts = [formula.first, *(part for _, part in formula.rest)]
    else:
        parts = formula.arguments
    return [name for part in parts for name in names(part)]


def arithmetic(formula, values):
    if isinstance(formula, Number):
        return Fraction(formula.value)
    if isinstance(formula, Name):
        value = values[formula.name]
        return Fraction(value.toordinal()) if isinstance(value, date) else value
    if not isinstance(formula, Chain):
        return CALLS[formula.operation](*(arithmetic(each, values) for each in formula.arguments))
    total = arithmetic(formula.first, values)
    for sign, part in formula.rest:
        total = SIGNS[sign](total, arithmetic(part, values))
    return total


def compute(what, values):
    if isinstance(what, Holds):
        return plain(what.value) in values[what.list]
    if isinstance(what, IsEmpty):
        return not values[what.list]
    if isinstance(what, Name):
        return values[what.name]
    if isinstance(what, Difference):
        what = Chain(what.left, (("-", what.right),))
    if any(values[name] is None for name in names(what)):
        return None
    try:
        return arithmetic(what, values)
    except (ZeroDivisionError, OverflowError, ValueError):
        raise NoAnswer("undefined") from None


def truth(condition, values, types):
    """True, False, or None where it hangs on a formula that has no value."""
    if isinstance(condition, Constant):
        return condition.value
    if isinstance(condition, Not):
        inner = truth(condition.part, values, types)
        return None if inner is None else not inner
    if isinstance(condition, And | Or):
        found = [truth(part, values, types) for part in condition.parts]
        decisive = isinstance(condition, Or)
        return decisive if decisive in found else None if None in found else not decisive
    name = condition.name
    if not isinstance(name, Computed):
        return oracle.holds(condition, values, types)
    try:
        value = compute(name.computation, values)
    except NoAnswer:
        return None
    return oracle.holds(condition, {name: value}, {name: REAL})


class REAL:
    kind = Kind.REAL


def leaves(nodes, parent, values, types, is_term=False):
    """The leaves that take a row. For a term whose top level takes nothing, [None]."""
    taken = []
    for at, node in enumerate(nodes):
        if node.parent == parent and (node.keyword is Keyword.WHEN or not taken):
            holds = node.condition is None or truth(node.condition, values, types)
            if holds is None:
                raise NoAnswer("undefined")
            taken += [at] * holds
    if is_term and not taken:
        return [None]
    return [
        leaf
        for at in taken
        for leaf in ([at] if nodes[at].leaf else leaves(nodes, at, values, types))
    ]


def outcome(value, type, values):
    if not isinstance(value, Computed):
        return plain(value)
    value = compute(value.computation, values)
    if value is None and type is not None and not type.missing:
        raise NoAnswer("range")
    return value


def take(step, values, types, reached):
    definition, type = step.definition, step.variables[0].type
    if isinstance(definition, Formula):
        return [fitted(type, compute(definition, values), step.name, "range")]
    if isinstance(definition, Condition):
        if (holds := truth(definition, values, types)) is None:
            raise NoAnswer("undefined")
        return [holds]
    found = []
    for term, nodes in enumerate(step.trees):
        taken = leaves(nodes, ROOT, values, types, not isinstance(definition, Tree))
        if len(taken) != 1:
            raise NoAnswer("overlap" if taken else "gap")
        if taken[0] is not None:
            reached.add((step.name, term, taken[0]))
            found.append(nodes[taken[0]].leaf.values)
    if step.is_list:
        members = [outcome(each[0], None, values) for each in found]
        return [tuple(fitted(type, each, "", "range") for each in members if each is not None)]
    results = []
    for position, variable in enumerate(step.variables):
        type = variable.type
        terms = [outcome(each[position], None, values) for each in found]
        for each in found:
            outcome(each[position], type, values)
        combine = getattr(definition, "combine", Combine.HIGHEST)
        if None in terms:
            results.append(None)
        elif combine is Combine.SUM:
            results.append(fitted(type, Fraction(sum(terms)), "", "range"))
        elif not terms:
            raise NoAnswer("gap")
        else:
            if len(terms) > 1:
                terms.sort(key=type.labels.index if type.labels else None)
            results.append(fitted(type, terms[-(combine is Combine.HIGHEST)], "", "range"))
    return results


def types_of(spec):
    return {name: each.type for name, each in as_policy(spec).variables.items()}


def score(spec, row, reached=None):
    """The values of a raw row's inputs and steps, or NoAnswer with those so far in `.values`.

    `reached` gains (step, term, node) for each leaf that is taken.
    """
    policy, types, values, name = as_policy(spec), types_of(spec), {}, ""
    try:
        for name, value in row.items():
            values[name] = fitted(types[name], plain(value), name, "type")
        name = ""
        if not all(truth(each.condition, values, types) for each in policy.assumptions):
            raise NoAnswer("assume")
        for step in policy.steps:
            name = step.name
            found = take(step, values, types, set() if reached is None else reached)
            values.update(zip((each.name for each in step.variables), found, strict=True))
    except NoAnswer as stop:
        stop.name, stop.values = name, values
        raise
    return values


def all_values(type):
    """Of a finite type, as data holds them."""
    if type.is_label or type.kind is Kind.BOOLEAN:
        values = list(type.labels) or [False, True]
    else:
        unit = 10**type.places
        ticks = range(int(type.bounds.low * unit), int(type.bounds.high * unit) + 1)
        values = [tick / unit if type.places else tick for tick in ticks]
    return values + [None] * type.missing


def all_rows(spec):
    """Every row of a spec whose inputs are all finite, with closed bounds."""
    names = [each.name for each in spec.inputs]
    product = itertools.product(*(all_values(each.type) for each in spec.inputs))
    return [dict(zip(names, values, strict=True)) for values in product]
