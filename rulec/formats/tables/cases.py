"""Test cases for anyone's own implementation of a spec: rows on both sides of every boundary.

Each branch gives a row that it takes. Every input that the branch tests is then moved, with the
others held, to the last value on each side of each cut, to each label, and to missing. The scorer
says what those rows get.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import cache
from itertools import islice

from rulec.data.sources.headers import with_added
from rulec.formats.tables.writing import Cell, as_csv, as_workbook
from rulec.formats.write.answers import LEAF, answers, leaf_names
from rulec.geometry.axes import Axis, NumberAxis
from rulec.geometry.cells import Cells, meet, runs
from rulec.geometry.lowering import Program
from rulec.geometry.paths import descend
from rulec.geometry.regions import EVERYWHERE, Box, tested_axes
from rulec.geometry.scales import EPOCH
from rulec.geometry.thresholds import shortest_decimal
from rulec.geometry.witnesses import Witnesses, as_datum, pick_value
from rulec.scoring.scorer import scorer_of
from rulec.spec.findings import Datum
from rulec.spec.types import Kind

_MOST_LABELS = 50  # for one branch; `!= a` would otherwise repeat a long list in every one
_MOST_BOXES = 16  # for one branch


def write_cases(
    program: Program, *, output: str | None = None, refused: bool = False, workbook: bool = False
) -> str | bytes:
    """With `refused`, rows that must get no answer are kept, and a last column says why."""
    spec, chosen = program.spec, answers(program.spec, output)
    chosen += [] if output == LEAF else [leaf_names(spec)]
    names = [program.axes[axis].name for axis in program.tested]
    rows = list(
        dict.fromkeys(tuple(row.values()) for row in boundary_rows(program, program.tested))
    )
    positions, reasons = _scored(program, names, rows, refused)
    added = [each.name for each in chosen] + ["reason"] * refused
    table: list[Sequence[Cell]] = [with_added(names, added)]
    nodes = list(spec.leaves)
    for at, (row, position) in enumerate(zip(rows, positions, strict=True)):
        if position >= 0:
            outcomes = [each.values[nodes[position]] for each in chosen]
            table.append([*row, *outcomes, *[None] * refused])
        elif refused:
            table.append([*row, *[None] * len(chosen), reasons[at]])
    return as_workbook(table) if workbook else as_csv(table)


def _scored(
    program: Program, names: list[str], rows: Sequence[Sequence[Datum]], with_reasons: bool
) -> tuple[list[int], dict[int, str]]:
    """The position of each row's leaf, which is negative if it has none; and the reasons why."""
    if not names:
        return [0], {}
    scorer = scorer_of(program.spec)
    columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    placed = scorer.place(scorer.read(columns), once=True)
    refused = placed.refused[: None if with_reasons else 0]
    reasons = dict(zip(refused.tolist(), placed.reasons(refused), strict=True))
    return placed.leaves.tolist(), reasons


def boundary_rows(program: Program, needed: Sequence[int]) -> Iterator[dict[str, Datum]]:
    search, axes = program.search(), program.axes
    witnesses = Witnesses(axes, needed)
    moves = cache(lambda axis, cells: list(_moves(axes[axis], cells)))

    def around(box: Box, moved: set[int]) -> Iterator[dict[str, Datum]]:
        row = witnesses.pick(box)
        yield row
        for axis in sorted(moved):
            for value in moves(axis, box.get(axis, axes[axis].all)):
                yield row | {axes[axis].name: value}

    if (start := search.find(program.assumed)) is not None:
        yield from around(start, set(needed))
    before: dict[int, set[int]] = {}  # by block, the axes that its latest branch tested
    for node, region in descend(program, search, program.assumed):
        own = tested_axes(program.conditions[node] or EVERYWHERE)
        parent = program.spec.nodes[node].parent
        # The sides of an `or` each show only where the others fail, which is in the next branch.
        moved, before[parent] = own | before.get(parent, set()), own
        for box in islice(search.boxes(region), _MOST_BOXES):
            yield from around(box, moved & box.keys())


def _moves(axis: Axis, cells: Cells) -> Iterator[Datum]:
    present = meet(cells, axis.present)
    if isinstance(axis, NumberAxis):
        for edge in filter(axis.cut, present):
            yield from _beside(axis, edge)
    else:
        inside = (cell for start, stop in runs(present) for cell in range(start, stop))
        beyond = (cell for start, stop in runs(present) for cell in (start - 1, stop))
        for cell in (*islice(inside, _MOST_LABELS), *beyond):
            if 0 <= cell < axis.size:
                yield as_datum(pick_value(axis, (cell, cell + 1)))
        if axis.type.is_closed:
            yield max(axis.type.labels, key=len) + " (unknown)"
    yield None


def _beside(axis: NumberAxis, edge: int) -> Iterator[Datum]:
    """The nearest values on the two sides of an edge."""
    type = axis.type
    if type.kind is Kind.DATE:
        last = EPOCH + timedelta(axis.threshold(edge, "int64"))
        yield from (last, last + timedelta(1))
        return
    if type.kind is not Kind.REAL:
        step = Decimal(1).scaleb(-type.places) * (type.kind is not Kind.FLOAT32)
        at_end = edge == axis.size
        end = axis.interval(edge - 1, edge).high if at_end else axis.interval(edge, edge + 1).low
        assert isinstance(end, Decimal)
        yield from map(as_datum, (end, end + step) if at_end else (end - step, end))
    if type.kind in (Kind.REAL, Kind.FLOAT32) or type.rounding:
        below = axis.threshold(edge, "float64")
        yield from (
            as_datum(shortest_decimal(each)) for each in (below, math.nextafter(below, math.inf))
        )
