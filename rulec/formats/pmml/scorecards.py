"""PMML's Scorecard: a block for each characteristic, their sum, and the ranked reasons."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rulec.formats.pmml.blocks import (
    ONE,
    ZERO,
    Block,
    always,
    chain,
    first_of,
    versus,
    with_leaves,
)
from rulec.formats.pmml.expressions import expression_in
from rulec.formats.pmml.predicates import predicate_of
from rulec.formats.pmml.scopes import Prediction, Quantity, Scope
from rulec.formats.read.assembling import at, excerpt, read_unpadded, rule_block
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Compare, Condition, IsMissing
from rulec.spec.formulas import Formula, Name, Number, Operation
from rulec.spec.model import Leaf
from rulec.spec.steps import Combine, Terms, Tree
from rulec.spec.types import Kind, Type
from rulec.support.errors import FormatError

_NO_ATTRIBUTE = Leaf((None,))
_MOST_RIVALS = 9


class _Characteristic(NamedTuple):
    element: Element
    points: Name
    bands: Block  # each leaf holds the place of its attribute, or nothing in another segment
    values: Sequence[Formula]  # of the attributes


class _Reason(NamedTuple):
    code: str
    applies: Condition
    distance: Name  # from the baseline


_Rival = tuple[str | Name, Condition, Name]  # a reason, or the best of several


def read_scorecard(model: Element, scope: Scope) -> Prediction:
    parts = []
    for number, each in enumerate(model.iterfind("Characteristics/Characteristic"), 1):
        name = each.get("name") or f"points{number}"
        with at(f"characteristic {excerpt(name)}"):
            parts.append(_characteristic(each, name, scope))
    if not parts:
        raise FormatError("the Scorecard has no characteristics")
    base = read_unpadded(model.get("initialScore", "0"))
    terms = [*[always(base, "base points")] * bool(base), *(always(x.points) for x in parts)]
    reasons = _Reasons(model, parts, scope).ranked
    has_reasons = model.get("useReasonCodes", "true") in ("true", "1")
    return Prediction(Terms(Combine.SUM, tuple(terms)), reason=reasons if has_reasons else None)


def _characteristic(element: Element, name: str, scope: Scope) -> _Characteristic:
    """The first true attribute counts. With none the model fails, and so the block has a gap."""
    draft, attributes = scope.draft, element.findall("Attribute")
    rules = [
        (predicate_of(each, scope).true, Leaf((Decimal(place),)), "")
        for place, each in enumerate(attributes)
    ]
    rules = [each for each in rules if each[0] != FALSE]
    if not rules:
        raise FormatError("none of its attributes is ever true")
    *nodes, last = rule_block(rules, True, _NO_ATTRIBUTE)
    tidied = draft.tidied((*nodes, replace(last, comment="no attribute is true")))
    bands: Block = tuple(node for node in tidied if node.leaf != _NO_ATTRIBUTE)
    if not bands:
        raise FormatError("none of its attributes is ever true")
    if len(bands) < len(tidied):
        bands = first_of([(negation(scope.applies), always(None)), (TRUE, bands)])
    points = [_points(each, name, scope) for each in attributes]
    block = with_leaves(bands, lambda leaf: _pick(points, leaf))
    wanted = f"{name}_points" if name in draft.types else name
    return _Characteristic(element, draft.let(wanted, Tree(block)), bands, points)


def _pick(values: Sequence[Formula | str], leaf: Leaf) -> Formula | str | None:
    place = leaf.values[0]
    return values[int(place)] if isinstance(place, Decimal) else None


def _points(attribute: Element, name: str, scope: Scope) -> Formula:
    if (formula := attribute.find("ComplexPartialScore")) is not None:
        return scope.draft.number(expression_in(formula, scope), f"{name}_formula")
    return Number(read_unpadded(required(attribute, "partialScore")))


class _Reasons:
    """Each code's distances from their baselines are added, and the codes ranked by that.

    A code on the wrong side of its baseline is no reason. A tie goes to the earlier one.
    """

    def __init__(self, model: Element, parts: Sequence[_Characteristic], scope: Scope) -> None:
        self.model, self.parts, self.draft = model, parts, scope.draft
        algorithm = model.get("reasonCodeAlgorithm", "pointsBelow")
        if algorithm not in ("pointsBelow", "pointsAbove"):
            raise FormatError(f"PMML has no reasonCodeAlgorithm {excerpt(algorithm)}")
        self.side = algorithm.removeprefix("points").lower()
        self._sure = 0  # so many ranks always have a reason
        self._ranks: list[Quantity] = []

    @cached_property
    def _candidates(self) -> list[_Reason]:
        draft = self.draft
        found: list[_Reason] = []
        for element, points, bands, values in self.parts:
            text = element.get("baselineScore", self.model.get("baselineScore"))
            usual = element.get("reasonCode", "")
            codes = [each.get("reasonCode", usual) for each in element.findall("Attribute")]
            if text is None or not all(codes):
                raise FormatError(f"{excerpt(points.name)} lacks a baselineScore or a reasonCode")
            baseline = Number(read_unpadded(text))
            sign = 1 if self.side == "below" else -1
            self._sure += all(
                isinstance(x, Number) and sign * (baseline.value - x.value) >= 0 for x in values
            )
            high, low = (baseline, points) if self.side == "below" else (points, baseline)
            gap = draft.let(f"{points.name}_{self.side}", chain(high, Operation.SUBTRACT, low))
            block = with_leaves(bands, partial(_pick, codes))
            step = draft.let(f"{points.name}_reason", Tree(block)).name
            for code in draft.types[step].labels:
                applies = Compare(step, "=", code) if draft.types[step].labels[1:] else TRUE
                found.append(_Reason(code, applies, gap))
        totals = {}
        for code, count in Counter(each.code for each in found).items():
            if count > 1:
                self._sure = 0
                terms = (
                    first_of([(x.applies, always(x.distance))]) for x in found if x.code == code
                )
                totals[code] = draft.let(f"{code}_{self.side}", Terms(Combine.SUM, tuple(terms)))
        return list(
            dict.fromkeys(x._replace(distance=totals.get(x.code, x.distance)) for x in found)
        )

    def ranked(self, rank: int) -> Quantity:
        if rank > min(len(self._candidates), len(self.parts)):
            return Tree(always(None))
        while len(self._ranks) < rank:
            self._ranks.append(self._next())
        return self._ranks[rank - 1]

    def _next(self) -> Quantity:
        draft, rank = self.draft, len(self._ranks) + 1
        earlier = [draft.let(f"reason{n}", each).name for n, each in enumerate(self._ranks, 1)]
        left: list[_Rival] = [
            (code, both(applies, *(Compare(name, "!=", code) for name in earlier)), distance)
            for code, applies, distance in self._candidates
        ]
        ran_out = either(*map(IsMissing, earlier[self._sure :]))
        # `check` asks whether each branch can win, which is far easier to tell among a few.
        if len(left) > _MOST_RIVALS:
            size, heats = math.isqrt(len(left)), list[_Rival]()
            for number, start in enumerate(range(0, len(left), size), 1):
                name = f"{rank}_part{number}"
                most, code = self._best(left[start : start + size], name, lambda _: ran_out)
                heats.append((draft.let(f"reason{name}", code), TRUE, most))
            left = heats
        is_sure = rank <= self._sure
        return self._best(left, str(rank), lambda x: FALSE if is_sure else Compare(x, "<", ZERO))[1]

    def _best(
        self, rivals: Sequence[_Rival], name: str, lacks: Callable[[str], Condition]
    ) -> tuple[Name, Quantity]:
        """The greatest distance, and the first code that has it, unless `lacks` says none does."""
        draft = self.draft
        terms = [first_of([(where, always(distance))]) for _, where, distance in rivals]
        if all(where != TRUE for _, where, _ in rivals):
            terms.append(always(-ONE, "no reason is left"))
        most = draft.let(
            f"most_{self.side}{name}", draft.as_own(Terms(Combine.HIGHEST, tuple(terms)))
        )
        cases = [(either(lacks(most.name), draft.blank(most)), always(None))]
        cases += [(both(x, versus(gap, "=", most)), always(code)) for code, x, gap in rivals]
        cases[-1] = TRUE, cases[-1][1]
        codes = tuple(dict.fromkeys(each.code for each in self._candidates))
        type = Type(Kind.LABELS, labels=codes, missing=True)
        return most, draft.as_own(Tree(first_of(cases)), type)
