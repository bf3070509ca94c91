"""`evaluate`: how well any spec fits data, overall and leaf by leaf."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from rulec.analysis.evaluation import Evaluation, LeafFit, show_number
from rulec.analysis.measures import (
    class_measures,
    line_measures,
    number_measures,
    probability_measures,
)
from rulec.analysis.observing import leaves_of, target_of, without_absent_weights
from rulec.data.convert.cells import Array
from rulec.data.options import ReadKeywords, read_options
from rulec.data.table import Table
from rulec.geometry.lowering import lower
from rulec.geometry.paths import leaf_regions
from rulec.geometry.witnesses import as_datum
from rulec.learner.problem.options import Options, column_name
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import column_source, event_of
from rulec.predicting import is_spark
from rulec.scoring.rows.inputs import Inputs
from rulec.scoring.scorer import scorer_of, warn_if_stale
from rulec.scoring.totals import ClassTotals, NumberTotals, class_totals, number_totals
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Spec, decision_of, require_spec
from rulec.spec.printer import show_value
from rulec.spec.steps import Policy, as_policy
from rulec.spec.types import Kind, Type
from rulec.support.collector import paused
from rulec.support.errors import DataError, OptionError, UndecidedError
from rulec.support.prose import counted, listed
from rulec.support.records import Records


def evaluate(
    spec: Spec,
    data: Any,
    target: Any = None,
    *,
    output: str | None = None,
    by: str | None = None,
    weights: Any = None,
    exposure: Any = None,
    task: str | None = None,
    event: str | None = None,
    skip_refused: bool = False,
    **read: Unpack[ReadKeywords],
) -> Evaluation:
    """Compare a spec's outcomes with `target`, a column's name or its values.

    The target, weights and exposure default to those that a learned spec records. `task` says
    whether numbers are classes, and `event` names the label whose probability they are. A row
    without an answer is an error, unless `skip_refused`. With steps, `output` may name any of them,
    and `by` one whose values group the rows.
    """
    if isinstance(spec, Policy) or by is not None:
        from rulec.analysis.steps.evaluating import evaluate_steps

        require_spec(spec)
        if is_spark(data):
            raise OptionError("steps are evaluated outside Spark; give a file or a local frame")
        stated = Options.recorded(None, weights=weights, exposure=exposure, task=task, event=event)
        policy, reading = as_policy(spec), read_options(read)
        return evaluate_steps(policy, data, target, output, by, stated, skip_refused, reading)
    spec = decision_of(spec)
    scorer = scorer_of(spec)
    warn_if_stale(spec)
    target, position = target_of(spec, target, output)
    recorded = Options.recorded(spec.learned, weights=weights, exposure=exposure, task=task)
    fit = _Fit(spec, position, column_name(target, spec.outputs[position].name), task)
    loss = "poisson" if recorded.loss == "poisson" and not fit.by_class else None
    task = "classification" if fit.by_class else "regression"
    options = Options(loss=loss, task=task, weights=recorded.weights, exposure=recorded.exposure)
    asked, event = event, event_of(spec, target, event)
    options = replace(options, event=event)
    is_recoded = not fit.by_class or f"not {event}" in fit.output.type.labels
    if (asked is not None and not fit.output.type.is_number) or (
        event is not None and is_recoded and is_spark(data)
    ):
        raise OptionError("an event needs outcomes that are numbers, and data outside Spark")
    if is_spark(data):
        poisson = loss == "poisson" or options.exposure is not None
        outcomes = None if fit.by_class else fit.numbers
        options = without_absent_weights(options, weights, data.columns.__contains__)
        given = {
            "output": fit.output.type,
            "weights": options.weights,
            "exposure": options.exposure,
            "poisson": poisson,
            "skip_refused": skip_refused,
        }
        from rulec import spark

        totals, skipped = spark.leaf_totals(spec, data, target, outcomes=outcomes, **given)
        fit.left_out["no answer"] = skipped
        return fit.of(totals, options)
    named = (column for column in (target, weights, options.exposure) if isinstance(column, str))
    table = scorer.read(data, read_options(read), named)
    options = without_absent_weights(options, weights, lambda name: table.find(name) is not None)
    return fit.to_table(table, target, options, skip_refused)


class _Fit:
    """One output of a spec, against one target."""

    def __init__(self, spec: Decision, position: int, target: str, task: str | None) -> None:
        self.spec, self.position, self.target = spec, position, target
        self.outcomes, self.output = scorer_of(spec).outcomes, spec.outputs[position]
        self.values = [leaf.values[position] for leaf in spec.leaves.values()]
        self.answers = np.array([value is not None for value in self.values])
        self.left_out: dict[str, int] = {}  # rows, by what they have
        self.has_counts = self.outcomes.counted == position
        is_number = self.output.type.is_number
        if task == "regression" and not is_number:
            raise OptionError(f"regression needs numbers, but {self.output.name} is not one")
        self.by_class = task == "classification" if task else self.has_counts or not is_number

    @property
    def numbers(self) -> Array:
        return self.outcomes.values[self.output.name].astype(np.float64)

    def to_table(
        self, table: Table, target: Any, options: Options, skip_refused: bool
    ) -> Evaluation:
        type = self.output.type
        if type.is_label:  # a class that the spec never heard of is an error of the spec's
            source, name = column_source(table, target, DEFAULT_OUTPUT, "target")
            known = [str(each) for each in self.outcomes.classes(self.output.name)]
            type = Type(Kind.LABELS, labels=source.column(name, Type(Kind.LABELS), known).labels)
        response = read_response(table, target, options, type)
        leaves = leaves_of(self.spec, table, response, skip_refused)
        if skip_refused and (refused := leaves[response.rows] < 0).any():
            self.left_out["no answer"] = int(refused.sum())
            response = replace(response, rows=response.rows[~refused])
        rows = slice(None) if len(response.rows) == len(table) else response.rows
        leaves, y = leaves[rows], response.y[rows]
        weights = None if response.weight is None else response.weight[rows]
        if self.by_class:
            count = len(self.values)
            return self.of(class_totals(leaves, count, y, weights, response.classes), options)
        totals = number_totals(leaves, self.numbers, y, weights, response.loss.is_rate)
        found = self.of(totals, options)
        if not self.answers.all():
            kept = self.answers[leaves]
            rows, y = response.rows[kept], y[kept]
            weights = None if weights is None else weights[kept]
        mean = np.average(y, weights=weights)
        found.baselines["constant"]["mae"] = float(np.average(np.abs(y - mean), weights=weights))
        columns = list(Inputs(lower(self.spec), table).columns.values())
        if line := line_measures(columns, rows, y, weights):
            found.baselines["line"] = line
        return found

    def of(self, totals: ClassTotals | NumberTotals, options: Options) -> Evaluation:
        used = self.answers & (totals.rows > 0)
        if not used.any():
            raise DataError("there is nothing to evaluate: no row has an outcome and a target")
        if isinstance(totals, ClassTotals):
            found = self._of_classes(totals, used)
        else:
            found = self._of_numbers(totals, used)
        self.left_out["a missing outcome"] = int(totals.rows[~self.answers].sum())
        notes = found.notes + tuple(
            f"the measures leave out {counted(rows, 'row')} with {cause}"
            for cause, rows in self.left_out.items()
            if rows
        )
        amounts = {"weights": options.weights, "exposure": options.exposure}
        names = [column_name(each, role) for role, each in amounts.items() if each is not None]
        return replace(found, weighted_by=" × ".join(names), notes=notes)

    def _of_numbers(self, totals: NumberTotals, used: Array) -> Evaluation:
        filled = NumberTotals(*(None if each is None else each[used] for each in totals))  # type: ignore[arg-type]
        mean = np.full(len(filled.rows), filled.total.sum() / filled.weight.sum())
        # Its absolute error alone does not follow from the totals.
        constant = number_measures(filled, mean) | {"mae": None}
        leaves = self._leaves(
            totals.rows, totals.weight, totals.total, totals.weight * self.numbers
        )
        measures = number_measures(filled, self.numbers[used])
        if chances := probability_measures(filled, self.numbers[used]):
            measures |= chances
            constant |= probability_measures(filled, mean)
        return Evaluation(self.target, measures, {"constant": constant}, leaves)

    def _of_classes(self, totals: ClassTotals, used: Array) -> Evaluation:
        has_shares = self.has_counts or not self.output.type.is_number
        given = {value for value in self.values if value is not None}
        known = self.outcomes.classes(self.output.name) if has_shares else sorted(given)
        seen = [each for at, each in enumerate(totals.classes) if totals.weights[:, at].any()]
        if set(known).isdisjoint(seen):
            ours, theirs = (listed([*map(show_value, each)], 4) for each in (known, seen))
            raise DataError(f"the spec's outcomes are {ours}, but {self.target} holds {theirs}")
        column = {each: at for at, each in enumerate(dict.fromkeys([*known, *seen]))}
        weights, shares = np.zeros((2, len(self.values), len(column)))
        for at, each in enumerate(totals.classes):
            if each in column:
                weights[:, column[each]] = totals.weights[:, at]
        chosen = np.array([0 if value is None else column[value] for value in self.values])
        own = np.arange(len(chosen)), chosen
        if has_shares:
            shares[:, : len(known)] = self.outcomes.shares(self.output.name)
        else:
            shares[own] = 1
        by_leaf = weights.sum(axis=1)
        actual = np.where(self.answers, weights[own], np.nan)
        leaves = self._leaves(totals.rows, by_leaf, actual, shares[own] * by_leaf)
        weights, shares, chosen = weights[used], shares[used], chosen[used]
        confusion = np.zeros((len(column), len(column)))
        np.add.at(confusion.T, chosen, weights)
        overall = weights.sum(axis=0, keepdims=True)
        constant = class_measures(overall, overall / overall.sum(), overall.argmax(axis=1))
        notes = []
        if surprises := weights[shares == 0].sum():
            notes.append(
                f"the leaves give no share at all to the actual class in {show_number(surprises)} "
                f"of {show_number(overall.sum())} cases; the log loss charges 36 for each"
            )
        measures, classes = class_measures(weights, shares, chosen), tuple(map(as_datum, column))
        baselines = {"constant": constant}
        return Evaluation(
            self.target, measures, baselines, leaves, "", classes, confusion, (*notes,)
        )

    def _leaves(
        self, rows: Array, weight: Array, actual: Array, expected: Array
    ) -> Records[LeafFit]:
        empty = empty_leaves(self.spec) if not rows.all() else set()
        amounts = np.array([weight, actual, np.where(self.answers, expected, np.nan)])
        weights, actuals, expecteds = np.where(np.isnan(amounts), None, amounts).tolist()  # type: ignore[call-overload]
        return Records(
            LeafFit(
                name,
                as_datum(self.values[at]),
                int(rows[at]),
                weights[at],
                actuals[at],
                expecteds[at],
                node in empty,
            )
            for at, (node, name) in enumerate(self.spec.leaf_names.items())
        )


def empty_leaves(spec: Decision) -> set[int]:
    """The leaves that are proved to take no input."""
    program = lower(spec)
    search = program.search()
    with paused(), suppress(UndecidedError):
        regions = leaf_regions(program, search, program.assumed)
        return spec.leaves.keys() - {at for at, each in regions if search.find(each) is not None}
    return set()
