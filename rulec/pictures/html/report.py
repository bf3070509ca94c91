"""One HTML page for a reviewer. It loads nothing, and holds no row of the data unless asked."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Unpack

from rulec.data.options import ReadKeywords, read_options
from rulec.geometry.lowering import lower
from rulec.pictures.data.rows import read_rows
from rulec.pictures.data.tallies import Tally
from rulec.pictures.data.targets import require_data
from rulec.pictures.draw.palette import Palette
from rulec.pictures.html import fragments
from rulec.pictures.html.inline import extent, inline_svg
from rulec.pictures.html.listing import link_to, listing
from rulec.pictures.html.markup import Content, Figure, Html, asset, joined, row, table, tag
from rulec.pictures.html.rule_table import Extent, rule_table
from rulec.pictures.regions.plotting import Choice, checked_scene, diff_scene, finding_titles
from rulec.pictures.regions.scene import Scene
from rulec.pictures.regions.slices import NothingToDraw
from rulec.pictures.tree.plotting import SHOWN_DEPTH, SHOWN_LEAVES, Diagram
from rulec.spec.model import Assume, Decision, Spec, decision_of
from rulec.support.collector import paused
from rulec.support.errors import LimitError, UndecidedError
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
    has no fit. `x`, `y`, `at` and `output` are those of `plot_regions`.
    """
    spec = decision_of(spec)
    require_data(data, target)
    options = read_options(read)
    checked = check(spec, max_steps=max_steps)
    palette = Palette([checked.tree], output, target)
    measured = None
    if data is not None:
        from rulec.pictures.html.fit_tables import Measured  # it loads the learner

        data = read_rows(checked.tree, data, options, target)
        measured = Measured(checked.tree, data, target, palette, show_rows)
        target = measured.target
    page = _Page(checked, Choice(x, y, at, palette.name, data, target, options), show_rows)
    with paused():
        page.add("findings", page.findings())
        page.add("claims", page.claims())
        if against is not None:
            page.add("changes", page.changes(decision_of(against), measured, max_steps))
        # A tree that must be folded anyway is folded to the width of the page.
        depth = _FOLDED_DEPTH if len(spec.leaves) > SHOWN_LEAVES else SHOWN_DEPTH
        tally = measured.tally if measured else Tally(checked.tree)
        tree = Diagram(checked.tree, palette, tally, max_depth=depth).draw()
        page.add("tree", inline_svg(tree, "The tree; the table of rules says the same."))
        page.add("regions", page.regions())
        page.add("fit", measured.summary() if measured else None)
        page.add("rules", page.rules(measured))
        return page.text()


class _Page:
    def __init__(self, checked: Report, choice: Choice, show_rows: bool) -> None:
        self.checked, self.spec = checked, checked.tree
        self.lines = str(self.spec).removesuffix("\n").split("\n")
        self._choice, self._show_rows = choice, show_rows
        self._sections: dict[str, Html] = {}
        self._extent: Extent | None = None

    def add(self, name: str, content: Content) -> None:
        if body := joined(content):
            self._sections[name] = tag("section", tag("h2", name.capitalize()), body, id=name)

    def findings(self) -> Iterator[Content]:
        checked = self.checked
        titles = finding_titles(checked)
        shown = fragments.worst_first(checked.findings, _MOST_FINDINGS)
        for finding in shown:
            title, link = titles[id(finding)], partial(link_to, finding.line)
            yield fragments.finding_card(finding, self.lines, title, link)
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

    def changes(
        self, old: Decision, measured: Measured | None, max_steps: int | None
    ) -> Iterator[Content]:
        yield tag("p", f"Against {_name_of(old, 'the earlier spec')}.")
        try:
            found = diff(old, self.spec, max_steps=max_steps)
        except UndecidedError as error:
            yield tag("p.fails", f"The changes are {error}.")
            return
        counts, swaps = measured.swaps(old, found) if measured else (None, None)
        yield fragments.changes(found, _MOST_CHANGES, counts)
        yield swaps
        if not found.same and any(program.tested for program in found.programs):
            yield self._picture(partial(diff_scene, found), "Where the two specs differ.")[0]

    def regions(self) -> Content:
        program = lower(self.spec)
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

    def rules(self, measured: Measured | None) -> Iterator[Content]:
        advice = "Click a leaf here, in a picture or in the source to find it in the others."
        yield tag("p.note.screen", advice)
        columns = measured.columns() if measured else {}
        yield rule_table(self.checked, columns, self._extent)
        yield measured.withheld() if measured else None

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
            tag("title", f"{name}: report"),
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


def _name_of(spec: Decision, otherwise: str) -> str:
    """A file's name without its folders, which are no business of the reader's."""
    source = spec.source
    return PurePath(source.file).name if source and not source.file.startswith("<") else otherwise
