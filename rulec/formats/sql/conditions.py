"""SQL's three-valued conditions in two values.

A WHEN takes a row only if its condition is true, and NOT leaves an unknown unknown. So each
condition is read either for where it is true or for where it is false, and NOT swaps the two.
`NOT (x < 4)` thus becomes `x >= 4`, which leaves out NULL, and not `not x < 4`, which takes it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import numpy as np
from sqlglot import exp

from rulec.formats.read.assembling import read_number
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation, one_of, opposite
from rulec.formats.shared.unary_tests import read_date
from rulec.formats.sql.drafts import Drafts
from rulec.formats.sql.expressions import Expression, bare, refusal
from rulec.formats.sql.terms import NUMBERS, Drift, Sort, Term, constant
from rulec.geometry.thresholds import shortest_decimal
from rulec.spec.computed import Difference
from rulec.spec.conditions import (
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Operator,
    Within,
    conjuncts,
)
from rulec.spec.formulas import Name
from rulec.spec.printer import computed
from rulec.spec.types import Interval, Kind, Value
from rulec.support.errors import LimitError
from rulec.support.limits import MAX_CONDITION_NESTING

_OPERATORS: dict[type, Operator] = {
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.EQ: "=",
    exp.NEQ: "!=",
}
_MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_FUNCTIONS: dict[Operator, Callable[[Any, Any], bool]] = {
    "<": lt,
    "<=": le,
    ">": gt,
    ">=": ge,
    "=": eq,
    "!=": ne,
}
_QUANTIFIED = ((exp.EQ, exp.Any), (exp.NEQ, exp.All), (exp.NEQ, exp.Anonymous))
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_MOMENT = re.compile(_DAY.pattern + r"[ T]\d\d:\d\d.*")
_NO_TIME = (
    "has a time of day, for which a spec has no type; compare CAST(... AS DATE), or if every "
    "time is midnight, declare the column with --type 'NAME: date'"
)

_Option = tuple[Condition, Term]  # a value that an operand has, and where


class Conditions:
    """Reads conditions. `term` reads the values in them."""

    def __init__(self, term: Callable[[Expression], Term], drafts: Drafts) -> None:
        self._term, self._drafts, self._inputs = term, drafts, drafts.inputs

    def where(self, expression: Expression, truth: bool = True, depth: int = 0) -> Condition:
        """Where a condition has this truth value."""
        node = bare(expression)
        if depth > MAX_CONDITION_NESTING - 5:
            raise LimitError(f"a condition is nested more than {depth - 1} deep")
        if node.args.get("negate"):
            truth = not truth
        if isinstance(node, exp.Not):
            return self.where(node.this, not truth, depth + 1)
        if isinstance(node, (exp.And, exp.Or)):
            parts = [self.where(each, truth, depth + 1) for each in node.flatten(unnest=False)]
            return _all(parts) if isinstance(node, exp.And) == truth else either(*parts)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            holds = self.where(node.this, node.expression.this, depth + 1)
            return holds if truth else negation(holds)
        if isinstance(node, (exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ)):
            holds = self.same(node.this, node.expression)
            return holds if truth != isinstance(node, exp.NullSafeNEQ) else negation(holds)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            ends = [
                self.compare(node.this, ">=", node.args["low"], truth),
                self.compare(node.this, "<=", node.args["high"], truth),
            ]
            return _all(ends) if truth else either(*ends)
        if isinstance(node, exp.In) and node.expressions:
            return self._among(node.this, node.expressions, truth)
        if (type(node), type(node.args.get("expression"))) in _QUANTIFIED:
            if items := _items(node.expression):
                return self._among(node.this, items, truth == isinstance(node, exp.EQ))
        elif type(node) in _OPERATORS:
            return self.compare(node.this, _OPERATORS[type(node)], node.expression, truth)
        elif not isinstance(node, exp.Predicate | exp.Escape):
            return either(*(both(at, self._true(x, truth, node)) for at, x in self._options(node)))
        raise refusal(node, "is not a comparison that a spec has")

    def _true(self, term: Term, truth: bool, node: Expression) -> Condition:
        if term.sort in NUMBERS:
            return self.test(term, "!=" if truth else "=", constant(Decimal(0)), node)
        return self.test(term, "=" if truth else "!=", constant(True), node)

    def compare(
        self, left: Expression, operator: Operator, right: Expression, truth: bool = True
    ) -> Condition:
        sign = operator if truth else opposite(Compare("", operator, True)).operator  # type: ignore[union-attr]
        return either(
            *(
                both(here, there, self.test(first, sign, second, left.parent or left))
                for here, first in self._options(left)
                for there, second in self._options(right)
            )
        )

    def _options(self, expression: Expression) -> list[_Option]:
        """COALESCE and NULLIF are spelled out, so that a plain CASE needs no steps."""
        node = bare(expression)
        if _is_deep(node):
            return [(TRUE, self._term(node))]
        if isinstance(node, exp.Nullif):
            differs = negation(self.compare(node.this, "=", node.expression))
            return [(both(at, differs), term) for at, term in self._options(node.this)]
        if not isinstance(node, exp.Coalesce):
            return [(TRUE, self._term(node))]
        options, so_far = list[_Option](), list[Condition]()
        for each in (node.this, *node.expressions):
            options += [(both(*so_far, at), term) for at, term in self._options(each)]
            so_far.append(self.is_null(each))
        return options

    def is_null(self, expression: Expression) -> Condition:
        node = bare(expression)
        if _is_deep(node):
            return lacks(self._term(node))
        if isinstance(node, exp.Coalesce):
            return both(*map(self.is_null, (node.this, *node.expressions)))
        if isinstance(node, exp.Nullif):
            return either(self.is_null(node.this), self.compare(node.this, "=", node.expression))
        return lacks(self._term(node))

    def same(self, left: Expression, right: Expression) -> Condition:
        """IS and IS NOT DISTINCT FROM, which are never unknown."""
        are_null = both(self.is_null(left), self.is_null(right))
        return either(self.compare(left, "=", right), are_null)

    def test(self, left: Term, operator: Operator, right: Term, node: Expression) -> Condition:
        if Sort.NULL in (left.sort, right.sort):
            return FALSE
        if not left.formula and right.formula:
            left, operator, right = right, _MIRRORED.get(operator, operator), left
        if Sort.TIME in (left.sort, right.sort) or _MOMENT.fullmatch(str(right.value)):
            raise refusal(node, _NO_TIME)
        if right.formula:
            return self._between_values(left, operator, right, node)
        if isinstance(left.value, str) and _DAY.fullmatch(left.value):
            left = constant(read_date(left.value))
        value = self._beside(left, right, node)
        if isinstance(value, (str, bool)) and operator in _MIRRORED:
            raise refusal(
                node,
                "compares by order, which only numbers and dates have here; write the value as "
                "one, or give the column's --type",
            )
        if not left.formula:
            return Constant(_FUNCTIONS[operator](left.value, value))
        return Compare(left.subject, operator, value)

    def _beside(self, left: Term, right: Term, node: Expression, is_listed: bool = False) -> Value:
        """A constant as the engine reads it beside this value."""
        value = right.value
        assert value is not None
        if isinstance(value, str) and left.sort in NUMBERS:
            value = read_number(value)
        elif isinstance(value, str) and left.sort is not Sort.TEXT and _DAY.fullmatch(value):
            value = read_date(value)
        elif left.sort is Sort.BOOLEAN and value in (0, 1):
            value = bool(value)
        elif left.sort in NUMBERS and isinstance(value, bool):
            value = Decimal(value)
        if left.sample is not None and type(left.sample) is not type(value):
            raise refusal(node, "mixes two kinds of value")
        self._inputs.used_as(left, value)
        name = left.formula.name if isinstance(left.formula, Name) else ""
        stored = self._inputs.types.get(name)
        is_single = bool(stored and stored.kind is Kind.FLOAT32)
        if isinstance(value, Decimal) and is_single:
            engine = self._drafts.engine
            narrows = engine.narrows_literals or (is_listed and engine.title == "PostgreSQL")
            narrows = (narrows and right.sort is not Sort.FLOAT) or right.sort is Sort.TEXT
            return _beside_singles(value, narrows)
        if name in self._inputs.of_unknown_width and right.drift is not Drift.BINARY:
            raise refusal(node, f"depends on how precise {name} is; pass --dialect, or --type")
        self._drafts.require_steady(left, node)
        return value

    def _between_values(
        self, left: Term, operator: Operator, right: Term, node: Expression
    ) -> Condition:
        known = self._drafts.alike([left, right], node)
        if known.sort is Sort.OPEN and operator in _MIRRORED:
            self._inputs.used_as(known, Decimal(0))
        elif known.sort not in (*NUMBERS, Drift, Sort.DATE):
            raise refusal(
                node,
                "compares two columns, which a spec can do only for numbers and dates; give "
                "their --type, or put a text in single quotes",
            )
        self._drafts.require_steady(known, node)
        return Compare(computed(Difference(left.number, right.number)), operator, Decimal(0))

    def _among(self, left: Expression, items: list[Expression], truth: bool) -> Condition:
        (at, subject), *others = self._options(left)
        terms = [self._term(each) for each in items]
        is_plain = subject.formula and subject.sort is not Sort.TIME and at == TRUE and not others
        if not is_plain or any(x.value in (None, "") or _MOMENT.match(str(x.value)) for x in terms):
            parts = [self.compare(left, "=", each, truth) for each in items]
            return either(*parts) if truth else both(*parts)
        values = (self._beside(subject, each, left.parent, len(terms) > 1) for each in terms)
        test = one_of(subject.subject, tuple(values))
        return test if truth else opposite(test)


def _beside_singles(value: Decimal, narrows: bool) -> Decimal:
    """To a spec the single nearest 0.1 is 0.1. Widened it is more, so the cut goes below it."""
    with np.errstate(over="ignore"):
        single = np.float32(float(value))
    if not np.isfinite(single):
        return value
    side = 0 if narrows else (float(value) > float(single)) - (float(value) < float(single))
    shown = shortest_decimal(single)
    return (
        shown + side * Decimal(1).scaleb(shown.adjusted() - 12 if shown else -60) if side else shown
    )


def lacks(term: Term) -> Condition:
    """Where a value is NULL."""
    return (
        IsMissing(term.subject) if term.formula and term.is_nullable else Constant(term.is_nullable)
    )


def _items(quantified: Expression) -> list[Expression]:
    """What `ANY (ARRAY[...])` or `ALL (...)` lists. PostgreSQL prints a cast around the array."""
    if isinstance(quantified, exp.Anonymous):  # sqlglot takes some spellings for a function
        is_all = quantified.name.upper() == "ALL" and len(quantified.expressions) == 1
        array = bare(quantified.expressions[0]) if is_all else None
    else:
        array = bare(quantified.this)
    if isinstance(array, exp.Cast) and array.to.sql() == "ARRAY<TEXT>":
        array = bare(array.this)
    return array.expressions if isinstance(array, exp.Array) else []


def _all(parts: Iterable[Condition]) -> Condition:
    """`and`, with `x >= 1 and x < 5` made a band."""
    joined = both(*parts)
    kept: list[Condition] = []
    present = {x.name for x in conjuncts(joined) if isinstance(x, Compare | Within | Member)}
    for part in conjuncts(joined):
        if isinstance(part, IsMissing) and part.negated and part.name in present:
            continue
        match kept[-1:], part:
            case [Compare(name, ">" | ">=" as lower, low)], Compare(
                other, "<" | "<=" as upper, high
            ):
                if name == other and type(low) is type(high) and lt(low, high):
                    kept[-1] = Within(name, Interval(low, high, lower == ">=", upper == "<="))
                    continue
        kept.append(part)
    return both(*kept)


def _is_deep(node: Expression, levels: int = 4) -> bool:
    """Spelled out, each NULLIF within another would double the condition."""
    if not isinstance(node, exp.Nullif | exp.Coalesce):
        return False
    return not levels or any(_is_deep(bare(x), levels - 1) for x in node.iter_expressions())
