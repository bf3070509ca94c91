"""A spec as a Python module that needs only the standard library."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal

from rulec.data.convert.spelling import BLANK_LABELS
from rulec.formats.write.answers import Answer, answers
from rulec.formats.write.nesting import Arm, nest
from rulec.formats.write.targets import Limit, Phrase, Target, joined, noise
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.lowering import Program
from rulec.scoring.rows.grids import steps_in_one
from rulec.spec.conditions import Operator
from rulec.spec.types import Kind, Value


def _noise(single: bool) -> tuple[float, ...]:
    floor, ratio, most, precision = noise(single)
    return float(floor), ratio, float(most), precision


_LEVELS = 20
_INDENT = "    "
_HEAD = '''\
"""Written by rulec. Change the spec and export it again, rather than this."""

from datetime import date, datetime, time
from functools import cache
from unicodedata import normalize


def predict(row):
    """The answer for a mapping of input names to values; ValueError if it has none.

    None, NaN, "" and "NA" are missing. Numbers, booleans and ISO dates may be given as text.
    """
'''
_HELPERS = {
    "_value": f"""
_BLANKS = {{{", ".join(map(repr, sorted({"", *BLANK_LABELS})))}}}


def _value(row, name, labels=()):
    try:
        value = row[name]
    except KeyError:
        raise ValueError(f"the row has no {{name}}") from None
    if isinstance(value, str):
        value = value if value in labels else value.strip()
        return None if not value or (value in _BLANKS and value not in labels) else value
    return None if type(value).__name__ == "NAType" or value != value else value
""",
    "_number": """
def _number(row, name):
    value = _value(row, name)
    if value is None or type(value) is int:
        return value
    if type(value).__name__ in ("bool", "bool_"):
        return int(value)
    try:
        # A float32 stands for the decimal that it prints as.
        number = value if type(value) is float else float(str(value))
    except ValueError:
        raise _refusal(name, value, "is not a number") from None
    if -9e15 < number < 9e15:
        return number
    if number != number:
        return None
    if abs(number) == float("inf"):
        raise _refusal(name, value, "is not a finite number")
    return int(value) if str(value).lstrip("-").isdigit() else number
""",
    "_date": """
def _date(row, name):
    value = _value(row, name)
    if value is None or type(value) is date:
        return value
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        raise _refusal(name, value, "is not a date") from None
    if moment.time() != time():
        raise _refusal(name, value, "has a time of day")
    return moment.date()
""",
    "_boolean": """
def _boolean(row, name):
    value = _value(row, name)
    if value is None or type(value) is bool:
        return value
    word = str(value).lower().removesuffix(".0")
    if word not in ("true", "t", "yes", "y", "1", "false", "f", "no", "n", "0"):
        raise _refusal(name, value, "is not true or false")
    return word[0] in "ty1"
""",
    "_label": """
def _label(row, name, labels):
    value = _value(row, name, labels)
    if value is None or value in labels:
        return value
    text = value if isinstance(value, str) else str(value).removesuffix(".0")
    alike = [text] if text in labels else _folded(labels).get(_fold(text), [text])
    if len(alike) > 1:
        raise _refusal(name, value, f"could be the label {alike[0]} or {alike[1]}")
    return alike[0]


def _fold(text):
    return " ".join(normalize("NFKC", text).casefold().split())


@cache
def _folded(labels):
    alike = {}
    for label in sorted(labels):
        alike.setdefault(_fold(label), []).append(label)
    return alike
""",
    "_on_grid": f"""
def _on_grid(number, places, given):
    if abs(number) >= 1e16:
        return True
    if type(given).__name__ == "float32":
        number, (floor, ratio, most, precision) = float(given), {_noise(single=True)}
    else:
        floor, ratio, most, precision = {_noise(single=False)}
    steps = abs(number * 10.0**places)
    noise = max(min((steps + floor) / ratio, most), steps / precision if places else 0)
    return abs(steps - round(steps)) <= noise
""",
    "_refusal": """
def _refusal(name, value, cause):
    return ValueError(f"{name} {cause}" if value is None else f"{name} = {value!r} {cause}")
""",
}


def write_python(program: Program, *, output: str | None = None) -> str:
    """With several outputs, and none picked, `predict` returns a dict of them."""
    python = _Python(program)
    chosen = answers(program.spec, output)
    results = {node: _result(chosen, node) for node in program.spec.leaves}
    body = [*python.reading(), *python.chain(nest(program, _LEVELS), results, "")]
    used = {"_value", "_refusal", *map(_reader, python.tested)}
    used |= {"_on_grid" for axis in python.tested if steps_in_one(axis.type)}
    return "\n".join(
        [
            _HEAD + "".join(f"{_INDENT}{line}\n" if line else "\n" for line in body),
            *(source for name, source in _HELPERS.items() if name in used),
            *python.label_sets(),
        ]
    )


def _reader(axis: Axis) -> str:
    others = {Kind.DATE: "_date", Kind.BOOLEAN: "_boolean"}
    return "_number" if axis.type.is_number else others.get(axis.type.kind, "_label")


def _result(chosen: Sequence[Answer], node: int) -> str:
    texts = [_literal(each.values[node], each.type.kind is Kind.INTEGER) for each in chosen]
    if len(chosen) == 1:
        return texts[0]
    pairs = (f"{each.name!r}: {text}" for each, text in zip(chosen, texts, strict=True))
    return "{" + ", ".join(pairs) + "}"


def _literal(value: Value | int | None, is_whole: bool = False) -> str:
    if isinstance(value, Decimal):
        return repr(int(value) if is_whole else float(value))
    return (
        f"date({value.year}, {value.month}, {value.day})"
        if isinstance(value, date)
        else repr(value)
    )


class _Python(Target[Phrase]):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._local: dict[str, str] = {}
        taken = {"row", "date", "ValueError", *keyword.kwlist}
        for number, axis in enumerate(self.tested, 1):
            # Only ASCII, since Python takes some different Unicode names for the same.
            local = "_".join(re.findall(r"[A-Za-z0-9]+", axis.name))
            local = local if local[:1].isalpha() else f"x{number}"
            while local in taken:
                local += f"_{number}"
            taken.add(local)
            self._local[axis.name] = local

    def reading(self) -> Iterator[str]:
        """The lines that fetch the inputs, and refuse a row as the scorer would."""
        for axis in self.tested:
            local = self._local[axis.name]
            labels = f", _labels_of_{local}" * axis.type.is_label
            yield f"{local} = {_reader(axis)}(row, {axis.name!r}{labels})"
        for test, about, otherwise in self.demands():
            failure, cause = f"not ({test.text})", f"ValueError({otherwise!r})"
            if about is not None:
                cause = f"_refusal({about.name!r}, {self._local[about.name]}, {otherwise!r})"
                if test == self.is_missing(about, negated=True):
                    failure = self.is_missing(about).text
            yield f"if {failure}:"
            yield f"{_INDENT}raise {cause}"
        if self.tested:
            yield ""

    def label_sets(self) -> Iterator[str]:
        for axis in self.tested:
            if isinstance(axis, LabelAxis) and axis.type.is_label:
                yield f"\n_labels_of_{self._local[axis.name]} = frozenset({list(axis.labels)!r})\n"

    def chain(self, arms: list[Arm], results: Mapping[int, str], indent: str) -> Iterator[str]:
        """Each arm returns, so none needs `elif`, which Python nests and would overflow on."""
        for regions, then in arms:
            if regions:
                yield f"{indent}if {self.regions(regions).text}:"
            inner = indent + _INDENT * bool(regions)
            if isinstance(then, int):
                yield f"{inner}return {results[then]}"
            else:
                yield from self.chain(then, results, inner)

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Phrase:
        sign = "==" if operator == "=" else operator
        return Phrase(f"{self._local[axis.name]} {sign} {_literal(limit)}")

    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Phrase:
        local = self._local[axis.name]
        if axis.type.kind is Kind.BOOLEAN:
            return Phrase(local if labels[0] != negated else f"not {local}")
        if len(labels) == 1:
            return Phrase(f"{local} {'!=' if negated else '=='} {labels[0]!r}")
        named = "{" + ", ".join(map(repr, labels)) + "}"
        return Phrase(f"{local} {'not in' if negated else 'in'} {named}")

    def is_missing(self, axis: Axis, negated: bool = False) -> Phrase:
        return Phrase(f"{self._local[axis.name]} {'is not' if negated else 'is'} None")

    def on_grid(self, axis: NumberAxis) -> Phrase:
        return Phrase(f"_on_grid({self._local[axis.name]}, {axis.type.places}, row[{axis.name!r}])")

    def every(self, parts: list[Phrase]) -> Phrase:
        return joined(parts, "and") if parts else Phrase("True")

    def some(self, parts: list[Phrase]) -> Phrase:
        return joined(parts, "or") if parts else Phrase("False")
