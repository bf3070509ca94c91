"""A formula as a term, with the condition under which it has no value."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from rulec.geometry.steps.arithmetic import MAX_POWER_BITS, apply
from rulec.spec.formulas import Formula, Operation, fold
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.terms import (
    TOO_LARGE,
    Number,
    Op,
    Term,
    beneath,
    exp,
    has_floats,
    logistic,
    plain,
)

# Weighted terms that are yet to be added up, so that `a + 2 * b - c` becomes one sum.
_Parts = list[tuple[Term, Number]]


class Arithmetic:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self._undefined: list[Term] = []

    def of(self, formula: Formula, term_of: Callable[[str], Term]) -> tuple[Term, Term]:
        circuit = self.circuit
        parts: _Parts = fold(
            formula,
            lambda number: [(circuit.true, plain(Fraction(number)))],
            lambda name: [(term_of(name), 1)],
            self._apply,
        )
        return circuit.sum(parts), circuit.any(self._undefined)

    def _apply(self, operation: Operation, arguments: list[_Parts]) -> _Parts:
        if operation is Operation.NEGATE:
            return _scaled(arguments[0], -1)
        if operation in (Operation.ADD, Operation.SUBTRACT):
            arguments[0] += _scaled(arguments[1], 1 if operation is Operation.ADD else -1)
            return arguments[0]
        terms = [self.circuit.sum(each) for each in arguments]
        first, last = terms[0], terms[-1]
        if operation is Operation.MULTIPLY and not first.support:
            return _scaled(arguments[1], first.data)
        if operation is Operation.MULTIPLY and not last.support:
            return _scaled(arguments[0], last.data)
        if operation is Operation.DIVIDE and not last.support and last.data:
            return _scaled(arguments[0], Fraction(1, last.data))
        return [(self._term(operation, terms), 1)]

    def _term(self, operation: Operation, terms: list[Term]) -> Term:
        circuit, first, last = self.circuit, terms[0], terms[-1]
        if operation is Operation.MULTIPLY:
            return circuit.product(first, last)
        if operation is Operation.DIVIDE:
            self._undefined.append(circuit.compare(last, "="))
            return self._quotient(first, last)
        if operation is Operation.POWER:
            return self._power(first, last)
        if operation in (Operation.MIN, Operation.MAX):
            return circuit.extreme(Op[operation.name], terms)
        if operation is Operation.LN:
            self._undefined.append(circuit.compare(first, "<="))
            return circuit.make(Op.CURVE, terms, _ln)
        term = circuit.make(
            Op.CURVE, terms, {Operation.EXP: exp, Operation.LOGISTIC: logistic}[operation]
        )
        self._undefined.append(circuit.compare(term, ">=", TOO_LARGE))
        return term

    def _quotient(self, top: Term, bottom: Term) -> Term:
        """An annuity, `loan * r / (1 - (1 + r) ^ -n)`, is the loan times a factor of r and n.

        Signs cannot tell which way that factor moves; but set apart, it can be tabulated.
        """
        circuit = self.circuit

        def parts(term: Term) -> set[Term]:
            return {it for it in beneath([term], lambda it: it not in circuit.named) if it.support}

        if top.op is not Op.PRODUCT or not has_floats(below := parts(bottom)):
            return circuit.quotient(top, bottom)
        factors, inside, outside = [top], circuit.true, circuit.true
        for each in factors:
            if each.op is Op.PRODUCT and each not in circuit.named:
                factors += each.arguments
            elif parts(each) & below:
                inside = circuit.product(inside, each)
            else:
                outside = circuit.product(outside, each)
        circuit.named.add(factor := circuit.quotient(inside, bottom))
        return circuit.product(outside, factor)

    def _power(self, base: Term, exponent: Term) -> Term:
        circuit, compare = self.circuit, self.circuit.compare
        term = circuit.power(base, exponent)
        fraction = compare(
            circuit.sum([(exponent, 1), (circuit.round(exponent, 1, "down"), -1)]), ">"
        )
        is_vast = circuit.any(
            [compare(exponent, ">", MAX_POWER_BITS), compare(exponent, "<", -MAX_POWER_BITS)]
        )
        is_trivial = circuit.any(compare(base, "=", each) for each in (-1, 0, 1))
        causes = [
            [compare(base, "="), compare(exponent, "<")],
            [fraction, compare(base, "<")],
            [fraction, compare(term, ">=", TOO_LARGE)],
            [circuit.negation(fraction), is_vast, circuit.negation(is_trivial)],
        ]
        self._undefined += map(circuit.all, causes)
        return term


def _ln(value: Number) -> Number:
    """Where there is none, the least that there is, so that it never falls."""
    return apply(Operation.LN, [max(Fraction(value), Fraction(1, 2**1074))])


def _scaled(parts: _Parts, factor: Number) -> _Parts:
    return [(term, weight * factor) for term, weight in parts]
