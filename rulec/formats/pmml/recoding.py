"""PMML's derived fields that sort one input's values into a few codes.

One-hot columns, label encoders and bins all do. A test on the code is a test on the input, so the
spec needs no arithmetic and takes the data as it is.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from xml.etree.ElementTree import Element

from rulec.formats.pmml.fields import Field, Recoded, margins, read_value
from rulec.formats.read.conforming import FALSE, both, negation
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Condition
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError

_Cases = list[tuple[Condition, str | None]]  # each present value is in one, which gives its code


def source_of(formula: Element) -> str:
    """The field that is recoded."""
    if formula.tag != "MapValues":
        return required(formula, "field")
    pairs = formula.findall("FieldColumnPair")
    if len(pairs) != 1 or formula.find("InlineTable") is None:
        raise FormatError("rulec reads MapValues only of one field, with an InlineTable")
    return required(pairs[0], "field")


def recoded(formula: Element, source: Field, kind: Kind) -> Field:
    cases = RECODINGS[formula.tag](formula, source)
    cases.append((source.blank().true, formula.get("mapMissingTo")))
    swaps = [
        (where, None if code is None else read_value(code, kind))
        for where, code in cases
        if where != FALSE
    ]
    return Recoded(Variable("", Type(kind)), False, False, swaps)


def _indicator(formula: Element, source: Field) -> _Cases:
    matches = source.among([source.value(required(formula, "value"))])
    return [(matches.true, "1"), (matches.false, "0")]


def _lookup(formula: Element, source: Field) -> _Cases:
    (pair,) = formula.findall("FieldColumnPair")
    # Tags have lost their namespaces, so `data:input` is `input`.
    key, result = (
        each.rpartition(":")[2]
        for each in (required(pair, "column"), required(formula, "outputColumn"))
    )
    rows = [{cell.tag: cell.text or "" for cell in row} for row in formula.iterfind("*/row")]
    codes = {source.value(row[key]): row.get(result) for row in reversed(rows) if key in row}
    cases = [(source.among([value]).true, code) for value, code in codes.items()]
    return [*cases, (source.among(list(codes)).false, formula.get("defaultValue"))]


def _bins(formula: Element, source: Field) -> _Cases:
    source = replace(source, is_float=False)  # the ends of a bin are doubles, whatever the field
    left = negation(source.blank().true)
    cases: _Cases = []
    for each in formula.findall("DiscretizeBin"):
        ends = [end for interval in each.findall("Interval") for end in margins(interval)]
        inside = both(
            *(
                source.compared(sign, source.value(end)).true
                for sign, end in ends
                if end is not None
            )
        )
        cases.append((both(left, inside), required(each, "binValue")))
        left = both(left, negation(inside))
    return [*cases, (left, formula.get("defaultValue"))]


RECODINGS: dict[str, Callable[[Element, Field], _Cases]] = {
    "NormDiscrete": _indicator,
    "MapValues": _lookup,
    "Discretize": _bins,
}
