"""One input for each kind of fault that fuzzing has found."""

import json
import random
from contextlib import suppress
from fractions import Fraction
from functools import reduce

import pytest

import rulec
from rulec.geometry.steps.exact import show_exact
from tests.formats.dmn.test_dmn import table
from tests.formats.dmn.test_models import decision
from tests.formats.pmml.whole_documents import apply, derived, model, whole
from tests.fuzz.seeds import xgboost_models
from tests.fuzz.targets import TARGETS

TWO_HEADS = table(["> 0 | 1"]).replace("</input>", "<inputExpression/></input>")
CASE = "CASE WHEN x > 1 THEN 1 ELSE 2 END"


def nested(outer, inner):
    return reduce(lambda text, _: outer.format(text), range(28), inner)


def chained(select):
    steps = (f", c{n + 1} AS ({select.format(f'c{n}')})" for n in range(28))
    return f"WITH c0 AS (SELECT {CASE} AS a FROM t){''.join(steps)} SELECT a FROM c28"


ACCEPTED = [
    ("spec", "input n: integer\nif n < 51e-401 -> 1\nelse -> 2"),
    ("sql", f"SELECT {nested('ABS({} - y)', CASE)} AS a FROM t"),
    ("sql", f"SELECT {nested('NULLIF({}, 3)', CASE)} AS a FROM t"),
    ("sql", 'SELECT CASE WHEN x > 1 THEN 1 ELSE 0 END AS "approved?" FROM t'),
    ("sql", f"/* Written by rulec for DuckDB. */ CASE WHEN x < 3 THEN {2**63} END"),
    ("spec", "input x: real\noutput fees = list of\n    if x > 0 -> 2\noutput has = 2 in fees"),
    ("dmn", f"<definitions>{TWO_HEADS}{decision('e', '1')}</definitions>"),
]
DOUBLING = nested(apply("if", apply("greaterThan", "<@>", 1), "a", 1).replace("<@>", "{}"), "<@>")
LINE = (
    '<RegressionTable intercept="0"><NumericPredictor name="z" coefficient="2"/></RegressionTable>'
)
REFUSED = [
    (
        "pmml",
        whole(
            model("RegressionModel", "regression", LINE),
            derived("z", DOUBLING.replace("<@>", '<FieldRef field="a"/>')),
        ),
        "20,000 parts",
    ),
    (
        "printed",
        "1) root 9 9 5\n2) c=red,tan 6 3 4\n4) c=red 3 1 3 *\n5) c=pink 3 1 5 *\n3) c=sky 3 1 7 *",
        "lacks 'pink'",
    ),
    ("spec", "input n: integer\nif n < 0.51e-400 -> 1\nelse -> 2", "400 digits"),
    ("sql", chained("SELECT a * a AS a FROM {}"), "100,000 digits"),
    ("sql", chained("SELECT * FROM {0} p JOIN {0} q USING (a)"), "10,000 subqueries"),
]


@pytest.fixture
def run(tmp_path):
    def run(name, data):
        (path := tmp_path / "input").write_bytes(data.encode() if isinstance(data, str) else data)
        return TARGETS[name].run(path)

    return run


@pytest.mark.parametrize(("name", "data"), ACCEPTED, ids=lambda each: each[:20])
def test_accepted(name, data, run):
    assert isinstance(run(name, data), frozenset)


@pytest.mark.parametrize(("name", "data", "cause"), REFUSED, ids=lambda each: each[:20])
def test_refused(name, data, cause, run):
    with pytest.raises(rulec.RulecError, match=cause):
        run(name, data)


@pytest.mark.parametrize(("name", "data"), ACCEPTED, ids=lambda each: each[:20])
def test_mutants_are_read_or_refused(name, data, run):
    rng, data = random.Random(0), data.encode() if isinstance(data, str) else data
    mutants = {TARGETS[name].mutate(rng, data, data) for _ in range(5)} - {data}
    assert mutants
    for mutant in mutants:
        with suppress(rulec.RulecError):
            run(name, mutant)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_xgboost_models(run):
    saved = next(xgboost_models("json"))
    huge, uncoded = json.loads(saved), json.loads(saved)
    huge["learner"]["learner_model_param"]["base_score"] = "[1e39]"
    with pytest.raises(rulec.FormatError, match="not a finite number"):
        run("xgboost", json.dumps(huge))
    for tree in uncoded["learner"]["gradient_booster"]["model"]["trees"]:
        tree["split_indices"][0] = uncoded["learner"]["feature_types"].index("c")
        tree.update(categories_nodes=[], categories_segments=[], categories_sizes=[])
    with pytest.raises(rulec.FormatError, match="lists no category"):
        run("xgboost", json.dumps(uncoded))


def test_a_change_too_many_times_the_value_for_a_float():
    spec = rulec.parse("input x: real\noutput high = 2 * x > 1e20")
    assert "x = 50000000000000010000" in str(rulec.explain(spec, {"x": 1e-300}))


def test_rows_that_are_tried_keep_exponents_small():
    spec = rulec.parse(
        "input r: decimal(3) in [0.001, 0.01]\ninput n: integer in [1, 50_000]\n"
        "let growth = (1 + r) ^ n\noutput y = 1 / growth + r / (growth + 1)\n"
        "require y > 0.8"
    )
    (finding,) = rulec.check(spec).findings
    assert finding.kind == "require"
    assert finding.witness["n"] <= 400


@pytest.mark.parametrize("small", ["21e-400", "\n    if x > 0 -> 21e-400\n    else -> 1"])
def test_constants_too_small_for_a_float(small):
    spec = rulec.parse(f"input x: real\nlet k = {small}\noutput high = k * x > 1e-400")
    assert rulec.predict(spec, {"x": [0.01, 2.0]}).tolist() == [False, True]


def test_a_fraction_of_a_million_bits_is_shown_by_its_first_digits():
    assert show_exact(-Fraction(10**150_000 + 1, 3 * 10**149_998)) == "-33.3333333333…"
