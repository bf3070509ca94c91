"""A spec and its proof obligations in SMT-LIB 2, so that any SMT solver can check a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from rulec.formats.write.smt_terms import Unknown, number, term
from rulec.geometry.axes import named_values
from rulec.geometry.lowering import Program, conditions_of, example_condition
from rulec.language.locating import located
from rulec.spec.conditions import Constant, IsMissing, all_of
from rulec.spec.model import ROOT, Claim, Decision, Example, Keyword, Monotone, Node, Require
from rulec.verifier.steps.terms.smtlib import every, some

_HEADER = """\
; Each question below is announced with the answer that a sound spec gives.
; input.X is the input after any rounding; a date counts days from 1970-01-01; names are URL-quoted.
; For the branch on line N: holds.N is its condition, and takes.N says that the input takes it.
(set-logic ALL)"""
Unknowns = Mapping[str, Unknown]


def write_smtlib(program: Program) -> str:
    spec = located(program.spec)
    named = named_values(spec.inputs, conditions_of(spec))
    inputs = {each.name: Unknown(each, named[each.name]) for each in spec.inputs}
    lines = [_HEADER]
    for unknown in inputs.values():
        lines += [*unknown.labels(), *unknown.declarations()]
    lines += [f"(assert {term(each.condition, inputs)})" for each in spec.assumptions]
    if spec.assumptions:
        lines.append(question(_line(spec.assumptions[0]), "some input is assumed", "sat", "true"))
    tree = Tree(spec, inputs)
    lines += [*tree.definitions(), *tree.obligations()]
    for claim in spec.claims:
        lines += _claim(tree, claim)
    return "\n".join(lines) + "\n"


def question(line: int, what: str, sound: Literal["sat", "unsat"], formula: str) -> str:
    announced = f'(echo "line {line}: {what}, if {sound}")'
    return f"{announced}\n(push 1) (assert {formula}) (check-sat) (pop 1)"


def _line(parsed: Any) -> int:
    return int(parsed.span.line)


class Tree:
    """One decision over some unknowns. A `prefix` keeps its symbols apart from another's."""

    def __init__(self, spec: Decision, inputs: Unknowns, prefix: str = "") -> None:
        self.spec, self.inputs, self._prefix = spec, inputs, prefix

    def _name(self, what: str, node: Node) -> str:
        return f"{self._prefix}{what}.{_line(node)}"

    def takes(self, node: int) -> str:
        return "true" if node == ROOT else self._name("takes", self.spec.nodes[node])

    def _branches(self) -> Iterator[tuple[Node, str]]:
        """Each branch, with the term for "an earlier condition of its block holds"."""
        earlier: dict[int, str] = {}
        for node in self.spec.nodes:
            yield node, earlier.get(node.parent, "false")
            earlier[node.parent] = self._name("so-far", node)

    def definitions(self) -> Iterator[str]:
        for node, earlier in self._branches():
            holds = self._name("holds", node)
            is_next = "true" if node.keyword is Keyword.WHEN else f"(not {earlier})"
            for name, formula in (
                (holds, term(node.condition or Constant(True), self.inputs)),
                (self._name("takes", node), every([self.takes(node.parent), holds, is_next])),
                (self._name("so-far", node), some([earlier, holds])),
            ):
                yield f"(declare-const {name} Bool) (assert (= {name} {formula}))"

    def gaps(self) -> Iterator[tuple[int, str]]:
        """For each block without `else`, its line and the term for falling through it."""
        for parent, block in self.spec.blocks.items():
            first, last = self.spec.nodes[block[0]], self.spec.nodes[block[-1]]
            if last.condition is not None:
                untaken = f"(not {self._name('so-far', last)})"
                yield _line(first), every([self.takes(parent), untaken])

    def obligations(self) -> Iterator[str]:
        for line, formula in self.gaps():
            yield question(line, "no gap", "unsat", formula)
        for node, earlier in self._branches():
            takes = self._name("takes", node)
            if node.keyword is Keyword.WHEN and earlier != "false":
                yield question(_line(node), "no overlap", "unsat", every([takes, earlier]))
            yield question(_line(node), "the branch applies", "sat", takes)


def _claim(tree: Tree, claim: Claim) -> Iterator[str]:
    if isinstance(claim, Example):
        yield question(_line(claim), "the example holds", "unsat", _against_example(tree, claim))
        return
    yield "(push 1)"
    if isinstance(claim, Require):
        yield from _require(tree, claim)
    else:
        assert isinstance(claim, Monotone)
        yield from _monotone(tree, claim)
    yield "(pop 1)"


def _against_example(tree: Tree, claim: Example) -> str:
    spec = tree.spec
    position = {each.name: at for at, each in enumerate(spec.outputs)}
    wrong = [
        tree.takes(node)
        for node, leaf in spec.leaves.items()
        if any(leaf.values[position[name]] != value for name, value in claim.outputs)
    ]
    unanswered = [formula for _, formula in tree.gaps()]
    return every([term(example_condition(spec, claim), tree.inputs), some(wrong + unanswered)])


def _require(tree: Tree, claim: Require) -> Iterator[str]:
    spec, outputs = tree.spec, {}
    named = named_values(spec.outputs, [claim.outputs])
    for at, each in enumerate(spec.outputs):
        given = [value for leaf in spec.leaves.values() if (value := leaf.values[at]) is not None]
        # A name of its own keeps its labels apart from those of an input that shares its name.
        type = replace(each.type, missing=True, bounds=None)
        variable = replace(each, name=f"{at + 1}.{each.name}", type=type)
        values = [*named[each.name], *given] if type.is_label else []
        unknown = outputs[each.name] = Unknown(variable, values, "output")
        yield from (*unknown.labels(), *unknown.declarations())
    ends = []
    for node, leaf in spec.leaves.items():
        gives = [
            each.missing
            if value is None
            else f"(not {each.missing}) (= {each.symbol} {each.literal(value)})"
            for each, value in zip(outputs.values(), leaf.values, strict=True)
        ]
        ends.append(f"(and {tree.takes(node)} {' '.join(gives)})")
    broken = [
        term(claim.condition, tree.inputs),
        some(ends),
        f"(not {term(claim.outputs, outputs)})",
    ]
    yield question(_line(claim), "the requirement holds", "unsat", every(broken))


def _monotone(tree: Tree, claim: Monotone) -> Iterator[str]:
    """A second input, `higher`, differs from the first only in being higher on one axis."""
    spec, low = tree.spec, tree.inputs[claim.input]
    variable = next(each for each in spec.inputs if each.name == claim.input)
    high = Unknown(variable, low.named, "higher")
    other = Tree(spec, {**tree.inputs, claim.input: high}, "higher-")
    yield from (*high.declarations(), *other.definitions())
    at = [each.name for each in spec.outputs].index(claim.output)
    given: dict[int, Any] = {node: leaf.values[at] for node, leaf in spec.leaves.items()}
    order = spec.outputs[at].type.labels or sorted(set(given.values()) - {None})
    rank = {value: place if claim.increasing else -place for place, value in enumerate(order)}
    assumed = (each.condition for each in spec.assumptions)
    scope = all_of([IsMissing(claim.input, negated=True), claim.where or Constant(True), *assumed])
    parts = [low.below(high), "(> rank higher-rank)"]
    for side, name in (tree, "rank"), (other, "higher-rank"):
        yield f"(declare-const {name} Int) ; of the outcome, in the order claimed"
        ends = [
            f"(and {side.takes(node)} (= {name} {number(rank[value])}))"
            for node, value in given.items()
            if value is not None
        ]
        parts += [term(scope, side.inputs), some(ends)]
    yield question(_line(claim), "the outcome is monotone", "unsat", every(parts))
