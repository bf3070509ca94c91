"""What the SQL reader may not take on trust: types, blanks, templates, and its own export."""

import itertools

import duckdb
import pytest

import rulec
from tests import oracle
from tests.formats.boundaries import sound_specs

TABLES = "CREATE TABLE t (id INT, n INT NOT NULL); CREATE TABLE u (id INT, s STRUCT(n INT));"
CASE = "SELECT CASE WHEN n <= 3 THEN 0 WHEN n >= 4 THEN 1 END AS y FROM "


@pytest.mark.parametrize(
    ("source", "type"),
    [
        ("t", "integer"),
        ("u JOIN t USING (id)", "integer"),
        ("t LEFT JOIN u USING (id)", "integer"),
        ("(SELECT * FROM (SELECT id, n FROM t) a) b", "integer"),
        ("(SELECT COUNT(*) AS n FROM u) a", "integer"),
        ("u LEFT JOIN t USING (id)", "integer or missing"),
        ("t RIGHT JOIN u USING (id)", "integer or missing"),
        ("t FULL JOIN u USING (id)", "integer or missing"),
        ("u LEFT JOIN (t JOIN u v USING (id)) USING (id)", "integer or missing"),
        ("u LEFT JOIN (SELECT * FROM t) a USING (id)", "integer or missing"),
        ("t GROUP BY ROLLUP (n)", "integer or missing"),
        ("(SELECT MAX(n) AS n FROM t) a", "integer or missing"),
        ("(SELECT id AS n FROM t) a", "integer or missing"),
        ("(SELECT id, n FROM t) a(n, m)", "integer or missing"),
        ("other", "real or missing"),
        ("(SELECT n / 2 AS n FROM t) a", "real or missing"),
        ("(SELECT * REPLACE (n / 2 AS n) FROM t) a", "real or missing"),
        ("(SELECT LAG(n) OVER () AS n FROM t) a", "real or missing"),
        ("(SELECT n FROM t UNION ALL SELECT 3.5) a", "real or missing"),
        ("(WITH t AS (SELECT 3.5 AS n) SELECT * FROM t) a", "real or missing"),
        ("v; CREATE TABLE v AS SELECT * FROM t; INSERT INTO v VALUES (1, NULL)", "real or missing"),
        ("v; CREATE VIEW v AS SELECT * FROM t", "integer"),
        ("t; ALTER TABLE t ALTER n DROP NOT NULL", "real or missing"),
    ],
)
def test_a_type_holds_only_where_the_query_keeps_it(read, source, type):
    assert f"input n: {type}\n" in str(read(TABLES + CASE + source, dialect="duckdb"))


@pytest.mark.parametrize("test", ["r <= 0.1", "r = 0.7", "r >= 7e-1", "r IN (0.1, 0.7)"])
def test_single_precision_is_compared_as_duckdb_does(read, test):
    text = f"CREATE TABLE t (r FLOAT); SELECT CASE WHEN {test} THEN 1 ELSE 0 END AS y FROM t"
    values = [0.09, 0.1, 0.69, 0.7, 0.71]
    filled = text.replace(";", f"; INSERT INTO t SELECT unnest({values});")
    expected = [each for (each,) in duckdb.connect().execute(filled).fetchall()]
    assert rulec.predict(read(text, dialect="duckdb"), {"r": values}).tolist() == expected
    assert read(text, dialect="postgres").inputs[0].type.kind == "real"
    with pytest.raises(rulec.FormatError, match="how precise r is"):
        read(text)


def test_a_timestamp_is_refused_unless_its_day_is_taken(read):
    text = "CREATE TABLE t (at_ TIMESTAMP); SELECT CASE WHEN {} <= '2024-01-31' THEN 1 END FROM t"
    with pytest.raises(rulec.FormatError, match="time of day"):
        read(text.format("at_"))
    assert read(text.format("at_::date")).inputs[0].type.kind == "date"
    with pytest.raises(rulec.FormatError, match="time of day"):
        read("CASE WHEN x = '2024-01-31 12:00:00' THEN 1 END")


@pytest.mark.parametrize(
    "arms",
    [
        "WHEN c IS NULL OR c = '' THEN 0",
        "WHEN c = '' THEN 0 WHEN c IS NULL THEN 0",
        "WHEN COALESCE(c, '') = '' THEN 0",
        "WHEN NULLIF(c, '') IS NULL THEN 0",
        "WHEN c <> '' THEN 1 WHEN TRUE THEN 0",
        "WHEN c NOT IN ('', 'z') THEN 1 WHEN TRUE THEN 0",
    ],
)
def test_empty_text_is_read_where_it_fares_as_null_does(read, arms):
    spec = read(f"CASE {arms} ELSE 1 END")
    assert rulec.predict(spec, {"c": [None, "", "a"]}).tolist() == [0, 0, 1]


def test_empty_text_is_the_blank_of_a_column_that_is_never_null(read):
    text = "CASE WHEN c = '' AND n > 1 THEN 0 WHEN c <> 'a' THEN 1 ELSE 2 END"
    with pytest.raises(rulec.FormatError, match="tells '' from NULL"):
        read(text)
    spec = read(text, types=["c: category"])
    assert rulec.predict(spec, {"c": ["", "", "a"], "n": [2, 0, 0]}).tolist() == [0, 1, 2]


def test_text_is_exact_unless_the_engine_ignores_case(read):
    text = "CASE WHEN s = 'a' THEN 1 ELSE 0 END"
    assert [read(text, dialect=x).inputs[0].type.exact for x in ("duckdb", "mysql")] == [
        True,
        False,
    ]


def test_labels_that_the_engine_takes_for_one_are_refused(read):
    with pytest.raises(rulec.FormatError, match="'a' and 'A' for one value"):
        read("CASE s WHEN 'a' THEN 1 WHEN 'A' THEN 2 END", dialect="mysql")


MODEL = """{{ config(materialized='table', tags={'a': 1}) }}
{# CASE WHEN #} {% set cut = 5 %}
WITH orders AS (SELECT * FROM {{ source('shop', 'orders') }})
SELECT {{ dbt_utils.generate_surrogate_key(['id']) }} AS id,
  {% for each in ['a', 'b'] %} {{ each }}_total, {% endfor %}
  CASE WHEN n > 1 THEN 'x' ELSE 'y' END AS y
FROM orders WHERE day > '{{ var("start") }}'
{% if is_incremental() %} AND id > (SELECT max(id) FROM {{ this }}) {% endif %}
"""


def test_jinja_around_the_case_is_passed_over(read):
    assert read(MODEL) == read("CASE WHEN n > 1 THEN 'x' ELSE 'y' END AS y")
    assert "# line 6" in str(read(MODEL))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("> 1", "> {{ cut }}"),
        ("n > 1", "n_{{ kind }} > 1"),
        ("'x'", "'{{ var(\"x\") }}'"),
        ("> 1", "> 1 {% if a %} AND m > 1 {% endif %}"),
        ("ELSE", "{% for k in ks %} WHEN n = {{ k }} THEN 'z' {% endfor %} ELSE"),
        ("ELSE 'y'", "{% if a %} ELSE 'y' {% endif %}"),
        ("> 1", "{% if a %} > {% else %} < {% endif %} 1"),
    ],
)
def test_jinja_in_the_case_is_refused(read, old, new):
    with pytest.raises(rulec.FormatError, match=r"Jinja.*dbt compile"):
        read(MODEL.replace(old, new))


TYPED = """input age: integer in [18, 100]
input rate: decimal(2) or missing
input bmi: real in (0, inf) or missing
input day: date
input smoker: boolean
input zone: {north, south} or missing
input trade: category or missing
input code: category(exact)
assume not (age < 21 and trade = pilot)
if age >= 65 or rate > 0.3 or bmi is missing -> 1
elif bmi <= 0.1 and smoker and zone != north -> 2.5
elif day < 2024-02-29 or trade is missing -> missing
elif trade in {pilot, "it's"} and code != X -> 0.12345678901
else -> 4
"""


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark"])
def test_an_export_reads_back_with_its_types(read, dialect):
    spec = rulec.parse(TYPED)
    back = read(rulec.export(spec, "sql", dialect=dialect))
    assert {x.name: x.type for x in back.inputs} == {x.name: x.type for x in spec.inputs}
    assert rulec.diff(spec, back).same


def test_random_exports_read_back_to_the_same_answers(read):
    dialects = itertools.cycle(["duckdb", "sqlite", "postgres", "spark"])
    for spec in sound_specs(range(40)):
        text = rulec.export(spec, "sql", dialect=next(dialects), output=spec.outputs[0].name)
        back = read(text)
        for row in oracle.all_rows(spec):
            leaves = [
                oracle.leaf_of(x, {v.name: row[v.name] for v in x.inputs}) for x in (spec, back)
            ]
            if leaves[0] is not None:
                assert leaves[1] is not None, f"{spec}{back}{row}"
                assert back.leaves[leaves[1]].values[0] == spec.leaves[leaves[0]].values[0], (
                    text,
                    row,
                )


def test_text_that_ignores_case_is_not_exact(read):
    query = "CREATE TABLE t (a CITEXT); SELECT CASE WHEN a = 'x' THEN 1 ELSE 2 END AS y FROM t"
    with pytest.raises(rulec.NoAnswerError):
        rulec.predict(read(query, dialect="postgres"), {"a": ["X"]})


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_an_export_of_steps_is_refused_by_name(read, dialect):
    spec = rulec.parse("input x: real\nlet p =\n    if x < 1 -> 1\n    else -> 2\noutput y = p + x")
    with pytest.raises(rulec.FormatError, match="export of a spec with steps"):
        read(rulec.export(spec, "sql", dialect=dialect))


def test_several_bits_are_no_boolean(read):
    query = (
        "CREATE TABLE t (n BIT(3) NOT NULL); SELECT CASE n WHEN 0 THEN 1 WHEN 1 THEN 2 END FROM t"
    )
    assert not rulec.check(read(query, dialect="mysql")).ok
