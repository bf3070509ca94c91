"""Bounds on the difference of two terms that are made alike, as in two rows of a pair.

Their own bounds say little: two premiums in [100, 9000] might be 8900 apart. But if they are one
product with one factor changed, the difference is the change in that factor times the rest.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from rulec.verifier.steps.terms.bounds import Range, added, multiplied
from rulec.verifier.steps.terms.terms import Op, Term, logistic

_DEEPEST = 60
_FLOAT_ERROR = Fraction(1, 10**12)


class Spreads:
    def __init__(self) -> None:
        self.known: dict[tuple[Term, Term], Range] = {}  # those that are worth knowing

    def of(self, left: Term, right: Term, depth: int = 0) -> Range:
        """Bounds on `left - right`."""
        if left is right:
            return 0, 0
        if (left, right) in self.known:
            return self.known[left, right]
        apart = added([(left.low, left.high), (-right.high, -right.low)])
        is_alike = left.op is right.op and left.support & right.support and depth < _DEEPEST
        if not is_alike or (found := self._of_alike(left, right, depth + 1)) is None:
            return apart
        self.known[left, right] = max(apart[0], found[0]), min(apart[1], found[1])
        return self.known[left, right]

    def _of_alike(self, left: Term, right: Term, depth: int) -> Range | None:
        op = left.op
        if op is Op.CHOICE:
            if left.arguments[:-1:2] != right.arguments[:-1:2]:
                return None
            values = ((*it.arguments[1::2], it.arguments[-1]) for it in (left, right))
            return _hull(self.of(a, b, depth) for a, b in zip(*values, strict=True))
        if op is Op.SUM:
            return self._of_sums(left, right, depth)
        if len(left.arguments) != len(right.arguments) or left.data != right.data:
            return None
        pairs = _matched(left.arguments, right.arguments)
        if op in (Op.MIN, Op.MAX):
            return _hull(self.of(*pair, depth) for pair in pairs)
        if op is Op.PRODUCT:  # ab - cd = (a - c) b + c (b - d)
            (a, c), (b, d) = pairs
            parts = (self.of(a, c, depth), (b.low, b.high)), (self.of(b, d, depth), (c.low, c.high))
            return added(multiplied(*part) for part in parts)
        if op is Op.ROUND:
            low, high = self.of(*pairs[0], depth)
            unit = left.data[0]  # it never falls, so it keeps the sign of the difference
            return added([(low, high), (-unit if low else 0, unit if high else 0)])
        if op is Op.CURVE and left.data is logistic:  # its slope is at most a quarter
            steepest = multiplied(self.of(*pairs[0], depth), (0, Fraction(1, 4)))
            return added([steepest, (-_FLOAT_ERROR, _FLOAT_ERROR)])
        return None

    def _of_sums(self, left: Term, right: Term, depth: int) -> Range | None:
        ours, theirs = (dict(zip(it.arguments, it.data[0], strict=True)) for it in (left, right))
        if len(ours) != len(theirs):
            return None
        parts: list[Range] = [(left.data[1] - right.data[1],) * 2]
        for one, other in _matched(left.arguments, right.arguments):
            weight, extra = theirs[other], ours[one] - theirs[other]
            parts.append(multiplied(self.of(one, other, depth), (weight, weight)))
            parts.append(multiplied((one.low, one.high), (extra, extra)))
        return added(parts)


def _matched(ours: tuple[Term, ...], theirs: tuple[Term, ...]) -> list[tuple[Term, Term]]:
    """Each with itself, else with the one that shares most. Any matching is sound."""
    same = set(ours) & set(theirs)
    left, pairs = list(theirs), []
    for each in same:
        left.remove(each)
    for each in ours:
        if each in same:
            same.remove(each)
            pairs.append((each, each))
        else:
            other = max(left[:8], key=lambda it: (it.support & each.support).bit_count())
            left.remove(other)
            pairs.append((each, other))
    return pairs


def _hull(ranges: Iterable[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    return min(lows), max(highs)
