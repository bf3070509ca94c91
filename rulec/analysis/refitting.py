"""`refit`: keep a spec's splits and its text, and estimate its leaves afresh."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate
from typing import Any, Unpack

import numpy as np

from rulec.analysis.observing import leaves_of, target_of
from rulec.analysis.steps.refitting import refit_sum
from rulec.analysis.tallying import tally_rows
from rulec.data.convert.cells import Array
from rulec.data.inference import infer_column
from rulec.data.options import ReadKeywords, read_options
from rulec.data.table import Table
from rulec.geometry.steps.trees import block_step, tree_of
from rulec.language.formatter import format_text
from rulec.language.locating import located
from rulec.language.parser import parse
from rulec.learner.cart.response import Response
from rulec.learner.leaves import estimate_leaves
from rulec.learner.problem.options import Options, column_name
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import column_source, event_of, recorded
from rulec.learner.start import mention_broken_claims
from rulec.scoring.outcomes import Outcomes
from rulec.scoring.rows.reasons import line_of
from rulec.scoring.scorer import scorer_of
from rulec.scoring.steps.leaves import LeafFinder
from rulec.spec.computed import Computed
from rulec.spec.diagnostics import SpecError
from rulec.spec.findings import Edit
from rulec.spec.model import (
    DEFAULT_OUTPUT,
    Decision,
    Leaf,
    Learned,
    Spec,
    Stats,
    decision_of,
    require_spec,
)
from rulec.spec.printer import (
    fingerprint,
    learned_event,
    quoted,
    show_assignments,
    show_leaf,
    show_name,
    show_type,
)
from rulec.spec.steps import Policy, as_policy
from rulec.spec.types import Kind, Span, Type
from rulec.support.collector import paused
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted, listed

logger = logging.getLogger("rulec")


@paused()
def refit(
    spec: Spec,
    data: Any,
    target: Any = None,
    *,
    output: str | None = None,
    step: str | None = None,
    weights: Any = None,
    exposure: Any = None,
    loss: str | None = None,
    task: str | None = None,
    event: str | None = None,
    class_threshold: float | None = None,
    digits: int | None = None,
    **read: Unpack[ReadKeywords],
) -> Spec:
    """The spec with new outcomes and statistics in every leaf that is not `[fixed]`.

    The target and the options default to those that a learned spec records. With an `event`, the
    outcomes are the probability of that label. A leaf that gets no rows keeps its outcome; that,
    and any claim that no longer holds, is logged as a warning. In a spec with steps, `step` names
    the block; a leaf that is a formula stays. A learned sum or scorecard has all its leaves
    estimated together.
    """
    require_spec(spec)
    if isinstance(spec, Policy) and step is None and output in spec.step_of:
        step = output
    whole = located(spec)
    if isinstance(whole, Policy) and step is None and recorded(spec, "form"):
        if any(each is not None for each in (loss, task, event, class_threshold)):
            raise OptionError("a sum or a scorecard is refitted with the loss and event it has")
        options = Options.recorded(spec.learned, weights=weights, exposure=exposure, digits=digits)
        together = refit_sum(whole, data, target, options, read_options(read))
        refitted = _read(_edited(whole, together), whole)
        mention_broken_claims(refitted)
        return refitted
    tree = tree_of(whole, step)
    target, position = target_of(spec, target, output or step, tree)
    if task is None and loss is None and Outcomes(tree).counted == position:
        task = "classification"
    options = Options.recorded(
        spec.learned,
        weights=weights,
        exposure=exposure,
        loss=loss,
        task=task,
        class_threshold=class_threshold,
        digits=digits,
    )
    named = [*options.named_columns, *[target] * isinstance(target, str)]
    finder = LeafFinder(whole, [block_step(whole, step)]) if isinstance(whole, Policy) else None
    table = (finder or scorer_of(decision_of(spec))).read(data, read_options(read), named)
    asked, event = event, event_of(spec, target, event)
    type = _output_type(whole, tree.outputs[position].name, table, target, event)
    if asked is not None and type is not None and not type.is_number:
        raise OptionError("an event needs outcomes that are numbers")
    response = read_response(table, target, replace(options, event=event), type)
    if _would_round_rates(response):
        if loss or task or event is not None or response.loss.is_rate:
            raise OptionError(
                f"{show_name(tree.outputs[position].name)} is an integer, so the rates of "
                f"{response.name} would be rounded away; declare it `real`"
            )
        logger.info(
            "%s is 0 or 1 and the output is an integer, so each leaf gets its commoner class and "
            "its shares; declare the output `real` for rates",
            response.name,
        )
        options = replace(options, loss=None, task="classification")
        response = read_response(table, target, options, type)
    if finder:
        (leaves,), scored = finder.place(table)
        replace(scored, refused=response.rows[leaves[response.rows] < 0]).require()
    else:
        leaves = leaves_of(decision_of(spec), table, response)
    _warn_of_rounding(response, leaves)

    edits, unfed, fixed = _leaf_edits(
        tree, position, estimate_leaves(response, options, leaves, len(tree.leaves))
    )
    if type is None and (kept := unfed + fixed):
        raise DataError(f"{response.name} holds no text, but {listed(kept)} would keep a label")
    changed = counted(len(edits) - len(unfed), "leaf", "leaves")
    if isinstance(whole, Decision):  # one step's fit is not the record of a whole policy
        # Bare values have no name, so the recorded one stays.
        name = response.name if column_name(target, "") else recorded(spec, "target")
        edits.append(_record(whole, options.record(name or response.name), event))
    text = _edited(whole, edits)
    del edits, table  # to make room for reading it
    refitted = _read(text, whole)

    spared = f"; {len(fixed):,} fixed" if fixed else ""
    logger.info("refitted %s to %s%s", changed, counted(len(response.rows), "row"), spared)
    if unfed:
        logger.warning("warning: no rows reached %s; the old outcome stays", listed(unfed, 10))
    mention_broken_claims(refitted)
    return refitted


def _leaf_edits(
    tree: Decision, position: int, fresh: Sequence[Leaf | None]
) -> tuple[list[Edit], list[str], list[str]]:
    """The edits, the leaves that got no rows, and those that are not to change."""
    edits, unfed, fixed = [], [], []
    for (node, old), new in zip(tree.leaves.items(), fresh, strict=True):
        assert old.span is not None
        if (old.stats and old.stats.fixed) or isinstance(old.values[position], Computed):
            fixed.append(tree.leaf_names[node])
            continue
        if new is None:
            unfed.append(f"{tree.leaf_names[node]} (line {old.span.line})")
        edits.append(Edit(old.span, show_leaf(tree, _renewed(old, new, position))))
    return edits, unfed, fixed


def _would_round_rates(response: Response) -> bool:
    if response.classes or response.type.kind is not Kind.INTEGER:
        return False
    return response.has_exposure or bool(np.isin(response.y[response.rows], (0, 1)).all())


def _warn_of_rounding(response: Response, leaves: Array) -> None:
    if response.classes or response.type.kind not in (Kind.INTEGER, Kind.DECIMAL):
        return
    tally = tally_rows(leaves, int(leaves.max()) + 1, response)
    assert tally.totals is not None
    means = tally.totals[tally.rows > 0, 0] / tally.weight[tally.rows > 0]
    if len(lost := means[np.abs(means.round(response.type.places) - means) > abs(means) / 10]):
        logger.warning(
            "warning: the output is %s, too coarse for %s, such as one whose mean is %.4g; "
            "declare it `real` to keep the digits",
            show_type(response.type),
            counted(len(lost), "leaf", "leaves"),
            lost[0],
        )


def _output_type(
    spec: Spec, output: str, table: Table, target: Any, event: str | None
) -> Type | None:
    """None where words such as `-> R1` only hold the place of numbers or booleans."""
    step = as_policy(spec).step_of[output]
    position = [each.name for each in step.variables].index(output)
    type = step.variables[position].type
    if isinstance(spec, Policy):
        # A step's inferred type only describes the outcomes that it has now.
        return type if step.is_declared or not type.is_number else Type(Kind.REAL)
    assert isinstance(spec, Decision)
    if spec.outputs_declared or type.kind is not Kind.CATEGORY:
        return type
    source, name = column_source(table, target, DEFAULT_OUTPUT, "target")
    are_words = all(str(leaf.values[position]).isidentifier() for leaf in spec.leaves.values())
    is_label = event is None and infer_column(source, name).type.is_label
    return None if are_words and not is_label else type


def _renewed(old: Leaf, new: Leaf | None, position: int) -> Leaf:
    if new is None:
        stats = old.stats or Stats()
        amounts = ("weight", "exposure")
        extra = tuple((key, Decimal(0) if key in amounts else value) for key, value in stats.extra)
        return replace(old, stats=replace(stats, n=Decimal(0), extra=extra))
    values = (*old.values[:position], *new.values, *old.values[position + 1 :])
    return Leaf(values, old.name, new.stats)


def _record(spec: Decision, learned: Learned, event: str | None) -> Edit:
    """The `learned` line, where it was; else ahead of the first branch or `assume`."""
    options = dict(spec.learned.options if spec.learned else ()) | dict(learned.options)
    options.pop("event", None)
    if event is not None:  # a class that is a number or a boolean stays one
        own = learned_event(spec) if event == recorded(spec, "event") else None
        options["event"] = event if own is None else own
    text = f"learned {show_assignments(options.items())}, splits = {quoted(fingerprint(spec))}"
    if spec.learned and spec.learned.span:
        return Edit(spec.learned.span, text)
    lines = str(spec).split("\n")
    first = min([line_of(spec.nodes[0]), *map(line_of, spec.assumptions)]) - 1
    above = first
    while above and lines[above - 1].lstrip().startswith("#"):
        above -= 1
    line = (above or first) + 1  # comments keep to what they describe, and a header to the top
    gap = "\n" if line > 1 and lines[line - 2].strip() else ""
    return Edit(Span(line, 1, line, 1), f"{gap}{text}\n\n")


def _edited(spec: Spec, edits: Sequence[Edit]) -> str:
    assert spec.source is not None
    text = spec.source.text
    lines = text.split("\n")
    starts = [0, 0, *accumulate(len(line) + 1 for line in lines)]
    pieces, done = [], 0
    for (line, column, end_line, end_column), new in sorted(edits):
        start = starts[line] + column - 1
        written = text[start : starts[end_line] + end_column - 1]
        pieces += [text[done:start], written[: len(written) - len(written.lstrip())], new]
        done = start + len(written)
    edited = "".join([*pieces, text[done:]])
    # Only comments at the ends of lines are aligned by what stands before them.
    if any("#" in lines[edit.span.end_line - 1] for edit in edits) and format_text(text) == text:
        edited = format_text(edited)
    return edited


def _read(text: str, old: Spec) -> Spec:
    assert old.source is not None
    try:
        return parse(text, old.source.file)
    except SpecError as error:
        fault = error.findings[0]
        raise DataError(
            f"with the new outcomes, line {fault.line} would not read: {fault.message}"
        ) from None
