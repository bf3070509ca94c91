"""The Spec: a tree or rule table, held flat so that no depth can overflow a stack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

from rulec.spec.conditions import Condition
from rulec.spec.types import Span, Value, Variable
from rulec.support.errors import OptionError
from rulec.support.files import PathLike, write_text

ROOT = -1
DEFAULT_OUTPUT = "outcome"


class Keyword(StrEnum):
    WHEN = "when"
    IF = "if"
    ELIF = "elif"
    ELSE = "else"
    ALWAYS = "->"  # the only node of a spec that is a single `-> outcome`


@dataclass(frozen=True, slots=True)
class Stats:
    """The `[...]` after an outcome."""

    n: Decimal | None = None
    sd: Decimal | None = None
    counts: tuple[tuple[Value, Decimal], ...] = ()  # class → rows, or their weight
    fixed: bool = False
    extra: tuple[tuple[str, Decimal], ...] = ()  # any other `key = number`, such as weight


@dataclass(frozen=True, slots=True)
class Leaf:
    values: tuple[Value | None, ...]  # one for each output, in order; None is `missing`
    name: str | None = None
    stats: Stats | None = None
    span: Span | None = field(default=None, compare=False)  # from after `->` to the end of `[...]`


@dataclass(frozen=True, slots=True)
class Node:
    """One branch. It ends in `leaf`, or else the nodes that name it as parent are its block."""

    parent: int
    keyword: Keyword
    condition: Condition | None  # None for ELSE and ALWAYS
    leaf: Leaf | None
    # From the keyword to the end of the outcome or the colon.
    span: Span | None = field(default=None, compare=False)
    comment: str = field(default="", compare=False)  # at the end of its line, without the `#`
    comments_above: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """A line that is no branch. Its comments go with it when the spec is printed afresh."""

    comment: str = field(default="", compare=False)
    comments_above: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Assume(Statement):
    condition: Condition
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Example(Statement):
    inputs: tuple[tuple[str, Value | None], ...]
    outputs: tuple[tuple[str, Value | None], ...]  # by name; it may leave some out
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Require(Statement):
    condition: Condition
    outputs: Condition  # its names are outputs
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Monotone(Statement):
    output: str
    input: str
    increasing: bool
    where: Condition | None = None
    span: Span | None = field(default=None, compare=False)


Claim = Example | Require | Monotone


@dataclass(frozen=True, slots=True)
class Learned(Statement):
    """The line `learned target = y, loss = squared, ..., splits = "9f3a..."`."""

    options: tuple[tuple[str, Value], ...]
    # The fingerprint of the splits that the statistics were made for; None means this spec's own.
    splits: str | None = field(default=None, compare=False)
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Source:
    """The text that a spec was parsed from, which its spans index."""

    text: str
    file: str


@dataclass(frozen=True, repr=False)
class Spec:
    """A tree with its types and claims. Equality ignores layout, comments and positions.

    `nodes` are in file order, so a parent precedes its block and a subtree is a slice.
    """

    inputs: tuple[Variable, ...]  # the declared ones, else the inferred in natural name order
    outputs: tuple[Variable, ...]
    nodes: Sequence[Node]  # a tuple, or a sequence over arrays that compares equal to one
    assumptions: tuple[Assume, ...] = ()
    claims: tuple[Claim, ...] = ()
    learned: Learned | None = None
    inputs_declared: bool = True
    outputs_declared: bool = True
    header: tuple[str, ...] = field(default=(), compare=False)  # opening comment lines
    footer: tuple[str, ...] = field(default=(), compare=False)  # and closing ones
    # Set only by the parser. `dataclasses.replace` drops it, so an edited spec is printed afresh.
    source: Source | None = field(default=None, compare=False, init=False)

    def __str__(self) -> str:
        from rulec.spec.printer import render

        return self.source.text if self.source else render(self)

    def __repr__(self) -> str:
        return f"<Spec: {len(self.inputs)} inputs, {len(self.leaves)} leaves>"

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def _repr_html_(self) -> str:
        from rulec.pictures.html.notebook import spec_html

        return spec_html(self)

    def save(self, path: PathLike) -> None:
        """Write the text to a file, atomically."""
        write_text(path, str(self))

    @cached_property
    def derived(self) -> dict[str, Any]:
        """Where later stages keep what they compute from this spec, such as its Program."""
        return {}

    @cached_property
    def blocks(self) -> dict[int, list[int]]:
        """The branches beneath each node that is not a leaf, and beneath ROOT."""
        blocks: dict[int, list[int]] = {}
        for index, node in enumerate(self.nodes):
            blocks.setdefault(node.parent, []).append(index)
        return blocks

    @cached_property
    def leaves(self) -> dict[int, Leaf]:
        """The leaves by node index, in file order."""
        return {index: node.leaf for index, node in enumerate(self.nodes) if node.leaf}

    @cached_property
    def leaf_names(self) -> dict[int, str]:
        return {
            index: leaf.name or f"R{position}"
            for position, (index, leaf) in enumerate(self.leaves.items(), 1)
        }

    @property
    def stale(self) -> bool:
        """Whether the splits were edited after the statistics were learned."""
        from rulec.spec.printer import fingerprint

        return self.learned is not None and self.learned.splits not in (None, fingerprint(self))

    def path(self, index: int) -> list[int]:
        """The branches from the top down to this one."""
        path = []
        while index != ROOT:
            path.append(index)
            index = self.nodes[index].parent
        return path[::-1]


def require_spec(spec: object) -> None:
    if not isinstance(spec, Spec):
        raise OptionError(
            f"expected a Spec, not {type(spec).__name__}; read one with rulec.load or rulec.parse"
        )
