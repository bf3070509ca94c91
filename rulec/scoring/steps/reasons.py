"""Why a row has no answer from a Policy, in words."""

from __future__ import annotations

from collections.abc import Iterable

from rulec.geometry.steps.exact import Run, show_exact
from rulec.language.locating import located
from rulec.scoring.rows.reasons import line_of
from rulec.spec.conditions import Condition, atoms
from rulec.spec.printer import show_condition, show_name, show_type
from rulec.spec.steps import computed_outcomes, plain_names, tested_by
from rulec.support.prose import listed


def reason(run: Run) -> str:
    """For a run with a fault."""
    fault, policy = run.fault, located(run.plan.policy)
    assert fault is not None
    if fault.cause == "type":
        return f"{_values(run, [fault.name])} is not {show_type(policy.variables[fault.name].type)}"
    if fault.cause == "assume":
        broken = next(each for each in policy.assumptions if not _surely(run, each.condition))
        shown = show_condition(broken.condition, run.plan.index)
        values = _values(run, (atom.name for atom in atoms(broken.condition)))
        return f"{values}: this is against `assume {shown}` at line {line_of(broken)} of the spec"
    step, name = policy.step_of[fault.name], show_name(fault.name)
    nodes = step.trees[fault.tree] if step.trees else ()
    at_fault = [nodes[node] for node in fault.nodes if nodes and node >= 0]
    where = f"at line {line_of(at_fault[0] if at_fault else step)} of the spec"
    if fault.cause == "range":
        type = show_type(policy.variables[fault.name].type)
        return f"{name} would be {show_exact(fault.value)}, which is not {type}, {where}"
    if fault.cause == "undefined":
        used = [*tested_by(at_fault), *computed_outcomes(at_fault)] or step.uses
        return f"{_values(run, used)}: {name} {fault.why} {where}"
    if fault.cause == "overlap":
        spec = run.plan.stage_of[fault.name].trees[fault.tree].spec
        paths = zip(*map(spec.path, fault.nodes), strict=False)
        pair = [nodes[node] for node in next(each for each in paths if len({*each}) > 1)]
        lines = listed([line_of(node) for node in pair])
        return (
            f"{_values(run, tested_by(pair))}: in {name}, lines {lines} of the spec both take this"
        )
    if not fault.nodes:
        return f"{_values(run, step.uses)}: no term of {name} takes this, {where}"
    block = [node for node in nodes if node.parent == fault.nodes[0]]
    return (
        f"{_values(run, tested_by(block))}: in {name}, no branch takes this "
        f"in the block at line {line_of(block[0])} of the spec"
    )


def _surely(run: Run, condition: Condition) -> bool:
    return run.holds(run.plan.region(condition)) and not run.holds(run.plan.undefined(condition))


def _values(run: Run, names: Iterable[str]) -> str:
    known = (name for name in plain_names(names) if name in run.values)
    return listed([f"{show_name(name)} = {show_exact(run.values[name])}" for name in known]) or "it"
