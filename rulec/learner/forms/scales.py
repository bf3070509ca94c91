"""The leaves of a sum as they are written: amounts that add, factors, or whole points."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from math import ceil, floor, log, log10
from typing import NamedTuple

import numpy as np

from rulec.learner.cart.response import Response
from rulec.learner.forms.fitting import Estimate, Slots
from rulec.learner.forms.links import IDENTITY, LOG
from rulec.learner.forms.terms import EVERYTHING, Block
from rulec.learner.problem.options import Options
from rulec.learner.rounding import as_decimal, significant
from rulec.learner.work import Floats
from rulec.spec.model import Leaf, Stats


class Scale(NamedTuple):
    """The odds of the event are even at the score `even`, and fall by e in `unit` points."""

    even: Decimal
    unit: Decimal

    @classmethod
    def of(cls, options: Options) -> Scale:
        unit = options.double_every / log(2)
        even = options.points - unit * log(options.odds)
        return cls(*map(as_decimal, significant(np.array([even, unit]), 6).tolist()))

    def last_score_over(self, chance: float) -> int:
        return ceil(float(self.even) - float(self.unit) * log(chance / (1 - chance))) - 1


def class_edge(response: Response, options: Options) -> tuple[float, Decimal]:
    """The chance past which the event is the answer, and the total there.

    The event has the scores up to that total, and the log odds over it.
    """
    costs = response.costs[response.in_play]
    chance = float(f"{costs[0] / costs.sum():.6g}")
    if options.form == "scorecard":
        return chance, Decimal(Scale.of(options).last_score_over(chance))
    return chance, as_decimal(round(log(chance / (1 - chance)), 4))


def written_leaves(
    terms: Sequence[Block],
    slots: Slots,
    values: Floats,
    estimate: Estimate,
    response: Response,
    options: Options,
) -> list[Leaf]:
    """By slot. The base makes up for whatever shifting and rounding do to the average."""
    (link, y, weight), count = estimate.target, len(values)
    rows, weights, totals = (
        np.sum([np.bincount(own, amounts, count) for own in slots], 0).astype(np.float64)
        for amounts in (None, weight, weight * y)
    )
    values, is_card = values.copy(), options.form == "scorecard"
    if is_card:
        scale = Scale.of(options)
        values *= -float(scale.unit)
        values[EVERYTHING] += float(scale.even)
    for term in terms if is_card or link is LOG else ():
        own = [band.slot for band in term.leaves()]
        level = values[own].min() if is_card else values[own[int(weights[own].argmax())]]
        values[own] -= level
        values[EVERYTHING] += level
    rows[EVERYTHING] = 0
    digits = options.digits
    if link is LOG:
        shown = significant(np.exp(values), digits)
        slip = np.exp(((values - np.log(shown)) * totals)[rows > 0].sum() / totals[EVERYTHING])
        shown[:1] = significant(np.exp(values[:1]) * slip, digits + 1)
    else:
        places = 0 if is_card else _places(estimate, digits)
        shown = values.round(places)
        slip = ((values - shown) * weights)[rows > 0].sum() / weights[EVERYTHING]
        shown[EVERYTHING] = round(values[EVERYTHING] + slip, places)

    observed = {"exposure": significant(weights, 6)} if response.has_exposure else {}
    if response.case_weight is not None and not observed:
        observed["weight"] = significant(weights, 6)
    means = totals / np.where(rows > 0, weights, 1)
    observed["mean" if link is IDENTITY else "rate"] = significant(means, 3 + (link is IDENTITY))
    columns = [[(key, as_decimal(it)) for it in each.tolist()] for key, each in observed.items()]
    return [
        Leaf((as_decimal(value),), None, Stats(Decimal(int(n)), extra=extra) if n else None)
        for value, n, extra in zip(shown.tolist(), rows, zip(*columns, strict=True), strict=True)
    ]


def _places(estimate: Estimate, digits: int) -> int:
    """Decimal places enough that rounding is lost in the errors."""
    if estimate.target.link is not IDENTITY:
        return digits - 1
    spread = estimate.unit**0.5 or abs(estimate.origin) * 1e-6 or 1.0
    error = (estimate.noise / estimate.target.weight.mean()) ** 0.5
    return digits - 1 - floor(log10(3 * min(max(error, spread * 1e-4), spread)))
