"""A PMML file as a spec: one tree or rule set as it is, and any other model as steps."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from rulec.formats.pmml.models import entered, model_in, read_model
from rulec.formats.pmml.pruning import without_dead_branches
from rulec.formats.pmml.schema import Inputs
from rulec.formats.pmml.scopes import Draft, Prediction, Scope
from rulec.formats.pmml.scores import Scores
from rulec.formats.pmml.trees import MODELS, count_holes, read_tree
from rulec.formats.read.assembling import assemble, excerpt, pick_tree
from rulec.formats.read.conforming import TRUE
from rulec.formats.shared.xml_documents import read_xml
from rulec.scoring.steps.shares import share_name
from rulec.spec.conditions import atoms
from rulec.spec.model import DEFAULT_OUTPUT, Assume, Spec
from rulec.spec.steps import Policy, outputs_of, tested_by
from rulec.spec.types import Kind, Type
from rulec.support.errors import FormatError
from rulec.support.prose import counted


def read_pmml(
    path: Path, *, tree: int | None = None, blanks: bool = True, floats: bool = False
) -> Spec:
    document = read_xml(path, "PMML")
    models = [model_in(document)]
    trees = _trees(document)
    if tree is not None or sum(len(each) == 1 for each in trees) > 1:
        models = pick_tree(trees, tree)
    model = models[-1]
    inputs = Inputs(document, models[0], model, blanks)
    draft = Draft(document, inputs, floats)
    scope = Scope(draft, fields={name: partial(replace, x) for name, x in inputs.fields.items()})
    for each in (document, *models):
        scope = entered(scope, each, each in (document, models[0]))
    if models[1:]:
        draft.notes.insert(0, f"This is tree {tree} of {len(trees):,}, not the whole MiningModel.")
    if model.get("isScorable") == "false":
        draft.notes.append("The model is marked as not for scoring.")
    spec = _one_tree(model, scope) if model.tag in MODELS else _whole(model, scope)
    if draft.holes:
        draft.notes.append(
            f"In {counted(draft.holes, 'place')} nothing in the model takes some inputs, so it "
            "predicts nothing for them; see the `missing` outcomes."
        )
    return replace(spec, header=tuple(dict.fromkeys(draft.notes)))


def _trees(document: Element) -> list[list[Element]]:
    """Each tree or rule set, after the models that it takes its fields from."""
    found = []
    pending = [[document]]
    while pending:
        scopes = pending.pop()
        if scopes[-1].tag in MODELS:
            found.append(scopes[1:])
        elif len(scopes) < 10:
            inner = [*scopes[-1], *scopes[-1].findall("Segmentation/Segment/*")]
            inner = [each for each in inner if each.tag in (*MODELS, "MiningModel")]
            pending += [[*scopes, each] for each in reversed(inner)]
    return found


def _one_tree(model: Element, scope: Scope) -> Spec:
    draft, scores = scope.draft, Scores(model, scope)
    nodes, applies = read_tree(model, scope, scores)
    tested = {*tested_by(nodes), *(atom.name for atom in atoms(applies))}
    if not tested <= {each.name for each in draft.inputs}:
        return _whole(model, scope)
    if model.find("Output/OutputField[@feature='transformedValue']") is not None:
        draft.notes.append(
            "The model also computes outputs from its prediction; those are left out."
        )
    draft.assumptions += [applies] * (applies != TRUE)
    tidied = draft.tidied(nodes)
    draft.holes = count_holes(tidied)
    return assemble(tidied, draft.inputs, [scores.output()], assumptions=draft.assumptions)


def _whole(model: Element, scope: Scope) -> Policy:
    draft = scope.draft
    target = scope.targets[0] if scope.targets else DEFAULT_OUTPUT
    while not scope.targets and target in draft.types:
        target += "_"
    finals = {x.get("name", ""): x for y in _ends(model) for x in y.iterfind("Output/OutputField")}
    finals = {name: x for name, x in finals.items() if x.get("isFinalResult") != "false"}
    draft.reserved = {target, *finals}
    found = read_model(model, scope, target)
    # A model without a target is known by its outputs, if it has any.
    if scope.targets or not finals:
        draft.define(target, found.value, _class_type(found, draft))
    named = {x.get("value") for x in finals.values() if x.get("feature") == "probability"}
    for value in found.classes if found.share else ():
        name = share_name(value)
        if found.share and name not in draft.types and name not in finals:
            draft.define(name, found.share(value), is_output=name.removeprefix("p_") not in named)
    for name, output in found.outputs.items():
        if name in finals and not (name == target and name in draft.types):
            try:
                draft.define(name, output())
            except FormatError as error:
                draft.notes.append(f"The output {excerpt(name)} is left out: {error}.")
    if not any(step.is_output for step in draft.steps()):
        draft.define(target, found.value, _class_type(found, draft))
    draft.notes.append(
        "Arithmetic here is exact, so it may differ from an evaluator's in the last digits."
    )
    steps = draft.steps()
    assumptions = tuple(map(Assume, draft.assumptions))
    policy = Policy(tuple(draft.inputs), outputs_of(steps), tuple(steps), assumptions=assumptions)
    return without_dead_branches(policy, draft.own)


def _ends(model: Element) -> list[Element]:
    """The model, and the segments whose outputs it can pass on as its own."""
    segmentation = model.find("Segmentation")
    method = None if segmentation is None else segmentation.get("multipleModelMethod")
    segments = model.findall("Segmentation/Segment") * (method in ("selectFirst", "modelChain"))
    if method == "modelChain":
        sure = [place for place, each in enumerate(segments) if each.find("True") is not None]
        segments = segments[max(sure, default=0) :]
    inner = [x for each in segments for x in each if x.find("MiningSchema") is not None]
    return [*(end for each in inner for end in _ends(each)), model]


def _class_type(found: Prediction, draft: Draft) -> Type | None:
    """Labels in the model's order, which is that of `predict_proba`."""
    if not found.classes or not all(isinstance(each, str) for each in found.classes):
        return None
    labels = tuple(map(str, found.classes))
    return Type(Kind.LABELS, labels=labels, missing=draft.may_be_blank(found.value))
