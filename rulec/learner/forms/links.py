"""How a sum becomes a prediction: as it is, through `exp`, or through `logistic`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulec.learner.cart.loss import Measure
from rulec.learner.cart.response import Response
from rulec.learner.losses.class_measures import BRIER
from rulec.learner.losses.poisson import POISSON
from rulec.learner.losses.squared import SQUARED
from rulec.learner.work import Floats
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted

_FURTHEST = 30.0  # from even odds


class Link(NamedTuple):
    mean: Callable[[Floats], Floats]  # of a sum
    sum_for: Callable[[float], float]  # a mean
    variance: Callable[[Floats], Floats | float]  # at a mean, and so the loss's curvature there
    measure: Measure
    losses: Callable[[Floats, Floats], Floats]  # by that measure, of targets and their means


def _deviances(y: Floats, mean: Floats) -> Floats:
    return 2 * (mean - y + y * np.log(np.where(y > 0, y / mean, 1.0)))


IDENTITY = Link(
    lambda sums: sums, float, lambda mean: 1.0, SQUARED.measure, lambda y, mean: (y - mean) ** 2
)
LOG = Link(np.exp, np.log, lambda mean: mean, POISSON.measure, _deviances)
LOGIT = Link(
    lambda sums: 1 / (1 + np.exp(np.minimum(-sums, _FURTHEST))),
    lambda mean: np.log(mean / (1 - mean)),
    lambda mean: np.maximum(mean * (1 - mean), 1e-12),
    BRIER,
    lambda y, mean: 2 * (y - mean) ** 2,
)
_BY_LOSS = {SQUARED.name: IDENTITY, POISSON.name: LOG}


class Target(NamedTuple):
    """What the sum is fitted to, by position among the response's rows."""

    link: Link
    y: Floats  # with two classes, the chance of the later: 0 or 1 if it was observed
    weight: Floats


def target_of(response: Response, form: str, chances: Floats | None = None) -> Target:
    """`chances`, by row of the table, are learned in place of the classes."""
    rows, name = response.rows, response.name
    y = response.y[rows] if chances is None else chances[rows]
    weight = np.ones(len(rows)) if response.weight is None else response.weight[rows]
    if response.classes:
        if len(response.classes) > 2:
            raise OptionError(
                f"a {form} tells two classes apart, and {name} has "
                f"{counted(len(response.classes), 'class', 'classes')}; name one with --event"
            )
        if len(response.classes) < 2 or not 0 < y.mean() < 1:
            raise DataError(f"a {form} needs rows of two classes, and {name} has only one")
        return Target(LOGIT, y, weight)
    if response.loss.name not in _BY_LOSS:
        raise OptionError(f"a {form} takes the squared or poisson loss, not {response.loss.name}")
    if response.loss.is_rate and not y.any():
        raise DataError(f"{name} is always 0, so there is no rate to share out")
    return Target(_BY_LOSS[response.loss.name], y, weight)
