"""`distil`: rules that imitate a model, and how closely they do on rows that they never saw."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import narwhals as nw
import numpy as np

from rulec.analysis.steps.outputs import deciding_output, numbered_classes
from rulec.data.convert.cells import Array
from rulec.data.convert.spelling import cell_text
from rulec.data.options import ReadKeywords, read_options
from rulec.data.table import Table, read_table, vector_table
from rulec.formats.importing import import_file
from rulec.geometry.witnesses import as_datum
from rulec.language.parser import load
from rulec.learner.header import short_number
from rulec.learner.learning import fit_training
from rulec.learner.problem.classes import find_class, weigh_classes
from rulec.learner.problem.options import Form, Names, Request
from rulec.learner.problem.target import recorded
from rulec.learner.training import Training
from rulec.learner.work import Floats
from rulec.predicting import predict, predict_proba
from rulec.scoring.steps.shares import shares_of
from rulec.spec.model import Spec
from rulec.spec.printer import show_name
from rulec.spec.steps import Policy, as_policy
from rulec.support.errors import DataError, OptionError
from rulec.support.prose import counted, listed

logger = logging.getLogger("rulec")
ONE_IN, FEWEST_ROWS = 5, 10  # one row in five is held out


class _Lesson(NamedTuple):
    name: str
    inputs: list[str] | None
    answers: Array
    classes: Sequence[Any] = ()
    shares: Floats | None = None  # rows by classes


def distil(
    model: Any,
    data: Any,
    *,
    form: Form = "tree",
    output: str | None = None,
    inputs: Names | None = None,
    exclude: Names | None = None,
    weights: Any = None,
    loss: str | None = None,
    event: str | None = None,
    max_splits: int | None = None,
    max_depth: int | None = None,
    min_leaf: int | None = None,
    monotone: Any = None,
    prune: str | None = None,
    seed: int | None = None,
    **read: Unpack[ReadKeywords],
) -> Spec:
    """Rules that imitate `model` on `data`: a Spec, a model's file, or anything with `predict`.

    A fifth of the rows is held out, and the header says how closely the rules follow the model
    there. The options are those of `learn`; `output` picks one of a spec's.
    """
    keywords = dict(locals())
    if isinstance(model, str | os.PathLike):
        model = load(model) if os.fspath(model).endswith(".rules") else import_file(model)
    table = read_table(data, [], read_options(read))
    if len(table) < FEWEST_ROWS:
        raise DataError(f"it takes {FEWEST_ROWS} rows to distil and judge rules, not {len(table)}")
    if isinstance(model, Spec):
        lesson = _ask_spec(model, data, output, read)
        if event is None and recorded(model, "event") in [*map(cell_text, lesson.classes)]:
            keywords["event"] = recorded(model, "event")
        is_rate = recorded(model, "loss") == "poisson" and recorded(model, "target") == lesson.name
        if is_rate and form == "sum":
            keywords["loss"] = loss or "poisson"  # factors imitate factors
    else:
        lesson = _ask_object(model, data, table, output)
    if inputs is None and lesson.inputs:
        keywords["inputs"] = [name for name in lesson.inputs if table.find(name) is not None]
    training, chances = _training(lesson, data, table, keywords)

    response = training.response
    keys = np.random.PCG64(training.options.seed + 1).random_raw(len(response.rows))
    is_held = keys.argsort().argsort() % ONE_IN == 0
    taught = replace(training, response=replace(response, rows=response.rows[~is_held]))
    spec = fit_training(taught, chances).spec
    fidelity = _fidelity(spec, training, chances, response.rows[is_held], data, read)
    logger.info("%s", fidelity)
    opening = spec.header[0].replace("Predicts ", "Imitates a model's ", 1)
    rest = [line for line in spec.header[1:] if not line.startswith("Cross-validated")]
    return replace(spec, header=(opening, *fidelity.splitlines(), *rest))


def _ask_spec(spec: Spec, data: Any, output: str | None, read: ReadKeywords) -> _Lesson:
    policy = as_policy(spec)
    name = output or deciding_output(policy)
    if name not in policy.step_of or policy.step_of[name].is_list:
        names = [each for each, step in policy.step_of.items() if not step.is_list]
        raise OptionError(f"{show_name(name)} cannot be imitated; name {listed(names, last='or')}")
    answers, type = predict(spec, data, steps=True, **read)[name], policy.variables[name].type
    inputs = [each.name for each in spec.inputs]
    if type.is_number and not _numbers_are_classes(policy, name):
        return _Lesson(name, inputs, answers)
    classes = shares_of(policy, name).classes
    shares = predict_proba(policy, data, output=name, **read) if len(classes) == 2 else None
    return _Lesson(name, inputs, answers, [*map(as_datum, classes)], shares)


def _numbers_are_classes(policy: Policy, name: str) -> bool:
    leaves = (node.leaf for nodes in policy.step_of[name].trees for node in nodes)
    is_counted = any(leaf and leaf.stats and leaf.stats.counts for leaf in leaves)
    return is_counted or bool(numbered_classes(policy, name))


def _ask_object(model: Any, data: Any, table: Table, output: str | None) -> _Lesson:
    if not callable(getattr(model, "predict", None)):
        raise OptionError(
            f"the model must be a Spec or have `predict`; a {type(model).__name__} has not"
        )
    if table.source:
        raise OptionError("give the data as the model's `predict` takes it, not as a file")
    names = [*map(str, getattr(model, "feature_names_in_", ()))]
    if names and nw.dependencies.is_into_dataframe(data):
        table.header.require(names)
        data = nw.from_native(data, eager_only=True).select(names).to_native()
    answers = np.asarray(model.predict(data))
    if answers.size != len(table):
        raise DataError(f"the model must give one answer a row; it gave the shape {answers.shape}")
    classes = np.asarray(getattr(model, "classes_", ())).tolist()
    has_shares = len(classes) == 2 and hasattr(model, "predict_proba")
    shares = np.asarray(model.predict_proba(data), np.float64) if has_shares else None
    return _Lesson(output or "prediction", names, answers.ravel(), classes, shares)


def _training(
    lesson: _Lesson, data: Any, table: Table, keywords: dict[str, Any]
) -> tuple[Training, Floats | None]:
    """With the model's chance of the later class, if it has two and the form can learn that."""
    is_amount = lesson.answers.dtype.kind == "f" and keywords["form"] != "scorecard"
    plain = "regression" if is_amount and not (keywords["event"] or keywords["loss"]) else None
    keywords["task"] = "classification" if lesson.classes else plain
    is_soft = lesson.shares is not None and keywords["form"] != "tree"
    if not is_soft or np.isnan(lesson.shares).any():  # type: ignore[arg-type]
        answers = vector_table(lesson.name, lesson.answers, table.options)
        return Training.read(data, answers, Request.of(keywords)), None
    # A rare class may be no row's answer, so both are read in, and the answers put in afterwards.
    both = vector_table(lesson.name, np.resize(lesson.classes, len(table)), table.options)
    training = Training.read(data, both, Request.of(keywords))
    response = training.response
    later = int(find_class(response.classes, cell_text(lesson.classes[1])) == 1)
    y = (lesson.answers == lesson.classes[later]).astype(np.float64)
    weighing = weigh_classes(response.classes, y[response.rows], None, training.options)
    assert lesson.shares is not None
    response = replace(response, y=y, **weighing._asdict())
    return replace(training, response=response), lesson.shares[:, later]


def _fidelity(
    spec: Spec,
    training: Training,
    chances: Floats | None,
    rows: Array,
    data: Any,
    read: ReadKeywords,
) -> str:
    response, name = training.response, spec.outputs[-1].name
    y, weights = response.y[rows], None if response.weight is None else response.weight[rows]
    answers = predict(spec, data, steps=True, **read)[name][rows]
    opening = f"Fidelity on {counted(len(rows), 'held-out row')}:"
    if not response.classes:
        error, mean = (
            np.average((answers - y) ** 2, weights=weights),
            np.average(y, weights=weights),
        )
        spread = np.average((y - mean) ** 2, weights=weights)
        share = f"R² {1 - error / spread:.3f}, " if spread else ""
        return f"{opening} {share}RMSE {short_number(float(error) ** 0.5)}."
    expected = np.array([*map(as_datum, response.classes)], object)[y.astype(np.intp)]
    same = np.average(answers.astype(object) == expected, weights=weights)
    totals = np.bincount(y.astype(np.intp), weights)
    words = f"{opening} {same:.1%} agree, against {totals.max() / totals.sum():.1%} for no rules"
    if chances is not None:
        gaps = np.abs(predict_proba(spec, data, **read)[rows, 1] - chances[rows])
        words += f".\nProbabilities are {np.average(gaps, weights=weights):.3f} apart on average"
    return f"{words}."
