"""The type of a step that declares none, and a builder that gives each step its type.

The type is the narrowest that plainly holds, whatever the inputs' ranges: `integer`, `decimal(n)`
or else `real`, which for a step means any rational; the labels that it can give; `or missing` if
anything that it gives or computes with can be. It never has bounds.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from rulec.spec.computed import Computed
from rulec.spec.conditions import Condition
from rulec.spec.formulas import CURVES, Formula, Name, Operation, fold, names_in
from rulec.spec.steps import Definition, Policy, Step, Terms, Tree, outputs_of
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.limits import MAX_DECIMAL_PLACES

_OFF_GRID = MAX_DECIMAL_PLACES + 1  # the places of a number that no `decimal(n)` holds


class _Grid(NamedTuple):
    places: int
    constant: Decimal | None = None


def type_of(definition: Definition, types: Mapping[str, Type], position: int = 0) -> Type:
    """The type of a well-typed definition, given those of the names that it uses.

    `position` picks one of the outputs of a top-level tree. A list has the type of its members.
    """
    if isinstance(definition, Formula):
        return formula_type(definition, types)
    if isinstance(definition, Condition):
        return Type(Kind.BOOLEAN)
    constants: dict[Value | None, None] = {}
    found: dict[Type, None] = {}
    for value in outcomes(definition, position):
        if isinstance(value, Computed):
            assert isinstance(value.computation, Formula)
            found[formula_type(value.computation, types)] = None
        else:
            constants[value] = None
    return _union(list(found), constants)


def outcomes(definition: Tree | Terms, position: int = 0) -> Iterator[Value | None]:
    trees = definition.terms if isinstance(definition, Terms) else [definition.nodes]
    return (node.leaf.values[position] for nodes in trees for node in nodes if node.leaf)


def formula_type(formula: Formula, types: Mapping[str, Type]) -> Type:
    if isinstance(formula, Name) and not (type := types[formula.name]).is_number:
        return replace(type, bounds=None)
    grid = fold(
        formula,
        lambda number: _Grid(_places(number), number),
        lambda name: _Grid(_places_of(types[name])),
        _apply,
    )
    return _number_type(grid.places, any(types[name].missing for name in names_in(formula)))


def _apply(operation: Operation, arguments: list[_Grid]) -> _Grid:
    if operation is Operation.MULTIPLY:
        return _Grid(sum(each.places for each in arguments))
    if operation is Operation.POWER:
        base, (places, exponent) = arguments
        if exponent is not None and exponent >= 0 and not places and base.places < _OFF_GRID:
            return _Grid(min(base.places * int(exponent), _OFF_GRID))
    if operation in (Operation.POWER, Operation.DIVIDE, *CURVES):
        return _Grid(_OFF_GRID)
    return _Grid(max(each.places for each in arguments))


def _places(number: Decimal) -> int:
    if number.adjusted() >= 18:  # too large for the 64 bits of an integer
        return _OFF_GRID
    return len(f"{number:f}".partition(".")[2].rstrip("0"))


def _places_of(type: Type) -> int:
    return type.places if type.kind in (Kind.INTEGER, Kind.DECIMAL) else _OFF_GRID


def _number_type(places: int, missing: bool) -> Type:
    if places >= _OFF_GRID:
        return Type(Kind.REAL, missing=missing)
    return Type(Kind.DECIMAL if places else Kind.INTEGER, places, missing=missing)


def _union(types: list[Type], constants: Mapping[Value | None, None]) -> Type:
    missing = None in constants or any(each.missing for each in types)
    present = [each for each in constants if each is not None]
    labels = [each for each in present if isinstance(each, str)]
    if labels or (types and types[0].is_label):
        known = tuple(dict.fromkeys([*(x for each in types for x in each.labels), *labels]))
        if not all(each.is_closed for each in types):
            known = known if all(each.labels for each in types) else ()
            return Type(Kind.CATEGORY, labels=known, missing=missing)
        ordered = types and all((x.kind, x.labels) == (Kind.ORDERED, known) for x in types)
        return Type(Kind.ORDERED if ordered else Kind.LABELS, labels=known, missing=missing)
    if types and not types[0].is_number:
        return Type(types[0].kind, missing=missing)
    if present and not isinstance(present[0], Decimal):
        return Type(Kind.DATE if isinstance(present[0], date) else Kind.BOOLEAN, missing=missing)
    places = [_places(each) for each in present if isinstance(each, Decimal)]
    return _number_type(max([*places, *map(_places_of, types)], default=0), missing)


def step_type(
    definition: Definition, declared: Type | None, types: Mapping[str, Type], position: int = 0
) -> Type:
    """The declared type, or else the inferred. A leaf `-> missing` needs no `or missing`."""
    if declared is None:
        return type_of(definition, types, position)
    if isinstance(definition, Tree | Terms) and None in outcomes(definition, position):
        return replace(declared, missing=True)
    return declared


class PolicyBuilder:
    """Makes a Policy without text. Each term must start with `if`, or be a lone `-> value`.

    builder = PolicyBuilder(inputs)
    score = builder.let("score", Terms(Combine.SUM, trees))
    builder.output("risk", Call(Operation.LOGISTIC, (score,)))
    spec = dataclasses.replace(builder.policy(), header=("A comment.",))
    """

    def __init__(self, inputs: Iterable[Variable]) -> None:
        self.inputs = tuple(inputs)
        self.types = {each.name: each.type for each in self.inputs}
        self.steps: list[Step] = []

    def free_name(self, wanted: str) -> str:
        """This name, lengthened if an input or a step has it."""
        while wanted in self.types:
            wanted += "_"
        return wanted

    def let(
        self, name: str, definition: Definition, type: Type | None = None, comment: str = ""
    ) -> Name:
        """Add a step. A `type` is printed, and is a claim."""
        if name in self.types:
            raise ValueError(f"{name!r} is already an input or a step")
        self.types[name] = step_type(definition, type, self.types)
        variables = (Variable(name, self.types[name]),)
        self.steps.append(Step(variables, definition, False, type is not None, comment=comment))
        return Name(name)

    def output(
        self, name: str, definition: Definition, type: Type | None = None, comment: str = ""
    ) -> Name:
        made = self.let(name, definition, type, comment)
        self.steps[-1] = replace(self.steps[-1], is_output=True)
        return made

    def policy(self) -> Policy:
        return Policy(self.inputs, outputs_of(self.steps), tuple(self.steps))
