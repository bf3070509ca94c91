"""The cells of a decision table: FEEL's unary tests, and the looser ways people type them.

    FEEL     -    <= 4    [1..5)    ]1..5[    "a", "b"    not("a")    null    date("2024-02-29")
             and those with a `?`, which `question_marks` brings down to these
    loose    any  ≤ 4     [1, 5)    120-129   a, b        not a       missing 2024-02-29
             65+  18 to 25          > 4 and <= 7          2 < x <= 8  under 18

A cell is a list of alternatives. `not(...)` takes a missing value only if all that it negates are
plain values, as in FEEL, where `null = "a"` is false but `null < 4` is neither true nor false.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal

from rulec.formats.read.assembling import NUMBER, excerpt, is_ordering, read_number
from rulec.formats.read.conforming import opposite, raw_interval
from rulec.formats.shared.question_marks import STRING, has_mark, read_marked
from rulec.geometry.axes import Axis, LabelAxis, NumberAxis
from rulec.geometry.cells import Cells, contains, meet, runs
from rulec.geometry.pieces import labels_in
from rulec.spec.conditions import (
    Atom,
    Compare,
    Condition,
    Constant,
    IsMissing,
    Member,
    Not,
    Operator,
    Within,
    all_of,
    any_of,
    atoms,
)
from rulec.spec.types import Interval, Value
from rulec.support.errors import FormatError

WordReader = Callable[[str], Value | None]

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_FEEL_DATE = re.compile(rf'date\s*\(\s*"({_DAY})"\s*\)|@"({_DAY})"')
_DATE_PARTS = re.compile(r"date\s*\(\s*([0-9]{4})\s*,\s*([0-9]{1,2})\s*,\s*([0-9]{1,2})\s*\)")
_WORDED_DAY = r"\b[a-z]{3,9}\.? [0-9]{1,2}, [0-9]{4}"
_SIGNS: dict[str, Operator] = {
    "<=": "<=",
    ">=": ">=",
    "!=": "!=",
    "<>": "!=",
    "==": "=",
    "=<": "<=",
    "=>": ">=",
    "<": "<",
    ">": ">",
    "=": "=",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "⩽": "<=",
    "⩾": ">=",
    "≦": "<=",
    "≧": ">=",
}
_BEFORE: dict[str, Operator] = {
    **dict.fromkeys(("under", "below", "less than", "fewer than", "before"), "<"),
    **dict.fromkeys(("over", "above", "more than", "greater than", "after"), ">"),
    **dict.fromkeys(("up to and including", "up to", "at most", "no more than"), "<="),
    **dict.fromkeys(("at least", "from", "no less than"), ">="),
}
_SIGN = "|".join(_SIGNS)
_END = rf"(?:{STRING}|[^\"])+?"
_COMPARISON = re.compile(rf"({_SIGN})(.+)", re.S)
_INTERVAL = re.compile(rf"([\[(\]])({_END})\.\.({_END})([\])\[])", re.S)
_LIST = re.compile(rf'\s*\[((?:{STRING}|(?!\.\.)[^"\[\]])++)\]\s*', re.S)
_NEGATION = re.compile(r"not\s*\((.*)\)", re.S)
_LOOSE_NEGATION = re.compile(r"not\s*\((.*)\)|not\s+(.*)", re.S | re.I)
_LOOSE_INTERVAL = re.compile(r"([\[(\]])([^;~]+?)(?:[;~]|, |,(?=[^,;]+$))([^;~]+)([\])\[])")
_FALLING_CHAIN = re.compile(r"([^>≥]+)(>=|>|≥)\s*[^\W\d][^>≥]*\s*(>=|>|≥)([^>≥]+)")
_CHAIN = re.compile(r"([^<≤]+)(<=|<|≤)\s*[^\W\d][^<≤]*\s*(<=|<|≤)([^<≤]+)")
_WORDED = re.compile(rf"({'|'.join(_BEFORE)})\s+(.+)", re.I)
_AND_ON = re.compile(
    r"(.+?)(?:\+| plus| (?:or|and|&) (?:more|over|above|older|higher|greater|later|up|"
    r"(less|fewer|under|below|younger|lower|earlier)))",
    re.I,
)
_BAND_DASH = re.compile(r"\.\.\.?|(?<=\s)(?:to|and|through|thru)(?=\s)|[-‐‑–—−~]", re.I)
_ANYTHING = {"-", "–", "—", "*", "any", "all"}
_BLANKS = {"null", "missing", "blank"}
_INFINITY = re.compile(r"\s*[-+−]?(?:inf|infinity|∞)\s*", re.I)
_LONGEST_BAND = 200  # characters; this bounds the work of trying each spelling


def parse_literal(
    text: str, loose: bool = False, literal: WordReader | None = None
) -> Value | None:
    """One value; None is `null`. `literal` replaces the reading of an unquoted word."""
    text = text.strip()
    if re.fullmatch(STRING, text, re.S):
        return _unquote(text)
    word = text.lower() if loose else text
    if word == "null" or (loose and word in _BLANKS):
        return None
    if day := _FEEL_DATE.fullmatch(text):
        return read_date(day[1] or day[2])
    if day := _DATE_PARTS.fullmatch(text):
        return read_date(f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}")
    if literal is not None:
        return literal(text)
    if word in ("true", "false"):
        return word == "true"
    number = text.replace("−", "-") if loose else re.sub(r"^-\s+", "-", text)
    if re.fullmatch(NUMBER, number):
        return read_number(number)
    if loose and text:
        return read_date(text) if re.fullmatch(_DAY, text) else text
    if re.match(r'(date and time|time|duration)\s*\(|@"', text):
        raise FormatError(f"{excerpt(text)} is a time or a duration, for which rulec has no type")
    raise FormatError(
        f"{excerpt(text)} is not a plain number, quoted text, boolean or date; "
        "rulec cannot hold an expression"
    )


def read_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise FormatError(f"{excerpt(text)} is not a date") from None


def _unquote(text: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        code = found[1]
        if len(code) > 1 and int(code[1:], 16) <= 0x10FFFF:
            return chr(int(code[1:], 16))
        return {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}.get(code, found[0])

    plain = re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|.)", unescape, text[1:-1], flags=re.S)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse_tests(
    text: str, name: str, *, loose: bool = False, literal: WordReader | None = None
) -> Condition:
    """The condition that a cell puts on the input `name`."""
    text = text.strip()
    if text in ("", "-") or (loose and text.lower() in _ANYTHING):
        return Constant(True)
    cell = _Cell(name, loose, literal)
    if has_mark(text) and not (loose and text == "?"):
        return read_marked(text, cell.alternatives)
    negation = (_LOOSE_NEGATION if loose else _NEGATION).fullmatch(text)
    if negation is None:
        return cell.alternatives(text)
    return _negated(cell.alternatives(negation[negation.lastindex or 1]))


def _negated(condition: Condition) -> Condition:
    found = list(atoms(condition))
    if any(isinstance(atom, IsMissing) or is_ordering(atom) for atom in found):
        return opposite(condition)
    return Not(condition)


def _split(text: str, separator: str) -> list[str]:
    """The pieces between separators that are outside quotes, dates and `[1, 5)`."""
    pieces, start = [], 0
    whole = rf'{STRING}|"|{_DATE_PARTS.pattern}|{_WORDED_DAY}|[\[(][^\[\]()",]*+,[^\[\]()",]*+[\])]'
    for found in re.finditer(rf"{whole}|(?P<separator>{separator})", text, re.S | re.I):
        if found[0] == '"':
            break
        if found["separator"]:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [piece.strip() for piece in (*pieces, text[start:])]


class _Cell:
    def __init__(self, name: str, loose: bool, literal: WordReader | None) -> None:
        self.name, self.loose, self.literal = name, loose, literal

    def alternatives(self, text: str) -> Condition:
        if self.loose and self.literal is None and re.search(r"[0-9],[0-9]{3}(?![0-9])", text):
            raise FormatError(
                f"{excerpt(text)} may be one number or a list; "
                "drop the thousands separator, or put a space after the comma"
            )
        if not self.loose and (items := _LIST.fullmatch(text)):
            text = items[1]
        # A caller that reads numbers itself keeps the comma of 1,5 and 125,000.
        keeps_commas = self.literal not in (None, str)
        comma = r"(?<![0-9]),|,(?![0-9])" if keeps_commas else ","
        tests = [self._test(piece) for piece in _split(text, comma)]
        if (empty := Compare(self.name, "=", "")) in tests and not self.loose:
            if IsMissing(self.name) not in tests:
                raise FormatError(
                    'to rulec the empty text "" is a blank, as null is, so a test must name both '
                    'or neither: write "", null'
                )
            tests.remove(empty)
        equal = [each for each in tests if isinstance(each, Compare) and each.operator == "="]
        if len(equal) < 2:
            return any_of(tests)
        merged = set(map(id, equal))
        values = {(type(each.value), each.value): each.value for each in equal}
        rest = [each for each in tests if id(each) not in merged]
        return any_of([Member(self.name, tuple(values.values())), *rest])

    def _value(self, text: str) -> Value | None:
        return parse_literal(text, self.loose, self.literal)

    def _test(self, text: str) -> Condition:
        if len(text) <= _LONGEST_BAND and not re.fullmatch(STRING, text, re.S):
            sides = _split(text, r"\sand\s|&&?")
            if len(sides) > 1 and all(_COMPARISON.fullmatch(side) for side in sides):
                return all_of(map(self._test, sides))
            if found := _INTERVAL.fullmatch(text) or (
                self.loose and self.literal is not str and _LOOSE_INTERVAL.fullmatch(text)
            ):
                return self._band(found[2], found[3], found[1] == "[", found[4] == "]")
            if self.loose and (band := self._loose_band(text)):
                return band
        if found := _COMPARISON.fullmatch(text):
            return self._compare(_SIGNS[found[1]], found[2])
        return self._compare("=", text)

    def _compare(self, operator: Operator, text: str) -> Condition:
        value = self._value(text)
        if value is None and operator not in ("=", "!="):
            raise FormatError(f"nothing is {operator} null")
        if value is None:
            return IsMissing(self.name, negated=operator == "!=")
        if value == "" and operator != "=" and not self.loose:
            raise FormatError(
                'to rulec the empty text "" is a blank, as null is; write not("", null)'
            )
        if operator == "!=":
            return Not(Compare(self.name, "=", value))
        return Compare(self.name, operator, value)

    def _band(self, low: str, high: str, low_closed: bool, high_closed: bool) -> Atom:
        first, last = (
            None if self.loose and _INFINITY.fullmatch(end) else self._value(end)
            for end in (low, high)
        )
        if first is not None and last is not None:
            return Within(self.name, Interval(first, last, low_closed, high_closed))
        if first is not None:
            return Compare(self.name, ">=" if low_closed else ">", first)
        if last is not None:
            return Compare(self.name, "<=" if high_closed else "<", last)
        return IsMissing(self.name, negated=True)

    def _is_point(self, text: str) -> bool:
        """Whether this is a number or a date, which tells `18-25` from the label `A-B`."""
        try:
            return bool(text.strip()) and isinstance(self._value(text), (Decimal, date))
        except FormatError:
            return False

    def _loose_band(self, text: str) -> Condition | None:
        if self._is_point(text):
            return None
        if (found := _CHAIN.fullmatch(text)) and self._is_point(found[1]):
            return self._band(found[1], found[4], found[2] != "<", found[3] != "<")
        if (found := _FALLING_CHAIN.fullmatch(text)) and self._is_point(found[1]):
            return self._band(found[4], found[1], found[3] != ">", found[2] != ">")
        inner = re.sub(r"^(?:from|between)\s", "", text, flags=re.I)
        for dash in _BAND_DASH.finditer(inner):
            if dash[0].lower() == "and" and inner == text:
                continue
            # A sign may open either end: >5-10, 18.5-<25.
            low, high = inner[: dash.start()].strip(), inner[dash.end() :].strip()
            first = re.sub(r"^(?:>=|≥|>|over\s)", "", low, flags=re.I)
            last = re.sub(r"^(?:<=|≤|<|under\s|less than\s)", "", high)
            if self._is_point(first) and self._is_point(last):
                opens = re.match(r"(?i)>(?!=)|over", low), re.match(r"<(?!=)|under|less", high)
                return self._band(first, last, not opens[0], not opens[1])
        if (found := _WORDED.fullmatch(text)) and self._is_point(found[2]):
            return self._compare(_BEFORE[found[1].lower()], found[2])
        if (found := _AND_ON.fullmatch(text)) and self._is_point(found[1]):
            return self._compare("<=" if found[2] else ">=", found[1])
        return None


def print_literal(value: Value | None, loose: bool = False) -> str:
    """A value as `parse_literal` and `parse_tests` read it back."""
    if value is None:
        return "missing" if loose else "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return value.isoformat() if loose else f'date("{value.isoformat()}")'
    if isinstance(value, Decimal):
        return f"{value:f}"  # FEEL before 1.5 has no exponents
    if loose and _is_plain_word(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    escapes = {r"\b": r"\u0008", r"\f": r"\u000c"}  # JSON's, which FEEL lacks
    return re.sub(r"\\.", lambda found: escapes.get(found[0], found[0]), quoted)


def _is_plain_word(label: str) -> bool:
    if not re.fullmatch(r"[^\W\d][\w/]*(?:[ -][\w/]+)*", label):
        return False
    try:
        return parse_tests(label, "", loose=True) == Compare("", "=", label)
    except FormatError:
        return False


def print_tests(axis: Axis, cells: Cells, loose: bool = False, raw: bool = False) -> str:
    """The cell that takes exactly these cells of an axis, which must not be none.

    `raw` gives the numbers before any rounding, for a reader that does not know the type.
    """
    if cells == axis.all:
        return "-"
    present = meet(cells, axis.present)
    null = print_literal(None, loose)
    if present == axis.present:
        return f"not({null})"
    takes_missing = contains(cells, axis.size)
    if isinstance(axis, NumberAxis):
        bands = (raw_interval(axis, *run) if raw else axis.interval(*run) for run in runs(present))
        tests = [print_interval(band, loose) for band in bands]
        return ", ".join(tests + [null] * takes_missing)
    assert isinstance(axis, LabelAxis)
    named, negated = labels_in(axis, cells)
    tests = [print_literal(label, loose) for label in named]
    if axis.missing and takes_missing != negated:
        tests.append(null)
    return f"not({', '.join(tests)})" if negated else ", ".join(tests)


def print_interval(interval: Interval, loose: bool = False) -> str:
    """An interval with at least one end."""
    low, high, low_closed, high_closed = interval
    first, last = print_literal(low, loose), print_literal(high, loose)
    if low is None:
        return f"{'<=' if high_closed else '<'} {last}"
    if high is None:
        return f"{'>=' if low_closed else '>'} {first}"
    if low == high:
        return first
    return f"{'[' if low_closed else '('}{first}..{last}{']' if high_closed else ')'}"
