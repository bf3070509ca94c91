"""What the cheaper methods leave goes to Z3.

Its "no" is final. Its "yes" is about rationals, and knows of `exp` only that it never falls. So
each model is tried as a row of real data, and if it fails, Z3 is told why and asked again.

It is asked first with nothing required to be whole. That is far easier, and mostly enough.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from fractions import Fraction
from functools import cached_property, partial
from itertools import combinations, count
from typing import Any

from rulec.geometry.search import Search
from rulec.support.errors import OutOfReachError
from rulec.verifier.steps.methods.method import NEVER, Answer, Method, allowance
from rulec.verifier.steps.methods.value_sets import ValueSet, ValueSets
from rulec.verifier.steps.terms.bounds import slopes_of
from rulec.verifier.steps.terms.circuit import Circuit
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.smtlib import Script, every, loosened, number, runs_of, some, within
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    BELOW,
    Number,
    Op,
    Term,
    admits,
    compute,
    plain,
    round_to,
)

_STEPS_A_CALL, _STEPS_RELAXED = 8_000, 2_000_000
_STEPS_AT_FIRST, _ATTEMPTS = 400_000, 3
# Some of Z3's arithmetic goes uncounted, and may never end. This is many times what the rest takes.
_LEAST_SECONDS, _SECONDS_A_STEP, _POLL_SECONDS = 10, 5e-6, 0.1
_NEARBY = 150  # ticks
_MOST_RUNS = 600


class Solver(Method):
    def __init__(self, circuit: Circuit, search: Search, value_sets: ValueSets | None) -> None:
        self.circuit, self.search, self._value_sets = circuit, search, value_sets
        self._units = 0

    @cached_property
    def _context(self) -> Any:
        import z3

        return z3.Context()

    def _script(self, condition: Term, is_relaxed: bool = False) -> Script:
        sets = self._value_sets
        modules = sets.known_modules(condition, _is_handy) if sets else {}
        given = {term: found.values for term, found in modules.items()}
        return Script([condition], given, is_relaxed=is_relaxed)

    def find_relaxed(self, condition: Term) -> Answer | None:
        with allowance(self.search, _STEPS_RELAXED):
            relaxed = self._script(condition, is_relaxed=True)
            solver = self._solver(relaxed, condition)
            if (model := self._model(solver, relaxed)) is None:
                return NEVER
            if answer := self._as_data(solver, relaxed, model, condition):
                return answer
            solver = self._solver(script := self._script(condition), condition)
            solver.from_string(f"(assert {every(_nearby(script, model))})")
            model = self._model(solver, script)
            if model and (answer := self._as_data(solver, script, model, condition)):
                return answer
        return None

    def find(self, condition: Term) -> Answer:
        solver = self._solver(script := self._script(condition), condition)
        while (model := self._model(solver, script)) is not None:
            if answer := self._as_data(solver, script, model, condition):
                return answer
            facts = [*_off_floats(script, model), *_on_curves(script, model)]
            solver.from_string(f"(assert {every(facts)})")
        return NEVER

    def _as_data(
        self, solver: Any, script: Script, model: dict[Term, Number], condition: Term
    ) -> Answer | None:
        """Try the model's nearest row; then again, with one more variable held to such a value."""
        solver.push()
        for _ in range(len(script.unknowns) + 1):
            off = _off_data(script, model)
            known = {each: model[each] for each in script.unknowns} | off
            is_data = all(each.arguments or admits(each, known[each]) for each in off)
            if is_data and Point(known)[condition]:
                row = self._value_sets.row(known.items()) if self._value_sets else known
                return Answer(partial(dict, row))
            if not off:
                break
            term, near = next(iter(off.items()))
            short = near if term.grid else term.data.held(Fraction(f"{float(near):.6g}"))
            solver.from_string(f"(assert (= {script.text[term]} {number(short)}))")
            if not (model := self._model(solver, script) or {}):
                break
        solver.pop()
        return None

    def _solver(self, script: Script, condition: Term) -> Any:
        import z3

        facts = [script.text[condition], *_in_order(script), *self._hints(script)]
        text = "\n".join([*script.lines, *(f"(assert {fact})" for fact in facts)])
        self.search.spend(len(text))
        # The default solver picks its tactics by the clock, so its answers could vary.
        solver = z3.SimpleSolver(ctx=self._context)
        solver.from_string(text)
        return solver

    def _hints(self, script: Script) -> Iterator[str]:
        """Bounds that are known already, and that Z3 would only learn one case at a time."""
        text = script.text
        for term in text:
            if term.op in (Op.PRODUCT, Op.QUOTIENT):
                yield within(text[term], *loosened(term.low, term.high))
        for (left, right), ends in self.circuit.spreads.known.items():
            if left in text and right in text:
                yield within(f"(- {text[left]} {text[right]})", *loosened(*ends))

    def _check(self, solver: Any) -> str:
        """Z3 is quick or not as luck has it, so it starts afresh now and then, for ever longer."""
        search = self.search
        for attempt in count():
            search.spend(_STEPS_A_CALL)
            most = int(min(search.max_steps - search.steps, _STEPS_AT_FIRST * 3**attempt, 2**31))
            solver.set(rlimit=most + 1, random_seed=attempt, ctrl_c=False)
            verdict = self._verdict(solver, _LEAST_SECONDS + most * _SECONDS_A_STEP)
            # Z3's own count of its work is the same on every machine, so each unit is a step.
            before, self._units = self._units, solver.statistics().get_key_value("rlimit count")
            search.spend(used := (self._units - before) % 2**32)
            if verdict != "unknown" or (used < most and attempt >= _ATTEMPTS):
                break
        return verdict

    def _verdict(self, solver: Any, seconds: float) -> str:
        """Python hears Ctrl-C only outside a call to Z3, so that runs in a thread."""
        end = time.process_time() + seconds
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(solver.check)
            try:
                while not wait([call], _POLL_SECONDS).done:
                    if time.process_time() > end:
                        raise OutOfReachError("the solver is stuck on the arithmetic")
            finally:
                while not call.done():
                    self._context.interrupt()
                    wait([call], _POLL_SECONDS)
        return str(call.result())

    def _model(self, solver: Any, script: Script) -> dict[Term, Number] | None:
        """The values of the unknowns and of the opaque terms."""
        import z3

        if (verdict := self._check(solver)) == "unsat":
            return None
        if verdict != "sat":
            raise OutOfReachError("the solver cannot decide the arithmetic")
        model, values = solver.model(), {}
        for term in *script.unknowns, *script.opaque:
            is_whole = "to_real" in script.text[term]
            name = (z3.Int if is_whole else z3.Real)(f"t{term.number}", self._context)
            value = model.eval(name, model_completion=True)
            value = value.approx(40) if z3.is_algebraic_value(value) else value
            values[term] = plain(
                Fraction(value.as_string()) * ((term.grid or 1) if is_whole else 1)
            )
        return values


class Relaxing(Method):
    """The solver's first try, which other methods may follow before its last."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def find(self, condition: Term) -> Answer | None:
        return self._solver.find_relaxed(condition)


def _is_handy(term: Term, found: ValueSet) -> bool:
    return len(runs_of(found.values, term.grid)) <= _MOST_RUNS


def _nearby(script: Script, model: Mapping[Term, Number]) -> Iterator[str]:
    """Where rounding spoils a model, a whole one is mostly close by, and is soon found there."""
    for each in script.unknowns:
        if each.grid:
            reach = _NEARBY * each.grid
            yield within(script.text[each], model[each] - reach, model[each] + reach)


def _off_data(script: Script, model: Mapping[Term, Number]) -> dict[Term, Number]:
    """The unknowns whose values no data can give, each with the nearest that it can."""
    nearest = {
        each: round_to(model[each], each.grid, "nearest")
        if each.grid
        else each.data.held(model[each])
        for each in script.unknowns
        if each.grid or (each.op is Op.VARIABLE and each.data.held)
    }
    return {each: near for each, near in nearest.items() if near != model[each]}


def _off_floats(script: Script, model: Mapping[Term, Number]) -> Iterator[str]:
    """Rule out all that lies between the floats on either side of such a value."""
    for variable, near in _off_data(script, model).items():
        step, held, text = model[variable] - near, variable.data.held, script.text[variable]
        beyond = (held(near + step * 2**doubled) for doubled in range(400))
        far = next((each for each in beyond if each != near), None)
        signs = ("<=", ">=") if step > 0 else (">=", "<=")
        ends = zip(signs, (near, far), strict=True)
        yield some(f"({sign} {text} {number(end)})" for sign, end in ends if end is not None)


def _on_curves(script: Script, model: Mapping[Term, Number]) -> Iterator[str]:
    """Each opaque term's true value on the model, and where it truly has the model's value."""
    point = Point(model)
    for term in script.opaque:
        arguments = [point[each] for each in term.arguments]
        true, text = compute(term.op, term.data, arguments), script.text[term]
        if true != model[term]:
            low, high = loosened(true, true)
            ends = (true, true) if low <= model[term] <= high else (low, high)
            yield from _compared(
                script, term, [*map(number, arguments)], *(number(Fraction(it)) for it in ends)
            )
            if term.op is Op.CURVE:
                for side, sign in (BELOW, ">="), (ABOVE, ">"):
                    past = script.past(term, (model[term], side))
                    yield f"(= {past} ({sign} {text} {number(model[term])}))"


def _in_order(script: Script) -> Iterator[str]:
    """Two values of one function are in the order of their arguments."""
    for one, other in combinations(script.opaque, 2):
        if (one.op, one.data, slopes_of(one)) == (other.op, other.data, slopes_of(other)):
            arguments = [script.text[each] for each in other.arguments]
            yield from _compared(script, one, arguments, script.text[other], script.text[other])


def _compared(
    script: Script, term: Term, arguments: Sequence[str], low: str, high: str
) -> Iterator[str]:
    """What follows for a term, given that it lies between these ends at these arguments."""
    for signs, value in (("=", "<=", ">="), high), (("=", ">=", "<="), low):
        sides = zip(slopes_of(term), term.arguments, arguments, strict=True)
        given = every(f"({signs[slope]} {script.text[own]} {it})" for slope, own, it in sides)
        yield f"(=> {given} ({signs[1]} {script.text[term]} {value}))"
