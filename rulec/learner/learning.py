"""`learn`: grow a large tree, prune it, and write it down as a Spec."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from inspect import signature
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Unpack

import numpy as np

from rulec.data.options import ReadKeywords
from rulec.learner.cart.growing import SECONDS_A_STEP, can_tally, grow
from rulec.learner.cart.tree import Tree
from rulec.learner.header import describe
from rulec.learner.problem.options import Form, Names, Options, Request, Task
from rulec.learner.pruning.path import Subtree
from rulec.learner.pruning.validation import Judge, choose, draw_folds, grow_folds, validated_errors
from rulec.learner.reporting import smaller_trees
from rulec.learner.training import Training
from rulec.learner.work import INPUT, Floats
from rulec.learner.writing import write
from rulec.spec.model import Spec
from rulec.support.compiling import job
from rulec.support.limits import MAX_DEPTH
from rulec.support.progress import progress
from rulec.support.prose import counted
from rulec.support.records import Records

if TYPE_CHECKING:
    from rulec.learner.comparing import Comparison

logger = logging.getLogger("rulec")
Parameters = ParamSpec("Parameters")
# Where one class has more of the weight than this, the error rate would prune to nothing.
DOMINANT_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Fit:
    """A learned spec, and how it was arrived at."""

    spec: Spec
    task: str
    measure: str  # what the errors in `pruning` are, such as "mean squared error"
    importances: dict[str, float]  # each input's share of what the kept splits gained
    advice: str  # if the tree is too large to read, the options that give smaller ones
    _table: Callable[[], Records[Subtree]] = field(repr=False)

    @cached_property
    def pruning(self) -> Records[Subtree]:
        """The nested subtrees of the grown tree, smallest first. Other forms have none."""
        return self._table()


def fit(
    data: Any,
    target: Any,
    *,
    form: Form = "tree",
    task: Task | None = None,
    loss: str | None = None,
    inputs: Names | None = None,
    exclude: Names | None = None,
    weights: Any = None,
    exposure: Any = None,
    ordered: Mapping[str, Names] | Names | None = None,
    event: str | bool | float | None = None,
    class_weights: str | Mapping[Any, float] | None = None,
    class_threshold: float | None = None,
    start: Spec | str | os.PathLike[str] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_splits: int | None = None,
    min_leaf: int | None = None,
    min_weight: float = Options.min_weight,
    monotone: Names | Mapping[str, int | str] | None = None,
    prune: Literal["cv", "1se", "none"] | float = "cv",
    prune_by: Literal["error", "brier"] | None = None,
    folds: int = Options.folds,
    fold_column: Any = None,
    seed: int = Options.seed,
    digits: int | None = None,
    cuts: Literal["round", "midpoint"] = "round",
    unseen: Literal["larger", "else", "error"] | None = None,
    declare: Literal["tested", "all"] | None = None,
    points: float = Options.points,
    odds: float = Options.odds,
    double_every: float = Options.double_every,
    **read: Unpack[ReadKeywords],
) -> Fit:
    """As `learn`, but also return the pruning table and the importance of each input."""
    return fit_training(Training.read(data, target, Request.of(locals())))


def _spec_of(function: Callable[Parameters, Fit]) -> Callable[Parameters, Spec]:
    def learn(*arguments: Parameters.args, **options: Parameters.kwargs) -> Spec:
        """Learn a tree, or another `form`, that predicts `target`: a column's name, or its values.

        The options are those of `rulec learn`, with underscores; see docs/learning.md.
        """
        return function(*arguments, **options).spec

    learn.__qualname__ = learn.__name__
    vars(learn)["__signature__"] = signature(function).replace(return_annotation="Spec")
    return learn


learn = _spec_of(fit)


def _comparison_of(function: Callable[Parameters, Fit]) -> Callable[Parameters, Comparison]:
    def compare(*arguments: Parameters.args, **options: Parameters.kwargs) -> Comparison:
        """The cross-validated error of each form at several sizes. The options are `learn`'s."""
        from rulec.learner.comparing import compare_forms

        given = signature(function).bind(*arguments, **options).arguments
        return compare_forms(Training.read(given["data"], given["target"], Request.of(given)))

    compare.__qualname__ = compare.__name__
    vars(compare)["__signature__"] = signature(function).replace(return_annotation="Comparison")
    return compare


compare = _comparison_of(fit)


def fit_training(training: Training, chances: Floats | None = None) -> Fit:
    """A sum or a scorecard learns the `chances` of the later class, if given, and not classes."""
    options = training.options
    task = "classification" if training.response.classes else "regression"
    _announce(training, task)
    if options.form != "tree":
        from rulec.learner.forms.learning import learn_form

        spec, measure, importances = learn_form(training, chances)
        return Fit(spec, task, measure, importances, "", Records)
    with training.job(trees=1 + options.folds * (options.prune in ("cv", "1se"))):
        return _fit(training, task)


def _fit(training: Training, task: str) -> Fit:
    response = training.response
    options = replace(training.options, prune_by=_pruning_measure(training))
    training, judge = replace(training, options=options), Judge.of(response, options.prune_by)
    tree, table, is_validated = _grow_and_prune(training, judge)
    _mention_depth(tree, options.max_depth)

    gains = np.bincount(tree.splits[:, INPUT], tree.gains, len(training.columns))
    shares = (gains / (gains.sum() or 1)).tolist()
    importances = dict.fromkeys((variable.name for variable in training.variables), 0.0)
    importances.update(zip((column.name for column in training.columns), shares, strict=True))
    validated = table() if is_validated else []
    header = describe(response, options, tree.rows, judge.measure, validated)
    advice = smaller_trees(validated, judge.measure, response)
    return Fit(write(training, tree, header), task, judge.measure.words, importances, advice, table)


def _announce(training: Training, task: str) -> None:
    response, hint = training.response, ""
    if response.classes:
        hint = f" into {counted(len(response.classes), 'class', 'classes')}"
    elif training.options.task is None and response.loss.name == "squared":
        hint = ", as it is numeric (--task classification reads numbers as classes)"
        if response.spread == 1 and np.isin(response.y[response.rows], (0, 1)).all():
            hint = ": it holds only 0 and 1, so leaves give rates (--event 1 learns classes)"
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
) -> tuple[Tree, Callable[[], Records[Subtree]], bool]:
    """The tree, a function that gives its pruning table, and whether it was cross-validated."""
    options, response, budget = training.options, training.response, training.options.budget
    sample = training.sort(can_tally(response, budget))
    rows, weight = sample.rows, response.total_weight(sample.rows)
    validating = options.prune in ("cv", "1se") and len(rows) > 1
    dealt = draw_folds(training.table, response, rows, options) if validating else None
    trees = 1 if dealt is None else int(dealt.max()) + 1
    with progress("Growing", trees * len(rows)) as advance:
        folds = (
            []
            if dealt is None
            else grow_folds(sample, dealt, judge, budget, training.style, advance)
        )
        tree = grown = grow(sample, response, budget, advance)
    del sample
    if not response.loss.is_flat:
        tree = grown = tree.without_idle_splits()

    if not folds and isinstance(options.prune, str):
        return tree, partial(_unpruned_table, judge, grown, weight), False
    path = judge.path(grown)
    if isinstance(options.prune, str):
        validated = validated_errors(folds, path, judge, rows)
        chosen = choose(validated, options.prune)
    else:
        validated, chosen = None, path.position(options.prune)
    tree = grown.pruned(path.node_alphas > path.alphas[chosen])
    return tree, partial(path.table, weight, chosen, validated), bool(folds)


def _unpruned_table(judge: Judge, tree: Tree, weight: float) -> Records[Subtree]:
    with job(len(tree.rows) * tree.depth * SECONDS_A_STEP):
        return judge.path(tree).table(weight)


def _mention_depth(tree: Tree, asked: int | None) -> None:
    if len(tree.gains) >= MAX_DEPTH and asked != MAX_DEPTH and tree.depth == MAX_DEPTH:
        logger.warning("warning: growing stopped at the limit of %s splits deep", f"{MAX_DEPTH:,}")
