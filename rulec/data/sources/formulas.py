"""Formulas that a program wrote and no spreadsheet has yet worked out.

Such a cell has no saved value, so the workbook reader gives a blank, and a row would be scored as
if its input were missing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from zipfile import ZipFile, is_zipfile

# Not `t="str"`, which marks a formula whose saved value is the empty text.
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>/]*>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>'
)


def uncalculated_cells(path: Path, sheet: int) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each, all counted from 0, in a sheet of an .xlsx file."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as book:
        # The programs that leave formulas so all name their sheets' parts by position.
        part = f"xl/worksheets/sheet{sheet + 1}.xml"
        xml = book.read(part) if part in book.namelist() else b""
    for letters, row, formula in _UNCALCULATED.findall(xml) if b"</f>" in xml else ():
        column = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        yield int(row) - 1, column - 1, f"={unescape(formula.decode())}"
