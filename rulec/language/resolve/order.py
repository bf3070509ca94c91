"""Why a step cannot be used yet: it stands further down, or is part of a cycle."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator
from functools import cached_property

from rulec.language.resolve.literals import is_name, text_of
from rulec.language.syntax.mistakes import Mistake, cite
from rulec.language.syntax.tokens import Token, Tree
from rulec.spec.printer import show_name
from rulec.spec.types import Span

_MOST_SHOWN = 8


class Pending:
    """A step that has not been read yet."""

    def __init__(self, place: Span, body: list[Tree], is_block: bool) -> None:
        self.place = place
        self.body = body
        self.is_block = is_block

    @cached_property
    def words(self) -> list[str]:
        tokens = Tree("", self.body).tokens()
        return list(dict.fromkeys(text_of(x) for x in tokens if x.type == "TERM" and is_name(x)))


def too_early(
    token: Token, pending: dict[str, Pending], current: Collection[str], faulty: set[str]
) -> Mistake:
    """The mistake of using a pending step while those named `current` are being defined."""
    name = text_of(token)
    if name in current:
        advice = "a step uses only the inputs and the steps above it; give the new value a new name"
        return Mistake("type", token, f"{cite(token.text)} is defined in terms of itself", advice)
    see = pending[name].place, "defined here"
    if path := list(_path(name, pending, current)):
        faulty.update(path)  # so that the cycle is reported once
        shown = [cite(show_name(each)) for each in [path[0], *reversed(path)]]
        if len(shown) > _MOST_SHOWN:
            shown[_MOST_SHOWN - 2 : -1] = ["..."]
        message = f"these steps make a cycle: {shown[0]} uses {', which uses '.join(shown[1:])}"
        return Mistake("type", token, message, "one of them must do without the other", see=see)
    advice = "a step uses only the inputs and the steps above it, so move that one up"
    message = f"{cite(token.text)} is used before it is defined"
    return Mistake("type", token, message, advice, see=see)


def _path(start: str, pending: dict[str, Pending], goals: Collection[str]) -> Iterator[str]:
    """The shortest chain of uses from `start` to a goal, backwards; empty if there is none."""
    user: dict[str, str | None] = {start: None}
    queue = deque([start])
    while queue and queue[0] not in goals:
        name = queue.popleft()
        for word in pending[name].words:
            if word in pending and word not in user:
                user[word] = name
                queue.append(word)
    found = queue[0] if queue else None
    while found is not None:
        yield found
        found = user[found]
