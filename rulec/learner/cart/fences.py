"""Keeping a hand-written top monotone, whatever grows beneath it.

When one input moves, a row can change leaves only at a branch that tests that input: it passes
between the leaves beneath that branch and those beneath the later ones of its block. So each leaf
of either group is fenced off from those of the other, midway between their values. Whatever grows
inside the fences keeps the order that the leaves had.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import accumulate, pairwise

import numpy as np

from rulec.learner.work import Flags, Floats
from rulec.spec.conditions import IsMissing, atoms
from rulec.spec.model import ROOT, Decision


def fence_leaves(top: Decision, monotone: Collection[str], values: Floats, stays: Flags) -> Floats:
    """Each leaf's floor and ceiling. One that stays needs no room, and NaN binds nothing."""
    fences = np.tile([-np.inf, np.inf], (len(values), 1))
    first = [0, *accumulate(node.leaf is not None for node in top.nodes)]
    end = {ROOT: len(values)}
    for owner, block in top.blocks.items():
        end[block[-1]] = end[owner]
        for branch, following in pairwise(block):
            end[branch] = first[following]
            condition = top.nodes[branch].condition
            assert condition is not None
            if any(
                it.name in monotone and not isinstance(it, IsMissing) for it in atoms(condition)
            ):
                own, later = slice(first[branch], end[branch]), slice(end[branch], end[owner])
                for these, those in ((own, later), (later, own)):
                    _narrow(fences[these], values[these], values[those][stays[those]], 1.0)
                    _narrow(fences[these], values[these], values[those][~stays[those]], 0.5)
    return fences


def _narrow(fences: Floats, values: Floats, others: Floats, reach: float) -> None:
    """Let each value go only this share of the way to the nearest other on either side."""
    others = np.concatenate([[-np.inf], np.sort(others[~np.isnan(others)]), [np.inf]])
    below = others[np.searchsorted(others, values, "right") - 1]
    above = others.take(np.searchsorted(others, values, "left"), mode="clip")
    fences[:, 0] = np.fmax(fences[:, 0], values + reach * (below - values))
    fences[:, 1] = np.fmin(fences[:, 1], values + reach * (above - values))
