"""A drafted tree, restated once the types of all that it tests are known."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from rulec.formats.read.assembling import named_values
from rulec.formats.read.conforming import FALSE, TRUE, both, conform, either, negation
from rulec.formats.sql.drafts import NO_ELSE, OWN
from rulec.geometry.lowering import lower
from rulec.geometry.paths import descend
from rulec.geometry.regions import EVERYWHERE
from rulec.spec.building import Branch, flatten
from rulec.spec.computed import Computed, Difference
from rulec.spec.conditions import (
    And,
    Atom,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Not,
    Or,
    atoms,
)
from rulec.spec.formulas import Formula
from rulec.spec.inference import formula_type
from rulec.spec.model import ROOT, Decision, Keyword, Leaf, Node
from rulec.spec.steps import tested_by
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError
from rulec.verifier.diff.diffing import diff


def restated(condition: Condition, change: Callable[[Atom], Condition]) -> Condition:
    if isinstance(condition, And | Or):
        join = both if isinstance(condition, And) else either
        return join(*(restated(part, change) for part in condition.parts))
    if isinstance(condition, Not):
        return negation(restated(condition.part, change))
    return condition if isinstance(condition, Constant) else change(condition)


def _changed(nodes: Sequence[Node], change: Callable[[Atom], Condition]) -> list[Node]:
    return [replace(x, condition=x.condition and restated(x.condition, change)) for x in nodes]


def _variable(name: str, types: Mapping[str, Type]) -> Variable:
    if not isinstance(name, Computed):
        return Variable(name, types[name])
    what = name.computation
    formula = what.formula if isinstance(what, Difference) else what
    assert isinstance(formula, Formula)
    return Variable(name, formula_type(formula, types))


def conformed(condition: Condition, types: Mapping[str, Type]) -> Condition:
    return restated(condition, lambda atom: conform(atom, _variable(atom.name, types)))


def _alone(nodes: Sequence[Node], types: Mapping[str, Type]) -> Decision:
    """A tree as a spec of its own, whose outcomes are only told apart."""
    codes: dict[Leaf, Leaf] = {}
    coded = [
        replace(x, leaf=x.leaf and codes.setdefault(x.leaf, Leaf((Decimal(len(codes)),))))
        for x in nodes
    ]
    inputs = tuple(_variable(name, types) for name in dict.fromkeys(tested_by(nodes)))
    return Decision(inputs, (Variable(OWN, Type(Kind.REAL)),), tuple(coded))


def finished(nodes: Sequence[Node], types: Mapping[str, Type], keeps_gaps: bool) -> Sequence[Node]:
    """Without the reader's own branches that nothing reaches. It may come to no nodes at all."""
    nodes = _changed(nodes, lambda atom: conformed(atom, types))
    spec = _alone(nodes, types)
    idle = {at for at, node in enumerate(nodes) if node.comment.startswith(OWN)}
    gaps = {at for at in idle if keeps_gaps and nodes[at].comment == NO_ELSE}
    if idle - gaps:
        program = lower(spec)
        search = program.search()
        idle -= {
            at
            for at, region in descend(program, search, EVERYWHERE)
            if at in idle and at not in gaps and search.find(region) is not None
        }

    def expand(parent: int) -> Leaf | list[Branch[int]]:
        while parent == ROOT or not nodes[parent].leaf:
            kept = [at for at in spec.blocks[parent] if at not in idle]
            first = nodes[kept[0]]
            if first.condition is not None and (first.condition, first.comment) != (TRUE, OWN):
                branches = [
                    Branch(x.keyword, x.condition, at, x.comment.removeprefix(OWN))
                    for at in kept
                    for x in [nodes[at]]
                ]
                return [branches[0]._replace(keyword=Keyword.IF), *branches[1:]]
            parent = kept[0]
        return nodes[parent].leaf or []

    return flatten(ROOT, expand) if not idle.issuperset(spec.blocks[ROOT]) else ()


def tested_for_empty(nodes: Sequence[Node]) -> set[str]:
    tests = (atom for node in nodes if node.condition for atom in atoms(node.condition))
    return {atom.name for atom in tests if "" in named_values(atom)}


def _on_empty(atom: Atom) -> bool:
    if isinstance(atom, IsMissing):
        return atom.negated
    is_negated = atom.operator == "!=" if isinstance(atom, Compare) else atom.negated
    return ("" in named_values(atom)) != is_negated


def _on_null(atom: Atom) -> bool:
    return isinstance(atom, IsMissing) and not atom.negated


def without_empty(
    nodes: Sequence[Node],
    types: Mapping[str, Type],
    never_null: Collection[str],
    inputs: Collection[str],
) -> list[Node]:
    """A spec has one blank, where SQL has both NULL and ''.

    In a column that is never NULL the blank is ''. In any other the two must fare alike.
    """
    empties = tested_for_empty(nodes)
    for name in sorted(empties.difference(never_null)):
        if name not in inputs and not types[name].missing:
            empties.remove(name)  # the query itself has made it ''
            continue
        empty, null = (
            _alone(_changed(nodes, _settling(name, holds)), types)
            for holds in (_on_empty, _on_null)
        )
        if not diff(empty, null).same:
            raise FormatError(
                f"the query tells '' from NULL in {name}, and to a spec both are a blank; test "
                f"COALESCE({name}, '') or, if it is never NULL, pass --type '{name}: category'"
            )

    def change(atom: Atom) -> Condition:
        if atom.name not in empties and atom.name not in never_null:
            return atom
        present: Condition = atom
        if isinstance(atom, IsMissing) and atom.name in never_null:
            return Constant(atom.negated)
        if isinstance(atom, Compare | Member) and "" in named_values(atom):
            present = FALSE if _on_empty(atom) else IsMissing(atom.name, negated=True)
        takes_blank = atom.name in never_null and _on_empty(atom)
        return either(present, IsMissing(atom.name) if takes_blank else FALSE)

    return [
        replace(new, comment=OWN) if new.condition == FALSE != old.condition else new
        for old, new in zip(nodes, _changed(nodes, change), strict=True)
    ]


def _settling(name: str, holds: Callable[[Atom], bool]) -> Callable[[Atom], Condition]:
    return lambda atom: Constant(holds(atom)) if atom.name == name else atom
