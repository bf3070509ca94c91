"""Terms as SMT-LIB text, kept linear wherever that can be done exactly.

Solvers decide linear arithmetic quickly and surely, and little else. So a test moves inside what it
tests (`a / b < 3` is `a < 3 * b`, and `exp(x) < 2` is `x < 0.693…`), and a product with a factor of
few values becomes one case for each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product, takewhile

from rulec.verifier.steps.terms.bounds import is_never_zero, slopes_of
from rulec.verifier.steps.terms.circuit import branches_of, weighted
from rulec.verifier.steps.terms.edges import edge_before
from rulec.verifier.steps.terms.points import Ticks, on_grid
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    AT,
    CONDITIONS,
    Bound,
    Edge,
    Number,
    Op,
    Term,
    beneath,
    compute,
    power,
    round_to,
)

_FEW, _MOST_BITS = 512, 256


class Script:
    """Declarations and definitions for some terms. `given` ones are variables with those values."""

    def __init__(
        self,
        roots: Iterable[Term],
        given: Mapping[Term, Sequence[Number]] | None = None,
        name_of: Callable[[Term], str] = lambda term: f"t{term.number}",
        is_relaxed: bool = False,
    ) -> None:
        """If it is relaxed, nothing need be whole. That is easier, and keeps every true row."""
        self._is_relaxed = is_relaxed
        self.lines: list[str] = []
        self.text: dict[Term, str] = {}  # what stands for each term
        self.unknowns: list[Term] = []  # the variables, and the given terms
        # Terms that the text only bounds, since it has no way to say what they are.
        self.opaque: list[Term] = []
        self._given, self._name_of = given or {}, name_of
        self._few: dict[Term, Sequence[Number] | None] = {}
        terms = beneath(roots, lambda term: term not in self._given)
        self.operations = {term.op for term in terms if term not in self._given}
        multiplies = self.operations & {Op.PRODUCT, Op.QUOTIENT, Op.POWER, Op.CURVE}
        for term in terms:
            if multiplies:
                self._few[term] = self._few_values(term)
            self._add(term)

    def _add(self, term: Term) -> None:
        name = self.text[term] = self._name_of(term)
        if term.op is Op.CONSTANT:
            self.text[term] = number(term.data)
        elif term.op is Op.VARIABLE or term in self._given:
            self.unknowns.append(term)
            self._declare(term)
        elif term.op in (Op.CURVE, Op.POWER) and not self._few[term]:
            self.opaque.append(term)
            self._declare(term)
        elif term.op is Op.ROUND and self._is_relaxed:
            self.opaque.append(term)
            self._declare(term)
            self.lines.append(f"(assert {_near(term, name, self.text[term.arguments[0]])})")
        else:
            sort = "Bool" if term.op in CONDITIONS else "Real"
            self.lines.append(f"(define-fun {name} () {sort} {self._definition(term)})")

    def _declare(self, term: Term) -> None:
        name, grid = self.text[term], term.grid
        runs = runs_of(self._given[term], grid) if term in self._given else [(term.low, term.high)]
        if grid and not self._is_relaxed and any(low != high for low, high in runs):
            self.lines.append(f"(declare-const {name} Int)")
            self.text[term] = _scaled(grid, f"(to_real {name})")
        else:
            self.lines.append(f"(declare-const {name} Real)")
        if term in self.opaque[-1:]:
            runs = [loosened(term.low, term.high)]
        opened = (term.data.low_open, term.data.high_open) if term.op is Op.VARIABLE else ()
        if (allowed := some(within(self.text[term], *run, *opened) for run in runs)) != "true":
            self.lines.append(f"(assert {allowed})")

    def _few_values(self, term: Term) -> Sequence[Number] | None:
        """A short list that holds every value of the term, and perhaps others."""
        if term in self._given or term.op is Op.CONSTANT:
            return self._given.get(term, [term.data])
        is_choice = term.op is Op.CHOICE
        parts = (*term.arguments[1::2], term.arguments[-1]) if is_choice else term.arguments
        lists = [few for each in parts if (few := self._few[each])]
        if parts and len(lists) == len(parts) and term.op not in CONDITIONS:
            if is_choice:
                return sorted(set().union(*lists))
            if math.prod(map(len, lists)) <= _FEW:
                values = (compute(term.op, term.data, each) for each in product(*lists))
                short = [*takewhile(is_short, values)]
                return sorted(set(short)) if len(short) == math.prod(map(len, lists)) else None
        return on_grid(term, _FEW) or None

    def _by_cases(self, term: Term, case: Callable[[Number], str]) -> str:
        *values, last = self._few[term] or ()
        cases = "".join(f"(ite (<= {self.text[term]} {number(it)}) {case(it)} " for it in values)
        return cases + case(last) + ")" * len(values)

    def _definition(self, term: Term) -> str:
        op, texts = term.op, [self.text[each] for each in term.arguments]
        if op is Op.SUM:
            parts = [_scaled(weight, self.text[each]) for each, weight in weighted(term)]
            return _joined("+", parts + [number(term.data[1])] * bool(term.data[1]), "0.0")
        if op is Op.PRODUCT:
            one, other = sorted(term.arguments, key=lambda it: len(self._few[it] or range(2**62)))
            if not self._few[one]:
                return f"(* {texts[0]} {texts[1]})"
            return self._by_cases(one, lambda value: _scaled(value, self.text[other]))
        if op is Op.QUOTIENT:
            bottom = term.arguments[1]
            if self._few[bottom]:
                return self._by_cases(bottom, lambda it: _scaled(it and Fraction(1, it), texts[0]))
            ratio = f"(/ {texts[0]} {texts[1]})"
            return ratio if is_never_zero(bottom) else f"(ite (= {texts[1]} 0.0) 0.0 {ratio})"
        if op is Op.MIN or op is Op.MAX:
            pick = f"(ite ({'<' if op is Op.MIN else '>'} a b) a b)"
            return reduce(lambda a, b: f"(let ((a {a}) (b {b})) {pick})", texts)
        if op is Op.CURVE:
            return self._by_cases(term.arguments[0], lambda it: number(term.data(it)))
        if op is Op.POWER:
            base, exponent = term.arguments
            return self._by_cases(
                base, lambda it: self._by_cases(exponent, lambda to: number(power(it, to)))
            )
        if op is Op.ROUND:
            return _rounded(term, texts[0])
        if op is Op.CHOICE:
            cases = [f"(ite {self.text[a]} {self.text[b]} " for a, b in branches_of(term.arguments)]
            return "".join(cases) + texts[-1] + ")" * len(cases)
        if op is Op.TEST:
            (tested,) = term.arguments
            past = [self.past(tested, edge) for edge in term.data]
            if self._is_relaxed and tested.grid:  # still, nothing lies just below an edge
                for text, (value, _) in zip(past, term.data, strict=True):
                    near = self.past(tested, (value - tested.grid, ABOVE))
                    self.lines.append(f"(assert (=> {near} {text}))")
            bands = zip(past[::2], [*(f"(not {it})" for it in past[1::2]), "true"], strict=False)
            return some(map(every, bands))
        return f"(not {texts[0]})" if op is Op.NOT else (every if op is Op.ALL else some)(texts)

    def past(self, term: Term, edge: Edge) -> str:
        """That a term is above an edge."""
        is_flipped = False
        while term not in self._given and len(term.arguments) == 1:
            is_flipped ^= slopes_of(term)[0] < 0
            edge, (term,) = edge_before(term, edge), term.arguments
        value, side = edge
        sign, reverse = (">", "<") if side == ABOVE else (">=", "<=")
        text = f"({sign} {self.text[term]} {number(value)})"
        if term.op is Op.QUOTIENT and term not in self._given and not self._few[term.arguments[1]]:
            top, bottom = (self.text[each] for each in term.arguments)
            sides = f"{top} {_scaled(value, bottom)}"
            at_zero = "true" if (value, side) < (0, AT) else "false"
            text = f"(ite (> {bottom} 0.0) ({sign} {sides}) "
            text += f"(ite (< {bottom} 0.0) ({reverse} {sides}) {at_zero}))"
        return f"(not {text})" if is_flipped else text


def number(value: Number) -> str:
    top, bottom = abs(value.numerator), value.denominator
    size = f"{top}.0" if bottom == 1 else f"(/ {top}.0 {bottom}.0)"
    return size if value >= 0 else f"(- {size})"


def is_short(value: Number) -> bool:
    """A solver slows down on long numbers, and its count of its work does not show it."""
    return value.denominator.bit_length() <= _MOST_BITS


def loosened(low: Bound, high: Bound) -> tuple[Bound, Bound]:
    """Short bounds around these."""
    unit = Fraction(1, 10**30)
    return (
        low if isinstance(low, float) or is_short(low) else round_to(low, unit, "down"),
        high if isinstance(high, float) or is_short(high) else round_to(high, unit, "up"),
    )


def within(
    text: str, low: Bound, high: Bound, low_open: bool = False, high_open: bool = False
) -> str:
    ends = (">" if low_open else ">=", low), ("<" if high_open else "<=", high)
    return every(
        f"({sign} {text} {number(end)})" for sign, end in ends if not isinstance(end, float)
    )


def every(parts: Iterable[str]) -> str:
    return _joined("and", [each for each in parts if each != "true"], "true")


def some(parts: Iterable[str]) -> str:
    return _joined("or", [each for each in parts if each != "false"], "false")


def _joined(operator: str, parts: list[str], neutral: str) -> str:
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else next(iter(parts), neutral)


def _scaled(factor: Number, text: str) -> str:
    return text if factor == 1 else f"(* {number(factor)} {text})"


def runs_of(values: Sequence[Number], grid: Number | None) -> list[tuple[Number, Number]]:
    """Sorted values as the stretches of a grid that they fill."""
    if isinstance(values, Ticks) and values.unit == grid:
        return [(values.at(low), values.at(high)) for low, high in runs_of(values.ticks, 1)]
    runs: list[tuple[Number, Number]] = []
    for value in values:
        runs.append((runs.pop()[0] if runs and value - runs[-1][1] == grid else value, value))
    return runs


def _rounded(term: Term, text: str) -> str:
    unit, way = term.data

    def floor(sign: int, half: bool) -> str:
        ticks = _scaled(Fraction(sign, unit), text)
        return _scaled(sign * unit, f"(to_real (to_int {f'(+ {ticks} 0.5)' if half else ticks}))")

    if way != "nearest":
        return floor(1 if way == "down" else -1, half=False)
    if term.arguments[0].low >= 0:
        return floor(1, half=True)
    return f"(ite (>= {text} 0.0) {floor(1, half=True)} {floor(-1, half=True)})"


def _near(term: Term, rounded: str, raw: str) -> str:
    unit, way = term.data
    error, size = f"(- {rounded} {raw})", number(unit)
    if way == "nearest":
        return f"(<= (- {size}) (* 2.0 {error}) {size})"
    error = error if way == "up" else f"(- {error})"
    return f"(and (<= 0.0 {error}) (< {error} {size}))"
