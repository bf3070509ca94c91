"""`learn`: grow a large tree, prune it, and write it down as a Spec."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from inspect import signature
from typing import Any, Literal, ParamSpec, Unpack

import numpy as np

from rulec.data.options import ReadKeywords
from rulec.learner.cart.growing import SECONDS_A_STEP, can_tally, grow
from rulec.learner.cart.tree import Tree
from rulec.learner.cuts import find_cuts
from rulec.learner.leaves import estimate
from rulec.learner.nodes import LearnedNodes, Outline
from rulec.learner.problem.options import Names, Options, Task, keywords_in
from rulec.learner.pruning.path import Subtree
from rulec.learner.pruning.validation import Judge, choose, draw_folds, grow_folds, validated_errors
from rulec.learner.training import Training
from rulec.learner.work import INPUT
from rulec.spec.model import Decision, Monotone, Spec
from rulec.spec.printer import show_name, show_value
from rulec.spec.types import Kind, Variable
from rulec.support.compiling import job
from rulec.support.limits import MAX_DEPTH
from rulec.support.progress import progress
from rulec.support.prose import counted

logger = logging.getLogger("rulec")
Parameters = ParamSpec("Parameters")
# Where one class has more of the weight than this, the error rate would prune to nothing.
DOMINANT_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Fit:
    """A learned spec, and how it was arrived at."""

    spec: Decision
    task: str
    measure: str  # what the errors in `pruning` are, such as "mean squared error"
    importances: dict[str, float]  # each input's share of what the kept splits gained
    _table: Callable[[], list[Subtree]] = field(repr=False)

    @cached_property
    def pruning(self) -> list[Subtree]:
        """The nested subtrees of the grown tree, smallest first."""
        return self._table()


def fit(
    data: Any,
    target: Any,
    *,
    task: Task | None = None,
    loss: str | None = None,
    inputs: Names | None = None,
    exclude: Names | None = None,
    weights: Any = None,
    exposure: Any = None,
    class_threshold: float | None = None,
    start: Spec | str | os.PathLike[str] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_leaf: int = Options.min_leaf,
    min_weight: float = Options.min_weight,
    monotone: Names | Mapping[str, int | str] | None = None,
    prune: Literal["cv", "1se", "none"] | float = "cv",
    prune_by: Literal["error", "brier"] | None = None,
    folds: int = Options.folds,
    fold_column: Any = None,
    seed: int = Options.seed,
    digits: int = Options.digits,
    unseen: Literal["error", "larger"] = "error",
    **read: Unpack[ReadKeywords],
) -> Fit:
    """As `learn`, but also return the pruning table and the importance of each input."""
    return fit_training(Training.read(data, target, keywords_in(locals())))


def _spec_of(function: Callable[Parameters, Fit]) -> Callable[Parameters, Decision]:
    def learn(*arguments: Parameters.args, **options: Parameters.kwargs) -> Decision:
        """Learn a tree that predicts `target`: a column's name, or its values.

        The options are those of `rulec learn`, with underscores; see docs/learning.md.
        """
        return function(*arguments, **options).spec

    learn.__qualname__ = learn.__name__
    vars(learn)["__signature__"] = signature(function).replace(return_annotation="Spec")
    return learn


learn = _spec_of(fit)


def fit_training(training: Training) -> Fit:
    options = training.options
    with training.job(trees=1 + options.folds * (options.prune in ("cv", "1se"))):
        return _fit(training)


def _fit(training: Training) -> Fit:
    response = training.response
    task = "classification" if response.classes else "regression"
    _announce(training, task)
    options = replace(training.options, prune_by=_pruning_measure(training))
    training, judge = replace(training, options=options), Judge.of(response, options.prune_by)
    tree, table, how_pruned = _grow_and_prune(training, judge)

    gains = np.bincount(tree.splits[:, INPUT], tree.gains, len(training.columns))
    shares = (gains / (gains.sum() or 1)).tolist()
    importances = dict.fromkeys((variable.name for variable in training.variables), 0.0)
    importances.update(zip((column.name for column in training.columns), shares, strict=True))
    spec = _write(training, tree, how_pruned)
    return Fit(spec, task, judge.measure.words, importances, table)


def _announce(training: Training, task: str) -> None:
    response, hint = training.response, ""
    if response.classes:
        hint = f" into {counted(len(response.classes), 'class', 'classes')}"
    elif training.options.task is None and response.loss.name == "squared":
        hint = ", as it is numeric (--task classification reads numbers as classes)"
    logger.info("%s of %s%s", task, response.name, hint)
    if len(response.rows) < 2 * training.options.min_leaf:
        logger.warning(
            "warning: only %s, too few to split into leaves of at least %s; lower --min-leaf",
            counted(len(response.rows), "row"),
            f"{training.options.min_leaf:,}",
        )


def _pruning_measure(training: Training) -> str | None:
    response = training.response
    if not response.classes or training.options.prune_by:
        return training.options.prune_by
    weights = None if response.weight is None else response.weight[response.rows]
    classes = response.y[response.rows].astype(np.intp)
    at_stake = np.bincount(classes, weights, len(response.classes)) * response.costs
    return "brier" if at_stake.max() > DOMINANT_SHARE * at_stake.sum() else "error"


def _grow_and_prune(
    training: Training, judge: Judge
) -> tuple[Tree, Callable[[], list[Subtree]], str]:
    """The tree, a function that gives its pruning table, and a sentence on the pruning."""
    options, response, budget = training.options, training.response, training.options.budget
    sample = training.sort(can_tally(response, budget))
    rows, weight = sample.rows, response.total_weight(sample.rows)
    validating = options.prune in ("cv", "1se") and len(rows) > 1
    dealt = draw_folds(training.table, response, rows, options) if validating else None
    trees = 1 if dealt is None else int(dealt.max()) + 1
    with progress("Growing", trees * len(rows)) as advance:
        folds = [] if dealt is None else grow_folds(sample, dealt, judge, budget, advance)
        tree = grown = grow(sample, response, budget, advance)
    del sample
    if not response.loss.is_flat:
        tree = grown = tree.without_idle_splits()

    if not folds and isinstance(options.prune, str):
        _mention_depth(tree, options.max_depth)
        return tree, partial(_unpruned_table, judge, grown, weight), "Not pruned."
    path = judge.path(grown)
    if isinstance(options.prune, str):
        validated = validated_errors(folds, path, judge, rows)
        chosen = choose(validated, options.prune)
        rule = "the lowest" if options.prune == "cv" else "within one standard error of the lowest"
        how = f"by {trees}-fold cross-validation: {rule} {judge.measure.words}"
    else:
        validated, chosen = None, path.position(options.prune)
        how = f"on {judge.measure.words}, at alpha = {options.prune:g}"
    tree = grown.pruned(path.node_alphas > path.alphas[chosen])
    _mention_depth(tree, options.max_depth)
    size = counted(int(np.count_nonzero(grown.right == 0)), "leaf", "leaves")
    return tree, partial(path.table, weight, chosen, validated), f"Pruned from {size} {how}."


def _unpruned_table(judge: Judge, tree: Tree, weight: float) -> list[Subtree]:
    with job(len(tree.rows) * tree.depth * SECONDS_A_STEP):
        return judge.path(tree).table(weight)


def _mention_depth(tree: Tree, asked: int | None) -> None:
    if len(tree.gains) >= MAX_DEPTH and asked != MAX_DEPTH and tree.depth == MAX_DEPTH:
        logger.warning("warning: growing stopped at the limit of %s splits deep", f"{MAX_DEPTH:,}")


def _write(training: Training, tree: Tree, how_pruned: str) -> Decision:
    options, response = training.options, training.response
    is_leaf = tree.right == 0
    leaves = estimate(response, options.digits, tree.rows, tree.start[is_leaf], tree.end[is_leaf])
    cuts = find_cuts(tree, training.columns, response.weight)
    outline = Outline(tree.right.copy(), training.tested(), cuts, leaves)

    name, taken = response.name, {variable.name for variable in training.variables}
    while name in taken:
        name += "_"
    output = Variable(name, response.type)
    if training.start:
        output = training.start.output(output)
    if options.monotone and output.type.kind is Kind.LABELS:
        output = replace(output, type=replace(output.type, kind=Kind.ORDERED))
    claims = [Monotone(output.name, it, sign > 0) for it, sign in options.monotone.items()]
    spec = Decision(
        tuple(training.variables),
        (output,),
        LearnedNodes(outline),
        claims=tuple(claims),
        learned=options.record(response.name),
        header=(*_describe(training, len(tree.rows)), how_pruned),
    )
    return training.start.graft(spec, tree, outline) if training.start else spec


def _describe(training: Training, rows: int) -> list[str]:
    options, response = training.options, training.response
    limits = [f"at least {counted(options.min_leaf, 'row')} a leaf"]
    if options.min_weight:
        limits.append(f"at least {options.min_weight:g} of weight a leaf")
    if options.max_depth is not None:
        limits.append(f"depth at most {options.max_depth}")
    if options.max_leaves is not None:
        limits.append(f"at most {counted(options.max_leaves, 'leaf', 'leaves')}")
    what = show_name(response.name) + (" per unit of exposure" if response.has_exposure else "")
    lines = [f"Predicts {what}. Learned from {counted(rows, 'row')}, with {', '.join(limits)}."]
    if options.class_threshold is not None:
        second = show_value(response.classes[response.in_play[1]])
        lines.append(f"A leaf says {second} if its share is over {options.class_threshold:g}.")
    return lines
