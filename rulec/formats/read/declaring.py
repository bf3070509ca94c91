"""Types that a user states for a foreign source, in the language's own words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rulec.data.convert.spelling import fold
from rulec.formats.read.assembling import excerpt
from rulec.language.parser import parse
from rulec.spec.diagnostics import SpecError
from rulec.spec.printer import show_name
from rulec.spec.types import Type, Variable
from rulec.support.errors import FormatError, OptionError
from rulec.support.prose import listed

_DECLARATION = re.compile(
    r"(`(?:[^`\\]|\\.)++`|[^:`]++) *: *"
    r"((?:(?:real|float32|integer|decimal|date|boolean|category|ordered)\b|\{).*)"
)


def read_declaration(text: str) -> Variable | None:
    """`age: integer in [18, 100]`; None if it is only a name."""
    found = _DECLARATION.fullmatch(re.sub(r"[\r\n]+", " ", text).strip())
    if found is None:
        return None
    name = found[1] if found[1][0] == "`" else show_name(found[1].strip())
    try:
        (variable,) = parse(f"input {name}: {found[2]}\n-> 0\n").inputs
    except SpecError as error:
        raise FormatError(f"in {excerpt(text)}, {error.findings[0].message}") from None
    return Variable(variable.name, variable.type)


class Heading(NamedTuple):
    name: str
    type: Type | None


class Declarations:
    """The `types` option. Names match whatever their case, as they do in SQL and in headings."""

    def __init__(self, types: str | Iterable[str]) -> None:
        self._given: dict[str, Variable] = {}
        for text in [types] if isinstance(types, str) else types:
            if (variable := read_declaration(str(text))) is None:
                raise OptionError(f"--type takes NAME: TYPE, as in 'age: integer', not {text!r}")
            self._given[fold(variable.name)] = variable

    def of(self, name: str) -> Variable | None:
        found = self._given.get(fold(name))
        return found and Variable(name, found.type)

    def heading(self, text: str) -> Heading:
        """A heading's name and type. The option goes before what the heading itself declares."""
        written = read_declaration(text)
        name = written.name if written else " ".join(text.split())
        variable = self.of(name) or written
        return Heading(name, variable.type if variable else None)

    def require_known(self, names: Sequence[str]) -> None:
        known = set(map(fold, names))
        for key, variable in self._given.items():
            if key not in known:
                raise OptionError(
                    f"--type names {variable.name}, but there is only {listed(names)}"
                )
