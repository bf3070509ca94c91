"""PMML's expressions, in derived fields, outputs and formula points."""

from __future__ import annotations

import operator
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import pairwise
from xml.etree.ElementTree import Element

from rulec.formats.pmml.blocks import ONE, ZERO, always, chain, first_of, versus
from rulec.formats.pmml.fields import (
    KINDS,
    Calculated,
    Field,
    Recoded,
    Scaled,
    Truth,
    constant,
    inexact,
    read_value,
    scaled,
    single,
)
from rulec.formats.pmml.predicates import ORDERINGS, compound, inverted
from rulec.formats.pmml.recoding import RECODINGS, recoded, source_of
from rulec.formats.pmml.schema import with_order
from rulec.formats.pmml.scopes import Draft, Scope, simplest, unswapped
from rulec.formats.read.assembling import NUMBER, excerpt, read_unpadded, refuse_empty_text
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation, opposite
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Condition, Operator, atoms
from rulec.spec.formulas import Call, Formula, Name, Number, Operation
from rulec.spec.steps import Combine, Terms
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

_NOT_EXPRESSIONS = ("Extension", "Value", "Interval", "Decisions", "ParameterField")
_SIGNS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_REPEATED = {"sum": Operation.ADD, "product": Operation.MULTIPLY, "avg": Operation.ADD}
_COMPARISONS: dict[str, Operator] = {**ORDERINGS, "equal": "=", "notEqual": "!="}
_MIRRORED: dict[str, Operator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_DEEPEST = 60
_LARGEST = 20_000  # the parts of an expression, with its functions written out


def derived_field(owner: Element, scope: Scope) -> Field:
    """A `DerivedField`. Arithmetic becomes a step of its name."""
    name, data_type = required(owner, "name"), required(owner, "dataType")
    field = expression_in(owner, scope)
    kind, own = KINDS.get(data_type), field.variable.type
    is_widened = data_type in ("float", "double") and (own.is_number or own.kind is Kind.BOOLEAN)
    is_whole = data_type == "integer" and (
        field.is_whole or own.kind in (Kind.INTEGER, Kind.BOOLEAN) or isinstance(field, Recoded)
    )
    if not (
        is_widened
        or is_whole
        or (kind is own.kind)
        or (data_type, own.is_label) == ("string", True)
    ):
        raise FormatError(f"the model casts it from {own.kind} to {data_type}")
    if not isinstance(field, Recoded | Scaled) and not isinstance(unswapped(field), Name):
        read = scope.draft.calculated if isinstance(field, Calculated) else scope.draft.field
        field = read(scope.draft.let(name, scope.draft.quantity(field)))
    is_float = data_type == "float"
    field = replace(field, rounds=field.rounds or is_float, is_float=is_float, is_whole=is_whole)
    return with_order(field, owner)


def expression_in(owner: Element, scope: Scope) -> Field:
    return _Reader(scope.draft, owner.get("name", "value")).only(owner, scope, 0)


class _Reader:
    def __init__(self, draft: Draft, name: str) -> None:
        self.draft, self.name, self.size = draft, name, 0

    def only(self, owner: Element, scope: Scope, depth: int) -> Field:
        part = next((each for each in owner if each.tag not in _NOT_EXPRESSIONS), None)
        if part is None:
            raise FormatError(f"a <{owner.tag}> has no expression")
        return self.read(part, scope, depth, owner.get("dataType"))

    def read(self, part: Element, scope: Scope, depth: int, wanted: str | None = None) -> Field:
        self.size += 1
        if depth > _DEEPEST or self.size > _LARGEST:
            raise FormatError(f"it has over {_DEEPEST} levels, or over {_LARGEST:,} parts")
        if part.tag == "Constant":
            return _constant(part)
        if part.tag == "FieldRef":
            return scope[required(part, "field")].filled(part.get("mapMissingTo"))
        if part.tag in RECODINGS:
            usual = "double" if part.tag == "NormDiscrete" else "string"
            kind = KINDS.get(part.get("dataType") or wanted or usual, Kind.CATEGORY)
            return recoded(part, scope[source_of(part)], kind)
        if part.tag == "NormContinuous":
            found = self._normalised(part, scope[required(part, "field")])
            return found.filled(part.get("mapMissingTo"))
        if part.tag != "Apply":
            raise FormatError(f"the model computes by {part.tag}, which steps cannot")
        function = required(part, "function")
        given = [self.read(x, scope, depth + 1) for x in part if x.tag != "Extension"]
        if (defined := self.draft.functions.get(function)) is not None:
            inside = Scope(self.draft)
            for each, field in zip(defined.findall("ParameterField"), given, strict=False):
                inside.declare(required(each, "name"), partial(replace, field))
            found = self.only(defined, inside, depth + 1)
        else:
            found = self._applied(function, given)
        is_lenient = part.get("invalidValueTreatment", "returnInvalid") != "returnInvalid"
        if is_lenient and function == "/" and _fixed(given[1]) is None:
            found = found.swapping([(given[1].among([ZERO]).true, None)])
        if (text := part.get("mapMissingTo")) is not None:
            blank = either(
                *(each.blank().true for each in given[: 1 if function == "if" else None])
            )
            found = found.swapping([(blank, found.value(text))])
        if _size(found) > _LARGEST:  # `abs` and `if` can double it at each level
            raise FormatError(f"written out, it has over {_LARGEST:,} parts")
        return found.filled(part.get("defaultValue"))

    def _applied(self, function: str, given: list[Field]) -> Field:
        if function == "if" and len(given) in (2, 3):
            test, then, otherwise, *_ = *given, constant(None)
            return self._chosen(test.among([True]), then, otherwise)
        if (truth := self._truth(function, given)) is not None:
            return self._chosen(truth, constant(True), constant(False))
        if function == "threshold" and len(given) == 2:
            return self._chosen(self._compared(">", *given), constant(ONE), constant(ZERO))
        if function in _SIGNS and len(given) == 2:
            return self._arithmetic(function, *given)
        if (
            function in ("min", "max")
            and len(given) == 2
            and not isinstance(given[0], Calculated)
            and (limit := _fixed(given[1])) is not None
        ):
            beyond = given[0].compared(">" if function == "min" else "<", limit).true
            return given[0].swapping([(beyond, limit)]).filled(str(limit))
        numbers = [self.draft.number(each, self.name) for each in given]
        is_whole = all(each.is_whole for each in given)
        if function in ("min", "max", *_REPEATED) and numbers:
            if self.draft.blank(*numbers) != FALSE:
                return self._calculated(
                    self._without_blanks(function, numbers), given, function not in _REPEATED
                )
            total = numbers[0]
            if function not in _REPEATED:
                total = Call(Operation(function), tuple(numbers)) if numbers[1:] else total
                return self._calculated(total, given, is_exact=True)
            for each in numbers[1:]:
                total = chain(total, _REPEATED[function], each)
            if function == "avg":
                total, is_whole = chain(total, Operation.DIVIDE, Decimal(len(numbers))), False
            return self._calculated(total, given, is_whole)
        match function, numbers:
            case "exp" | "ln", [number]:
                return self._calculated(Call(Operation(function), (number,)), given)
            case "pow", [_, _]:
                return self._calculated(Call(Operation.POWER, tuple(numbers)), given)
            case "sqrt", [number]:
                root = Call(Operation.POWER, (number, Number(Decimal("0.5"))))
                return self._calculated(root, given)
            case "abs", [number]:
                size = Call(Operation.MAX, (number, Call(Operation.NEGATE, (number,))))
                return self._calculated(size, given, is_exact=True)
            case "floor" | "ceil" | "round", [number]:
                is_exact = not isinstance(given[0], Calculated | Scaled)
                step = self.draft.rounded(f"{function}_{self.name}", number, function, is_exact)
                return replace(self.draft.field(step), is_whole=True)
        raise FormatError(f"the model computes by Apply {excerpt(function)}, which steps cannot")

    def _without_blanks(self, function: str, numbers: Sequence[Formula]) -> Formula:
        """These functions pass over a blank, unless all are."""
        draft = self.draft
        combine = {"min": Combine.LOWEST, "max": Combine.HIGHEST, "sum": Combine.SUM}.get(function)
        if combine is None:
            raise FormatError(f"{function} passes over blanks; import it with --no-blanks")
        blanks = [draft.blank(each) for each in numbers]
        cases = [(negation(x), always(y)) for x, y in zip(blanks, numbers, strict=True)]
        terms = (first_of([each]) for each in (*cases, (both(*blanks), always(None))))
        return draft.let(self.name, Terms(combine, tuple(each for each in terms if each)))

    def _truth(self, function: str, given: list[Field]) -> Truth | None:
        if function in ("and", "or"):
            return compound(function, [each.among([True]) for each in given])
        match function, given:
            case "not", [field]:
                return inverted(field.among([True]))
            case "isMissing" | "isNotMissing", [field]:
                return inverted(field.blank(), function == "isNotMissing")
            case "isIn" | "isNotIn", [field, *others] if all(_fixed(x) is not None for x in others):
                values = [field.value(str(_fixed(each))) for each in others]
                return inverted(field.among(values), function == "isNotIn")
            case _, [left, right] if function in _COMPARISONS:
                return self._compared(_COMPARISONS[function], left, right)
        return None

    def _compared(self, sign: Operator, left: Field, right: Field) -> Truth:
        if _fixed(left) is not None:
            sign, left, right = _MIRRORED[sign], right, left
        if (fixed := _fixed(right)) is not None:
            value = left.value(str(fixed))
            if sign in ("=", "!="):
                return inverted(left.among([value]), sign == "!=")
            return left.compared(sign, value)
        for each in (left, right):
            if (isinstance(each, Scaled) and not self.draft.floats) or (
                isinstance(each, Calculated) and not each.grid().is_exact
            ):
                raise inexact(self.name)
        first, second = (self.draft.number(each, self.name) for each in (left, right))
        test = versus(first, sign, second)
        self.draft.types.setdefault(test.name, Type(Kind.REAL, missing=True))
        return Truth(test, opposite(test), self.draft.blank(first, second))

    def _chosen(self, test: Truth, then: Field, otherwise: Field) -> Field:
        """`if`. Where one side is only constants, they are swaps of the other."""
        sides = [(test.true, then), (test.false, otherwise)]
        sides.sort(key=lambda side: (not isinstance(side[1], Recoded), not _is_blank(side[1])))
        (where, first), (rest, second) = sides
        if isinstance(first, Recoded):
            swaps: list[tuple[Condition, Value | None]] = [(test.unknown, None)]
            swaps += [(both(where, each), value) for each, value in first.swaps]
            if not isinstance(second, Recoded):
                return second.swapping(swaps)
            swaps += [(both(rest, each), value) for each, value in second.swaps]
            return replace(second, swaps=[each for each in swaps if each[0] != FALSE])
        draft = self.draft
        cases = [(x, draft.block(self.name, draft.quantity(field))) for x, field in sides]
        if test.unknown != FALSE:
            cases.append((TRUE, always(None)))
        cases[-1] = TRUE, cases[-1][1]
        step = draft.let(self.name, simplest(first_of(cases)))
        return self._calculated(step, [then, otherwise], is_exact=True)

    def _arithmetic(self, sign: str, left: Field, right: Field) -> Field:
        is_whole = left.is_whole and right.is_whole
        if sign == "/" and is_whole:
            raise FormatError("it divides two integers, which only some evaluators round")
        operation, apply = Operation(sign), _SIGNS[sign]
        is_left = isinstance(_fixed(right), Decimal)
        field, fixed = (left, _fixed(right)) if is_left else (right, _fixed(left))
        is_steady = is_left or sign != "/"
        if (
            isinstance(fixed, Decimal)
            and (fixed or sign in "+-")
            and is_steady
            and field.variable.type.is_number
            and not isinstance(field, Calculated)
        ):
            is_float = all(x.is_float or x.is_whole for x in (left, right)) and not is_whole
            number = single(float(fixed)) if (right if is_left else left).rounds else float(fixed)
            own = Number(ZERO) if isinstance(field, Recoded) else unswapped(field)
            found = scaled(
                field,
                lambda x: apply(x, number) if is_left else apply(number, x),
                fixed > 0 if sign in "*/" else is_left or sign == "+",
                chain(own, operation, fixed) if is_left else chain(fixed, operation, own),
            )
            return replace(found, rounds=is_float, is_float=is_float, is_whole=is_whole)
        first, second = (self.draft.number(each, self.name) for each in (left, right))
        return self._calculated(chain(first, operation, second), [left, right], is_whole)

    def _calculated(
        self, formula: Formula, given: Sequence[Field], is_exact: bool = False
    ) -> Field:
        if isinstance(formula, Number):
            return constant(formula.value)
        is_whole = is_exact and all(each.is_whole for each in given)
        is_exact &= is_whole or not any(isinstance(x, Calculated | Scaled) for x in given)
        read = self.draft.field if is_exact else self.draft.calculated
        return replace(read(formula), is_whole=is_whole)

    def _normalised(self, part: Element, source: Field) -> Field:
        """A line through points, which goes on past the ends unless `outliers` says not."""
        points = [
            (read_unpadded(required(each, "orig")), read_unpadded(required(each, "norm")))
            for each in part.findall("LinearNorm")
        ]
        slopes = {
            after[1] > before[1] for before, after in pairwise(points) if after[1] != before[1]
        }
        if len(slopes) != 1 or any(a[0] >= b[0] for a, b in pairwise(points)):
            raise FormatError("rulec reads a NormContinuous only if it rises or falls throughout")
        is_calculated = isinstance(source, Calculated)
        if is_calculated or not source.variable.type.is_number:
            source = self.draft.field(self.draft.let(self.name, self.draft.number(source)))
        if (treatment := part.get("outliers", "asIs")) != "asIs":
            ends: list[tuple[Operator, Decimal]] = [("<", points[0][0]), (">", points[-1][0])]
            clips = treatment == "asExtremeValues"
            source = source.swapping(
                [(source.compared(sign, x).true, x if clips else None) for sign, x in ends]
            )
        floats = [(float(x), float(y)) for x, y in points]
        knots = [x for x, _ in floats[1:-1]]

        def line(x: float) -> float:
            place = bisect_left(knots, x)
            (left, low), (right, high) = floats[place : place + 2]
            return low + (x - left) / (right - left) * (high - low) if high != low else low

        own = Number(ZERO) if isinstance(source, Recoded) else unswapped(source)
        formula: Formula = Number(points[0][1])
        for place, ((left, low), (right, high)) in enumerate(pairwise(points)):
            held = Call(Operation.MAX, (own, Number(left))) if place else own
            held = Call(Operation.MIN, (held, Number(right))) if points[place + 2 :] else held
            share = chain(chain(held, Operation.SUBTRACT, left), Operation.DIVIDE, right - left)
            formula = chain(formula, Operation.ADD, chain(share, Operation.MULTIPLY, high - low))
        found = scaled(source, line, slopes.pop(), formula)
        return self._calculated(self.draft.number(found, self.name), []) if is_calculated else found


def _constant(part: Element) -> Field:
    text, data_type = part.text or "", part.get("dataType")
    if part.get("missing") == "true" or (not text and data_type != "string"):
        return constant(None)
    if data_type is None:
        is_number = re.fullmatch(NUMBER, text := text.strip())
        data_type = (
            "integer" if text.lstrip("+-").isdigit() else "double" if is_number else "string"
        )
    value = read_value(text, KINDS.get(data_type, Kind.CATEGORY))
    refuse_empty_text([value])
    is_float = data_type == "float"
    return replace(constant(value, data_type == "integer"), rounds=is_float, is_float=is_float)


def _size(field: Field) -> int:
    tests = sum(1 for where, _ in field.swaps for _ in atoms(where))
    return tests + field.variable.name.count(" ") // 2


def _fixed(field: Field) -> Value | None:
    """Its value, if it is a constant."""
    return field.swaps[0][1] if isinstance(field, Recoded) and field.swaps[0][0] == TRUE else None


def _is_blank(field: Field) -> bool:
    return all(value is None for _, value in field.swaps)
