"""Why rows have no answer, in words."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from rulec.data.convert.cells import Array
from rulec.language.locating import located
from rulec.scoring.rows.inputs import BLANK, UNKNOWN_LABEL, Inputs
from rulec.scoring.rows.refusals import GAP, OUTSIDE_TYPE, OVERLAP
from rulec.scoring.rows.routing import holds, settle
from rulec.spec.conditions import Condition, atoms
from rulec.spec.model import Assume, Node
from rulec.spec.printer import show_condition
from rulec.spec.steps import Step
from rulec.support.prose import listed


def line_of(statement: Node | Assume | Step) -> int:
    """For a statement of a `located` spec."""
    assert statement.span is not None
    return statement.span.line


def reasons(inputs: Inputs, rows: Array, partial: bool) -> list[str]:
    """For rows that are known to have no answer."""
    cells = inputs.cells(rows)
    verdicts, blamed = settle(inputs.program, cells, len(rows))
    said = _outside_types(inputs, cells, rows, partial)
    in_type = np.flatnonzero(verdicts != OUTSIDE_TYPE)
    if len(in_type):
        _blame_assumptions(inputs, cells, in_type, blamed)
    wordings: dict[tuple[int, int, int], tuple[str, list[int]]] = {}
    for at in in_type.tolist():
        cause = int(verdicts[at]), int(blamed[0, at]), int(blamed[1, at])
        if cause not in wordings:
            wordings[cause] = _wording(inputs, *cause)
        words, axes = wordings[cause]
        values = listed([inputs.shown(axis, rows[at]) for axis in axes])
        said[at] = f"{values or 'it'} {words}" if len(axes) < 2 else f"{values}: this {words}"
    return said


def _outside_types(
    inputs: Inputs, cells: dict[int, Array], rows: Array, partial: bool
) -> list[str]:
    said, learned = [""] * len(rows), inputs.program.spec.learned is not None
    only_blanks = np.logical_and.reduce([column >= BLANK for column in cells.values()])
    for axis, column in cells.items():
        for at in np.flatnonzero(column < 0).tolist():
            fault = inputs.fault(axis, rows[at], column[at])
            if partial and column[at] == BLANK and only_blanks[at]:
                fault = f"{inputs.shown(axis, rows[at])}, and the known inputs do not settle it"
            elif learned and column[at] in (BLANK, UNKNOWN_LABEL):
                fault += " (learn with --unseen larger to send it down the larger branch)"
            said[at] += f"; {fault}" if said[at] else fault
    return said


def _blame_assumptions(inputs: Inputs, cells: dict[int, Array], rows: Array, blamed: Array) -> None:
    program = inputs.program
    for position, assumption in enumerate(program.spec.assumptions):
        region = program.region(assumption.condition)
        blamed[0, rows[~holds(program, region, cells, rows)]] = position


def _wording(inputs: Inputs, verdict: int, first: int, second: int) -> tuple[str, list[int]]:
    """What is said of a row's values, and the axes whose values are shown."""
    spec = located(inputs.program.spec)
    involved: Iterable[Condition | None]
    if verdict == GAP:
        block = [spec.nodes[node] for node in spec.blocks[first]]
        words = (
            f"is in a gap: no branch takes it in the block at line {line_of(block[0])} of the spec"
        )
        involved = (node.condition for node in block)
    elif verdict == OVERLAP:
        paths = zip(spec.path(first), spec.path(second), strict=False)
        pair = [
            spec.nodes[node] for node in sorted(next(each for each in paths if len({*each}) > 1))
        ]
        lines = listed([line_of(node) for node in pair])
        words = f"is in an overlap: lines {lines} of the spec both take it"
        involved = (node.condition for node in pair)
    else:
        broken = spec.assumptions[first]
        shown = show_condition(broken.condition, inputs.program.index)
        words = f"is against `assume {shown}` at line {line_of(broken)} of the spec"
        involved = [broken.condition]
    names = {atom.name for each in involved if each for atom in atoms(each)}
    return words, sorted(inputs.program.index[name] for name in names)
