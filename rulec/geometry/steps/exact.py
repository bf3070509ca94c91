"""One row through a Plan, in exact arithmetic. This is the definition of scoring steps.

Witnesses are confirmed here, `explain` reads it, and the scorer hands it every row that floats
cannot settle.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from rulec.geometry.cells import contains
from rulec.geometry.regions import Region
from rulec.geometry.scales import scale_of
from rulec.geometry.steps.arithmetic import Undefined, apply
from rulec.geometry.steps.plan import Plan, Stage, formula_of
from rulec.spec.computed import Computed, Holds
from rulec.spec.findings import Datum
from rulec.spec.formulas import Name, fold
from rulec.spec.model import ROOT, Keyword
from rulec.spec.printer import show_value
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value

Scalar = Fraction | date | bool | str | None  # None is missing
Exact = Scalar | tuple[Scalar, ...]  # a tuple is a list
LARGEST = Fraction(2**1024 - 2**970)  # what rounds to a finite float64 lies below this
_SHOWN_BITS = 4096


class Fault(NamedTuple):
    """Why a row has no answer."""

    cause: Literal["type", "assume", "gap", "overlap", "undefined", "range"]
    name: str = ""  # of the input that is outside its type, or of the step
    tree: int = 0  # which of the stage's trees
    # The parent of the block with the gap (none if no term applies), the two leaves of an overlap,
    # the branch whose formula has no value, or the leaf whose value is out of range.
    nodes: tuple[int, ...] = ()
    value: Exact = None  # what is out of range
    why: str = ""  # of `undefined`, such as "divides by zero"


class _Stop(Exception):
    """Its argument is a Fault."""


@dataclass
class Run:
    """The inputs and the steps of one row, as far as it has an answer."""

    plan: Plan
    values: dict[str, Exact] = field(default_factory=dict)
    # By step, the leaf that each tree gave, and its value; None for a term that adds nothing.
    leaves: dict[str, list[int | None]] = field(default_factory=dict)
    terms: dict[str, list[Scalar]] = field(default_factory=dict)
    fault: Fault | None = None
    _cells: dict[int, int] = field(default_factory=dict)
    _why: str = ""

    def holds(self, region: Region | None) -> bool:
        """Whether the row lies in a region that names only what it has values for."""
        if region is None:
            return False
        for axis, cells in region.box.items():
            if not contains(cells, self.cell(axis)):
                return False
        return not any(map(self.holds, region.holes))

    def cell(self, number: int) -> int:
        if number not in self._cells:
            plan, axis = self.plan, self.plan.axes[number]
            name = axis.name
            value: Any
            if not isinstance(name, Computed):
                value = self.values[name]
            else:
                is_flag = number not in plan.computed
                try:
                    value = self.compute(name)
                    value = False if is_flag else value
                except Undefined as error:
                    value, self._why = is_flag or Fraction(0), str(error)
            cell = axis.cell_of(value)
            assert cell is not None
            self._cells[number] = cell
        return self._cells[number]

    def compute(self, value: Computed) -> Scalar:
        """Raises `Undefined`. If anything that it names is missing, so is the result."""
        values: dict[str, Any] = self.values
        formula, what = formula_of(value), value.computation
        if formula is None:
            members = values[value.names[0]]
            return exact(what.value) in members if isinstance(what, Holds) else not members
        if isinstance(formula, Name):
            named: Scalar = values[formula.name]
            return named
        if any(values[name] is None for name in value.names):
            return None
        return fold(formula, Fraction, lambda name: _number(values[name]), apply)

    def _take(self, stage: Stage) -> None:
        step = stage.step
        leaves = self.leaves[step.name] = [self._leaf(stage, at) for at in range(len(stage.trees))]
        for position, variable in enumerate(step.variables):
            terms = [self._outcome(stage, at, leaf, position) for at, leaf in enumerate(leaves)]
            found = [each for each, leaf in zip(terms, leaves, strict=True) if leaf is not None]
            self.terms[variable.name] = terms
            if stage.combine is Combine.LIST:
                members = (each for each in found if each is not None)
                self.values[step.name] = tuple(self._fit(stage, 0, each) for each in members)
            elif None in found:
                self._allow_missing(stage, position)
            elif not found and stage.combine is not Combine.SUM:
                raise _Stop(Fault("gap", step.name))
            else:
                combined = _combined(stage.combine, found, variable.type)
                self.values[variable.name] = self._fit(stage, position, combined)

    def _leaf(self, stage: Stage, tree: int) -> int | None:
        program, undefined, name = stage.trees[tree], stage.undefined[tree], stage.step.name
        nodes, blocks = program.spec.nodes, program.spec.blocks
        leaves: list[int] = []
        gaps, pending = [], [ROOT]
        for parent in pending:
            taken: list[int] = []
            for node in blocks[parent]:
                if taken and nodes[node].keyword is not Keyword.WHEN:
                    break
                if undefined and self.holds(undefined.get(node)):
                    raise _Stop(Fault("undefined", name, tree, (node,), why=self._why))
                if self.holds(program.conditions[node]):
                    taken.append(node)
            if not taken:
                gaps.append(parent)
            for node in taken:
                (pending if node in blocks else leaves).append(node)
        if len(leaves) > 1:
            raise _Stop(Fault("overlap", name, tree, tuple(sorted(leaves)[:2])))
        if not leaves and not (stage.combine and gaps == [ROOT]):
            raise _Stop(Fault("gap", name, tree, (gaps[0],)))
        return leaves[0] if leaves else None

    def _outcome(self, stage: Stage, tree: int, leaf: int | None, position: int) -> Scalar:
        if leaf is None:
            return None
        value = stage.trees[tree].spec.leaves[leaf].values[position]
        try:
            return self.compute(value) if isinstance(value, Computed) else exact(value)
        except Undefined as error:
            raise _Stop(
                Fault("undefined", stage.step.name, tree, (leaf,), why=str(error))
            ) from None

    def _allow_missing(self, stage: Stage, position: int) -> None:
        """`-> missing` is always allowed, but a formula's missing value must be in the type."""
        variable, leaves = stage.step.variables[position], self.leaves[stage.step.name]
        for tree, leaf in enumerate(leaves):
            if leaf is not None and self.terms[variable.name][tree] is None:
                written = stage.trees[tree].spec.leaves[leaf].values[position]
                if written is not None and not variable.type.missing:
                    raise _Stop(Fault("range", variable.name, tree, (leaf,)))
        self.values[variable.name] = None

    def _fit(self, stage: Stage, position: int, value: Scalar) -> Scalar:
        variable = stage.step.variables[position]
        fitted = rounded(value, variable.type, is_data=False)
        if not is_in(fitted, variable.type):
            leaf = None if stage.combine else self.leaves[stage.step.name][0]
            raise _Stop(Fault("range", variable.name, 0, () if leaf is None else (leaf,), fitted))
        return fitted


def run(plan: Plan, row: Mapping[str, Datum | Value | Fraction]) -> Run:
    """Score raw values. The row must have the inputs in `plan.needed`, and may have the others."""
    result = Run(plan)
    try:
        for variable in plan.policy.inputs:
            if variable.name in row:
                value = result.values[variable.name] = rounded(
                    exact(row[variable.name]), variable.type
                )
                if not is_in(value, variable.type):
                    raise _Stop(Fault("type", variable.name, value=value))
        if not result.holds(plan.assumed):
            raise _Stop(Fault("assume"))
        for stage in plan.stages:
            result._take(stage)
    except _Stop as stop:
        (result.fault,) = stop.args
    return result


def exact(value: Datum | Value | Fraction) -> Scalar:
    if isinstance(value, float):
        return Fraction(repr(float(value)))
    is_number = isinstance(value, int | Decimal) and not isinstance(value, bool)
    return Fraction(value) if is_number else value  # type: ignore[arg-type,return-value]


def rounded(value: Scalar, type: Type, is_data: bool = True) -> Scalar:
    """The value that a type makes of a raw one; it may yet lie outside it. Data has noise."""
    if isinstance(value, Fraction) and (type.rounding or type.kind is Kind.FLOAT32):
        snapped = scale_of(type, is_data).snap(value) if abs(value) < LARGEST else Decimal("inf")
        return Fraction(snapped) if snapped.is_finite() else LARGEST
    return value


def is_in(value: Scalar, type: Type) -> bool:
    if value is None:
        return type.missing
    if type.kind in (Kind.LABELS, Kind.ORDERED):
        return value in type.labels
    if isinstance(value, Fraction):
        on_grid = type.kind not in (Kind.INTEGER, Kind.DECIMAL) or (
            10**type.places % value.denominator == 0
        )
        if not on_grid or abs(value) >= LARGEST:
            return False
    if type.bounds is None:
        return True
    held: Any = value
    low, high, low_closed, high_closed = type.bounds
    above = low is None or (held >= low if low_closed else held > low)
    return bool(above and (high is None or (held <= high if high_closed else held < high)))


def as_datum(value: Scalar) -> Datum:
    """The nearest value that data can hold."""
    if isinstance(value, Fraction):
        return value.numerator if value.denominator == 1 else float(value)
    return value


def show_exact(value: Exact, digits: int = 12) -> str:
    """A value for a reader. A number whose decimals do not end within `digits` is marked `…`."""
    if isinstance(value, tuple):
        return f"[{', '.join(show_exact(each, digits) for each in value)}]"
    if not isinstance(value, Fraction):
        return show_value(value)
    if value.denominator == 1 and abs(value) < 10**19:
        return str(value.numerator)
    # A Decimal takes quadratic time to read an int, so a long one gives only its first bits.
    top, bottom = value.as_integer_ratio()
    over, under = (max(each.bit_length() - _SHOWN_BITS, 0) for each in (top, bottom))
    if over or under:
        wide = Context(2 * digits)
        short = wide.divide(top >> over, bottom >> under)
        return f"{show_value(Context(digits).multiply(short, wide.power(2, over - under)))}…"
    for context in Context(19), Context(digits):
        near = context.divide(top, bottom)
        if near == value:
            return show_value(near)
    return f"{show_value(near)}…"


def _number(value: Fraction | date) -> Fraction:
    return Fraction(value.toordinal()) if isinstance(value, date) else value


def _combined(combine: Combine | None, values: list[Any], type: Type) -> Scalar:
    if combine is Combine.SUM:
        return Fraction(sum(values))
    order = type.labels.index if type.kind is Kind.ORDERED else lambda value: value
    chosen: Scalar = (max if combine is Combine.HIGHEST else min)(values, key=order)
    return chosen
