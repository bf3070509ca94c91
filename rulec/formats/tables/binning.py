"""The tables that optbinning and scorecardpy print: bins among their statistics."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rulec.data.convert.spelling import fold
from rulec.formats.printed.outlines import rounded_cut
from rulec.formats.read.assembling import at
from rulec.formats.tables.sheets import Table

STATISTIC = re.compile(
    r"count|count \(%\)|count_distr|non-event|event|event[ _]rate(?:_\d+)?|event_\d+|woe|iv|js"
    r"|sum|std|mean|zeros count|bin id|coefficient|good|bad|neg|pos|badprob|posprob"
    r"|bin_iv|total_iv|breaks|is_special_values|ndigits|index"
)
_OUTCOMES = ("points", "woe", "mean", "event rate")
_SPECIAL = re.compile(r"Special|special_\w+")


def is_binning(table: Table) -> bool:
    names = list(map(fold, table.header))
    return "bin" in names and any(name in _OUTCOMES for name in names)


def keep_bins(table: Table, outputs: Sequence[str], rounded_cuts: bool) -> list[str]:
    """Leave only the bins, their outcomes, and any column that is no statistic. Returns notes."""
    names = list(map(fold, table.header))
    wanted = set(map(fold, outputs)) or {next(each for each in _OUTCOMES if each in names)}
    bins, counts = names.index("bin"), names.index("count") if "count" in names else None
    is_optbinning = table.header[bins] == "Bin" and "Missing" in table.texts([bins])
    rows = [row for row in table.body if row[1][bins] or "Totals" not in row[1]]
    if is_optbinning and not rows[-1][1][bins]:
        rows.pop()  # the totals, saved without the index that names them
    # Named special codes stand between a variable's last interval and its Missing.
    special, is_past_bins = [], False
    has_intervals = any(text.endswith("inf)") for text in table.texts([bins]))
    for line, cells in rows if is_optbinning or has_intervals else ():
        text = cells[bins]
        if _SPECIAL.fullmatch(text) or (
            is_past_bins and re.fullmatch(r"(?!Missing)[^\W\d].*", text)
        ):
            special.append((line, cells))
        else:
            is_past_bins = is_optbinning and text.endswith(", inf)")
    lines = {line for line, _ in special}
    table.body = [row for row in rows if row[0] not in lines]
    notes = []
    if any(counts is None or cells[counts] != "0" for _, cells in special):
        notes.append(
            "The table does not give the codes of its Special bins, so they are left out and such "
            "a code counts as an ordinary value; write the codes in those cells, as in `-9, -8`."
        )
    for line, cells in table.body if is_optbinning and not rounded_cuts else ():
        # It prints two decimals. A cut is midway between two values, so it ends in 5 or in padding.
        if found := re.search(r"(-?\d+\.\d[^05\D])\)", cells[bins]):
            with at(f"row {line}"):
                raise rounded_cut(found[1], "show_digits=15")
    if is_optbinning:  # which prints a band as [1.00, 2.00), so [1, 2] is a list
        for _, cells in table.body:
            cells[bins] = re.sub(r"^\[([-\d.]+), ([-\d.]+)\]$", r"[\1 \2]", cells[bins])
    table.drop(
        column
        for column, name in enumerate(names)
        if name not in wanted
        and (
            (name in ("min", "max") and "zeros count" in names)
            or STATISTIC.fullmatch(name)
            or re.fullmatch("|unnamed: .*", name)
        )
    )
    return notes
