"""What the readers of printed trees share.

Each turns lines into `Draft`s. A printout does not say where blanks go, so none gets an outcome
that it does not show. Both sides of a split are read as printed, so an edited one keeps its faults.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from pathlib import Path

from rulec.data.options import read_options
from rulec.data.sources.text import read_text
from rulec.formats.read.assembling import (
    as_real,
    assemble,
    at,
    exact_float,
    excerpt,
    is_ordering,
    named_values,
    read_unpadded,
)
from rulec.formats.read.conforming import conform, opposite
from rulec.formats.read.declaring import Declarations
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Compare, Condition, IsMissing, Operator, atoms
from rulec.spec.layout import plain_spaces
from rulec.spec.model import Decision, Keyword, Leaf, Node, Stats
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError, OptionError

_ROUNDED = (
    "Printed numbers may be rounded, so a row very near a cut may go the other way in the model. "
    "A printout does not say where blanks go."
)
_EPOCH = date(1970, 1, 1).toordinal()
SIGNS: dict[str, Operator] = {"<=": "<=", ">=": ">=", "<": "<", ">": ">"}
Lines = list[tuple[int, str]]  # with their numbers


@dataclass
class Draft:
    line: int
    condition: Condition | None = None
    leaf: Leaf | None = None
    comment: str = ""
    children: list[Draft] = field(default_factory=list)


def numbered_lines(path: Path, encoding: str | None) -> Lines:
    text = plain_spaces(read_text(path, read_options({"encoding": encoding}).encoding))
    # knitr and reprex put a comment mark before each line of output.
    lines = re.split(r"\r\n?|\n", text)
    plain = (re.sub(r"^(##|#>)", "", line).rstrip() for line in lines)
    return [(number, line) for number, line in enumerate(plain, 1) if line]


def printed_number(text: str) -> Decimal:
    return as_real(read_unpadded(text))


def class_reader(labels: Sequence[str]) -> Callable[[str], Value]:
    """Printed classes are numbers or booleans only if all of them are."""
    if set(labels) <= {"True", "False"} or set(labels) <= {"TRUE", "FALSE"}:
        return lambda label: label[0] == "T"
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})(\.0)?", label) for label in labels):
        return lambda label: Decimal(label.removesuffix(".0"))
    return str


def _block(draft: Draft) -> Leaf | list[Branch[Draft]]:
    if draft.leaf:
        return draft.leaf
    if len(draft.children) < 2:
        raise FormatError(f"line {draft.line}: the tree is cut short beneath this line")
    first, second, *others = draft.children
    if not others and first.condition and opposite(first.condition) == second.condition:
        return [Branch(Keyword.IF, first.condition, first), Branch(Keyword.ELSE, None, second)]
    return [
        Branch(
            Keyword.WHEN if child.condition else Keyword.ELSE, child.condition, child, child.comment
        )
        for child in draft.children
    ]


def classes_by_column(rows: Sequence[tuple[str, Sequence[Decimal]]]) -> list[str]:
    """A printout names only each node's winner, which tells the class of its largest column."""
    names: dict[int, set[str]] = {}
    for label, weights in rows:
        if weights.count(max(weights)) == 1:
            names.setdefault(weights.index(max(weights)), set()).add(label)
    width = max((len(weights) for _, weights in rows), default=0)
    classes = [label for column in sorted(names) for label in names[column]]
    return classes if len(set(classes)) == len(classes) == len(names) == width else []


def tally(
    classes: Sequence[Value], weights: Sequence[Decimal], rows: Decimal | int
) -> Stats | None:
    if classes and len(classes) == len(weights):
        return Stats(counts=tuple(zip(classes, weights, strict=True)))
    return Stats(n=exact_float(float(rows))) if rows else None


def rounded_cut(text: str, setting: str) -> FormatError:
    return FormatError(
        f"the cut {text} was rounded in printing, so rows near it may go the wrong way; print "
        f"again with {setting}, or accept that with --rounded-cuts"
    )


def refuse_merged_cuts(root: Draft, setting: str) -> None:
    """A fitted tree has rows on both sides of each cut, unless rounding made two cuts one."""
    pending: list[tuple[Draft, frozenset[tuple[str, Value]]]] = [(root, frozenset())]
    while pending:
        draft, above = pending.pop()
        if isinstance(test := draft.condition, Compare) and is_ordering(test):
            if (test.name, test.value) in above:
                with at(f"line {draft.line}"):
                    raise rounded_cut(str(test.value), setting)
            above |= {(test.name, test.value)}
        pending += [(child, above) for child in reversed(draft.children)]


def finish(
    root: Draft,
    names: Sequence[str],
    outputs: Sequence[Variable | str],
    *,
    numbers: Kind = Kind.REAL,
    levels: Mapping[str, Sequence[str]] | None = None,
    types: Iterable[str] = (),
    notes: Sequence[str] = (),
) -> Decision:
    """Declare the inputs by the user's `types`, by all their `levels`, or by their tests."""
    declarations, levels = Declarations(types), levels or {}
    declarations.require_known(names)
    nodes = flatten(root, _block)
    listed: dict[str, dict[Value, None]] = {}
    cut, blank = set(), set()
    for atom in (atom for node in nodes if node.condition for atom in atoms(node.condition)):
        if isinstance(atom, IsMissing):
            blank.add(atom.name)
        elif is_ordering(atom):
            cut.add(atom.name)
        else:
            values = (value for value in named_values(atom) if value is not None)
            listed.setdefault(atom.name, {}).update(dict.fromkeys(values))
    inputs = []
    for name in names:
        if name not in listed:
            declared = Type(numbers)
        elif name in cut:
            raise FormatError(f"{excerpt(name)} is split both as a number and as a category")
        elif name in levels:
            declared = Type(Kind.LABELS, labels=tuple(filter(None, levels[name])))
        else:
            is_label = isinstance(next(iter(listed[name])), str)
            declared = Type(Kind.CATEGORY if is_label else Kind.INTEGER)
        given = declarations.of(name)
        declared = given.type if given else declared
        if declared.missing and name not in blank:
            raise OptionError(f"the printout does not say where a blank {excerpt(name)} goes")
        inputs.append(Variable(name, replace(declared, missing=name in blank)))
    retyped = {each.name: each for each in inputs if declarations.of(each.name)}
    if retyped:
        nodes = tuple(_restated(node, retyped) for node in nodes)
    return assemble(nodes, inputs, outputs, notes=[_ROUNDED, *notes])


def _restated(node: Node, inputs: Mapping[str, Variable]) -> Node:
    """A test in the type that the user declared. A model sees dates and booleans as numbers."""
    test = node.condition
    variable = inputs.get(next(atoms(test)).name) if test else None
    if test is None or variable is None:
        return node
    kind = variable.type.kind
    if kind in (Kind.DATE, Kind.BOOLEAN) and isinstance(test, Compare) and is_ordering(test):
        whole = conform(test, Variable(test.name, Type(Kind.INTEGER)))
        assert isinstance(whole, Compare)
        assert isinstance(whole.value, Decimal)
        if kind is Kind.BOOLEAN:
            if not 0 < Decimal(str(test.value)) < 1:
                raise FormatError(f"{excerpt(test.name)} is cut at {test.value}, so is no boolean")
            test = Compare(test.name, "=", test.operator[0] == ">")
        elif 1 <= (day := _EPOCH + int(whole.value)) <= date.max.toordinal():
            test = replace(whole, value=date.fromordinal(day))
        else:
            raise FormatError(f"{test.value} is not a count of days from 1970, as a date in R is")
    return replace(node, condition=conform(test, variable))
