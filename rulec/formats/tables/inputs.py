"""A column of tests: what sort of value it holds, and what each cell says.

Unless a type is declared, the column as a whole decides. It holds numbers, dates or yes and no if
every cell can be read so, and labels otherwise.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from rulec.data.convert.spelling import (
    fold,
)
from rulec.formats.read.assembling import (
    at,
    excerpt,
    infer_type,
    is_ordering,
    named_values,
)
from rulec.formats.read.conforming import TRUE, conform
from rulec.formats.shared.unary_tests import parse_tests
from rulec.formats.tables.clock_times import in_minutes
from rulec.formats.tables.columns import NOT_APPLICABLE, Cell, read_each, refuse_slips
from rulec.formats.tables.groups import Author, ungrouped
from rulec.formats.tables.labels import label_tests, refuse_range
from rulec.formats.tables.ranges import MULTIPLIED, Ranges
from rulec.formats.tables.spelling import Spelling
from rulec.spec.conditions import Condition, IsMissing, Not, atoms
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError

_TURNED = dict(zip("<>≤≥", "><≥≤", strict=True))


def read_tests(
    cells: Sequence[Cell],
    name: str,
    type: Type | None,
    spelling: Spelling,
    author: Author = "person",
) -> tuple[Variable, list[Condition]]:
    """An input, and the condition in each cell."""
    cells = ungrouped(cells, name, author)
    own_name = re.compile(
        rf"(?:^|(?<=\d and )|(?<=\d or ))(?:{re.escape(name)}|x)\s*(?=[<>=≤≥≠!])", re.I
    )
    backwards = re.compile(rf"^([^<>≤≥]*\d[^<>≤≥]*?) ?([<>≤≥])(=?) ?(?:{re.escape(name)}|x)$", re.I)

    def unnamed(text: str) -> str:
        return backwards.sub(lambda x: f"{_TURNED[x[2]]}{x[3]} {x[1]}", own_name.sub("", text))

    cells = [Cell(place, text if text[:1] == '"' else unnamed(text)) for place, text in cells]
    if type and type.is_number:
        cells = in_minutes(cells, name, spelling.notes)
    tests = None if type and type.is_label else _point_tests(cells, name, type, spelling)
    if tests is None:
        tests = label_tests(cells, name, type, spelling.notes)
    variable = Variable(name, type or _implied_type(cells, name, tests, spelling))
    by_text = {cell.text: test for cell, test in zip(cells, tests, strict=True)}
    return variable, read_each(cells, name, lambda text: conform(by_text[text], variable))


def _point_tests(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> list[Condition] | None:
    """The cells as tests of numbers, dates or booleans; None if they must be labels."""
    ranges = Ranges(cells, name, type)

    def word(text: str) -> Value:
        plain, power = ranges.number(text)
        value = spelling.word(plain, type)
        if isinstance(value, Decimal) and power:
            return Decimal(f"{value.scaleb(power).normalize():f}")
        return text if isinstance(value, str) else value

    def read(text: str) -> Condition:
        spelling.check_percent(text)
        if fold(text) in NOT_APPLICABLE:
            raise FormatError(f"{text} could be any value or none; write - or missing")
        text = spelling.listed(ranges.plain(text))
        text = re.sub(r"\s+or\s+(?=[-<>≤≥=\[(\d]|missing|blank|null)", ", ", text, flags=re.I)
        return parse_tests(text, name, loose=True, literal=word)

    tests = read_each(cells, name, read)
    sorts = [
        {value.__class__ for atom in atoms(test) for value in named_values(atom)} - {None.__class__}
        for test in tests
    ]
    found = set().union(*sorts)
    is_ordered = any(is_ordering(atom) for test in tests for atom in atoms(test))
    if type is None and not is_ordered and (str in found or len(found) > 1):
        if Decimal in found:
            refuse_slips((c for c, own in zip(cells, sorts, strict=True) if str in own), name)
        return None
    wanted = next((each for each in (Decimal, date, bool) if each in found), Decimal)
    for cell, own in zip(cells, sorts, strict=True):
        if own - {wanted} and MULTIPLIED.search(cell.text):
            raise FormatError(
                f"{cell.place}, {name}: write out the numbers in {excerpt(cell.text)}"
            )
        if own - {wanted}:
            with at(f"{cell.place}, {name}"):
                if re.search(r"\d:\d\d", cell.text):
                    refuse_range(cell.text, name)
            raise FormatError(
                f"{cell.place}, {name}: {excerpt(cell.text)} is no test of a "
                f"{ {date: 'date', bool: 'boolean'}.get(wanted, 'number') }; if the column holds "
                f"labels, declare it, as in --type '{name}: ordered {{low, high}}'"
            )
    if wanted is Decimal:
        spelling.notes += ranges.notes
    return ranges.ascending(cells, tests)


def _implied_type(
    cells: Sequence[Cell], name: str, tests: Sequence[Condition], spelling: Spelling
) -> Type:
    every = [atom for test in tests for atom in atoms(test)]
    values = dict.fromkeys(value for atom in every for value in named_values(atom))
    type = replace(
        infer_type(name, values), missing=any(isinstance(each, IsMissing) for each in every)
    )
    if "" in values:
        raise FormatError(f'in {name}, the empty text "" is a blank to rulec; write missing')
    is_open = any(test == TRUE or isinstance(test, Not) or _is_present(test) for test in tests)
    labels = tuple(value for value in values if isinstance(value, str))
    if type.kind is Kind.CATEGORY and len(labels) > 1 and not is_open:
        spelling.closed.append(name)
        return replace(type, kind=Kind.LABELS, labels=labels)
    if type.kind is Kind.REAL and any(
        re.search(r"\d\s*(?:[-–—]|to)\s*\d", cell.text) for cell in cells
    ):
        spelling.notes.append(
            f"{name} is read as any real number, so there are values between its bands; if it "
            "is whole or rounded, change its declaration, or pass --type."
        )
    return type


def _is_present(test: Condition) -> bool:
    return isinstance(test, IsMissing) and test.negated
