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
from functools import partial

from rulec.data.convert.spelling import (
    fold,
    looks_like_date,
)
from rulec.formats.read.assembling import (
    excerpt,
    infer_type,
    is_ordering,
    named_values,
)
from rulec.formats.read.conforming import TRUE, conform
from rulec.formats.shared.unary_tests import parse_tests
from rulec.formats.tables.columns import NOT_APPLICABLE, Cell, labeller, read_each, refuse_slips
from rulec.formats.tables.spelling import Spelling
from rulec.spec.conditions import Condition, IsMissing, Not, atoms
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError

_BAND = re.compile(
    r"[<>≤≥+]|\d(?: ?[a-z]{2,9})?\s*(?:[-–—]|to|\.\.)\s*\d|^(?:under|over|up to|above|below)\b",
    re.I,
)
MULTIPLIER = r"(?i:[kmbe]|bn|mm| ?(?:thousand|million|billion|lakh|crore)s?)\b|[eE][-+]?\d"
_UNIT = re.compile(rf"(?<=\d)(?!{MULTIPLIER}| (?:to|or|and)\b) ?(°?[^\W\d¹²³⁰-⁹][\w/]*)")
_OR = re.compile(r"\s+or\s+|\s*;\s+", re.I)


def read_tests(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> tuple[Variable, list[Condition]]:
    """An input, and the condition in each cell."""
    own_name = re.compile(rf"^(?:{re.escape(name)}|x)\s*(?=[<>=≤≥≠!])", re.I)
    cells = [Cell(place, own_name.sub("", text)) for place, text in cells]
    tests = None if type and type.is_label else _point_tests(cells, name, type, spelling)
    if tests is None:
        tests = _label_tests(cells, name, type)
    variable = Variable(name, type or _implied_type(cells, name, tests, spelling))
    by_text = {cell.text: test for cell, test in zip(cells, tests, strict=True)}
    return variable, read_each(cells, name, lambda text: conform(by_text[text], variable))


def _point_tests(
    cells: Sequence[Cell], name: str, type: Type | None, spelling: Spelling
) -> list[Condition] | None:
    """The cells as tests of numbers, dates or booleans; None if they must be labels."""
    texts = {cell.text for cell in cells if '"' not in cell.text}
    has_bands = any(map(_BAND.search, texts))
    units = {unit.removesuffix("s") for text in texts for unit in _UNIT.findall(text)}
    drops_unit = has_bands and len(units) == 1 and not any(map(looks_like_date, texts))

    def read(text: str) -> Condition:
        spelling.check_percent(text)
        if fold(text) in NOT_APPLICABLE:
            raise FormatError(f"{text} could be any value or none; write - or missing")
        text = spelling.listed(_UNIT.sub("", text) if drops_unit else text)
        text = re.sub(r"\s+or\s+(?=[-<>≤≥=\[(\d]|missing|blank|null)", ", ", text, flags=re.I)
        return parse_tests(text, name, loose=True, literal=partial(spelling.word, type=type))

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
        if own - {wanted} and re.search(rf"\d(?:{MULTIPLIER})", cell.text):
            raise FormatError(
                f"{cell.place}, {name}: write out the numbers in {excerpt(cell.text)}"
            )
        if own - {wanted}:
            raise FormatError(
                f"{cell.place}, {name}: {excerpt(cell.text)} is no test of a "
                f"{ {date: 'date', bool: 'boolean'}.get(wanted, 'number') }; if the column holds "
                f"labels, declare it, as in --type '{name}: ordered {{low, high}}'"
            )
    if drops_unit:
        spelling.notes.append(f"The unit {units.pop()} is dropped from {name}.")
    return tests


def _label_tests(cells: Sequence[Cell], name: str, type: Type | None) -> list[Condition]:
    label = labeller(type)
    alone = {fold(each) for each in (type.labels if type else [cell.text for cell in cells])}

    def read(text: str) -> Condition:
        # `a or b` is a list only if a side is known to be a label: think of `Hispanic or Latino`.
        sides = _OR.split(text)
        is_list = fold(text) not in alone if type else len(sides) > 1
        if is_list and '"' not in text and not alone.isdisjoint(map(fold, sides)):
            text = ", ".join(sides)
        elif is_list and '"' not in text and type is None:
            raise FormatError(
                f"{excerpt(text)} may be one label or several; put it in quotes, or use commas"
            )
        return parse_tests(text, name, loose=True, literal=label)

    return read_each(cells, name, read)


def _implied_type(
    cells: Sequence[Cell], name: str, tests: Sequence[Condition], spelling: Spelling
) -> Type:
    every = [atom for test in tests for atom in atoms(test)]
    values = dict.fromkeys(value for atom in every for value in named_values(atom))
    type = replace(
        infer_type(name, values), missing=any(isinstance(each, IsMissing) for each in every)
    )
    is_open = any(test == TRUE or isinstance(test, Not) or _is_present(test) for test in tests)
    labels = tuple(value for value in values if isinstance(value, str))
    if type.kind is Kind.CATEGORY and labels and not is_open:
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
