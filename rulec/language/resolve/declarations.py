"""The type in an `input`, `output` or `let` line."""

from __future__ import annotations

import math
from dataclasses import replace

from rulec.language.resolve import literals
from rulec.language.resolve.conditions import interval_between
from rulec.language.resolve.literals import Form, form_of, terms_of, text_of
from rulec.language.resolve.lookalikes import constant
from rulec.language.resolve.scope import Entry, Scope
from rulec.language.syntax.mistakes import Mistake, Mistakes, cite
from rulec.language.syntax.tokens import Token, Tree
from rulec.spec.printer import quoted, show_type
from rulec.spec.types import Interval, Kind, Type, Variable
from rulec.support.limits import MAX_DECIMAL_PLACES
from rulec.support.prose import closest

NAMED_KINDS = {kind.value: kind for kind in Kind if kind not in (Kind.LABELS, Kind.ORDERED)}
# What other languages call these types.
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "real": "float double number numeric float64 continuous",
        "integer": "int long bigint int32 int64 count",
        "boolean": "bool logical flag binary",
        "category": "string str text character varchar factor categorical enum label",
        "date": "datetime timestamp",
        "decimal(2)": "money currency",
    }.items()
    for synonym in synonyms.split()
}


def declared_type(declaration: Tree, name: str, scope: Scope, mistakes: Mistakes) -> Type:
    parts = declaration.parts()
    base: Tree = declaration.children[3]
    type = _label_type(base) if base.rule == "label_type" else _named_type(base)
    if rounding := parts.get("rounding"):
        if type.kind is Kind.DATE:
            if rounding.children[-1].text != "down":
                message = "a time is rounded only down, to its day"
                raise Mistake("type", rounding, message, write=["rounded down"])
        elif type.kind not in (Kind.INTEGER, Kind.DECIMAL):
            advice = "say what to round to: `integer rounded` or `decimal(2) rounded`"
            raise Mistake(
                "type", rounding, "only `integer` and `decimal(n)` can be rounded", advice
            )
        direction = rounding.children[-1].text
        type = replace(type, rounding="nearest" if direction == "rounded" else direction)
    if bounds := parts.get("bounds"):
        type = replace(type, bounds=_bounds(bounds, Entry(Variable(name, type)), scope, mistakes))
        if _is_empty(type):
            raise Mistake("type", bounds, f"no value is {cite(show_type(type))}")
    return replace(type, missing="or_missing" in parts)


def _named_type(tree: Tree) -> Type:
    word, *argument = tree.children
    kind = NAMED_KINDS.get(word.text)
    if kind is None:
        message = f"there is no type {cite(word.text)}"
        if meant := _SYNONYMS.get(word.text.lower()) or closest(word.text[:50], NAMED_KINDS):
            raise Mistake("type", word, message, f"did you mean `{meant}`?", write=[meant])
        advice = (
            "the types are real, integer, decimal(n), float32, date, boolean, category, "
            "{a, b} and ordered {a, b}"
        )
        raise Mistake("type", word, message, advice)
    if kind is Kind.CATEGORY and argument and argument[1].text == "exact":
        return Type(kind, exact=True)
    if kind is not Kind.DECIMAL:
        if argument:
            raise Mistake("type", tree, f"`{kind}` takes no size", write=[kind.value])
        return Type(kind)
    if not argument:
        raise Mistake("type", word, "`decimal` needs its number of places", write=["decimal(2)"])
    if argument[1].text not in map(str, range(MAX_DECIMAL_PLACES + 1)):
        message = f"the places of a decimal are a whole number from 0 to {MAX_DECIMAL_PLACES}"
        raise Mistake("type", argument[1], message)
    return Type(kind, places=int(argument[1].text))


def _label_type(tree: Tree) -> Type:
    labels: dict[str, Token] = {}
    for token in terms_of(tree.children[-1]):
        label = text_of(token)
        if form_of(token.text) is Form.MISSING:
            advice = 'put `or missing` after the braces or, for a label, write "missing"'
            raise Mistake("type", token, "`missing` is not a label", advice)
        if form_of(token.text) is Form.BACKTICKED:
            message = "backticks are for names, not labels"
            raise Mistake("syntax", token, message, write=[quoted(label)])
        if label in labels:
            message = f"the label {cite(token.text)} is listed twice"
            raise Mistake("type", token, message, see=(labels[label], "first here"))
        labels[label] = token
    if not labels:
        raise Mistake("type", tree, "this type has no labels", "for any label, write `category`")
    return Type(Kind.ORDERED if len(tree.children) > 1 else Kind.LABELS, labels=tuple(labels))


def _bounds(bounds: Tree, entry: Entry, scope: Scope, mistakes: Mistakes) -> Interval:
    type, brackets = entry.variable.type, bounds.children[1]
    if not (type.is_number or type.kind is Kind.DATE):
        advice = "a list of labels is a type by itself: `{a, b}`"
        raise Mistake("type", bounds, "only numbers and dates have a range", advice)
    literals.refuse_thousands(brackets)
    terms = [constant(each, mistakes) for each in terms_of(brackets)]
    if brackets.rule == "set" or len(terms) != 2:
        advice = (
            f"write `[low, high]`; to allow only some values, add `assume {entry.name} in {{...}}`"
        )
        raise Mistake("syntax", brackets, "a type's range is an interval, with two ends", advice)
    closed = brackets.children[0].text == "[", brackets.children[-1].text == "]"
    return interval_between(scope, entry, terms[0], terms[1], *closed)


def _is_empty(type: Type) -> bool:
    assert type.bounds
    low, high, low_closed, high_closed = type.bounds
    if low is None or high is None:
        return False
    first, last = literals.grid_position(low, type), literals.grid_position(high, type)
    if not literals.is_discrete(type):
        return first > last or (first == last and not (low_closed and high_closed))
    lowest = math.ceil(first) if low_closed else math.floor(first) + 1
    return lowest > (math.floor(last) if high_closed else math.ceil(last) - 1)
