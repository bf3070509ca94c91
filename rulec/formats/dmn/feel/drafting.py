"""The steps that FEEL values are written into.

FEEL works out only the side of an `if` that is taken, but every step has a value for every row.
So the draft keeps the *path*, the conditions under which the present expression is reached. A table
that may have a gap is written beneath its path, and is missing elsewhere.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from itertools import islice

from rulec.formats.dmn.feel.values import (
    Aggregate,
    Arm,
    Choice,
    Feel,
    Function,
    Items,
    Record,
    Term,
    Test,
    Truth,
    record,
)
from rulec.formats.read.assembling import infer_type
from rulec.formats.read.conforming import FALSE, TRUE, both, either, negation, opposite
from rulec.geometry.axes import make_axes
from rulec.geometry.lowering import Lowering, work_limit
from rulec.geometry.search import Search
from rulec.spec.building import Branch, flatten
from rulec.spec.computed import Computed, Holds, IsEmpty
from rulec.spec.conditions import And, Compare, Condition, IsMissing, Or, atoms
from rulec.spec.formulas import Name, Number, names_in
from rulec.spec.inference import PolicyBuilder, formula_type, type_of
from rulec.spec.model import Keyword, Leaf, Node
from rulec.spec.printer import computed
from rulec.spec.steps import Combine, Definition, Terms, Tree, plain_names
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError, LimitError, UndecidedError
from rulec.support.limits import MAX_INLINED

_NEAREST = 12  # conditions of the path that are used to rule a case out; fewer rule out less
_LONGEST = 120  # parts of a formula or a condition
_NOUNS = {Record: "a context", Items: "a list", Function: "a function", Test: "a range"}
_Reached = tuple[Feel, tuple[Condition, ...]]


class Draft:
    def __init__(self) -> None:
        self.builder = PolicyBuilder(())
        self.types: dict[str, Type] = {}  # as the builder's, but missing only if it may really be
        self.untyped: set[str] = set()  # inputs that will take the type of their first use
        self.path: list[Condition] = []
        self.title = ""  # what is being defined, after which helping steps are named
        self.helpers: dict[object, Term] = {}
        self.reserved: set[str] = set()  # names that an output wanted, and a `let` had taken
        self._fields = 0  # of all outputs

    def declare(self, name: str, type: Type) -> None:
        self.types[name] = self.builder.types[name] = type

    @contextmanager
    def under(self, *conditions: Condition) -> Iterator[None]:
        """Whatever is added to the path inside is taken off again."""
        length = len(self.path)
        self.path += conditions
        yield
        del self.path[length:]

    @contextmanager
    def titled(self, part: str) -> Iterator[None]:
        outer, self.title = self.title, f"{self.title}.{part}"
        yield
        self.title = outer

    def variables(self, *conditions: Condition) -> list[Variable]:
        """What the conditions test. A value that is computed in place counts as free."""
        names = dict.fromkeys(atom.name for each in conditions for atom in atoms(each))
        return [Variable(name, self._tested_type(name)) for name in names]

    def _tested_type(self, name: str) -> Type:
        if not isinstance(name, Computed):
            return replace(self.types[name], rounding=None)
        if isinstance(name.computation, Holds | IsEmpty):
            return Type(Kind.BOOLEAN)
        return Type(Kind.REAL, missing=any(self.types[each].missing for each in name.names))

    def is_possible(self, *conditions: Condition) -> bool:
        """False only if it is proved that they cannot all hold here."""
        condition = both(*self.path[-_NEAREST:], *conditions)
        if condition in (TRUE, FALSE):
            return condition == TRUE
        variables = self.variables(condition)
        axes = make_axes(variables, [condition], len(variables))
        try:
            region = Lowering(axes).region(condition)
            return Search(axes, work_limit(None, 0)).find(region) is not None
        except UndecidedError:
            return True

    def unless(self, condition: Condition) -> Condition:
        """The exact complement, without a `not` where it can do without."""
        if isinstance(condition, And | Or):
            return (either if isinstance(condition, And) else both)(
                *map(self.unless, condition.parts)
            )
        is_plain = isinstance(condition, Compare) and not isinstance(condition.value, bool)
        names = plain_names(atom.name for atom in atoms(condition))
        if is_plain and not any(self.types[name].missing for name in names):
            return opposite(condition)
        return negation(condition)

    def is_null(self, value: Feel) -> Condition:
        if isinstance(value, Truth):
            neither = both(self.unless(value.true), self.unless(value.false))
            return neither if self.is_possible(neither) else FALSE
        if not isinstance(value, Term):
            return TRUE if value is None else FALSE
        names = [name for name in names_in(value.formula) if self.types[name].missing]
        return either(*map(IsMissing, names), value.void)

    def type_of(self, value: Feel, like: Type | None = None) -> Type:
        """Of a simple value. An input that has no type yet takes the kind of `like`."""
        if isinstance(value, Term):
            if isinstance(value.formula, Name) and value.formula.name in self.untyped and like:
                self.untyped.remove(name := value.formula.name)
                kind = (
                    Kind.REAL if like.is_number else Kind.CATEGORY if like.is_label else like.kind
                )
                self.declare(name, Type(kind, missing=self.types[name].missing))
            return formula_type(value.formula, self.types)
        if isinstance(value, Truth):
            return Type(Kind.BOOLEAN)
        if isinstance(value, Value | None):
            return infer_type("", [value])
        raise FormatError(f"it has {_NOUNS[type(value)]} where rulec needs a single value")

    def shared_type(self, values: Sequence[Feel]) -> Type | None:
        """The type of the first, once it is seen that all are of one family or null."""
        present = [each for each in values if each is not None]
        typed = (
            each
            for each in present
            if not (isinstance(each, Term) and self.untyped & {*names_in(each.formula)})
        )
        if not present:
            return None
        first = self.type_of(next(typed, present[0]))
        for each in present:
            if (other := self.type_of(each, first)).family != first.family:
                raise FormatError(f"it mixes a {first.family} with a {other.family}")
        return first

    def simple(self, value: Feel) -> Feel:
        """A value that an operation can take: a block or a sum is first given a name."""
        return self.helper(value, "part") if isinstance(value, Choice | Aggregate) else value

    def shortened(self, value: Term | Truth, parts: Iterable[object]) -> Feel:
        """A long value gets a name, or each use would copy it and nested uses would double it."""
        return self.helper(value, "part") if [*islice(parts, _LONGEST, _LONGEST + 1)] else value

    def helper(self, value: Feel, word: str, type: Type | None = None) -> Term:
        """A step that the model has no name for."""
        key = repr(value), type, tuple(self.path)
        if key not in self.helpers:
            self.helpers[key] = self._step(f"{self.title}.{word}", value, False, type)
        return self.helpers[key]

    def named(self, value: Feel, is_output: bool = False, type: Type | None = None) -> Feel:
        """The value, with steps under the present title for whatever it computes."""
        if isinstance(value, Record):
            if not is_output:
                return Record({key: self._field(key, value) for key in value.fields})
            self._fields += len(value.fields)
            if self._fields > MAX_INLINED:
                raise LimitError(f"the model gives more than {MAX_INLINED:,} fields")
            if self.title.count(".") > 100:
                raise FormatError("it gives a structure that holds itself")
            return record({key: self._field(key, value, True)() for key in value.fields})
        if isinstance(value, Function | Test):
            return value
        if isinstance(value, Items) and is_output:
            return self._output_list(value)
        is_name = (
            isinstance(value, Term) and isinstance(value.formula, Name) and value.void == FALSE
        )
        if is_output or (isinstance(value, Term | Truth | Choice | Aggregate) and not is_name):
            made = self._step(self.title, value, is_output, type)
            return value if isinstance(value, Value | None) else made
        return value

    def _field(self, key: str, whole: Record, is_output: bool = False) -> Field:
        return Field(self, f"{self.title}.{key}", whole, key, is_output)

    def _output_list(self, items: Items) -> Items:
        records = [arm.value for arm in items.arms if isinstance(arm.value, Record)]
        for key in records[0].fields if records else ():
            if len(records) < len(items.arms) or any(key not in x.fields for x in records):
                raise FormatError("it gives a list whose members differ in shape")
            pairs = zip(items.arms, records, strict=True)
            with self.titled(key):
                column = (arm._replace(value=each.fields[key]()) for arm, each in pairs)
                self._output_list(Items(tuple(column)))
        if records:
            return items
        arms = []
        for arm in items.arms:
            with self.under(arm.condition):
                value = self.simple(arm.value)
            if value is None:
                raise FormatError("it gives a list with null in it, which a list step cannot hold")
            # A list step would drop a missing member, so such a row is left without an answer.
            if self.is_possible(arm.condition, null := self.is_null(value)):
                present = Choice((Arm(self.unless(null), value),))
                arm = Arm(either(null, self.unless(null)), present) if arm[0] == TRUE else arm
                value = present
            arms.append(arm._replace(value=value))
        step = self._step(self.title, Aggregate(Combine.LIST, tuple(arms)), True, None)
        return Items(items.arms, names_in(step.formula)[0])

    def _step(self, wanted: str, value: Feel, is_output: bool, type: Type | None) -> Term:
        if is_output and value == Term(Name(wanted)) and self._promote(wanted):
            return Term(Name(wanted))
        if is_output and wanted in self.types:
            self.reserved.add(wanted)
        leaves: list[_Reached] = []
        definition = self._definition(value, leaves)
        shared = self.shared_type([leaf for leaf, _ in leaves])
        if isinstance(value, Aggregate) and value.combine is not Combine.LIST and shared:
            is_dated = shared.kind is Kind.DATE and value.combine is not Combine.SUM
            if not (shared.is_number or is_dated):
                raise FormatError(f"it takes the {value.combine} values that are not numbers")
        inferred = type_of(definition, self.builder.types)
        if type is not None:
            type = (
                replace(type, missing=inferred.missing) if type.family == inferred.family else None
            )
        name, count = wanted, 1
        while name in self.types or (name in self.reserved and not is_output):
            name = f"{wanted}_{(count := count + 1)}"
        (self.builder.output if is_output else self.builder.let)(name, definition, type)
        # Off the path it may be missing all the same, but there its value is never used.
        missing = inferred.missing and any(
            self.is_possible(*reached, self.is_null(leaf)) for leaf, reached in leaves
        )
        self.types[name] = replace(self.builder.types[name], missing=missing)
        return Term(Name(name))

    def _promote(self, name: str) -> bool:
        """Make an output of a step that is already there, as the entries of a context are."""
        steps = self.builder.steps
        at = next((at for at in reversed(range(len(steps))) if steps[at].name == name), None)
        if at is not None:
            steps[at] = replace(steps[at], is_output=True)
        return at is not None

    def _definition(self, value: Feel, leaves: list[_Reached]) -> Definition:
        if isinstance(value, Aggregate):
            terms = [
                Choice((arm,)) if arm.condition != TRUE else arm.value
                for arm in (self._term(arm, value.combine) for arm in value.arms)
            ]
            never = Choice((Arm(FALSE, Decimal(0)),))
            return Terms(value.combine, tuple(self._tree(x, leaves) for x in terms or [never]))
        if isinstance(value, Truth) and self.is_null(value) == FALSE:
            return value.true
        if _may_fail(value) and (path := both(*self.path)) != TRUE:
            value = Choice((Arm(path, value),), (None,))
        nodes = self._tree(value, leaves)
        if nodes[0].keyword is Keyword.ALWAYS and isinstance(only := leaves[0][0], Term | Decimal):
            return only.formula if isinstance(only, Term) else Number(only)
        return Tree(nodes)

    def _term(self, arm: Arm, combine: Combine) -> Arm:
        """A table within a term gets a step of its own, where a gap in it stays a gap."""
        if combine is Combine.LIST or not _may_fail(arm.value):
            return arm
        with self.under(arm.condition):
            return arm._replace(value=self.simple(arm.value))

    def _tree(self, root: Feel, leaves: list[_Reached]) -> tuple[Node, ...]:
        def expand(item: _Reached) -> Leaf | list[Branch[_Reached]]:
            value, reached = item
            if isinstance(value, Term) and value.void != FALSE:
                value = self._guarded(value, reached)
            with self.under(*reached):
                value = self._unfolded(value)
            if not isinstance(value, Choice):
                leaves.append((value, reached))
                self.type_of(value)
                assert isinstance(value, Term | Value | None)
                return Leaf((computed(value.formula) if isinstance(value, Term) else value,))
            branches: list[Branch[_Reached]] = []
            for condition, beneath, comment in value.arms:
                keyword = Keyword.ELIF if branches else Keyword.IF
                keyword = keyword if value.ordered else Keyword.WHEN
                branches.append(
                    Branch(keyword, condition, (beneath, (*reached, condition)), comment)
                )
                if value.ordered:
                    reached = (*reached, negation(condition))[-_NEAREST:]
            rest = [Branch(Keyword.ELSE, None, (each, reached)) for each in value.otherwise]
            return [*branches, *rest]

        top: _Reached = root, ()
        return flatten(top, expand)

    def _guarded(self, term: Term, reached: Sequence[Condition]) -> Feel:
        """A step is worked out off the path too, so only its own tests can spare it a guard."""
        path, self.path = self.path, []
        is_needed, self.path = self.is_possible(*reached, term.void), path
        safe = Term(term.formula)
        return Choice((Arm(self.is_null(term), None),), (safe,)) if is_needed else safe

    def _unfolded(self, value: Feel) -> Feel:
        """As a leaf or a block."""
        if isinstance(value, Truth):
            if self.is_null(value) == FALSE:
                return Choice((Arm(value.true, True),), (False,))
            return Choice((Arm(value.true, True), Arm(value.false, False)), (None,))
        return self.simple(value) if isinstance(value, Aggregate) else value


class Field:
    """A field of a record, which gets its steps when it is first asked for."""

    def __init__(self, draft: Draft, title: str, whole: Record, key: str, is_output: bool) -> None:
        self._draft, self._title, self._path = draft, title, list(draft.path)
        self._get, self._is_output = whole.fields[key], is_output
        self._found: list[Feel] = []

    def __call__(self) -> Feel:
        if not self._found:
            draft = self._draft
            outer = draft.title, draft.path
            draft.title, draft.path = self._title, self._path
            self._found.append(draft.named(self._get(), self._is_output))
            draft.title, draft.path = outer
        return self._found[0]


def _may_fail(value: Feel) -> bool:
    """Whether it may have a gap or an overlap."""
    if not isinstance(value, Choice):
        return False
    beneath = (*(arm.value for arm in value.arms), *value.otherwise)
    return not (value.ordered and value.otherwise) or any(map(_may_fail, beneath))
