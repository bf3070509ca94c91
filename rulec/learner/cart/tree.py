"""A grown tree, or one tree beneath each of several roots, as arrays in preorder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulec.learner.work import BARE, Flags, Floats, Ints
from rulec.support.compiling import kernel
from rulec.support.limits import MAX_DEPTH


@dataclass(frozen=True)
class Tree:
    """A node's left child is the next node, and it holds `rows[start:end]`."""

    parent: Ints  # -1 for a root
    right: Ints  # 0 for a leaf
    start: Ints
    end: Ints
    rows: Ints
    splits: Ints  # a row of `Work.splits` for each node that is not a leaf, in order
    gains: Floats  # likewise

    @property
    def is_split(self) -> Flags:
        return self.right > 0

    @property
    def depth(self) -> int:
        """The most splits on one path: those that begin at or before a row, less those ended."""
        size, splits = len(self.rows) + 1, self.is_split
        opened = np.bincount(self.start[splits], minlength=size)
        return int(np.cumsum(opened - np.bincount(self.end[splits], minlength=size)).max())

    def pruned(self, stays_split: Flags) -> Tree:
        """The subtree with only these splits. The parent of each must be among them."""
        kept = (self.parent < 0) | stays_split[self.parent]
        number = np.cumsum(kept, dtype=np.int32) - 1
        parent = np.where(self.parent < 0, -1, number[self.parent])
        right = np.where(stays_split, number[self.right], 0)
        chosen = stays_split[self.is_split]
        return Tree(
            parent[kept],
            right[kept],
            self.start[kept],
            self.end[kept],
            self.rows,
            self.splits[chosen],
            self.gains[chosen],
        )

    def without_idle_splits(self) -> Tree:
        """Drop each split that gains nothing and leads to none that does."""
        if self.gains.all():
            return self
        middles = self.start[self.right[self.is_split]]
        useful = np.cumsum(np.bincount(middles, self.gains > 0, len(self.rows) + 1))
        return self.pruned(self.is_split & (useful[self.end - 1] > useful[self.start]))


class Records(NamedTuple):
    """What growing leaves behind, as in `Work`: by now its other arrays can be freed."""

    links: Ints
    splits: Ints
    gains: Floats
    rows: Ints
    bounds: Ints

    def tree(self) -> Tree:
        arrays = np.empty((4, 2 * np.count_nonzero(self.links) + len(self.bounds)), np.int32)
        count = _list_nodes(self.links, self.bounds, np.empty((MAX_DEPTH + 2, 3), np.int32), arrays)
        parent, right, start, end = arrays[:, :count]
        middles = start[right[right > 0]]
        splits = self.splits.take(middles, axis=0)
        return Tree(parent, right, start, end, self.rows, splits, self.gains[middles])


@kernel(**BARE)
def _list_nodes(links: Ints, bounds: Ints, pending: Ints, arrays: Ints) -> int:
    parents, rights, starts, ends = arrays[0], arrays[1], arrays[2], arrays[3]
    count, roots = 0, len(bounds) - 1
    for root in range(roots):
        start, end = bounds[root], bounds[root + 1]
        parent, link, waiting = -1, len(links) - roots + root, 0
        while True:
            parents[count], rights[count] = parent, 0
            starts[count], ends[count] = start, end
            count += 1
            middle = links[link]
            if middle:
                saved = pending[waiting]
                saved[0], saved[1], saved[2] = count - 1, middle, end
                waiting += 1
                parent, end, link = count - 1, middle, 2 * middle
            elif waiting > 0:
                waiting -= 1
                saved = pending[waiting]
                parent, start, end = saved[0], saved[1], saved[2]
                rights[parent], link = count, 2 * start + 1
            else:
                break
    return count
