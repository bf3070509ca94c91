"""Published scorecards and ensembles give their published results, from the saved text."""

import csv
import json

import pytest

import rulec

CASES = [
    "boosted-gbm-regression",
    "boosted-xgboost-iris",
    "chain-scorecard-tree",
    "forest-nyoka-credit",
    "forest-rattle-iris",
    "scorecard-attribute-reasons",
    "scorecard-compound",
    "scorecard-formula-points",
    "scorecard-simple",
    "scorecard-weather",
    "trees-select-first",
]


@pytest.mark.parametrize("name", CASES)
def test_a_published_model_gives_its_results(cases, name):
    folder = cases / "whole" / name
    case = json.loads((folder / "case.json").read_text())
    imported = rulec.import_file(folder / case["import"][0])
    spec = rulec.parse(str(imported))
    assert spec.outputs == imported.outputs
    found = rulec.predict(spec, folder / "rows.csv")
    found = found if len(spec.outputs) > 1 else {spec.outputs[0].name: found}
    with (folder / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    for column in rows[0]:
        expected = [row[column] or None for row in rows]
        if spec.variables[column].type.is_number:
            expected = pytest.approx(list(map(float, expected)), abs=case["tolerance"])
        assert list(found[column]) == expected, column
