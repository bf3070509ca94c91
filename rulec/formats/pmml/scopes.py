"""The steps that a PMML document is turned into, and what its names mean in each model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, partial
from xml.etree.ElementTree import Element

from rulec.formats.pmml.blocks import ZERO, Block, always, chain, first_of, outcome
from rulec.formats.pmml.fields import Calculated, Field, Recoded, Scaled, inexact
from rulec.formats.pmml.grids import Grids
from rulec.formats.pmml.schema import Inputs
from rulec.formats.read.assembling import assemble, at, excerpt
from rulec.formats.read.conforming import FALSE, TRUE, either
from rulec.formats.read.tidying import tidy
from rulec.spec.computed import Computed
from rulec.spec.conditions import Condition, IsMissing, atoms
from rulec.spec.formulas import Formula, Name, Number, Operation, names_in
from rulec.spec.inference import PolicyBuilder, type_of
from rulec.spec.model import Keyword
from rulec.spec.steps import Step, Terms, Tree, tested_by
from rulec.spec.types import Kind, Rounding, Type, Value, Variable
from rulec.support.errors import FormatError, LimitError
from rulec.support.limits import MAX_STEPS

Quantity = Formula | Tree | Terms  # a value that may not have a name yet
_DEEPEST_FIELDS = 40
ROUNDINGS: dict[str, Rounding] = {"floor": "down", "round": "down", "ceil": "up", "ceiling": "up"}


class Draft:
    """Steps are added as they are met, and those that no output needs are dropped at the end."""

    def __init__(self, document: Element, inputs: Inputs, floats: bool) -> None:
        self.declared, self.notes, self.floats = inputs.declared, inputs.notes, floats
        self.assumptions = inputs.assumptions
        self.inputs = [each.variable for each in inputs.fields.values()]
        self.functions = {each.get("name"): each for each in document.iter("DefineFunction")}
        self.reserved: set[str] = set()  # for outputs
        self.holes = 0
        self.own: set[str] = set()  # the steps whose branches are the reader's, not the source's
        self._own_types: dict[object, Type | None] = {}
        self.resolving: list[tuple[int, str]] = []
        self._builder = PolicyBuilder(self.inputs)
        self.types = self._builder.types
        self._grids = Grids(self._builder.steps)
        self._names: dict[object, tuple[Quantity, Name]] = {}

    def let(self, wanted: str, quantity: Quantity, type: Type | None = None) -> Name:
        """The step that holds a value, which is added unless there is one."""
        if isinstance(quantity, Name) and type is None:
            return quantity
        if _key(quantity) in self._names and not (type and type.rounding):
            return self._names[_key(quantity)][1]
        name, number = wanted, 1
        while name in self.types or name in self.reserved:
            name = f"{wanted}_{(number := number + 1)}"
        return self.define(name, quantity, type, is_output=False)

    def define(
        self, name: str, quantity: Quantity, type: Type | None = None, is_output: bool = True
    ) -> Name:
        """Add a step of just this name."""
        if name in self.types:
            raise FormatError(f"two of its fields are named {excerpt(name)}")
        if len(self._builder.steps) > 10 * MAX_STEPS:
            raise LimitError(f"the model needs more than {MAX_STEPS:,} steps")
        known = self._names.get(_key(quantity))
        if not known and _key(quantity) in self._own_types:
            self.own.add(name)
            type = self._own_types[_key(quantity)]
        add = self._builder.output if is_output else self._builder.let
        made = add(name, known[1] if known else quantity, type)
        if not (known or (type and type.rounding)):
            self._names[_key(quantity)] = quantity, made
        return made

    def as_own(self, quantity: Quantity, type: Type | None = None) -> Quantity:
        """Mark branches that the reader made up, and give the type that their step will declare."""
        self._own_types[_key(quantity)] = type
        return quantity

    def block(self, wanted: str, quantity: Quantity) -> Block:
        """A value as it can stand beneath a branch."""
        if isinstance(quantity, Tree) and _key(quantity) not in self._names:
            return quantity.nodes
        return always(quantity if isinstance(quantity, Formula) else self.let(wanted, quantity))

    def may_be_blank(self, quantity: Quantity) -> bool:
        return type_of(quantity, self.types).missing

    def blank(self, *formulas: Formula) -> Condition:
        names = (name for each in formulas for name in names_in(each))
        return either(*(IsMissing(name) for name in names if self.types[name].missing))

    def field(self, formula: Formula) -> Field:
        name = formula.name if isinstance(formula, Name) else outcome(formula)
        assert isinstance(name, str)
        type = self.types.setdefault(name, type_of(formula, self.types))
        blank = self.blank(formula)
        return Field(Variable(name, type), False, False, [(blank, None)] * (blank != FALSE))

    def calculated(self, formula: Formula) -> Field:
        """The field of a value that an evaluator holds in floats."""
        field = self.field(formula)
        if self.floats or not field.variable.type.is_number:
            return field
        grid = cache(partial(self._grids.of, formula))
        return Calculated(field.variable, False, False, field.swaps, grid=grid)

    def rounded(self, wanted: str, number: Formula, how: str, is_exact: bool = False) -> Name:
        """A step that makes a number whole, in one of the ways in `ROUNDINGS`."""
        shift = Decimal("0.5") if how == "round" else ZERO
        if not (is_exact or self.floats or self._grids.of(number).is_clear_of(shift, period=1)):
            raise inexact(number.name if isinstance(number, Name) else wanted)
        whole = Type(Kind.INTEGER, rounding=ROUNDINGS[how], missing=self.may_be_blank(number))
        step = self.let(wanted, chain(number, Operation.ADD, shift), whole)
        self.types[step.name] = replace(whole, rounding=None)
        return step

    def quantity(self, field: Field) -> Quantity:
        """A field's value, with its swaps made."""
        cases = [(where, always(value)) for where, value in field.swaps]
        if isinstance(field, Recoded):
            cases[-1] = TRUE, cases[-1][1]
            return simplest(first_of(cases))
        own = unswapped(field)
        blank = self.blank(own)
        return simplest(
            first_of([*(x for x in cases if x != (blank, always(None))), (TRUE, always(own))])
        )

    def number(self, field: Field, wanted: str = "value") -> Formula:
        """A field as it can stand in arithmetic."""
        quantity = self.quantity(field)
        if not type_of(quantity, self.types).is_number:
            raise FormatError(f"{excerpt(field.variable.name or wanted)} is not a number")
        return quantity if isinstance(quantity, Formula) else self.let(wanted, quantity)

    def tidied(self, nodes: Block) -> Block:
        assumed = (atom.name for each in self.assumptions for atom in atoms(each))
        names = dict.fromkeys([*tested_by(nodes), *assumed])
        # In the inputs' order, which is that of the tests in a restated condition.
        tested = [Variable(name, type) for name, type in self.types.items() if name in names]
        output = Variable("outcome", Type(Kind.REAL))
        return tidy(assemble(nodes, tested, [output], assumptions=self.assumptions))

    def steps(self) -> list[Step]:
        kept = needed(self._builder.steps)
        if len(kept) > MAX_STEPS:
            raise LimitError(f"the model needs more than {MAX_STEPS:,} steps")
        return kept


def needed(steps: Sequence[Step]) -> list[Step]:
    """The outputs, and the steps that lead to them."""
    used: set[str] = set()
    kept = []
    for step in reversed(steps):
        if step.is_output or step.name in used:
            used.update(step.uses)
            kept.append(step)
    return kept[::-1]


def _key(quantity: Quantity) -> object:
    return quantity if isinstance(quantity, Formula) else id(quantity)


def unswapped(field: Field) -> Formula:
    if isinstance(field, Scaled):
        return field.formula
    name = field.variable.name
    found = name.computation if isinstance(name, Computed) else Name(name)
    assert isinstance(found, Formula)
    return found


def simplest(block: Block) -> Quantity:
    """A block that is one number or formula is just that."""
    leaf = block[0].leaf if block[0].keyword is Keyword.ALWAYS else None
    value = leaf.values[0] if leaf else None
    if isinstance(value, Computed) and isinstance(value.computation, Formula):
        return value.computation
    return Number(value) if isinstance(value, Decimal) else Tree(block)


@dataclass
class Scope:
    """The fields that one model can name. Each is read when it is first needed."""

    draft: Draft
    outer: Scope | None = None
    targets: Sequence[str] = ()  # of the innermost model that names any
    applies: Condition = TRUE  # the rows that the segments around the model send to it
    fields: dict[str, Callable[[], Field]] = field(default_factory=dict)

    def inner(self) -> Scope:
        return replace(self, outer=self, fields={})

    def declare(self, name: str, read: Callable[[], Field]) -> None:
        self.fields[name] = cache(read)

    def __getitem__(self, name: str) -> Field:
        if name not in self.fields:
            if self.outer is None:
                raise FormatError(f"the model uses {excerpt(name)}, which is not a DataField")
            return self.outer[name]
        resolving = self.draft.resolving
        if (id(self), name) in resolving or len(resolving) > _DEEPEST_FIELDS:
            raise FormatError(f"it depends on itself, or on over {_DEEPEST_FIELDS} fields in turn")
        resolving.append((id(self), name))
        try:
            with at(f"field {excerpt(name)}"):
                return self.fields[name]()
        finally:
            resolving.pop()


@dataclass(frozen=True)
class Prediction:
    """What a model gives. The callables add steps, so only what is needed gets called."""

    value: Quantity
    classes: Sequence[Value] = ()
    share: Callable[[Value], Quantity] | None = None
    reason: Callable[[int], Quantity] | None = None  # by rank, from 1
    outputs: Mapping[str, Callable[[], Quantity]] = field(default_factory=dict)
