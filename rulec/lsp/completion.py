"""Completion of inputs, labels and keywords, in text that is half typed and so does not parse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as ItemKind

from rulec.language.highlight import classified
from rulec.language.parser import parse
from rulec.language.resolve.conditions import OPERATORS
from rulec.language.resolve.declarations import NAMED_KINDS
from rulec.language.syntax.reading import STATEMENT_WORDS
from rulec.lsp.document import Document
from rulec.spec.conditions import Compare, Member, atoms
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import Decision
from rulec.spec.printer import show_name, show_type, show_value
from rulec.spec.types import Kind, Span, Value, Variable

# A declaration, with the lines that continue it.
_DECLARATION = re.compile(r"^(?:input|output)\b.*(?:\n[ \t})\]].*)*", re.MULTILINE)
_BEFORE_A_NAME = {"when", "if", "elif", "assume", "require", "where", "and", "or", "not", "("}


class Choice(NamedTuple):
    text: str
    kind: ItemKind
    detail: str | None = None


def complete(
    document: Document, known: Decision | None, position: types.Position
) -> list[types.CompletionItem]:
    """What may be typed here. `known` is the last version of the file that could be read."""
    line, column = document.place(position)
    before = document.lines[line - 1][: column - 1]
    tokens = [(start, text) for start, _, text in classified(before)]
    start = len(before)
    for index, (offset, text) in enumerate(tokens):
        is_word_so_far = text.isidentifier() and offset + len(text) == len(before)
        if is_word_so_far or (text[0] in '"`' and text[1:][-1:] != text[0]):
            start, tokens = offset, tokens[:index]
            break
        if text.startswith("#"):
            return []
    # An editor may have closed the quote already.
    closes = start < len(before) and before[start] in '"`'
    end = column + (closes and document.lines[line - 1][column - 1 :].startswith(before[start]))
    replaced = Span(line, start + 1, line, end)
    return [
        types.CompletionItem(
            text, kind=kind, detail=detail, text_edit=document.edit(replaced, text)
        )
        for text, kind, detail in _choices([text for _, text in tokens], _Names(document, known))
    ]


class _Names:
    """The variables as now declared or, failing that, as last known, and the labels in use."""

    def __init__(self, document: Document, known: Decision | None) -> None:
        self.known = known
        self.inputs, self.outputs = (known.inputs, known.outputs) if known else ((), ())
        declarations = _DECLARATION.findall("\n".join(document.lines))
        try:
            declared = parse("\n".join([*declarations, "-> missing"]))
        except SpecError:
            return
        self.inputs = declared.inputs or self.inputs
        self.outputs = declared.outputs if declared.outputs_declared else self.outputs

    def values(self, variable: Variable) -> list[Choice]:
        values: Iterable[Value | None] = variable.type.labels
        if variable.type.kind is Kind.BOOLEAN:
            values = (True, False)
        elif variable.type.kind is Kind.CATEGORY and self.known:
            values = dict.fromkeys(_labels_in_use(self.known, variable.name))
        return [Choice(show_value(value), ItemKind.EnumMember) for value in values]


def _labels_in_use(spec: Decision, name: str) -> Iterable[Value | None]:
    outputs = [position for position, each in enumerate(spec.outputs) if each.name == name]
    for node in spec.nodes:
        for atom in atoms(node.condition) if node.condition else ():
            if atom.name == name and isinstance(atom, (Compare, Member)):
                yield from atom.values if isinstance(atom, Member) else [atom.value]
        if node.leaf:
            yield from (node.leaf.values[position] for position in outputs)


def _keywords(words: Iterable[str]) -> list[Choice]:
    return [Choice(word, ItemKind.Keyword) for word in words]


def _variables(variables: Sequence[Variable]) -> list[Choice]:
    return [
        Choice(show_name(each.name), ItemKind.Variable, show_type(each.type)[:80])
        for each in variables
    ]


def _choices(words: list[str], names: _Names) -> list[Choice]:
    if not words:
        return _keywords(STATEMENT_WORDS)
    first, last = words[0], words[-1]
    if first in ("input", "output"):
        if last == ":":
            return _keywords([*NAMED_KINDS, "ordered"])
        is_after_type = ":" in words and last not in ("{", ",")
        return _keywords(["rounded", "in", "or missing"]) if is_after_type else []
    if first == "monotone" and len(words) < 6:
        steps = [_variables(names.outputs), _keywords(["increasing in", "decreasing in"])]
        steps += [_keywords(["in"]), _variables(names.inputs), _keywords(["where"])]
        return steps[len(words) - 1]
    variables = names.outputs if "->" in words else names.inputs
    if last == "->" and first != "require" and len(variables) == 1:
        return names.values(variables[0])
    subject = _subject(words)
    for variable in variables:
        if subject in (variable.name, show_name(variable.name)):
            return names.values(variable)
    if last == "is" or words[-2:] == ["is", "not"]:
        return _keywords(["missing", "not missing"] if last == "is" else ["missing"])
    if last in (*_BEFORE_A_NAME, *OPERATORS, "example", "->", ","):
        return _variables(variables)
    return [] if "->" in words else _keywords(["and", "or", "in", "not in", "is missing"])


def _subject(words: list[str]) -> str | None:
    """The name for which a value comes next: the `x` of `x =` or of `x not in {a,`."""
    if words[-1] in OPERATORS:
        return words[-2] if len(words) > 1 else None
    opened = [at for at, word in enumerate(words) if word in ("{", "}")][-1:]
    if not opened or words[opened[0]] == "}":
        return None
    return next((word for word in reversed(words[: opened[0]]) if word not in ("in", "not")), None)
