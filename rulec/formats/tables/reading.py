"""Decision tables in CSV or Excel: a rule in each row, a two-way grid, or points.

Each leaf is named after its row or cell, or carries the row as a comment, so that a finding leads
back to the source. docs/tables-and-sql.md describes the layouts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, Unpack, get_args

from rulec.data.convert.spelling import fold
from rulec.data.options import ReadKeywords, read_options, split_list
from rulec.formats.read.assembling import Rule, assemble, at, excerpt, rule_block
from rulec.formats.read.conforming import TRUE, both, either
from rulec.formats.read.declaring import Declarations, read_declaration
from rulec.formats.shared.unary_tests import parse_literal
from rulec.formats.tables.binning import is_binning, keep_bins
from rulec.formats.tables.bounds import Thresholds, join_pairs
from rulec.formats.tables.grids import band_columns, read_grid
from rulec.formats.tables.inputs import read_tests
from rulec.formats.tables.outcomes import read_outcomes
from rulec.formats.tables.points import is_points, read_points
from rulec.formats.tables.sheets import MARKED_INPUT, MARKED_OUTPUT, NOTE_HEADING, Table, find_table
from rulec.formats.tables.spelling import Spelling
from rulec.formats.tables.writing import OTHERWISE
from rulec.formats.write.answers import LEAF
from rulec.language.parser import parse_condition
from rulec.spec.blanks import STATEMENT, widened
from rulec.spec.conditions import Condition
from rulec.spec.diagnostics import SpecError
from rulec.spec.model import DEFAULT_OUTPUT, CatchAll, Decision, Leaf, Spec
from rulec.spec.types import Type, Variable
from rulec.support.errors import FormatError, OptionError
from rulec.support.prose import listed

Role = Literal["input", "output", "name", "note", "assume", "catch-all"]
_CHOICES = {
    "hit_policy": ("unique", "first"),
    "layout": ("rules", "grid", "points"),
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
    thresholds: Iterable[str] = (),
    types: Iterable[str] = (),
    rounded_cuts: bool = False,
    **read: Unpack[ReadKeywords],
) -> Spec:
    """The spec of a decision table. Rules may not overlap, unless `hit_policy` is `first`."""
    chosen = {"hit_policy": hit_policy, "layout": layout, "percent": percent}
    for option, value in chosen.items():
        if value not in (None, *_CHOICES[option]):
            raise OptionError(f"{option} must be {' or '.join(_CHOICES[option])}, not {value!r}")
    table, declarations = find_table(path, read_options(read), percent), Declarations(types)
    outputs = split_list(outputs) if isinstance(outputs, str) else list(outputs)
    limits = Thresholds(thresholds, is_ordered=hit_policy == "first")
    if layout != "grid" and is_binning(table):
        table.notes += keep_bins(table, outputs, rounded_cuts)
        layout = layout or ("points" if is_points(table) else "rules")
    if layout == "points" or (layout is None and is_points(table)):
        return read_points(table, declarations, limits, outputs, hit_policy == "first")
    _settle_ranks(table, declarations, hit_policy)
    if layout != "grid":
        _join_ends(table, outputs)
    if (layout or _layout(table, outputs)) == "grid":
        output = outputs[0] if outputs else DEFAULT_OUTPUT
        return read_grid(table, declarations, limits, output, hit_policy == "first")
    return _read_rules(table, declarations, limits, outputs, hit_policy)


def _join_ends(table: Table, outputs: Sequence[str]) -> None:
    named = set(map(fold, outputs))
    marked = [
        at
        for at, (text, side) in enumerate(zip(table.header, table.sides, strict=True))
        if fold(text) in named or side == "output" or MARKED_OUTPUT.fullmatch(text)
    ]
    table.notes += join_pairs(table, marked, has_outputs=bool(marked))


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
    has_inputs = any(map(MARKED_INPUT.fullmatch, table.header))
    if has_inputs or any(map(read_declaration, tops)) or (len(tops) < 2 and "\\" not in corner):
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
    if text == STATEMENT and table.texts([column]) == [""]:
        return "catch-all", text
    if word == "output" and read_declaration(rest):
        return "output", rest
    marked = MARKED_OUTPUT.fullmatch(text)
    if marked and not (word == "output:" and read_declaration(text)):
        return "output", marked[1] or marked[2]
    if (marked := MARKED_INPUT.fullmatch(text)) and not read_declaration(text):
        return "input", marked[1] or marked[2]
    return None, text


def _headings(table: Table, declarations: Declarations, outputs: Sequence[str]) -> list[_Heading]:
    headings = []
    for column, side in enumerate(table.sides):
        role, text = _role(table, column)
        name, type = (
            declarations.heading(text) if role in (None, "input", "output") else (text, None)
        )
        if fold(name) in map(fold, outputs):
            role = "output"
        headings.append(_Heading(column, role or side or "input", name, type))
    names = [each.name for each in headings]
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
            table.notes.append(f"The outcome is {inputs[-1].name}; name any others with --outputs.")
    return headings


def _read_rules(
    table: Table,
    declarations: Declarations,
    thresholds: Thresholds,
    named_outputs: Sequence[str],
    hit_policy: str | None,
) -> Decision:
    with at(f"row {table.line}"):
        headings = _headings(table, declarations, named_outputs)
    tested, given, naming, noting, assuming, catching = (
        [each for each in headings if each.role == role] for role in get_args(Role)
    )
    written_blanks = frozenset(each.name for each in tested if each.type and each.type.missing)
    if catching:
        tested = [each._replace(type=each.type and widened(each.type)) for each in tested]
    has_else = _take_otherwise(table, tested)
    table.show_percents(each.column for each in (tested + given if table.percent else tested))
    spelling = table.spelling(
        *(table.texts(each.column for each in side) for side in (tested, given))
    )
    thresholds.meet(each.name for each in tested)
    inputs = [_input(table, each, tested, declarations, thresholds, spelling) for each in tested]
    declarations.require_known([*(x.name for x, _ in inputs), *(x.name for x in given)])
    outputs = [
        read_outcomes(table.cells(column), name, type, spelling) for column, _, name, type in given
    ]
    if "" in table.texts(each.column for each in tested):
        table.notes.append("An empty cell is read as any value, not as the cell above it.")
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
        spec = assemble(
            rule_block(rules, ordered, otherwise),
            variables,
            [variable for variable, _ in outputs],
            assumptions=[_assumption(each.name, variables) for each in assuming],
            notes=spelling.remarks,
        )
    return replace(spec, catch_all=CatchAll(written_blanks)) if catching else spec


def _input(
    table: Table,
    heading: _Heading,
    tested: Sequence[_Heading],
    declarations: Declarations,
    thresholds: Thresholds,
    spelling: Spelling,
) -> tuple[Variable, list[Condition]]:
    column, _, name, type = heading
    cells = table.cells(column)
    if not read_declaration(table.header[column]):
        others = [each.column for each in tested if each.column != column]
        rests = (tuple(row[each] for each in others) for _, row in table.body)
        name, cells = thresholds.read(cells, name, rests, spelling)
    is_export = table.header[0].startswith(LEAF) and read_declaration(table.header[column])
    type = declarations.heading(name).type or type
    return read_tests(cells, name, type, spelling, "rulec" if is_export else "person")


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
