"""A spec as one SQL expression: `CASE WHEN <the row is sound> THEN <the tree> END`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from operator import le, lt
from typing import Literal

import numpy as np

from rulec.data.options import DEFAULT_OPTIONS, ReadOptions
from rulec.formats.sql.dialects import DIALECTS
from rulec.formats.sql.labels import Spellings, spellings
from rulec.formats.sql.stored import checked, comment, is_dummy
from rulec.formats.write.answers import Answer, one_answer
from rulec.formats.write.nesting import Arm, nest
from rulec.formats.write.targets import (
    Limit,
    Lowered,
    Phrase,
    Target,
    joined,
    noise,
    reading_options,
    shorter_side,
)
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains
from rulec.geometry.lowering import Program
from rulec.geometry.regions import EVERYWHERE, fold
from rulec.geometry.thresholds import shortest_decimal
from rulec.scoring.rows.grids import steps_in_one
from rulec.spec.conditions import Operator
from rulec.spec.types import Kind, Value
from rulec.support.errors import FormatError, OptionError
from rulec.support.options import chosen


def write_sql(
    program: Program,
    *,
    dialect: str = "duckdb",
    output: str | None = None,
    reason: bool = False,
    columns: Mapping[str, str] | None = None,
    missing: str | Sequence[str] | None = None,
    labels: Literal["exact", "loose"] | None = None,
) -> str:
    """The expression for an answer or, with `reason`, for why a row gets none."""
    sql = Sql(program, dialect, columns or {}, options=reading_options(missing, labels))
    expression = sql.reason() if reason else sql.answer(program, one_answer(program.spec, output))
    return whole_text(sql, expression)


def whole_text(sql: Sql, code: str) -> str:
    text = f"{sql.comment()}\n{code}\n"
    if "\0" in text:
        raise FormatError("a name or label holds a NUL character, which SQL cannot")
    return text


class Sql(Target[Phrase]):
    """`columns` says how number inputs are stored. The others may be in any numeric type.

    `sources` gives an expression for each input, in place of the column with its name.
    """

    def __init__(
        self,
        program: Lowered,
        dialect: str,
        columns: Mapping[str, str],
        sources: Mapping[str, str] | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> None:
        super().__init__(program)
        key = chosen("dialect", str(dialect).lower().replace("postgresql", "postgres"), DIALECTS)
        self.dialect = DIALECTS[key]
        if options.labels == "loose":
            raise OptionError("SQL cannot match labels loosely; tidy the column in the query")
        self._key, self._given = key, checked(columns, program)
        self._stored = dict(self._given)
        self._column = dict(sources or {x.name: self.dialect.name(x.name) for x in self.tested})
        for axis in self.tested:
            name, column = axis.name, self._column[axis.name]
            if self._stored.get(name) == "boolean":
                self._stored[name], self._column[name] = "integer", f"CAST({column} AS INTEGER)"
            elif name not in self._stored and self.dialect.casts_booleans and is_dummy(axis):
                self._column[name] = f"CAST({column} AS DOUBLE)"
        self._spellings = {
            axis.name: Spellings([""], [], [], [])
            if axis.name in self._given
            else spellings(axis, options, not axis.missing or self.tells_blanks(number))
            for number, axis in zip(program.tested, self.tested, strict=True)
            if isinstance(axis, LabelAxis) and axis.type.is_label
        }
        self.dialect.require_distinct(self._column)

    def tells_blanks(self, number: int) -> bool:
        return number in self._telling_blanks

    @cached_property
    def _telling_blanks(self) -> set[int]:
        """The axes on which some test parts a blank from the cell before it: any other label."""
        axes, found = self.program.axes, set()

        def note(number: int, cells: Cells) -> None:
            if contains(cells, axes[number].size) != contains(cells, axes[number].size - 1):
                found.add(number)

        for region in (self.program.assumed, *self.program.conditions):
            fold(region, axes, note, lambda parts: None, lambda parts: None)
        return found

    def answer(self, program: Program, answer: Answer) -> str:
        """The answer for a row, or NULL if the scorer would refuse it."""
        literals = {
            node: self.dialect.literal(value, answer.type) for node, value in answer.values.items()
        }
        guards = self.guards()
        if self.program.assumed != EVERYWHERE:
            guards.append(self.regions([self.program.assumed]))
        lines = self.case(nest(program, self.dialect.case_levels), literals, "  " * bool(guards))
        if guards:
            lines = [f"CASE WHEN {self.conjunction(guards)}", "THEN", *lines, "END"]
        is_float = answer.type.is_number and answer.type.kind is not Kind.INTEGER
        return self.dialect.doubles("\n".join(lines)) if is_float else "\n".join(lines)

    def guards(self) -> list[Phrase]:
        return [self.every(parts) for axis in self.tested if (parts := self._guard(axis))]

    def conjunction(self, tests: Sequence[Phrase]) -> str:
        """One test on each line."""
        whole = [each._replace(joiner="") if each.joiner == "AND" else each for each in tests]
        return self._text(joined(whole, "AND", "\n  ")) if tests else "TRUE"

    def reason(self, further: Sequence[str] = ()) -> str:
        """Why a row gets no answer, or NULL if it gets one. `further` are more arms."""
        lines = [
            f"  WHEN ({self._text(test)}) IS NOT TRUE THEN "
            + self.dialect.text(f"{axis.name} {otherwise}" if axis else otherwise)
            for test, axis, otherwise in self.demands()
        ]
        lines += further
        nothing = f"CAST(NULL AS {self.dialect.text_type})"
        return "\n".join(["CASE", *lines, "END"]) if lines else nothing

    def comment(self) -> str:
        return comment(self.dialect, self.tested, self._given)

    def _guard(self, axis: Axis) -> list[Phrase]:
        """The demands on one input, more briefly: a blank already fails any demand on a value."""
        on_value = [test for test, _ in self.demands_on_value(axis)]
        if axis.missing:
            return on_value and [self.some([self.every(on_value), self.is_missing(axis)])]
        passes_blank = (
            axis.type.kind is Kind.CATEGORY and "" not in self._spellings[axis.name].padded
        )
        return (
            on_value
            if on_value and not passes_blank
            else [self.is_missing(axis, negated=True), *on_value]
        )

    def case(self, chain: list[Arm], literals: Mapping[int, str], indent: str) -> list[str]:
        *arms, (_, otherwise) = chain
        assert isinstance(otherwise, int)
        if not arms:
            return [indent + literals[otherwise]]
        lines = [f"{indent}CASE"]
        for regions, then in arms:
            head = f"{indent}  WHEN {self._text(self.regions(regions))} THEN"
            if isinstance(then, int):
                lines.append(f"{head} {literals[then]}")
            else:
                lines += [head, *self.case(then, literals, indent + "    ")]
        return [*lines, f"{indent}  ELSE {literals[otherwise]}", f"{indent}END"]

    def _text(self, test: Phrase) -> str:
        if test.depth > self.dialect.parentheses:
            raise FormatError(
                f"a condition nests {test.depth} parentheses, and {self.dialect.title} reads only "
                f"{self.dialect.parentheses} here; write it as nested blocks"
            )
        return test.text

    def limit(self, axis: NumberAxis, edge: int) -> tuple[int | Decimal, bool]:
        stored = self._stored.get(axis.name)
        if stored == "integer" and abs(last := axis.threshold(edge, "int64")) <= 2**63 + 1:
            return int(last), True
        if stored == "float32":
            return shortest_decimal(max(axis.threshold(edge, "float32"), -sys.float_info.max)), True
        return (stored == "decimal" and axis.cut(edge)) or super().limit(axis, edge)

    def _spelled(self, axis: NumberAxis, limit: Limit) -> str:
        if isinstance(limit, date):
            return self.dialect.day(limit)
        if isinstance(limit, int):
            return str(limit)
        if (
            self._stored.get(axis.name) == "decimal"
            and self.dialect.is_typed
            and len(f"{limit:f}") < 38
        ):
            return f"{limit:f}"
        return self.dialect.limit(limit)

    def compare(self, axis: NumberAxis, operator: Operator, limit: Limit) -> Phrase:
        column = self._column[axis.name]
        operand = (
            self.dialect.day_of(column, bool(axis.type.rounding))
            if isinstance(limit, date)
            else column
        )
        return Phrase(f"{operand} {operator} {self._spelled(axis, limit)}")

    def band(self, axis: NumberAxis, start: int | None, stop: int | None) -> Phrase:
        """A single-precision 0.1 is above 0.1, yet must meet `<= 0.1`: it gets its own test."""
        usual, edges = super().band(axis, start, stop), {start, stop}
        if self._may_be_single(axis) and any(self._misreads_singles(axis, each) for each in edges):
            is_single = self.dialect.is_single(self._column[axis.name])
            single = self._singles.band(axis, start, stop).text
            return Phrase(f"CASE WHEN {is_single} THEN {single} ELSE {usual.text} END", depth=1)
        return usual

    @cached_property
    def _singles(self) -> Sql:
        return Sql(self.program, self._key, {"*": "float32"}, self._column)

    def _may_be_single(self, axis: NumberAxis) -> bool:
        return self.dialect.is_typed and axis.type.is_number and axis.name not in self._stored

    def _misreads_singles(self, axis: NumberAxis, edge: int | None) -> bool:
        """Whether the usual test would put a single-precision value on the wrong side."""
        if edge is None or axis.type.kind is Kind.FLOAT32:
            return False
        limit, inclusive = self.limit(axis, edge)
        with np.errstate(over="ignore", under="ignore"):
            narrowed = self.dialect.narrows(self._spelled(axis, limit))
            read = float(np.float32(float(limit))) if narrowed else float(limit)
            last = np.float32(axis.threshold(edge, "float32"))
            below = le if inclusive else lt
            return not below(float(last), read) or below(float(np.nextafter(last, np.inf)), read)

    def among(self, axis: LabelAxis, labels: Sequence[Value], negated: bool) -> Phrase:
        column = self._column[axis.name]
        if axis.type.kind is Kind.BOOLEAN:
            return Phrase(column if labels[0] != negated else f"NOT {column}")
        return self._in(column, [self.dialect.text(str(label)) for label in labels], negated)

    def _in(self, operand: str, literals: Sequence[str], negated: bool) -> Phrase:
        if len(literals) == 1:
            return Phrase(f"{operand} {'<>' if negated else '='} {literals[0]}")
        return Phrase(f"{operand} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})")

    def _as_text(self, axis: Axis) -> str:
        """Labels may be kept as numbers or in an enum, where '' is no value."""
        return f"CAST({self._column[axis.name]} AS {self.dialect.text_type})"

    def _blanks(self, axis: Axis) -> list[str]:
        """What else than NULL is a missing value in this column."""
        if axis.type.is_label:
            return [*map(self.dialect.text, self._spellings[axis.name].blanks)]
        holds_nan = axis.type.is_number or not self.dialect.is_typed
        return [self.dialect.nan] * (holds_nan and self._stored.get(axis.name) != "integer")

    def is_missing(self, axis: Axis, negated: bool = False) -> Phrase:
        column = self._column[axis.name]
        if not (blanks := self._blanks(axis)):
            return Phrase(f"{column} IS NOT NULL" if negated else f"{column} IS NULL")
        test = self._in(self._as_text(axis) if axis.type.is_label else column, blanks, negated)
        return test if negated else self.some([Phrase(f"{column} IS NULL"), test])

    def needs_presence(self, axis: Axis, cells: Cells) -> bool:
        # NULL fails every comparison, but NaN is above all numbers and '' is not among any labels.
        if isinstance(axis, LabelAxis):
            passes_blank = axis.type.kind is Kind.BOOLEAN or shorter_side(axis, cells).negated
        else:
            passes_blank = axis.type.is_number and cells[-1] == axis.size
        return passes_blank and bool(self._blanks(axis))

    def demands_on_value(self, axis: Axis) -> Iterator[tuple[Phrase, str]]:
        column, dialect, stored = self._column[axis.name], self.dialect, self._stored.get(axis.name)
        if axis.type.kind is Kind.BOOLEAN and (is_truth := dialect.is_truth(column)):
            yield Phrase(is_truth), "is not true or false"
        elif axis.type.kind is Kind.CATEGORY and (is_sure := self._is_sure(axis)):
            yield is_sure, "is nearly one of its labels, or could be a blank"
        elif axis.type.kind is Kind.DATE:
            yield (
                self.every([*map(Phrase, dialect.is_day(column, bool(axis.type.rounding)))]),
                "is not a date",
            )
        elif isinstance(axis, NumberAxis) and stored != "integer" and not self._is_finite(axis):
            yield self.every([*map(Phrase, dialect.is_finite(column))]), "is not a finite number"
        for test, otherwise in super().demands_on_value(axis):
            if test != self.every([]):
                yield test, otherwise

    def _is_finite(self, axis: NumberAxis) -> bool:
        """Whether the test of the range, or for a whole number, shuts out NaN and infinities."""
        is_bounded = axis.type.kind is Kind.FLOAT32 or bool(axis.cut(0) and axis.cut(axis.size))
        is_whole = steps_in_one(axis.type) == 1 and axis.name not in self._stored
        return (is_bounded and self.dialect.is_typed) or (is_whole and self.dialect.whole_is_finite)

    def _is_sure(self, axis: Axis) -> Phrase | None:
        """That a cell is not doubtful, if one can be."""
        _, sure, near, padded = self._spellings[axis.name]
        if not (near or padded):
            return None
        text = self._as_text(axis)
        quick = [*map(Phrase, self.dialect.starts_unlike(text, near, padded))]
        named = [self._in(text, [*map(self.dialect.text, sure)], False)] if sure else []
        unlike = self.every([*map(Phrase, self.dialect.is_unlike(text, near, padded))])
        return self.some([*quick, *named, unlike])

    def on_grid(self, axis: NumberAxis) -> Phrase:
        column, dialect, places = self._column[axis.name], self.dialect, axis.type.places
        stored = self._stored.get(axis.name)
        if stored == "integer":
            return self.every([])
        if stored == "decimal" and dialect.is_typed:
            return Phrase(f"{column} = ROUND({column}, {places})")
        tests = [*map(Phrase, dialect.surely_on_grid(column, places))]
        tests.append(self._near_grid(column, places, single=stored == "float32"))
        if self._may_be_single(axis):
            is_single = Phrase(dialect.is_single(column))
            tests.append(self.every([is_single, self._near_grid(column, places, single=True)]))
        return joined(tests, "OR", "\n      ")

    def _near_grid(self, column: str, places: int, single: bool) -> Phrase:
        dialect, (floor, ratio, most, precision) = self.dialect, noise(single)
        steps = f"{column} * 1e{places}"
        allowed = f"{dialect.least}((ABS({steps}) + {floor}) / {ratio}, {most})"
        if places:
            allowed = f"{dialect.greatest}({allowed}, (ABS({steps}) + 1) / {precision})"
        return Phrase(f"ABS({steps} - {dialect.round}({steps})) <= {allowed}")

    def every(self, parts: list[Phrase]) -> Phrase:
        return joined(parts, "AND") if parts else Phrase("TRUE")

    def some(self, parts: list[Phrase]) -> Phrase:
        return joined(parts, "OR") if parts else Phrase("FALSE")
