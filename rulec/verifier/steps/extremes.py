"""The least and the greatest that an output or a step can be, each with a row that gives it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rulec.geometry.steps.exact import Scalar, as_datum, run, show_exact
from rulec.geometry.steps.plan import Plan, plan_of
from rulec.language.parser import parse_condition
from rulec.spec.conditions import Constant, atoms
from rulec.spec.diagnostics import show_steps
from rulec.spec.findings import Datum, StepValues, row_as_json
from rulec.spec.model import Spec, require_spec
from rulec.spec.printer import show_assignments, show_name
from rulec.spec.steps import Policy, as_policy, plain_names
from rulec.spec.types import Kind, Type
from rulec.support.collector import paused
from rulec.support.errors import NoAnswerError, OptionError, OutOfReachError
from rulec.support.prose import closest, listed
from rulec.verifier.steps.answers import answered, wire, with_names_apart
from rulec.verifier.steps.inputs import Inputs
from rulec.verifier.steps.peaks import BOUNDLESS, Peak, peak_of
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.terms import TOO_LARGE_TO_SHOW, Term, size
from rulec.verifier.steps.witnesses import step_values, tidied

_SLACK = Fraction(1, 10**5)


@dataclass(frozen=True, repr=False)
class Extreme:
    """One end of what something can be.

    If it is `decided`, `value` is that end, and is `bound`. The witness gives it if it is
    `attained`; else it comes near, or there is no witness because the value is infinite.
    If the work ran out, `value` is the best that was seen, and the end lies between it and `bound`.
    """

    value: Datum
    bound: Datum  # proved: no input goes beyond it
    attained: bool
    decided: bool
    witness: dict[str, Datum] | None
    steps: StepValues | None  # what the witness leads to
    words: str

    def __repr__(self) -> str:
        return f"<Extreme: {self.words}>"

    def as_json(self) -> dict[str, Any]:
        ends = {"value": self.value, "bound": self.bound}
        finite = {key: None if it in (math.inf, -math.inf) else it for key, it in ends.items()}
        return row_as_json(finite) | {
            "attained": self.attained,
            "decided": self.decided,
            "witness": None if self.witness is None else row_as_json(self.witness),
            "steps": None if self.steps is None else row_as_json(self.steps),
        }


@dataclass(frozen=True, repr=False)
class Extremes:
    """Over the inputs that get an answer, and for which it is not missing."""

    name: str
    least: Extreme
    greatest: Extreme

    @property
    def decided(self) -> bool:
        return self.least.decided and self.greatest.decided

    def __repr__(self) -> str:
        return f"<Extremes of {self.name}: {self.least.words} to {self.greatest.words}>"

    def __str__(self) -> str:
        lines = []
        for title, end in ("least", self.least), ("greatest", self.greatest):
            lines.append(f"{title} {show_name(self.name)}: {end.words}")
            if end.witness:
                lines.append(f"  witness: {show_assignments(end.witness.items())}")
            if end.steps and len(end.steps) > 1:
                lines.append("  steps: " + show_steps(end.steps).replace("\n", "\n" + " " * 9))
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        ends = {"least": self.least.as_json(), "greatest": self.greatest.as_json()}
        return {"name": self.name, "decided": self.decided} | ends


def extremes(
    spec: Spec, name: str | None = None, where: str | None = None, *, max_steps: int | None = None
) -> Extremes:
    """How low and how high an output, step or input can be, over inputs that meet `where`.

    `name` may be left out if just one output has an order.
    """
    names = [name] if name is not None else ordered_outputs(spec)
    if len(names) > 1:
        raise OptionError(f"say which: {listed([*map(show_name, names)], last='or')}")
    return extremes_of(spec, names, where, max_steps)[0]


def ordered_outputs(spec: Spec) -> list[str]:
    """Those that have extremes; if none has, the first, so that it is refused by name."""
    require_spec(spec)
    names = [each.name for each in spec.outputs]
    policy = as_policy(with_names_apart(spec))
    pairs = zip(names, policy.outputs, strict=True)
    return [name for name, each in pairs if _has_order(policy, each.name)] or names[:1]


def _has_order(policy: Policy, name: str) -> bool:
    is_list = name in policy.step_of and policy.step_of[name].is_list
    return not is_list and policy.variables[name].type.kind not in (Kind.LABELS, Kind.CATEGORY)


def extremes_of(
    spec: Spec, names: Sequence[str], where: str | None, max_steps: int | None
) -> list[Extremes]:
    require_spec(spec)
    outputs, spec = spec.outputs, with_names_apart(spec)
    renamed = {old.name: new.name for old, new in zip(outputs, spec.outputs, strict=True)}
    policy, names = as_policy(spec), [renamed.get(name, name) for name in names]
    for name in names:
        if name not in policy.variables:
            meant = closest(str(name), policy.variables)
            advice = f"; did you mean {show_name(meant)}?" if meant else ""
            raise OptionError(f"the spec has no output, step or input named {name!r}{advice}")
        if not _has_order(policy, name):
            raise OptionError(
                f"{show_name(name)} has no least or greatest; "
                "that takes a number, a date or `ordered` labels"
            )
    condition = Constant(True) if where is None else parse_condition(where, policy)
    with paused():
        plan = plan_of(spec) if where is None else Plan(policy, [condition])
        wiring, search = wire(plan), plan.search(max_steps)
        circuit, prover = wiring.circuit, Prover(wiring.circuit, search)
        undefined = wiring.region(plan.undefined(condition))
        scope = [wiring.region(plan.region(condition)), circuit.negation(undefined)]
        scope.append(answered(wiring, prover, search))
        shown = {*names, *plain_names(each.name for each in atoms(condition))}
        shown.update(plan.axes[number].name for number in plan.needed)

        def witness(point: Point) -> tuple[dict[str, Datum], StepValues]:
            row = wiring.inputs.row(point, (it.name for it in policy.inputs if it.name in shown))
            scored = run(plan, row)
            if scored.fault:
                raise OutOfReachError(TOO_LARGE_TO_SHOW)
            return row, step_values(scored)

        found = []
        for at, name in enumerate(names):
            value, missing = wiring.wires[name]
            present = circuit.all([*scope, circuit.negation(missing)])
            reader = Ends(prover, wiring.inputs, wiring.types[name], witness)
            least = reader.end(value, present, -1, 2 * (len(names) - at))
            greatest = reader.end(value, present, 1, 2 * (len(names) - at) - 1)
            if least is None or greatest is None:
                which = "no input" if where is None else f"no input with {where}"
                raise NoAnswerError(f"{which} gives {show_name(name)} a value")
            found.append(Extremes(name, least, greatest))
    return found


@dataclass
class Ends:
    """Finds the ends of a term, and tells them as values of a type."""

    prover: Prover
    inputs: Inputs
    type: Type
    witness: Callable[[Point], tuple[dict[str, Datum], StepValues]]

    def end(self, value: Term, where: Term, way: int, to_come: int) -> Extreme | None:
        """None if no row meets `where`. The work that is left is shared among so many ends."""
        prover, circuit = self.prover, self.prover.circuit
        signed = circuit.sum([(value, way)])
        peak = Peak(signed.high)
        with prover.share(min(to_come, 3)):  # most ends need next to none
            peak = peak_of(prover, signed, where)
        bound: Datum = way * math.inf
        limit = "there is no limit"
        if peak.bound <= BOUNDLESS**3:
            assert not isinstance(peak.bound, float)
            exact = self._scalar(way * peak.bound)
            bound, limit = as_datum(exact), show_exact(exact)
        side = "above" if way > 0 else "below"
        if peak.is_decided and peak.value is None:
            return None
        if peak.is_decided and peak.bound == math.inf:
            return Extreme(bound, bound, False, True, None, None, limit)
        proved = "no limit is proved" if bound == way * math.inf else f"it is never {side} {limit}"
        if peak.row is None or peak.value is None:
            return Extreme(None, bound, False, False, None, None, f"undecided; {proved}")
        # Beside a bound that is never reached, a rounder row serves as well as the nearest.
        slack = _SLACK * (size(peak.value) + 1) * (peak.is_decided and peak.is_open)
        as_good = circuit.all([where, circuit.compare(signed, ">=", peak.value - slack)])
        point = tidied(prover, peak.row, as_good)
        best = self._scalar(point[value])
        if not peak.is_decided:
            words = f"undecided; the best so far is {show_exact(best)}, and {proved}"
            return Extreme(as_datum(best), bound, False, False, *self.witness(point), words)
        is_attained = point[signed] == peak.bound
        words = limit if is_attained else f"{limit}, which is approached but never reached"
        return Extreme(bound, bound, is_attained, True, *self.witness(point), words)

    def _scalar(self, number: Any) -> Scalar:
        return self.inputs.scalar(max(number, 0) if self.type.is_label else number, self.type)
