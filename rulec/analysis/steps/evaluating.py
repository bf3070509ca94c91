"""`evaluate` for a Policy: one step against what was observed, overall and by another step.

There are no leaves to add up by, so rows with the same prediction make a group, and the measures
are those of a tree with a leaf for each.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulec.analysis.evaluation import Evaluation, GroupFit
from rulec.analysis.measures import (
    Measures,
    class_measures,
    number_measures,
    probability_measures,
    rank_measures,
)
from rulec.analysis.observing import without_absent_weights
from rulec.analysis.steps.outputs import has_classes, numbered_classes
from rulec.analysis.tallying import event_among
from rulec.data.convert.cells import Array
from rulec.data.options import ReadOptions
from rulec.data.table import Table
from rulec.geometry.steps.trees import step_named
from rulec.geometry.witnesses import as_datum
from rulec.learner.cart.response import Response
from rulec.learner.problem.options import Options, column_name
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import column_source, event_of, recorded
from rulec.scoring.steps.leaves import leading_to
from rulec.scoring.steps.results import Result
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.scoring.steps.shares import share_name, shares_of
from rulec.scoring.totals import class_totals, number_totals
from rulec.spec.printer import show_name, show_value
from rulec.spec.steps import Policy, Step
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted, listed
from rulec.support.records import Records


class _Fit(NamedTuple):
    measures: Measures
    constant: Measures | None
    observed: Array | None = None  # by row: a number, or whether the event happened
    predicted: Array | None = None  # the same, if the step is on that scale
    title: str = ""  # of `observed`
    classes: Sequence[Value] = ()
    confusion: Array | None = None
    note: str = ""


def evaluate_steps(
    policy: Policy,
    data: Any,
    target: Any,
    output: str | None,
    by: str | None,
    asked: Options,
    skip_refused: bool,
    reading: ReadOptions,
) -> Evaluation:
    """`asked` has the weights, exposure, task and event that the caller gave."""
    if target is None and (target := recorded(policy, "target")) is None:
        raise OptionError("the spec was not learned, so name the observed column with --target")
    for name in filter(None, (output, by)):
        if step_named(policy, name).is_list:
            raise OptionError(f"{show_name(name)} is a list; name a step with one value")
    output = output or _predicting(policy, target, by)
    classes: Sequence[Value] = ()
    share_names: Sequence[str] = ()
    added: Sequence[Step] = ()
    if has_classes(policy, output) or asked.task == "classification":
        if asked.task == "regression":
            raise OptionError(f"regression needs numbers, but {output} is not one")
        extended, classes, share_names = shares_of(policy, output)
        added = extended.steps[len(policy.steps) :]
    elif not policy.variables[output].type.is_number:
        raise OptionError(f"{show_name(output)} is a date; name a number or a label")
    names = list(dict.fromkeys([output, *share_names, *filter(None, [by])]))
    scorer = step_scorer_of(leading_to(policy, names, added))
    learned = Options.recorded(policy.learned, weights=asked.weights, exposure=asked.exposure)
    named = (each for each in (target, asked.weights, learned.exposure) if isinstance(each, str))
    table = scorer.read(data, reading, named)
    options = Options(weights=learned.weights, exposure=learned.exposure)
    options = without_absent_weights(options, asked.weights, lambda it: table.find(it) is not None)
    if learned.loss == "poisson" and not classes:
        options = replace(options, loss="poisson")
    event = event_of(policy, target, asked.event)
    response = _observed(table, target, options, policy.variables[output].type, classes, event)

    scored = scorer.score(table, names)
    refused = np.intersect1d(scored.refused, response.rows)
    if not skip_refused:
        replace(scored, refused=refused).require()
    answered = np.setdiff1d(response.rows, refused, assume_unique=True)
    numbers = _as_numbers(scored.results[output])
    rows = answered[~np.isnan(numbers[answered])]
    if not len(rows):
        raise DataError("there is nothing to evaluate: no row has an outcome and a target")
    weights = np.ones(len(rows)) if response.weight is None else response.weight[rows]
    if classes and not set(classes).isdisjoint(response.classes):
        shares = np.column_stack([scored.results[name].values[rows] for name in share_names])
        fit = _of_classes(response, rows, weights, scored.results[output], classes, shares, event)
    else:
        type = policy.variables[output].type
        fit = _of_numbers(response, rows, weights, numbers[rows], output, type, event)
        by = by or (None if type.is_number else output)
    left_out = {"no answer": len(refused), "a missing outcome": len(answered) - len(rows)}
    notes = [
        f"the measures leave out {counted(n, 'row')} with {it}" for it, n in left_out.items() if n
    ]
    amounts = {"weights": options.weights, "exposure": options.exposure}
    return Evaluation(
        response.name,
        fit.measures,
        {"constant": fit.constant} if fit.constant else {},
        Records(),
        " × ".join(column_name(it, role) for role, it in amounts.items() if it is not None),
        tuple(map(as_datum, fit.classes)),
        fit.confusion,
        (*filter(None, [fit.note]), *notes),
        output,
        by,
        fit.title,
        Records(_groups(scored.results[by], rows, weights, fit) if by else ()),
        len(rows),
        fit.observed is not None
        and not response.loss.is_rate
        and bool(np.isin(fit.observed, (0, 1)).all()),
    )


def _predicting(policy: Policy, target: Any, by: str | None) -> str:
    names = [each.name for each in policy.outputs if not policy.step_of[each.name].is_list]
    own = column_name(target, "") or recorded(policy, "target")
    shared = [name for name in names if _has_share_steps(policy, name)]
    chances = [name for name in names if name.startswith("p_") or name == "probability"]
    for found in [own] * (own in names), names, shared, chances, [by] * (by is not None):
        if len(found) == 1:
            return str(*found)
    raise OptionError(f"name one of the spec's outputs with --output: {listed(names, last='or')}")


def _has_share_steps(policy: Policy, name: str) -> bool:
    labels: Sequence[Value] = policy.variables[name].type.labels or numbered_classes(policy, name)
    shares = map(share_name, labels or (False, True))
    return has_classes(policy, name) and any(each in policy.step_of for each in shares)


def _observed(
    table: Table,
    target: Any,
    options: Options,
    type: Type,
    classes: Sequence[Value],
    event: str | None,
) -> Response:
    """In the spec's own classes if it holds any of them, and otherwise as it comes."""
    as_classes = replace(options, task="classification")
    if classes and type.is_label:
        if event is not None and f"not {event}" in classes:
            return read_response(table, target, replace(as_classes, event=event), type)
        source, name = column_source(table, target, "outcome", "target")
        column = source.column(name, Type(Kind.CATEGORY), [*map(str, classes)])
        if (column.values[~column.blanks()] < len(classes)).any():
            return read_response(table, target, as_classes, Type(Kind.LABELS, labels=column.labels))
    if classes and not type.is_label:
        with suppress(DataError):
            return read_response(table, target, as_classes, type)
    found = read_response(table, target, options)
    is_flag = not found.loss.is_rate and np.isin(found.y[found.rows], (0, 1)).all()
    if found.classes or not (event is not None or (is_flag and classes)):
        return found
    return read_response(table, target, as_classes)


def _as_numbers(result: Result) -> Array:
    """Labels by their order, and NaN for what is missing."""
    if result.distinct is None:
        return result.values
    order: dict[object, int] = {
        label: at for at, label in enumerate(result.type.labels or (False, True))
    }
    ranks = [
        np.nan if it is None else order.get(it, len(order) + at)
        for at, it in enumerate(result.distinct)
    ]
    return np.array(ranks, np.float64).take(result.values)


def _of_classes(
    response: Response,
    rows: Array,
    weights: Array,
    result: Result,
    known: Sequence[Value],
    shares: Array,
    event: str | None,
) -> _Fit:
    y = response.y[rows].astype(np.intp)
    seen = [response.classes[at] for at in np.unique(y)]
    column: dict[Any, int] = {it: at for at, it in enumerate(dict.fromkeys([*known, *seen]))}
    y = np.array([column.get(each, 0) for each in response.classes]).take(y)
    distinct, codes = np.unique(result.values[rows], return_inverse=True)
    labels = (
        distinct.tolist() if result.distinct is None else [result.distinct[it] for it in distinct]
    )
    chosen = np.array([column.setdefault(each, len(column)) for each in labels]).take(codes)
    shares = np.pad(np.nan_to_num(shares), ((0, 0), (0, len(column) - len(known))))
    actual = class_totals(np.arange(len(y)), len(y), y, weights, tuple(column)).weights
    confusion = class_totals(y, len(column), chosen, weights, tuple(column)).weights
    overall = actual.sum(axis=0, keepdims=True)
    constant = class_measures(overall, overall / overall.sum(), overall.argmax(axis=1))
    measures, classes = class_measures(actual, shares, chosen), list(column)
    at = event_among(classes, overall[0], event)
    if at is None:
        return _Fit(
            measures, constant, y == chosen, shares.max(axis=1), "right", classes, confusion
        )
    ranks = rank_measures(shares[:, at], actual[:, at], weights - actual[:, at])
    measures |= {"gini": ranks["gini"], "ks": ranks["ks"]}
    label = show_value(classes[at])
    title = f"{label} rate" if isinstance(classes[at], str) else f"rate of {label}"
    return _Fit(measures, constant, y == at, shares[:, at], title, classes, confusion)


def _of_numbers(
    response: Response,
    rows: Array,
    weights: Array,
    numbers: Array,
    output: str,
    type: Type,
    event: str | None,
) -> _Fit:
    y, what = response.y[rows], show_name(response.name)
    is_chance = type.is_number and 0 <= numbers.min() <= numbers.max() <= 1
    if response.classes:
        sizes = np.bincount(y.astype(np.intp), weights, len(response.classes))
        event = event or next(
            (str(it) for it in response.classes if share_name(it) == output), None
        )
        at = event_among(response.classes, sizes, event)
        is_yes = at is not None and str(response.classes[at]).casefold() in ("true", "yes", "1")
        if at is None or (is_chance and event is None and not is_yes):
            holds = listed([*map(show_value, response.classes)], 4)
            raise DataError(
                f"{what} holds {holds}; name the one that {output} is about with --event"
            )
        y = (y == at).astype(np.float64)
        what = what if is_yes else show_value(response.classes[at])
    is_flag = not response.loss.is_rate and np.isin(y, (0, 1)).all()
    title = f"{what} rate" if is_flag else f"mean {what}"
    if not type.is_number and not (is_flag and type.kind in (Kind.ORDERED, Kind.BOOLEAN)):
        return _Fit({}, None, y, None, title)
    if is_flag and not is_chance:
        hits, others = weights * y, weights * (1 - y)
        ranks, way = rank_measures(numbers, hits, others), "higher"
        if (ranks["gini"] or 0) < 0:
            ranks, way = rank_measures(-numbers, hits, others), "lower"
        note = f"{show_name(output)} ranks the rows: the {way} it is, the higher the {title}"
        return _Fit(ranks, None, y, None, title, note=note)
    outcomes, groups = np.unique(numbers, return_inverse=True)
    totals = number_totals(groups, outcomes, y, weights, response.loss.is_rate)
    mean = np.full(len(outcomes), np.average(y, weights=weights))
    error = float(np.average(np.abs(y - mean[0]), weights=weights))
    measures = number_measures(totals, outcomes)
    constant = number_measures(totals, mean) | {"mae": error}
    if chances := probability_measures(totals, outcomes):
        measures |= chances | rank_measures(numbers, weights * y, weights * (1 - y))
        constant |= probability_measures(totals, mean)
    return _Fit(measures, constant, y, numbers, title)


def _groups(result: Result, rows: Array, weights: Array, fit: _Fit) -> list[GroupFit]:
    _, firsts, groups = np.unique(_as_numbers(result)[rows], return_index=True, return_inverse=True)
    picked = result._replace(values=result.values[rows[firsts]], long={}).array().tolist()
    totals = np.bincount(groups, weights)
    means = [
        [None] * len(totals)
        if each is None
        else (np.bincount(groups, each * weights) / totals).tolist()
        for each in (fit.observed, fit.predicted)
    ]
    values = [None if each != each else each for each in picked]
    return list(map(GroupFit, values, np.bincount(groups).tolist(), totals.tolist(), *means))
