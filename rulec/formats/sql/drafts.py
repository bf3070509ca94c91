"""The steps that a query comes to, before the inputs' types are known."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import NamedTuple

from rulec.formats.read.assembling import as_real
from rulec.formats.sql.engines import Engine
from rulec.formats.sql.expressions import Expression, refusal
from rulec.formats.sql.inputs import Inputs
from rulec.formats.sql.terms import NULL, NUMBERS, Drift, Sort, Term, one_of
from rulec.spec.building import Branch
from rulec.spec.computed import Computed
from rulec.spec.conditions import And, Condition, Constant, IsMissing, Not, Or
from rulec.spec.formulas import Formula, Name, names_in
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.steps import Definition, Terms, Tree, plain_names
from rulec.spec.types import Type
from rulec.support.errors import LimitError
from rulec.support.limits import MAX_STEPS

# Starts the comment of a branch that the reader adds, and drops again if nothing reaches it.
OWN = "\0"
NO_ELSE = OWN + "no ELSE"


class Suggested(str):
    """A name for a step, which may be changed if it is taken."""


class Draft(NamedTuple):
    definition: Definition
    type: Type | None = None


class Drafts:
    """`reserved` holds the names that no step may take unasked: the inputs' and the outputs'."""

    def __init__(
        self, engine: Engine, inputs: Inputs, reserved: Collection[str], floats: bool
    ) -> None:
        self.engine, self.inputs, self._reserved, self._floats = engine, inputs, reserved, floats
        self.steps: dict[str, Draft] = {}
        self.notes: dict[str, None] = {}
        self._filled: set[str] = set()  # steps that may have a value when every input is NULL

    def free(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self.steps or name in self._reserved or name in self.inputs.types:
            count += 1
            name = f"{wanted}_{count}"
        return name

    def add(self, name: str, definition: Definition, known: Term, type: Type | None = None) -> Term:
        """A step under this name, or if it is only `Suggested`, under a free one like it."""
        if len(self.steps) >= MAX_STEPS:
            raise LimitError(f"the query comes to more than {MAX_STEPS:,} steps")
        name = self.free(str(name)) if isinstance(name, Suggested) else name
        self.steps[name] = Draft(definition, type)
        if not self._is_blank(definition):
            self._filled.add(name)
        return known._replace(formula=Name(name), value=None)

    def name(self, name: str, term: Term) -> None:
        """See that a step of this name has the value."""
        if name not in self.steps:
            self.add(name, term.formula or Tree(term_nodes(Constant(True), term)), term)

    def choose(self, name: str, arms: Sequence[tuple[Condition, Term]], otherwise: Term) -> Term:
        known = self.alike([*(term for _, term in arms), otherwise], None)
        branches = [
            Branch(Keyword.ELIF if position else Keyword.IF, test, leaf_of(term), OWN)
            for position, (test, term) in enumerate(arms)
        ]
        branches.append(Branch(Keyword.ELSE, None, leaf_of(otherwise), OWN))
        nodes = tuple(Node(ROOT, *branch[:3], comment=OWN) for branch in branches)
        return self.add(name, Tree(nodes), known)

    def alike(self, terms: Sequence[Term], node: Expression | None) -> Term:
        """What is known of a value that is one of these."""
        samples = {type(x.sample): x.sample for x in terms if x.sample is not None}
        if node is not None and (len(samples) > 1 or Sort.TIME in {x.sort for x in terms}):
            raise refusal(node, "mixes kinds of value, or gives a time, which a spec lacks")
        for each in terms:
            self.inputs.used_as(each, next(iter(samples.values()), None))
        known = one_of([*terms] or [NULL], self.engine)
        self.inputs.link(known)
        return known

    def require_steady(self, term: Term, node: Expression) -> None:
        """Refuse to cut or round a value that the engine may compute a little off."""
        if term.drift is Drift.NOISY and not self._floats:
            raise refusal(
                node,
                "may be computed in floats, whose rounding can put it on the other side of a cut. "
                "If its columns are exact, pass --dialect, and --type with integer or decimal(n); "
                "or pass --floats to accept exact arithmetic in its place",
            )

    def is_steady(self, term: Term) -> bool:
        return self._floats or term.drift is not Drift.NOISY or term.sort not in NUMBERS

    def is_blank_without_inputs(self, term: Term) -> bool:
        return self._is_blank(term.formula) if term.formula else term.value is None

    def _is_blank(self, definition: Definition) -> bool:
        if isinstance(definition, Formula):
            return not self._filled.issuperset(names_in(definition))
        if not isinstance(definition, Tree):
            return isinstance(definition, Terms) and any(
                self._is_blank(Tree(nodes)) and self._holds(nodes[0].condition)
                for nodes in definition.terms
            )
        entered, settled = {ROOT}, set()
        for index, node in enumerate(definition.nodes):
            holds = self._holds(node.condition)
            if node.parent in entered and node.parent not in settled and holds is not False:
                entered.add(index)
                settled.update([node.parent] if holds else [])
                value = node.leaf.values[0] if node.leaf else None
                if value is not None and not (isinstance(value, Computed) and self._lacks(value)):
                    return False
        return True

    def _lacks(self, name: str) -> bool:
        return not self._filled.issuperset(plain_names([name]))

    def _holds(self, condition: Condition | None) -> bool | None:
        """Whether it holds when every input is NULL; None if that is not plain."""
        if condition is None or isinstance(condition, Constant):
            return condition is None or condition.value
        if isinstance(condition, Not):
            return None if (inner := self._holds(condition.part)) is None else not inner
        if isinstance(condition, And | Or):
            found, decisive = set(map(self._holds, condition.parts)), isinstance(condition, Or)
            return decisive if decisive in found else None if None in found else not decisive
        if self._lacks(condition.name):
            return isinstance(condition, IsMissing) and not condition.negated
        return None


def leaf_of(term: Term) -> Leaf:
    return Leaf((as_real(term.value) if isinstance(term.value, Decimal) else term.outcome,))


def term_nodes(condition: Condition, term: Term) -> tuple[Node, ...]:
    """One term of a `sum of` or the like."""
    if condition == Constant(True):
        return (Node(ROOT, Keyword.ALWAYS, None, leaf_of(term)),)
    return (Node(ROOT, Keyword.IF, condition, leaf_of(term), comment=OWN),)
