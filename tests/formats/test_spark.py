"""`rulec.predict` and `rulec.evaluate` on PySpark frames."""

import random
from datetime import date
from decimal import Decimal

import pytest

import rulec

pytestmark = pytest.mark.engines

SPEC = """
input age: integer in [18, 100]
input `x.ratio`: real or missing
input price: decimal(2)
input code: {"1", "2"}
input day: date
output decision: {accept, refer}

if age >= 65 or day > 2024-02-28 -> refer as old [counts = {accept: 1, refer: 3}]
elif `x.ratio` <= 0.1 and price <= 9.99 and code = "1" -> accept [counts = {accept: 5}]
else -> refer [counts = {refer: 2}]
"""
SCHEMA = "AGE int, `x.ratio` float, price decimal(9, 2), code bigint, day date, decision string"
ROWS = [
    (64, 0.1, Decimal("9.99"), 1, date(2024, 2, 28), "accept"),
    (65, 0.1, Decimal("9.99"), 1, date(2024, 2, 28), "accept"),
    (64, float("nan"), Decimal("9.99"), 1, date(2024, 2, 28), "refer"),
    (64, 0.1, Decimal("10.00"), 1, date(2024, 2, 28), "refer"),
    (64, None, Decimal("9.99"), 2, date(2024, 2, 29), None),
]


def test_predict_adds_columns_by_native_expressions(spark):
    spec, frame = rulec.parse(SPEC), spark.createDataFrame(ROWS, SCHEMA)
    scored = rulec.predict_proba(spec, frame)
    added = ["decision_predicted", "p_accept", "p_refer", "leaf"]
    assert scored.columns == frame.columns + added
    assert rulec.predict(spec, frame).columns[-2:] == ["decision_predicted", "leaf"]
    old, other = ("refer", 0.25, 0.75, "old"), ("refer", 0, 1, "R3")
    assert scored.select(added).collect() == [("accept", 1, 0, "R2"), old, other, other, old]
    assert "UDF" not in scored._jdf.queryExecution().toString()


def test_a_row_without_an_answer_fails_with_its_reason(spark):
    frame = spark.createDataFrame([(17, *ROWS[0][1:])], SCHEMA)
    with pytest.raises(Exception, match=r"age is outside \[18, 100\]"):
        rulec.predict(rulec.parse(SPEC), frame).collect()


def test_a_frame_that_does_not_fit_is_refused_at_once(spark):
    spec, frame = rulec.parse(SPEC), spark.createDataFrame(ROWS, SCHEMA)
    with pytest.raises(rulec.DataError, match="no column price"):
        rulec.predict(spec, frame.drop("price"))
    with pytest.raises(rulec.DataError, match="price is of type string"):
        rulec.predict(spec, frame.withColumn("price", frame.price.cast("string")))


def numbers_in(report):
    """Every value in nested JSON, in order."""
    if isinstance(report, (dict, list)):
        parts = report.values() if isinstance(report, dict) else report
        return [value for part in parts for value in numbers_in(part)]
    return [report]


@pytest.mark.parametrize(
    ("text", "target", "options"),
    [
        ("if x < 0.3 -> 0.5\nelif flag -> 2\nelif x < 9 -> 1.5\nelse -> 7", "y", {"weights": "w"}),
        ("if x < 0.3 -> 0.5\nelse -> 2", "y", {"exposure": "w"}),
        ("if x < 0.3 -> a [counts = {a: 3, b: 1}]\nelse -> b [counts = {a: 1, b: 2}]", "c", {}),
    ],
)
def test_evaluate_gives_what_it_gives_in_memory(spark, text, target, options):
    rng = random.Random(0)
    rows = [
        (
            rng.random(),
            rng.randint(0, 1),
            rng.choice([0, 1, 5, None]),
            rng.choice("ab"),
            rng.random(),
        )
        for _ in range(200)
    ]
    frame = spark.createDataFrame(rows, "x double, flag int, y int, c string, w double")
    local = dict(zip(frame.columns, map(list, zip(*rows, strict=True)), strict=True))
    spec = rulec.parse(text)
    found, expected = (rulec.evaluate(spec, each, target, **options) for each in (frame, local))
    # The baselines that need the rows themselves are left out on Spark.
    found, expected = (
        numbers_in(each.as_json() | {"baselines": None}) for each in (found, expected)
    )
    assert found == pytest.approx(expected)


def test_evaluate_counts_the_rows_without_an_answer(spark):
    frame = spark.createDataFrame([(17, *ROWS[0][1:]), *ROWS], SCHEMA)
    with pytest.raises(rulec.NoAnswerError, match="1 of 5 rows: age is outside"):
        rulec.evaluate(rulec.parse(SPEC), frame, "decision")
    skipping = rulec.evaluate(rulec.parse(SPEC), frame, "decision", skip_refused=True)
    assert "leave out 1 row with no answer" in str(skipping)
