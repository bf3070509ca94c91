"""The few sentences at the top of a learned file."""

from __future__ import annotations

import numpy as np

from rulec.learner.cart.groups import means
from rulec.learner.cart.loss import Measure
from rulec.learner.cart.response import Response
from rulec.learner.problem.options import Options
from rulec.learner.pruning.path import Subtree
from rulec.learner.work import Ints
from rulec.spec.printer import show_name, show_value
from rulec.spec.shares import shows_first
from rulec.support.prose import counted


def short_number(number: float, digits: int = 3) -> str:
    """With so many significant digits, or all those before the point."""
    return f"{number:,.0f}" if 10**digits <= abs(number) + 0.5 < 1e15 else f"{number:.{digits}g}"


def errors_in_words(measure: Measure, response: Response, *errors: float) -> list[str]:
    """The name of the measure, then each error, with digits enough to tell them apart."""
    name, values = measure.plainly(np.array(errors), response.costs)
    scale, sign = (100, "%") if measure.is_share else (1, "")
    for digits in range(2 if measure.is_share else 3, 6):
        shown = [short_number(value * scale, digits) + sign for value in values.tolist()]
        if len(set(shown)) == len(set(errors)):
            break
    return [name, *shown]


def opening(response: Response, options: Options, rows: Ints) -> str:
    what = show_name(response.name) + (" per unit of exposure" if response.has_exposure else "")
    return f"Predicts {what} from {counted(len(rows), 'row')}{_overall(response, options, rows)}."


def describe(
    response: Response, options: Options, rows: Ints, measure: Measure, table: list[Subtree]
) -> list[str]:
    """`table` is empty unless the tree was chosen by cross-validation."""
    lines = [opening(response, options, rows)]
    if chosen := next((row for row in table if row.chosen), None):
        errors = chosen.cv_error or 0.0, table[0].cv_error or 0.0
        name, ours, unsplit = errors_in_words(measure, response, *errors)
        other = "no rules" if table[0].leaves == 1 else "no new rules"
        against = (
            "; no split lowers it" if chosen is table[0] else f", against {unsplit} for {other}"
        )
        lines.append(f"Cross-validated {name} {ours}{against}.")
    elif isinstance(options.prune, str):
        lines[0] += " Not pruned."
    else:
        lines[0] += f" Pruned at alpha = {options.prune:g}."
    if len(response.in_play) == 2 and (costs := response.costs[response.in_play]).std() > 0:
        event, share = show_value(response.classes[response.in_play[1]]), costs[0] / costs.sum()
        lines.append(f"A leaf says {event} if its share is over {short_number(100 * share)}%.")
    elif response.class_weights is not None and response.class_weights.std() > 0:
        lines.append("A leaf says the class whose rows weigh most.")
    return lines


def _overall(response: Response, options: Options, rows: Ints) -> str:
    """What no rules would say."""
    everything = response.groups(rows, np.zeros(1, np.int32), np.array([len(rows)], np.int32))
    if len(response.in_play) == 2:
        other, event = response.in_play
        (share,) = means(everything._replace(y=(everything.y == event) * 1.0))
        is_open = options.event is None and options.class_threshold is None
        if is_open and shows_first(response.type.labels, 1 - share, share):
            event, share = other, 1 - share
        shown = short_number(100 * share, 2 if share < 0.99 else 4)
        return f": {shown}% {show_value(response.classes[event])}"
    if response.classes or not response.loss.by_mean:
        return ""
    return f": {short_number(means(everything)[0], 4)} on average"
