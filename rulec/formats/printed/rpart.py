"""A tree as R's rpart prints it. The children of node k are 2k and 2k + 1."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from rulec.formats.printed.outlines import (
    SIGNS,
    Draft,
    Lines,
    class_output,
    class_reader,
    classes_by_column,
    finish,
    numbered_lines,
    printed_number,
    tally,
)
from rulec.formats.read.assembling import NUMBER, at, excerpt
from rulec.formats.read.conforming import one_of
from rulec.spec.conditions import Compare, Condition, IsMissing, any_of, atoms
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Leaf, Stats
from rulec.spec.types import Value
from rulec.support.errors import FormatError
from rulec.support.prose import counted

_NUMBERS = rf"\s([0-9]{{1,15}})\s+({NUMBER})\s+"
_MEAN = re.compile(rf"(.*\S)\s*{_NUMBERS}({NUMBER})()\s*(\*)?")
_CLASS = re.compile(rf"(.*\S)\s*{_NUMBERS}(\S.{{0,200}}?|)\s+\(([0-9][-+.eE0-9 ]*)\)\s*(\*)?")
_CUT = re.compile(rf"(.*[^=])(>=|< )({NUMBER})")
# R puts no space after the commas of a list, and `cut` makes levels such as (20,30].
_LEVEL = re.compile(r",([(\[][^,()\[\]]*,[^,()\[\]]*[)\]](?![^,])|(?:, |[^,])*)")
_UNLISTED = "rpart does not print where other levels go"


def _rows(lines: Lines) -> Iterator[tuple[int, int, re.Match[str]]]:
    for number, line in lines:
        if numbered := re.fullmatch(r"\s*([0-9]{1,18})\) (.*)", line):
            text = re.sub(r"  +", "  ", numbered[2])
            if not (found := _CLASS.fullmatch(text) or _MEAN.fullmatch(text)):
                raise FormatError(f"line {number}: {excerpt(text)} is not a node of rpart")
            yield number, int(numbered[1]), found


def read_rpart(
    path: Path,
    *,
    target: str = DEFAULT_OUTPUT,
    encoding: str | None = None,
) -> Decision:
    lines = numbered_lines(path, encoding)
    rows = list(_rows(lines))
    if not rows or rows[0][1] != 1 or len({bool(found[5]) for _, _, found in rows}) > 1:
        raise FormatError("this is not one tree as rpart prints it, starting from `1) root`")
    winners = [found[4] for _, _, found in rows if found[5]]
    shares = [
        (found[4], list(map(printed_number, found[5].split()))) for *_, found in rows if found[5]
    ]
    read_class, classes = class_reader(winners), classes_by_column(shares)
    texts = {node: found[1] for _, node, found in rows}
    drafts: dict[int, Draft] = {}
    levels: dict[int, dict[str, set[str]]] = {1: {}}  # that each node's path leaves to a factor
    for number, node, found in rows:
        with at(f"line {number}"):
            if node in drafts or (
                node != 1 and (node // 2 not in drafts or drafts[node // 2].leaf)
            ):
                raise FormatError(f"node {node} is out of place")
            drafts[node] = draft = Draft(number)
            if node > 1:
                draft.condition, listed = _split(found[1], texts.get(node ^ 1, ""))
                levels[node] = levels[node // 2] | listed
                drafts[node // 2].children.append(draft)
            if found[6]:
                leaf = _leaf(found, read_class, classes)
                draft.leaf = replace(leaf, name=f"node{node}")
    labels = [read_class(each) for each in [*classes, *sorted(winners)]]
    output = class_output(target, labels) if winners else target
    # A split lists only the levels of its rows, so the first lists all unless rows were dropped.
    has_all_rows = not any("deleted due to missingness" in line for _, line in lines)
    complete = set(levels.get(2, ()) if has_all_rows else ())
    holes = [drafts[node] for node in _with_unlisted_levels(drafts, levels, complete)]
    for draft in holes:
        draft.children.append(Draft(draft.line, leaf=Leaf((None,)), comment=_UNLISTED))
    notes = [f"At {counted(len(holes), 'split')}, {_UNLISTED}; their outcome is `missing`."]
    names = dict.fromkeys(_tested(draft) for draft in drafts.values() if draft.condition)
    return finish(drafts[1], list(names), [output], complete, notes if holes else ())


def _with_unlisted_levels(
    drafts: dict[int, Draft], levels: dict[int, dict[str, set[str]]], complete: set[str]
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


def _split(text: str, sibling: str) -> tuple[Condition, dict[str, set[str]]]:
    """A condition and, for a factor, its levels."""
    # Signs occur in names, `I(a>=3)< 0.5`, and in levels, `age=<20,>=30`; the sibling tells which.
    found, other = _CUT.fullmatch(text), _CUT.fullmatch(sibling)
    if not (found and other and found[1] == other[1]):
        found = re.fullmatch(r"(.+?)(>=|< |=)(.*)", text)
    if not found:
        raise FormatError(f"{excerpt(text)} is not a split")
    name, sign, rest = found.groups()
    if sign != "=":
        return Compare(name, SIGNS[sign.strip()], printed_number(rest)), {}
    levels = dict.fromkeys(_LEVEL.findall(f",{rest}"))
    # An empty cell is a level of its own to R's read.csv.
    sides = [one_of(name, tuple(filter(None, levels))), *[IsMissing(name)] * ("" in levels)]
    return any_of(sides), {name: set(levels)}


def _leaf(found: re.Match[str], read_class: Callable[[str], Value], classes: Sequence[str]) -> Leaf:
    rows = Decimal(found[2])
    if not found[5]:
        return Leaf((printed_number(found[4]),), stats=Stats(n=rows))
    shares = [printed_number(each) for each in found[5].split()]
    if not all(0 <= share <= 1 for share in shares):
        raise FormatError(f"{excerpt(found[5])} are not shares of the classes")
    weights = [share * rows for share in shares]
    if all(abs(each - round(each)) < Decimal("1e-6") * rows for each in weights):
        weights = [Decimal(round(each)) for each in weights]
    stats = tally([read_class(each) for each in classes], weights, rows)
    return Leaf((read_class(found[4]),), stats=stats)
