"""What sort of value a block gives, when nothing declares it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rulec.language.resolve.formulas import FormulaReader, ungrouped
from rulec.language.resolve.literals import Form, form_of, is_name, natural_kind, text_of
from rulec.language.resolve.scope import Entry
from rulec.language.syntax.tokens import Part, Token, Tree, span_of
from rulec.spec.model import DEFAULT_OUTPUT
from rulec.spec.types import Kind, Type, Variable

_CODE = re.compile("0[0-9]+")  # as a number, `-> 007` would lose its zeros


def terms_by_output(leaves: Iterable[Tree]) -> dict[str, list[Part]]:
    """The outputs that the leaves of a tree use, each with what they give it."""
    named: dict[str, list[Part]] = {}
    bare: list[Part] = []
    for leaf in leaves:
        first, *_ = children = leaf.children[1].children
        if first.rule != "assignment":
            bare.append(first)
        else:
            for name, _, term in (assignment.children for assignment in children[::2]):
                if is_name(name):
                    named.setdefault(text_of(name), []).append(term)
    if not named and bare:
        named[DEFAULT_OUTPUT] = []
    if len(named) > 1:
        bare = [term for term in bare if term.text == "missing"][:1]
    return {name: terms + bare for name, terms in named.items()}


def undeclared(name: str, terms: list[Part], formulas: FormulaReader) -> Entry:
    """An entry that is wide enough to read the terms with."""
    scope = formulas.scope
    terms = [_plain(term) for term in terms]
    missing = any(term.text == "missing" for term in terms)
    sound = [term for term in terms if isinstance(term, Token) or not formulas.is_text(term)]
    # In a lone tree with no formula, every word is a label.
    computes = scope.has_steps or any(
        isinstance(term, Tree) or (term.text[0] == "`" and scope.declared and scope.defines(term))
        for term in sound
    )
    tokens = list({term.text: term for term in sound if isinstance(term, Token)}.values())
    if computes:
        kind = _computed_kind([*(x for x in sound if isinstance(x, Tree)), *tokens], formulas)
    elif any(_CODE.fullmatch(term.text) for term in tokens):
        kind = Kind.CATEGORY
    else:
        kind = natural_kind(tokens) or Kind.CATEGORY
    variable = Variable(name, Type(kind, missing=missing), span_of(terms[0]))
    return Entry(variable, "step" if computes else "output", is_declared=False)


def _plain(term: Part) -> Part:
    """A constant without its needless brackets."""
    inner = ungrouped(term)
    return inner if isinstance(inner, Token) and not is_name(inner) else term


def _computed_kind(terms: list[Part], formulas: FormulaReader) -> Kind:
    """Formulas decide, then constants, then the names. Whatever disagrees is reported later."""
    scope = formulas.scope
    constants: list[Token] = []
    named: list[Kind] = []
    words: list[str] = []
    has_labels = False
    for term in terms:
        inner = ungrouped(term)
        if isinstance(inner, Tree):
            return Kind.REAL
        form = form_of(inner.text)
        if is_name(inner) and (entry := scope.entries.get(text_of(inner))):
            type = entry.type
            kind = Kind.REAL if type.is_number else Kind.CATEGORY if type.is_label else type.kind
            if inner is not term or form is Form.BACKTICKED:
                return kind
            named.append(kind)
        elif is_name(inner):
            words.append(inner.text)
        elif form is Form.STRING or _CODE.fullmatch(inner.text):
            has_labels = True
        elif form is not Form.MISSING:
            constants.append(inner)
    if has_labels:
        return Kind.CATEGORY
    if constants:
        return natural_kind(constants[:1]) or Kind.REAL
    # Beside a label, `-> income` is one too; beside a misspelt name, it is not.
    if named and all(scope.closest(word, scope.entries) for word in words):
        return named[0]
    return Kind.CATEGORY if words else Kind.REAL
