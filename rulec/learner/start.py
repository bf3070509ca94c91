"""Growing beneath a hand-written top: each leaf that is not `[fixed]` is the root of a tree."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.table import Table
from rulec.learner.cart.fences import fence_leaves
from rulec.learner.cart.groups import means
from rulec.learner.cart.response import Response
from rulec.learner.cart.tree import Tree
from rulec.learner.nodes import Item, Outline
from rulec.learner.work import Floats, Ints
from rulec.spec.blanks import written_inputs
from rulec.spec.conditions import atoms
from rulec.spec.model import ROOT, Claim, Decision, Keyword, Monotone, Node, Spec, decision_of
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import NoAnswerError, OptionError
from rulec.support.prose import counted, listed

logger = logging.getLogger("rulec")
# How the lines start in which `learn` and `prune` say what they did.
_ACCOUNTS = (
    "Predicts ",
    "A leaf says ",
    "Cross-validated ",
    "Not pruned.",
    "Pruned from ",
    "Grown beneath ",
    "Then cut back",
)

_CLAIMS = "example", "require", "monotone", "independent", "range"


def load_start(start: Decision | str | os.PathLike[str]) -> Decision:
    from rulec.language.parser import load

    spec = start if isinstance(start, Decision) else decision_of(load(start))
    if len(spec.outputs) > 1:
        names = listed([output.name for output in spec.outputs])
        raise OptionError(f"a tree learns one output, but the starting spec has {names}")
    return spec


class Start:
    def __init__(self, spec: Decision, table: Table) -> None:
        self.spec, self.table = spec, table
        self.open_leaves = [
            node for node, leaf in spec.leaves.items() if not (leaf.stats and leaf.stats.fixed)
        ]
        conditions = (node.condition for node in spec.nodes if node.condition)
        self.tested = {atom.name for each in conditions for atom in atoms(each)}
        # An undeclared output's type says little: the leaves may be mere placeholders.
        self.output_type = spec.outputs[0].type if spec.outputs_declared else None

    def roots(self, rows: Ints) -> Ints:
        """For each row of the table, its position in `open_leaves`, or -1."""
        is_open = np.isin(list(self.spec.leaves), self.open_leaves)
        numbers = np.where(is_open, np.cumsum(is_open) - 1, -1)
        roots = np.full(len(self.table), -1, np.int32)
        roots[rows] = numbers[self._place(self.spec, rows)]
        return roots

    def claimed_monotone(self, columns: list[Column]) -> dict[str, int]:
        """The spec's own `monotone` claims that growing can keep, as directions."""
        names = {column.name for column in columns}
        return {
            claim.input: 1 if claim.increasing else -1
            for claim in self.spec.claims
            if isinstance(claim, Monotone) and claim.where is None and claim.input in names
        }

    def fences(
        self, response: Response, monotone: Collection[str], rows: Ints, bounds: Ints
    ) -> Floats:
        """For each open leaf, given its rows, the bounds that keep the top monotone."""
        groups = response.groups(rows, bounds[:-1], bounds[1:])
        is_open = np.isin(list(self.spec.leaves), self.open_leaves)
        values = np.full(len(is_open), np.nan)
        if response.classes:  # the share of the later one is a mean
            y, weight = (groups.y == response.in_play.max()) * 1.0, response.growing_weights(rows)
            values[is_open] = means(groups._replace(y=y, weight=weight))
        else:
            values[is_open] = response.loss.outcomes(groups, response.costs)
        stays = np.isnan(values)
        for at, leaf in enumerate(self.spec.leaves.values()):
            if stays[at] and not response.classes and isinstance(leaf.values[0], Decimal):
                values[at] = leaf.values[0]
        return fence_leaves(self.spec, monotone, values, stays)[is_open]

    def _place(self, spec: Decision, rows: Ints) -> Ints:
        from rulec.scoring.scorer import scorer_of

        # Without its `learned` line, edited splits draw no warning about stale statistics.
        scorer = scorer_of(replace(spec, learned=None))
        placement = scorer.place(scorer.read(self.table, self.table.options), once=True)
        leaves: Ints = placement.leaves[rows]
        if (leaves < 0).any():
            placement.require()
        return leaves

    def columns(self, names: list[str]) -> dict[str, Column]:
        """The spec's inputs as it reads them, by their names in the table."""
        table = self.table
        wanted = {table.find(name): name for name in names}
        return {
            wanted[position]: _as_declared(table, variable)
            for variable in self.spec.inputs
            if (position := table.find(variable.name)) in wanted
        }

    def inputs(self, added: list[Variable], own: Iterable[Column]) -> list[Variable]:
        """In the order that the spec declares, or else in the data's, as arrays rely on it."""
        labels = {column.name: column.labels for column in own}
        inputs = [
            # Where `else` took new labels, a new split may name them.
            replace(each, type=replace(each.type, labels=labels.get(each.name, each.type.labels)))
            if self.spec.catch_all and each.type.kind is Kind.LABELS
            else each
            for each in written_inputs(self.spec)
        ] + added
        if not self.spec.inputs_declared:
            inputs.sort(key=lambda variable: self.table.find(variable.name) or 0)
        return inputs

    def output(self, learned: Variable) -> Variable:
        """The output that suits both the learned leaves and those that stay."""
        (own,) = self.spec.outputs
        if self.spec.outputs_declared:
            return own
        type_, is_open = learned.type, set(self.open_leaves)
        for node, leaf in self.spec.leaves.items():
            if node not in is_open:
                type_ = _admitting(type_, leaf.values[0])
        return Variable(own.name if self.spec.claims else learned.name, type_)

    def _never_blank(self, outline: Outline) -> dict[int, int]:
        """For each leaf, as bits, the inputs whose blanks cannot reach it."""
        from rulec.geometry.lowering import lower
        from rulec.geometry.paths import leaf_regions
        from rulec.geometry.regions import Region, tested_axes

        program = lower(self.spec)
        search = program.search()
        bits = {each.name: 1 << at for at, each in enumerate(outline.inputs) if each.may_be_blank}
        never_blank = dict.fromkeys(self.spec.leaves, 0)
        for leaf, region in leaf_regions(program, search, program.assumed) if bits else ():
            for number in tested_axes(region):
                axis = program.axes[number]
                blank = Region({number: axis.missing})
                if axis.name in bits and search.find(search.intersect(region, blank)) is None:
                    never_blank[leaf] |= bits[axis.name]
        return never_blank

    def graft(self, learned: Decision, tree: Tree, outline: Outline) -> Decision:
        """Put the grown trees in the place of the open leaves."""
        never_blank = self._never_blank(outline)
        roots: dict[int, Item] = {
            leaf: (int(root), never_blank[leaf], {})
            for leaf, root in zip(self.open_leaves, np.flatnonzero(tree.parent < 0), strict=True)
            if tree.start[root] < tree.end[root]
        }
        grown = dict(zip(roots, outline.branches(roots.values()), strict=True))
        (output,) = learned.outputs
        if empty := [node for node in self.open_leaves if node not in grown]:
            names = listed([self.spec.leaf_names[node] for node in empty])
            logger.warning("warning: no row reaches %s, so the outcome there is kept", names)
            for node in empty:
                value = self.spec.leaves[node].values[0]
                output = replace(output, type=_admitting(output.type, value))
        top = self.spec
        kept = f"Grown beneath {counted(len(grown), 'leaf', 'leaves')} of a starting spec."
        header = [line for line in top.header if not (top.learned and line.startswith(_ACCOUNTS))]
        spec = replace(
            learned,
            outputs=(output,),
            nodes=_spliced(top, grown),
            assumptions=top.assumptions,
            claims=tuple(dict.fromkeys(top.claims + learned.claims)),
            header=(*header, *learned.header, kept),
            footer=top.footer,
        )
        self._place(spec, tree.rows)  # an input that is tested only now must suit its type too
        asked = tuple(claim for claim in learned.claims if claim not in top.claims)
        for message in broken_claims(spec, asked):
            raise NoAnswerError(f"on this data the starting spec is not monotone: {message}")
        mention_broken_claims(spec)
        return spec


def _as_declared(table: Table, variable: Variable) -> Column:
    from rulec.geometry.scales import scale_of
    from rulec.geometry.thresholds import shortest_decimal

    type_ = variable.type
    column = table.column(variable.name, type_)
    if type_.kind is Kind.CATEGORY:
        type_ = replace(type_, kind=Kind.LABELS)
    elif type_.kind is Kind.FLOAT32:
        column.values = np.where(column.blanks(), np.nan, column.values).astype(np.float32)
    elif type_.kind in (Kind.INTEGER, Kind.DECIMAL) and column.values.dtype.kind == "f":
        finite = np.isfinite(column.values)
        values, inverse = np.unique(column.values[finite], return_inverse=True)
        snap = scale_of(replace(type_, rounding=type_.rounding or "nearest")).snap
        snapped = np.array([float(snap(shortest_decimal(value))) for value in values])
        column.values = column.values.astype(np.float64)
        column.values[finite] = snapped[inverse]
    column.type = replace(type_, missing=bool(column.blanks().any()))
    return column


def _admitting(type_: Type, value: Value | None) -> Type:
    """The type, widened to hold an outcome that was written by hand."""
    if value is None:
        return replace(type_, missing=True)
    if isinstance(value, str) and type_.is_label:
        is_known = type_.kind is Kind.CATEGORY or value in type_.labels
        return type_ if is_known else replace(type_, labels=(*type_.labels, value))
    if isinstance(value, Decimal) and type_.is_number:
        type_ = type_ if value in (0, 1) else replace(type_, bounds=None)
        return replace(type_, kind=Kind.REAL) if type_.kind is Kind.INTEGER and value % 1 else type_
    if isinstance(value, bool) and type_.kind is Kind.BOOLEAN:
        return type_
    raise OptionError(
        f"the starting spec keeps the outcome {value}, which is not of the target's type"
    )


def _spliced(top: Decision, grown: dict[int, tuple[Node, ...]]) -> tuple[Node, ...]:
    if top.nodes[0].keyword is Keyword.ALWAYS:
        (only,), (first, *rest) = top.nodes, grown[0]
        above = (*only.comments_above, *filter(None, [only.comment]))
        return replace(first, comments_above=above), *rest
    nodes: list[Node] = []
    moved = {ROOT: ROOT}
    for index, node in enumerate(top.nodes):
        moved[index] = here = len(nodes)
        node = replace(node, parent=moved[node.parent])
        if index not in grown:
            nodes.append(node)
            continue
        name, first = top.leaves[index].name, grown[index][0]
        if first.keyword is Keyword.ALWAYS and first.leaf:
            nodes.append(replace(node, leaf=replace(first.leaf, name=name)))
        elif _folds_into_elif(top, index):
            first = replace(first, keyword=Keyword.ELIF, comments_above=node.comments_above)
            nodes.extend(
                replace(each, parent=node.parent if each.parent == ROOT else here + each.parent)
                for each in (first, *grown[index][1:])
            )
        else:
            nodes.append(replace(node, leaf=None, comment=node.comment or name or ""))
            nodes.extend(replace(each, parent=here + 1 + each.parent) for each in grown[index])
    return tuple(nodes)


def _folds_into_elif(top: Decision, index: int) -> bool:
    """Whether this leaf is the `else` of an `if`, with no words of its own to keep."""
    node = top.nodes[index]
    is_ordered = top.nodes[top.blocks[node.parent][0]].keyword is Keyword.IF
    has_words = node.comment or top.leaves[index].name
    return node.keyword is Keyword.ELSE and is_ordered and not has_words


def broken_claims(spec: Spec, claims: tuple[Claim, ...]) -> list[str]:
    """How each of these claims fails, for those that do."""
    if not claims:
        return []
    from rulec.verifier.check.checking import check

    findings = check(replace(spec, claims=claims)).findings
    return [each.message for each in findings if each.kind in _CLAIMS]


def mention_broken_claims(spec: Spec) -> None:
    for message in broken_claims(spec, spec.claims):
        logger.warning("warning: a claim no longer holds: %s", message)
