"""PMML's TreeModel and RuleSetModel.

A tree tries a node's children in order. The first true one is entered; at the first *unknown* one
the model's missing value strategy takes over; if all are false, its no-true-child strategy does.
Each of those becomes a branch, and `tidying` then drops the ones that no input can take.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from xml.etree.ElementTree import Element

from rulec.formats.pmml.fields import Truth
from rulec.formats.pmml.predicates import predicate_of
from rulec.formats.pmml.scopes import Scope
from rulec.formats.pmml.scores import Scores
from rulec.formats.read.assembling import (
    Rule,
    at,
    excerpt,
    read_number,
    rule_block,
)
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation
from rulec.formats.shared.xml_documents import required
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Condition, IsMissing, atoms
from rulec.spec.model import Keyword, Leaf, Node
from rulec.support.errors import FormatError

MODELS = ("TreeModel", "RuleSetModel")
_BLANK, _NO_CHILD, _NO_RULE = "blank", "no child is true", "no rule fires"
_STRATEGIES = ("none", "lastPrediction", "nullPrediction", "defaultChild")
_VOTING = ("weightedConfidence", "aggregateNodes")
_DEEPEST_RULES = 40


def read_tree(model: Element, fields: Scope, scores: Scores) -> tuple[tuple[Node, ...], Condition]:
    """The model's nodes, and the inputs that its root takes."""
    if any(True for tag in ("Regression", "DecisionTree") for _ in model.iter(tag)):
        raise FormatError("its nodes hold models of their own, which a spec cannot")
    top = model.find("Node" if model.tag == "TreeModel" else "RuleSet")
    if top is None:
        raise FormatError(f"the {model.tag} is empty")
    if model.tag == "RuleSetModel":
        return _rule_set(top, fields, scores), TRUE
    with at("the root node"):
        if (applies := predicate_of(top, fields).true) == FALSE:
            raise FormatError("it is never true")
    return _Tree(model, fields, scores, fields.draft.notes).nodes(top), applies


def count_holes(nodes: Sequence[Node]) -> int:
    """In how many places the model predicts nothing for inputs that are not blank."""
    return sum(x.comment in (_NO_CHILD, _NO_RULE) and x.leaf == Leaf((None,)) for x in nodes)


class _Tree:
    def __init__(self, model: Element, fields: Scope, scores: Scores, notes: list[str]) -> None:
        self.fields, self.scores = fields, scores
        self.strategy = model.get("missingValueStrategy", "none")
        self.keeps_last = model.get("noTrueChildStrategy") == "returnLastPrediction"
        if self.strategy in _VOTING:
            if any(each.type.missing for each in fields.draft.inputs):
                raise FormatError(
                    f"on a blank, this model takes a weighted vote of its branches "
                    f"({self.strategy}), which a single tree cannot; for data without blanks, "
                    "import it with --no-blanks"
                )
            notes.append(f"The model's vote on blanks ({self.strategy}) is left out.")
        elif self.strategy not in _STRATEGIES:
            raise FormatError(f"PMML has no missingValueStrategy {excerpt(self.strategy)}")

    def nodes(self, root: Element | Leaf) -> tuple[Node, ...]:
        return flatten(root, self._expand)

    def _expand(self, node: Element | Leaf) -> Leaf | Sequence[Branch[Element | Leaf]]:
        if isinstance(node, Leaf):
            return node
        with at(_place(node)):
            children = node.findall("Node")
            if not children:
                return self.scores.leaf(node)
            last = self.scores.leaf(node, named=False)
        arms: list[tuple[Element, Truth]] = []
        for child in children:
            with at(_place(child)):
                arms.append((child, predicate_of(child, self.fields)))
        unmatched = last if self.keeps_last else self.scores.null()
        if self.strategy == "defaultChild":
            branches = self._with_default_child(node, arms)
        elif self.strategy == "none":
            branches = [Branch(Keyword.ELIF, truth.true, child) for child, truth in arms]
            blank = _any_blank([truth.true for _, truth in arms], self.fields)
            branches.append(Branch(Keyword.ELIF, blank, unmatched, _BLANK))
        else:
            branches = self._with_fallback(arms, last)
        branches = [each for each in branches if each.condition != FALSE or _is_written(each)]
        if not branches:
            return unmatched
        branches[0] = branches[0]._replace(keyword=Keyword.IF)
        return [*branches, Branch(Keyword.ELSE, None, unmatched, _NO_CHILD)]

    def _with_fallback(
        self, arms: Sequence[tuple[Element, Truth]], last: Leaf
    ) -> list[Branch[Element | Leaf]]:
        fallback = last if self.strategy == "lastPrediction" else self.scores.null()
        branches: list[Branch[Element | Leaf]] = []
        for position, (child, truth) in enumerate(arms):
            branches.append(Branch(Keyword.ELIF, truth.true, child))
            # Siblings that are unknown together can share one branch for it, after them all.
            shared = position + 1 < len(arms) and arms[position + 1][1].unknown == truth.unknown
            if not shared:
                branches.append(Branch(Keyword.ELIF, truth.unknown, fallback, _BLANK))
        return branches

    def _with_default_child(
        self, node: Element, arms: Sequence[tuple[Element, Truth]]
    ) -> list[Branch[Element | Leaf]]:
        """The default child takes the unknowns in its own place, so no subtree is copied."""
        ids = [child.get("id") for child, _ in arms]
        default = node.get("defaultChild")
        if default is None or default not in ids:
            return self._with_fallback(arms, self.scores.null())
        chosen = ids.index(default)
        unknowns: dict[Condition, int] = {}  # each with the first child that meets it
        branches: list[Branch[Element | Leaf]] = []
        for position, (child, truth) in enumerate(arms):
            known = [negation(each) for each in unknowns if each != truth.unknown]
            branches.append(Branch(Keyword.ELIF, both(truth.true, *known), child))
            unknowns.setdefault(truth.unknown, position)
        sent = [
            both(unknown, *(negation(truth.true) for _, truth in arms[chosen + 1 : position]))
            for unknown, position in unknowns.items()
        ]
        branches[chosen] = branches[chosen]._replace(condition=either(arms[chosen][1].true, *sent))
        return branches


def _any_blank(conditions: Sequence[Condition], fields: Scope) -> Condition:
    """A blank in any input that these test. Naming it shows where a blank that fails all goes."""
    names = dict.fromkeys(atom.name for condition in conditions for atom in atoms(condition))
    return either(*(IsMissing(name) for name in names if fields.draft.types[name].missing))


def _place(node: Element) -> str:
    return f"node {excerpt(node.attrib['id'])}" if "id" in node.attrib else "a node"


def _is_written(branch: Branch[Element | Leaf]) -> bool:
    """Whether this is a child with a test, and not `<False/>`, which switches one off."""
    return isinstance(branch.beneath, Element) and branch.beneath.find("False") is None


def _rule_set(rule_set: Element, fields: Scope, scores: Scores) -> tuple[Node, ...]:
    method = rule_set.find("RuleSelectionMethod")
    criterion = "firstHit" if method is None else required(method, "criterion")
    if criterion not in ("firstHit", "weightedMax"):
        raise FormatError(
            f"its rules vote by weight ({excerpt(criterion)}), which a single tree cannot; "
            "rulec reads firstHit and weightedMax"
        )
    rules: list[tuple[Decimal, Rule]] = []
    pending: list[tuple[Element, Condition, int]] = [(each, TRUE, 0) for each in rule_set[::-1]]
    while pending:
        rule, enclosing, depth = pending.pop()
        if rule.tag not in ("SimpleRule", "CompoundRule"):
            continue
        with at(f"rule {len(rules) + 1}"):
            if depth > _DEEPEST_RULES:
                raise FormatError(f"it is nested more than {_DEEPEST_RULES} deep")
            condition = both(enclosing, predicate_of(rule, fields).true)
            if rule.tag == "CompoundRule":
                pending += [(each, condition, depth + 1) for each in rule[::-1]]
                continue
            leaf = replace(scores.leaf(rule, named=False), name=f"rule{len(rules) + 1}")
            rules.append((read_number(rule.get("weight", "1")), (condition, leaf, "")))
    if criterion == "weightedMax":  # the heaviest rule that fires is the first in this order
        rules.sort(key=lambda rule: -rule[0])
    default = rule_set.get("defaultScore")
    otherwise = scores.null() if default is None else Leaf((scores.value(default),))
    chain = [rule for _, rule in rules]
    if chain:
        chain.append((_any_blank([rule[0] for rule in chain], fields), otherwise, _BLANK))
    *nodes, last = rule_block(chain, ordered=True, otherwise=otherwise)
    return (*nodes, replace(last, comment=_NO_RULE if chain else ""))
