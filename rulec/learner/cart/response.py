"""What a tree is grown to predict."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from rulec.learner.cart.groups import Groups
from rulec.learner.cart.loss import Loss
from rulec.learner.work import Floats, Ints
from rulec.spec.types import Kind, Type, Value


@dataclass(frozen=True)
class Response:
    """Arrays have one value for each row of the table, but only those in `rows` mean anything."""

    name: str
    loss: Loss
    rows: Ints  # those with a target and some weight
    y: Floats  # a number; a rate, if there is exposure; or a position in `classes`
    weight: Floats | None = None  # times the exposure
    case_weight: Floats | None = None  # as given
    has_exposure: bool = False
    type: Type = field(default=Type(Kind.REAL))  # of an output that predicts it
    spread: float = 1.0  # the largest y less the smallest
    classes: tuple[Value, ...] = ()  # empty in regression
    # The positions of the classes, less those that only a spec's output names; an event is last.
    in_play: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    # Of missing each class: 1, unless class weights or a class threshold tilt them.
    costs: Floats = field(default_factory=lambda: np.empty(0))
    class_weights: Floats | None = None  # by which growing multiplies each row's weight

    def total_weight(self, rows: Ints) -> float:
        """What a total loss on these rows is divided by to give an error."""
        if not self.loss.is_additive:
            return 1.0
        return float(len(rows) if self.case_weight is None else self.case_weight[rows].sum())

    def groups(self, rows: Ints, start: Ints, end: Ints) -> Groups:
        weight = np.empty(0) if self.weight is None else self.weight[rows]
        return Groups(self.y[rows], weight, start, end)

    def growing_weights(self, rows: Ints) -> Floats:
        """Empty if every row weighs 1."""
        if self.class_weights is None:
            return np.empty(0) if self.weight is None else self.weight[rows]
        by_class: Floats = self.class_weights[self.y[rows].astype(np.intp)]
        return by_class if self.weight is None else by_class * self.weight[rows]
