"""What a FEEL expression comes to while the inputs are still unknown.

A constant stands for itself, and None is `null`. Records, lists and functions exist only here:
by the time that steps are written, they have been taken apart or inlined.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rulec.formats.read.conforming import FALSE
from rulec.spec.conditions import Condition, Operator
from rulec.spec.formulas import Formula
from rulec.spec.steps import Combine
from rulec.spec.types import Value
from rulec.support.errors import LimitError
from rulec.support.limits import MAX_TERMS


@dataclass(frozen=True)
class Term:
    """A name of any type, or arithmetic. It is null where `void` holds, or a name is missing."""

    formula: Formula
    void: Condition = FALSE  # such as where it divides by zero


@dataclass(frozen=True)
class Truth:
    """FEEL's logic has three values: where neither condition holds, it is null."""

    true: Condition
    false: Condition


class Arm(NamedTuple):
    condition: Condition
    value: Feel
    comment: str = ""


@dataclass(frozen=True)
class Choice:
    """An `if`, or a table. Without an `otherwise`, the arms may leave a gap."""

    arms: tuple[Arm, ...]
    otherwise: tuple[Feel] | tuple[()] = ()
    ordered: bool = True


@dataclass(frozen=True)
class Items:
    """A list. Each arm is a member where its condition holds."""

    arms: tuple[Arm, ...]
    step: str | None = field(default=None, compare=False)  # that holds it, if one does

    def __post_init__(self) -> None:
        if self.size > MAX_TERMS:
            raise LimitError(f"the model builds a list of more than {MAX_TERMS:,} members")

    @cached_property
    def size(self) -> int:
        return sum(1 + (x.value.size if isinstance(x.value, Items) else 0) for x in self.arms)


@dataclass(frozen=True)
class Aggregate:
    """The sum, least or greatest of a list."""

    combine: Combine
    arms: tuple[Arm, ...]


@dataclass(frozen=True, eq=False)
class Record:
    """A context or a structure. Its fields are worked out when asked for."""

    fields: Mapping[str, Callable[[], Feel]]


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    parameters: Sequence[str]
    body: Callable[[Mapping[str, Feel]], Feel]


@dataclass(frozen=True)
class Test:
    """A range such as `[1..5)` or `< 5`: comparisons that must all hold."""

    sides: tuple[tuple[Operator, Feel], ...]


Feel = Value | None | Term | Truth | Choice | Items | Aggregate | Record | Function | Test
Scope = ChainMap[str, Callable[[], Feel]]


def known(value: Feel) -> Callable[[], Feel]:
    return lambda: value


def record(values: Mapping[str, Feel]) -> Record:
    return Record({name: known(value) for name, value in values.items()})


def extended(scope: Scope, values: Mapping[str, Feel]) -> Scope:
    return scope.new_child(dict(record(values).fields))
