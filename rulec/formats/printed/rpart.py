"""A tree as R's rpart prints it. The children of node k are 2k and 2k + 1."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rulec.formats.models.splits import class_type
from rulec.formats.printed.levels import part_levels
from rulec.formats.printed.outlines import (
    SIGNS,
    Draft,
    Lines,
    class_reader,
    classes_by_column,
    finish,
    numbered_lines,
    printed_number,
    refuse_merged_cuts,
    rounded_cut,
    tally,
)
from rulec.formats.read.assembling import NUMBER, at, excerpt
from rulec.formats.read.conforming import one_of
from rulec.spec.conditions import Compare, Condition, IsMissing, any_of, atoms
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Leaf, Stats
from rulec.spec.types import Value, Variable
from rulec.support.errors import FormatError
from rulec.support.prose import counted

_COUNTS = re.compile(rf"(?= ([0-9]{{1,15}})( +{NUMBER}) (.*))")  # the rows, the loss and the rest
_ENDING = re.compile(r"(.*?)(?: \(([0-9][-+.eE0-9 ]*)\))?( +\*)?")
_CUT = re.compile(rf"(.*[^=])(>=|< )({NUMBER})")
_UNLISTED = "rpart does not print where other levels go"
_LONGEST_ENDING = 300  # characters from the count of rows to the end of the class
_DIGITS = 7  # that R prints unless told otherwise


class _Row(NamedTuple):
    line: int
    split: str
    rows: int
    loss: str  # with the spaces that align it
    outcome: str
    shares: str
    is_leaf: bool


def _readings(line: int, text: str) -> list[_Row]:
    """The ways to part a line into its columns: a level or a class may hold numbers too."""
    ending = _ENDING.fullmatch(text)
    assert ending
    body, shares, is_leaf = ending[1], ending[2] or "", bool(ending[3])
    readings = [
        _Row(line, body[: found.start()], int(found[1]), found[2], found[3], shares, is_leaf)
        for found in _COUNTS.finditer(body, max(len(body) - _LONGEST_ENDING, 1))
        if shares or re.fullmatch(rf" *{NUMBER}", found[3])
    ]
    if not readings:
        raise FormatError(f"{excerpt(text)} is not a node of rpart")
    return readings


def _rows(lines: Lines) -> dict[int, _Row]:
    readings: dict[int, list[_Row]] = {}
    for line, text in lines:
        if numbered := re.fullmatch(r"\s*([0-9]{1,18})\) (.*)", text):
            with at(f"line {line}"):
                node = int(numbered[1])
                parent = readings.get(node // 2)
                if node in readings or (node != 1 and (not parent or parent[0].is_leaf)):
                    raise FormatError(f"node {node} is out of place")
                readings[node] = _readings(line, numbered[2])
    if not readings or len({bool(each[0].shares) for each in readings.values()}) > 1:
        raise FormatError("this is not one tree as rpart prints it, starting from `1) root`")
    rows = {1: readings[1][0]}
    for node in readings:
        if node not in rows:
            if node ^ 1 not in readings:
                line = rows[node // 2].line
                raise FormatError(f"line {line}: the tree is cut short beneath this line")
            rows[node], rows[node ^ 1] = _pair(readings[node], readings[node ^ 1], rows[node // 2])
    return {node: rows[node] for node in readings}


def _pair(firsts: Sequence[_Row], seconds: Sequence[_Row], parent: _Row) -> tuple[_Row, _Row]:
    """The readings of two siblings that fit each other, and their parent."""
    signs: list[Callable[[_Row, _Row], bool]] = [
        lambda one, other: all(_CUT.fullmatch(each.split) for each in (one, other)),
        lambda one, other: one.rows + other.rows == parent.rows,
        lambda one, other: len(one.loss) == len(other.loss) == len(parent.loss),
        lambda one, other: all(float(each.loss) < each.rows for each in (one, other)),
    ]
    pairs = list(product(firsts, seconds))
    for fits in signs:
        pairs = [pair for pair in pairs if fits(*pair)] or pairs
    if len(pairs) > 1:
        raise FormatError(f"line {firsts[0].line}: its columns can be read in more than one way")
    return pairs[0]


def read_rpart(
    path: Path,
    *,
    target: str = DEFAULT_OUTPUT,
    categories: Mapping[str, Sequence[object]] | None = None,
    types: Iterable[str] = (),
    rounded_cuts: bool = False,
    encoding: str | None = None,
) -> Decision:
    lines = numbered_lines(path, encoding)
    rows = _rows(lines)
    winners = [row.outcome for row in rows.values() if row.shares]
    shares = [
        (row.outcome, list(map(printed_number, row.shares.split())))
        for row in rows.values()
        if row.shares
    ]
    read_class, classes = class_reader(winners), classes_by_column(shares)
    splits, factors = {}, dict[str, list[tuple[str, str]]]()
    for node in [*rows][1:]:
        with at(f"line {rows[node].line}"):
            splits[node] = name, sign, text = _split(rows[node].split, rows[node ^ 1].split)
            if (sibling := splits.get(node ^ 1)) and "=" in (sign, sibling[1]):
                if sibling[:2] != (name, sign):
                    raise FormatError("the two sides of this split test different things")
                factors.setdefault(name, []).append((sibling[2], text))
    given = {name: list(map(str, labels)) for name, labels in (categories or {}).items()}
    notes: list[str] = []
    parted = part_levels(factors, given, notes)

    drafts = {node: Draft(row.line) for node, row in rows.items()}
    # The levels that each node's path leaves to a factor, where they are known.
    levels = {1: {name: set(labels) for name, labels in given.items()}}
    for node, row in rows.items():
        with at(f"line {row.line}"):
            if node > 1:
                name, sign, text = splits[node]
                levels[node] = levels[node // 2]
                if sign == "=":
                    drafts[node].condition = _among(name, parted[name][text])
                    levels[node] = levels[node] | {name: set(parted[name][text])}
                else:
                    drafts[node].condition = Compare(name, SIGNS[sign], _cut(text, rounded_cuts))
                drafts[node // 2].children.append(drafts[node])
            if row.is_leaf:
                drafts[node].leaf = replace(_leaf(row, read_class, classes), name=f"node{node}")
    labels = [read_class(each) for each in [*classes, *sorted(winners)]]
    output = Variable(target, class_type(labels)) if winners else target
    # A split lists only the levels of its rows, so the first lists all unless rows were dropped.
    has_all_rows = not any("deleted due to missingness" in line for _, line in lines)
    if has_all_rows and 2 in splits and (first := splits[2][0]) in factors:
        given.setdefault(first, [x for node in (2, 3) for x in parted[first][splits[node][2]]])
        for level in sorted(set().union(*parted[first].values()).difference(given[first])):
            raise FormatError(f"the first split of {excerpt(first)} lacks {excerpt(level)}")
    holes = [drafts[node] for node in _with_unlisted_levels(drafts, levels, given)]
    for draft in holes:
        draft.children.append(Draft(draft.line, leaf=Leaf((None,)), comment=_UNLISTED))
    if holes:
        notes.append(f"At {counted(len(holes), 'split')}, {_UNLISTED}; their outcome is `missing`.")
    if not rounded_cuts:
        refuse_merged_cuts(drafts[1], "digits = 15")
    names = dict.fromkeys(name for name, _, _ in splits.values())
    return finish(drafts[1], list(names), [output], levels=given, types=types, notes=notes)


def _with_unlisted_levels(
    drafts: dict[int, Draft], levels: dict[int, dict[str, set[str]]], complete: Container[str]
) -> Iterator[int]:
    """The nodes that split a factor, and that a level on neither side can reach."""
    for node in drafts:
        left, right = levels.get(2 * node), levels.get(2 * node + 1)
        if left and right and (name := _tested(drafts[2 * node])) in left.keys() & right:
            if name in levels[node]:
                if levels[node][name] - left[name] - right[name]:
                    yield node
            elif name not in complete:
                yield node


def _tested(draft: Draft) -> str:
    assert draft.condition
    return next(atoms(draft.condition)).name


def _split(text: str, sibling: str) -> tuple[str, str, str]:
    """A name, a sign, and a cut or a list of levels."""
    # Signs occur in names, `I(a>=3)< 0.5`, and in levels, `age=<20,>=30`; the sibling tells which.
    found, other = _CUT.fullmatch(text.rstrip()), _CUT.fullmatch(sibling.rstrip())
    if not (found and other and found[1] == other[1]):
        found = re.fullmatch(r"(.+?)(>=|< |=)(.*)", text)
    if not found:
        raise FormatError(f"{excerpt(text)} is not a split")
    return found[1], found[2].strip(), found[3]


def _among(name: str, levels: Sequence[str]) -> Condition:
    # An empty cell is a level of its own to R's read.csv.
    return any_of([one_of(name, tuple(filter(None, levels))), *[IsMissing(name)] * ("" in levels)])


def _cut(text: str, may_be_rounded: bool) -> Decimal:
    cut = printed_number(text)
    digits = cut.normalize().as_tuple().digits
    if len(digits) == _DIGITS and digits[-1] != 5 and not may_be_rounded:  # 5 ends a midpoint
        raise rounded_cut(text, "digits = 15")
    return cut


def _leaf(row: _Row, read_class: Callable[[str], Value], classes: Sequence[str]) -> Leaf:
    rows = Decimal(row.rows)
    if not row.shares:
        return Leaf((printed_number(row.outcome),), stats=Stats(n=rows))
    shares = [printed_number(each) for each in row.shares.split()]
    if not all(0 <= share <= 1 for share in shares):
        raise FormatError(f"{excerpt(row.shares)} are not shares of the classes")
    weights = [share * rows for share in shares]
    error = Decimal("1e-6" if len(shares) < 5 else "0.00501")  # many shares get just two digits
    is_whole = all(abs(each - round(each)) < error * rows for each in weights)
    if is_whole and sum(map(round, weights)) == rows:
        weights = [Decimal(round(each)) for each in weights]
    stats = tally([read_class(each) for each in classes], weights, rows)
    return Leaf((read_class(row.outcome),), stats=stats)
