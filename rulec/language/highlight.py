"""Syntax colouring, for Pygments, the terminal, the report and the editor.

It takes one line at a time and never parses, so it also works on text that is half typed.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from rulec.language.resolve.declarations import NAMED_KINDS
from rulec.language.resolve.formulas import FUNCTIONS
from rulec.language.resolve.literals import Form, form_of
from rulec.language.syntax.reading import STATEMENT_WORDS, grammar

_BY_FORM = {
    Form.STRING: String,
    Form.BACKTICKED: Name.Variable,
    Form.NUMBER: Number,
    Form.INFINITY: Number,
    Form.DATE: Number,
    Form.TRUTH: Keyword.Constant,
    Form.MISSING: Keyword.Constant,
}
_LOGIC_WORDS = ("and", "or", "not", "in", "is")
# Words that are keywords only in one kind of statement.
_TYPE_WORDS = (*NAMED_KINDS, "ordered", "rounded", "down", "up", "exact")
_CLAIM_WORDS = {
    "monotone": ("increasing", "decreasing", "where"),
    "independent": ("of", "within", "where"),
}
_SIGNS = ("+", "-", "−", "*", "/", "^")


class RulesLexer(Lexer):  # type: ignore[misc]
    """The Pygments lexer for `.rules` files."""

    name = "rulec"
    aliases = ("rules", "rulec")
    filenames = ("*.rules",)
    mimetypes = ("text/x-rulec",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        position = 0
        for line in text.split("\n"):
            done = 0
            for start, kind, token in classified(line):
                if start > done:
                    yield position + done, Text.Whitespace, line[done:start]
                yield position + start, kind, token
                done = start + len(token)
            if rest := text[position + done : position + len(line) + 1]:
                yield position + done, Text.Whitespace, rest
            position += len(line) + 1


def classified(line: str) -> Iterator[tuple[int, Any, str]]:
    """The tokens of a line, each with its offset and its Pygments token type."""
    found = grammar().scanner.findall(line.rstrip())
    texts = [term or mark for _, term, mark in found]
    offset, in_set = 0, False
    defined_at = texts.index("=") if "=" in texts and texts[0] in ("let", "output") else len(texts)
    for index, (spaces, term, mark) in enumerate(found):
        offset += len(spaces)
        if term:
            kind = _BY_FORM.get(form_of(term)) or _word_kind(texts, index, in_set, defined_at)
        elif mark[0] == "#":
            kind = Comment.Single
        elif mark[0] in '"`':
            kind = String  # not closed yet
        else:
            kind = Punctuation if mark in "()[]{},:" else Operator
            in_set = mark == "{" or (in_set and mark != "}")
        yield offset, kind, term or mark
        offset += len(term or mark)


def _word_kind(texts: list[str], index: int, in_set: bool, defined_at: int) -> Any:
    """`defined_at` is the position of a step's `=`."""
    word, first = texts[index], texts[0]
    before = texts[index - 1] if index else ""
    after = texts[index + 1] if index + 1 < len(texts) else ""
    if texts[:2] == ["else", "takes"] or (word == "of" and "%" in texts[index - 2 : index - 1]):
        return Keyword
    if in_set or before == "%" or (not index and after == ","):
        return String.Symbol
    if not index and word in STATEMENT_WORDS:
        return Keyword
    if after == "(" and word in FUNCTIONS:
        return Name.Builtin
    if after[:1] in _SIGNS and after != "->" and word not in _LOGIC_WORDS:
        return Name.Variable
    if index - defined_at in (1, 2) and texts[defined_at + 2 : defined_at + 3] == ["of"]:
        return Keyword
    is_compared = before in ("=", "==", "!=", "≠") and index != defined_at + 1
    if is_compared or (before == "->" and first != "require" and after != "="):
        return String.Symbol
    if word in _LOGIC_WORDS:
        return Operator.Word
    if word == "empty" and "is" in texts[index - 2 : index]:
        return Keyword.Constant
    if word == "as" or (index > 1 and word in _CLAIM_WORDS.get(first, ())):
        return Keyword
    if first in ("input", "output", "let") and 2 < index < defined_at and word in _TYPE_WORDS:
        return Keyword.Type
    return Name.Label if before == "as" else Name.Variable
