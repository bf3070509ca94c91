"""Is an output monotone in an input?

It is not exactly when two leaves hold a pair of inputs that differ in that input alone, with the
outcomes the wrong way round. numpy lists the pairs of leaves that could: they touch on the other
axes, and their ends and outcomes are in the wrong order. For each, the search looks for a point in
both at once, with the second leaf moved to a copy of the axis so that only it may differ.

In a first-match list nearly all pairs look suspect, for a branch's box includes what earlier ones
take. But if the earlier of two siblings tests `x <= 5 and ...` and takes the higher input of a
pair, it takes the lower one too. That rules out most pairs without a search. Where the rules cross
freely it does not, and the solver is given both copies of the whole list.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from rulec.geometry import tangles
from rulec.geometry.cells import Cells, meet
from rulec.geometry.hulls import Hulls
from rulec.geometry.lowering import Program
from rulec.geometry.paths import reach
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside, tested_axes
from rulec.geometry.search import Search
from rulec.geometry.solver import TRUE
from rulec.spec.findings import Mark
from rulec.spec.model import Keyword, Monotone
from rulec.spec.printer import show_name, show_value
from rulec.verifier.check.inquiry import Inquiry, span_of


def check_monotone(inquiry: Inquiry, claim: Monotone, start: Region) -> bool:
    spec, search = inquiry.spec, inquiry.search
    axis = inquiry.program.index[claim.input]
    output = [each.name for each in spec.outputs].index(claim.output)
    leaves = [
        (node, region, value)
        for node, region in reach(inquiry.program, search, start)
        if node in spec.leaves and (value := spec.leaves[node].values[output]) is not None
    ]
    distinct: set[Any] = {value for _, _, value in leaves}
    order = spec.outputs[output].type.labels or sorted(distinct)
    rank = {value: at if claim.increasing else -at for at, value in enumerate(order)}
    regions = [region for _, region, _ in leaves]
    ranked = [(node, each, rank[value]) for node, each, value in leaves]
    is_tangled = sum(len(each.holes) for each in regions) > tangles.SHORTEST * len(regions)
    suspects = _culprits(search, axis, ranked) if is_tangled else _suspects(inquiry, axis, ranked)
    for first, second in suspects:
        pair = _pair(search, axis, regions[first], regions[second])
        if pair is None:
            continue
        (low_node, _, low_value), (high_node, _, high_value) = leaves[first], leaves[second]
        low, high = map(inquiry.witnesses.pick, pair)
        name = show_name(claim.input)
        places = [f"{name} = {show_value(row[claim.input])}" for row in (low, high)]
        inquiry.add(
            "monotone",
            f"{show_name(claim.output)} {'falls' if claim.increasing else 'rises'} "
            f"from {show_value(low_value)} to {show_value(high_value)} as {name} rises",
            [
                Mark(span_of(claim)),
                Mark(span_of(spec.leaves[low_node]), f"at {places[0]}"),
                Mark(span_of(spec.leaves[high_node]), f"at {places[1]}"),
            ],
            help=("correct one of the two outcomes, or narrow the claim with `where`",),
            evidence=inquiry.evidence(Region(pair[0]), pair[0])._replace(other_witness=high),
        )
        return False
    return True


def _suspects(
    inquiry: Inquiry, axis: int, leaves: list[tuple[int, Region, int]]
) -> Iterator[tuple[int, int]]:
    """Pairs of leaves where the first may lie below the second and yet ranks above it."""
    search, regions = inquiry.search, [region for _, region, _ in leaves]
    first = np.array([region.box[axis][0] for region in regions], np.int32)
    last = np.array([region.box[axis][-1] - 1 for region in regions], np.int32)
    rank = np.array([each for _, _, each in leaves], np.int32)
    # Leaves in order along the axis alone need no pairs at all, as in a table of bands.
    by_first = np.argsort(first)
    highest_below = np.maximum.accumulate(np.append(np.iinfo(np.int32).min, rank[by_first]))
    if (highest_below[first[by_first].searchsorted(last)] <= rank).all():
        return
    branches = [inquiry.spec.nodes[node] for node, _, _ in leaves]
    parent = np.array([branch.parent for branch in branches])
    ordered = np.array([branch.keyword is not Keyword.WHEN for branch in branches])
    start, stop = np.array([_band(inquiry.program, node, axis) for node, _, _ in leaves]).T
    shadows = [
        Region({at: cells for at, cells in each.box.items() if at != axis}) for each in regions
    ]
    for later, earlier, touch in Hulls(shadows, search).comparisons(search):
        rows, columns = touch.nonzero()
        search.spend(len(rows) // 50)
        one, other = later[rows], earlier[columns]
        swap = rank[one] < rank[other]
        low, high = np.where(swap, other, one), np.where(swap, one, other)
        wrong = (rank[low] > rank[high]) & (first[low] < last[high])
        takes_both = np.where(high < low, start[high] <= first[low], last[high] < stop[low])
        wrong &= ~(takes_both & ordered[low] & (parent[low] == parent[high]))
        low, high = low[wrong], high[wrong]
        for at in np.argsort(first[high] - last[low], kind="stable"):  # neighbours first
            yield int(low[at]), int(high[at])


def _culprits(
    search: Search, axis: int, leaves: list[tuple[int, Region, int]]
) -> Iterator[tuple[int, int]]:
    """The first pair that breaks the claim. In a tangled list one question covers all pairs."""
    solver, top = search.solver(EVERYWHERE), search.full[axis][-1]
    higher = solver.twin(axis)
    rises = (
        solver.every(solver.tests({axis: (0, edge)}) + higher.tests({axis: (edge, top)}))
        for edge in range(1, top)
    )
    solver.require_any([-TRUE, *rises])
    lows = [solver.literal(region) for _, region, _ in leaves]
    highs = [higher.literal(region) for _, region, _ in leaves]
    beneath, so_far = {}, -TRUE  # for each rank: the higher input has a lower one
    for rank, group in groupby(
        sorted((leaf[2], at) for at, leaf in enumerate(leaves)), itemgetter(0)
    ):
        beneath[rank] = so_far
        so_far = solver.some([so_far, *(highs[at] for _, at in group)])
    if not solver.allows(
        [
            solver.some(
                solver.every([low, beneath[leaf[2]]])
                for low, leaf in zip(lows, leaves, strict=True)
            )
        ]
    ):
        return
    for first, (_, _, rank) in enumerate(leaves):
        if solver.allows([lows[first], beneath[rank]]):
            for second, (_, _, other) in enumerate(leaves):
                if other < rank and solver.allows([lows[first], highs[second]]):
                    yield first, second


def _band(program: Program, node: int, axis: int) -> Cells:
    """The one run of the axis that a branch's condition asks for; else one that holds no cell."""
    condition, present = program.conditions[node], program.axes[axis].present
    assert condition is not None
    cells = meet(condition.box.get(axis, present), present)
    if len(cells) != 2 or any(axis in tested_axes(hole) for hole in condition.holes):
        return present[::-1]
    return cells


def _pair(search: Search, axis: int, low: Region, high: Region) -> tuple[Box, Box] | None:
    """A box in each region, alike but for the axis, on which the first is lower."""
    copy, top = len(search.full), search.full[axis][-1]
    search.full.append(search.full[axis])
    both = search.intersect(low, _moved(high, axis, copy))
    while (box := search.find(both)) is not None and box[axis][0] >= box[copy][-1] - 1:
        # Here the first is not lower; nor is it anywhere in this corner, so rule all of it out.
        cell = box[axis][0]
        both = search.intersect(both, outside([Region({axis: (cell, top), copy: (0, cell + 1)})]))
    search.full.pop()
    if box is None:
        return None
    shared = {at: cells for at, cells in box.items() if at != copy}
    edge = min(box[axis][1], box[copy][-1] - 1)
    return shared | {axis: (box[axis][0], edge)}, shared | {axis: meet(box[copy], (edge, top))}


def _moved(region: Region, axis: int, copy: int) -> Region:
    return Region(
        {copy if at == axis else at: cells for at, cells in region.box.items()},
        tuple(_moved(hole, axis, copy) for hole in region.holes),
    )
