"""`predict`, `predict_proba` and `assign`: score data that is in memory, or a file as a whole."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from rulec.data.options import ReadKeywords, read_options
from rulec.scoring.rows.refusals import refuse_partial
from rulec.scoring.scorer import Scorer, scorer_of, warn_if_stale
from rulec.spec.model import Decision, Spec, decision_of, once
from rulec.spec.steps import Policy
from rulec.support.errors import OptionError
from rulec.support.fork_lock import holding_off_forks

if TYPE_CHECKING:
    from rulec.scoring.steps.scorer import StepScorer


def is_spark(data: object) -> bool:
    return type(data).__module__.startswith("pyspark.sql")


@once
def _step_scorer(policy: Policy) -> StepScorer:
    from rulec.scoring.steps.scorer import step_scorer_of

    return step_scorer_of(policy)


def _scorer(spec: Decision) -> Scorer:
    scorer = scorer_of(spec)
    warn_if_stale(spec)
    return scorer


@holding_off_forks
def predict(
    spec: Spec,
    data: Any,
    *,
    partial: bool = False,
    steps: bool = False,
    floats: bool = False,
    **read: Unpack[ReadKeywords],
) -> Any:
    """Each row's outcome as an array; for several outputs, a dict of arrays.

    `data` is a path, a data frame, a dict of columns, or a 2-D array of the inputs in order. A row
    without an answer raises NoAnswerError. With `partial`, a row with a blank is answered if every
    value in its place gives the same outcome. With `steps`, the dict has the `let`s as well.
    `floats` lets Spark use floats for steps that it cannot compute exactly.
    """
    if is_spark(data):
        from rulec import spark

        return spark.predict(spec, data, partial=partial, steps=steps, floats=floats, **read)
    if isinstance(spec, Policy):
        refuse_partial(partial)
        names = tuple(spec.step_of if steps else [each.name for each in spec.outputs])
        arrays = _step_scorer(spec).arrays(data, names, read_options(read))
        return arrays if steps or len(names) > 1 else arrays[names[0]]
    spec = decision_of(spec)
    scorer = _scorer(spec)
    values, options = scorer.outcomes.values, read_options(read)
    if len(values) == 1 and not (partial or steps):
        return scorer.look_up(values[spec.outputs[0].name], data, options, report=True)
    placement = scorer.place(scorer.read(data, options), partial)
    leaves = placement.require()
    placement.fallen().report(len(leaves))
    found = {name: by_leaf.take(leaves) for name, by_leaf in values.items()}
    return found if steps or len(found) > 1 else found.popitem()[1]


@holding_off_forks
def predict_proba(
    spec: Spec,
    data: Any,
    *,
    output: str | None = None,
    floats: bool = False,
    **read: Unpack[ReadKeywords],
) -> Any:
    """Each row's class shares: rows by classes, in the output's declared order, else sorted."""
    if is_spark(data):
        from rulec import spark

        return spark.predict(spec, data, proba=True, output=output, floats=floats, **read)
    if isinstance(spec, Policy):
        from rulec.scoring.steps.shares import shares_of

        policy, _, names = shares_of(spec, output)
        arrays = _step_scorer(policy).arrays(data, names, read_options(read))
        return np.array([*arrays.values()], np.float64).T
    spec = decision_of(spec)
    scorer = _scorer(spec)
    return scorer.look_up(scorer.outcomes.shares(output), data, read_options(read), report=True)


@holding_off_forks
def assign(spec: Spec, data: Any, *, step: str | None = None, **read: Unpack[ReadKeywords]) -> Any:
    """The name of each row's leaf; in a spec with steps, of its leaf in the block `step`."""
    if step is not None or not isinstance(spec, Decision):
        from rulec.scoring.steps.leaves import leaf_names

        if is_spark(data):
            raise OptionError("a step's leaves are found outside Spark; give a local frame")
        return leaf_names(spec, step, data, read_options(read))
    scorer = scorer_of(spec)
    if is_spark(data):
        from rulec import spark

        return spark.predict(spec, data, **read)
    return scorer.look_up(scorer.outcomes.names, data, read_options(read))
