"""Trees printed as an outline: scikit-learn's `export_text` and Spark's `toDebugString`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from rulec.formats.models.splits import below, class_type, input_names
from rulec.formats.printed.outlines import (
    SIGNS,
    Draft,
    class_reader,
    classes_by_column,
    finish,
    numbered_lines,
    printed_number,
    refuse_merged_cuts,
    rounded_cut,
    tally,
)
from rulec.formats.read.assembling import (
    NUMBER,
    at,
    excerpt,
    pick_tree,
    read_number,
)
from rulec.formats.read.conforming import TRUE, either, one_of, opposite
from rulec.spec.conditions import Compare, Condition, IsMissing, atoms
from rulec.spec.model import DEFAULT_OUTPUT, Decision, Leaf
from rulec.spec.types import Kind, Type, Variable
from rulec.support.errors import FormatError, OptionError

_NUMBERED = re.compile(r"feature_([0-9]{1,6})")
_ENOUGH = "decimals=20"
_UNSHOWN = "the printout does not show where blanks go"


class _Outline:
    """Builds drafts from lines in order, each with its depth."""

    def __init__(self) -> None:
        self.root = Draft(1)
        self._open = [(-1, self.root)]

    def _parent(self, depth: int) -> Draft:
        while self._open[-1][0] >= depth:
            self._open.pop()
        if self._open[-1][1].leaf:
            raise FormatError("this follows a leaf, where no branch is open")
        return self._open[-1][1]

    def branch(self, depth: int, line: int, condition: Condition) -> None:
        draft, siblings = Draft(line, condition), self._parent(depth).children
        if len(siblings) == 2 and siblings[1].condition == opposite(siblings[0].condition or TRUE):
            raise FormatError("the split above is whole; is this the start of a second tree?")
        siblings.append(draft)
        self._open.append((depth, draft))

    def leaf(self, depth: int, leaf: Leaf) -> None:
        parent = self._parent(depth)
        if parent.children:
            raise FormatError("this leaf is beside a split")
        parent.leaf = leaf


class _Features:
    """The inputs of a printout. Those known only by position are all declared, in order."""

    def __init__(self, given: Sequence[str] | None, count: int = 0) -> None:
        self.given, self.count = given, count
        self.named: dict[str, None] = {}

    def name(self, printed: str) -> str:
        if numbered := _NUMBERED.fullmatch(printed):
            position = int(numbered[1])
            self.count = max(self.count, position + 1)
            if self.given is not None:
                if position >= len(self.given):
                    raise OptionError(f"{len(self.given)} names are too few for {printed}")
                printed = str(self.given[position])
        self.named[printed] = None
        return printed

    def all(self) -> list[str]:
        if self.given is not None:
            return list(dict.fromkeys([*map(str, self.given), *self.named]))
        positions = range(len(input_names(None, None, self.count)))
        return list(dict.fromkeys([*(f"feature_{each}" for each in positions), *self.named]))


def read_export_text(
    path: Path,
    *,
    feature_names: Sequence[str] | None = None,
    target: str = DEFAULT_OUTPUT,
    types: Iterable[str] = (),
    rounded_cuts: bool = False,
    encoding: str | None = None,
) -> Decision:
    rows = [
        (number, found[1].count("|"), found[2])
        for number, line in numbered_lines(path, encoding)
        if (found := re.match(r"[^|]*([| ]*\|)-+ (.*)", line))
    ]
    leaf_of_class = re.compile(r"(?:weights: \[([^\]]*)\] )?class: (.*)")
    printed = [found for _, _, text in rows if (found := leaf_of_class.fullmatch(text))]
    read_class = class_reader([found[2] for found in printed])
    weighed = [(found[2], found[1].split(",")) for found in printed if found[1]]
    classes = classes_by_column([(label, list(map(printed_number, row))) for label, row in weighed])
    outline, features, widths = _Outline(), _Features(feature_names), set()
    rounded: list[tuple[int, str]] = []
    for number, depth, text in rows:
        with at(f"line {number}"):
            if found := leaf_of_class.fullmatch(text):
                weights = [
                    abs(printed_number(each)) for each in (found[1] or "").split(",") if each
                ]
                stats = tally([read_class(each) for each in classes], weights, sum(weights))
                outline.leaf(depth, Leaf((read_class(found[2]),), stats=stats))
                widths.add(1)
            elif found := re.fullmatch(r"value: \[(.*)\]", text):
                values = tuple(map(printed_number, found[1].split(",")))
                outline.leaf(depth, Leaf(values))
                widths.add(len(values))
            elif found := re.fullmatch(rf"(.+) (<=|> ?) ({NUMBER}|inf)", text):
                name, sign = features.name(found[1]), SIGNS[found[2].strip()]
                if found[3] == "inf":  # how scikit-learn parts blanks from the rest
                    outline.branch(depth, number, IsMissing(name, negated=sign == "<="))
                else:
                    left, is_rounded = _below(name, found[3])
                    rounded += [(number, found[3])] * is_rounded
                    outline.branch(depth, number, left if sign == "<=" else opposite(left))
            elif text.startswith("truncated branch"):
                raise FormatError("this branch is left out; print again with a larger max_depth")
            else:
                raise FormatError(f"{excerpt(text)} is neither a split nor a leaf")
    if len(widths) != 1 or 0 < len(printed) < sum(text.startswith("value: [") for *_, text in rows):
        raise FormatError("this is not one tree as scikit-learn's export_text prints it")
    width = widths.pop()
    outputs: list[Variable | str] = [f"{target}{each + 1}" for each in range(width)]
    if printed:
        labels = [*classes, *sorted(found[2] for found in printed)]
        outputs = [Variable(target, class_type([read_class(each) for each in labels]))]
    elif width == 1:
        outputs = [target]
    if not rounded_cuts:
        for number, text in rounded:
            with at(f"line {number}"):
                raise rounded_cut(text, _ENOUGH)
        refuse_merged_cuts(outline.root, _ENOUGH)
    notes = [f"Where {_UNSHOWN}, their outcome is `missing`."] * _route_blanks(outline.root)
    return finish(
        outline.root, features.all(), outputs, numbers=Kind.FLOAT32, types=types, notes=notes
    )


def _below(name: str, text: str) -> tuple[Condition, bool]:
    """The left side of a cut, which the model makes in single precision; and if it is rounded."""
    cut, places = float(read_number(text)), len(text.partition(".")[2])
    with np.errstate(over="ignore"):
        single = np.float32(cut)
    is_fine = bool(10.0**-places <= np.spacing(abs(single)) / 4)
    if not is_fine or f"{float(single):.{places}f}" == text:
        cut = float(single)
    # A cut is midway between two values, so it ends in 5, or in the zeros that pad it; -0 is none.
    is_rounded = not (is_fine or (places and text[-1] in "05" and (cut or text[0] != "-")))
    return below(Variable(name, Type(Kind.FLOAT32)), cut, inclusive=True, single=True), is_rounded


def _route_blanks(root: Draft) -> bool:
    """Send blanks towards the splits that part them from the rest, which shows that they got there.

    At any other split that a blank can reach it gets no outcome. Returns whether there is one.
    """
    drafts = [root]
    for draft in drafts:
        drafts += draft.children
    parted: dict[int, set[str]] = {}  # the inputs whose blanks are known to enter each draft
    for draft in reversed(drafts):
        parted[id(draft)] = set().union(*(parted[id(child)] for child in draft.children))
        if isinstance(draft.condition, IsMissing) and not draft.condition.negated:
            parted[id(draft)].add(draft.condition.name)
    has_holes, pending = False, [(root, parted[id(root)])]
    while pending:
        draft, blanks = pending.pop()
        name = next((x.name for each in draft.children for x in atoms(each.condition or TRUE)), "")
        taker = next((each for each in draft.children if name in parted[id(each)]), None)
        pending += [(x, blanks if x is taker else blanks - {name}) for x in draft.children]
        if name not in blanks or len(draft.children) != 2:
            continue
        if taker is None:
            draft.children.append(Draft(draft.line, IsMissing(name), Leaf((None,)), _UNSHOWN))
            has_holes = True
        elif isinstance(taker.condition, Compare):
            taker.condition = either(taker.condition, IsMissing(name))
    return has_holes


def read_spark(
    path: Path,
    *,
    tree: int | None = None,
    feature_names: Sequence[str] | None = None,
    target: str = DEFAULT_OUTPUT,
    types: Iterable[str] = (),
    encoding: str | None = None,
) -> Decision:
    lines = numbered_lines(path, encoding)
    starts = [row for row, (_, line) in enumerate(lines) if re.match(r"\s*Tree [0-9]+", line)]
    trees = [lines[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False)] or [lines]
    width = re.search(r"numFeatures=([0-9]{1,9})", lines[0][1]) if lines else None
    outline, features = _Outline(), _Features(feature_names, int(width[1]) if width else 0)
    # Each Else belongs to the last If without one, so the margins, lost in pasting, are not needed.
    depth, awaiting_else = 0, list[int]()
    for number, line in pick_tree(trees, tree):
        text = line.lstrip()
        with at(f"line {number}"):
            if text.startswith("Predict:"):
                outline.leaf(depth + 1, Leaf((printed_number(text.removeprefix("Predict:")),)))
            elif text.startswith("If ("):
                depth += 1
                awaiting_else.append(depth)
                outline.branch(depth, number, _spark_split(text, features))
            elif text.startswith("Else ("):
                if not awaiting_else:
                    raise FormatError("this Else has no If")
                depth = awaiting_else.pop()
                outline.branch(depth, number, _spark_split(text, features))
    if not (outline.root.leaf or outline.root.children):
        raise FormatError("this is not a tree as Spark's toDebugString prints it")
    notes = [f"This is tree {tree} of {len(trees):,}, not the whole model."] * (len(trees) > 1)
    return finish(outline.root, features.all(), [target], types=types, notes=notes)


def _spark_split(text: str, features: _Features) -> Condition:
    found = re.fullmatch(r"\w+ \(feature ([0-9]{1,6}) (?:(<=|>) (\S+)|(not )?in \{(.*)\})\)", text)
    if not found:
        raise FormatError(f"{excerpt(text)} is not a split")
    name = features.name(f"feature_{found[1]}")
    if found[2]:
        return Compare(name, SIGNS[found[2]], printed_number(found[3]))
    codes = one_of(name, tuple(Decimal(int(printed_number(each))) for each in found[5].split(",")))
    return opposite(codes) if found[4] else codes
