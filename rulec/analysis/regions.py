"""Each leaf's region, and the rows in it. The spec need not pass `check`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack

from rulec.data.options import ReadKeywords, read_options
from rulec.geometry.describing import describe_region
from rulec.geometry.lowering import Program, lower
from rulec.geometry.merging import merge_boxes
from rulec.geometry.notation import EMPTY, Notation
from rulec.geometry.paths import leaf_regions
from rulec.geometry.regions import Box, Region
from rulec.geometry.search import Search
from rulec.geometry.steps.trees import block_step, tree_of
from rulec.geometry.witnesses import as_datum
from rulec.spec.findings import Datum, row_as_json
from rulec.spec.model import Decision, Spec
from rulec.spec.printer import show_condition, show_outcome
from rulec.spec.types import Value
from rulec.support.collector import paused
from rulec.support.errors import OptionError
from rulec.support.prose import aligned, counted, listed
from rulec.support.records import Records

if TYPE_CHECKING:
    from rulec.data.table import Table

MEMBERS_SHOWN = 20
_MOST_BOXES_SHOWN = 64


@dataclass(frozen=True, repr=False)
class LeafRegion:
    name: str
    node: int
    members: list[str] | list[int] | None  # ids, or row numbers from 1; None without data
    _region: Region | None
    _boxes: list[Box] | None  # None if there are too many to show
    _owner: Regions = field(compare=False)

    @property
    def outcome(self) -> Datum | dict[str, Datum]:
        """The value of the output; with several outputs, a dict of them."""
        spec = self._owner.program.spec
        values = [_plain(value) for value in spec.leaves[self.node].values]
        names = [each.name for each in spec.outputs]
        return values[0] if len(values) == 1 else dict(zip(names, values, strict=True))

    @property
    def is_empty(self) -> bool:
        return self._boxes == []

    @cached_property
    def boxes(self) -> list[dict[str, Any]]:
        """Disjoint boxes, each a sympy set for every input. An empty region has none."""
        from rulec.geometry.symbolic import as_sympy

        program, boxes = self._owner.program, self._boxes
        if boxes is None:
            search = program.search(self._owner.max_steps)
            boxes = merge_boxes(search.boxes(self._region), search.full)
        return [
            {
                axis.name: as_sympy(axis, box.get(at, axis.all))
                for at, axis in enumerate(program.axes)
            }
            for box in boxes
        ]

    @property
    def condition(self) -> str:
        """The region in the language."""
        program = self._owner.program
        return show_condition(describe_region(self._region, program.axes), program.index)

    @property
    def products(self) -> list[str]:
        """Each box as a product of intervals or, if there are very many, the region's condition."""
        if self._boxes is None:
            return [self.condition]
        return [self._owner.notation.product(box) for box in self._boxes] or [EMPTY]

    @property
    def notation(self) -> str:
        return " ∪ ".join(self.products)

    def __repr__(self) -> str:
        return f"<{self.name}: {self.notation}>"

    def as_json(self) -> dict[str, Any]:
        outcome = self.outcome
        shown = row_as_json(outcome if isinstance(outcome, dict) else {"": outcome})
        found = {"name": self.name, "outcome": shown if isinstance(outcome, dict) else shown[""]}
        found |= {"region": self.notation, "condition": self.condition}
        return found if self.members is None else found | {"members": self.members}


class Regions(Records[LeafRegion]):
    """The leaves in file order. `str` gives the table that `rulec regions` prints."""

    def __init__(self, program: Program, max_steps: int | None) -> None:
        self.program = program
        self.max_steps = max_steps
        self.notation = Notation(program.axes)
        self.table: Table | None = None
        self.tests_columns = True  # rather than steps, which the data does not hold
        self.row_names: list[str] | list[int] = []

    def columns(self) -> dict[str, Sequence[object]]:
        spec = self.program.spec
        found: dict[str, Sequence[object]] = {
            "leaf": [leaf.name for leaf in self],
            "region": [leaf.notation for leaf in self],
            "condition": [leaf.condition for leaf in self],
        }
        for at, output in enumerate(spec.outputs):
            name = "outcome" if len(spec.outputs) == 1 else f"outcome {output.name}"
            found[name] = [_plain(spec.leaves[leaf.node].values[at]) for leaf in self]
        if self.table is not None:
            found["rows"] = [len(leaf.members or ()) for leaf in self]
            found["members"] = [leaf.members for leaf in self]
        return found

    def text(self, most: int | None = MEMBERS_SHOWN) -> str:
        spec = self.program.spec
        outcomes = [show_outcome(spec, spec.leaves[leaf.node]) for leaf in self]
        # Where each leaf's outcome is just its name, as in a textbook, a column would say it twice.
        named = outcomes != [leaf.name for leaf in self]
        heading = spec.outputs[0].name if len(spec.outputs) == 1 else "outcome"
        rows = [
            ["leaf", self.notation.header, heading * named, "members" * (self.table is not None)]
        ]
        for leaf, outcome in zip(self, outcomes, strict=True):
            first, *more = leaf.products
            members = "" if leaf.members is None else show_members(leaf.members, most)
            rows.append([leaf.name, first, outcome * named, members])
            rows += [["   ∪", product, "", ""] for product in more]
        return aligned([row if named else [*row[:2], row[3]] for row in rows])

    def __str__(self) -> str:
        return self.text()

    def as_json(self) -> dict[str, Any]:
        inputs = [axis.name for axis in self.program.axes]
        return {"inputs": inputs, "leaves": [leaf.as_json() for leaf in self]}


def _plain(value: Value | None) -> Datum:
    """A formula is given as its text."""
    return str.__str__(value) if isinstance(value, str) else as_datum(value)


def show_members(members: list[str] | list[int], most: int | None) -> str:
    if most is not None and len(members) > most:
        return listed(members, most)
    return ", ".join(map(str, members)) or "(no rows)"


def regions(
    spec: Spec,
    data: Any = None,
    *,
    step: str | None = None,
    id: str | None = None,
    max_steps: int | None = None,
    **read: Unpack[ReadKeywords],
) -> Regions:
    """The region of each leaf and, given data, its members.

    Members are named by the column `id` (by default one called "id"), or else by row number. In a
    spec with steps, `step` names the block; its regions are in terms of what it tests.
    """
    tree = tree_of(spec, step)
    program = lower(tree)
    result = Regions(program, max_steps)
    if data is None and id is not None:
        raise OptionError("an id column needs data")
    members = {} if data is None else _members(result, spec, step, data, id, read)
    search = program.search(max_steps)
    with paused():
        found = dict(leaf_regions(program, search, program.assumed))
        for node, name in tree.leaf_names.items():
            boxes = _few_boxes(search, found.get(node))
            region = None if boxes == [] else found[node]
            rows = None if data is None else members.get(node, [])
            result.append(LeafRegion(name, node, rows, region, boxes, result))
    return result


def _few_boxes(search: Search, region: Region | None) -> list[Box] | None:
    if region is None or not region.holes:
        return [region.box] if region else []
    if len(region.holes) > _MOST_BOXES_SHOWN:
        return [] if search.find(region) is None else None
    boxes = list(islice(search.boxes(region), _MOST_BOXES_SHOWN + 1))
    return None if len(boxes) > _MOST_BOXES_SHOWN else merge_boxes(boxes, search.full)


def _members(
    result: Regions, spec: Spec, step: str | None, data: Any, id: str | None, read: ReadKeywords
) -> dict[int, Any]:
    from rulec.scoring.rows.routing import members
    from rulec.scoring.scorer import scorer_of

    also = [id] if id else []
    if isinstance(spec, Decision):
        table = scorer_of(spec).read(data, read_options(read), also)
        by_leaf = members(spec, table)
    else:
        from rulec.scoring.steps.leaves import LeafFinder

        finder = LeafFinder(spec, [block_step(spec, step)])
        table = finder.read(data, read_options(read), also)
        (leaves,), scored = finder.place(table)
        if len(scored.refused):
            left_out = counted(len(scored.refused), "row")
            logging.getLogger("rulec").warning(
                "warning: left out %s with no answer, as in %s", left_out, scored.examples()[0]
            )
        nodes = enumerate(result.program.spec.leaves)
        by_leaf = {node: (leaves == at).nonzero()[0] for at, node in nodes}
        result.tests_columns = False
    result.table = table
    if id is None and table.find("id") is not None:
        id = "id"
    rows = range(len(table))
    names = result.row_names = (
        [table.text(id, row) for row in rows] if id else [row + 1 for row in rows]
    )
    return {node: [names[row] for row in found.tolist()] for node, found in by_leaf.items()}
