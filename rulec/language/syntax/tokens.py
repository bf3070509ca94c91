"""Tokens, and the syntax tree that Lark builds from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rulec.spec.types import Span


class Token:
    """What Lark's parser needs of a token, at a fraction of the cost of `lark.Token`."""

    __slots__ = ("column", "line", "text", "type")
    rule = ""

    def __init__(self, type: str, text: str, line: int, column: int) -> None:
        self.type = type
        self.text = text
        self.line = line
        self.column = column

    @property
    def end(self) -> int:
        return self.column + len(self.text)


class Tree:
    """A rule of the grammar, with the tokens and trees that it matched."""

    __slots__ = ("children", "rule")
    text = ""  # so that a formula misses any table of terms

    def __init__(self, rule: str, children: list[Any]) -> None:
        self.rule = rule
        self.children = children

    def parts(self) -> dict[str, Tree]:
        """The child trees by rule, for a rule whose parts are optional."""
        return {child.rule: child for child in self.children if isinstance(child, Tree)}

    def tokens(self) -> Iterator[Token]:
        pending = self.children[::-1]
        while pending:
            child = pending.pop()
            if isinstance(child, Token):
                yield child
            else:
                pending.extend(reversed(child.children))


Part = Token | Tree


def span_of(first: Token | Tree, last: Token | Tree | None = None) -> Span:
    """From the start of one piece of syntax to the end of another, or of the same."""
    last = last or first
    while isinstance(first, Tree):
        first = first.children[0]
    while isinstance(last, Tree):
        last = last.children[-1]
    # Span's own constructor takes twice as long, and this is called for every comparison.
    return tuple.__new__(Span, (first.line, first.column, last.line, last.column + len(last.text)))


def statements(root: Tree) -> Iterator[tuple[int, Tree]]:
    """Every statement in file order, with the number of blocks around it."""
    open_blocks = [iter(root.children)]
    while open_blocks:
        statement = next(open_blocks[-1], None)
        if statement is None:
            open_blocks.pop()
        elif statement.rule == "block":
            open_blocks.append(iter(statement.children))
        else:
            yield len(open_blocks) - 1, statement
