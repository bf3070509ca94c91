"""Whether a tree's class shares are the point of it, so that leaves which differ must stay apart.

Where 6% of customers buy, nearly every leaf says "no", and all that the tree knows is in how far
the share of "yes" differs from leaf to leaf.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping

from rulec.spec.model import Decision
from rulec.spec.types import Value

_OPTIONS_FOR_SHARES = {"event", "class_weights", "class_threshold"}
_ENOUGH = 0.85  # of the leaves' power to rank the rows of a class, which the outcomes must keep


def shares_matter(spec: Decision) -> bool:
    """If the tree was learned for them, or its outcomes alone rank some class much worse."""
    counted = [(leaf.values, leaf.stats.counts) for leaf in spec.leaves.values() if leaf.stats]
    by_leaf = [{label: float(rows) for label, rows in counts} for _, counts in counted]
    if not any(by_leaf):
        return False
    options = dict(spec.learned.options) if spec.learned else {}
    if options.get("prune_by") == "brier" or options.keys() & _OPTIONS_FOR_SHARES:
        return True
    by_outcome: dict[Hashable, Counter[Value]] = defaultdict(Counter)
    for (values, _), counts in zip(counted, by_leaf, strict=True):
        by_outcome[values].update(counts)
    return any(
        _gini(by_outcome.values(), label) < _ENOUGH * _gini(by_leaf, label) - 1e-9
        for label in set().union(*by_outcome.values())
    )


def _gini(groups: Iterable[Mapping[Value, float]], label: Value) -> float:
    """2 AUC - 1, for one class against the rest, when rows are ranked by their group's share."""
    sizes = [(each.get(label, 0), total) for each in groups if (total := sum(each.values())) > 0]
    hits = misses = lead = 0.0
    for own, total in sorted(sizes, key=lambda size: size[0] / size[1]):
        lead += own * misses - (total - own) * hits
        hits, misses = hits + own, misses + total - own
    return lead / (hits * misses) if hits * misses > 0 else 0
