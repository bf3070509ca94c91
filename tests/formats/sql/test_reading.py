"""SQL CASE expressions read as specs, and compared with DuckDB's answers to the same text."""

import itertools
import random
from decimal import Decimal

import duckdb
import pytest

import rulec
from tests import oracle


def random_test(rng, depth):
    if depth and rng.random() < 0.6:
        first, second = random_test(rng, depth - 1), random_test(rng, depth - 1)
        forms = ["({} AND {})", "({} OR {})", "(NOT {})", "(({}) IS NOT TRUE)", "(({}) IS FALSE)"]
        return rng.choice(forms).format(first, second)
    number = rng.choice(["a", "b", "t.a", "COALESCE(a, 1)"])
    one, two = (rng.choice(["-1", "0", "1", "1.5", "2", "2", "NULL"]) for _ in range(2))
    sign, no = rng.choice(["<", "<=", ">", ">=", "=", "<>"]), rng.choice(["", "NOT"])
    return rng.choice(
        [
            f"{number} {sign} {one}",
            f"{one} {sign} {number}",
            f"{number} {no} BETWEEN {one} AND {two}",
            f"{number} {no} IN ({one}, {two})",
            f"({number} IS {no} NULL)",
            f"({number} IS {no} DISTINCT FROM {one})",
            f"c {no} IN ('p', 'it''s')",
            f"IFNULL(c, 'p') {rng.choice(['=', '<>'])} 'p'",
            f"({no} flag)",
            f"1 {sign} {one}",
        ]
    )


def random_case(rng, depth):
    if not depth or (depth < 3 and rng.random() < 0.6):
        return rng.choice(["1", "2", "-3.5", "NULL"])
    if rng.random() < 0.15:
        return f"IF({random_test(rng, 1)}, {random_case(rng, depth - 1)}, {random_case(rng, 0)})"
    simple = rng.random() < 0.15
    arms = [
        f"WHEN {at if simple else random_test(rng, 2)} THEN {random_case(rng, depth - 1)}"
        for at in range(rng.randint(1, 3))
    ]
    otherwise = f"ELSE {random_case(rng, depth - 1)}" * (rng.random() < 0.7)
    return f"CASE {'b' * simple} {' '.join(arms)} {otherwise} END"


@pytest.mark.parametrize("typed", [False, True])
def test_random_cases_agree_with_duckdb_on_nulls_too(read, typed):
    create = "CREATE TABLE t (at_ INT, a DOUBLE, b INT, c TEXT, flag BOOLEAN);"
    numbers = [None, -1, 0, 1, 2, 3]
    rows = list(itertools.product([*numbers, 1.5], numbers, [None, "p", "q"], [None, True, False]))
    engine = duckdb.connect()
    engine.execute(create)
    engine.executemany(
        "INSERT INTO t VALUES (?, ?, ?, ?, ?)", [(at, *r) for at, r in enumerate(rows)]
    )
    for seed in range(25):
        query = (
            f"SELECT {random_case(random.Random(seed + 100 * typed), 3)} AS y FROM t ORDER BY at_"
        )
        spec = read(create * typed + query)
        for row, (expected,) in zip(rows, engine.execute(query).fetchall(), strict=True):
            named = dict(zip(["a", "b", "c", "flag"], row, strict=True))
            leaf = oracle.leaf_of(spec, {each.name: named[each.name] for each in spec.inputs})
            assert (None if leaf is None else spec.leaves[leaf].values[0]) == expected, (query, row)


def test_faults_are_kept_and_lead_back_to_their_line(read):
    spec = read(
        "CREATE TABLE people (age INTEGER NOT NULL);\nSELECT CASE\n"
        "  WHEN Age < 65 THEN 'adult'\n  WHEN age < 18 THEN 'child'\n  WHEN AGE > 65 THEN 'old'\n"
        "END AS band FROM people"
    )
    gap, dead = rulec.check(spec).findings
    assert (gap.kind, gap.witness, dead.kind) == ("gap", {"Age": 65}, "unreachable")
    assert str(spec).splitlines()[dead.line - 1].endswith("# line 4")


def test_null_falls_through_unless_the_type_rules_it_out(read):
    text = "CASE WHEN x <= 4 THEN 1 WHEN x >= 5 THEN 2 WHEN x < 5 THEN 3 END"
    assert [each.witness for each in rulec.check(read(text)).findings] == [{"x": None}]
    assert rulec.check(read(text, types=["x: real"])).ok


def test_column_picks_a_case(read):
    text = "SELECT CASE WHEN a > 1 THEN 1 END AS one, (CASE WHEN b > 1 THEN 2 END) AS Two FROM t"
    with pytest.raises(rulec.FormatError, match=r"--column: one \(1\) or Two \(2\)"):
        read(text, column="three")
    assert [each.name for each in read(text).outputs] == ["one", "Two"]
    assert read(text, column="two") == read(text, column="2")
    assert read(text, column="two").outputs[0].name == "Two"


@pytest.mark.parametrize(
    "text",
    [
        "UPDATE t SET y = CASE WHEN d >= DATE '2024-02-29' THEN 1 ELSE 0 END",
        "CREATE VIEW v AS WITH c AS (SELECT IF(`d` >= '2024-02-29', 1, 0) y) SELECT y FROM c",
        "SELECT IIF([d] >= DATE('2024-02-29'), 1, 0) AS y",
        "CAST(CASE WHEN '2024-02-29'::date <= d THEN 1.0 ELSE 0 END AS INT) AS y",
        "  , CASE TRUE WHEN d::date >= TO_DATE('2024-02-29', 'YYYY-MM-DD') THEN 1 ELSE 0 END y,\n",
        "USE x\nGO\nSELECT TOP 9 y = IIF(ISNULL(d, '2000-01-01') >= '2024-02-29', 1, 0) FROM t\nGO",
        "{{ config(a='b') }} SELECT IF(d >= '2024-02-29', 1, 0) y FROM {{ ref('t') }}",
    ],
)
def test_spellings(read, text):
    expected = "input d: date or missing\noutput y: real\nif d >= 2024-02-29 -> 1\nelse -> 0"
    assert read(text) == rulec.parse(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CASE\nWHEN a + b > 1 THEN 1 END", r"line 2: a \+ b > 1 may be computed in floats"),
        ("CASE WHEN a = b THEN 1 END", "compares two columns"),
        ("CASE WHEN a LIKE 'x%' THEN 1 END", "not a comparison"),
        ("CASE WHEN a > 1 THEN a / 2 END", "integers divide.*--dialect"),
        ("CASE WHEN a > 'm' THEN 1 END", "by order"),
        ('CASE WHEN a > 1 THEN "high" END', "single quotes"),
        ("CASE WHEN a > TO_DATE('2024-02-03', 'YYYY-DD-MM') THEN 1 END", "not a function"),
        ("CASE WHEN CAST(a AS INT) > 1 THEN 1 END", "how numbers are rounded"),
        ("CASE WHEN a = 'm' OR a = 1 THEN 1 END", "mixes"),
        ("CAST(CASE WHEN a > 1 THEN 1.5 END AS INT)", "how numbers are rounded"),
        ("SELECT sum(CASE WHEN a > 1 THEN 1 END)", "no column is a CASE"),
        ("CASE WHEN a > 1e999999999 THEN 1 END", "digits"),
        ("CASE WHEN a > THEN 1 END", "line 1"),
        ("CASE WHEN a = 'x THEN 1 END", "never closed"),
        ("", "no column is a CASE"),
        ("CASE WHEN " + "(" * 50_000 + "a" + ")" * 50_000 + " THEN 1 END", "nested"),
    ],
    ids=lambda each: each[:40],
)
def test_what_a_spec_cannot_hold_is_refused(read, text, message):
    with pytest.raises(rulec.RulecError, match=message):
        read(text)


def test_a_view_as_postgresql_prints_it(read):
    listed = "((ARRAY['a'::character varying, 'b'::character varying])::text[])"
    printed = (
        f"CASE WHEN ((s)::text = ANY {listed}) THEN 1 WHEN (t)::text <> ALL {listed} THEN 2 END"
    )
    typed = "CASE WHEN s IN ('a', 'b') THEN 1 WHEN t NOT IN ('a', 'b') THEN 2 END"
    assert read(printed) == read(printed, dialect="postgres") == read(typed)


def test_a_thousand_nested_cases(read):
    opening = "".join(f"CASE WHEN x > {at} THEN " for at in range(1000))
    spec = read(opening + "-1" + "".join(f" ELSE {at} END" for at in reversed(range(1000))))
    assert spec.leaves[oracle.leaf_of(spec, {"x": 998.5})].values == (Decimal(999),)
