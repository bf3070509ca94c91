"""A Plan as one query: a SELECT for each layer of steps, and a last one that gives the outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from rulec.data.options import ReadOptions, split_list
from rulec.formats.sql.steps.grids import MOST_TICKS
from rulec.formats.sql.steps.layers import Layer, Layers
from rulec.formats.sql.steps.numbers import Ratio
from rulec.formats.sql.steps.target import StepSql
from rulec.formats.sql.steps.values import Held, Values
from rulec.formats.sql.writing import whole_text
from rulec.formats.write.policies import results_of
from rulec.formats.write.targets import Phrase, reading_options
from rulec.geometry.steps.plan import Plan
from rulec.spec.types import Kind, Type
from rulec.support.errors import FormatError

# For an input without bounds: the first of these with which the arithmetic stays in integers.
_CAPS = (MOST_TICKS, 10**12, 10**9)


class Query(NamedTuple):
    sql: StepSql
    layers: list[Layer]
    is_answered: str
    reason: str
    results: dict[str, str]  # by step; they mean nothing in a row that is not answered


def query_of(
    plan: Plan,
    names: Sequence[str],
    dialect: str,
    columns: Mapping[str, str],
    sources: Mapping[str, str] | None,
    options: ReadOptions,
    taken: Sequence[str],
    floats: bool = False,
    with_reason: bool = True,
) -> Query:
    """`taken` are the names of the table's columns."""
    found, refusal = [], None
    for cap in _CAPS:
        values = Values(plan, dialect, columns, sources, options, Layers(taken), floats, cap)
        try:
            values.compute(names)
        except FormatError as error:
            refusal = error
        else:
            found.append(values)
        if not (values.is_capped and values.numbers.overflowed):
            break
    if not found:
        assert refusal
        raise refusal
    values = next((each for each in found if not each.numbers.overflowed), found[0])
    sql, layers, types = values.sql, values.layers, plan.policy.variables
    results = {}
    for name in names:
        values.wholes.hint, type = name, types[name].type
        if name in values.lists:
            members = [layers.column(_plain(values, it, type), name) for it in values.lists[name]]
            results[name] = sql.dialect.list_of(members, type)
        else:
            results[name] = _plain(values, values.value(name), type)
    tests = [values.sound, *(f"({each}) IS NOT FALSE" for each in values.demands)]
    is_answered = layers.column(sql.conjunction([*map(Phrase, tests)]), "answered")
    further = [
        f"  WHEN NOT ({test}) THEN {sql.dialect.text(why)}" for test, why in values.demands.items()
    ]
    reason = sql.reason(further) if with_reason else ""
    return Query(
        sql,
        layers.needed_by([is_answered, reason, *results.values()]),
        is_answered,
        reason,
        results,
    )


def _plain(values: Values, value: Held, type: Type) -> str:
    """A value as a column gives it: an integer if its type says so, and any other as a double."""
    if isinstance(value, str):
        return value
    if isinstance(value, Ratio) and type.kind is Kind.INTEGER:
        is_wide = max(-value.top.low, value.top.high) >= 2**63
        return value.top.sql if is_wide else f"CAST({value.top.sql} AS BIGINT)"
    return values.dialect.doubles(values.numbers.as_float(value).text.sql)


def write_sql(
    plan: Plan,
    *,
    dialect: str = "duckdb",
    output: str | None = None,
    reason: bool = False,
    columns: Mapping[str, str] | None = None,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
    table: str = "data",
    keep: str | Sequence[str] = (),
    floats: bool = False,
) -> str:
    """Each row of `table`: the columns to `keep`, the inputs, the outputs and any `reason`."""
    names, inputs = results_of(plan, output), [plan.axes[at].name for at in plan.needed]
    kept = [*dict.fromkeys([*(split_list(keep) if isinstance(keep, str) else keep), *inputs])]
    options = reading_options(missing, labels)
    query = query_of(
        plan, names, dialect, columns or {}, None, options, [*kept, table], floats, reason
    )
    spelling = query.sql.dialect
    headings = [*kept, *names, *["reason"] * reason]
    spelling.require_distinct(headings)
    passed = [*map(spelling.name, kept)]
    source = ".".join(map(spelling.name, table.split(".")))
    selects: list[str] = []
    for number, (carried, added) in enumerate(query.layers, 1):
        earlier = ["*"] if carried is None and selects else [*passed, *(carried or ())]
        items = [", ".join(earlier)] * bool(earlier)
        items += [f"{expression} AS {name}" for name, expression in added.items()]
        body = ",\n    ".join(items)
        selects.append(f"rulec_{number} AS (\n  SELECT {body}\n  FROM {source}{spelling.fence})")
        source = f"rulec_{number}"
    items = [", ".join(passed)] * bool(passed)
    items += [
        f"CASE WHEN {query.is_answered} THEN {result} END AS {spelling.name(name)}"
        for name, result in query.results.items()
    ]
    items += [f"{query.reason} AS {spelling.name('reason')}"] * reason
    last = "SELECT " + ",\n  ".join(items) + f"\nFROM {source}"
    return whole_text(
        query.sql, spelling.advice(len(selects)) + "WITH " + ",\n".join(selects) + f"\n{last}"
    )
