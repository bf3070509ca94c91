"""A PMML model's inputs, from its data dictionary, mining schema and derived fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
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

_TARGETS = ("target", "predicted")
_WIDER = {  # the casts that keep a value's meaning
    "boolean": ("integer", "float", "double"),
    "integer": ("float", "double"),
    "float": ("double",),
    "double": ("float",),
}


class Fields:
    """The inputs of a model. `scopes` are the document, any enclosing models, and the model."""

    def __init__(self, scopes: Sequence[Element], tested: Sequence[str], blanks: bool) -> None:
        document = scopes[0]
        self.declared = {each.get("name"): each for each in document.findall("*/DataField")}
        self._derived = {
            each.get("name"): each for scope in scopes for each in scope.findall("*/DerivedField")
        }
        usage: dict[str, dict[str, str]] = {}
        self.targets: list[str] = []  # of the innermost model that names any
        for scope in scopes:
            own = {required(x, "name"): x for x in scope.findall("MiningSchema/MiningField")}
            usage |= {name: each.attrib | usage.get(name, {}) for name, each in own.items()}
            targets = [name for name, each in own.items() if each.get("usageType") in _TARGETS]
            self.targets = targets or self.targets
        self._blanks = blanks
        roles = {name: each.get("usageType", "active") for name, each in usage.items()}
        self._ranked = {
            each.get("field")
            for each in scopes[-1].iter("SimplePredicate")
            if each.get("operator", "").startswith(("less", "greater"))
        }
        self.notes: list[str] = []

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
        for name in self._fields.keys() & self._derived.keys():
            derived, field = self._derived[name], self._fields[name]
            if field.variable.type.kind is not Kind.ORDERED:
                is_ordinal = derived.get("optype") == "ordinal"
                order = _order(_listed_values(derived, field)["valid"]) if is_ordinal else ()
                self._fields[name] = replace(field, order=order)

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
        if any(each not in (types[-1], *_WIDER.get(types[-1], ())) for each in types):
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
        refuses_blanks = usage.get("missingValueTreatment") == "returnInvalid"
        base = replace(base, missing=self._blanks and not refuses_blanks)
        plain = Field(Variable(name, base), is_float, is_float)
        listed = _listed_values(declared, plain)
        if refuses_blanks and listed["missing"]:
            self.assumptions.append(negation(plain.listing(listed["missing"])))
        treatment = usage.get("invalidValueTreatment", "returnInvalid")
        if treatment == "asIs" and "invalidValueReplacement" in usage:
            raise FormatError(
                "it both keeps and replaces invalid values, which evaluators read differently; "
                'set invalidValueTreatment="asValue", or drop the replacement'
            )
        is_strict = treatment == "returnInvalid" or (treatment == "asMissing" and refuses_blanks)
        optype = usage.get("optype", declared.get("optype"))
        order = _order(listed["valid"]) if optype == "ordinal" else ()
        if name in self._ranked and optype == "categorical" and base.is_number:
            if _order(listed["valid"]):
                raise FormatError("it is compared by order, but is not ordinal or continuous")
        elif name in self._ranked and optype == "ordinal" and listed["valid"]:
            if treatment == "asIs":
                self.notes.append(
                    f"The model cannot rank an unlisted value of {excerpt(name)}, so none is taken."
                )
            is_strict = is_strict or treatment == "asIs"
        if base.is_label and listed["valid"] and is_strict:
            labels = tuple(dict.fromkeys(map(str, listed["valid"] + listed["missing"])))
            closed = replace(base, kind=Kind.ORDERED if order else Kind.LABELS, labels=labels)
            plain = replace(plain, variable=Variable(name, closed))
        elif base.kind is Kind.CATEGORY and (hint is None or hint.exact):
            plain = replace(plain, variable=Variable(name, replace(base, exact=True)))

        # Evaluators let a list of valid values overrule any intervals.
        spans = [] if listed["valid"] else declared.findall("Interval")
        intervals = [_interval(each, plain) for each in spans]
        valid = both(
            _any_within(plain, intervals, listed["valid"]),
            negation(plain.listing(listed["invalid"])),
        )
        blank = conform(IsMissing(name), plain.variable)
        stands_for_blank = plain.listing(listed["missing"])
        filler = usage.get("missingValueReplacement")
        fill = None if filler is None else plain.value(filler)
        swaps: list[tuple[Condition, Value | None]] = [(stands_for_blank, fill)]
        if treatment in ("asMissing", "asValue") and not is_strict:
            stand_in = usage.get("invalidValueReplacement") if treatment == "asValue" else None
            swap = fill if stand_in is None else plain.value(stand_in)
            swaps.append((both(negation(valid), negation(blank)), swap))
        elif is_strict and len(intervals) == 1 and not any(listed.values()):
            plain = replace(plain, variable=conform_bounds(plain.variable, intervals[0]))
        elif is_strict and casts and valid != TRUE and _needs_assuming(plain, listed):
            allowed = (valid, stands_for_blank, blank)
            self.assumptions.append(either(*(each for each in allowed if each != FALSE)))
        kept = valid if treatment == "asIs" else TRUE  # an invalid value is no outlier
        swaps += [(both(where, kept), swap) for where, swap in _outliers(plain, usage, fill)]
        disjoint = [
            (both(where, *(negation(earlier) for earlier, _ in swaps[:position])), swap)
            for position, (where, swap) in enumerate(swaps)
        ]
        swaps = [each for each in (*disjoint, (blank, fill)) if each[0] != FALSE]
        return replace(plain, swaps=swaps, order=order)


def _order(values: Sequence[Any]) -> tuple[Value, ...]:
    """The order of an ordinal's values; none if it is the one that numbers have anyway."""
    is_natural = not any(isinstance(each, str) for each in values) and sorted(values) == values
    return () if is_natural else tuple(values)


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
            if value != "":  # which is a blank already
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
