"""What the statistics of leaves say: their rows and shares, and several pooled as one."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Context, Decimal

from rulec.spec.model import Stats
from rulec.spec.types import Value

_ZERO = Decimal(0)
_TOTALS = frozenset({"n", "weight", "exposure"})
_LEAST_DIGITS = 4
_DIGITS_OF_A_NEW_SPREAD = 6


def named(stats: Stats | None) -> dict[str, Decimal]:
    """Every `key = number` of a leaf."""
    pairs = [("n", stats.n), ("sd", stats.sd), *stats.extra] if stats else []
    return {key: value for key, value in pairs if value is not None}


def rows_in(stats: Stats | None) -> Decimal | None:
    """How many rows the leaf was estimated from, if it says."""
    if stats is None or stats.n is not None:
        return stats.n if stats else None
    return sum((rows for _, rows in stats.counts), _ZERO) if stats.counts else None


def weight_in(stats: Stats | None, exposed: bool = True) -> Decimal:
    """What the leaf counts for in a mean: its exposure if `exposed`, else its weight or rows."""
    known = named(stats)
    keys = ("exposure", "weight", "n")[not exposed :]
    return next((known[key] for key in keys if key in known), _ZERO)


def pooled(
    parts: Sequence[Stats | None], moves: Sequence[tuple[Decimal, Decimal]] | None = None
) -> Stats | None:
    """The statistics of several leaves, as if they had been one.

    Where the outcomes are numbers that differ, `moves` has each part's own and the common one.
    A statistic is kept if every part with rows has it, and it is known how to combine.
    """
    if len(parts) == 1 and not moves:
        return parts[0]
    known = [each or Stats() for each in parts]
    kept = [at for at, each in enumerate(known) if each.n != 0] or range(len(known))
    filled, tables = [known[at] for at in kept], [named(known[at]) for at in kept]
    weights = [weight_in(each) for each in filled]
    moves = [moves[at] if moves else (_ZERO, _ZERO) for at in kept]
    found = {
        key: value
        for key in tables[0]
        if all(key in table for table in tables)
        and (value := _combined(key, [table[key] for table in tables], weights, moves)) is not None
    }
    counts: dict[Value, Decimal] = {}
    if all(each.counts for each in filled):
        for label, count in (pair for each in filled for pair in each.counts):
            counts[label] = counts.get(label, 0) + count
    n, sd = found.pop("n", None), found.pop("sd", None)
    stats = Stats(n, sd, _in_order(counts, filled), known[0].fixed, tuple(found.items()))
    return None if stats == Stats() else stats


def _in_order(
    counts: dict[Value, Decimal], parts: list[Stats]
) -> tuple[tuple[Value, Decimal], ...]:
    """In the order of a part that holds every class; failing that, sorted."""
    fullest = dict(max(parts, key=lambda each: len(each.counts)).counts)
    labels = list(fullest)
    if len(fullest) != len(counts):
        labels = sorted(counts, key=lambda label: (str(type(label)), label))
    return tuple((label, counts[label]) for label in labels)


def _combined(
    key: str, values: list[Decimal], weights: list[Decimal], moves: list[tuple[Decimal, Decimal]]
) -> Decimal | None:
    if key in _TOTALS:
        return sum(values, _ZERO)
    shifts = [abs(own - common) for own, common in moves]
    parts, weight = list(zip(values, shifts, weights, strict=True)), sum(weights, _ZERO)
    if key == "max_error":
        value = max(value + shift for value, shift, _ in parts)
    elif key == "deviance":
        between = (2 * each * _excess(*move) for each, move in zip(weights, moves, strict=True))
        value = sum(values, sum(between, _ZERO))
    elif key == "sd" and weight > 0:
        value = abs(sum(each * (sd**2 + shift**2) for sd, shift, each in parts) / weight).sqrt()
    elif key == "mae" and weight > 0 and not any(shifts):
        value = abs(sum(each * mae for mae, _, each in parts) / weight)
    else:
        return None
    if key in ("max_error", "deviance") and not any(shifts):
        return value
    least = _DIGITS_OF_A_NEW_SPREAD if any(shifts) else _LEAST_DIGITS
    digits = max(least, *(len(each.as_tuple().digits) for each in values))
    return Context(digits).normalize(value) + 0


def _excess(rate: Decimal, common: Decimal) -> Decimal:
    """Half the Poisson deviance, for a unit of exposure, of predicting `common` for `rate`."""
    return common - rate + (rate * (rate / common).ln() if rate > 0 and common > 0 else 0)
