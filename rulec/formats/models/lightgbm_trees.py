"""One tree of a LightGBM model, from the text that `save_model` writes.

LightGBM compares in float64 and goes left on `x <= cut`, or on a listed category. It reads
anything within about 1e-35 of zero as zero. Each split says what it takes for a blank: nothing (a
blank then counts as zero), blanks and zero alike, or blanks alone.

It widens single-precision data, so its float32 0.2 is 0.20000000298, where rulec's is 0.2. A cut
between those two must know which precision the data has, and the saved range of each input tells.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rulec.data.sources.text import read_text
from rulec.formats.models.splits import (
    BOOSTED_OUTPUT,
    Split,
    below,
    category_input,
    category_values,
    damage_refused,
    given_categories,
    grow,
    input_names,
    number_inputs,
)
from rulec.formats.read.assembling import assemble, exact_float, pick_tree
from rulec.formats.read.conforming import one_of, opposite
from rulec.spec.conditions import Compare, Condition, Within
from rulec.spec.model import Decision, Leaf, Stats
from rulec.spec.types import Interval, Kind, Type, Variable
from rulec.support.errors import FormatError

_ZERO = float(np.float32(1e-35))
_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of a decision type; the next two are one of these:
_NO_BLANKS, _ZERO_IS_BLANK = 0, 1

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


def read_lightgbm(
    source: object,
    *,
    tree: int | None = None,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Labels] | None = None,
    target: str = BOOSTED_OUTPUT,
    integers: Collection[str] = (),
    float32: bool | None = None,
    blanks: bool = True,
) -> Decision:
    """`source` is a path, a Booster or an estimator."""
    text = _text_of(source)
    with damage_refused("LightGBM"):
        body, end, tail = text.partition("end of trees")
        if not end:
            raise FormatError("the line `end of trees` is missing, so the file is cut short")
        head, *trees = re.split(r"(?m)^Tree=", body)
        settings, arrays = _fields(head), _fields(pick_tree(trees, tree))
        if arrays.get("is_linear") == ["1"]:
            raise FormatError("the leaves of a linear tree are formulas, which a spec cannot hold")
        number, classes = tree or 0, int(settings["num_tree_per_iteration"][0])
        notes = [
            f"This is tree {number} of {len(trees):,}. LightGBM "
            f"{'averages' if 'average_output' in settings else 'adds up'} the trees' values on the "
            f"scale of its objective, {settings.get('objective', ['custom'])[0]}."
        ]
        if classes > 1:
            notes.append(f"It counts towards class {number % classes}.")

        own, ranges = settings["feature_names"], settings["feature_infos"]
        is_unnamed = own == [f"Column_{at}" for at in range(len(own))]
        names = input_names(None if is_unnamed else own, feature_names, len(ranges))
        singles = _trained_on_singles(ranges) if float32 is None else [float32] * len(ranges)
        if float32 is None and any(singles):
            notes.append("The `float32` inputs were trained on single-precision data.")
        kinds = [Kind.FLOAT32 if single else Kind.REAL for single in singles]
        inputs = number_inputs(names, kinds, integers, blanks)
        labels = _labels(tail, ranges, given_categories(categories, names))
        for feature, found in enumerate(ranges):
            if feature in labels or _is_categorical(found):
                known = labels.setdefault(feature, [])
                inputs[feature] = category_input(inputs[feature], known, Kind.CATEGORY)
        root = 0 if int(arrays["num_leaves"][0]) > 1 else ~0
        nodes = grow(inputs, _Nodes(arrays, inputs, labels).at, root)
        return assemble(nodes, inputs, [Variable(target, Type(Kind.REAL))], notes=notes)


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


class _Nodes:
    def __init__(
        self, arrays: dict[str, list[str]], inputs: Sequence[Variable], labels: Mapping[int, Labels]
    ) -> None:
        self.arrays, self.inputs, self.labels = arrays, inputs, labels

    def _whole(self, key: str, position: int) -> int:
        return int(self.arrays[key][position])

    def at(self, node: int) -> Split | Leaf:
        if node < 0:
            value = exact_float(float(self.arrays["leaf_value"][~node]))
            rows = self.arrays.get("leaf_count", [""])[~node]
            stats = Stats(n=exact_float(abs(int(rows)))) if rows else None
            return Leaf((value,), f"leaf{~node}", stats)
        feature, decision = self._whole("split_feature", node), self._whole("decision_type", node)
        children = self._whole("left_child", node), self._whole("right_child", node)
        variable, limit = self.inputs[feature], float(self.arrays["threshold"][node])
        labels = self.labels.get(feature)
        if decision & _CATEGORICAL:
            listed = category_values(variable, self.labels[feature], self._codes(int(limit)))
            return Split(feature, one_of(variable.name, listed), False, *children)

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
            return Split(feature, test, blank_goes_left, *children)
        if abs(limit) <= _ZERO:
            # A cut beside zero: zero goes with the blanks if it moves, and else stays.
            zero_goes_left = zero_is_below != zero_moves
            limit = _ZERO if zero_goes_left else -_ZERO
            test = below(variable, limit, inclusive=zero_goes_left, single=False)
            return Split(feature, test, blank_goes_left, *children)
        test = below(variable, limit, inclusive=True, single=False)
        zeros = _zeros(variable) if zero_moves else None
        return Split(feature, test, blank_goes_left, *children, zeros)

    def _codes(self, position: int) -> list[int]:
        start, stop = (self._whole("cat_boundaries", at) for at in (position, position + 1))
        words = map(int, self.arrays["cat_threshold"][start:stop])
        return [
            32 * at + bit for at, word in enumerate(words) for bit in range(32) if word >> bit & 1
        ]


def _zeros(variable: Variable) -> Condition:
    if variable.type.kind is Kind.INTEGER:
        return Compare(variable.name, "=", exact_float(0))
    edge = exact_float(_ZERO if variable.type.kind is Kind.REAL else 1e-35)
    return Within(variable.name, Interval(-edge, edge, True, True))
