"""Small changes to blocks, and short ways to write formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from rulec.formats.read.conforming import FALSE, TRUE, either
from rulec.spec.building import Branch, flatten
from rulec.spec.computed import Computed, Difference
from rulec.spec.conditions import Compare, Condition, IsMissing, Operator
from rulec.spec.formulas import Chain, Formula, Name, Number, Operation
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.printer import computed
from rulec.spec.types import Value

Block = Sequence[Node]
ZERO, ONE = Decimal(0), Decimal(1)
_SUMS = (Operation.ADD, Operation.SUBTRACT)


def outcome(value: Formula | Value | None) -> Value | None:
    """As it stands after an arrow."""
    if isinstance(value, Number):
        return value.value
    return computed(value) if isinstance(value, Formula) else value


def formula_in(value: Value | None) -> Formula:
    """The number or formula that stands after an arrow."""
    found = value.computation if isinstance(value, Computed) else value
    if isinstance(found, Decimal):
        return Number(found)
    assert isinstance(found, Formula)
    return found


def always(value: Formula | Value | None, comment: str = "") -> Block:
    return (Node(ROOT, Keyword.ALWAYS, None, Leaf((outcome(value),)), comment=comment),)


def first_of(cases: Iterable[tuple[Condition, Block]]) -> Block:
    """An `if` chain with a block beneath each branch. It ends at a condition that is `true`."""
    nodes: list[Node] = []
    for condition, block in cases:
        if condition == FALSE:
            continue
        if condition == TRUE and not nodes:
            return block
        keyword = Keyword.ELSE if condition == TRUE else Keyword.ELIF if nodes else Keyword.IF
        head = Node(ROOT, keyword, None if condition == TRUE else condition, None)
        if block[0].keyword is Keyword.ALWAYS:
            nodes.append(replace(head, leaf=block[0].leaf, comment=block[0].comment))
        else:
            start = len(nodes) + 1
            nodes += [head, *(replace(each, parent=each.parent + start) for each in block)]
        if condition == TRUE:
            break
    return tuple(nodes)


def with_leaves(block: Block, change: Callable[[Leaf], Formula | Value | None]) -> Block:
    """The same branches with other outcomes, and without names or counts."""
    return tuple(replace(x, leaf=Leaf((outcome(change(x.leaf)),))) if x.leaf else x for x in block)


def merged(block: Block, only_remarked: bool = False) -> Block:
    """A block without gaps, with neighbours of one outcome joined.

    With `only_remarked` the source's own branches stay, as they have no comments.
    """
    beneath: dict[int, list[Branch[int | Leaf]]] = {}
    for place, node in reversed(list(enumerate(block))):
        own = beneath.get(place, [])
        is_one = len(own) == 1 and isinstance(own[0].beneath, Leaf) and not only_remarked
        inside = node.leaf or (own[0].beneath if is_one else place)
        branch = Branch(node.keyword, node.condition, inside, node.comment * only_remarked)
        later = beneath.setdefault(node.parent, [])  # the last one first
        is_same = later and later[-1].beneath == inside
        if is_same and (
            not only_remarked or (branch.comment and later[-1].comment and later[-1].condition)
        ):
            after = later.pop()
            test = None
            if after.condition and node.condition:
                tests = sorted(
                    (node.condition, after.condition), key=lambda x: isinstance(x, IsMissing)
                )
                test = either(*tests)
            branch = Branch(node.keyword if test else Keyword.ELSE, test, inside, after.comment)
        later.append(branch)

    def expand(item: int | Leaf) -> Leaf | list[Branch[int | Leaf]]:
        if isinstance(item, Leaf):
            return item
        first = beneath[item][-1].beneath
        return first if len(beneath[item]) == 1 and isinstance(first, Leaf) else beneath[item][::-1]

    top: int | Leaf = ROOT
    return flatten(top, expand)


def outcomes_of(block: Block) -> list[Value | None]:
    return [node.leaf.values[0] for node in block if node.leaf]


def as_term(block: Block) -> Block:
    """A term of a sum starts with `if`."""
    if not block or block[0].keyword is not Keyword.WHEN:
        return block
    return tuple(
        replace(node, keyword=Keyword.ELIF if place else Keyword.IF)
        if node.parent == ROOT and node.keyword is Keyword.WHEN
        else node
        for place, node in enumerate(block)
    )


def chain(left: Formula | Decimal, sign: Operation, right: Formula | Decimal) -> Formula:
    """`left + right` and the like, without `+ 0` or `* 1`."""
    left, right = (Number(x) if isinstance(x, Decimal) else x for x in (left, right))
    neutral = Number(ZERO if sign in _SUMS else ONE)
    if right == neutral:
        return left
    if left == neutral and sign in (Operation.ADD, Operation.MULTIPLY):
        return right
    if sign in _SUMS and isinstance(right, Number) and right.value < 0:
        sign, right = _SUMS[sign is Operation.ADD], Number(right.value.copy_negate())
    if isinstance(left, Chain) and (left.rest[0][0] in _SUMS) == (sign in _SUMS):
        return Chain(left.first, (*left.rest, (sign, right)))
    return Chain(left, ((sign, right),))


def added(parts: Iterable[Formula]) -> Formula:
    total: Formula = Number(ZERO)
    for part in parts:
        total = chain(total, Operation.ADD, part)
    return total


def versus(left: Formula, sign: Operator, right: Formula) -> Compare:
    if isinstance(left, Name) and isinstance(right, Number):
        return Compare(left.name, sign, right.value)
    return Compare(computed(Difference(left, right)), sign, ZERO)
