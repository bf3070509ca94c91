"""Pairs of `when` branches that take the same input."""

from __future__ import annotations

from rulec.geometry.axes import NumberAxis
from rulec.geometry.paths import Block
from rulec.spec.printer import show_name, show_outcome, show_value
from rulec.verifier.check.inquiry import Inquiry, brief
from rulec.verifier.check.report import Fault

MAX_OVERLAPS = 10_000


def report_overlaps(inquiry: Inquiry, block: Block) -> None:
    for first, second, region, box in block.overlaps():
        if not inquiry.attains(region):
            continue
        inquiry.overlaps += 1
        if inquiry.overlaps > MAX_OVERLAPS:
            inquiry.notes[:] = [f"only the first {MAX_OVERLAPS:,} overlapping pairs are reported"]
            break
        earlier, later = block.nodes[first], block.nodes[second]
        evidence = inquiry.evidence(region, box)
        finding = inquiry.add(
            "overlap",
            brief(f"two branches take {evidence.region}", "two branches take the same inputs"),
            [
                inquiry.mark(later, _takes(inquiry, later, "also takes them")),
                inquiry.mark(earlier, _takes(inquiry, earlier, "takes these inputs")),
            ],
            help=(_advice(inquiry, block, first, second),),
            evidence=evidence,
        )
        inquiry.faults.append(Fault(finding, region))


def _takes(inquiry: Inquiry, node: int, label: str) -> str:
    leaf = inquiry.spec.nodes[node].leaf
    if leaf is None:
        return label
    return brief(f"{label}, giving {show_outcome(inquiry.spec, leaf)}", label)


def _advice(inquiry: Inquiry, block: Block, first: int, second: int) -> str:
    one, other = block.live[first], block.live[second]
    lines = inquiry.line(block.nodes[first]), inquiry.line(block.nodes[second])
    if one == other:
        return f"the conditions are the same: delete line {lines[0]} or line {lines[1]}"
    both = inquiry.search.intersect(one, other)
    assert both is not None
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
