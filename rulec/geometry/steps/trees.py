"""One step of a Policy as a Decision, for the jobs that handle one tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rulec.geometry.steps.plan import plan_of
from rulec.spec.computed import Computed
from rulec.spec.conditions import atoms
from rulec.spec.model import Decision, Node, Spec, require_spec
from rulec.spec.printer import show_name
from rulec.spec.steps import Step, Terms, Tree, as_policy, computed_outcomes
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import OptionError
from rulec.support.prose import closest, listed


class Part(NamedTuple):
    """One of a spec's trees. A plain tree has no step, and a block no term."""

    step: str | None
    term: int | None  # from 1
    tree: Decision


def step_named(spec: Spec, name: str) -> Step:
    steps = as_policy(spec).step_of
    if name not in steps:
        guess = closest(name, steps)
        hint = f"did you mean {guess}?" if guess else f"it has {listed([*steps])}"
        raise OptionError(f"the spec has no step {name}; {hint}")
    return steps[name]


def block_step(spec: Spec, name: str | None) -> Step:
    """The step of that name, which must be a block; with no name, the spec's only step."""
    require_spec(spec)
    steps = as_policy(spec).steps
    blocks = [show_name(each.name) for each in steps if isinstance(each.definition, Tree)]
    step = step_named(spec, name) if name is not None else steps[0]
    if isinstance(step.definition, Tree) and (name is not None or len(steps) == 1):
        return step
    fault = "the spec has steps" if name is None else f"{show_name(name)} is not a block"
    advice = f"name one with --step: {listed(blocks, last='or')}" if blocks else "it has no block"
    raise OptionError(f"this job handles one tree, and {fault}; {advice}")


def tree_of(spec: Spec, step: str | None = None, term: int | None = None) -> Decision:
    """A block, or one `term` of a step, with the same node numbers and spans.

    Its inputs are what it tests: inputs, steps, and values that it computes in place. If a leaf
    has a formula, that output is a `category` whose values are `Computed` text.
    """
    if isinstance(spec, Decision) and step is None:
        return spec
    chosen = block_step(spec, step) if term is None or step is None else step_named(spec, step)
    if isinstance(spec, Decision):
        return spec
    plan = plan_of(spec)
    program = plan.stage_of[chosen.name].trees[term or 0]
    inputs = [Variable(plan.axes[at].name, plan.axes[at].type) for at in program.tested]
    names, nodes = {each.name for each in inputs}, program.spec.nodes
    outputs = chosen.variables
    if any(computed_outcomes(nodes)):
        outputs = tuple(_as_text(each, at, nodes) for at, each in enumerate(outputs))
    assumptions = [
        each for each in spec.assumptions if {it.name for it in atoms(each.condition)} <= names
    ]
    decision = Decision(tuple(inputs), outputs, nodes, assumptions=tuple(assumptions))
    object.__setattr__(decision, "source", spec.source)
    return decision


def parts_of(spec: Spec, step: Step) -> list[Part]:
    if isinstance(spec, Decision):
        return [Part(None, None, spec)]
    if not isinstance(step.definition, Terms):
        return [Part(step.name, None, tree_of(spec, step.name))]
    return [Part(step.name, at + 1, tree_of(spec, step.name, at)) for at in range(len(step.trees))]


def _as_text(output: Variable, position: int, nodes: Sequence[Node]) -> Variable:
    values = (node.leaf.values[position] for node in nodes if node.leaf)
    if not any(isinstance(value, Computed) for value in values):
        return output
    return replace(output, type=Type(Kind.CATEGORY, missing=output.type.missing))
