"""From a syntax tree to a Spec: declarations first, then branches and claims in file order."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from rulec.language.resolve.conditions import ConditionReader
from rulec.language.resolve.declarations import declared_type
from rulec.language.resolve.leaves import LeafReader, assigned, infer_outputs, read_row
from rulec.language.resolve.literals import name_of, natural_value, text_of
from rulec.language.resolve.scope import Scope
from rulec.language.syntax.mistakes import Mistake, Mistakes, cite
from rulec.language.syntax.reading import Syntax
from rulec.language.syntax.tokens import Token, Tree, span_of, statements
from rulec.spec.model import (
    ROOT,
    Assume,
    CatchAll,
    Claim,
    Decision,
    Example,
    Keyword,
    Learned,
    Monotone,
    Node,
    Require,
    Statement,
)
from rulec.spec.types import Kind, Span, Variable
from rulec.support.limits import MAX_BRANCHES

_BRANCH_RULES = ("rule", "opener", "leaf")
_KEYWORDS = {keyword.value: keyword for keyword in Keyword}
# What may come next in a block, after each keyword; None is the start of the block.
_FOLLOWERS = {
    None: ("when", "if", "->"),
    "when": ("when", "else"),
    "if": ("elif", "else"),
    "elif": ("elif", "else"),
}
Commented = TypeVar("Commented", bound=Statement)


def resolve(syntax: Syntax, mistakes: Mistakes) -> Decision:
    return _Resolver(syntax, mistakes).spec()


class _Resolver:
    def __init__(self, syntax: Syntax, mistakes: Mistakes) -> None:
        self.statements = list(statements(syntax.root))
        self.remarks = {
            line: token.text[1:].removeprefix(" ") for line, token in syntax.comments.items()
        }
        self.comments: dict[int, tuple[str, tuple[str, ...]]] = {}
        self.mistakes = mistakes
        self.inputs, self.outputs = Scope("input"), Scope("output")
        self.conditions = ConditionReader(self.inputs, mistakes)
        self.promises = ConditionReader(self.outputs, mistakes)
        self.leaves = LeafReader(self.outputs, mistakes)
        self.learned: Learned | None = None
        self.declared_missing: set[str] = set()

    def spec(self) -> Decision:
        header = self._header()
        footer = self._attach_comments()
        others = [tree for _, tree in self.statements if tree.rule not in _BRANCH_RULES]
        catch_alls = [tree for tree in others if tree.rule == "catch_all"]
        self.inputs.takes_blanks = bool(catch_alls)
        for tree in others:
            if tree.rule == "declaration":
                with self.mistakes:
                    self._declare(tree)
        if not self.outputs.declared:
            leaves = (_leaf_of(tree) for _, tree in self.statements)
            infer_outputs(filter(None, leaves), self.outputs)
        self.inputs.other_names, self.outputs.other_names = (
            self.outputs.entries,
            self.inputs.entries,
        )
        nodes = self._nodes()
        assumptions, claims = self._claims(others)
        catch_all = self._catch_all(catch_alls)
        for reader in (self.conditions, self.promises, self.leaves):
            reader.finish()
        self.mistakes.raise_any()
        return Decision(
            self.inputs.variables() if self.inputs.declared else self.inputs.in_natural_order(),
            self.outputs.variables(),
            nodes,
            assumptions=assumptions,
            claims=claims,
            learned=self.learned,
            catch_all=catch_all,
            inputs_declared=self.inputs.declared,
            outputs_declared=self.outputs.declared,
            header=header,
            footer=footer,
        )

    def _header(self) -> tuple[str, ...]:
        """The comment that opens the file, up to the first blank line or statement."""
        line, header = min(self.remarks, default=0), []
        stop = span_of(self.statements[0][1]).line if self.statements else 0
        while line < stop and line in self.remarks:
            header.append(self.remarks.pop(line))
            line += 1
        return tuple(header)

    def _attach_comments(self) -> tuple[str, ...]:
        """Give each comment to the statement beside or below it, and return those left over."""
        done = 0
        for _, tree in self.statements if self.remarks else ():
            first, _, last, _ = span_of(tree)
            beside, above = self._remarks(first, last), self._remarks(done + 1, first - 1)
            self.comments[first] = " ".join(beside), above
            done = last
        return self._remarks(done + 1, max(self.remarks, default=0))

    def _comments(self, span: Span) -> tuple[str, tuple[str, ...]]:
        return self.comments.get(span.line, ("", ()))

    def _commented(self, statement: Commented, span: Span) -> Commented:
        comment, above = self._comments(span)
        return replace(statement, comment=comment, comments_above=above)

    def _remarks(self, first: int, last: int) -> tuple[str, ...]:
        return tuple(self.remarks[line] for line in range(first, last + 1) if line in self.remarks)

    def _declare(self, tree: Tree) -> None:
        role, token, *_ = tree.children
        scope = self.inputs if role.text == "input" else self.outputs
        scope.declared = scope.closed = True
        name, span = text_of(token), span_of(tree)
        if first := scope.entries.get(name):
            message = f"the {role.text} {cite(token.text)} is declared twice"
            raise Mistake("type", token, message, see=(first.variable.span or span, "first here"))
        scope.faulty.add(name)  # until its type has been read
        type = declared_type(tree, name_of(token), scope)
        scope.add(Variable(name, type, span, *self._comments(span)))
        scope.faulty.remove(name)
        if type.missing and scope is self.inputs:
            self.declared_missing.add(name)

    def _catch_all(self, trees: list[Tree]) -> CatchAll | None:
        if not trees:
            return None
        for again in trees[1:]:
            see = trees[0], "first here"
            self.mistakes.add(Mistake("syntax", again, "this is said twice", see=see))
        span = span_of(trees[0])
        return self._commented(CatchAll(frozenset(self.declared_missing), span), span)

    def _nodes(self) -> tuple[Node, ...]:
        nodes: list[Node] = []
        parents = [ROOT]  # of the blocks that are open, by depth
        latest: list[Token | None] = [None]  # the last keyword in each of them
        for depth, tree in self.statements:
            if tree.rule not in _BRANCH_RULES:
                continue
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
                self.leaves.read(leaf_syntax) if leaf_syntax else None,
                span,
                *self._comments(span),
            )
            if tree.rule == "leaf" and depth:
                nodes[node.parent] = _ending_in(nodes[node.parent], node)
                continue
            if not leaf_syntax:
                parents.append(len(nodes))
                latest.append(None)
            nodes.append(node)
        if not 0 < len(nodes) <= MAX_BRANCHES:
            self.mistakes.add(_wrong_size(nodes))
        return tuple(nodes)

    def _claims(self, trees: list[Tree]) -> tuple[tuple[Assume, ...], tuple[Claim, ...]]:
        assumptions: list[Assume] = []
        claims: list[Claim] = []
        for tree in trees:
            with self.mistakes:
                children, span = tree.children, span_of(tree)
                if tree.rule == "assume":
                    assumption = Assume(self.conditions.read(children[1]), span)
                    assumptions.append(self._commented(assumption, span))
                elif tree.rule == "require":
                    condition = self.conditions.read(children[1])
                    promise = self.promises.read(children[3])
                    claims.append(self._commented(Require(condition, promise, span), span))
                elif tree.rule == "example":
                    claims.append(self._commented(self._example(tree), span))
                elif tree.rule == "monotone":
                    claims.append(self._commented(self._monotone(tree), span))
                elif tree.rule == "learned":
                    self._read_learned(tree)
        return tuple(assumptions), tuple(claims)

    def _example(self, tree: Tree) -> Example:
        row = {}
        with self.mistakes:
            row = read_row(tree.children[1:-2], self.inputs, self.mistakes)
        outcome = self.leaves.outcome(tree.children[-1])
        return Example(tuple(row.items()), tuple(outcome.items()), span_of(tree))

    def _monotone(self, tree: Tree) -> Monotone:
        _, output, direction, _, input, *where = tree.children
        condition = self.conditions.read(where[1]) if where else None
        for scope, token in ((self.outputs, output), (self.inputs, input)):
            with self.mistakes:
                entry = scope.find(token, Kind.REAL)
                if entry.variable.type.kind in (Kind.LABELS, Kind.CATEGORY):
                    raise Mistake(
                        "type",
                        token,
                        f"the values of {cite(token.text)} have no order",
                        "declare its labels from lowest to highest: `ordered {low, medium, high}`",
                        see=scope.origin(entry),
                    )
        increasing = direction.text == "increasing"
        return Monotone(text_of(output), text_of(input), increasing, condition, span_of(tree))

    def _read_learned(self, tree: Tree) -> None:
        if self.learned and self.learned.span:
            see = self.learned.span, "the first"
            raise Mistake("syntax", tree.children[0], "a spec has only one `learned` line", see=see)
        terms = {text_of(name): term for name, term in assigned(tree.children[1:])}
        splits = terms.pop("splits", None)
        options = tuple((name, natural_value(term)) for name, term in terms.items())
        learned = Learned(options, text_of(splits) if splits else None, span_of(tree))
        self.learned = self._commented(learned, span_of(tree))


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


def _wrong_size(nodes: list[Node]) -> Mistake:
    start = Span(1, 1, 1, 1)
    if nodes:
        return Mistake("syntax", start, f"there are more than {MAX_BRANCHES:,} branches")
    advice = "a spec needs at least one, such as `when age < 18 -> minor`"
    return Mistake("syntax", start, "there are no branches here", advice)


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
