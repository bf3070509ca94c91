"""`rules`: a row for each leaf, with its whole condition and what is seen there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from rulec.analysis.evaluation import show_number, show_share
from rulec.analysis.observing import observed_response, without_absent_weights
from rulec.analysis.rule_table import Rule, Rules
from rulec.analysis.tallying import Tally, event_among, tally_rows, tally_statistics
from rulec.analysis.wording import whole_conditions
from rulec.data.convert.cells import Array
from rulec.data.options import ReadKeywords, ReadOptions, read_options
from rulec.geometry.steps.trees import Part, parts_of, step_named
from rulec.geometry.witnesses import as_datum
from rulec.learner.problem.options import Options
from rulec.learner.problem.target import event_of, recorded
from rulec.scoring.rows.inputs import Inputs
from rulec.scoring.scorer import scorer_of, warn_if_stale
from rulec.spec.computed import Computed
from rulec.spec.model import Decision, Spec, require_spec
from rulec.spec.printer import show_name, show_outcome, show_value
from rulec.spec.steps import Step, as_policy
from rulec.support.collector import paused
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted

_GIVE_MEANS = None, "squared", "poisson"  # of the losses


class _Seen(NamedTuple):
    tallies: Sequence[Tally | None]  # of each part
    target: str
    blank: Sequence[str] = ()  # the inputs that have blanks
    refused: int = 0


@paused()
def rules(
    spec: Spec,
    data: Any = None,
    target: Any = None,
    *,
    step: str | None = None,
    event: str | None = None,
    weights: Any = None,
    exposure: Any = None,
    **read: Unpack[ReadKeywords],
) -> Rules:
    """Each leaf's whole condition and outcome, with its rows, rate or mean, and lift.

    The figures come from `data` and its `target`, or else from the spec's statistics. The leaves
    that account for most of the target's variance come first. A spec with steps gives the leaves of
    each block and term, or of one `step`, in the order of the file.
    """
    require_spec(spec)
    reading = read_options(read)
    steps = as_policy(spec).steps if step is None else [step_named(spec, step)]
    steps = [each for each in steps if each.trees]
    if step is None and recorded(spec, "form") and recorded(spec, "event"):
        steps = [each for each in steps if not each.is_output] or steps  # leave out the verdict
    if not steps:
        raise OptionError(f"{show_name(step) if step else 'the spec'} has no branches to list")
    parts = [part for each in steps for part in parts_of(spec, each)]
    asked, event = event, event_of(spec, target, event)
    if data is not None:
        options = Options.recorded(spec.learned, weights=weights, exposure=exposure)
        options = Options(weights=options.weights, exposure=options.exposure, event=event)
        seen = _from_data(spec, steps, parts, data, target, options, weights, reading)
    elif any(each is not None for each in (target, weights, exposure)):
        raise OptionError("a target, weights or exposure need data")
    else:
        are_means = isinstance(spec, Decision) and recorded(spec, "loss") in _GIVE_MEANS
        if isinstance(spec, Decision):
            warn_if_stale(spec)
        tallies = [tally_statistics(part.tree, are_means) for part in parts]
        if event != recorded(spec, "event") and not any(it and it.classes for it in tallies):
            raise OptionError(f"the spec has no counts of {event}; give the data with --data")
        seen = _Seen(tallies, recorded(spec, "target") or spec.outputs[0].name)

    found: list[Rule] = []
    measure = summary = ""
    for part, tally in zip(parts, seen.tallies, strict=True):
        listed = list(_listed(spec, part, seen.blank))
        if tally is not None:
            figures = _Figures(tally, part.tree, seen.target, event, asked is not None)
            listed = [figures.added(rule, at) for at, rule in enumerate(listed)]
            if part.step is None:
                listed = [listed[at] for at in figures.most_telling()]
            measure, summary = measure or figures.title, summary or figures.summary
        found += listed
    notes = []
    if spec.catch_all:
        notes.append("Blanks and new labels that no rule names follow the spec's `else` branches.")
    if seen.refused:
        notes.append(f"The figures leave out {counted(seen.refused, 'row')} with no answer.")
    is_single = isinstance(spec, Decision) and len(spec.outputs) == 1
    heading = show_name(spec.outputs[0].name) if is_single else "outcome"
    return Rules(found, heading, measure, summary, notes)


def _listed(spec: Spec, part: Part, blank: Sequence[str]) -> Iterator[Rule]:
    tree = part.tree
    conditions = whole_conditions(spec, tree, blank)
    for (node, leaf), condition in zip(tree.leaves.items(), conditions, strict=True):
        is_text = len(leaf.values) > 1 or isinstance(leaf.values[0], Computed)
        outcome = str.__str__(show_outcome(tree, leaf)) if is_text else as_datum(leaf.values[0])
        yield Rule(part.step, part.term, tree.leaf_names[node], condition, outcome)


def _from_data(
    spec: Spec,
    steps: Sequence[Step],
    parts: Sequence[Part],
    data: Any,
    target: Any,
    options: Options,
    weights: Any,
    reading: ReadOptions,
) -> _Seen:
    usual = [recorded(spec, "target") or each.name for each in spec.outputs]
    named = [each for each in (target, weights, options.exposure) if isinstance(each, str)]
    if isinstance(spec, Decision):
        table = scorer_of(spec).read(data, reading, named)
        placement = scorer_of(spec).place(table, once=True)
        placed, refused, inputs = [placement.leaves.clip(-1)], placement.refused, placement.inputs
    else:
        from rulec.scoring.steps.leaves import LeafFinder

        finder = LeafFinder(spec, steps)
        table = finder.read(data, reading, named)
        placed, scored = finder.place(table)
        refused, inputs = scored.refused, scored.inputs
    if len(refused) == len(table):
        (placement if isinstance(spec, Decision) else scored).require()
        raise DataError(f"{table.source or 'the data'} has no rows")
    if target is None:
        target = next((name for name in usual if table.find(name) is not None), None)
    answered = np.ones(len(table), np.bool_)
    answered[refused] = False
    response = None
    if target is not None:
        options = without_absent_weights(options, weights, lambda it: table.find(it) is not None)
        response = observed_response(spec, table, target, options)
        response = replace(response, rows=response.rows[answered[response.rows]])
    elif options.event is not None and options.event != recorded(spec, "event"):
        raise OptionError("an event needs the observed column; name it with --target")
    tallies = [
        tally_rows(leaves if response else leaves[answered], len(part.tree.leaves), response)
        for part, leaves in zip(parts, placed, strict=True)
    ]
    return _Seen(tallies, response.name if response else "", _with_blanks(inputs), len(refused))


def _with_blanks(inputs: Inputs) -> list[str]:
    axes = inputs.program.axes
    return [axes[at].name for at, column in inputs.columns.items() if column.blanks().any()]


class _Figures:
    """Each leaf's share of the rows, its rate or mean, and its lift."""

    def __init__(
        self, tally: Tally, tree: Decision, target: str, event: str | None, is_asked: bool
    ) -> None:
        self._tally, self.title = tally, ""
        self._total = np.nansum(tally.rows)
        self.summary = counted(round(self._total), "row")
        self._is_rate = bool(tally.classes) or event is not None
        self._values = self._bases = np.full(len(tally.rows), np.nan)
        self._telling = np.nan_to_num(tally.rows)
        if tally.totals is None or not tally.weight.any():
            return
        overall = tally.totals.sum(axis=0) / tally.weight.sum()
        with np.errstate(invalid="ignore"):
            means = tally.totals / tally.weight[:, None]
        column: int | Array | None = 0
        if tally.classes:
            named = event if is_asked or event in tally.classes else None
            column = event_among(tally.classes, overall, named)
        if column is None:
            position = {label: at for at, label in enumerate(tally.classes)}
            own = [position.get(leaf.values[0], -1) for leaf in tree.leaves.values()]  # type: ignore[arg-type]
            column, self.title = np.array([*own, -1]), "class rate"
            self._telling = tally.weight * np.nansum((means - overall) ** 2, axis=1)
        else:
            label = tally.classes[column] if tally.classes else event
            is_word = isinstance(label, str) and label.casefold() not in ("yes", "true", "1")
            name = show_value(label) if is_word else show_name(target)
            if not is_word and self._is_rate and str(label).casefold() in ("false", "0"):
                name = f"not {name}"
            self.title = f"{name} rate" if self._is_rate else f"mean {name}"
            shown = show_share if self._is_rate else lambda mean: show_number(mean, 3)
            self.summary += f"; {self.title} {shown(overall[column])}"
            self._telling = tally.weight * np.nan_to_num(means[:, column] - overall[column]) ** 2
        picked = np.broadcast_to(column, len(means))
        self._values = np.where(picked < 0, np.nan, means[np.arange(len(means)), picked])
        if not (means < 0).any():  # a ratio of means with either sign tells nothing
            self._bases = np.where(overall[picked] > 0, overall[picked], np.nan)

    def added(self, rule: Rule, at: int) -> Rule:
        rows, value = _known(self._tally.rows[at]), _known(self._values[at])
        return rule._replace(
            rows=None if rows is None else round(rows),
            share=rows / float(self._total) if rows is not None and self._total else None,
            rate=value if self._is_rate else None,
            mean=None if self._is_rate else value,
            lift=_known(self._values[at] / self._bases[at]),
        )

    def most_telling(self) -> list[int]:
        order: list[int] = np.lexsort((-self._tally.rows[:-1], -self._telling[:-1])).tolist()
        return order


def _known(number: float) -> float | None:
    return None if number != number else float(number)
