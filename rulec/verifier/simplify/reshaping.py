"""Rebuild a spec from its leaves' boxes, as a tree, as disjoint rules or as a first-match list."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import accumulate
from operator import and_, or_
from typing import NamedTuple

from rulec.geometry.axes import NumberAxis
from rulec.geometry.cells import Cells, join, meet, minus
from rulec.geometry.regions import Box, Region
from rulec.geometry.shrinking import merge_traced, widenings
from rulec.geometry.splitting import choose_split
from rulec.spec.types import Kind
from rulec.verifier.simplify.drafts import Tidier
from rulec.verifier.simplify.outline import Arm, Subtree, Tip, fold_up
from rulec.verifier.simplify.tidying import tidy

_MOST_TO_WIDEN = 1_500  # a list made of more boxes than this is just the disjoint rules
_CUTS_TRIED = 30_000  # in all, roughly, in choosing which rule comes next
_DEEP = 100
_WIDE = 20  # tests in the average box
_LEFT = -1  # the signature of the pieces that no rule may take


class Piece(NamedTuple):
    """A box in which there is one outcome."""

    box: Box
    signature: int
    leaves: list[int]


def merged(pieces: Sequence[Piece], tidier: Tidier) -> list[Piece]:
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece.signature, []).append(piece)
    return [
        Piece(box, signature, [leaf for at in parts for leaf in group[at].leaves])
        for signature, group in groups.items()
        for box, parts in merge_traced([piece.box for piece in group], tidier.search)
    ]


def _arm(box: Box, signature: int, leaves: Sequence[int]) -> Arm:
    once = list(dict.fromkeys(leaves))
    return Arm(Region(box), Tip(signature, once), None, tuple(once))


def as_rules(pieces: Sequence[Piece], tidier: Tidier, assumed: Region) -> Subtree:
    return tidy(tidier, False, [_arm(*piece) for piece in pieces], assumed)


_Part = tuple[Region, list[tuple[Region, Piece]]]  # with what is left to test of each piece in it


def as_tree(pieces: Sequence[Piece], tidier: Tidier, assumed: Region) -> Subtree:
    """Cut the space, one input at a time, where fewest pieces are crossed."""
    search = tidier.search

    def expand(part: _Part) -> Tip | tuple[list[_Part], Callable[[list[Subtree]], Subtree]]:
        entering, live = part
        signature = live[0][1].signature
        if all(piece.signature == signature for _, piece in live):
            return Tip(signature, [leaf for _, piece in live for leaf in piece.leaves])
        tests = [left.box for left, _ in live]
        search.spend(10 + 2 * sum(map(len, tests)))
        split = choose_split(entering.box, tests, search.full)
        assert split is not None  # the pieces are disjoint, so they differ in some test
        axis = split[0]
        allowed = entering.box.get(axis) or search.full[axis]
        shares = _bands(live, axis, allowed) or [
            (cells, live) for cells in search.sides(entering.box, *split)
        ]
        if len(shares) == 2 and len(shares[0][1]) > _DEEP + len(shares[1][1]):
            shares.reverse()  # an `else` becomes `elif`s, so the larger side adds no depth there
        parts: list[_Part] = []
        regions = []
        for cells, near in shares:
            news = {axis: cells}
            if inner := search.intersect(entering, Region(news)):
                box = entering.box | news
                left = [(search.narrow(rest, box, news), piece) for rest, piece in near]
                left = [(rest and search.restrict(rest, inner.box), piece) for rest, piece in left]
                if inside := [(rest, piece) for rest, piece in left if rest]:
                    parts.append((inner, inside))
                    regions.append(Region(news))

        def assemble(beneath: list[Subtree]) -> Subtree:
            arms = [
                Arm(region, each, None, tuple(each.leaves) if isinstance(each, Tip) else ())
                for region, each in zip(regions, beneath, strict=True)
            ]
            is_flag = tidier.program.axes[axis].type.kind is Kind.BOOLEAN
            kinds = [isinstance(each, Tip) for each in beneath]
            # A leaf first makes the rest `elif`s, and `if flag` reads better than `if not flag`.
            if kinds == [False, True] or (is_flag and kinds in ([True, True], [False, False])):
                arms.reverse()
            return tidy(tidier, True, arms, entering)

        return parts, assemble

    rests = [(search.restrict(Region(piece.box), assumed.box), piece) for piece in pieces]
    return fold_up((assumed, [(rest, piece) for rest, piece in rests if rest]), expand)


def _bands(
    live: list[tuple[Region, Piece]], axis: int, allowed: Cells
) -> list[tuple[Cells, list[tuple[Region, Piece]]]]:
    """The pieces between neighbouring cuts of an axis that cross none, if there are such cuts."""
    starts: list[int] = []
    groups: list[list[tuple[Region, Piece]]] = []
    reach = -1
    for entry in sorted(live, key=lambda entry: entry[0].box.get(axis, allowed)[0]):
        cells = entry[0].box.get(axis, allowed)
        if cells[0] >= reach:
            starts.append(cells[0] if groups else allowed[0])
            groups.append([])
        groups[-1].append(entry)
        reach = max(reach, cells[-1])
    ends = zip(starts, [*starts[1:], allowed[-1]], strict=True)
    bands = [(meet(allowed, run), group) for run, group in zip(ends, groups, strict=True)]
    return bands if len(bands) > 1 else []


def commonest(pieces: Sequence[Piece], tidier: Tidier) -> int:
    """The signature of the outcome with most rows or, without statistics, with most boxes."""
    rows: Counter[int] = Counter()
    for node, leaf in tidier.program.spec.leaves.items():
        if stats := leaf.stats:
            rows[tidier.outcome[node]] += int(stats.n or sum(count for _, count in stats.counts))
    boxes = Counter(piece.signature for piece in reversed(pieces))
    return max(boxes, key=lambda signature: (rows[signature], boxes[signature]))


def as_list(pieces: Sequence[Piece], tidier: Tidier, assumed: Region) -> Subtree:
    """Take the shortest rule again and again, until only the commonest outcome is left.

    A rule need only keep out those pieces with other outcomes that no earlier rule has taken, so
    later rules get ever shorter. In a very deep tree each would have to keep out hundreds of the
    commonest outcome's pieces, so there only the deepest of those is left to the `else`.
    """
    last = commonest(pieces, tidier)
    left = [at for at, piece in enumerate(pieces) if piece.signature == last]
    is_deep = sum(len(piece.box) for piece in pieces) > _WIDE * len(pieces)
    if is_deep and len(pieces) <= _MOST_TO_WIDEN:
        left = [max(left, key=lambda at: len(pieces[at].box))]
    pieces = list(pieces)
    for at in left:
        pieces[at] = pieces[at]._replace(signature=_LEFT)
    seeds = merged([piece for piece in pieces if piece.signature != _LEFT], tidier)
    if len(pieces) > _MOST_TO_WIDEN:
        arms = [_arm(*seed) for seed in seeds]
    else:
        arms = _Cover(pieces, tidier).rules(seeds)
    rest = [leaf for at in left for leaf in pieces[at].leaves]
    return tidy(tidier, True, [*arms, _arm({}, last, rest)], assumed)


_Cuts = dict[int, frozenset[Cells]]  # by axis, the stretches that a rule keeps out


class _Cover:
    """Sets of pieces are the bits of an integer."""

    def __init__(self, pieces: Sequence[Piece], tidier: Tidier) -> None:
        self.pieces, self.search, self.axes = pieces, tidier.search, tidier.program.axes
        self.left = (1 << len(pieces)) - 1  # those that no rule has taken yet
        self.keeps_whole = tidier.has_statistics
        self.giving: Counter[int] = Counter()
        self.testing: defaultdict[int, Counter[Cells]] = defaultdict(Counter)
        for at, piece in enumerate(pieces):
            self.giving[piece.signature] |= 1 << at
            for axis, cells in piece.box.items():
                self.testing[axis][cells] |= 1 << at
        self.effect = cache(self._effect)

    def _effect(self, axis: int, stretches: frozenset[Cells]) -> tuple[int, int]:
        """The pieces that the cuts on one axis keep out whole, and those that they let in whole."""
        out, sets = join(stretches), self.testing[axis].items()
        self.search.spend(2 * len(sets))
        return (
            sum(bits for cells, bits in sets if not minus(cells, out)),
            sum(bits for cells, bits in sets if not meet(cells, out)),
        )

    def _cuts(self, box: Box) -> _Cuts:
        cuts = {}
        for axis, cells in sorted(box.items()):
            whole, *stretches = widenings(cells, self.search.full[axis])
            is_number = isinstance(self.axes[axis], NumberAxis)
            cuts[axis] = frozenset(stretches if stretches and is_number else [whole])
        return cuts

    def _kept_out(self, cuts: _Cuts) -> int:
        return reduce(or_, [self.effect(*cut)[0] for cut in cuts.items()], 0)

    def _let_in(self, cuts: _Cuts) -> int:
        return reduce(and_, [self.effect(*cut)[1] for cut in cuts.items()], self.left)

    def _needed(self, cuts: _Cuts, rivals: int, first: int) -> _Cuts:
        """Drop each cut in turn, from the `first` on, if the rest keep out every rival piece."""
        self.search.spend(5 + 2 * len(cuts))
        order = list(cuts.items())
        order = order[first:] + order[:first]
        by_later = list(accumulate([self.effect(*cut)[0] for cut in order[::-1]], or_, initial=0))
        rivals, needed = rivals & self.left, {}
        for (axis, stretches), later in zip(order, by_later[-2::-1], strict=True):
            if own_rivals := rivals & ~later:
                for stretch in sorted(stretches):
                    if not own_rivals & ~self.effect(axis, stretches - {stretch})[0]:
                        stretches -= {stretch}
                needed[axis] = stretches
                rivals &= ~self.effect(axis, stretches)[0]
        return needed

    def rules(self, seeds: Sequence[Piece]) -> list[Arm]:
        cut_seeds = [(self._cuts(seed.box), seed.signature) for seed in seeds]
        waiting = [(cuts, signature, self._let_in(cuts)) for cuts, signature in cut_seeds]
        waiting.sort(key=lambda entry: len(entry[0]))
        trials = max(1, _CUTS_TRIED // (1 + sum(len(cuts) for cuts, _ in cut_seeds)))
        arms = []
        while waiting := [entry for entry in waiting if entry[2] & self.left]:
            options = [
                (self._needed(cuts, rivals, first), signature)
                for cuts, signature, own in waiting[:trials]
                for rivals in (~self.giving[signature], ~own)[: 1 + self.keeps_whole]
                for first in range(max(1, min(len(cuts), trials // len(waiting))))
            ]
            cuts, signature = min(options, key=lambda option: self._cost(option[0]))
            touched = self.left & ~self._kept_out(cuts)
            self.left &= ~self._let_in(cuts)
            box = {axis: minus(self.search.full[axis], join(outs)) for axis, outs in cuts.items()}
            taken = [piece for at, piece in enumerate(self.pieces) if touched >> at & 1]
            arms.append(_arm(box, signature, [leaf for piece in taken for leaf in piece.leaves]))
        return arms

    def _cost(self, cuts: _Cuts) -> tuple[bool, float]:
        """Whether a rule would scatter a piece's statistics; then its cuts against its pieces."""
        taken = self._let_in(cuts)
        scatters = self.keeps_whole and bool(self.left & ~self._kept_out(cuts) & ~taken)
        return scatters, sum(map(len, cuts.values())) / taken.bit_count() ** 0.5
