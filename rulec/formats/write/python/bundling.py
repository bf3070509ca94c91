"""Copy definitions out of rulec's own source, so that an export reads cells as the scorer does."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple


class Definition(NamedTuple):
    source: str
    uses: frozenset[str]
    is_import: bool


@cache
def definitions(module: str) -> dict[str, Definition]:
    """A module's top-level names in order, after those of the rulec modules that it imports."""
    lines = inspect.getsource(import_module(module)).splitlines()
    found: dict[str, Definition] = {}
    for statement in ast.parse("\n".join(lines)).body:
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("rulec."):
            found |= definitions(str(statement.module))
        else:
            found.update(_defined_by(statement, lines))
    return found


def _defined_by(statement: ast.stmt, lines: list[str]) -> Iterator[tuple[str, Definition]]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        for alias in statement.names:
            source = f"{origin}import {ast.unparse(alias)}"
            yield alias.asname or alias.name, Definition(source, frozenset(), is_import=True)
        return
    names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
    uses = frozenset(each.id for each in names if isinstance(each.ctx, ast.Load))
    first = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", ())])
    definition = Definition("\n".join(lines[first - 1 : statement.end_lineno]), uses, False)
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name, definition
    else:
        yield from ((each.id, definition) for each in names if isinstance(each.ctx, ast.Store))


def bundle(module: str, names: Iterable[str]) -> tuple[str, str]:
    """The imports and the definitions that some of a module's names need."""
    known, needed = definitions(module), list(names)
    for name in needed:
        needed += (known[name].uses & known.keys()).difference(needed)
    chosen = dict.fromkeys(each for name, each in known.items() if name in needed)
    imports = sorted(each.source for each in chosen if each.is_import)
    return "\n".join(imports), "\n\n\n".join(each.source for each in chosen if not each.is_import)
