"""The one canonical layout, shared by the printer and `rulec fmt`.

Both hand over statements as single lines of text. Here they are indented, long conditions are
wrapped, and the arrows of neighbouring leaves are aligned.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from rulec.support.prose import display_width

INDENT = "    "
# Indentation does not count, so that a branch keeps its shape when it moves into a block.
WIDTH = 88

_OR, _AND, _COMMA, _SUM, _PRODUCT = range(5)
_JOINERS = {"o": _OR, "a": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
# Quoted text, which is skipped; a bracket; or a space at which a line may be broken.
_LANDMARK = re.compile(
    r'"(?:[^"\\]|\\.)*+"|`(?:[^`\\]|\\.)*+`|[(\[{}\])]| (?=or (?!missing\b)|and |[-+*/] )|(?<=,) '
)


class Line(NamedTuple):
    """A statement, a comment on its own or, with no text at all, a blank line."""

    depth: int = 0
    lead: str = ""  # the keyword, and whatever else stands before the body
    body: str = ""  # a condition, a formula or a type: the part that may be wrapped
    tail: str = ""  # `:`, or `-> outcome`
    comment: str = ""  # with its `#`
    aligned: bool = False  # whether its arrow lines up with its neighbours'
    formula: str = ""  # the outcome, if it is one formula: the tail's part that may be wrapped


class _Break(NamedTuple):
    """A space at which a body may be broken. The lowest rank is the best place."""

    depth: int  # in brackets
    binding: int
    position: int


def plain_spaces(text: str) -> str:
    """Text with its no-break spaces read as the spaces that they look like."""
    return text.replace("\u00a0", " ").replace("\u2007", " ").replace("\u202f", " ")


def lay_out(lines: Iterable[Line]) -> str:
    rows: list[str] = []
    # The leaves waiting for their arrows: each one's row, its width so far, and what is to come.
    waiting: list[tuple[int, int, str]] = []
    waiting_depth = arrow = 0
    for depth, lead, body, tail, comment, aligned, formula in chain(lines, [Line()]):
        is_comment = comment and not (lead or tail)
        head = f"{lead} {body}" if body else lead
        width, margin = display_width(head), INDENT * depth
        is_long = len(formula) > WIDTH // 2 and width + display_width(formula) > WIDTH
        lines_up = aligned and width <= WIDTH and not is_long
        if waiting and (depth != waiting_depth or not (lines_up or is_comment)):
            for row, used, rest in waiting:
                rows[row] += " " * (arrow - used) + rest
            waiting, arrow = [], 0
        if width > WIDTH and body:
            head = "\n".join(_wrapped(lead, body))
        if is_long:
            *above, last = f"{head} ->".lstrip().split("\n")
            head, tail = "\n".join(above + _wrapped(last, formula)), tail[len(formula) + 4 :]
        rest = f" {tail}" if head and tail and tail != ":" else tail
        if comment:
            rest += comment if is_comment else f"  {comment}"
        head = margin + head.replace("\n", f"\n{margin}")
        if lines_up:
            waiting.append((len(rows), width, rest))
            waiting_depth, arrow, rest = depth, max(arrow, width), ""
        rows.append(head + rest)
    return "\n".join(rows)


def _wrapped(lead: str, body: str) -> list[str]:
    """Rows filled from the left, but with each alternative of an `or` on its own."""
    breaks = list(_breaks(body))
    is_type = lead.endswith(":")
    # Lines continue only inside brackets, and a type cannot be put in any.
    if is_type:
        breaks = [each for each in breaks if each.depth > 0]
    bracketed = any(each.depth == 0 for each in breaks)
    is_step = lead.endswith(("=", "->"))
    hang = 0 if is_type else min(len(lead) + 2, WIDTH // (2 if is_step else 4))
    # A step may list many plain alternatives, which read better side by side.
    fills = is_step and all(each.binding != _AND for each in breaks)
    alternatives = {each.depth for each in breaks if each.binding == _OR}
    rows = [f"{lead} (" if bracketed else f"{lead} "]
    used = display_width(rows[0])
    for before, piece in _pieces(body, _Break(0, 0, -1), len(body), breaks, used):
        width = display_width(piece)
        if before.position < 0:
            rows[-1] += piece
            used += width
        elif (fills or before.binding != _OR) and used + 1 + width < WIDTH:
            rows[-1] += f" {piece}"
            used += 1 + width
        else:
            binds_tighter = before.binding == _AND and before.depth in alternatives
            margin = hang + len(INDENT) * (before.depth + binds_tighter)
            rows.append(" " * margin + piece)
            used = margin + width
    if len(rows) == 1:
        return [f"{lead} {body}"]
    rows[-1] += ")" * bracketed
    return rows


def _breaks(body: str) -> Iterator[_Break]:
    depth = 0
    for found in _LANDMARK.finditer(body):
        mark, position = found[0], found.start()
        if mark == " ":
            binding = _COMMA if body[position - 1] == "," else _JOINERS[body[position + 1]]
            yield _Break(depth, binding, position)
        elif len(mark) == 1:
            depth += 1 if mark in "([{" else -1


def _pieces(
    body: str, before: _Break, end: int, breaks: list[_Break], hang: int
) -> Iterator[tuple[_Break, str]]:
    """Cut a stretch of the body at its best breaks, and again wherever a piece is too long."""
    text = body[before.position + 1 : end]
    if not breaks or hang + len(INDENT) * (before.depth + 1) + display_width(text) < WIDTH:
        yield before, text
        return
    best = min(breaks)[:2]
    inner: list[_Break] = []
    for each in breaks:
        if each[:2] == best:
            yield from _pieces(body, before, each.position, inner, hang)
            before, inner = each, []
        else:
            inner.append(each)
    yield from _pieces(body, before, end, inner, hang)
