"""What a PMML node or rule predicts, after the model's `Targets` have had their say."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from xml.etree.ElementTree import Element

from rulec.formats.pmml.fields import KINDS, read_value
from rulec.formats.pmml.scopes import Scope
from rulec.formats.read.assembling import as_real, exact_float, excerpt, read_number
from rulec.formats.shared.xml_documents import required
from rulec.language.resolve.literals import is_int64
from rulec.spec.model import DEFAULT_OUTPUT, Leaf, Stats
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError

_CASTS: dict[str, Callable[[float], int]] = {
    "round": lambda number: math.floor(number + 0.5),
    "ceiling": math.ceil,
    "floor": math.floor,
}


class Scores:
    def __init__(self, model: Element, fields: Scope) -> None:
        if len(fields.targets) > 1:
            raise FormatError("the model has several targets, but its nodes have one score")
        self.name = fields.targets[0] if fields.targets else DEFAULT_OUTPUT
        declared = fields.draft.declared.get(self.name) if fields.targets else None
        self.is_regression = model.get("functionName") == "regression"
        typed = (
            model.find("Output/OutputField[@feature='predictedValue']")
            if declared is None
            else declared
        )
        data_type = "string" if typed is None else typed.get("dataType", "")
        kind = KINDS.get(data_type, Kind.CATEGORY)
        self._kind = Kind.REAL if self.is_regression or kind is Kind.FLOAT32 else kind
        listed = [] if declared is None else declared.findall("Value")
        self._labels = dict.fromkeys(
            required(each, "value") for each in listed if each.get("property", "valid") == "valid"
        )
        own = (x for x in model.iterfind("Targets/Target") if x.get("field") in (None, self.name))
        self.target = next(
            own if fields.targets else model.iterfind("Targets/Target"), Element("Target")
        )
        self._names: set[str] = set()

    def output(self) -> Variable:
        """Call this last: a score need not be among the declared labels."""
        if self._kind is Kind.CATEGORY and self._labels:
            return Variable(self.name, Type(Kind.LABELS, labels=tuple(self._labels)))
        return Variable(self.name, Type(self._kind))

    def classes(self) -> list[Value]:
        """Those that the target declares, and any labels that were met since."""
        return [read_value(each, self._kind) for each in self._labels]

    def value(self, text: str) -> Value:
        value = read_value(text, self._kind)
        if isinstance(value, str):
            self._labels.setdefault(value)
        elif isinstance(value, Decimal):
            if self._kind is Kind.INTEGER and not is_int64(value):
                raise FormatError(f"the class {excerpt(text)} is not an integer")
            return self._rescaled(value) if self.is_regression else as_real(value)
        return value

    def _rescaled(self, score: Decimal) -> Decimal:
        target = self.target
        keys = ("min", "max", "rescaleFactor", "rescaleConstant")
        given = {
            key: float(read_number(target.attrib[key])) for key in keys if key in target.attrib
        }
        number = min(max(float(score), given.get("min", -math.inf)), given.get("max", math.inf))
        number = number * given.get("rescaleFactor", 1) + given.get("rescaleConstant", 0)
        cast = _CASTS.get(target.get("castInteger", ""))
        return exact_float(cast(number) if cast and math.isfinite(number) else number)

    def null(self) -> Leaf:
        """What stands in for no prediction: the target's default, if it has one."""
        key = "defaultValue" if self.is_regression else "priorProbability"
        given = [each for each in self.target.findall("TargetValue") if key in each.attrib]
        if not given:
            return Leaf((None,))
        if self.is_regression:
            return Leaf((as_real(read_number(given[0].attrib[key])),))
        counts = self._counts(given, key)
        return Leaf((max(counts, key=lambda pair: pair[1])[0],), stats=Stats(counts=counts))

    def leaf(self, node: Element, named: bool = True) -> Leaf:
        name = self._leaf_name(node) if named else None
        rows = node.get("recordCount")
        stats = None if rows is None else Stats(n=_amount(rows))
        counts: tuple[tuple[Value, Decimal], ...] = ()
        if (shares := node.findall("ScoreDistribution")) and not self.is_regression:
            if all("probability" in each.attrib for each in shares):
                total = (stats and stats.n) or 1
                counts = self._counts(shares, "probability", total)
            else:
                counts = self._counts(shares, "recordCount")
            if any(rows for _, rows in counts):
                stats = Stats(counts=counts)
        if "score" in node.attrib:
            return Leaf((self.value(node.attrib["score"]),), name, stats)
        if counts:
            return Leaf((max(counts, key=lambda pair: pair[1])[0],), name, stats)
        return Leaf(self.null().values, name)

    def _counts(
        self, shares: Sequence[Element], key: str, total: Decimal | int = 1
    ) -> tuple[tuple[Value, Decimal], ...]:
        counts = {
            self.value(required(each, "value")): _amount(required(each, key), total)
            for each in shares
        }
        return tuple(counts.items())

    def _leaf_name(self, node: Element) -> str | None:
        """The node's id, if it is short and its own. R1, R2, ... are left to their positions."""
        given = node.get("id", "")
        name = f"node{given}" if given.isdecimal() else given
        if not 0 < len(name) <= 40 or name in self._names or re.fullmatch(r"R[0-9]+", name):
            return None
        self._names.add(name)
        return name


def _amount(text: str, total: Decimal | int = 1) -> Decimal:
    amount = read_number(text) * total
    if amount < 0:
        raise FormatError(f"the count {excerpt(text)} is negative")
    # A share times a total gives a whole count back only nearly.
    is_whole = total != 1 and abs(amount - round(amount)) < amount * Decimal("1e-12")
    return exact_float(float(round(amount) if is_whole else amount))
