"""The three questions that a method may answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rulec.geometry.search import Search
from rulec.support.errors import UndecidedError
from rulec.verifier.steps.terms.terms import Row, Term


class Answer(NamedTuple):
    # Gives a row that shows it, with every variable of the question. Few rows are ever looked at.
    witness: Callable[[], Row] | None


NEVER = Answer(None)


class Unfinished(UndecidedError):
    """From `Method.highest`: the work ran out, and this is the best row so far."""

    def __init__(self, row: Row) -> None:
        self.row = row


class Method:
    """Each answer is certain. None means "I cannot tell", and the next method is asked."""

    def find(self, condition: Term) -> Answer | None:
        """Is this attained?"""
        return None

    def highest(self, value: Term, where: Term) -> Row | None:
        """On which row, of those that meet `where`, is the value greatest? There is such a row."""
        return None

    def fall(self, value: Term, variable: Term, where: Term) -> Answer | None:
        """Is there a pair within `where`, in which only the variable rises and the value falls?

        The witness is the first row, with the higher value of the variable under its twin.
        """
        return None


@contextmanager
def allowance(search: Search, steps: int) -> Iterator[None]:
    """For work that is welcome but not needed: it is dropped once it has had this much."""
    limit = search.max_steps
    search.max_steps = min(limit, search.steps + steps)
    try:
        yield
    except UndecidedError:
        pass
    finally:
        search.max_steps = limit
