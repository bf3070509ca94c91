"""One tree of an XGBoost model, from the JSON or UBJSON that `save_model` writes.

XGBoost rounds inputs to float32 and goes left on `x < cut`. The categories that a split lists go
right.
"""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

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
from rulec.formats.models.ubjson import decode_ubjson
from rulec.formats.read.assembling import assemble, excerpt, pick_tree
from rulec.formats.read.conforming import one_of, opposite
from rulec.geometry.thresholds import shortest_decimal
from rulec.spec.model import Decision, Leaf
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError, OptionError
from rulec.support.files import read_bytes


def _document_of(model: Any) -> Any:
    if hasattr(model, "get_booster"):
        if not model.__sklearn_is_fitted__():
            raise FormatError(f"this {type(model).__name__} is not fitted yet")
        _refuse_stand_in(model.missing)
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


def _refuse_stand_in(missing: float | None) -> None:
    if missing is not None and not math.isnan(missing):
        raise FormatError(
            f"this model reads {missing} as a blank; import `model.get_booster()`, "
            "and put real blanks in the data"
        )


def read_xgboost(
    source: object,
    *,
    tree: int | None = None,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[object]] | None = None,
    target: str = BOOSTED_OUTPUT,
    integers: Collection[str] = (),
    blanks: bool = True,
) -> Decision:
    """`source` is a path, a Booster or an estimator."""
    document = _document_in(source) if isinstance(source, Path) else _document_of(source)
    with damage_refused("XGBoost"):
        learner = document["learner"]
        booster, settings = learner["gradient_booster"], learner["learner_model_param"]
        if booster["name"] == "gblinear":
            raise FormatError("this XGBoost model is linear, and has no trees")
        model = booster.get("gbtree", booster)["model"]
        arrays = pick_tree(model["trees"], tree)
        if int(arrays["tree_param"].get("size_leaf_vector", 1)) > 1:
            raise FormatError("rulec cannot read XGBoost's trees with several outputs in a leaf")
        number = tree or 0
        notes = [
            f"This is tree {number} of {len(model['trees']):,}. XGBoost adds the trees' values to "
            f"the base score, {settings['base_score']}, on the scale of its objective, "
            f"{learner['objective']['name']}."
        ]
        if len(set(model["tree_info"])) > 1:
            notes.append(f"It counts towards class or target {model['tree_info'][number]}.")
        if weights := booster.get("weight_drop"):
            notes.append(f"DART multiplies it by {weights[number]}.")

        own_names = learner.get("feature_names") or None
        names = input_names(own_names, feature_names, int(settings["num_feature"]))
        inputs = number_inputs(names, [Kind.FLOAT32] * len(names), integers, blanks)
        coded = {at for at, kind in enumerate(learner.get("feature_types", ())) if kind == "c"}
        coded.update(arrays["split_indices"][node] for node in arrays.get("categories_nodes", ()))
        labels = given_categories(categories, names)
        if numbers := sorted(labels.keys() - coded):
            raise OptionError(f"{excerpt(names[numbers[0]])} is a number to this model, not a code")
        for feature in sorted(coded):
            labels.setdefault(feature, _saved_labels(model, feature))
            if not labels[feature]:
                notes.append(
                    f"The labels of {excerpt(names[feature])} were not saved whole, so it takes "
                    "their codes; give them with --categories."
                )
            inputs[feature] = category_input(inputs[feature], labels[feature], Kind.LABELS)
        nodes = grow(inputs, _Nodes(arrays, inputs, labels).at)
        return assemble(nodes, inputs, [Variable(target, Type(Kind.FLOAT32))], notes=notes)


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


class _Nodes:
    def __init__(
        self, arrays: Any, inputs: Sequence[Variable], labels: Mapping[int, Sequence[object]]
    ) -> None:
        self.arrays, self.inputs, self.labels = arrays, inputs, labels
        keys = ("categories_nodes", "categories_segments", "categories_sizes")
        self.codes = {
            node: arrays["categories"][start : start + size]
            for node, start, size in zip(*(arrays.get(key, ()) for key in keys), strict=True)
        }

    def at(self, node: int) -> Split | Leaf:
        arrays = self.arrays
        left, right = arrays["left_children"][node], arrays["right_children"][node]
        with np.errstate(over="ignore"):
            number = np.float32(float(arrays["split_conditions"][node]))
        if left < 0:
            if not np.isfinite(number):
                raise FormatError(f"leaf {node} holds {number}")
            return Leaf((shortest_decimal(number),), f"node{node}")
        feature = arrays["split_indices"][node]
        variable = self.inputs[feature]
        if node in self.codes:
            listed = category_values(variable, self.labels[feature], self.codes[node])
            test = opposite(one_of(variable.name, listed))
        else:
            test = below(variable, float(number), inclusive=False, single=True)
        return Split(feature, test, bool(arrays["default_left"][node]), left, right)
