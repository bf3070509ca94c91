"""Finds a scorecard among steps: flat blocks of points on the inputs, and then their sum."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from rulec.formats.pmml.write.predicates import Lines, Predicates, text_of
from rulec.formats.shared.xml_documents import element, nested
from rulec.geometry.lowering import Program
from rulec.geometry.steps.plan import Plan, Stage
from rulec.spec.computed import Computed
from rulec.spec.formulas import Chain, Name, Number, Operation
from rulec.spec.model import ROOT, Keyword
from rulec.spec.steps import Combine


class Characteristic(NamedTuple):
    name: str
    tests: list[Lines]
    points: list[Decimal]
    is_guard: bool = False  # it gives no points, and is never a reason


class Card(NamedTuple):
    total: Stage
    base: Decimal
    characteristics: list[Characteristic]


def card_of(plan: Plan) -> Card | None:
    """None unless the sum is an output, and nothing else uses the steps above it."""
    for place, stage in enumerate(plan.stages):
        step = stage.step
        if stage.combine is Combine.SUM or isinstance(step.definition, Chain):
            above = {each.step.name: each for each in plan.stages[:place]}
            later = [each.step for each in plan.stages[place + 1 :]]
            is_plain = (
                step.is_output
                and not any(x.step.is_output or x.combine for x in above.values())
                and not any(x.step.variables[0].type.rounding for x in (*above.values(), stage))
                and not any(name in above for each in later for name in each.uses)
                # Later steps become expressions, which suit only small ones.
                and all(len(nodes) <= 40 for each in later for nodes in each.trees)
            )
            return _card(plan, stage, above) if is_plain else None
    return None


def _card(plan: Plan, total: Stage, above: dict[str, Stage]) -> Card | None:
    base = Decimal(0)
    parts: list[Characteristic] = []
    for term in _terms(total):
        if isinstance(term, Decimal):
            base += term
            continue
        if isinstance(term, Program):
            name = " and ".join(plan.axes[each].name for each in term.tested)
            part = _characteristic(plan, name, term, is_term=True)
        elif isinstance(term, str) and term in above:
            part = _characteristic(plan, term, above[term].trees[0], is_term=False)
        else:
            return None
        if part is None:
            return None
        while part.name in (each.name for each in parts):
            part = part._replace(name=part.name + "_")
        parts.append(part)
    return Card(total, base, parts) if parts else None


def _terms(total: Stage) -> list[Decimal | str | Program | None]:
    """Each is a constant, a step's name or a tree; None is anything else."""
    found: list[object] = []
    if isinstance(chain := total.step.definition, Chain):
        for sign, part in ((Operation.ADD, chain.first), *chain.rest):
            is_less = sign is Operation.SUBTRACT and isinstance(part, Number)
            found.append(
                -part.value
                if is_less and isinstance(part, Number)
                else part
                if sign is Operation.ADD
                else None
            )
    else:
        for tree in total.trees:
            top = tree.spec.nodes[0]
            value = top.leaf.values[0] if top.leaf and top.keyword is Keyword.ALWAYS else tree
            found.append(value.computation if isinstance(value, Computed) else value)
    plain = (
        x.value if isinstance(x, Number) else x.name if isinstance(x, Name) else x for x in found
    )
    return [each if isinstance(each, Decimal | str | Program) else None for each in plain]


def _characteristic(plan: Plan, name: str, tree: Program, is_term: bool) -> Characteristic | None:
    nodes, tests = tree.spec.nodes, Predicates(plan.axes)
    values = [each.leaf.values[0] for each in nodes if each.leaf and each.parent == ROOT]
    points = [each for each in values if isinstance(each, Decimal)]
    if len(points) < len(nodes) or any(each >= len(plan.policy.inputs) for each in tree.tested):
        return None
    found = Characteristic(name, list(map(tests.region, tree.conditions)), points)
    if is_term and nodes[-1].keyword is not Keyword.ELSE:
        found.tests.append(tests.truth(True))
        found.points.append(Decimal(0))
    return found


def scorecard(
    parts: Sequence[Characteristic], base: Decimal, has_reasons: bool, head: Lines
) -> Lines:
    """A characteristic's baseline is its best points, so the reasons rank by points lost."""
    lines = []
    for name, tests, points, is_guard in parts:
        attributes = [
            nested("Attribute", x, partialScore=text_of(y))
            for x, y in zip(tests, points, strict=True)
        ]
        lines += nested(
            "Characteristic",
            [line for each in attributes for line in each],
            name=name,
            reasonCode=name,
            baselineScore="-1" if is_guard else text_of(max(points)),
        )
    return nested(
        "Scorecard",
        [*head, *nested("Characteristics", lines)],
        functionName="regression",
        initialScore=text_of(base),
        useReasonCodes="true" if has_reasons else "false",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="max",
    )


def reasons(names: Sequence[str]) -> Lines:
    return [
        element(
            "OutputField",
            name=name,
            optype="categorical",
            dataType="string",
            feature="reasonCode",
            rank=str(rank),
        )
        for rank, name in enumerate(names, 1)
    ]
