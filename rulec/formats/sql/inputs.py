"""The columns that a spec takes as inputs: their names, and no more of a type than is certain."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from decimal import Decimal

from sqlglot import exp

from rulec.formats.read.assembling import infer_type
from rulec.formats.read.declaring import Declarations
from rulec.formats.sql.engines import Engine
from rulec.formats.sql.expressions import Expression, bare, parts_of, text_type, type_of
from rulec.formats.sql.lineage import Lineage, Origin, Place
from rulec.formats.sql.terms import Drift, Sort, Term
from rulec.spec.formulas import Name
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.prose import listed

_SORTS = {
    Kind.INTEGER: (Sort.WHOLE, Drift.BINARY),
    Kind.DECIMAL: (Sort.DECIMAL, Drift.EXACT),
    Kind.REAL: (Sort.FLOAT, Drift.NEAREST),
    Kind.FLOAT32: (Sort.FLOAT, Drift.NOISY),
    Kind.BOOLEAN: (Sort.BOOLEAN, Drift.BINARY),
    Kind.DATE: (Sort.DATE, Drift.BINARY),
}


class Inputs:
    """`shared` holds the names that several columns have, which then carry their table's too."""

    def __init__(
        self,
        lineage: Lineage,
        engine: Engine,
        declarations: Declarations,
        shared: Collection[str] = (),
        hints: Mapping[str, Type] | None = None,
    ) -> None:
        self._lineage, self._engine, self._declarations = lineage, engine, declarations
        self._hints = hints or {}
        self.shared = set(shared)
        self._terms: dict[object, Term] = {}
        self.types: dict[str, Type | None] = {}
        self.of_unknown_width: set[str] = set()  # REAL or FLOAT, with no dialect to say how wide
        self._values: dict[str, dict[type, Value]] = {}

    def term(self, origin: Origin, name: str) -> Term:
        if origin.identity not in self._terms:
            self._terms[origin.identity] = self._new(origin, self._free(origin, name))
        return self._terms[origin.identity]

    def found(self, place: Place) -> str:
        """An input that says whether an outer join finds a row."""
        origin = Origin((f"has_{place.path[-1].alias}",), ("",), place)
        name = self.term(origin, origin.names[0]).subject
        self.types[name] = Type(Kind.BOOLEAN)
        return name

    def _free(self, origin: Origin, short: str) -> str:
        if short in self.types:
            self.shared.add(short)
        if short not in self.shared:
            return short
        tables = [each.alias for each in origin.place.path if each.alias]
        own = [*origin.names[:-1], short]
        for count in range(len(own) == 1, len(tables) + 1):
            name = ".".join([*tables[len(tables) - count :], *own])
            if name in self.types:
                self.shared.add(name)
            if name not in self.shared:
                return name
        return short if short not in self.types else f"{short}_{len(self.types)}"

    def _new(self, origin: Origin, name: str) -> Term:
        stored, is_required = self._stored(origin)
        type = type_of(stored, self._engine)
        if type and origin.definition and origin.definition.find(exp.CollateColumnConstraint):
            type = replace(type, exact=False)
        type = type and replace(type, missing=not is_required or origin.place.is_optional)
        declared = self._declarations.of(name)
        self.types[name] = type = declared.type if declared else self._hints.get(name, type)
        self._values[name] = {}
        if type is None:
            is_time = stored is not None and stored.is_type(*exp.DataType.TEMPORAL_TYPES)
            sort = Sort.TIME if is_time else Sort.OPEN
            return Term(Name(name), sort, None, Drift.NEAREST, True, True, frozenset([name]))
        sort, drift = _SORTS.get(type.kind, (Sort.TEXT, Drift.BINARY))
        if stored is not None and stored.is_type("decimal") and type.is_number:
            sort, drift = Sort.DECIMAL, min(drift, Drift.EXACT)
        elif stored is not None and stored.is_type("float", "double") and type.is_number:
            sort, drift = Sort.FLOAT, max(drift, Drift.NEAREST) if drift else drift
        if sort is Sort.DECIMAL and self._engine.title == "SQLite":
            sort, drift = Sort.NUMBER, Drift.NEAREST
        if not declared and stored and stored.is_type("float") and self._engine.singles is None:
            self.of_unknown_width.add(name)
        low = type.bounds.low if type.bounds else None
        is_signed = not (isinstance(low, Decimal) and low >= 0)
        return Term(Name(name), sort, None, drift, type.missing, is_signed)

    def _stored(self, origin: Origin) -> tuple[Expression | None, bool]:
        """A column's SQL type, and whether it is never NULL."""
        if origin.definition:
            return origin.definition.kind, _is_required(origin.definition, self._engine)
        made = bare(origin.expression)
        made = made.this if isinstance(made, exp.Window) else made
        if isinstance(made, exp.Count | exp.RowNumber):
            return exp.DataType.build("bigint"), True
        if isinstance(made, exp.Cast):
            return made.to, False
        if isinstance(made, exp.Min | exp.Max | exp.Sum) and parts_of(made.this):
            *_, inner = self._lineage.trace(made.this, origin.place)
            stored, _ = self._stored(inner)
            if stored and isinstance(made, exp.Sum):  # it keeps the grid, but not always the sort
                is_whole = stored.is_type(*exp.DataType.INTEGER_TYPES)
                return exp.DataType.build("decimal(38, 0)") if is_whole else None, False
            return None if made.args.get("expressions") else stored, False
        return None, False

    def used_as(self, term: Term, value: Value | None) -> None:
        for name in term.untyped if value is not None else ():
            self._values[name].setdefault(type(value), value)  # type: ignore[arg-type]

    def link(self, term: Term) -> None:
        """The columns that one value comes from are of one sort, whichever shows it."""
        groups = [self._values[name] for name in sorted(term.untyped)]
        for group in groups[1:]:
            groups[0].update(group)
            for name in [name for name, own in self._values.items() if own is group]:
                self._values[name] = groups[0]

    def variables(self, used: Collection[str], outcomes: Collection[str]) -> list[Variable]:
        """With nothing else to go by, a column is a number if it is an outcome, or else text."""
        variables = []
        for name, type in self.types.items():
            if type is None and name in used:
                values = [*self._values[name].values()] or [Decimal(0)] * (name in outcomes)
                type = infer_type(name, values)
                type = replace(text_type(self._engine) if type.is_label else type, missing=True)
            if type and name in used:
                variables.append(Variable(name, type))
        return variables

    def notes(self, variables: Collection[Variable]) -> list[str]:
        notes = []
        if guessed := [each for each in variables if self.types[each.name] is None]:
            reals = any(each.type.kind is Kind.REAL for each in guessed)
            notes.append(
                f"The SQL gives no type for {listed([each.name for each in guessed])}, so NULL is "
                f"allowed{' and a number is any real' * reals}. "
                "Narrow the declarations, or pass --type."
            )
        if days := [each.name for each in guessed if each.type.kind is Kind.DATE]:
            notes.append(
                f"Times of day in {listed(days)} are left out, and so is any gap among them."
            )
        kinds = (each.type.kind for each in variables)
        if self._engine.ignores_case and Kind.CATEGORY in kinds:
            notes.append(
                f"{self._engine.title} may ignore case in text, so a cell that is nearly a label "
                "is refused where that matters."
            )
        return notes


def _is_required(definition: Expression, engine: Engine) -> bool:
    kinds = [each.args.get("kind") for each in definition.constraints]
    if any(
        isinstance(x, exp.NotNullColumnConstraint) and not x.args.get("allow_null") for x in kinds
    ):
        return True
    is_key = any(isinstance(each, exp.PrimaryKeyColumnConstraint) for each in kinds)
    return is_key and engine.title != "SQLite"  # which lets most keys be NULL
