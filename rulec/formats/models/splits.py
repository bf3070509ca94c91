"""Binary trees held in arrays, as scikit-learn, XGBoost and LightGBM hold them.

Two things make their cuts hard to copy. The first two libraries round each input to single
precision before comparing, so the cut is really a place between two float32 values, and the
shorter of those two names it: the threshold 2.449999988079071 is `x < 2.45` on a `float32`.
And every split sends blanks one way. It is turned so that this is its `else`, or else says so
wherever a blank can arrive.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.formats.read.assembling import exact_float, excerpt, refuse_empty_text
from rulec.formats.read.conforming import FALSE, both, either, opposite
from rulec.geometry.scales import Singles
from rulec.geometry.thresholds import Cut, shortest_decimal, threshold
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Compare, Condition, Constant, IsMissing, Member, Or
from rulec.spec.model import Keyword, Leaf, Node
from rulec.spec.types import Kind, Type, Value, Variable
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


Tree = dict[int, Split | Leaf]  # by number; the root is 0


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


class Cuts:
    """`below` for whole trees. An ensemble uses each cut many times, so they are kept."""

    def __init__(self, features: Sequence[Variable], inclusive: bool, single: bool) -> None:
        self.features, self._inclusive, self._single = features, inclusive, single
        self._is_single = [each.type.kind is Kind.FLOAT32 for each in features]
        self._known: dict[tuple[int, float], Condition] = {}

    def tests(self, features: Sequence[int], limits: Floats) -> list[Condition]:
        if np.isnan(limits).any() or min(features, default=0) < 0:
            raise FormatError("a split has no input, or a cut that is not a number")
        known, cuts = self._known, list(zip(features, limits.tolist(), strict=True))
        new = [each for each in dict.fromkeys(cuts) if each not in known]
        if singles := [each for each in new if self._is_single[each[0]]]:
            names = [self.features[feature].name for feature, _ in singles]
            found = singles_below(names, np.array([x for _, x in singles]), self._inclusive)
            known.update(zip(singles, found, strict=True))
        for feature, limit in new if len(singles) < len(new) else ():
            if not self._is_single[feature]:
                variable = self.features[feature]
                known[feature, limit] = below(variable, limit, self._inclusive, self._single)
        return [known[each] for each in cuts]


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


def model_value(label: object) -> Value:
    """A class or a label as Python holds it."""
    if isinstance(label, float):
        return exact_float(label)
    if isinstance(label, int):
        return label if isinstance(label, bool) else Decimal(label)
    return str(label)


def class_type(classes: Sequence[Value]) -> Type:
    if isinstance(classes[0], str):
        return Type(Kind.LABELS, labels=tuple(dict.fromkeys(map(str, classes))))
    # scikit-learn takes floats as classes only if they are whole.
    return Type(Kind.BOOLEAN if isinstance(classes[0], bool) else Kind.INTEGER)


def set_bits(words: Iterable[int]) -> list[int]:
    """The codes in a set that is stored as words of 32 bits."""
    return [32 * at + bit for at, word in enumerate(words) for bit in range(32) if word >> bit & 1]


def category_input(variable: Variable, labels: Sequence[object], kind: Kind) -> Variable:
    """An input whose codes stand for these labels, or for themselves if there are none."""
    refuse_empty_text(each for each in labels if isinstance(each, str))
    if len(set(map(str, labels))) < len(labels):
        raise FormatError(f"two labels of {excerpt(variable.name)} are written alike")
    if any(isinstance(label, str) for label in labels):
        is_closed = kind is Kind.LABELS
        declared = Type(kind, labels=tuple(map(str, labels)) * is_closed, exact=not is_closed)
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


def grow(inputs: Sequence[Variable], tree: Tree, to_else: bool) -> tuple[Node, ...]:
    """The nodes of a model's tree. `to_else` says that a blank may fall to `else` unmentioned."""
    is_blank = [IsMissing(each.name) if each.type.missing else None for each in inputs]
    seen: set[int] = set()
    if_, else_ = Keyword.IF, Keyword.ELSE  # an enum's members are slow to look up

    def expand(item: _Place) -> Leaf | tuple[Branch[_Place], Branch[_Place]]:
        number, blanks = item
        while True:
            if number in seen:
                raise FormatError(f"node {number} is reached twice, so this is not a tree")
            seen.add(number)
            split = tree[number]
            if isinstance(split, Leaf):
                return split
            feature, test, blank_goes_left, first, second, also_blank = split
            onward, blank = blanks, is_blank[feature]
            if (blank or also_blank) and blanks >> feature & 1:
                onward ^= 1 << feature
                if to_else:
                    away = _turned(test) if blank_goes_left else test
                    away = both(away, opposite(also_blank)) if also_blank else away
                    # A list of all labels but some would take the new ones, which `else` claims.
                    is_labels = inputs[feature].type.is_label
                    if not (isinstance(away, Constant) or (is_labels and _is_negative(away))):
                        first, second = (second, first) if blank_goes_left else (first, second)
                        last = Branch(else_, None, (second, blanks))
                        return Branch(if_, away, (first, onward)), last
                if not blank_goes_left:
                    test, first, second = _turned(test), second, first
                if also_blank:
                    test = _or(test, also_blank)
                if blank:
                    test = _or(test, blank)
            elif _is_negative(test):
                test, first, second = opposite(test), second, first
            if not isinstance(test, Constant):
                return Branch(if_, test, (first, blanks)), Branch(else_, None, (second, onward))
            number = first if test.value else second  # no input can go the other way

    return flatten((0, (1 << len(inputs)) - 1), expand)


def _is_negative(test: Condition) -> bool:
    if isinstance(test, Compare):
        return test.operator == "!="
    return isinstance(test, Member) and test.negated


def _turned(test: Condition) -> Condition:
    if isinstance(test, Compare) and isinstance(test.value, bool) and test.operator == "=":
        return Compare(test.name, "=", not test.value)
    return opposite(test)


def _or(test: Condition, more: Condition) -> Condition:
    if isinstance(test, Compare):
        return Or((test, more))
    return either(test, more) if test != FALSE else more
