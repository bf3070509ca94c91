"""From a caller's data and options to the rows, inputs and target that a tree is grown on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulec.data.convert.columns import Column
from rulec.data.inference import infer_column
from rulec.data.table import Table, read_table
from rulec.learner.cart.growing import uncompiled_seconds
from rulec.learner.cart.response import Response
from rulec.learner.cart.sorting import Sample, sort_inputs
from rulec.learner.cuts import Style
from rulec.learner.nodes import Tested, as_bits
from rulec.learner.problem.inputs import input_names, monotone_inputs, read_inputs
from rulec.learner.problem.options import Options, Request, column_name
from rulec.learner.problem.response import read_response
from rulec.learner.problem.target import column_source, own_name
from rulec.learner.start import Start, load_start
from rulec.spec.types import Kind, Type, Variable
from rulec.support.compiling import job
from rulec.support.errors import DataError, OptionError

# Following the labels down each path shortens the text, at a cost for each label in each split.
MOST_LABELS_FOLLOWED = 2_000
DIGITS_IN_A_SUM = 3


@dataclass(frozen=True)
class Training:
    table: Table
    options: Options
    response: Response
    variables: list[Variable]  # as the learned file would declare them
    columns: list[Column]
    start: Start | None
    has_catch_all: bool  # whether the file says that `else` takes blanks and new labels
    chooses_digits: bool = False  # whether the leaves may do with fewer than `options.digits`
    has_min_leaf: bool = True  # whether the caller gave one

    @classmethod
    def read(cls, data: Any, target: Any, request: Request) -> Training:
        options, reading, chosen = request
        roles = [*options.named_columns, *([target] if isinstance(target, str) else [])]
        top = None if options.start is None else load_start(options.start)
        declared = [each.name for each in top.inputs] if top and top.inputs_declared else None
        table = read_table(data, list(dict.fromkeys(roles)), reading, declared)
        start = Start(top, table) if top else None
        options = _settled(options, table)
        output = start.output_type if start else None
        if isinstance(target, str) and (order := options.ordered.get(own_name(table, target))):
            output = output or Type(Kind.ORDERED, labels=order)
        response = read_response(table, target, options, output)

        if not isinstance(target, str):
            roles += _columns_holding(table, target)
        names = input_names(table, {own_name(table, name) for name in roles}, options)
        if isinstance(target, str) and response.name in names:
            raise OptionError(f"{response.name} is the target, so it cannot be an input too")
        known = start.columns(names) if start else {}
        # The statement would also send blanks down the `else` of rules that were written by hand.
        catch_all = top.catch_all is not None if top else options.unseen != "error"
        variables, columns = read_inputs(table, names, response.rows, options, known, catch_all)
        if start:
            variables = start.inputs(variables, known.values())
        if options.monotone and len(response.in_play) > 2:
            raise OptionError("monotone needs a numeric target, or one with two classes")
        monotone = monotone_inputs(table, columns, options)
        if len(response.in_play) == 2 and response.in_play[1] < response.in_play[0]:
            monotone = {name: -sign for name, sign in monotone.items()}  # of the event's share
        if start and len(response.in_play) <= 2:
            monotone = start.claimed_monotone(columns) | monotone
        options = replace(options, loss=response.loss.name, monotone=monotone)
        chooses_digits = "digits" not in chosen and options.cuts == "round" and not start
        chooses_digits &= options.prune in ("cv", "1se")  # the others are for exact work
        if options.form == "sum" and "digits" not in chosen:
            options = replace(options, digits=DIGITS_IN_A_SUM)
        has_min_leaf = "min_leaf" in chosen
        return cls(
            table,
            options,
            response,
            variables,
            columns,
            start,
            catch_all,
            chooses_digits,
            has_min_leaf,
        )

    @property
    def style(self) -> Style:
        options = self.options
        turns = options.unseen != "else" or not self.has_catch_all
        return Style(options.cuts == "round", self.has_catch_all, turns)

    def job(self, trees: int = 1) -> job:
        return job(trees * uncompiled_seconds(self.columns, self.response, self.options.budget))

    def sort(self, may_tally: bool) -> Sample:
        sample = sort_inputs(self.columns, self.response, may_tally)
        if not self.start:
            return sample
        roots = self.start.roots(self.response.rows)
        if (roots < 0).all():
            raise DataError("no row reaches a leaf that is not [fixed], so nothing can grow")
        sample = sample.within(roots, len(self.start.open_leaves))
        fences = self.start.fences(self.response, self.options.monotone, sample.rows, sample.bounds)
        return sample._replace(fences=fences)

    def tested(self) -> list[Tested]:
        types = {variable.name: variable.type for variable in self.variables}
        # Which labels get past a hand-written top is not worked out.
        on_top = {variable.name for variable in self.start.spec.inputs} if self.start else ()
        tested = []
        for column in self.columns:
            type_ = types[column.name]
            is_followed = column.name not in on_top and len(column.labels) <= MOST_LABELS_FOLLOWED
            closed = set(type_.labels if is_followed else ())
            allowed = as_bits(code for code, label in enumerate(column.labels) if label in closed)
            tested.append(
                Tested(column.name, column.type.kind, column.labels, type_.missing, allowed)
            )
        return tested


def _settled(options: Options, table: Table) -> Options:
    """With the defaults that depend on the data, or on other options."""
    is_positional = table.names == [f"X{at + 1}" for at in range(len(table.names))]
    declare = "all" if is_positional and not table.source else "tested"
    is_open = options.loss is None and options.exposure is None
    return replace(
        options,
        task=options.task or ("classification" if options.event is not None and is_open else None),
        unseen=options.unseen or ("larger" if options.cuts == "round" else "else"),
        declare=options.declare or declare,
        ordered={own_name(table, name): order for name, order in options.ordered.items()},
    )


def _columns_holding(table: Table, target: Any) -> list[str]:
    """The column that a target given as values was taken from, as in `learn(df, df["y"])`."""
    name = column_name(target, "")
    if not name or table.find(name) is None:
        return []
    source, _ = column_source(table, target, name, "target")
    own, given = infer_column(table, name), infer_column(source, name)
    is_same = own.labels == given.labels and np.array_equal(own.values, given.values, True)
    return [name] if is_same else []
