"""A swap-set analysis: the rows that move between outcomes when one spec replaces another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from rulec.analysis.evaluation import show_number
from rulec.data.convert.cells import Array
from rulec.data.options import ReadKeywords, read_options
from rulec.data.table import Table
from rulec.geometry.witnesses import as_datum
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.scoring.rows.inputs import OFF_GRID, Inputs
from rulec.scoring.rows.routing import RowIndex, holds
from rulec.scoring.scorer import scorer_of
from rulec.spec.model import Decision, Spec, decision_of
from rulec.spec.printer import show_assignments, show_value
from rulec.support.prose import aligned, counted
from rulec.verifier.changes import Diff
from rulec.verifier.diff.diffing import diff as find_diff

NO_ANSWER = "(no answer)"
_WIDEST_GRID, _LONGEST_LIST = 7, 30


class Swap(NamedTuple):
    """The rows with one old and one new outcome, each spelled as in a spec."""

    old: str
    new: str
    rows: int
    observed: dict[str, float]  # the target's mean, or its classes' shares; empty without one


@dataclass(frozen=True, repr=False)
class SwapSets:
    rows: int
    changed: int  # rows in some change, or that only one spec answers
    change_rows: list[int]  # in each of the diff's changes
    swaps: list[Swap]

    def as_json(self) -> dict[str, Any]:
        cells = [swap._asdict() for swap in self.swaps]
        return {"rows": self.rows, "changed": self.changed, "cells": cells}

    def __repr__(self) -> str:
        share = f" ({self.changed / self.rows:.1%})" if self.rows else ""
        heading = f"{self.changed:,} of {counted(self.rows, 'row')} change{share}"
        if untyped := self.changed - sum(self.change_rows):
            heading += (
                f"\n{untyped:,} of them in no change above: a blank or other value outside both "
                "specs' types, in an input that only one tests"
            )
        olds = list(dict.fromkeys(swap.old for swap in self.swaps))
        seen = {swap.new: None for swap in self.swaps}
        news = [
            *(each for each in olds if each in seen),
            *(each for each in seen if each not in olds),
        ]
        measures = list(dict.fromkeys(name for swap in self.swaps for name in swap.observed))
        if max(len(olds), len(news), 2 * len(measures)) > _WIDEST_GRID:
            return f"{heading}\n\n{self._listed(measures)}"
        grids = {"rows": {swap[:2]: f"{swap.rows:,}" for swap in self.swaps}}
        for name in measures:
            grids[name] = {swap[:2]: show_number(swap.observed.get(name), 3) for swap in self.swaps}
        parts = [heading]
        for title, cells in grids.items():
            table = [[old, *(cells.get((old, new), "-") for new in news)] for old in olds]
            grid = aligned([["old \\ new", *news], *table], range(1, len(news) + 1))
            parts.append(f"{title}:\n{grid}")
        return "\n\n".join(parts)

    def _listed(self, measures: list[str]) -> str:
        swaps = sorted(self.swaps, key=lambda swap: (swap.old == swap.new, -swap.rows))
        table = [["old", "new", "rows", *measures]] + [
            [old, new, f"{rows:,}", *(show_number(observed.get(name), 3) for name in measures)]
            for old, new, rows, observed in swaps[:_LONGEST_LIST]
        ]
        rest = len(swaps) - _LONGEST_LIST
        more = f"\nand {rest:,} more; --json lists them" if rest > 0 else ""
        return aligned(table, range(2, len(table[0]))) + more


def swap_sets(
    old: Spec,
    new: Spec,
    data: Any,
    target: Any = None,
    *,
    diff: Diff | None = None,
    **read: Unpack[ReadKeywords],
) -> SwapSets:
    """Count rows by old and new outcome, with the `target` that was observed in each pair.

    Pass `diff` if you have it already, or to count the changes past its tolerance.
    """
    old, new = decision_of(old), decision_of(new)
    also = [*scorer_of(new).needed, *[target] * isinstance(target, str)]
    table = scorer_of(old).read(data, read_options(read), also)
    names = {NO_ANSWER: 0}
    before, after = (_outcome_numbers(spec, table, names) for spec in (old, new))
    pairs, groups, sizes = np.unique(
        before * len(names) + after, return_inverse=True, return_counts=True
    )
    observed = _observed(table, target, groups, len(pairs))
    words = list(names)
    swaps = [
        Swap(words[pair // len(words)], words[pair % len(words)], size, seen)
        for pair, size, seen in zip(pairs.tolist(), sizes.tolist(), observed, strict=True)
    ]
    one_sided = (before == 0) != (after == 0)
    counts, left = _change_rows(find_diff(old, new) if diff is None else diff, table, one_sided)
    return SwapSets(len(table), sum(counts) + left, counts, swaps)


def _outcome_numbers(spec: Decision, table: Table, names: dict[str, int]) -> Array:
    """Each row's outcome by its number in `names`, which gains those that it lacks."""
    outputs, numbers = [each.name for each in spec.outputs], []
    for leaf in spec.leaves.values():
        pairs = sorted(zip(outputs, map(as_datum, leaf.values), strict=True))
        word = show_assignments(pairs) if len(pairs) > 1 else show_value(pairs[0][1])
        numbers.append(names.setdefault(word, len(names)))
    return np.array([*numbers, 0])[np.maximum(scorer_of(spec).place(table, once=True).leaves, -1)]


def _observed(table: Table, target: Any, groups: Array, count: int) -> list[dict[str, float]]:
    found: list[dict[str, float]] = [{} for _ in range(count)]
    if target is None:
        return found
    response = read_response(table, target, Options())
    groups, y, name = groups[response.rows], response.y[response.rows], response.name
    classes = list(enumerate(response.classes))
    measures = (
        (f"share with {name} = {show_value(value)}", y == number)
        for number, value in classes[len(classes) == 2 :]  # one share of two tells both
    )
    sizes = np.bincount(groups, minlength=count)
    for title, values in measures if classes else [(f"mean {name}", y)]:
        sums = np.bincount(groups, values, count)
        for group in np.flatnonzero(sizes):
            found[group][title] = float(sums[group] / sizes[group])
    return found


def _change_rows(diff: Diff, table: Table, one_sided: Array) -> tuple[list[int], int]:
    """The rows in each change, and how many in none are still answered by one spec alone."""
    old, new = diff.programs
    cells = Inputs(old, table).cells() | Inputs(new, table).cells()
    in_types = np.ones(len(table), np.bool_)
    for column in cells.values():
        in_types &= column >= 0
    index, left = RowIndex(old, cells, np.flatnonzero(in_types)), one_sided.copy()
    counts = []
    for change in diff.changes:
        if change.cells is None:
            rows = np.flatnonzero(left & (cells[old.index[change.off_grid]] == OFF_GRID))
        else:
            near = index.near(change.cells) if len(diff.changes) > 16 else index.rows
            rows = near[holds(old, change.cells, cells, near)]
        left[rows] = False
        counts.append(len(rows))
    return counts, int(left.sum())
