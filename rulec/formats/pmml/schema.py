"""A PMML model's inputs, from its data dictionary, mining schema and derived fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from xml.etree.ElementTree import Element

from rulec.formats.pmml.fields import KINDS, Field, margins
from rulec.formats.pmml.recoding import RECODINGS, recoded, source_of
from rulec.formats.read.assembling import at, excerpt
from rulec.formats.read.conforming import (
    FALSE,
    TRUE,
    both,
    conform,
    conform_bounds,
    either,
    negation,
)
from rulec.formats.shared.xml_documents import read_type_hint, required
from rulec.spec.conditions import Compare, Condition, IsMissing, Operator, Within, any_of
from rulec.spec.types import Interval, Kind, Type, Value, Variable
from rulec.support.errors import FormatError


class Fields:
    """The inputs of a model. `scopes` are the document, any enclosing models, and the model."""

    def __init__(self, scopes: Sequence[Element], tested: Sequence[str], blanks: bool) -> None:
        document = scopes[0]
        self.declared = {each.get("name"): each for each in document.findall("*/DataField")}
        self._derived = {
            each.get("name"): each for scope in scopes for each in scope.findall("*/DerivedField")
        }
        usage: dict[str, dict[str, str]] = {}
        for scope in scopes:
            for each in scope.findall("MiningSchema/MiningField"):
                name = required(each, "name")
                usage[name] = each.attrib | usage.get(name, {})
        self._blanks = blanks
        roles = {name: each.get("usageType", "active") for name, each in usage.items()}
        self.targets = [name for name, role in roles.items() if role in ("target", "predicted")]

        routes = {name: self._route(name) for name in tested}
        recodings = {
            name: (self._formula(source), types)
            for name, (source, types) in routes.items()
            if source in self._derived
        }
        routes = {name: route for name, route in routes.items() if name not in recodings}
        for name, (formula, _) in recodings.items():
            source = source_of(formula)
            routes[source] = self._route(source)
            if routes[source][0] in self._derived:
                raise FormatError(f"the model recodes {excerpt(name)} more than once")
        casts: dict[str, list[list[str]]] = {}
        for source, types in routes.values():
            casts.setdefault(source, []).append(types)
        self.assumptions: list[Condition] = []
        sources: dict[str, Field] = {}
        for name in {**usage, **casts}:
            declared = self.declared.get(name)
            if declared is not None and (
                name in casts or roles[name] == "active" or _hint(declared)
            ):
                with at(f"field {excerpt(name)}"):
                    sources[name] = self._source(declared, usage.get(name, {}), casts.get(name, []))
        self.inputs = [each.variable for each in sources.values()]
        self.nullable = {each.name for each in self.inputs if each.type.missing}
        self._fields = {
            name: replace(sources[source], rounds="float" in types, is_float=types[0] == "float")
            for name, (source, types) in routes.items()
        }
        for name, (formula, types) in recodings.items():
            with at(f"field {excerpt(name)}"):
                self._fields[name] = recoded(name, formula, self[source_of(formula)], types)

    def __getitem__(self, name: str) -> Field:
        return self._fields[name]

    def _formula(self, name: str) -> Element:
        """What a derived field is made by, which must be a cast or a recoding."""
        parts = (each for each in self._derived[name] if each.tag not in ("Extension", "Value"))
        formula = next(parts, Element("nothing"))
        if formula.tag in RECODINGS or (formula.tag, *formula.attrib) == ("FieldRef", "field"):
            return formula
        raise FormatError(
            f"the model tests {excerpt(name)}, which it computes by {formula.tag}; "
            "a spec compares inputs only as they are"
        )

    def _route(self, name: str) -> tuple[str, list[str]]:
        """The data field or recoding behind a name, and the data types on the way back to it."""
        types: list[str] = []
        while name in self._derived and len(types) < 100:
            if (formula := self._formula(name)).tag in RECODINGS:
                break
            types.append(required(self._derived[name], "dataType"))
            name = formula.attrib["field"]
        source = self._derived.get(name, self.declared.get(name))
        if source is None or len(types) == 100:
            raise FormatError(f"the model tests {excerpt(name)}, which is not a DataField")
        types.append(required(source, "dataType"))
        if types[-1] not in KINDS:
            raise FormatError(f"{excerpt(name)} is a {types[-1]}, for which rulec has no type")
        is_numeric = types[-1] in ("integer", "float", "double")
        if any(x != types[-1] and not (is_numeric and x in ("float", "double")) for x in types):
            raise FormatError(f"the model casts {excerpt(name)} from {types[-1]} to {types[0]}")
        return name, types

    def _source(self, declared: Element, usage: Mapping[str, str], casts: list[list[str]]) -> Field:
        name = required(declared, "name")
        base = Type(KINDS.get(declared.get("dataType", ""), Kind.CATEGORY))
        is_float = base.kind is Kind.FLOAT32
        if base.kind is Kind.REAL and casts and all("float" in types for types in casts):
            base = Type(Kind.FLOAT32)
        if (hint := _hint(declared)) and hint.is_number and base.is_number:
            base = hint
        base = replace(
            base, missing=self._blanks and usage.get("missingValueTreatment") != "returnInvalid"
        )
        plain = Field(Variable(name, base), is_float, is_float)
        listed = _listed_values(declared, plain)
        treatment = usage.get("invalidValueTreatment", "returnInvalid")
        is_strict = treatment == "returnInvalid"
        is_ordinal = declared.get("optype") == "ordinal"
        if base.is_label and listed["valid"] and (is_strict or is_ordinal):
            labels = tuple(dict.fromkeys(map(str, listed["valid"] + listed["missing"])))
            closed = replace(base, kind=Kind.ORDERED if is_ordinal else Kind.LABELS, labels=labels)
            plain = replace(plain, variable=Variable(name, closed))

        intervals = [_interval(each, plain) for each in declared.findall("Interval")]
        valid = both(
            _any_within(plain, intervals, listed["valid"]),
            negation(plain.listing(listed["invalid"])),
        )
        blank = conform(IsMissing(name), plain.variable)
        stands_for_blank = plain.listing(listed["missing"])
        filler = usage.get("missingValueReplacement")
        fill = None if filler is None else plain.value(filler)
        swaps: list[tuple[Condition, Value | None]] = [(stands_for_blank, fill)]
        if treatment in ("asMissing", "asValue"):
            stand_in = usage.get("invalidValueReplacement") if treatment == "asValue" else None
            swap = fill if stand_in is None else plain.value(stand_in)
            swaps.append((both(negation(valid), negation(blank)), swap))
        elif is_strict and len(intervals) == 1 and not any(listed.values()):
            plain = replace(plain, variable=conform_bounds(plain.variable, intervals[0]))
        elif is_strict and casts and valid != TRUE and _needs_assuming(plain, listed):
            allowed = (valid, stands_for_blank, blank)
            self.assumptions.append(either(*(each for each in allowed if each != FALSE)))
        swaps += _outliers(plain, usage, fill)
        disjoint = [
            (both(where, *(negation(earlier) for earlier, _ in swaps[:position])), swap)
            for position, (where, swap) in enumerate(swaps)
        ]
        return replace(
            plain, swaps=[each for each in (*disjoint, (blank, fill)) if each[0] != FALSE]
        )


def _hint(declared: Element) -> Type | None:
    found = declared.find("Extension[@extender='rulec'][@name='type']")
    return None if found is None else read_type_hint(required(found, "value"))


def _needs_assuming(plain: Field, listed: Mapping[str, list[Value]]) -> bool:
    """Whether the type alone would let invalid values in."""
    declared = plain.variable.type
    is_whole_boolean = declared.kind is Kind.BOOLEAN and len(set(listed["valid"])) == 2
    return not (declared.labels or is_whole_boolean)


def _listed_values(declared: Element, plain: Field) -> dict[str, list[Value]]:
    listed: dict[str, list[Value]] = {"valid": [], "invalid": [], "missing": []}
    for each in declared.findall("Value"):
        # A number field may list "NaN" or "?" as missing, which no number can be.
        with suppress(FormatError):
            value = plain.value(required(each, "value"))
            listed.get(each.get("property", "valid"), []).append(value)
    return listed


def _interval(interval: Element, plain: Field) -> Interval:
    if not plain.variable.type.is_number:
        raise FormatError("only a number can have an Interval")
    ends: list[tuple[Value | None, bool]] = []
    for sign, text in margins(interval):
        test = TRUE if text is None else plain.ordering(sign, plain.value(text))
        ends.append(
            (test.value, len(test.operator) > 1) if isinstance(test, Compare) else (None, False)
        )
    (low, low_closed), (high, high_closed) = ends
    return Interval(low, high, low_closed, high_closed)


def _any_within(plain: Field, intervals: Sequence[Interval], values: Sequence[Value]) -> Condition:
    if not intervals:
        return plain.listing(values) if values else TRUE
    return any_of(
        [*(Within(plain.variable.name, each) for each in intervals), plain.listing(values)]
    )


def _outliers(
    plain: Field, usage: Mapping[str, str], fill: Value | None
) -> list[tuple[Condition, Value | None]]:
    treatment = usage.get("outliers", "asIs")
    if treatment == "asIs" or not plain.variable.type.is_number:
        return []
    sides: list[tuple[str, Operator]] = [("lowValue", "<"), ("highValue", ">")]
    ends = [(sign, plain.value(usage[key])) for key, sign in sides if key in usage]
    return [
        (plain.ordering(sign, end), end if treatment == "asExtremeValues" else fill)
        for sign, end in ends
    ]
