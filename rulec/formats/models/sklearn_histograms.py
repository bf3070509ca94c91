"""scikit-learn's histogram gradient boosting, which compares in float64 and splits on labels.

Its trees have no public form. So pyproject.toml caps the version, and tests hold the private
attributes that are read here to what `predict` does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulec.formats.models.converting import Conversion
from rulec.formats.models.ensembles import Ensemble, Link, Sum, exp, identity, logistic
from rulec.formats.models.splits import (
    BOOSTED_OUTPUT,
    Cuts,
    Split,
    Tree,
    category_input,
    category_values,
    damage_refused,
    set_bits,
)
from rulec.formats.read.assembling import exact_float, pick_tree
from rulec.formats.read.conforming import one_of, opposite
from rulec.spec.model import Leaf, Spec, Stats
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("squared_error", "absolute_error", "quantile"), identity),
    **dict.fromkeys(("poisson", "gamma"), exp),
    "log_loss": logistic,
}


def read_histograms(model: Any, conversion: Conversion) -> Spec:
    options = conversion.options
    if not isinstance(model.loss, str) or model.loss not in _LINKS:
        raise FormatError(f"rulec does not know the link of the loss {model.loss}")
    with damage_refused("scikit-learn"):
        rounds = model._predictors
        members = [each for round in rounds for each in round]
        is_coded = model.is_categorical_
        is_coded = np.zeros(model.n_features_in_, bool) if is_coded is None else is_coded
        order = np.argsort(~is_coded, kind="stable")  # the trees number the coded inputs first
        singles = _trained_on_singles(members, order)
        kinds = [Kind.FLOAT32 if options.get("float32", x) else Kind.REAL for x in singles]
        features = conversion.features(getattr(model, "feature_names_in_", None), kinds)
        labels = {}
        if is_coded.any():
            lists = model._preprocessor.named_transformers_["encoder"].categories_
            for feature, found in zip(np.flatnonzero(is_coded).tolist(), lists, strict=True):
                labels[feature] = [each for each in found.tolist() if each == each]
                if None in labels[feature]:
                    raise FormatError("the model tells None from NaN, but both are blanks to rulec")
                features[feature] = category_input(
                    features[feature], labels[feature], Kind.CATEGORY
                )
        cuts = Cuts(features, inclusive=True, single=False)
        if "tree" in options:
            tree = _tree(pick_tree(members, options["tree"]), order, cuts, labels, alone=True)
            conversion.notes.append(f"This is tree {options['tree']} of {len(members):,}.")
            output = Variable(options.get("target", BOOSTED_OUTPUT), Type(Kind.REAL))
            return conversion.one_tree(features, tree, [output])
        rounds = rounds[: conversion.rounds(len(rounds))]
        sums = [
            Sum([_tree(each[at], order, cuts, labels) for each in rounds], exact_float(base))
            for at, base in enumerate(model._baseline_prediction.ravel().tolist())
        ]
    classes = conversion.classes(getattr(model, "classes_", np.empty(0)).tolist())
    link = None if len(sums) > 1 else _LINKS[model.loss]
    return conversion.whole(features, Ensemble(sums, link, classes))


def _trained_on_singles(members: Sequence[Any], order: Any) -> list[bool]:
    """Which inputs have a cut such as 0.699999988079071, which only widening a float32 gives."""
    nodes = np.concatenate([each.nodes for each in members])
    nodes = nodes[(nodes["is_leaf"] == 0) & (nodes["is_categorical"] == 0)]
    with np.errstate(over="ignore"):
        nodes = nodes[nodes["num_threshold"].astype(np.float32) == nodes["num_threshold"]]
    cuts = set(zip(nodes["feature_idx"].tolist(), nodes["num_threshold"].tolist(), strict=True))
    widened = {order[feature] for feature, cut in cuts if len(repr(cut)) > 14}
    return [each in widened for each in range(len(order))]


def _tree(
    member: Any, order: Any, cuts: Cuts, labels: Mapping[int, Sequence[object]], alone: bool = False
) -> Tree:
    nodes, tree = member.nodes, Tree()
    for number in np.flatnonzero(nodes["is_leaf"]).tolist():
        value = (exact_float(float(nodes["value"][number])),)
        rows = Stats(exact_float(int(nodes["count"][number]))) if alone else None
        tree[number] = Leaf(value, f"node{number}" if alone else None, rows)
    forks = np.flatnonzero(nodes["is_leaf"] == 0)
    nodes = nodes[forks]
    features, blank_goes_left = order[nodes["feature_idx"]].tolist(), nodes["missing_go_to_left"]
    tests = cuts.tests(features, np.where(nodes["is_categorical"], np.inf, nodes["num_threshold"]))
    for at in np.flatnonzero(nodes["is_categorical"]).tolist():
        variable, known = cuts.features[features[at]], labels[features[at]]
        left = set(set_bits(member.raw_left_cat_bitsets[nodes["bitset_idx"][at]].tolist()))
        # A label that it does not know goes with the blanks.
        away = [code for code in range(len(known)) if (code in left) != bool(blank_goes_left[at])]
        test = one_of(variable.name, category_values(variable, known, away))
        tests[at] = opposite(test) if blank_goes_left[at] else test
    routes = blank_goes_left.astype(bool), nodes["left"], nodes["right"]
    splits = map(Split, features, tests, *(each.tolist() for each in routes))
    return tree | dict(zip(forks.tolist(), splits, strict=True))
