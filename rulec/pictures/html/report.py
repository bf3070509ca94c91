"""One HTML page for a reviewer. It loads nothing, and holds no row of the data unless asked."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from html import escape
from importlib.metadata import version
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Unpack

from rulec.data.options import ReadKeywords, read_options
from rulec.geometry.lowering import lower
from rulec.geometry.steps.trees import Part, step_named
from rulec.pictures.data.faults import faults_in
from rulec.pictures.data.tallies import Tally
from rulec.pictures.data.targets import require_data
from rulec.pictures.draw.palette import Palette
from rulec.pictures.html import fragments
from rulec.pictures.html.inline import extent, inline_svg
from rulec.pictures.html.listing import link_to, listing
from rulec.pictures.html.markup import Content, Figure, Html, asset, joined, row, table, tag
from rulec.pictures.html.outline import tree_figure
from rulec.pictures.html.rule_table import MOST_RULES, Extent, rule_table
from rulec.pictures.html.steps import StepSections, listed_trees
from rulec.pictures.regions.plotting import Choice, checked_scene, diff_scene, finding_titles
from rulec.pictures.regions.scene import Scene
from rulec.pictures.regions.slices import NothingToDraw
from rulec.pictures.tree.diagram import SHOWN_DEPTH, SHOWN_LEAVES, Diagram
from rulec.spec.findings import Finding
from rulec.spec.model import Assume, Spec, require_spec
from rulec.spec.steps import Policy
from rulec.support.collector import paused
from rulec.support.errors import LimitError, OptionError, UndecidedError
from rulec.support.prose import counted
from rulec.verifier.changes import Diff
from rulec.verifier.check.checking import check
from rulec.verifier.check.report import Report
from rulec.verifier.diff.diffing import diff

if TYPE_CHECKING:
    from rulec.pictures.html.fit_tables import Measured

_NO_NETWORK = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FOLDED_DEPTH = 5
_MOST_FINDINGS = 200
_MOST_CHANGES = 2_000


def report(
    spec: Spec,
    data: Any = None,
    target: Any = None,
    *,
    against: Spec | None = None,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    output: str | None = None,
    show_rows: bool = False,
    max_steps: int | None = None,
    **read: Unpack[ReadKeywords],
) -> str:
    """The text of a self-contained page: findings, claims, pictures, rules and the source.

    `data` adds the rows in each leaf and, with `target`, the fit; `against` adds the changes from
    an older spec. Unless `show_rows`, the pictures count the data in bins and a leaf with one row
    has no fit. `x`, `y`, `at` and `output` are those of `plot_regions`; with steps, `output` names
    the step whose fit is measured.
    """
    require_spec(spec)
    require_data(data, target)
    options = read_options(read)
    if isinstance(spec, Policy) and (x or y or at):
        raise OptionError("the report of steps has no slice; draw one with rulec plot --step")
    checked = check(spec, max_steps=max_steps)
    spec, palette = checked.spec, None
    if isinstance(spec, Policy):
        if output is not None:
            step_named(spec, output)
        parts = [each.part(spec) for each in listed_trees(spec)]
    else:
        parts, palette = [Part(None, None, checked.tree)], Palette([checked.tree], output, target)
        output = palette.name
    measured = None
    if data is not None:
        from rulec.pictures.data.placing import Placed  # they load the learner
        from rulec.pictures.html.fit_tables import Measured

        placed = Placed(spec, parts, data, target, options, palette)
        measured = Measured(spec, placed, output, show_rows)
        data, target = placed.table, placed.target if placed.is_like(palette) else None
    page = _Page(checked, Choice(x, y, at, output, data, target, options), measured, show_rows)
    with paused():
        if against is not None:
            page.add("changes", page.changes(against, max_steps))
        if isinstance(spec, Policy):
            page.add_steps(StepSections(spec, checked.findings, parts, page.tally))
        elif palette:
            page.add_tree(parts[0], palette)
        return page.text()


class _Page:
    def __init__(
        self, checked: Report, choice: Choice, measured: Measured | None, show_rows: bool
    ) -> None:
        self.checked, self.spec = checked, checked.spec
        self.lines = str(self.spec).removesuffix("\n").split("\n")
        self._choice, self._measured, self._show_rows = choice, measured, show_rows
        self._sections: dict[str, Html] = {}
        self._extent: Extent | None = None

    def tally(self, part: Part) -> Tally:
        return self._measured.tally(part) if self._measured else Tally.trained(self.spec, part)

    def add_tree(self, part: Part, palette: Palette) -> None:
        measured, leaves = self._measured, len(part.tree.leaves)
        faults = faults_in(part.tree, self.checked.findings)
        # A tree that must be folded anyway is folded to the width of the page.
        depth = _FOLDED_DEPTH if leaves > SHOWN_LEAVES else SHOWN_DEPTH
        diagram = Diagram(self.spec, part, palette, self.tally(part), faults, max_depth=depth)
        self.add("findings", self.findings(lambda _: None))
        self.add("claims", self.claims())
        self.add("tree", tree_figure(diagram))
        self.add("regions", self.regions())
        self.add("fit", measured.summary() if measured else None)
        rules = rule_table([diagram], measured.columns() if measured else None, self._extent)
        rest = fragments.left_out(MOST_RULES, leaves, "leaves", "rulec rules --all lists them all")
        self._add_rules([rules, rest])

    def add_steps(self, steps: StepSections) -> None:
        self.add("findings", self.findings(steps.flow))
        self.add("claims", self.claims())
        self.add("steps", steps.graph())
        self.add("fit", self._measured.summary() if self._measured else None)
        self._add_rules(steps.tables(self.lines))

    def _add_rules(self, tables: Content) -> None:
        advice = "Click a leaf here, in a picture or in the source to find it in the others."
        notes = [self._measured.withheld() if self._measured else None]
        if self.spec.catch_all:
            words = "Blanks and new labels that no rule names follow the spec's else branches."
            notes.append(tag("p.note", words))
        self.add("rules", [tag("p.note.screen", advice), tables, notes])

    def add(self, name: str, content: Content) -> None:
        if body := joined(content):
            self._sections[name] = tag("section", tag("h2", name.capitalize()), body, id=name)

    def findings(self, flow: Callable[[Finding], Content]) -> Iterator[Content]:
        checked = self.checked
        titles = finding_titles(checked)
        shown = fragments.worst_first(checked.findings, _MOST_FINDINGS)
        for finding in shown:
            title, link = titles[id(finding)], partial(link_to, finding.line)
            yield fragments.finding_card(finding, self.lines, title, link, flow(finding))
        advice = "rulec check --all lists them all"
        yield fragments.left_out(len(shown), len(checked.findings), "findings", advice)
        yield [tag("p.note", note) for note in checked.notes]

    def claims(self) -> Content:
        checked = self.checked
        proved = set(map(id, checked.proved))
        doubts = {each.line: each.kind for each in checked.findings}
        body = []
        for claim in (*self.spec.assumptions, *self.spec.claims):
            assert claim.span is not None
            line, last = claim.span.line, claim.span.end_line
            if isinstance(claim, Assume):
                verdict = tag("b", "assumed")
            elif doubts.get(line) == "vacuous":
                verdict = tag("b", "vacuous")
            elif id(claim) in proved:
                verdict = tag("b.holds", "proved")
            else:
                is_false = doubts.get(line, "undecided") != "undecided"
                verdict = tag("b.fails", "false" if is_false else "not proved")
            text = fragments.clipped(" ".join(map(str.strip, self.lines[line - 1 : last])))
            number = Figure(joined(link_to(line, str(line))), line)
            body.append(row([verdict, number, tag("code", fragments.coloured(text))]))
        return table(["verdict", "line", "claim"], body) if body else None

    def changes(self, old: Spec, max_steps: int | None) -> Iterator[Content]:
        require_spec(old)
        name = _name_of(old, "the earlier spec")
        try:
            found = diff(old, self.spec, max_steps=max_steps)
        except UndecidedError as error:
            yield tag("p.fails", f"The changes against {name} are {error}.")
            return
        count = counted(len(found.changes), "change") if found.changes else "No change of outcome"
        yield tag("p", tag("b", count), f" against {name}.")
        plain = found if isinstance(found, Diff) else None
        counts, swaps = self._measured.swaps(old, plain) if self._measured else (None, None)
        if not isinstance(found, Diff):
            yield fragments.step_changes(found, _MOST_CHANGES), swaps
            return
        yield fragments.changes(found, _MOST_CHANGES, counts), swaps
        if not found.same and any(program.tested for program in found.programs):
            yield self._picture(partial(diff_scene, found), "Where the two specs differ.")[0]

    def regions(self) -> Content:
        program = lower(self.checked.tree)
        if not program.tested:
            return None
        words = "The leaves' regions; the table of rules says the same."
        picture, self._extent = self._picture(partial(checked_scene, self.checked), words)
        return picture

    def _picture(self, make: Callable[[Choice], Scene], words: str) -> tuple[Html, Extent | None]:
        try:
            scene = make(self._choice)
        except (LimitError, UndecidedError, NothingToDraw) as error:
            return tag("p.note", f"Not drawn: {error}."), None
        scene.binned = not self._show_rows
        plane = scene.draw(None)
        return inline_svg(plane.ax, words), partial(extent, plane, scene.view.varying)

    def text(self) -> str:
        name, script = _name_of(self.spec, "Spec"), asset("report.js")
        digest = b64encode(sha256(script.encode()).digest()).decode()
        policy = f"{_NO_NETWORK}; script-src 'sha256-{digest}'"
        fingerprint = sha256(str(self.spec).encode(errors="replace")).hexdigest()[:16]
        links = [tag("a", each, href=f"#{each}") for each in (*self._sections, "source")]
        head = tag(
            "head",
            Html('<meta charset="utf-8">'),
            Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
            Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
            tag("title", Html(escape(f"{name}: report"))),
            tag("style", asset("fragments.css"), asset("report.css")),
        )
        header = tag(
            "header",
            tag("h1", name),
            fragments.verdict(self.checked),
            tag(
                "p.note",
                f"rulec {version('rulec')}; the SHA-256 of the source starts {fingerprint}",
            ),
            tag("nav", links),
        )
        main = tag("main", header, self._sections.values())
        choice = tag("div", id="choice", hidden="", aria_live="polite")
        body = tag(
            "body.rulec", main, listing(self.checked, self.lines), choice, tag("script", script)
        )
        return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _name_of(spec: Spec, otherwise: str) -> str:
    """A file's name without its folders, which are no business of the reader's."""
    source = spec.source
    return PurePath(source.file).name if source and not source.file.startswith("<") else otherwise
