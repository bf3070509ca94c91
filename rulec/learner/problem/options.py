"""The learning options, checked, and those of them that a learned file records."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from rulec.data.convert.spelling import cell_text
from rulec.data.options import ReadKeywords, ReadOptions, read_options, split_list
from rulec.learner.cart.growing import Budget
from rulec.learner.losses.table import CLASS_MEASURES, LOSSES
from rulec.spec.model import Decision, Learned
from rulec.spec.types import Value
from rulec.support.errors import OptionError
from rulec.support.options import chosen
from rulec.support.prose import closest

Task = Literal["regression", "classification"]
Form = Literal["tree", "sum", "scorecard"]
Names = str | Iterable[str]  # of columns; in one string, with commas between

_CHOICES = {
    "form": ("tree", "sum", "scorecard"),
    "loss": tuple(LOSSES),
    "task": ("regression", "classification"),
    "prune_by": tuple(CLASS_MEASURES),
    "unseen": ("larger", "else", "error"),
    "cuts": ("round", "midpoint"),
    "declare": ("tested", "all"),
}
_WHOLE_RANGES = {
    "max_depth": (0, inf),
    "max_leaves": (1, inf),
    "max_splits": (0, inf),
    "leaves": (1, inf),
    "min_leaf": (1, 2**31),
    "folds": (2, inf),
    "seed": (0, inf),
    "digits": (1, 17),
}
_DIRECTIONS = {
    "increasing": 1,
    "+": 1,
    "1": 1,
    "+1": 1,
    "decreasing": -1,
    "-": -1,
    "-1": -1,
    "0": 0,
}
_SCALE = ("points", "odds", "double_every")
MOST_SPLITS = 500  # of a sum, whose leaves are estimated together
# What it takes to estimate the leaves again, or to prune them as they were pruned.
_RECORDED: tuple[str, ...] = ("loss", "weights", "exposure", "class_weights", "class_threshold")
_RECORDED += ("digits", "prune_by", "event", "form", *_SCALE)


@dataclass(frozen=True)
class Options:
    """docs/learning.md explains each. A column is a name, or in Python the values themselves."""

    form: str = "tree"
    max_splits: int | None = None
    points: float = 600
    odds: float = 50
    double_every: float = 20
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: int = 5
    min_weight: float = 0.0
    loss: str | None = None
    task: str | None = None
    prune: str | float = "cv"
    prune_by: str | None = None
    folds: int = 10
    fold_column: Any = None
    seed: int = 0
    inputs: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    weights: Any = None
    exposure: Any = None
    event: str | None = None
    class_weights: str | Mapping[str, float] | None = None  # as a word, it is `balanced`
    class_threshold: float | None = None
    ordered: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    monotone: Mapping[str, int] = field(default_factory=dict)
    digits: int = 6
    unseen: str | None = None
    cuts: str = "round"
    declare: str | None = None
    start: Decision | str | os.PathLike[str] | None = None

    @classmethod
    def given(cls, keywords: Mapping[str, Any]) -> Options:
        """Check keyword arguments. None stands for the default."""
        for name in keywords:
            if name not in _NAMES:
                guess = closest(name, [*_NAMES, *ReadKeywords.__annotations__])
                hint = f"; did you mean {guess}?" if guess else ""
                raise OptionError(f"there is no option {name}{hint}")
        return cls(
            **{name: checked(name, value) for name, value in keywords.items() if value is not None}
        )

    def suited_to_form(self) -> Options:
        """Refuse an option that the form has no use for."""
        for name in _SCALE if self.form != "scorecard" else ():
            if getattr(self, name) != getattr(Options, name):
                raise OptionError(f"{name} is for a scorecard; add --form scorecard")
        if self.max_splits is not None and self.max_leaves is not None:
            raise OptionError("give max_splits or max_leaves, not both")
        if self.form == "tree":
            return (
                self if self.max_splits is None else replace(self, max_leaves=self.max_splits + 1)
            )
        if self.max_leaves is not None or not isinstance(self.prune, str):
            raise OptionError(f"the size of a {self.form} is set by max_splits")
        if (self.max_splits or 0) > MOST_SPLITS:
            raise OptionError(f"a {self.form} has at most {MOST_SPLITS} splits")
        for name in ("start", "prune_by"):
            if getattr(self, name) is not None:
                raise OptionError(f"{name} is for a tree, not a {self.form}")
        if self.form == "sum":
            return self
        is_rate = self.exposure is not None or (self.loss and not LOSSES[self.loss].for_classes)
        if self.task == "regression" or is_rate:
            raise OptionError("a scorecard is for two classes; --form sum predicts a number")
        return replace(self, task="classification")

    @classmethod
    def recorded(cls, learned: Learned | None, **others: Any) -> Options:
        """The options on a file's `learned` line, except where `others` say otherwise."""
        options: dict[str, Any] = {
            name: value for name, value in (learned.options if learned else ()) if name in _RECORDED
        }
        return cls.given(options | {name: it for name, it in others.items() if it is not None})

    def record(self, target: str, event: Value | None = None) -> Learned:
        """`event` is the class that the option of that name stands for."""
        options: list[tuple[str, Value]] = [("target", target)]
        for name in _RECORDED:
            value = getattr(self, name)
            if name in ("weights", "exposure") and value is not None:
                options.append((name, column_name(value, name)))
            elif name == "event" and event is not None:
                options.append((name, event))
            elif isinstance(value, Mapping):
                pairs = (f"{label}={weight}".replace(",", "\\,") for label, weight in value.items())
                options.append((name, ",".join(pair.removesuffix(".0") for pair in pairs)))
            elif name in _SCALE and self.form == "scorecard":
                options.append((name, Decimal(str(value).removesuffix(".0"))))
            elif value != getattr(Options, name):
                options.append((name, value if isinstance(value, str) else Decimal(str(value))))
        return Learned(tuple(options))

    @property
    def budget(self) -> Budget:
        return Budget(
            self.max_leaves, self.max_depth, self.min_leaf, self.min_weight, self.monotone
        )

    @property
    def named_columns(self) -> list[str]:
        """The columns that have a role other than input."""
        roles = (self.weights, self.exposure, self.fold_column)
        return [column for column in roles if isinstance(column, str)]


_NAMES = [each.name for each in fields(Options)]


class Request(NamedTuple):
    """All that a caller asked of learning, checked."""

    options: Options
    reading: ReadOptions
    chosen: frozenset[str]  # the options that were not left to their defaults

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Request:
        """From the `locals()` of a function, which gathered its other keywords as `read`."""
        keywords = {name: arguments[name] for name in _NAMES if name in arguments}
        keywords |= arguments.get("read", {})
        read = {it: keywords.pop(it) for it in ReadKeywords.__annotations__ if it in keywords}
        reading, options = read_options(read), Options.given(keywords).suited_to_form()
        return cls(options, reading, frozenset(it for it in keywords if keywords[it] is not None))


def column_name(column: Any, otherwise: str) -> str:
    """A column's name, whether it is given as that or as a Series."""
    name = column if isinstance(column, str) else getattr(column, "name", None)
    return name if isinstance(name, str) and name else otherwise


def checked(name: str, value: Any) -> Any:
    """An option of `learn` or `prune`, in the form in which it is used."""
    if name in _CHOICES:
        return chosen(name if name in ("loss", "task") else f"{name} option", value, _CHOICES[name])
    if name in _WHOLE_RANGES:
        low, high = _WHOLE_RANGES[name]
        number = int(value) if isinstance(value, Integral) else _number(value)
        if number is None or number % 1 or not low <= number <= high:
            allowed = f"at least {low}" if high > 100 else f"from {low} to {high}"
            raise OptionError(f"{name} must be a whole number, {allowed}, not {value}")
        return int(number)
    if name == "prune" and isinstance(value, str) and value.lower() in ("cv", "1se", "none"):
        return value.lower()
    if name in ("prune", "alpha", "min_weight"):
        if (number := _number(value)) is None or number < 0:
            words = "cv, 1se, none or " if name == "prune" else ""
            raise OptionError(f"{name} must be {words}a number, at least 0, not {value}")
        return number
    if name in _SCALE:
        least = -1e9 if name == "points" else 1 if name == "double_every" else 1e-9
        if (number := _number(value)) is None or not least <= number <= 1e9:
            raise OptionError(f"{name} must be a number from {least:g} to 1e+09, not {value}")
        return number
    if name == "class_threshold":
        if (number := _number(value)) is None or not 0 < number < 1:
            raise OptionError(f"class_threshold must lie between 0 and 1, not {value}")
        return number
    if name in ("inputs", "exclude"):
        return _words(name, value)
    if name == "start" and not isinstance(value, (Decision, str, os.PathLike)):
        raise OptionError(f"start must be a Spec or a path, not {type(value).__name__}")
    return _READERS[name](value) if name in _READERS else value


def _number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, (Real, Decimal, str)):
        return None
    try:
        return float(value) if isfinite(float(value)) else None
    except (ValueError, OverflowError):
        return None


def _words(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(filter(None, split_list(value)))
    if not isinstance(value, Iterable):
        raise OptionError(f"{name} must list column names, not {value!r}")
    return tuple(map(str, value))


def _directions(value: Any) -> dict[str, int]:
    """From a mapping, or from words such as `age`, `-debt` and `debt:decreasing`."""
    if not isinstance(value, Mapping):
        value = dict(map(_direction, _words("monotone", value)))
    for name, direction in value.items():
        if str(direction) not in _DIRECTIONS:
            raise OptionError(f"monotone: {name} must be increasing or decreasing, not {direction}")
    signs = {str(name): _DIRECTIONS[str(direction)] for name, direction in value.items()}
    return {name: sign for name, sign in signs.items() if sign}


def _direction(word: str) -> tuple[str, str]:
    if spelled := re.fullmatch(r"(.+?)\s*[:=]\s*(increasing|decreasing|[+-]1?|1)", word):
        return spelled[1], spelled[2]
    return (word[1:], word[0]) if word.startswith(("+", "-")) else (word, "+")


def _class_weights(value: Any) -> str | dict[str, float]:
    """From `balanced`, a mapping, or words such as `bad=5`."""
    if isinstance(value, str) and value.strip().lower() == "balanced":
        return "balanced"
    if isinstance(value, str):
        value = dict(word.rpartition("=")[::2] for word in _words("class_weights", value))
    if not isinstance(value, Mapping) or "" in value:
        raise OptionError("class_weights must be balanced, or a weight for some classes: bad=5")
    weights = {}
    for label, given in value.items():
        if (weight := _number(given)) is None or not 1e-12 < weight < 1e12:
            raise OptionError(f"class_weights: {label} must weigh more than 0, not {given}")
        weights[cell_text(label).strip()] = weight
    return weights


def _orders(value: Any) -> dict[str, tuple[str, ...]]:
    """From a mapping, or from one or more texts such as `size=low,medium,high`."""
    if not isinstance(value, Mapping):
        texts = value if isinstance(value, (list, tuple)) else [value]
        value = dict(str(text).partition("=")[::2] for text in texts)
    orders = {str(name).strip(): _words("ordered", labels) for name, labels in value.items()}
    for name, labels in orders.items():
        if len(labels) < 2 or len(set(labels)) < len(labels):
            raise OptionError(f"ordered: give each label of {name} once, as {name}=low,medium,high")
    return orders


_READERS: dict[str, Callable[[Any], object]] = {
    "monotone": _directions,
    "class_weights": _class_weights,
    "ordered": _orders,
    "event": lambda label: cell_text(label).strip(),
}
