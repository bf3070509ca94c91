"""Steps as PMML expressions, with a bound on how far their doubles can stray.

A cut or a rounding is safe on a double that is the nearest to the true value. It is also safe on a
value with so many decimal places, if the error is under half of the last: it is then made midway
between two values. Anything else needs the user's word that floats will do.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

from rulec.formats.pmml.write.predicates import (
    Lines,
    Predicates,
    Truths,
    applied,
    constant,
    reference,
)
from rulec.formats.read.assembling import excerpt
from rulec.geometry.lowering import Program
from rulec.geometry.steps.plan import Plan, formula_of
from rulec.spec.computed import Computed, Difference
from rulec.spec.formulas import Call, Formula, Name, Operation, fold, names_in, parts
from rulec.spec.model import ROOT
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

_ROUNDOFF = 2.0**-52
_DEEPEST = 50  # of the `if`s in one expression


class Stray(NamedTuple):
    size: float = math.inf  # no value is further from zero
    error: float = math.inf
    places: int | None = None  # of every true value
    is_nearest: bool = False

    @property
    def is_on_grid(self) -> bool:
        return self.places is not None and self.error < 0.25 * 10.0**-self.places


def stray_of(number: Decimal) -> Stray:
    places = len(f"{number:f}".partition(".")[2].rstrip("0"))
    is_nearest = Decimal(repr(float(number))) == number
    return _rounded(abs(float(number)), 0, places)._replace(is_nearest=is_nearest)


def _rounded(size: float, error: float, places: int | None) -> Stray:
    if places == 0 and not error and size < 2**53:
        return Stray(size, 0, 0, True)
    return Stray(size, error + (size + error) * _ROUNDOFF, places)


def one_of(strays: Sequence[Stray]) -> Stray:
    places = [each.places for each in strays if each.places is not None]
    return Stray(
        max((each.size for each in strays), default=0),
        max((each.error for each in strays), default=0),
        max(places, default=0) if len(places) == len(strays) else None,
        all(each.is_nearest for each in strays),
    )


def computed_from(operation: Operation, strays: list[Stray]) -> Stray:
    if operation in (Operation.MIN, Operation.MAX, Operation.NEGATE):
        return one_of(strays)
    a, b = strays[0], strays[-1]
    if a.places is None or b.places is None or math.isinf(a.size + b.size):
        return Stray()
    if operation in (Operation.ADD, Operation.SUBTRACT):
        return _rounded(a.size + b.size, a.error + b.error, max(a.places, b.places))
    if operation is Operation.MULTIPLY:
        error = a.size * b.error + b.size * a.error + a.error * b.error
        return _rounded(a.size * b.size, error, a.places + b.places)
    return Stray()


class Expressions:
    """Knows the field that holds each input and step, and how far it strays."""

    def __init__(self, plan: Plan, floats: bool) -> None:
        self.plan, self.floats = plan, floats
        self.predicates, self.truths = Predicates(plan.axes), Truths(plan.axes)
        self.truths.names, self.truths.grids = self.predicates.names, self.predicates.grids
        self.inputs = {each.name: each.type for each in plan.policy.inputs}
        self.strays = {name: _stray_of_input(type) for name, type in self.inputs.items()}
        self.fields = {name: name for name in self.inputs}

    def hold(self, name: str, field: str, stray: Stray) -> None:
        self.fields[name], self.strays[name] = field, stray
        self.predicates.names[self.plan.index[name]] = field

    def allow_cuts(self, axes: Iterable[int]) -> None:
        for number in axes:
            axis = self.plan.axes[number]
            stray = self.strays[axis.name]
            if axis.name in self.inputs or not axis.type.is_number or stray.is_nearest:
                continue
            if stray.is_on_grid and stray.places is not None:
                self.predicates.grids[number] = stray.places
            else:
                self._require_floats(f"cuts {excerpt(axis.name)}")

    def _require_floats(self, what: str) -> None:
        if not self.floats:
            raise FormatError(
                f"it {what}, which PMML computes in floats, so a row on the edge could fall "
                "either way; if floats will do, give --floats"
            )

    def in_place(self, value: Computed) -> tuple[Lines, Stray]:
        """A value that a condition computes."""
        if (formula := formula_of(value)) is None:
            raise FormatError("PMML has no lists")
        stray = self.stray(formula)
        if isinstance(sides := value.computation, Difference):
            # Only its sign is tested, and subtraction keeps that.
            is_nearest = all(self.stray(each).is_nearest for each in (sides.left, sides.right))
            stray = stray._replace(is_nearest=is_nearest)
        return self.formula(formula), stray

    def stray(self, formula: Formula) -> Stray:
        return fold(formula, stray_of, self.strays.__getitem__, computed_from)

    def stray_of_outcomes(self, values: Iterable[Value | None]) -> Stray:
        return one_of(
            [
                stray_of(each) if isinstance(each, Decimal) else self.stray(_formula(each))
                for each in set(values)
                if isinstance(each, Decimal | Computed)
            ]
        )

    def formula(self, formula: Formula) -> Lines:
        types = {name: self.plan.axes[self.plan.index[name]].type for name in names_in(formula)}
        for name, type in types.items():
            if name in self.inputs and type.rounding:
                raise FormatError(f"it computes with {excerpt(name)}, a rounded input")
            if not (type.is_number or isinstance(formula, Name)):
                raise FormatError(f"it computes with {excerpt(name)}, which is not a number")

        def field(name: str) -> Lines:
            # Evaluators overflow and round where both sides are integers.
            is_integer = name in self.inputs and types[name].kind is Kind.INTEGER
            own = reference(self.fields[name])
            return applied("*", own, constant(Decimal(1))) if is_integer else own

        lines = fold(formula, constant, field, _applied)
        blanks = [self.fields[name] for name, type in types.items() if type.missing]
        if not blanks or not any(isinstance(each, Call) for each in parts(formula)):
            return lines
        # Only the four signs pass a blank on: `min` skips it, and others may fail.
        present = [self.truths.simple(each, "isNotMissing") for each in blanks]
        return applied("if", self.truths.every(present), lines)

    def block(self, tree: Program, position: int, unmatched: Value | None = None) -> Lines:
        """A tree as nested `if`s."""
        spec = tree.spec

        def beneath(parent: int, depth: int) -> Lines:
            if parent in spec.leaves:
                value = spec.leaves[parent].values[position]
                return (
                    self.formula(_formula(value))
                    if isinstance(value, Computed)
                    else constant(value)
                )
            branches = spec.blocks[parent]
            if depth + len(branches) > _DEEPEST:
                raise FormatError(f"it has formulas or blanks in over {_DEEPEST} branches in turn")
            lines = constant(unmatched) if parent == ROOT and unmatched is not None else []
            for node in reversed(branches):
                inside = beneath(node, depth + len(branches))
                test = self.truths.region(tree.conditions[node])
                is_sure = test == self.truths.truth(True)
                lines = inside if is_sure else applied("if", test, inside, lines)
            return lines

        return beneath(ROOT, 0)

    def rounded(self, field: str, stray: Stray, type: Type) -> tuple[Lines, Stray]:
        nudge = Decimal(0)  # half of the last place, which keeps a value on an edge off it
        if stray.places is not None and stray.is_on_grid:
            nudge = Decimal("0.5").scaleb(min(type.places - stray.places, -1))
            if not computed_from(Operation.MULTIPLY, [stray, stray_of(Decimal(40))]).is_on_grid:
                self._require_floats("rounds a value")
        else:
            self._require_floats("rounds a value")
        scale = constant(Decimal(10**type.places))
        units = applied("*", reference(field), scale)
        shift = constant(nudge + Decimal("0.5") * (type.rounding == "nearest"))
        down = applied("floor", applied("+", units, shift))
        up = applied("ceil", applied("-", units, shift))
        whole = {"down": down, "up": up}.get(type.rounding or "") or applied(
            "if", self.truths.simple(field, "lessThan", Decimal(0)), up, down
        )
        lines = applied("/", whole, scale)
        if type.missing:
            lines = applied("if", self.truths.simple(field, "isNotMissing"), lines)
        return lines, _rounded(stray.size + 1, 0, type.places)._replace(is_nearest=True)


def _formula(value: Computed) -> Formula:
    formula = formula_of(value)
    assert formula is not None
    return formula


def _stray_of_input(type: Type) -> Stray:
    ends = [type.bounds.low, type.bounds.high] if type.bounds else [None]
    size = max(abs(float(each)) if isinstance(each, Decimal) else math.inf for each in ends)
    places = type.places if type.kind in (Kind.INTEGER, Kind.DECIMAL) else None
    return _rounded(size, 0, places)._replace(is_nearest=type.kind is not Kind.FLOAT32)


def _applied(operation: Operation, arguments: list[Lines]) -> Lines:
    one, minus_one = constant(Decimal(1)), constant(Decimal(-1))
    if operation is Operation.NEGATE:
        return applied("*", minus_one, *arguments)
    if operation is Operation.LOGISTIC:
        return applied(
            "/", one, applied("+", one, applied("exp", applied("*", minus_one, *arguments)))
        )
    return applied("pow" if operation is Operation.POWER else operation.value, *arguments)


def summed(strays: Iterable[Stray]) -> Stray:
    return reduce(lambda a, b: computed_from(Operation.ADD, [a, b]), strays, stray_of(Decimal(0)))
