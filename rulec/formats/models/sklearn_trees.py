"""Fitted scikit-learn trees, alone or out of an ensemble."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from rulec.formats.models.splits import (
    BOOSTED_OUTPUT,
    Split,
    below,
    grow,
    input_names,
    number_inputs,
    singles_below,
)
from rulec.formats.read.assembling import assemble, exact_float, pick_tree
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Leaf, Stats
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError, OptionError

# A field outside these would be a new kind of split, which must not be read as a number's.
_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left"),
    *("impurity", "n_node_samples", "weighted_n_node_samples"),
    *("split_kind", "left_cat_bitset"),  # from scikit-learn 1.10
}
_NUMERIC_SPLIT = 0
_ENSEMBLES = {"BaseForest", "BaseBagging", "BaseWeightBoosting", "BaseGradientBoosting"}
_FEW_CLASSES = 10  # up to here a leaf lists every class, and beyond only those that it holds


def from_sklearn(
    model: Any,
    *,
    tree: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    target: str | None = None,
    integers: Collection[str] = (),
    blanks: bool = True,
) -> Decision:
    title = type(model).__name__
    families = {each.__name__ for each in type(model).__mro__}
    is_ensemble = bool(families & _ENSEMBLES) and hasattr(model, "score")
    if not (is_ensemble or "BaseDecisionTree" in families):
        raise FormatError(f"{title} is not a decision tree, nor an ensemble that rulec can read")
    if not hasattr(model, "estimators_" if is_ensemble else "tree_"):
        raise FormatError(f"this {title} is not fitted yet")
    members = model.estimators_ if is_ensemble else [model]
    members = list(members.ravel()) if isinstance(members, np.ndarray) else members
    member = pick_tree(members, tree)
    if not hasattr(member, "tree_"):
        raise FormatError(f"this {title} is made of {type(member).__name__}, not of trees")
    arrays = member.tree_
    _refuse_unknown_splits(member)

    names = input_names(
        getattr(model, "feature_names_in_", None), feature_names, model.n_features_in_
    )
    blanks = blanks and model.__sklearn_tags__().input_tags.allow_nan
    inputs = number_inputs(names, [Kind.FLOAT32] * len(names), integers, blanks)
    features = arrays.feature
    if "BaseBagging" in families:
        features = model.estimators_features_[tree or 0][np.maximum(features, 0)]

    if hasattr(member, "classes_"):
        classes = _classes(model, member, class_names, bool(families & {"BaseBagging"}))
        types = [_class_type(each) for each in classes]
        leaves = _class_leaves(arrays, classes)
    elif class_names is not None:
        raise OptionError("class_names is for a classification tree")
    else:
        types = [Type(Kind.REAL)] * arrays.n_outputs
        leaves = _number_leaves(arrays, member.criterion)
    is_boosted = "BaseGradientBoosting" in families
    if target is None:
        target = BOOSTED_OUTPUT if is_boosted else DEFAULT_OUTPUT
    outputs = [
        Variable(target if len(types) == 1 else f"{target}{number}", each)
        for number, each in enumerate(types, 1)
    ]

    forks = np.flatnonzero(arrays.children_left >= 0)
    features, limits = features[forks].tolist(), arrays.threshold[forks]
    tests = singles_below([names[each] for each in features], limits, inclusive=True)
    for position, feature in enumerate(features if integers else ()):
        if inputs[feature].type.kind is Kind.INTEGER:
            tests[position] = below(inputs[feature], limits[position], True, single=True)
    routes = (arrays.missing_go_to_left, arrays.children_left, arrays.children_right)
    splits = map(Split, features, tests, *(each[forks].tolist() for each in routes))
    nodes: dict[int, Split | Leaf] = {**leaves, **dict(zip(forks.tolist(), splits, strict=True))}

    notes = []
    if is_ensemble:
        notes.append(f"This is tree {tree or 0} of {len(members):,}, not the whole {title}.")
    if is_boosted:
        notes.append(f"The model adds it, times {model.learning_rate}, to its starting score.")
        if (width := model.estimators_.shape[1]) > 1:
            notes.append(f"It counts towards the class {model.classes_[(tree or 0) % width]}.")
    return assemble(grow(inputs, nodes.__getitem__), inputs, outputs, notes=notes)


def _refuse_unknown_splits(estimator: Any) -> None:
    nodes = estimator.tree_.__getstate__()["nodes"]
    unknown = [name for name in nodes.dtype.names if name not in _NODE_FIELDS]
    kinds = getattr(estimator.tree_, "split_kind", _NUMERIC_SPLIT)  # a leaf's is below that
    categorical = np.any(getattr(estimator, "is_categorical_", False))
    if unknown or categorical or np.any(kinds > _NUMERIC_SPLIT):
        raise FormatError(
            "this model has kinds of split that rulec does not know "
            f"({', '.join(unknown) or 'categorical'}), so the import might be wrong"
        )


def _classes(
    model: Any, member: Any, class_names: Sequence[str] | None, may_lack_some: bool
) -> list[list[Value]]:
    """For each output, the classes in the order of the tree's columns."""
    if member.n_outputs_ > 1:
        if class_names is not None:
            raise OptionError("class_names is for a tree with one output")
        return [[_class_value(each) for each in found.tolist()] for found in model.classes_]
    classes = [_class_value(each) for each in model.classes_.tolist()]
    if class_names is not None:
        if len(set(map(str, class_names))) != len(classes) or len(class_names) != len(classes):
            raise OptionError(f"class_names must be {len(classes)} different names")
        classes = [str(name) for name in class_names]
    return [[classes[int(code)] for code in member.classes_] if may_lack_some else classes]


def _class_value(label: object) -> Value:
    if isinstance(label, float):
        return exact_float(label)
    if isinstance(label, int):
        return label if isinstance(label, bool) else Decimal(label)
    return str(label)


def _class_type(classes: Sequence[Value]) -> Type:
    if isinstance(classes[0], str):
        return Type(Kind.LABELS, labels=tuple(map(str, classes)))
    # scikit-learn takes floats as classes only if they are whole.
    return Type(Kind.BOOLEAN if isinstance(classes[0], bool) else Kind.INTEGER)


@lru_cache(maxsize=1024)
def _amount(weight: float) -> Decimal:
    """A count that was stored as a share of a total, without the noise of multiplying back."""
    weight = max(weight, 0)
    whole = round(weight)
    return Decimal(whole) if abs(weight - whole) <= 1e-12 * weight else exact_float(weight)


def _class_leaves(arrays: Any, classes: list[list[Value]]) -> dict[int, Leaf]:
    nodes = np.flatnonzero(arrays.children_left < 0)
    shares = arrays.value[nodes]
    counts = shares[:, 0] * arrays.weighted_n_node_samples[nodes, None]
    lists_all = len(classes[0]) <= _FEW_CLASSES
    leaves = {}
    for node, winners, weights in zip(
        nodes.tolist(), shares.argmax(axis=2).tolist(), counts.tolist(), strict=True
    ):
        pairs = zip(classes[0], weights, strict=False)
        tally = tuple([(label, _amount(rows)) for label, rows in pairs if rows or lists_all])
        values = tuple([labels[at] for labels, at in zip(classes, winners, strict=True)])
        leaves[node] = Leaf(
            values, f"node{node}", Stats(counts=tally) if len(values) == 1 else None
        )
    return leaves


def _number_leaves(arrays: Any, criterion: str) -> dict[int, Leaf]:
    nodes = np.flatnonzero(arrays.children_left < 0)
    means = [map(exact_float, column) for column in arrays.value[nodes, :, 0].T.tolist()]
    sizes = map(_amount, arrays.weighted_n_node_samples[nodes].tolist())
    stats = map(Stats, sizes)
    if criterion in ("squared_error", "friedman_mse") and arrays.n_outputs == 1:
        spreads = np.sqrt(np.nan_to_num(arrays.impurity[nodes]).clip(0)).tolist()
        stats = map(Stats, sizes, map(Decimal, map("{:.6g}".format, spreads)))
    numbers = nodes.tolist()
    leaves = map(Leaf, zip(*means, strict=True), map("node{}".format, numbers), stats)
    return dict(zip(numbers, leaves, strict=True))
