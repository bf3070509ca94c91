"""A LightGBM model, from the text that `save_model` writes.

LightGBM compares in float64 and goes left on `x <= cut`, or on a listed category. It reads
anything within about 1e-35 of zero as zero. Each split says what it takes for a blank: nothing (a
blank then counts as zero), blanks and zero alike, or blanks alone.

It widens single-precision data, so its float32 0.2 is 0.20000000298, where rulec's is 0.2. A cut
between those two must know which precision the data has, and the saved range of each input tells.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from rulec.data.sources.text import read_text
from rulec.formats.models.converting import Conversion, ModelKeywords
from rulec.formats.models.ensembles import Ensemble, Link, Sum, exp, identity, logistic
from rulec.formats.models.splits import (
    BOOSTED_OUTPUT,
    Split,
    Tree,
    below,
    category_input,
    category_values,
    damage_refused,
    set_bits,
)
from rulec.formats.models.wrappers import unwrapped
from rulec.formats.read.assembling import exact_float, excerpt, pick_tree, read_unpadded
from rulec.formats.read.conforming import one_of, opposite
from rulec.spec.conditions import Compare, Condition, Within
from rulec.spec.formulas import Call, Chain, Formula, Operation
from rulec.spec.model import Leaf, Spec, Stats
from rulec.spec.types import Interval, Kind, Type, Variable
from rulec.support.errors import FormatError

_ZERO = float(np.float32(1e-35))
_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of a decision type; the next two are one of these:
_NO_BLANKS, _ZERO_IS_BLANK = 0, 1

_LINKS: dict[str, Link | None] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), identity),
    **dict.fromkeys(("lambdarank", "rank_xendcg", "custom"), identity),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), exp),
    **dict.fromkeys(("binary", "cross_entropy", "multiclassova"), logistic),
    "multiclass": None,
}

Labels = Sequence[object]


def _text_of(model: Any) -> str:
    if isinstance(model, Path):
        return re.sub(r"\r\n?", "\n", read_text(model))
    if hasattr(model, "__sklearn_is_fitted__"):
        if not model.__sklearn_is_fitted__():
            raise FormatError(f"this {type(model).__name__} is not fitted yet")
        model = model.booster_
    if not hasattr(model, "model_to_string"):
        raise FormatError(f"{type(model).__name__} is not a LightGBM model")
    return str(model.model_to_string())


def read_lightgbm(source: object, **options: Unpack[ModelKeywords]) -> Spec:
    """`source` is a path, a Booster or an estimator."""
    steps, model = unwrapped(source)
    text = _text_of(model)
    conversion = Conversion(steps, options)
    notes = conversion.notes
    with damage_refused("LightGBM"):
        body, end, tail = text.partition("end of trees")
        if not end:
            raise FormatError("the line `end of trees` is missing, so the file is cut short")
        head, *saved = re.split(r"(?m)^Tree=", body)
        settings = _fields(head)
        own, ranges = settings["feature_names"], settings["feature_infos"]
        float32 = options.get("float32")
        singles = _trained_on_singles(ranges) if float32 is None else [float32] * len(ranges)
        if float32 is None and any(singles):
            notes.append("The `float32` inputs were trained on single-precision data.")
        kinds = [Kind.FLOAT32 if single else Kind.REAL for single in singles]
        is_unnamed = own == [f"Column_{at}" for at in range(len(own))]
        features = conversion.features(None if is_unnamed else own, kinds)
        labels = _labels(tail, ranges, conversion.given_labels(features))
        for feature, found in enumerate(ranges):
            if feature in labels or _is_categorical(found):
                known = labels.setdefault(feature, [])
                features[feature] = category_input(features[feature], known, Kind.CATEGORY)
        trees, width = _Trees(features, labels), int(settings["num_tree_per_iteration"][0])
        objective, *details = settings.get("objective", ["custom"])
        averages = "average_output" in settings

        if not saved or conversion.wants_one_tree(model, len(saved)):
            tree = trees.read(_fields(pick_tree(saved, options.get("tree"))), alone=True)
            number = options.get("tree", 0)
            notes.append(
                f"This is tree {number} of {len(saved):,}. LightGBM "
                f"{'averages' if averages else 'adds up'} the trees' values on the scale of its "
                f"objective, {objective}."
            )
            notes += [f"It counts towards class {number % width}."] * (width > 1)
            output = Variable(options.get("target", BOOSTED_OUTPUT), Type(Kind.REAL))
            return conversion.one_tree(features, tree, [output])

        link, classes = _link(objective, details), _classes(model, objective, width)
        saved = saved[: conversion.rounds(len(saved) // width) * width]
        sums = [Sum([trees.read(_fields(x)) for x in saved[at::width]]) for at in range(width)]
        ensemble = Ensemble(sums, link, conversion.classes(classes), averages)
        return conversion.whole(features, ensemble)


def _link(objective: str, details: Sequence[str]) -> Link | None:
    if objective not in _LINKS:
        raise FormatError(f"a spec has no formula for the link of {excerpt(objective)}")
    for key, _, value in (each.partition(":") for each in details):
        if key == "sigmoid":
            return partial(logistic, slope=read_unpadded(value))
        if key == "sqrt" and _LINKS[objective] is identity:
            return _signed_square
    return _LINKS[objective]


def _signed_square(margin: Formula) -> Formula:
    size = Call(Operation.MAX, (margin, Call(Operation.NEGATE, (margin,))))
    return Chain(size, ((Operation.MULTIPLY, margin),))


def _classes(model: Any, objective: str, width: int) -> list[object]:
    if hasattr(model, "classes_"):
        if _LINKS[objective] not in (logistic, None) or len(model.classes_) != max(width, 2):
            raise FormatError(
                f"the objective {objective} does not give the probabilities of its classes; "
                "import `model.booster_` for its values"
            )
        return list(model.classes_.tolist())
    if objective.startswith("multiclass"):
        return list(range(width))
    return [0, 1] if objective == "binary" and not hasattr(model, "booster_") else []


def _fields(text: str) -> dict[str, list[str]]:
    pairs = (line.rstrip().partition("=") for line in text.split("\n"))
    return {key: values.split(" ") for key, _, values in pairs}


def _is_categorical(feature_info: str) -> bool:
    return feature_info != "none" and not feature_info.startswith("[")


def _trained_on_singles(ranges: Sequence[str]) -> list[bool]:
    """Which inputs have a range such as [0.10000000149011612:1], which only widening gives."""
    ends = [re.findall(r"[^\[\]:]+", each) if each.startswith("[") else [] for each in ranges]
    fit, widened = [], []
    for doubles in (np.array(each, np.float64) for each in ends):
        with np.errstate(over="ignore", under="ignore"):
            singles = doubles.astype(np.float32)
        fit.append(bool((singles == doubles).all()))
        widened.append(fit[-1] and bool((singles.astype(str).astype(float) != doubles).any()))
    # An array has one precision, so an input with round ends goes with the others.
    return fit if all(fit) and any(widened) else widened


def _labels(tail: str, ranges: Sequence[str], given: dict[int, Labels]) -> dict[int, Labels]:
    """Those given, and those of pandas' categorical columns, saved in order but without names."""
    found = re.search(r"(?m)^pandas_categorical:(.*)", tail)
    lists: list[Labels] = (found and json.loads(found[1])) or []

    def may_hold(feature: int, labels: Labels) -> bool:
        # An ordered column is saved as a number, with the range of its codes.
        codes = re.findall(r"[^\[\]:]+", ranges[feature].replace("none", ""))
        return all(re.fullmatch(r"-1|[0-9]+", code) and int(code) < len(labels) for code in codes)

    def match(features: Iterable[int], lists: Iterable[Labels]) -> list[int | None]:
        left = iter(features)
        return [next((each for each in left if may_hold(each, labels)), None) for labels in lists]

    declared = re.search(r"(?m)^\[categorical_feature: ([0-9,]+)\]", tail)
    listed = set(map(int, declared[1].split(","))) if declared else set()
    coded = [at for at, each in enumerate(ranges) if at in listed or _is_categorical(each)]
    for features in range(len(ranges)), coded:
        earliest, latest = match(features, lists), match(features[::-1], lists[::-1])[::-1]
        if earliest == latest and None not in earliest:
            saved = {at: each for at, each in zip(earliest, lists, strict=True) if at is not None}
            return saved | given
    if len(given) >= len(lists):
        return given
    raise FormatError(
        "LightGBM does not say which inputs its lists of labels belong to; "
        "give those of each categorical input with --categories"
    )


class _Trees:
    def __init__(self, inputs: Sequence[Variable], labels: Mapping[int, Labels]) -> None:
        self.inputs, self.labels = inputs, labels
        self._cut = cache(self._routes)  # an ensemble uses each cut many times

    def read(self, arrays: Mapping[str, list[str]], alone: bool = False) -> Tree:
        if arrays.get("is_linear") == ["1"]:
            raise FormatError("rulec cannot read a linear tree, whose leaves are formulas")
        tree: Tree = {}
        for leaf, text in enumerate(arrays["leaf_value"]):
            rows = arrays.get("leaf_count", [""])[leaf] if alone else ""
            stats = Stats(n=exact_float(abs(int(rows)))) if rows else None
            tree[~leaf] = Leaf((exact_float(float(text)),), f"leaf{leaf}" if alone else None, stats)
        if int(arrays["num_leaves"][0]) < 2:
            return {0: tree[~0]}
        keys = "split_feature", "decision_type", "left_child", "right_child"
        columns = zip(*(map(int, arrays[key]) for key in keys), arrays["threshold"], strict=True)
        for node, (feature, decision, left, right, limit) in enumerate(columns):
            if decision & _CATEGORICAL:
                start, stop = (int(arrays["cat_boundaries"][int(limit) + at]) for at in (0, 1))
                codes = set_bits(map(int, arrays["cat_threshold"][start:stop]))
                variable = self.inputs[feature]
                listed = category_values(variable, self.labels[feature], codes)
                tree[node] = Split(feature, one_of(variable.name, listed), False, left, right)
            else:
                test, blank_goes_left, zeros = self._cut(feature, decision, float(limit))
                tree[node] = Split(feature, test, blank_goes_left, left, right, zeros)
        return tree

    def _routes(
        self, feature: int, decision: int, limit: float
    ) -> tuple[Condition, bool, Condition | None]:
        """What goes left, whether blanks do, and what else goes with them."""
        variable, labels = self.inputs[feature], self.labels.get(feature)
        blank_rule, zero_is_below = decision >> 2 & 3, limit >= 0
        blank_goes_left = (
            zero_is_below if blank_rule == _NO_BLANKS else bool(decision & _DEFAULT_LEFT)
        )
        zero_moves = blank_rule == _ZERO_IS_BLANK and zero_is_below != blank_goes_left
        if labels:  # ordered, and compared by code; a label that is not listed counts as blank
            away = [
                code
                for code in range(len(labels))
                if (code <= limit) != blank_goes_left and (code or not zero_moves)
            ]
            test = one_of(variable.name, category_values(variable, labels, away))
            test = opposite(test) if blank_goes_left else test
            return test, blank_goes_left, None
        if abs(limit) <= _ZERO:
            # A cut beside zero: zero goes with the blanks if it moves, and else stays.
            zero_goes_left = zero_is_below != zero_moves
            limit = _ZERO if zero_goes_left else -_ZERO
            test = below(variable, limit, inclusive=zero_goes_left, single=False)
            return test, blank_goes_left, None
        test = below(variable, limit, inclusive=True, single=False)
        zeros = _zeros(variable) if zero_moves else None
        return test, blank_goes_left, zeros


def _zeros(variable: Variable) -> Condition:
    if variable.type.kind is Kind.INTEGER:
        return Compare(variable.name, "=", exact_float(0))
    edge = exact_float(_ZERO if variable.type.kind is Kind.REAL else 1e-35)
    return Within(variable.name, Interval(-edge, edge, True, True))
