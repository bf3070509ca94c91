"""Which original column each of a pipeline's columns is made from, and in what way.

Every step that can be undone makes each of its columns from just one other, and either keeps the
order of numbers or treats a few named values on their own. Tracing finds out only that much. What
the steps really compute is left to `probing`, which runs them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from rulec.formats.models.wrappers import NamedStep, acts
from rulec.formats.read.assembling import at, excerpt
from rulec.support.errors import FormatError


class Form(IntEnum):
    SAME = 0
    FILLED = 1  # the same, but for blanks and what stands for them
    MONOTONE = 2  # rises or falls with the original, but for those
    CODED = 3  # has one value for all but the named values


@dataclass(eq=False)
class Source:
    """An original column."""

    position: int
    named: dict[Any, None] = field(default_factory=dict)  # the values that some step singles out
    blanks: list[float | None] = field(default_factory=list)  # how the steps know a blank
    holds_text: bool = False
    holds_objects: bool = False
    least: float = -math.inf  # that a logarithm or a root takes

    def single_out(self, values: Sequence[Any]) -> None:
        for value in values:
            if isinstance(value, np.generic):
                value = value.item()
            if value is None or type(value).__name__ == "NAType" or value != value:
                self.blanks.append(None if value is None else math.nan)
            elif isinstance(value, str | int | float):
                self.named[value] = None
                self.holds_text |= isinstance(value, str)
                self.holds_objects |= isinstance(value, str | bool)
            else:
                raise FormatError(f"it takes the {type(value).__name__} {value} as a label")


class Column(NamedTuple):
    source: Source
    form: Form = Form.SAME

    def through(self, form: Form) -> Column:
        return Column(self.source, max(self.form, form))


Columns = list[Column]
_ABOVE_ZERO = float(np.finfo(np.float64).smallest_normal)
_LEAST: dict[object, float] = {
    **dict.fromkeys((np.log, np.log2, np.log10), _ABOVE_ZERO),
    np.log1p: math.nextafter(-1, 0),
    np.sqrt: 0,
    **dict.fromkeys((np.exp, np.expm1, np.cbrt, np.arcsinh, np.arctan, np.tanh), -math.inf),
    **dict.fromkeys((np.negative, np.floor, np.ceil, np.rint, np.sign), -math.inf),
}


def trace(steps: Sequence[NamedStep], columns: Columns) -> Columns:
    for name, step in steps:
        if acts(step):
            with at(f"step {excerpt(name)}"):
                columns = _rule_for(step)(step, columns)
    return columns


def _rule_for(step: Any) -> Callable[[Any, Columns], Columns]:
    kind = type(step)
    if kind.__module__.startswith("sklearn."):  # a class of the user's may do anything
        if kind.__name__ in _RULES:
            return _RULES[kind.__name__]
        if hasattr(step, "get_support"):
            return _selector
    raise FormatError(
        f"rulec cannot undo a {kind.__name__}; for rules on the columns that the steps make, "
        "import the last step alone, with feature_names=pipeline[:-1].get_feature_names_out()"
    )


def _selector(step: Any, columns: Columns) -> Columns:
    return [columns[each] for each in step.get_support(indices=True)]


def _monotone(step: Any, columns: Columns, least: float = -math.inf) -> Columns:
    for source, form in columns if least > -math.inf else ():
        if form is Form.MONOTONE:
            raise FormatError("it takes the logarithm or root of a number that was changed before")
        if form is not Form.CODED:
            source.least = max(source.least, least)
    return [each.through(Form.MONOTONE) for each in columns]


def _power(step: Any, columns: Columns) -> Columns:
    return _monotone(step, columns, _ABOVE_ZERO if step.method == "box-cox" else -math.inf)


def _function(step: Any, columns: Columns) -> Columns:
    if step.func is None:
        return columns
    if not isinstance(step.func, np.ufunc) or step.func not in _LEAST or step.kw_args:
        name = getattr(step.func, "__name__", "its function")
        raise FormatError(f"rulec cannot undo {name}, only numpy's log, log1p, sqrt and the like")
    return _monotone(step, columns, _LEAST[step.func])


def _bins(step: Any, columns: Columns) -> Columns:
    if step.encode != "ordinal":
        raise FormatError('rulec can undo a KBinsDiscretizer only with encode="ordinal"')
    return _monotone(step, columns)


def _indicator(step: Any, columns: Columns) -> Columns:
    _note_stand_in(step, columns)
    return [columns[each].through(Form.CODED) for each in step.features_]


def _note_stand_in(step: Any, columns: Columns) -> None:
    stand_in = step.missing_values
    for source, form in columns:
        if form <= Form.FILLED:
            source.single_out([stand_in])
        elif form is Form.MONOTONE and isinstance(stand_in, int | float) and stand_in == stand_in:
            raise FormatError(f"it looks for {stand_in} among numbers that were changed before")


def _imputer(step: Any, columns: Columns) -> Columns:
    _note_stand_in(step, columns)
    kept = []
    for column, filler in zip(columns, step.statistics_, strict=True):
        if column.form <= Form.FILLED and isinstance(filler, str) and step.strategy != "constant":
            column.source.holds_text = True
        column.source.holds_objects |= column.form is Form.SAME and isinstance(filler, str)
        if filler == filler or step.keep_empty_features:  # it drops a column that was all blank
            kept.append(column.through(Form.FILLED))
    return kept + (_indicator(step.indicator_, columns) if step.add_indicator else [])


def _coded(step: Any, columns: Columns, widths: Sequence[int]) -> Columns:
    for (source, form), categories in zip(columns, step.categories_, strict=True):
        if form is Form.MONOTONE:
            raise FormatError("it takes numbers that were changed before as labels")
        if form is not Form.CODED:
            source.holds_objects |= categories.dtype == object
            source.single_out(categories)
    pairs = zip(columns, widths, strict=True)
    return [column.through(Form.CODED) for column, width in pairs for _ in range(width)]


def _ordinal(step: Any, columns: Columns) -> Columns:
    return _coded(step, columns, [1] * len(columns))


def _one_hot(step: Any, columns: Columns) -> Columns:
    nothing = [None] * len(columns)
    rare = getattr(step, "infrequent_categories_", nothing)
    dropped = nothing if step.drop_idx_ is None else step.drop_idx_
    widths = [
        len(categories) - (0 if pooled is None else len(pooled) - 1) - (drop is not None)
        for categories, pooled, drop in zip(step.categories_, rare, dropped, strict=True)
    ]
    return _coded(step, columns, widths)


def _target_means(step: Any, columns: Columns) -> Columns:
    return _coded(step, columns, [len(step.encodings_) // len(columns)] * len(columns))


def _side_by_side(step: Any, parts: Sequence[tuple[str, Any, Columns]]) -> Columns:
    made: Columns = []
    for name, part, columns in parts:
        if part != "drop" and columns:
            found = trace([(name, part)], columns)
            made += _monotone(part, found) if name in (step.transformer_weights or ()) else found
    return made


def _by_column(step: Any, columns: Columns) -> Columns:
    places = {name: place for place, name in enumerate(getattr(step, "feature_names_in_", ()))}

    def picked(key: Any) -> Columns:
        if not isinstance(key, slice):
            key = [places.get(each, each) for each in np.atleast_1d(np.asarray(key, object))]
        elif isinstance(key.start, str) or isinstance(key.stop, str):  # with both of its ends
            key = slice(places.get(key.start), places.get(key.stop, len(columns)) + 1)
        return [columns[each] for each in np.arange(len(columns))[key]]

    return _side_by_side(
        step, [(name, part, picked(key)) for name, part, key in step.transformers_]
    )


_RULES: dict[str, Callable[[Any, Columns], Columns]] = {
    "Pipeline": lambda step, columns: trace(step.steps, columns),
    "FrozenEstimator": lambda step, columns: trace([("frozen", step.estimator)], columns),
    "ColumnTransformer": _by_column,
    "FeatureUnion": lambda step, columns: _side_by_side(
        step, [(name, part, columns) for name, part in step.transformer_list]
    ),
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "TargetEncoder": _target_means,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    **dict.fromkeys(("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"), _monotone),
    **dict.fromkeys(("QuantileTransformer", "Binarizer"), _monotone),
    "PowerTransformer": _power,
    "KBinsDiscretizer": _bins,
    "FunctionTransformer": _function,
}
