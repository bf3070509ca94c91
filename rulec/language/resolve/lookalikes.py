"""Text that parses as a formula but was meant as a constant, such as `part-time` or `18-24`."""

from __future__ import annotations

from itertools import islice

from rulec.language.syntax.mistakes import Mistake, Mistakes
from rulec.language.syntax.tokens import Part, Token, Tree


def slip_in(formula: Tree, mistakes: Mistakes) -> Mistake | None:
    from rulec.language.hints.stuck import slip_at  # a sound file never needs it

    first, second = islice(formula.tokens(), 2)
    sign = second if first.type == "TERM" else first
    return slip_at(sign, sign.line, mistakes.lines)


def constant(part: Part, mistakes: Mistakes) -> Token:
    """A term in a place where nothing can be computed."""
    if isinstance(part, Token):
        return part
    found = "a list" if part.rule == "listing" else "a formula"
    raise slip_in(part, mistakes) or Mistake("syntax", part, f"one value belongs here, not {found}")
