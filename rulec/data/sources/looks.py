"""What an .xlsx file says of its cells besides their values, which is all that calamine gives.

That is how they are shown, and whether a formula's value is real. A program that writes a formula
cannot work it out: it stores nothing, or stores 0 and asks to be recalculated on opening.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

Place = tuple[int, int]  # a row from 1, and a column from 0

_BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_DIGITS = re.compile(r"0(?:-?0)+")
_TRUE = ("1", "true")
_XLSXWRITER = "124519"  # the version of Excel's calculator that it claims to be


@dataclass
class Looks:
    number_formats: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: dict[Place, str] = field(default_factory=dict)  # with the formula's text


def is_percent(number_format: str) -> bool:
    return "%" in _LITERAL.sub("", number_format)


@lru_cache
def code_pattern(number_format: str) -> str | None:
    """`00000-0000` and the like, if that is the format: such a number is a code."""
    bare = re.sub(r'\[\$-[^\]]*\]|_.|["\\]', "", number_format).partition(";")[0]
    return bare if _DIGITS.fullmatch(bare) else None


def shown_code(number: int, pattern: str) -> str:
    """The digits fill the pattern from the right, and any left over stand before it."""
    digits = list(str(number).zfill(pattern.count("0")))
    filled = [digits.pop() if each == "0" else each for each in reversed(pattern)]
    return "".join(digits + filled[::-1])


def read_looks(path: Path, sheet: str, whole: bool) -> Looks:
    """Unless `whole`, a sheet is only walked if it may have codes or uncalculated formulas."""
    if not is_zipfile(path):
        return Looks()
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return Looks()
        book = fromstring(archive.read("xl/workbook.xml"))
        xml = archive.read(_sheet_part(archive, book, sheet))
        formats = _cell_formats(archive)
    stands_in = _stand_in_test(book)
    if not whole:
        formats = {style: code for style, code in formats.items() if code_pattern(code)}
    # A formula's end, and then something other than a value that is plainly real.
    real = rb"[^0<]|0\.\d*[1-9]" if stands_in("0") else rb"[^<]"
    doubtful = rb"f(?:>(?<=[/:]f>)|(?<=[<:]f)(?: [^>]*)?/>)\s*+(?!<v>(?:%b))" % real
    return (
        _walk(xml, formats, stands_in) if whole or formats or re.search(doubtful, xml) else Looks()
    )


def _sheet_part(archive: ZipFile, book: Element, name: str) -> str:
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheet = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == name)
    target = next(targets[link] for key, link in sheet.items() if key.endswith("}id"))
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _cell_formats(archive: ZipFile) -> dict[str, str]:
    """The number format of each style that has one."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/*")
    }
    used = (codes.get(each.get("numFmtId", "")) for each in styles.iterfind("{*}cellXfs/*"))
    return {str(style): code for style, code in enumerate(used) if code and code != "General"}


def _stand_in_test(book: Element) -> Callable[[str], bool]:
    """Whether the value stored with a formula only holds the place of one."""
    pending = any(
        each.get("fullCalcOnLoad") in _TRUE
        or (each.get("calcMode"), each.get("calcId")) == ("manual", _XLSXWRITER)
        for each in book.iterfind("{*}calcPr")
    )
    return lambda stored: pending and stored in ("", "0", "0.0")


def _walk(xml: bytes, formats: dict[str, str], stands_in: Callable[[str], bool]) -> Looks:
    looks, row = Looks(), 0
    for _, element in iterparse(BytesIO(xml)):
        if element.tag.endswith("}col") and element.get("hidden") in _TRUE:
            first, last = int(element.attrib["min"]), int(element.attrib["max"])
            looks.hidden_columns.update(range(first - 1, min(last, 2**14)))
        if not element.tag.endswith("}row"):
            continue
        row, column, space = int(element.get("r", row + 1)), -1, element.tag.removesuffix("row")
        if element.get("hidden") in _TRUE:
            looks.hidden_rows.add(row)
        for cell in element:
            column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            kind, stored = cell.get("t", "n"), cell.findtext(f"{space}v", "")
            formula = cell.findtext(f"{space}f")
            # Only text can be calculated and empty.
            if formula is not None and (stands_in(stored) or not (stored or kind == "str")):
                looks.uncalculated[row, column] = f"={formula}"
            elif kind == "n" and stored and (code := formats.get(cell.get("s", "0"))):
                looks.number_formats[row, column] = code
        element.clear()
    return looks


def _column(reference: str) -> int:
    letters = reversed(reference.rstrip("0123456789").upper())
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters)) - 1
