"""A fitted sum as a Policy: plain terms, a tariff, or a scorecard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rulec.learner.forms.branches import Branches
from rulec.learner.forms.links import IDENTITY, LOG
from rulec.learner.forms.scales import Scale, class_edge, written_leaves
from rulec.learner.forms.stepwise import Stepwise
from rulec.learner.forms.terms import EVERYTHING, Block
from rulec.learner.header import short_number
from rulec.learner.training import Training
from rulec.learner.work import Floats
from rulec.learner.writing import declared_output, inputs_naming, learned_line
from rulec.scoring.steps.shares import share_name
from rulec.spec.blanks import widened, with_catch_all
from rulec.spec.conditions import Compare, Condition
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation
from rulec.spec.inference import PolicyBuilder
from rulec.spec.model import ROOT, Keyword, Leaf, Monotone, Node, Stats
from rulec.spec.printer import show_value
from rulec.spec.steps import Combine, Policy, Terms, Tree
from rulec.spec.types import Variable
from rulec.support.prose import listed


def write(training: Training, sum_: Stepwise, header: Sequence[str]) -> Policy:
    """With two classes, `sum_` is of the event, and `options.monotone` speaks of that too."""
    return _Writer(training, sum_).policy(header)


class _Writer:
    def __init__(self, training: Training, sum_: Stepwise) -> None:
        self.training, self.sum = training, sum_
        branches = Branches(training, sum_)
        values, options = sum_.settle(), training.options
        self.leaves = written_leaves(
            sum_.terms, sum_.slots, values, sum_.estimate, training.response, options
        )
        self.terms = sorted(sum_.terms, key=lambda term: -_variance(term, values))
        self.trees = [branches.nodes(term, self.leaves) for term in self.terms]
        self.tested, self.inputs = branches.labels, inputs_naming(training, branches.labels)
        self.has_catch_all = training.has_catch_all and bool(self.inputs)
        self.builder = PolicyBuilder(
            replace(each, type=widened(each.type)) if self.has_catch_all else each
            for each in self.inputs
        )
        self.output = replace(declared_output(training), type=training.response.type)
        self.builder.types[self.output.name] = self.output.type  # so that no step takes its name
        self.base = Number(self._value(EVERYTHING))

    def policy(self, header: Sequence[str]) -> Policy:
        link, options = self.sum.estimate.target.link, self.training.options
        notes: list[str] = []
        if link is IDENTITY:
            claimed = self.builder.output(self._own_name(), self._terms())
        elif link is LOG:
            factors = self._chain(Operation.MULTIPLY, "factor")
            claimed = self.builder.output(self._own_name(), factors)
            notes = ["A base rate times factors, each of which is 1 in its largest band."]
        else:
            claimed, notes = self._classify()
        way = -1 if options.form == "scorecard" else 1
        policy = replace(
            self.builder.policy(),
            inputs=self.inputs,
            claims=tuple(
                Monotone(claimed.name, name, way * sign > 0)
                for name, sign in options.monotone.items()
                if name in self.tested
            ),
            learned=learned_line(self.training),
            inputs_declared=bool(self.inputs),
            header=(*header, *notes),
        )
        return with_catch_all(policy) if self.has_catch_all else policy

    def _own_name(self) -> str:
        del self.builder.types[self.output.name]
        return self.output.name

    def _value(self, slot: int) -> Decimal:
        (value,) = self.leaves[slot].values
        assert isinstance(value, Decimal)
        return value

    def _terms(self) -> Terms:
        """A comment opens each, since nothing else shows where one ends."""
        trees = [
            (replace(first, comments_above=(f"by {listed(self._names(term))}",)), *rest)
            for term, (first, *rest) in zip(self.terms, self.trees, strict=True)
        ]
        return Terms(Combine.SUM, (_always(self.leaves[EVERYTHING]), *trees))

    def _names(self, term: Block) -> list[str]:
        return [*dict.fromkeys(self.sum.columns[block.input].name for block in term.blocks())]

    def _chain(self, operation: Operation, suffix: str) -> Formula:
        """A step for each term, named for its first inputs; then the base with them all."""
        rest = []
        for term, nodes in zip(self.terms, self.trees, strict=True):
            name = self.builder.free_name("_".join([*self._names(term)[:2], suffix]))
            rest.append((operation, self.builder.let(name, Tree(nodes))))
        return Chain(self.base, tuple(rest)) if rest else self.base

    def _classify(self) -> tuple[Name, list[str]]:
        builder, response, options = self.builder, self.training.response, self.training.options
        other, event = (response.classes[at] for at in response.in_play)
        threshold, edge = class_edge(response, options)
        log_odds: Formula
        if options.form == "scorecard":
            scale, points = Scale.of(options), self._chain(Operation.ADD, "points")
            total = builder.output(builder.free_name("score"), points)
            gap = Chain(Number(scale.even), ((Operation.SUBTRACT, total),))
            log_odds = Chain(gap, ((Operation.DIVIDE, Number(scale.unit)),))
            test = Compare(total.name, "<=", edge)
            odds, doubling = short_number(options.odds, 6), short_number(options.double_every, 6)
            notes = [
                f"At {options.points:g} points the odds against {show_value(event)} are {odds} "
                f"to 1, and they double every {doubling}."
            ]
        else:
            total = log_odds = builder.let(builder.free_name("log_odds"), self._terms())
            test, notes = Compare(total.name, ">", edge), []
        chance = builder.free_name(share_name(event))
        builder.output(chance, Call(Operation.LOGISTIC, (log_odds,)))
        sides = self._sides(total.name, edge)
        if test.operator == "<=":
            sides.reverse()
        outcomes = [Leaf((other,)), Leaf((event,))]
        nodes = _either(test, *outcomes[::-1]) if all(sides) else _always(outcomes[sides[1]])
        if not all(sides):
            if self.output.type.is_number:  # nothing else would name the class that is never given
                rows = np.bincount(response.y[response.rows].astype(np.intp), minlength=2).tolist()
                counts = tuple(zip(response.classes, map(Decimal, rows), strict=True))
                nodes = _always(replace(outcomes[sides[1]], stats=Stats(counts=counts)))
            word = "always" if sides[1] else "never"
            notes.append(
                f"{chance} is {word} over {short_number(100 * threshold)}%; "
                "--class-threshold draws the line elsewhere."
            )
        builder.output(self._own_name(), Tree(nodes), self.output.type)
        return total if options.form == "scorecard" else Name(chance), notes

    def _sides(self, total: str, edge: Decimal) -> list[bool]:
        """Whether the total can be at most `edge`, and whether over it: no branch may be dead."""
        own = [[self._value(band.slot) for band in term.leaves()] for term in self.terms]
        ends = [self.base.value + sum(map(end, own)) for end in (min, max)]
        sides = [ends[0] <= edge, ends[1] > edge]
        inputs = [each for term in self.terms for each in {it.input for it in term.blocks()}]
        if not all(sides) or len(set(inputs)) == len(inputs):
            return sides
        values = np.array([leaf.values[0] for leaf in self.leaves], np.float64)
        seen = values[self.sum.slots].sum(axis=0) - float(edge)
        if seen.min() < -1e-9 and seen.max() > 1e-9:
            return sides
        from rulec.verifier.steps.extremes import extremes

        found = extremes(self._so_far(), total)
        least, greatest = (Decimal(str(it.bound)) for it in (found.least, found.greatest))
        return [least <= edge, greatest > edge]

    def _so_far(self) -> Policy:
        inputs: tuple[Variable, ...] = self.inputs
        policy = replace(self.builder.policy(), inputs=inputs)
        return with_catch_all(policy) if self.has_catch_all else policy


def _variance(term: Block, values: Floats) -> float:
    return float(np.float32(sum(band.weight * values[band.slot] ** 2 for band in term.leaves())))


def _always(leaf: Leaf) -> tuple[Node, ...]:
    return (Node(ROOT, Keyword.ALWAYS, None, leaf),)


def _either(test: Condition, met: Leaf, otherwise: Leaf) -> tuple[Node, ...]:
    return Node(ROOT, Keyword.IF, test, met), Node(ROOT, Keyword.ELSE, None, otherwise)
