"""A Policy: a spec that is a sequence of steps, each of which names a value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from rulec.spec.computed import Computed
from rulec.spec.conditions import Condition, atoms
from rulec.spec.formulas import Formula, names_in
from rulec.spec.model import Decision, Node, Spec, Statement
from rulec.spec.types import Span, Variable


class Combine(StrEnum):
    SUM = "sum of"
    HIGHEST = "highest of"
    LOWEST = "lowest of"
    LIST = "list of"


@dataclass(frozen=True, slots=True)
class Tree:
    """A block. Its nodes are numbered from 0, as a Decision's are."""

    nodes: Sequence[Node]
    top_level: bool = False  # it stands at the margin, and gives the outputs that no step defines


@dataclass(frozen=True, slots=True)
class Terms:
    """Trees whose values combine. A term whose top level matches nothing adds nothing."""

    combine: Combine
    terms: tuple[Sequence[Node], ...]


Definition = Formula | Condition | Tree | Terms


@dataclass(frozen=True, slots=True)
class Step(Statement):
    # One, except that the top-level tree may give several. A list's type is that of its members.
    variables: tuple[Variable, ...]
    definition: Definition
    is_output: bool = False
    # If the type is written it is a claim, and may round. If not, it plainly holds every value.
    is_declared: bool = False
    span: Span | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.variables[0].name

    @property
    def is_list(self) -> bool:
        return isinstance(self.definition, Terms) and self.definition.combine is Combine.LIST

    @property
    def is_top_level(self) -> bool:
        return isinstance(self.definition, Tree) and self.definition.top_level

    @property
    def trees(self) -> tuple[Sequence[Node], ...]:
        if isinstance(self.definition, Terms):
            return self.definition.terms
        return (self.definition.nodes,) if isinstance(self.definition, Tree) else ()

    @property
    def uses(self) -> list[str]:
        """The inputs and steps that its definition names, each once."""
        if isinstance(self.definition, Formula):
            return plain_names(names_in(self.definition))
        if isinstance(self.definition, Condition):
            return plain_names(atom.name for atom in atoms(self.definition))
        return plain_names(
            name for nodes in self.trees for name in (*tested_by(nodes), *computed_outcomes(nodes))
        )


@dataclass(frozen=True, repr=False)
class Policy(Spec):
    """`outputs` are the variables of the output steps, in order. `assume` names only inputs."""

    steps: tuple[Step, ...]

    def __repr__(self) -> str:
        return f"<Spec: {len(self.inputs)} inputs, {len(self.steps)} steps>"

    @cached_property
    def step_of(self) -> dict[str, Step]:
        return {variable.name: step for step in self.steps for variable in step.variables}

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The inputs, then the steps."""
        named = (*self.inputs, *(each for step in self.steps for each in step.variables))
        return {each.name: each for each in named}


def outputs_of(steps: Iterable[Step]) -> tuple[Variable, ...]:
    return tuple(variable for step in steps if step.is_output for variable in step.variables)


def as_policy(spec: Spec) -> Policy:
    """Any spec as steps: a plain tree is the case of one."""
    if isinstance(spec, Policy):
        return spec
    assert isinstance(spec, Decision)
    tree = Tree(spec.nodes, top_level=True)
    policy = Policy(
        spec.inputs,
        spec.outputs,
        (Step(spec.outputs, tree, is_output=True, is_declared=spec.outputs_declared),),
        assumptions=spec.assumptions,
        claims=spec.claims,
        learned=spec.learned,
        catch_all=spec.catch_all,
        inputs_declared=spec.inputs_declared,
        outputs_declared=spec.outputs_declared,
        header=spec.header,
        footer=spec.footer,
    )
    object.__setattr__(policy, "source", spec.source)
    return policy


def tested_by(nodes: Iterable[Node]) -> Iterator[str]:
    return (atom.name for node in nodes if node.condition for atom in atoms(node.condition))


def computed_outcomes(nodes: Iterable[Node]) -> Iterator[Computed]:
    values = (value for node in nodes if node.leaf for value in node.leaf.values)
    return (value for value in values if isinstance(value, Computed))


def plain_names(names: Iterable[str]) -> list[str]:
    """Each name once, with a computed one replaced by those that it is computed from."""
    found = (each.names if isinstance(each, Computed) else [each] for each in dict.fromkeys(names))
    return list(dict.fromkeys(name for each in found for name in each))
