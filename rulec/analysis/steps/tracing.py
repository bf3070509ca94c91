"""How one row came by each step's value, and which terms of a score cost it most."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from rulec.analysis.explanation import Reason, StepValue, Term, show_briefly
from rulec.analysis.wording import whole_conditions
from rulec.geometry.lowering import Program
from rulec.geometry.paths import Block, leaf_regions
from rulec.geometry.regions import EVERYWHERE
from rulec.geometry.steps.exact import Exact, Run, as_datum, exact, show_exact
from rulec.geometry.steps.plan import Plan, Stage
from rulec.scoring.rows.reasons import line_of
from rulec.spec.computed import Computed
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Chain, Formula, Name, Number, Operation
from rulec.spec.model import ROOT, Keyword
from rulec.spec.printer import computed, show_condition, show_formula, show_name
from rulec.spec.steps import Combine, Step, Tree, plain_names, tested_by

_MOST_REASONED = 200  # terms; more make an ensemble, where no one tree is a reason
_ADDING = Operation.ADD, Operation.SUBTRACT


def plain(value: Exact) -> Any:
    return [*map(as_datum, value)] if isinstance(value, tuple) else as_datum(value)


def step_line(step: Step) -> int:
    assert step.span is not None
    return step.span.line


def traced(run: Run) -> Iterator[StepValue]:
    for stage in run.plan.stages:
        step, definition = stage.step, stage.step.definition
        if step.name not in run.values:
            return
        line, how = step_line(step), ""
        if isinstance(definition, Tree):
            how, line = _branch(stage.trees[0], run.leaves[step.name][0])
        elif isinstance(definition, Condition):
            how = show_condition(definition, run.plan.index)
        elif isinstance(definition, Formula) and not isinstance(definition, Number):
            how = show_formula(definition)
        elif stage.combine:
            how = stage.combine.value
        for each in step.variables:
            value, terms = run.values[each.name], list(_terms(run, stage))
            yield StepValue(each.name, plain(value), _shown(value), line, how, terms)


def _shown(value: Exact) -> str:
    is_fraction = isinstance(value, Fraction) and value.denominator > 1
    return show_briefly(plain(value)) if is_fraction else show_exact(value)


def _branch(tree: Program, leaf: int | None) -> tuple[str, int]:
    """The branches on the way to a leaf, and its line."""
    nodes = tree.spec.nodes
    if leaf is None:
        return "", line_of(nodes[0])
    words = [
        "else" if condition is None else show_condition(condition, tree.index)
        for node in tree.spec.path(leaf)
        if (condition := nodes[node].condition) or nodes[node].keyword is Keyword.ELSE
    ]
    reached = tree.spec.leaves[leaf]
    formulas = [f" -> {each}" for each in reached.values if isinstance(each, Computed)]
    name = f" ({reached.name})" if reached.name else ""
    return ("; ".join(words) or "always") + "".join(formulas) + name, line_of(nodes[leaf])


def _addends(formula: object, sign: int = 1) -> list[tuple[Formula, int]]:
    """The parts of `a + b - c` with their signs, through brackets; none if it is no such sum."""
    if not isinstance(formula, Chain) or any(each not in _ADDING for each, _ in formula.rest):
        return []
    parts = [(formula.first, sign)]
    parts += [(part, sign if each is Operation.ADD else -sign) for each, part in formula.rest]
    return [found for part in parts for found in _addends(*part) or [part]]


def _terms(run: Run, stage: Stage) -> Iterator[Term]:
    step = stage.step
    if stage.combine:
        taken = zip(stage.trees, run.leaves[step.name], run.terms[step.name], strict=True)
        for at, (tree, leaf, value) in enumerate(taken):
            if leaf is not None:
                how, line = _branch(tree, leaf)
                yield Term(_term_name(stage, at), as_datum(value), line, how)
    for part, sign in _addends(step.definition):
        value = run.compute(computed(part))
        signed = sign * value if isinstance(value, Fraction) else value
        yield Term(show_formula(part), as_datum(signed), step_line(step), "")


def _term_name(stage: Stage, at: int) -> str:
    names = plain_names(tested_by(stage.step.trees[at]))
    return " and ".join(names) if 0 < len(names) <= 2 else f"term {at + 1}"


def reasons(run: Run) -> list[Reason]:
    """For each sum of tables of points that is not part of another, the greatest losses first."""
    plan, found = run.plan, []
    addends = {stage.step.name: _addends(stage.step.definition) for stage in plan.stages}
    inner = {part.name for each in addends.values() for part, _ in each if isinstance(part, Name)}
    for stage in plan.stages:
        name = stage.step.name
        if name not in inner and (addends[name] or stage.combine is Combine.SUM):
            tables = list(added_tables(plan, stage, 1, set()))
            if 1 < len(tables) <= _MOST_REASONED:
                lost = [each for table in tables if (each := _reason(run, name, *table))]
                found += sorted(lost, key=lambda each: -each.lost)
    return found


def added_tables(
    plan: Plan, stage: Stage, sign: int, seen: set[str]
) -> Iterator[tuple[Stage, int, int]]:
    """The trees whose values add up to a step, each with its sign."""
    if stage.step.name in seen:
        return
    seen.add(stage.step.name)
    is_block = isinstance(stage.step.definition, Tree) and len(stage.step.variables) == 1
    if is_block or stage.combine is Combine.SUM:
        yield from ((stage, at, sign) for at in range(len(stage.trees)))
    for part, own in _addends(stage.step.definition, sign):
        if isinstance(part, Name) and part.name in plan.stage_of:
            yield from added_tables(plan, plan.stage_of[part.name], own, seen)


def _reason(run: Run, total: str, stage: Stage, at: int, sign: int) -> Reason | None:
    tree, search, name = stage.trees[at], run.plan.search(), stage.step.name
    live = leaf_regions(tree, search, run.plan.assumed)
    outcomes = [tree.spec.leaves[node].values[0] for node, it in live if not search.is_empty(it)]
    if any(isinstance(each, Computed) for each in outcomes):
        return None
    points = [sign * it for it in map(exact, outcomes) if isinstance(it, Fraction)]
    if stage.combine and Block(tree, search, ROOT, EVERYWHERE).gap() is not None:
        points.append(Fraction(0))
    leaf = run.leaves[name][at]
    value = Fraction(0) if leaf is None else run.terms[name][at]
    if not isinstance(value, Fraction) or not points or max(points) <= sign * value:
        return None
    how, line = _branch(tree, leaf)
    if leaf is None:
        tested = plain_names(tested_by(tree.spec.nodes))
        how = ", ".join(f"{show_name(it)} = {show_exact(run.values[it], 6)}" for it in tested)
    elif how == "else":  # which would tell an applicant nothing
        blank = [it for it, value in run.values.items() if value is None]
        how = whole_conditions(run.plan.policy, tree.spec, blank)[[*tree.spec.leaves].index(leaf)]
    amounts = map(plain, (sign * value, max(points), max(points) - sign * value))
    return Reason(total, _term_name(stage, at) if stage.combine else name, line, how, *amounts)
