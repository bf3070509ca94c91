"""The statistics of several leaves with one outcome, as if they had been one leaf."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Context, Decimal

from rulec.spec.model import Stats
from rulec.spec.types import Value

_TOTALS = frozenset({"n", "weight", "exposure", "deviance"})
# Means over rows of a power of the residual. Equal outcomes leave no spread between the parts.
_POWERS = {"sd": 2, "mae": 1}
_LEAST_DIGITS = 4


def pooled(parts: Sequence[Stats | None]) -> Stats | None:
    """A statistic is kept if every part has it and it is known how to combine."""
    if len(parts) == 1:
        return parts[0]
    known = [each or Stats() for each in parts]
    filled = [each for each in known if each.n != 0] or known
    tables = [dict([("n", each.n), ("sd", each.sd), *each.extra]) for each in filled]
    columns = {
        key: [v for table in tables if (v := table.get(key)) is not None] for key in tables[0]
    }
    columns = {key: values for key, values in columns.items() if len(values) == len(tables)}
    weights = columns.get("exposure") or columns.get("weight") or columns.get("n")
    found: dict[str, Decimal] = {}
    for key, values in columns.items():
        if key in _TOTALS:
            found[key] = sum(values, Decimal(0))
        elif key == "max_error":
            found[key] = max(values)
        elif key in _POWERS and weights and sum(weights) > 0:
            found[key] = _power_mean(values, weights, _POWERS[key])
    counts: dict[Value, Decimal] = {}
    if all(each.counts for each in filled):
        for label, count in (pair for each in filled for pair in each.counts):
            counts[label] = counts.get(label, 0) + count
    in_order = tuple(sorted(counts.items(), key=lambda pair: (str(type(pair[0])), pair[0])))
    n, sd = found.pop("n", None), found.pop("sd", None)
    stats = Stats(n, sd, in_order, known[0].fixed, tuple(found.items()))
    return None if stats == Stats() else stats


def _power_mean(values: Sequence[Decimal], weights: Sequence[Decimal], power: int) -> Decimal:
    total = sum(weight * value**power for weight, value in zip(weights, values, strict=True))
    mean = abs(Decimal(total / sum(weights)))
    digits = max(_LEAST_DIGITS, *(len(value.as_tuple().digits) for value in values))
    return Context(digits).normalize(mean.sqrt() if power == 2 else mean) + 0
