"""What each part of a tree holds, by its statistics or by some data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from rulec.pictures.data.targets import Targets
from rulec.pictures.draw.palette import Palette
from rulec.pictures.draw.phrases import percent
from rulec.spec.model import ROOT, Decision, Leaf
from rulec.spec.statistics import class_shares, rows_in
from rulec.spec.types import Value


def trained_rows(leaf: Leaf) -> float | None:
    rows = rows_in(leaf.stats)
    return None if rows is None else float(rows)


def subtree_stop(spec: Decision, node: int) -> int:
    """The node after the last one beneath this."""
    while node in spec.blocks:
        node = spec.blocks[node][-1]
    return node + 1


class Tally:
    """Running totals over the nodes, so that any stretch of them is summed at once."""

    def __init__(self, spec: Decision, counts: Sequence[int] | None = None) -> None:
        """`counts` has a number for each leaf, to stand in for the spec's own statistics."""
        found = [trained_rows(leaf) for leaf in spec.leaves.values()] if counts is None else counts
        self.of_leaf = dict(zip(spec.leaves, found, strict=True))
        nodes = range(subtree_stop(spec, ROOT))
        self.rows = [0.0, *accumulate(self.of_leaf.get(node) or 0 for node in nodes)]
        self.leaves = [0, *accumulate(int(node in self.of_leaf) for node in nodes)]
        self._spec, self._is_trained = spec, counts is None
        self._observed: dict[int, list[tuple[Value, float]]] = defaultdict(list)
        self.means: dict[int, float] = {}  # of the target, by leaf

    @classmethod
    def of_rows(cls, spec: Decision, leaves: NDArray[np.int64]) -> Tally:
        """`leaves` has each row's leaf by its position, or a negative number for no answer."""
        return cls(spec, np.bincount(leaves[leaves >= 0], minlength=len(spec.leaves)).tolist())

    def observe(
        self, leaves: NDArray[np.int64], targets: Targets, palette: Palette, fewest: int = 1
    ) -> None:
        """Add the target's mean or class shares, for leaves with at least `fewest` known."""
        nodes, kept = list(self.of_leaf), (leaves >= 0) & (targets.weights > 0)
        kept[kept] = np.bincount(leaves[kept])[leaves[kept]] >= fewest
        leaves, values, weights = leaves[kept], targets.values[kept], targets.weights[kept]
        parts = weights / np.bincount(leaves, weights)[leaves]
        if palette.is_numeric:
            means = np.bincount(leaves, parts * values)
            self.means = {nodes[leaf]: float(means[leaf]) for leaf in np.unique(leaves)}
            return
        classes, named = list(palette.classes), ~np.isnan(values)
        codes = leaves[named] * len(classes) + values[named].astype(int)
        pairs, which = np.unique(codes, return_inverse=True)
        for pair, share in zip(pairs, np.bincount(which, parts[named]).round(12), strict=True):
            leaf, position = divmod(pair, len(classes))
            self._observed[nodes[leaf]].append((classes[position], float(share)))

    def classes(self, node: int) -> list[tuple[Value, float]]:
        """A leaf's classes and their shares, the commonest first."""
        shares = self._observed.get(node, [])
        if self._is_trained:
            shares = class_shares(self._spec.leaves[node].stats)
        return sorted(shares, key=lambda entry: -entry[1])

    def share(self, start: int, stop: int) -> float | None:
        return (self.rows[stop] - self.rows[start]) / self.rows[-1] if self.rows[-1] > 0 else None

    def words(self, start: int, stop: int) -> str:
        """`90 rows (34%)`, or nothing if that is not known."""
        share = self.share(start, stop)
        if share is None or (stop == start + 1 and self.of_leaf.get(start) is None):
            return ""
        rows = f"{self.rows[stop] - self.rows[start]:,.2f}".rstrip("0").rstrip(".")
        return f"{rows} {'row' if rows == '1' else 'rows'} ({percent(share)})"
