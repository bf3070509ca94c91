"""What is known of each leaf of a tree, from data or from the spec's own statistics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulec.data.convert.cells import Array
from rulec.spec.model import Decision
from rulec.spec.statistics import named, rows_in, weight_in
from rulec.spec.types import Value
from rulec.support.errors import OptionError
from rulec.support.prose import listed

if TYPE_CHECKING:
    from rulec.learner.cart.response import Response


class Tally(NamedTuple):
    """Arrays have an entry for each leaf, and a last one for the rows that reach none."""

    rows: Array
    weight: Array
    totals: Array | None = None  # leaves by classes; for a number, one column of its total
    classes: tuple[Value, ...] = ()


def tally_rows(leaves: Array, count: int, response: Response | None) -> Tally:
    """`leaves` has each row's position among `count` leaves, or -1."""
    rows = slice(None) if response is None else response.rows
    groups, size = leaves[rows].astype(np.intp) % (count + 1), count + 1
    sizes = np.bincount(groups, minlength=size)
    if response is None:
        return Tally(sizes, sizes)
    y, weights = response.y[rows], None if response.weight is None else response.weight[rows]
    if width := len(response.classes):
        totals = np.bincount(groups * width + y.astype(np.intp), weights, size * width)
    else:
        totals = np.bincount(groups, y if weights is None else y * weights, size)
    weight = np.bincount(groups, weights, size)
    return Tally(sizes, weight, totals.reshape(size, -1), response.classes)


def tally_statistics(tree: Decision, are_means: bool) -> Tally | None:
    """None unless the leaves say how many rows they had."""
    leaves = tree.leaves.values()
    counted = [rows_in(leaf.stats) for leaf in leaves]
    if all(each is None for each in counted):
        return None
    rows = np.array([*counted, 0], np.float64)
    counts = [dict(leaf.stats.counts) if leaf.stats else {} for leaf in leaves]
    if seen := {label: None for each in counts for label in each}:
        totals = np.array([[it.get(label, 0) for label in seen] for it in [*counts, {}]], float)
        return Tally(rows, totals.sum(axis=1), totals, tuple(seen))
    observed = [named(leaf.stats) for leaf in leaves]
    if key := next((it for it in ("rate", "mean") if any(it in each for each in observed)), None):
        weight = np.array([*(weight_in(leaf.stats) for leaf in leaves), 0], np.float64)
        means = np.array([*(each.get(key, 0) for each in observed), 0], np.float64)
        return Tally(rows, weight, (weight * means)[:, None])
    if not (are_means and len(tree.outputs) == 1 and tree.outputs[0].type.is_number):
        return Tally(rows, rows)
    weight = np.array([*(weight_in(leaf.stats) for leaf in leaves), 0], np.float64)
    means = np.array([*(leaf.values[0] for leaf in leaves), 0], np.float64)
    return Tally(rows, weight, np.nan_to_num(weight * means)[:, None])


def event_among(classes: Sequence[Value], totals: Array, event: str | None) -> int | None:
    """The position of the class to give rates of. Of two it is the yes, or else the rarer."""
    words = [str(each).casefold() for each in classes]
    if event is not None:
        if event in classes:
            return classes.index(event)
        if event.casefold() not in words:
            raise OptionError(f"there is no class {event}, only {listed(classes)}")
        return words.index(event.casefold())
    seen = np.flatnonzero(totals).tolist() if len(classes) > 2 else range(len(classes))
    if len(seen) != 2:
        return None
    return min(reversed(seen), key=lambda at: (words[at] not in ("true", "yes", "1"), totals[at]))
