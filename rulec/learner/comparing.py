"""`learn --compare`: each form's cross-validated error at several sizes, on the same folds."""

from __future__ import annotations

from dataclasses import replace
from math import floor, log10
from typing import NamedTuple

import numpy as np

from rulec.learner.forms.learning import FormLearner
from rulec.learner.pruning.validation import Judge, grow_folds
from rulec.learner.training import Training
from rulec.support.errors import DataError
from rulec.support.progress import progress
from rulec.support.prose import aligned
from rulec.support.threads import parallel_map

SIZES = (0, 2, 4, 8, 16, 32)


class Comparison(NamedTuple):
    measure: str
    errors: dict[str, dict[int, float]]  # by form, then by the most splits allowed
    text: str

    def __repr__(self) -> str:
        return self.text


def compare_forms(training: Training) -> Comparison:
    options, response = training.options, training.response
    if len(response.rows) < 2:
        raise DataError("it takes at least two rows to hold one out")
    most = options.max_splits
    sizes = SIZES if most is None else (*(size for size in SIZES if size < most), most)
    learners = {
        form: FormLearner(replace(training, options=replace(options, form=form)))
        for form in ("sum", "scorecard")[: 1 + bool(response.classes)]
    }
    first = learners["sum"]
    judge, folds = Judge(response, first.target.link.measure), first.folds
    count, weight = int(folds.max()) + 1, response.total_weight(response.rows)

    def of_tree(size: int) -> float:
        budget = options.budget._replace(max_leaves=size + 1)
        grown = grow_folds(sample, folds, judge, budget, training.style, lambda rows: None)
        return sum(float(fold.loss[0, fold.low <= 0].sum()) for fold in grown)

    def of_sum(learner: FormLearner, size: int) -> float:
        def of_fold(fold: int) -> float:
            sum_ = learner.start(learner.plan(size), fold)
            sum_.grow()
            return learner.held_out_loss(sum_, fold)[0]

        return of_fold(0) + sum(parallel_map(of_fold, range(1, count)))

    errors: dict[str, dict[int, float]] = {form: {} for form in ("tree", *learners)}
    with first.job(first.plan(sizes[-1]), 4 * count), progress("Growing", len(sizes)) as advance:
        sample = training.sort(may_tally=False)
        for size in sizes:
            errors["tree"][size] = of_tree(size) / weight
            for form, learner in learners.items():
                errors[form][size] = of_sum(learner, size) / weight
            advance(1)
    table = np.array([[own[size] for own in errors.values()] for size in sizes])
    name, plain = judge.measure.plainly(table, response.costs)
    power = floor(log10(float(plain.max()) or 1))
    style = f",.{max(3 - power, 0)}f" if -5 < power < 15 else ".3e"
    rows = [["splits", *errors]]
    rows += [
        [f"{size}", *(f"{it:{style}}" for it in row)]
        for size, row in zip(sizes, plain, strict=True)
    ]
    text = f"Cross-validated {name}, with at most so many splits:\n"
    by_form = zip(errors, plain.T.tolist(), strict=True)
    shown = {form: dict(zip(sizes, own, strict=True)) for form, own in by_form}
    return Comparison(name, shown, text + aligned(rows, right=range(len(rows[0]))))
