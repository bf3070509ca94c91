"""Scoring imported boosted models, against XGBoost, ONNX Runtime and YDF."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import ydf
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

import rulec
from benchmarks.boosted import Boosted, boosted_models
from benchmarks.harness import Row, best_time
from rulec.support.threads import thread_count


def _time(job: Callable[..., object], *arguments: Any, repeats: int = 5) -> float:
    job(*arguments)
    return best_time(partial(job, *arguments), repeats, patience=1.0)


def _onnx(boosted: Boosted) -> Callable[[Any], object]:
    """Its converter takes no column names, so the model is fitted again without them."""
    model = type(boosted.model)(**boosted.model.get_params()).fit(boosted.x.to_numpy(), boosted.y)
    graph = convert_xgboost(
        model, initial_types=[("X", FloatTensorType([None, boosted.x.shape[1]]))]
    )
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = thread_count(), 3
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
    return lambda x: session.run(None, {"X": x})


def _ydf(boosted: Boosted) -> Callable[[Any], object]:
    """YDF imports no XGBoost model, so it gets one of its own with as many trees, as deep."""
    learner = ydf.GradientBoostedTreesLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if boosted.is_classifier else ydf.Task.REGRESSION,
        num_trees=boosted.model.n_estimators,
        max_depth=boosted.model.max_depth + 1,  # it counts the root
        early_stopping="NONE",
        validation_ratio=0.0,
    )
    return learner.train(boosted.x.assign(y=boosted.y), verbose=0).predict


def run(quick: bool) -> Iterator[Row]:
    for boosted in boosted_models(quick):
        spec, model = rulec.from_model(boosted.model), boosted.model
        ours = partial(rulec.predict_proba if boosted.is_classifier else rulec.predict, spec)
        theirs = model.predict_proba if boosted.is_classifier else model.predict
        frame = boosted.x.sample(200_000, replace=True, random_state=0)
        array = np.ascontiguousarray(frame.to_numpy())
        np.testing.assert_allclose(ours(array), theirs(array), rtol=1e-4, atol=1e-5)
        work, time = f"score 200,000 rows: {boosted.name}, array", _time(ours, array)
        yield Row(work, time, "XGBoost", _time(theirs, array), at_least=3)
        yield Row(work, time, "ONNX Runtime", _time(_onnx(boosted), array), at_least=5)
        work, time = f"score 200,000 rows: {boosted.name}, pandas", _time(ours, frame)
        yield Row(work, time, "XGBoost", _time(theirs, frame), at_least=3)
        yield Row(work, time, "YDF", _time(_ydf(boosted), frame), at_least=1)
        one, peer = array[:1], model.get_booster().inplace_predict
        time, their_time = (_time(job, one, repeats=300) for job in (ours, peer))
        yield Row(f"score one row: {boosted.name}", time, "XGBoost", their_time, at_least=5)
