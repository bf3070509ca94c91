"""Inputs as variables, and values of every type as numbers and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import count, islice
from math import inf
from typing import NamedTuple

from rulec.geometry.axes import LabelAxis, NumberAxis
from rulec.geometry.steps.exact import Scalar, as_datum
from rulec.geometry.steps.plan import Plan
from rulec.spec.computed import Computed, Holds
from rulec.spec.findings import Datum
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import (
    Bound,
    Domain,
    Number,
    Term,
    double,
    plain,
    round_to,
    single,
    size,
)

_MOST_CUTS = 128  # that are kept as places to try
_LAST_SINGLE = 2**128 - 2**104
NO_LABEL = -1  # the number of a label that is not in the type


class Wire(NamedTuple):
    """An input or a step. Where it is missing, its value may be anything."""

    value: Term
    missing: Term


class Inputs:
    """The variables that some plans share."""

    def __init__(self, circuit: Circuit, inputs: Sequence[Variable], plans: Sequence[Plan]) -> None:
        self.circuit, self._plans = circuit, plans
        self.types = {each.name: each.type for each in inputs}
        self._codes: dict[Sequence[Value] | None, dict[Value, int]] = {}
        self.variables: dict[str, list[Term]] = {}  # the value, then whether it is missing
        self.wires: dict[str, Wire] = {}
        for each in inputs:
            own = self.variables[each.name] = [self._variable(each)]
            if each.type.missing:
                own.append(
                    circuit.variable(Domain(f"{each.name} is missing", flag_of=own[0]), 0, 1, 1)
                )
            missing = circuit.compare(own[1], ">") if each.type.missing else circuit.false
            self.wires[each.name] = Wire(own[0], missing)

    def _variable(self, input: Variable) -> Term:
        name, type, make = input.name, input.type, self.circuit.variable
        cuts = sorted(
            {self.number(it, type) for it in self._cuts(name)} - {NO_LABEL * type.is_label}
        )
        if labels := self.labels(type):
            return make(Domain(name, cuts=cuts, is_label=True), 0, len(labels) - 1, 1)
        bounds = type.bounds or Interval(None, None, False, False)
        if type.kind is Kind.DATE:
            bounds = Interval(
                bounds.low or date.min,
                bounds.high or date.max,
                bounds.low_closed or not bounds.low,
                bounds.high_closed or not bounds.high,
            )
        low: Bound = -inf if bounds.low is None else self.number(bounds.low, type)
        high: Bound = inf if bounds.high is None else self.number(bounds.high, type)
        if (grid := grid_of(type)) is None:
            held = _held_as_single if type.kind is Kind.FLOAT32 else double
            opened = not bounds.low_closed, not bounds.high_closed
            return make(Domain(name, *opened, held, cuts), low, high, None)
        if not isinstance(low, float):
            low = (
                round_to(low, grid, "up") if bounds.low_closed else plain((low // grid + 1) * grid)
            )
        if not isinstance(high, float):
            last = round_to(high, grid, "down")
            high = plain(last - grid) if last == high and not bounds.high_closed else last
        usual = date(2000, 1, 1).toordinal() if type.kind is Kind.DATE else 0
        return make(Domain(name, cuts=cuts, usual=usual), low, high, grid)

    def _cuts(self, name: str) -> Iterator[Value]:
        for plan in self._plans:
            axis = plan.axes[plan.index[name]] if name in plan.index else None
            if isinstance(axis, LabelAxis):
                yield from axis.labels
            elif isinstance(axis, NumberAxis):
                stride = 1 + axis.size // _MOST_CUTS
                lows = (axis.interval(cell, cell + 1).low for cell in range(1, axis.size, stride))
                yield from (each for each in lows if each is not None)

    def labels(self, type: Type) -> Sequence[Value]:
        """The values that are numbered from 0; none for a number or a date."""
        if type.kind is Kind.CATEGORY:
            return self._categories
        return (False, True) if type.kind is Kind.BOOLEAN else type.labels

    @cached_property
    def _categories(self) -> tuple[Value, ...]:
        """Two labels that are written nowhere, so that a pair can differ; then all that are."""
        named: list[object] = []
        for plan in self._plans:
            named += (it for axis in plan.axes if isinstance(axis, LabelAxis) for it in axis.labels)
            tests = (each.computation for each in plan.computed.values())
            named += (each.value for each in tests if isinstance(each, Holds))
            trees = (tree.spec for stage in plan.stages for tree in stage.trees)
            named += (it for tree in trees for leaf in tree.leaves.values() for it in leaf.values)
            for claim in plan.policy.claims:
                named += (value for _, value in getattr(claim, "inputs", ()))
        labels = {it: None for it in named if isinstance(it, str) and not isinstance(it, Computed)}
        others = (f"other_{number}" if number > 1 else "other" for number in count(1))
        return (*islice((each for each in others if each not in labels), 2), *labels)

    def number(self, value: Value, type: Type) -> Number:
        if isinstance(value, Decimal):
            return plain(Fraction(value))
        if isinstance(value, date):
            return value.toordinal()
        key = None if type.kind is Kind.CATEGORY else self.labels(type)
        if key not in self._codes:
            self._codes[key] = {label: at for at, label in enumerate(self.labels(type))}
        return self._codes[key].get(value, NO_LABEL)

    def scalar(self, number: Number, type: Type) -> Scalar:
        if labels := self.labels(type):
            return labels[int(number)]  # type: ignore[return-value]
        return date.fromordinal(int(number)) if type.kind is Kind.DATE else Fraction(number)

    def row(self, point: Point, names: Iterable[str]) -> dict[str, Datum]:
        """These inputs, as data holds them."""
        return {name: self._datum(point, name) for name in names}

    def _datum(self, point: Point, name: str) -> Datum:
        (value, missing), type = self.wires[name], self.types[name]
        if point[missing]:
            return None
        if not value.grid and size(point[value]) >= 2**63:
            return float(point[value])
        return as_datum(self.scalar(point[value], type))


def _held_as_single(value: Number) -> Number:
    return single(max(-_LAST_SINGLE, min(value, _LAST_SINGLE)))


def grid_of(type: Type) -> Number | None:
    if type.kind in (Kind.REAL, Kind.FLOAT32):
        return None
    return plain(Fraction(1, 10**type.places))
