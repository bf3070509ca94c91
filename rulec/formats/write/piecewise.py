"""A spec as a sympy Piecewise, which is `nan` where the spec gives no answer.

A number input is a symbol, and so is a boolean; a date is a symbol for its days since 1970-01-01.
Sympy has neither text nor blanks, so those become indicators, as in a regression: the boolean
symbols `region = north` and `bmi is missing`. Text only ever names a Symbol; none is parsed.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any

import sympy

from rulec.formats.write.answers import one_answer
from rulec.formats.write.nesting import nest
from rulec.formats.write.targets import Limit, Target, noise
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.lowering import Program
from rulec.geometry.scales import EPOCH
from rulec.spec.conditions import Operator
from rulec.spec.printer import show_name, show_value
from rulec.spec.types import Kind, Value

_RELATIONS = {"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "=": sympy.Eq}


def write_piecewise(program: Program, *, output: str | None = None) -> Any:
    values, tests = one_answer(program.spec, output).values, _Tests(program)
    sound = tests.every([demand.test for demand in tests.demands()])
    pieces = [] if sound is sympy.true else [(sympy.nan, sympy.Not(sound, evaluate=False))]
    for regions, leaf in nest(program, levels=1):
        assert isinstance(leaf, int)
        pieces.append((_value(values[leaf]), tests.regions(regions)))
    return sympy.Piecewise(*pieces, evaluate=False)


def _value(value: Value | int | None) -> Any:
    if value is None:
        return sympy.nan
    if isinstance(value, str):
        return sympy.Symbol(value)
    if isinstance(value, date):
        return sympy.Integer((value - EPOCH).days)
    return sympy.Rational(*value.as_integer_ratio())


class _Tests(Target[Any]):
    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Any:
        return _RELATIONS[operator](sympy.Symbol(axis.name), _value(limit), evaluate=False)

    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Any:
        if axis.type.kind is Kind.BOOLEAN:
            flag = sympy.Symbol(axis.name)
            return flag if labels[0] != negated else ~flag
        name = show_name(axis.name)
        found = self.some([sympy.Symbol(f"{name} = {show_value(each)}") for each in labels])
        return ~found if negated else found

    def is_missing(self, axis: Axis, negated: bool = False) -> Any:
        blank = sympy.Symbol(f"{show_name(axis.name)} is missing") if axis.missing else sympy.false
        return ~blank if negated else blank

    def on_grid(self, axis: NumberAxis) -> Any:
        ticks = sympy.Symbol(axis.name) * 10**axis.type.places
        off = sympy.Abs(ticks - sympy.floor(ticks + sympy.S.Half))
        floor, ratio, most, _ = noise()
        allowed = sympy.Min(
            (sympy.Abs(ticks) + _value(floor)) / ratio, _value(most), evaluate=False
        )
        return sympy.Le(off, allowed, evaluate=False)

    def every(self, parts: list[Any]) -> Any:
        return sympy.And(*parts)

    def some(self, parts: list[Any]) -> Any:
        return sympy.Or(*parts)
