"""Floats brought onto a grid: the inputs of a formula, and steps that could not be kept exact."""

from __future__ import annotations

import math

from rulec.formats.sql.steps.numbers import Float, Numbers, Ratio
from rulec.formats.sql.steps.wholes import BIG, Text, Whole
from rulec.geometry.scales import NOISE_PLACES, SURE_DIGITS
from rulec.spec.types import Rounding

MOST_TICKS = 10**15  # a float64 tells apart all that have so few digits


def ticks(numbers: Numbers, x: str, places: int, rounding: Rounding | None, is_data: bool) -> str:
    """The float in column `x`, as a count of the grid's steps. It must be under MOST_TICKS.

    A float stands for the decimal that it prints as. It is at or above a short decimal just when it
    is at or above that decimal's own float, which dividing two whole numbers gives exactly.
    """
    dialect, unit = numbers.dialect, f"1e{places}"
    near = dialect.nearest.format(f"{x} * {unit}" if places else x)
    if rounding is None:
        return near
    near = numbers.wholes.named(Text(near, signs=1)).sql
    at = f"CAST({near} AS {dialect.double})"
    if rounding == "nearest":  # the product may be a half when the value is not
        over, under = f"({at} + 0.5) / {unit}", f"({at} - 0.5) / {unit}"
        up, down = (
            f"{x} > {over} OR {x} = {over} AND {x} > 0",
            f"{x} < {under} OR {x} = {under} AND {x} < 0",
        )
        return f"{near} + CASE WHEN {up} THEN 1 WHEN {down} THEN -1 ELSE 0 END"
    sign, test = ("-", "<") if rounding == "down" else ("+", ">")
    cut = f"{at} / {unit}"
    if is_data:  # as `Grid` forgives noise
        *finer, coarsest = reversed(NOISE_PLACES)
        arms = (f"WHEN ABS({near}) < 1e{SURE_DIGITS - each} THEN 1e{each}" for each in finer)
        fine = numbers.wholes.named(
            Text(f"CASE {' '.join(arms)} ELSE 1e{coarsest} END", signs=1)
        ).sql
        cut = f"({at} * {fine} {sign} 1) / ({fine} * {unit})"
    return f"{near} {sign} CASE WHEN {x} {test} {cut} THEN 1 ELSE 0 END"


def on_grid(numbers: Numbers, sql: str, places: int, low: int, high: int) -> Ratio:
    top = numbers.wholes.shared(Whole(Text(sql, signs=1), low, high, BIG))
    return Ratio(top, numbers.wholes.literal(10**places))


def reach(value: Float, places: int) -> tuple[int, int]:
    """The least and greatest ticks that a float can be rounded to."""
    low, high = (
        max(-MOST_TICKS, min(end * 10**places, MOST_TICKS)) for end in (value.low, value.high)
    )
    spare = 2 + int(min(value.error * 10**places, MOST_TICKS))
    return math.floor(low) - spare, math.ceil(high) + spare
