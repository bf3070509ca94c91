"""The same outcomes, with no needless rule or condition.

The spec's live branches become an `outline`, which `tidying` shortens from the leaves up, or which
`reshaping` rebuilds in another form. `rewriting` makes it a Spec again, and `diff` proves it equal.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NoReturn, get_args

from rulec.geometry.lowering import lower
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Box, Region, tested_axes
from rulec.geometry.steps.trees import step_named
from rulec.geometry.witnesses import Witnesses
from rulec.language.locating import located
from rulec.spec.conditions import atoms
from rulec.spec.model import ROOT, Decision, Keyword, Node, Spec, decision_of
from rulec.spec.printer import show_assignments
from rulec.spec.steps import Policy, as_policy
from rulec.support.collector import paused
from rulec.support.errors import NoAnswerError, OptionError
from rulec.support.prose import counted, listed
from rulec.verifier.check.checking import check
from rulec.verifier.diff.diffing import diff
from rulec.verifier.simplify.drafts import LONG_BLOCK, Form, Tidier
from rulec.verifier.simplify.inheriting import Heir, inherit
from rulec.verifier.simplify.outline import GAP, Arm, Subtree, Tip, fold_up
from rulec.verifier.simplify.phrasing import length
from rulec.verifier.simplify.reshaping import Piece, as_list, as_rules, as_tree, commonest, merged
from rulec.verifier.simplify.rewriting import rewrite
from rulec.verifier.simplify.shares import shares_matter
from rulec.verifier.simplify.stepwise import simplify_steps
from rulec.verifier.simplify.tidying import tidy

_logger = logging.getLogger("rulec")
# A spec up to this size is worth several tries, and passes until one finds nothing.
_SMALL = 500
_MOST_PASSES = 6
_LIST_ENDS = Keyword.IF, Keyword.ELSE
_Entry = tuple[int, Region]  # a branch, and what reaches it


def simplify(
    spec: Spec,
    form: Form | None = None,
    *,
    step: str | None = None,
    proba: bool | None = None,
    max_steps: int | None = None,
) -> Spec:
    """A shorter spec that is proved to give the same outcome for every input.

    By default the spec keeps its shape. `form` asks for another: "tree" tests one input at a
    time, "rules" has one disjoint `when` line for each region, and "list" is a first-match list
    with the commonest outcome as its `else`.

    With `proba`, every input keeps its class shares too. By default it does where they are the
    point of the tree, as they are for a rare event.

    In a spec with steps, each block and term is simplified in turn, or only those of `step`.
    """
    if form is not None and form not in get_args(Form):
        raise OptionError(f"the form must be {listed(get_args(Form), last='or')}, not {form!r}")
    if isinstance(spec, Policy):
        return simplify_steps(spec, step, lambda tree: _shortened(tree, form, proba, max_steps))
    if step is not None:
        step_named(spec, step)
    return _shortened(decision_of(spec), form, proba, max_steps)


def _shortened(
    spec: Decision, form: Form | None, proba: bool | None, max_steps: int | None
) -> Decision:
    if proba is None:
        proba = shares_matter(spec)
        if proba:
            _logger.info("leaves with different class shares stay apart; --no-proba merges them")
    with paused():
        first = _Pass(spec, form, proba, max_steps)
        result, split = first.run()
        if first.tidier.gave_up:
            _logger.warning(
                "not every rule was tried for removal; raise --max-steps to try them all"
            )
        for _ in range(_MOST_PASSES if form is None and len(spec.nodes) <= _SMALL else 0):
            if (again := _Pass(result, form, proba, max_steps).run()[0]) is result:
                break
            result = again
        if result is spec:
            return spec
        proof = diff(spec, result, proba=proba, max_steps=max_steps)
    if split and proba and not proof.same:
        raise NoAnswerError(
            f"cannot simplify with --as {form}: that divides a leaf, whose parts would have no "
            "class shares; use --no-proba, and then `rulec refit`"
        )
    if not proof.same:
        raise AssertionError(f"simplify went wrong, which is a fault in rulec:\n{proof}")
    if split:
        _logger.warning(
            f"{counted(split, 'leaf', 'leaves')} lost the statistics of a leaf that had to be "
            "divided; `rulec refit` estimates them again"
        )
    return result


def count_conditions(spec: Spec) -> int:
    """The comparisons that a spec's branches print."""
    return sum(1 for node in _nodes(spec) if node.condition for _ in atoms(node.condition))


def count_leaves(spec: Spec) -> int:
    return sum(1 for node in _nodes(spec) if node.leaf)


def _nodes(spec: Spec) -> Iterator[Node]:
    return (node for step in as_policy(spec).steps for nodes in step.trees for node in nodes)


def _length(spec: Decision) -> tuple[float, int]:
    words = sum(length(node.condition) for node in spec.nodes if node.condition)
    return round(words, 6), len(spec.nodes)


class _Pass:
    def __init__(
        self, spec: Decision, form: Form | None, proba: bool, max_steps: int | None
    ) -> None:
        self.program = program = lower(spec)
        self.spec, self.form = spec, form
        self.search = program.search(max_steps)
        self.tidier = Tidier(program, self.search, form, proba)
        if program.assumed is None or self.search.is_empty(program.assumed):
            raise NoAnswerError("cannot simplify: no input meets the `assume` lines")
        self.assumed = program.assumed

    def run(self) -> Heir:
        if self.form is None:
            return Heir(self._in_place(), 0)
        results = map(self._written, self._candidates())
        return min(results, key=lambda result: (result.divided > 0, _length(result.spec)))

    def _written(self, tree: Subtree) -> Heir:
        return inherit(self.spec, rewrite(tree, self.tidier, self.assumed))

    def _in_place(self) -> Decision:
        tree, before = self._tidied(), _length(self.spec)
        result = self._written(tree).spec
        if _length(result)[0] > before[0] and self.tidier.phrasing.nullable:
            # To say where blanks go takes more words than were saved. If the author did not, don't.
            if any(finding.kind == "blank" for finding in check(self.spec).findings):
                self.tidier.phrasing.nullable = set()
                result = self._written(tree).spec
            if len(result.nodes) < len(self.spec.nodes):
                return result
        return result if _length(result) < before else self.spec

    def _candidates(self) -> Iterator[Subtree]:
        tidier, spec = self.tidier, self.spec
        is_small = len(spec.nodes) <= _SMALL
        if self.form == "list" and self._is_list_to_keep():
            yield self._tidied()
            return
        if self.form == "tree" and all(
            len(tested_axes(each)) <= 1 for each in self.program.conditions if each
        ):
            yield self._tidied()
            if not is_small or self._has_gaps():
                return
        pieces = list(self._pieces())
        if self.form == "rules":
            yield as_rules(pieces, tidier, self.assumed)
        elif self.form == "list":
            yield as_list(pieces, tidier, self.assumed)
        else:
            yield as_tree(pieces, tidier, self.assumed)
            if is_small:
                yield as_tree(merged(pieces, tidier), tidier, self.assumed)

    def _is_list_to_keep(self) -> bool:
        """Whether the spec is a first-match list with the right `else`, or too tangled to turn."""
        nodes, outcome = self.spec.nodes, self.tidier.outcome
        if len(self.spec.blocks) > 1 or (nodes[0].keyword, nodes[-1].keyword) != _LIST_ENDS:
            return False
        rules = [Piece({}, signature, []) for signature in outcome.values()]
        if commonest(rules, self.tidier) == outcome[len(nodes) - 1]:
            return True
        if next(islice(self._pieces(), len(nodes) + _SMALL, None), None) is None:
            return False
        _logger.warning(
            "the `else` stays as it is: the commonest outcome there needs many more rules"
        )
        return True

    def _enter(self, parent: int, entering: Region) -> tuple[Block, list[_Entry]]:
        """A block, and its branches that some input takes."""
        search = self.search
        block = Block(self.program, search, parent, entering)
        for first, second, _, box in block.overlaps():
            self._refuse([block.nodes[first], block.nodes[second]], "both take", box)
        live = list(block.reached())
        if not live and parent == ROOT:
            self._refuse_gap(block, search.find(entering) or {})
        return block, live

    def _blocks(self) -> Iterator[tuple[Block, list[_Entry]]]:
        pending = [(ROOT, self.assumed)]
        while pending:
            block, live = self._enter(*pending.pop())
            yield block, live
            pending += [entry for entry in live if entry[0] in self.spec.blocks]

    def _has_gaps(self) -> bool:
        return any(block.gap() is not None for block, _ in self._blocks())

    def _pieces(self) -> Iterator[Piece]:
        leaves: dict[int, Region] = {}
        for block, live in self._blocks():
            if self.form != "rules" and (gap := block.gap()) is not None:
                self._refuse_gap(block, gap)
            leaves.update(entry for entry in live if entry[0] in self.spec.leaves)
        if not leaves:
            self._refuse_gap(block, block.gap() or {})
        for node in sorted(leaves):
            for box in self.search.boxes(leaves[node]):
                self.search.spend(50 + 4 * len(box))  # each is a line to write
                yield Piece(box, self.tidier.outcome[node], [node])

    def _tidied(self) -> Subtree:
        return fold_up((ROOT, self.assumed), self._expand)

    def _expand(
        self, entry: _Entry
    ) -> Tip | tuple[list[_Entry], Callable[[list[Subtree]], Subtree]]:
        parent, entering = entry
        if parent in self.tidier.outcome:
            return Tip(self.tidier.outcome[parent], [parent])
        block, live = self._enter(parent, entering)
        if not live:
            return Tip(GAP, [next(node for node in count(parent) if node in self.spec.leaves)])
        conditions, nodes = self.program.conditions, self.spec.nodes

        def join(beneath: list[Subtree]) -> Subtree:
            arms = [
                Arm(conditions[node] or EVERYWHERE, each, nodes[node].condition, (node,))
                for (node, _), each in zip(live, beneath, strict=True)
            ]
            if block.ordered and len(arms) > LONG_BLOCK:
                arms = [_banded(arm, taken) for arm, (_, taken) in zip(arms, live, strict=True)]
            return tidy(self.tidier, block.ordered, arms, entering)

        return live, join

    def _refuse_gap(self, block: Block, box: Box) -> NoReturn:
        self._refuse(block.nodes[:1], "starts a block in which no branch takes", box)

    def _refuse(self, nodes: list[int], fault: str, box: Box) -> NoReturn:
        spec = located(self.spec)
        lines = [span.line for node in nodes if (span := spec.nodes[node].span)]
        row = show_assignments(Witnesses(self.program.axes, ()).pick(box).items()) or "any input"
        raise NoAnswerError(
            f"cannot simplify{f' as a {self.form}' * (len(nodes) == 1 and self.form is not None)}: "
            f"line{'s' * (len(lines) > 1)} {listed(lines)} {fault} {row}; "
            "`rulec check` shows what to mend"
        )


def _banded(arm: Arm, taken: Region) -> Arm:
    """In a long chain of `x <= 1`, `x <= 2`, ..., a band shows which branches are neighbours."""
    box, holes = arm.region
    band = {axis: taken.box[axis] if len(taken.box[axis]) == 2 else box[axis] for axis in box}
    return arm if band == box else arm.taking(Region(band, holes))
