"""How an exported module reads a row. The export copies what it needs of this, and of its imports.

One cell does not show whether `1,234` or `03/04/2025` is written one way or the other, so only
plain numbers and ISO dates are read.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from functools import wraps
from typing import Any

from rulec.data.convert.labels import MOST_READINGS, LabelReader
from rulec.data.convert.spelling import (
    BOOLEANS,
    TRUTHS,
    cell_text,
    exact_number,
    fold_value,
    spells_blank,
)
from rulec.geometry.scales import MOST_NOISE, NOISE, RELATIVE_NOISE
from rulec.scoring.rows.grids import SINGLE_NOISE

Row = Mapping[str, Any]


def refusal(name: str, value: object, cause: str) -> ValueError:
    return ValueError(f"{name} {cause}" if value is None else f"{name} = {value!r} {cause}")


def read_cell(row: Row, name: str) -> Any:
    try:
        return row[name]
    except KeyError:
        raise ValueError(f"the row has no {name}") from None


def read_number(row: Row, name: str, is_whole: bool = False) -> int | float | None:
    """A float32 stands for the decimal that it prints as."""
    cell = read_cell(row, name)
    if type(cell) in (int, float) and abs(cell) < 2**63:
        number: int | float = cell
        return number
    if spells_blank(cell_text(cell)):
        return None
    text = fold_value(cell_text(cell))
    if text in TRUTHS:
        return TRUTHS[text]
    if not re.fullmatch(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf)", text):
        raise refusal(name, cell, "is not a number")
    if math.isinf(float(text)):
        raise refusal(name, cell, "is not a finite number")
    is_integer = hasattr(cell, "__index__") or (is_whole and not isinstance(cell, float))
    return exact_number(text) if is_integer else float(text)


def read_date(row: Row, name: str, drops_time: bool = False) -> date | None:
    cell = read_cell(row, name)
    if type(cell) is date:
        return cell
    if spells_blank(text := cell_text(cell)):
        return None
    time = r"(?:[T ]([0-9]{2}:[0-9:.]+)(?:Z|[+-][0-9:]+)?)?"
    found = re.fullmatch("([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{8})" + time, text.strip())
    if found and found[2] and found[2].strip("0:.") and not drops_time:
        raise refusal(name, cell, "has a time of day")
    try:
        return date.fromisoformat(found[1] if found else "")
    except ValueError:
        raise refusal(name, cell, "is not a date") from None


def read_boolean(row: Row, name: str) -> bool | None:
    cell = read_cell(row, name)
    if type(cell) is bool:
        return cell
    if spells_blank(text := cell_text(cell)):
        return None
    if fold_value(text) not in BOOLEANS:
        raise refusal(name, cell, "is not true or false")
    return bool(BOOLEANS[fold_value(text)])


class Doubt(Exception):
    """Its arguments are an input's name, and the readings of its cell."""


class Reading(tuple[str | None]):
    """Stands in a row for a doubtful cell."""


def read_label(row: Row, name: str, reader: LabelReader) -> str | None:
    cell = read_cell(row, name)
    first, *others = cell if isinstance(cell, Reading) else reader.readings(cell_text(cell))
    if others and reader.sort == "closed":
        raise refusal(name, cell, f"could be the label {first} or {others[0]}")
    if others:
        raise Doubt(name, first, *others)
    return first


def settling_doubts(decide: Callable[[Row], object]) -> Callable[[Row], object]:
    """Answer a row with doubtful cells only if all their readings agree."""

    def settled(row: Row, count: int) -> object:
        try:
            return decide(row)
        except Doubt as doubt:
            name, *readings = doubt.args
        if (count := count * len(readings)) <= MOST_READINGS:
            answers = []
            for reading in readings:
                try:
                    answers.append(settled({**row, name: Reading([reading])}, count))
                except ValueError:
                    if not answers:
                        raise
                    break
            if answers == answers[:1] * len(readings):
                return answers[0]
        could_be = " or ".join("a blank" if each is None else repr(each) for each in readings)
        raise refusal(name, row[name], f"could be {could_be}; export with --labels or --missing")

    return wraps(decide)(lambda row: settled(row, 1))


def is_on_grid(number: float, places: int, cell: object) -> bool:
    """Whether it has at most so many decimal places, apart from float noise."""
    if abs(number) >= 1e16:
        return True
    is_single = type(cell).__name__ == "float32"
    steps = abs((float(cell) if is_single else number) * 10.0**places)  # type: ignore[arg-type]
    noise = (steps + 1) * SINGLE_NOISE if is_single else steps * RELATIVE_NOISE + NOISE
    nearest = steps * 2.0 ** (-24 if is_single else -52) * (places > 0)
    return abs(steps - round(steps)) <= max(min(noise, MOST_NOISE), nearest)
