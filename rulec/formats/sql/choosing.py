"""Which columns of a file are the rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from rulec.formats.sql.expressions import CHOICES, Expression, bare, spans_rows
from rulec.formats.sql.lineage import Lineage, Origin, Place
from rulec.support.errors import FormatError
from rulec.support.prose import listed


def is_case(expression: Expression) -> bool:
    node = bare(expression)
    while isinstance(node, exp.Cast):
        node = bare(node.this)
    return isinstance(node, CHOICES)


def choose(
    statements: Sequence[Expression], lineage: Lineage, names: Sequence[str]
) -> list[Origin]:
    """The columns with these names or positions, or else all that a CASE goes into."""
    queries = [list(_columns(place, lineage)) for each in statements for place in _places(each)]
    ruled = [[x for x in columns if _is_rule(x, lineage)] for columns in queries]
    cases = {
        id(x.expression): x for columns in reversed(ruled) for x in columns if is_case(x.expression)
    }
    numbered = sorted(cases.values(), key=lambda each: _start(each.expression))
    if not names:
        # The outermost queries: those whose rules no other query uses.
        used = {x for columns in ruled if columns for x in lineage.beneath(columns[0].place.query)}
        tops = [x for x in ruled if x and id(x[0].place.query) not in used]
        distinct = list(
            {
                tuple(id(_last(x, lineage).expression) for x in top): top for top in reversed(tops)
            }.values()
        )
        if len(distinct) == 1:
            return distinct[0]
        if not distinct:
            raise FormatError("no column is a CASE, or is computed from one")
        raise _which(f"{len(distinct)} queries have a CASE", numbered, ruled)
    chosen: list[Origin] = []
    for name in names:
        if name.isdecimal() and 0 < int(name) <= len(numbered):
            chosen.append(numbered[int(name) - 1])
            continue
        homes = [x for x in queries if set(map(str.lower, names)) <= set(map(_name, x))] or queries
        found = [x for columns in homes for x in columns if _name(x) == name.lower()]
        found = [x for x in found if _is_rule(x, lineage)] or [
            x for x in found if _last(x, lineage).expression
        ]
        used = {x for each in found for x in lineage.beneath(each.place.query)}
        found = [each for each in found if id(each.place.query) not in used] or found
        if len({id(_last(each, lineage).expression) for each in found}) != 1:
            fault = f"several columns are named {name}" if found else f"no CASE is named {name}"
            raise _which(fault, numbered, ruled)
        chosen.append(found[0])
    return chosen


def left_out(chosen: Sequence[Origin], lineage: Lineage) -> list[str]:
    """The other columns that the same query computes, but no CASE goes into row by row."""
    others = (x for x in _columns(chosen[0].place, lineage) if not _is_rule(x, lineage))
    lasts = (_last(each, lineage) for each in others if _name(each) not in map(_name, chosen))
    return [each.names[-1] for each in lasts if each.expression and each.names[-1]]


def _which(
    fault: str, numbered: Sequence[Origin], ruled: Sequence[Sequence[Origin]]
) -> FormatError:
    choices = [f"{each.names[-1] or 'unnamed'} ({at})" for at, each in enumerate(numbered, 1)]
    taken = set(map(_name, numbered)) | {""}
    choices += dict.fromkeys(x.names[-1] for each in ruled for x in each if _name(x) not in taken)
    return FormatError(
        f"{fault}; pick with --column: {listed(choices, 12, 'or') or 'there is none'}"
    )


def _places(statement: Expression) -> Iterator[Place]:
    is_statement = isinstance(statement, exp.DDL | exp.DML | exp.Command | exp.Alter)
    if not (is_statement or statement.find(exp.Select)):
        yield Place(statement)
    yield from map(Place, statement.find_all(exp.Select, exp.Update))


def _columns(place: Place, lineage: Lineage) -> Iterator[Origin]:
    query = place.query
    if isinstance(query, exp.Select):
        yield from lineage.columns(place)
    elif isinstance(query, exp.Update):
        changes = (each for each in query.expressions if isinstance(each, exp.EQ))
        yield from (Origin((x.this.name,), (), place, x.expression) for x in changes)
    elif query is not None:  # an expression on its own
        yield Origin((query.alias,), (), Place(None), query.unalias())


def _name(origin: Origin) -> str:
    return origin.names[-1].lower()


def _is_rule(origin: Origin, lineage: Lineage) -> bool:
    assert origin.expression is not None
    return lineage.has_case(origin.expression, origin.place) and not spans_rows(origin.expression)


def _last(origin: Origin, lineage: Lineage) -> Origin:
    return [origin, *lineage.trace(origin.expression, origin.place)][-1]


def _start(expression: Expression) -> tuple[int, int]:
    marked = (each.meta for each in expression.dfs() if "line" in each.meta)
    return next(((each["line"], each["col"]) for each in marked), (0, 0))
