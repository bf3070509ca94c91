"""Holding an import to its model's own answers, at and beside every cut."""

import warnings

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.spec.conditions import Compare, atoms
from rulec.spec.steps import as_policy


def mixed(seed=0, rows=300, blanks=True):
    """Numbers and labels, and a score that depends on them all."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(50, 20, rows).round(1),
            "n": rng.integers(0, 6, rows).astype(float),
            "colour": rng.choice(["red", "it's", "01", "rare"], rows, p=[0.4, 0.3, 0.27, 0.03]),
            "size": rng.lognormal(size=rows),
        }
    )
    score = (
        frame.x / 20 + frame.colour.isin(["01", "rare"]) + (frame.n == 0) + np.log(frame["size"])
    )
    for name in ("x", "colour") if blanks else ():
        is_blank = rng.random(rows) < 0.15
        frame[name], score = frame[name].mask(is_blank), score + 2 * is_blank
    return frame, (score + rng.normal(size=rows) / 4).to_numpy()


def banded(score, classes):
    return np.array(classes)[pd.qcut(score, len(classes), labels=False)]


def at_the_cuts(spec, frame, each=6, most=25):
    """The frame, then some of its rows with a number at a cut, or beside it in either precision."""
    trees = [nodes for step in as_policy(spec).steps for nodes in step.trees]
    found = [
        x for nodes in trees for node in nodes if node.condition for x in atoms(node.condition)
    ]
    cuts = dict.fromkeys(
        (x.name, float(x.value))
        for x in found
        if isinstance(x, Compare) and x.name in frame and frame[x.name].dtype.kind == "f"
    )
    rng, parts = np.random.default_rng(0), [frame]
    for name, cut in list(cuts)[:most]:
        near = [
            np.nextafter(kind(cut), kind(end))
            for kind in (np.float32, float)
            for end in (-9e9, 9e9)
        ]
        values = np.array([cut, *near]).astype(frame[name].dtype).repeat(each)
        parts.append(frame.iloc[rng.integers(0, len(frame), len(values))].assign(**{name: values}))
    return pd.concat(parts, ignore_index=True)


def agrees(model, frame, error=1e-12, spec=None, **options):
    spec = spec or rulec.from_model(model, **options)
    assert rulec.parse(str(spec)) == spec
    rows = at_the_cuts(spec, frame)
    with warnings.catch_warnings(action="ignore"):
        expected = model.predict(rows)
        shares = model.predict_proba(rows) if hasattr(model, "classes_") else None
    found = rulec.predict(spec, rows)
    if shares is None:
        found = np.column_stack([*found.values()]) if isinstance(found, dict) else found
        assert found == pytest.approx(expected, rel=error, abs=error)
        return spec
    assert rulec.predict_proba(spec, rows) == pytest.approx(shares, abs=error)
    found = found["outcome"] if isinstance(found, dict) else found
    top = np.sort(shares)
    is_plain = (top[:, -1] - top[:, -2] > error) | (shares.max(axis=1) == 0.5) & (len(top.T) == 2)
    assert found[is_plain].tolist() == expected[is_plain].tolist()
    return spec
