"""A Plan as instructions for the machine.

A date is its number of days. A label is its position among those that its variable can hold,
which begin with its axis's. What the machine has no instruction for is left in doubt.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import reduce
from typing import NamedTuple, cast

from rulec.geometry.axes import LabelAxis
from rulec.geometry.scales import EPOCH
from rulec.geometry.steps.exact import Scalar, exact, is_in, rounded
from rulec.geometry.steps.plan import Plan, Stage, formula_of
from rulec.scoring.rows.grids import steps_in_one
from rulec.scoring.steps import floats
from rulec.scoring.steps import machine as do
from rulec.scoring.steps.branching import CONSTANT, IN_DOUBT, NO_ANSWER
from rulec.scoring.steps.forest import NOTHING, Forest, completed
from rulec.spec.computed import Computed, Holds
from rulec.spec.formulas import Name, Operation, fold
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.steps import Combine
from rulec.spec.types import Kind, Type, Value

_ROUNDINGS = {"nearest": floats.NEAREST, "down": floats.DOWN, "up": floats.UP}
_NEUTRAL = {Combine.SUM: 0.0, Combine.HIGHEST: -2 * floats.HUGE, Combine.LOWEST: 2 * floats.HUGE}
_FINEST_GRID = 10**22  # the last power of ten that a float holds
_LARGEST_KEY = 2**30


class Register(NamedTuple):
    number: int
    grid: int = 0  # every value times this is whole; 0 if no such number is known


class ListKey(NamedTuple):
    """Some terms of a list, as one number: each term's member is a digit, and 0 is none."""

    register: Register
    members: list[list[Scalar]]  # for each term, from the lowest digit up


class Assembly:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.instructions: list[tuple[int, int, int, int, float, float]] = []
        self.slots: list[tuple[float, float, int]] = []
        self.parts: list[complex] = []
        self.numbers: list[float] = []
        self.walked: list[tuple[int, int]] = []  # a tree of the forest, and its first part
        self.cut_axes: list[int] = []  # in the order of their edges
        self.register_count = 0
        self.registers: dict[str, Register] = {}
        self.lists: dict[str, list[ListKey]] = {}
        self.labels: dict[str, dict[Value, int]] = {
            axis.name: {label: code for code, label in enumerate(axis.labels)}
            for axis in plan.axes
            if isinstance(axis, LabelAxis)
        }
        programs = [plan.program([Node(ROOT, Keyword.IF, plan.assumption, NOTHING)])]
        self._trees: dict[str, range] = {}
        for stage in plan.stages:
            first = len(programs)
            programs += [completed(plan, stage, tree) for tree in range(len(stage.trees))]
            self._trees[stage.step.name] = range(first, len(programs))
        self.forest = Forest(plan, programs)
        self._edges = 0
        self._cut: set[int] = set()
        self._data: dict[str, tuple[int, int]] = {}  # an input's register as loaded, and its column
        for column, number in enumerate(plan.needed):
            self._load(column, number)
        if plan.policy.assumptions:
            self._prepare(programs[0].tested)
            is_sure = self.forest.refuses[0] and plan.flags.keys().isdisjoint(programs[0].tested)
            broken = NO_ANSWER if is_sure else IN_DOUBT
            self._from_slots(0, [(0, 1, CONSTANT if it else broken) for it in self.forest.slots[0]])
        for stage in plan.stages:
            self._prepare(stage.tested)
            self._stage(stage)

    def emit(self, code: int, a: int = 0, b: int = 0, x: float = 0, y: float = 0) -> int:
        """Add an instruction that fills a new register."""
        self.instructions.append((code, self.register_count, a, b, x, y))
        self.register_count += 1
        return self.register_count - 1

    def _load(self, column: int, number: int) -> None:
        axis = self.plan.axes[number]
        loaded = self.emit(do.LOAD, column, x=steps_in_one(axis.type))
        self._data[axis.name] = loaded, column
        self._cells(number, loaded, computed=False)

    def value(self, name: str) -> Register:
        """An input is made ready for arithmetic when first it is asked for."""
        if name not in self.registers:
            type, (loaded, column) = self.plan.policy.variables[name].type, self._data[name]
            if type.kind in (Kind.REAL, Kind.FLOAT32) or (type.is_number and type.rounding):
                read = self.emit(do.DECIMALS, loaded, column, x=type.kind is Kind.FLOAT32)
                self.registers[name] = self._fit(Register(read), type, is_data=True)
            else:
                scale = 10**type.places
                self.registers[name] = Register(self.emit(do.TICKS, loaded, x=scale), scale)
        return self.registers[name]

    def _cells(self, number: int, register: int, computed: bool) -> None:
        axis, size = self.plan.axes[number], len(self.forest.edges[number])
        bits = do.MAY_BE_MISSING * bool(axis.missing) + do.COMPUTED * computed
        bits += do.BOUNDED * (computed and axis.name in self.plan.stage_of)
        self.instructions.append((do.CELLS, number, register, self._edges, size, bits))
        self.cut_axes.append(number)
        self._cut.add(number)
        self._edges += size

    def _prepare(self, tested: Sequence[int]) -> None:
        """Fill the columns of the values that conditions compute in place."""
        plan = self.plan
        for number in tested:
            if number in plan.computed and number not in self._cut:
                register = self._compute(plan.computed[number]).number
                if number in plan.flags:
                    self.instructions.append((do.UNKNOWN, plan.flags[number], register, 0, 0, 0))
                else:
                    self._require_known(register, may_be_missing=True)
                self._cells(number, register, plan.axes[number].type.is_number)

    def _require_known(self, register: int, may_be_missing: bool) -> None:
        self.instructions.append((do.KNOWN, register, register, 0, may_be_missing, 0))

    def _constant(self, value: Decimal) -> Register:
        if _underflows(value):  # a product allows for that in its error, and this one is as near 0
            return self._apply(Operation.MULTIPLY, [self._constant(Decimal("1e-200"))] * 2)
        grid = value.as_integer_ratio()[1]
        return Register(self.emit(do.FILL, x=float(value), y=_bound(grid)), grid)

    def _compute(self, value: Computed) -> Register:
        if formula := formula_of(value):
            return fold(formula, self._constant, self.value, self._apply)
        what, stage = value.computation, self.plan.stage_of[value.names[0]]
        wanted = exact(what.value) if isinstance(what, Holds) else None

        def counts(leaf: Leaf) -> Decimal | None:
            if not _is_sure(leaf, stage):
                return None
            member = _member(leaf, stage)
            return Decimal(member is not None and wanted in (None, member))

        one = self._constant(Decimal(1))
        some = self._apply(Operation.MIN, [self._sum(self._trees[stage.step.name], counts), one])
        return some if isinstance(what, Holds) else self._apply(Operation.SUBTRACT, [one, some])

    def _apply(self, operation: Operation, arguments: list[Register]) -> Register:
        if operation is Operation.NEGATE:
            return self._apply(Operation.SUBTRACT, [self._constant(Decimal(0)), *arguments])
        if len(arguments) > 2:
            return reduce(lambda *pair: self._apply(operation, [*pair]), arguments)
        (a, a_grid), (b, b_grid) = arguments[0], arguments[-1]
        common = math.lcm(a_grid, b_grid)
        match operation:
            case Operation.ADD | Operation.SUBTRACT:
                sign = 1 if operation is Operation.ADD else -1
                return Register(self.emit(do.ADD, a, b, sign, _bound(common)), common)
            case Operation.MIN | Operation.MAX:
                sign = 1 if operation is Operation.MAX else -1
                return Register(self.emit(do.EXTREME, a, b, sign), common)
            case Operation.MULTIPLY:
                grid = a_grid * b_grid
                return Register(self.emit(do.MULTIPLY, a, b), grid * (grid <= _FINEST_GRID))
            case Operation.DIVIDE:
                return Register(self.emit(do.DIVIDE, a, b))
            case Operation.LN:
                return Register(self.emit(do.EXPONENTIAL, a, x=-1))
            case Operation.POWER:
                return Register(self.emit(do.POWER, a, b))
        return Register(self.emit(do.EXPONENTIAL, a, x=operation is Operation.LOGISTIC))

    def _stage(self, stage: Stage) -> None:
        step, trees = stage.step, self._trees[stage.step.name]
        if step.is_list:
            self.lists[step.name] = list(self._list_keys(stage, trees))
            return
        for position, (variable, number) in enumerate(zip(step.variables, stage.axes, strict=True)):
            type, axis = variable.type, self.plan.axes[number]
            combined = self._combined(stage, trees, position)
            self.registers[variable.name] = fitted = self._fit(combined, type)
            self._require_known(fitted.number, bool(axis.missing))
            has_cuts = bool(type.bounds) or len(self.forest.edges[number]) > 2
            self._cells(number, fitted.number, type.is_number and has_cuts)

    def _combined(self, stage: Stage, trees: range, position: int) -> Register:
        combine = stage.combine
        leaves = (leaf for tree in trees for leaf in self.forest.slots[tree] if leaf)
        if combine is Combine.SUM and all(
            leaf is NOTHING or isinstance(leaf.values[0], Decimal) for leaf in leaves
        ):
            return self._sum(trees, _added)
        terms = [self._pick(stage, tree, position) for tree in trees]
        if combine is None:
            return terms[0]
        operation = {Combine.SUM: Operation.ADD, Combine.HIGHEST: Operation.MAX}
        result = reduce(
            lambda *two: self._apply(operation.get(combine, Operation.MIN), [*two]), terms
        )
        # Adding nothing turns the neutral value, of a row that no term takes, into an unknown one.
        return self._apply(Operation.ADD, [result, self._constant(Decimal(0))])

    def _pick(self, stage: Stage, tree: int, position: int) -> Register:
        variable = stage.step.variables[position]
        slots: list[tuple[float, float, int]] = []
        made: dict[Computed, Register] = {}
        grids = [1]
        for leaf in self.forest.slots[tree]:
            value = None if leaf is None or leaf is NOTHING else leaf.values[position]
            if leaf is None:
                slots.append((0, 1, NO_ANSWER if self.forest.refuses[tree] else IN_DOUBT))
            elif stage.combine and leaf is NOTHING:
                slots.append((_NEUTRAL[stage.combine], 1, CONSTANT))
            elif isinstance(value, Computed):
                made[value] = register = made.get(value) or self._outcome(value, variable.name)
                slots.append((0, 1, register.number))
                grids.append(register.grid)
            elif isinstance(value, Decimal) and _underflows(value):
                slots.append((0, 1, self._constant(value).number))
                grids.append(0)
            else:
                grids.append(value.as_integer_ratio()[1] if isinstance(value, Decimal) else 1)
                slots.append((self._coded(value, variable.name), _bound(grids[-1]), CONSTANT))
        return Register(self._from_slots(tree, slots, variable.type.missing), math.lcm(*grids))

    def _from_slots(
        self, tree: int, slots: list[tuple[float, float, int]], may_be_missing: bool = False
    ) -> int:
        self.walked.append((tree, 0))
        picked = self.emit(do.PICK, len(self.walked) - 1, len(self.slots), may_be_missing)
        self.slots += slots
        return picked

    def _coded(self, value: Value | None, name: str) -> float:
        if isinstance(value, str | bool):
            codes = self.labels[name]
            return codes.setdefault(value, len(codes))
        if isinstance(value, date):
            return (value - EPOCH).days
        return math.nan if value is None else float(value)

    def _outcome(self, value: Computed, name: str) -> Register:
        register, what = self._compute(value), value.computation
        if not (isinstance(what, Name) and what.name in self.labels):
            return register
        table = [self._coded(label, name) for label in [*self.labels[what.name]]]
        table.append(-1)  # a label that only the data names
        found = self.emit(do.LOOK_UP, register.number, len(self.numbers), len(table))
        self.numbers += table
        return Register(found, 1)

    def _sum(self, trees: range, value_of: Callable[[Leaf], Decimal | None]) -> Register:
        return self._total(
            [
                (tree, [value_of(it) if it else None for it in self.forest.slots[tree]])
                for tree in trees
            ]
        )

    def _total(self, terms: Sequence[tuple[int, Sequence[Decimal | None]]]) -> Register:
        """Of trees, given the constant in each slot; None puts a row in doubt."""
        most = sum(max((abs(float(it)) for it in values if it), default=0) for _, values in terms)
        unit = max(2 * math.ulp(min(most, floats.HUGE)), 2.0**-900)
        places = 0
        for tree, values in terms:
            self.walked.append((tree, len(self.parts)))
            for value in values:
                if value is None or most > floats.HUGE:
                    self.parts.append(math.inf)
                    continue
                high = round(float(value) / unit) * unit
                self.parts.append(complex(high, value - Decimal(high)))
                places = max(places, -int(value.as_tuple().exponent))
        error, grid = (len(terms) + 1) ** 2 * unit * floats.ULP + most * 1e-27, 10**places
        first = len(self.walked) - len(terms)
        return Register(self.emit(do.SUM, first, len(terms), error, _bound(grid)), grid)

    def _list_keys(self, stage: Stage, trees: range) -> Iterator[ListKey]:
        terms: list[tuple[int, list[Decimal | None]]] = []
        members: list[list[Scalar]] = []
        radix = 1
        for tree in trees:
            digits: dict[Scalar, int] = {None: 0}
            values = [
                Decimal(radix * digits.setdefault(_member(leaf, stage), len(digits)))
                if leaf and _is_sure(leaf, stage)
                else None
                for leaf in self.forest.slots[tree]
            ]
            terms.append((tree, values))
            members.append(list(digits))
            radix *= len(digits)
            if radix > _LARGEST_KEY or tree == trees[-1]:
                yield ListKey(self._total(terms), members)
                terms, members, radix = [], [], 1

    def _fit(self, register: Register, type: Type, is_data: bool = False) -> Register:
        if type.kind is Kind.FLOAT32 and not is_data:
            self.instructions.append((do.SINGLE, register.number, register.number, 0, 0, 0))
            return Register(self.emit(do.DECIMALS, register.number, x=True))
        if type.kind not in (Kind.INTEGER, Kind.DECIMAL):
            return register
        scale = 10**type.places
        if register.grid and scale % register.grid == 0:
            how = floats.ON_GRID
        else:
            how = _ROUNDINGS[type.rounding] if type.rounding else floats.MUST_BE_ON_GRID
        return Register(self.emit(do.FIT, register.number, how, scale, is_data), scale)


def _underflows(value: Decimal) -> bool:
    return bool(value) and value.adjusted() < -300


def _bound(denominator: int) -> float:
    return float(denominator) if 0 < denominator <= _FINEST_GRID else math.inf


def _added(leaf: Leaf) -> Decimal:
    return Decimal(0) if leaf is NOTHING else cast(Decimal, leaf.values[0])


def _member(leaf: Leaf, stage: Stage) -> Scalar:
    return (
        None
        if leaf is NOTHING
        else rounded(exact(leaf.values[0]), stage.step.variables[0].type, is_data=False)
    )


def _is_sure(leaf: Leaf, stage: Stage) -> bool:
    """Whether a leaf of a list adds nothing, or a constant that lies in its type."""
    if leaf is not NOTHING and isinstance(leaf.values[0], Computed):
        return False
    member = _member(leaf, stage)
    return member is None or is_in(member, stage.step.variables[0].type)
