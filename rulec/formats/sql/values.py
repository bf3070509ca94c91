"""A SQL expression as a term. What a formula cannot say, such as a CASE, becomes a step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal

from sqlglot import exp

from rulec.formats.read.assembling import read_number
from rulec.formats.read.conforming import TRUE, negation
from rulec.formats.shared.unary_tests import read_date
from rulec.formats.sql import terms
from rulec.formats.sql.arithmetic import ONE, ZERO, Arithmetic
from rulec.formats.sql.conditions import Conditions, lacks
from rulec.formats.sql.drafts import NO_ELSE, Drafts, Suggested, leaf_of, term_nodes
from rulec.formats.sql.expressions import (
    CHOICES,
    PREDICATES,
    Expression,
    bare,
    line_of,
    parts_of,
    refusal,
    spans_rows,
    type_of,
)
from rulec.formats.sql.templates import ADVICE, MARK
from rulec.formats.sql.terms import NULL, NUMBERS, Drift, Sort, Term, called, combined, constant
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Operation
from rulec.spec.model import Keyword, Leaf
from rulec.spec.steps import Combine, Terms, Tree
from rulec.spec.types import Kind
from rulec.support.limits import MAX_DECIMAL_PLACES

_DATES = (exp.Date, exp.TsOrDsToDate, exp.DateStrToDate, exp.StrToDate)
_ISO_FORMS = ("YYYY-MM-DD", "%Y-%M-%D")
_TEXTS = (exp.Literal, exp.National, exp.RawString, exp.ByteString)
_OMITTED = exp.Null()  # the value of a CASE that has no ELSE


class Values:
    """Reads the expressions of one column. `column` gives the value of another that they name."""

    def __init__(self, drafts: Drafts, column: Callable[[Expression], Term], title: str) -> None:
        self._drafts, self._column, self._title = drafts, column, title
        self._engine, self._arithmetic = drafts.engine, Arithmetic(drafts)
        self.conditions = Conditions(self.term, drafts)
        self._read: dict[int, Term] = {}

    def term(self, expression: Expression, name: str = "") -> Term:
        """`name` is for the step that gives the value, if one is needed."""
        node = bare(expression)
        if id(node) not in self._read:
            self._read[id(node)] = self._term(node, name or self._name_for(node))
        return self._read[id(node)]

    def _name_for(self, node: Expression) -> str:
        if isinstance(node, (*CHOICES, exp.Coalesce, exp.Nullif, *PREDICATES)):
            first = next((x.name for x in node.dfs() if isinstance(x, exp.Column)), self._title)
            word = {"coalesce": "filled", "nullif": "or_null"}.get(node.key, "points")
            return Suggested(f"{first}_{word}")
        return Suggested(f"{self._title}_{node.key}")

    def _number(self, expression: Expression) -> Term:
        node = bare(expression)
        if isinstance(node, PREDICATES):
            return self._truth(node, ONE, ZERO, self._name_for(node))
        return self._arithmetic.number(self.term(node), node)

    def _term(self, node: Expression, name: str) -> Term:
        if isinstance(node, (exp.Column, exp.Dot, *_TEXTS)) and MARK in node.name.lower():
            raise refusal(node.parent or node, f"depends on Jinja; {ADVICE}")
        if parts_of(node):
            return self._column(node)
        if isinstance(node, exp.Null | exp.Boolean):
            return NULL if isinstance(node, exp.Null) else constant(bool(node.this))
        if isinstance(node, _TEXTS):
            if node.is_number:
                return terms.literal(node.this, self._engine)
            return constant(node.this) if node.this or self._engine.title != "Oracle" else NULL
        if isinstance(node, CHOICES):
            return self._case(node, [], name)
        if isinstance(node, PREDICATES):
            return self._truth(node, constant(True), constant(False), name)
        if isinstance(node, exp.Cast):
            casts = list[Expression]()
            while isinstance(node, exp.Cast):
                casts.insert(0, node)
                node = bare(node.this)
            if isinstance(node, CHOICES):
                return self._case(node, casts, name)
            is_counted = isinstance(node, PREDICATES) and not casts[0].to.is_type("boolean")
            return self._cast(self._number(node) if is_counted else self.term(node), casts, name)
        if isinstance(node, _DATES) or node.name.upper() == "TO_DATE":
            text, *forms = [*node.iter_expressions()] or [node]
            if text is not node and all(each.name.upper() in _ISO_FORMS for each in forms):
                return self._day(self.term(text), node)
        if isinstance(node, exp.Coalesce):
            return self._first([self.term(x) for x in (node.this, *node.expressions)], node, name)
        if isinstance(node, exp.Nullif):
            equal = self.conditions.compare(node.this, "=", node.expression)
            return self._drafts.choose(name, [(equal, NULL)], self.term(node.this))
        if spans_rows(node):
            raise refusal(node, "is not of one row; give it a name in a subquery, and use that")
        return self._computed(node, name)

    def _computed(self, node: Expression, name: str) -> Term:
        arithmetic, engine = self._arithmetic, self._engine
        if isinstance(node, exp.Add | exp.Sub):
            return self._sum(node, name)
        if isinstance(node, exp.Mul | exp.Div | exp.IntDiv | exp.Mod | exp.Pow):
            left, right = self._number(node.this), self._number(node.expression)
            if isinstance(node, exp.Mul):
                return combined(left, Operation.MULTIPLY, right)
            if isinstance(node, exp.Div):
                return arithmetic.divided(left, right, node, name)
            if isinstance(node, exp.IntDiv):
                return arithmetic.whole_quotient(left, right, node, name)
            if isinstance(node, exp.Mod):
                return arithmetic.remainder(left, right, node, name)
            if (
                right.value in range(10)
                and right.sort is Sort.WHOLE
                and engine.title != "SQL Server"
            ):
                drift = Drift.NOISY if left.drift else Drift.BINARY
                known = left._replace(sort=Sort.FLOAT, drift=drift)
                return called(Operation.POWER, [left, right], known)
        if isinstance(node, exp.SafeDivide):
            left, right = self._number(node.this), self._number(node.expression)
            return arithmetic.guarded(left, right, Sort.FLOAT, name, null_by_zero=True)
        if isinstance(node, exp.Greatest | exp.Least | exp.Max | exp.Min):
            numbers = [self._number(each) for each in (node.this, *node.expressions)]
            is_greatest = isinstance(node, exp.Greatest | exp.Max)
            skips = False if isinstance(node, exp.Max | exp.Min) else engine.extremes_skip_null
            if engine.title == "Snowflake":  # it has GREATEST_IGNORE_NULLS
                skips = bool(node.args.get("ignore_nulls"))
            return arithmetic.extreme(numbers, is_greatest, skips, node, name)
        if isinstance(node, exp.Neg | exp.Abs | exp.Exp | exp.Ln):
            inner = self._number(node.this)
            if isinstance(node, exp.Neg):
                return terms.negated(inner)
            known = inner._replace(is_signed=False)
            if isinstance(node, exp.Abs):
                if inner.formula and node.this.find(exp.Abs):  # or each level would double it
                    inner = self._drafts.add(self._name_for(node), inner.formula, inner)
                return called(Operation.MAX, [inner, terms.negated(inner)], known)
            curve = Operation.EXP if isinstance(node, exp.Exp) else Operation.LN
            return called(curve, [inner], known._replace(sort=Sort.FLOAT, drift=Drift.NOISY))
        if isinstance(node, exp.Round | exp.Floor | exp.Ceil):
            return self._rounded(node, name)
        raise refusal(
            node, "is not a function that a spec has; name it in a subquery, and use that"
        )

    def _sum(self, node: Expression, name: str) -> Term:
        """COALESCE(x, 0) + COALESCE(y, 0) adds up whichever are there, as `sum of` does."""
        signed = []
        while isinstance(node, exp.Add | exp.Sub):
            sign = Operation.ADD if isinstance(node, exp.Add) else Operation.SUBTRACT
            signed.append((sign, bare(node.expression)))
            node = bare(node.this)
        signed = [(Operation.ADD, node), *reversed(signed)]
        is_sum = all(sign is Operation.ADD for sign, _ in signed)
        parts, total = list[tuple[Condition, Term]](), None
        for sign, each in signed:
            if is_sum and isinstance(each, exp.Coalesce) and _is_zero(each.expressions):
                part = self._number(each.this)
                parts.append((negation(lacks(part)), part))
                known = terms.one_of([part, self.term(each.expressions[0])], self._engine)
                part = known._replace(formula=part.formula or ZERO.number, is_nullable=False)
            else:
                part = self._number(each)
                parts.append((TRUE, part))
            total = part if total is None else combined(total, sign, part)
        assert total is not None
        if total.sort is Sort.NULL or all(at == TRUE and x.formula for at, x in parts):
            return total
        if not any(isinstance(x, exp.Coalesce) and is_sum for _, x in signed):
            return total
        nodes = tuple(term_nodes(*each) for each in parts if each[1].sort is not Sort.NULL)
        return self._drafts.add(name, Terms(Combine.SUM, nodes), total) if nodes else ZERO

    def _first(self, options: Sequence[Term], node: Expression, name: str) -> Term:
        known = self._drafts.alike(options, node)
        count = next((at for at, x in enumerate(options) if not x.is_nullable), len(options) - 1)
        arms = [(negation(lacks(x)), x) for x in options[:count] if x.sort is not Sort.NULL]
        first = self._drafts.choose(name, arms, options[count]) if arms else options[count]
        is_nullable = options[count].is_nullable
        return (
            known._replace(formula=first.formula, value=first.value, is_nullable=is_nullable)
            if (first.formula or first.value is not None)
            else NULL
        )

    def _truth(self, node: Expression, yes: Term, no: Term, name: str) -> Term:
        arms = [(self.conditions.where(node), yes), (self.conditions.where(node, False), no)]
        return self._drafts.choose(name, arms, NULL)

    def _case(self, case: Expression, casts: Sequence[Expression], name: str) -> Term:
        outcomes: list[Term] = []

        def expand(item: Expression) -> Leaf | list[Branch[Expression]]:
            node = bare(item)
            if isinstance(node, CHOICES):
                return self._branches(node)
            is_quoted = isinstance(node, exp.Column) and node.this.args.get("quoted")
            is_lax = is_quoted and not node.table and self._engine.title in ("", "SQLite")
            if is_lax and self.term(node).sort is Sort.OPEN:
                raise refusal(node, "may be a column, or a text, which goes in single quotes")
            term = self._cast(self.term(node), casts, Suggested(f"{self._title}_cast"))
            outcomes.append(term)
            return leaf_of(term)

        nodes = flatten(case, expand)
        return self._drafts.add(name, Tree(nodes), self._drafts.alike(outcomes, case))

    def _branches(self, node: Expression) -> list[Branch[Expression]]:
        conditions = self.conditions
        if isinstance(node, exp.DecodeCase):  # where, unlike in a CASE, NULL equals NULL
            subject, *rest = node.expressions
            pairs = zip(rest[::2], rest[1::2], strict=False)
            arms = [(conditions.same(subject, key), key, value) for key, value in pairs]
            otherwise = rest[-1] if len(rest) % 2 else None
        else:
            is_case = isinstance(node, exp.Case)
            subject = node.this if is_case else None
            is_searched = subject is None or (isinstance(subject, exp.Boolean) and subject.this)
            arms = [
                (
                    conditions.where(arm.this)
                    if is_searched
                    else conditions.compare(subject, "=", arm.this),
                    arm.this,
                    arm.args["true"],
                )
                for arm in (node.args["ifs"] if is_case else [node])
            ]
            otherwise = node.args.get("default" if is_case else "false")
        branches = [
            Branch(
                Keyword.ELIF if position else Keyword.IF,
                condition,
                value,
                f"line {line}" if (line := line_of(written)) else "",
            )
            for position, (condition, written, value) in enumerate(arms)
        ]
        last = (otherwise, "") if otherwise else (_OMITTED, NO_ELSE)
        return [*branches, Branch(Keyword.ELSE, None, *last)]

    def _rounded(self, node: Expression, name: str) -> Term:
        term, engine, arithmetic = self._number(node.this), self._engine, self._arithmetic
        decimals = node.args.get("decimals")
        places = self.term(decimals).value if decimals else 0
        is_plain = isinstance(node, exp.Round) and not node.args.get("truncate")
        if places not in range(MAX_DECIMAL_PLACES * is_plain + 1) or node.args.get("truncate"):
            raise refusal(node, "rounds in a way that a spec does not")
        if not isinstance(node, exp.Round):
            made = arithmetic.rounded(term, 0, "down" if node.key == "floor" else "up", node, name)
        elif term.sort in (Sort.FLOAT, Sort.NUMBER) and engine.rounds_floats != "away":
            made = arithmetic.to_whole(term, engine.rounds_floats, node, name)
        else:
            made = arithmetic.rounded(
                term, int(str(places or 0).partition(".")[0]), "nearest", node, name
            )
        if made.sort is Sort.NULL:
            return made
        # Engines differ on whether the result of an integer is one, which only a division shows.
        sort = Sort.NUMBER if term.sort is Sort.WHOLE else term.sort
        sort = Sort.FLOAT if engine.title == "SQLite" and isinstance(node, exp.Round) else sort
        is_rounded = made.drift is Drift.EXACT and sort is not Sort.DECIMAL
        return made._replace(sort=sort, drift=Drift.NEAREST if is_rounded else made.drift)

    def _day(self, term: Term, node: Expression) -> Term:
        if isinstance(term.value, str):
            return constant(read_date(term.value))
        if term.sort not in (Sort.DATE, Sort.OPEN, Sort.TIME, Sort.NULL):
            raise refusal(node, "makes a date of what is none")
        day = constant(read_date("0001-01-01"))
        self._drafts.inputs.used_as(term, day.value)
        return term if term.sort is Sort.NULL else term._replace(sort=Sort.DATE)

    def _cast(self, term: Term, casts: Sequence[Expression], name: str) -> Term:
        for node in casts if term.sort is not Sort.NULL else ():
            term = self._converted(
                term, node, name if node is casts[-1] else Suggested(f"{self._title}_cast")
            )
        return term

    def _converted(self, term: Term, node: Expression, name: str) -> Term:
        engine, arithmetic, to = self._engine, self._arithmetic, type_of(node.to, self._engine)
        sizes = [int(each.name) for each in node.to.expressions if each.name.isdecimal()]
        if to and to.kind is Kind.DATE:
            return self._day(term, node)
        if to and to.is_label and term.sort in (Sort.TEXT, Sort.OPEN):
            if not sizes or (isinstance(term.value, str) and len(term.value) <= sizes[0]):
                self._drafts.inputs.used_as(term, "?")
                return term._replace(sort=Sort.TEXT)
        elif to and to.kind is Kind.BOOLEAN and term.sort is Sort.BOOLEAN:
            return term
        elif to and to.kind is Kind.BOOLEAN and term.value in (0, 1):
            return constant(bool(term.value))
        elif (
            to and to.is_number and (term.sort in (*NUMBERS, Sort.OPEN, Sort.BOOLEAN) or term.value)
        ):
            if isinstance(term.value, str):
                term = constant(read_number(term.value), Sort.DECIMAL)
            term = arithmetic.number(term, node)
            is_decimal = node.to.is_type("decimal")
            if is_decimal and not sizes and engine.title in ("PostgreSQL", "Oracle"):
                drift = Drift.NOISY if term.drift > Drift.EXACT else term.drift  # 15 digits stay
                return term._replace(sort=Sort.DECIMAL, drift=drift)
            if is_decimal and to.kind is not Kind.REAL:
                made = arithmetic.rounded(term, to.places, "nearest", node, name)
                return made._replace(sort=Sort.DECIMAL)
            if not is_decimal and to.kind is Kind.INTEGER:
                return self._whole(term, node, name)
            if not is_decimal:
                is_double = node.to.is_type("double") or engine.singles == ()
                drift = max(term.drift, Drift.NEAREST) if term.drift else term.drift
                is_kept = (is_double and to.kind is Kind.REAL) or (
                    not drift and term.value is not None
                )
                return term._replace(sort=Sort.FLOAT, drift=drift if is_kept else Drift.NOISY)
        raise refusal(node, "may change its value, or gives a type that a spec lacks")

    def _whole(self, term: Term, node: Expression, name: str) -> Term:
        if isinstance(term.value, Decimal) and term.value == int(term.value):
            return constant(Decimal(int(term.value)))
        if term.sort is Sort.WHOLE:
            return term
        engine = self._engine
        rule = engine.casts_decimals if term.sort is Sort.DECIMAL else engine.casts_floats
        if term.sort is Sort.NUMBER and engine.casts_decimals not in (rule, None):
            rule = None
        return self._arithmetic.to_whole(term, rule, node, name)


def _is_zero(nodes: Sequence[Expression]) -> bool:
    return len(nodes) == 1 and nodes[0].is_number and not read_number(nodes[0].name or "1")
