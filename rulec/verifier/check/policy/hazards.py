"""A step that has no value, or leaves its type. The scorer says what is wrong with the witness."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from rulec.geometry.steps.exact import LARGEST, Fault, is_in, show_exact
from rulec.geometry.steps.plan import Stage
from rulec.spec.findings import Mark
from rulec.spec.printer import show_name, show_type
from rulec.spec.types import Type
from rulec.verifier.check.inquiry import Evidence, brief, span_of
from rulec.verifier.check.policy.inquiry import PolicyInquiry, confirm
from rulec.verifier.check.policy.limits import limit_of
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.witnesses import step_values


def report_hazard(inquiry: PolicyInquiry, stage: Stage, point: Point) -> None:
    row, scored = inquiry.scored(point)
    fault, step = scored.fault, stage.step
    confirm(fault and inquiry.plan.stage_of[fault.name] is stage)
    assert fault is not None
    evidence, name = Evidence("", row, steps=step_values(scored)), show_name(fault.name)
    variable = inquiry.policy.variables[fault.name]
    node = stage.trees[fault.tree].spec.nodes[fault.nodes[0]] if fault.nodes else None
    if fault.cause == "range":
        marks = [Mark(span_of(variable), f"is {show_type(variable.type)}")]
        if node and node.leaf and step.trees:
            marks.append(Mark(span_of(node.leaf), f"gives {show_exact(fault.value)}"))
        outside = f"{name} can {'hold' if step.is_list else 'be'} {show_exact(fault.value)}"
        inquiry.add(
            "range",
            brief(f"{outside}, which is outside its type", f"{name} can leave its type"),
            marks,
            evidence=evidence,
            notes=_extent(inquiry, stage, fault, variable.type),
            help=(_range_advice(inquiry, fault, variable.type),),
        )
    elif fault.cause == "undefined":
        assert node is not None
        tried = stage.undefined[fault.tree].get(fault.nodes[0])
        place = node.condition if scored.holds(tried) else node.leaf
        inquiry.add(
            "undefined",
            f"{name} has no value for some inputs: its formula {fault.why}",
            [Mark(span_of(place))],
            evidence=evidence,
            help=("give these inputs a branch before it, or rule them out by a type or `assume`",),
        )
    else:
        inquiry.add(
            "gap",
            f"no term of {name} applies to some inputs",
            [Mark(span_of(variable), f"is the {stage.combine} nothing")],
            evidence=evidence,
            help=("add a term that always applies: -> ...",),
        )


def _is_out_of_bounds(fault: Fault, type: Type) -> bool:
    return isinstance(fault.value, Fraction) and is_in(fault.value, replace(type, bounds=None))


def _extent(inquiry: PolicyInquiry, stage: Stage, fault: Fault, type: Type) -> tuple[str, ...]:
    if stage.step.is_list or not _is_out_of_bounds(fault, type):
        return ()
    wire = inquiry.wiring.wires[fault.name]
    where = inquiry.circuit.all([inquiry.answered, inquiry.circuit.negation(wire.missing)])
    ends = (limit_of(inquiry, wire.value, type, where, way) for way in (-1, 1))
    words = " and ".join(end.words for end in ends if end.words)
    return (f"{show_name(fault.name)} is {words}",) if words else ()


def _range_advice(inquiry: PolicyInquiry, fault: Fault, type: Type) -> str:
    if fault.value is None:
        allowing = inquiry.declaration(fault.name, replace(type, missing=True))
        return f"give a missing value a branch of its own, or declare `{allowing}`"
    if _is_out_of_bounds(fault, type):
        return "widen the type, or hold the value within it by `min` and `max`"
    if isinstance(fault.value, Fraction) and abs(fault.value) >= LARGEST:
        return "no type holds a number beyond 1.8e308, so narrow the inputs"
    if isinstance(fault.value, Fraction):
        rounding = inquiry.declaration(fault.name, replace(type, rounding="nearest"))
        return f"say how it is rounded, as in `{rounding}`"
    return "widen the type, or give this value a branch of its own"
