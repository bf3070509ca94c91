"""The inputs of a whole model. A structure's fields are inputs with dotted names.

What a model says of an input is spread over its tables, so the model is worked out twice: once to
gather that, and once with the types that it gives.
"""

from __future__ import annotations

from dataclasses import replace

from rulec.formats.dmn.columns import Column, declare_input
from rulec.formats.dmn.feel.drafting import Draft
from rulec.formats.dmn.feel.values import Feel, Term
from rulec.formats.read.conforming import TRUE
from rulec.spec.conditions import Condition
from rulec.spec.formulas import Name
from rulec.spec.types import Kind, Type, Variable


class Inputs:
    def __init__(self, blanks: bool) -> None:
        self._blanks = blanks
        self._columns: dict[str, Column] = {}
        self.assumptions: dict[str, Condition] = {}
        self.draft = Draft()

    def start_again(self) -> Draft:
        """A fresh draft, whose inputs have the types that the last one found."""
        found, self.draft = self.draft, Draft()
        self.draft.reserved = found.reserved
        for name, column in self._columns.items():
            self._columns[name] = column._replace(type=column.type or found.types[name])
            self._declare(name)
        return self.draft

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def term(self, column: Column) -> Feel:
        if column.name not in self._columns:
            self._columns[column.name] = column
            self._declare(column.name)
        return Term(Name(column.name))

    def refine(self, column: Column) -> None:
        """Take a type and allowed values from a table's column, where the input has none."""
        old = self._columns[column.name]
        allowed = column.allowed if old.allowed == TRUE and not old.is_hinted else old.allowed
        is_untyped = column.name in self.draft.untyped
        new = old._replace(type=column.type if is_untyped else old.type, allowed=allowed)
        if new != old and (new.type or is_untyped):
            self._columns[column.name] = new
            self._declare(column.name)

    def _declare(self, name: str) -> None:
        column = self._columns[name]
        if column.allowed == TRUE and not column.is_hinted:
            type = replace(column.type or Type(Kind.CATEGORY), missing=self._blanks)
            (self.draft.untyped.discard if column.type else self.draft.untyped.add)(name)
            column = column._replace(type=type)
        else:
            self.draft.untyped.discard(name)
        variable, self.assumptions[name] = declare_input([column], [])
        self.draft.declare(name, variable.type)

    @property
    def allows_blanks(self) -> bool:
        """Whether some input may be null only because the model does not say."""
        is_open = (x.allowed == TRUE and not x.is_hinted for x in self._columns.values())
        return self._blanks and any(is_open)

    def variables(self) -> list[Variable]:
        return [Variable(name, self.draft.types[name]) for name in self._columns]
