"""Binary trees held in arrays, as scikit-learn, XGBoost and LightGBM hold them.

Two things make their cuts hard to copy. The first two libraries round each input to single
precision before comparing, so the cut is really a place between two float32 values, and the
shorter of those two names it: the threshold 2.449999988079071 is `x < 2.45` on a `float32`.
And every split sends blanks one way. That is written out, but only where a blank can arrive.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.formats.read.assembling import exact_float, excerpt
from rulec.formats.read.conforming import FALSE, either, opposite
from rulec.geometry.scales import Singles
from rulec.geometry.thresholds import Cut, shortest_decimal, threshold
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Compare, Condition, Constant, IsMissing, Or
from rulec.spec.model import Keyword, Leaf, Node
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError, LimitError, OptionError, RulecError
from rulec.support.limits import MAX_INPUTS
from rulec.support.prose import counted

BOOSTED_OUTPUT = "margin"  # one tree's share of the raw score, which is not a prediction
_LARGEST_SINGLE = float(np.finfo(np.float32).max)

Floats = NDArray[np.floating]
_Place = tuple[int, int]  # a node, and a bit for each input that may still be blank there


class Split(NamedTuple):
    feature: int
    test: Condition  # the present values that go left
    blank_goes_left: bool
    left: int
    right: int
    also_blank: Condition | None = None  # present values that go wherever blanks do


@contextmanager
def damage_refused(library: str) -> Iterator[None]:
    """Turn what goes wrong in walking a saved model's arrays into one clear refusal."""
    try:
        yield
    except RulecError:
        raise
    except (
        *(LookupError, ValueError, TypeError, AttributeError),
        *(ArithmeticError, RecursionError),
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise FormatError(f"this is not a whole {library} model: {cause}") from error


def below(variable: Variable, limit: float, inclusive: bool, single: bool) -> Condition:
    """The values for which a model finds `x <= limit`, or `x < limit` if not `inclusive`.

    If `single`, the model rounds x to float32 first.
    """
    if math.isnan(limit):
        raise FormatError(f"a cut on {excerpt(variable.name)} is not a number")
    kind = variable.type.kind
    if kind is Kind.FLOAT32:
        return singles_below([variable.name], np.array([limit]), inclusive)[0]
    if math.isinf(limit) or (single and abs(limit) >= _LARGEST_SINGLE):
        return Constant(limit > 0)
    if single:
        last, _ = _singles_beside(np.array([limit]), inclusive)
        scale = Singles()
        cut = scale.cut(scale.around(shortest_decimal(last[0]))[1])
    else:
        cut = Cut(exact_float(limit), inclusive)
        # No float lies between two neighbours, so `<= 2.4499999999999997` is `< 2.45`.
        beside = math.nextafter(limit, math.inf if inclusive else -math.inf)
        if is_noisy(cut.value) and math.isfinite(beside) and not is_noisy(exact_float(beside)):
            cut = Cut(exact_float(beside), not inclusive)
    if kind is Kind.INTEGER:
        return Compare(variable.name, "<=", Decimal(threshold(cut, "int64")))
    return Compare(variable.name, "<=" if cut.inclusive else "<", cut.value)


def is_noisy(number: Decimal) -> bool:
    """Whether this is a fraction with as many digits as a float64 can have."""
    return 15 < _digits(str(number).lower()) < 18 and abs(number) < 2**52


def singles_below(names: Sequence[str], limits: Floats, inclusive: bool) -> list[Condition]:
    """`below` for many cuts at once, on `float32` inputs: `Singles.stop`, for arrays."""
    lasts, firsts = (each.astype(str).tolist() for each in _singles_beside(limits, inclusive))
    tests: list[Condition] = [
        Compare(name, "<", Decimal(first.removesuffix(".0")))
        if _digits(first) < _digits(last)
        else Compare(name, "<=", Decimal(last.removesuffix(".0")))
        for name, last, first in zip(names, lasts, firsts, strict=True)
    ]
    for position in np.flatnonzero(np.abs(limits) >= _LARGEST_SINGLE):
        tests[position] = Constant(bool(limits[position] > 0))
    return tests


def _digits(number: str) -> int:
    return len(number.partition("e")[0].replace(".", "").strip("-0"))


def _singles_beside(limits: Floats, inclusive: bool) -> tuple[Floats, Floats]:
    """The last float32 below each cut, and the first above it."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = limits.astype(np.float32)
        is_below = nearest <= limits if inclusive else nearest < limits
        last = np.where(is_below, nearest, np.nextafter(nearest, np.float32(-np.inf)))
        return last + 0, np.nextafter(last, np.float32(np.inf)) + 0  # adding turns -0 into 0


def input_names(own: Sequence[str] | None, given: Sequence[str] | None, count: int) -> list[str]:
    """The names that the user gave, else the model's own, else X1, X2, ..."""
    if count > MAX_INPUTS:
        raise LimitError(f"the model has more than {MAX_INPUTS:,} inputs")
    if given is not None and len(given) != count:
        raise OptionError(
            f"the model has {counted(count, 'input')}, but {len(given)} names were given"
        )
    names = own if given is None else given
    if names is None:
        return [f"X{number}" for number in range(1, count + 1)]
    return [str(name) for name in names]


def number_inputs(
    names: Sequence[str], kinds: Sequence[Kind], integers: Collection[str], blanks: bool
) -> list[Variable]:
    for name in sorted(set(integers).difference(names), key=str):
        raise OptionError(f"the model has no input named {excerpt(str(name))} to make an integer")
    return [
        Variable(name, Type(Kind.INTEGER if name in integers else kind, missing=blanks))
        for name, kind in zip(names, kinds, strict=True)
    ]


def given_categories(
    categories: Mapping[str, Sequence[object]] | None, names: Sequence[str]
) -> dict[int, Sequence[object]]:
    """The labels that the user gave for some inputs, in the order of their codes."""
    for name in categories or {}:
        if name not in names:
            raise OptionError(f"the model has no input named {excerpt(str(name))} to give labels")
    return {names.index(name): list(labels) for name, labels in (categories or {}).items()}


def category_input(variable: Variable, labels: Sequence[object], kind: Kind) -> Variable:
    """An input whose codes stand for these labels, or for themselves if there are none."""
    if len(set(map(str, labels))) < len(labels):
        raise FormatError(f"two labels of {excerpt(variable.name)} are written alike")
    if any(isinstance(label, str) for label in labels):
        declared = Type(kind, labels=tuple(map(str, labels)) if kind is Kind.LABELS else ())
    elif labels and all(isinstance(label, bool) for label in labels):
        declared = Type(Kind.BOOLEAN)
    else:
        declared = Type(Kind.REAL if any(isinstance(x, float) for x in labels) else Kind.INTEGER)
    return Variable(variable.name, replace(declared, missing=variable.type.missing))


def category_values(
    variable: Variable, labels: Sequence[object], codes: Sequence[int]
) -> tuple[Decimal | bool | str, ...]:
    """What some codes stand for, as values of an input that `category_input` made."""
    found = [labels[code] for code in codes if 0 <= code < len(labels)] if labels else codes
    if variable.type.is_label:
        return tuple(map(str, found))
    if variable.type.kind is Kind.BOOLEAN:
        return tuple(map(bool, found))
    return tuple(exact_float(x) if isinstance(x, float) else Decimal(str(x)) for x in found)


def grow(
    inputs: Sequence[Variable], node_at: Callable[[int], Split | Leaf], root: int = 0
) -> tuple[Node, ...]:
    """The nodes of a model's tree. The side that takes blanks comes first, and says so."""
    is_blank = [IsMissing(each.name) if each.type.missing else None for each in inputs]
    seen: set[int] = set()
    if_, else_ = Keyword.IF, Keyword.ELSE  # an enum's members are slow to look up

    def expand(item: _Place) -> Leaf | tuple[Branch[_Place], Branch[_Place]]:
        number, blanks = item
        while True:
            if number in seen:
                raise FormatError(f"node {number} is reached twice, so this is not a tree")
            seen.add(number)
            split = node_at(number)
            if isinstance(split, Leaf):
                return split
            feature, test, blank_goes_left, first, second, also_blank = split
            onward, blank = blanks, is_blank[feature]
            if (blank or also_blank) and blanks >> feature & 1:
                onward ^= 1 << feature
                if not blank_goes_left:
                    test, first, second = opposite(test), second, first
                if also_blank:
                    test = _or(test, also_blank)
                if blank:
                    test = _or(test, blank)
            if not isinstance(test, Constant):
                return Branch(if_, test, (first, blanks)), Branch(else_, None, (second, onward))
            number = first if test.value else second  # no input can go the other way

    return flatten((root, (1 << len(inputs)) - 1), expand)


def _or(test: Condition, more: Condition) -> Condition:
    if isinstance(test, Compare):
        return Or((test, more))
    return either(test, more) if test != FALSE else more
