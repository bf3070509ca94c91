"""Exports of specs with steps, run and compared with plain Fraction arithmetic."""

import csv
import io
import json
import math
import operator
import random
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import rulec
from rulec.scoring.steps.scorer import step_scorer_of
from tests.formats.boundaries import Spark
from tests.formats.test_exporting import answered, python_function
from tests.oracle import OPERATORS
from tests.steps import oracle
from tests.steps.random_policies import random_policy

ARITHMETIC = """
input n: integer
input price: decimal(2) in [-50, 5000]
input rough: decimal(1) rounded in [-9, 9] or missing
input floor: decimal(2) rounded down in [-9, 9]
input start: date
input end: date or missing
input city: category or missing
assume n != 0 or price / n > 1 or price > 0
output third: decimal(2) rounded = price / 3
output share: decimal(1) rounded up or missing =
    if n != 0 and price / n > 0.1 -> price / n
    elif n < 0 -> rough / n
    else -> -rough * 1.5 ^ 2
output cube: integer rounded down = min(floor ^ 3, n) - (floor + 10) ^ -1
output late = end > start
output last = highest of
    if price > 1 -> start
    if n > 0 -> end
    -> 2024-01-02
output place =
    if 3.3 / 1.1 * floor >= 2.4 -> city
    else -> nowhere
output fees: decimal(1) rounded = list of
    if n > 1 -> price / 4
    if place = Oslo -> 2.5
output worst: ordered {low, mid, high} or missing = highest of
    if n > 1 -> high
    elif n = -7 -> missing
    if price > 0.3 -> mid
    -> low
output least: decimal(2) rounded = lowest of
    if n > 0 -> price / n
    if rough > 0 -> 0.25
    -> floor
output has_fee = 2.5 in fees
output risk = logistic(floor - 0.8)
output is_risky = risk >= 0.5
"""


def arithmetic_rows():
    rng, days = random.Random(0), [date(2024, 1, day) for day in (1, 2, 3)]
    halves = [tick / 20 for tick in range(-9, 10)]
    choices = {
        "n": [-7, -2, -1, 0, 1, 2, 3, 40, 10**8],
        "price": [tick / 100 for tick in range(-20, 60)] + [10.0, 9.8, 4999.99, 5000.01],
        "rough": [None, *halves, *(math.nextafter(it, way) for it in halves for way in (-1, 1))],
        "floor": [0.8, 0.799, 0.81, -0.8, -0.801, -9.0, 0.0, 2.0],
        "start": days,
        "end": [None, *days],
        "city": [None, "Oslo", "Rome"],
    }
    return [{name: rng.choice(each) for name, each in choices.items()} for _ in range(600)]


def plain(value):
    if isinstance(value, tuple | list):
        return [*map(plain, value)]
    return float(value) if isinstance(value, Fraction | Decimal) else value


def expected(spec, row):
    try:
        values = oracle.score(spec, row)
    except oracle.NoAnswer:
        return None
    return [plain(values[each.name]) for each in spec.outputs]


def sound_policies(seeds):
    for seed in seeds:
        spec = rulec.parse(random_policy(seed, sound=True))
        rows = oracle.all_rows(spec)
        rows = random.Random(seed).sample(rows, min(len(rows), 150))
        yield spec, [*rows, rows[0] | {"a": 6}, rows[0] | {"a": None}, rows[0] | {"a": 0.5}]


def as_floats(spec, rows):
    numbers = {each.name for each in spec.inputs if each.type.is_number}
    return [
        {k: float(v) if k in numbers and v is not None else v for k, v in r.items()} for r in rows
    ]


def in_engine(engine, spec, rows, **options):
    """Each row's outputs, or None if it has a reason instead."""
    query = rulec.export(
        spec, "sql", dialect=engine.dialect, keep="position", reason=True, **options
    )
    found = []
    for *record, reason in engine.query(spec, as_floats(spec, rows), query):
        outputs = record[-len(spec.outputs) :]
        assert reason is None or outputs == [None] * len(outputs)
        if engine.dialect == "sqlite" and reason is None:
            outputs = [from_text(spec, *each) for each in zip(spec.outputs, outputs, strict=True)]
        found.append(None if reason else plain(outputs))
    return found


def from_text(spec, output, value):
    if spec.step_of[output.name].is_list:
        return [float(it) if output.type.is_number else it for it in value.split(";") if it]
    return date.fromisoformat(value) if value and output.type.kind == "date" else value


def assert_same(spec, rows, found):
    """Only a `real` may differ, in its last digits."""
    used = step_scorer_of(spec).needed
    for row, outputs in zip(rows, found, strict=True):
        wanted = expected(spec, {name: row[name] for name in used})
        if wanted and outputs:
            wanted = [
                pytest.approx(value, rel=1e-14) if each.type.kind == "real" and value else value
                for each, value in zip(spec.outputs, wanted, strict=True)
            ]
        assert outputs == wanted, (str(spec), row)


def in_python(spec, rows):
    predict = python_function(spec)

    def outputs(row):
        found = predict(row)
        return [*found.values()] if len(spec.outputs) > 1 else [found]

    return [answered(outputs, row) for row in rows]


def test_sql_equals_fractions_on_random_policies(engine):
    for spec, rows in sound_policies(range(8 if engine.dialect == "spark" else 35)):
        assert_same(spec, rows, in_engine(engine, spec, rows))


def test_python_equals_fractions_on_random_policies():
    for spec, rows in sound_policies(range(50)):
        assert_same(spec, rows, in_python(spec, rows))


def test_every_sort_of_step_on_and_beside_its_roundings(engine):
    spec, rows = rulec.parse(ARITHMETIC), arithmetic_rows()
    found = in_engine(engine, spec, rows)
    assert_same(spec, rows, found)
    assert found.count(None) < 100
    assert_same(spec, rows, in_python(spec, rows))


def test_noise_in_a_rounded_input_is_forgiven_as_the_scorer_does(engine):
    spec = rulec.parse(
        "input a: decimal(2) rounded down\ninput b: integer rounded up\n"
        "output y = a + 0\noutput z = b * 1"
    )
    centres = [0, 0.8, -0.8, 3, 999.99, 1000, 123456, -7654321]
    values = [c + way * 10.0**-power for c in centres for way in (-1, 1) for power in range(3, 15)]
    rows = [{"a": each, "b": each} for each in values]
    scored = rulec.predict(spec, rows)
    wanted = np.column_stack([scored["y"], scored["z"]]).tolist()
    assert in_engine(engine, spec, rows) == in_python(spec, rows) == wanted


def test_a_number_past_the_integers_is_refused_and_never_wrong(engine):
    spec = rulec.parse("input n: integer\noutput y: integer = n * n * 7\noutput odd = y > 2000")
    rows = [{"n": each} for each in (17, -999_999_999, 10**9 + 1, 10**14 + 1, 9e18, 1e300)]
    found = in_engine(engine, spec, rows)
    assert (
        found[:2] == [[2023, True], [float(7 * 999_999_999**2), True]]
        or found[1][0] == 7 * 999_999_999**2
    )
    assert found[-2:] == [None, None]
    for row, outputs in zip(rows[2:4], found[2:4], strict=True):
        assert outputs in (None, [7 * row["n"] ** 2, True], [float(7 * row["n"] ** 2), True])


def test_a_long_product_falls_back_on_floats_that_know_their_error(engine):
    factors = " * ".join(f"(1 + rate * {at})" for at in range(1, 13))
    spec = rulec.parse(
        f"input rate: decimal(3) in [0, 0.05]\noutput premium: decimal(2) rounded = 312 * {factors}"
    )
    rows = [{"rate": tick / 1000} for tick in range(51)]
    assert_same(spec, rows, in_engine(engine, spec, rows))


def test_a_formula_on_reals_may_feed_a_cut_only_if_floats_will_do(engine):
    text = "input kg: real\ninput m: real in [1, 3]\noutput bmi = kg / m ^ 2\n"
    rows = [{"kg": 81.0, "m": 1.75}, {"kg": 60.0, "m": 1.8}, {"kg": math.nan, "m": 2.0}]
    assert_same(rulec.parse(text), rows, in_engine(engine, rulec.parse(text), rows))
    for step in ("output heavy = bmi >= 25", "output whole: integer rounded = bmi"):
        spec = rulec.parse(text + step)
        with pytest.raises(rulec.FormatError, match=r"`real` inputs.*--floats"):
            rulec.export(spec, "sql", dialect=engine.dialect)
        assert_same(spec, rows, in_engine(engine, spec, rows, floats=True))


def doubling(steps):
    lines = ["input s0: integer in [0, 9]"]
    lines += [
        f"let s{at + 1}: integer rounded = min(s{at} * s{at} + 1, 50 + s{at}) / 2"
        for at in range(steps)
    ]
    return rulec.parse("\n".join([*lines, f"output last = s{steps}"]))


def test_text_and_plan_grow_linearly_with_the_steps(engine):
    """Each step uses the one before three times, so an engine that inlined them would not end."""
    spec, rows = doubling(24), [{"s0": each} for each in range(10)]
    assert_same(spec, rows, in_engine(engine, spec, rows))
    sizes = [
        len(rulec.export(each, "sql", dialect=engine.dialect)) for each in (spec, doubling(96))
    ]
    assert sizes[1] < 4.4 * sizes[0]


def ensemble(trees, link, digits):
    rng = random.Random(1)

    def tree(depth, indent):
        test = f"if x{rng.randrange(4)} < {rng.random():.6f}"
        for head in (test, "else"):
            if depth:
                yield from (f"{indent}{head}:", *tree(depth - 1, indent + "  "))
            else:
                yield f"{indent}{head} -> {rng.gauss(0, 0.05):.{digits}g}"

    lines = [f"input x{at}: float32 or missing" for at in range(4)] + ["let margin = sum of"]
    lines += [line for _ in range(trees) for line in tree(2, "  ")]
    return rulec.parse("\n".join([*lines, f"output p = {link}(margin)", "output bad = margin > 0"]))


@pytest.mark.parametrize(("link", "digits"), [("logistic", 8), ("exp", 17)])
def test_an_ensemble_agrees_with_the_scorer(engine, link, digits):
    spec, rng = ensemble(200, link, digits), random.Random(0)
    rows = [
        {f"x{at}": rng.choice([None, *[rng.random()] * 5]) for at in range(4)} for _ in range(60)
    ]
    scored = rulec.predict(spec, rows)
    p, bad = zip(*in_engine(engine, spec, rows), strict=True)
    assert p == pytest.approx(scored["p"].tolist(), rel=1e-10)
    assert list(bad) == scored["bad"].tolist()


def test_a_logarithm_is_the_same_everywhere(engine):
    steps = "or missing\noutput y = ln(n / 4)\noutput up = y > 0"
    spec = rulec.parse(f"input n: integer in [1, 1000000000] {steps}")
    rows = [{"n": n} for n in (None, 1, 3, 4, 5, 10**9, 0, -1)]
    assert_same(spec, rows, in_engine(engine, spec, rows))
    assert_same(spec, rows, in_python(spec, rows))
    for count in 1, 20_000:
        scored = rulec.predict(spec, {"n": [1, 4, 5, None] * count})
        logs = [math.log(0.25), 0, math.log(1.25), math.nan]
        assert scored["y"].tolist()[-4:] == pytest.approx(logs, nan_ok=True)
        assert scored["up"].tolist()[-4:] == [False, False, True, False]
        with pytest.raises(rulec.NoAnswerError, match="logarithm of zero or less"):
            rulec.predict(rulec.parse(f"input n: integer {steps}"), {"n": [1, 0] * count})


@pytest.mark.parametrize("format", ["dmn", "pmml"])
def test_a_logarithm_reads_back(format, tmp_path):
    rulec.export(
        rulec.parse("input n: real in [1, 9]\noutput y = ln(n)"), path=tmp_path / f"y.{format}"
    )
    back = rulec.import_file(tmp_path / f"y.{format}")
    assert rulec.predict(back, {"n": [1, 2]}).tolist() == pytest.approx([0, math.log(2)])


def test_the_six_policies(engine, cases):
    for name, case in json.loads((cases / "steps" / "expected.json").read_text()).items():
        spec = rulec.load(cases / "steps" / name)
        rows = [
            {each.name: row["inputs"][each.name] for each in spec.inputs} for row in case["rows"]
        ]
        assert_same(spec, rows, in_engine(engine, spec, rows))
        assert_same(spec, rows, in_python(spec, rows))


@pytest.mark.engines
def test_a_spark_frame_gains_the_outputs(spark):
    spec = rulec.parse(ARITHMETIC)
    rows = [row for row in arithmetic_rows()[:100] if expected(spec, row)]
    frame = Spark(spark).frame(spec, as_floats(spec, rows))
    scored = rulec.predict(spec, frame)
    assert scored.columns == frame.columns + [each.name for each in spec.outputs]
    assert_same(spec, rows, [plain(each[len(spec.inputs) :]) for each in scored.collect()])
    small = rulec.parse(
        "input price: real\nlet big = price > 1\noutput y =\n  if big -> a\n  else -> b"
    )
    assert rulec.predict(small, frame, steps=True).columns[-2:] == ["big", "y"]
    first = rulec.predict_proba(small, frame).first()
    assert (first.p_a, first.p_b) == (first.y == "a", first.y == "b")
    with pytest.raises(Exception, match="price is outside"):
        rulec.predict(spec, frame.withColumn("price", frame.price + 9000)).collect()


class Walk:
    """The JSON format as docs/exporting.md gives it."""

    def __init__(self, document, row):
        self.row, self.types = row, {each["name"]: each for each in document["inputs"]}
        self.computed = {each["name"]: each["formula"] for each in document["computed"]}
        self.values = {name: oracle.plain(value) for name, value in row.items()}
        self.outputs = None
        if all(self.holds(each["test"]) for each in document["demands"]):
            for step in document["steps"]:
                for variable in step["gives"]:
                    self.values[variable["name"]] = self.step(step, variable)
            self.outputs = [plain(self.values[each["name"]]) for each in document["outputs"]]

    def step(self, step, variable):
        found = []
        for tree in step["trees"]:
            node = tree
            while node and "branches" in node:
                branches = (tree["nodes"][at] for at in node["branches"])
                node = next((each for each in branches if self.holds(each["test"])), None)
            found += [self.value(node["outcome"][variable["name"]])] if node else []
        if step["combine"] == "list":
            return [each for each in found if each is not None]
        if None in found:
            return None
        value = {"sum": sum, "highest": max, "lowest": min, None: min}[step["combine"]](found)
        if rounding := variable.get("rounding"):
            unit = 10 ** variable.get("places", 0)
            nearest = lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1)  # noqa: E731
            way = {"down": math.floor, "up": math.ceil, "nearest": nearest}[rounding]
            return Fraction(way(value * unit), unit)
        return value

    def value(self, formula):
        op = formula["op"]
        if op in ("number", "value"):
            return Fraction(formula["value"]) if op == "number" else formula["value"]
        if op == "name":
            return self.values[formula["name"]]
        if op == "fails":
            return False  # these policies never divide by zero
        if None in (of := [self.value(each) for each in formula["of"]]):
            return None
        folded = {"+": sum, "*": math.prod, "min": min, "max": max}
        others = {"/": operator.truediv, "negate": operator.neg, "holds": operator.contains}
        return folded[op](of) if op in folded else (others | {"empty": operator.not_})[op](*of)

    def holds(self, test):
        op = test["op"]
        if op in ("all", "any"):
            return (all if op == "all" else any)(map(self.holds, test["tests"]))
        if "computed" in test:
            value = self.value(self.computed[test["computed"]])
        else:
            value = self.row[test["input"]] if "input" in test else self.values[test["step"]]
        if op in ("missing", "present"):
            return (value is None) == (op == "missing")
        if op in ("in", "not in"):
            return (value in test["value"]) == (op == "in")
        if op == "places":
            return round(value, test["value"]) == value
        limit = test["value"] if "input" in test else Fraction(test["value"])
        return (OPERATORS | {"=": operator.eq})[op](value, limit)


def test_json_can_be_walked_as_documented():
    for spec, rows in sound_policies(range(25)):
        document = json.loads(rulec.export(spec, "json"))
        assert_same(spec, rows, [Walk(document, row).outputs for row in rows])


POLICY = """
input loan: integer in [1, 900]
input price: integer in [100, 999]
input age: integer in [18, 90]
let ltv = 100 * loan / price
let points = sum of
    if age >= 30 -> 7
    if ltv <= 80 -> 5
output rate: decimal(1) =
    when points >= 12 -> 4.5
    when points = 7 or points = 5 -> 2 * 3
    when points = 0 -> 9
"""


@pytest.mark.parametrize(
    "slip",
    [("", ""), ("<= 80", "< 80"), ("<= 80", "<= 80.2"), ("<= 80", "<= 79.9"), (">= 30", "> 30")],
)
def test_cases_catch_a_slip_in_any_step(slip):
    rows = list(csv.DictReader(io.StringIO(rulec.export(rulec.parse(POLICY), "cases"))))
    predict = python_function(rulec.parse(POLICY.replace(*slip)))
    assert all(predict(row) == float(row["rate"]) for row in rows) == (slip == ("", ""))


@pytest.mark.parametrize("format", ["csv", "xlsx", "markdown", "latex", "dot", "piecewise"])
def test_a_format_for_one_tree_takes_a_step(format):
    spec = rulec.parse(POLICY)
    with pytest.raises(rulec.OptionError, match="--step: rate"):
        rulec.export(spec, format)
    written = rulec.export(spec, format, step="rate")
    assert format == "xlsx" or "points" in str(written)


def test_a_policy_that_can_fail_is_refused():
    for step, message in [
        ("y = 1 / n", "can have no value"),
        ("y: integer in [0, 5] = n + 1", "can leave its type"),
        ("y =\n  when n + 1 < 5 -> 1", "a gap"),
    ]:
        with pytest.raises(rulec.NoAnswerError, match=message):
            rulec.export(rulec.parse(f"input n: integer in [0, 9]\noutput {step}"), "sql")
