"""A column of outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal

from rulec.data.convert.spelling import (
    fold,
)
from rulec.formats.read.assembling import (
    as_real,
    check_sort,
    excerpt,
)
from rulec.formats.shared.unary_tests import parse_literal
from rulec.formats.tables.columns import NOT_APPLICABLE, Cell, labeller, read_each, refuse_slips
from rulec.formats.tables.spelling import Spelling
from rulec.language.resolve.literals import why_outside
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError

_DASHES = {"-", "--"}


def read_outcomes(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> tuple[Variable | str, list[Value | None]]:
    """An output, and the value in each cell."""

    def point(text: str) -> Value | None:
        if fold(text) in NOT_APPLICABLE | _DASHES:
            return None
        is_truth = type or fold(text) in ("true", "false")
        value = spelling.word(text, type) if is_truth else spelling.point(text)
        return text if value is None else value

    def reader(word: Callable[[str], Value | None]) -> Callable[[str], Value | None]:
        def read(text: str) -> Value | None:
            if not text:
                raise FormatError("there is no outcome; write `missing` if that is meant")
            value = parse_literal(text, loose=True, literal=word)
            if isinstance(value, Decimal) and (type is None or type.kind is Kind.REAL):
                value = as_real(value)
            if type and value is not None:
                _check_outcome(Variable(name, type), value)
            return value

        return read

    values = [] if type and type.is_label else read_each(cells, name, reader(point))
    sorts = {value.__class__ for value in values if value is not None}
    if type.is_label if type else str in sorts or len(sorts) > 1:
        if Decimal in sorts:
            pairs = zip(cells, values, strict=True)
            words = [cell for cell, value in pairs if not isinstance(value, Decimal | None)]
            refuse_slips(words, name)
            place, text = words[0]
            spelling.notes.append(f"{name} is text, since {place} has {excerpt(text)}.")
        values = read_each(cells, name, reader(labeller(type)))
    return Variable(name, type) if type else name, values


def _check_outcome(variable: Variable, value: Value) -> None:
    check_sort(variable, value)
    if why_outside(value, variable.type, rounds=False):
        raise FormatError(f"{excerpt(str(value))} is outside its type")
