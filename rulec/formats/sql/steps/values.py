"""The value of each step of a Plan, as SQL.

The Plan is proved to give every sound row one answer, so nothing here looks for gaps, overlaps or
values out of range. A row that is not sound is computed on NULLs, and turned away last.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction

from rulec.data.options import ReadOptions
from rulec.formats.sql.steps import grids
from rulec.formats.sql.steps.layers import Layers
from rulec.formats.sql.steps.numbers import Float, Number, Numbers, Ratio
from rulec.formats.sql.steps.target import StepSql
from rulec.formats.sql.steps.wholes import SMALL, Text, TooLarge, Whole, Wholes
from rulec.formats.write.nesting import NOTHING, nest
from rulec.formats.write.policies import stages_for
from rulec.formats.write.targets import Phrase
from rulec.geometry.axes import NumberAxis
from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, tested_axes
from rulec.geometry.scales import EPOCH
from rulec.geometry.steps.exact import exact, rounded
from rulec.geometry.steps.plan import Plan, Stage, formula_of
from rulec.spec.computed import Computed, Holds
from rulec.spec.conditions import Operator
from rulec.spec.formulas import Name, Operation, fold
from rulec.spec.printer import show_name
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

Held = Number | str  # any other value is its SQL, which may be written more than once
Leaves = dict[int, Held | None]  # by node; None is missing
_MOST_ERROR = 1e-7  # at a cut, and a thousand times that of a grid's step; more would lose rows


class Values:
    """A number input without bounds is given some: `most_ticks` steps of its grid."""

    def __init__(
        self,
        plan: Plan,
        dialect: str,
        columns: Mapping[str, str],
        sources: Mapping[str, str] | None,
        options: ReadOptions,
        layers: Layers,
        floats: bool,
        most_ticks: int,
    ) -> None:
        self.sql = StepSql(plan, dialect, columns, sources, options, self._compared)
        self.dialect, self.layers, self._plan = self.sql.dialect, layers, plan
        self.wholes = Wholes(self.dialect, layers)
        self.numbers = Numbers(self.wholes)
        self._floats, self._most_ticks = floats, most_ticks
        self.sound = layers.column(self.sql.is_sound(), "sound")
        # What else a row must meet, each with why it is refused if that is false.
        self.demands: dict[str, str] = {}
        self.is_capped = False
        self._values: dict[str, Held] = {}
        self.lists: dict[str, list[Held]] = {}  # a member for each term, NULL if it gives none

    def compute(self, names: Iterable[str]) -> None:
        plan = self._plan
        if plan.assumed != EVERYWHERE and plan.assumed is not None:
            self._hold(tested_axes(plan.assumed))
            assumed = self.sql.conjunction([self.sql.regions([plan.assumed])])
            self.demands[f"({assumed}) IS TRUE"] = "the row goes against `assume`"
        for stage in stages_for(plan, names):
            self._hold(stage.tested)
            for position, variable in enumerate(stage.step.variables):
                self._step(stage, position, variable.name, variable.type)

    def _named(self, sql: str) -> str:
        return self.layers.column(sql, self.wholes.hint)

    def value(self, name: str) -> Held:
        if name not in self._values:
            hint, self.wholes.hint = self.wholes.hint, name
            self._values[name], self.wholes.hint = self._input(name), hint
        return self._values[name]

    def _input(self, name: str) -> Held:
        axis = self._plan.axes[self._plan.index[name]]
        type, present = axis.type, self.sound
        if type.missing:
            present += f" AND {self.sql.is_missing(axis, negated=True).text}"
        if not (isinstance(axis, NumberAxis) and type.is_number):
            return self._named(f"CASE WHEN {present} THEN {self.sql.as_held(axis)} END")
        x = self._named(f"CASE WHEN {present} THEN {self.sql.as_double(axis)} END")
        if type.kind in (Kind.REAL, Kind.FLOAT32):
            is_faithful = type.kind is Kind.REAL or self.dialect.is_typed
            return Float(Text(x), error=0 if is_faithful else math.inf, is_data=True)
        most = min(self._most_ticks, grids.MOST_TICKS // 100 ** bool(type.rounding))
        ends = zip(axis.interval(0, axis.size)[:2], (-math.inf, math.inf), strict=True)
        low, high = (
            Fraction(it) * 10**type.places if isinstance(it, Decimal) else end for it, end in ends
        )
        if max(-low, high) > most:
            self.is_capped, x = True, self._small(name, x, most, type.places)
        low, high = (int(max(-most, min(end, most))) for end in (low, high))
        ticks = grids.ticks(self.numbers, x, type.places, type.rounding, is_data=True)
        return grids.on_grid(self.numbers, ticks, type.places, low, high)

    def _small(self, name: str, x: str, most_ticks: int, places: int) -> str:
        """The same float, with NULL and a refusal where it is too large to count exactly."""
        limit = f"1e{len(str(most_ticks)) - 1 - places}"
        self.demands[f"ABS({x}) < {limit}"] = f"{name} is too large for exact SQL: {limit} or more"
        return self._named(f"CASE WHEN ABS({x}) < {limit} THEN {x} END")

    def _operand(self, name: str) -> Number:
        value = self.value(name)
        if isinstance(value, str):  # a date
            days = Text(self.dialect.days.format(value), signs=1)
            ends = (date.min - EPOCH).days, (date.max - EPOCH).days
            return Ratio(self.wholes.shared(Whole(days, *ends, SMALL)), self.wholes.literal(1))
        return value

    def _computed(self, value: Computed) -> Held:
        formula, what = formula_of(value), value.computation
        if isinstance(formula, Name):
            return self.value(formula.name)
        if formula is not None:
            return fold(formula, self.numbers.constant, self._operand, self.numbers.apply)
        members = self.lists[value.names[0]]
        if isinstance(what, Holds):
            tests = [Phrase(self._equals(value, each, what.value)) for each in members]
        else:
            tests = [Phrase(f"{_presence(each)} IS NOT NULL") for each in members]
        truth = "TRUE" if isinstance(what, Holds) else "NOT TRUE"
        return self._named(f"({self.sql.some(tests).text}) IS {truth}")

    def _equals(self, name: str, member: Held, value: Value) -> str:
        if isinstance(member, str):
            return f"{member} = {self.dialect.literal(value, Type(Kind.CATEGORY))}"
        assert isinstance(value, Decimal)
        return self._test(name, member, "=", value)

    def _hold(self, axes: Iterable[int]) -> None:
        """Compute what conditions on these axes compute in place."""
        for axis in (self._plan.axes[number] for number in axes):
            name, self.wholes.hint = axis.name, axis.name
            if isinstance(name, Computed) and name not in self._values:
                value = self._shared(self._computed(name))
                if self._plan.index[name] not in self._plan.computed:  # that it has no value
                    given = (f"{_presence(self.value(each))} IS NOT NULL" for each in name.names)
                    value = self._named(" AND ".join([f"{_presence(value)} IS NULL", *given]))
                self._keep(name, value)

    def _shared(self, value: Held) -> Held:
        return self._named(value) if isinstance(value, str) else self.numbers.shared(value)

    def _keep(self, name: str, value: Held) -> None:
        self._values[name] = value
        self.sql.hold(name, _presence(value))

    def _compared(self, name: str, operator: Operator, limit: Decimal) -> str:
        value = self._values[name]
        assert not isinstance(value, str)
        return self._test(name, value, operator, limit)

    def _test(self, name: str, value: Number, operator: Operator, limit: Decimal) -> str:
        cut = self.numbers.constant(limit)
        if isinstance(value, Ratio) and isinstance(cut, Ratio):
            try:
                left, right, _ = self.numbers.over_one_bottom(value, cut)
                return f"{left.sql} {operator} {right.sql}"
            except TooLarge:
                self.numbers.overflowed = True
        rough, near = self.numbers.as_float(value), self.numbers.as_float(cut)
        x, at = self.wholes.named(rough.text).sql, near.text.sql
        if error := rough.error + near.error:
            error += near.size * 2**-51
            self._keep_clear(name, rough, f"{x} - {near.text.within(1).sql}", error, "meets a cut")
        return f"{x} {operator} {at}"

    def _keep_clear(self, name: str, value: Float, distance: str, error: float, job: str) -> None:
        """Turn away the rows in which a float is too near a cut to tell its side."""
        if self._floats:
            return
        shown = name if isinstance(name, Computed) else show_name(name)
        if value.is_data or not error < _MOST_ERROR * (1 if job == "meets a cut" else 1000):
            remedy = (
                "declare its inputs `decimal(n)`" if value.is_data else "round a step on the way"
            )
            cause = "computed from `real` inputs" if value.is_data else "beyond exact integers"
            raise FormatError(
                f"{shown} {job}, and is {cause}, so {self.dialect.title} could put a row on the "
                f"wrong side; {remedy}, or accept that with --floats (in Python, floats=True)"
            )
        self.demands[f"ABS({distance}) > {2 * error:.1e}"] = f"{shown} is too near a cut for floats"

    def _step(self, stage: Stage, position: int, name: str, type: Type) -> None:
        self.wholes.hint = name
        combine = stage.combine
        is_ranked = combine in (Combine.HIGHEST, Combine.LOWEST)
        terms = [self._leaves(tree, position, type, combine) for tree in stage.trees]
        if is_ranked and not type.is_number:
            self._keep(name, self._ranked(stage, terms, type))
            return
        if type.is_number:
            nothing = self._no_term(combine, terms)
            values: Sequence[Held] = self._numbers(
                stage, [each | {NOTHING: nothing} for each in terms]
            )
        else:
            values = [self._other(*each, type) for each in zip(stage.trees, terms, strict=True)]
        if combine is Combine.LIST:
            self.lists[name] = [self._fitted(name, each, type) for each in values]
            return
        value, numbers = values[0], [each for each in values if not isinstance(each, str)]
        if combine is Combine.SUM:
            value = self.numbers.total(numbers)
        while is_ranked and len(numbers) > 1:  # in pairs, so that the layers are few
            pick = Operation.MAX if combine is Combine.HIGHEST else Operation.MIN
            pairs = (numbers[at : at + 2] for at in range(0, len(numbers), 2))
            numbers = [self.numbers.apply(pick, each) if each[1:] else each[0] for each in pairs]
            value = numbers[0]
        self._keep(name, self._fitted(name, value, type))

    def _leaves(self, tree: Program, position: int, type: Type, combine: Combine | None) -> Leaves:
        def held(value: Value | None) -> Held | None:
            if isinstance(value, Computed):
                return self._computed(value)
            if not isinstance(value, Decimal):
                return None if value is None else self.dialect.literal(value, type)
            number = exact(value) if combine is Combine.SUM else rounded(exact(value), type, False)
            assert isinstance(number, Fraction)
            return self.numbers.constant(number)

        return {node: held(leaf.values[position]) for node, leaf in tree.spec.leaves.items()}

    def _no_term(self, combine: Combine | None, terms: Sequence[Leaves]) -> Number | None:
        """What stands for a term that does not apply: a value that changes nothing."""
        if combine not in (Combine.HIGHEST, Combine.LOWEST):
            return self.numbers.constant(0) if combine is Combine.SUM else None
        given = (it for each in terms for it in each.values() if isinstance(it, Ratio | Float))
        size = min(max((self.numbers.as_float(it).size for it in given), default=0), 1.7e308)
        return self.numbers.constant(
            (int(size * 1.001) + 1) * (-1 if combine is Combine.HIGHEST else 1)
        )

    def _case(self, stage_tree: Program, literals: Mapping[int, str], is_term: bool) -> str:
        chain = nest(stage_tree, self.dialect.case_levels - 1, is_term)
        return "\n".join(self.sql.case(chain, literals, "    ")).lstrip()

    def _other(self, tree: Program, leaves: Leaves, type: Type) -> str:
        nothing = f"CAST(NULL AS {self.dialect.type_name(type)})"
        literals = {node: it if isinstance(it, str) else nothing for node, it in leaves.items()}
        return self._named(self._case(tree, literals | {NOTHING: nothing}, is_term=True))

    def _numbers(self, stage: Stage, terms: Sequence[Leaves]) -> list[Number]:
        """Each tree as one number, all with one bottom if they can."""
        is_term, given = stage.combine is not None, [it for each in terms for it in each.values()]
        pairs = list(zip(stage.trees, terms, strict=True))
        if not is_term and isinstance(given[0], Ratio | Float) and len(terms[0]) == 2:
            return [given[0]]  # its only leaf
        if not any(isinstance(each, Float) for each in given):
            bottoms = {it.bottom.constant or 0 for it in given if isinstance(it, Ratio)}
            with suppress(TooLarge):
                return [self._ratio(*each, is_term, math.lcm(*bottoms)) for each in pairs]
            self.numbers.overflowed = True
        return [self._float(*each, is_term) for each in pairs]

    def _ratio(self, tree: Program, leaves: Leaves, is_term: bool, bottom: int) -> Ratio:
        ratios = {node: it for node, it in leaves.items() if isinstance(it, Ratio)}
        one, nulls = self.wholes.literal(1), dict.fromkeys(leaves, "CAST(NULL AS INTEGER)")

        def chosen(parts: Mapping[int, Whole]) -> Whole:
            sql = self._case(tree, nulls | {node: it.sql for node, it in parts.items()}, is_term)
            whole = self.wholes.one_of(sql, [*parts.values()] or [one])
            # Only the branches that a row can take are written, and they set the type.
            whole = whole._replace(width=SMALL) if whole.width else whole
            whole = self.wholes.widened(whole, self.wholes.width(whole.low, whole.high))
            return whole if sql.startswith("CASE") and is_term else self.wholes.shared(whole)

        if bottom:
            tops = {node: self.numbers.scaled(it, bottom) for node, it in ratios.items()}
            return Ratio(chosen(tops), self.wholes.literal(bottom))
        tops, bottoms = ({node: it[at] for node, it in ratios.items()} for at in (0, 1))
        return Ratio(chosen(tops), chosen(bottoms))

    def _float(self, tree: Program, leaves: Leaves, is_term: bool) -> Float:
        numbers = ((node, it) for node, it in leaves.items() if isinstance(it, Ratio | Float))
        floats = {node: self.numbers.as_float(it) for node, it in numbers}
        literals = dict.fromkeys(leaves, "NULL") | {
            node: it.text.sql for node, it in floats.items()
        }
        sql = self.dialect.doubles(self._case(tree, literals, is_term))
        _, lows, highs, errors, from_data = zip(
            *floats.values() or [Float(Text(""), 0, 0, 0)], strict=True
        )
        text = Text(sql, signs=1) if "CASE" in sql and is_term else Text(self._named(sql))
        return Float(text, min(lows), max(highs), max(errors), any(from_data))

    def _ranked(self, stage: Stage, terms: Sequence[Leaves], type: Type) -> str:
        """The highest or lowest label, truth or date. A term that does not apply gives an end."""
        is_highest = stage.combine is Combine.HIGHEST
        order: Sequence[Value] = type.labels or (
            (date.min, date.max) if type.kind is Kind.DATE else (False, True)
        )
        order = order if type.kind is not Kind.LABELS else sorted(type.labels)
        literals = [self.dialect.literal(each, type) for each in order][:: -1 if is_highest else 1]
        nothing = f"CAST(NULL AS {self.dialect.type_name(type)})"
        found = []
        for tree, leaves in zip(stage.trees, terms, strict=True):
            given = {node: it if isinstance(it, str) else nothing for node, it in leaves.items()}
            found.append(self._named(self._case(tree, given | {NOTHING: literals[-1]}, True)))
        blank = self.sql.some([Phrase(f"{each} IS NULL") for each in found]).text
        if type.kind is Kind.DATE:
            pick = self.dialect.greatest if is_highest else self.dialect.least
            arms = f"ELSE {pick}({', '.join([*found, literals[-1]])})"
        else:
            arms = " ".join(f"WHEN {each} IN ({', '.join(found)}) THEN {each}" for each in literals)
        return self._named(f"CASE WHEN {blank} THEN NULL {arms} END")

    def _fitted(self, name: str, value: Held, type: Type) -> Held:
        """The value that a step's type makes of it."""
        if isinstance(value, str) or type.kind is Kind.REAL:
            return self._shared(value)
        if isinstance(value, Ratio) and type.kind is not Kind.FLOAT32:
            try:
                return self.numbers.shared(self.numbers.rounded(value, type.places, type.rounding))
            except TooLarge:
                self.numbers.overflowed = True
        rough = self.numbers.as_float(value)
        x, dialect = self._named(self.dialect.doubles(rough.text.sql)), self.dialect
        if type.kind is Kind.FLOAT32:
            return Float(Text(self._named(dialect.as_single(x))), is_data=rough.is_data)
        if not type.rounding and not rough.error * 10**type.places < 0.25:
            return rough._replace(text=Text(x))  # it is on the grid, though floats cannot say where
        low, high = grids.reach(rough, type.places)
        if max(-low, high) >= grids.MOST_TICKS:
            x = self._small(name, x, grids.MOST_TICKS, type.places)
        if type.rounding and rough.error:
            scaled = f"{x} * 1e{type.places}" + " - 0.5" * (type.rounding == "nearest")
            distance = f"{scaled} - {dialect.round}({scaled})"
            error = (rough.error + rough.size * 2**-51) * 10**type.places
            self._keep_clear(name, rough, distance, error, "is rounded")
        ticks = grids.ticks(self.numbers, x, type.places, type.rounding, is_data=False)
        return grids.on_grid(self.numbers, ticks, type.places, low, high)


def _presence(value: Held) -> str:
    """What is NULL just when a shared value is missing."""
    return value if isinstance(value, str) else value[0].sql
