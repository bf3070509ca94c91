"""Statistics for the leaves of an imported tree, from the user's own rows."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

import numpy as np

from rulec.data.options import ReadOptions
from rulec.learner.leaves import estimate_leaves
from rulec.learner.problem.options import Options
from rulec.learner.problem.response import read_response
from rulec.scoring.scorer import scorer_of
from rulec.spec.model import Decision, Spec, Stats
from rulec.spec.types import Kind
from rulec.support.errors import OptionError
from rulec.support.prose import counted


def with_statistics(spec: Spec, data: object, target: object, read: ReadOptions) -> Decision:
    """The same outcomes, with each leaf's rows and, given a `target`, what was observed in them."""
    if not isinstance(spec, Decision):
        raise OptionError(
            "data gives statistics to the leaves of one tree, but this model has several; "
            "pick one with --tree, or import it without data and run `rulec evaluate`"
        )
    scorer, (output, *others) = scorer_of(spec), spec.outputs
    if target is not None and others:
        raise OptionError("the tree has several outputs, so it can count rows but take no target")
    table = scorer.read(data, read, [target] if isinstance(target, str) else [])
    leaves = scorer.place(table, once=True).require()
    if target is None:
        found = [
            Stats(Decimal(n)) for n in np.bincount(leaves, minlength=len(spec.leaves)).tolist()
        ]
    else:
        is_class = scorer.outcomes.counted is not None or output.type.kind is Kind.INTEGER
        options = Options(task="classification" if is_class else None)
        response = read_response(table, target, options, output.type)
        fresh = estimate_leaves(response, options, leaves, len(spec.leaves))
        found = [leaf.stats if leaf and leaf.stats else Stats(Decimal(0)) for leaf in fresh]
    nodes = list(spec.nodes)
    for (node, leaf), stats in zip(spec.leaves.items(), found, strict=True):
        nodes[node] = replace(nodes[node], leaf=replace(leaf, stats=stats))
    note = f"The statistics are those of {counted(len(table), 'row')} of {table.source or 'data'}."
    return replace(spec, nodes=tuple(nodes), header=(*spec.header, note))
