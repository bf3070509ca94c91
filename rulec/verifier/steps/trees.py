"""One tree as terms: a choice for each block."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rulec.geometry.lowering import Program
from rulec.geometry.regions import Region
from rulec.spec.model import ROOT, Keyword
from rulec.spec.steps import Combine
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.terms import Term


class WiredTree:
    def __init__(
        self,
        circuit: Circuit,
        region: Callable[[Region | None], Term],
        program: Program,
        combine: Combine | None,
    ) -> None:
        self.circuit, self._region, self.program = circuit, region, program
        self.conditions = [region(each) for each in program.conditions]
        self._adds = combine is Combine.SUM
        top = (self.conditions[node] for node in program.spec.blocks[ROOT])
        self.applies = self.circuit.any(top) if combine else self.circuit.true

    def _fold(
        self, leaves: dict[int, Term], block: Callable[[int, list[int]], Term | None]
    ) -> Term:
        """Give each block a term, deepest first, in `leaves`."""
        for parent, nodes in reversed(self.program.spec.blocks.items()):
            if term := block(parent, nodes):
                leaves[parent] = term
        return leaves.get(ROOT, self.circuit.false)

    def value(self, leaves: dict[int, Term]) -> Term:
        """A branch that has no value is left out, and a gap goes to the last that has."""
        conditions, circuit = self.conditions, self.circuit

        def block(parent: int, nodes: list[int]) -> Term | None:
            live = (it for it in nodes if it in leaves and conditions[it] is not circuit.false)
            branches = [(conditions[node], leaves[node]) for node in live]
            if parent == ROOT and self._adds:
                return circuit.choice(branches, circuit.false)
            return circuit.choice(branches, branches[-1][1]) if branches else None

        return self._fold(leaves, block)

    def flag(self, leaves: dict[int, Term]) -> Term:
        """Whether a row gets to one of these leaves, and meets the condition given for it."""
        false, as_number = self.circuit.false, self.circuit.as_number
        flags = {node: as_number(each) for node, each in leaves.items() if each is not false}
        return self._flag(flags, lambda nodes: self._branches(nodes, flags)) if flags else false

    def undefined(self, regions: dict[int, Region]) -> Term:
        """Whether a row tries a branch whose condition has no value for it."""
        circuit, flags = self.circuit, dict[int, Term]()

        def branches(nodes: list[int]) -> Iterable[tuple[Term, Term]]:
            tries = [(self._region(regions.get(node)), circuit.true) for node in nodes]
            takes = self._branches(nodes, flags)
            if self.program.spec.nodes[nodes[0]].keyword is Keyword.WHEN:
                return [*tries, *takes]
            return [each for pair in zip(tries, takes, strict=True) for each in pair]

        return self._flag(flags, branches) if regions else circuit.false

    def _branches(self, nodes: list[int], flags: dict[int, Term]) -> list[tuple[Term, Term]]:
        return [(self.conditions[node], flags.get(node, self.circuit.false)) for node in nodes]

    def _flag(
        self, flags: dict[int, Term], branches: Callable[[list[int]], Iterable[tuple[Term, Term]]]
    ) -> Term:
        circuit = self.circuit
        root = self._fold(flags, lambda _, nodes: circuit.choice(branches(nodes), circuit.false))
        return circuit.compare(root, ">")
