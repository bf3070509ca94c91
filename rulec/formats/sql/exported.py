"""rulec's own SQL export, read back: `CASE WHEN <the row is sound> THEN <the tree> END`.

The export spells out, for its engine, how rulec reads a cell. Here that is taken off again, and
what the guard demands of each column becomes the input's type.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from sqlglot import exp

from rulec.formats.sql.engines import ENGINES
from rulec.formats.sql.expressions import Expression, bare, shown_as_sql
from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, join, meet
from rulec.geometry.lowering import lower
from rulec.geometry.pieces import labels_in, ranges_in
from rulec.geometry.regions import fold
from rulec.spec.conditions import Condition, all_of, atoms, conjuncts
from rulec.spec.model import Assume, Decision
from rulec.spec.types import Kind, Type, Variable

_CREDIT = re.compile(r"/\* Written by rulec for (\w+)\.")
_LOGIC = (exp.And, exp.Or, exp.Not, exp.Paren)
_WRAPPERS = (exp.Cast, exp.Date, exp.TsOrDsToDate, exp.Trim, exp.Paren)
_WIDEST = re.compile(r"1\.7976931348623157e308|9999-12-31|1e16")


class Unguarded(NamedTuple):
    tree: Expression
    guard: Expression | None
    types: dict[str, Type]


def exported_dialect(text: str) -> str | None:
    found = _CREDIT.search(text)
    return next((key for key, x in ENGINES.items() if found and x.title == found[1]), None)


def unguarded(expression: Expression) -> Unguarded:
    tree = bare(expression.this if isinstance(expression, exp.Cast) else expression)
    is_guarded = isinstance(tree, exp.Case) and len(tree.args["ifs"]) == 1
    guard = tree.args["ifs"][0] if is_guarded and not tree.args.get("default") else None
    types: dict[str, Type] = {}
    for arm in list(tree.find_all(exp.If, bfs=False)):
        for test in list(_tests(arm.this)):
            if (plain := _plain(test, arm is guard, types)) is not test:
                test.replace(plain)
    return (
        Unguarded(guard.args["true"], guard.this, types) if guard else Unguarded(tree, None, types)
    )


def _tests(condition: Expression) -> Iterator[Expression]:
    """The comparisons in a condition. Single precision has a test of its own, which is dropped."""
    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.Case):
            pending.append(node.replace(node.args["default"]))
        elif isinstance(node, _LOGIC):
            pending += node.iter_expressions()
        else:
            yield node


def _plain(test: Expression, in_guard: bool, types: dict[str, Type]) -> Expression:
    columns = list(test.find_all(exp.Column))
    if not columns:
        return test
    column, subject = columns[0], test.this if isinstance(test, exp.Predicate) else test
    while isinstance(subject, _WRAPPERS):
        subject = subject.this
    is_null = exp.Is(this=column.copy(), expression=exp.Null())
    literals = [each for each in test.find_all(exp.Literal) if not each.find_ancestor(exp.Trim)]
    texts = {each.name for each in literals if each.is_string}
    is_negated = isinstance(test, exp.NEQ) or bool(test.args.get("negate"))
    if subject is column and len(columns) == 1 and not test.find(exp.RegexpFullMatch):
        is_nan = "NaN" in texts and test.find(exp.DataType) and len(texts) == 1
        if "" in texts or is_nan:
            return exp.Not(this=is_null) if is_negated else is_null
        is_flag = isinstance(test, exp.In) and [x.name for x in literals] == ["0", "1"]
        if not (in_guard and (is_flag or any(_WIDEST.fullmatch(x.name) for x in literals))):
            if isinstance(test, exp.Predicate):
                test.set("this", column.copy())
                return test
            return column.copy()
        if is_flag and not texts:
            types[column.name] = Type(Kind.BOOLEAN, missing=True)
    elif not in_guard:
        return test
    # What is left tests that a cell is a sound one, as every value of the type is.
    kind = _kind(test)
    if kind and (kind.kind is not Kind.REAL or column.name not in types):
        types[column.name] = replace(kind, missing=True)
    is_denied = isinstance(test.parent, exp.Not)
    return is_null if is_denied else exp.Not(this=is_null)


def _kind(test: Expression) -> Type | None:
    text = re.sub(r'"(?:[^"]|"")*"', "", shown_as_sql(test).lower())  # but for its name
    if test.find(exp.Lower, exp.RegexpFullMatch):  # which look for a near miss of a label
        return Type(Kind.CATEGORY)
    if re.search(r"\b(?:round|rint)\(", text):
        found = re.search(r"\* 1e(\d+)|, (\d+)\)$", text)
        places = int(found[1] or found[2]) if found else 0
        return Type(Kind.DECIMAL, places) if places else Type(Kind.INTEGER)
    if re.search(r"as date\)|\bdate\(", text):
        return Type(Kind.DATE)
    return Type(Kind.REAL) if re.search(r"finite|e308|9e999", text.replace("_", "")) else None


def lifted(inputs: Sequence[Variable], guard: Condition) -> tuple[list[Variable], list[Condition]]:
    """The inputs with what the guard demands of each alone in its type, and what else it does."""
    demands: dict[str | None, list[Condition]] = {}
    for part in conjuncts(guard):
        names = {atom.name for atom in atoms(part)}
        demands.setdefault(names.pop() if len(names) == 1 else None, []).append(part)
    variables, rest = [], demands.get(None, [])
    for variable in inputs:
        demand = all_of(demands.get(variable.name, []))
        program = lower(Decision((variable,), (), (), assumptions=(Assume(demand),)))
        (axis,) = program.axes
        cells = fold(program.assumed, program.axes, lambda _, x: x, _meeting(axis.all), join)
        type = replace(variable.type, missing=bool(axis.missing) and contains(cells, axis.size))
        present = meet(cells, axis.present)
        ranges = ranges_in(axis, cells) if isinstance(axis, NumberAxis) else []
        labels = labels_in(axis, cells) if isinstance(axis, LabelAxis) and type.is_label else None
        if present == axis.present:
            pass
        elif len(ranges) == 1:
            type = replace(type, bounds=ranges[0])
        elif labels and labels.named and not labels.negated:
            type = Type(Kind.LABELS, labels=tuple(map(str, labels.named)), missing=type.missing)
        else:
            rest = [*rest, demand]
        variables.append(Variable(variable.name, type))
    return variables, rest


def _meeting(whole: Cells) -> Callable[[Iterable[Cells]], Cells]:
    return lambda parts: reduce(meet, parts, whole)
