"""Thin holes between two bands that an `else` swallows: `hr <= 106`, then `hr >= 107`.

In a table on several inputs, a hole is a sliver only where, the other inputs being the same, one
branch ends just below it, another starts just above it, and no branch reaches into it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from rulec.geometry.axes import NumberAxis
from rulec.geometry.cells import runs
from rulec.geometry.describing import describe_cells
from rulec.geometry.paths import Block
from rulec.geometry.regions import Box, Region, covering_boxes, outside
from rulec.verifier.check.gaps import MOST_PLACES, coarser_type_advice, thin_hole_places
from rulec.verifier.check.inquiry import Inquiry

_WIDTHS = [Decimal(1).scaleb(-places) for places in range(MOST_PLACES + 1)]


def report_slivers(inquiry: Inquiry, block: Block) -> None:
    bands: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for condition in block.live.values():
        for box in covering_boxes(condition):
            for number, cells in box.items():
                bands[number].update(runs(cells))
    for number, found in bands.items():
        axis = inquiry.axes[number]
        if isinstance(axis, NumberAxis) and axis.type.is_number:
            for start, stop, places in thin_holes(axis, found):
                _report(inquiry, block, number, (start, stop), places)


def thin_holes(axis: NumberAxis, bands: set[tuple[int, int]]) -> Iterator[tuple[int, int, int]]:
    """The cells from where one band stops to where another starts, with their decimal places."""
    starting = {}
    for edge in {start for start, _ in bands if 0 < start < axis.size}:
        value, _, closed, _ = axis.interval(edge, edge + 1)
        if closed:
            starting[value] = edge
    # Codes, as in `x = 1` and `x = 2`, are not bands.
    wide_below = {stop for start, stop in bands if stop - start > 1}
    wide_above = {start for start, stop in bands if stop - start > 1}
    for start in sorted({stop for _, stop in bands if stop < axis.size}) if starting else ():
        _, value, _, closed = axis.interval(start - 1, start)
        for width in _WIDTHS if closed else ():
            assert isinstance(value, Decimal)
            stop = starting.get(value + width, start)
            if stop > start and (start in wide_below or stop in wide_above):
                places = thin_hole_places(axis, start, stop)
                if places is not None:
                    yield start, stop, places


def _report(
    inquiry: Inquiry, block: Block, number: int, hole: tuple[int, int], places: int
) -> None:
    search, (start, stop) = inquiry.search, hole

    def at(cell: int) -> dict[int, Region]:
        """What each branch asks of the other inputs, when this one is in the cell."""
        point: Box = {number: (cell, cell + 1)}
        near = block.earlier(len(block.nodes), block.entering.box | point)
        return {each: rest for each in near if (rest := search.restrict(block.live[each], point))}

    below, above = at(start - 1), at(stop)
    reaching_in = [
        Region({axis: cells for axis, cells in part.box.items() if axis != number}, part.holes)
        for each in block.earlier(len(block.nodes), block.entering.box | {number: hole})
        if (part := search.restrict(block.live[each], {number: hole}))
    ]
    # One branch on both sides, as in `x <= 0 or x >= 1`, leaves the hole out on purpose.
    around = [search.intersect(below[each], above[each]) for each in below.keys() & above.keys()]
    sliver = search.intersect(
        block.entering,
        Region({number: hole}),
        outside([outside(below.values()), outside(above.values()), *reaching_in, *around]),
    )
    if sliver is None or (box := search.find(sliver)) is None or not inquiry.attains(sliver):
        return
    assert block.otherwise is not None
    marks = [inquiry.mark(block.otherwise)]
    for side, label in (below, "ends below it"), (above, "starts above it"):
        beside = next(each for each in side if search.intersect(Region(box), side[each]))
        marks.append(inquiry.mark(block.nodes[beside], label))
    axis = inquiry.axes[number]
    inquiry.add(
        "sliver",
        f"this `else` also takes {inquiry.show(describe_cells(axis, hole))}",
        marks,
        help=("make the two bands meet", *coarser_type_advice(inquiry, axis, places)),
        evidence=inquiry.evidence(sliver, box),
    )
