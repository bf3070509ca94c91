"""What every reader shares: numbers, places in messages, and putting the Spec together."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from decimal import Decimal
from numbers import Integral
from typing import TypeVar

from rulec.language.resolve.literals import is_int64
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Atom, Compare, Condition, IsMissing, Member, Within, atoms
from rulec.spec.model import Assume, Decision, Keyword, Leaf, Node
from rulec.spec.types import Kind, Type, Value, Variable
from rulec.support.errors import FormatError, LimitError, OptionError
from rulec.support.limits import MAX_DIGITS, MAX_INPUTS

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_KINDS = {Decimal: Kind.REAL, date: Kind.DATE, bool: Kind.BOOLEAN, str: Kind.CATEGORY}
_NOUNS = {Decimal: "number", date: "date", bool: "boolean", str: "label"}

Rule = tuple[Condition, Leaf, str]  # with its comment
Tree = TypeVar("Tree")


@contextmanager
def at(place: str) -> Iterator[None]:
    """Name the place of any FormatError raised inside."""
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{place}: {error}") from None


def excerpt(text: str) -> str:
    """A piece of a foreign file, quoted and short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def read_number(text: str) -> Decimal:
    """The exact value of a finite number."""
    text = text.strip()
    if not re.fullmatch(NUMBER + r"|[-+]?[0-9]+\.", text):
        raise FormatError(f"{excerpt(text)} is not a number")
    exponent = text.lower().partition("e")[2]
    if len(text) > MAX_DIGITS or abs(int(exponent or 0)) + len(text) > MAX_DIGITS:
        raise FormatError(f"the number {excerpt(text)} has more than {MAX_DIGITS} digits")
    if math.isinf(float(text)):
        raise FormatError(f"the number {excerpt(text)} is too large")
    return Decimal(text)


def read_unpadded(text: str) -> Decimal:
    """A number without the zeros that a program pads it with: 26.500 is 26.5, and 6.0 is 6."""
    number = read_number(text)
    short = exact_float(float(number))
    return short if short == number else number


def exact_float(number: float) -> Decimal:
    """The decimal that a model's float stands for, with no needless `.0`."""
    if not math.isfinite(number):
        raise FormatError(f"the model holds the number {number}")
    return Decimal(repr(number + 0.0).removesuffix(".0"))


def as_real(number: Decimal) -> Decimal:
    """A number as the language reads it on a `real`: no finer than a float64 or an int64."""
    nearest = exact_float(float(number))
    return number if nearest == number or is_int64(number) else nearest


def check_sort(variable: Variable, value: Value) -> None:
    """Refuse a label where a number belongs, and the like."""
    declared = variable.type
    kind = (
        Kind.REAL if declared.is_number else Kind.CATEGORY if declared.is_label else declared.kind
    )
    if _KINDS[type(value)] is not kind:
        raise FormatError(
            f"{excerpt(variable.name)} cannot be the {_NOUNS[type(value)]} {excerpt(str(value))}: "
            f"its type is {declared.kind}"
        )


def refuse_empty_text(values: Iterable[Value | None]) -> None:
    """For a source that tells the text "" from a blank, as no CSV file or sheet can."""
    if "" in values:
        raise FormatError(
            'it tests for the empty text "", but rulec reads an empty cell as a blank; '
            "give that value a name, or test for a blank"
        )


def pick_tree(trees: Sequence[Tree], tree: int | None) -> Tree:
    """The tree of an ensemble that the user asked for, counting from 0."""
    if not trees:
        raise FormatError("the model has no trees")
    if tree is None and len(trees) > 1:
        raise FormatError(
            f"the model combines {len(trees):,} trees in a way that rulec cannot read whole; "
            f"choose one with --tree N (in Python, tree=N), from 0 to {len(trees) - 1}"
        )
    if not (tree is None or (isinstance(tree, Integral) and 0 <= tree < len(trees))):
        raise OptionError(f"there is no tree {tree!r}: they are numbered 0 to {len(trees) - 1}")
    return trees[tree or 0]


def infer_type(name: str, values: Iterable[Value | None]) -> Type:
    """The widest type of these values, which must be of one sort. None is `missing`."""
    samples = {type(value): value for value in values}
    missing = type(None) in samples
    samples.pop(type(None), None)
    if len(samples) > 1:
        first, second, *_ = (
            f"the {_NOUNS[sort]} {excerpt(str(value))}" for sort, value in samples.items()
        )
        raise FormatError(f"{excerpt(name)} mixes {first} with {second}")
    return Type(_KINDS[next(iter(samples), str)], missing=missing)


def named_values(atom: Atom) -> Sequence[Value | None]:
    """The constants in a comparison; None stands for a test of `missing`."""
    if isinstance(atom, Compare):
        return (atom.value,)
    if isinstance(atom, Within):
        return [end for end in (atom.interval.low, atom.interval.high) if end is not None]
    return atom.values if isinstance(atom, Member) else (None,)


def is_ordering(atom: Atom) -> bool:
    return isinstance(atom, Within) or (isinstance(atom, Compare) and atom.operator[0] in "<>")


def rule_block(
    rules: Sequence[Rule], ordered: bool, otherwise: Leaf | None = None
) -> tuple[Node, ...]:
    """The nodes of a flat table: `if` and `elif` where the first match wins, else `when`."""
    first, later = (Keyword.IF, Keyword.ELIF) if ordered else (Keyword.WHEN, Keyword.WHEN)
    branches: list[Branch[Leaf | None]] = [
        Branch(later if position else first, *rule) for position, rule in enumerate(rules)
    ]
    if not branches and otherwise is None:
        raise FormatError("there are no rules")
    if otherwise is not None:
        branches.append(Branch(Keyword.ELSE, None, otherwise))
    return flatten(None if rules else otherwise, lambda leaf: leaf or branches)


def assemble(
    nodes: Sequence[Node],
    inputs: Iterable[Variable | str],
    outputs: Iterable[Variable | str],
    *,
    assumptions: Iterable[Condition] = (),
    notes: Iterable[str] = (),
) -> Decision:
    """A Spec with everything declared. A bare name takes the type that its uses imply.

    The notes, on what the source could not say exactly, become the opening comments.
    """
    assumed = tuple(map(Assume, assumptions))
    inputs, outputs = list(inputs), list(outputs)
    if len(inputs) > MAX_INPUTS:
        raise LimitError(f"there are more than {MAX_INPUTS:,} inputs")
    uses: dict[str, list[Atom]] = {each: [] for each in inputs if isinstance(each, str)}
    if uses:
        conditions = [node.condition for node in nodes] + [each.condition for each in assumed]
        for atom in (atom for each in conditions if each for atom in atoms(each)):
            if atom.name in uses:
                uses[atom.name].append(atom)
    spec = Decision(
        tuple(_input(each, uses[each]) if isinstance(each, str) else each for each in inputs),
        tuple(
            _output(each, [node.leaf.values[position] for node in nodes if node.leaf])
            for position, each in enumerate(outputs)
        ),
        nodes,
        assumptions=assumed,
        inputs_declared=bool(inputs),
        header=tuple(notes),
    )
    for role, variables in ("input", spec.inputs), ("output", spec.outputs):
        for name, times in Counter(each.name for each in variables).items():
            if not name:
                raise FormatError(f"an {role} has no name")
            if times > 1:
                raise FormatError(f"{times} {role}s are named {excerpt(name)}")
    return spec


def _input(name: str, uses: Sequence[Atom]) -> Variable:
    found = infer_type(name, (value for atom in uses for value in named_values(atom)))
    if found.kind in (Kind.CATEGORY, Kind.BOOLEAN) and any(map(is_ordering, uses)):
        raise FormatError(f"{excerpt(name)} is compared by order, but its values have none")
    return Variable(name, replace(found, missing=any(isinstance(each, IsMissing) for each in uses)))


def _output(output: Variable | str, values: Sequence[Value | None]) -> Variable:
    if isinstance(output, Variable):
        return output
    found = replace(infer_type(output, values), missing=False)
    if labels := tuple(dict.fromkeys(value for value in values if isinstance(value, str))):
        found = Type(Kind.LABELS, labels=labels)
    return Variable(output, found)
