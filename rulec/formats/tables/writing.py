"""A spec as a rule table. The header of a CSV file or workbook holds all that reads it back:

    leaf,age: integer in [18, 100],smoker: boolean,output decision: {accept, refer},assume ...

No cell starts as a formula does: names and labels that might are in quotes of their own.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from rulec.formats.read.assembling import NUMBER
from rulec.formats.shared.unary_tests import print_literal, print_tests
from rulec.formats.write.answers import LEAF, Answer, answers
from rulec.formats.write.rule_rows import rule_rows
from rulec.geometry.cells import Cells
from rulec.geometry.lowering import Program
from rulec.spec.blanks import STATEMENT, written_inputs
from rulec.spec.findings import Datum
from rulec.spec.printer import show_condition, show_name, show_type, show_value
from rulec.spec.types import Value

Cell = Value | Datum
# What a reader takes for `else`, unless it is in quotes.
OTHERWISE = {"else", "otherwise", "all others", "anything else", "everything else"}
RUNS_ON = "…"  # ends a text that is too long for one cell, and starts the rest in the next
_LONGEST_CELL = 32_000
FIRST_MATCH = f"{LEAF} (first match wins)"


def write_csv(program: Program, *, output: str | None = None) -> str:
    return as_csv(_declared_table(program, output))


def write_xlsx(program: Program, *, output: str | None = None) -> bytes:
    columns = zip(*_declared_table(program, output), strict=True)
    return as_workbook(list(zip(*chain.from_iterable(map(_spilled, columns)), strict=True)))


def _spilled(column: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """A column, and any more that its longest texts need to run on into."""
    while any(isinstance(cell, str) and len(cell) > _LONGEST_CELL + 1 for cell in column):
        heads, tails = [], []
        for cell in column:
            is_long = isinstance(cell, str) and len(cell) > _LONGEST_CELL + 1
            heads.append(str(cell)[:_LONGEST_CELL] + RUNS_ON if is_long else cell)
            tails.append(RUNS_ON + str(cell)[_LONGEST_CELL:] if is_long else "")
        yield heads
        column = [tails[0] or RUNS_ON, *tails[1:]]
    yield column


def write_markdown(program: Program, *, output: str | None = None) -> str:
    spec, chosen = program.spec, answers(program.spec, output)
    corner, rows = _table(program, program.tested, chosen)
    names = [program.axes[axis].name for axis in program.tested]
    head: list[Value] = [corner, *names, *(f"→ {each.name}" for each in chosen)]
    assumed = [f"It assumes: {show_condition(each.condition)}" for each in spec.assumptions]
    return as_markdown([head, *rows], assumed)


def as_markdown(table: Sequence[Sequence[Cell]], notes: Sequence[str] = ()) -> str:
    lines = [[_markdown(cell_text(cell)) for cell in row] for row in table]
    lines.insert(1, ["---"] * len(table[0]))
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return text + "".join(f"\n{_markdown(each)}\n" for each in notes)


def as_csv(table: Sequence[Sequence[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell_text(cell)) for cell in row] for row in table)
    return text.getvalue()


def as_workbook(table: Sequence[Sequence[Cell]]) -> bytes:
    from rulec.data.writing import write_rows

    with TemporaryDirectory(prefix="rulec-") as folder:
        write_rows(book := Path(folder, "rules.xlsx"), list(map(cell_text, table[0])), table[1:])
        return book.read_bytes()


def cell_text(cell: Cell) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else show_value(cell)


def _inert(text: str) -> str:
    """A space keeps a spreadsheet from working out `=1+1` or `-5, -3`; readers drop it."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f" {text}" if is_formula and not re.fullmatch(f"-|(?=-){NUMBER}", text) else text


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_|&~$@]|(?<=\])\(|<(?![= ])|(?<=\w):(?=/)", r"\\\g<0>", text)
    return re.sub(r"\s", " ", escaped)


def _declared_table(program: Program, output: str | None) -> list[list[Value]]:
    spec, chosen = program.spec, answers(program.spec, output)
    corner, rows = _table(program, range(len(spec.inputs)), chosen)
    names = {each.name for each in spec.inputs}
    assumed = [f"assume {show_condition(each.condition, names)}" for each in spec.assumptions]
    assumed += [STATEMENT] * bool(spec.catch_all)
    head: list[Value] = [
        corner,
        *(f"{show_name(each.name)}: {show_type(each.type)}" for each in written_inputs(spec)),
        *(f"output {show_name(each.name)}: {show_type(each.type)}" for each in chosen),
        *assumed,
    ]
    return [head, *(row + [""] * len(assumed) for row in rows)]


def _table(
    program: Program, axes: Sequence[int], chosen: Sequence[Answer]
) -> tuple[str, list[list[Value]]]:
    """The heading of the first column, which says how to read the rows, and the rows."""

    @cache
    def tests(axis: int, cells: Cells) -> str:
        text = print_tests(program.axes[axis], cells, loose=True)
        return print_literal(text) if text.lower() in OTHERWISE else text

    rows, ordered = rule_rows(program)
    names = program.spec.leaf_names
    return FIRST_MATCH if ordered else LEAF, [
        [
            print_literal(names[node], loose=True),
            *[tests(axis, box[axis]) if axis in box else "-" for axis in axes],
            *[_outcome(each.values[node]) for each in chosen],
        ]
        for node, box in rows
    ]


def _outcome(value: Value | None) -> Value:
    return value if isinstance(value, (Decimal, date)) else print_literal(value, loose=True)
