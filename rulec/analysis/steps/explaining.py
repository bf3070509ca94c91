"""`explain` for a Policy: every step of one row, or what part of a row leaves open."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from rulec.analysis.explanation import Explanation, Open, StepValue, show_briefly
from rulec.analysis.one_row import read_row
from rulec.analysis.steps.holding import Held
from rulec.analysis.steps.nearest import nearest, place
from rulec.analysis.steps.outputs import deciding_output, numbered_classes
from rulec.analysis.steps.tracing import plain, reasons, step_line, traced
from rulec.data.options import ReadOptions
from rulec.geometry.steps.exact import Run, Scalar, exact, run, show_exact
from rulec.geometry.steps.plan import Plan, plan_of
from rulec.language.locating import located
from rulec.scoring.steps.reasons import reason
from rulec.scoring.steps.scorer import held_value, step_scorer_of
from rulec.spec.printer import show_assignments
from rulec.spec.steps import Policy
from rulec.support.errors import NoAnswerError
from rulec.support.prose import listed
from rulec.verifier.steps.answers import faults
from rulec.verifier.steps.extremes import Ends
from rulec.verifier.steps.witnesses import tidied


def explain_steps(
    policy: Policy, row: Any, max_steps: int | None, options: ReadOptions
) -> Explanation:
    plan = plan_of(located(policy))
    inputs, cells = read_row(plan.stages[0].trees[0], len(policy.inputs), plan.needed, row, options)
    values = {plan.axes[at].name: exact(held_value(inputs.columns[at], 0)) for at in cells}
    if len(cells) < len(plan.needed):
        return _in_part(plan, values, max_steps)
    if any(column.readings for column in inputs.columns.values()):
        scorer = step_scorer_of(policy)
        if len((scored := scorer.score(inputs.table, scorer.outputs)).refused):
            raise NoAnswerError(f"no answer: {scored.reasons(scored.refused)[0]}")
    done, output = _run(plan, values), deciding_output(policy)
    _, leaf, line = place(done, output)
    changes, undecided = nearest(done, max_steps)
    notes = [f"the work ran out for {listed(undecided)}; raise --max-steps"] * bool(undecided)
    return Explanation(
        {name: plain(value) for name, value in values.items()},
        [_outcome(done)],
        leaf,
        line,
        nearest=changes,
        steps=list(traced(done)),
        reasons=reasons(done),
        notes=notes,
    )


def _run(plan: Plan, row: Mapping[str, Any]) -> Run:
    done = run(plan, row)
    if done.fault:
        raise NoAnswerError(f"no answer: {reason(done)}")
    return done


def _outcome(done: Run) -> Any:
    found = {each.name: plain(done.values[each.name]) for each in done.plan.policy.outputs}
    return found if len(found) > 1 else found.popitem()[1]


def _in_part(plan: Plan, values: dict[str, Scalar], max_steps: int | None) -> Explanation:
    held, policy = Held(plan, values, max_steps), plan.policy
    given = {name: plain(value) for name, value in values.items()}
    found = held.prover.find(held.answered)
    if found is None:
        cause = show_assignments(given.items()) or "every input"
        raise NoAnswerError(f"no answer for {cause}, whatever the other inputs are")
    # One way to fill in the row. What is settled has the value that it has there.
    unknown = [name for at in plan.needed if (name := plan.axes[at].name) not in values]
    done = _run(plan, values | held.inputs.row(tidied(held.prover, found, held.answered), unknown))
    left = [each for output in policy.outputs if (each := _open(held, done, output.name))]
    settled = {each.name for each in policy.outputs} - {each.name for each in left}
    steps = [
        StepValue(*each[:3], step_line(policy.step_of[each.name]), "", [])
        for each in traced(done)
        if each.name in settled or not held.inputs_of(held.terms_of(each.name))
    ]
    failing = list(faults(held.wiring, held.prover, held.search))
    needed = held.inputs_of([*failing, *(it for each in left for it in held.terms_of(each.name))])
    unanswered = [f"some values of {listed(held.inputs_of(failing))}"] * bool(failing)
    outcomes = [_outcome(done)]
    if left:
        output = deciding_output(policy)
        possible = next(
            (it.values for it in left if it.name == output), [plain(done.values[output])]
        )
        outcomes = [{output: it} if len(policy.outputs) > 1 else it for it in possible]
    return Explanation(
        given, outcomes, needed=needed, unanswered=unanswered, steps=steps, open=left
    )


def _open(held: Held, done: Run, name: str) -> Open | None:
    """What an output can still be; None if it is settled."""
    circuit, type, value = held.circuit, held.wiring.types[name], done.values[name]
    labels = [
        exact(each) for each in held.inputs.labels(type) or numbered_classes(done.plan.policy, name)
    ]
    if isinstance(value, tuple):
        members = [*labels] or [*dict.fromkeys(value)]
        possible = [each for each in members if held.is_possible(held.has(name, each))]
        sure = [it for it in possible if not held.is_possible(circuit.negation(held.has(name, it)))]
        maybe = [each for each in possible if each not in sure]
        if not (maybe if labels else held.inputs_of(held.terms_of(name))):
            return None
        words = [f"holds {listed([*map(show_exact, sure)], 12)}"] * bool(sure)
        words.append(f"may hold {listed([*map(show_exact, maybe)], 12) or 'more'}")
        return Open(name, ", and ".join(words), [*map(plain, possible)])
    if not held.is_possible(circuit.negation(held.has(name, value))):
        return None
    possible = [each for each in [*labels, None] if held.is_possible(held.has(name, each))]
    words = [*map(show_exact, possible)]
    if labels:
        return Open(name, listed(words, 12, "or"), [*map(plain, possible)])
    number, missing = held.wiring.wires[name]
    ends = Ends(held.prover, held.inputs, type, lambda point: ({}, {}))
    present = circuit.all([held.answered, circuit.negation(missing)])
    least, greatest = (ends.end(number, present, way, 4) for way in (-1, 1))
    assert least is not None and greatest is not None
    span = " to ".join(dict.fromkeys(_show_end(end.bound) for end in (least, greatest)))
    span = span if least.decided and greatest.decided else f"within {span}"
    return Open(name, ", or ".join([span, *words]), [], least.bound, greatest.bound)


def _show_end(end: Any) -> str:
    return f"{end}" if end in (math.inf, -math.inf) else show_briefly(end)
