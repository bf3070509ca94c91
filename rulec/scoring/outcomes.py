"""What each leaf answers, as arrays in the order of the leaves."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np

from rulec.data.convert.cells import Array
from rulec.scoring.compiled.forks import Lowered
from rulec.spec.model import Decision, Leaf
from rulec.spec.types import Kind, Type, Value
from rulec.support.collector import paused
from rulec.support.errors import OptionError
from rulec.support.prose import listed


def as_array(values: Sequence[Value | None], type: Type) -> Array:
    """A missing value is NaN among numbers, NaT among dates, and None among the rest."""
    complete = not type.missing and None not in values
    if type.is_number:
        whole = complete and type.kind is Kind.INTEGER
        if whole and all(isinstance(each, Decimal) and -(2**63) <= each < 2**63 for each in values):
            return np.array(values, np.int64)
        return np.array(values, np.float64)
    if type.kind is Kind.DATE:
        return np.array(values, "datetime64[D]")
    return np.array(values, np.bool_ if complete and type.kind is Kind.BOOLEAN else object)


def _shares_of(leaf: Leaf) -> frozenset[tuple[Value, Decimal]]:
    counts = leaf.stats.counts if leaf.stats else ()
    total = sum(count for _, count in counts)
    return frozenset((value, count / total) for value, count in counts if count)


class Outcomes:
    def __init__(self, spec: Decision, lowered: Lowered | None = None) -> None:
        self._spec, self._lowered = spec, lowered
        self._shares: dict[int, Array] = {}
        self._kinds: dict[bool, Array] = {}

    @cached_property
    def _leaves(self) -> Collection[Leaf]:
        if self._lowered is None:
            return self._spec.leaves.values()
        with paused():
            leaves = self._lowered.forks.leaves()
        return [leaves[at] for at in self._lowered.order.tolist()]

    @cached_property
    def names(self) -> Array:
        return np.array(list(self._spec.leaf_names.values()), object)

    @cached_property
    def values(self) -> dict[str, Array]:
        lowered, first = self._lowered, self._spec.outputs[0]
        if lowered and lowered.forks.numbers is not None and first.type.kind is Kind.REAL:
            return {first.name: lowered.forks.numbers[lowered.order] + 0.0}  # never -0.0
        leaves = self._leaves
        return {
            output.name: as_array([leaf.values[position] for leaf in leaves], output.type)
            for position, output in enumerate(self._spec.outputs)
        }

    def kinds(self, with_shares: bool = False) -> Array:
        """A number for each leaf, the same for those that give the same; then -1, for no leaf."""
        if with_shares not in self._kinds:
            numbers: dict[object, int] = {}
            given = (
                (leaf.values, _shares_of(leaf) if with_shares else None) for leaf in self._leaves
            )
            kinds = [numbers.setdefault(each, len(numbers)) for each in given]
            self._kinds[with_shares] = np.array([*kinds, -1])
        return self._kinds[with_shares]

    def position(self, output: str | None = None) -> int:
        """Where an output stands among the spec's; it need not be named if it is the only one."""
        names = [each.name for each in self._spec.outputs]
        if output in names:
            return names.index(output)
        if output is not None:
            raise OptionError(f"the spec has no output {output}, only {listed(names)}")
        if len(names) > 1:
            raise OptionError(f"name one of the spec's outputs: {listed(names, last='or')}")
        return 0

    @cached_property
    def counted(self) -> int | None:
        """The position of the output whose classes the leaves' counts are of, if any has them."""
        leaves = self._leaves
        seen = {value for leaf in leaves if leaf.stats for value, _ in leaf.stats.counts}
        if not seen:
            return None
        return max(
            range(len(self._spec.outputs)), key=lambda at: len(seen.intersection(self._named(at)))
        )

    def _named(self, position: int) -> list[Value]:
        type = self._spec.outputs[position].type
        if type.kind is Kind.BOOLEAN:
            return [False, True]
        given = (leaf.values[position] for leaf in self._leaves)
        return [*type.labels] or [value for value in dict.fromkeys(given) if value is not None]

    def _classified(self, output: str | None) -> int:
        outputs = self._spec.outputs
        if output is None and self.counted is not None:
            return self.counted
        labelled = [each.name for each in outputs if not each.type.is_number]
        position = self.position(labelled[0] if output is None and len(labelled) == 1 else output)
        type = outputs[position].type
        if type.is_number and type.kind is not Kind.INTEGER and position != self.counted:
            raise OptionError(
                f"{outputs[position].name} is a number, so it has no class shares; "
                "they need an output of labels, or leaves with `counts`"
            )
        return position

    def classes(self, output: str | None = None) -> list[Value]:
        """In the declared order; sorted where the type lists none."""
        position = self._classified(output)
        classes = dict.fromkeys(self._named(position))
        if position == self.counted:
            for leaf in self._leaves:
                classes.update(leaf.stats.counts if leaf.stats else ())
        if self._spec.outputs[position].type.labels:
            return list(classes)
        return sorted(classes, key=lambda value: (type(value).__name__, value))

    def shares(self, output: str | None = None) -> Array:
        """Leaves by classes. A leaf without counts is sure of its outcome; a missing one is NaN."""
        position = self._classified(output)
        if position not in self._shares:
            column = {value: at for at, value in enumerate(self.classes(output))}
            counts = np.zeros((len(self._leaves), len(column)))
            for row, leaf in zip(counts, self._leaves, strict=True):
                if leaf.stats and position == self.counted:
                    for value, count in leaf.stats.counts:
                        row[column[value]] = count
                if (outcome := leaf.values[position]) is not None and not row.any():
                    row[column[outcome]] = 1
            with np.errstate(invalid="ignore"):
                self._shares[position] = counts / counts.sum(axis=1, keepdims=True)
        return self._shares[position]
