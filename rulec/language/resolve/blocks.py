"""From the branches of a block to its nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rulec.language.resolve.comments import Comments
from rulec.language.resolve.conditions import ConditionReader
from rulec.language.resolve.leaves import LeafReader
from rulec.language.syntax.mistakes import Mistake, Mistakes
from rulec.language.syntax.tokens import Token, Tree, span_of, statements
from rulec.spec.model import ROOT, Keyword, Node
from rulec.spec.types import Span
from rulec.support.limits import MAX_BRANCHES

BRANCH_RULES = ("rule", "opener", "leaf")
_KEYWORDS = {keyword.value: keyword for keyword in Keyword}
# What may come next in a block, after each keyword; None is the start of the block.
_FOLLOWERS = {
    None: ("when", "if", "->"),
    "when": ("when", "else"),
    "if": ("elif", "else"),
    "elif": ("elif", "else"),
}


class BlockReader:
    def __init__(self, conditions: ConditionReader, comments: Comments, mistakes: Mistakes) -> None:
        self.conditions = conditions
        self.comments = comments
        self.mistakes = mistakes
        self._count = 0

    def read(self, block: Tree, leaves: LeafReader) -> tuple[Node, ...]:
        nodes: list[Node] = []
        parents = [ROOT]  # of the blocks that are open, by depth
        latest: list[Token | None] = [None]  # the last keyword in each of them
        for depth, tree in statements(block):
            span = span_of(tree)
            del parents[depth + 1 :], latest[depth + 1 :]
            word, before = tree.children[0], latest[depth]
            if word.text not in _FOLLOWERS.get(before.text if before else None, ()):
                self.mistakes.add(_out_of_order(word, before))
            latest[depth] = word
            leaf_syntax = _leaf_of(tree)
            has_condition = tree.rule != "leaf" and word.text != "else"
            node = Node(
                parents[depth],
                _KEYWORDS[word.text],
                self.conditions.read(tree.children[1]) if has_condition else None,
                leaves.read(leaf_syntax) if leaf_syntax else None,
                span,
                *self.comments.at(span),
            )
            if tree.rule == "leaf" and depth:
                nodes[node.parent] = _ending_in(nodes[node.parent], node)
                continue
            if not leaf_syntax:
                parents.append(len(nodes))
                latest.append(None)
            nodes.append(node)
        leaves.finish()
        self._count += len(nodes)
        if self._count > MAX_BRANCHES:
            message = f"there are more than {MAX_BRANCHES:,} branches"
            self.mistakes.stop(Mistake("syntax", Span(1, 1, 1, 1), message))
        return tuple(nodes)


def leaves_in(block: Tree) -> Iterator[Tree]:
    return filter(None, (_leaf_of(tree) for _, tree in statements(block)))


def _leaf_of(statement: Tree) -> Tree | None:
    if statement.rule == "rule":
        leaf: Tree = statement.children[-1]
        return leaf
    return statement if statement.rule == "leaf" else None


def _ending_in(branch: Node, lone_leaf: Node) -> Node:
    """A branch whose block is a single `-> outcome`, as one node."""
    assert branch.span and lone_leaf.span
    return replace(
        branch,
        leaf=lone_leaf.leaf,
        span=Span(*branch.span[:2], *lone_leaf.span[2:]),
        comment=f"{branch.comment} {lone_leaf.comment}".strip(),
        comments_above=branch.comments_above + lone_leaf.comments_above,
    )


def _out_of_order(word: Token, before: Token | None) -> Mistake:
    """Why a branch cannot follow the one before it in its block."""
    if before is None:
        opener = "`if`" if word.text == "elif" else "`if` or `when`"
        advice = "start the block with `if`, or line this up with the branch that it continues"
        return Mistake("syntax", word, f"this `{word.text}` has no {opener} before it", advice)
    write = []
    if before.text in ("else", "->"):
        message = f"nothing can follow {'`else`' if before.text == 'else' else 'a bare outcome'}"
        message, label = f"{message} in its block", "this takes everything that is left"
        advice = "move this branch above it, or change its indentation"
    elif word.text == "->":
        message, label = "a bare outcome cannot share a block with branches", "the block has this"
        advice, write = "for everything that is left, write `else ->`", ["else ->"]
    elif word.text == "if" and before.text != "when":
        message, label = "a block has only one `if`", "the block is already under way"
        advice = "write `elif` if the first match wins, or `when` throughout if no two overlap"
        write = ["elif"]
    else:
        message = f"`{word.text}` cannot be mixed with `{before.text}` in one block"
        label = f"this makes the block {'unordered' if before.text == 'when' else 'ordered'}"
        advice = (
            "use `when` throughout if no two overlap, or `if` and `elif` if the first match wins"
        )
        write = ["when" if before.text == "when" else "elif"]
    return Mistake("syntax", word, message, advice, write=write, see=(before, label))
