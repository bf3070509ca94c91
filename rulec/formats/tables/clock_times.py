"""Times of day. No type holds them, so in a column declared as a number they are minutes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rulec.formats.read.assembling import excerpt
from rulec.formats.tables.columns import Cell, read_each
from rulec.support.errors import FormatError

CLOCK = re.compile(r"(?<![\d:])(?<!\d\.)(\d\d?)(?=:\d| ?[ap]m\b)((?::\d+)*)(?: ?([ap])m\b)?", re.I)
_BAND = re.compile(r"([\[(]?)(\d+) ?(?:[-–—]|to|\.\.) ?(\d+)([\])]?)")
_DAY = 24 * 60


def in_minutes(cells: Sequence[Cell], name: str, notes: list[str]) -> Sequence[Cell]:
    """The cells with each time as minutes after midnight, and a band that passes it as two."""
    if not any(CLOCK.search(cell.text) for cell in cells):
        return cells
    notes.append(f"{name} is in minutes after midnight, so 09:30 is 570.")
    texts = read_each(cells, name, _restated)
    return [Cell(cell.place, text) for cell, text in zip(cells, texts, strict=True)]


def _restated(text: str) -> str:
    if re.search(r"\d", CLOCK.sub("", text)):
        raise FormatError(f"write every number of {excerpt(text)} as a time, such as 09:00")
    times = CLOCK.findall(text)
    bare = [int(hour) for hour, _, half in times if not half and re.fullmatch("[1-9]|1[0-2]", hour)]
    if bare and (any(half for *_, half in times) or bare != sorted(bare)):  # 5:00-7pm, 9:00-5:00
        raise FormatError(f"give each time of {excerpt(text)} am or pm, or use the 24-hour clock")
    return _BAND.sub(_unwrapped, CLOCK.sub(_minutes, text))


def _minutes(time: re.Match[str]) -> str:
    hour, half = int(time[1]), (time[3] or "").lower()
    minute = int(time[2][1:3] or 0)
    total = 60 * (hour % 12 + 12 * (half == "p") if half else hour) + minute
    if not re.fullmatch(r"(?::[0-5]\d(?::00)?)?", time[2]) or total > _DAY or (half and hour > 12):
        raise FormatError(f"{excerpt(time[0])} is no time of day in whole minutes")
    return str(total)


def _unwrapped(band: re.Match[str]) -> str:
    opening, start, stop, closing = band[1] or "[", band[2], band[3], band[4] or "]"
    if int(start) <= int(stop):
        return f"{opening}{start}..{stop}{closing}"
    return f">{'=' * (opening == '[')} {start}, <{'=' * (closing == ']')} {stop}"
