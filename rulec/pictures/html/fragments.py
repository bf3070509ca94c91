"""Source, findings and changes as HTML, for notebooks and for the report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from pygments.token import Comment, Keyword, Number, Operator, String

from rulec.language.highlight import classified
from rulec.pictures.html.markup import Content, Figure, Html, joined, row, table, tag
from rulec.spec.diagnostics import explanations
from rulec.spec.findings import Finding
from rulec.spec.printer import show_assignments
from rulec.support.prose import listed
from rulec.verifier.changes import Change, Diff, show_result
from rulec.verifier.check.report import Report
from rulec.verifier.step_changes import StepDiff

_CLASSES = {
    Comment.Single: "c",
    Keyword: "k",
    Operator.Word: "k",
    Keyword.Type: "t",
    Keyword.Constant: "n",
    Number: "n",
    String: "s",
    String.Symbol: "s",
}
_LONGEST_COLOURED = 2_000  # characters in a line
_LONGEST_QUOTED = 600
_MOST_MARKS = 6


def coloured(line: str) -> Html:
    parts: list[str] = []
    done = 0
    for start, kind, token in classified(line) if len(line) <= _LONGEST_COLOURED else ():
        if kind in _CLASSES:
            parts += line[done:start], tag(f"span.{_CLASSES[kind]}", token)
            done = start + len(token)
    return joined([*parts, line[done:]])


def clipped(text: str, most: int = _LONGEST_QUOTED) -> str:
    return text if len(text) <= most else f"{text[:most]} …"


def code_line(number: int, line: str, *classes: str, **attributes: object) -> Html:
    # The number is drawn by the style sheet, so that copied source leaves it behind.
    return tag(".".join(["div.line", *classes]), coloured(line), data_line=number, **attributes)


def verdict(checked: Report) -> Html:
    state = "undecided" if checked.undecided else "passes" if checked.ok else "fails"
    return tag(f"p.verdict.{state}", tag("b", state), " ", checked.summary)


def finding_card(
    finding: Finding,
    lines: Sequence[str],
    title: str,
    place: Callable[[str], Content] = str,
    flow: Content = None,
) -> Html:
    """`place` may turn the words `line 7` into a link. `flow` stands in for the steps' values."""
    quoted = []
    for span, label in sorted(finding.marks[:_MOST_MARKS]):
        text = clipped(lines[span.line - 1].strip()) if span.line <= len(lines) else ""
        quoted.append(code_line(span.line, text, data_label=label or None))
    flow = joined(flow)
    said = (each for each in explanations(finding) if not (flow and each[0] == "steps"))
    facts = [(tag("dt", name), tag("dd", clipped(text, 4_000))) for name, text in said]
    heading = tag("b", f"{finding.severity}: {title}"), " ", finding.message
    return tag(
        f"div.finding.{finding.severity}",
        tag("p", heading, " ", tag("span.where", "· ", place(f"line {finding.line}"))),
        tag("div.code", quoted),
        tag("dl", facts),
        flow,
    )


def worst_first(findings: Sequence[Finding], most: int) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")[:most]


def left_out(shown: int, total: int, things: str, advice: str) -> Html | None:
    if shown >= total:
        return None
    return tag("p.note", f"The first {shown:,} of {total:,} {things} are shown; {advice}.")


def _place(lines: Sequence[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {listed(lines)}" if lines else ""


def _side(change: Change, is_new: bool) -> Content:
    outcome, lines = (change.new, change.new_lines) if is_new else (change.old, change.old_lines)
    shares = change.new_shares if is_new else change.old_shares
    odds = ", ".join(
        f"{show_result(label)}: {share:.4g}" for label, share in (shares or {}).items()
    )
    place = _place(lines)
    return tag("b", show_result(outcome)), [tag("div.note", each) for each in (odds, place) if each]


def changes(diff: Diff, most: int, rows: Sequence[int] | None = None) -> Iterator[Html | None]:
    """`rows` has the number of rows of data in each change."""
    if diff.same:
        moved = ", but class shares moved" * diff.shares_moved
        yield tag("p.verdict.passes", tag("b", "same"), f" outcome for every input{moved}")
    else:
        body = []
        order = sorted(range(len(diff.changes)), key=lambda at: -rows[at] if rows else 0)
        for at in order[:most]:
            change = diff.changes[at]
            region = "everywhere" if change.region == "true" else coloured(clipped(change.region))
            example = f"e.g. {show_assignments(change.witness.items())}" * bool(change.witness)
            asides = [tag("div.note", clipped(each)) for each in (example, change.note) if each]
            cells: list[Content | Figure] = [
                Figure(str(at + 1), at + 1),
                (tag("code", region), asides),
                _side(change, is_new=False),
                _side(change, is_new=True),
            ]
            body.append(row(cells + ([Figure(f"{rows[at]:,}", rows[at])] if rows else [])))
        headings = ["change", "where", "old", "new"] + ["rows"] * bool(rows)
        yield table(headings, body, "sortable")
        yield left_out(len(body), len(order), "changes", "rulec diff --all lists them all")
    yield from (tag("p.note", note) for note in diff.notes)


def step_changes(diff: StepDiff, most: int) -> Iterator[Html | None]:
    if diff.same:
        yield tag("p.verdict.passes", tag("b", "same"), " outcome for every input")
    body = []
    for change in diff.changes[:most]:
        asides = [f"e.g. {show_assignments(change.witness.items())}"] * bool(change.witness)
        if change.together_with:
            asides.append(f"also affected by the edit to {listed(change.together_with)}")
        sides = zip(change.effects(), (change.old_lines, change.new_lines), strict=True)
        cells = [
            (tag("code", coloured(clipped(" ".join(text.split())))), tag("div.note", _place(lines)))
            for (_, text), lines in sides
        ]
        where = tag("b", change.step or "assume"), [tag("div.note", clipped(it)) for it in asides]
        body.append(row([where, *cells]))
    yield table(["edit in", "old", "new"], body) if body else None
    yield left_out(len(body), len(diff.changes), "changes", "rulec diff --all lists them all")
    moves = [
        row([name, *(end.words if end else "none" for end in move)])
        for name, move in diff.moves.items()
    ]
    yield table(["output", "largest rise", "largest fall"], moves) if moves else None
    yield from (tag("p.note", note) for note in diff.notes)
