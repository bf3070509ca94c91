"""The working that a student would show: four steps for each path, and why each split is sound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from rulec.analysis.regions import MEMBERS_SHOWN, LeafRegion, Regions, show_members
from rulec.geometry.cells import contains
from rulec.geometry.describing import describe_region
from rulec.geometry.notation import EMPTY, MOST_FACTORS, show_set
from rulec.geometry.paths import Block, descend
from rulec.geometry.regions import Box, Region, outside
from rulec.spec.conditions import Condition, Constant, all_of, atoms, conjuncts
from rulec.spec.model import ROOT, Keyword
from rulec.spec.printer import show_condition, show_name
from rulec.support.prose import counted, listed

# Past this many conditions or branches, the working counts them instead of listing them.
_MOST_LISTED = 24


def show_steps(regions: Regions) -> str:
    working = _Working(regions)
    lines = [f"Regions are written as {regions.notation.header}.", ""]
    for leaf in regions:
        lines += [*working.path(leaf), ""]
    return "\n".join([*lines, *working.splits()])


class _Working:
    def __init__(self, regions: Regions) -> None:
        self.regions = regions
        self.program = program = regions.program
        self.spec = program.spec
        self.search = program.search(regions.max_steps)
        self.position = {
            node: at for block in self.spec.blocks.values() for at, node in enumerate(block)
        }
        self.reaching = dict(descend(program, self.search, program.assumed))
        self.cells = {}
        if regions.table and regions.tests_columns and len(regions.table) <= MEMBERS_SHOWN:
            from rulec.scoring.rows.routing import cell_numbers

            self.cells = cell_numbers(program, regions.table)

    def _show(self, condition: Condition) -> str:
        return show_condition(condition, self.program.index)

    def _all(self, conditions: Sequence[Condition]) -> str:
        return ", ".join(map(self._show, conditions)) or "no conditions"

    def _conditions_upwards(self, node: int) -> Iterator[Condition]:
        """What is known at a branch, nearest first: each condition met, and each one passed."""
        nodes, program = self.spec.nodes, self.program
        while node != ROOT:
            branch = nodes[node]
            known = [branch.condition] if branch.condition else []
            if branch.keyword in (Keyword.ELIF, Keyword.ELSE):
                at = self.position[node]
                for passed in self.spec.blocks[branch.parent][max(0, at - _MOST_LISTED - 1) : at][
                    ::-1
                ]:
                    rest = self.search.intersect(outside([program.conditions[passed]]))
                    known.append(describe_region(rest, program.axes))
            yield from known
            node = branch.parent
        yield from (each.condition for each in reversed(self.spec.assumptions))

    def path(self, leaf: LeafRegion) -> Iterator[str]:
        nearest = list(islice(self._conditions_upwards(leaf.node), _MOST_LISTED + 1))
        whole = all_of(nearest[:_MOST_LISTED][::-1])
        parts = () if whole == Constant(True) else conjuncts(whole)
        cut_short = "... (a long path; its last conditions are) " * (len(nearest) > _MOST_LISTED)
        axes = self.program.axes
        own: dict[int, list[Condition]] = {}
        if len(axes) <= MOST_FACTORS:
            own = {at: [] for at in range(len(axes))}
        joint = []
        for part in parts:
            names = {atom.name for atom in atoms(part)}
            if len(names) == 1:
                own.setdefault(self.program.index[names.pop()], []).append(part)
            else:
                joint.append(part)
        yield leaf.name
        yield f"  1. Trace the path: {cut_short}{self._all(parts)}"
        yield "  2. Group its conditions by predictor:"
        yield from (f"       {show_name(axes[at].name)}: {self._all(own[at])}" for at in own)
        if joint:
            yield f"       on several at once: {self._all(joint)}"
        yield "  3. Intersect them:"
        for at in () if cut_short else own:
            region = self.program.region(all_of(own[at]))
            cells = region.box.get(at, axes[at].all) if region else ()
            yield f"       {show_name(axes[at].name)} ∈ {show_set(axes[at], cells)}"
        verdict = ", so the path contradicts itself and no input can follow it" * leaf.is_empty
        yield f"     {leaf.name} = {leaf.notation}{verdict}"
        yield from self._observations(leaf)

    def _observations(self, leaf: LeafRegion) -> Iterator[str]:
        table, members = self.regions.table, leaf.members
        if table is None or members is None:
            yield "  4. Test each observation: none were given (--data FILE)"
            return
        yield "  4. Test each observation:"
        region = self.reaching.get(leaf.node)
        for row, name in enumerate(self.regions.row_names if self.cells and region else ()):
            assert region is not None
            yield f"       {name}: {self._test(region, row)}"
        yield f"     members of {leaf.name}: {show_members(members, MEMBERS_SHOWN)}"

    def _test(self, region: Region, row: int) -> str:
        table, axes = self.regions.table, self.program.axes
        assert table is not None
        point: Box = {
            at: (int(cells[row]), int(cells[row]) + 1) for at, cells in self.cells.items()
        }
        passed: list[str] = []
        failed: list[str] = []
        for at, cells in sorted(region.box.items()):
            axis, inside = axes[at], contains(cells, point[at][0])
            value = f"{show_name(axis.name)} = {table.text(axis.name, row).strip() or 'missing'}"
            (passed if inside else failed).append(
                f"{value} {'∈' if inside else '∉'} {show_set(axis, cells)}"
            )
        if self.search.restrict(region, point) is not None:
            return ", ".join(["yes", *passed])
        return ", ".join(["no", *(failed or ["it fails a condition on several predictors"])])

    def _name(self, region: Region | None) -> str:
        boxes = list(islice(self.search.boxes(region), 5))
        if len(boxes) < 5:
            return self.regions.notation.union(boxes)
        if region is not None and len(region.holes) > _MOST_LISTED:
            return f"a region of many boxes, such as {self.regions.notation.product(boxes[0])}"
        return self._show(describe_region(region, self.program.axes))

    def splits(self) -> Iterator[str]:
        sound = True
        for parent, nodes in self.spec.blocks.items():
            entering = self.program.assumed if parent == ROOT else self.reaching.get(parent)
            if entering is None or self.spec.nodes[nodes[0]].keyword is Keyword.ALWAYS:
                continue
            block = Block(self.program, self.search, parent, entering)
            span = self.spec.nodes[nodes[0]].span
            yield f"Split{f' at line {span.line}' if span else ''}: {self._name(entering)} enters"
            for at, node in enumerate(nodes[:_MOST_LISTED], 1):
                name = f" ({self.spec.leaf_names[node]})" if node in self.spec.leaves else ""
                yield f"  branch {at}{name} takes {self._name(self.reaching.get(node))}"
            if len(nodes) > _MOST_LISTED:
                yield f"  and {counted(len(nodes) - _MOST_LISTED, 'more branch', 'more branches')}"
            overlap, gap = self._overlap(block), self._gap(block)
            sound &= not (overlap or gap)
            yield overlap or f"  disjoint: any two branches meet in {EMPTY}"
            yield gap or "  cover: their union is all that enters"
            yield ""
        if sound:
            yield "The branches of each split are disjoint and together equal what enters it,"
            yield "so the leaves are disjoint and cover the space."
        else:
            yield "So some inputs do not reach exactly one leaf; `rulec check` lists them."

    def _overlap(self, block: Block) -> str | None:
        for first, second, both, _ in block.overlaps():
            branches = listed([first + 1, second + 1])
            return f"  not disjoint: branches {branches} both take {self._name(both)}"
        return None

    def _gap(self, block: Block) -> str | None:
        if block.gap() is None:
            return None
        return f"  no cover: no branch takes {self._name(block.leftover)}"
