"""A scorecard: rows of characteristic, band and points, as a step for each and their sum."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rulec.data.convert.spelling import fold
from rulec.formats.read.assembling import excerpt, is_ordering, named_values, rule_block
from rulec.formats.read.conforming import both, either, one_of, opposite
from rulec.formats.read.declaring import Declarations
from rulec.formats.tables.bounds import Thresholds, end_of, join_pairs
from rulec.formats.tables.columns import Cell
from rulec.formats.tables.groups import JOINER, Author
from rulec.formats.tables.inputs import read_tests
from rulec.formats.tables.outcomes import read_outcomes
from rulec.formats.tables.sheets import NOTE_HEADING, Table
from rulec.formats.tables.spelling import Spelling
from rulec.formats.tables.writing import OTHERWISE
from rulec.geometry.axes import make_axes
from rulec.geometry.cells import meet
from rulec.spec.conditions import Atom, Compare, Condition, IsMissing, Or, atoms
from rulec.spec.formulas import Chain, Formula, Number, Operation
from rulec.spec.inference import PolicyBuilder
from rulec.spec.model import Leaf, Node
from rulec.spec.steps import Policy, Tree
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError
from rulec.support.prose import listed

# The headings of each column, the likeliest first.
_CHARACTERISTIC = r"characteristic|variable|feature|predictor|(?:risk )?factor|parameter|criterion"
_CHARACTERISTICS = [rf"(?:{_CHARACTERISTIC})s?(?: name)?|criteria|var", "attribute"]
_BANDS = [
    r"(?:bin|band|range|bucket|interval|group|condition)s?(?: (?:label|name|range))?",
    r"(?:attribute|value|level|class|categor(?:y|ie)|answer|response|option|label)s?(?: \w+)?",
    r"criteri(?:on|a)",
]
_POINTS = [r"(?:\w+ )?(?:points?|pts)", r"(?:partial )?score", r"woe"]
_BASE = re.compile(
    r"\(?(?:base ?(?:points?|score)?|baseline(?: score)?|intercept|constant|const|offset"
    r"|(?:initial|starting) (?:score|points))\)?"
)
_TOTAL = re.compile(r"totals?(?: score| points)?|sum|max(?:imum)? (?:score|points)")
_BLANK = {"nan", "na", "n/a", "<na>", "no data", "not available"}
_NO_BAND = {"", "-", "nan", "na", "n/a", "all", "any"}


class _Row(NamedTuple):
    line: int
    band: str
    points: Decimal | None


def _found(table: Table, patterns: Sequence[str], taken: Sequence[int | None] = ()) -> list[int]:
    names = [fold(each.replace("_", " ")) for each in table.header]
    return [
        at
        for pattern in patterns
        for at, name in enumerate(names)
        if at not in taken and re.fullmatch(pattern, name)
    ]


def is_points(table: Table) -> bool:
    """Whether the headings are a scorecard's."""
    names = _found(table, _CHARACTERISTICS)[:1]
    has_ends = sum(end_of(each) is not None for each in table.header) > 1
    return bool(names and _found(table, _POINTS) and (has_ends or _found(table, _BANDS, names)))


def read_points(
    table: Table,
    declarations: Declarations,
    thresholds: Thresholds,
    outputs: Sequence[str],
    ordered: bool,
) -> Policy:
    before = list(table.letters), list(table.header)
    table.notes += join_pairs(table, (), has_outputs=True)
    joined = [
        at
        for at, (letter, text) in enumerate(zip(table.letters, table.header, strict=True))
        if before[1][before[0].index(letter)] != text
    ]
    names, bands, points = _columns(table, outputs, joined)
    table.show_percents(bands)
    texts = table.texts(bands)
    is_scorecardpy = "basepoints" in table.texts([names]) or any(JOINER in x for x in texts)
    is_scorecardpy |= [table.header[each] for each in (names, *bands)] == [
        "variable",
        "bin",
    ] and any(text.startswith("[-inf,") for text in texts)
    spelling = table.spelling(texts, table.texts([points]))
    bases, groups = _grouped(table, names, bands, points, spelling)
    thresholds.meet(groups)
    author: Author = "scorecardpy" if is_scorecardpy else "person"
    read = [
        _characteristic(heading, rows, declarations, thresholds, spelling, author, ordered)
        for heading, rows in groups.items()
    ]
    declarations.require_known([variable.name for variable, _ in read])
    builder = PolicyBuilder(variable for variable, _ in read)
    if len(builder.types) < len(read):
        raise FormatError("two characteristics come to one name")
    # Weights of evidence are fed to a model, and not added up.
    is_woe = fold(table.header[points]) == "woe"
    add, word = (builder.output, "woe") if is_woe else (builder.let, "points")
    parts: list[Formula] = [Number(each) for each in bases]
    parts += [add(builder.free_name(f"{x.name}_{word}"), Tree(nodes)) for x, nodes in read]
    if not is_woe:
        first, *rest = parts
        total = Chain(first, tuple((Operation.ADD, each) for each in rest)) if rest else first
        wanted = [each for each in outputs if fold(each) != fold(table.header[points])]
        builder.output(builder.free_name([*wanted, "score"][0]), total)
    return replace(builder.policy(), header=tuple(spelling.remarks))


def _columns(table: Table, outputs: Sequence[str], joined: list[int]) -> tuple[int, list[int], int]:
    """The columns of characteristics, of bands, and of points."""
    kept = [at for at, text in enumerate(table.header) if text and not NOTE_HEADING.fullmatch(text)]
    if len(kept) < 3:
        raise FormatError("a table of points needs a characteristic, a band and points in each row")
    named = [at for at in kept if fold(table.header[at]) in map(fold, outputs)]
    scored = named or _found(table, _POINTS[:1]) or _found(table, _POINTS) or kept[-1:]
    if len(scored) > 1 and not _found(table, _POINTS[2:]):
        choices = listed([table.header[at] for at in scored], last="or")
        raise FormatError(f"the points may be under {choices}; say which with --outputs")
    points = scored[0]
    names = [*_found(table, _CHARACTERISTICS), kept[0]][0]
    labelled = _found(table, _BANDS, [names, points, *joined])[:1]
    bands = joined[:1] + labelled or [next(at for at in kept if at not in (names, points))]
    if others := [table.header[at] for at in kept if at not in (names, points, *bands)]:
        table.notes.append(f"Left out: the column{'s' * (len(others) > 1)} {listed(others, 12)}.")
    return names, bands, points


def _grouped(
    table: Table, names: int, bands: Sequence[int], points: int, spelling: Spelling
) -> tuple[list[Decimal], dict[str, list[_Row]]]:
    """The base points, and each characteristic's rows. An empty name is the one above it."""
    bases, groups, spellings, name = [], dict[str, list[_Row]](), dict[str, str](), ""
    skipped: dict[str, int] = {}
    for line, cells in table.body:
        name = cells[names].rstrip(".:*† ") or name
        band = next((cells[at] for at in bands if cells[at] not in ("", "-")), cells[bands[0]])
        is_bare = fold(band) in _NO_BAND or band == cells[names]
        words = [fold(each.replace("_", " ")) for each in (name, band)]
        is_base = _BASE.fullmatch(words[0]) and (is_bare or _BASE.fullmatch(words[1]))
        is_heading = cells[points] in ("", cells[names]) and not is_base
        if is_bare and (is_heading or _TOTAL.fullmatch(words[0])):
            skipped[name] = line
            continue
        cell = Cell(f"row {line}", cells[points])
        _, (value,) = read_outcomes([cell], table.header[points], Type(Kind.REAL), spelling)
        assert value is None or isinstance(value, Decimal)
        if value is not None and (is_base or (not name and _BASE.fullmatch(words[1]))):
            bases.append(_whole(value))
        elif not name:
            raise FormatError(f"row {line} names no characteristic")
        elif not band:
            raise FormatError(
                f"row {line}: {excerpt(name)} has points but no band; write `missing` or "
                "`otherwise`, or name the row `base points`"
            )
        else:
            key = spellings.setdefault(fold(name), name)
            groups.setdefault(key, []).append(
                _Row(line, band, None if value is None else _whole(value))
            )
    if not groups:
        raise FormatError("there are no characteristics")
    if lines := [str(line) for name, line in skipped.items() if fold(name) not in spellings]:
        table.notes.append(f"Left out as a heading or a total: row {listed(lines)}.")
    return [each for each in bases if each], groups


def _whole(points: Decimal) -> Decimal:
    """pandas writes 12 as 12.0, and 0 at times as -0.0."""
    return Decimal(int(points)) if points == int(points) else points


def _characteristic(
    heading: str,
    rows: Sequence[_Row],
    declarations: Declarations,
    thresholds: Thresholds,
    spelling: Spelling,
    author: Author,
    ordered: bool,
) -> tuple[Variable, tuple[Node, ...]]:
    name, type = declarations.heading(heading)
    rests = [row for row in rows if author == "person" and row.band.lower() in OTHERWISE]
    if rests[1:]:
        raise FormatError(f"row {rests[1].line}: {name} has a second `{rests[1].band}`")
    rows = [row for row in rows if row not in rests]
    has_bands = any(re.search(r"[<>≤≥\[(+]|\d ?(?:[-–]|to) ?\d", row.band) for row in rows)
    cells = [
        Cell(f"row {line}", "missing" if has_bands and fold(band) in _BLANK else band)
        for line, band, _ in rows
    ]
    cells += [Cell(f"row {row.line}", "-") for row in rests]
    if thresholds.names(name):
        _, cells = thresholds.read(cells, name, [()] * len(cells), spelling)
    variable, tests = read_tests(cells, name, type, spelling, author)
    tests = tests[: len(rows)]
    if author == "scorecardpy" or _has_codes(tests):
        tests = _apart_from_codes(tests, variable.name)
    rules = [
        (test, Leaf((row.points,)), f"row {row.line}")
        for test, row in zip(tests, rows, strict=True)
    ]
    return variable, rule_block(rules, ordered, Leaf((rests[0].points,)) if rests else None)


def _codes(tests: Sequence[Condition]) -> list[Decimal]:
    plain = (atom for test in tests if not _is_band(test) for atom in atoms(test))
    return [x for atom in plain for x in named_values(atom) if isinstance(x, Decimal)]


def _is_band(test: Condition) -> bool:
    return any(map(is_ordering, atoms(test))) or any(
        isinstance(atom, IsMissing) and atom.negated for atom in atoms(test)
    )


def _has_codes(tests: Sequence[Condition]) -> bool:
    """Whether the lone numbers are special codes, such as -9 or 999, and not bands of one value."""
    codes = _codes(tests)
    return bool(codes) and all(x < 0 or re.fullmatch(r"99+\d", str(x)) for x in codes)


def _apart_from_codes(tests: Sequence[Condition], name: str) -> list[Condition]:
    """A special code goes before the band that it lies in."""
    codes = _codes(tests)
    axis = make_axes([Variable(name, Type(Kind.REAL, missing=True))], tests)[0] if codes else None

    def apart(test: Condition) -> Condition:
        if isinstance(test, Or):
            return either(*map(apart, test.parts))
        if axis is None or not isinstance(test, Atom) or not _is_band(test):
            return test
        within = (x for x in codes if meet(axis.cells(test), axis.cells(Compare(name, "=", x))))
        return both(test, opposite(one_of(name, tuple(within))))

    return list(map(apart, tests))
