"""Division, rounding and extremes: the arithmetic on which engines differ."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal

from rulec.formats.read.conforming import TRUE, both, negation
from rulec.formats.sql import engines
from rulec.formats.sql.conditions import lacks
from rulec.formats.sql.drafts import Drafts, Suggested, term_nodes
from rulec.formats.sql.expressions import Expression, refusal
from rulec.formats.sql.terms import (
    NULL,
    NUMBERS,
    Drift,
    Sort,
    Term,
    called,
    combined,
    constant,
    widest,
)
from rulec.spec.conditions import Compare
from rulec.spec.formulas import Operation
from rulec.spec.steps import Combine, Terms
from rulec.spec.types import Kind, Rounding, Type
from rulec.support.errors import FormatError
from rulec.support.limits import MAX_DIGITS

ZERO, ONE = constant(Decimal(0)), constant(Decimal(1))
_MODES = {"nearest": ROUND_HALF_UP, "down": ROUND_FLOOR, "up": ROUND_CEILING}


class Arithmetic:
    """Each method takes the name for any step that it ends in, as `Drafts.add` does."""

    def __init__(self, drafts: Drafts) -> None:
        self._drafts, self._engine = drafts, drafts.engine

    def unknown(self, node: Expression, what: str) -> FormatError:
        title = self._engine.title
        advice = f"which rulec cannot follow in {title}" if title else "so pass --dialect"
        return refusal(node, f"depends on {what}, {advice}")

    def number(self, term: Term, node: Expression) -> Term:
        if term.sort is Sort.OPEN:
            self._drafts.inputs.used_as(term, Decimal(0))
            return term._replace(sort=Sort.NUMBER)
        if term.sort is Sort.BOOLEAN and not term.formula:
            return ONE if term.value else ZERO
        if term.sort is Sort.BOOLEAN:
            arms = [(Compare(term.subject, "=", x), ONE if x else ZERO) for x in (True, False)]
            made = self._drafts.choose(Suggested(f"{term.subject}_count"), arms, NULL)
            return made._replace(is_nullable=term.is_nullable)
        if term.sort not in (*NUMBERS, Sort.NULL):
            raise refusal(node, f"is a {term.sort.name.lower()}, and a spec computes with numbers")
        return term

    def divided(self, left: Term, right: Term, node: Expression, name: str) -> Term:
        engine, sort = self._engine, widest([left.sort, right.sort])
        if Sort.NULL in (left.sort, right.sort):
            return NULL
        if {left.sort, right.sort} <= {Sort.WHOLE, Sort.NUMBER}:
            if engine.divides_wholes is None:
                raise self.unknown(node, "whether integers divide to an integer")
            if engine.divides_wholes == "truncate":
                return self.whole_quotient(left, right, node, name)
            sort = Sort.FLOAT if engine.divides_wholes == "float" else Sort.DECIMAL
        if engine.title == "DuckDB":
            sort = Sort.FLOAT
        if sort is not Sort.FLOAT and engine.title and not engine.divides_decimals:
            raise self.unknown(node, "how many places a division of decimals keeps")
        return self.guarded(left, right, sort, name, engine.null_by_zero)

    def whole_quotient(self, left: Term, right: Term, node: Expression, name: str) -> Term:
        if Sort.NULL in (left.sort, right.sort):
            return NULL
        if not left.sort is right.sort is Sort.WHOLE:
            raise refusal(
                node,
                "drops the remainder if both sides are integers, and their types do not show "
                "that they are; pass --type",
            )
        null_by_zero = self._engine.null_by_zero
        exact = self.guarded(left, right, Sort.DECIMAL, _helper(name, "exact"), null_by_zero)
        return self.to_whole(exact._replace(drift=Drift.EXACT), "truncate", node, name)

    def remainder(self, left: Term, right: Term, node: Expression, name: str) -> Term:
        times = self.whole_quotient(left, right, node, _helper(name, "quotient"))
        taken = combined(right, Operation.MULTIPLY, times)
        return combined(left, Operation.SUBTRACT, taken)._replace(is_signed=left.is_signed)

    def guarded(self, left: Term, right: Term, sort: Sort, name: str, null_by_zero: bool) -> Term:
        quotient = combined(left, Operation.DIVIDE, right, sort)
        if not null_by_zero or right.value:
            return quotient
        if not right.formula:
            return NULL
        return self._drafts.choose(
            name, [(Compare(right.subject, "=", Decimal(0)), NULL)], quotient
        )

    def to_whole(
        self, term: Term, rule: engines.Rounding | None, node: Expression, name: str
    ) -> Term:
        if rule is None or rule == "even":
            raise self.unknown(
                node, "rounding halves to even" if rule else "how numbers are rounded"
            )
        if rule == "away" or not term.is_signed:
            return self.rounded(term, 0, "nearest" if rule == "away" else "down", node, name)
        down, up = (self.rounded(term, 0, way, node, _helper(name, way)) for way in ("down", "up"))
        if not term.formula:
            return up
        return self._drafts.choose(name, [(Compare(term.subject, "<", Decimal(0)), up)], down)

    def rounded(self, term: Term, places: int, way: Rounding, node: Expression, name: str) -> Term:
        sort = Sort.DECIMAL if places else Sort.WHOLE
        if term.sort is Sort.NULL or (term.sort is Sort.WHOLE and term.drift is Drift.BINARY):
            return term
        # A float near a half, such as 2.675, lies a little to one side of it.
        is_near = places and term.drift is Drift.NEAREST and term.sort is not Sort.DECIMAL
        self._drafts.require_steady(term._replace(drift=Drift.NOISY) if is_near else term, node)
        if isinstance(term.value, Decimal):
            step, context = Decimal(1).scaleb(-places), Context(2 * MAX_DIGITS)
            return constant(context.plus(term.value.quantize(step, _MODES[way], context)), sort)
        kind = Kind.DECIMAL if places else Kind.INTEGER
        known = term._replace(sort=sort, drift=Drift.EXACT if places else Drift.BINARY)
        type = Type(kind, places, rounding=way, missing=term.is_nullable)
        return self._drafts.add(name, term.number, known, type)

    def extreme(
        self,
        terms: Sequence[Term],
        is_greatest: bool,
        skips: bool | None,
        node: Expression,
        name: str,
    ) -> Term:
        """`skips` says whether NULL is left out, or else makes the result NULL."""
        known = self._drafts.alike(terms, node)
        if len(terms) == 1:
            return terms[0]
        if is_greatest and not known.is_nullable:
            known = known._replace(is_signed=all(each.is_signed for each in terms))
        if known.is_nullable and skips is None:
            raise self.unknown(node, "whether NULL is skipped")
        if not (known.is_nullable and skips):
            return called(Operation.MAX if is_greatest else Operation.MIN, terms, known)
        present = [each for each in terms if each.sort is not Sort.NULL]
        parts = [term_nodes(negation(lacks(each)), each) for each in present]
        known = known._replace(is_nullable=all(each.is_nullable for each in terms))
        if known.is_nullable:
            parts.append(term_nodes(both(TRUE, *map(lacks, present)), NULL))
        combine = Combine.HIGHEST if is_greatest else Combine.LOWEST
        return self._drafts.add(name, Terms(combine, tuple(parts)), known) if present else NULL


def _helper(name: str, word: str) -> str:
    return Suggested(f"{name}_{word}")
