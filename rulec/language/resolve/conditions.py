"""From the syntax of a condition to a `Condition`: the logic, and tests against constants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rulec.language.resolve import literals
from rulec.language.resolve.literals import Form, form_of, is_name, natural_kind, terms_of
from rulec.language.resolve.scope import UNDECLARED, Entry, Scope
from rulec.language.syntax.mistakes import AlreadyReported, Mistake, Mistakes, cite
from rulec.language.syntax.tokens import Token, Tree, span_of
from rulec.spec.computed import Difference, Holds, IsEmpty
from rulec.spec.conditions import (
    And,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Not,
    Operator,
    Or,
    Within,
    atoms,
)
from rulec.spec.printer import show_name, show_type
from rulec.spec.types import Interval, Kind, Span, Value
from rulec.support.limits import MAX_CONDITION_NESTING

OPERATORS: dict[str, Operator] = {
    "<": "<",
    "<=": "<=",
    "≤": "<=",
    ">": ">",
    ">=": ">=",
    "≥": ">=",
    "=": "=",
    "==": "=",
    "!=": "!=",
    "≠": "!=",
}
MIRRORED: dict[Operator, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class ConditionReader:
    """Reads conditions over one scope. A faulty comparison is reported, and reading goes on."""

    def __init__(self, scope: Scope, mistakes: Mistakes) -> None:
        self.scope = scope
        self.mistakes = mistakes
        # Bare labels of open categories, any of which may turn out to be another input.
        self._open_labels: list[Token] = []
        self._atoms: dict[str, Callable[[Tree], Condition]] = {
            "comparison": self._comparison,
            "chain": self._chain,
            "membership": self._membership,
            "is_missing": self._is_missing,
            "flag": self._flag,
        }

    def read(self, tree: Tree, nesting: int = 0) -> Condition:
        try:
            if atom := self._atoms.get(tree.rule):
                return atom(tree)
            return self._compound(tree, nesting)
        except Mistake as mistake:
            self.mistakes.add(mistake)
        except AlreadyReported:
            self.mistakes.count += 1
        return Constant(True)

    def finish(self) -> None:
        """Report `a = b` wherever `b`, now that all the names are known, could be one."""
        scope = self.scope
        for token in self._open_labels:
            if other := scope.entries.get(token.text):
                type = other.type
                if type.is_label or not (scope.declared or type.kind is Kind.BOOLEAN):
                    self.mistakes.add(scope.two_variables(token, may_be_label=True))

    def _compound(self, tree: Tree, nesting: int) -> Condition:
        if tree.rule == "group":
            while tree.rule == "group":
                tree = tree.children[1]
            return self.read(tree, nesting)
        if nesting >= MAX_CONDITION_NESTING:
            message = f"this condition is nested more than {MAX_CONDITION_NESTING} deep"
            raise Mistake("syntax", tree, message)
        if tree.rule == "negation":
            return Not(self.read(tree.children[1], nesting + 1), span_of(tree))
        if tree.rule == "conjunction":
            parts = [self.read(part, nesting + 1) for part in tree.children[::2]]
            return And(tuple(parts), span_of(tree))
        parts = []
        for part in tree.children[::2]:
            is_short = parts and part.rule == "flag" and part.children[0].text == "missing"
            parts.append(
                self._or_missing(parts[-1], part) if is_short else self.read(part, nesting + 1)
            )
        return Or(tuple(parts), span_of(tree))

    def _or_missing(self, before: Condition, word: Tree) -> Condition:
        """The end of `x <= 100 or missing`."""
        names = list(dict.fromkeys(atom.name for atom in atoms(before)))
        if not names and self.mistakes.findings:
            raise AlreadyReported
        if len(names) != 1 or isinstance(
            getattr(names[0], "computation", None), Difference | Holds | IsEmpty
        ):
            advice = "write `x is missing`, or bracket it with its test: `(x <= 100 or missing)`"
            raise Mistake("syntax", word, "it is not clear what may be missing", advice)
        return IsMissing(names[0], False, span_of(word))

    def _entry(self, name: Token, values: list[Token]) -> Entry:
        return self.scope.by_spelling.get(name.text) or self.scope.find(name, natural_kind(values))

    def _mention(self, name: Token) -> str:
        return self.scope.mention(name)

    def _comparison(self, tree: Tree) -> Condition:
        name, symbol, term = tree.children
        return self._against_constant(name, OPERATORS[symbol.text], term, span_of(tree))

    def _against_constant(self, name: Any, operator: Operator, term: Any, span: Span) -> Condition:
        if name.text not in self.scope.by_spelling and self._is_mirrored(name, term):
            name, term, operator = term, name, MIRRORED.get(operator, operator)
        if form_of(name.text) is form_of(term.text) is Form.NUMBER:
            raise Mistake("syntax", span, f"this compares two values, and no {self.scope.role}")
        if term.text == "missing":
            test = f"{name.text} is {'not ' if operator == '!=' else ''}missing"
            message = "`missing` is not a value to compare with"
            raise Mistake("syntax", span, message, write=[test] if name.text else [])
        entry = self._entry(name, [term])
        if operator in MIRRORED:
            self._need_order(entry, span, [term])
            if operator[0] == ("<" if term.text[0] not in "-−" else ">") and _is_infinite(
                entry, term
            ):
                return Within(entry.name, Interval(None, None, False, False), span=span)
        elif entry.type.kind is Kind.CATEGORY and not entry.labels:
            self._open_labels.append(term)
        return Compare(entry.name, operator, self.scope.value(entry, term), span)

    def _is_mirrored(self, left: Token, right: Token) -> bool:
        """Whether the name stands on the right, as in `4 < x` or `low < risk`."""
        if not is_name(right):
            return False
        entry = self.scope.entries.get(literals.text_of(right))
        if entry and left.text in entry.labels and left.text not in self.scope.entries:
            return True
        # In `"risk grade" = low`, the quotes are more likely meant for a name.
        return not is_name(left) and (entry is not None or form_of(left.text) is not Form.STRING)

    def _need_order(self, entry: Entry, tree: Tree | Span, terms: list[Token]) -> None:
        if entry.has_order:
            return
        name, type = show_name(entry.name), entry.type
        if type.kind is Kind.BOOLEAN:
            advice = f"write {cite(name)} or {cite(f'not {name}')}"
        elif any(literals.text_of(term) in self.scope.entries for term in terms if is_name(term)):
            advice = "to compare two names, declare both as numbers, dates or `ordered {...}`"
        elif isinstance(tree, Tree) and tree.rule == "membership":
            advice = "for a list of labels, use braces: `{a, b}`"
        else:
            advice = "labels have an order only if declared so: `ordered {low, medium, high}`"
            if not self.scope.declared and (word := next(filter(is_name, terms), None)):
                message = f"{cite(word.text)} is not a number, and {UNDECLARED}"
                raise Mistake("type", word, message, advice)
        message = f"the values of {cite(name)} have no order"
        raise Mistake("type", tree, message, advice, see=entry.origin())

    def _chain(self, tree: Tree) -> Condition:
        low, left, name, right, high = tree.children
        first, second = OPERATORS[left.text], OPERATORS[right.text]
        if first[0] == second[0] == ">":
            low, high, first, second = high, low, second, first
        elif not first[0] == second[0] == "<":
            both = f"{low.text} {left.text} {name.text} and {name.text} {right.text} {high.text}"
            message = "the two signs of a range must point the same way, as in `2 < x <= 8`"
            raise Mistake(
                "syntax",
                tree,
                message,
                write=[both] if is_name(name) and low.text and high.text else [],
            )
        entry = self.scope.by_spelling.get(name.text)
        if entry is None or not entry.has_order:
            if name.text and not is_name(name):
                raise Mistake("syntax", tree, "the input belongs in the middle, as in `2 < x <= 8`")
            entry = self._entry(name, [low, high])
            self._need_order(entry, tree, [low, high])
        interval = interval_between(self.scope, entry, low, high, len(first) > 1, len(second) > 1)
        return Within(entry.name, interval, False, span_of(tree))

    def _membership(self, tree: Tree) -> Condition:
        name, brackets, negated = tree.children[0], tree.children[-1], len(tree.children) > 3
        terms = terms_of(brackets)
        if not terms:
            return Member(self._mention(name), (), negated, span_of(tree))
        entry = self._entry(name, terms)
        if entry.type.is_number:
            literals.refuse_thousands(brackets)
        opening, closing = brackets.children[0].text, brackets.children[-1].text
        is_round = opening + closing == "()"
        if opening == "{" or (is_round and (len(terms) != 2 or not entry.has_order)):
            values = tuple([self.scope.value(entry, term) for term in terms])
            return Member(entry.name, values, negated, span_of(tree))
        if len(terms) != 2:
            message = "square brackets make an interval, which has two ends; a set takes braces"
            raise Mistake("syntax", brackets, message, write=[_as_set(terms)])
        self._need_order(entry, tree, terms)
        low, high = terms
        interval = interval_between(self.scope, entry, low, high, opening == "[", closing == "]")
        if is_round and interval.low is not None and interval.high is not None:
            between = f"{low.text} < {name.text} < {high.text}"
            if negated:
                between = f"({name.text} <= {low.text} or {name.text} >= {high.text})"
            raise Mistake(
                "syntax",
                tree,
                f"{cite(f'({low.text}, {high.text})')} could be an interval or a pair of values",
                write=[between, f"{name.text} {'not in' if negated else 'in'} {_as_set(terms)}"]
                * bool(name.text),
            )
        return Within(entry.name, interval, negated, span_of(tree))

    def _is_missing(self, tree: Tree) -> Condition:
        name = self._mention(tree.children[0])
        return IsMissing(name, len(tree.children) > 3, span_of(tree))

    def _flag(self, tree: Tree) -> Condition:
        (term,) = tree.children
        if form_of(term.text) is Form.TRUTH:
            return Constant(term.text == "true", span_of(term))
        if term.text == "missing":
            advice = "write `x is missing`, or bracket it with its test: `(x <= 100 or missing)`"
            raise Mistake("syntax", term, "it is not clear what may be missing", advice)
        if not is_name(term):
            message = f"{cite(term.text)} is a value, not a condition"
            raise Mistake("syntax", term, message, f"compare an {self.scope.role} with it")
        is_new = not self.scope.defines(term)
        if is_new and term.text in ("True", "False", "TRUE", "FALSE"):
            message = "`true` and `false` are written in lower case"
            raise Mistake("syntax", term, message, write=[term.text.lower()])
        if is_new and (owner := self.scope.owner_of(term.text)):
            message = f"{cite(term.text)} is a label, not a condition"
            raise Mistake("type", term, message, write=[f"{show_name(owner.name)} = {term.text}"])
        entry = self.scope.find(term, Kind.BOOLEAN)
        if entry.type.kind is not Kind.BOOLEAN:
            raise Mistake(
                "type",
                term,
                f"{cite(term.text)} is {cite(show_type(entry.type))}, not `boolean`",
                "only a boolean is a condition by itself; compare this with a value",
                see=entry.origin(),
            )
        return Compare(entry.name, "=", True, span_of(term))


def _as_set(terms: list[Token]) -> str:
    return f"{{{', '.join(term.text for term in terms)}}}"


def _is_infinite(entry: Entry, term: Token) -> bool:
    return form_of(term.text) is Form.INFINITY and term.text not in entry.labels


def interval_between(
    scope: Scope, entry: Entry, low: Token, high: Token, low_closed: bool, high_closed: bool
) -> Interval:
    start, stop = entry.values.get(low.text), entry.values.get(high.text)
    if start is None:
        start = _end(scope, entry, low, is_low=True)
    if stop is None:
        stop = _end(scope, entry, high, is_low=False)
    return Interval(start, stop, low_closed and start is not None, high_closed and stop is not None)


def _end(scope: Scope, entry: Entry, term: Token, is_low: bool) -> Value | None:
    if not _is_infinite(entry, term):
        return scope.value(entry, term)
    if is_low != (term.text[0] in "-−"):
        message = f"a range cannot {'start' if is_low else 'end'} at {cite(term.text)}"
        raise Mistake("type", term, message, write=["-inf" if is_low else "inf"])
    return None
