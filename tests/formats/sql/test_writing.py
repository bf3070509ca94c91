"""Exported SQL, run in each engine and compared with the scorer."""

import math
import random
import sqlite3
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import rulec
from benchmarks.tables import chain_text, tree_text
from tests.formats.boundaries import (
    AWKWARD_LABELS,
    Engine,
    Spark,
    awkward,
    boundary_rows,
    lopsided,
    scored,
    sound_specs,
)
from tests.oracle import OPERATORS
from tests.random_specs import TYPES


def sql(engine, spec, **options):
    return rulec.export(spec, "sql", dialect=engine.dialect, **options)


def specs_for(engine, count):
    """Every type with and without blanks, then random mixtures. Spark's queries are slow."""
    types = [each + blank for each in TYPES for blank in ("", " or missing")]
    for start in range(0, len(types), 3):
        inputs = {f"x{at}": type for at, type in enumerate(types[start : start + 3])}
        yield from sound_specs([start], inputs=inputs, widest=6, assume=False)
    yield from sound_specs(range(count // 10 if engine.dialect == "spark" else count))


def test_random_specs_agree_with_the_scorer_at_every_cut(engine):
    answered = 0
    for spec in specs_for(engine, 50):
        rows = boundary_rows(spec)
        expressions = sql(engine, spec, output="leaf"), sql(engine, spec, reason=True)
        leaves, reasons = engine.run(spec, rows, *expressions)
        assert leaves == scored(spec, rows), str(spec)
        assert [each is None for each in leaves] == [each is not None for each in reasons]
        answered += len(leaves) - leaves.count(None)
    assert answered > 1000


def test_single_precision_columns_agree_with_the_scorer(engine):
    for spec in specs_for(engine, 9):
        rows = boundary_rows(spec, single=True)
        expected = scored(spec, rows, single=True)
        declared, undeclared = engine.run(
            spec,
            [row | {name: _single(value) for name, value in row.items()} for row in rows],
            sql(engine, spec, output="leaf", columns={"*": "float32"}),
            sql(engine, spec, output="leaf"),
            number="REAL",
        )
        assert declared == expected, str(spec)
        if engine.dialect != "sqlite":  # which has no single precision to tell apart
            assert undeclared == expected, str(spec)


def test_long_cuts_in_a_single_precision_column(engine):
    rng = random.Random(2)
    cuts = sorted(round(rng.uniform(0, 10**at % 7e7), rng.randint(1, 9)) for at in range(30))
    arms = [f"elif x {rng.choice(['<', '<='])} {cut!r} -> 0" for cut in dict.fromkeys(cuts)]
    spec = rulec.parse("\n".join(["if x = 0.1 -> 0", *arms, "else -> 0"]))
    rows = boundary_rows(spec, single=True)
    columns = {"x": "float32"} if engine.dialect == "sqlite" else {}
    expression = sql(engine, spec, output="leaf", columns=columns)
    assert engine.run(spec, rows, expression, number="REAL") == [scored(spec, rows, single=True)]


def test_a_label_never_gets_another_answer_than_the_scorer_gives(engine):
    spec = rulec.parse(
        "input c: category or missing\nif c is missing -> 0\nelif c != north -> 1\nelse -> 2"
    )
    rows = [{"c": each} for each in ("north", "Na", "NA", "", None, "North", "north ", " ")]
    answers, reasons = engine.run(spec, rows, sql(engine, spec), sql(engine, spec, reason=True))
    assert answers == [2, 1, None, 0, 0, None, None, None]
    assert reasons[-3:] == ["c is nearly one of its labels, or could be a blank"] * 3
    assert engine.run(spec, rows, sql(engine, spec, missing="NA", labels="exact")) == [
        [2, 1, 0, 0, 0, 1, 1, 1]
    ]
    exact = sql(engine, spec, columns={"c": "exact"})
    assert engine.run(spec, rows, exact) == [[2, 1, 1, 0, 0, 1, 1, 1]]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_tables_as_pandas_makes_them(dialect):
    spec = rulec.parse(
        'input day: date or missing\ninput code: {"1", "2"} or missing\ninput dummy: float32\n'
        "if day is missing -> a\nelif day = 2024-02-29 and dummy > 0.5 -> b\n"
        'elif day <= 9999-12-30 and code != "1" -> c\nelse -> d'
    )
    days = pd.Series(["2024-02-29", "2024-02-29", None, "2024-03-01", "2024-03-01 12:00"])
    frame = pd.DataFrame({"code": [1, 2, 1, 1, 1], "dummy": [True, False, True, True, True]})
    frame["day"] = pd.to_datetime(days, format="ISO8601").astype("datetime64[ns]")
    connection = Engine(dialect).connection
    frame.to_sql("t", connection) if dialect == "sqlite" else connection.register("t", frame)
    for columns in ({}, {"dummy": "boolean"}):
        expression = rulec.export(spec, "sql", dialect=dialect, columns=columns)
        found = connection.execute(f"SELECT {expression} FROM t").fetchall()
        assert found == [("b",), ("c",), ("a",), ("d",), (None,)]


def test_sqlite_takes_an_empty_text_for_a_blank():
    spec = rulec.parse(
        "input x: real or missing\ninput day: date or missing\ninput ok: boolean or missing\n"
        "if x > 1 or day > 2024-01-01 or ok = false -> 1\nelse -> 0"
    )
    engine = Engine("sqlite")
    assert engine.run(spec, [{"x": "", "day": "", "ok": ""}], sql(engine, spec)) == [[0]]


def _single(value):
    return float(np.float32(value)) if isinstance(value, float) else value


@pytest.mark.parametrize("columns", [{}, {"n": "integer", "x": "integer"}])
def test_integers_are_exact_to_64_bits(engine, columns):
    spec = rulec.parse(
        "input n: integer\ninput x: real\n"
        f"if n <= {2**53 + 1} and x > -7.5 -> 1\nelif n < {2**63 - 1} -> 2\nelse -> 3"
    )
    pairs = [(2**53 + 1, -7), (2**53 + 2, -7), (-(2**63), -8), (2**63 - 2, 0), (2**63 - 1, 0)]
    rows = [{"n": n, "x": x} for n, x in pairs]
    expression = sql(engine, spec, columns=columns)
    assert engine.run(spec, rows, expression, number="BIGINT") == [[1, 2, 2, 2, 3]]


@pytest.mark.parametrize("columns", [{}, {"*": "decimal"}])
def test_decimal_columns(engine, columns):
    spec = rulec.parse("input x: decimal(2)\nif x <= 0.1 -> 1\nelif x < 99999.99 -> 2\nelse -> 3")
    number = float if engine.dialect == "sqlite" else Decimal
    rows = [{"x": number(each)} for each in ("0.1", "0.11", "0.105", "99999.98", "99999.99")]
    expression = sql(engine, spec, columns=columns)
    assert engine.run(spec, rows, expression, number="DECIMAL(12, 3)") == [[1, 2, None, 2, 3]]


def test_long_cuts_and_outcomes_keep_every_bit(engine):
    rng = random.Random(1)
    cuts = [0.265514, 5e-324, 1e22, 1e23, 1e16, 1.2345678901234568e18, 1.5e300]
    cuts += [
        float(f"{rng.uniform(-1, 1):.{rng.randint(3, 17)}g}e{rng.randint(-12, 12)}")
        for _ in range(60)
    ]
    cuts.sort()
    signs = [rng.choice(["<", "<="]) for _ in cuts]
    lines = [f"elif x {sign} {cut!r} -> {cut!r}" for sign, cut in zip(signs, cuts, strict=True)]
    spec = rulec.parse("\n".join(lines)[2:] + "\nelse -> 0")
    values = [
        near
        for cut in cuts
        for near in (math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf))
    ]
    arms = [(OPERATORS[sign], cut) for sign, cut in zip(signs, cuts, strict=True)]
    expected = [next((cut for holds, cut in arms if holds(x, cut)), 0) for x in values]
    assert engine.run(spec, [{"x": x} for x in values], sql(engine, spec)) == [expected]


def test_text_stays_text(engine):
    spec, rows = awkward()
    assert engine.run(spec, rows, sql(engine, spec)) == [AWKWARD_LABELS]


@pytest.mark.parametrize("depth", [119, 1000])
def test_deep_trees(engine, depth):
    spec = lopsided(depth)
    rows = [{"x": float(x)} for x in range(depth + 1)]
    assert engine.run(spec, rows, sql(engine, spec)) == [[x % 2 for x in range(depth + 1)]]


def test_a_scikit_learn_tree_keeps_its_single_precision_and_its_blanks(engine):
    for x, y, scores in [
        ([0.1, 0.5], [0, 1], [0.3, 0.29999999, 0.2999999]),
        ([1, 2, 8, 9, math.nan], [0, 0, 1, 1, 0], [math.nan, None, 5.0, 5.0000001, 5.000001]),
    ]:
        model = DecisionTreeRegressor().fit(np.c_[x], y)
        spec = rulec.from_model(model, feature_names=["x"])
        expected = model.predict(np.array(scores, float)[:, None]).tolist()
        assert engine.run(spec, [{"x": each} for each in scores], sql(engine, spec)) == [expected]


def test_each_type_of_outcome(engine):
    spec = rulec.parse(
        "output n: integer\noutput day: date or missing\noutput ok: boolean\noutput p: real\n"
        "if x < 0 -> n = -3, day = 2024-02-29, ok = true, p = 0.1\n"
        "else -> n = 4, day = missing, ok = false, p = -2"
    )
    expressions = [sql(engine, spec, output=each.name) for each in spec.outputs]
    day = "2024-02-29" if engine.dialect == "sqlite" else date(2024, 2, 29)
    found = engine.run(spec, [{"x": -1.0}, {"x": 1.0}], *expressions)
    assert found == [[-3, 4], [day, None], [True, False], [0.1, -2]]


@pytest.mark.parametrize(
    "text", [tree_text(3000, inputs=2), chain_text(3000)], ids=["bushy", "wide"]
)
def test_large_trees_fit_the_parser_of_sqlite_inside_a_query(text):
    engine, spec = Engine("sqlite"), rulec.parse(text)
    rng = random.Random(0)
    rows = [{each.name: rng.random() for each in spec.inputs} for _ in range(300)]
    nested = f"(SELECT coalesce((SELECT {sql(engine, spec, output='leaf')}), ''))"
    assert engine.run(spec, rows, nested) == [scored(spec, rows)]


@pytest.mark.engines
def test_spark_without_ansi_mode(spark):
    spark.conf.set("spark.sql.ansi.enabled", "false")
    try:
        test_text_stays_text(Spark(spark))
        test_integers_are_exact_to_64_bits(Spark(spark), {})
        test_decimal_columns(Spark(spark), {})
    finally:
        spark.conf.unset("spark.sql.ansi.enabled")


def test_a_thousand_inputs_fit_sqlite():
    spec = rulec.parse("if " + " or ".join(f"x{at} > 0" for at in range(1000)) + " -> 1\nelse -> 0")
    row = {each.name: 0.0 for each in spec.inputs}
    engine = Engine("sqlite")
    assert engine.run(spec, [row, row | {"x999": 1.0}], sql(engine, spec)) == [[0, 1]]


def test_sqlite_refuses_text_for_a_number_and_a_misspelt_column():
    engine, spec = Engine("sqlite"), rulec.parse("if age > 4 or day > 2024-01-01 -> 1\nelse -> 0")
    rows = [{"age": "old", "day": "2024-02-01"}, {"age": 1, "day": "2024-02-30"}]
    assert engine.run(spec, rows, sql(engine, spec), sql(engine, spec, reason=True)) == [
        [None, None],
        ["age is not a finite number", "day is not a date"],
    ]
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        engine.run(spec, rows, sql(engine, rulec.parse("if agee > 4 -> 1\nelse -> 0")))


def test_a_tree_without_splits_is_its_constant():
    assert Engine("sqlite").connection.execute(
        f"SELECT {rulec.export(rulec.parse('-> 5.11'), 'sql', dialect='sqlite')}"
    ).fetchall() == [(5.11,)]


def test_names_that_an_engine_cannot_tell_apart_are_refused():
    spec = rulec.parse("if x > 1 and X > 2 -> 1\nelse -> 0")
    with pytest.raises(rulec.FormatError, match="one column in DuckDB"):
        rulec.export(spec, "sql")
    assert '"X" > 2' in rulec.export(spec, "sql", dialect="postgresql")
