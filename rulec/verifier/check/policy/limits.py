"""How far a step can go, in words."""

from __future__ import annotations

from typing import NamedTuple

from rulec.geometry.steps.exact import as_datum
from rulec.spec.diagnostics import show_step
from rulec.spec.types import Type
from rulec.verifier.check.policy.inquiry import PolicyInquiry
from rulec.verifier.steps.methods.method import allowance
from rulec.verifier.steps.peaks import BOUNDLESS, Peak, peak_of
from rulec.verifier.steps.terms.terms import Term

_STEPS = 1_000_000  # a bound that is not the tightest is still a reason


class Limit(NamedTuple):
    is_open: bool  # no row is at it
    words: str  # "at most 675"; empty if there is no limit


def limit_of(inquiry: PolicyInquiry, value: Term, type: Type, where: Term, way: int) -> Limit:
    """The upper limit if `way` is 1, and the lower if it is -1."""
    signed = inquiry.circuit.sum([(value, way)])
    peak = Peak(signed.high)
    with allowance(inquiry.search, _STEPS):
        peak = peak_of(inquiry.prover, signed, where)
    bound, labels = way * peak.bound, inquiry.wiring.inputs.labels(type)
    if isinstance(bound, float) or abs(bound) > BOUNDLESS or (labels and bound < 0):
        return Limit(True, "")
    phrases = ("always below", "always above") if peak.is_open else ("at most", "at least")
    shown = show_step(as_datum(inquiry.wiring.inputs.scalar(bound, type)))
    return Limit(peak.is_open, f"{phrases[way < 0]} {shown}")
