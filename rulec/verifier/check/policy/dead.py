"""Why no input gets to a branch that looks alive: the steps never come to what it asks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, meet, members, minus, runs
from rulec.geometry.describing import describe_cells
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Region, covering_boxes, outside
from rulec.spec.computed import Computed
from rulec.spec.conditions import Compare
from rulec.spec.findings import Mark
from rulec.spec.printer import show_name, show_value
from rulec.spec.types import Kind, Value
from rulec.support.prose import listed
from rulec.verifier.check.dead import deletion, lines_of
from rulec.verifier.check.inquiry import MARKS_SHOWN, brief, span_of
from rulec.verifier.check.policy.inquiry import PolicyInquiry
from rulec.verifier.check.policy.limits import limit_of
from rulec.verifier.steps.methods.method import allowance
from rulec.verifier.steps.terms.terms import Term

_MOST_TRIED, _MOST_EXPLAINED = 8, 50
_STEPS = 3_000_000  # for the wording of what is already proved


class _Reason(NamedTuple):
    words: str
    marks: tuple[Mark, ...] = ()
    short_of: Value | None = None  # the least value that is asked for, if all fall below it


def report_no_assumed_input(inquiry: PolicyInquiry) -> None:
    inquiry.add(
        "empty",
        "no input meets "
        + ("these assumptions together" if inquiry.policy.assumptions[1:] else "this assumption"),
        [Mark(span_of(each.condition)) for each in inquiry.policy.assumptions[::-1]],
        help=("correct it: as it stands, scoring refuses every row",),
    )


def report_unattained(inquiry: PolicyInquiry, block: Block, position: int) -> bool:
    """Whether the branch was reported. It is not, if the conditions alone show why it is dead."""
    search, node = inquiry.search, block.nodes[position]
    own = EVERYWHERE if node == block.otherwise else block.live.get(position)
    region = search.intersect(block.entering, own)
    if own is None or region is None or (box := search.find(region)) is None:
        return False
    fixes, delete = deletion(inquiry, block, position), f"delete {lines_of(inquiry, node)}"
    if not inquiry.is_live(region):
        reasons = _reasons(inquiry, region, own)
        cause = " and ".join(each.words for each in reasons) or "no input meets its condition here"
        if len(reasons) == 1 and _is_written(inquiry, node, reasons[0].short_of):
            cause += f", and never reaches {show_value(reasons[0].short_of)}"
        message = brief(f"this branch never applies: {cause}", "this branch never applies")
        inquiry.add(
            "empty",
            message,
            [inquiry.mark(node), *(mark for each in reasons for mark in each.marks)],
            notes=() if message.endswith(cause) else (cause,),
            help=(f"correct the condition or the steps that it tests, or {delete}",),
            fixes=fixes,
        )
        return True
    earlier = block.earlier(position, region.box)
    left = search.intersect(region, outside(block.live[each] for each in earlier))
    if left is None or search.find(left) is None:
        return False
    takers = [at for at in earlier if inquiry.is_live(search.intersect(region, block.live[at]))]
    label = "takes some of its inputs" if takers[1:] else "already takes every such input"
    reasons = _reasons(inquiry, left, left)
    inquiry.add(
        "unreachable",
        "nothing is left for this `else`"
        if node == block.otherwise
        else "this branch never applies",
        [
            inquiry.mark(node),
            *(inquiry.mark(block.nodes[at], label) for at in takers[:MARKS_SHOWN]),
        ],
        evidence=inquiry.evidence(region, box),
        notes=tuple(each.words for each in reasons)
        or (brief(f"no input has {inquiry.words(left)}", "no input is left for it"),),
        help=(f"correct the steps that it tests, or {delete}",),
        fixes=fixes,
        involved=tuple(inquiry.line(block.nodes[at]) for at in takers),
    )
    return True


def _is_written(inquiry: PolicyInquiry, node: int, value: Value | None) -> bool:
    condition = inquiry.spec.nodes[node].condition
    return isinstance(condition, Compare) and condition.value == value


def _reasons(inquiry: PolicyInquiry, region: Region, own: Region) -> list[_Reason]:
    """One for each side of an `or`; none if some side has no simple reason."""
    if len(inquiry.findings) > _MOST_EXPLAINED:
        return []
    with allowance(inquiry.search, _STEPS):
        boxes = covering_boxes(region)
        if len(boxes) <= MARKS_SHOWN:
            sides = [Region(box, region.holes if len(boxes) == 1 else ()) for box in boxes]
            found = [next(_why_empty(inquiry, side, own), None) for side in sides]
            if None not in found:
                return list(dict.fromkeys(filter(None, found)))
    return []


def _why_empty(inquiry: PolicyInquiry, region: Region, own: Region) -> Iterator[_Reason]:
    """Blame one test: by itself if that will do, else beside as few others as will."""
    box, wiring = region.box, inquiry.wiring
    if inquiry.is_live(region):
        return
    axes = sorted(box, key=lambda axis: (axis not in own.box, -axis))[:_MOST_TRIED]
    for axis in axes:
        if not inquiry.is_live(Region({axis: box[axis]})):
            yield _never(inquiry, axis, box[axis], inquiry.given)
    for axis in axes:
        test = Region({axis: box[axis]})
        rest = {each: cells for each, cells in box.items() if each != axis}
        holes = () if not inquiry.is_live(Region(box)) else region.holes
        for spare in list(rest)[:_MOST_TRIED]:
            fewer = {each: cells for each, cells in rest.items() if each != spare}
            if not inquiry.is_live(Region(fewer | test.box, holes)):
                rest = fewer
        if inquiry.is_live(context := Region(rest, holes)):
            where = inquiry.circuit.all([inquiry.given, wiring.region(context)])
            words = _never(inquiry, axis, box[axis], where).words
            yield _Reason(f"where {inquiry.words(context)}, {words}")


def _never(inquiry: PolicyInquiry, number: int, cells: Cells, where: Term) -> _Reason:
    """How it is that no row that meets `where` has these cells of an axis."""
    axis, wire, circuit = inquiry.axes[number], inquiry.wiring.axis(number), inquiry.circuit
    name = axis.name if isinstance(axis.name, Computed) else show_name(axis.name)
    present = meet(cells, axis.present)
    where = circuit.all([where, circuit.negation(wire.missing)])
    if not present:
        return _Reason(f"{name} is never missing")
    if not inquiry.prover.is_attained(where):
        return _Reason(f"{name} is always missing")
    if isinstance(axis, LabelAxis):
        if axis.other is not None and contains(present, axis.other):
            return _Reason(f"no input has {inquiry.show(describe_cells(axis, cells))}")
        labels = [axis.labels[cell] for cell in members(present)]
        if isinstance(axis.name, Computed) and axis.type.kind is Kind.BOOLEAN:
            return _Reason(f"`{name}` {'never' if labels[0] else 'always'} holds")
        words = f"{name} is never {listed([*map(show_value, labels)], last='or')}"
        return _Reason(words, tuple(islice(_sources(inquiry, axis.name, labels), MARKS_SHOWN)))
    assert isinstance(axis, NumberAxis)
    return _never_among(inquiry, name, axis, wire.value, present, where)


def _never_among(
    inquiry: PolicyInquiry, name: str, axis: NumberAxis, value: Term, asked: Cells, where: Term
) -> _Reason:
    """Say how far the number does go, in each stretch of its axis that is not asked for."""
    number, circuit = inquiry.plan.index[axis.name], inquiry.circuit
    stretches = {
        run: circuit.all([where, inquiry.wiring.test(number, run)])
        for run in runs(minus(axis.present, asked))
    }
    found = [each for each in stretches.items() if inquiry.prover.is_attained(each[1])]
    limits = [
        limit_of(inquiry, value, axis.type, inside, way)
        for (start, stop), inside in found[:2]
        for way in [-1] * (start > 0) + [1] * (stop < axis.size)
    ]
    if len(found) == 1 and all(each.words for each in limits):
        low, _, is_closed, _ = axis.interval(asked[0], asked[1])
        words = f"{name} is {' and '.join(each.words for each in limits)}"
        return _Reason(words, short_of=low if is_closed and found[0][0][0] == 0 else None)
    words = f"no input has {inquiry.show(describe_cells(axis, asked))}"
    if len(found) == len(limits) == 2 and not any(each.is_open for each in limits):
        words += f"; {name} is {limits[0].words} or {limits[1].words}"
    return _Reason(words)


def _sources(inquiry: PolicyInquiry, name: str, labels: Sequence[object]) -> Iterator[Mark]:
    """The outcomes that would give a step one of these labels."""
    if (stage := inquiry.plan.stage_of.get(name)) and stage.step.trees:
        position = [each.name for each in stage.step.variables].index(name)
        for tree in stage.trees:
            for leaf in tree.spec.leaves.values():
                if leaf.values[position] in labels and not stage.combine:
                    yield Mark(span_of(leaf), "no input gets here")
