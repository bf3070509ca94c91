"""The pieces in which two specs differ, merged into a few regions that read well."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from rulec.geometry.regions import EVERYWHERE, Region
from rulec.geometry.search import Search
from rulec.geometry.shrinking import merge_traced, shrink, size
from rulec.verifier.diff.sides import Position

_MOST_BOXES = 32  # that a region with holes is unfolded into, in the hope that they merge
_MOST_HOLES_TO_SHRINK = 32


class Piece(NamedTuple):
    region: Region
    old: Position
    new: Position


def few_regions(pieces: list[Piece], search: Search) -> list[tuple[Region, list[Piece]]]:
    """Pieces as merged boxes or, where that is shorter, with their holes; each with its parts."""

    def merge(plain: list[Piece]) -> list[tuple[Region, list[Piece]]]:
        merged = merge_traced([piece.region.box for piece in plain], search)
        return [(Region(box), [plain[at] for at in parts]) for box, parts in merged]

    plain: list[Piece] = []
    holed: list[Piece] = []
    long = []
    for piece in pieces:
        holes = len(piece.region.holes)
        if holes > _MOST_HOLES_TO_SHRINK or piece.old.sample:
            long.append((piece.region, [piece]))
        else:
            (holed if holes else plain).append(piece)
    if not holed:
        return merge(plain) + long
    kept, unfolded, rest = merge(plain), list(plain), []
    for piece in holed:
        kept.append((shrink(piece.region, EVERYWHERE, search) or piece.region, [piece]))
        boxes = list(islice(search.boxes(piece.region), _MOST_BOXES + 1))
        if len(boxes) > _MOST_BOXES:
            rest.append(kept[-1])
        else:
            unfolded += [piece._replace(region=Region(box)) for box in boxes]
    ways = merge(unfolded) + rest, kept
    return min(ways, key=lambda way: sum(2 + size(each, search.full) for each, _ in way)) + long
