"""A model's splits restated on the columns that go into its pipeline.

An original column has three kinds of value: a blank, those that some step names (labels, or a
stand-in such as -999), and the rest. The first two are run through the steps one by one. The rest
either all end up alike, or keep their order, so that a cut after the steps is a cut before them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from rulec.data.convert.labels import likeness
from rulec.data.convert.spelling import BLANK_LABELS
from rulec.formats.models.pipelines.probing import Crossing, Probe, Question
from rulec.formats.models.pipelines.tracing import Form, Source
from rulec.formats.models.splits import Split, Tree, below, model_value
from rulec.formats.read.assembling import excerpt, named_values, refuse_empty_text
from rulec.formats.read.conforming import FALSE, TRUE, both, either, one_of, opposite
from rulec.geometry.thresholds import Cut, threshold
from rulec.spec.conditions import (
    And,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Or,
    Within,
)
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import FormatError

_Test = tuple[int, Condition, bool, Condition | None]  # a Split without its children
_BLANK_LIKE = frozenset(map(likeness, BLANK_LABELS))
_ZERO = Compare("", "=", Decimal(0))
_AtMost = Callable[[float], Condition]  # where a column is at most some number


class Undoing:
    """`features` are the model's own inputs; `plain` gives each original its name and options."""

    def __init__(
        self,
        probe: Probe,
        features: Sequence[Variable],
        plain: Sequence[Variable],
        zero_is_blank: bool,
    ) -> None:
        if len(features) != len(probe.columns):
            raise FormatError("the steps make other columns than the model was fitted on")
        self._probe, self._features, self._zero_is_blank = probe, features, zero_is_blank
        self._made: dict[Source, list[int]] = {each: [] for each in probe.sources}
        for number, column in enumerate(probe.columns):
            self._made[column.source].append(number)
        for source in probe.sources:
            if len(set(map(str, source.blanks))) > 1:
                raise FormatError(
                    f"the steps tell None from NaN in {excerpt(plain[source.position].name)}, "
                    "but both are blanks to rulec; fit with only one of them"
                )
        self._blank = self._results({x: (x.blanks or [math.nan])[-1] for x in probe.sources})
        strangers = {each: _stranger(each) for each in probe.sources}
        self._rest = self._results({key: x for key, x in strangers.items() if x is not None})
        self.assumptions: list[Condition] = []
        self.inputs = [self._input(*pair) for pair in zip(probe.sources, plain, strict=True)]
        self.unused = {each.position for each, made in self._made.items() if not made}

    def _is_passed_on(self, source: Source) -> bool:
        """Whether the model gets this column just as it is, and nothing else of it."""
        forms = [self._probe.columns[each].form for each in self._made[source]]
        return forms == [Form.SAME] and not (source.named or self._zero_is_blank)

    def _results(self, values: dict[Source, Any]) -> dict[Source, dict[int, float]]:
        """What the steps make of a value of each source, if they and the model take it."""
        columns = range(len(self._features))
        tried = {key: value for key, value in values.items() if not isinstance(value, str)}
        tried |= {key: value for key, value in values.items() if key.named}
        results = {
            source: {each: float(row[each]) for each in self._made[source]}
            for source, row in self._probe.taken(tried, columns).items()
        }
        return {
            source: made
            for source, made in results.items()
            if all(x == x or self._features[each].type.missing for each, x in made.items())
        }

    def _input(self, source: Source, plain: Variable) -> Variable:
        name, missing = plain.name, plain.type.missing and source in self._blank
        types = [self._features[each].type for each in self._made[source]]
        forms = [self._probe.columns[each].form for each in self._made[source]]
        if self._is_passed_on(source) and (plain.type.kind is not Kind.INTEGER):
            return Variable(name, replace(types[0], missing=missing))
        for declared, form in zip(types, forms, strict=True):
            is_number = declared.is_number and not source.holds_text
            is_exact = declared.kind is not Kind.INTEGER or form is not Form.MONOTONE
            if form is not Form.CODED and not (is_number and is_exact):
                raise FormatError(f"the model reads labels from {excerpt(name)} after other steps")
        if source.holds_text:
            refuse_empty_text(source.named)
            labels = tuple(map(str, source.named))
            if len(set(labels)) < len(labels):
                raise FormatError(f"two labels of {excerpt(name)} are written alike")
            declared = Type(Kind.LABELS, labels=labels)
            if source in self._rest or not labels:
                # Text is compared exactly, but `NA` in a file stays doubtful where that matters.
                differs = missing and str(self._blank[source]) != str(self._rest.get(source))
                are_distinct = len(set(map(likeness, labels)) - _BLANK_LIKE) == len(labels)
                declared = Type(Kind.CATEGORY, exact=not (differs and are_distinct))
            return Variable(name, replace(declared, missing=missing))
        kind = plain.type.kind
        compared = {x.kind for x, form in zip(types, forms, strict=True) if form is not Form.CODED}
        if Kind.INTEGER in compared:
            kind = Kind.INTEGER
        elif kind is Kind.REAL and compared == {Kind.FLOAT32} and not source.named:
            kind = Kind.REAL if Form.MONOTONE in forms or self._zero_is_blank else Kind.FLOAT32
        if source.named and source not in self._rest and _stranger(source) is not None:
            kind = Kind.INTEGER if all(x == int(x) for x in source.named) else kind
            known = one_of(name, tuple(map(model_value, source.named)))
            self.assumptions.append(either(known, *[IsMissing(name)] * missing))
        if _is_boolean(source):
            return Variable(name, Type(Kind.BOOLEAN, missing=missing))
        bounds = None
        if source.least > -math.inf and all(each >= source.least for each in source.named):
            bounds = Interval(Decimal(round(source.least)), None, source.least == 0, False)
        elif source.least > -math.inf:
            raise FormatError(f"{excerpt(name)} has a stand-in for blanks, and then a logarithm")
        return Variable(name, Type(kind, bounds=bounds, missing=missing))

    def trees(self, trees: Sequence[Tree]) -> list[Tree]:
        tests: Collection[_Test] = dict.fromkeys(
            _test_of(node) for tree in trees for node in tree.values() if isinstance(node, Split)
        )
        probe = self._probe
        used = sorted({x for x, *_ in tests if probe.columns[x].source.named})
        rows = probe.read({each: list(each.named) for each in probe.sources}, used)
        self._named = dict(zip(used, rows.T.tolist(), strict=True))
        # A first pass only notes what is asked, since all is best answered at once.
        self._crossings: dict[Question, Crossing] = defaultdict(lambda: Crossing(True, math.inf))
        for test in tests:
            if probe.columns[test[0]].form is Form.MONOTONE:
                self._undone(*test)
        asked = list(self._crossings)
        self._crossings = dict(zip(asked, probe.crossings(asked), strict=True))
        undone = {test: self._undone(*test) for test in tests}

        def moved(node: Any) -> Any:
            if not isinstance(node, Split):
                return node
            feature, test, blank_goes_left, also_blank = undone[_test_of(node)]
            return Split(feature, test, blank_goes_left, node.left, node.right, also_blank)

        return [{number: moved(node) for number, node in tree.items()} for tree in trees]

    def _before(self, feature: int, test: Condition, column: Variable) -> Condition:
        """The unnamed values of a feature's original for which it passes a test."""
        source, form = self._probe.columns[feature]
        original, single = self.inputs[source.position], column.type.kind is Kind.FLOAT32

        def at_most(limit: float) -> Condition:
            if form is not Form.MONOTONE:
                return below(original, limit, inclusive=True, single=single)
            at_first, last = self._crossings[Question(feature, limit, single)]
            first_part = below(original, last, inclusive=True, single=False)
            return first_part if at_first else opposite(first_part)

        return _restated(test, column, at_most)

    def _undone(
        self, feature: int, test: Condition, blank_goes_left: bool, also_blank: Condition | None
    ) -> _Test:
        (source, form), column = self._probe.columns[feature], self._features[feature]
        original = self.inputs[source.position]
        name = original.name
        if self._is_passed_on(source) and original.type.kind is column.type.kind:
            also_blank = also_blank and _renamed(also_blank, name)
            return source.position, _renamed(test, name), blank_goes_left, also_blank
        if also_blank:
            test = _with(test, also_blank, blank_goes_left)

        @cache
        def goes_left(value: float) -> bool:
            is_blank = math.isnan(value) or (self._zero_is_blank and not value)
            return blank_goes_left if is_blank else _holds(test, column, value)

        sides: dict[bool, list[Value]] = {True: [], False: []}
        for value, result in zip(source.named, self._named.get(feature, ()), strict=False):
            sides[goes_left(result)].append(str(value) if source.holds_text else model_value(value))
        left, right = (one_of(name, tuple(sides[each])) for each in (True, False))
        blank = source in self._blank and goes_left(self._blank[source][feature])
        if source.named and source not in self._rest:
            is_shorter = len(sides[True]) <= len(sides[False])
            return source.position, left if is_shorter else opposite(right), blank, None
        if form is Form.CODED:
            rest_goes_left = goes_left(self._rest[source][feature])
            return source.position, opposite(right) if rest_goes_left else left, blank, None
        rest = self._before(feature, test, column)
        if goes_left(0) != _holds(test, column, 0):
            zeros = self._before(feature, _ZERO, Variable(name, Type(Kind.REAL)))
            is_alone = len(self._made[source]) == 1 and not (source.named or source.blanks)
            if is_alone and zeros != FALSE:
                return source.position, rest, blank_goes_left, zeros
            rest = _with(rest, zeros, blank_goes_left)
        # Only a named value that the cut would send the other way needs a mention.
        strays = {
            side: one_of(name, tuple(x for x in values if _holds(rest, original, x) != side))
            for side, values in sides.items()
        }
        if len(source.named) == 1 and not original.type.missing:  # it stands for a blank
            side = bool(sides[True])
            return source.position, rest, side, None if strays[side] == FALSE else strays[side]
        rest = _with(_with(rest, strays[False], False), strays[True], True)
        return source.position, rest, blank, None


def _test_of(split: Split) -> _Test:
    return split.feature, split.test, split.blank_goes_left, split.also_blank


def _is_boolean(source: Source) -> bool:
    return bool(source.named) and all(isinstance(each, bool) for each in source.named)


def _stranger(source: Source) -> str | float | None:
    """A value that no step names, if there is one."""
    if _is_boolean(source):
        return next((each for each in (False, True) if each not in source.named), None)
    values = ("?" * n if source.holds_text else n + 0.5 for n in count(1))
    return next(each for each in values if each not in source.named)


def _any(*parts: Condition) -> Condition:
    return either(*(part for part in parts if part != FALSE))


def _with(test: Condition, exceptions: Condition, go_left: bool) -> Condition:
    return _any(test, exceptions) if go_left else both(test, opposite(exceptions))


def _renamed(test: Condition, name: str) -> Condition:
    if isinstance(test, Compare | Member | Within):
        return replace(test, name=name)
    return test


def _holds(test: Condition, variable: Variable, value: Value | float) -> bool:
    assert isinstance(value, Decimal | float | int)
    single = variable.type.kind is Kind.FLOAT32
    number = float(np.float32(value)) if single else float(value)
    return _restated(test, variable, lambda limit: Constant(number <= limit)) == TRUE


def _restated(test: Condition, variable: Variable, at_most: _AtMost) -> Condition:
    """A test on the present values of a number, put together from cuts of one form."""

    def under(value: Value | None, inclusive: bool) -> Condition:
        assert isinstance(value, Decimal | bool)
        cut = Cut(Decimal(value), inclusive)
        single = variable.type.kind is Kind.FLOAT32
        return at_most(threshold(cut, "float32" if single else "float64"))

    def between(low: Value | None, high: Value | None) -> Condition:
        match both(opposite(under(low, False)), under(high, True)):
            case And((Compare(name, ">=", first), Compare(_, "<=", last))) if first == last:
                return Compare(name, "=", first)
            case And((Compare(_, ">", first), Compare(_, "<=", last))) if first == last:
                return FALSE
            case And((Compare(name, ">" | ">=" as a, first), Compare(_, "<" | "<=" as b, last))):
                return Within(name, Interval(first, last, a == ">=", b == "<="))
            case band:
                return band

    match test:
        case And(parts) | Or(parts):
            join = both if isinstance(test, And) else _any
            return join(*(_restated(part, variable, at_most) for part in parts))
        case Compare(_, "<" | "<=" as sign, value):
            return under(value, sign == "<=")
        case Compare(_, ">" | ">=" as sign, value):
            return opposite(under(value, sign == ">"))
        case Within(_, interval, negated):
            low, high, low_closed, high_closed = interval
            inside = both(opposite(under(low, not low_closed)), under(high, high_closed))
        case Compare() | Member():
            inside = _any(*(between(value, value) for value in named_values(test)))
            negated = test.negated if isinstance(test, Member) else test.operator == "!="
        case _:
            return test
    return opposite(inside) if negated else inside
