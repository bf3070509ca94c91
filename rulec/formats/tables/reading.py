"""Decision tables in CSV or Excel: a rule in each row, or a two-way grid.

Each leaf is named after its row or cell, or carries the row as a comment, so that a finding leads
back to the source. docs/tables-and-sql.md describes the layouts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, Unpack, get_args

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadKeywords, read_options
from rulec.formats.read.assembling import Rule, assemble, at, excerpt, rule_block
from rulec.formats.read.conforming import TRUE, both, either
from rulec.formats.read.declaring import Declarations, read_declaration
from rulec.formats.shared.unary_tests import parse_literal
from rulec.formats.tables.grids import band_columns, read_grid
from rulec.formats.tables.inputs import read_tests
from rulec.formats.tables.outcomes import read_outcomes
from rulec.formats.tables.sheets import MARKED_OUTPUT, NOTE_HEADING, Table, find_table
from rulec.formats.tables.writing import OTHERWISE
from rulec.language.parser import parse_condition
from rulec.spec.conditions import Condition
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Leaf
from rulec.spec.types import Type, Variable
from rulec.support.errors import FormatError, OptionError
from rulec.support.prose import listed

Role = Literal["input", "output", "name", "note", "assume"]
_CHOICES = {
    "hit_policy": ("unique", "first"),
    "layout": ("rules", "grid"),
    "percent": ("points", "fraction"),
}
_NAME = re.compile(r"(?:leaf|rule(?:[ _]?(?:id|no\.?|number|name|#))?|#|no\.|id)(?: \(.*\))?", re.I)
_RANK = re.compile(r"priority|order|precedence|seq(?:uence)?", re.I)
_NUMBERED_RULE = re.compile(r"(?:rule|r)[ _]?\d+", re.I)
_PLAIN_NUMBER = re.compile(r"[-+$€£]?\d[\d.,]* ?[%€]?")
_BAND_HEADING = re.compile(
    r".*[<>≤≥] ?=? ?[-$€£]?\d.*|(?:under |over |up to |[-\[($€£])*\d.*", re.I
)


class _Heading(NamedTuple):
    column: int
    role: Role
    name: str
    type: Type | None = None


def read_rule_table(
    path: Path,
    *,
    outputs: str | Sequence[str] = (),
    hit_policy: str | None = None,
    layout: str | None = None,
    percent: str | None = None,
    types: Iterable[str] = (),
    **read: Unpack[ReadKeywords],
) -> Decision:
    """The spec of a decision table. Rules may not overlap, unless `hit_policy` is `first`."""
    chosen = {"hit_policy": hit_policy, "layout": layout, "percent": percent}
    for option, value in chosen.items():
        if value not in (None, *_CHOICES[option]):
            raise OptionError(f"{option} must be {' or '.join(_CHOICES[option])}, not {value!r}")
    table, declarations = find_table(path, read_options(read), percent), Declarations(types)
    outputs = [each.strip() for each in outputs.split(",")] if isinstance(outputs, str) else outputs
    _settle_ranks(table, declarations, hit_policy)
    notes = [
        f"The two columns for {name} are read as a band that includes both its ends."
        for name in (table.join_ends(outputs) if layout != "grid" else ())
    ]
    if (layout or _layout(table, outputs)) == "grid":
        output = outputs[0] if outputs else DEFAULT_OUTPUT
        return read_grid(table, declarations, output, hit_policy == "first")
    return _read_rules(table, declarations, outputs, hit_policy, notes)


def _settle_ranks(table: Table, declarations: Declarations, hit_policy: str | None) -> None:
    """A first column `Priority` of 1, 2, 3 may order the rules, or be an input."""
    corner, ranks = table.header[0], [cells[0] for _, cells in table.body]
    is_ranked = ranks == [str(each + 1) for each in range(len(ranks))] and len(table.header) > 2
    if is_ranked and _RANK.fullmatch(corner) and not declarations.of(corner):
        if not hit_policy:
            raise FormatError(
                f"{corner} may number the rules, or be an input; pass --hit-policy first "
                f"(or unique), or --type '{corner}: integer'"
            )
        table.header[0] = "rule"


def _layout(table: Table, outputs: Sequence[str]) -> str:
    corner, columns = table.header[0], band_columns(table)
    tops = [table.header[column] for column in columns]
    if len(tops) > 2 and not outputs and all(map(_NUMBERED_RULE.fullmatch, tops)):
        raise FormatError(
            f"{listed(tops, 3)} look like rules in columns; transpose the table, so that each "
            "rule is a row, or pass --layout rules"
        )
    if any(map(read_declaration, tops)) or (len(tops) < 2 and "\\" not in corner):
        return "rules"
    if (
        all(map(_BAND_HEADING.fullmatch, tops))
        or "\\" in corner
        or not (corner or table.is_indexed)
    ):
        return "grid"
    is_marked = (
        outputs or table.is_indexed or any(map(MARKED_OUTPUT.fullmatch, tops)) or any(table.sides)
    )
    has_sides = (
        corner and not _NAME.fullmatch(corner) and len(table.texts([0])) == len(table.body) > 1
    )
    if not is_marked and has_sides and all(map(_PLAIN_NUMBER.fullmatch, table.texts(columns))):
        raise FormatError(
            f"{listed(tops)} could head the columns of a grid, or name outputs; "
            "pass --layout grid, or --outputs"
        )
    return "rules"


def _role(table: Table, column: int) -> tuple[Role | None, str]:
    """What a column's heading marks it as, and the heading without the mark."""
    text = table.header[column]
    if _NAME.fullmatch(text) or (column == 0 and table.is_indexed):
        return "name", text
    if NOTE_HEADING.fullmatch(text):
        return "note", text
    if not text:
        raise FormatError(f"column {table.letters[column]} has no name")
    word, _, rest = text.partition(" ")
    if word == "assume" and table.texts([column]) == [""]:
        return "assume", rest
    if word == "output" and read_declaration(rest):
        return "output", rest
    marked = MARKED_OUTPUT.fullmatch(text)
    if marked and not (word == "output:" and read_declaration(text)):
        return "output", marked[1] or marked[2]
    return None, text


def _headings(
    table: Table, declarations: Declarations, outputs: Sequence[str], notes: list[str]
) -> list[_Heading]:
    headings = []
    for column, side in enumerate(table.sides):
        role, text = _role(table, column)
        name, type = declarations.heading(text) if role in (None, "output") else (text, None)
        if fold(name) in map(fold, outputs):
            role = "output"
        headings.append(_Heading(column, role or side or "input", name, type))
    names = [each.name for each in headings]
    declarations.require_known(names)
    if absent := [name for name in outputs if fold(name) not in map(fold, names)]:
        raise OptionError(f"--outputs names {absent[0]}, but the table has {listed(names, 12)}")
    if all(each.role != "output" for each in headings):
        inputs = [each for each in headings if each.role == "input"]
        if len(inputs) < 2:
            raise FormatError(
                "the header should name the inputs and then the outcome, but it has only "
                f"{listed(list(map(excerpt, names)))}; see --outputs and --header-row"
            )
        headings[inputs[-1].column] = inputs[-1]._replace(role="output")
        if len(inputs) > 2:
            notes.append(f"The outcome is {inputs[-1].name}; name any others with --outputs.")
    return headings


def _read_rules(
    table: Table,
    declarations: Declarations,
    named_outputs: Sequence[str],
    hit_policy: str | None,
    notes: list[str],
) -> Decision:
    with at(f"row {table.line}"):
        headings = _headings(table, declarations, named_outputs, notes)
    tested, given, naming, noting, assuming = (
        [each for each in headings if each.role == role] for role in get_args(Role)
    )
    has_else = _take_otherwise(table, tested)
    spelling = table.spelling(
        *(table.texts(each.column for each in side) for side in (tested, given))
    )
    inputs = [
        read_tests(table.cells(column), name, type, spelling) for column, _, name, type in tested
    ]
    outputs = [
        read_outcomes(table.cells(column), name, type, spelling) for column, _, name, type in given
    ]
    if "" in table.texts(each.column for each in tested):
        notes.append("An empty cell is read as any value, not as the cell above it.")
    rules = []
    for position, (line, cells) in enumerate(table.body):
        name = _leaf_name(cells[naming[0].column] if naming else "", line)
        remarks = [f"row {line}"] * bool(naming)
        remarks += [" ".join(cells[each.column].split()) for each in noting]
        leaf = Leaf(tuple(values[position] for _, values in outputs), name)
        condition = both(*(tests[position] for _, tests in inputs))
        rules.append((condition, leaf, ": ".join(filter(None, remarks))))
    corner = fold(naming[0].name) if naming else ""
    ordered = hit_policy == "first" if hit_policy else "first" in corner or corner == "f"
    rules = _named_apart(_joined(rules) if corner.startswith("leaf") else rules)
    has_else |= rules[-1][0] == TRUE and hit_policy != "unique"
    otherwise = rules.pop()[1] if has_else else None
    variables = [variable for variable, _ in inputs]
    with at(f"row {table.line}"):
        return assemble(
            rule_block(rules, ordered, otherwise),
            variables,
            [variable for variable, _ in outputs],
            assumptions=[_assumption(each.name, variables) for each in assuming],
            notes=notes + spelling.notes,
        )


def _take_otherwise(table: Table, tested: Sequence[_Heading]) -> bool:
    """Whether the last row says `otherwise`. Its tests are then rewritten as `-`."""
    columns = [each.column for each in tested]
    for line, cells in table.body:
        if any(cells[column].lower() in OTHERWISE for column in columns):
            others = {cells[column].lower() for column in columns} - OTHERWISE - {"", "-"}
            if others or line != table.body[-1][0]:
                raise FormatError(
                    f"row {line}: `otherwise` must be alone in the last row; as a label, quote it"
                )
            for column in columns:
                cells[column] = "-"
            return True
    return False


def _assumption(text: str, inputs: Sequence[Variable]) -> Condition:
    if not inputs:
        raise FormatError("there is an `assume`, but no input")
    try:
        return parse_condition(text, Decision(tuple(inputs), (), ()))
    except SpecError as error:
        raise FormatError(f"in `assume`, {error.findings[0].message}") from None


def _leaf_name(text: str, line: int) -> str:
    if re.fullmatch(r'"(?:[^"\\]|\\.)+"', text):
        return str(parse_literal(text))
    return f"rule_{text}" if text.isdecimal() else text or f"row_{line}"


def _joined(rules: Sequence[Rule]) -> list[Rule]:
    """One rule for neighbouring rows of one leaf."""
    groups = (list(group) for _, group in groupby(rules, key=lambda rule: rule[1]))
    return [(either(*(rule[0] for rule in group)), *group[0][1:]) for group in groups]


def _named_apart(rules: Sequence[Rule]) -> list[Rule]:
    taken: set[str] = set()
    renamed = []
    for position, (condition, leaf, comment) in enumerate(rules, 1):
        name = str(leaf.name)
        while name in taken:
            name += f"_{position}"
        taken.add(name)
        renamed.append((condition, Leaf(leaf.values, name), comment))
    return renamed
