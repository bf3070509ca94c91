"""How the columns of a table are stored: what the user says, and what the SQL assumes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from rulec.formats.sql.dialects import Dialect
from rulec.formats.write.targets import (
    Lowered,
)
from rulec.geometry.axes import Axis, NumberAxis
from rulec.spec.types import Kind
from rulec.support.errors import OptionError
from rulec.support.prose import listed

_NUMBER_COLUMNS = ("float64", "float32", "integer", "decimal", "boolean")
_EXACT = "exact"  # of labels: they are spelled as in the spec, and only NULL and '' are blank


def comment(dialect: Dialect, tested: Sequence[Axis], given: Mapping[str, str]) -> str:
    lines = [f"Written by rulec for {dialect.title}."]
    if tested:
        lines += ["Rows outside the inputs' types get no answer. The columns may be:"]
    # Only letters and digits are safe here: they cannot end the comment, or nest another.
    names = [re.sub(r"[^\w .-]", "_", axis.name) for axis in tested]
    lines += [
        f"  {name}: {_assumed(dialect, axis, given)}"
        for name, axis in zip(names, tested, strict=True)
    ]
    return "/* " + "\n   ".join(lines) + " */"


def _assumed(dialect: Dialect, axis: Axis, given: Mapping[str, str]) -> str:
    kind = axis.type.kind
    if not axis.type.is_number:
        others = {Kind.BOOLEAN: dialect.boolean, Kind.DATE: dialect.date_type}
        return others.get(kind, dialect.text_type + ", exact" * (axis.name in given))
    return {
        None: "any numeric type (DECIMAL of up to 15 digits)",
        "float64": dialect.double,
        "float32": dialect.single,
        "integer": "an integer type",
        "decimal": "DECIMAL",
        "boolean": dialect.boolean,
    }[given.get(axis.name)]


def is_dummy(axis: Axis) -> bool:
    """Whether a model cuts this input only at a half, as it does a column of true and false."""
    if not isinstance(axis, NumberAxis) or axis.type.kind is not Kind.FLOAT32:
        return False
    return all(abs(axis.threshold(edge, "float64") - 0.5) < 1e-6 for edge in range(1, axis.size))


def checked(columns: Mapping[str, str], program: Lowered) -> Mapping[str, str]:
    if not isinstance(columns, Mapping):
        raise OptionError('columns must map names to types, as in {"age": "integer"}')
    numbers = [axis.name for axis in program.axes if axis.type.is_number]
    choices: dict[str, Sequence[str]] = dict.fromkeys(["*", *numbers], _NUMBER_COLUMNS)
    choices |= {axis.name: [_EXACT] for axis in program.axes if axis.type.is_label}
    for name, stored in columns.items():
        if name not in choices:
            known = listed([*choices][1:]) or "none"
            raise OptionError(f"{name} is not a number input or one of labels; those are {known}")
        if stored not in choices[name]:
            raise OptionError(f"{name} may be {listed(choices[name], 5, 'or')}, not {stored!r}")
    return {**(dict.fromkeys(numbers, columns["*"]) if "*" in columns else {}), **columns}
