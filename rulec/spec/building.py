"""Turn any tree-shaped thing into a Spec's nodes, without recursion."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rulec.spec.conditions import Condition
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.support.errors import LimitError
from rulec.support.limits import MAX_BRANCHES, MAX_DEPTH

Item = TypeVar("Item")


class Branch(NamedTuple, Generic[Item]):
    keyword: Keyword
    condition: Condition | None
    beneath: Item
    comment: str = ""


def flatten(
    root: Item, expand: Callable[[Item], Leaf | Sequence[Branch[Item]]]
) -> tuple[Node, ...]:
    """The nodes of the tree that `expand` unfolds from `root`.

    An `else` of an `if` block that holds just another `if` block is folded into `elif`s.
    """
    nodes: list[Node] = []
    # Each entry: parent, depth, whether its block is ordered, the branch.
    pending = [(ROOT, 0, False, Branch(Keyword.ALWAYS, None, root))]
    while pending:
        parent, depth, ordered, (keyword, condition, item, comment) = pending.pop()
        if depth > MAX_DEPTH:
            raise LimitError(f"the tree is nested more than {MAX_DEPTH:,} blocks deep")
        if len(nodes) >= MAX_BRANCHES:
            raise LimitError(f"the tree has more than {MAX_BRANCHES:,} branches")
        block = expand(item)
        if isinstance(block, Leaf):
            nodes.append(Node(parent, keyword, condition, block, None, comment))
            continue
        block_is_ordered = block[0].keyword is Keyword.IF
        if keyword is Keyword.ELSE and ordered and block_is_ordered and not comment:
            block = [Branch(Keyword.ELIF, *block[0][1:]), *block[1:]]
        else:
            depth += 1
            if keyword is not Keyword.ALWAYS:
                nodes.append(Node(parent, keyword, condition, None, None, comment))
                parent = len(nodes) - 1
        for branch in reversed(block):
            pending.append((parent, depth, block_is_ordered, branch))
    return tuple(nodes)
