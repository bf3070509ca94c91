"""Copy definitions out of rulec's own source, so that an export reads cells as the scorer does."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple


class Definition(NamedTuple):
    name: str
    module: str
    source: str
    uses: frozenset[str]  # names, as its own module has them

    @property
    def is_import(self) -> bool:
        return self.source.startswith(("import ", "from "))


@cache
def _scope(module: str) -> dict[str, Definition]:
    """A module's top-level names. One that it imports from rulec is followed to its source."""
    lines = inspect.getsource(import_module(module)).splitlines()
    found: dict[str, Definition] = {}
    for statement in ast.parse("\n".join(lines)).body:
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("rulec."):
            theirs = _scope(str(statement.module))
            names = [alias.name for alias in statement.names]
            found |= theirs if names == ["*"] else {name: theirs[name] for name in names}
        else:
            for name, source, uses in _defined_by(statement, lines):
                found[name] = Definition(name, module, source, uses)
    return found


def _defined_by(statement: ast.stmt, lines: list[str]) -> Iterator[tuple[str, str, frozenset[str]]]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        for alias in statement.names:
            yield alias.asname or alias.name, f"{origin}import {ast.unparse(alias)}", frozenset()
        return
    names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
    uses = frozenset(each.id for each in names if isinstance(each.ctx, ast.Load))
    first = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", ())])
    source = "\n".join(lines[first - 1 : statement.end_lineno])
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name, source, uses
    else:
        yield from ((each.id, source, uses) for each in names if isinstance(each.ctx, ast.Store))


def _needed(module: str, names: Iterable[str]) -> list[Definition]:
    """Each definition after those that it uses."""
    found: dict[Definition, None] = {}
    met: set[Definition] = set()

    def visit(module: str, names: Iterable[str]) -> None:
        scope = _scope(module)
        for each in (scope[name] for name in sorted(scope.keys() & names)):
            if each not in met:
                met.add(each)
                visit(each.module, each.uses)
                found[each] = None

    visit(module, names)
    return list(found)


def reserved(module: str) -> set[str]:
    """Every name that a bundle of this module could define."""
    return {each.name for each in _needed(module, _scope(module))}


def bundle(module: str, names: Iterable[str]) -> tuple[str, str]:
    """The imports and the definitions that some of a module's names need."""
    needed = _needed(module, names)
    assert len({(it.name, it.source) for it in needed}) == len({it.name for it in needed})
    imports = sorted({each.source for each in needed if each.is_import})
    others = dict.fromkeys(each.source for each in needed if not each.is_import)
    return "\n".join(imports), "\n\n\n".join(others)
