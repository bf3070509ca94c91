"""What a term means: as a name, or as a value of a given type."""

from __future__ import annotations

import math
import re
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import pairwise
from typing import Any

from rulec.language.syntax.mistakes import Mistake, cite
from rulec.language.syntax.tokens import Part, Token, Tree, span_of
from rulec.spec.printer import ESCAPES, quoted
from rulec.spec.types import Kind, Type, Value
from rulec.support.limits import MAX_DIGITS

_ESCAPE = re.compile(r'\\(?:[\\nrt"`]|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})')
_UNESCAPED = {escape: character for character, escape in ESCAPES.items()}
_FLOAT32_OVERFLOW = 2**128 - 2**103


class Form(Enum):
    """How a term is written. Each value is what messages call it."""

    WORD = "a word"
    STRING = "text"
    BACKTICKED = "a name"
    NUMBER = "a number"
    INFINITY = "infinity"
    DATE = "a date"
    TRUTH = "true or false"
    MISSING = "missing"
    FORMULA = "a formula"


_FORMS = {"true": Form.TRUTH, "false": Form.TRUTH, "missing": Form.MISSING, "": Form.FORMULA} | {
    sign + word: Form.INFINITY for sign in ("", "+", "-", "−") for word in ("inf", "∞")
}
_OPENINGS = {'"': Form.STRING, "`": Form.BACKTICKED} | dict.fromkeys("0123456789+-−.", Form.NUMBER)
_NATURAL_KINDS = {
    Form.NUMBER: Kind.REAL,
    Form.DATE: Kind.DATE,
    Form.TRUTH: Kind.BOOLEAN,
}


def form_of(text: str) -> Form:
    form = _FORMS.get(text) or _OPENINGS.get(text[0], Form.WORD)
    is_date = form is Form.NUMBER and text[4:5] == text[7:8] == "-"
    return Form.DATE if is_date else form


def is_name(token: Part) -> bool:
    return form_of(token.text) in (Form.WORD, Form.BACKTICKED)


def natural_kind(tokens: list[Token]) -> Kind | None:
    """The type that undeclared values suggest. Unlike values are all labels; none say nothing."""
    forms = {form_of(token.text) for token in tokens} - {Form.MISSING}
    if forms == {Form.INFINITY}:
        return Kind.REAL
    kinds = {_NATURAL_KINDS.get(form, Kind.CATEGORY) for form in forms - {Form.INFINITY}}
    return Kind.CATEGORY if len(kinds) > 1 else next(iter(kinds), None)


def text_of(token: Token) -> str:
    """A term without its quotes. A backslash that starts no escape stands for itself."""
    if token.text[0] not in '"`':
        return token.text
    return _ESCAPE.sub(_unescaped, token.text[1:-1])


def _unescaped(found: re.Match[str]) -> str:
    escape = found[0]
    return chr(int(escape[2:], 16)) if len(escape) > 2 else _UNESCAPED.get(escape, escape[1])


def name_of(token: Token) -> str:
    form = form_of(token.text)
    if form in (Form.WORD, Form.BACKTICKED):
        return text_of(token)
    raise Mistake(
        "syntax",
        token,
        f"expected a name, but {cite(token.text)} is a value",
        f"a name that is not a plain word goes in backticks: {quoted(text_of(token), '`')}",
        write=[quoted(text_of(token), "`")],
    )


def number_of(token: Token) -> Decimal:
    if form_of(token.text) is not Form.NUMBER:
        raise Mistake("type", token, f"expected a number, found {cite(token.text)}")
    text = token.text.replace("−", "-")
    if len(text) < 300 and "e" not in text and "E" not in text:  # plainly within the limits
        return Decimal(text)
    # The limit is on the value, so that it holds wherever the printer puts the point.
    number = Decimal(text) if len(text.lower().partition("e")[2]) <= 9 else None
    if number is None or max(len(number.as_tuple().digits), abs(number.adjusted())) > MAX_DIGITS:
        message = f"a number may have at most {MAX_DIGITS} digits, and an exponent of as much"
        raise Mistake("syntax", token, message)
    if math.isinf(float(number)):
        raise Mistake("type", token, f"{cite(token.text)} is too large: the limit is about 1.8e308")
    return number


def number_for(token: Token, kind: Kind) -> Decimal:
    """A number as a value of this kind: on a real, no finer than a float64."""
    number = number_of(token)
    short = len(token.text) < 16 and -300 < number.adjusted() < 300
    if kind is not Kind.REAL or short or is_int64(number):
        return number
    nearest = Decimal(repr(float(number)))
    return number if nearest == number else nearest


def is_int64(number: Decimal) -> bool:
    return -(2**63) <= number < 2**63 and number == number.to_integral_value()


def date_of(token: Token) -> date:
    try:
        return date.fromisoformat(token.text)
    except ValueError:
        message = f"there is no date {cite(token.text)}"
        raise Mistake(
            "type", token, message, "a date is written year-month-day: 2024-02-29"
        ) from None


def natural_value(token: Token) -> Value:
    """A value for which nothing declares a type, such as an option of the `learned` line."""
    form = form_of(token.text)
    if form is Form.NUMBER:
        return number_of(token)
    if form is Form.DATE:
        return date_of(token)
    return token.text == "true" if form is Form.TRUTH else text_of(token)


def terms_of(brackets: Tree, opening: int = 0) -> list[Any]:
    """The terms of a set, or the terms and formulas of an interval or a call."""
    return brackets.children[opening + 1 : -1 : 2]


def refuse_thousands(brackets: Tree) -> None:
    """Refuse `{125,000}` and `[0, 1,500]`, where a comma may be meant as part of a number."""
    terms = terms_of(brackets)
    tight = [
        (left, right)
        for left, right in pairwise(terms)
        if left.text and right.text and (right.line, right.column) == (left.line, left.end + 1)
    ]
    is_interval = brackets.children[0].text == "[" or brackets.children[-1].text == "]"
    suspect = len(tight) < len(terms) - 1 or (is_interval and len(terms) > 2)
    for left, right in tight:
        joined = f"{left.text},{right.text}"
        grouped = re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}(\.[0-9]+)?", joined)
        if grouped and (suspect or right.text[0] == "0"):
            separators = ["_"] if is_interval or right.text[0] == "0" else ["_", ", "]
            raise Mistake(
                "syntax",
                span_of(left, right),
                f"{cite(joined)} could be one number or two",
                write=[joined.replace(",", separator) for separator in separators],
            )


def grid_position(value: Value, type: Type) -> Fraction:
    """Where a number or date lies, counted in steps of its type: whole if it is on the grid."""
    if isinstance(value, date):
        return Fraction(value.toordinal())
    return Fraction(value) * Fraction(10) ** type.places


def is_discrete(type: Type) -> bool:
    return type.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.DATE)


def why_outside(value: Value, type: Type, rounds: bool) -> str | None:
    """Why a value of the right sort is not in its type. If it `rounds`, it may lie off the grid."""
    if isinstance(value, str | bool):
        return "is not one of its labels" if type.is_closed and value not in type.labels else None
    position = grid_position(value, type)
    if is_discrete(type) and position.denominator > 1:
        if not (rounds and type.rounding):
            whole = type.places == 0
            return "is not a whole number" if whole else "has too many decimal places"
        nearest = math.floor(abs(position) + Fraction(1, 2)) * (1 if position > 0 else -1)
        rounded = {"down": math.floor(position), "up": math.ceil(position), "nearest": nearest}
        position = Fraction(rounded[type.rounding])
    if type.kind is Kind.INTEGER and not -(2**63) <= position < 2**63:
        return "does not fit in 64 bits"
    if type.kind is Kind.FLOAT32 and abs(position) >= _FLOAT32_OVERFLOW:
        return "is too large"
    if type.bounds:
        low, high, low_closed, high_closed = type.bounds
        for end, closed, sign in ((low, low_closed, 1), (high, high_closed, -1)):
            inside = 1 if end is None else sign * (position - grid_position(end, type))
            if inside < 0 or (inside == 0 and not closed):
                return "is out of range"
    return None
