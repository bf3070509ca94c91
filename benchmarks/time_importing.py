"""Importing trees, tables and ensembles; with printing, against m2cgen's export."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import m2cgen
import numpy as np
import xgboost
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

import rulec
from benchmarks.harness import RULEC, Row, best_time, run_process


def _data(leaves: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(leaves)
    X = rng.normal(size=(4 * leaves, 12))
    return X, np.sin(3 * X).sum(axis=1) + rng.normal(size=len(X))


def _against_m2cgen(work: str, model: Any, target: float | None = None) -> Row:
    ours = best_time(lambda: str(rulec.from_model(model)))
    theirs = best_time(lambda: m2cgen.export_to_python(model))
    return Row(f"`from_model` and print, {work}", ours, "m2cgen", theirs, at_least=target)


def _files(leaves: int, folder: Path) -> Iterator[tuple[str, Path]]:
    X, y = _data(leaves)
    model = DecisionTreeRegressor(max_leaf_nodes=leaves, splitter="random", random_state=0)
    spec = rulec.from_model(model.fit(X, y))
    for name, text in {
        "pmml": rulec.export(spec, "pmml"),
        "dmn": rulec.export(rulec.from_model(model, blanks=False), "dmn"),
        "export_text": export_text(model, max_depth=900, decimals=20),
    }.items():
        (folder / name).write_text(text)
        yield name, folder / name
    boosted = xgboost.XGBRegressor(
        n_estimators=1, max_depth=0, max_leaves=leaves, grow_policy="lossguide", reg_lambda=0
    )
    boosted.fit(X, y).get_booster().save_model(folder / "model.ubj")
    yield "xgboost", folder / "model.ubj"
    light = lightgbm.LGBMRegressor(
        n_estimators=1, num_leaves=leaves, min_child_samples=1, verbose=-1
    )
    light.fit(X, y).booster_.save_model(folder / "lightgbm")
    yield "lightgbm", folder / "lightgbm"


def _whole(trees: int, folder: Path) -> Iterator[Row]:
    """Whole processes, so that the peak of memory is each command's own."""
    X, y = _data(5_000)
    model = xgboost.XGBRegressor(n_estimators=trees, max_depth=8, learning_rate=0.02, max_bin=64)
    saved, spec = folder / "whole.ubj", folder / "whole.rules"
    model.fit(X, y).save_model(saved)
    for job, command in {
        "`rulec import -o`": [RULEC, "import", saved, "-o", spec],
        "`rulec.load`": [sys.executable, "-c", "import rulec, sys; rulec.load(sys.argv[1])", spec],
        "`rulec check`": [RULEC, "check", spec],
    }.items():
        seconds, peak = run_process(command)
        size = f"{trees:,} trees of depth 8, {spec.read_text().count('->'):,} leaves"
        yield Row(f"{job}, {size}", seconds, note=f"{peak:.0f} MiB")


def run(quick: bool) -> Iterator[Row]:
    usual = 1_000 if quick else 10_000
    for leaves in (100, usual) if quick else (100, usual, 10 * usual):
        X, y = _data(leaves)
        options = {"max_leaf_nodes": leaves, "max_features": 3, "random_state": 0}
        target = 2 if leaves == usual else None
        model = DecisionTreeRegressor(**options).fit(X, y)
        yield _against_m2cgen(f"regression, {leaves:,} leaves", model, target)
        if leaves == usual:
            model = DecisionTreeClassifier(**options).fit(X, np.digitize(y, [-1, 1]))
            yield _against_m2cgen(f"3 classes, {model.get_n_leaves():,} leaves", model, target)
    with tempfile.TemporaryDirectory() as folder:
        for leaves in usual // 10, usual:
            for name, path in _files(leaves, Path(folder)):
                size = f"{name}, {len(rulec.import_file(path).leaves):,} leaves"
                seconds = best_time(partial(rulec.import_file, path), patience=0.5)
                yield Row(f"`import_file`, {size}", seconds)
                if leaves == usual:
                    seconds, peak = run_process([RULEC, "import", path])
                    yield Row(f"`rulec import`, {size}", seconds, note=f"{peak:.0f} MiB")
        for trees in (20,) if quick else (100, 1_000):
            yield from _whole(trees, Path(folder))
