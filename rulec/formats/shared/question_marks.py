"""FEEL's tests that name the input as `?`: `? < 1 or ? > 5`, `9 < ?`, `? in [1..5]`.

Each comes down to the tests without a `?`, which the caller reads.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import accumulate

from rulec.formats.read.assembling import excerpt, is_ordering
from rulec.formats.read.conforming import opposite
from rulec.spec.conditions import And, Compare, Condition, Member, Not, Or, all_of, any_of
from rulec.support.errors import FormatError
from rulec.support.limits import MAX_CONDITION_NESTING

STRING = r'"(?:[^"\\]|\\.)*+"'
_END = r"(?:[^\[\]().,]|\.(?!\.)|\([^()]*+\))++"
_INTERVAL = re.compile(rf"[\[(\]]{_END}\.\.{_END}[\])\[]")
_BETWEEN = re.compile(r"(?<=\bbetween\b).*?\band\b", re.S)
_MIRRORED = str.maketrans("<>", "><")


def has_mark(text: str) -> bool:
    return bool(re.search(r"(?<![\w?])\?(?![\w?])", re.sub(STRING, "", text)))


def read_marked(text: str, plain: Callable[[str], Condition], depth: int = 0) -> Condition:
    """The condition of a test or a list of tests. `plain` reads one that has no `?`."""
    if depth > MAX_CONDITION_NESTING // 2:
        raise FormatError(f"{excerpt(text)} is nested too deep")
    for separator, join in ((",", any_of), (r"\bor\b", any_of), (r"\band\b", all_of)):
        if len(pieces := _split(text, separator)) > 1:
            if separator != "," and not all(map(has_mark, pieces)):
                raise FormatError(f"each side of {excerpt(text)} must test ?")
            return join(read_marked(piece, plain, depth + 1) for piece in pieces)
    if not has_mark(text):
        return plain(text)
    if found := re.fullmatch(r"(not)?\s*\((.*)\)", text, re.S):
        inner = read_marked(found[2].strip(), plain, depth + 1)
        return where_false(inner) if found[1] else inner
    simple = _without_mark(text)
    if simple is None or has_mark(simple):
        raise FormatError(f"{excerpt(text)} is not a comparison of ? with constants")
    return plain(simple)


def _without_mark(text: str) -> str | None:
    if text == "?":
        return "true"
    if re.fullmatch(r"\?\s*(?:[<>]=?|!?=).+", text, re.S):
        return text[1:].strip()
    if found := re.fullmatch(r"(.*?[^<>!])([<>]=?|!?=)\s*\?", text, re.S):
        return found[2].translate(_MIRRORED) + found[1]
    if found := re.fullmatch(r"\?\s*between\s(.+?)\sand\s(.+)", text, re.S):
        return f"[{found[1]}..{found[2]}]"
    if found := re.fullmatch(r"\?\s*in\b\s*(.+)|list contains\s*\((\[.*\])\s*,\s*\?\s*\)", text):
        tests = found[1] or found[2]
        is_list = tests[0] + tests[-1] in ("()", "[]") and not _INTERVAL.fullmatch(_masked(tests))
        return tests[1:-1] if is_list else tests
    return None


def where_false(condition: Condition) -> Condition:
    """`null = 1` is false, but `null < 1` is neither true nor false."""
    if isinstance(condition, And | Or):
        return (any_of if isinstance(condition, And) else all_of)(map(where_false, condition.parts))
    if isinstance(condition, Not):
        return condition.part
    is_equality = isinstance(condition, Compare | Member) and not is_ordering(condition)
    return Not(condition) if is_equality else opposite(condition)


def _filler(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def _masked(text: str) -> str:
    return re.sub(STRING, _filler, text, flags=re.S)


def _split(text: str, separator: str) -> list[str]:
    """The pieces between separators that are outside all quotes and brackets."""
    masked = _BETWEEN.sub(_filler, _INTERVAL.sub(_filler, _masked(text)))
    depths = list(accumulate((each in "([") - (each in ")]") for each in masked))
    cuts = [each.span() for each in re.finditer(separator, masked) if not depths[each.start()]]
    starts, stops = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(text)]
    return [text[start:stop].strip() for start, stop in zip(starts, stops, strict=True)]
