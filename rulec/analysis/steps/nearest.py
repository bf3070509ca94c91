"""The nearest change in one input that gives a Policy another outcome.

An input that is only compared with constants matters by its cell, so one value from each cell is
scored. For an input of a formula, the prover finds the first value on either side that matters.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from datetime import date
from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np

from rulec.analysis.explanation import Alternative
from rulec.analysis.one_row import move
from rulec.analysis.steps.holding import Held
from rulec.analysis.steps.outputs import deciding_output, has_classes
from rulec.analysis.steps.tracing import plain, step_line
from rulec.geometry.axes import NumberAxis
from rulec.geometry.describing import describe_cells
from rulec.geometry.steps.exact import Run, Scalar, run
from rulec.geometry.steps.plan import Plan
from rulec.geometry.witnesses import as_datum, pick_value
from rulec.scoring.rows.reasons import line_of
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.computed import Computed
from rulec.spec.conditions import atoms
from rulec.spec.findings import Datum
from rulec.spec.formulas import Formula, names_in
from rulec.spec.printer import show_condition, show_name, show_value
from rulec.spec.steps import Tree, computed_outcomes, plain_names
from rulec.spec.types import Kind
from rulec.support.errors import UndecidedError
from rulec.verifier.steps.peaks import peak_of
from rulec.verifier.steps.witnesses import tidied

Change = tuple[float, str, Datum, str]  # its size, the input, its new value, and that in words


def nearest(done: Run, max_steps: int | None) -> tuple[list[Alternative], list[str]]:
    """The changes, nearest first, and the inputs for which the work ran out."""
    plan, output = done.plan, deciding_output(done.plan.policy)
    row: dict[str, Any] = {
        plan.axes[at].name: done.values[plan.axes[at].name] for at in plan.needed
    }
    computed = _in_formulas(plan)
    changes = list(_by_cells(done, row, output, computed))
    undecided = []
    # A formula's number moves with the least change, which is no news.
    step = plan.policy.step_of[output]
    is_one = step.is_list or isinstance(step.definition, Tree)
    is_fixed = is_one and not any(each for it in step.trees for each in computed_outcomes(it))
    for name in computed if is_fixed or has_classes(plan.policy, output) else ():
        try:
            changes += sorted(_by_proof(done, row, output, name, max_steps))[:1]
        except UndecidedError:
            undecided.append(name)
    found = []
    for _, name, value, words in sorted(changes, key=lambda each: each[0]):
        other = run(plan, row | {name: value})
        if other.fault is None and other.values[output] != done.values[output]:
            found.append(Alternative(name, value, words, *place(other, output)))
    return found, undecided


def place(done: Run, output: str) -> tuple[Any, str, int]:
    """An output's value, and the leaf or else the step that gave it, with its line."""
    stage, value = done.plan.stage_of[output], plain(done.values[output])
    outcome = {output: value} if len(done.plan.policy.outputs) > 1 else value
    leaf = done.leaves[stage.step.name][0]
    if leaf is None or not isinstance(stage.step.definition, Tree):
        return outcome, output, step_line(stage.step)
    tree = stage.trees[0].spec
    return outcome, tree.leaf_names[leaf], line_of(tree.nodes[leaf])


def _in_formulas(plan: Plan) -> list[str]:
    """The numbers and dates among the inputs that some step computes with."""
    names: list[str] = []
    for stage in plan.stages:
        step = stage.step
        names += names_in(step.definition) if isinstance(step.definition, Formula) else ()
        names += (each for nodes in step.trees for each in computed_outcomes(nodes))
        names += (plan.computed[at] for at in stage.tested if at in plan.computed)
    assumed = (it.name for each in plan.policy.assumptions for it in atoms(each.condition))
    used = set(plain_names([*names, *(it for it in assumed if isinstance(it, Computed))]))
    axes = (plan.axes[at] for at in plan.needed)
    return [axis.name for axis in axes if isinstance(axis, NumberAxis) and axis.name in used]


def _by_cells(
    done: Run, row: Mapping[str, Scalar], output: str, skipped: list[str]
) -> Iterator[Change]:
    plan, data = done.plan, {name: plain(value) for name, value in row.items()}
    trials: list[tuple[int, int, float, Datum]] = []
    for at in plan.needed:
        axis, here = plan.axes[at], done.cell(at)
        value = data[axis.name]
        is_ordered = isinstance(axis, NumberAxis) or axis.type.kind is Kind.ORDERED
        for cell in range(axis.size) if axis.name not in skipped else ():
            if is_ordered and value is not None and cell != here:
                trials.append((at, cell, *move(axis, value, here, (cell, cell + 1))))
            else:
                to = value if cell == here else as_datum(pick_value(axis, (cell, cell + 1)))
                trials.append((at, cell, math.inf, to))
    if not trials:
        return
    columns = {name: [value] * (len(trials) + 1) for name, value in data.items()}
    for position, (at, _, _, to) in enumerate(trials):
        columns[plan.axes[at].name][position] = to
    scorer = step_scorer_of(plan.policy)
    scored = scorer.score(scorer.read(columns), [output])
    outcomes = np.unique(scored.results[output].values, return_inverse=True)[1]
    outcomes[scored.refused] = outcomes[-1]
    for at, own in groupby(zip(trials, outcomes.tolist(), strict=False), lambda it: it[0][0]):
        axis, found = plan.axes[at], dict[int, Change]()
        for outcome, group in groupby(own, lambda it: it[1]):
            stretch = [trial for trial, _ in group]
            _, _, size, to = min(stretch, key=lambda trial: trial[2])
            words = show_condition(describe_cells(axis, (stretch[0][1], stretch[-1][1] + 1)))
            if outcome != outcomes[-1] and (outcome not in found or size < found[outcome][0]):
                found[outcome] = size, axis.name, to, words
        changes = sorted(found.values(), key=lambda change: change[0])
        yield from changes[:1] if changes and changes[0][0] < math.inf else changes


def _by_proof(
    done: Run, row: Mapping[str, Scalar], output: str, name: str, max_steps: int | None
) -> Iterator[Change]:
    held = Held(done.plan, {key: it for key, it in row.items() if key != name}, max_steps)
    circuit, (variable, missing), value = held.circuit, held.wiring.wires[name], row[name]
    type = held.inputs.types[name]
    same = held.equals(output, done.values[output])
    differs = circuit.all([held.answered, circuit.none([same, missing])])
    if value is None:
        if (found := held.prover.find(differs)) is not None:
            to = held.inputs.row(tidied(held.prover, found, differs), [name])[name]
            yield math.inf, name, to, f"{show_name(name)} = {show_value(to)}"
        return
    here = held.number(value, type)
    for way in 1, -1:
        beyond = circuit.compare(variable, ">" if way > 0 else "<", here)
        peak = peak_of(held.prover, circuit.sum([(variable, -way)]), circuit.all([differs, beyond]))
        if not peak.is_decided:
            raise UndecidedError("the work ran out")
        if peak.value is None:
            continue
        edge = Fraction(-way * peak.bound)
        shown = to = plain(held.inputs.scalar(edge, type))
        sign = "="
        if variable.grid is None:  # the edge may lie between two floats, or be left out
            width = np.float32 if type.kind is Kind.FLOAT32 else np.float64
            other = run(done.plan, {**row, name: to})
            if other.fault or other.values[output] == done.values[output]:
                to = float(str(np.nextafter(width(to), width(way * math.inf))))
                sign = "just above" if way > 0 else "just below"
        size = abs(edge - here) / (365 if isinstance(value, date) else abs(Fraction(here)) or 1)
        yield (
            float(min(size, Fraction(sys.float_info.max))),
            name,
            to,
            f"{show_name(name)} {sign} {show_value(shown)}",
        )
