"""Users' rows in the leaves of a spec's trees, with what was observed there."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from rulec.analysis.observing import observed_response, without_absent_weights
from rulec.analysis.tallying import tally_rows
from rulec.data.options import ReadOptions
from rulec.data.table import Table
from rulec.geometry.steps.plan import formula_of
from rulec.geometry.steps.trees import Part
from rulec.learner.cart.response import Response
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import event_of, recorded
from rulec.pictures.data.rows import leaves_of, read_rows
from rulec.pictures.data.tallies import Tally
from rulec.pictures.data.targets import default_target
from rulec.pictures.draw.palette import Palette
from rulec.scoring.scorer import scorer_of
from rulec.scoring.steps.leaves import LeafFinder, leading_to
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.computed import Computed
from rulec.spec.conditions import Compare
from rulec.spec.inference import type_of
from rulec.spec.model import Decision, Spec
from rulec.spec.steps import Policy, Step, as_policy
from rulec.spec.types import Variable
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted

logger = logging.getLogger("rulec")


class Placed:
    """`palette` is that of a plain tree, and tells whether its outcomes are numbers."""

    def __init__(
        self,
        spec: Spec,
        parts: Sequence[Part],
        data: Any,
        target: Any,
        options: ReadOptions,
        palette: Palette | None,
    ) -> None:
        self._spec, is_asked = spec, target is not None
        if isinstance(spec, Decision):
            assert palette is not None
            self.table = table = read_rows(spec, data, options, target)
            self._leaves = {(None, None): leaves_of(spec, table).clip(-1)}
            self._answered = self._leaves[None, None] >= 0
            target = target if is_asked else default_target(spec, table, palette)
        else:
            assert isinstance(spec, Policy)
            self._place_in_steps(spec, parts, data, options, target)
            if not is_asked and self.table.find(recorded(spec, "target") or "") is not None:
                target = recorded(spec, "target")
        self.refused = int((~self._answered).sum())
        self.target, self.response = target, None
        try:
            self.response = None if target is None else self._observed(palette)
        except DataError as error:
            if is_asked:
                raise
            # Nobody asked for it, and new rows often have a target column that is still empty.
            logger.warning("the target is left out: %s", error)
            self.target = None

    def _place_in_steps(
        self, spec: Policy, parts: Sequence[Part], data: Any, options: ReadOptions, target: Any
    ) -> None:
        named = [target] * isinstance(target, str)
        steps = [spec.step_of[name] for name in dict.fromkeys(str(each.step) for each in parts)]
        if steps:
            finder = LeafFinder(spec, steps)
            self.table = finder.read(data, options, named)
            found, scored = finder.place(self.table)
        else:
            scorer = step_scorer_of(spec)
            self.table = scorer.read(data, options, named)
            found, scored = [], scorer.score(self.table, scorer.outputs)
        keys: list[Any] = [(each.name, at) for each in steps for at in range(len(each.trees))]
        self._leaves = dict(zip(keys, found, strict=True))
        self._answered = np.ones(len(self.table), np.bool_)
        self._answered[scored.refused] = False

    def _observed(self, palette: Palette | None) -> Response:
        spec, table = self._spec, self.table
        learned = Options.recorded(spec.learned)
        event = event_of(spec, self.target)
        options = Options(weights=learned.weights, exposure=learned.exposure, event=event)
        options = without_absent_weights(options, None, lambda it: table.find(it) is not None)
        if options.exposure is not None and table.find(options.exposure) is None:
            options = replace(options, exposure=None)
        if palette and palette.is_numeric:
            found = observed_response(spec, table, self.target, options)
            if Decimal(0) in found.classes or Decimal(1) in found.classes:
                found = read_response(table, self.target, replace(options, task="regression"))
        else:
            found = self._classes_or_numbers(options, by_class=palette is not None)
        return replace(found, rows=found.rows[self._answered[found.rows]])

    def _classes_or_numbers(self, options: Options, by_class: bool) -> Response:
        """Two classes keep their own names. Of more, an event stands against the rest."""
        read = partial(observed_response, self._spec, self.table, self.target)
        found = read(replace(options, event=None))
        if options.event is not None and len(found.classes) != 2:
            return replace(read(options), classes=(f"not {options.event}", options.event))
        if by_class and not found.classes and self._is_counted:
            return read(replace(options, task="classification"))
        return found

    @property
    def _is_counted(self) -> bool:
        spec = self._spec
        return isinstance(spec, Decision) and scorer_of(spec).outcomes.counted is not None

    def is_like(self, palette: Palette | None) -> bool:
        """Whether the target is of the outcomes' kind, so that both can have the same colours."""
        if palette is None or self.response is None:
            return False
        classes = self.response.classes
        return not classes if palette.is_numeric else not palette.classes.keys().isdisjoint(classes)

    def tally(self, part: Part, fewest: int = 1) -> Tally:
        """A leaf with fewer than `fewest` observed rows gives no rate."""
        key: Any = part.step, part.step and (part.term or 1) - 1
        leaves, count, response = self._leaves[key], len(part.tree.leaves), self.response
        everyone = tally_rows(leaves[self._answered], count, None)
        if response is None:
            return Tally(part.tree, everyone)
        seen = tally_rows(leaves, count, response)
        withheld = (seen.rows > 0) & (seen.rows < fewest)
        event = event_of(self._spec, self.target)
        return Tally(part.tree, seen._replace(rows=everyone.rows), response.name, event, withheld)


def warn_of_refused(rows: int) -> None:
    if rows:
        logger.warning("not counted: %s with no answer", counted(rows, "row"))


def as_tested(
    spec: Spec, tree: Decision, data: Any, target: Any, options: ReadOptions
) -> tuple[dict[str, Any], Any]:
    """The data as one block of a spec sees it: a column for each value that it tests."""
    policy = as_policy(spec)
    types = {name: each.type for name, each in policy.variables.items()}
    names: dict[str, str] = {}
    added = []
    for at, name in enumerate(each.name for each in tree.inputs):
        names[name] = name
        if isinstance(name, Computed):
            names[name] = f"tested value {at}"
            definition = formula_of(name) or Compare(name, "=", True)
            added.append(Step((Variable(names[name], type_of(definition, types)),), definition))
    own = tree.outputs[0].name
    scorer = step_scorer_of(leading_to(policy, [own], added))
    table: Table = scorer.read(data, options, [target] * isinstance(target, str))
    scored = scorer.score(table, [own, *names.values()])
    warn_of_refused(len(scored.refused))
    kept = np.delete(np.arange(len(table)), scored.refused)
    columns = {name: scored.results[held].array()[kept] for name, held in names.items()}
    if target is None:
        return columns, None
    response = read_response(table, target, Options())
    if response.classes and tree.outputs[0].type.is_number:
        raise OptionError(
            f"{own} is a number, so its regions cannot be coloured by {response.name}; "
            "--kind tree shows the rate in each leaf"
        )
    observed = np.full(len(table), None)
    values = response.y[response.rows]
    labels = np.array(response.classes, object)
    observed[response.rows] = labels[values.astype(np.intp)] if response.classes else values
    return columns, observed[kept].tolist()
