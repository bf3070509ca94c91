"""The one tree of a spec that a picture is of, and what the whole spec's check says of it."""

from __future__ import annotations

from dataclasses import replace

from rulec.geometry.steps.trees import Part, block_step, step_named, tree_of
from rulec.language.locating import located
from rulec.scoring.steps.leaves import leading_to
from rulec.spec.findings import Finding
from rulec.spec.model import Decision, Spec, require_spec
from rulec.spec.printer import show_name
from rulec.spec.steps import Terms
from rulec.support.errors import OptionError
from rulec.support.prose import counted
from rulec.verifier.check.checking import check
from rulec.verifier.check.report import Report


def chosen_part(spec: Spec, step: str | None, term: int | None) -> Part:
    require_spec(spec)
    named = None if step is None else step_named(spec, step)
    if named and isinstance(named.definition, Terms):
        count = len(named.trees)
        if not (isinstance(term, int) and 1 <= term <= count):
            raise OptionError(
                f"{show_name(named.name)} has {counted(count, 'term')}; "
                f"name one with --term, from 1 to {count:,}"
            )
        return Part(named.name, term, tree_of(located(spec), named.name, term - 1))
    if term is not None:
        raise OptionError("--term needs a --step that has terms, such as a `sum of`")
    if isinstance(spec, Decision):
        return Part(None, None, spec)
    name = block_step(spec, step).name
    return Part(name, None, tree_of(located(spec), name))


def findings_up_to(spec: Spec, step: str) -> list[Finding]:
    """Those of a step and the steps that lead to it, where claims play no part."""
    return check(leading_to(spec, [step])).findings


def check_part(spec: Spec, part: Part) -> Report:
    """A block alone may seem to have faults that the steps before it rule out, and lack others."""
    alone = check(part.tree)
    if part.step is None:
        return alone
    first, last = (part.tree.nodes[at].span for at in (0, -1))
    assert first and last
    found = [it for it in findings_up_to(spec, part.step) if first.line <= it.line <= last.end_line]
    real = {(each.kind, each.line) for each in found}
    faults = [each for each in alone.faults if (each.finding.kind, each.finding.line) in real]
    others = [each for each in found if each.kind not in ("gap", "overlap")]
    return replace(alone, faults=faults, findings=[each.finding for each in faults] + others)
