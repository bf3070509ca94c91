"""The tests that compute: formulas, one name against another, and lists.

Each becomes a test of one name against constants, as `rulec.spec.computed` describes.
"""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from rulec.language.resolve.conditions import MIRRORED, OPERATORS, ConditionReader
from rulec.language.resolve.formulas import FORMULA_RULES, FormulaReader, ungrouped
from rulec.language.resolve.literals import Form, form_of, is_name, terms_of, text_of
from rulec.language.resolve.scope import Entry, Scope, holds
from rulec.language.syntax.mistakes import Mistake, Mistakes
from rulec.language.syntax.tokens import Part, Token, Tree, span_of
from rulec.spec.computed import Difference, Holds, IsEmpty
from rulec.spec.conditions import And, Compare, Condition, Operator, Or
from rulec.spec.formulas import Name
from rulec.spec.shares import classes_of
from rulec.spec.types import Kind, Span, Type, Variable

_DENIED: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!="}


class ComputingReader(ConditionReader):
    def __init__(self, scope: Scope, mistakes: Mistakes) -> None:
        super().__init__(scope, mistakes)
        self.formulas = FormulaReader(scope, mistakes)
        self._atoms |= {"is_empty": self._is_empty, "holds": self._holds}
        self._atoms |= dict.fromkeys(FORMULA_RULES, self._lone_formula)

    def _entry(self, name: Part, values: list[Token]) -> Entry:
        """A formula is tested against constants just as a name is."""
        if isinstance(name, Token):
            return super()._entry(name, values)
        text = self.formulas.in_place(self.formulas.number(name), name)
        return Entry(Variable(text, Type(Kind.REAL)), "step")

    def _varies(self, subject: Part, part: Part) -> bool:
        """Whether what a subject is compared with is no constant. A label comes before a name."""
        if isinstance(part, Tree):
            return True
        if not (self.scope.declared and self.scope.defines(part)):
            return False
        if isinstance(subject, Tree):
            return True
        entry = self.scope.entries.get(text_of(subject)) if is_name(subject) else None
        is_open = entry and entry.type.kind is Kind.CATEGORY
        return entry is not None and not is_open and part.text not in entry.labels

    def _comparison(self, tree: Tree) -> Condition:
        left, symbol, right = tree.children
        entry = self.scope.by_spelling.get(left.text)
        # Most comparisons are of a number with a name that has been read before.
        if entry and entry.has_order:
            value = entry.values.get(right.text)
            if value is None and right.text[-1:].isdigit() and right.text[0] in "-0123456789":
                value = self.scope.value(entry, right)
            if value is not None:
                return Compare(entry.name, OPERATORS[symbol.text], value, span_of(left, right))
        self.formulas.refuse_text(right, spaced=OPERATORS[symbol.text] == "=")
        return self._compared(left, OPERATORS[symbol.text], right, span_of(tree))

    def _compared(self, left: Part, operator: Operator, right: Part, span: Span) -> Condition:
        first, second = ungrouped(left), ungrouped(right)
        if isinstance(second, Tree) and isinstance(first, Token) and not is_name(first):
            return self._compared(right, MIRRORED.get(operator, operator), left, span)
        if not self._varies(first, second):
            if isinstance(first, Tree) and isinstance(second, Token) and is_name(second):
                self.formulas.number(first)
                self.formulas.number(second)  # which says that there is no such name
            return self._against_constant(first, operator, second, span)
        self.formulas.refuse_text(right)
        subject = self.scope.find(first, None) if isinstance(first, Token) else None
        is_few = subject and (subject.type.is_label or subject.type.kind is Kind.BOOLEAN)
        if subject and is_few and isinstance(second, Token):
            return self._label_by_label(subject, operator, second, span)
        self.formulas.need_declarations(right)
        one = Name(subject.name, span_of(first)) if subject else self.formulas.number(left)
        other = self.formulas.value(right, subject) if subject else self.formulas.number(right)
        return Compare(
            self.formulas.in_place(Difference(one, other), left), operator, Decimal(0), span
        )

    def _label_by_label(
        self, left: Entry, operator: Operator, name: Token, span: Span
    ) -> Condition:
        """Two names with the same few values, spelt out for each of them."""
        right = self.scope.find(name, None)
        if holds(left.type) != holds(right.type):
            raise self.formulas.unlike(left, name, f"{right.cited} holds {holds(right.type)}")
        mine, theirs = classes_of(left.type), classes_of(right.type)
        if operator in MIRRORED:
            if not (left.has_order and right.has_order and mine == theirs):
                message = f"{left.cited} and {right.cited} have no order in common"
                raise Mistake("type", span, message, "declare both with the same `ordered {...}`")
        elif right.type.kind is Kind.CATEGORY or set(mine) != set(theirs):
            message = f"{left.cited} and {right.cited} do not have the same labels"
            raise Mistake("type", span, message, "to compare them, declare both with the same set")
        pairs = [
            And(
                (Compare(right.name, "=", each, span), Compare(left.name, operator, each, span)),
                span,
            )
            for each in theirs
        ]
        return Or(tuple(pairs), span) if len(pairs) > 1 else pairs[0]

    def _chain(self, tree: Tree) -> Condition:
        low, left, middle, right, high = tree.children
        ends = ungrouped(low), ungrouped(middle), ungrouped(high)
        first, second = OPERATORS[left.text], OPERATORS[right.text]
        points_one_way = first in MIRRORED and first[0] == second[0]
        if points_one_way and (self._varies(ends[1], ends[0]) or self._varies(ends[1], ends[2])):
            lower = self._compared(middle, MIRRORED[first], low, span_of(low, middle))
            upper = self._compared(middle, second, high, span_of(middle, high))
            return And((lower, upper), span_of(tree))
        plain = super()._chain(Tree(tree.rule, [ends[0], left, ends[1], right, ends[2]]))
        return plain if ends == (low, middle, high) else replace(plain, span=span_of(tree))

    def _membership(self, tree: Tree) -> Condition:
        subject, brackets, negated = tree.children[0], tree.children[-1], len(tree.children) > 3
        inner, terms, span = ungrouped(subject), terms_of(brackets), span_of(tree)
        entry = self.scope.entries.get(text_of(inner)) if isinstance(inner, Token) else None
        # Among labels, a word is always a label.
        are_names = not (entry and entry.type.is_label and brackets.rule == "set")
        if not (are_names and any(self._varies(inner, each) for each in terms)):
            plain = super()._membership(Tree(tree.rule, [inner, *tree.children[1:]]))
            return plain if inner is subject else replace(plain, span=span)
        for each in terms:
            self.formulas.refuse_text(each, spaced=len(terms) == 1)
        ends = brackets.children[0].text + brackets.children[-1].text
        operators: list[Operator] = ["="] * len(terms)
        if ends == "()" and not (entry and entry.type.is_label):
            advice = "write an interval with signs, `low < x < high`, and a set in braces"
            raise Mistake(
                "syntax", brackets, "this could be an interval or a set of values", advice
            )
        if is_interval := ends not in ("{}", "()"):
            if len(terms) != 2:
                message = "square brackets make an interval, which has two ends"
                raise Mistake("syntax", brackets, message)
            operators = [">=" if ends[0] == "[" else ">", "<=" if ends[1] == "]" else "<"]
        parts = [
            self._compared(subject, _DENIED[operator] if negated else operator, term, span)
            for operator, term in zip(operators, terms, strict=True)
            if not (is_interval and term.text and form_of(term.text) is Form.INFINITY)
        ]
        join = Or if is_interval == negated else And
        return join(tuple(parts), span) if len(parts) > 1 else parts[0]

    def _mention(self, name: Part) -> str:
        inner = ungrouped(name)
        return (
            self.scope.mention(inner) if isinstance(inner, Token) else self._entry(inner, []).name
        )

    def _list(self, name: Part, tree: Tree) -> Entry:
        entry = self.scope.entries.get(text_of(name)) if isinstance(name, Token) else None
        if entry and entry.is_list:
            return entry
        if entry is None and isinstance(name, Token) and self.scope.means_a_list(name):
            self.scope.find(name, None)  # which says why it cannot be used
        word = tree.children[-1]
        if tree.rule == "is_empty":
            test = "is not missing" if len(tree.children) > 3 else "is missing"
            message = "an empty value is called `missing`"
            raise Mistake("syntax", span_of(tree.children[1], word), message, write=[test])
        if entry:
            message = f"{entry.cited} is not a list: it holds {holds(entry.type)}, one at a time"
            raise Mistake("type", word, message, "compare it with `=`", see=entry.origin())
        raise Mistake("syntax", word, "a set is written in braces", write=[f"{{{word.text}}}"])

    def _is_empty(self, tree: Tree) -> Condition:
        name = self.formulas.in_place(IsEmpty(self._list(tree.children[0], tree).name), tree)
        return Compare(name, "=", len(tree.children) == 3, span_of(tree))

    def _holds(self, tree: Tree) -> Condition:
        term, entry = tree.children[0], self._list(tree.children[-1], tree)
        if isinstance(term, Tree) or (self.scope.defines(term) and term.text not in entry.labels):
            self.formulas.refuse_text(term)
            advice = 'write the member itself, in quotes if it is a label: `"K02" in reasons`'
            raise Mistake("type", term, "a list is searched only for a constant", advice)
        name = self.formulas.in_place(Holds(self.scope.value(entry, term), entry.name), tree)
        return Compare(name, "=", len(tree.children) == 3, span_of(tree))

    def _lone_formula(self, tree: Tree) -> Condition:
        self.formulas.number(tree)
        raise Mistake("type", tree, "this is a number, not a condition", "compare it with a value")
