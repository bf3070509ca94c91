"""A written tree as two-way splits, and cut back at some of them.

A block of several branches is read as a chain: the first branch against the rest, and so on. So
pruning may merge a whole block into its parent, or its last few branches into one `else`.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulec.learner.work import Ints
from rulec.spec.model import ROOT, Decision, Keyword, Leaf, Node

Place = tuple[int, int]  # a block's owner, and a branch of it by position


class Chain(NamedTuple):
    """The splits and leaves in preorder, as in `Tree`."""

    places: list[Place]  # each stands for the branches from there on
    parent: Ints
    right: Ints
    first: Ints  # with `end`, its stretch of the spec's leaves
    end: Ints


def chain_of(spec: Decision) -> Chain:
    places: list[Place] = []
    parents: list[int] = []
    right: list[int] = []
    first = []
    leaves_before, pending = 0, [(-1, ROOT, 0)]
    while pending:
        parent, owner, branch = pending.pop()
        places.append((owner, branch))
        if parent >= 0 and parent != len(parents) - 1:
            right[parent] = len(parents)
        parents.append(parent)
        right.append(0)
        first.append(leaves_before)
        block = spec.blocks.get(owner, [])
        while len(block) == branch + 1:  # a lone branch is no split: look beneath it
            owner, branch = block[branch], 0
            block = spec.blocks.get(owner, [])
        if block:
            here = len(parents) - 1
            pending += [(here, owner, branch + 1), (here, block[branch], 0)]
        else:
            leaves_before += 1
    end = [position + 1 for position in first]
    for node in reversed(range(len(end))):
        end[node] = end[right[node]] if right[node] else end[node]
    return Chain(places, *np.array([parents, right, first, end], np.int32))


def cut_back(spec: Decision, merged: dict[Place, Leaf]) -> tuple[Node, ...]:
    """`merged` gives the leaf that replaces a block's branches from a given one on."""
    if (ROOT, 0) in merged:
        return (Node(ROOT, Keyword.ALWAYS, None, merged[ROOT, 0]),)
    nodes: list[Node] = []
    open_blocks = {ROOT: (ROOT, 0)}  # each owner's new index, and its branches so far
    for index, node in enumerate(spec.nodes):
        if node.parent not in open_blocks:
            continue
        parent, branch = open_blocks[node.parent]
        open_blocks[node.parent] = parent, branch + 1
        if leaf := merged.get((node.parent, branch)):
            del open_blocks[node.parent]
            if index == spec.blocks[node.parent][-1]:
                nodes.append(replace(node, parent=parent, leaf=leaf))
            else:
                nodes.append(Node(parent, Keyword.ELSE, None, leaf))
        elif leaf := merged.get((index, 0)):
            nodes.append(replace(node, parent=parent, leaf=leaf))
        else:
            open_blocks[index] = len(nodes), 0
            nodes.append(replace(node, parent=parent))
    return tuple(nodes)
