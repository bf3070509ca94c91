"""Small questions about a node of sqlglot's tree: its line, its type, and how to refuse it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sqlglot import ErrorLevel, exp

from rulec.formats.sql.engines import Engine
from rulec.spec.types import Kind, Type
from rulec.support.errors import FormatError
from rulec.support.limits import MAX_DECIMAL_PLACES

Expression = Any  # a node of sqlglot's tree
CHOICES = (exp.Case, exp.If, exp.DecodeCase)
PREDICATES = (exp.Predicate, exp.Not, exp.And, exp.Or)
_SHOWN_NODES = 60


def line_of(expression: Expression) -> int | None:
    return next((each.meta["line"] for each in expression.dfs() if "line" in each.meta), None)


def shown_as_sql(expression: Expression) -> str:
    return str(expression.sql(comments=False, unsupported_level=ErrorLevel.IGNORE))


def refusal(expression: Expression, cause: str) -> FormatError:
    is_short = all(count < _SHOWN_NODES for count, _ in enumerate(expression.dfs()))
    shown = f"this {expression.key.upper()}"
    if is_short:
        plain = expression.copy()
        for division in plain.find_all(exp.Div):  # or sqlglot would add casts to keep its meaning
            division.set("typed", False)
            division.set("safe", False)
        shown = shown_as_sql(plain)[:80]
    line = line_of(expression)
    return FormatError(f"line {line}: " * bool(line) + f"{shown} {cause}")


def bare(expression: Expression) -> Expression:
    while isinstance(expression, exp.Paren):
        expression = expression.this
    return expression


def parts_of(expression: Expression) -> list[Expression]:
    """The identifiers of a column or of a field in one; none for anything else."""
    node, fields = bare(expression), list[Expression]()
    while isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        node, fields = bare(node.this), [node.expression, *fields]
    is_column = isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier)
    return [*node.parts, *fields] if is_column else []


def spans_rows(node: Expression) -> bool:
    """Whether it is worked out over several rows. SQLite's MAX(a, b) is not."""
    if isinstance(node, exp.Max | exp.Min) and node.expressions:
        return False
    return isinstance(node, exp.AggFunc | exp.Window | exp.Query)


def type_of(declared: Expression, engine: Engine) -> Type | None:
    """What a SQL type holds, if a spec has the like."""
    if not isinstance(declared, exp.DataType):
        return None
    sizes = [int(each.name) for each in declared.expressions if each.name.isdecimal()]
    if declared.is_type("boolean", "bit") and sizes in ([], [1]):
        return Type(Kind.BOOLEAN)
    if declared.is_type(*exp.DataType.INTEGER_TYPES):
        return Type(Kind.INTEGER)
    places = [*sizes, 0, 0][1]
    is_grid = sizes and places <= MAX_DECIMAL_PLACES and engine.title != "SQLite"  # which is lax
    if declared.is_type("decimal") and is_grid:
        return Type(Kind.DECIMAL, places) if places else Type(Kind.INTEGER)
    if declared.is_type("float", "double") and len(sizes) == 1 and engine.singles:
        is_single = sizes[0] <= 24 and engine.title != "Oracle"
        return Type(Kind.FLOAT32 if is_single else Kind.REAL)
    if declared.is_type("float") and engine.singles:  # `parsing` has told the two widths apart
        return Type(Kind.FLOAT32)
    if declared.is_type(*exp.DataType.REAL_TYPES):
        return Type(Kind.REAL)
    if str(declared.args.get("kind")).lower() == "citext":  # PostgreSQL's text that ignores case
        return Type(Kind.CATEGORY)
    if declared.is_type(*exp.DataType.TEXT_TYPES, "enum"):
        is_padded = declared.is_type("char", "nchar", "bpchar")
        return replace(text_type(engine), exact=False) if is_padded else text_type(engine)
    return Type(Kind.DATE) if declared.is_type("date") and engine.title != "Oracle" else None


def text_type(engine: Engine) -> Type:
    """Where the engine may take `Active` for `active`, such a cell stays in doubt."""
    return Type(Kind.CATEGORY, exact=not engine.ignores_case)
