"""The tree as a diagram."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from matplotlib.axes import Axes

from rulec.data.options import ReadKeywords, ReadOptions, read_options
from rulec.geometry.lowering import Program, lower
from rulec.geometry.paths import descend
from rulec.geometry.regions import Region
from rulec.geometry.steps.trees import Part, step_named
from rulec.language.locating import located
from rulec.pictures.data.choosing import chosen_part, findings_up_to
from rulec.pictures.data.faults import faults_in
from rulec.pictures.data.rows import fixed_inputs, run_row
from rulec.pictures.data.tallies import Tally
from rulec.pictures.data.targets import require_data
from rulec.pictures.draw.palette import Palette
from rulec.pictures.tree.diagram import SHOWN_DEPTH, SHOWN_LEAVES, WIDEST_DOWNWARDS, Diagram
from rulec.pictures.tree.panels import Panels, addends_of, first_few, sums_in
from rulec.scoring.steps.leaves import leading_to
from rulec.spec.model import ROOT, Decision, Spec, require_spec
from rulec.spec.printer import show_name
from rulec.spec.steps import Policy, Step
from rulec.support.errors import OptionError
from rulec.support.prose import listed
from rulec.verifier.check.checking import check

MOST_LEAVES = 2_000


def plot_tree(
    spec: Spec,
    data: Any = None,
    target: Any = None,
    *,
    step: str | None = None,
    term: int | None = None,
    row: Mapping[str, Any] | None = None,
    output: str | None = None,
    max_leaves: int = SHOWN_LEAVES,
    max_depth: int = SHOWN_DEPTH,
    from_line: int | None = None,
    direction: str | None = None,
    ax: Axes | None = None,
    **read: Unpack[ReadKeywords],
) -> Axes:
    """Draw the tree, with its gaps, overlaps and dead branches marked.

    Leaves show their training counts, or the rows of `data` that they take, with the mean or the
    class shares of `target`. The path of `row` is highlighted. What lies past `max_leaves` or
    `max_depth` is folded; `from_line` draws from the branch on that line to the end of its block.
    `direction` is "down" or "right"; by default a tree grows down if it fits a page.

    With steps, `step` names a block. A sum or a scorecard gets a panel for each term, unless `term`
    picks one, counting from 1.
    """
    require_spec(spec)
    require_data(data, target)
    options = read_options(read)
    if not (isinstance(max_leaves, int) and 2 <= max_leaves <= MOST_LEAVES):
        raise OptionError(f"max_leaves must be from 2 to {MOST_LEAVES:,}, not {max_leaves!r}")
    if not (isinstance(max_depth, int) and max_depth > 0):
        raise OptionError(f"max_depth must be a positive whole number, not {max_depth!r}")
    if direction not in (None, "down", "right"):
        raise OptionError(f"direction must be down or right, not {direction!r}")
    total, addends = None, []
    if isinstance(spec, Policy):
        spec = located(spec)
        total = _total_named(spec, step) if term is None else None
        addends = first_few(addends_of(spec, total)) if total else []
        parts = [each.part(spec) for each in addends]
    if not addends:
        parts = [chosen_part(spec, step, term)]
    elif from_line is not None or direction is not None:
        raise OptionError("--from-line and --direction are for one tree; name a --step or --term")
    palette = Palette([each.tree for each in parts], output, target)
    tallies = _tallies(spec, parts, data, target, options, palette)
    first = 0 if from_line is None else _branch_at(parts[0].tree, from_line)
    paths = _paths_of(spec, parts, row, options)
    findings = (
        findings_up_to(spec, total.name if total else name) if (name := parts[0].step) else []
    )
    diagrams = [
        Diagram(
            spec,
            it,
            palette,
            tally,
            faults_in(it.tree, findings),
            lit,
            first,
            max_leaves,
            max_depth,
        )
        for it, tally, lit in zip(parts, tallies, paths, strict=True)
    ]
    if total and isinstance(spec, Policy):
        pairs = list(zip(addends, diagrams, strict=True))
        return Panels(spec, total, pairs, WIDEST_DOWNWARDS).draw(ax)
    # A tree that was just learned has no fault for a fold to hide.
    if isinstance(spec, Decision) and (spec.source or not spec.learned) and diagrams[0].is_folded:
        checked = check(spec)
        diagrams[0].faults = faults_in(checked.tree, checked.findings)
    return diagrams[0].draw(ax, direction)


def _total_named(policy: Policy, name: str | None) -> Step | None:
    """The step to draw in panels: that of this name if it has terms, or else the only sum."""
    if name is None:
        if len(sums := sums_in(policy)) > 1:
            names = listed([show_name(each.name) for each in sums], last="or")
            raise OptionError(f"name a block or a sum with --step, such as {names}")
        return sums[0] if sums else None
    step = step_named(policy, name)
    return step if addends_of(policy, step) else None


def _tallies(
    spec: Spec, parts: list[Part], data: Any, target: Any, options: ReadOptions, palette: Palette
) -> list[Tally]:
    if data is None:
        return [Tally.trained(spec, each) for each in parts]
    from rulec.pictures.data.placing import Placed, warn_of_refused  # it loads the learner

    placed = Placed(spec, parts, data, target, options, None if parts[0].step else palette)
    warn_of_refused(placed.refused)
    return [*map(placed.tally, parts)]


def _paths_of(
    spec: Spec, parts: list[Part], row: Mapping[str, Any] | None, options: ReadOptions
) -> list[set[int]]:
    """With steps, a row gives the spec's inputs, or else just the names that one block tests."""
    tested = {each.name for each in parts[0].tree.inputs}
    is_own = isinstance(row, Mapping) and len(parts) == 1 and row.keys() <= tested
    if row is None or is_own or not isinstance(spec, Policy):
        return [_path_of(lower(each.tree), row, options) for each in parts]
    leading = leading_to(spec, [str(each.step) for each in parts])
    leaves = run_row(leading, row, options).leaves
    paths = []
    for step, term, tree in parts:
        if step not in leaves:
            raise OptionError(f"the row gets no answer in {step}; rulec explain says why")
        leaf = leaves[str(step)][(term or 1) - 1]
        paths.append({ROOT, *(() if leaf is None else tree.path(leaf))})
    return paths


def _branch_at(spec: Decision, line: int) -> int:
    for index, node in enumerate(located(spec).nodes):
        if node.span and node.span.line == line:
            return index
    raise OptionError(f"no branch starts on line {line}")


def _path_of(program: Program, row: Mapping[str, Any] | None, options: ReadOptions) -> set[int]:
    """The branches that a row takes or, if it leaves inputs out, may take. ROOT is among them."""
    if row is None:
        return set()
    search = program.search()
    start = search.intersect(program.assumed, Region(fixed_inputs(program, row, options)[0]))
    if search.find(start) is None:
        raise OptionError("the row to highlight is ruled out by `assume`")
    reached = descend(program, search, start)
    return {ROOT, *(node for node, region in reached if search.find(region) is not None)}
