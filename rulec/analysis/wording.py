"""The whole condition of each leaf, in the fewest words."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from rulec.geometry.axes import LabelAxis
from rulec.geometry.cells import meet
from rulec.geometry.describing import describe_cells
from rulec.geometry.lowering import lower
from rulec.geometry.paths import leaf_regions
from rulec.geometry.regions import Box, Region
from rulec.geometry.shrinking import describe_within, shrink
from rulec.spec.blanks import written_inputs
from rulec.spec.conditions import IsMissing, all_of, atoms
from rulec.spec.model import Decision, Spec
from rulec.spec.printer import show_condition
from rulec.spec.types import Kind
from rulec.support.errors import UndecidedError

ALWAYS, NEVER = "always", "never"
_MOST_HOLES_SHRUNK = 30


def whole_conditions(spec: Spec, tree: Decision, blank: Collection[str] = ()) -> list[str]:
    """For the leaves of one of a spec's trees. Tests come in the order that a path meets them.

    Where `else` takes blanks and new labels, they go unsaid, except in the inputs in `blank`.
    """
    program = lower(tree)
    search, axes = program.search(), program.axes
    usual = _usual(spec, tree, blank)
    found = dict.fromkeys(tree.leaves, NEVER)
    for node, region in leaf_regions(program, search, Region({})):
        if program.assumed is None or search.is_empty(search.intersect(region, program.assumed)):
            continue
        within = {axis: cells for axis, cells in usual.items() if _touches(region, axis, usual)}
        care = search.intersect(program.assumed, Region(within))
        if care is None or search.is_empty(search.intersect(care, region)):
            care, within = program.assumed, {}
        if len(region.holes) <= _MOST_HOLES_SHRUNK:
            with suppress(UndecidedError):
                region = (
                    shrink(region, care, program.search() if region.holes else search) or region
                )
        tests = [describe_cells(axes[at], it, within.get(at)) for at, it in region.box.items()]
        inner = within | {at: meet(it, within.get(at, it)) for at, it in region.box.items()}
        rest = describe_within(Region({}, region.holes), axes, inner)
        text = show_condition(all_of([*tests, rest]), program.index)
        found[node] = ALWAYS if text == "true" else text
    return list(found.values())


def _touches(region: Region, axis: int, usual: Box) -> bool:
    if axis in region.box:
        return bool(meet(region.box[axis], usual[axis]))
    return bool(region.holes)


def _usual(spec: Spec, tree: Decision, blank: Collection[str]) -> Box:
    """The cells of the inputs as they are declared."""
    if spec.catch_all is None:
        return {}
    program, usual = lower(tree), Box()
    tests = (atom for node in tree.nodes if node.condition for atom in atoms(node.condition))
    said = {*blank, *(atom.name for atom in tests if isinstance(atom, IsMissing))}
    for each in written_inputs(spec):
        if (at := program.index.get(each.name)) is not None:
            axis = program.axes[at]
            is_closed = isinstance(axis, LabelAxis) and each.type.kind is Kind.LABELS
            size = len(axis.labels) if isinstance(axis, LabelAxis) and is_closed else axis.size
            if not each.type.missing and each.name not in said:
                usual[at] = (0, size)
            elif size < axis.size:
                usual[at] = (0, size, axis.size, axis.size + 1)
    return usual
