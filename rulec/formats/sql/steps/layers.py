"""Named values as the columns of a chain of SELECTs, so that each is written and computed once."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Layer(NamedTuple):
    carried: list[str] | None  # the earlier columns that are still wanted; None keeps them all
    added: dict[str, str]  # an expression by name


class Layers:
    """A column goes in the first layer after those that it uses. No name is one of `taken`."""

    def __init__(self, taken: Iterable[str]) -> None:
        names, self.prefix = [name.lower() for name in taken], "_"
        while any(re.match(f"{self.prefix}[0-9]", name) for name in names):
            self.prefix += "_"
        self._reference = re.compile(rf"\b{self.prefix}[0-9]\w*")
        self._names: dict[str, str] = {}  # by expression
        self._uses: dict[str, set[str]] = {}
        self._level: dict[str, int] = {}

    def _used_by(self, expression: str) -> set[str]:
        return set(self._reference.findall(expression)) & self._level.keys()

    def column(self, expression: str, hint: str) -> str:
        """The name of a column that holds this."""
        if expression in self._level:
            return expression
        if expression not in self._names:
            words = re.findall("[a-z0-9]+", hint.lower())
            name = "_".join([f"{self.prefix}{len(self._names) + 1}", *words])[:40]
            uses = self._used_by(expression)
            self._names[expression], self._uses[name] = name, uses
            self._level[name] = max((self._level[each] + 1 for each in uses), default=0)
        return self._names[expression]

    def needed_by(self, results: Sequence[str]) -> list[Layer]:
        """Dead columns are shed once they are the most, which keeps text and plan both linear."""
        depth = max(self._level.values(), default=-1) + 1
        last_use = {name: depth for result in results for name in self._used_by(result)}
        for name in reversed(self._uses):
            for used in self._uses[name] if name in last_use else ():
                last_use[used] = max(last_use.get(used, 0), self._level[name])
        added: list[dict[str, str]] = [{} for _ in range(depth)]
        dying: list[list[str]] = [[] for _ in range(depth + 1)]
        for expression, name in self._names.items():
            if name in last_use:
                added[self._level[name]][name] = expression
                dying[last_use[name]].append(name)
        layers, dead = [], 0
        live: dict[str, None] = {}
        for columns, ending in zip(added, dying, strict=False):
            for name in ending:
                del live[name]
            dead += len(ending)
            if columns:
                is_shedding = dead > max(len(live), 20)
                layers.append(Layer([*live] if is_shedding else None, columns))
                dead *= not is_shedding
            live |= dict.fromkeys(columns)
        return layers
