"""Test cases for a spec with steps.

A block on inputs gives the rows that it would give alone. Where a block tests a step, the prover
finds inputs that lead to each branch, and that put the step on each cut and close to either side.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from rulec.data.sources.headers import with_added
from rulec.formats.tables.cases import boundary_rows
from rulec.formats.tables.writing import Cell, as_csv, as_workbook, cell_text
from rulec.formats.write.policies import exact_limit, results_of
from rulec.geometry.axes import NumberAxis
from rulec.geometry.lowering import Program
from rulec.geometry.paths import descend
from rulec.geometry.regions import EVERYWHERE, Region, fold
from rulec.geometry.steps.plan import Plan
from rulec.geometry.witnesses import as_datum, pick_value
from rulec.scoring.steps.scorer import step_scorer_of
from rulec.spec.conditions import Operator
from rulec.spec.findings import Datum
from rulec.spec.model import ROOT, Keyword, Leaf, Node
from rulec.spec.types import Kind
from rulec.verifier.steps.answers import wire
from rulec.verifier.steps.methods.method import allowance
from rulec.verifier.steps.prover import Prover
from rulec.verifier.steps.terms.terms import Term
from rulec.verifier.steps.witnesses import tidied

Row = dict[str, Datum]
_STEPS_A_ROW = 300_000  # a row that is harder to find is left out
_NEARNESS = [Decimal(each) for each in ("0.001", "0.03", "1")]  # as shares of a cut, tried in turn
_SIDES: list[tuple[int, Operator, Operator]] = [(-1, "<", ">="), (1, ">", "<=")]


def write_cases(
    plan: Plan, *, output: str | None = None, refused: bool = False, workbook: bool = False
) -> str | bytes:
    """With `refused`, rows that must get no answer are kept, and a last column says why."""
    scorer, names = step_scorer_of(plan.policy), results_of(plan, output)
    found = (tuple(row[name] for name in scorer.needed) for row in _Finder(plan).rows())
    rows = list(dict.fromkeys(found))
    columns = {name: [row[at] for row in rows] for at, name in enumerate(scorer.needed)}
    scored = scorer.score(scorer.read(columns or {"": [None]}), names)
    reasons = dict(zip(scored.refused.tolist(), scored.reasons(scored.refused), strict=True))
    results = zip(*(scored.results[name].array().tolist() for name in names), strict=True)
    table: list[Sequence[Cell]] = [with_added(scorer.needed, names + ["reason"] * refused)]
    for at, (row, outcomes) in enumerate(zip(rows, results, strict=True)):
        if at not in reasons:
            table.append([*row, *map(_cell, outcomes), *[None] * refused])
        elif refused:
            table.append([*row, *[None] * len(names), reasons[at]])
    return as_workbook(table) if workbook else as_csv(table)


def _cell(outcome: Any) -> Cell:
    if isinstance(outcome, list):
        return ";".join(map(cell_text, outcome))
    cell: Cell = None if outcome != outcome else outcome
    return as_datum(Decimal(repr(cell))) if isinstance(cell, float) else cell


class _Finder:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._wiring, self._search = plan, wire(plan), plan.search()
        self._circuit = self._wiring.circuit
        self._prover = Prover(self._circuit, self._search)
        self._names = [plan.axes[number].name for number in plan.needed]

    def rows(self) -> Iterator[Row]:
        plan = self._plan
        usual = {
            it.name: as_datum(pick_value(it, it.all))
            for it in map(plan.axes.__getitem__, plan.needed)
        }
        yield (usual := self._find() or usual)
        untested = set(plan.needed)
        for tree in (tree for stage in plan.stages for tree in stage.trees):
            if all(number < len(plan.policy.inputs) for number in tree.tested):
                untested -= set(tree.tested)
                yield from (usual | row for row in boundary_rows(tree, tree.tested))
            else:
                yield from filter(None, self._through_steps(tree))
        bare = plan.program([Node(ROOT, Keyword.ALWAYS, None, Leaf(()))])
        yield from (usual | row for row in boundary_rows(bare, sorted(untested)))

    def _find(self, *conditions: Term) -> Row | None:
        wiring = self._wiring
        wanted = self._circuit.all([wiring.typed, wiring.assumed, *conditions])
        self._search.max_steps = self._search.steps + 2 * _STEPS_A_ROW
        with allowance(self._search, _STEPS_A_ROW):
            if (row := self._prover.find(wanted)) is not None:
                return wiring.inputs.row(tidied(self._prover, row, wanted), self._names)
        return None

    def _through_steps(self, tree: Program) -> Iterator[Row | None]:
        entering: dict[int, Region] = {ROOT: EVERYWHERE}
        done: set[tuple[int, int, int]] = set()
        for node, region in descend(tree, self._plan.search(), EVERYWHERE):
            entering[node], parent = region, tree.spec.nodes[node].parent
            yield self._find(self._wiring.region(region))
            for axis, edge in _edges(tree, node):
                if (parent, axis, edge) not in done:
                    done.add((parent, axis, edge))
                    yield from self._beside(self._wiring.region(entering[parent]), axis, edge)

    def _beside(self, there: Term, number: int, edge: int) -> Iterator[Row | None]:
        """Rows with a value on a cut, and as near to it as can be found on each side."""
        axis, circuit, held = self._plan.axes[number], self._circuit, self._wiring.axis(number)
        if not isinstance(axis, NumberAxis) or not axis.type.is_number:
            for cell in (edge - 1, edge):
                yield self._find(there, self._wiring.test(number, (cell, cell + 1)))
            return
        cut, _ = exact_limit(axis, edge)
        there = circuit.all([there, self._wiring.test(number, axis.present)])

        yield self._find(there, circuit.compare(held.value, "=", Fraction(cut)))
        gaps = [max(abs(cut), Decimal(1)) * share for share in _NEARNESS]
        if axis.type.kind in (Kind.INTEGER, Kind.DECIMAL):
            step = Decimal(1).scaleb(-axis.type.places)
            gaps = [step, *(gap for gap in gaps if gap > step)]
        for way, beyond, within in _SIDES:
            side = circuit.compare(held.value, beyond, Fraction(cut))
            near = (circuit.compare(held.value, within, Fraction(cut + way * gap)) for gap in gaps)
            yield next(filter(None, (self._find(there, side, each) for each in near)), None)


def _edges(tree: Program, node: int) -> list[tuple[int, int]]:
    """Each axis that a branch tests, with each edge at which it is cut."""
    return fold(
        tree.conditions[node],
        tree.axes,
        lambda axis, cells: [(axis, edge) for edge in cells if 0 < edge < tree.axes[axis].size],
        lambda parts: [each for part in parts for each in part],
        lambda parts: [each for part in parts for each in part],
    )
