"""A grown tree as a Spec: its declarations, its `learned` line and its branches."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulec.data.convert.spelling import fold
from rulec.learner.cart.tree import Tree
from rulec.learner.cuts import Cuts, find_cuts
from rulec.learner.leaves import Leaves, digits_needed, estimate
from rulec.learner.losses.table import DEFAULT_LOSSES
from rulec.learner.nodes import LearnedNodes, Outline
from rulec.learner.training import Training
from rulec.spec.blanks import with_catch_all
from rulec.spec.model import Decision, Learned, Monotone
from rulec.spec.types import Kind, Variable
from rulec.support.threads import parallel_map

# Past this many, and if `else` takes the others, an input declares only the labels that are tested.
MOST_LABELS_DECLARED = 24


def write(training: Training, tree: Tree, header: list[str]) -> Decision:
    options, response, start = training.options, training.response, training.start
    jobs: list[Callable[[], Any]] = [
        partial(_leaves, training, tree),
        partial(find_cuts, tree, training.columns, response.weight, training.style),
    ]
    (leaves, digits), cuts = parallel_map(operator.call, jobs)
    training = replace(training, options=replace(options, digits=digits))
    outline = Outline(tree.right.copy(), training.tested(), cuts, leaves, training.has_catch_all)

    inputs, output = declared_inputs(training, cuts), declared_output(training)
    tested = {training.columns[number].name for number in np.unique(cuts.input)}
    tested |= start.tested if start else set()
    spec = Decision(
        inputs,
        (output,),
        LearnedNodes(outline),
        claims=tuple(
            Monotone(output.name, name, sign > 0)
            for name, sign in options.monotone.items()
            if name in tested
        ),
        learned=learned_line(training),
        inputs_declared=bool(inputs),
        header=tuple(header),
    )
    if training.has_catch_all and inputs:
        spec = with_catch_all(spec)
    return start.graft(spec, tree, outline) if start else spec


def _leaves(training: Training, tree: Tree) -> tuple[Leaves, int]:
    """With the digits that they are rounded to."""
    response, most, is_leaf = training.response, training.options.digits, tree.right == 0
    stretches = tree.rows, tree.start[is_leaf], tree.end[is_leaf]
    leaves = estimate(response, most, *stretches)
    if training.chooses_digits and (digits := digits_needed(leaves, response)) < most:
        return estimate(response, digits, *stretches), digits
    return leaves, most


def declared_inputs(training: Training, *trees: Cuts) -> tuple[Variable, ...]:
    """The inputs of a spec that makes these cuts, with their types as they are to be written."""
    named: dict[str, set[str]] = {}
    for cuts in trees:
        for number in np.unique(cuts.input):
            column = training.columns[number]
            labels = named.setdefault(column.name, set())
            if len(column.labels) > MOST_LABELS_DECLARED:
                labels.update(column.labels[code] for code in cuts.labels_of(number) or [0])
    return inputs_naming(training, named)


def inputs_naming(training: Training, tested: Mapping[str, set[str]]) -> tuple[Variable, ...]:
    """Likewise, given the labels that are named for each input that is tested."""
    named = {name: set(map(fold, labels)) for name, labels in tested.items()}
    for column in training.columns:
        if column.name in named and len(column.labels) <= MOST_LABELS_DECLARED:
            named[column.name].clear()
    by_hand = {each.name for each in training.start.spec.inputs} if training.start else ()
    inputs = []
    for variable in training.variables:
        type_, name = variable.type, variable.name
        if name in by_hand:
            inputs.append(variable)
        elif name in named or training.options.declare == "all":
            if training.has_catch_all and type_.kind is Kind.LABELS and named.get(name):
                # A twin in another case stays, or it would be read as the one that is tested.
                kept = tuple(label for label in type_.labels if fold(label) in named[name])
                variable = replace(variable, type=replace(type_, labels=kept))
            inputs.append(variable)
    return tuple(inputs)


def declared_output(training: Training) -> Variable:
    name, taken = training.response.name, {variable.name for variable in training.variables}
    while name in taken:
        name += "_"
    output = Variable(name, training.response.type)
    if training.start:
        output = training.start.output(output)
    if training.options.monotone and output.type.kind is Kind.LABELS:
        output = replace(output, type=replace(output.type, kind=Kind.ORDERED))
    return output


def learned_line(training: Training) -> Learned:
    """It leaves out what the leaves' statistics show, and what is assumed when nothing is said."""
    options, response = training.options, training.response
    options = replace(
        options,
        loss=None if response.loss in DEFAULT_LOSSES else options.loss,
        prune_by=None if options.prune_by == "error" else options.prune_by,
    )
    is_class = options.event is not None and len(response.in_play) == 2
    return options.record(
        response.name, response.classes[response.in_play[1]] if is_class else None
    )
