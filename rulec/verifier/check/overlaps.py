"""Pairs of `when` branches that take the same input."""

from __future__ import annotations

from rulec.geometry.axes import NumberAxis
from rulec.geometry.paths import Block
from rulec.geometry.regions import Region
from rulec.spec.printer import show_name, show_outcome, show_value
from rulec.verifier.check.inquiry import Inquiry, brief
from rulec.verifier.check.report import Fault

MAX_OVERLAPS = 10_000


def report_overlaps(inquiry: Inquiry, block: Block) -> bool:
    """Report each pair. Returns whether the conditions are disjoint throughout the entering box."""
    search, live = inquiry.search, block.live
    disjoint = True
    for first, second in block.pairs():
        both = search.intersect(live[first], live[second])
        if both is None:
            continue
        disjoint = False
        region = search.intersect(block.entering, both)
        box = search.find(region)
        if region is None or box is None:
            continue
        inquiry.overlaps += 1
        if inquiry.overlaps > MAX_OVERLAPS:
            inquiry.notes[:] = [f"only the first {MAX_OVERLAPS:,} overlapping pairs are reported"]
            break
        earlier, later = block.nodes[first], block.nodes[second]
        evidence = inquiry.evidence(region, box)
        finding = inquiry.add(
            "overlap",
            brief(f"two branches take {evidence['region']}", "two branches take the same inputs"),
            [
                inquiry.mark(later, _takes(inquiry, later, "also takes them")),
                inquiry.mark(earlier, _takes(inquiry, earlier, "takes these inputs")),
            ],
            help=(_advice(inquiry, block, first, second, both),),
            **evidence,
        )
        inquiry.faults.append(Fault(finding, region))
    return disjoint


def _takes(inquiry: Inquiry, node: int, label: str) -> str:
    leaf = inquiry.spec.nodes[node].leaf
    if leaf is None:
        return label
    return brief(f"{label}, giving {show_outcome(inquiry.spec, leaf)}", label)


def _advice(inquiry: Inquiry, block: Block, first: int, second: int, both: Region) -> str:
    one, other = block.live[first], block.live[second]
    lines = inquiry.line(block.nodes[first]), inquiry.line(block.nodes[second])
    if one == other:
        return f"the conditions are the same: delete line {lines[0]} or line {lines[1]}"
    for number, cells in both.box.items():
        axis = inquiry.axes[number]
        shared = cells not in (one.box.get(number), other.box.get(number))
        if shared and isinstance(axis, NumberAxis) and len(cells) == 2 and cells[1] <= axis.size:
            low, high, _, _ = axis.interval(*cells)
            if low is not None and low == high:
                point = f"{show_name(axis.name)} = {show_value(low)}"
                return f"both include {point}: leave it out of one, with `<` or `>`"
    return (
        f"narrow line {lines[0]} or line {lines[1]}, or use `if` and `elif` so that the first wins"
    )
