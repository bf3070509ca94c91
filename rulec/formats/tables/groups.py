"""Several labels in one cell, as people and programs write them.

    people       a, b    {a, b}    in ('a', 'b')    all except a
    scorecardpy  a%,%b   [26.0,35.0)%,%missing
    optbinning   ['a' 'b'], and whatever else numpy and pandas print for an array

Each is restated as the plain list that `unary_tests` reads.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from rulec.data.convert.spelling import fold
from rulec.formats.read.assembling import NUMBER, excerpt
from rulec.formats.shared.unary_tests import parse_literal, print_literal
from rulec.formats.tables.columns import Cell, read_each
from rulec.support.errors import FormatError

Author = Literal["person", "scorecardpy", "rulec"]
JOINER = "%,%"
_INTERVAL = re.compile(rf"[\[(] *(?:{NUMBER}|-inf) *, *(?:{NUMBER}|inf) *[\])]", re.I)
_ARRAY = re.compile(
    r"(?:<\w+Array>\s*|(?:\w*Index|array)\()?\[(.*?)\]"
    r"(?:,\s*dtype=.*\)|\)|\s+(?:Length:|Categories \().*)?",
    re.S,
)
_SET = re.compile(r"(?:in\s*|c)?\((.*)\)|(?:in\s*)?\{(.*)\}|in\s*\[(.*)\]", re.S | re.I)
_EXCEPT = re.compile(
    r"(?:(?:all|any|anything|everything) (?:except|but|other than)|except|other than|excluding"
    r"|not in(?= ?[(\[{]))\b\s*(.+)",
    re.S | re.I,
)
# pandas leaves an apostrophe unescaped, so a quote closes only before a separator.
_ITEM = re.compile(
    r"""(?:np\.\w+\()?(?:(['"])(.*?)(?<!\\)\1|([^\s,'"()]+))\)?(?:\s*,\s*|\s+(?=['"\w.-])|\s*$)""",
    re.S,
)
_BLANKS = {"nan", "None", "<NA>"}
_NULL_TESTS = {
    **dict.fromkeys(("is null", "is missing", "is blank", "(blank)", "_missing_"), "missing"),
    **dict.fromkeys(("is not null", "is not missing", "is not blank"), "not(missing)"),
}


def ungrouped(cells: Sequence[Cell], name: str, author: Author) -> list[Cell]:
    """The cells with each group as a plain list."""
    if author == "rulec":
        return list(cells)
    texts = {cell.text for cell in cells if cell.text[:1] != '"'}
    if author == "scorecardpy" or any(JOINER in text for text in texts):
        pieces = {piece for text in texts for piece in text.split(JOINER)} - {"missing", "-", ""}
        is_numeric = any(map(_INTERVAL.fullmatch, pieces)) or all(map(_is_number, pieces))
        is_numeric |= pieces <= {"True", "False"}
        lists = read_each(cells, name, lambda text: _scorecardpy(text, is_numeric))
    else:
        # [1, 2] is an interval, unless its neighbours are lists.
        has_lists = any(_ARRAY.fullmatch(text) and not _may_be_band(text) for text in texts)
        has_lists &= not any(re.search(r"^\(|[)\[]$", text) for text in texts)
        lists = read_each(cells, name, lambda text: _listed(text, has_lists))
    return [Cell(cell.place, text) for cell, text in zip(cells, lists, strict=True)]


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text)) and not re.match(r"0\d", text)


def _may_be_band(text: str) -> bool:
    inner = text[1:-1]
    is_pair = len(re.split(r";|,(?!\d{3}\b)", inner)) == 2 or inner.count(",") == 1
    has_ends = ".." in inner.replace("...", "") or "~" in inner or re.search(r"\d ?[-–]|to ", inner)
    return "'" not in inner and bool(has_ends or (is_pair and re.search(r"\d", inner)))


def _scorecardpy(text: str, is_numeric: bool) -> str:
    if text in ("", "-") or text[0] == '"':
        return text
    pieces = text.split(JOINER)
    if is_numeric:
        return ", ".join(re.sub(", *", ", ", piece) for piece in pieces)
    return ", ".join(piece if piece == "missing" else print_literal(piece) for piece in pieces)


def _listed(text: str, has_lists: bool) -> str:
    if fold(text) in _NULL_TESTS:
        return _NULL_TESTS[fold(text)]
    if found := _EXCEPT.fullmatch(text):
        return f"not({_members(found[1], has_lists)})"
    return _members(text, has_lists)


def _members(text: str, has_lists: bool) -> str:
    found = _ARRAY.fullmatch(text) or _SET.fullmatch(text)
    if found is None:
        return _items(text) if re.fullmatch(r"'.*'", text, re.S) else text
    inner = found[found.lastindex or 1].strip()
    is_list = text[0] not in "[(" or (text[0] == "[" and has_lists) or inner[:1] in "'\""
    is_list = is_list or text[-1] not in "])"
    if not is_list and (_may_be_band(text) or (text[0] == "(" and "," not in inner)):
        return text
    if inner[:1] in "'\"" and re.search(r"""['"]\s*\.\.\s*['"]""", inner):
        return text  # a band of ordered labels
    if not inner:
        raise FormatError(f"{excerpt(text)} lists nothing")
    if re.search(r"""(?:^|['"\d]),?\s+\.\.\.,?\s+['"\d]""", inner):
        raise FormatError(f"{excerpt(text)} was cut short when it was printed; list every label")
    is_printed = re.match(r"""['"]|np\.|[-\d.e+\s]+$|(?:True|False|nan|\s)+$""", inner)
    return _items(inner) if is_printed else inner


def _items(text: str) -> str:
    items, start = [], 0
    while start < len(text):
        if (found := _ITEM.match(text, start)) is None:
            raise FormatError(f"{excerpt(text)} is no list; part its labels with commas")
        if found[1]:
            label = parse_literal('"' + re.sub(r'(?<!\\)"', r'\\"', found[2]) + '"')
            items.append(print_literal(label))
        else:
            items.append("missing" if found[3] in _BLANKS else found[3].removesuffix("."))
        start = found.end()
    return ", ".join(items)
