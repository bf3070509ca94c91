"""What each part of a tree holds, by its statistics or by some data."""

from __future__ import annotations

from decimal import Decimal
from itertools import accumulate

import numpy as np

from rulec.analysis import tallying
from rulec.analysis.evaluation import show_number
from rulec.data.convert.cells import Array
from rulec.geometry.steps.trees import Part
from rulec.learner.problem.target import recorded
from rulec.pictures.draw.phrases import percent, word
from rulec.spec.model import ROOT, Decision, Leaf, Spec
from rulec.spec.statistics import rows_in
from rulec.spec.types import Value

_GIVE_MEANS = None, "squared", "poisson"  # of the losses
_CROWD = 1_000  # rows, among which a rounded figure tells nothing of one


def trained_rows(leaf: Leaf) -> float | None:
    rows = rows_in(leaf.stats)
    return None if rows is None else float(rows)


def subtree_stop(spec: Decision, node: int) -> int:
    """The node after the last one beneath this."""
    while node in spec.blocks:
        node = spec.blocks[node][-1]
    return node + 1


class Tally:
    """The rows, class shares and mean of any stretch of a tree's nodes."""

    def __init__(
        self,
        spec: Decision,
        seen: tallying.Tally | None = None,
        target: str = "",
        event: str | None = None,
        withheld: Array | None = None,
        whole: Spec | None = None,
    ) -> None:
        """`seen` stands in for the spec's statistics; `withheld` marks leaves that give no rate.

        `whole` is the spec with steps that the tree is part of, which says what it was learned on.
        """
        self.is_trained, self.target = seen is None, target
        self.means_are_outcomes = seen is None and whole is None
        if seen is None:
            origin = whole or spec
            self.target, event = recorded(origin, "target") or "", recorded(origin, "event")
            are_means = self.means_are_outcomes and recorded(spec, "loss") in _GIVE_MEANS
            seen = tallying.tally_statistics(spec, are_means)
            if whole and event and seen and seen.totals is not None and not seen.classes:
                shares = np.column_stack([seen.weight - seen.totals[:, 0], seen.totals[:, 0]])
                seen = seen._replace(totals=shares, classes=(f"not {event}", event))
        self._seen, self._withheld = seen, withheld
        self.is_withholding = withheld is not None and bool(withheld[:-1].any())
        counts = seen.rows.tolist() if seen else [np.nan] * (len(spec.leaves) + 1)
        self.of_leaf = {
            node: rows if rows == rows else None
            for node, rows in zip(spec.leaves, counts, strict=False)
        }
        nodes = range(subtree_stop(spec, ROOT))
        self.rows = [0.0, *accumulate(self.of_leaf.get(node) or 0 for node in nodes)]
        self.leaves = [0, *accumulate(int(node in self.of_leaf) for node in nodes)]
        self.total = self.rows[-1] + (0 if self.is_trained else counts[-1])
        self.labels = seen.classes if seen else ()
        self.event: int | None = None  # the position of the class that a rate is of
        if seen and seen.totals is not None and len(self.labels) == 2:
            known = event if event in self.labels else None
            self.event = tallying.event_among(self.labels, seen.totals.sum(axis=0), known)

    @classmethod
    def trained(cls, spec: Spec, part: Part) -> Tally:
        return cls(part.tree, whole=spec if part.step else None)

    def figures(self, start: int, stop: int) -> list[float]:
        """The share of each of `labels`, or without any the mean; none if they are not known."""
        seen, leaves = self._seen, slice(self.leaves[start], self.leaves[stop])
        if seen is None or seen.totals is None or not (weight := seen.weight[leaves].sum()) > 0:
            return []
        # The figures of the leaves around one that is withheld would give it away.
        is_few = self.rows[stop] - self.rows[start] < _CROWD
        if self._withheld is not None and is_few and self._withheld[leaves].any():
            return []
        found: list[float] = (seen.totals[leaves].sum(axis=0) / weight).tolist()
        return found

    def classes(self, start: int, stop: int) -> list[tuple[Value, float]]:
        """The classes and their shares, the commonest first."""
        shares = zip(self.labels, self.figures(start, stop), strict=False)
        return sorted((each for each in shares if each[1] > 0), key=lambda each: -each[1])

    def class_name(self, label: Value) -> str:
        if isinstance(label, bool) and self.target:
            return self.target if label else f"not {self.target}"
        return f"{'class ' * isinstance(label, Decimal)}{word(label)}"

    def rate(self, start: int, stop: int) -> str:
        """`12% bad`: the event's share, or else the commonest class's, or the mean."""
        if not (figures := self.figures(start, stop)):
            return ""
        if not self.labels:
            return f"mean {show_number(figures[0], 5 if stop == start + 1 else 3)}"
        at = figures.index(max(figures)) if self.event is None else self.event
        return f"{percent(figures[at])} {self.class_name(self.labels[at])}"

    def share(self, start: int, stop: int) -> float | None:
        return (self.rows[stop] - self.rows[start]) / self.total if self.total > 0 else None

    def words(self, start: int, stop: int) -> str:
        """`90 rows (34%)`, or nothing if that is not known."""
        share = self.share(start, stop)
        if share is None or (stop == start + 1 and self.of_leaf.get(start) is None):
            return ""
        rows = f"{self.rows[stop] - self.rows[start]:,.2f}".rstrip("0").rstrip(".")
        return f"{rows} {'row' if rows == '1' else 'rows'} ({percent(share)})"
