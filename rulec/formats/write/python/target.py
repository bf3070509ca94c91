"""Tests, values and the reading of a row, spelled in Python."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal

from rulec.data.convert.columns import label_reader
from rulec.data.options import ReadOptions
from rulec.formats.write.python.bundling import reserved
from rulec.formats.write.targets import Limit, Lowered, Phrase, Target, joined
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.spec.conditions import Operator
from rulec.spec.types import Kind, Value

INDENT = "    "


def literal(value: Value | int | None, is_whole: bool = False) -> str:
    if isinstance(value, Decimal):
        return repr(int(value) if is_whole else float(value))
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    return repr(value)


class Python(Target[Phrase]):
    """`runtime` is the module whose definitions the export may use; `used` collects those."""

    def __init__(self, program: Lowered, options: ReadOptions, runtime: str) -> None:
        super().__init__(program)
        self.runtime, self.used = runtime, {"date", "refusal"}
        self.constants: list[str] = []
        self._options = options
        self._taken = {
            "row",
            "predict",
            "each",
            *keyword.kwlist,
            *vars(builtins),
            *reserved(runtime),
        }
        self._locals: dict[str, str] = {}

    def local(self, name: str) -> str:
        """The variable that holds an input or a step."""
        if name not in self._locals:
            self._locals[name] = self.fresh(name)
        return self._locals[name]

    def fresh(self, name: str) -> str:
        # Only ASCII, since Python takes some different Unicode names for the same.
        local = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:40]
        local = local if local[:1].isalpha() else f"x{local}"
        while local in self._taken:
            local += f"_{len(self._taken)}"
        self._taken.add(local)
        return local

    def call(self, function: str, *arguments: str) -> str:
        self.used.add(function)
        return f"{function}({', '.join(arguments)})"

    def reading(self) -> Iterator[str]:
        """The lines that fetch the inputs, and refuse a row as the scorer would."""
        for axis in self.tested:
            yield f"{self.local(axis.name)} = {self._read(axis)}"
        for test, about, otherwise in self.demands():
            failure, cause = f"not ({test.text})", f"ValueError({otherwise!r})"
            if about is not None:
                cause = f"refusal({about.name!r}, {self.local(about.name)}, {otherwise!r})"
                if test == self.is_missing(about, negated=True):
                    failure = self.is_missing(about).text
            yield f"if {failure}:"
            yield f"{INDENT}raise {cause}"
        if self.tested:
            yield ""

    def _read(self, axis: Axis) -> str:
        type, cell = axis.type, ("row", repr(axis.name))
        if type.is_number:
            is_whole = type.kind in (Kind.INTEGER, Kind.DECIMAL) and not type.places
            return self.call("read_number", *cell, *["is_whole=True"] * is_whole)
        if type.kind is Kind.DATE:
            return self.call("read_date", *cell, *["drops_time=True"] * bool(type.rounding))
        if type.kind is Kind.BOOLEAN:
            return self.call("read_boolean", *cell)
        assert isinstance(axis, LabelAxis)
        options, name = self._options, self.fresh(f"labels of {axis.name}")
        reader = label_reader(type, [*map(str, axis.labels)], options)
        settings = [*reader.labels], reader.sort, type.missing, options.missing, options.labels
        self.constants.append(f"{name} = LabelReader{settings!r}")
        if reader.sort in ("widened", "category"):
            self.used.add("settling_doubts")
        return self.call("read_label", *cell, name)

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Phrase:
        sign = "==" if operator == "=" else operator
        return Phrase(f"{self.local(axis.name)} {sign} {literal(limit)}")

    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Phrase:
        local = self.local(axis.name)
        if axis.type.kind is Kind.BOOLEAN:
            return Phrase(local if labels[0] != negated else f"not {local}")
        if len(labels) == 1:
            return Phrase(f"{local} {'!=' if negated else '=='} {labels[0]!r}")
        named = "{" + ", ".join(map(repr, labels)) + "}"
        return Phrase(f"{local} {'not in' if negated else 'in'} {named}")

    def is_missing(self, axis: Axis, negated: bool = False) -> Phrase:
        return Phrase(f"{self.local(axis.name)} {'is not' if negated else 'is'} None")

    def on_grid(self, axis: NumberAxis) -> Phrase:
        places, cell = str(axis.type.places), f"row[{axis.name!r}]"
        return Phrase(self.call("is_on_grid", self.local(axis.name), places, cell))

    def every(self, parts: list[Phrase]) -> Phrase:
        return joined(parts, "and") if parts else Phrase("True")

    def some(self, parts: list[Phrase]) -> Phrase:
        return joined(parts, "or") if parts else Phrase("False")
