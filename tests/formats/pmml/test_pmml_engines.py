"""PMML in and out, against two outside evaluators. Both need Java."""

import json
import math
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

import rulec
from rulec.geometry.axes import NumberAxis
from rulec.geometry.lowering import lower
from tests import oracle
from tests.formats.foreign import AWKWARD, deep_text, imported
from tests.formats.pmml.documents import ROWS, random_document
from tests.formats.pmml.whole_documents import (
    POLICIES,
    POLICY_ROWS,
    columns,
    even_average,
    random_whole,
    votes,
)
from tests.formats.pmml.whole_documents import ROWS as WHOLE_ROWS
from tests.random_specs import random_text

pytestmark = pytest.mark.engines

# Each runs in its own process, so that its Java machine ends with it.
JPMML = """
import atexit, pandas
from jpmml_evaluator import make_evaluator
from jpmml_evaluator.py4j import Py4JBackend
atexit.register(Py4JBackend.destroyGateway)
def every_result(model):
    return lambda rows: model.evaluateAll(pandas.DataFrame(rows, dtype=object)).to_dict("list")
def load(text):
    model = make_evaluator(text.encode(), backend="py4j").verify()
"""
EVERY_RESULT = JPMML + "    return every_result(model)"
EVALUATORS = {
    "jpmml": JPMML
    + """
    target = model.getTargetFields()[0].getName()
    return lambda rows: every_result(model)(rows)[target]
""",
    "pypmml": """
from pypmml import Model
def load(text):
    model = Model.fromString(text)
    return lambda rows: [model.predict(row)[model.outputNames[0]] for row in rows]
""",
}
DRIVER = """
import json, sys
jobs = json.load(sys.stdin)
found = [load(text)(rows) for text, rows in jobs]
with open(sys.argv[1], "w") as file:
    json.dump(found, file)
"""


def evaluate(evaluator, jobs, folder):
    """For each document and its rows, the predictions."""
    command = [
        sys.executable,
        "-c",
        EVALUATORS.get(evaluator, evaluator) + DRIVER,
        folder / "found.json",
    ]
    subprocess.run(command, input=json.dumps(jobs), text=True, check=True, timeout=600)
    return json.loads((folder / "found.json").read_text())


def nones(values):
    return [None if value != value else value for value in values]


def predicted(spec, rows):
    return nones(
        rulec.predict(spec, {name: [row[name] for row in rows] for name in rows[0]}).tolist()
    )


def test_imports_agree_with_jpmml(tmp_path):
    jobs = [(random_document(seed), ROWS) for seed in range(120)]
    for seed, expected in enumerate(evaluate("jpmml", jobs, tmp_path)):
        assert predicted(imported(tmp_path, "in.pmml", jobs[seed][0]), ROWS) == nones(expected), (
            seed
        )


def boundary_rows(spec):
    """Rows that the spec answers: one in each cell, and the floats at and beside each raw cut."""
    rows = oracle.all_rows(spec)
    rows = rows[:: len(rows) // 40 + 1]
    for axis in lower(spec).axes if rows else ():
        if isinstance(axis, NumberAxis) and axis.type.is_number:
            cuts = [float(cut.value) for edge in range(axis.size + 1) if (cut := axis.cut(edge))]
            near = [math.nextafter(cut, end) for cut in cuts for end in (-math.inf, cut, math.inf)]
            rows += [rows[at % len(rows)] | {axis.name: x} for at, x in enumerate(near)]
    types = oracle.types_of(spec)

    def is_valid(row):
        snapped = oracle.snap_row(spec, row)
        return all(oracle.in_type(types[name], value) for name, value in snapped.items())

    return [row for row in rows if is_valid(row) and oracle.leaf_of(spec, row) is not None]


def plain(value):
    if isinstance(value, Decimal):
        return int(value) if value == int(value) and abs(value) < 2**31 else float(value)
    return value.isoformat() if isinstance(value, date) else value


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_exports_agree_with_the_oracle(evaluator, tmp_path):
    texts = [random_text(seed, sound=True) for seed in range(50)]
    specs = [rulec.parse(text) for text in (*texts, AWKWARD, "input x: real\n-> 4")]
    specs = [spec for spec in specs if boundary_rows(spec)]
    if evaluator == "pypmml":  # it cannot read a date
        specs = [x for x in specs if all(each.type.kind != "date" for each in x.inputs)]
    rows = [boundary_rows(spec) for spec in specs]
    specs.append(rulec.parse(deep_text(119)))
    rows.append([{"x": Decimal(x)} for x in range(120)])
    jobs = [
        (rulec.export(spec, "pmml"), [{name: plain(row[name]) for name in row} for row in each])
        for spec, each in zip(specs, rows, strict=True)
    ]
    for spec, each, found in zip(specs, rows, evaluate(evaluator, jobs, tmp_path), strict=True):
        expected = [plain(spec.leaves[oracle.leaf_of(spec, row)].values[0]) for row in each]
        assert nones(found) == expected, str(spec)


def test_whole_models_and_exported_steps_agree_with_jpmml(tmp_path):
    policies = [rulec.parse(text) for text in POLICIES]
    jobs = [(rulec.export(spec, "pmml"), POLICY_ROWS) for spec in policies]
    jobs += [(random_whole(seed), WHOLE_ROWS) for seed in range(20)]
    jobs += [votes(5), even_average()]
    jobs.append((jobs[2][0], [{"a": 0.1, "n": 3, "c": "r"}]))
    *results, voted, averaged, outside = evaluate(EVERY_RESULT, jobs, tmp_path)
    for (text, rows), tied in (votes(5), voted), (even_average(), averaged):
        assert columns(imported(tmp_path, "in.pmml", text), rows)["y"] == tied["y"]
    assert outside["errors"][0]  # a row that `assume` rules out
    for spec, found in zip(policies, results, strict=False):
        assert "errors" not in found
        for name, values in columns(spec, POLICY_ROWS).items():
            assert nones(found[name]) == pytest.approx(values), name
    assert results[0]["reason1"][POLICY_ROWS.index({"a": 0.1, "n": 1, "c": "p"})] == "a_points"
    assert results[0]["reason1"][POLICY_ROWS.index({"a": 0.2, "n": 1, "c": "p"})] == "c_points"

    compared = 0
    for seed, found in enumerate(results[len(policies) :]):
        # JPMML fails on some blanks for which the standard has a missing result.
        errors = nones(found.pop("errors", [None] * len(WHOLE_ROWS)))
        kept = [place for place, error in enumerate(errors) if error is None]
        ours = columns(imported(tmp_path, "in.pmml", random_whole(seed)), WHOLE_ROWS)
        for name, values in found.items():
            expected = pytest.approx(nones([values[place] for place in kept]))
            assert [ours[name][place] for place in kept] == expected, (seed, name)
        compared += len(kept)
    assert compared > 15 * len(WHOLE_ROWS)
