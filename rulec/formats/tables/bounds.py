"""Columns that hold the ends of bands: a pair such as `age min` and `age max`, or one of limits."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from rulec.data.convert.spelling import fold
from rulec.formats.read.assembling import excerpt
from rulec.formats.read.declaring import read_declaration
from rulec.formats.tables.columns import Cell, read_each
from rulec.formats.tables.ranges import MULTIPLIED, power_of
from rulec.formats.tables.sheets import MARKED_INPUT, Table
from rulec.formats.tables.spelling import Spelling
from rulec.support.errors import FormatError, OptionError

# A phrase in a heading, and the sign that it stands for. Longer phrases come first.
_PLAIN_PHRASES = {
    ">=": r">=|≥|=>|at least|not? (?:less than|under|below)|on or after|gte|ge"
    r"|(?:greater|more)(?: than)? or equal(?: to)?|equal to or (?:more|greater) than|or more",
    "<=": r"<=|≤|=<|at most|not? (?:over|above|more than|greater than|exceeding)|on or before"
    r"|(?:does|do) not exceed|up ?to(?: and including)?|less(?: than)? or equal(?: to)?|lte|le"
    r"|equal to or less than|or less",
    ">": r">|over|above|(?:more|greater) than|exceeding|exceeds|in excess of|after|gt",
    "<": r"<|under|below|less than|before|lt",
}
# These tell which end it is, but not that it counts, nor that a column on its own is of limits.
_LOOSE_PHRASES = {
    ">=": r"minimum|min|from|lower|lowest|low|lo|lb|start(?:s|ing)?(?: at)?|begin(?:ning)?|floor"
    r"|since|^left$|von|ab|desde",
    "<=": r"maximum|max|to|upper|highest|high|hi|ub|end(?:s|ing)?(?: at)?|until|till|through|thru"
    r"|ceiling|cap|stop|finish|expiry|expiration|expires|^right$|bis|hasta",
}
_PHRASES = [
    (re.compile(rf"(?:(?<![^\W_])|(?=[<>=≤≥]))(?:{words})(?:(?![^\W_])|(?<=[<>=≤≥]))", re.I), *rest)
    for table in (_PLAIN_PHRASES, _LOOSE_PHRASES)
    for sign, words in table.items()
    for rest in [(sign, table is _PLAIN_PHRASES)]
]
_FILLER = re.compile(r"\b(?:bound(?:ary)?|limit|but|and|if|is|of the)\b", re.I)
_EXCLUSIVE = re.compile(r"\b(?:excl(?:usive|uded|uding)?|not includ(?:ed|ing))\b\.?", re.I)
_INCLUSIVE = re.compile(r"\bincl(?:usive|uded|uding)?\b\.?", re.I)
_NO_END = re.compile(
    r"[-–—*+.…]*|[-+−]?(?:inf|infinity|∞)|null|none|nan?|nat|n/a|\\n|any|max|min|open|present"
    r"|current|ongoing|unlimited|no (?:upper |lower )?(?:limit|max|maximum|min|minimum|end|cap)"
    r"|(?:(?:and|or|&) )?(?:over|above|more|up|upwards?|higher|older|under|below|less|onwards?)",
    re.I,
)
_PLAIN_END = re.compile(
    r"[-+−$€£¥₹ ]*\.?\d[\d.,' ]*(?:e[-+]?\d+)? ?(?:[%$€£]|°?[a-z]+)?\+?"
    r"|\d\d?:\d\d[\d:]*(?: ?[ap]m)?"
    r"|(?=.*\d{4})\w+[-/. ]+\w+[-/., ]+\d+(?:[ T][0:]+)?",
    re.I,
)
_NO_BAND = ("missing", "blank", "else", "otherwise")
_LONGEST_HEADING = 200  # characters; this bounds the work of trying each phrase
_LIMITS = re.compile(r"threshold|bracket|break ?point|cut ?-?(?:off|point)", re.I)
_OPTION = re.compile(r"(.+?)\s*(>=|<=|>|<|=)")


class End(NamedTuple):
    """What a heading says of the numbers beneath it."""

    name: str  # of the input, if it gives one
    sign: str
    is_plain: bool  # it can only mean a limit, as `>=` and `up to` do and `min` and `over` do not
    is_at_edge: bool  # unlike the `to` of `loan to value`


def end_of(heading: str) -> End | None:
    if len(heading) > _LONGEST_HEADING:
        return None
    if re.search(
        r"(?:[<>=≤≥]|\b(?:over|under|to|above|below|than|from)) ?[-$€£]?\d", heading, re.I
    ):
        return None  # a band of a grid
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", heading)
    marked = _INCLUSIVE.sub("", _EXCLUSIVE.sub("", spaced))
    for pattern, sign, is_plain in _PHRASES:
        if pattern.search(marked):
            if _EXCLUSIVE.search(spaced) or _INCLUSIVE.search(spaced):
                sign, is_plain = sign[0] + "=" * (not _EXCLUSIVE.search(spaced)), True
            # `loan to value to`: the phrase that counts stands at an edge.
            found = min(
                pattern.finditer(marked), key=lambda x: min(x.start(), len(marked) - x.end())
            )
            rest = marked[: found.start()] + " " + marked[found.end() :]
            for other, own, _ in _PHRASES[4:] if is_plain else ():
                rest = (
                    other.sub("", rest, 1) if own[0] == sign[0] and _at_edge(other, rest) else rest
                )
            words = re.sub(r"[(\[]\s*[)\]]", "", _FILLER.sub("", rest)).strip(" -–—:,").split()
            is_plain &= len(sign) == 2 or found[0] == sign
            return End(_as_written(words, heading), sign, is_plain, _at_edge(pattern, marked))
    return None


def _at_edge(pattern: re.Pattern[str], text: str) -> bool:
    """Whether the phrase starts or ends the heading, but for a unit in brackets."""
    text = _FILLER.sub("", text).strip(" ()")
    return any(
        not found.start() or re.fullmatch(r"\)?(?: *[(\[].*)?", text[found.end() :])
        for found in pattern.finditer(text)
    )


def _as_written(words: Sequence[str], heading: str) -> str:
    found = re.search(r"[\s_.]*".join(map(re.escape, words)), heading)
    return " ".join(found[0].split() if found else words)


def _ends(heading: str) -> list[End]:
    """Each reading of a heading: `min left turn` may be of `left turn`."""
    first = end_of(heading)
    edges = (
        re.fullmatch(r"([^\W_]+)[\s_.]+(.+)", heading),
        re.fullmatch(r"(.+)[\s_.]+(\S+)", heading),
    )
    pairs = [(x[1 + at], x[2 - at]) for at, x in enumerate(edges) if x]
    others = [end._replace(name=rest) for word, rest in pairs if (end := end_of(word))]
    return [first, *others] if first else []


def join_pairs(table: Table, outputs: Iterable[int], has_outputs: bool) -> list[str]:
    """Make one column of bands of each pair of ends. Returns notes."""
    skipped, notes = set(outputs), []
    marks = ((MARKED_INPUT.fullmatch(text), text) for text in table.header)
    headings = (found[1] or found[2] if found else text for found, text in marks)
    ends = {
        at: _ends(text)
        for at, text in enumerate(headings)
        if at not in skipped and not read_declaration(text)
    }
    joined: dict[int, int] = {}
    for low, high, first, last in _pairs(ends, table.header):
        if {low, high} & {*joined, *joined.values()} or not _are_ends(table, low, high, first):
            continue
        both = f"{table.header[low]} and {table.header[high]}"
        if max(low, high) + 1 == len(table.header) and not has_outputs:
            raise FormatError(
                f"{both} come last, so they may be a band or outcomes; "
                "name the outcomes with --outputs"
            )
        name = max(first.name, last.name, key=len)
        if not re.match(r"\w", name):
            above = table.above[min(low, high)]
            is_title = (
                len(set(table.above) - {""}) == 1
                and table.above[0]
                and table.above[1:3] != [above, ""]
            )
            name = above if above and not (is_title or table.sides[low]) else "value"
        table.show_percents([low, high])
        for _, cells in table.body:
            cells[min(low, high)] = _band(cells[low], first.sign, cells[high], last.sign)
        table.header[min(low, high)] = name
        joined[min(low, high)] = max(low, high)
        notes.append(
            f"{both} are read as one band, in which {name} is "
            f"{first.sign} the first and {last.sign} the second."
        )
    table.drop(joined.values())
    return notes


def _pairs(ends: dict[int, list[End]], header: Sequence[str]) -> list[tuple[int, int, End, End]]:
    """Columns that may be the ends of one band, the likeliest first."""
    every = [(at, end) for at, readings in ends.items() for end in readings]
    every += [  # effective date, expiry date
        (at, End(ends[at + 1][0].name, ">=", False, True))
        for at in ends
        if ends.get(at + 1) and not ends[at] and re.match("effective|valid", header[at], re.I)
    ]
    found = [
        (low, high, first, last)
        for low, first in every
        if first.sign[0] == ">"
        for high, last in every
        if last.sign[0] == "<" and high != low
        if fold(first.name) == fold(last.name)
        or (high == low + 1 and first.is_at_edge and not re.match(r"\w", last.name))
    ]
    return sorted(found, key=lambda each: (abs(each[1] - each[0] - 0.75), each[0]))


def _are_ends(table: Table, low: int, high: int, first: End) -> bool:
    texts = [text for text in table.texts([low, high]) if not _NO_END.fullmatch(text)]
    if not any(_PLAIN_END.fullmatch(text) for text in texts):
        return False  # places, as in a table of fares, or two inputs with tests of their own
    for column, sign in (low, "(?:>=?|≥|over) ?"), (high, "(?:<=?|≤|under) ?"):
        unsigned = (re.sub(f"(?i)^{sign}", "", text) for text in table.texts([column]))
        if not all(
            _PLAIN_END.fullmatch(x) or _NO_END.fullmatch(x) or fold(x) in _NO_BAND for x in unsigned
        ):
            return False
    pairs = {(cells[low], cells[high]) for _, cells in table.body}
    starts = {start for start, _ in pairs}
    are_zones = len(pairs) > len(starts) and any(start == stop for start, stop in pairs)
    return not (are_zones and fold(table.header[low]) in ("from", "start") and not first.name)


def _band(low: str, low_sign: str, high: str, high_sign: str) -> str:
    if fold(low) in _NO_BAND and (high == low or _NO_END.fullmatch(high)):
        return low
    tests = [
        text if re.match(r"[<>≤≥]|under|over", text, re.I) else f"{sign} {text}"
        for text, sign in ((low.removesuffix("+"), low_sign), (high, high_sign))
        if not (_NO_END.fullmatch(text) or (sign[0] == "<" and text.endswith("+")))
    ]
    ends = [re.fullmatch(r"([<>])(=?) ?(.+)", each) for each in tests]
    if len(ends) == 2 and ends[0] and ends[1] and ends[0][1] + ends[1][1] == "><":
        opening, closing = "(["[bool(ends[0][2])], ")]"[bool(ends[1][2])]
        return f"{opening}{ends[0][3]}..{ends[1][3]}{closing}"
    return " and ".join(tests) or "-"


class Thresholds:
    """The `thresholds` option, and the columns in which each number holds up to the next."""

    def __init__(self, given: str | Iterable[str], is_ordered: bool) -> None:
        self._signs: dict[str, str] = {}
        self._is_ordered = is_ordered
        for text in [given] if isinstance(given, str) else given:
            if (found := _OPTION.fullmatch(str(text).strip())) is None:
                raise OptionError(
                    f"--thresholds takes a column and one of >=, >, <=, < and =, "
                    f"as in 'income >=', not {text!r}"
                )
            self._signs[fold(found[1])] = found[2]

    def meet(self, headings: Iterable[str]) -> None:
        """Check the option against the table's columns of tests."""
        names = set(map(fold, headings))
        if unknown := self._signs.keys() - names:
            raise OptionError(f"--thresholds names {min(unknown)}, which heads no column of tests")
        if names >= {"from", "to"}:  # had they been a band, they would be one column by now
            self._signs = {"from": "=", "to": "="} | self._signs

    def names(self, heading: str) -> bool:
        return fold(heading) in self._signs

    def read(
        self, cells: list[Cell], heading: str, rests: Iterable[object], spelling: Spelling
    ) -> tuple[str, list[Cell]]:
        """The input's name, and its cells as bands if they are limits.

        `rests` has, for each cell, the rest of its rule: limits follow each other where it agrees.
        """
        end, sign = end_of(heading), self._signs.get(fold(heading))
        end = end if end and end.is_at_edge else None
        texts = dict.fromkeys(cell.text for cell in cells if not _NO_END.fullmatch(cell.text))
        texts = {text: None for text in texts if fold(text) not in _NO_BAND}
        read = read_each(cells, heading, lambda text: _limit(text, spelling))
        points = {x.text: point for x, point in zip(cells, read, strict=True) if point is not None}
        if sign == "=" or not (sign or points):
            return heading, cells
        if len(points) < len(texts) and not sign:
            if end and end.is_plain and not any(re.match(r"[<>≤≥\[(]", text) for text in texts):
                odd = next(text for text in texts if text not in points)
                raise FormatError(f"{heading} is a column of limits, but has {excerpt(odd)}")
            return heading, cells
        if len({type(each) for each in points.values()}) > 1:
            return heading, cells
        others = list(rests)
        sign = sign or _implied_sign(heading, end, list(points.values()), others, spelling)
        if sign is None:
            return heading, cells
        name = (end.name or "value") if end else heading
        limits: dict[object, set[str]] = {}
        for cell, rest in zip(cells, others, strict=True):
            limits.setdefault(rest, set()).update({cell.text} & points.keys())
        is_low = sign[0] == ">"
        stop = {">=": "<", ">": "<=", "<=": ">", "<": ">="}[sign]
        following: dict[tuple[object, str], str] = {}
        for rest, own in limits.items() if not self._is_ordered else ():
            ranked = sorted(own, key=lambda text: points[text], reverse=not is_low)
            # An open end before the first limit takes all that the limits leave.
            following |= {(rest, text): after for text, after in pairwise(["", *ranked])}
        banded = []
        for cell, rest in zip(cells, others, strict=True):
            text = cell.text
            if text in points or (_NO_END.fullmatch(text) and text not in ("*", "any")):
                after = following.get((rest, text if text in points else ""), "")
                sides = (text, sign, after, stop) if is_low else (after, stop, text, sign)
                text = _band(*sides)
            banded.append(Cell(cell.place, text))
        spelling.notes.append(
            f"Each limit under {heading} is read as {name} {sign} it"
            + (", as far as the next." if following else ".")
        )
        return name, banded


def _limit(text: str, spelling: Spelling) -> Decimal | date | None:
    if re.fullmatch(r"[-\d., ]+%", text):
        spelling.check_percent(text)
    if found := MULTIPLIED.fullmatch(text.lstrip("$€£")):
        number = spelling.point(found[1])
        return number.scaleb(power_of(found)) if isinstance(number, Decimal) else None
    may_be_list = re.search(r"\d,\d(?!\d\d\b)", text) and spelling.listed(text) != text
    return None if may_be_list else spelling.point(re.sub(r"(?<=\d) ?[a-z]{2,9}$", "", text))


def _implied_sign(
    heading: str,
    end: End | None,
    points: Sequence[Decimal | date],
    others: Sequence[object],
    spelling: Spelling,
) -> str | None:
    if end and end.is_plain:
        return end.sign
    if set(points) <= {0, 1}:
        return None
    steps = {high - low for low, high in pairwise(points)}  # type: ignore[operator]
    is_sorted = sorted(points) in (list(points), list(reversed(points)))
    is_ladder = len(points) > 2 and is_sorted and not steps <= {1, -1}
    if end or _LIMITS.search(heading) or (is_ladder and (0 in points or len(set(others)) == 1)):
        sign = end.sign if end else ">="
        raise FormatError(
            f"the numbers under {heading} may be limits, each holding as far as the next, or exact "
            f"values; pass --thresholds '{heading} {sign}' or --thresholds '{heading} ='"
        )
    if is_ladder:
        spelling.notes.append(
            f"Each number under {heading} is read as that exact value; if they are limits, "
            f"pass --thresholds '{heading} >='."
        )
    return None
