"""Merge the rows of a table: branches that are disjoint, so that their order is no matter."""

from __future__ import annotations

from collections.abc import Sequence

from rulec.geometry.cells import meet, runs
from rulec.geometry.regions import Box, Region
from rulec.geometry.shrinking import merge_traced
from rulec.verifier.simplify.outline import Arm, Subtree
from rulec.verifier.simplify.phrasing import Phrasing, length

_MOST_BANDS = 3  # in one row; more read better as rows of their own


def merge_rows(
    arms: Sequence[Arm], entering: Region, phrasing: Phrasing
) -> tuple[list[Arm], list[tuple[Subtree, Subtree]]]:
    """Fewer arms that do the same, and the pairs of subtrees that must then become one."""
    groups: dict[int, list[int]] = {}
    for at, arm in enumerate(arms):
        groups.setdefault(arm.beneath.signature, []).append(at)
    rows = dict(enumerate(arms))
    merges: list[tuple[Subtree, Subtree]] = []

    def unite(region: Region, home: int, members: Sequence[int]) -> None:
        origins = tuple(origin for at in members for origin in arms[at].origins)
        merges.extend((arms[home].beneath, rows.pop(at).beneath) for at in members if at != home)
        rows[home] = Arm(region, arms[home].beneath, None, origins)

    for group in groups.values():
        if len(group) == 1:
            continue
        if arms[group[-1]].is_else:
            unite(arms[-1].region, group[-1], group)
            continue
        plain = [at for at in group if not arms[at].region.holes]
        boxes = [_within(arms[at].region.box, entering.box) for at in plain]
        for merged, parts in merge_traced(boxes, phrasing.search):
            for box, members in _readable(merged, parts, boxes, phrasing):
                if len(members) > 1:
                    unite(Region(box), plain[members[0]], [plain[at] for at in members])
    return list(rows.values()), merges


def _within(box: Box, entering: Box) -> Box:
    """A row's tests as they apply in its block, so that rows that look alike there are alike."""
    if not entering:
        return box
    return entering | {axis: meet(cells, entering.get(axis, cells)) for axis, cells in box.items()}


def _readable(
    merged: Box, parts: list[int], boxes: Sequence[Box], phrasing: Phrasing
) -> list[tuple[Box, list[int]]]:
    """A merged box with its parts or, if it would be a long chain of `or`, each band with its."""
    for axis, cells in merged.items():
        if len(parts) < 2 or len(cells) <= 2 * _MOST_BANDS:
            continue
        if length(phrasing.describe(Region({axis: cells}), {})) > _MOST_BANDS:
            if any(len(boxes[at][axis]) > 2 for at in parts):
                return []
            waiting = sorted(parts, key=lambda at: boxes[at][axis], reverse=True)
            bands = []
            for run in runs(cells):
                members = []
                while waiting and boxes[waiting[-1]][axis][0] < run[1]:
                    members.append(waiting.pop())
                bands.append((merged | {axis: run}, sorted(members)))
            return bands
    return [(merged, parts)]
