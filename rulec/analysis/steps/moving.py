"""Two Policies on the same rows: how each output moves, and what the numbers add up to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulec.analysis.steps.outputs import deciding_output, has_classes
from rulec.data.convert.cells import Array, Mask
from rulec.data.table import Table
from rulec.geometry.steps.exact import show_exact
from rulec.scoring.steps.results import Result
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.model import Spec
from rulec.spec.printer import show_value
from rulec.spec.steps import as_policy
from rulec.spec.types import Kind
from rulec.support.errors import OptionError
from rulec.support.prose import listed


class Movement(NamedTuple):
    """One output, on the rows that both specs answer. Only a number has the last four."""

    output: str
    changed: int
    rose: int | None = None
    fell: int | None = None
    old_total: float | None = None  # over every row that has a value
    new_total: float | None = None


class Comparison(NamedTuple):
    output: str  # whose outcomes are numbered
    before: Array
    after: Array
    changed: int  # rows with some output changed, or that only one spec answers
    movements: list[Movement]


def compare(
    specs: Sequence[Spec], table: Table, output: str | None, tolerance: float, words: dict[str, int]
) -> Comparison:
    """Outcomes are numbered as in `words`, which gains those that it lacks; 0 is no answer."""
    names = [[each.name for each in spec.outputs] for spec in specs]
    pairs = {name: name for name in names[1] if name in names[0]}
    if len(names[0]) == len(names[1]) == 1:
        pairs = {names[1][0]: names[0][0]}
    if not pairs:
        raise OptionError("the two specs have no output in common")
    if output is not None and output not in pairs:
        raise OptionError(f"the specs share no output {output}, only {listed([*pairs])}")
    decided = deciding_output(as_policy(specs[1]))
    output = output or (decided if decided in pairs else [*pairs][-1])
    old = step_scorer_of(specs[0]).score(table, [*pairs.values()])
    new = step_scorer_of(specs[1]).score(table, [*pairs])
    answered = np.ones((2, len(table)), np.bool_)
    answered[0, old.refused] = answered[1, new.refused] = False
    changed, movements = answered[0] != answered[1], []
    for name, former in pairs.items():
        results, own = (old.results[former], new.results[name]), words if name == output else {}
        is_class = has_classes(as_policy(specs[1]), name)
        if not is_class and all(each.type.is_number and not each.is_list for each in results):
            movement, moved, before, after = _numbers(name, results, answered, tolerance, own)
        else:
            before, after = (_numbered(each, own) for each in results)
            moved = (before != after) & answered.all(axis=0)
            movement = Movement(name, int(moved.sum()))
        if name == output:
            tabulated = before * answered[0], after * answered[1]
        changed |= moved
        movements.append(movement)
    return Comparison(output, *tabulated, int(changed.sum()), movements)


def _numbered(result: Result, words: dict[str, int]) -> Array:
    if result.distinct is not None:
        codes, shown = result.values, [show_exact(each) for each in result.distinct]
    else:
        distinct, codes = np.unique(result.values, return_inverse=True)
        values = result._replace(values=distinct, long={}).array().tolist()
        shown = [show_value(None if each != each else each) for each in values]
    return np.array([words.setdefault(each, len(words)) for each in shown], np.intp).take(codes)


def _numbers(
    name: str, results: Sequence[Result], answered: Mask, tolerance: float, words: dict[str, int]
) -> tuple[Movement, Mask, Array, Array]:
    """Numbers are too many to tabulate, so the new outcome is whether it is lower or higher."""
    before, after = (each.values for each in results)
    on_grid = all(each.type.kind in (Kind.INTEGER, Kind.DECIMAL) for each in results)
    places = max(each.type.places for each in results)
    # Each float is only near its exact value, which is on a grid or else good to 12 digits.
    change = np.round(after - before, places) if on_grid else after - before
    least = tolerance + (0 if on_grid else 1e-12 * np.abs(before))
    both = answered.all(axis=0)
    rose, fell = (change > least) & both, (change < -least) & both
    moved = rose | fell | ((np.isnan(before) != np.isnan(after)) & both)
    kept = zip((before, after), answered, strict=True)
    totals = [math.fsum(values[rows & ~np.isnan(values)]) for values, rows in kept]
    totals = [round(each, places) if on_grid else each for each in totals]
    kinds = "lower", "same", "higher", "a value", "missing"
    lower, same, higher, some, missing = (words.setdefault(each, len(words)) for each in kinds)
    unmatched = np.isnan(before) | ~answered[0]
    now = np.select([np.isnan(after), unmatched, fell, rose], [missing, some, lower, higher], same)
    movement = Movement(name, int(moved.sum()), int(rose.sum()), int(fell.sum()), *totals)
    return movement, moved, np.where(np.isnan(before), missing, some), now
