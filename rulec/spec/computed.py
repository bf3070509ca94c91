"""Values that a branch computes in place, such as the left of `Age + Time / 12 > 70`.

Each stands in a condition as a name, or in a leaf as a value, and is its own text. So a block is
still tests on names with values in its leaves, and code for one tree needs no arithmetic:

    Age + Time / 12 > 70     Compare(Computed(that formula), ">", 70)
    new > 1.15 * last        Compare(Computed(Difference(new, 1.15 * last)), ">", 0)
    K02 in reasons           Compare(Computed(Holds("K02", "reasons")), "=", True)
    reasons is not empty     Compare(Computed(IsEmpty("reasons")), "=", False)
    -> 0.2 * taxable         Leaf((Computed(that formula),))
    -> grade                 Leaf((Computed(Name("grade")),))

Make one with `rulec.spec.printer.computed`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from rulec.spec.formulas import Chain, Formula, Operation, names_in
from rulec.spec.types import Value


@dataclass(frozen=True, slots=True)
class Difference:
    """Two numbers or two dates that are compared, neither of them a constant."""

    left: Formula
    right: Formula

    @property
    def formula(self) -> Formula:
        return Chain(self.left, ((Operation.SUBTRACT, self.right),))


@dataclass(frozen=True, slots=True)
class Holds:
    value: Value
    list: str


@dataclass(frozen=True, slots=True)
class IsEmpty:
    list: str


Computation = Formula | Difference | Holds | IsEmpty


class Computed(str):
    """It equals no plain text, so `-> income` the value is never `income` the label."""

    computation: Computation

    def __new__(cls, text: str, computation: Computation) -> Self:
        made = super().__new__(cls, text)
        made.computation = computation
        return made

    def __getnewargs__(self) -> tuple[str, Computation]:  # type: ignore[override]
        return str.__str__(self), self.computation

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Computed) and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    @property
    def names(self) -> list[str]:
        """The inputs and steps that it is computed from."""
        what = self.computation
        if isinstance(what, Holds | IsEmpty):
            return [what.list]
        return names_in(what.formula if isinstance(what, Difference) else what)
