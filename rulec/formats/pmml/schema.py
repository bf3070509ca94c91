"""A PMML model's inputs, from its data dictionary, and its mining schemas."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from rulec.formats.pmml.fields import KINDS, Field, margins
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
_OUTLIERS: list[tuple[str, Operator]] = [("lowValue", "<"), ("highValue", ">")]


def targets_of(model: Element) -> list[str]:
    fields = model.iterfind("MiningSchema/MiningField")
    return [required(each, "name") for each in fields if each.get("usageType") in _TARGETS]


class Inputs:
    """The data fields as the outermost model takes them. `part` is what is read of that model."""

    def __init__(self, document: Element, model: Element, part: Element, blanks: bool) -> None:
        self.declared = {required(x, "name"): x for x in document.findall("*/DataField")}
        usage = {required(x, "name"): x.attrib for x in model.findall("MiningSchema/MiningField")}
        self._blanks = blanks
        self._ranked = {
            each.get("field")
            for each in part.iter("SimplePredicate")
            if each.get("operator", "").startswith(("less", "greater"))
        }
        self.notes: list[str] = []
        self.assumptions: list[Condition] = []
        self.fields: dict[str, Field] = {}
        uses = _uses(document, part)
        results = {required(each, "name") for each in model.iter("OutputField")}
        results |= {name for each in model.iter() if len(each) for name in targets_of(each)}
        for name in {**usage, **uses}:
            is_active = name in usage and usage[name].get("usageType", "active") == "active"
            declared = self.declared.get(name)
            if declared is None or (name in results and not is_active):
                continue
            if name in uses or is_active or _hint(declared):
                if name in uses and (kind := required(declared, "dataType")) not in KINDS:
                    raise FormatError(f"{excerpt(name)} is a {kind}, for which rulec has no type")
                with at(f"field {excerpt(name)}"):
                    field = self._source(declared, usage.get(name, {}), uses.get(name, set()))
                is_whole = declared.get("dataType") == "integer"
                self.fields[name] = replace(field, is_whole=is_whole)

    def _source(self, declared: Element, usage: Mapping[str, str], casts: set[bool]) -> Field:
        name = required(declared, "name")
        base = Type(KINDS.get(declared.get("dataType", ""), Kind.CATEGORY))
        is_float = base.kind is Kind.FLOAT32
        if base.kind is Kind.REAL and casts == {True}:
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


def _uses(document: Element, part: Element) -> dict[str, set[bool]]:
    """The fields that a model needs, and whether each use is through a cast to `float`."""
    derived: dict[str, list[Element]] = {}
    for each in document.iter("DerivedField"):
        derived.setdefault(each.get("name", ""), []).append(each)
    uses: dict[str, set[bool]] = {}
    pending = [(name, False) for name in _named_in(part)][::-1]
    while pending:
        name, is_cast = pending.pop()
        if is_cast not in uses.setdefault(name, set()):
            uses[name].add(is_cast)
            for each in derived.get(name, ()):
                is_single = is_cast or each.get("dataType") == "float"
                is_single &= each.find("FieldRef") is not None
                pending += [(source, is_single) for source in _named_in(each)]
    return uses


def _named_in(part: Element) -> Iterator[str]:
    skipped = ["LocalTransformations", "Targets", "ModelVerification", "ModelStats", "Extension"]
    skipped += ["ModelExplanation", *["Output"] * (part.tag in ("TreeModel", "RuleSetModel"))]
    pending = [part]
    while pending:
        each = pending.pop()
        if name := each.get("name" if each.tag.endswith("Predictor") else "field"):
            yield name
        pending += [child for child in reversed(each) if child.tag not in skipped]


def treated(field: Field, usage: Mapping[str, str], declared: Element | None) -> Field:
    """A field as the mining schema of an inner model takes it from the model around it."""
    if usage.get("missingValueTreatment") == "returnInvalid" and field.blank().true != FALSE:
        raise FormatError("only an inner model refuses its blanks; import it with --no-blanks")
    treatment = usage.get("invalidValueTreatment")
    if declared is not None and treatment in ("asMissing", "asValue"):
        listed = _listed_values(declared, field)
        outside = [
            either(*(negation(field.compared(sign, field.value(x)).true) for sign, x in ends if x))
            for ends in map(margins, declared.findall("Interval"))
        ]
        invalid = both(*outside, field.blank().false) if outside else FALSE
        if listed["valid"]:
            invalid = field.among(listed["valid"]).false
        if listed["invalid"]:
            invalid = either(invalid, field.among(listed["invalid"]).true)
        stand_in = usage.get("invalidValueReplacement") if treatment == "asValue" else None
        field = field.swapping([(invalid, None if stand_in is None else field.value(stand_in))])
    if usage.get("outliers", "asIs") != "asIs":
        clips = usage["outliers"] == "asExtremeValues"
        ends = [(sign, field.value(usage[key])) for key, sign in _OUTLIERS if key in usage]
        field = field.swapping([(field.compared(s, x).true, x if clips else None) for s, x in ends])
    return field.filled(usage.get("missingValueReplacement"))


def with_order(field: Field, derived: Element) -> Field:
    """A derived field, ranked as it declares."""
    if field.variable.type.kind is Kind.ORDERED:
        return field
    is_ordinal = derived.get("optype") == "ordinal"
    listed = _listed_values(derived, field)["valid"] if is_ordinal else []
    return replace(field, order=_order(listed))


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
    ends = [(sign, plain.value(usage[key])) for key, sign in _OUTLIERS if key in usage]
    return [
        (plain.ordering(sign, end), end if treatment == "asExtremeValues" else fill)
        for sign, end in ends
    ]
