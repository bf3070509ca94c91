"""Inputs that enter a block and meet no branch, as a few regions that can be pasted in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import islice

from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import count, runs
from rulec.geometry.describing import describe_box, describe_region
from rulec.geometry.merging import merge_boxes
from rulec.geometry.paths import Block
from rulec.geometry.regions import Box, Region, outside
from rulec.geometry.search import Search
from rulec.spec.conditions import Condition
from rulec.spec.findings import Edit, Fix
from rulec.spec.model import Leaf
from rulec.spec.printer import show_name, show_outcome
from rulec.spec.types import Kind, Span, Type
from rulec.support.errors import UndecidedError
from rulec.support.prose import counted
from rulec.verifier.check.inquiry import Inquiry, brief, span_of
from rulec.verifier.check.report import Fault

MOST_PLACES = 9  # of the ends of a thin hole
_LABELS_SHOWN = 12
_FEW_BOXES, _STEPS_TO_LIST = 48, 30_000


def report_gaps(inquiry: Inquiry, block: Block) -> None:
    if (witness := block.gap()) is None:
        return
    search, entering = inquiry.search, block.entering
    conditions = tuple(block.live.values())
    size = sum(map(_size, conditions))
    most, lister = 1_000 + 2 * size, search
    if block.is_tangled:  # its gap is a few boxes that are soon found, or else very many
        most, lister = _FEW_BOXES, Search(inquiry.axes, _STEPS_TO_LIST)
    # The holes in what enters are set aside at first, or they would cut each gap to pieces.
    pieces = lister.boxes(Region(entering.box, conditions), block.is_disjoint())
    try:
        boxes = list(islice(pieces, most + 1))
    except UndecidedError:
        _report_whole(inquiry, block, witness)
        search.spend(0)  # raises again, unless it was only the listing that gave up
        return
    if len(boxes) > most or len(boxes := merge_boxes(boxes, search.full)) > max(12, size):
        _report_whole(inquiry, block, witness)
        return
    for box in (band for each in boxes for band in _bands(inquiry, entering.box, each)):
        region = search.intersect(Region(box, entering.holes))
        if region is not None and (witness := search.find(region)) is not None:
            own = describe_box(box, inquiry.axes, within=entering.box)
            _report(inquiry, block, region, own, witness)


def _size(region: Region) -> int:
    return len(region.box) + sum(map(_size, region.holes))


def _report_whole(inquiry: Inquiry, block: Block, witness: Box) -> None:
    """Where boxes would be too many, "none of the conditions" is the shortest exact region."""
    uncovered = outside(block.live.values())
    region = Search(inquiry.axes).intersect(block.entering, uncovered)
    assert region is not None
    _report(inquiry, block, region, describe_region(uncovered, inquiry.axes), witness)


def _own_axes(entering: Box, box: Box) -> list[int]:
    return [axis for axis, cells in box.items() if cells != entering.get(axis)]


def _bands(inquiry: Inquiry, entering: Box, box: Box) -> list[Box]:
    """Holes between the bands of one input are separate slips, so each is its own finding."""
    own = _own_axes(entering, box)
    if len(own) == 1 and isinstance(inquiry.axes[own[0]], NumberAxis):
        return [box | {own[0]: run} for run in runs(box[own[0]])]
    return [box]


def _report(inquiry: Inquiry, block: Block, region: Region, own: Condition, witness: Box) -> None:
    if not inquiry.attains(region):
        return
    evidence = inquiry.evidence(region, witness)
    condition = inquiry.show(own)
    head = f"{'elif' if block.ordered else 'when'} {condition} ->"
    start = block.nodes[0]
    beside = dict(_neighbours(inquiry, block, region.box))
    marks = [
        inquiry.mark(start, beside.pop(start, "in this block")),
        *map(inquiry.mark, beside, beside.values()),
    ]
    advice = f"add a branch for it: {head} ..." if len(head) < 200 else "add an `else` branch"
    finding = inquiry.add(
        "gap",
        "no branch takes " + brief(evidence.region, f"{condition} here", "some inputs"),
        marks,
        help=(advice, *_coarser_type(inquiry, block, region.box)),
        fixes=(_added_branch(inquiry, block, head),),
        involved=() if block.is_large else tuple(map(inquiry.line, block.nodes)),
        evidence=evidence,
    )
    inquiry.faults.append(Fault(finding, region))


def _neighbours(inquiry: Inquiry, block: Block, box: Box) -> Iterator[tuple[int, str]]:
    """The branches on either side of a gap, across its narrowest input."""
    own = _own_axes(block.entering.box, box)
    numbers = [axis for axis in own if isinstance(inquiry.axes[axis], NumberAxis)]
    if not numbers:
        return
    number = min(numbers, key=lambda axis: count(box[axis]))
    axis, cells = inquiry.axes[number], box[number]
    for cell, label in (cells[0] - 1, "ends below the gap"), (cells[1], "starts above the gap"):
        if cell >= 0 and max(cell, cells[0]) < axis.size:
            beside = block.search.intersect(
                Region(box | {number: (cell, cell + 1)}), block.entering
            )
            for position in block.earlier(len(block.nodes), beside.box) if beside else ():
                if block.search.intersect(block.live[position], beside):
                    yield block.nodes[position], label
                    break


def thin_hole_places(axis: Axis, start: int, stop: int) -> int | None:
    """If the values on either side are neighbours at their own precision, its decimal places.

    So the hole between 106 and 107 has 0, the one between 24.9 and 25 has 1.
    """
    if not (isinstance(axis, NumberAxis) and start > 0 and stop < axis.size):
        return None
    _, below, _, closed_below = axis.interval(start - 1, start)
    above, _, closed_above, _ = axis.interval(stop, stop + 1)
    if not (closed_below and closed_above and isinstance(below, Decimal)):
        return None
    assert isinstance(above, Decimal)
    width = Fraction(above) - Fraction(below)
    places = len(str(width.denominator)) - 1
    on_grid = width == Fraction(1, 10**places) and (Fraction(below) / width).denominator == 1
    return places if on_grid and places <= MOST_PLACES else None


def coarser_type_advice(inquiry: Inquiry, axis: Axis, places: int) -> tuple[str, ...]:
    if places == 0:
        known, type = "is a whole number", replace(axis.type, kind=Kind.INTEGER, places=0)
    else:
        known = f"is read to {counted(places, 'decimal place')}"
        rounding = axis.type.rounding or "nearest"
        type = replace(axis.type, kind=Kind.DECIMAL, places=places, rounding=rounding)
    return _declaration_advice(inquiry, axis, known, type)


def _declaration_advice(inquiry: Inquiry, axis: Axis, known: str, type: Type) -> tuple[str, ...]:
    declared = inquiry.declaration(axis.name, type)
    return (f"if {show_name(axis.name)} {known}, `{declared}` would close it",) if declared else ()


def _coarser_type(inquiry: Inquiry, block: Block, box: Box) -> Iterator[str]:
    for number in _own_axes(block.entering.box, box):
        axis = inquiry.axes[number]
        if (
            isinstance(axis, LabelAxis)
            and box[number] == (axis.other, axis.size)
            and 0 < len(axis.labels) <= _LABELS_SHOWN
        ):
            type = replace(axis.type, kind=Kind.LABELS, labels=tuple(map(str, axis.labels)))
            yield from _declaration_advice(inquiry, axis, "has no other label", type)
            return
        places = [thin_hole_places(axis, *run) for run in runs(box[number])]
        if None not in places:
            yield from coarser_type_advice(inquiry, axis, max(each or 0 for each in places))
            return


def _added_branch(inquiry: Inquiry, block: Block, head: str) -> Fix:
    first = span_of(inquiry.spec.nodes[block.nodes[0]])
    indent = inquiry.text_lines[first.line - 1][: first.column - 1]
    line = inquiry.last_line(block.nodes[-1])
    end = len(inquiry.text_lines[line - 1]) + 1
    outcome = show_outcome(inquiry.spec, Leaf((None,) * len(inquiry.spec.outputs)))
    edit = Edit(Span(line, end, line, end), f"\n{indent}{head} {outcome}")
    return Fix(brief(f"Add the branch `{head} ...`", "Add the missing branch"), (edit,))
