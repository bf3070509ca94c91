"""The columns of a query as steps and inputs: how far down each is followed."""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp

from rulec.formats.read.declaring import Declarations
from rulec.formats.sql.drafts import Drafts, Suggested
from rulec.formats.sql.expressions import Expression, bare, spans_rows
from rulec.formats.sql.lineage import Lineage, Origin, Place
from rulec.formats.sql.terms import NULL, Term
from rulec.formats.sql.values import Values
from rulec.spec.conditions import Compare
from rulec.spec.formulas import Name
from rulec.support.errors import FormatError


class Columns:
    """`outputs` names the steps that are results, by the identity of their origin.

    Unless it `follows`, every column is an input, even one that the query computes.
    """

    def __init__(
        self,
        lineage: Lineage,
        drafts: Drafts,
        declarations: Declarations,
        outputs: Mapping[tuple[object, ...], str],
        follows: bool,
    ) -> None:
        self._lineage, self._drafts, self._declarations = lineage, drafts, declarations
        self._outputs, self._follows = outputs, follows
        self._made: dict[object, Term] = {}
        self.stops: dict[str, str] = {}  # why a computed column is an input

    def values(self, place: Place, title: str) -> Values:
        return Values(self._drafts, lambda column: self._column(column, place), title)

    def made(self, origin: Origin) -> Term:
        """The value of a column that an expression makes."""
        if origin.identity not in self._made:
            title = self._outputs.get(origin.identity)
            name = title or Suggested(origin.names[-1])
            term = self.values(origin.place, str(name)).term(origin.expression, name)
            if term.formula and not isinstance(term.formula, Name):
                term = self._drafts.add(name, term.formula, term)
            self._made[origin.identity] = term
        return self._made[origin.identity]

    def _column(self, column: Expression, place: Place) -> Term:
        inputs = self._drafts.inputs
        chain = list(self._lineage.trace(column, place))
        origin = chain[-1]
        names = [each.names[-1] for each in chain]
        declared = next((each for each in names if self._declarations.of(each)), None)
        if declared or not self._follows:
            return inputs.term(origin, declared or names[0])
        if origin.expression is None or not self._is_of_one_row(origin):
            return inputs.term(origin, names[-1])
        has_case = self._lineage.has_case(origin.expression, origin.place)
        try:
            term = self.made(origin)
        except FormatError as error:
            if has_case and not self._is_flag(column, origin):
                hint = f"; to take {names[-1]} as an input, give its --type"
                raise error if error.__cause__ else FormatError(f"{error}{hint}") from error
            self.stops[names[-1]] = "a spec cannot compute it as the query does"
            return inputs.term(origin, names[-1])
        if not has_case and not self._drafts.is_steady(term):
            self.stops[names[-1]] = "the query may compute it in floats (see --floats)"
            return inputs.term(origin, names[-1])
        return self._joined(term, origin, place)

    def _is_flag(self, column: Expression, origin: Origin) -> bool:
        """Whether a CASE only prepares a column, as from a code, for a later one to test."""
        assert origin.expression is not None
        inner = origin.expression.find_all(exp.Column)
        is_tested = isinstance(column.parent, exp.Predicate)
        return is_tested and not any(self._lineage.has_case(x, origin.place) for x in inner)

    def _is_of_one_row(self, origin: Origin) -> bool:
        assert origin.expression is not None
        return not any(map(spans_rows, bare(origin.expression).dfs()))

    def _joined(self, term: Term, origin: Origin, place: Place) -> Term:
        """Where an outer join finds no row, even a CASE with an ELSE is NULL."""
        path = origin.place.path
        optional = [at for at in range(len(place.path), len(path)) if path[at].is_optional]
        if not optional or self._drafts.is_blank_without_inputs(term):
            return term
        key = origin.identity, len(place.path)
        if key not in self._made:
            visit = path[optional[-1]]
            found = self._drafts.inputs.found(Place(None, path[: optional[-1] + 1]))
            self._drafts.notes[
                f"{found} says whether the outer join finds a row of {visit.alias}."
            ] = None
            arms = [(Compare(found, "=", True), term)]
            self._made[key] = self._drafts.choose(
                Suggested(f"{origin.names[-1]}_joined"), arms, NULL
            )
        return self._made[key]
