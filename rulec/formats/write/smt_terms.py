"""Values and conditions as SMT-LIB terms, read from the text and not from rulec's cells."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import date
from decimal import Decimal
from itertools import pairwise
from urllib.parse import quote

import numpy as np

from rulec.geometry.scales import EPOCH, Reals, scale_of
from rulec.geometry.thresholds import Cut, threshold
from rulec.spec.conditions import And, Compare, Condition, Constant, IsMissing, Member, Not, Or
from rulec.spec.types import Interval, Kind, Value, Variable
from rulec.verifier.steps.terms.smtlib import every, some

_SORTS = {Kind.REAL: "Real", Kind.DECIMAL: "Real", Kind.FLOAT32: "Float32", Kind.BOOLEAN: "Bool"}


def number(value: Decimal | int, is_real: bool = False) -> str:
    digits = f"{Decimal(value).copy_abs():f}" if is_real else str(abs(int(value)))
    digits += ".0" * (is_real and "." not in digits)
    return f"(- {digits})" if value < 0 else digits


def _single(value: float) -> str:
    return f"((_ to_fp 8 24) #x{int(np.float32(value).view(np.uint32)):08x})"


class Unknown:
    """A variable, given the values that the spec names for it. Any text is a symbol once quoted."""

    def __init__(self, variable: Variable, named: Collection[Value], role: str = "input") -> None:
        self.type, self.named = variable.type, named
        self.symbol = f"{role}.{quote(variable.name, safe='')}"
        self.missing = f"missing.{self.symbol}" if self.type.missing else "false"
        self._stem = f"label.{quote(variable.name, safe='')}/"
        labels = dict.fromkeys([*self.type.labels, *named]) if self.type.is_label else ()
        self._codes = {label: code for code, label in enumerate(labels)}

    def labels(self) -> Iterator[str]:
        """Labels are numbered in order; any other number is a label that is never named."""
        for label, code in self._codes.items():
            yield f"(define-fun {self.literal(label)} () Int {code})"

    def declarations(self) -> Iterator[str]:
        type, symbol = self.type, self.symbol
        if type.kind is Kind.DECIMAL:
            yield f"(declare-const ticks.{symbol} Int)"
            yield f"(define-fun {symbol} () Real (/ (to_real ticks.{symbol}) {10**type.places}.0))"
        else:
            yield f"(declare-const {symbol} {_SORTS.get(type.kind, 'Int')})"
        if type.missing:
            yield f"(declare-const {self.missing} Bool)"
        limits = [self.within(type.bounds)] if type.bounds else []
        if type.is_closed:
            limits.append(f"(<= 0 {symbol} {len(type.labels) - 1})")
        elif type.kind is Kind.DATE:
            limits.append(self.within(Interval(date.min, date.max, True, True)))
        elif type.kind is Kind.FLOAT32:
            limits.append(f"(not (or (fp.isNaN {symbol}) (fp.isInfinite {symbol})))")
        if limits:
            yield f"(assert {some([self.missing, every(limits)])})"
        if type.kind is Kind.REAL:
            ends = [*self.named, *(type.bounds or ())[:2]]
            for low, high in pairwise(sorted({end for end in ends if isinstance(end, Decimal)})):
                if Reals().coincide((low, True), (high, False)):
                    between = self.within(Interval(low, high, False, False))
                    yield f"(assert (not {between})) ; no float64 or int64 lies there"

    def literal(self, value: Value) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, str):
            return self._stem + quote(value, safe="")
        if isinstance(value, date):
            return number((value - EPOCH).days)
        if self.type.kind is Kind.FLOAT32:
            return _single(float(scale_of(self.type).snap(value)))
        return number(value, self.type.kind is not Kind.INTEGER)

    def compared(self, operator: str, value: Value) -> str:
        """For a value that is present."""
        if operator == "!=":
            return f"(not {self.compared('=', value)})"
        if isinstance(value, Decimal) and self.type.kind is Kind.FLOAT32:
            # A float stands for the shortest decimal that prints it.
            under, up_to = (
                f"(fp.leq {self.symbol} {_single(threshold(Cut(value, inclusive), 'float32'))})"
                for inclusive in (False, True)
            )
            terms = {"<": under, "<=": up_to, ">": f"(not {up_to})", ">=": f"(not {under})"}
            return terms.get(operator, f"(and {up_to} (not {under}))")
        if isinstance(value, Decimal) and self.type.kind is Kind.INTEGER and value != int(value):
            return f"({operator} (to_real {self.symbol}) {number(value, is_real=True)})"
        return f"({operator} {self.symbol} {self.literal(value)})"

    def below(self, other: Unknown) -> str:
        if self.type.kind is Kind.BOOLEAN:
            return f"(and (not {self.symbol}) {other.symbol})"
        return (
            f"({'fp.lt' if self.type.kind is Kind.FLOAT32 else '<'} {self.symbol} {other.symbol})"
        )

    def within(self, interval: Interval) -> str:
        ends = zip("><", interval[:2], interval[2:], strict=True)
        return every(
            [self.compared(way + "=" * has, end) for way, end, has in ends if end is not None]
        )


def term(condition: Condition, unknowns: Mapping[str, Unknown]) -> str:
    if isinstance(condition, Constant):
        return str(condition.value).lower()
    if isinstance(condition, Not):
        return f"(not {term(condition.part, unknowns)})"
    if isinstance(condition, (And, Or)):
        parts = [term(part, unknowns) for part in condition.parts]
        return every(parts) if isinstance(condition, And) else some(parts)
    unknown = unknowns[condition.name]
    present = f"(not {unknown.missing})" if unknown.type.missing else "true"
    if isinstance(condition, IsMissing):
        return present if condition.negated else unknown.missing
    if isinstance(condition, Compare):
        return every([present, unknown.compared(condition.operator, condition.value)])
    if isinstance(condition, Member):
        test = some([unknown.compared("=", value) for value in condition.values])
    else:
        test = unknown.within(condition.interval)
    return every([present, f"(not {test})" if condition.negated else test])
