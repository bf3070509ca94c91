"""Whether a cut on a computed value falls where an evaluator's floats would put it.

It does if the floats make no error, as in a sum of whole points. It also does if no value comes
within that error of the cut: 0.345 plus whole points is never near 50. So each value has a *grid*
that holds all that it can be, and a bound on the error. The bound is that of single precision,
which a model may ask for.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from rulec.formats.pmml.blocks import formula_in
from rulec.spec.computed import Computed
from rulec.spec.formulas import Formula, Operation, fold
from rulec.spec.inference import outcomes
from rulec.spec.model import ROOT
from rulec.spec.steps import Combine, Step, Terms, Tree

_SINGLES = 2**23  # so many neighbours are told apart
_FINEST = 10**30
_NOTHING = Fraction(0)


class Grid(NamedTuple):
    """Each value is `start` plus a whole number of `spacing`s."""

    start: Fraction = _NOTHING
    spacing: Fraction = _NOTHING
    size: float = math.inf  # no value is further from zero
    error: float = math.inf
    is_copied: bool = False  # an input or a constant as it was given, which no arithmetic touched

    @property
    def is_exact(self) -> bool:
        return self.is_copied or not self.error

    def is_clear_of(self, cut: Decimal, period: int = 0) -> bool:
        """With a period, of all the cuts that are so far apart."""
        if self.is_exact or cut.is_infinite():
            return True
        gap, spacing = abs(Fraction(cut) - self.start), _divisor([self.spacing, Fraction(period)])
        gap = min(gap % spacing, -gap % spacing) if spacing else gap
        return gap > self.error + self.size / _SINGLES  # the cut is rounded too


class Grids:
    """Those of a growing list of steps, worked out when a cut first needs one."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps, self._known = steps, dict[str, Grid]()

    def of(self, formula: Formula) -> Grid:
        for step in self._steps[len(self._known) :]:
            self._known[step.name] = self._of_step(step)
        return self._of(formula)

    def _of(self, formula: Formula) -> Grid:
        return fold(formula, _number, lambda x: self._known.get(x, Grid(is_copied=True)), _apply)

    def _of_step(self, step: Step) -> Grid:
        definition, type = step.definition, step.variables[0].type
        if not type.is_number or type.rounding:  # a rounding has been judged as a cut
            return Grid(is_copied=True)
        if isinstance(definition, Terms) and definition.combine is Combine.SUM:
            terms = (
                self._of_tree(Tree(x), may_pass=all(y.condition for y in x if y.parent == ROOT))
                for x in definition.terms
            )
            return reduce(_added, terms)
        if isinstance(definition, Tree | Terms):
            return self._of_tree(definition)
        return self._of(definition) if isinstance(definition, Formula) else Grid()

    def _of_tree(self, tree: Tree | Terms, may_pass: bool = False) -> Grid:
        values = dict.fromkeys([*outcomes(tree), *[Decimal(0)] * may_pass])
        return _one_of(
            [self._of(formula_in(x)) for x in values if isinstance(x, Decimal | Computed)]
            or [_number(Decimal(0))]
        )


def _number(number: Decimal) -> Grid:
    return _rounded(Fraction(number), _NOTHING, abs(float(number)), 0)._replace(is_copied=True)


def _rounded(start: Fraction, spacing: Fraction, size: float, error: float) -> Grid:
    parts = math.lcm(start.denominator, spacing.denominator)
    if not size + error < _FINEST or parts > _FINEST:
        return Grid()
    if error or parts.bit_count() > 1 or size * parts > _SINGLES:
        error += (size + error) / _SINGLES
    return Grid(start, spacing, size, error)


def _divisor(numbers: Iterable[Fraction]) -> Fraction:
    tops, bottoms = zip(*(each.as_integer_ratio() for each in numbers), strict=True)
    return Fraction(math.gcd(*tops), math.lcm(*bottoms))


def _one_of(grids: Sequence[Grid]) -> Grid:
    start = grids[0].start
    return Grid(
        start,
        _divisor(x for each in grids for x in (each.spacing, each.start - start)),
        max(each.size for each in grids),
        max(each.error for each in grids),
        all(each.is_copied for each in grids),
    )


def _added(a: Grid, b: Grid) -> Grid:
    spacing = _divisor([a.spacing, b.spacing])
    return _rounded(a.start + b.start, spacing, a.size + b.size, a.error + b.error)


def _apply(operation: Operation, grids: list[Grid]) -> Grid:
    a, b = grids[0], grids[-1]
    if operation in (Operation.MIN, Operation.MAX):
        return _one_of(grids)
    if operation is Operation.NEGATE:
        return a._replace(start=-a.start)
    if operation in (Operation.ADD, Operation.SUBTRACT):
        return _added(a, b if operation is Operation.ADD else b._replace(start=-b.start))
    if operation is Operation.DIVIDE and b.start and not (b.spacing or b.error):
        b, operation = _rounded(1 / b.start, _NOTHING, 1 / b.size, 0), Operation.MULTIPLY
    if operation is not Operation.MULTIPLY:
        return Grid()
    spacing = _divisor([a.start * b.spacing, b.start * a.spacing, a.spacing * b.spacing])
    error = a.size * b.error + b.size * a.error + a.error * b.error
    return _rounded(a.start * b.start, spacing, a.size * b.size, error)
