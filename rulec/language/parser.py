"""Read a spec from text or from a file."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace

from rulec.language.files import read_source
from rulec.language.resolve.computing import ComputingReader
from rulec.language.resolve.resolver import resolve
from rulec.language.resolve.scope import Entry, Scope
from rulec.language.syntax.mistakes import Mistake, Mistakes
from rulec.language.syntax.reading import Stuck, Syntax, grammar, read_syntax
from rulec.language.syntax.tokens import Token
from rulec.spec.conditions import Condition
from rulec.spec.layout import plain_spaces
from rulec.spec.model import Source, Spec
from rulec.spec.steps import Policy
from rulec.spec.types import Type, Value, Variable
from rulec.support.collector import paused
from rulec.support.errors import LimitError, OptionError
from rulec.support.files import PathLike
from rulec.support.limits import MAX_TEXT_BYTES


def parse(text: str, file: str = "<text>") -> Spec:
    """The spec that a text describes. A `SpecError` holds its syntax and type errors."""
    with paused():
        return parse_with_syntax(text, file)[0]


def load(path: PathLike) -> Spec:
    """The spec in a `.rules` file."""
    return parse(read_source(path), os.fspath(path))


def parse_with_syntax(text: str, file: str) -> tuple[Spec, Syntax]:
    mistakes = Mistakes(_source(text, file))
    syntax = _syntax(mistakes, "start")
    spec = resolve(syntax, mistakes)
    object.__setattr__(spec, "source", mistakes.source)
    return spec, syntax


def parse_condition(text: str, spec: Spec) -> Condition:
    """A condition on the inputs of a spec. For a Policy it may also name steps, and compute."""
    mistakes = Mistakes(_source(text, "<condition>"))
    syntax = _syntax(mistakes, "lone_condition")
    scope = _scope_of(spec)
    reader = ComputingReader(scope, mistakes)
    condition = reader.read(syntax.root.children[0])
    reader.finish()
    if scope.computed_at and not isinstance(spec, Policy):
        message = "this spec is one tree, so a condition on it compares each input with constants"
        mistakes.add(Mistake("type", scope.computed_at, message))
    mistakes.raise_any()
    return condition


def parse_value(text: str, type: Type) -> Value | None:
    """The value that text spells in a spec, in range or not; None if it is of no such type."""
    if (found := grammar().scanner.fullmatch(text)) and found[2]:
        with suppress(Mistake):
            return Scope("input").value(Entry(Variable("", type)), Token("TERM", found[2], 1, 1))
    return None


def _scope_of(spec: Spec) -> Scope:
    # The variables' own spans point into another text.
    scope = Scope.of("input", (Entry(replace(each, span=None)) for each in spec.inputs))
    if not isinstance(spec, Policy):
        scope.declared = scope.closed = bool(spec.inputs)
        return scope
    scope = Scope.joined(scope, has_steps=True)
    for name, step in spec.step_of.items():
        scope.entries[name] = entry = Entry(replace(spec.variables[name], span=None), "step")
        entry.is_list = step.is_list
    return scope


def _source(text: str, file: str) -> Source:
    if not isinstance(text, str):
        raise OptionError(f"expected text, not {type(text).__name__}; rulec.load reads a file")
    if len(text) > MAX_TEXT_BYTES:
        raise LimitError(f"{file} is longer than {MAX_TEXT_BYTES // 2**20} MiB")
    return Source(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), file)


def _syntax(mistakes: Mistakes, start: str) -> Syntax:
    with mistakes:
        try:
            return read_syntax(plain_spaces(mistakes.source.text).split("\n"), start)
        except Stuck as stuck:
            from rulec.language.hints.stuck import syntax_mistakes  # a sound file never needs it

            for mistake in syntax_mistakes(stuck):
                mistakes.add(mistake)
    raise mistakes.error()
