"""What a tree diagram shows: its forks, its leaves, and what is folded away.

A `when` block is one fork. An `if` block is unfolded as a reader would draw it: neighbouring
branches on one input share a fork, whose last twig leads on to the rest of the chain.

    if x <= 1 -> a                      x
    elif x <= 4 -> b           ≤ 1   > 1, ≤ 4   > 4
    elif y > 0 -> c             a       b        y
    else -> d                                > 0   ≤ 0

Forks open largest first until the picture is full, so the work is that of the part shown.
"""

from __future__ import annotations

import heapq
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations, count, groupby, takewhile
from typing import Literal, NamedTuple

from rulec.geometry.cells import Cells, join, meet, minus
from rulec.geometry.describing import describe_cells
from rulec.geometry.lowering import Program
from rulec.geometry.paths import Block, branch_region
from rulec.geometry.regions import EVERYWHERE, Box, Region, outside
from rulec.geometry.search import Search
from rulec.pictures.data.tallies import subtree_stop
from rulec.pictures.draw.phrases import is_denial, is_whole_test, phrase, predicate
from rulec.spec.conditions import Atom, Condition, IsMissing, Or, atoms
from rulec.spec.model import Keyword
from rulec.support.errors import UndecidedError
from rulec.support.prose import counted

_LONGEST_CHAIN = 10  # forks; a longer `if` block is drawn as one list
_LEAST_SHOWN = 8  # branches of a block that is too wide to show whole
_DEEPEST_PATH = 40
_STEPS_A_QUESTION = 50_000


class Label(NamedTuple):
    text: str
    beneath: str = ""  # the same without the input's name, for where the fork's title gives it


@dataclass(eq=False, slots=True)
class Twig:
    """An edge and what it leads to, which is the spec's nodes from `start` up to `stop`."""

    kind: Literal["fork", "leaf", "folded", "gap", "nothing"]
    label: Label
    start: int
    stop: int
    depth: int
    title: str = ""  # of a fork
    subject: str = ""  # the input that all of a fork's branches test
    fault: Literal["", "gap", "overlap", "never reached"] = ""
    is_lit: bool = False
    is_block: bool = False  # one branch and its block, rather than several branches
    after: int = 0  # the last branch of the block that has this gap
    twigs: list[Twig] = field(default_factory=list)


@dataclass(slots=True)
class _Folded:
    """A twig that may yet be opened, to show a block from one of its branches on."""

    twig: Twig
    block: Block
    position: int
    box: Box  # around what gets this far


class Sketch:
    def __init__(
        self,
        program: Program,
        lit: Collection[int],
        weights: Sequence[float],
        usual: Box | None = None,
    ) -> None:
        """`lit` are the nodes to highlight, and `weights[n]` is the weight before node `n`.

        What lies outside `usual` goes without saying in the labels.
        """
        self._usual = usual or {}
        self._program, self._spec = program, program.spec
        self._search = Search(program.axes)
        self._lit, self._weights = lit, weights
        self._waiting: list[tuple[bool, float, int, _Folded]] = []
        self._turn = count()

    def draw(self, first: int, max_leaves: int, max_depth: int) -> Twig:
        """The tree from the branch `first` to the end of its block."""
        top = self._spec.nodes[first].parent
        root = Twig("folded", Label(""), first, subtree_stop(self._spec, top), 0)
        root.is_lit = top in self._lit
        if self._spec.nodes[first].keyword is Keyword.ALWAYS:
            root.kind = "leaf"
            return root
        entering = branch_region(self._program, self._search, top) or EVERYWHERE
        block = Block(self._program, self._search, top, entering)
        position = block.nodes.index(first)
        passed = (self._program.conditions[node] for node in block.nodes[:position])
        left = self._search.intersect(Region(entering.box), outside(passed)) or entering
        self._wait(root, block, position, left.box)
        room = max_leaves - 1
        while self._waiting:
            folded = heapq.heappop(self._waiting)[-1]
            twig = folded.twig
            if twig.depth >= (max(max_depth, _DEEPEST_PATH) if twig.is_lit else max_depth):
                continue
            wanted = self._fork_size(folded)
            places = room + (folded.position + wanted == len(folded.block.nodes))
            if wanted <= places or places > _LEAST_SHOWN or twig.is_lit or twig is root:
                self._open(
                    folded, wanted, wanted if wanted <= max(places, 3) else max(places - 1, 2)
                )
                room -= len(twig.twigs) - 1
        return root

    def _wait(self, twig: Twig, block: Block, position: int, box: Box) -> None:
        weight = self._weights[twig.stop] - self._weights[twig.start]
        folded = _Folded(twig, block, position, box)
        heapq.heappush(self._waiting, (not twig.is_lit, -weight, next(self._turn), folded))

    def _subject(self, node: int) -> int | None:
        """The one axis that a branch tests, if there is just one."""
        condition, region = self._spec.nodes[node].condition, self._program.conditions[node]
        names = {atom.name for atom in atoms(condition)} if condition else set()
        is_simple = len(names) == 1 and not (region and region.holes)
        is_simple = is_simple and not any(map(is_whole_test, names))
        return self._program.index[names.pop()] if is_simple else None

    def _fork_size(self, folded: _Folded) -> int:
        """How many of the block's remaining branches share the next fork."""
        block = folded.block
        left = len(block.nodes) - folded.position
        if not block.ordered:
            return left
        sizes: list[int] = []
        for subject, group in groupby(block.branches[folded.position :], self._subject):
            size = len(list(group))
            sizes += [1] * size if subject is None else [size]
            if len(sizes) > _LONGEST_CHAIN:
                return left
        return left if len(sizes) == 1 else sizes[0]

    def _open(self, folded: _Folded, wanted: int, shown: int) -> None:
        twig, block, first = folded.twig, folded.block, folded.position
        nodes = block.nodes[first : first + wanted]
        tests = [node for node in nodes if node != block.otherwise]
        subjects = set(map(self._subject, tests))
        axis = subjects.pop() if len(subjects) == 1 else None
        twig.kind = "fork"
        words = _Words(self._program, folded, nodes, tests, axis, self._usual)
        twig.title, twig.subject = words.title, words.subject
        lit = [at for at, node in enumerate(nodes) if node in self._lit][:shown]
        unlit = [at for at in range(shown) if at not in lit]
        chosen = sorted(lit + unlit[: shown - len(lit)])
        last = nodes[chosen[-1]]
        regions = dict(takewhile(lambda found: found[0] <= last, block.regions()))
        edges = [*block.nodes[first : first + wanted + 1], twig.stop]
        for before, at in zip([-1, *chosen], [*chosen, wanted], strict=True):
            if at > before + 1:
                label = Label(counted(at - before - 1, "more branch", "more branches"))
                twig.twigs.append(
                    Twig("folded", label, edges[before + 1], edges[at], twig.depth + 1)
                )
            if at < wanted:
                below = Twig("leaf", words.label(at), edges[at], edges[at + 1], twig.depth + 1)
                twig.twigs.append(self._finish(below, regions.get(below.start)))
        if not block.ordered:
            self._mark_overlaps([each for each in twig.twigs if each.start in regions], regions)
        if first + wanted < len(block.nodes):
            rest = Twig("folded", words.rest, edges[wanted], twig.stop, twig.depth + 1)
            rest.is_lit = any(node in self._lit for node in block.nodes[first + wanted :])
            twig.twigs.append(rest)
            self._wait(rest, block, first + wanted, words.left)
        elif block.otherwise is None and self._has_inputs(block.leftover, unsure=False):
            gap = Twig("gap", words.rest, twig.stop, twig.stop, twig.depth + 1, fault="gap")
            gap.is_lit, gap.after = twig.is_lit and not lit, block.nodes[-1]
            twig.twigs.append(gap)

    def _finish(self, twig: Twig, region: Region | None) -> Twig:
        twig.is_lit = twig.start in self._lit
        if twig.start in self._spec.blocks:
            twig.kind, twig.is_block = "folded", True
        if region is None or not self._has_inputs(region, unsure=True):
            twig.fault = "never reached"
        elif twig.kind == "folded":
            self._wait(twig, Block(self._program, self._search, twig.start, region), 0, region.box)
        return twig

    def _mark_overlaps(self, twigs: list[Twig], regions: dict[int, Region]) -> None:
        for first, second in combinations(twigs, 2):
            common = self._search.intersect(regions[first.start], regions[second.start])
            if self._has_inputs(common, unsure=False):
                first.fault = second.fault = "overlap"

    def _has_inputs(self, region: Region | None, unsure: bool) -> bool:
        if region is None or not region.holes:
            return region is not None
        search = Search(self._program.axes, _STEPS_A_QUESTION + 200 * len(region.holes))
        try:
            return search.find(region) is not None
        except UndecidedError:
            return unsure


class _Words:
    """A fork's title, the label of each branch, and the label of whatever they leave."""

    def __init__(
        self,
        program: Program,
        folded: _Folded,
        nodes: list[int],
        tests: list[int],
        axis: int | None,
        usual: Box,
    ) -> None:
        self._written = [program.spec.nodes[node].condition for node in nodes]
        self._is_question = axis is None and len(tests) == 1
        self._is_list = axis is None and len(tests) > 1 and folded.block.ordered
        self._taken: list[Cells] = []
        self._is_narrowed: list[bool] = []  # by earlier branches
        self.left = folded.box
        self.title = "first match" if self._is_list else ""
        self.subject = ""
        self.rest = Label("no" if self._is_question else "otherwise")
        if self._is_question and self._written[0]:
            self.title = f"{phrase(self._written[0])}?"
        if axis is None:
            return
        self._axis = program.axes[axis]
        left = folded.box.get(axis, self._axis.all)
        self._within = left = meet(left, usual.get(axis, left)) or left
        for node in tests:
            region = program.conditions[node]
            own = meet(self._within, region.box.get(axis, left)) if region else ()
            self._taken.append(meet(left, own))
            self._is_narrowed.append(self._taken[-1] != own)
            if folded.block.ordered:
                left = minus(left, self._taken[-1])
        left = minus(left, join(self._taken))
        self.subject = self._axis.name
        if left:
            self.rest, self.left = self._of_cells(left), folded.box | {axis: left}

    def _of_cells(self, cells: Cells) -> Label:
        if cells == self._within:
            return Label("otherwise")
        return _label_of(describe_cells(self._axis, cells, self._within))

    def label(self, position: int) -> Label:
        written = self._written[position]
        if written is None:
            return self.rest
        if self._taken:
            cells = self._taken[position]
            as_written = isinstance(written, (Atom, Or)) and not self._is_narrowed[position]
            if as_written or cells in ((), self._within):
                return _label_of(written)
            return self._of_cells(cells)
        number = f"{position + 1}. " if self._is_list else ""
        return Label("yes" if self._is_question else number + phrase(written))


def _label_of(condition: Condition) -> Label:
    match condition:
        case Or(parts=(first, IsMissing(negated=False))) if not is_denial(first):
            return Label(f"{phrase(first)} or missing", predicate(condition))
    return Label(phrase(condition), predicate(condition))
