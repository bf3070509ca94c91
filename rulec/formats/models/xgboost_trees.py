"""An XGBoost model, from the JSON or UBJSON that `save_model` writes.

XGBoost rounds inputs to float32 and goes left on `x < cut`. The categories that a split lists go
right.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from rulec.data.options import split_list
from rulec.formats.models.converting import Conversion, ModelKeywords
from rulec.formats.models.ensembles import Ensemble, Link, Sum, exp, identity, logistic
from rulec.formats.models.splits import (
    BOOSTED_OUTPUT,
    Cuts,
    Split,
    Tree,
    category_input,
    category_values,
    damage_refused,
)
from rulec.formats.models.ubjson import decode_ubjson
from rulec.formats.models.wrappers import unwrapped
from rulec.formats.read.assembling import excerpt, pick_tree
from rulec.formats.read.conforming import FALSE, one_of, opposite
from rulec.spec.conditions import Condition
from rulec.spec.model import Leaf, Spec
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError, OptionError
from rulec.support.files import read_bytes
from rulec.support.limits import MAX_INPUTS

_LINKS: dict[str, Link | None] = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:squaredlogerror"), identity),
    **dict.fromkeys(("reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror"), identity),
    **dict.fromkeys(("rank:ndcg", "rank:map", "rank:pairwise"), identity),
    **dict.fromkeys(("binary:logitraw", "binary:hinge"), identity),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), logistic),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), exp),
    **dict.fromkeys(("survival:cox", "survival:aft"), exp),
    **dict.fromkeys(("multi:softprob", "multi:softmax")),
}
_OF_CLASSES = ("binary:logistic", "binary:hinge", "multi:softprob", "multi:softmax")
_SINGLE = (
    "XGBoost adds in single precision, so its sums differ from these in the seventh digit or so."
)


def _document_of(model: Any) -> Any:
    if hasattr(model, "get_booster"):
        if not model.__sklearn_is_fitted__():
            raise FormatError(f"this {type(model).__name__} is not fitted yet")
        model = model.get_booster()
    if not hasattr(model, "save_raw"):
        raise FormatError(f"{type(model).__name__} is not an XGBoost model")
    try:
        saved = bytes(model.save_raw("ubj"))
    except ValueError as error:
        raise FormatError("this Booster is not trained yet") from error
    return decode_ubjson(saved)


def _document_in(path: Path) -> Any:
    content = read_bytes(path)
    with damage_refused("XGBoost"):
        is_binary = content[:1] == b"{" and content[1:2] in (b"L", b"i", b"U")
        document = decode_ubjson(content) if is_binary else json.loads(content)
    if isinstance(document, list):
        raise FormatError("this is a dump, which omits details; use the file of `save_model`")
    return document


def read_xgboost(
    source: object,
    *,
    missing: float | str | Sequence[str] | None = None,
    **options: Unpack[ModelKeywords],
) -> Spec:
    """`source` is a path, a Booster or an estimator. `missing` is what it reads as a blank."""
    steps, model = unwrapped(source)
    document = _document_in(model) if isinstance(model, Path) else _document_of(model)
    conversion = Conversion(steps, options, omitted_is_blank=True)
    notes = conversion.notes
    with damage_refused("XGBoost"):
        learner = document["learner"]
        booster, settings = learner["gradient_booster"], learner["learner_model_param"]
        if booster["name"] == "gblinear":
            raise FormatError("this XGBoost model is linear, and has no trees")
        forest = booster.get("gbtree", booster)["model"]
        wrapper = json.loads(learner.get("attributes", {}).get("scikit_learn", "{}"))
        if hasattr(model, "get_booster"):
            role = "classifier" if hasattr(model, "predict_proba") else "regressor"
            wrapper = {"_estimator_type": role, "missing": model.missing}
        if missing is None and "missing" not in wrapper:
            notes.append("If a number stood for blanks in training, name it with --missing.")
        stand_ins = _stand_ins(wrapper.get("missing") if missing is None else missing)
        kinds = [Kind.FLOAT32] * min(int(settings["num_feature"]), MAX_INPUTS + 1)
        features = conversion.features(learner.get("feature_names") or None, kinds)
        labels = _declare_labels(learner, forest, features, conversion)
        trees = _Trees(features, labels, stand_ins)
        saved, groups = forest["trees"], forest["tree_info"]
        weights = booster.get("weight_drop") or forest.get("weight_drop")
        objective = learner["objective"]["name"]
        width = max(int(settings.get("num_class", 0)), int(settings.get("num_target", 1)))
        parallel = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
        starts = forest.get("iteration_indptr") or range(0, len(saved) + 1, width * parallel)
        best = learner.get("attributes", {}).get("best_iteration")
        best = None if best is None else int(best) + 1

        if not saved or conversion.wants_one_tree(model, len(saved)):
            tree = trees.read(pick_tree(saved, options.get("tree")), alone=True)
            number = options.get("tree", 0)
            notes.append(f"This is tree {number} of {len(saved):,}.")
            if objective in _LINKS:
                base = _bases(settings, _LINKS[objective], width)[groups[number]]
                notes[-1] += f" XGBoost adds the trees' values to {base} for the margin of"
                notes[-1] += (
                    f" {objective}{', which is a logit' * (_LINKS[objective] is logistic)}."
                )
            notes += [f"It counts towards class or target {groups[number]}."] * (width > 1)
            notes += [f"DART multiplies it by {weights[number]}."] if weights else []
            if best is not None and number >= starts[best]:
                notes.append("It comes after the best iteration, where the estimator stops.")
            output = Variable(options.get("target", BOOSTED_OUTPUT), Type(Kind.FLOAT32))
            return conversion.one_tree(features, tree, [output])

        if objective not in _LINKS:
            raise FormatError(f"rulec does not know the link of the objective {excerpt(objective)}")
        if best and best < len(starts) - 1 and not wrapper and "iterations" not in options:
            notes.append(
                f"A Booster uses all rounds; to stop at its best, give --iterations {best}."
            )
        count = starts[conversion.rounds(len(starts) - 1, best if wrapper else None)]
        sums = [Sum([], base) for base in _bases(settings, _LINKS[objective], width)]
        for number in range(count):
            sums[groups[number]].trees.append(
                trees.read(saved[number], weights and weights[number])
            )
        notes.append(_SINGLE)
        classes = conversion.classes(_classes(objective, width, wrapper.get("_estimator_type")))
        has_shares = objective != "binary:hinge"
        ensemble = Ensemble(sums, _LINKS[objective], classes, gives_shares=has_shares)
        return conversion.whole(features, ensemble)


def _stand_ins(missing: float | str | Sequence[str] | None) -> list[float]:
    words = split_list(missing) if isinstance(missing, str) else missing
    try:
        numbers = np.array([] if words is None else words, np.float32).ravel()
    except (ValueError, TypeError):
        raise OptionError(
            f"missing is the number that XGBoost reads as blank, not {missing!r}"
        ) from None
    return [float(each) for each in numbers if math.isfinite(each)]


def _bases(settings: Mapping[str, str], link: Link | None, width: int) -> list[Decimal]:
    """Where each margin starts. The base score is saved on the scale of the predictions."""
    with np.errstate(all="ignore"):
        scores = np.array(settings["base_score"].strip("[]").split(","), np.float32)
        if link is logistic:
            scores = -np.log(1 / scores - 1)
        elif link is exp:
            scores = np.log(scores)
    if width > MAX_INPUTS:
        raise FormatError(f"the model claims {width:,} outputs")
    return _decimals(np.broadcast_to(scores, width))


def _decimals(singles: Any) -> list[Decimal]:
    if not np.isfinite(singles).all():
        raise FormatError("the model holds a value that is not a finite number")
    return [Decimal(each.removesuffix(".0")) for each in (singles + 0).astype(str).tolist()]


def _classes(objective: str, width: int, role: str | None) -> list[int]:
    if role == "classifier" and objective not in (*_OF_CLASSES, "reg:logistic"):
        raise FormatError(
            f"{objective} gives no classes; import `model.get_booster()` for its values"
        )
    if objective.startswith("multi:"):
        return list(range(width))
    if width > 1 and (role == "classifier" or objective == "binary:hinge"):
        raise FormatError("the model has several targets of classes, and rulec reads one")
    by_default = role is None and width == 1 and objective in _OF_CLASSES
    return [0, 1] if role == "classifier" or by_default or objective == "binary:hinge" else []


def _declare_labels(
    learner: Any, forest: Any, features: list[Variable], conversion: Conversion
) -> dict[int, Sequence[object]]:
    """Retype the categorical features, and return their labels."""
    coded = {at for at, kind in enumerate(learner.get("feature_types", ())) if kind == "c"}
    for arrays in forest["trees"]:
        coded.update(arrays["split_indices"][node] for node in arrays.get("categories_nodes", ()))
    labels = conversion.given_labels(features)
    for feature in sorted(labels.keys() - coded):
        name = excerpt(features[feature].name)
        raise OptionError(f"{name} is a number to this model, not a code")
    for feature in sorted(coded):
        if not labels.setdefault(feature, _saved_labels(forest, feature)):
            conversion.notes.append(
                f"The labels of {excerpt(features[feature].name)} were not saved whole, so it "
                "takes their codes; give them with --categories."
            )
        features[feature] = category_input(features[feature], labels[feature], Kind.LABELS)
    return labels


def _saved_labels(model: Any, feature: int) -> Sequence[object]:
    encodings = model.get("cats", {}).get("enc")
    if not encodings:
        return []
    values: list[int] = encodings[feature]["values"]
    if "offsets" not in encodings[feature]:
        return values
    # XGBoost measures pandas' labels in characters but stores bytes, which garbles the rest.
    if not all(0 <= byte < 128 for byte in values):
        return []
    return [bytes(values[a:b]).decode() for a, b in pairwise(encodings[feature]["offsets"])]


class _Trees:
    def __init__(
        self,
        features: Sequence[Variable],
        labels: Mapping[int, Sequence[object]],
        stand_ins: Sequence[float],
    ) -> None:
        self._features, self._labels, self._stand_ins = features, labels, stand_ins
        self._cuts = Cuts(features, inclusive=False, single=True)

    def read(self, arrays: Any, weight: float | None = None, alone: bool = False) -> Tree:
        if int(arrays["tree_param"].get("size_leaf_vector", 1)) > 1:
            raise FormatError("rulec cannot read XGBoost's trees with several outputs in a leaf")
        lefts, rights = arrays["left_children"], arrays["right_children"]
        with np.errstate(over="ignore"):
            numbers = np.array(arrays["split_conditions"], np.float32)
        is_leaf = np.array(lefts) < 0
        leaves, forks = np.flatnonzero(is_leaf).tolist(), np.flatnonzero(~is_leaf).tolist()
        values = _decimals(numbers[leaves] * np.float32(1 if weight is None else weight))
        tree: Tree = {
            node: Leaf((value,), f"node{node}" if alone else None)
            for node, value in zip(leaves, values, strict=True)
        }
        keys = ("categories_nodes", "categories_segments", "categories_sizes")
        listed = {
            node: arrays["categories"][start : start + size]
            for node, start, size in zip(*(arrays.get(key, ()) for key in keys), strict=True)
        }
        numbers[list(listed)] = np.inf  # such a split has no cut
        features = [arrays["split_indices"][node] for node in forks]
        tests = self._cuts.tests(features, numbers[forks])
        for node, feature, test in zip(forks, features, tests, strict=True):
            if node in listed:
                test = opposite(self._among(feature, listed[node]))
            elif feature in self._labels:
                raise FormatError(f"node {node} splits a categorical input, but lists no category")
            blank_goes_left, also_blank = bool(arrays["default_left"][node]), None
            if moved := [
                each
                for each in self._stand_ins
                if (each not in listed[node] if node in listed else each < numbers[node])
                != blank_goes_left
            ]:
                also_blank = None if (found := self._among(feature, moved)) == FALSE else found
            tree[node] = Split(
                feature, test, blank_goes_left, lefts[node], rights[node], also_blank
            )
        return tree

    def _among(self, feature: int, numbers: Sequence[float]) -> Condition:
        """The values that XGBoost sees as these numbers."""
        variable = self._features[feature]
        if variable.type.kind is Kind.FLOAT32:
            return one_of(variable.name, tuple(_decimals(np.array(numbers, np.float32))))
        codes = [int(each) for each in numbers if each == int(each)]
        return one_of(
            variable.name, category_values(variable, self._labels.get(feature, ()), codes)
        )
