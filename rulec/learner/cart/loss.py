"""All that the learner knows of a loss. `rulec.learner.losses` has one of these for each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rulec.learner.cart.groups import Groups
from rulec.learner.work import Floats, Work


class Measure(NamedTuple):
    """What a tree is pruned on, and cross-validation reports."""

    words: str  # such as "mean squared error"
    # (trained, tested, costs) gives two rows: the loss of each trained group's prediction on the
    # tested one, and the sum of the squares of its rows' parts in that.
    losses: Callable[[Groups, Groups, Floats], Floats]
    # For a reader of the file: (errors, costs) gives a short name, and the errors on that scale.
    plainly: Callable[[Floats, Floats], tuple[str, Floats]]
    is_share: bool = False


class Spread(NamedTuple):
    """The statistic in which a leaf records how far its rows lie from its outcome."""

    key: str
    of: Callable[[Floats, Floats], Floats]  # from the leaves' total losses and their weights
    # How far each way from the outcome two rows would lie, that have this statistic.
    reach: Callable[[float | None], float | None] | None = None  # None if no two rows can tell
    is_total: bool = False  # whether it is the leaf's loss itself, which such rows then lack


@dataclass(frozen=True)
class Loss:
    name: str
    total: str  # what a node's total is called
    kernels: type[Work]
    outcomes: Callable[[Groups, Floats], Floats]  # given the costs of classes; NaN for no rows
    measure: Measure
    spread: Spread | None = None  # a loss for classes has none: its leaves record counts
    by_residuals: bool = False  # whether, with at most two classes, `scan_residuals` serves
    by_mean: bool = True  # whether, likewise, the best subset of labels is a cut in order of mean
    is_flat: bool = False  # whether the sides of a split that gains nothing may still differ
    is_additive: bool = True  # whether a tree's loss is the sum of its leaves', or the largest
    is_rate: bool = False  # whether it fits events, never negative, per unit of exposure
    wants_sorted_target: bool = False  # each node's rows in order of target
    wants_logs: bool = False  # a table of n ln n

    @property
    def for_classes(self) -> bool:
        return self.spread is None
