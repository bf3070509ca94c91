"""Which statement each comment belongs to."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from rulec.language.syntax.reading import Syntax
from rulec.language.syntax.tokens import span_of, statements
from rulec.spec.model import Statement
from rulec.spec.types import Span

Commented = TypeVar("Commented", bound=Statement)


class Comments:
    """A comment goes to the statement beside or below it, unless it opens or closes the file."""

    def __init__(self, syntax: Syntax) -> None:
        self._remarks = {
            line: token.text[1:].removeprefix(" ") for line, token in syntax.comments.items()
        }
        self._by_line: dict[int, tuple[str, tuple[str, ...]]] = {}
        self.header = self._header(span_of(syntax.root).line if syntax.root.children else 0)
        done, end = 0, max(self._remarks, default=0)
        for _, tree in statements(syntax.root):
            if done >= end:
                break
            first, _, last, _ = span_of(tree)
            beside, above = self._between(first, last), self._between(done + 1, first - 1)
            if beside or above:
                self._by_line[first] = " ".join(beside), above
            done = last
        self.footer = self._between(done + 1, end)

    def at(self, span: Span) -> tuple[str, tuple[str, ...]]:
        """The comment beside a statement, and those above it."""
        return self._by_line.get(span.line, ("", ()))

    def on(self, statement: Commented, span: Span) -> Commented:
        comment, above = self.at(span)
        return replace(statement, comment=comment, comments_above=above)

    def _header(self, stop: int) -> tuple[str, ...]:
        """The comment that opens the file, up to the first blank line or statement."""
        line, header = min(self._remarks, default=0), []
        while line < stop and line in self._remarks:
            header.append(self._remarks.pop(line))
            line += 1
        return tuple(header)

    def _between(self, first: int, last: int) -> tuple[str, ...]:
        remarks = self._remarks
        return tuple([remarks[line] for line in range(first, last + 1) if line in remarks])
