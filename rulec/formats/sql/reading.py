"""A SQL CASE expression as a spec, faults and all: a CASE without ELSE keeps its gap."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rulec.data.sources.text import read_text
from rulec.formats.read.assembling import as_real, assemble
from rulec.formats.read.declaring import Declarations
from rulec.spec.building import Branch, flatten
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Keyword, Leaf
from rulec.spec.types import Kind, Variable
from rulec.support.errors import FormatError, LimitError, OptionError, import_extra
from rulec.support.prose import listed

sqlglot = import_extra("sqlglot", "sql")

from sqlglot import exp  # noqa: E402

from rulec.formats.sql.conditions import (  # noqa: E402
    Conditions,
    Expression,
    bare,
    cast,
    constant,
    line_of,
    type_of,
)
from rulec.formats.sql.parsing import parse  # noqa: E402

_QUOTED_NAME = re.compile(r"`|(?<![\w\]])(?<!ARRAY )\[[^\W\d][^\]]*\]", re.I)
_TRANSACT = re.compile(
    r"\bSELECT\s+TOP\b|\bNOLOCK\b|\bISNULL\s*\([^(),]*,|\bdbo\]?\.|^ *GO\s*?$", re.I | re.M
)
# What stands around SQL and is none: the commas of a pasted column, and dbt's table names.
_LOOSE_COMMA = re.compile(r"\A(\s*),|,(?=\s*\Z)")
_DBT = re.compile(r"(?<!')\{\{-?\s*(ref|source|config)\([^{}]*\}\}")
_GO = re.compile(r"^[ \t]*GO[ \t\r]*$", re.I | re.M)


class _Found(NamedTuple):
    name: str
    case: Expression
    casts: list[Expression]  # around it, innermost first


def read_sql(
    path: Path,
    *,
    column: str | None = None,
    dialect: str | None = None,
    types: Iterable[str] = (),
    encoding: str | None = None,
) -> Decision:
    """Read a bare CASE, or the one that makes `column` in a query, view or UPDATE.

    Columns take their types from `types`, from a CREATE TABLE in the file, or from their use.
    """
    text, declarations = read_text(path, encoding), Declarations(types)
    grammar = _dialect(dialect, text)
    text = _plain_sql(text)
    try:
        return _read(text, grammar, column, declarations)
    except RecursionError:
        raise LimitError(f"{path} has functions or queries nested too deep") from None


def _plain_sql(text: str) -> str:
    """The text without what tools put around SQL. Every line stays where it is."""
    text = _DBT.sub(lambda tag: "t" * (tag[1] != "config") + "\n" * tag[0].count("\n"), text)
    return _GO.sub(";", _LOOSE_COMMA.sub(r"\1", text))


def _dialect(name: str | None, text: str) -> Any:
    if name is None:
        code = re.sub(r"'[^']*'|--.*", "", text)
        name = "sqlite" if _QUOTED_NAME.search(code) else ""  # it takes every style of quoted name
        name = "tsql" if _TRANSACT.search(code) and "`" not in code else name
        if name == "sqlite" and "\\" in text:
            raise FormatError("a backslash means different things in SQL dialects; pass --dialect")
    try:
        return sqlglot.Dialect.get_or_raise(str(name).lower().replace("postgresql", "postgres"))
    except ValueError as error:
        raise OptionError(str(error)) from None


def _read(text: str, grammar: Any, column: str | None, declarations: Declarations) -> Decision:
    statements = parse(text, grammar)
    output, case, casts = _pick(list(_cases(statements)), column)
    names = _column_names(case, grammar)
    declarations.require_known(list(dict.fromkeys(names.values())))
    created = _created(statements)

    @cache
    def declared(name: str) -> Variable | None:
        found = created.get(name.lower())
        return declarations.of(name) or (found and Variable(name, found.type))

    conditions = Conditions(names, declared)

    def expand(item: Expression) -> Leaf | list[Branch[Expression]]:
        node = bare(item)
        if not isinstance(node, (exp.Case, exp.If)):
            value = constant(node)
            for each in casts:
                value = cast(value, each)
            return Leaf((as_real(value) if isinstance(value, Decimal) else value,))
        is_case = isinstance(node, exp.Case)
        branches = [
            Branch(
                Keyword.ELIF if position else Keyword.IF,
                conditions.compare(node.this, "=", arm.this)
                if is_case and node.this and node.this != exp.true()
                else conditions.where(arm.this),
                arm.args["true"],
                f"line {line}" if (line := line_of(arm.this)) else "",
            )
            for position, arm in enumerate(node.args["ifs"] if is_case else [node])
        ]
        otherwise = node.args.get("default" if is_case else "false")
        return branches + ([Branch(Keyword.ELSE, None, otherwise)] if otherwise else [])

    nodes = flatten(case, expand)
    inputs = conditions.inputs()
    notes = [*conditions.notes]
    if guessed := [each for each in inputs if declared(each.name) is None]:
        reals = any(each.type.kind is Kind.REAL for each in guessed)
        notes.append(
            f"The SQL gives no type for {listed([each.name for each in guessed])}, so NULL is "
            f"allowed{' and a number is any real' * reals}. "
            "Narrow the declarations, or pass --type."
        )
    if days := [each.name for each in guessed if each.type.kind is Kind.DATE]:
        notes.append(f"Times of day in {listed(days)} are left out, and so is any gap among them.")
    if (query := case.parent_select) and query.args.get("where"):
        notes.append("The query's WHERE is left out; if the rules rely on it, add `assume`.")
    return assemble(nodes, inputs, [output or DEFAULT_OUTPUT], notes=notes)


def _cases(statements: Sequence[Expression]) -> Iterator[_Found]:
    """Each CASE that is a whole column."""
    for statement in statements:
        for case in statement.dfs(prune=lambda node: isinstance(node, (exp.Case, exp.If))):
            if not isinstance(case, (exp.Case, exp.If)):
                continue
            whole: Expression = case
            casts: list[Expression] = []
            while isinstance(whole.parent, (exp.Paren, exp.Cast)):
                whole = whole.parent
                casts += [whole] * isinstance(whole, exp.Cast)
            around = whole.parent
            if around is None or isinstance(around, (exp.Alias, exp.Select)):
                yield _Found(around.alias if isinstance(around, exp.Alias) else "", case, casts)
            elif isinstance(around, exp.EQ) and isinstance(around.parent, exp.Update):
                yield _Found(around.this.name, case, casts)


def _pick(found: Sequence[_Found], column: str | None) -> _Found:
    """The CASE with this name, or at this position from 1."""
    if not found:
        raise FormatError("no column is a CASE; one inside a function or a sum must be taken out")
    wanted = [
        each
        for position, each in enumerate(found, 1)
        if column is None or str(column).lower() in (each.name.lower(), str(position))
    ]
    if len(wanted) == 1:
        return wanted[0]
    choices = [f"{each.name or 'unnamed'} ({at})" for at, each in enumerate(found, 1)]
    fault = f"{len(wanted)} columns are a CASE" if wanted else f"no CASE is named {column}"
    raise FormatError(f"{fault}; pick one with --column: {listed(choices, 12, 'or')}")


def _column_names(case: Expression, grammar: Any) -> dict[int, str]:
    """An input's name for each Column node: as first spelled, with its table only if need be."""
    groups: dict[str, list[Expression]] = {}
    for node in case.dfs():
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            key = grammar.normalize_identifier(node.this.copy()).name
            groups.setdefault(key, []).append(node)
    names = {}
    for nodes in groups.values():
        tables = {node.table.lower() for node in nodes} - {""}
        for node in nodes:
            prefix = f"{node.table.lower()}." if len(tables) > 1 and node.table else ""
            names[id(node)] = prefix + nodes[0].name
    return names


def _created(statements: Sequence[Expression]) -> dict[str, Variable | None]:
    """The columns of every CREATE TABLE; None where two tables disagree."""
    columns: dict[str, Variable | None] = {}
    for definition in (
        each for statement in statements for each in statement.find_all(exp.ColumnDef)
    ):
        required = any(
            isinstance(kind, (exp.NotNullColumnConstraint, exp.PrimaryKeyColumnConstraint))
            and not kind.args.get("allow_null")
            for kind in (each.args.get("kind") for each in definition.constraints)
        )
        name, type = definition.name.lower(), type_of(definition.kind)
        variable = Variable(name, replace(type, missing=not required)) if type else None
        columns[name] = variable if columns.get(name, variable) == variable else None
    return columns
