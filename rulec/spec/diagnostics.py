"""Findings as text, in the manner of rustc: a headline, the marked source, evidence, then help."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple, TextIO

from rulec.spec.findings import Datum, Finding, StepValues
from rulec.spec.layout import INDENT
from rulec.spec.model import Source
from rulec.spec.printer import show_assignments, show_name, show_value
from rulec.support.errors import RulecError
from rulec.support.prose import display_width

_MOST_COLUMNS = 160  # of a source line
_CONTEXT = 40  # characters kept before a mark in a line that is clipped
_MOST_LINES = 4  # of one mark
_MOST_STEPS, _STEPS_WIDTH = 40, 88
_STYLES = {"error": "1;31", "warning": "1;33", "margin": "1;34", "help": "1;36", "bold": "1"}

_CODE_COLOURS = {
    "": "",
    "Comment": "brightblack",
    "Keyword": "magenta",
    "Operator.Word": "magenta",
    "Keyword.Type": "blue",
    "Keyword.Constant": "cyan",
    "Number": "cyan",
    "String": "green",
}


class _Plain:
    def paint(self, text: str, style: str) -> str:
        return text

    def code(self, text: str) -> str:
        return text


class _Coloured(_Plain):
    def __init__(self) -> None:
        from pygments.formatters import TerminalFormatter
        from pygments.lexers import get_lexer_by_name
        from pygments.token import string_to_tokentype

        scheme = {string_to_tokentype(kind): (name, name) for kind, name in _CODE_COLOURS.items()}
        self._formatter = TerminalFormatter(colorscheme=scheme)
        self._lexer = get_lexer_by_name("rules", ensurenl=False)

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"

    def code(self, text: str) -> str:
        from pygments import highlight

        return str(highlight(text, self._lexer, self._formatter))


class _Underline(NamedTuple):
    line: int
    start: int
    end: int
    label: str
    at_fault: bool


def wants_colour(stream: TextIO) -> bool:
    """Whether to colour what goes to a stream: on a terminal, unless the environment says not."""
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (
        stream.isatty() and os.environ.get("TERM") != "dumb"
    )


def render_findings(findings: Sequence[Finding], source: Source, colour: bool = False) -> str:
    """The findings, parted by blank lines, with no final newline."""
    palette = _Coloured() if colour and findings else _Plain()
    lines = source.text.split("\n")
    return "\n\n".join("\n".join(_rows(finding, lines, palette)) for finding in findings)


def _rows(finding: Finding, lines: list[str], palette: _Plain) -> Iterator[str]:
    paint = palette.paint
    headline = paint(f"{finding.severity}[{finding.kind}]", finding.severity)
    yield headline + paint(f": {_printable(finding.message)}", "bold")
    underlines = sorted(_underlines(finding, lines))
    gutter = len(str(max(finding.line, *(each.line for each in underlines), 1)))
    yield f"{' ' * gutter}{paint('-->', 'margin')} {finding.file}:{finding.line}:{finding.column}"

    def margin(number: int | str = "") -> str:
        return paint(f"{number:>{gutter}} |", "margin")

    previous = None
    for number, group in groupby(underlines, key=lambda each: each.line):
        if previous is not None and number > previous + 1:
            yield paint("...", "margin")
        previous = number
        marked = list(group)
        text = lines[number - 1]
        first, last = _window(text, min(marked, key=lambda each: not each.at_fault).start)
        prefix = "…" if first else ""
        shown = prefix + _printable(text[first:last]) + ("…" if last < len(text) else "")
        yield f"{margin(number)} {palette.code(shown)}".rstrip()
        for each in marked:
            start, end = (min(max(at, first), last) for at in (each.start, each.end))
            offset = display_width(prefix + _printable(text[first:start]))
            width = max(display_width(_printable(text[start:end])), 1)
            stroke = f"{('^' if each.at_fault else '-') * width} {_printable(each.label)}".rstrip()
            style = finding.severity if each.at_fault else "margin"
            yield f"{margin()} {' ' * offset}{paint(stroke, style)}"
    for title, text in explanations(finding):
        body = f"\n{' ' * (len(title) + 2)}".join(map(_printable, text.split("\n")))
        yield f"{paint(title, 'help' if title == 'help' else 'bold')}: {body}"


def explanations(finding: Finding) -> Iterator[tuple[str, str]]:
    """What follows the source, as titles and texts: the region, witnesses, notes and help."""
    if finding.region is not None:
        yield "region", finding.region
    if finding.witness:
        yield "witness", _show_row(finding.witness)
    if finding.steps:
        yield "steps", show_steps(finding.steps)
    if finding.other_witness:
        yield "against", _show_row(finding.other_witness)
    if finding.steps and finding.other_steps:
        moved = {name: it for name, it in finding.other_steps.items() if it != finding.steps[name]}
        yield from [("changing", show_steps(moved))] if moved else ()
    yield from (("note", note) for note in finding.notes)
    yield from (("help", advice) for advice in finding.help)


def _show_row(row: Mapping[str, Datum]) -> str:
    return show_assignments(row.items())


def show_steps(steps: StepValues) -> str:
    """Steps and their values, on as many lines as they need. Of very many, only the last."""
    shown = [f"{show_name(name)} = {show_step(value)}" for name, value in steps.items()]
    if len(shown) > _MOST_STEPS:
        shown[:-_MOST_STEPS] = [f"({len(shown) - _MOST_STEPS:,} earlier steps are in --json)"]
    lines = shown[:1]
    for each in shown[1:]:
        fits = len(lines[-1]) + len(each) < _STEPS_WIDTH
        lines[-1:] = [f"{lines[-1]}, {each}"] if fits else [f"{lines[-1]},", each]
    return "\n".join(lines)


def show_step(value: Datum | tuple[Datum, ...]) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(show_step, value))}]"
    # Cut short and never rounded, so that 99.99999 does not seem to have reached 100.
    long = re.fullmatch(r"(-?\d+\.0*\d{4})\d{7,}", text := show_value(value))
    return f"{long[1]}…" if long and isinstance(value, float) else text


def _underlines(finding: Finding, lines: list[str]) -> Iterator[_Underline]:
    """One for each line of each mark; a long mark shows its first lines and its last."""
    for position, (span, label) in enumerate(finding.marks):
        last = min(span.end_line, len(lines))
        numbers = range(max(span.line, 1), last + 1)
        for number in [*numbers[:-1][: _MOST_LINES - 1], *numbers[-1:]]:
            text = lines[number - 1]
            start = span.column - 1 if number == span.line else len(text) - len(text.lstrip())
            end = span.end_column - 1 if number == span.end_line else len(text.rstrip())
            yield _Underline(number, start, end, label if number == last else "", position == 0)


def _window(text: str, focus: int) -> tuple[int, int]:
    """The part of a line to show, so that the character at `focus` is in it."""
    fits = len(text) <= _MOST_COLUMNS or focus < _MOST_COLUMNS - _CONTEXT
    first = 0 if fits else focus - _CONTEXT
    return first, min(first + _MOST_COLUMNS, len(text))


def _printable(text: str) -> str:
    """Text with tabs widened, and nothing left in it that could steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        INDENT if each == "\t" else each if each.isprintable() else " " if each.isspace() else "�"
        for each in text
    )


class SpecError(RulecError, ValueError):
    """Text that cannot be read as a spec; `findings` are its `syntax` or `type` errors."""

    def __init__(self, findings: Sequence[Finding], source: Source) -> None:
        super().__init__(findings, source)
        self.findings = tuple(findings)
        self.source = source

    def __str__(self) -> str:
        return render_findings(self.findings, self.source)
