"""Make a literal translation read like something a person wrote.

A reader drafts each block as an `if` chain that ends in `else`, with a branch for everything that
its format's rules allow for: a blank at each test, no child that is true. Most of those can never
be taken, and most tests repeat what the path has settled. Tidying walks the draft with the region
that enters each block, drops the reader's own branches where nothing reaches them, and restates
the rest. A branch of the source stays even if it is dead, for `check` to find.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from rulec.geometry.cells import Cells, contains, join, meet, minus
from rulec.geometry.describing import describe_cells
from rulec.geometry.lowering import lower
from rulec.geometry.paths import Block
from rulec.geometry.regions import EVERYWHERE, Box, Region, fold, tested_axes
from rulec.spec.building import Branch, flatten
from rulec.spec.conditions import Condition, IsMissing, all_of, any_of, atoms
from rulec.spec.model import ROOT, Decision, Keyword, Leaf, Node

_Item = tuple[int, Region | None]  # a node of the draft, and what reaches it
_FEW_BRANCHES = 200  # beyond this, sets of cells grow too ragged to subtract one by one


def tidy(draft: Decision) -> tuple[Node, ...]:
    """The draft's nodes, tidied. The reader's own branches are those with a comment."""
    if draft.nodes[0].keyword is Keyword.ALWAYS:
        return tuple(draft.nodes)
    top: _Item = ROOT, EVERYWHERE
    return flatten(top, _Tidier(draft).expand)


class _Tidier:
    def __init__(self, draft: Decision) -> None:
        self.draft, self.nodes = draft, draft.nodes
        self.program = lower(draft)
        self.search = self.program.search()

    def expand(self, item: _Item) -> Leaf | Sequence[Branch[_Item]]:
        parent, entering = item
        while parent not in self.draft.leaves:
            reached = self._reached(parent, entering) if entering else {}
            block = self.draft.blocks[parent]
            kept = [node for node in block if node in reached or not self.nodes[node].comment]
            if len(kept) < 2 and (reached or not kept):
                parent = (kept or block)[-1]
                entering = reached.get(parent)
            elif entering and len(kept) == len(reached) and (cut := self._cut(reached, entering)):
                return cut
            else:
                return self._chain(kept, reached, entering)
        return self.draft.leaves[parent]

    def _reached(self, parent: int, entering: Region) -> dict[int, Region]:
        search = self.search
        # The holes of a long path are costly to search, and a block seldom depends on them.
        near = dict(Block(self.program, search, parent, Region(entering.box)).regions())
        reached = {}
        for node, region in near.items():
            whole = search.intersect(region, entering)
            if whole and (
                not self.nodes[node].comment
                or (
                    search.find(region) is not None
                    and search.find(search.intersect(whole, self.program.assumed)) is not None
                )
            ):
                reached[node] = whole
        return reached

    def _cut(self, reached: dict[int, Region], entering: Region) -> list[Branch[_Item]] | None:
        """A block that tests a single input, as disjoint sets of its values."""
        conditions = [
            self.search.restrict(self.program.conditions[node], entering.box) for node in reached
        ]
        tested = set().union(*(tested_axes(each) for each in conditions if each))
        if len(tested) != 1 or len(reached) > _FEW_BRANCHES:
            return None
        (number,) = tested
        axis = self.program.axes[number]
        left = within = entering.box.get(number, axis.all)
        has_blanks = contains(within, axis.size)
        branches: list[Branch[_Item]] = []
        for (node, region), condition in zip(reached.items(), conditions, strict=True):
            cells = meet(left, self._cells(condition, axis.all))
            if not cells:
                return None
            left = minus(left, cells)
            item = node, self.search.intersect(Region({number: cells}), region)
            described = describe_cells(axis, cells, within)
            branches.append(Branch(Keyword.WHEN, described, item, self.nodes[node].comment))
        if len(branches) == 2 and not has_blanks and not left:
            first, second = branches
            return [first._replace(keyword=Keyword.IF), _otherwise(second)]
        return branches

    def _cells(self, region: Region | None, whole: Cells) -> Cells:
        return fold(
            region,
            self.program.axes,
            lambda _, cells: cells,
            lambda parts: reduce(meet, parts, whole),
            join,
        )

    def _chain(
        self, kept: list[int], reached: dict[int, Region], entering: Region | None
    ) -> list[Branch[_Item]]:
        branches: list[Branch[_Item]] = []
        for node in kept:
            condition = self.nodes[node].condition
            if condition is not None and entering and node in reached:
                condition = self._restated(node, entering.box)
            keyword = Keyword.ELIF if branches else Keyword.IF
            item = node, reached.get(node)
            branches.append(Branch(keyword, condition, item, self.nodes[node].comment))
        *earlier, last = branches
        if last.condition is None or (earlier and kept[-1] in reached and self._says_all(branches)):
            branches[-1] = _otherwise(last)
        return branches

    def _restated(self, node: int, known: Box) -> Condition:
        axes = self.program.axes
        return fold(
            self.search.restrict(self.program.conditions[node], known),
            axes,
            lambda number, cells: describe_cells(axes[number], cells, known.get(number)),
            all_of,
            any_of,
        )

    def _says_all(self, branches: Sequence[Branch[_Item]]) -> bool:
        """Whether the last condition can give way to `else` without hiding where blanks go."""
        conditions: list[Condition] = [each.condition for each in branches if each.condition]
        found = [atom for condition in conditions[:-1] for atom in atoms(condition)]
        spelled = {atom.name for atom in found if isinstance(atom, IsMissing)}
        axes, index = self.program.axes, self.program.index
        return not any(atoms(conditions[-1])) or not any(
            axes[index[atom.name]].missing and atom.name not in spelled for atom in found
        )


def _otherwise(branch: Branch[_Item]) -> Branch[_Item]:
    return branch._replace(keyword=Keyword.ELSE, condition=None)
