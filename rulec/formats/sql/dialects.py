"""How each SQL engine must be told a name, a text, a number and a date to get it exactly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal

from rulec.data.convert.labels import PADDING
from rulec.geometry.scales import NOISE
from rulec.spec.types import Kind, Type, Value
from rulec.support.errors import FormatError

_FEW_FIRSTS = 30
_LONGEST_PATTERN = 5_000


def _digits(number: Decimal) -> tuple[int, int]:
    """`0.250` is 25 with 2 places."""
    places = len(f"{number:f}".partition(".")[2].rstrip("0"))
    numerator, denominator = number.as_integer_ratio()
    return numerator * 10**places // denominator, places


class Dialect:
    """Standard SQL, where NaN equals itself and is above every other number."""

    title: str
    # Column types, as the opening comment names them.
    double, single, text_type, boolean, date_type = "DOUBLE", "FLOAT", "VARCHAR", "BOOLEAN", "DATE"
    nan = "CAST('NaN' AS DOUBLE)"
    least, greatest, round = "LEAST", "GREATEST", "ROUND"
    is_typed = True  # a column holds one type, which may be a decimal, a boolean or a date
    casts_booleans = True  # to DOUBLE
    whole_is_finite = False
    first_code = ""  # the function for the code of a text's first character, if that is quick
    escapes = ""  # what goes before a text that has `\t`
    case_levels = 16
    parentheses = 110
    # For steps: the widest integers, a division that rounds towards zero, a float's nearest
    # integer, a date's days since 1970, and what keeps a subquery from being merged into its user.
    wide, widest = "DECIMAL(38, 0)", 10**31
    quotient, wide_quotient = "{0} DIV {1}", "CAST(({0} - {0} % {1}) / {1} AS DECIMAL(38, 0))"
    nearest = "CAST({} AS BIGINT)"
    days = "({} - DATE '1970-01-01')"
    fence = ""

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def identity(self, name: str) -> str:
        """What is left of a name when the engine looks it up."""
        return name.lower()

    def require_distinct(self, names: Iterable[str]) -> None:
        seen: dict[str, str] = {}
        for name in names:
            if (key := self.identity(name)) in seen:
                raise FormatError(
                    f"{seen[key]} and {name} would be one column in {self.title}; rename one"
                )
            seen[key] = name

    def type_name(self, type: Type) -> str:
        """For a value that is not a number."""
        return {Kind.BOOLEAN: "BOOLEAN", Kind.DATE: "DATE"}.get(type.kind, self.text_type)

    def as_single(self, number: str) -> str:
        """The nearest single-precision float, as the decimal that it prints as."""
        return f"CAST(CAST(CAST({number} AS {self.single}) AS {self.text_type}) AS {self.double})"

    def advice(self, layers: int) -> str:
        """A comment on what to set before running a query of so many subqueries, if anything."""
        return ""

    def list_of(self, members: Sequence[str], type: Type) -> str:
        """Those that are not NULL."""
        return f"ARRAY_REMOVE(ARRAY[{', '.join(members)}], NULL)"

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def literal(self, value: Value | None, type: Type) -> str:
        """An outcome."""
        if value is None:
            return "NULL"
        if isinstance(value, Decimal):
            return str(int(value)) if type.kind is Kind.INTEGER else self.double_literal(value)
        if isinstance(value, bool):
            return str(value).upper()
        return self.day(value) if isinstance(value, date) else self.text(value)

    def day(self, day: date) -> str:
        return f"DATE '{day.isoformat()}'"

    def double_literal(self, number: Decimal) -> str:
        """The nearest float64. Without an exponent, a literal would be an exact decimal."""
        text = repr(float(number))
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def doubles(self, expression: str) -> str:
        """An expression that gives one of several `double_literal`s."""
        return expression

    def limit(self, number: Decimal) -> str:
        """A number to compare a column of any numeric type with.

        A long decimal is written as a float: the column would be widened to hold it, and overflow.
        """
        ticks, places = _digits(number)
        is_short = abs(ticks) < 10**7 and places <= 10
        return f"{number:f}" if is_short else self.double_literal(number)

    def narrows(self, limit: str) -> bool:
        """Whether a single-precision column rounds this limit to its own precision."""
        return False

    def is_finite(self, column: str) -> list[str]:
        return [f"{column} BETWEEN -1.7976931348623157e308 AND 1.7976931348623157e308"]

    def surely_on_grid(self, column: str, places: int) -> list[str]:
        """Tests that spare a number the full one: to save time, or where that would overflow."""
        if places:
            return [f"{column} NOT BETWEEN -1e16 AND 1e16"]
        return [f"{column} = {self.round}({column})"]

    def is_single(self, column: str) -> str:
        return f"typeof({column}) = 'float'"

    def day_of(self, column: str, drops_time: bool) -> str:
        """What to compare with a `day`, in a column that may hold timestamps."""
        return f"CAST({column} AS DATE)" if drops_time else column

    def is_day(self, column: str, drops_time: bool) -> list[str]:
        day = self.day_of(column, drops_time)
        finite = f"{day} BETWEEN {self.day(date.min)} AND {self.day(date.max)}"
        return [finite] if drops_time else [finite, f"{column} = CAST({column} AS DATE)"]

    def is_truth(self, column: str) -> str | None:
        """None if the engine itself refuses to take a number for true or false."""
        return None

    def unpadded(self, text: str) -> str:
        """A text without any of PADDING, even between words."""
        escaped = PADDING.encode("unicode_escape").decode().replace("x", "u00")
        return f"TRANSLATE({text}, {self.escapes}'{escaped}', '')"

    def is_unlike(self, text: str, near: Sequence[str], padded: Sequence[str]) -> list[str]:
        """That a text is none of `near` in any case, and none of `padded`, padding apart."""
        bare = self.unpadded(text)
        lowered = [self.text(each.replace(" ", "")) for each in near]
        # Engines differ in which letters they can lower.
        lowered = [each if each.isascii() else f"LOWER({each})" for each in dict.fromkeys(lowered)]
        words = [self.text(each.replace(" ", "")) for each in padded]
        lists = (f"LOWER({bare})", lowered), (bare, words)
        return [f"{operand} NOT IN ({', '.join(items)})" for operand, items in lists if items]

    def starts_unlike(self, text: str, near: Sequence[str], padded: Sequence[str]) -> list[str]:
        """A quick test that spares most texts `is_unlike`, if there is one."""
        if not self.first_code:
            return []
        firsts = {*PADDING, *(each[:1] for each in padded)}
        firsts |= {case(each[:1]) for each in near for case in (str.lower, str.upper)}
        codes = sorted({ord(each[0]) for each in firsts if each} - set(range(33)))
        first = f"{self.first_code}({text})"
        test = f"{first} > 32 AND {first} NOT IN ({', '.join(map(str, codes))})"
        return [f"({test})"] * (len(codes) <= _FEW_FIRSTS)


class DuckDB(Dialect):
    title = "DuckDB"
    whole_is_finite = True
    first_code = "unicode"
    wide, widest = "HUGEINT", 10**38
    quotient = wide_quotient = "{0} // {1}"

    def list_of(self, members: Sequence[str], type: Type) -> str:
        return f"[member FOR member IN [{', '.join(members)}] IF member IS NOT NULL]"

    def narrows(self, limit: str) -> bool:
        return "e" not in limit

    def is_finite(self, column: str) -> list[str]:
        return [f"isfinite({column})"]

    def surely_on_grid(self, column: str, places: int) -> list[str]:
        steps = f"{column} * 1e{places}"
        usual = f"ABS({steps} - ROUND({steps})) <= {NOISE}"
        if places:
            return [usual, *super().surely_on_grid(column, places)]
        return [
            f"typeof({column}) IN ('INTEGER', 'BIGINT')",
            usual,
        ]  # typeof is settled in planning

    def limit(self, number: Decimal) -> str:
        """An integer column meets a float faster than a decimal, and a half is exact in any."""
        is_half = number.as_integer_ratio()[1] == 2
        return self.double_literal(number) if is_half else super().limit(number)

    def is_single(self, column: str) -> str:
        return f"typeof({column}) = 'FLOAT'"

    def day_of(self, column: str, drops_time: bool) -> str:
        return f"CAST({column} AS DATE)"  # a far date would overflow as nanoseconds

    def is_truth(self, column: str) -> str:
        is_typed = f"typeof({column}) IN ('BOOLEAN', 'VARCHAR') AND {column} IS NOT NULL"
        return f"({is_typed} OR TRY_CAST({column} AS DOUBLE) IN (0, 1))"

    def unpadded(self, text: str) -> str:
        return f"regexp_replace({text}, '[\\s\\pZ]', '', 'g')"

    def is_unlike(self, text: str, near: Sequence[str], padded: Sequence[str]) -> list[str]:
        """One short pattern is quicker than taking the padding out."""
        folded, words = (
            "|".join(re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", each) for each in texts)
            for texts in (near, padded)
        )
        either = "|".join([f"(?i:{folded})"] * bool(near) + [words] * bool(padded))
        pattern = f" *({either.replace(' ', ' +')}) *".replace(" ", r"[\s\pZ]")
        if len(pattern) > _LONGEST_PATTERN:
            return super().is_unlike(text, near, padded)
        return [f"NOT regexp_full_match({text}, {self.text(pattern)})"]


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    double, single, text_type = "DOUBLE PRECISION", "REAL", "TEXT"
    nan = "CAST('NaN' AS DOUBLE PRECISION)"
    casts_booleans = False
    escapes = "E"
    wide, widest = "NUMERIC", 10**150
    quotient, wide_quotient = "{0} / {1}", "DIV({0}, {1})"
    fence = " OFFSET 0"

    def identity(self, name: str) -> str:
        return name.encode()[:63].decode(errors="ignore")

    def text(self, text: str) -> str:
        # An E string reads the same whatever `standard_conforming_strings` is set to.
        return (
            "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)
        )

    def double_literal(self, number: Decimal) -> str:
        return repr(float(number)).removesuffix(".0")  # a NUMERIC, with or without an exponent

    def doubles(self, expression: str) -> str:
        return f"CAST({expression} AS {self.double})"

    def limit(self, number: Decimal) -> str:
        return f"{number:f}" if -20 < number.adjusted() < 20 else f"{number:e}"  # NUMERIC is exact

    def is_single(self, column: str) -> str:
        """COALESCE gives 0.1 the column's type. Unlike pg_typeof, it is settled in planning."""
        return f"COALESCE(0.1, {column}) <> 0.1"


class Spark(Dialect):
    """Spark replaces `${...}` anywhere in a query, even inside quotes."""

    title = "Spark"
    text_type = "STRING"
    round = "rint"  # ROUND goes by way of a decimal, and is slow
    nearest, days = "CAST(rint({}) AS BIGINT)", "unix_date({})"

    def advice(self, layers: int) -> str:
        setting = f"/* First run: SET spark.sql.analyzer.maxIterations = {5 * layers} */\n"
        return setting if layers > 20 else ""

    def list_of(self, members: Sequence[str], type: Type) -> str:
        return f"filter(array({', '.join(members)}), member -> member IS NOT NULL)"

    def name(self, name: str) -> str:
        if "${" in name:
            raise FormatError(f"Spark would take the name {name!r} for a variable; rename it")
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007b") + "'"


class SQLite(Dialect):
    """Any value may sit in any column, NaN is stored as NULL, and a date is text."""

    title = "SQLite"
    double, text_type, boolean, date_type = "REAL", "TEXT", "0 or 1", "TEXT, as 2024-02-29"
    nan = "''"  # what importing a CSV file leaves of a blank; like NaN, it is above all numbers
    least, greatest = "MIN", "MAX"
    is_typed = casts_booleans = False
    first_code = "unicode"
    # The parser's stack has 100 places, and the query around the expression needs some.
    case_levels = 7
    parentheses = 12
    widest, quotient = 2**63 - 1, "{0} / {1}"
    nearest, days = "CAST(ROUND({}) AS INTEGER)", "CAST(julianday({}) - 2440587.5 AS INTEGER)"
    fence = " LIMIT -1 OFFSET 0"

    def as_single(self, number: str) -> str:
        return number

    def list_of(self, members: Sequence[str], type: Type) -> str:
        """Text, as in a CSV file."""
        parts = [f"COALESCE(';' || {each}, '')" for each in members]
        return f"substr({' || '.join(parts)}, 2)"

    def name(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"  # a misspelt "name" would be read as text

    def day(self, day: date) -> str:
        return f"'{day.isoformat()}'"

    def double_literal(self, number: Decimal) -> str:
        """SQLite rounds a long literal twice, so leave the one rounding to a division."""
        ticks, places = _digits(number)
        if abs(ticks) < 2**53 and places <= 4:
            return repr(float(number))
        if abs(ticks) < 2**53 and places <= 18:
            return f"{ticks}/1e{places}"
        numerator, denominator = float(number).as_integer_ratio()
        shift = (numerator & -numerator).bit_length() - 1 if numerator else 0
        whole, rest = divmod(shift or denominator.bit_length() - 1, 62)
        sign = "*" if shift else "/"
        return f"{numerator >> shift}*1.0" + f"{sign}{2**62}" * whole + f"{sign}{2**rest}"

    def limit(self, number: Decimal) -> str:
        return self.double_literal(number).removesuffix(".0")

    def is_finite(self, column: str) -> list[str]:
        return [f"typeof({column}) IN ('integer', 'real')", f"ABS({column} * 1e0) < 9e999"]

    def day_of(self, column: str, drops_time: bool) -> str:
        return f"substr({column}, 1, 10)" if drops_time else f"date({column})"

    def is_day(self, column: str, drops_time: bool) -> list[str]:
        """pandas and SQLAlchemy write midnight after a date."""
        if drops_time:
            day = self.day_of(column, drops_time)
            return [f"{day} = date({day}, '+0 days')", f"date({column}) IS NOT NULL"]
        is_real = f"substr({column}, 1, 10) = date({column}, '+0 days')"
        return [is_real, f"rtrim(substr({column}, 12), '0:.') = ''"]

    def is_truth(self, column: str) -> str:
        return f"{column} IN (0, 1)"

    def unpadded(self, text: str) -> str:
        for each in PADDING:
            text = f"REPLACE({text}, char({ord(each)}), '')"
        return text


DIALECTS: dict[str, Dialect] = {
    "duckdb": DuckDB(),
    "sqlite": SQLite(),
    "postgres": PostgreSQL(),
    "spark": Spark(),
}
