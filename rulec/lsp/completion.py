"""Completion of names, labels and keywords, in text that is half typed and so does not parse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as ItemKind

from rulec.language.highlight import classified
from rulec.language.parser import parse
from rulec.language.resolve.conditions import OPERATORS
from rulec.language.resolve.declarations import NAMED_KINDS
from rulec.language.resolve.formulas import FUNCTIONS
from rulec.language.syntax.reading import STATEMENT_WORDS
from rulec.lsp.document import Document
from rulec.spec.blanks import STATEMENT
from rulec.spec.conditions import Compare, Member, atoms
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import Spec
from rulec.spec.printer import show_name, show_type, show_value
from rulec.spec.steps import Combine, Policy, as_policy
from rulec.spec.types import Kind, Span, Type, Value, Variable

# A declaration, with the lines that continue it.
_DECLARATION = re.compile(r"^(?:input|output)\b[^=\n]*$(?:\n[ \t})\]].*)*", re.MULTILINE)
_STEP = re.compile(r"(?:let|output)\s+(`[^`]*`|\w+)\s*(?::([^=]*))?=")
_BRANCH = re.compile(r"(?:when|if|elif|else)\b|->")
_BEFORE_A_NAME = {"when", "if", "elif", "assume", "require", "where", "and", "or", "not", "("}
_SIGNS = {"+", "-", "*", "/", "^"}


class Choice(NamedTuple):
    text: str
    kind: ItemKind
    detail: str | None = None


def complete(
    document: Document, known: Spec | None, position: types.Position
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
        for text, kind, detail in _choices(
            [text for _, text in tokens], _Names(document, known, line)
        )
    ]


class _Names:
    """The variables as now declared or, failing that, as last known, and the labels in use."""

    def __init__(self, document: Document, known: Spec | None, line: int) -> None:
        self.known = as_policy(known) if known else None
        self.inputs, self.outputs = (known.inputs, known.outputs) if known else ((), ())
        declarations = _DECLARATION.findall("\n".join(document.lines))
        with suppress(SpecError):
            declared = parse("\n".join([*declarations, "-> missing"]))
            self.inputs = declared.inputs or self.inputs
            self.outputs = declared.outputs if declared.outputs_declared else self.outputs
        self.steps: dict[int, Variable] = {}  # by line
        self.own: Variable | None = None  # the step that the cursor is in
        start = line
        for number, text in enumerate(document.lines, 1):
            if found := _STEP.match(text):
                self.steps[number] = self._step(found[1], found[2])
            if number <= line and text[:1] not in ("", " ", "\t", "#"):
                self.own, start = self.steps.get(number), number
        is_claim = self.own is None and not _BRANCH.match(document.lines[start - 1])
        above = [each for number, each in self.steps.items() if is_claim or number < start]
        self.usable = [*self.inputs, *above]
        self.computes = bool(self.steps) or isinstance(known, Policy)
        if self.computes and is_claim:
            self.usable = list({each.name: each for each in (*self.outputs, *self.usable)}.values())
            self.outputs = tuple(each for each in self.usable if each not in self.inputs)

    def _step(self, name: str, type: str | None) -> Variable:
        """A step with its declared type, or else the type that it last had."""
        with suppress(SpecError):
            if type:
                return parse(f"input {name}: {type}\n-> 0").inputs[0]
        name = name.strip("`")
        return (self.known and self.known.variables.get(name)) or Variable(name, Type(Kind.REAL))

    def is_list(self, variable: Variable) -> bool:
        step = self.known and self.known.step_of.get(variable.name)
        return bool(step and step.is_list)

    def operands(self) -> list[Choice]:
        numbers = [each for each in self.usable if each.type.is_number and not self.is_list(each)]
        return [*_variables(numbers), *(Choice(name, ItemKind.Function) for name in FUNCTIONS)]

    def values(self, variable: Variable) -> list[Choice]:
        values: Iterable[Value | None] = variable.type.labels
        if variable.type.kind is Kind.BOOLEAN:
            values = (True, False)
        elif variable.type.kind is Kind.CATEGORY and self.known and not values:
            values = dict.fromkeys(_labels_in_use(self.known, variable.name))
        return [Choice(show_value(value), ItemKind.EnumMember) for value in values]


def _labels_in_use(policy: Policy, name: str) -> Iterable[Value | None]:
    for step in policy.steps:
        own = [position for position, each in enumerate(step.variables) if each.name == name]
        for node in (node for nodes in step.trees for node in nodes):
            for atom in atoms(node.condition) if node.condition else ():
                if atom.name == name and isinstance(atom, (Compare, Member)):
                    yield from atom.values if isinstance(atom, Member) else [atom.value]
            if node.leaf:
                yield from (node.leaf.values[position] for position in own)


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
    if first in ("input", "output", "let") and "=" not in words:
        if last == ":":
            return _keywords([*NAMED_KINDS, "ordered"])
        is_after_type = ":" in words and last not in ("{", ",")
        return _keywords(["rounded", "in", "or missing"]) if is_after_type else []
    if first in ("output", "let") and words.index("=") == len(words) - 1:
        functions = [Choice(name, ItemKind.Function) for name in FUNCTIONS]
        return [*_variables(names.usable), *functions, *_keywords(each.value for each in Combine)]
    outputs, inputs = _variables(names.outputs), _variables(names.inputs)
    if first == "monotone" and len(words) < 6:
        directions = _keywords(["increasing in", "decreasing in"])
        return [outputs, directions, _keywords(["in"]), inputs, _keywords(["where"])][
            len(words) - 1
        ]
    if first == "independent" and "where" not in words:
        steps = [outputs, _keywords(["of"]), inputs, _keywords(["within", "where"]), []]
        return steps[len(words) - 1] if len(words) < 6 else _keywords(["where"])
    if first == "else" and len(words) == 1 and not names.own:
        return _keywords([STATEMENT.removeprefix("else ")])
    if last in _SIGNS or _is_in_call(words):
        return names.operands() if last in (*_SIGNS, "(", ",") else []
    return _in_a_branch(words, names)


def _in_a_branch(words: list[str], names: _Names) -> list[Choice]:
    first, last = words[0], words[-1]
    variables: Sequence[Variable] = names.inputs if first in ("assume", "example") else names.usable
    if "->" in words and not (first == "require" and names.computes):
        variables = [names.own] if names.own else names.outputs
    subject = _subject(words)
    if last == "->" and first != "require" and len(variables) == 1:
        subject = variables[0].name
    for variable in variables:
        if subject in (variable.name, show_name(variable.name)):
            is_computed = names.computes and variable.type.is_number and first != "example"
            return names.operands() if is_computed else names.values(variable)
    lists = [each for each in variables if names.is_list(each)]
    if last == "in":
        return _variables(lists)
    if last == "is" or words[-2:] == ["is", "not"]:
        tested = words[-3:][0] if last == "not" else words[-2:][0]
        word = "empty" if tested in [show_name(each.name) for each in lists] else "missing"
        return _keywords([word, f"not {word}"] if last == "is" else [word])
    if last in (*_BEFORE_A_NAME, *OPERATORS, "example", "->", ","):
        return _variables(variables)
    return [] if "->" in words else _keywords(["and", "or", "in", "not in", "is missing"])


def _is_in_call(words: list[str]) -> bool:
    calls: list[bool] = []
    for before, word in pairwise(words):
        if word == "(":
            calls.append(before in FUNCTIONS)
        elif word == ")":
            del calls[-1:]
    return any(calls)


def _subject(words: list[str]) -> str | None:
    """The name for which a value comes next: the `x` of `x =` or of `x not in {a,`."""
    if words[-1] in OPERATORS:
        return words[-2] if len(words) > 1 else None
    opened = [at for at, word in enumerate(words) if word in ("{", "}")][-1:]
    if not opened or words[opened[0]] == "}":
        return None
    return next((word for word in reversed(words[: opened[0]]) if word not in ("in", "not")), None)
