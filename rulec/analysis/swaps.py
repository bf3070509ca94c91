"""A swap-set analysis: the rows that move between outcomes when one spec replaces another."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import numpy as np

from rulec.analysis.evaluation import show_number
from rulec.analysis.steps.moving import Movement, compare
from rulec.data.convert.cells import Array
from rulec.data.options import ReadKeywords, read_options
from rulec.data.table import Table
from rulec.geometry.witnesses import as_datum
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.scoring.rows.inputs import OFF_GRID, Inputs
from rulec.scoring.rows.routing import RowIndex, holds
from rulec.scoring.scorer import scorer_of
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.model import Decision, Spec, require_spec
from rulec.spec.printer import show_assignments, show_value
from rulec.support.errors import OptionError
from rulec.support.prose import aligned, counted
from rulec.support.records import Records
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
    # With steps: the output that `swaps` are of, and how each output moves.
    output: str | None = None
    outputs: Records[Movement] = field(default_factory=Records)

    def as_json(self) -> dict[str, Any]:
        cells = [swap._asdict() for swap in self.swaps]
        shown = {"rows": self.rows, "changed": self.changed, "cells": cells}
        outputs = [each._asdict() for each in self.outputs]
        return shown | {"output": self.output, "outputs": outputs} if outputs else shown

    def __repr__(self) -> str:
        share = f" ({self.changed / self.rows:.1%})" if self.rows else ""
        heading = f"{self.changed:,} of {counted(self.rows, 'row')} change{share}"
        if self.outputs:
            heading += f"\n\n{self._movements()}"
        elif untyped := self.changed - sum(self.change_rows):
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
        parts, corner = [heading], (f"{self.output}: " if self.output else "") + "old \\ new"
        for title, cells in grids.items():
            table = [[old, *(cells.get((old, new), "-") for new in news)] for old in olds]
            grid = aligned([[corner, *news], *table], range(1, len(news) + 1))
            parts.append(f"{title}:\n{grid}")
        return "\n\n".join(parts)

    def _movements(self) -> str:
        table = [["output", "rows changed", "rose", "fell", "old total", "new total", "change"]]
        for name, changed, rose, fell, old, new in self.outputs:
            cells = [""] * 5
            if old is not None and new is not None:
                places = 0 if old % 1 == new % 1 == 0 else 2
                change = f"{new - old:+,.{places}f}" + (
                    f" ({new / old - 1:+.1%})" if old > 0 else ""
                )
                cells = [
                    f"{rose:,}",
                    f"{fell:,}",
                    f"{old:,.{places}f}",
                    f"{new:,.{places}f}",
                    change,
                ]
            table.append([name, f"{changed:,}", *cells])
        width = 7 if any(each.rose is not None for each in self.outputs) else 2
        return aligned([row[:width] for row in table], range(1, width))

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
    output: str | None = None,
    tolerance: float = 0,
    **read: Unpack[ReadKeywords],
) -> SwapSets:
    """Count rows by old and new outcome, with the `target` that was observed in each pair.

    Pass `diff` if you have it already. Numbers that moved by no more than `tolerance` have not
    changed. With steps, each output's movement is counted, and the pairs are those of `output`: by
    default the last that is a label.
    """
    require_spec(old)
    require_spec(new)
    names, named = {NO_ANSWER: 0}, [target] * isinstance(target, str)
    if not (isinstance(old, Decision) and isinstance(new, Decision)):
        also = [*step_scorer_of(new).needed, *named]
        table = step_scorer_of(old).read(data, read_options(read), also)
        found = compare((old, new), table, output, tolerance, names)
        swaps = _swaps(found.before, found.after, names, table, target)
        return SwapSets(
            len(table), found.changed, [], swaps, found.output, Records(found.movements)
        )
    if output is not None:
        raise OptionError("two trees are compared on all their outputs; --output is for steps")
    table = scorer_of(old).read(data, read_options(read), [*scorer_of(new).needed, *named])
    before, after = (_outcome_numbers(spec, table, names) for spec in (old, new))
    changes = diff or find_diff(old, new, tolerance=tolerance)
    assert isinstance(changes, Diff)
    counts, left = _change_rows(changes, table, (before == 0) != (after == 0))
    swaps = _swaps(before, after, names, table, target)
    return SwapSets(len(table), sum(counts) + left, counts, swaps)


def _swaps(
    before: Array, after: Array, names: dict[str, int], table: Table, target: Any
) -> list[Swap]:
    pairs, groups, sizes = np.unique(
        before * len(names) + after, return_inverse=True, return_counts=True
    )
    observed = _observed(table, target, groups, len(pairs))
    words = list(names)
    return [
        Swap(words[pair // len(words)], words[pair % len(words)], size, seen)
        for pair, size, seen in zip(pairs.tolist(), sizes.tolist(), observed, strict=True)
    ]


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
