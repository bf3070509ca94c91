"""A forest or a boosted model as steps: sums of trees, a link, and the class that wins.

let margin = sum of ...             one sum for each class, if there are more than two
output outcome = ...                the class, or the number
output p_yes = logistic(margin)     each class's probability; of two, the second's
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from rulec.formats.models.splits import Tree, class_type
from rulec.formats.read.assembling import excerpt, rule_block
from rulec.scoring.steps.shares import share_name
from rulec.spec import steps
from rulec.spec.computed import Difference
from rulec.spec.conditions import Compare, Operator
from rulec.spec.formulas import Call, Chain, Formula, Name, Number, Operation
from rulec.spec.inference import PolicyBuilder
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.printer import computed
from rulec.spec.steps import Combine, Policy, Terms
from rulec.spec.types import Value, Variable
from rulec.support.errors import OptionError

Link = Callable[[Formula], Formula]


def identity(margin: Formula) -> Formula:
    return margin


def exp(margin: Formula) -> Formula:
    return Call(Operation.EXP, (margin,))


def logistic(margin: Formula, slope: Decimal | int = 1) -> Formula:
    if slope != 1:
        margin = Chain(Number(Decimal(slope)), ((Operation.MULTIPLY, margin),))
    return Call(Operation.LOGISTIC, (margin,))


class Sum(NamedTuple):
    trees: list[Tree]
    base: Decimal = Decimal(0)


class Ensemble(NamedTuple):
    sums: Sequence[Sum]  # for each output or class; two classes may share one, the second's
    link: Link | None = identity  # None is the softmax
    classes: Sequence[Value] = ()
    averages: bool = False  # whether each sum is divided by the number of its trees
    # Where the second of two classes wins.
    second_wins: tuple[Operator, Decimal] = ">", Decimal(0)
    gives_shares: bool = True


def as_steps(
    inputs: Sequence[Variable], ensemble: Ensemble, trees: Iterable[Sequence[Node]], target: str
) -> Policy:
    """`trees` are the nodes of those in `ensemble.sums`, in order."""
    builder, classes, left = PolicyBuilder(inputs), ensemble.classes, iter(trees)
    shares = [share_name(each) for each in classes[-len(ensemble.sums) :]]
    if classes:
        endings = [each.removeprefix("p") for each in shares] if len(shares) > 1 else [""]
        outputs = [target, *shares]
    else:
        endings = [str(n + 1) for n in range(len(ensemble.sums))] if ensemble.sums[1:] else [""]
        outputs = [target + ending for ending in endings]
    for name in outputs:
        if name in builder.types or outputs.count(name) > 1:
            raise OptionError(
                f"an output and an input would both be named {excerpt(name)}; "
                "name the one with --target or --class-names, or the other with --feature-names"
            )

    def let(name: str, definition: steps.Definition) -> Name:
        while name in builder.types or name in outputs:
            name += "_"
        return builder.let(name, definition)

    margins: list[Formula] = []
    for each, ending in zip(ensemble.sums, endings, strict=True):
        base = [(Node(ROOT, Keyword.ALWAYS, None, Leaf((each.base,)), comment="base score"),)]
        terms = (*base * bool(each.base), *(next(left) for _ in each.trees))
        name = "total" if ensemble.averages else "margin"
        margin: Formula = let(name + ending, Terms(Combine.SUM, terms))
        if ensemble.averages:
            margin = Chain(margin, ((Operation.DIVIDE, Number(Decimal(len(each.trees)))),))
        margins.append(margin)
    if classes:
        builder.output(target, _winner(ensemble, margins), class_type(classes))
    if ensemble.link is None:
        values = [_softmax(each, margins) for each in margins]
    else:
        values = list(map(ensemble.link, margins)) if ensemble.gives_shares else []
    for name, value in zip(shares or outputs, values, strict=False):
        builder.output(name, value)
    return builder.policy()


def _softmax(own: Formula, margins: Sequence[Formula]) -> Formula:
    """Written as `1 / (1 + exp(other - own) + ...)`, it plainly lies between 0 and 1."""
    one = Number(Decimal(1))
    odds = (exp(Chain(x, ((Operation.SUBTRACT, own),))) for x in margins if x is not own)
    return Chain(one, ((Operation.DIVIDE, Chain(one, tuple((Operation.ADD, x) for x in odds))),))


def _winner(ensemble: Ensemble, margins: Sequence[Formula]) -> steps.Tree:
    """The class with the greatest sum, and the first of equals."""
    *firsts, last = (Leaf((each,)) for each in ensemble.classes)
    sums = [each.first if isinstance(each, Chain) else each for each in margins]
    if len(sums) == 1:
        (total,), (sign, cut) = sums, ensemble.second_wins
        assert isinstance(total, Name)
        cut *= len(ensemble.sums[0].trees) if ensemble.averages else 1
        test = Compare(total.name, sign, Decimal(f"{cut.normalize():f}"))
        return steps.Tree(rule_block([(test, last, "")], True, firsts[0]))
    return first_greatest(ensemble.classes, sums)


def first_greatest(classes: Sequence[Value], sums: Sequence[Formula]) -> steps.Tree:
    *firsts, last = (Leaf((each,)) for each in classes)
    rules = []
    for place, leaf in enumerate(firsts):
        own, *later = sums[place:]
        best = Call(Operation.MAX, tuple(later)) if len(later) > 1 else later[0]
        rules.append((Compare(computed(Difference(own, best)), ">=", Decimal(0)), leaf, ""))
    return steps.Tree(rule_block(rules, True, last))
