"""What stands around a fitted estimator: searches, and the steps of pipelines."""

from __future__ import annotations

from typing import Any, NamedTuple

NamedStep = tuple[str, Any]


class Unwrapped(NamedTuple):
    steps: list[NamedStep]  # that change the data before the estimator sees it
    estimator: Any


def unwrapped(model: Any) -> Unwrapped:
    steps: list[NamedStep] = []
    while True:
        if hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif type(model).__name__ == "FrozenEstimator":
            model = model.estimator
        elif isinstance(getattr(model, "steps", None), list) and model.steps:
            *earlier, (_, model) = model.steps
            steps += [(name, step) for name, step in earlier if acts(step)]
        else:
            return Unwrapped(steps, model)


def acts(step: object) -> bool:
    """Whether a step does anything when predicting. A sampler acts only in fitting."""
    return step is not None and step != "passthrough" and not hasattr(step, "fit_resample")
