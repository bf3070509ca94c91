"""What must be proved before a spec is written to run elsewhere."""

from __future__ import annotations

import logging

from rulec.geometry.lowering import lower
from rulec.geometry.steps.plan import plan_of
from rulec.spec.findings import Finding
from rulec.spec.model import Decision, Spec
from rulec.support.errors import NoAnswerError, UndecidedError
from rulec.support.prose import counted

_FAULTS = {
    "gap": "a gap or an overlap",
    "overlap": "a gap or an overlap",
    "undefined": "a formula that can have no value",
    "range": "a step that can leave its type",
}


def require_answers(spec: Spec, max_steps: int | None = None) -> None:
    """Refuse a spec unless it is proved to give every input exactly one answer."""
    from rulec.verifier.check.checking import check

    if require_answers in spec.derived:
        return
    if isinstance(spec, Decision):
        is_sound, is_enough = spec.ends_in_else, not spec.source  # learned, or imported
    else:
        is_sound, is_enough = _is_sound(spec, max_steps), True
    if not (is_sound and is_enough) or spec.assumptions or spec.claims:
        findings = check(spec, max_steps=max_steps).findings
        _judge(spec, [each for each in findings if each.severity == "error"], is_sound)
    lowered = lower(spec) if isinstance(spec, Decision) else plan_of(spec)
    if spec.assumptions and lowered.search(max_steps).find(lowered.assumed) is None:
        raise NoAnswerError("no input meets `assume`, so an export could answer none")
    spec.derived[require_answers] = True


def _is_sound(spec: Spec, max_steps: int | None) -> bool:
    from rulec.verifier.steps.answers import is_sound

    try:
        return is_sound(spec, max_steps)
    except UndecidedError:
        return False  # `check` says where


def _judge(spec: Spec, errors: list[Finding], is_sound: bool) -> None:
    if faults := [each for each in errors if each.kind in _FAULTS]:
        more = f" (and {counted(len(faults) - 1, 'more fault')})" if faults[1:] else ""
        raise NoAnswerError(
            f"{_placed(faults[0])}{more}; a spec with {_FAULTS[faults[0].kind]} cannot be "
            "exported, so mend what `rulec check` shows"
        )
    # Claims are proved last, so the branches are settled if the work ran out on one.
    claims = {claim.span.line for claim in spec.claims if claim.span}
    for each in errors:
        if each.kind == "undecided" and each.line not in claims and not is_sound:
            raise UndecidedError(f"{_placed(each)}; raise it with --max-steps")
    if errors:
        logging.getLogger("rulec").warning(
            f"warning: `rulec check` finds {counted(len(errors), 'error')}; {_placed(errors[0])}"
        )


def _placed(finding: Finding) -> str:
    return f"{finding.file}, line {finding.line}: {finding.message}"
