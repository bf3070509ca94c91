"""What the cheaper methods leave goes to Z3.

Its "no" is final. Its "yes" is about rationals, and knows of `exp` only that it never falls. So
each model is tried as a row of real data, and if it fails, Z3 is told why and asked again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from typing import Any

from rulec.geometry.search import Search
from rulec.support.errors import OutOfReachError
from rulec.verifier.steps.methods.method import NEVER, Answer, Method
from rulec.verifier.steps.methods.value_sets import ValueSet, ValueSets
from rulec.verifier.steps.terms.bounds import slopes_of
from rulec.verifier.steps.terms.points import Point
from rulec.verifier.steps.terms.smtlib import Script, every, number, runs_of, some
from rulec.verifier.steps.terms.terms import (
    ABOVE,
    BELOW,
    Number,
    Op,
    Term,
    admits,
    compute,
    plain,
)

_STEPS_A_UNIT = 2  # of Z3's own count of its work, which is the same on every machine
_STEPS_A_CALL, _STEPS_A_LINE = 8_000, 40
_MOST_RUNS = 600


class Solver(Method):
    def __init__(self, search: Search, value_sets: ValueSets | None) -> None:
        self.search, self._value_sets = search, value_sets
        self._units = 0

    @cached_property
    def _context(self) -> Any:
        import z3

        return z3.Context()

    def find(self, condition: Term) -> Answer:
        import z3

        sets = self._value_sets
        modules = sets.known_modules(condition, _is_handy) if sets else {}
        script = Script([condition], {term: found.values for term, found in modules.items()})
        self.search.spend(_STEPS_A_LINE * len(script.lines))
        # The default solver picks its tactics by the clock, so its answers could vary.
        solver = z3.SimpleSolver(ctx=self._context)
        solver.from_string("\n".join(script.lines))
        for fact in script.text[condition], *_in_order(script):
            solver.from_string(f"(assert {fact})")
        while (model := self._model(solver, script)) is not None:
            for known in self._as_data(solver, script, model):
                if Point(known)[condition]:
                    row = sets.row(known.items()) if sets else known
                    return Answer(lambda: row)  # noqa: B023
            facts = [*_off_floats(script, model), *_on_curves(script, model)]
            solver.from_string(f"(assert {every(facts)})")
        return NEVER

    def _as_data(
        self, solver: Any, script: Script, model: dict[Term, Number]
    ) -> Iterator[dict[Term, Number]]:
        """The model's nearest row; then again, with one more variable held to a short decimal."""
        solver.push()
        for _ in script.unknowns:
            off = _off_data(script, model)
            row = {each: model[each] for each in script.unknowns} | off
            if all(admits(each, row[each]) for each in off):
                yield row
            if not off:
                break
            variable = next(iter(off))
            short = variable.data.held(Fraction(f"{float(off[variable]):.6g}"))
            solver.from_string(f"(assert (= {script.text[variable]} {number(short)}))")
            if not (model := self._model(solver, script) or {}):
                break
        solver.pop()

    def _model(self, solver: Any, script: Script) -> dict[Term, Number] | None:
        """The values of the unknowns, and of the opaque terms and their arguments."""
        import z3

        search = self.search
        search.spend(_STEPS_A_CALL)
        left = min((search.max_steps - search.steps) / _STEPS_A_UNIT, 2**31)
        solver.set(rlimit=int(left) + 1, ctrl_c=False)
        with ThreadPoolExecutor(1) as pool:  # Python hears Ctrl-C only outside a call to Z3
            try:
                verdict = pool.submit(solver.check).result()
            except KeyboardInterrupt:
                self._context.interrupt()
                raise
        before, self._units = self._units, solver.statistics().get_key_value("rlimit count")
        search.spend(_STEPS_A_UNIT * (self._units - before))
        if verdict == z3.unsat:
            return None
        if verdict != z3.sat:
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


def _is_handy(term: Term, found: ValueSet) -> bool:
    return len(runs_of(found.values, term.grid)) <= _MOST_RUNS


def _off_data(script: Script, model: Mapping[Term, Number]) -> dict[Term, Number]:
    """The variables whose values no data can hold, each with the nearest that it can."""
    floats = (each for each in script.unknowns if each.op is Op.VARIABLE and each.data.held)
    return {each: near for each in floats if (near := each.data.held(model[each])) != model[each]}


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
            yield from _compared(script, term, [*map(number, arguments)], number(true))
            if term.op is Op.CURVE:
                for side, sign in (BELOW, ">="), (ABOVE, ">"):
                    past = script.past(term, (model[term], side))
                    yield f"(= {past} ({sign} {text} {number(model[term])}))"


def _in_order(script: Script) -> Iterator[str]:
    """Two values of one function are in the order of their arguments."""
    for one, other in combinations(script.opaque, 2):
        if (one.op, one.data, slopes_of(one)) == (other.op, other.data, slopes_of(other)):
            arguments = [script.text[each] for each in other.arguments]
            yield from _compared(script, one, arguments, script.text[other])


def _compared(script: Script, term: Term, arguments: Sequence[str], value: str) -> Iterator[str]:
    """What follows for a term, given that it has this value at these arguments."""
    for signs in ("=", "<=", ">="), ("=", ">=", "<="):
        sides = zip(slopes_of(term), term.arguments, arguments, strict=True)
        given = every(f"({signs[slope]} {script.text[own]} {it})" for slope, own, it in sides)
        yield f"(=> {given} ({signs[1]} {script.text[term]} {value}))"
