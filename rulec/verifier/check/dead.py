"""Why a branch takes nothing: it is `empty` in itself, or `unreachable` behind earlier ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from rulec.geometry.describing import describe_box
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Region, outside, tested_axes
from rulec.geometry.search import Search
from rulec.geometry.tangles import MOST_SPARED, small_cover
from rulec.spec.conditions import Condition, Constant, IsMissing, atoms, conjuncts
from rulec.spec.findings import Edit, Fix, Mark
from rulec.spec.model import ROOT, Keyword
from rulec.spec.printer import show_name, show_type
from rulec.spec.types import Kind, Span
from rulec.support.prose import listed
from rulec.verifier.check.inquiry import MARKS_SHOWN, Inquiry, brief, span_of

# How many candidates are tried when looking for a small set of culprits.
_MOST_TRIED = 40
_STEPS_A_COVER = 2_000_000


def report_dead(inquiry: Inquiry, block: Block, position: int) -> None:
    search, node = inquiry.search, block.nodes[position]
    condition = EVERYWHERE if node == block.otherwise else block.live.get(position)
    region = search.intersect(block.entering, condition)
    if region is None or search.is_empty(region):
        cause, marks, notes = _contradiction(inquiry, block, node)
        inquiry.add(
            "empty",
            f"this branch never applies: {cause}",
            marks,
            notes=notes,
            help=(
                *_declare_missing(inquiry, node),
                f"correct the condition, or delete {lines_of(inquiry, node)}",
            ),
            fixes=deletion(inquiry, block, position),
        )
    elif block.is_tangled:
        report = partial(_report_unreachable, block, position, region)
        inquiry.add_later("unreachable", inquiry.span(node).line, report)
    else:
        _report_unreachable(block, position, region, inquiry)


def _report_unreachable(block: Block, position: int, region: Region, inquiry: Inquiry) -> None:
    node, box = block.nodes[position], inquiry.search.find(region)
    assert box is not None
    takers = _takers(inquiry, block, position, region)
    lines = [inquiry.line(each) for each in takers]
    alone = len(takers) == 1
    label = "already takes every such input" if alone else "takes some of its inputs"
    advice = f"delete {lines_of(inquiry, node)}"
    if node != block.otherwise:
        written = inquiry.show(_condition(inquiry, node))
        advice = brief(f"test {written} first, or {advice}", f"move it up, or {advice}")
    inquiry.add(
        "unreachable",
        "nothing is left for this `else`"
        if node == block.otherwise
        else "this branch never applies",
        [inquiry.mark(node), *(inquiry.mark(each, label) for each in takers[:MARKS_SHOWN])],
        notes=() if alone else (f"lines {listed(lines)} together take all that it could",),
        help=(advice,),
        fixes=deletion(inquiry, block, position),
        involved=tuple(lines),
        evidence=inquiry.evidence(region, box),
    )


def report_impossible_assumptions(inquiry: Inquiry) -> None:
    assumptions = inquiry.spec.assumptions
    regions = [inquiry.program.region(each.condition) for each in assumptions]
    alone = [at for at, region in enumerate(regions) if inquiry.search.is_empty(region)]
    guilty = alone[:1] or range(len(assumptions))[::-1]
    inquiry.add(
        "empty",
        "no input meets " + ("this assumption" if alone else "these assumptions together"),
        [Mark(span_of(assumptions[at].condition)) for at in guilty],
        help=("correct it: as it stands, scoring refuses every row",),
    )


def _condition(inquiry: Inquiry, node: int) -> Condition:
    return inquiry.spec.nodes[node].condition or Constant(True)


def _declare_missing(inquiry: Inquiry, node: int) -> Iterator[str]:
    for atom in atoms(_condition(inquiry, node)):
        type = inquiry.axes[inquiry.program.index[atom.name]].type
        if isinstance(atom, IsMissing) and not (atom.negated or type.missing):
            if any(each.name == atom.name for each in inquiry.whole.inputs):
                declared = inquiry.declaration(atom.name, replace(type, missing=True))
                yield f"if {show_name(atom.name)} can be blank, declare `{declared}`"
            return


def _takers(inquiry: Inquiry, block: Block, position: int, region: Region) -> list[int]:
    """Earlier branches that cover a region: one if one does, else a set with none to spare."""
    search, live = inquiry.search, block.live

    def covers(positions: list[int]) -> bool:
        return search.is_empty(search.intersect(region, outside(live[at] for at in positions)))

    if block.is_tangled:
        return _small_cover(inquiry, block, position, region)
    takers = [
        at
        for at in block.earlier(position, region.box)
        if not search.is_empty(search.intersect(region, live[at]))
    ]
    if 1 < len(takers) <= MOST_SPARED:
        takers = next(([at] for at in takers if covers([at])), takers)
        for spare in takers[::-1]:
            if covers(others := [at for at in takers if at != spare]):
                takers = others
    return [block.nodes[at] for at in takers]


def _small_cover(inquiry: Inquiry, block: Block, position: int, region: Region) -> list[int]:
    """`_takers` among hundreds. The broadest rules are tried first, as few of those will do."""
    live, search = block.live, Search(inquiry.axes, _STEPS_A_COVER)
    near = [at for at in block.hulls.broadest(region.box, position) if at in live]
    if inquiry.search.is_empty(Region(region.box, (*region.holes, live[near[0]]))):
        return [block.nodes[near[0]]]
    cover = small_cover(region, [live[at] for at in near], search)
    return sorted(block.nodes[near[at]] for at in cover)


def _contradiction(
    inquiry: Inquiry, block: Block, node: int
) -> tuple[str, list[Mark], tuple[str, ...]]:
    """The cause of an empty branch, the places to mark, and notes."""
    search, program = inquiry.search, inquiry.program
    own = program.conditions[node]
    if own is None or search.is_empty(own):
        return _self_contradiction(inquiry, node)
    axes = tested_axes(own)
    if search.is_empty(search.intersect(own, program.assumed)):
        marks = [
            Mark(span_of(each.condition), "rules it out")
            for each in inquiry.spec.assumptions
            if any(program.index[atom.name] in axes for atom in atoms(each.condition))
        ]
        return "it contradicts `assume`", [inquiry.mark(node), *marks[:MARKS_SHOWN]], ()
    marks = [inquiry.mark(node)]
    parent = block.parent
    while parent != ROOT and len(marks) == 1:
        if search.intersect(own, program.conditions[parent]) is None:
            marks.append(inquiry.mark(parent, "but only these inputs get here"))
        parent = inquiry.spec.nodes[parent].parent
    if len(marks) == 1:
        marks.append(inquiry.mark(block.parent, "no such input gets in here"))
    known = {axis: cells for axis, cells in block.entering.box.items() if axis in axes}
    notes = (f"here, {inquiry.show(describe_box(known, inquiry.axes))}",) if known else ()
    return "it contradicts the branches around it", marks, notes


def _self_contradiction(inquiry: Inquiry, node: int) -> tuple[str, list[Mark], tuple[str, ...]]:
    search, program = inquiry.search, inquiry.program
    parts = [(part, program.region(part)) for part in conjuncts(_condition(inquiry, node))]
    guilty = next(([part] for part, region in parts if region is None), None) or next(
        (
            [first, second]
            for (first, one), (second, other) in islice(combinations(parts, 2), _MOST_TRIED**2)
            if search.intersect(one, other) is None
        ),
        [_condition(inquiry, node)],
    )
    names = {atom.name for part in guilty for atom in atoms(part)}
    inputs = [inquiry.spec.inputs[program.index[name]] for name in sorted(names)]
    notes = tuple(
        f"{show_name(each.name)} is {show_type(each.type)}"
        for each in inputs[:MARKS_SHOWN]
        if len(guilty) == 1 or each.type.bounds or each.type.kind is not Kind.REAL
    )
    if len(guilty) == 2:
        labels = "cannot hold", "together with this"
        return (
            "its condition contradicts itself",
            list(map(Mark, map(span_of, guilty), labels)),
            notes,
        )
    return "no input meets its condition", [Mark(span_of(guilty[0]), "always false")], notes


def lines_of(inquiry: Inquiry, node: int) -> str:
    first, last = inquiry.line(node), inquiry.last_line(node)
    return f"line {first}" if first == last else f"lines {first} to {last}"


def deletion(inquiry: Inquiry, block: Block, position: int) -> tuple[Fix, ...]:
    """Deleting the branch, unless that would leave its block with no condition."""
    node = block.nodes[position]
    if block.branches == [node]:
        return ()
    edits = [Edit(Span(inquiry.line(node), 1, inquiry.last_line(node) + 1, 1), "")]
    if inquiry.spec.nodes[node].keyword is Keyword.IF:
        line, column, _, _ = span_of(inquiry.spec.nodes[block.nodes[1]])
        edits.append(Edit(Span(line, column, line, column + len(Keyword.ELIF)), Keyword.IF.value))
    return (Fix("Delete this branch", tuple(edits)),)
