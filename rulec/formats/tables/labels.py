"""A column of labels. What looks like a range or a group is never taken for one in silence."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from rulec.data.convert.spelling import fold
from rulec.formats.read.assembling import excerpt
from rulec.formats.shared.unary_tests import parse_tests
from rulec.formats.tables.clock_times import CLOCK
from rulec.formats.tables.columns import Cell, labeller, read_each
from rulec.spec.conditions import Compare, Condition
from rulec.spec.types import Type
from rulec.support.errors import FormatError
from rulec.support.prose import listed

_TO = r"(?:\s*(?:[-‐‑–—−~〜…→]|\.\.+)\s*|\s(?:to|through|thru|till|until|bis|à|a|tot)\s)"
_FIGURE = r"[^\W\d]{0,3}[-$€£¥]?\d[\d.,:/' ]*(?:[^\W\d]|[%°$€£/ ]){0,14}\d?"
_SEASONAL = (
    r"(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:[a-z]{0,3}day|s|rs?|r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?(?: ?\d{1,4})?"
)
_SCALES = (
    r"(?-i:[IVX]{1,4}[A-Ca-c]?)",
    r"(?-i:(?:A{1,3}|B{1,3}|C{1,3}|D|[ABC]aa?)[-+123]?)",
    r"(?:very )?(?:none|low|mild|mid|medium|moderate|high|severe|small|large|poor|fair|good)",
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve",
    r"""\d+['′] ?\d*["″]?""",
)
_RANGE = re.compile(
    rf"(?:[^\W\d]+:? )?(?:{_FIGURE}{_TO}<? ?{_FIGURE}|{_FIGURE}\+(?: ?[^\W\d]+)?)(?: \(.*\))?"
    rf"|(?:\d+ )?{_SEASONAL}{_TO}(?:\d+ )?{_SEASONAL}|[a-z]{_TO}[a-z]"
    r"|(?-i:[A-Z]{1,4}[-+]? (?:to|through|[-–]) [A-Z]{1,4}[-+]?)|\S+\.\.\S+|.*\d ?(?:±|\+/-).*"
    rf"|{'|'.join(f'(?:{each}){_TO}(?:{each})' for each in _SCALES)}"
    r"|(?:under|over|up ?to|above|below|(?:less|more|greater|fewer) than|at (?:least|most)|before"
    r"|after|from|between|until|since|max|min)\.? ?[-$€£]?\d.*"
    r"|.+ (?:or|and|&) (?:more|over|above|older|higher|greater|later|up|better|worse|less|fewer"
    r"|under|below|younger|lower|earlier)|.*\d ?plus|.*[<>≤≥≦≧＜＞].*\d.*|.*\d.*[<>≤≥≦≧＜＞].*"
    r"|\d+[-–—]|[\[(\]].*\d.*[,;].*[\])\[]|\w+\*|\d+xx+",
    re.I | re.S,
)
_PARTED = re.compile(r"\s+or\s+|\s*[;|\n]\s*", re.I)
_MAYBE_PARTED = re.compile(
    r"(?i:\s+(?:and|&)\s+)|\s*[/、，；]\s*|(?<=\w)\s*[&+]\s*(?=\w)"
    r"|(?<=\b[A-Z]{2}) (?=[A-Z]{2}\b)|(?<=\b[A-Z]{3}) (?=[A-Z]{3}\b)"  # codes, as in CA NY
)
_CATCH_ALL = {"other", "others", "rest", "default", "remaining", "all other", "any other"}
_DITTO = {'"', "''", "〃", "ditto", "same as above", "as above"}
_LONGEST_RANGE = 80


def refuse_range(text: str, name: str, is_span: bool = False) -> None:
    if len(text) > _LONGEST_RANGE or text[:1] == '"' or not (is_span or _RANGE.fullmatch(text)):
        return
    advice = (
        f"to read its times as minutes after midnight, pass --type '{name}: integer in [0, 1439]'"
        if CLOCK.search(text)
        else "write its ends as plain numbers or dates, or list its labels with commas"
    )
    raise FormatError(
        f"{excerpt(text)} looks like a range; {advice}. If it is one label, put it in quotes "
        f"or pass --type '{name}: category'"
    )


def label_tests(
    cells: Sequence[Cell], name: str, type: Type | None, notes: list[str]
) -> list[Condition]:
    spelled = labeller(type)
    texts = dict.fromkeys(cell.text for cell in cells)
    declared = set(map(fold, type.labels if type else ()))
    alone = (
        declared if type else {fold(each.strip(' "')) for text in texts for each in text.split(",")}
    )
    sides = Counter(
        fold(side) for text in texts if '"' not in text for side in set(_MAYBE_PARTED.split(text))
    )
    # One band ends where another starts, as in `trainee to junior` and `junior to senior`.
    spans = {
        text: ends
        for text in texts
        if len(ends := re.split(_TO, fold(text[:_LONGEST_RANGE]))) == 2 and all(ends)
    }
    joints = {low for low, _ in spans.values()} & {high for _, high in spans.values()}
    doubtful: dict[str, None] = {}

    def label(text: str) -> str:
        if fold(text) not in declared:
            is_grouped = _MAYBE_PARTED.search(text) and fold(text) != "n/a"
            if type is None:
                ends = spans.get(text, [])
                is_span = len(set(ends)) == 2 and bool(joints & {*ends} or alone >= {*ends})
                refuse_range(text, name, is_span)
                if is_grouped and any(sides[fold(x)] > 1 for x in _MAYBE_PARTED.split(text)):
                    raise _one_or_several(text)
            if is_grouped or _PARTED.search(text) or (not type and fold(text) in _CATCH_ALL):
                doubtful[text] = None
        if type is None and spelled(text) != text:
            notes.append(f"In {name}, {excerpt(text)} is read as {excerpt(spelled(text))}.")
        return spelled(text)

    def read(text: str) -> Condition:
        if type is None and text.lower() in _DITTO:
            raise FormatError(f"{excerpt(text)} stands for the cell above; write that out")
        if fold(text) in declared and " " in text and not re.search('[",(<>=]', text):
            return Compare(name, "=", spelled(text))
        if '"' not in text:
            text = _settled(text, alone, type)
        return parse_tests(text, name, loose=True, literal=label)

    tests = read_each(cells, name, read)
    stems = {fold(text) for text in texts}
    if twins := [
        excerpt(x) for x in texts if x[-1:] in (".", "*") and x[:-1] and fold(x[:-1]) in stems
    ]:
        notes.append(f"In {name}, only the last sign makes {listed(twins)} a label of its own.")
    if doubtful:
        notes.append(
            f"In {name}, {listed(list(map(excerpt, doubtful)))} "
            f"{'are each' if len(doubtful) > 1 else 'is'} read as one label. Commas part several, "
            "and `otherwise` takes all the rest."
        )
    return tests


def _settled(text: str, alone: set[str], type: Type | None) -> str:
    """`a or b` is a list only if a side is known to be a label: think of `Hispanic or Latino`."""
    negated = re.fullmatch(r"not\s+([^(\s][^,]*)", text, re.I)
    if type is None and negated and fold(negated[1]) not in alone | {"missing", "null", "blank"}:
        raise FormatError(
            f"{excerpt(text)} may be a label, or all labels but one; put it in quotes, "
            f"or write not({negated[1]})"
        )
    sides = _PARTED.split(text)
    if len(sides) < 2:
        return text
    if not alone.isdisjoint(map(fold, sides)):
        return ", ".join(sides)
    if type is None:
        raise _one_or_several(text)
    return text


def _one_or_several(text: str) -> FormatError:
    return FormatError(
        f"{excerpt(text)} may be one label or several; put it in quotes, or use commas"
    )
