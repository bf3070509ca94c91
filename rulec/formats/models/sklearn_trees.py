"""scikit-learn's trees, and the forests and boosted models that are made of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import ROUND_DOWN, Decimal
from functools import lru_cache, partial
from typing import Any, Unpack

import numpy as np

from rulec.formats.models.converting import Conversion, ModelKeywords
from rulec.formats.models.ensembles import Ensemble, Link, Sum, identity, logistic
from rulec.formats.models.sklearn_histograms import read_histograms
from rulec.formats.models.splits import (
    BOOSTED_OUTPUT,
    Cuts,
    Split,
    Tree,
    class_type,
    model_value,
)
from rulec.formats.models.wrappers import unwrapped
from rulec.formats.read.assembling import exact_float, pick_tree
from rulec.spec.model import DEFAULT_OUTPUT, Leaf, Spec, Stats
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError, OptionError
from rulec.support.options import require_taken

# A field outside these would be a new kind of split, which must not be read as a number's.
_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left"),
    *("impurity", "n_node_samples", "weighted_n_node_samples"),
    *("split_kind", "left_cat_bitset"),  # from scikit-learn 1.10
}
_NUMERIC_SPLIT = 0
_BOOSTING, _HISTOGRAMS = "BaseGradientBoosting", "BaseHistGradientBoosting"
_AVERAGES = {"BaseForest", "BaseBagging"}
_ENSEMBLES = {*_AVERAGES, "BaseWeightBoosting", _BOOSTING, _HISTOGRAMS}
_SHARE_STEP = Decimal("1e-15")
_FEW_CLASSES = 10  # no type lists numbered classes, so up to here each leaf names them all


def from_sklearn(source: object, **options: Unpack[ModelKeywords]) -> Spec:
    steps, model = unwrapped(source)
    title = type(model).__name__
    families = {each.__name__ for each in type(model).__mro__}
    is_ensemble = bool(families & _ENSEMBLES) and hasattr(model, "score")
    if not (is_ensemble or "BaseDecisionTree" in families):
        raise FormatError(f"{title} is not a decision tree, nor an ensemble that rulec can read")
    if not hasattr(model, "n_features_in_"):
        raise FormatError(f"this {title} is not fitted yet")
    useless = (
        {"categories"} if families & {_BOOSTING, _HISTOGRAMS} else {"categories", "iterations"}
    )
    require_taken(title, options, [x for x in ModelKeywords.__annotations__ if x not in useless])
    conversion = Conversion(steps, options)
    if _HISTOGRAMS in families:
        return read_histograms(model, conversion)

    members = model.estimators_ if is_ensemble else [model]
    members = list(members.ravel()) if isinstance(members, np.ndarray) else members
    if not hasattr(members[0], "tree_"):
        raise FormatError(f"this {title} is made of {type(members[0]).__name__}, not of trees")
    for member in members:
        _refuse_unknown_splits(member)
    takes_blanks = model.__sklearn_tags__().input_tags.allow_nan and not conversion.is_sparse
    own = getattr(model, "feature_names_in_", None)
    features = conversion.features(own, [Kind.FLOAT32] * model.n_features_in_, takes_blanks)
    trees = _Trees(model, members, Cuts(features, inclusive=True, single=True))
    if "tree" not in options and _BOOSTING in families:
        return conversion.whole(features, _boosted(model, trees, conversion))
    if "tree" not in options and families & _AVERAGES:
        return conversion.whole(features, _averaged(model, trees, conversion))

    member, number = pick_tree(members, options.get("tree")), options.get("tree", 0)
    if hasattr(member, "classes_"):
        classes = _classes(model, member, conversion)
        types = [class_type(each) for each in classes]
        leaves = _class_leaves(member.tree_, classes)
    else:
        conversion.classes(())
        types = [Type(Kind.REAL)] * member.n_outputs_
        leaves = _number_leaves(member.tree_, member.criterion)
    target = options.get("target", BOOSTED_OUTPUT if _BOOSTING in families else DEFAULT_OUTPUT)
    outputs = [
        Variable(target if len(types) == 1 else f"{target}{place}", each)
        for place, each in enumerate(types, 1)
    ]
    notes = conversion.notes
    if is_ensemble:
        notes.append(f"This is tree {number} of {len(members):,}, not the whole {title}.")
    if _BOOSTING in families:
        notes.append(f"The model adds it, times {model.learning_rate}, to its starting score.")
        if (width := model.estimators_.shape[1]) > 1:
            notes.append(f"It counts towards the class {model.classes_[number % width]}.")
    return conversion.one_tree(features, trees.splits(number) | leaves, outputs)


class _Trees:
    def __init__(self, model: Any, members: Sequence[Any], cuts: Cuts) -> None:
        self.members, self._cuts = members, cuts
        self._subsets = getattr(model, "estimators_features_", None)  # of the inputs, in bagging

    def splits(self, number: int) -> Tree:
        arrays = self.members[number].tree_
        forks = np.flatnonzero(arrays.children_left >= 0)
        features = arrays.feature[forks]
        features = (features if self._subsets is None else self._subsets[number][features]).tolist()
        tests = self._cuts.tests(features, arrays.threshold[forks])
        routes = arrays.missing_go_to_left.astype(bool), arrays.children_left, arrays.children_right
        splits = map(Split, features, tests, *(each[forks].tolist() for each in routes))
        return dict(zip(forks.tolist(), splits, strict=True))

    def term(self, number: int, values: Any, is_share: bool = False) -> Tree:
        """A tree with these values at its nodes, less the splits that change none."""
        tree, numbers = self.splits(number), values.tolist()
        for node in reversed(range(len(numbers))):  # children come after their parent
            if not isinstance(split := tree.get(node), Split):
                tree[node] = _term_leaf(numbers[node], is_share)
            elif tree[split.left] is tree[split.right]:
                tree[node] = tree.pop(split.left)
        return tree


@lru_cache(maxsize=1024)
def _term_leaf(number: float, is_share: bool) -> Leaf:
    value = exact_float(number)
    # Shares are cut short, so that a third and two thirds never come to more than a tie.
    return Leaf((min(value, value.quantize(_SHARE_STEP, ROUND_DOWN)) if is_share else value,))


def _averaged(model: Any, trees: _Trees, conversion: Conversion) -> Ensemble:
    members = list(enumerate(trees.members))
    if not hasattr(model, "classes_"):
        sums = [
            Sum([trees.term(number, each.tree_.value[:, output, 0]) for number, each in members])
            for output in range(trees.members[0].n_outputs_)
        ]
        return Ensemble(sums, classes=conversion.classes(()), averages=True)
    if trees.members[0].n_outputs_ > 1 or len(model.classes_) < 2:
        raise FormatError("rulec reads a whole forest only with one target of two or more classes")

    def shares(member: Any, code: int) -> Any:  # in bagging, a tree may lack some classes
        return member.tree_.value[:, 0, member.classes_ == code].sum(axis=1)

    classes = conversion.classes(model.classes_.tolist())
    sums = [
        Sum([trees.term(number, shares(each, code), len(classes) == 2) for number, each in members])
        for code in (range(len(classes)) if len(classes) > 2 else [1])
    ]
    return Ensemble(sums, identity, classes, averages=True, second_wins=(">", Decimal("0.5")))


def _boosted(model: Any, trees: _Trees, conversion: Conversion) -> Ensemble:
    held, width = model.estimators_.shape
    classes = conversion.classes(getattr(model, "classes_", np.empty(0)).tolist())
    slope = 2 if model.loss == "exponential" else 1
    if model.init_ == "zero":
        bases = [0.0] * width
    elif model.init is not None:
        raise FormatError(
            f"its trees add to a {type(model.init).__name__}, which rulec cannot read"
        )
    elif classes:
        tiny = np.finfo(np.float64).eps
        logs = np.log(model.init_.class_prior_.clip(tiny, 1 - tiny)).tolist()
        mean = math.fsum(logs) / width
        bases = [each - mean for each in logs] if width > 1 else [(logs[1] - logs[0]) / slope]
    else:
        bases = model.init_.constant_.ravel().tolist()
    numbers = range(conversion.rounds(held) * width)
    rate = model.learning_rate
    terms = [trees.term(x, rate * trees.members[x].tree_.value[:, 0, 0]) for x in numbers]
    conversion.notes.append(f"The leaves are already multiplied by the learning rate, {rate}.")
    sums = [Sum(terms[at::width], exact_float(base)) for at, base in enumerate(bases)]
    link: Link = partial(logistic, slope=slope) if classes else identity
    return Ensemble(sums, link if width == 1 else None, classes, second_wins=(">=", Decimal(0)))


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


def _classes(model: Any, member: Any, conversion: Conversion) -> list[list[Value]]:
    """For each output, the classes in the order of the tree's columns."""
    if member.n_outputs_ > 1:
        if "class_names" in conversion.options:
            raise OptionError("class_names is for a tree with one output")
        return [[model_value(each) for each in found.tolist()] for found in model.classes_]
    classes = conversion.classes(model.classes_.tolist())
    may_lack_some = hasattr(model, "estimators_features_")
    return [[classes[int(code)] for code in member.classes_] if may_lack_some else classes]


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
    lists_all = isinstance(classes[0][0], Decimal) and len(classes[0]) <= _FEW_CLASSES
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
