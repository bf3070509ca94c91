"""Drop the reader's own branches where no input takes them, so `check` blames only the source."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from rulec.formats.pmml.blocks import Block, always, first_of
from rulec.formats.pmml.scopes import needed
from rulec.formats.read.conforming import TRUE
from rulec.language.parser import parse
from rulec.spec.steps import Policy, Terms, Tree, as_policy

_MOST_BRANCHES = 2_000  # each is a question for the prover; 30 characteristics have about 300


def without_dead_branches(policy: Policy, own: Collection[str]) -> Policy:
    """The steps in `own` have flat blocks. A branch that stays undecided is kept."""
    size = sum(len(nodes) for step in policy.steps if step.name in own for nodes in step.trees)
    if not 0 < size <= _MOST_BRANCHES:
        return policy
    from rulec.verifier.check.checking import check

    written = as_policy(parse(str(policy)))
    dead = {x.line for x in check(written).findings if x.kind in ("empty", "unreachable")}

    def live(block: Block) -> Block:
        kept = [node for node in block if node.leaf and node.span and node.span.line not in dead]
        return first_of(
            (node.condition or TRUE, always(node.leaf.values[0], node.comment))
            for node in kept
            if node.leaf
        )

    steps = []
    for step in policy.steps:
        definition = step.definition
        if step.name in own:
            blocks = [each for each in map(live, written.step_of[step.name].trees) if each]
            if blocks and isinstance(definition, Terms):
                definition = replace(definition, terms=tuple(blocks))
            elif blocks:
                *earlier, last = blocks[0]
                assert last.leaf
                cases = [(x.condition or TRUE, always(x.leaf.values[0])) for x in earlier if x.leaf]
                definition = Tree(first_of([*cases, (TRUE, always(last.leaf.values[0]))]))
        steps.append(replace(step, definition=definition))
    return replace(policy, steps=tuple(needed(steps)))
