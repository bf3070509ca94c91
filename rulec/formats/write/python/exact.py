"""The exact arithmetic of an exported module, which copies what it needs of this."""

from __future__ import annotations

import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from rulec.formats.write.python.cells import *  # noqa: F403  an export reads its row with these
from rulec.geometry.scales import Grid
from rulec.geometry.steps.arithmetic import apply  # noqa: F401
from rulec.spec.types import Rounding

NOTHING = object()  # what a term gives where it does not apply


def step(compute: Callable[[], object]) -> object:
    return compute()


def term(terms: list[object]) -> Callable[[Callable[[], object]], None]:
    def add(compute: Callable[[], object]) -> None:
        if (value := compute()) is not NOTHING:
            terms.append(value)

    return add


def exactly(number: float | None) -> Fraction | None:
    """A float stands for the decimal that it prints as."""
    return None if number is None else Fraction(repr(number))


def rounded(
    value: Any, places: int, rounding: Rounding = "nearest", is_data: bool = False
) -> Fraction | None:
    return None if value is None else Fraction(Grid(places, rounding, is_data).snap(value))


def single(value: Fraction | None) -> Fraction | None:
    """The shortest decimal that prints the nearest float32."""
    if value is None:
        return None
    (near,) = struct.unpack("f", bits := struct.pack("f", value))
    texts = (f"{near:.{digits}e}" for digits in range(9))
    return next(Fraction(each) for each in texts if struct.pack("f", float(each)) == bits)


def attempt(compute: Callable[[], object]) -> tuple[object, bool]:
    """A formula in a condition, and whether it has no value. Other tests then settle the row."""
    try:
        return compute(), False
    except ArithmeticError:
        return Fraction(0), True


def as_float(value: Fraction | None) -> float | None:
    return None if value is None else float(value)


def as_int(value: Fraction | None) -> int | None:
    return None if value is None else int(value)
