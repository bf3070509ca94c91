"""SQL's three-valued conditions in two values.

A WHEN takes a row only if its condition is true, and NOT leaves an unknown unknown. So each
condition is read either for where it is true or for where it is false, and NOT swaps the two.
`NOT (x < 4)` thus becomes `x >= 4`, which leaves out NULL, and not `not x < 4`, which takes it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from operator import eq, ge, gt, le, lt, ne
from typing import Any

from sqlglot import exp

from rulec.formats.read.assembling import check_sort, infer_type, read_number
from rulec.formats.read.conforming import FALSE, both, conform, either, negation, one_of, opposite
from rulec.formats.shared.unary_tests import read_date
from rulec.spec.conditions import (
    Compare,
    Condition,
    Constant,
    IsMissing,
    Operator,
    Within,
    conjuncts,
)
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import FormatError, LimitError
from rulec.support.limits import MAX_CONDITION_NESTING, MAX_DECIMAL_PLACES

Expression = Any  # a node of sqlglot's tree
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
_SHOWN_NODES = 60
_DATES = (exp.Date, exp.TsOrDsToDate, exp.DateStrToDate, exp.StrToDate)
_ISO_FORMS = ("YYYY-MM-DD", "%Y-%M-%D")


def line_of(expression: Expression) -> int | None:
    return next((each.meta["line"] for each in expression.dfs() if "line" in each.meta), None)


def refusal(expression: Expression, cause: str) -> FormatError:
    is_short = all(count < _SHOWN_NODES for count, _ in enumerate(expression.dfs()))
    shown = expression.sql(comments=False)[:80] if is_short else f"this {expression.key.upper()}"
    line = line_of(expression)
    return FormatError(f"line {line}: " * bool(line) + f"{shown} {cause}")


def bare(expression: Expression) -> Expression:
    while isinstance(expression, exp.Paren):
        expression = expression.this
    return expression


def constant(expression: Expression) -> Value | None:
    """The value of a literal, which may be signed or cast. None is NULL."""
    node = bare(expression)
    if isinstance(node, exp.Null):
        return None
    if isinstance(node, exp.Boolean):
        return bool(node.this)
    if isinstance(node, (exp.Literal, exp.National, exp.RawString)):
        return read_number(node.this) if node.is_number else str(node.this)
    if isinstance(node, exp.Neg) and isinstance(number := constant(node.this), Decimal):
        return number.copy_negate() if number else number
    if isinstance(node, exp.Cast):
        return cast(constant(node.this), node)
    if isinstance(node, _DATES) or node.name.upper() == "TO_DATE":
        text, *forms = [*node.iter_expressions()] or [node]
        if text is not node and all(each.name.upper() in _ISO_FORMS for each in forms):
            return read_date(str(constant(text)))
    if isinstance(node, exp.Column) and node.this.args.get("quoted"):
        raise refusal(node, "is a column, not a constant; a text goes in single quotes")
    raise refusal(
        node, "is not a constant; a spec compares one column with constants, and gives one"
    )


def type_of(declared: Expression) -> Type | None:
    """What a SQL type holds, if a spec has the like."""
    if not isinstance(declared, exp.DataType):
        return None
    if declared.is_type("boolean", "bit"):
        return Type(Kind.BOOLEAN)
    if declared.is_type(*exp.DataType.INTEGER_TYPES):
        return Type(Kind.INTEGER)
    if declared.is_type("decimal") and declared.expressions:
        places = declared.expressions[1].name if declared.expressions[1:] else "0"
        if places.isdecimal() and len(places) < 3 and int(places) <= MAX_DECIMAL_PLACES:
            return Type(Kind.DECIMAL, int(places)) if int(places) else Type(Kind.INTEGER)
    if declared.is_type(*exp.DataType.REAL_TYPES):
        return Type(Kind.REAL)
    if declared.is_type(*exp.DataType.TEXT_TYPES):
        return Type(Kind.CATEGORY)
    return Type(Kind.DATE) if declared.is_type("date") else None


def cast(value: Value | None, node: Expression) -> Value | None:
    """A constant under a CAST that does not round it."""
    to = type_of(node.to)
    if value is None:
        return None
    if to is not None:
        value = _as_type(value, to)
        is_grid = to.kind in (Kind.INTEGER, Kind.DECIMAL) and isinstance(value, Decimal)
        if not (is_grid and 10**to.places % Decimal(str(value)).as_integer_ratio()[1]):
            with suppress(FormatError):
                check_sort(Variable("", to), value)
                return value
    raise refusal(node, "changes its value, or gives a type that a spec lacks")


def _as_type(value: Value, type: Type | None) -> Value:
    """A literal as SQL reads it beside a column of this type, or of an unknown one."""
    if isinstance(value, str):
        if type.kind is Kind.DATE if type else _DAY.fullmatch(value):
            return read_date(value)
        if type and type.is_number:
            return read_number(value)
    if type and type.kind is Kind.BOOLEAN and value in (0, 1):
        return bool(value)
    return value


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


class Conditions:
    """Reads the conditions of one CASE. `declared` gives a column's type, where it is known."""

    def __init__(
        self, names: Mapping[int, str], declared: Callable[[str], Variable | None]
    ) -> None:
        self._names = names  # by the id of each Column node
        self._declared = declared
        self._values: dict[str, list[Value]] = {name: [] for name in names.values()}
        self.notes: dict[str, None] = {}

    def inputs(self) -> list[Variable]:
        """The columns read so far. Any may be NULL, unless it is declared otherwise."""
        return [
            self._declared(name) or Variable(name, replace(infer_type(name, values), missing=True))
            for name, values in self._values.items()
        ]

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
            holds = self._same(node.this, node.expression)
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
        elif isinstance(node, (exp.Column, exp.Coalesce, exp.Boolean, exp.Null)):
            return self.compare(node, "=", exp.true(), truth)
        raise refusal(node, "is not a comparison of one column with constants, as a spec needs")

    def compare(
        self, left: Expression, operator: Operator, right: Expression, truth: bool = True
    ) -> Condition:
        if not left.find(exp.Column) and right.find(exp.Column):
            left, operator, right = right, _MIRRORED.get(operator, operator), left
        name, if_null = self._operand(left)
        value = self._value(name, right)
        if value is None:
            return FALSE
        if isinstance(value, (str, bool)) and operator in _MIRRORED:
            raise refusal(
                right,
                "is compared by order, which only numbers and dates have here; write it as one, "
                "or give the column's --type",
            )
        if if_null is not None and type(if_null) is not type(value):
            raise refusal(right, "is not of the sort that it is compared with")
        on_null = Constant(if_null is not None and _FUNCTIONS[operator](if_null, value) == truth)
        if name is None:
            return on_null
        test: Condition = Compare(name, operator, value)
        if value == "":
            self.notes["rulec takes the empty text for a missing value."] = None
            test = IsMissing(name, negated=operator == "!=")
        test = self._conformed(test if truth else opposite(test), name, value)
        return either(test, both(on_null, self._is_null(name)))

    def _among(self, left: Expression, items: list[Expression], truth: bool) -> Condition:
        name, if_null = self._operand(left)
        values = [self._value(name, each) for each in items]
        known = tuple(each for each in values if each is not None and each != "")
        if name is None or if_null is not None or len(known) < len(values) or not known:
            parts = [self.compare(left, "=", each, truth) for each in items]
            return either(*parts) if truth else both(*parts)
        test = one_of(name, known)
        return self._conformed(test if truth else opposite(test), name, known[0])

    def _same(self, left: Expression, right: Expression) -> Condition:
        """IS and IS NOT DISTINCT FROM, which are never unknown."""
        if not left.find(exp.Column):
            left, right = right, left
        if constant(right) is not None:
            return self.compare(left, "=", right)
        name, if_null = self._operand(left)
        return both(Constant(if_null is None), self._is_null(name) if name else Constant(True))

    def _operand(self, expression: Expression) -> tuple[str | None, Value | None]:
        """A column, and what stands in for its NULL. A constant is all stand-in."""
        node = bare(expression)
        if id(node) in self._names:
            return self._names[id(node)], None
        if type(node) is exp.Cast and (name := self._names.get(id(bare(node.this)))):
            to, declared = type_of(node.to), self._declared(name)
            keeps_value = node.to.is_type("text", "varchar", "date") and not node.to.expressions
            if keeps_value and to and (not declared or declared.type.is_label == to.is_label):
                return name, None
        if isinstance(node, exp.Coalesce) and len(node.expressions) == 1:
            if (name := self._names.get(id(bare(node.this)))) is not None:
                return name, self._value(name, node.expressions[0])
        elif not node.find(exp.Column):
            return None, self._value(None, node)
        raise refusal(node, "is not a plain column; give it a name in a subquery, and test that")

    def _value(self, name: str | None, expression: Expression) -> Value | None:
        if (value := constant(expression)) is None:
            return None
        declared = None if name is None else self._declared(name)
        value = _as_type(value, declared.type if declared else None)
        if name is not None:
            self._values[name].append(value)
        return value

    def _is_null(self, name: str) -> Condition:
        return self._conformed(IsMissing(name), name, "")

    def _conformed(self, test: Condition, name: str, value: Value) -> Condition:
        variable = self._declared(name) or Variable(name, infer_type(name, [value, None]))
        return conform(test, variable)


def _all(parts: Iterable[Condition]) -> Condition:
    """`and`, with `x >= 1 and x < 5` made a band."""
    joined = both(*parts)
    kept: list[Condition] = []
    for part in conjuncts(joined):
        match kept[-1:], part:
            case [Compare(name, ">" | ">=" as lower, low)], Compare(
                other, "<" | "<=" as upper, high
            ):
                if name == other and type(low) is type(high) and lt(low, high):
                    kept[-1] = Within(name, Interval(low, high, lower == ">=", upper == "<="))
                    continue
        kept.append(part)
    return both(*kept)
