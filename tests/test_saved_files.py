"""What each released format saved still opens, and gives the answers that it gave then."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import rulec
from tests.conftest import PROJECT

SAVED = [
    pytest.param(path.with_name(name), answers, id=f"{path.parent.name}/{name}")
    for path in sorted((PROJECT / "tests" / "saved").glob("format_*/answers.json"))
    for name, answers in json.loads(path.read_text()).items()
]


@pytest.fixture(scope="module")
def rows(examples):
    return pd.read_csv(examples / "penguins.csv").dropna().iloc[::8]


def plain(found):
    if isinstance(found, dict):
        return {name: plain(values) for name, values in found.items()}
    return [None if value != value else value for value in found.tolist()]


@pytest.mark.parametrize(("path", "answers"), SAVED)
def test_a_saved_file_gives_the_same_answers(path, answers, rows):
    if path.suffix == ".pickle":
        model = pickle.loads(path.read_bytes())
        inputs = rows[model.feature_names_in_]
        assert plain(model.predict(inputs)) == answers["outcomes"]
        assert plain(pickle.loads(pickle.dumps(model)).predict(inputs)) == answers["outcomes"]
        spec = model.spec_
        assert rulec.diff(spec, rulec.parse(answers["text"]), proba="shares" in answers).same
    else:
        spec = rulec.load(path) if path.suffix == ".rules" else rulec.import_file(path)
    assert rulec.check(spec, strict=path.name.startswith("learned")).ok
    assert plain(rulec.predict(spec, rows)) == answers["outcomes"]
    if "leaves" in answers:
        assert plain(rulec.assign(spec, rows)) == answers["leaves"]
    if "shares" in answers:
        np.testing.assert_array_equal(rulec.predict_proba(spec, rows), answers["shares"])


def test_a_spec_pickles_as_its_text(examples):
    spec = rulec.load(examples / "loans.rules")
    pickled = pickle.dumps(spec)
    assert str(spec).encode() in pickled
    assert b"rulec.spec" not in pickled
    assert pickle.loads(pickled) == spec
