"""Where a column comes from: through CTEs, views and subqueries, to a table or an expression."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sqlglot import Dialect, exp

from rulec.formats.sql.engines import Engine
from rulec.formats.sql.expressions import (
    CHOICES,
    PREDICATES,
    Expression,
    bare,
    parts_of,
    spans_rows,
)
from rulec.formats.sql.templates import MARK
from rulec.support.errors import LimitError
from rulec.support.limits import MAX_INLINED

_MOST_PATHS = 200_000  # a CTE that joins the last one to itself doubles them


class Visit(NamedTuple):
    """One step down into something that a FROM names."""

    source: int  # the node's id
    alias: str
    is_optional: bool  # an outer join or a ROLLUP may put NULL for all its columns


@dataclass(frozen=True, eq=False)
class Place:
    """A query, as reached by one path. A CTE that is joined twice gives two places."""

    query: Expression | None
    path: tuple[Visit, ...] = ()
    caller: Place | None = None  # whose columns a LATERAL subquery sees

    @property
    def is_optional(self) -> bool:
        return any(each.is_optional for each in self.path)


class Origin(NamedTuple):
    names: tuple[str, ...]  # of the column, and then of fields in it
    key: tuple[str, ...]  # the same, as the engine compares them
    place: Place
    expression: Expression | None = None  # that makes it; None if it is stored
    definition: Expression | None = None  # in a CREATE TABLE
    is_sure: bool = True  # or else only taken to be in a table whose columns are unknown

    @property
    def identity(self) -> tuple[object, ...]:
        return self.place.path, id(self.expression) if self.expression else self.key


class Lineage:
    def __init__(self, statements: Sequence[Expression], grammar: Dialect, engine: Engine) -> None:
        self._grammar, self._engine = grammar, engine
        self._created: dict[str, list[Expression]] = {}
        for each in statements:
            if isinstance(each, exp.Create | exp.Alter) and (table := each.find(exp.Table)):
                self._created.setdefault(table.name.lower(), []).append(each)
            elif isinstance(each, exp.Command) and each.name.upper() == "ALTER":  # left unparsed
                for word in re.findall(r"\w+", each.text("expression").lower()):
                    self._created.setdefault(word, []).append(each)
        # What a query made is no longer all that a table holds, once rows are added or changed.
        writes = (x for x in statements if isinstance(x, exp.Insert | exp.Update | exp.Merge))
        self._written = {table.name.lower() for x in writes if (table := x.find(exp.Table))}
        self._found: dict[tuple[object, ...], Origin | None] = {}
        self._has_case: dict[int, bool] = {}
        self._visits = 0
        self._qualified = cache(self._qualified_in)
        self._queries: dict[int, Expression] = {}

    def key(self, identifier: Expression) -> str:
        return str(self._grammar.normalize_identifier(identifier.copy()).name)

    def trace(self, column: Expression, place: Place) -> Iterator[Origin]:
        """What a column is, and in turn what that is, for as long as it is only passed on."""
        while parts := parts_of(column):
            origin = self._resolve(column, parts, place)
            yield origin
            column, place = origin.expression, origin.place

    def has_case(self, expression: Expression, place: Place) -> bool:
        """Whether a CASE goes into it, row by row."""
        if id(expression) not in self._has_case:
            self._has_case[id(expression)] = False
            nodes = list(expression.dfs(prune=spans_rows))
            self._has_case[id(expression)] = any(map(_chooses, nodes)) or any(
                origin.expression and self.has_case(origin.expression, origin.place)
                for node in nodes
                if isinstance(node, exp.Column) and parts_of(node)
                for origin in [self._resolve(node, node.parts, place)]
            )
        return self._has_case[id(expression)]

    def columns(self, place: Place) -> Iterator[Origin]:
        """The columns of a SELECT that expressions make, with `*` spelled out."""
        self._visits += 1
        if self._visits > MAX_INLINED:
            raise LimitError(f"spelling out `*` takes more than {MAX_INLINED:,} subqueries")
        for item in place.query.expressions if isinstance(place.query, exp.Select) else ():
            if not item.is_star:
                name = item.args.get("alias") or (parts_of(item) or [exp.to_identifier("")])[-1]
                yield Origin((name.name,), (self.key(name),), place, item.unalias())
                continue
            keys = {
                inner.key[0]: inner.names
                for source, visit in self._starred(item, place)
                if (query := self._query_of(source)) and visit not in place.path
                for inner in self.columns(Place(query, (*place.path, visit)))
            }
            for key, names in keys.items():
                # The column as if it were written out, so that it belongs to this query.
                name = exp.to_identifier(key, quoted=True)
                origin = self._from_star(item, place, names, (key,))
                if origin and origin.expression and origin.place is place:  # under REPLACE
                    yield origin
                elif origin:
                    column = exp.Column(
                        this=name, table=item.args.get("table") and item.args["table"].copy()
                    )
                    yield Origin(names, (key,), place, self._queries[self._noted(column)])

    def beneath(self, query: Expression | None) -> set[int]:
        """The ids of the queries that this one reads from, however far down."""
        found, pending = set[int](), [query]
        while pending:
            for source, _ in self._sources(Place(pending.pop())):
                if (inner := self._query_of(source)) and id(inner) not in found:
                    found.add(id(inner))
                    pending += [
                        inner,
                        *(inner.find_all(exp.Select) if inner.key != "select" else ()),
                    ]
        return found

    def _resolve(self, column: Expression, parts: list[Expression], place: Place) -> Origin:
        names, key = tuple(each.name for each in parts), tuple(map(self.key, parts))
        sources = self._sources(place)
        aliases = {visit.alias.lower() for _, visit in sources}
        if len(parts) == 1 and len(sources) != 1:
            # Beside `t.a`, a bare `a` can only be the same column.
            tables = self._qualified(self._noted(place.query or column.root())).get(key[0], set())
            if len(tables := tables & aliases if sources else tables) == 1:
                names, key = (*tables, *names), (*tables, *key)
        for source, visit in sources:
            written = [each.name.lower() for each in getattr(source, "parts", ())]
            lowered = [each.lower() for each in names[:-1]]
            for size in (1, 2, 3):
                if (
                    lowered[:size]
                    == ([visit.alias.lower()] if size == 1 else written[-size:])
                    != []
                ):
                    inner = Place(None, (*place.path, visit))
                    unknown = Origin(names[size:], key[size:], inner, is_sure=False)
                    return self._in_source(source, visit, place, unknown) or unknown
        origin = self._among(sources, place, names, key)
        if not (origin and origin.is_sure) and (alias := self._earlier(column, key, place)):
            return alias
        if origin is None and place.caller:
            return self._resolve(column, parts, place.caller)
        if not sources:  # a bare CASE: the file's tables give its types, if they agree
            found = [x for name in self._created if (x := self._definition(name, "", names[-1]))]
            definition = found[0] if found and all(x == found[0] for x in found) else None
            return Origin(names, key, place, None, definition)
        return origin or Origin(names, key, place, is_sure=False)

    def _noted(self, query: Expression) -> int:
        self._queries[id(query)] = query
        return id(query)

    def _qualified_in(self, query: int) -> dict[str, set[str]]:
        root, tables = self._queries[query], dict[str, set[str]]()
        for node in root.dfs(prune=lambda node: node is not root and isinstance(node, exp.Query)):
            if isinstance(node, exp.Column) and len(parts_of(node)) == 2:
                tables.setdefault(self.key(node.this), set()).add(node.table.lower())
        return tables

    def _earlier(self, column: Expression, key: tuple[str, ...], place: Place) -> Origin | None:
        """An earlier column of the same SELECT, unless that uses a stored one of its name."""
        if not (self._engine.sees_aliases and isinstance(place.query, exp.Select)):
            return None
        for item in place.query.expressions:
            if isinstance(item, exp.Alias) and (self.key(item.args["alias"]),) == key:
                while column.parent is not None and column.parent is not place.query:
                    column = column.parent
                uses = {self.key(x.this) for x in item.find_all(exp.Column) if parts_of(x)}
                if key[0] not in uses and (item.index or 0) < (column.index or 0):
                    return Origin((item.alias,), key, place, item.this)
        return None

    def _among(
        self,
        sources: Sequence[tuple[Expression, Visit]],
        place: Place,
        names: tuple[str, ...],
        key: tuple[str, ...],
    ) -> Origin | None:
        found = []
        for source, visit in sources:
            unknown = Origin(names, key, Place(None, (*place.path, visit)), is_sure=False)
            if origin := self._in_source(source, visit, place, unknown):
                found.append((origin, visit))
        found = [each for each in found if each[0].is_sure] or found
        # Several are sure only under USING, which takes the first unless that may be NULL.
        if len(found) == 1 or (found and found[0][0].is_sure and not found[0][1].is_optional):
            return found[0][0]
        return Origin(names, key, place, is_sure=found[0][0].is_sure) if found else None

    def _in_source(
        self, source: Expression, visit: Visit, place: Place, unknown: Origin
    ) -> Origin | None:
        """The column in one source; None if that surely lacks it."""
        memo = unknown.place.path, unknown.key
        if memo not in self._found:
            if len(self._found) > _MOST_PATHS:
                raise LimitError(f"the query reaches its columns by over {_MOST_PATHS:,} paths")
            self._found[memo] = unknown  # for a query that names itself
            if visit not in place.path:
                self._found[memo] = self._looked_up(source, place, unknown)
        return self._found[memo]

    def _looked_up(self, source: Expression, place: Place, unknown: Origin) -> Origin | None:
        names, key, query = unknown.names, unknown.key, self._query_of(source)
        if query is None:
            if not isinstance(source, exp.Table) or source.alias_column_names or names[1:]:
                return unknown
            definition = self._definition(source.name, source.db, names[0])
            return unknown._replace(definition=definition, is_sure=bool(definition))
        inner = Place(query, unknown.place.path, place if isinstance(source, exp.Lateral) else None)
        holder = query.parent
        renamed = source.alias_column_names or (
            [each.name for each in holder.this.expressions]
            if isinstance(holder, exp.Create)
            else holder.alias_column_names
        )
        items = query.selects
        if renamed and any(each.is_star for each in items):
            return unknown
        for position, item in enumerate(items):
            if item.is_star or MARK in item.alias_or_name:
                continue
            own = item.args.get("alias") or (parts_of(item) or [None])[-1]
            if position < len(renamed):
                is_it = renamed[position].lower() == names[0].lower()
            else:
                is_it = own is not None and self.key(own) == key[0]
            if is_it and isinstance(query, exp.Select) and not names[1:]:
                return Origin(names, key, inner, item.unalias())
            if is_it:  # a field of it, or one of several under a UNION
                return unknown._replace(is_sure=True)
        is_open = any(MARK in each.alias_or_name for each in items if not each.is_star)
        for star in (each for each in items if each.is_star):
            if not isinstance(query, exp.Select):
                return unknown
            if origin := self._from_star(star, inner, names, key):
                if origin.is_sure:
                    return origin
                unknown, is_open = unknown if is_open else origin, True
        return unknown if is_open else None

    def _from_star(
        self, item: Expression, place: Place, names: tuple[str, ...], key: tuple[str, ...]
    ) -> Origin | None:
        star = item if isinstance(item, exp.Star) else item.this
        changes = {
            name: nodes or [] for name, nodes in star.args.items() if isinstance(nodes, list)
        }
        for kind, nodes in changes.items():
            for node in nodes:
                if node.alias_or_name.lower() == names[0].lower():
                    is_new = kind in ("replace", "rename")
                    return Origin(names, key, place, node.this) if is_new else None
        return self._among(self._starred(item, place), place, names, key)

    def _starred(self, item: Expression, place: Place) -> list[tuple[Expression, Visit]]:
        table = item.text("table").lower()
        return [each for each in self._sources(place) if table in ("", each[1].alias.lower())]

    def _sources(self, place: Place) -> list[tuple[Expression, Visit]]:
        query = place.query
        if query is None:
            return []
        first = query.args.get("from_") or query.args.get("from")
        nodes = [query.this] * isinstance(query, exp.Update) + ([first.this] if first else [])
        group = query.args.get("group")
        is_rolled = bool(group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))
        found = _joined(nodes, query.args.get("joins") or [], is_rolled)
        return [(node, Visit(id(node), node.alias_or_name, flag)) for node, flag in found]

    def _query_of(self, source: Expression) -> Expression | None:
        """The query behind a subquery, a CTE or a view."""
        if source.args.get("pivots"):
            return None
        if not isinstance(source, exp.Table):
            inner = source.this if isinstance(source, exp.Lateral) else source
            inner = inner.unnest() if isinstance(inner, exp.Subquery) else None
            return inner if isinstance(inner, exp.Query) else None
        node: Expression = source
        name = source.name.lower()
        while node.parent is not None and not source.db:
            node, child = node.parent, node
            if isinstance(node, exp.With):
                seen = node.expressions[: child.index]
            else:
                seen = [] if isinstance(child, exp.With) else getattr(node, "ctes", [])
            for each in seen:
                if each.alias.lower() == name:
                    return each.this.unnest() if isinstance(each.this, exp.Query) else None
        made = self._made(name, source.db)
        query = made.expression if made and made is not source.root() else None
        query = None if name in self._written else query
        return query.unnest() if isinstance(query, exp.Query) else None

    def _made(self, table: str, schema: str) -> Expression | None:
        """The one statement that makes a table, if nothing else in the file changes it."""
        found = [
            each
            for each in self._created.get(table.lower(), ())
            if not (schema and (own := each.find(exp.Table)))
            or own.db.lower() in ("", schema.lower())
        ]
        return found[0] if len(found) == 1 and isinstance(found[0], exp.Create) else None

    def _definition(self, table: str, schema: str, column: str) -> Expression | None:
        made = self._made(table, schema)
        columns = made.this.expressions if made else ()
        wanted = (x for x in columns if isinstance(x, exp.ColumnDef))
        return next((each for each in wanted if each.name.lower() == column.lower()), None)


def _chooses(node: Expression) -> bool:
    """A CASE, or a condition that is counted as 1 or 0."""
    is_counted = isinstance(node, exp.Cast | exp.Add | exp.Mul) and any(
        isinstance(bare(each), PREDICATES) for each in node.iter_expressions()
    )
    return is_counted or isinstance(node, CHOICES)


def _joined(
    nodes: Sequence[Expression], joins: Sequence[Expression], is_optional: bool
) -> list[tuple[Expression, bool]]:
    """Each table of a FROM, and whether a join may put NULL for it."""
    found = []
    for node in nodes:
        is_group = isinstance(node, exp.Subquery) and isinstance(
            node.this, exp.Table | exp.Subquery
        )
        if is_group and not node.alias:
            found += _joined([node.this], [], is_optional)
        else:
            found.append((node, is_optional))
        joins = [*(node.args.get("joins") or []), *joins]
    for join in joins:
        is_apart = join.method == "POSITIONAL" or (join.kind == "OUTER" and not join.side)
        if join.side in ("RIGHT", "FULL") or is_apart:
            found = [(node, True) for node, _ in found]
        is_outer = join.side in ("LEFT", "FULL") or join.this.args.get("cross_apply") is False
        found += _joined([join.this], [], is_optional or is_outer or is_apart)
    return found
