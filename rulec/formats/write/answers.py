"""What an export gives for each leaf: the outputs, the leaf's name, or the share of a class."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from rulec.geometry.thresholds import shortest_decimal
from rulec.scoring.outcomes import Outcomes
from rulec.spec.model import Decision
from rulec.spec.printer import plain_text
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import OptionError
from rulec.support.prose import listed

LEAF = "leaf"


class Answer(NamedTuple):
    name: str
    type: Type
    values: Mapping[int, Value | None]  # by the node of each leaf


def answers(spec: Decision, output: str | None = None) -> list[Answer]:
    """Every output, or just what `output` names."""
    found = [
        Answer(each.name, each.type, {node: leaf.values[at] for node, leaf in spec.leaves.items()})
        for at, each in enumerate(spec.outputs)
        if output in (None, each.name)
    ]
    if found or output is None:
        return found
    if output == LEAF:
        return [leaf_names(spec)]
    classes = shares(spec) if Outcomes(spec).counted is not None else []
    if found := [each for each in classes if each.name in (output, f"p_{output}")]:
        return found[:1]
    choices = [*(each.name for each in spec.outputs), LEAF, *(each.name for each in classes)]
    raise OptionError(f"there is no output {output!r}; pick {listed(choices, 12, last='or')}")


def one_answer(spec: Decision, output: str | None) -> Answer:
    """`answers`, for a format that holds a single value."""
    first, *others = found = answers(spec, output)
    if others:
        names = listed([each.name for each in found], last="or")
        raise OptionError(f"this format holds one output; pick {names} with --output")
    return first


def leaf_names(spec: Decision) -> Answer:
    return Answer(LEAF, Type(Kind.CATEGORY), spec.leaf_names)


def shares(spec: Decision, output: str | None = None) -> list[Answer]:
    """The share of each class, named as `rulec predict` names its column."""
    outcomes, found = Outcomes(spec), []
    for value, column in zip(outcomes.classes(output), outcomes.shares(output).T, strict=True):
        values = [None if share.is_nan() else share for share in map(shortest_decimal, column)]
        name = f"p_{plain_text(value)}"
        found.append(Answer(name, Type(Kind.REAL), dict(zip(spec.leaves, values, strict=True))))
    return found
