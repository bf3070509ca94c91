"""Scoring in memory against ONNX Runtime and scikit-learn; then explain, evaluate and refit."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulec
from benchmarks.harness import RULEC, Row, best_time, run_process
from benchmarks.tables import SIDE, partition, table_text
from rulec.estimators import RuleTreeRegressor
from rulec.scoring.scorer import scorer_of
from rulec.support.threads import thread_count


def _sample(rows: int, width: int, dtype: Any = np.float32) -> tuple[Any, Any]:
    rng = np.random.default_rng(rows)
    x = rng.random((rows, width), dtype)
    return x, np.sin(6 * x[:, :12]).sum(axis=1) + rng.normal(size=rows)


def _onnx(model: Any, x: Any) -> Callable[[], object]:
    options = {"zipmap": False} if hasattr(model, "classes_") else None
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = thread_count()
    # Its idle threads would otherwise spin through the timings that follow.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    # ONNX's tree operator reads float64, but answers in float32.
    final = None if options else [("y", FloatTensorType([None, 1]))]
    graph = to_onnx(model, x[:1], options=options, final_types=final).SerializeToString()
    return partial(onnxruntime.InferenceSession(graph, settings).run, None, {"X": x})


def _time(job: Callable[..., object], *arguments: Any, repeats: int = 7) -> float:
    job(*arguments)
    return best_time(partial(job, *arguments), repeats, patience=0.3)


def _against_peers(
    work: str, model: Any, x: Any, frames: bool = False, at_least: float = 3
) -> Iterator[Row]:
    spec, onnx = rulec.from_model(model), _time(_onnx(model, x))
    forms = {"array": x}
    if frames:
        columns = {each.name: x[:, at].copy() for at, each in enumerate(spec.inputs)}
        forms |= {"pandas": pd.DataFrame(columns), "polars": pl.DataFrame(columns)}
    for form, data in forms.items():
        name, ours = f"predict: {work}, {x.dtype} {form}", _time(rulec.predict, spec, data)
        yield Row(name, ours, "ONNX Runtime", onnx, at_least)
        if frames and form == "array":
            yield Row(name, ours, "scikit-learn", _time(model.predict, x), at_least=6)


def _fit_and_predict(model: Any, x: Any, y: Any) -> None:
    model.fit(x, y).predict(x)


def _peers(quick: bool) -> Iterator[Row]:
    x, y = _sample(20_000 if quick else 100_000, 16)
    rows, _ = _sample(1_500_000, 16)
    for depth in 5, 9, 13:
        model = DecisionTreeRegressor(max_depth=depth).fit(x, y)
        yield from _against_peers(f"1.5M × 16, depth {depth}", model, rows, at_least=4)
    x, y = _sample(20_000 if quick else 100_000, 20)
    rows, _ = _sample(1_000_000, 20)
    model = DecisionTreeRegressor(max_depth=8).fit(x, y)
    yield from _against_peers("1M × 20, depth 8", model, rows.astype(np.float64), frames=True)
    spec, one = rulec.from_model(model), rows[:1]
    ours, theirs = (
        _time(rulec.predict, spec, one, repeats=999),
        _time(model.predict, one, repeats=999),
    )
    yield Row("predict: one row", ours, "scikit-learn", theirs, at_least=3)
    names = np.array(["accept", "refer", "decline"])[np.digitize(y, [-1, 1])]
    model = DecisionTreeClassifier(max_depth=8).fit(x, names)
    yield from _against_peers("1M × 20, text classes", model, rows)
    ours = _time(rulec.predict_proba, rulec.from_model(model), rows)
    yield Row("predict_proba: 1M × 20", ours, "scikit-learn", _time(model.predict_proba, rows), 6)
    steep = np.exp(80 * (x[:5000, :5].max(axis=1) ** 2).astype(float) ** 3)
    model = DecisionTreeRegressor().fit(x[:5000], steep)
    yield from _against_peers(f"1M × 20, lopsided, depth {model.get_depth()}", model, rows)
    _fit_and_predict(RuleTreeRegressor(), x[:500], y[:500])
    ours, theirs = (
        best_time(partial(_fit_and_predict, each, x, y), repeats=3)
        for each in (RuleTreeRegressor(), DecisionTreeRegressor())
    )
    work = f"estimator: fit and first predict, {len(x):,} leaves"
    yield Row(work, ours, "scikit-learn", theirs, at_least=3)


def _forms(quick: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    table = rulec.parse(table_text(partition(1000 if quick else 10_000, 5)))
    x = rng.random((1_000_000, 5)) * SIDE
    first = best_time(lambda: rulec.predict(table, x[:1]), repeats=1)
    tree = rulec.simplify(table, form="tree")
    yield Row(
        f"predict: flat table of {len(table.leaves):,} rules",
        *(_time(rulec.predict, table, x), "the equal tree", _time(rulec.predict, tree, x)),
        at_most=3,
        note=f"first call {first:.2f} s",
    )
    x, y = _sample(1_000_000, 10, np.float64)
    plain = pl.DataFrame({f"x{at}": x[:, at].copy() for at in range(10)})
    labels = pl.format("label{}", (pl.col("x0") * 30).cast(int))
    holed = plain.select(pl.when(pl.all() * 1000 % 1 > 0.2).then(pl.all()))
    whole = holed.select((pl.all() * 1000).cast(int))
    named = plain.with_columns(labels).to_pandas()
    variants = {
        "plain numbers": (plain, y),
        "blanks in an array": (holed.to_numpy(order="c"), y),
        "blanks as nulls": (holed, y),
        "integers with nulls": (whole, y),
        "pandas Int64": (whole.to_pandas().astype("Int64"), y),
        "pandas string objects": (named.astype({named.columns[0]: object}), y),
        "labels as text": (plain.with_columns(labels), y),
        "text outcomes": (plain, np.where(y > 0, "high", "low")),
    }
    times = {}
    for name, (frame, target) in variants.items():
        spec = rulec.learn(frame[:30_000], target[:30_000], max_depth=8, prune="none")
        times[name] = _time(rulec.predict, spec, frame)
    base = times.pop("plain numbers")
    for name, ours in times.items():
        yield Row(f"predict: 1M × 10, {name}", ours, "plain numbers", base, at_most=3)


def _analysis(quick: bool) -> Iterator[Row]:
    x, y = _sample(200_000 if quick else 1_000_000, 10, np.float64)
    frame = pl.DataFrame({f"x{at}": x[:, at].copy() for at in range(10)} | {"y": y})
    spec = rulec.learn(frame[:50_000], "y", max_depth=10, prune="none")
    model = DecisionTreeRegressor(max_depth=10, min_samples_leaf=5).fit(x[:50_000], y[:50_000])
    size = f"{len(x):,} rows, {len(spec.leaves)} leaves"

    def measure() -> None:
        line = np.column_stack([np.ones(len(x)), x])
        for guess in model.predict(x), line @ np.linalg.lstsq(line, y)[0]:
            for score in metrics.r2_score, metrics.mean_absolute_error, metrics.max_error:
                score(y, guess)

    def regroup() -> None:
        pd.Series(y).groupby(model.apply(x)).agg(["size", "mean", "std"])

    ours = _time(rulec.evaluate, spec, frame, "y")
    yield Row(f"evaluate: {size}", ours, "scikit-learn and numpy", _time(measure))
    yield Row(f"refit: {size}", _time(rulec.refit, spec, frame), "apply, groupby", _time(regroup))
    row = frame.drop("y").row(0, named=True)
    yield Row("explain: one row", _time(rulec.explain, spec, row))
    holed = frame[:100_000].with_columns(x9=None)
    scorer = scorer_of(spec)
    yield Row("partial: 100,000 rows with a blank", _time(scorer.place, scorer.read(holed), True))
    with tempfile.TemporaryDirectory() as folder:
        rules, data = Path(folder, "tree.rules"), Path(folder, "data.csv")
        spec.save(rules)
        frame.write_csv(data)
        values = [f"{name}={value}" for name, value in row.items()]
        for command, *rest in ("explain", *values), ("evaluate", data), ("refit", data):
            seconds, peak = run_process([RULEC, command, rules, *rest])
            yield Row(f"rulec {command}", seconds, note=f"{peak:.0f} MiB")


def run(quick: bool) -> Iterator[Row]:
    yield from _peers(quick)
    yield from _forms(quick)
    yield from _analysis(quick)
