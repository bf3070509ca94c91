"""Checking a caller's options, in the same words everywhere."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TypeVar

from rulec.support.errors import OptionError
from rulec.support.prose import closest, listed

Choice = TypeVar("Choice")


def chosen(what: str, value: object, choices: Collection[Choice]) -> Choice:
    """The one of `choices` that `value` is. `what` is a noun, such as "format"."""
    for choice in choices:
        if choice == value:
            return choice
    words = [str(choice) for choice in choices]
    guess = closest(str(value), words)
    hint = f"did you mean {guess}?" if guess else f"pick {listed(words, 20, 'or')}"
    raise OptionError(f"there is no {what} {value}; {hint}")


def given(arguments: Mapping[str, object]) -> dict[str, object]:
    """The options that a caller set. None leaves one at its default."""
    return {name: value for name, value in arguments.items() if value is not None}


def options_of(function: Callable[..., object]) -> list[str]:
    """The names of a function's parameters, after its first."""
    _, *parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]


def require_taken(owner: str, options: Iterable[str], taken: Collection[str]) -> None:
    """Refuse any of `options` that `owner`, such as a format, has no use for."""
    for name in options:
        if name not in taken:
            guess = closest(name, taken)
            hint = (
                f"did you mean {guess}?" if guess else f"it takes {listed([*taken], 20) or 'none'}"
            )
            raise OptionError(f"{owner} has no option {name}; {hint}")
