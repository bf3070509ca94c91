"""Counts written as shares, `69% bad of 478`, and read back without loss.

A share stands for the nearest whole number of rows, so it takes just the digits that single that
number out. If one class is left unnamed, it has the rows that are left over.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from itertools import count

from rulec.spec.types import Interval, Kind, Type, Value

Counts = tuple[tuple[Value, Decimal], ...]
_ZERO_TO_ONE = Interval(Decimal(0), Decimal(1), True, True)


def classes_of(type: Type) -> tuple[Value, ...]:
    """All the values of a type, if it lists them."""
    if type.kind is Kind.BOOLEAN:
        return False, True
    if type.kind is Kind.INTEGER and type.bounds == _ZERO_TO_ONE:
        return Decimal(0), Decimal(1)
    return type.labels


def shows_first(labels: Sequence[str], first: float | Decimal, second: float | Decimal) -> bool:
    """Whether the first of two labels, with these totals, is the one to give the share of.

    It is if it is clearly the rarer, and the other is not a yes.
    """
    return len(labels) == 2 and 3 * first < 2 * second and labels[1].casefold() != "yes"


def as_shares(
    counts: Counts, classes: Sequence[Value], event: Value | None = None
) -> tuple[Counts, int] | None:
    """The percentages to write, and the total; None unless the counts are whole.

    Of two classes only `event` is written, or else the later.
    """
    if any(rows != int(rows) for _, rows in counts):
        return None
    whole = {label: int(rows) for label, rows in counts}
    total = sum(whole.values())
    if not total:
        return None
    if len(classes) == 2 and list(whole) == [each for each in classes if whole.get(each)]:
        shown = next((each for each in classes if each == event), classes[1])
        whole = {shown: whole.get(shown, 0)}
    return tuple((label, _percentage(rows, total)) for label, rows in whole.items()), total


def as_counts(shares: Counts, total: int, classes: Sequence[Value]) -> Counts:
    """The rows of each class. They add up to the total, unless the shares are at fault."""
    whole = {label: _rows(*share.as_integer_ratio(), total) for label, share in shares}
    left_over = total - sum(whole.values())
    if left_over > 0 and len(unnamed := [each for each in classes if each not in whole]) == 1:
        whole[unnamed[0]] = left_over
        whole = {each: whole[each] for each in classes if whole[each]}
    return tuple((label, Decimal(rows)) for label, rows in whole.items())


def _rows(numerator: int, denominator: int, total: int) -> int:
    return _nearest(numerator * total, 100 * denominator)


def _nearest(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


def _percentage(rows: int, total: int) -> Decimal:
    for places in count():
        digits = _nearest(100 * 10**places * rows, total)
        if _rows(digits, 10**places, total) == rows:
            break
    return Decimal(f"{digits}e-{places}")
