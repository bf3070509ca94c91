"""A few weighted rows with the same statistics as each leaf of a saved tree.

There is one for each class, or two at the outcome ± the spread, such as the standard deviation.
"""

from __future__ import annotations

from decimal import Decimal

import numpy as np

from rulec.learner.cart.loss import Loss
from rulec.learner.cart.response import Response
from rulec.learner.losses.gini import GINI
from rulec.learner.losses.squared import SQUARED
from rulec.learner.losses.table import LOSSES
from rulec.learner.problem.classes import weigh_classes
from rulec.learner.problem.options import Options
from rulec.learner.work import Ints
from rulec.spec.model import Decision, Leaf
from rulec.spec.shares import classes_of
from rulec.spec.statistics import named, weight_in
from rulec.spec.types import Value
from rulec.support.errors import OptionError


def stand_ins(spec: Decision, options: Options) -> tuple[Response, Ints]:
    """Rows with the statistics of the leaves, and where each leaf's begin."""
    (output,) = spec.outputs
    leaves = spec.leaves.values()
    seen = {label: None for leaf in leaves if leaf.stats for label, _ in leaf.stats.counts}
    classes: tuple[Value, ...] = tuple(sorted(seen))
    if seen and set(seen) <= set(classes_of(output.type)):
        classes = classes_of(output.type)
    loss = GINI if classes else LOSSES[options.loss] if options.loss else SQUARED
    if loss.spread and loss.spread.reach is None:
        raise OptionError(
            "medians cannot be merged from statistics; learn this tree again, with --max-leaves "
            "or --prune ALPHA"
        )
    numbers = {label: float(number) for number, label in enumerate(classes)}
    pairs = [_rows_like(leaf, loss, numbers) for leaf in leaves]
    if not any(pairs):
        raise OptionError(
            "pruning needs leaves with statistics, such as [n = 90, sd = 0.47] or "
            "[counts = {yes: 40, no: 10}]; rulec refit writes them from data"
        )
    y, weight = np.array([pair for leaf in pairs for pair in leaf]).T.copy()
    rows = np.arange(len(y), dtype=np.int32)
    weighed = weigh_classes(classes, y, weight, options)
    # A target spans several standard deviations, and merged values are no surer than their parts.
    spread = 3 * float(np.ptp(y))
    response = Response(
        output.name, loss, rows, y, weight, weight, False, output.type, spread, classes, *weighed
    )
    return response, np.cumsum([0, *map(len, pairs)]).astype(np.int32)


def _rows_like(leaf: Leaf, loss: Loss, classes: dict[Value, float]) -> list[tuple[float, float]]:
    """(target, weight) pairs; none if the leaf is empty or must stay."""
    stats, value = leaf.stats, leaf.values[0]
    if stats is None or stats.fixed:
        return []
    if not (loss.spread and loss.spread.reach):
        return [(classes[label], float(count)) for label, count in stats.counts if count]
    weight, spread = float(weight_in(stats, loss.is_rate)), named(stats).get(loss.spread.key)
    reach = loss.spread.reach(None if spread is None else float(spread))
    if reach is None or weight <= 0 or not isinstance(value, Decimal):
        return []
    if loss.is_rate and value < 0:
        return []
    return [(float(value) + shift, weight / 2) for shift in (-reach, reach)]
