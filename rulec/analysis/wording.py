"""The whole condition of each leaf, in the fewest words."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal

from rulec.geometry.axes import LabelAxis
from rulec.geometry.cells import contains, meet
from rulec.geometry.describing import describe_cells
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import leaf_regions
from rulec.geometry.regions import Box, Region
from rulec.geometry.shrinking import describe_within, shrink
from rulec.geometry.steps.plan import plan_of
from rulec.spec.blanks import written_inputs
from rulec.spec.computed import Computed
from rulec.spec.conditions import And, Compare, Condition, IsMissing, Or, Within, all_of, atoms
from rulec.spec.model import Decision, Spec
from rulec.spec.printer import show_condition
from rulec.spec.steps import Policy
from rulec.spec.types import Kind, Value
from rulec.support.errors import UndecidedError

ALWAYS, NEVER = "always", "never"
_MOST_HOLES_SHRUNK = 30


def whole_conditions(spec: Spec, tree: Decision, blank: Collection[str] = ()) -> list[str]:
    """For the leaves of one of a spec's trees. Tests come in the order that a path meets them.

    Where `else` takes blanks and new labels, they go unsaid, except in the inputs in `blank`.
    """
    program = lower(tree)
    search, axes = program.search(), program.axes
    usual = usual_cells(spec, tree, blank)
    written = {
        (atom.name, *cut)
        for node in tree.nodes
        for atom in (atoms(node.condition) if node.condition else ())
        for cut in _cuts(atom)
    }
    found = dict.fromkeys(tree.leaves, NEVER)
    for node, region in leaf_regions(program, search, Region({})):
        if program.assumed is None or search.is_empty(search.intersect(region, program.assumed)):
            continue
        within = {axis: cells for axis, cells in usual.items() if _touches(region, axis, usual)}
        within |= _computed_from_values(spec, program, region)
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
        text = show_condition(_as_written(all_of([*tests, rest]), program, written), program.index)
        found[node] = ALWAYS if text == "true" else text
    return list(found.values())


def _cuts(test: Condition) -> Sequence[tuple[Value | None, int]]:
    """Each number of a test, with 1 if it cuts just above it and -1 if just below."""
    if isinstance(test, Within):
        low, high, low_closed, high_closed = test.interval
        return [(low, -1 if low_closed else 1), (high, 1 if high_closed else -1)]
    if not isinstance(test, Compare):
        return []
    ways = {"<=": [1], ">": [1], "<": [-1], ">=": [-1]}.get(test.operator, [1, -1])
    return [(test.value, way) for way in ways]


def _as_written(
    condition: Condition, program: Program, written: Collection[tuple[str, Value | None, int]]
) -> Condition:
    """With the author's own numbers: `x < 1800`, though on integers that is `x <= 1799`."""
    if isinstance(condition, And | Or):
        return type(condition)(tuple(_as_written(it, program, written) for it in condition.parts))
    if not isinstance(condition, Compare | Within):
        return condition
    name = condition.name
    held = program.axes[program.index[name]].type
    if held.kind not in (Kind.INTEGER, Kind.DECIMAL):
        return condition

    def opened(end: Value | None, way: int) -> Decimal | None:
        if not isinstance(end, Decimal) or (name, end, way) in written:
            return None
        beyond = end + way * Decimal(1).scaleb(-held.places)
        return beyond if (name, beyond, -way) in written else None

    if isinstance(condition, Within):
        ends = condition.interval
        if ends.low_closed and (low := opened(ends.low, -1)) is not None:
            ends = ends._replace(low=low, low_closed=False)
        if ends.high_closed and (high := opened(ends.high, 1)) is not None:
            ends = ends._replace(high=high, high_closed=False)
        return Within(name, ends)
    way = {"<=": 1, ">=": -1}.get(condition.operator)
    if way and (value := opened(condition.value, way)) is not None:
        return Compare(name, "<" if way > 0 else ">", value)
    return condition


def _computed_from_values(spec: Spec, program: Program, region: Region) -> Box:
    """A formula is not missing where nothing that it names is."""
    axes, found = program.axes, Box()
    present = {axes[at].name for at, it in region.box.items() if not contains(it, axes[at].size)}
    for at, axis in enumerate(axes if isinstance(spec, Policy) else ()):
        if isinstance(axis.name, Computed) and axis.missing:
            plan = plan_of(spec)
            if all(
                it in present or not plan.axes[plan.index[it]].missing for it in axis.name.names
            ):
                found[at] = axis.present
    return found


def _touches(region: Region, axis: int, usual: Box) -> bool:
    if axis in region.box:
        return bool(meet(region.box[axis], usual[axis]))
    return bool(region.holes)


def usual_cells(spec: Spec, tree: Decision, blank: Collection[str]) -> Box:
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
