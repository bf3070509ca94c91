"""The ways in which a PMML MiningModel combines what its segments predict."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache, partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rulec.formats.pmml.blocks import (
    ONE,
    ZERO,
    Block,
    always,
    as_term,
    chain,
    first_of,
    formula_in,
    merged,
    outcomes_of,
    versus,
    with_leaves,
)
from rulec.formats.pmml.regression import winner
from rulec.formats.pmml.scopes import Draft, Prediction, Quantity, simplest
from rulec.formats.read.assembling import exact_float, excerpt, read_unpadded
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation
from rulec.spec.computed import Computed
from rulec.spec.conditions import Compare, Condition
from rulec.spec.formulas import Call, Formula, Name, Number, Operation
from rulec.spec.model import Leaf
from rulec.spec.printer import plain_text
from rulec.spec.steps import Combine, Terms, Tree
from rulec.spec.types import Value
from rulec.support.errors import FormatError

_OF_NUMBERS = ("sum", "weightedSum", "average", "weightedAverage", "max")
_OF_CLASSES = ("majorityVote", "weightedMajorityVote", "average", "weightedAverage", "max")


class Segment(NamedTuple):
    name: str
    applies: Condition
    prediction: Prediction
    weight: Decimal = ONE


def first_that_applies(draft: Draft, segments: Sequence[Segment]) -> Prediction:
    """The prediction of the first segment whose condition holds, with its outputs."""
    if segments[0].applies == TRUE:
        return segments[0].prediction

    def picked(part: Callable[[Prediction], Quantity | None]) -> Quantity:
        cases = [
            (
                x.applies,
                always(None) if (y := part(x.prediction)) is None else draft.block(x.name, y),
            )
            for x in segments
        ]
        block = first_of([*cases, (TRUE, always(None))])
        return simplest(with_leaves(block, lambda leaf: leaf.values[0]))

    def output(name: str) -> Quantity:
        return picked(lambda x: x.outputs[name]() if name in x.outputs else None)

    found = [each.prediction for each in segments]
    share = cache(lambda value: picked(lambda x: x.share(value) if x.share else None))
    reason = cache(lambda rank: picked(lambda x: x.reason(rank) if x.reason else None))
    return Prediction(
        picked(lambda each: each.value),
        _classes(found),
        share if any(each.share for each in found) else None,
        reason if any(each.reason for each in found) else None,
        {name: cache(partial(output, name)) for each in found for name in each.outputs},
    )


def _classes(predictions: Iterable[Prediction]) -> list[Value]:
    return list(dict.fromkeys(value for each in predictions for value in each.classes))


class Combination:
    """A sum, an average, a vote or a greatest value."""

    def __init__(
        self, draft: Draft, segmentation: Element, segments: Sequence[Segment], name: str
    ) -> None:
        self.draft, self.name = draft, name
        self.method = segmentation.get("multipleModelMethod", "")
        self.treatment = segmentation.get("missingPredictionTreatment", "continue")
        self.threshold = read_unpadded(segmentation.get("missingThreshold", "1"))
        is_weighted = self.method.startswith("weighted")
        self.segments = [x if is_weighted else x._replace(weight=ONE) for x in segments]
        self._counts: dict[tuple[Decimal, ...], Formula] = {}
        self._own_weights = [each.weight for each in segments]
        self.values = [draft.block(each.name, each.prediction.value) for each in segments]
        # A vote goes on without a segment that has no prediction; a sum does so only if told to.
        self.skips = self.treatment == "skipSegment" or (
            self.treatment == "continue" and self.method.endswith("Vote")
        )

    def number(self) -> Prediction:
        self._require(_OF_NUMBERS)
        combine = Combine.HIGHEST if self.method == "max" else Combine.SUM
        if combine is Combine.HIGHEST and (self.skips or self._none_applies() != FALSE):
            raise FormatError("rulec reads `max` of numbers only if every segment counts")
        total: Quantity = self._total(self.values, combine)
        if self.method.endswith("verage"):
            total = chain(
                self.draft.let(f"{self.name}_total", total), Operation.DIVIDE, self._weight()
            )
        return Prediction(self._unless(self._void(), total))

    def classes(self, declared: Sequence[Value], listed: Sequence[Value]) -> Prediction:
        """`listed` is the order in which the first segment gives probabilities."""
        self._require(_OF_CLASSES)
        draft = self.draft
        classes = list(dict.fromkeys([*declared, *_classes(x.prediction for x in self.segments)]))
        if not classes:
            raise FormatError("no segment predicts a class")
        if self.method == "max":
            return self._most_probable(classes)
        is_vote = self.method.endswith("Vote")
        totals = {
            each: draft.let(
                f"{'votes' if is_vote else 'total'}_{plain_text(each)}",
                self._total(self._votes(each) if is_vote else self._shares(each)),
            )
            for each in classes
        }
        void, weight = self._void(), self._weight()
        if self.treatment == "continue" and is_vote and (blanks := self._blanks()) is not None:
            most = Call(Operation.MAX, (*totals.values(), Number(ZERO)))
            void = either(void, versus(blanks, ">", most))  # "no prediction" wins the vote
        order = (
            classes if is_vote else [x for x in dict.fromkeys([*listed, *classes]) if x in totals]
        )
        ranks = self._untied(totals) if is_vote else [totals[each] for each in order]

        def share(value: Value) -> Quantity:
            total = totals.get(value, Number(ZERO))
            return self._unless(void, chain(total, Operation.DIVIDE, weight))

        value = self._unless(void, winner(draft, order, ranks))
        return Prediction(value, classes, cache(share))

    def _untied(self, totals: Mapping[Value, Name]) -> list[Formula]:
        """Of classes that tie, the one with the earliest vote wins. It gets a part of a vote."""
        weights = [each.weight for each in self.segments]
        count = len(weights)
        if set(weights) == {ONE} and self._weight() == Number(Decimal(count)):
            # Two that tie have at least an even share each, so one is named this early.
            count -= 2 * math.ceil(count / len(totals)) - 1
        if count <= 0 or len(totals) < 2:
            return list(totals.values())
        places = len(str(count)) + max(len(f"{x:f}".partition(".")[2]) for x in weights)
        ranks = []
        for value, total in totals.items():
            terms = [always(ZERO, "in a tie, the earliest vote wins")]
            for place, block in enumerate(self._votes(value)[:count]):
                part = Decimal(count - place).scaleb(-places)
                block = merged(with_leaves(block, partial(_if_voted, part)))
                if set(outcomes_of(block)) != {ZERO}:
                    terms.append(as_term(first_of([(self.segments[place].applies, block)])))
            early = Terms(Combine.HIGHEST, tuple(each for each in terms if each))
            ranks.append(
                chain(total, Operation.ADD, self.draft.let(f"early_{plain_text(value)}", early))
            )
        return ranks

    def _require(self, methods: Sequence[str]) -> None:
        if self.method not in methods:
            raise FormatError(
                f"its segments combine by {excerpt(self.method)}, which steps cannot say here; "
                "--tree N takes one tree"
            )

    def _total(self, blocks: Sequence[Block], combine: Combine = Combine.SUM) -> Terms:
        terms, is_count = [], self.method.endswith("Vote")
        for segment, block in zip(self.segments, blocks, strict=True):
            if self.skips:
                block = self._by_presence(block, None, ZERO)
            if segment.weight != 1:
                block = with_leaves(block, partial(_weighted, segment.weight))
            if set(outcomes_of(block)) != {ZERO} or combine is not Combine.SUM:
                terms.append(
                    as_term(first_of([(segment.applies, merged(block) if is_count else block)]))
                )
        return Terms(combine, tuple(each for each in terms if each) or (always(ZERO),))

    def _by_presence(self, block: Block, present: Decimal | None, blank: Decimal) -> Block:
        """A block that gives `blank` for no prediction, and else `present` or what it did."""
        values = outcomes_of(block)
        if any(isinstance(x, Computed) and self.draft.may_be_blank(formula_in(x)) for x in values):
            step = self.draft.let("segment", simplest(block))
            given = always(step if present is None else present)
            return first_of([(self.draft.blank(step), always(blank)), (TRUE, given)])
        if None not in values:
            return block if present is None else always(present)
        return with_leaves(
            block,
            lambda x: blank if x.values[0] is None else x.values[0] if present is None else present,
        )

    def _counted(self, name: str, present: Decimal, blank: Decimal, own: bool = False) -> Formula:
        """The weight of the segments that apply, counted by whether they predict."""
        weights = self._own_weights if own else [each.weight for each in self.segments]
        key = present, blank, *weights
        if key not in self._counts:
            self._counts[key] = self._count(name, present, blank, weights)
        return self._counts[key]

    def _count(
        self, name: str, present: Decimal, blank: Decimal, weights: Sequence[Decimal]
    ) -> Formula:
        fixed, terms = ZERO, []
        for segment, weight, block in zip(self.segments, weights, self.values, strict=True):
            block = self._by_presence(block, present * weight, blank * weight)
            given = set(outcomes_of(block))
            if len(given) == 1 and (segment.applies == TRUE or given == {ZERO}):
                fixed += Decimal(str(given.pop()))
            elif term := first_of([(segment.applies, merged(block))]):
                terms.append(as_term(term))
        if not terms:
            return Number(fixed)
        terms += [always(fixed)] * bool(fixed)
        return self.draft.let(f"{self.name}_{name}", Terms(Combine.SUM, tuple(terms)))

    def _weight(self) -> Formula:
        return self._counted("weight", ONE, ZERO if self.skips else ONE)

    def _blanks(self, own: bool = False) -> Name | None:
        found = self._counted("blanks", ZERO, ONE, own)
        return None if found == Number(ZERO) else self.draft.let("blanks", found)

    def _none_applies(self) -> Condition:
        return negation(either(*(each.applies for each in self.segments)))

    def _void(self) -> Condition:
        """Where there is too little to combine."""
        if not self.skips or (blanks := self._blanks(own=True)) is None:
            return self._none_applies()
        whole = self._counted("segments", ONE, ONE, own=True)
        if self.threshold >= 1:
            return versus(blanks, ">=", whole)
        too_many = versus(blanks, ">", chain(self.threshold, Operation.MULTIPLY, whole))
        return either(self._none_applies(), too_many)

    def _unless(self, void: Condition, quantity: Quantity) -> Quantity:
        if void == FALSE:
            return quantity
        block = self.draft.block(f"{self.name}_total", quantity)
        return Tree(first_of([(void, always(None)), (TRUE, block)]))

    def _votes(self, value: Value) -> list[Block]:
        blocks = []
        for segment, block in zip(self.segments, self.values, strict=True):
            if any(isinstance(each, Computed) for each in outcomes_of(block)):
                step = self.draft.let(segment.name, segment.prediction.value)
                hit = self.draft.field(step).among([value]).true
                cases = [(self.draft.blank(step), None), (hit, ONE), (TRUE, ZERO)]
                blocks.append(first_of((where, always(each)) for where, each in cases))
            else:
                blocks.append(with_leaves(block, partial(_vote, value)))
        return blocks

    def _shares(self, value: Value) -> list[Block]:
        blocks = []
        for name, _, prediction, _ in self.segments:
            if prediction.share is None:
                raise FormatError(f"{self.method} needs probabilities, and {name} gives none")
            blocks.append(self.draft.block(name, prediction.share(value)))
        return blocks

    def _most_probable(self, classes: Sequence[Value]) -> Prediction:
        """The class that some segment is surest of, with the mean shares of those segments."""
        draft = self.draft
        if self.skips or any(each.applies != TRUE for each in self.segments):
            raise FormatError("rulec reads `max` only if every segment counts")
        shares = {
            value: [
                draft.let(f"{segment.name}_{plain_text(value)}", simplest(block))
                for segment, block in zip(self.segments, self._shares(value), strict=True)
            ]
            for value in classes
        }
        tops = [
            draft.let(
                f"most_{plain_text(value)}", Terms(Combine.HIGHEST, tuple(map(always, steps)))
            )
            for value, steps in shares.items()
        ]
        best = winner(draft, classes, tops)

        @cache
        def surest() -> list[Condition]:
            name = draft.let(self.name, best).name
            return [
                either(
                    *(
                        both(Compare(name, "=", value), versus(shares[value][place], "=", top))
                        for value, top in zip(classes, tops, strict=True)
                    )
                )
                for place in range(len(self.segments))
            ]

        def total(name: str, values: Sequence[Formula]) -> Name:
            terms = (first_of([(x, always(y))]) for x, y in zip(surest(), values, strict=True))
            return draft.let(name, Terms(Combine.SUM, tuple(terms)))

        count = cache(lambda: total("surest", [Number(ONE)] * len(self.segments)))

        def share(value: Value) -> Quantity:
            part = (
                total(f"total_{plain_text(value)}", shares[value])
                if value in shares
                else Number(ZERO)
            )
            return self._unless(draft.blank(*tops), chain(part, Operation.DIVIDE, count()))

        return Prediction(best, classes, cache(share))


def _vote(value: Value, leaf: Leaf) -> Decimal | None:
    return None if leaf.values[0] is None else Decimal(leaf.values[0] == value)


def _if_voted(part: Decimal, leaf: Leaf) -> Decimal:
    return part if leaf.values[0] else ZERO


def _weighted(weight: Decimal, leaf: Leaf) -> Formula | Value | None:
    (value,) = leaf.values
    if isinstance(value, Decimal):
        return exact_float(float(weight) * float(value))
    return None if value is None else chain(weight, Operation.MULTIPLY, formula_in(value))
