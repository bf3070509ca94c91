"""Values and conditions as a picture words them: `x ≤ 4`, with no quotes around a lone label."""

from __future__ import annotations

import re
from decimal import Decimal

from rulec.spec.computed import Computed
from rulec.spec.conditions import Compare, Condition, IsMissing, Member, Not, Or, Within, atoms
from rulec.spec.formulas import Formula
from rulec.spec.model import Decision, Leaf
from rulec.spec.printer import show_condition, show_value
from rulec.spec.types import Value
from rulec.support.prose import listed

_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}
_QUOTED_OR_SIGN = re.compile(r""""(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|[<>!]=""")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LEFTWARD = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff]"
# A name or a label in Hebrew, Arabic or the like, with the digits and spaces within it.
RIGHT_TO_LEFT = re.compile(rf"{_LEFTWARD}(?:[\w\u200c]|[ ./-]?{_LEFTWARD}| \d+(?=[\"` ]|$))*")
_LONGEST_NUMBER = 9
_SHORT_NAME = 8  # worth repeating, as in `4 < x ≤ 7`


def printable(text: str) -> str:
    """Text on one line, without the characters that XML cannot hold."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def in_reading_order(text: str) -> str:
    """Left-to-right marks stop a right-to-left word from taking a sign and a number with it."""
    if text.isascii() or RIGHT_TO_LEFT.fullmatch(text):
        return text
    return RIGHT_TO_LEFT.sub("\u200e\\g<0>\u200e", text)


def signs(condition: str) -> str:
    """A condition's text with ≤, ≥ and ≠, which the language reads as well."""
    return _QUOTED_OR_SIGN.sub(lambda found: _SIGNS.get(found[0], found[0]), condition)


def phrase(condition: Condition) -> str:
    return signs(show_condition(condition))


def word(value: Value | None) -> str:
    """An exact value. A label is quoted only if it could be mistaken or missed."""
    if isinstance(value, Computed):
        return printable(str.__str__(value))
    is_plain = isinstance(value, str) and value == value.strip() and value not in ("", "missing")
    return printable(str(value)) if is_plain else show_value(value)


def _item(value: Value) -> str:
    """A label among others is quoted if it might be taken for several."""
    return printable(show_value(value)) if re.search(",| or ", str(value)) else word(value)


def brief(value: Value | None) -> str:
    """An outcome, where a long fraction is rounded and says so."""
    text = word(value)
    if isinstance(value, Decimal) and len(text) > _LONGEST_NUMBER and "." in text:
        digits = value.adjusted() + 1
        rounded = show_value(Decimal(f"{value:.{digits if 5 < digits < 16 else 5}g}"))
        return rounded if Decimal(rounded) == value else f"≈{rounded}"
    return text


def outcome_words(spec: Decision, leaf: Leaf) -> list[str]:
    if len(leaf.values) == 1:
        return [brief(leaf.values[0])]
    pairs = zip(spec.outputs, leaf.values, strict=True)
    return [f"{output.name}: {brief(value)}" for output, value in pairs]


def percent(share: float) -> str:
    """Never 0% for some, or 100% for nearly all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def is_denial(condition: Condition) -> bool:
    match condition:
        case Compare(operator="!=") | Member(negated=True) | Within(negated=True):
            return True
    return False


def is_whole_test(name: str) -> bool:
    """Whether it stands for a whole test, such as `a > b` or `reasons is empty`."""
    return isinstance(name, Computed) and not isinstance(name.computation, Formula)


def predicate(condition: Condition) -> str:
    """A condition on one input, without the input's name: `≤ 4`, `18 to 64`, `north or south`."""
    if any(is_whole_test(atom.name) for atom in atoms(condition)):
        return phrase(condition)
    match condition:
        case Compare(operator="=", value=value):
            return f"= {word(value)}" if isinstance(value, Decimal) else _item(value)
        case Not(part=Compare(operator="=", value=True)):
            return "false"
        case Compare(operator=operator, value=value):
            return f"{_SIGNS.get(operator, operator)} {word(value)}"
        case Within(interval=(low, high, low_closed, high_closed), negated=False) if (
            low is not None and high is not None
        ):
            if low_closed and high_closed:
                return f"{word(low)} to {word(high)}"
            if len(condition.name) > _SHORT_NAME:
                ends = f"{'≥' if low_closed else '>'} {word(low)}"
                return f"{ends} and {'≤' if high_closed else '<'} {word(high)}"
        case Member(values=values, negated=negated):
            if negated:
                more = f" or {len(values) - 6:,} more" * (len(values) > 6)
                return f"none of {', '.join(map(_item, values[:6]))}{more}"
            return listed([*map(_item, values)], last="or")
        case IsMissing(negated=negated):
            return "not missing" if negated else "missing"
        case Or(parts=parts):
            # In `≠ a or missing`, the denial would seem to take in what follows it.
            return " or ".join(map(predicate, sorted(parts, key=is_denial)))
    return phrase(condition)
