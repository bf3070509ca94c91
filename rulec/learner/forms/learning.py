"""Learning a sum or a scorecard: how large it may be, and how large it should be."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from rulec.learner.cart.growing import SECONDS_A_STEP
from rulec.learner.cart.sorting import Sample
from rulec.learner.forms.links import Target, target_of
from rulec.learner.forms.stepwise import Plan, Stepwise, ranks_of
from rulec.learner.forms.writing import write
from rulec.learner.header import errors_in_words, opening
from rulec.learner.pruning.validation import choose, draw_folds
from rulec.learner.training import Training
from rulec.learner.work import Floats, Ints
from rulec.spec.printer import show_value
from rulec.spec.steps import Policy
from rulec.support.compiling import job
from rulec.support.errors import OptionError
from rulec.support.progress import progress
from rulec.support.threads import parallel_map

logger = logging.getLogger("rulec")
MOST_SPLITS = 64  # unless more are asked for
DEPTH = 3
EVIDENCE = {"sum": 3.0, "scorecard": 3.5}  # how many times the noise a split must gain
ENTRY_WORTH = {"sum": 1.0, "scorecard": 0.5}
SMALLEST_LEAF = 10  # rows
SMALLEST_BAND = 0.03  # of a scorecard, as a share of the rows


class Learned(NamedTuple):
    spec: Policy
    measure: str
    importances: dict[str, float]


def learn_form(training: Training, chances: Floats | None = None) -> Learned:
    """`chances` are of the later class, by row of the table, to be learned in place of classes."""
    learner, options = FormLearner(training, chances), training.options
    is_open = options.form == "sum" and options.max_splits is None and options.prune == "cv"
    validates = (is_open or options.prune == "1se") and len(training.response.rows) > 1
    plan, measure = learner.plan(options.max_splits), learner.target.link.measure
    training, response = learner.training, learner.training.response
    if options.form == "scorecard":
        event = show_value(response.classes[response.in_play[1]])
        logger.info("a higher score makes %s less likely (--event names the class)", event)
    header = [opening(response, training.options, response.rows)]
    with learner.job(plan, 1 + options.folds * validates):
        if validates:
            errors = learner.errors_by_size(plan)
            plan = plan._replace(splits=choose(errors, str(options.prune)))
            name, ours, unsplit = errors_in_words(measure, response, *errors[0, [plan.splits, 0]])
            against = f", against {unsplit} for no rules" if plan.splits else "; no split lowers it"
            header.append(f"Cross-validated {name} {ours}{against}.")
        sum_ = learner.start(plan)
        sum_.grow()
        spec = write(training, sum_, header)
    estimate = sum_.estimate
    gains = (estimate.heights**2 / estimate.covariance.diagonal())[1:]
    shares = np.bincount(estimate.design.inputs, gains / (gains.sum() or 1), len(training.columns))
    importances = dict.fromkeys((variable.name for variable in training.variables), 0.0)
    importances.update(zip((it.name for it in training.columns), shares.tolist(), strict=True))
    return Learned(spec, measure.words, importances)


class FormLearner:
    def __init__(self, training: Training, chances: Floats | None = None) -> None:
        target = target_of(training.response, training.options.form, chances)
        if training.response.classes:
            training, target = _of_the_event(training, target)
        self.training, self.target = training, target

    def plan(self, splits: int | None) -> Plan:
        options, rows = self.training.options, len(self.target.y)
        depth = DEPTH if options.max_depth is None else options.max_depth
        budget = options.budget._replace(max_depth=depth)
        least = min(SMALLEST_LEAF, rows // 20)
        if options.form == "scorecard":
            budget, least = budget._replace(max_depth=min(depth, 1)), ceil(SMALLEST_BAND * rows)
        if not self.training.has_min_leaf:
            budget = budget._replace(min_leaf=max(options.min_leaf, least))
        evidence = 0.0 if options.prune == "none" else EVIDENCE[options.form]
        splits = min(MOST_SPLITS if splits is None else splits, rows)
        return Plan(budget, splits, evidence, ENTRY_WORTH[options.form])

    def job(self, plan: Plan, fits: int) -> job:
        rows, inputs = len(self.target.y), len(self.training.columns)
        steps = min(plan.splits, rows**0.5 / 2) + 3
        return job(fits * steps * rows * (2 * inputs + steps) * SECONDS_A_STEP)

    @cached_property
    def folds(self) -> Ints:
        training = self.training
        return draw_folds(
            training.table, training.response, training.response.rows, training.options
        )

    @cached_property
    def _sorted(self) -> tuple[Sample, Ints]:
        sample = self.training.sort(may_tally=False)
        return sample, ranks_of(sample)

    def start(self, plan: Plan, held_out: int | None = None) -> Stepwise:
        target = self.target
        if held_out is not None:
            target = target._replace(weight=target.weight * (self.folds != held_out))
        return Stepwise(*self._sorted, target, plan)

    def held_out_loss(self, sum_: Stepwise, fold: int) -> tuple[float, float]:
        """The total, and the sum of the squares of the rows' parts."""
        (link, y, weight), rows = self.target, self.folds == fold
        means = sum_.estimate.shrunk_means(sum_.design, sum_.slots)
        losses = weight[rows] * link.losses(y[rows], means[rows])
        return float(losses.sum()), float(np.square(losses).sum())

    def errors_by_size(self, plan: Plan) -> Floats:
        """From no splits up, in two rows: the cross-validated error, and its standard error."""
        count = int(self.folds.max()) + 1
        self.start(plan)  # sorts, before the threads do

        def follow(fold: int) -> Floats:
            sum_, losses = self.start(plan, fold), np.empty((2, plan.splits + 1))

            def note() -> bool:
                losses[:, sum_.splits :] = np.array(self.held_out_loss(sum_, fold))[:, None]
                return sum_.splits < plan.splits

            if note():
                sum_.grow(note)
            advance(1)
            return losses

        with progress("Growing", count) as advance:
            total, squares = np.sum(parallel_map(follow, range(count)), axis=0)
        response = self.training.response
        deviation = np.sqrt(np.maximum(squares - total * total / len(response.rows), 0))
        return np.asarray(np.array([total, deviation]) / response.total_weight(response.rows))


def _of_the_event(training: Training, target: Target) -> tuple[Training, Target]:
    """Unless an option names it, the event is a yes, or else the rarer class."""
    options, response = training.options, training.response
    if options.event is None and options.class_threshold is None:
        is_yes = not response.type.labels or response.type.labels[1].casefold() == "yes"
        if not is_yes and np.average(target.y, weights=target.weight) > 0.5:
            if options.monotone:  # a tree would take it for one class, and this file for the other
                first, second = (show_value(response.classes[at]) for at in response.in_play)
                raise OptionError(
                    f"monotone could speak of the chance of {first} or of {second}; "
                    "name one as the event (--event)"
                )
            response = replace(response, in_play=response.in_play[::-1])
    options = replace(options, event=str(response.classes[response.in_play[1]]))
    if response.in_play[1] == 0:
        target = target._replace(y=1 - target.y)
        options = replace(options, monotone={name: -it for name, it in options.monotone.items()})
    return replace(training, options=options, response=response), target
