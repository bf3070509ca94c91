"""A spec beside the data that it predicts: each row's leaf, and what was observed there."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.data.convert.cells import Array
from rulec.data.table import Table
from rulec.learner.cart.response import Response
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import recorded
from rulec.scoring.outcomes import Outcomes
from rulec.scoring.scorer import scorer_of
from rulec.spec.model import Decision, Spec, decision_of
from rulec.support.errors import OptionError


def target_of(
    spec: Spec, target: Any, output: str | None, tree: Decision | None = None
) -> tuple[Any, int]:
    """The target, by default the one that was learned, and the position of its output.

    `tree` is the block in question, if the spec has steps.
    """
    tree = tree or decision_of(spec)
    if target is None and (target := recorded(spec, "target")) is None:
        raise OptionError("the spec was not learned, so name the observed column with --target")
    names = [each.name for each in tree.outputs]
    if output is None and isinstance(target, str) and target in names:
        output = target
    return target, Outcomes(tree).position(output)


def without_absent_weights(options: Options, asked: Any, has: Callable[[str], bool]) -> Options:
    """Fresh data need not carry the weights that the spec was learned with."""
    if asked is not None or options.weights is None or has(options.weights):
        return options
    logging.getLogger("rulec").info("no column %s, so rows count equally", options.weights)
    return replace(options, weights=None)


def leaves_of(
    spec: Decision, table: Table, response: Response, skip_refused: bool = False
) -> Array:
    """Each row's leaf. Those that were observed must have one, unless they are to be skipped."""
    placement = scorer_of(spec).place(table, once=True)
    if len(placement.refused) and not skip_refused:
        observed = response.rows[placement.leaves[response.rows] < 0]
        replace(placement, refused=observed).require()
    return placement.leaves


def observed_response(spec: Spec, table: Table, target: Any, options: Options) -> Response:
    """Numbers are classes where the spec counts them so, or where they are only 0 and 1."""
    plain = replace(options, event=None)
    if options.event is not None:
        return read_response(table, target, replace(options, task="regression"))
    found = read_response(table, target, plain)
    is_counted = isinstance(spec, Decision) and scorer_of(spec).outcomes.counted is not None
    is_own = is_counted and found.name == recorded(spec, "target")
    is_flag = not found.has_exposure and np.isin(found.y[found.rows], (0, 1)).all()
    if found.classes or not (is_own or is_flag):
        return found
    return read_response(table, target, replace(plain, task="classification"))
