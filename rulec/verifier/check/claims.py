"""`example`, `require` and `monotone`: proved over all inputs, or refuted with one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from rulec.geometry.axes import make_axes
from rulec.geometry.lowering import Lowering, example_condition
from rulec.geometry.paths import Block, reach
from rulec.geometry.regions import Box, Region
from rulec.geometry.search import Search
from rulec.geometry.witnesses import as_datum
from rulec.spec.conditions import Compare, Constant, atoms
from rulec.spec.findings import Mark
from rulec.spec.model import (
    ROOT,
    Claim,
    Decision,
    Example,
    Independent,
    Leaf,
    Monotone,
    Require,
)
from rulec.spec.printer import show_name, show_outcome, show_value
from rulec.spec.types import Value
from rulec.support.prose import closest, counted
from rulec.verifier.check.inquiry import FindingKind, Inquiry, brief, span_of
from rulec.verifier.check.monotone import check_monotone


def check_claim(inquiry: Inquiry, claim: Claim) -> bool:
    """Whether the claim is proved; if not, the inquiry has a finding that says why."""
    assert not isinstance(claim, Independent)
    program, search = inquiry.program, inquiry.search
    if isinstance(claim, Monotone):
        scope = program.region(claim.where or Constant(True))
        number = program.index[claim.input]
        scope = search.intersect(scope, Region({number: program.axes[number].present}))
    elif isinstance(claim, Example):
        scope = program.region(example_condition(inquiry.spec, claim))
    else:
        scope = program.region(claim.condition)
    start = search.intersect(program.assumed, scope)
    if start is None or search.is_empty(start):
        cause = "the types" if search.is_empty(scope) else "`assume`"
        inquiry.add(
            "vacuous",
            "no input meets this claim, so it says nothing",
            [Mark(span_of(claim))],
            notes=(f"its condition contradicts itself or {cause}",),
        )
        return False
    if isinstance(claim, Monotone):
        return check_monotone(inquiry, claim, start) and _input_is_known(inquiry, claim)
    if isinstance(claim, Example):
        allowed = _example_test(inquiry.spec, claim)
        return _all_leaves(inquiry, claim, start, allowed) and _answered(inquiry, claim, start)
    allowed = _require_test(inquiry.spec, claim)
    return _all_leaves(inquiry, claim, start, allowed) and _labels_are_known(inquiry, claim)


def _input_is_known(inquiry: Inquiry, claim: Monotone) -> bool:
    """Any outcome is monotone in an input that no branch tests, such as a misspelt one."""
    conditions = (node.condition for node in inquiry.spec.nodes if node.condition)
    tested = dict.fromkeys(atom.name for condition in conditions for atom in atoms(condition))
    if claim.input in tested:
        return True
    meant = closest(claim.input, tested)
    inquiry.add(
        "vacuous",
        f"no branch tests {show_name(claim.input)}, so this claim says nothing",
        [Mark(span_of(claim))],
        help=(f"did you mean {show_name(meant)}?",) if meant else (),
    )
    return False


def _labels_are_known(inquiry: Inquiry, claim: Require) -> bool:
    """Without declarations a misspelt label is a new one, which every outcome differs from."""
    spec = inquiry.spec
    for atom in () if spec.outputs_declared else atoms(claim.outputs):
        if isinstance(atom, Compare) and isinstance(atom.value, str):
            output = [each.name for each in spec.outputs].index(atom.name)
            given = {leaf.values[output] for leaf in spec.leaves.values()}
            labels = sorted(each for each in given if isinstance(each, str))
            if atom.value not in given and (meant := closest(atom.value, labels)):
                inquiry.add(
                    "vacuous",
                    f"no leaf gives {show_value(atom.value)}, so this test says nothing",
                    [Mark(span_of(atom))],
                    help=(
                        f"did you mean {show_value(meant)}? If not, declare the output's labels",
                    ),
                )
                return False
    return True


def _example_test(spec: Decision, claim: Example) -> Callable[[Leaf], bool]:
    position = {each.name: at for at, each in enumerate(spec.outputs)}
    return lambda leaf: all(leaf.values[position[name]] == value for name, value in claim.outputs)


def _require_test(spec: Decision, claim: Require) -> Callable[[Leaf], bool]:
    """Outputs get axes too, so that a condition means on them just what it means on inputs."""
    outputs = [
        replace(each, type=replace(each.type, missing=True, bounds=None)) for each in spec.outputs
    ]
    axes = make_axes(outputs, [claim.outputs])
    required, search = Lowering(axes).region(claim.outputs), Search(axes)

    @cache
    def allowed(values: tuple[Value | None, ...]) -> bool:
        cells = [axis.cell_of(value) for axis, value in zip(axes, values, strict=True)]
        point: Box = {at: (cell, cell + 1) for at, cell in enumerate(cells) if cell is not None}
        return search.restrict(required, point) is not None

    return lambda leaf: allowed(leaf.values)


def _all_leaves(
    inquiry: Inquiry, claim: Example | Require, start: Region, allowed: Callable[[Leaf], bool]
) -> bool:
    spec, search = inquiry.spec, inquiry.search
    wrong = [
        (node, region)
        for node, region in reach(inquiry.program, search, start)
        if node in spec.leaves and not allowed(spec.leaves[node])
    ]
    if not wrong:
        return True
    node, region = wrong[0]
    box = search.find(region)
    assert box is not None
    outcome = show_outcome(spec, spec.leaves[node])
    evidence = inquiry.evidence(region, box)
    kind: FindingKind
    if isinstance(claim, Example):
        kind, message = "example", f"this example gets {outcome}"
        given = {name: as_datum(value) for name, value in claim.inputs}
        evidence = evidence._replace(witness=evidence.witness | given)
        advice = "correct the branch or the example"
        if len(evidence.witness) > len(claim.inputs):
            advice += "; an example speaks for every value of the inputs that it leaves out"
    else:
        kind, advice = "require", "correct the branch, or narrow the claim"
        broken = brief(inquiry.show(claim.outputs), "this claim")
        message = f"an input gets {outcome}, against {broken}"
    others = counted(len(wrong) - 1, "other leaf breaks", "other leaves break")
    inquiry.add(
        kind,
        message,
        [Mark(span_of(claim)), Mark(span_of(spec.leaves[node]), "but this leaf takes it")],
        notes=(f"{others} it too",) if wrong[1:] else (),
        help=(advice,),
        involved=tuple(inquiry.line(each) for each, _ in wrong),
        evidence=evidence,
    )
    return False


def _answered(inquiry: Inquiry, claim: Example, start: Region) -> bool:
    """An example is also false if one of its inputs falls in a gap."""
    program, search = inquiry.program, inquiry.search
    if not inquiry.faults:
        return True
    for parent, entering in [(ROOT, start), *reach(program, search, start)]:
        if parent in inquiry.spec.blocks:
            block = Block(program, search, parent, entering)
            if (box := block.gap()) is not None and (gap := block.leftover):
                marks = [
                    Mark(span_of(claim)),
                    inquiry.mark(block.nodes[0], "in a gap of this block"),
                ]
                inquiry.add(
                    "example",
                    "this example gets no answer",
                    marks,
                    evidence=inquiry.evidence(gap, box),
                )
                return False
    return True
