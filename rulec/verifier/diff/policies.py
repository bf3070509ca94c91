"""Compare two specs of which either has steps.

Both become terms on the same variables, so whatever the edit left alone is one term, and cancels.
To tell which steps are to blame, the new spec is wired a second time with each step reading the old
spec's values: a step that then still differs does so by its own definition. If none does on a row,
then every step agrees on it, by induction.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from rulec.geometry.steps.exact import Run, run
from rulec.geometry.steps.plan import Plan, plan_of
from rulec.language.locating import located
from rulec.spec.findings import Datum, StepValues
from rulec.spec.model import Spec
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import OutOfReachError
from rulec.verifier.changes import NoAnswer
from rulec.verifier.diff.aligning import is_strict_grid, refuse_unlike, shared_type
from rulec.verifier.step_changes import Move, Outputs, StepChange, StepDiff
from rulec.verifier.steps.answers import faults, with_names_apart
from rulec.verifier.steps.comparing import differs
from rulec.verifier.steps.extremes import Ends
from rulec.verifier.steps.inputs import Inputs, Wire
from rulec.verifier.steps.methods.method import allowance
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import TOO_LARGE_TO_SHOW, Number, Term
from rulec.verifier.steps.wiring import Wiring
from rulec.verifier.steps.witnesses import step_values, tidied

_STEPS_TO_ISOLATE, _STEPS_FOR_MOVES = 2_000_000, 12_000_000


def diff_steps(
    old: Spec, new: Spec, tolerance: Fraction, max_steps: int | None, notes: tuple[str, ...]
) -> StepDiff:
    before, after = (plan_of(with_names_apart(located(each))) for each in (old, new))
    comparison = _Comparison(before, after, tolerance, max_steps)
    changes = (*comparison.refusals(), *comparison.edits())
    if max_steps is None:  # the verdict is in, and a reader should not wait long for the rest
        search = comparison.prover.search
        search.max_steps = search.steps + _STEPS_FOR_MOVES
    return StepDiff(changes, dict(comparison.moves()) if changes else {}, notes)


def _shared_inputs(*plans: Plan) -> list[Variable]:
    """Those that either spec needs, each with a type that holds whatever either accepts."""
    types: dict[str, Type] = {}
    for each in (plan.policy.inputs[number] for plan in plans for number in plan.needed):
        first, second = types.get(each.name, each.type), each.type
        refuse_unlike(each.name, first, second)
        shared = first if first == second else shared_type(first, second)
        if shared is None:
            are_grids = is_strict_grid(first) and is_strict_grid(second)
            finer = max(first, second, key=lambda type: type.places)
            wide = replace(finer, bounds=None) if are_grids else Type(Kind.REAL)
            shared = replace(wide, missing=first.missing or second.missing)
        types[each.name] = shared
    return [Variable(*pair) for pair in types.items()]


class _Comparison:
    def __init__(self, old: Plan, new: Plan, tolerance: Number, max_steps: int | None) -> None:
        self.plans, self.tolerance = (old, new), tolerance
        self.circuit = circuit = Circuit()
        self.inputs = Inputs(circuit, _shared_inputs(old, new), self.plans)
        self.old, self.new = Wiring(old, self.inputs), Wiring(new, self.inputs)
        searches = [plan.search(max_steps) for plan in self.plans]
        self.prover = Prover(circuit, searches[1])
        # For each side: conditions of which a row meets one just when it gets no answer.
        self.failures = [
            [
                *wiring.misfits,
                circuit.negation(wiring.assumed),
                *faults(wiring, self.prover, search),
            ]
            for wiring, search in zip((self.old, self.new), searches, strict=True)
        ]
        self.answered = [circuit.none(each) for each in self.failures]
        before, after = ([each.name for each in plan.policy.outputs] for plan in self.plans)
        is_lone = len(before) == len(after) == 1
        # From the name of a new output to that of the old one.
        self.outputs = dict(
            zip(after, before, strict=True)
            if is_lone
            else ((it, it) for it in after if it in before)
        )
        self.unmatched = [] if is_lone else [it for it in before + after if it not in self.outputs]

    def _differs(self, wiring: Wiring, name: str, old_name: str, tolerance: Number = 0) -> Term:
        type = wiring.types[name]
        if (before := self.old.result_as(old_name, type)) is None:
            return self.circuit.true
        return differs(self.circuit, before, wiring.results[name], tolerance * type.is_number)

    def _point(self, *conditions: Term) -> Point | None:
        row = self.prover.find(condition := self.circuit.all(conditions))
        return None if row is None else tidied(self.prover, row, condition)

    def refusals(self) -> Iterator[StepChange]:
        """Inputs that just one spec answers: one for each cause."""
        for side, failures in enumerate(self.failures):
            found: dict[tuple[str, str], StepChange] = {}
            for failure in failures:
                if point := self._point(failure, self.answered[1 - side]):
                    row, runs = self._scored(point)
                    if not (fault := runs[side].fault) or runs[1 - side].fault:
                        raise OutOfReachError(TOO_LARGE_TO_SHOW)
                    found.setdefault((fault.cause, fault.name), self._change(fault.name, row, runs))
            yield from found.values()

    def edits(self) -> Iterator[StepChange]:
        circuit, prover = self.circuit, self.prover
        if self.unmatched and (point := self._point(*self.answered)):
            yield from (self._change(name, *self._scored(point)) for name in self.unmatched)
        moved = {
            name: self._differs(self.new, name, old_name, self.tolerance)
            for name, old_name in self.outputs.items()
        }
        guided = Wiring(self.plans[1], self.inputs, guide=self.old)
        pairs = [(name, name) for name in guided.results if name in self.old.results]
        own = {name: self._differs(guided, name, old_name) for name, old_name in pairs}
        for name, old_name in self.outputs.items():
            own[name] = circuit.any(
                [own.get(name, circuit.false), self._differs(guided, name, old_name)]
            )
        edited = {name: it for name, it in own.items() if prover.is_attained(it, *self.answered)}
        reaches = self._outputs_reached()
        for name, cause in edited.items():
            matters = circuit.any(moved[each] for each in sorted(reaches.get(name, ())))
            if not prover.is_attained(cause, matters, *self.answered):
                continue
            point = None
            with allowance(prover.search, _STEPS_TO_ISOLATE):
                alone = circuit.none(each for other, each in edited.items() if other != name)
                point = self._point(cause, matters, alone, *self.answered)
            point = point or self._point(cause, matters, *self.answered)
            assert point is not None
            row, runs = self._scored(point)
            ends = [runs[0].values.get(self.outputs[it]) != runs[1].values.get(it) for it in moved]
            if runs[0].fault or runs[1].fault or not (any(ends) or matters is circuit.true):
                raise OutOfReachError(TOO_LARGE_TO_SHOW)
            others = tuple(other for other, each in edited.items() if other != name and point[each])
            yield replace(self._change(name, row, runs), together_with=others)

    def _outputs_reached(self) -> dict[str, set[str]]:
        """For each name in the new spec, the outputs that it bears on."""
        reaches = {name: {name} for name in self.outputs}
        for step in reversed(self.plans[1].policy.steps):
            outputs = {it for each in step.variables for it in reaches.get(each.name, ())}
            for name in step.uses:
                reaches.setdefault(name, set()).update(outputs)
        return reaches

    def moves(self) -> Iterator[tuple[str, Move]]:
        circuit = self.circuit
        for at, (name, old_name) in enumerate(self.outputs.items()):
            before, after = self.old.results[old_name], self.new.results[name]
            are_numbers = self.old.types[old_name].is_number and self.new.types[name].is_number
            if are_numbers and isinstance(before, Wire) and isinstance(after, Wire):
                change = circuit.difference(after.value, before.value)
                where = circuit.all([*self.answered, circuit.none([before.missing, after.missing])])
                ends = Ends(self.prover, self.inputs, Type(Kind.REAL), self._witness)
                rise, fall = (
                    ends.end(
                        change,
                        circuit.all([where, goes]),
                        way,
                        2 * (len(self.outputs) - at) - (way < 0),
                    )
                    for way, goes in (
                        (1, circuit.compare(change, ">", self.tolerance)),
                        (-1, circuit.compare(change, "<", -self.tolerance)),
                    )
                )
                if rise or fall:
                    yield name, Move(rise, fall)

    def _witness(self, point: Point) -> tuple[dict[str, Datum], StepValues]:
        row, runs = self._scored(point)
        return row, step_values(runs[1])

    def _scored(self, point: Point) -> tuple[dict[str, Datum], list[Run]]:
        row = self.inputs.row(point, self.inputs.types)
        needed = ([plan.axes[number].name for number in plan.needed] for plan in self.plans)
        rows = ({name: row[name] for name in names} for names in needed)
        return row, [run(*each) for each in zip(self.plans, rows, strict=True)]

    def _change(self, name: str, row: dict[str, Datum], runs: list[Run]) -> StepChange:
        old, new = runs
        old_name = name if name in old.plan.policy.variables else self.outputs.get(name, name)
        lines = _lines(old, old_name, new), _lines(new, name, old)
        return StepChange(
            name, row, _outputs(old), _outputs(new), step_values(old), step_values(new), *lines
        )


def _outputs(scored: Run) -> Outputs:
    if scored.fault:
        return NoAnswer[scored.fault.cause.upper()]
    values = step_values(scored)
    return {each.name: values[each.name] for each in scored.plan.policy.outputs}


def _lines(scored: Run, name: str, other: Run) -> tuple[int, ...]:
    """Where a row's value of a step is written. Of many terms, those that the other spec lacks."""
    policy, stage = scored.plan.policy, scored.plan.stage_of.get(name)
    spans = [each.span for each in policy.assumptions if not name]
    if stage and name in scored.values:
        theirs = other.terms.get(name, [])
        leaves = enumerate(scored.leaves[stage.step.name])
        spans += (
            stage.trees[at].spec.leaves[leaf].span
            for at, leaf in leaves
            if leaf is not None and theirs[at : at + 1] != scored.terms[name][at : at + 1]
        )
    if not spans and name in policy.variables:
        spans.append(policy.variables[name].span)
    return tuple(sorted({span.line for span in spans if span}))
