"""Queries that add up CASEs, read as steps and compared with the engines' own answers."""

import itertools
import random
import sqlite3
from decimal import Decimal

import duckdb
import pytest

import rulec
from tests.formats.boundaries import Engine
from tests.steps import oracle

CREATE = "CREATE TABLE t (k INTEGER, a INTEGER, b INTEGER NOT NULL, x DOUBLE, c TEXT);"
ROWS = [
    dict(zip("abxc", row, strict=True))
    for row in itertools.product([None, -7, 0, 3], [-2, 0, 5], [None, -2.5, 0.3], [None, "p"])
]


def answers(spec, row, names):
    values = oracle.score(spec, {each.name: row[each.name] for each in spec.inputs})
    return [None if values[name] is None else float(values[name]) for name in names]


class Query:
    def __init__(self, seed, dialect):
        self.rng, self.is_lite = random.Random(seed), dialect == "sqlite"
        self.names = ["a", "b", "b", "x"]
        self.division = "//" if dialect == "duckdb" else "/"

    def test(self, depth):
        one, two = self.value(depth), self.value(0)
        sign = self.rng.choice(["<", "<=", "=", "<>", ">="])
        forms = [f"{one} {sign} {two}"] * 4 + [f"NOT ({one} {sign} 1)", f"{one} IS NULL", "c = 'p'"]
        return self.rng.choice([*forms, f"{one} BETWEEN 0 AND 2 OR {two} IN (1, 3)"])

    def case(self, depth):
        arms = (f"WHEN {self.test(depth)} THEN {self.value(depth)}" for _ in range(2))
        return f"CASE {' '.join(arms)}{self.rng.choice(['', ' ELSE 4', ' ELSE NULL'])} END"

    def value(self, depth):
        if not depth:
            return self.rng.choice([*self.names, "0", "1", "2", "3", "0.5"])
        if self.rng.random() < 0.2:
            return self.case(depth - 1)
        most, least = ("MAX", "MIN") if self.is_lite else ("GREATEST", "LEAST")
        forms = ["({} + {})", "({} - {})", "({} * {})", "({} / 2)", "({} / NULLIF({}, 0))"]
        forms += ["COALESCE({}, {})", "(COALESCE({}, 0) + COALESCE({}, 0) + b)", "ABS({})"]
        forms += [most + "({}, {})", least + "({}, {}, 2)", "ROUND({})", "CAST({} AS INTEGER)"]
        forms += [
            "({} % 3)",
            f"({{}} {self.division} NULLIF({{}}, 0))",
            "CAST({} > {} AS INTEGER)",
            "NULLIF({}, {})",
            "(-({}))",
        ]
        forms += ["({} / {})"] if self.is_lite else ["FLOOR({})", "ROUND({} * 0.25, 1)"]
        return self.rng.choice(forms).format(self.value(depth - 1), self.value(depth - 1))

    def text(self):
        first = f"SELECT t.*, {self.case(1)} AS p, {self.case(0)} AS q FROM t"
        self.names += ["p", "q", "p"]
        second = f"SELECT *, p + {self.value(1)} AS r FROM one"
        self.names.append("r")
        return (
            f"WITH one AS ({first}) SELECT {self.value(2)} + q AS y, {self.case(1)} AS z "
            f"FROM ({second}) AS two ORDER BY k"
        )


def agree(execute, read, dialect, seeds):
    """How many random queries are read. Each of the rest must be refused by name."""
    count = 0
    for seed in seeds:
        query = Query(seed, dialect).text()
        try:
            spec = read(CREATE.replace("DOUBLE", "DOUBLE PRECISION") + query, dialect=dialect)
        except rulec.FormatError as error:
            assert any(x in str(error) for x in ("floats", "halves", "remainder", "rounded")), query
            continue
        count += 1
        for row, expected in zip(ROWS, execute(query).fetchall(), strict=True):
            wanted = [None if x is None else pytest.approx(float(x), abs=1e-9) for x in expected]
            assert answers(spec, row, "yz") == wanted, (seed, row, query)
    return count


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_random_queries_agree_with_the_engine(read, dialect):
    engine = duckdb.connect() if dialect == "duckdb" else sqlite3.connect(":memory:")
    engine.execute(CREATE)
    rows = [(at, *row.values()) for at, row in enumerate(ROWS)]
    engine.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
    assert agree(engine.execute, read, dialect, range(60)) >= 20


@pytest.mark.engines
def test_random_queries_agree_with_postgresql(read):
    engine = Engine("postgres").connection
    engine.execute(CREATE.replace("TABLE", "TEMP TABLE").replace("DOUBLE", "DOUBLE PRECISION"))
    rows = [(at, *row.values()) for at, row in enumerate(ROWS)]
    engine.cursor().executemany("INSERT INTO t VALUES (%s, %s, %s, %s, %s)", rows)
    assert agree(engine.execute, read, "postgres", range(60)) >= 20


SEVERITY = """
WITH vitals AS (
  SELECT stay, MIN(pressure) AS pressure_min, MAX(rate) AS rate_max FROM charts GROUP BY stay
), cohort AS (
  SELECT s.stay, v.pressure_min, v.rate_max, g.coma
  FROM stays s LEFT JOIN vitals v ON s.stay = v.stay LEFT JOIN neuro g ON s.stay = g.stay
), parts AS (
  SELECT cohort.*,
    CASE WHEN pressure_min <= 100 THEN 1 WHEN pressure_min > 100 THEN 0 END AS pressure,
    CASE WHEN rate_max IS NULL THEN NULL WHEN rate_max >= 22 THEN 1 ELSE 0 END AS breathing,
    CASE WHEN coma IS NULL THEN NULL WHEN coma < 15 THEN 1 ELSE 0 END AS mind
  FROM cohort
)
SELECT s.stay, COALESCE(pressure, 0) + COALESCE(breathing, 0) + COALESCE(mind, 0) AS total, mind
FROM stays s LEFT JOIN parts p ON s.stay = p.stay
"""


def test_a_severity_score(read):
    spec = read(SEVERITY)
    assert [each.name for each in spec.inputs] == ["pressure_min", "rate_max", "coma"]
    assert "output total = sum of if pressure is not missing -> pressure" in " ".join(
        str(spec).split()
    )
    row = {"pressure_min": 90, "rate_max": 30, "coma": None}
    assert answers(spec, row, ["total", "mind"]) == [2, None]
    assert [each.name for each in read(SEVERITY, column="total").outputs] == ["total"]
    cut = read(SEVERITY, column="total", types=["mind: integer"])
    assert [each.name for each in cut.inputs] == ["pressure_min", "rate_max", "mind"]


def test_a_column_that_cannot_be_read_is_named_with_the_way_round_it(read):
    text = SEVERITY.replace(", mind\n", ", SIN(mind + 1) AS odds\n")
    with pytest.raises(rulec.FormatError, match=r"SIN\(mind \+ 1\).*odds, pass --column total$"):
        read(text)


def test_a_flag_that_cannot_be_read_is_an_input_but_points_are_not(read):
    inner = "FROM (SELECT CASE WHEN ward LIKE '%surg%' THEN 1 ELSE 0 END AS cut FROM t) s"
    spec = read(f"SELECT 1 + CASE WHEN cut = 1 THEN 8 ELSE 0 END AS y {inner}")
    assert answers(spec, {"cut": 1}, "y") == [9]
    with pytest.raises(rulec.FormatError, match=r"LIKE.*to take cut as an input"):
        read(f"SELECT 1 + cut AS y {inner}")


def test_conditions_count_as_one_and_zero_and_other_columns_are_named(read):
    text = "SELECT (a > 1)::int + (b > 2)::int AS y, SUM(a) OVER () AS running FROM t"
    spec = read(text, dialect="postgres")
    assert [answers(spec, {"a": a, "b": 3}, "y") for a in (0, 2, None)] == [[1], [2], [None]]
    assert "row by row: running" in str(spec)


def test_columns_that_give_one_value_are_of_one_sort(read):
    spec = read("CASE WHEN n > 1 THEN other WHEN home <> 'x' THEN home END")
    assert [each.type.kind for each in spec.inputs] == ["real", "category", "category"]


def test_an_outer_join_may_blank_a_case_that_has_an_else(read):
    spec = read(
        "SELECT COALESCE(f.points, 9) AS y FROM stays LEFT JOIN "
        "(SELECT id, CASE WHEN n > 1 THEN 2 ELSE 0 END AS points FROM flags) f USING (id)"
    )
    rows = [{"n": None, "has_f": found} for found in (True, False)]
    assert [answers(spec, row, "y") for row in rows] == [[0], [9]]


def test_one_cte_joined_twice_is_two_sets_of_inputs(read):
    spec = read(
        "WITH s AS (SELECT day, CASE WHEN hr > 100 THEN 1 ELSE 0 END AS fast FROM t) "
        "SELECT today.fast - past.fast AS y FROM s today JOIN s past ON today.day = past.day + 1"
    )
    assert answers(spec, {"today.t.hr": 90, "past.t.hr": 120}, "y") == [-1]


def test_a_step_never_takes_the_name_of_an_input(read):
    spec = read(
        "SELECT age + CASE WHEN bmi > 30 THEN 1 ELSE 0 END AS bmi "
        "FROM (SELECT CASE WHEN age > 60 THEN 2 ELSE 0 END AS age, bmi FROM t)"
    )
    assert answers(spec, {"age": 70, "bmi": 31}, ["bmi_"]) == [3]


@pytest.mark.parametrize(
    ("dialect", "half", "most"),
    [("postgres", -3, 1), ("tsql", -3, 1), ("bigquery", -3.5, None), ("spark", -3.5, 1)],
)
def test_division_and_null_follow_the_dialect(read, dialect, half, most):
    text = (
        "SELECT p / 2 AS y, GREATEST(q, 1) AS z FROM (SELECT CASE WHEN a > 0 THEN -7 ELSE 1 END "
        "AS p, CASE WHEN a > 5 THEN 3 END AS q FROM t) s"
    )
    assert answers(read(text, dialect=dialect), {"a": 1}, "yz") == [half, most]
    with pytest.raises(rulec.FormatError, match="--dialect"):
        read(text)


def test_floats_that_feed_a_cut_need_the_users_word(read):
    text = "SELECT CASE WHEN a + b > 0.3 THEN 1 ELSE 0 END AS y FROM t"
    row = {"a": Decimal("0.1"), "b": Decimal("0.2")}
    with pytest.raises(rulec.FormatError, match="--floats"):
        read(text, dialect="duckdb")
    exact = read(text, dialect="duckdb", types=["a: decimal(1)", "b: decimal(1)"])
    assert answers(exact, row, "y") == answers(read(text, floats=True), row, "y") == [0]
