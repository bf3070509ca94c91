"""PMML's RegressionModel, which is also the link that a boosted model ends in."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from xml.etree.ElementTree import Element

from rulec.formats.models.ensembles import Link, exp, first_greatest, identity, logistic
from rulec.formats.pmml.blocks import ONE, ZERO, added, always, chain, first_of
from rulec.formats.pmml.scopes import Draft, Prediction, Quantity, Scope, simplest
from rulec.formats.pmml.scores import Scores
from rulec.formats.read.assembling import excerpt, read_unpadded
from rulec.formats.read.conforming import TRUE
from rulec.formats.shared.xml_documents import required
from rulec.spec.conditions import Compare
from rulec.spec.formulas import Call, Formula, Number, Operation
from rulec.spec.steps import Combine, Terms, Tree
from rulec.spec.types import Value
from rulec.support.errors import FormatError


def _minus(number: Formula) -> Formula:
    return Call(Operation.NEGATE, (number,))


_LINKS: dict[str, Link] = {
    "none": identity,
    "exp": exp,
    "logit": logistic,
    "softmax": logistic,
    "loglog": lambda margin: exp(_minus(exp(_minus(margin)))),
    "cloglog": lambda margin: chain(ONE, Operation.SUBTRACT, exp(_minus(exp(margin)))),
}


def read_regression(model: Element, scope: Scope, scores: Scores) -> Prediction:
    draft, tables = scope.draft, model.findall("RegressionTable")
    method = model.get("normalizationMethod", "none")
    if (len(tables) != 1) if scores.is_regression else (len(tables) < 2):
        raise FormatError("a regression has one RegressionTable, and a classification several")
    if scores.is_regression:
        link, total = _link(method), _table(tables[0], scope)
        return Prediction(total if link is identity else link(draft.let("margin", total)))
    if (target := draft.declared.get(scores.name)) is not None and target.get(
        "optype"
    ) == "ordinal":
        raise FormatError("rulec does not read a RegressionModel of an ordinal target")
    names = [required(each, "targetCategory") for each in tables]
    classes = list(map(scores.value, names))
    margins = [
        draft.let(f"margin_{x}", _table(y, scope)) for x, y in zip(names, tables, strict=True)
    ]
    shares: list[Formula]
    if method in ("softmax", "simplemax"):
        sizes = [exp(x) if method == "softmax" else x for x in margins]
        scale = draft.let("scale", added(sizes))
        shares = [chain(each, Operation.DIVIDE, scale) for each in sizes]
        value = winner(draft, classes, margins if method == "softmax" else shares)
    elif len(tables) == 2:
        first = _link(method)(margins[0])
        if method == "none":
            first = Call(Operation.MIN, (Call(Operation.MAX, (first, Number(ZERO))), Number(ONE)))
        shares = [first, chain(ONE, Operation.SUBTRACT, first)]
        tested, cut = margins[0], ZERO
        if method != "logit":
            tested, cut = draft.let("chance", first), Decimal("0.5")
        cases = [(draft.blank(tested), None), (Compare(tested.name, ">=", cut), classes[0])]
        value = Tree(first_of([*((x, always(y)) for x, y in cases), (TRUE, always(classes[1]))]))
    elif method == "none":
        shares = [*margins[:-1], chain(ONE, Operation.SUBTRACT, added(margins[:-1]))]
        value = winner(draft, classes, shares)
    else:
        raise FormatError(f"PMML does not define {excerpt(method)} for more than two classes")
    of_class = dict(zip(classes, shares, strict=True))
    return Prediction(value, classes, lambda each: of_class.get(each, Number(ZERO)))


def winner(draft: Draft, classes: Sequence[Value], sums: Sequence[Formula]) -> Tree:
    """The class with the greatest sum and the first of equals, unless a sum is blank."""
    block = first_greatest(classes, sums).nodes
    return Tree(first_of([(draft.blank(*sums), always(None)), (TRUE, block)]))


def _link(method: str) -> Link:
    if method not in _LINKS:
        raise FormatError(f"steps cannot compute the normalizationMethod {excerpt(method)}")
    return _LINKS[method]


def _table(table: Element, scope: Scope) -> Quantity:
    def number(name: str) -> Formula:
        return scope.draft.number(scope[name], name)

    intercept = read_unpadded(required(table, "intercept"))
    terms = [always(intercept, "intercept")] * bool(intercept)
    for each in table:
        if each.tag not in ("NumericPredictor", "CategoricalPredictor", "PredictorTerm"):
            continue
        term: Formula = Number(read_unpadded(required(each, "coefficient")))
        if each.tag == "CategoricalPredictor":
            field = scope[required(each, "name")]
            terms.append(
                first_of([(field.among([field.value(required(each, "value"))]).true, always(term))])
            )
            continue
        factors = [number(required(x, "field")) for x in each.findall("FieldRef")]
        if each.tag == "NumericPredictor":
            base, power = number(required(each, "name")), read_unpadded(each.get("exponent", "1"))
            factors = [base if power == 1 else Call(Operation.POWER, (base, Number(power)))]
        for factor in factors:
            term = chain(term, Operation.MULTIPLY, factor)
        terms.append(always(term))
    terms = [each for each in terms if each] or [always(ZERO)]
    if len(terms) == 1 and terms[0][0].condition is None:
        return simplest(terms[0])
    return Terms(Combine.SUM, tuple(terms))
