"""The columns of a DMN decision table: their names, types and allowed values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from rulec.formats.read.assembling import check_sort, excerpt, infer_type, named_values
from rulec.formats.read.conforming import FALSE, TRUE, conform, conform_bounds
from rulec.formats.shared.unary_tests import parse_tests
from rulec.formats.shared.xml_documents import read_type_hint, read_xml
from rulec.language.resolve.literals import is_int64
from rulec.spec.conditions import (
    Compare,
    Condition,
    IsMissing,
    Member,
    Or,
    Within,
    all_of,
    any_of,
    atoms,
)
from rulec.spec.printer import show_value
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import FormatError, RulecError

NAMESPACE = "urn:rulec"  # of the attributes that carry what DMN cannot say
_KINDS = {
    "number": Kind.REAL,
    "double": Kind.REAL,
    "decimal": Kind.REAL,
    "integer": Kind.INTEGER,
    "int": Kind.INTEGER,
    "long": Kind.INTEGER,
    "string": Kind.CATEGORY,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
}


class Column(NamedTuple):
    name: str
    type: Type | None  # without labels or bounds; None if the file does not say
    allowed: Condition
    is_hinted: bool = False  # whether rulec wrote the type


def text_of(element: Element | None) -> str:
    return "" if element is None else (element.findtext("text") or "").strip()


def title_of(element: Element) -> str:
    return " ".join((element.get("name") or element.get("id", "")).split())


def own(element: Element, attribute: str) -> str | None:
    return element.get(f"{{{NAMESPACE}}}{attribute}")


class Definitions:
    """The types that a file defines or imports, and the types of its variables."""

    def __init__(self, document: Element, path: Path) -> None:
        self.notes: list[str] = []
        self._items: dict[str | None, Element] = {}
        for each in document.findall("import"):
            imported = imported_model(each.get("namespace"), path)
            if imported is None:
                self.notes.append(
                    f"The model {excerpt(each.get('name', ''))} is not in a .dmn file beside this "
                    "one, so any allowed values that it defines are unknown."
                )
                continue
            for item in imported.findall("itemDefinition"):
                self._items[f"{each.get('name')}.{item.get('name')}"] = item
                self._items[item.get("name")] = item  # as its own file refers to it
        self._items |= {each.get("name"): each for each in document.findall("itemDefinition")}
        self._decisions = {each.get("id"): each for each in document.findall("decision")}
        self._variables = {
            each.get("name"): each.get("typeRef") for each in document.iterfind("*/variable")
        }

    def input(self, column: Element) -> Column:
        expression = column.find("inputExpression")
        name = own(column, "name") or " ".join(text_of(expression).split()) or column.get("label")
        if not name:
            raise FormatError("an input column has no expression")
        variable, *members = name.split(".")
        items = self.resolve(None if expression is None else expression.get("typeRef"))
        items += self._members(self.resolve(self._variables.get(variable)), members)
        return column_of(name, column, items, text_of(column.find("inputValues")))

    def output(self, column: Element, name: str, owner: Element, is_only: bool) -> Column:
        items = self._output_types(column, name, owner, is_only)
        return column_of(name, column, items, text_of(column.find("outputValues")))

    def allowed(self, column: Element, name: str, owner: Element, is_only: bool) -> Condition:
        """The allowed values of an output, or of its members."""
        items = self._output_types(column, name, owner, is_only)
        return parse_tests(text_of(column.find("outputValues")) or allowed_text(items), name)

    def required(self, decision: Element) -> list[Element]:
        """The decisions of this file that one says it needs."""
        links = decision.iterfind("informationRequirement/requiredDecision")
        keys = (each.get("href", "").rpartition("#")[2] for each in links)
        return [self._decisions[key] for key in keys if key in self._decisions]

    def _output_types(
        self, column: Element, name: str, owner: Element, is_only: bool
    ) -> list[Element | str]:
        items = self.resolve(column.get("typeRef"))
        variable = owner.find("variable")
        whole = self.resolve(None if variable is None else variable.get("typeRef"))
        return items + (whole if is_only else self._members(whole, [name]))

    def resolve(self, reference: str | None) -> list[Element | str]:
        """The definitions that a type refers to in turn, and last the built-in type."""
        found: list[Element | str] = []
        while reference and len(found) < 100:
            name = re.split(r"[:}]", reference.strip())[-1]
            if name not in self._items:
                return [*found, name]
            found.append(self._items[name])
            reference = self._items[name].findtext("typeRef")
        return found

    def fields(self, items: list[Element | str]) -> dict[str, tuple[Element, list[Element | str]]]:
        """The components of a structure, each with its own definitions."""
        parts = (x for it in items if not isinstance(it, str) for x in it.findall("itemComponent"))
        return {title_of(x): (x, [x, *self.resolve(x.findtext("typeRef"))]) for x in parts}

    def _members(self, items: list[Element | str], path: Sequence[str]) -> list[Element | str]:
        for name in path:
            parts = [part for item in items if not isinstance(item, str) for part in item]
            part = next((each for each in parts if each.get("name") == name), None)
            items = [] if part is None else [part, *self.resolve(part.findtext("typeRef"))]
        return items


def imported_model(namespace: str | None, path: Path) -> Element | None:
    """An imported model is known by its namespace, not by the name of its file."""
    for neighbour in sorted(path.parent.glob("*.dmn")):
        with suppress(RulecError):
            if (document := read_xml(neighbour, "definitions")).get("namespace") == namespace:
                return document
    return None


def column_of(name: str, column: Element, items: list[Element | str], allowed: str) -> Column:
    definitions = [item for item in items if not isinstance(item, str)]
    if any(item.get("isCollection") == "true" for item in definitions):
        raise FormatError(f"{excerpt(name)} is a list, which a spec cannot hold")
    kinds = [_KINDS.get(item.lower()) for item in items if isinstance(item, str)]
    declared = next((Type(kind) for kind in kinds if kind), None)
    if hint := own(column, "type"):
        declared = read_type_hint(hint)
    return Column(name, declared, parse_tests(allowed or allowed_text(items), name), bool(hint))


def allowed_text(items: Sequence[Element | str]) -> str:
    definitions = [item for item in items if not isinstance(item, str)]
    tags = ("allowedValues", "typeConstraint")
    return next(filter(None, (text_of(x.find(tag)) for x in definitions for tag in tags)), "")


def require_feel(element: Element, what: str) -> None:
    language = element.get("expressionLanguage", "feel")
    if text_of(element) and "feel" not in language.lower():
        raise FormatError(f"{what} is in {excerpt(language)}, but rulec reads FEEL")


def rule_entries(
    row: Element, number: int, inputs: int, outputs: int
) -> tuple[list[Element], list[Element]]:
    cells, results = row.findall("inputEntry"), row.findall("outputEntry")
    if (len(cells), len(results)) != (inputs, outputs):
        raise FormatError(f"rule {number} does not have one entry for each column")
    for cell in cells:
        require_feel(cell, f"rule {number}")
    return cells, results


def rule_remarks(row: Element) -> str:
    remarks = [row.findtext("description") or "", *map(text_of, row.findall("annotationEntry"))]
    return " ".join(" ".join(remarks).split())


def _sides(allowed: Condition) -> list[Condition]:
    """The alternatives of a list of allowed values, but for null."""
    sides = allowed.parts if isinstance(allowed, Or) else (allowed,)
    return [side for side in sides if side != IsMissing(getattr(side, "name", ""))]


def listed_values(allowed: Condition) -> list[Value]:
    """The allowed values in order, if they are given one by one."""
    values: list[Value] = []
    for side in _sides(allowed):
        if isinstance(side, Member) and not side.negated:
            values += side.values
        elif isinstance(side, Compare) and side.operator == "=":
            values.append(side.value)
        else:
            return []
    return list(dict.fromkeys(values))


def declare_input(
    columns: Sequence[Column], tests: Sequence[Condition]
) -> tuple[Variable, Condition]:
    """The input that some columns share, and what its type leaves to be assumed.

    It may be missing only if the file speaks of null for it, and does not forbid it.
    """
    name = columns[0].name
    allowed = all_of(dict.fromkeys(column.allowed for column in columns))
    found = [atom for test in (allowed, *tests) for atom in atoms(test)]
    declared = next((column.type for column in columns if column.type), None) or infer_type(
        name, (value for atom in found for value in named_values(atom))
    )
    missing = declared.missing or any(isinstance(atom, IsMissing) for atom in found)
    missing = missing and IsMissing(name, negated=True) not in atoms(allowed)
    variable = Variable(name, replace(declared, missing=missing))
    values, sides = listed_values(allowed), _sides(allowed)
    if declared.is_label and values:
        for value in values:
            check_sort(variable, value)
        kind = Kind.ORDERED if declared.kind is Kind.ORDERED else Kind.LABELS
        return Variable(name, Type(kind, labels=tuple(map(str, values)), missing=missing)), TRUE
    if declared.kind is Kind.ORDERED:
        variable = Variable(name, Type(Kind.CATEGORY, missing=missing))
    elif declared.kind is Kind.CATEGORY and not any(column.is_hinted for column in columns):
        variable = Variable(name, replace(variable.type, exact=True))  # as FEEL compares text
    if len(sides) == 1 and (bounds := _bounds(conform(sides[0], variable))):
        return conform_bounds(variable, bounds), TRUE
    if allowed == TRUE or (declared.kind is Kind.BOOLEAN and len(values) == 2):
        return variable, TRUE
    return variable, conform(any_of([*sides, IsMissing(name)]), variable)


def _bounds(allowed: Condition) -> Interval | None:
    if isinstance(allowed, Within) and not allowed.negated:
        return allowed.interval
    if isinstance(allowed, Compare) and allowed.operator[0] in "<>":
        closed = len(allowed.operator) > 1
        if allowed.operator[0] == "<":
            return Interval(None, allowed.value, False, closed)
        return Interval(allowed.value, None, closed, False)
    return None


def stray_values(test: Condition, variable: Variable) -> list[str]:
    """The labels or numbers in an entry that the input's allowed values rule out."""
    bounds = variable.type.bounds

    def strays(value: Any) -> bool:
        if bounds is None:
            return conform(Compare(variable.name, "=", value), variable) == FALSE
        low, high = bounds.low, bounds.high
        return (low is not None and value < low) or (high is not None and value > high)

    if not (bounds or variable.type.labels):
        return []
    values = (value for atom in atoms(test) for value in named_values(atom))
    return [show_value(value) for value in values if value is not None and strays(value)]


def declare_output(column: Column, values: Sequence[Value | None]) -> Variable:
    """An output typed by what the rules give, with its labels in the order that the file lists."""
    declared = replace(infer_type(column.name, values), missing=False)
    if declared.is_label and any(value is not None for value in values):
        labels = [x for x in (*listed_values(column.allowed), *values) if isinstance(x, str)]
        declared = Type(Kind.LABELS, labels=tuple(dict.fromkeys(labels)))
    is_whole = all(x is None or (isinstance(x, Decimal) and is_int64(x)) for x in values)
    if is_whole and column.type and column.type.kind is Kind.INTEGER:
        declared = Type(Kind.INTEGER)
    return Variable(column.name, declared)
