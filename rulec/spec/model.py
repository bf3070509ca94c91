"""The Spec, its branches and its claims."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property, wraps
from typing import Self, TypeVar, cast

from rulec.spec.conditions import Condition
from rulec.spec.types import Span, Value, Variable
from rulec.support import hooks
from rulec.support.errors import OptionError
from rulec.support.files import PathLike, write_text

ROOT = -1
DEFAULT_OUTPUT = "outcome"
AnySpec = TypeVar("AnySpec", bound="Spec")
Result = TypeVar("Result")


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
    lists: tuple[tuple[str, tuple[Value, ...]], ...] = ()  # what it says of list steps, in order


@dataclass(frozen=True, slots=True)
class Require(Statement):
    condition: Condition  # `true` if there is no arrow
    outputs: Condition  # in a Decision its names are outputs; in a Policy either side names any
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Monotone(Statement):
    output: str
    input: str
    increasing: bool
    where: Condition | None = None
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Independent(Statement):
    """Changing only `input` moves `output` by no more than `within`. Only a Policy has one."""

    output: str
    input: str
    within: Decimal | None = None
    where: Condition | None = None
    span: Span | None = field(default=None, compare=False)


Claim = Example | Require | Monotone | Independent


@dataclass(frozen=True, slots=True)
class Learned(Statement):
    """The line `learned target = y, loss = squared, ..., splits = "9f3a..."`."""

    options: tuple[tuple[str, Value], ...]
    # The fingerprint of the splits that the statistics were made for; None means this spec's own.
    splits: str | None = field(default=None, compare=False)
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class CatchAll(Statement):
    """The line `else takes blanks and new labels`; see `rulec.spec.blanks`."""

    declared_missing: frozenset[str] = frozenset()  # the inputs that say `or missing` themselves
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Source:
    """The text that a spec was parsed from, which its spans index."""

    text: str
    file: str


@dataclass(frozen=True, repr=False)
class Spec:
    """Inputs, outputs and claims. Equality ignores layout, comments and positions."""

    inputs: tuple[Variable, ...]  # the declared ones, else the inferred in natural name order
    outputs: tuple[Variable, ...]
    _: KW_ONLY
    assumptions: tuple[Assume, ...] = ()
    claims: tuple[Claim, ...] = ()
    learned: Learned | None = None
    catch_all: CatchAll | None = None  # if set, the types of `inputs` are already widened
    inputs_declared: bool = True
    outputs_declared: bool = True
    header: tuple[str, ...] = field(default=(), compare=False)  # opening comment lines
    footer: tuple[str, ...] = field(default=(), compare=False)  # and closing ones
    # Set only by the parser. `dataclasses.replace` drops it, so an edited spec is printed afresh.
    source: Source | None = field(default=None, compare=False, init=False)

    def __str__(self) -> str:
        return self.source.text if self.source else hooks.text(self)

    def _repr_html_(self) -> str:
        return hooks.html(self)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[str, ...]]:
        return hooks.pickled(self)

    def __setstate__(self, state: dict[str, object]) -> None:
        """Open a pickle of format 1, which held the fields of a Decision."""
        object.__setattr__(self, "__class__", Decision)
        vars(self).update(state)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def save(self, path: PathLike) -> None:
        """Write the text to a file, atomically."""
        write_text(path, str(self))

    @cached_property
    def derived(self) -> dict[object, object]:
        """Where later stages keep what they compute from this spec; see `once`."""
        return {}


@dataclass(frozen=True, repr=False)
class Decision(Spec):
    """A spec that is one tree or table, held flat so that no depth can overflow a stack.

    `nodes` are in file order, so a parent precedes its block and a subtree is a slice.
    """

    nodes: Sequence[Node]  # a tuple, or a sequence over arrays that compares equal to one

    def __repr__(self) -> str:
        return f"<Spec: {len(self.inputs)} inputs, {len(self.leaves)} leaves>"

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
    def ends_in_else(self) -> bool:
        """Whether every block is `if ... else`, so that its shape leaves no gap or overlap."""
        nodes, shape = self.nodes, (Keyword.IF, Keyword.ELSE)
        return all(
            (nodes[it[0]].keyword, nodes[it[-1]].keyword) == shape for it in self.blocks.values()
        )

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


def decision_of(spec: Spec) -> Decision:
    """The tree of a spec, for a job that handles just one."""
    require_spec(spec)
    if not isinstance(spec, Decision):
        raise OptionError("this job handles one tree, and the spec has steps")
    return spec


def once(compute: Callable[[AnySpec], Result]) -> Callable[[AnySpec], Result]:
    """Keep a function's result with the spec that it was computed from."""

    @wraps(compute, updated=())
    def kept(spec: AnySpec) -> Result:
        derived = spec.derived
        if compute not in derived:
            derived[compute] = compute(spec)
        return cast(Result, derived[compute])

    return kept
