"""The parts of a report that a spec with steps has: its graph, its tables and its witnesses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rulec.analysis.steps.tracing import step_line, traced
from rulec.geometry.steps.exact import Run, run
from rulec.geometry.steps.plan import plan_of
from rulec.geometry.steps.trees import Part
from rulec.pictures.data.faults import faults_in
from rulec.pictures.data.tallies import Tally
from rulec.pictures.draw.palette import Palette
from rulec.pictures.graph.plotting import Graph, last_line
from rulec.pictures.html.fragments import clipped, coloured, left_out
from rulec.pictures.html.inline import fits_a_page, inline_svg
from rulec.pictures.html.listing import link_to, offsets_of
from rulec.pictures.html.markup import Content, Figure, joined, row, table, tag
from rulec.pictures.html.outline import tree_figure
from rulec.pictures.html.rule_table import MOST_RULES, rule_table
from rulec.pictures.tree.diagram import Diagram
from rulec.pictures.tree.panels import Addend, Panels, addends_of, first_few, sums_in
from rulec.spec.findings import Finding
from rulec.spec.model import ROOT
from rulec.spec.printer import show_type
from rulec.spec.steps import Policy, Step, Terms

_MOST_LEAVES_OF_TERMS = 600  # in the table of one step
_MOST_PICTURES = 8  # of trees, of sums, and of witnesses
_MOST_TRACED = 60  # steps of one witness
_PAGE = 690  # points across


def _leaves(addend: Addend) -> int:
    return sum(bool(node.leaf) for node in addend.nodes)


def listed_trees(policy: Policy) -> list[Addend]:
    """The blocks and terms that get a table. Of an ensemble, those are the first few."""
    found, room = [], MOST_RULES
    for step in policy.steps:
        terms = addends_of(policy, step) if isinstance(step.definition, Terms) else []
        own = _MOST_LEAVES_OF_TERMS
        for each in terms or [Addend(step, None)] * bool(step.trees):
            if room <= 0 or own <= 0:
                break
            found.append(each)
            room, own = room - _leaves(each), own - _leaves(each)
    return found


class StepSections:
    def __init__(
        self,
        policy: Policy,
        findings: Sequence[Finding],
        parts: Sequence[Part],
        tally_of: Callable[[Part], Tally],
    ) -> None:
        self._policy, self._findings, self._offsets = policy, findings, offsets_of(policy)
        self._diagrams: dict[str, dict[int | None, Diagram]] = {}
        for part in parts:
            name, palette = str(part.step), Palette([part.tree], None)
            offset, faults = (
                self._offsets[name][(part.term or 1) - 1],
                faults_in(part.tree, findings),
            )
            self._diagrams.setdefault(name, {})[part.term] = Diagram(
                policy, part, palette, tally_of(part), faults, offset=offset
            )
        self._drawn = {"trees": 0, "witnesses": 0}

    def graph(self) -> Iterator[Content]:
        ax = Graph(self._policy, self._findings).draw(has_title=False)
        yield tag("p.note", "Inputs are white, and outputs blue.", tag("span.screen", _CLICK))
        yield _unless_too_small(fits_a_page(ax), inline_svg(ax, "Which step uses which."))
        for step in sums_in(self._policy)[:_MOST_PICTURES]:
            yield self._panels(step)

    def _panels(self, step: Step) -> Iterator[Content]:
        addends = first_few(addends_of(self._policy, step))
        found = [(it, self._diagrams.get(it.step.name, {}).get(it.term)) for it in addends]
        if known := [(addend, diagram) for addend, diagram in found if diagram]:
            palette = Palette([diagram.part.tree for _, diagram in known], None)
            pairs = [(addend, replace(diagram, palette=palette)) for addend, diagram in known]
            panels = Panels(self._policy, step, pairs, _PAGE)
            for at in range(len(panels.rows)):
                ax = panels.draw(only=at)
                words = f"The terms of {step.name}; its tables say the same."
                yield _unless_too_small(fits_a_page(ax), inline_svg(ax, words))

    def tables(self, lines: Sequence[str]) -> Iterator[Content]:
        policy = self._policy
        for number, step in enumerate(policy.steps):
            names = ", ".join(each.name for each in step.variables)
            role, line = "output" if step.is_output else "step", step_line(step)
            kind = "list of " * step.is_list + clipped(show_type(step.variables[0].type), 100)
            facts = [f"{role} · {kind} · ", link_to(line, f"line {line}")]
            facts.append(f" · uses {clipped(', '.join(step.uses), 300)}" * bool(step.uses))
            heading = tag("h3", names, " ", tag("span.note", facts), id=f"step-{number}")
            if step.trees:
                yield tag("div.step", heading, self._table(step))
            else:
                text = " ".join(map(str.strip, lines[line - 1 : last_line(step)]))
                yield tag(
                    "div.step", heading, tag("p", tag("code", coloured(clipped(text, 2_000))))
                )

    def _table(self, step: Step) -> Iterator[Content]:
        diagrams = list(self._diagrams.get(step.name, {}).values())
        if isinstance(step.definition, Terms):
            words = f"The {step.definition.combine} these terms."
            yield tag("p.note", f"{words} One that matches nothing adds nothing.")
        elif diagrams and self._is_worth_drawing(diagrams[0]):
            yield tree_figure(diagrams[0])
        yield rule_table(diagrams) if diagrams else None
        shown = sum(min(len(each.part.tree.leaves), MOST_RULES) for each in diagrams)
        total = sum(bool(node.leaf) for tree in step.trees for node in tree)
        yield left_out(shown, total, "leaves", "rulec rules --all lists them all")

    def _is_worth_drawing(self, diagram: Diagram) -> bool:
        is_nested = [*diagram.part.tree.blocks] != [ROOT]
        self._drawn["trees"] += is_nested
        return is_nested and self._drawn["trees"] <= _MOST_PICTURES

    def flow(self, finding: Finding) -> Iterator[Content]:
        """A witness's value in each step, and the branch that gave it."""
        plan = plan_of(self._policy)
        needed = {plan.axes[at].name for at in plan.needed}
        rows = [each for each in (finding.witness, finding.other_witness) if each]
        if not rows or not all(needed <= each.keys() for each in rows):
            return
        runs = [run(plan, each) for each in rows]
        self._drawn["witnesses"] += 1
        if self._drawn["witnesses"] <= _MOST_PICTURES:
            ax = Graph(self._policy, [finding], runs).draw(has_title=False)
            picture = inline_svg(ax, "The witness's value in each step.")
            yield _unless_too_small(fits_a_page(ax), picture)
        yield self._trace(runs[0])

    def _trace(self, done: Run) -> Content:
        taken = [
            offset + leaf
            for name, leaves in done.leaves.items()
            for offset, leaf in zip(self._offsets[name], leaves, strict=False)
            if leaf is not None
        ]
        body = []
        for each in list(traced(done))[-_MOST_TRACED:]:
            number = Figure(joined(link_to(each.line, str(each.line))), each.line)
            because = tag("code", coloured(clipped(each.branch, 200)))
            body.append(row([each.name, tag("b", clipped(each.shown)), because, number]))
        if done.fault:
            body.append(row([done.fault.name, tag("b.fails", "no answer"), "", Figure("", None)]))
        title = tag("summary", "The branch that the witness takes in each step")
        follow = tag(
            "button.screen", "Mark them in the tables", data_taken=" ".join(map(str, taken))
        )
        return tag("details", title, table(["step", "value", "from", "line"], body), follow)


_CLICK = " Click a step to see its table."


def _unless_too_small(fits: bool, picture: Content) -> Content:
    """Paper leaves out a picture that it would make illegible, as the tables say the same."""
    return picture if fits else tag("div.screen", picture)
