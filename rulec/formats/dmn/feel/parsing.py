"""From FEEL text to Lark's tree.

FEEL has no grammar of its own for names: `Pre-bureau risk` is one name if the model has it, and a
subtraction if not. So the known names are first put in backticks, the longest first.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from rulec.formats.read.assembling import excerpt
from rulec.formats.shared.question_marks import STRING
from rulec.support.errors import FormatError

Syntax = Tree[Token]
_PIECE = re.compile(rf"{STRING}|`[^`]*`|//[^\n]*|/\*.*?\*/|\w+|\S", re.S)
_ENDS_RANGE = re.compile(r"\s*(?:$|[,)}]|(?:and|or|then|else)\b)")  # after the `[` of `[1..5[`
_IS_KEY = re.compile(r"\s*:")


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("feel.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=["expression", "cell"])


def plain_name(name: str) -> str:
    return " ".join(name.split())


def name_of(syntax: Syntax) -> str:
    return " ".join(map(str, syntax.children)).strip("`")


def boxed(meaning: Callable[[Any], object]) -> Syntax:
    """A part that is drawn and not written. Its meaning takes the scope."""
    return Tree[Any]("boxed", [meaning])


def loop(name: str, members: Syntax) -> Syntax:
    return Tree("loop", [Tree("name", [Token("WORD", name)]), members])


class Parser:
    """For the expressions of a model that has these names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {tuple(_PIECE.findall(name)): plain_name(name) for name in names}
        self._lengths = sorted({len(each) for each in self._names} - {0}, reverse=True)
        self._parsed: dict[tuple[str, str], Syntax] = {}

    def parse(self, text: str, scope: Container[str], start: str = "expression") -> Syntax:
        key = self._quoted(text, scope), start
        if key not in self._parsed:
            try:
                self._parsed[key] = _parser().parse(*key)
            except UnexpectedInput as error:
                is_cut = getattr(getattr(error, "token", None), "type", "") == "$END"
                rest = key[0][error.pos_in_stream :].replace("`", "")
                place = "it ends too soon" if is_cut else f"see {excerpt(rest)}"
                raise FormatError(f"{excerpt(text)} cannot be read as FEEL: {place}") from None
        return self._parsed[key]

    def _quoted(self, text: str, scope: Container[str]) -> str:
        found = list(_PIECE.finditer(text))
        pieces = tuple(each[0] for each in found)
        written, at, copied = [], 0, 0
        while at < len(found):
            length, piece = 1, pieces[at]
            if piece == "[" and _ENDS_RANGE.match(text, found[at].end()):
                piece = ")"
            for size in self._lengths:
                name = self._names.get(pieces[at : at + size]) if at + size <= len(found) else None
                if name is None:
                    continue
                end = found[at + size - 1].end()
                if name in scope or pieces[at - 1 : at] == (".",) or _IS_KEY.match(text, end):
                    # A lone word may be the start of a name that only this text defines.
                    length, piece = size, name if size == 1 and name.isidentifier() else f"`{name}`"
                    break
            written += [text[copied : found[at].start()], piece]
            at += length
            copied = found[at - 1].end()
        return "".join(written)
