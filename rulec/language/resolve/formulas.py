"""From the syntax of a formula to a `Formula`, in which every name is a number."""

from __future__ import annotations

import re
from itertools import pairwise

from rulec.language.resolve.digits import TooManyDigits, size_of
from rulec.language.resolve.literals import (
    Form,
    form_of,
    is_name,
    number_of,
    refuse_thousands,
    terms_of,
)
from rulec.language.resolve.lookalikes import constant, slip_in
from rulec.language.resolve.scope import UNDECLARED, Entry, Scope, holds
from rulec.language.syntax.mistakes import Mistake, Mistakes, cite
from rulec.language.syntax.tokens import Part, Token, Tree, span_of
from rulec.spec.computed import Computation, Computed
from rulec.spec.formulas import CURVES, Call, Chain, Formula, Name, Number, Operation
from rulec.spec.printer import computed
from rulec.support.limits import MAX_FORMULA_DIGITS, MAX_FORMULA_NESTING
from rulec.support.prose import closest, listed

FORMULA_RULES = ("sum", "product", "negative", "power", "call")
FUNCTIONS = {each.value: each for each in (Operation.MIN, Operation.MAX, *CURVES)}
_SIGNS = {sign: Operation(sign) for sign in "+-*/"} | {"−": Operation.SUBTRACT}
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "min": "minimum least lowest pmin",
        "max": "maximum greatest highest pmax",
        "logistic": "sigmoid expit plogis",
    }.items()
    for synonym in synonyms.split()
}
_INSTEAD = {
    name: advice
    for names, advice in {
        "round floor ceil ceiling int trunc": "a step rounds to its type: "
        "`let whole: integer rounded down = x / 2`",
        "abs": "write `max(x, -x)`",
        "log log10 log2": "`ln(x)` is the natural logarithm, and `ln(x) / ln(10)` that to base 10",
        "sqrt": "write `x ^ 0.5`",
        "pow power": "write `x ^ 2`",
        "sum": "add with `+`, or write a step `sum of` with its terms beneath",
        "if ifelse iif coalesce ifnull nvl": "choose in a step with a block of `if` and `else`",
    }.items()
    for name in names.split()
}
_RANGE_OR_DATE = re.compile(r"[-−]?[\d_.]+(?:[-−][\d_.]+){1,2}|\d+/\d+/\d+")


def ungrouped(part: Part) -> Part:
    """What stands inside any brackets."""
    while isinstance(part, Tree) and part.rule in ("group", "flag"):
        part = part.children[part.rule == "group"]
    return part


class FormulaReader:
    def __init__(self, scope: Scope, mistakes: Mistakes) -> None:
        self.scope = scope
        self.mistakes = mistakes

    def number(self, part: Part) -> Formula:
        """A formula whose value is a number."""
        self.refuse_text(part)
        self.need_declarations(part)
        formula = self._read(part, 0, part)
        try:
            size_of(formula, lambda name: self.scope.entries[name].size)
        except TooManyDigits:
            message = f"the exact value of this can have more than {MAX_FORMULA_DIGITS:,} digits"
            advice = "round along the way, with a step such as `let x: decimal(6) rounded = ...`"
            raise Mistake("type", part, message, advice) from None
        return formula

    def value(self, part: Part, wanted: Entry | None) -> Formula:
        """A formula, or a lone name of any type, that can be a value of `wanted`."""
        inner = ungrouped(part)
        if isinstance(inner, Token) and is_name(inner):
            self.need_declarations(part)
            entry = self.scope.find(inner, None)
            if wanted and holds(entry.type) != holds(wanted.type):
                raise self.unlike(wanted, inner, f"{cite(inner.text)} holds {holds(entry.type)}")
            return Name(entry.name, span_of(inner))
        if wanted and not wanted.type.is_number:
            raise self._slip(part) or self.unlike(wanted, part, "a formula gives a number")
        return self.number(part)

    def unlike(self, wanted: Entry, place: Part, found: str) -> Mistake:
        message = f"{wanted.cited} holds {holds(wanted.type)}, but {found}"
        return Mistake("type", place, message, see=wanted.origin())

    def in_place(self, computation: Computation, place: Part) -> Computed:
        self.need_declarations(place)
        return computed(computation)

    def need_declarations(self, place: Part) -> None:
        if not self.scope.declared:
            advice = "declare each input above, as in `input age: integer`"
            raise Mistake("type", place, UNDECLARED, advice)
        self.scope.computed_at = self.scope.computed_at or span_of(place)

    def is_text(self, part: Part, spaced: bool = False) -> bool:
        """Whether this is likelier a label, a range or a date: `part-time`, `18-24`, `1/2/2024`."""
        if isinstance(part, Token) or part.rule not in FORMULA_RULES:
            return False
        tokens = list(part.tokens())
        if any(self.scope.defines(each) for each in tokens):
            return False
        if part.rule == "call":
            return tokens[0].text not in FUNCTIONS
        text = "".join(each.text for each in tokens)
        is_tight = all(left.end == right.column for left, right in pairwise(tokens))
        if _RANGE_OR_DATE.fullmatch(text):
            return is_tight or (spaced and len(tokens) == 3)
        has_words = any(each.type == "TERM" and is_name(each) for each in tokens)
        return is_tight and has_words and not re.search(r"[*^(]", text)

    def refuse_text(self, part: Part, spaced: bool = False) -> None:
        if self.is_text(part, spaced) and (slip := self._slip(part)):
            raise slip

    def _slip(self, part: Part) -> Mistake | None:
        if isinstance(part, Token) or any(self.scope.defines(each) for each in part.tokens()):
            return None
        return slip_in(part, self.mistakes)

    def _read(self, part: Part, nesting: int, whole: Part) -> Formula:
        part = ungrouped(part)
        if isinstance(part, Token):
            return self._term(part)
        if nesting >= MAX_FORMULA_NESTING:
            message = f"this formula is nested more than {MAX_FORMULA_NESTING} deep"
            raise Mistake("syntax", whole, message, "name some of its parts with `let`")
        if part.rule == "listing":
            constant(part, self.mistakes)
        if part.rule not in FORMULA_RULES:
            advice = (
                "for a number that depends on it, write a step with `if ... -> 1` and `else -> 0`"
            )
            raise Mistake("type", part, "this is a condition, not a number", advice)
        children, span = part.children, span_of(part)
        if part.rule == "call":
            operation = _function(part)
            arguments = [self._read(each, nesting + 1, whole) for each in terms_of(part, 1)]
            return Call(operation, tuple(arguments), span)
        if part.rule == "negative":
            if form_of(children[1].text) is Form.NUMBER and children[1].text[0] not in "+-−":
                message = "a negative number has no space after its sign"
                raise Mistake("syntax", part, message, write=[f"-{children[1].text}"])
            return Call(Operation.NEGATE, (self._read(children[1], nesting + 1, whole),), span)
        first, *rest = [self._read(each, nesting + 1, whole) for each in children[::2]]
        if part.rule != "power":
            signs = [_SIGNS[each.text] for each in children[1::2]]
            return Chain(first, tuple(zip(signs, rest, strict=True)), span)
        if isinstance(first, Number) and children[0].text.startswith(("-", "−")):
            # The scanner took the sign with the number, but `-2 ^ x` is `-(2 ^ x)`.
            base = Number(first.value.copy_abs(), first.span)
            return Call(Operation.NEGATE, (Call(Operation.POWER, (base, *rest), span),), span)
        return Call(Operation.POWER, (first, *rest), span)

    def _term(self, token: Token) -> Formula:
        form = form_of(token.text)
        if form is Form.NUMBER:
            return Number(number_of(token), span_of(token))
        if not is_name(token):
            message = f"a formula works on numbers, but {cite(token.text)} is {form.value}"
            raise Mistake("type", token, message)
        if not self.scope.defines(token) and (owner := self.scope.owner_of(token.text)):
            message = f"a formula works on numbers, but {cite(token.text)} is a label"
            raise Mistake("type", token, message, see=owner.origin())
        entry = self.scope.find(token, None)
        if not entry.type.is_number:
            message = f"a formula works on numbers, but {entry.cited} holds {holds(entry.type)}"
            advice = "give its values numbers in a step of their own, with a `when` or `if` block"
            raise Mistake("type", token, message, advice, see=entry.origin())
        return Name(entry.name, span_of(token))


def _function(call: Tree) -> Operation:
    word, count = call.children[0], len(terms_of(call, 1))
    operation, lower = FUNCTIONS.get(word.text), word.text.lower()
    if not is_name(word):
        message = f"a sign is missing after {cite(word.text)}"
        raise Mistake("syntax", word, message, write=[f"{word.text} * "])
    if operation is None:
        message = f"there is no function {cite(word.text)}"
        if lower not in _INSTEAD and (
            meant := _SYNONYMS.get(lower) or closest(lower[:50], FUNCTIONS)
        ):
            raise Mistake("type", word, message, f"did you mean `{meant}`?", write=[meant])
        advice = f"the functions are {listed([*FUNCTIONS])}; to multiply, write `*`"
        raise Mistake("type", word, message, _INSTEAD.get(lower, advice))
    refuse_thousands(Tree("arguments", call.children[1:]))
    takes_many = operation in (Operation.MIN, Operation.MAX)
    if count < 2 if takes_many else count != 1:
        wanted = "two or more values" if takes_many else "one value"
        raise Mistake("type", call, f"`{operation}` takes {wanted}, not {count}")
    return operation
