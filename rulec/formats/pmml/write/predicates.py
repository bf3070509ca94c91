"""Regions as PMML predicates, or as expressions that are true or false."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from rulec.formats.read.conforming import raw_interval
from rulec.formats.shared.xml_documents import element, nested, xml_text
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, meet, members, minus, runs
from rulec.geometry.regions import Region, fold
from rulec.spec.printer import plain_text
from rulec.spec.types import Interval, Kind, Value

Lines = list[str]
_HALF = Decimal("0.5")


def text_of(value: Value) -> str:
    if isinstance(value, Decimal) and value.adjusted() < 19 and value == int(value):
        return str(int(value))
    return plain_text(value)


def constant(value: Value | None) -> Lines:
    if value is None:
        return [element("Constant", missing="true")]
    kind = {Decimal: "double", bool: "boolean", str: "string"}.get(type(value), "date")
    return [element("Constant", xml_text(text_of(value)), dataType=kind)]


def reference(name: str) -> Lines:
    return [element("FieldRef", field=name)]


def applied(function: str, *arguments: Lines) -> Lines:
    return nested("Apply", [line for each in arguments for line in each], function=function)


class Predicates:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = axes
        self.names: dict[int, str] = {}  # of the fields that are not named as their axes are
        # The decimal places of values that the doubles only come near. They are cut midway.
        self.grids: dict[int, int] = {}

    def truth(self, holds: bool) -> Lines:
        return ["<True/>" if holds else "<False/>"]

    def simple(self, name: str, operator: str, value: Value | None = None) -> Lines:
        text = None if value is None else text_of(value)
        return [element("SimplePredicate", field=name, operator=operator, value=text)]

    def joined(self, operator: str, parts: list[Lines]) -> Lines:
        lines = [line for part in parts for line in part]
        return nested("CompoundPredicate", lines, booleanOperator=operator)

    def present(self, name: str, axis: Axis, test: Lines) -> Lines:
        """A test that does not hold for a blank."""
        return test

    def among(self, name: str, labels: Sequence[Value], negated: bool) -> Lines:
        texts = list(map(text_of, labels))
        # Evaluators disagree on how an Array escapes quotes and spaces, so it holds plain text.
        if len(labels) == 1 or not all(re.fullmatch(r'[^\s"\\]+( [^\s"\\]+)*', x) for x in texts):
            tests = [self.simple(name, "notEqual" if negated else "equal", x) for x in labels]
            return self.every(tests) if negated else self.some(tests)
        items = xml_text(" ".join(f'"{text}"' for text in texts))
        array = element("Array", items, type="string", n=str(len(texts)))
        operator = "isNotIn" if negated else "isIn"
        return [element("SimpleSetPredicate", array, field=name, booleanOperator=operator)]

    def every(self, parts: list[Lines]) -> Lines:
        parts = [part for part in parts if part != self.truth(True)] or [self.truth(True)]
        return self.joined("and", parts) if parts[1:] else parts[0]

    def some(self, parts: list[Lines]) -> Lines:
        return self.joined("or", parts) if parts[1:] else parts[0] if parts else self.truth(False)

    def region(self, region: Region | None) -> Lines:
        return fold(region, self.axes, self._test, self.every, self.some)

    def assumed(self, region: Region | None, inputs: Iterable[int]) -> Lines:
        """An Interval holds only numbers, so the range of a date joins `assume`."""
        parts = [self.region(region)]
        for axis in (self.axes[number] for number in inputs):
            if isinstance(axis, NumberAxis) and axis.type.kind is Kind.DATE and axis.type.bounds:
                blank = [self.simple(axis.name, "isMissing")] * bool(axis.missing)
                parts.append(
                    self.some([self._band(axis.name, axis.interval(0, axis.size)), *blank])
                )
        return self.every(parts)

    def _test(self, number: int, cells: Cells) -> Lines:
        axis = self.axes[number]
        name, present = self.names.get(number, axis.name), meet(cells, axis.present)
        sides = []
        if present == axis.present:
            sides.append(self.simple(name, "isNotMissing"))
        elif isinstance(axis, NumberAxis):
            for start, stop in runs(present):
                band = raw_interval(axis, start, stop, noisy=True)
                if number in self.grids:
                    band = _midway(axis.interval(start, stop), self.grids[number])
                if band.low != band.high:  # the type's own bounds need no test
                    band = band._replace(
                        low=band.low if start else None,
                        high=band.high if stop < axis.size else None,
                    )
                sides.append(self.present(name, axis, self._band(name, band)))
        elif isinstance(axis, LabelAxis) and present:
            negated = axis.other is not None and contains(cells, axis.other)
            named = members(minus(axis.present, present) if negated else present)
            test = self.among(name, [axis.labels[cell] for cell in named], negated)
            sides.append(self.present(name, axis, test))
        if contains(cells, axis.size):
            sides.append(self.simple(name, "isMissing"))
        return self.some(sides)

    def _band(self, name: str, interval: Interval) -> Lines:
        low, high, low_closed, high_closed = interval
        if low is not None and low == high:
            return self.simple(name, "equal", low) if low_closed else self.truth(False)
        ends = []
        if low is not None:
            ends.append(self.simple(name, "greaterOrEqual" if low_closed else "greaterThan", low))
        if high is not None:
            ends.append(self.simple(name, "lessOrEqual" if high_closed else "lessThan", high))
        return self.every(ends)


class Truths(Predicates):
    """The same tests as expressions. None is ever missing, which would make an `if` so."""

    def truth(self, holds: bool) -> Lines:
        return constant(holds)

    def simple(self, name: str, operator: str, value: Value | None = None) -> Lines:
        return applied(operator, reference(name), [] if value is None else constant(value))

    def joined(self, operator: str, parts: list[Lines]) -> Lines:
        return applied(operator, *parts)

    def present(self, name: str, axis: Axis, test: Lines) -> Lines:
        if not axis.missing:
            return test
        return applied("if", self.simple(name, "isMissing"), self.truth(False), test)

    def among(self, name: str, labels: Sequence[Value], negated: bool) -> Lines:
        return applied("isNotIn" if negated else "isIn", reference(name), *map(constant, labels))


def _midway(band: Interval, places: int) -> Interval:
    """The same values of a grid, between ends that lie halfway to the next ones."""
    low, high, low_closed, high_closed = band
    if isinstance(low, Decimal):
        first = math.ceil(low.scaleb(places)) if low_closed else math.floor(low.scaleb(places)) + 1
        low = (first - _HALF).scaleb(-places)
    if isinstance(high, Decimal):
        units = high.scaleb(places)
        high = ((math.floor(units) if high_closed else math.ceil(units) - 1) + _HALF).scaleb(
            -places
        )
    return Interval(low, high, False, False)
